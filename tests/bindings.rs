//! Holds the header, the C++ and C# bindings, the Lua module and its annotations to one another.
//!
//! `KEYSTAGE_WRITE_GOLDEN=1 cargo test --test bindings fresh` refreshes the generated files.
#![cfg(unix)]

#[path = "bindings/aliases.rs"]
mod aliases;
#[path = "bindings/csharp.rs"]
mod csharp;
#[path = "bindings/header.rs"]
mod header;
#[path = "bindings/parity.rs"]
mod parity;
#[path = "bindings/released.rs"]
mod released;
#[path = "c/tools.rs"]
mod tools;

use std::process::Command;
use std::{env, fs};

use lua_host::{checked, library, repository};
use tempfile::tempdir;

use self::header::Header;
use self::tools::{c_compiler, calls_in, compiler, link, passes};

fn is_fresh(path: &str, generated: &str) {
    if env::var_os("KEYSTAGE_WRITE_GOLDEN").is_some() {
        fs::write(repository().join(path), generated).unwrap();
    }
    let is_fresh = fs::read_to_string(repository().join(path)).unwrap().lines().eq(generated.lines());
    assert!(
        is_fresh,
        "{path} is stale. Refresh it with: KEYSTAGE_WRITE_GOLDEN=1 cargo test --test bindings fresh"
    );
}

fn is_installed(tool: &Command) -> bool {
    let tool = tool.get_program();
    let is_there = Command::new(tool).arg("--version").output().is_ok();
    if !is_there {
        assert!(env::var_os("CI").is_none(), "{tool:?} is not installed");
        eprintln!("skipped: {tool:?} is not installed");
    }
    is_there
}

/// Compiles and runs the body of a `main`, and gives what it printed.
fn run_c(body: &str) -> String {
    let folder = tempdir().unwrap();
    let source = folder.path().join("main.c");
    fs::write(&source, format!("#include <stdio.h>\n#include <keystage.h>\nint main(void) {{\n{body}\n}}\n"))
        .unwrap();
    passes(&mut checked(link(c_compiler().arg(source), folder.path())))
}

#[test]
fn the_committed_header_is_fresh() {
    is_fresh("include/keystage.h", header::TEXT);
}

#[test]
fn the_committed_csharp_is_fresh() {
    is_fresh("bindings/Keystage.cs", &csharp::declarations(&Header::read()));
}

#[test]
fn the_committed_lua_aliases_are_fresh() {
    let path = "bindings/keystage_types.lua";
    is_fresh(
        path,
        &aliases::refreshed(&fs::read_to_string(repository().join(path)).unwrap(), &Header::read()),
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_header_declares_every_export() {
    let listing = passes(Command::new("nm").args(["-D", "-j", "--defined-only"]).arg(library()));
    let mut exports: Vec<_> = listing.lines().filter(|name| name.starts_with("ks_")).collect();
    let mut declared: Vec<_> =
        Header::read().functions.into_iter().map(|function| function.head.name).collect();
    exports.sort_unstable();
    declared.sort_unstable();
    assert_eq!(exports, declared);
}

#[test]
fn the_c_tests_make_every_call() {
    let files = fs::read_dir(repository().join("tests/c")).unwrap().map(|file| file.unwrap().path());
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "c"));
    let called: Vec<_> = sources.flat_map(|source| calls_in(&source)).collect();
    let declared = Header::read().functions.into_iter().map(|function| function.head.name);
    let missing: Vec<_> = declared.filter(|name| !called.contains(name)).collect();
    assert!(missing.is_empty(), "no test in tests/c calls {missing:?}");
}

#[test]
fn every_call_survives_nulls() {
    let (mut body, header) = ("ks_session *session;\n".to_owned(), Header::read());
    let takes_nulls = |name: &str| name.ends_with("_version") || name == "ks_set_log";
    for function in header.functions.iter().filter(|function| !takes_nulls(&function.head.name)) {
        let (name, zeroes) = (&function.head.name, vec!["0"; function.arguments.len()]);
        let print = |call: String| {
            format!("printf(\"%s %s: %s\\n\", ks_status_name({call}), \"{name}\", ks_last_error());\n")
        };
        let call = format!("{name}({})", zeroes.join(", "));
        body += &if function.head.base == "ks_status" { print(call) } else { format!("{call};\n") };
        if function.head.base == "ks_status" && function.arguments[0].name == "session" {
            let call = format!("{name}({})", [&["session"], &zeroes[1..]].concat().join(", "));
            body += &format!("ks_server_new(NULL, &session);\nif ({call} == KS_ERR_INTERNAL) return 1;\n");
            body += "ks_session_free(session);\n";
        }
    }
    let printed = run_c(&body);
    assert!(printed.lines().count() > 100);
    printed.lines().for_each(|line| {
        assert!(line.starts_with("misuse ") && line.ends_with("must not be NULL"), "{line}")
    });
}

#[test]
fn the_cpp_wrapper_works_with_exceptions_and_without() {
    for flags in [&["-Wconversion"][..], &["-fno-exceptions", "-fno-rtti"]] {
        let (mut compiler, folder) = (compiler("CXX", "c++", "c++11"), tempdir().unwrap());
        if is_installed(&compiler) {
            passes(&mut checked(link(compiler.args(flags).arg("tests/bindings/wrapper.cpp"), folder.path())));
        }
    }
}

/// Compiles a C# program with the declarations, runs it, and gives what it printed.
fn run_csharp(source: &str) -> Option<String> {
    let (mut compiler, folder) = (Command::new("mcs"), tempdir().unwrap());
    is_installed(&compiler).then(|| {
        fs::write(folder.path().join("Program.cs"), source).unwrap();
        let library_name = format!("{}keystage{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
        fs::copy(library(), folder.path().join(library_name)).unwrap();
        compiler.current_dir(&folder).args(["-unsafe", "-warnaserror", "-codepage:utf8", "Program.cs"]);
        passes(compiler.arg(repository().join("bindings/Keystage.cs")));
        passes(Command::new("mono").current_dir(&folder).arg("Program.exe"))
    })
}

#[test]
fn a_csharp_program_records_and_joins() {
    run_csharp(include_str!("bindings/Program.cs"));
}

#[test]
fn csharp_lays_out_every_struct_as_c_does() {
    let (mut c, mut csharp) = (String::new(), String::new());
    for (name, fields) in Header::read().structs.into_iter().filter(|(_, fields)| !fields.is_empty()) {
        c += &format!("printf(\"{name} %zu\\n\", sizeof({name}));\n");
        csharp += &format!("Console.WriteLine(\"{name} \" + sizeof({name}));\n");
        for field in fields.into_iter().map(|field| field.name) {
            c += &format!("printf(\"{field} %zu\\n\", offsetof({name}, {field}));\n");
            csharp += &format!("Console.WriteLine(\"{field} \" + Marshal.OffsetOf<{name}>(\"{field}\"));\n");
        }
    }
    let usings = "using System; using System.Runtime.InteropServices; using Keystage;";
    if let Some(layout) =
        run_csharp(&format!("{usings} unsafe class Program {{ static void Main() {{ {csharp} }} }}"))
    {
        assert_eq!(layout, run_c(&c));
    }
}
