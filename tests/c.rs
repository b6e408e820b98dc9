//! Compiles each file in `tests/c` against the header, links it to the shared library with no Lua, and runs it.
//!
//! `KEYSTAGE_CASE=TEXT` runs only the cases whose names contain the text, and with `KEYSTAGE_VALGRIND` set
//! each program runs under Valgrind.
#![cfg(unix)]

#[path = "c/kills.rs"]
mod kills;
#[path = "c/tools.rs"]
mod tools;

use lua_host::checked;
use tempfile::tempdir;

use self::tools::{c_compiler, calls_in, link, passes};

/// Runs a program in an empty folder, and gives what it printed.
fn run(sources: &[&str]) -> String {
    let folder = tempdir().unwrap();
    passes(checked(link(c_compiler().args(sources), folder.path())).arg(folder.path()))
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            print!("{}", run(&["tests/c/support.c", concat!("tests/c/", stringify!($name), ".c")]));
        }
    )*};
}

files!(values sessions edits rigs sampler access hooks saves motion_files gltf_import history journal log sync streams sending_files live clock reach);

#[test]
fn the_example_runs() {
    let printed = run(&["examples/c/duet.c"]);
    assert!(printed.ends_with("the digests match\n"), "{printed}");
}

#[test]
fn the_fuzz_target_makes_every_call_and_survives_its_seeds() {
    let target =
        ["fuzz/calls/arguments.c", "fuzz/calls/calls.c"].map(|file| calls_in(file.as_ref())).concat();
    let declarations =
        include_str!("../include/keystage.h").lines().filter(|line| !line.starts_with(['/', ' ']));
    let calls = declarations.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let (named, missing): (Vec<_>, Vec<_>) =
        calls.filter(|call| call.starts_with("ks_")).partition(|call| target.iter().any(|made| made == call));
    assert!(named.len() > 100 && missing.is_empty(), "fuzz/calls/calls.c lacks {missing:?}");
    print!("{}", run(&["fuzz/calls/arguments.c", "fuzz/calls/calls.c", "fuzz/calls/replay.c"]));
}

/// Never under Valgrind, whose allocator takes the place of glibc's.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn heap() {
    let folder = tempdir().unwrap();
    let program = link(c_compiler().args(["tests/c/support.c", "tests/c/heap.c"]), folder.path());
    print!("{}", passes(std::process::Command::new(program).arg(folder.path())));
}

#[cfg(target_os = "linux")]
#[test]
fn a_stuck_disk_stalls_no_tick_and_keeps_the_library_loaded() {
    let folder = tempdir().unwrap();
    let program = folder.path().join("program");
    passes(c_compiler().args(["tests/c/unloading.c", "-rdynamic", "-pthread", "-ldl", "-o"]).arg(&program));
    passes(std::process::Command::new(program).arg(lua_host::library()).arg(folder.path()));
}

/// Never under Valgrind, which needs more memory than these cases leave.
#[cfg(target_os = "linux")]
#[test]
fn memory() {
    let folder = tempdir().unwrap();
    let program = link(c_compiler().args(["tests/c/support.c", "tests/c/memory.c"]), folder.path());
    for case in ["address_space", "data_segment", "distinct_strings", "bare_entities"] {
        let mut command = std::process::Command::new(&program);
        print!("{}", passes(command.arg(folder.path()).env("KEYSTAGE_CASE", case)));
    }
}
