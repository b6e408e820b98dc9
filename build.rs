//! Generates `keystage.h` into `OUT_DIR`, with the C twins of the library's enums. A test holds
//! `include/keystage.h` to it.
#![cfg_attr(not(feature = "ffi"), allow(unused, reason = "there is no header without the C API"))]

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The modules of `src/ffi` that declare the API, in the header's order.
const MODULES: &str = "mod library status builder value options session event server client hook stream player edit rig \
                       timeline access live authority interest clock info keys sampler files history result";

/// The boundary's safe wrappers, and what goes before the wrapped type in its plain spelling.
const WRAPPERS: [(&str, &str); 4] =
    [("In<", "*const "), ("Out<", "*mut "), ("Handle<", "*mut "), ("Choice<", "")];

/// How C's numbers follow from those in a `named!` enum.
enum Numbering {
    Same,
    /// One higher, so that 0 can stand for a field that was left out.
    FromOne,
    /// One higher, after this declaration of 0.
    After(&'static str),
    Bits,
}

/// Each `named!` enum that C sees: its name in Rust, its name in C, the prefix of its constants, and their numbers.
const ENUMS: &[(&str, &str, &str, Numbering)] = &[
    ("Activity", "ks_activity", "KS_ACTIVITY_", Numbering::After("KS_ACTIVITY_NONE")),
    ("Blend", "ks_blend", "KS_BLEND_", Numbering::Same),
    ("Cause", "ks_cause", "KS_CAUSE_", Numbering::After("KS_CAUSE_NONE")),
    ("ClientState", "ks_client_phase", "KS_CLIENT_", Numbering::FromOne),
    ("Code", "ks_status", "KS_ERR_", Numbering::After("KS_OK")),
    ("EventKind", "ks_event_kind", "KS_EVENT_", Numbering::After("KS_EVENT_NONE")),
    ("Hook", "ks_hook", "KS_HOOK_", Numbering::FromOne),
    ("Kind", "ks_kind", "KS_KIND_", Numbering::After(NIL)),
    ("Right", "ks_right", "KS_RIGHT_", Numbering::Bits),
    ("Role", "ks_role", "KS_ROLE_", Numbering::FromOne),
    ("SaveTo", "ks_save_to", "KS_TO_", Numbering::FromOne),
    ("Smoothing", "ks_smoothing", "KS_SMOOTH_", Numbering::Same),
    ("Space", "ks_space", "KS_SPACE_", Numbering::Same),
    ("VersionKind", "ks_version_kind", "KS_VERSION_OF_", Numbering::FromOne),
];

const NIL: &str = "/// No value: a missing key, or props that were never set.\nKS_KIND_NIL";

/// Where the header's comments on those enums differ from Rust's.
const REWORDINGS: [(&str, &str); 4] = [
    ("`PlayerId::HOST`", "`KS_HOST`"),
    ("`Right::View`", "`KS_RIGHT_VIEW`"),
    ("`Server::", "`ks_server_"),
    ("Why something failed", "How a call or a request ended"),
];

#[cfg(not(feature = "ffi"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}

#[cfg(feature = "ffi")]
fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src/ffi");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    let mut source = c_enums()?;
    fs::write(out.join("enums.rs"), &source)?;
    for module in MODULES.split_whitespace() {
        source += &fs::read_to_string(format!("src/ffi/{module}.rs"))?;
    }
    // Inner attributes and the list of modules mean nothing once the files are joined.
    let is_module = |line: &str| line.trim_start_matches("pub ").starts_with("mod ") && line.ends_with(';');
    let is_item = |line: &&str| !(line.starts_with("//!") || line.starts_with("#![") || is_module(line));
    let source = source.lines().filter(is_item).collect::<Vec<_>>().join("\n");

    fs::write(out.join("api.rs"), unwrap(&source))?;
    let mut config = cbindgen::Config::from_file("cbindgen.toml")?;
    config.header = Some(fs::read_to_string("src/ffi/manual.h")?.trim_end().into());
    let version =
        format!("\n// The version of Keystage that this header came with.\n#define KS_VERSION {VERSION:?}\n");
    config.after_includes.get_or_insert_default().insert_str(0, &version);
    let bindings = cbindgen::Builder::new().with_config(config).with_src(out.join("api.rs")).generate()?;
    bindings.write_to_file(out.join("keystage.h"));
    Ok(())
}

/// The Rust source of a C enum for each of [`ENUMS`], and of the conversions to and from it.
fn c_enums() -> Result<String> {
    let (definitions, mut source) = (named_enums(Path::new("src"))?, String::new());
    for (name, c_name, prefix, numbering) in ENUMS {
        let opening = format!("pub enum {name} {{");
        let definition = definitions.iter().find(|definition| definition.contains(&opening));
        let mut pairs = String::new();
        for line in definition.ok_or(format!("no named! has {opening}"))?.lines().map(str::trim) {
            if line.starts_with("///") {
                source += &REWORDINGS.iter().fold(format!("{line}\n"), |it, (rust, c)| it.replace(rust, c));
            } else if let (true, Numbering::After(zero)) = (line == opening, numbering) {
                writeln!(source, "#[derive(Clone, Copy, Default)] #[repr(i32)] pub enum {c_name} {{")?;
                writeln!(source, "#[default] {zero} = 0,")?;
            } else if line == opening {
                writeln!(source, "#[derive(Clone, Copy)] #[repr(i32)] pub enum {c_name} {{")?;
            } else if let Some((variant, number, text)) = variant(line) {
                let constant = format!("{prefix}{}", text.to_uppercase());
                let number = match numbering {
                    Numbering::Same => number,
                    Numbering::FromOne | Numbering::After(_) => number + 1,
                    Numbering::Bits => 1 << number,
                };
                writeln!(source, "{constant} = {number},")?;
                writeln!(pairs, "{constant} = {variant},")?;
            }
        }
        // This fails to compile if a variant's line was not understood.
        writeln!(source, "}}\nmirror!({c_name} = {name} {{\n{pairs}}});")?;
    }
    Ok(source)
}

/// The text inside each `named!` in a file or a folder.
fn named_enums(path: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            found.extend(named_enums(&entry?.path())?);
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        for rest in fs::read_to_string(path)?.split("\nnamed! {").skip(1) {
            println!("cargo::rerun-if-changed={}", path.display());
            found.extend(rest.split("\n}").next().map(String::from));
        }
    }
    Ok(found)
}

/// The parts of a line such as `Move = (2, "move"),`.
fn variant(line: &str) -> Option<(&str, u32, &str)> {
    let (variant, rest) = line.strip_suffix("\"),")?.split_once(" = (")?;
    let (number, text) = rest.split_once(", \"")?;
    Some((variant, number.parse().ok()?, text))
}

/// Spells each wrapper as the type that it is transparent over, since cbindgen would make up a name for each.
fn unwrap(source: &str) -> String {
    let mut source = source.replace(": UserData", ": *mut c_void");
    for (wrapper, plain) in WRAPPERS {
        // From the last to the first, so that an inner one is gone before its outer one is looked at.
        while let Some(start) = source.rfind(wrapper) {
            let mut depth = 0;
            let length = source[start..].find(|c| {
                depth += i32::from(c == '<') - i32::from(c == '>');
                c == '>' && depth == 0
            });
            source.remove(start + length.expect("a wrapper's brackets are balanced"));
            source.replace_range(start..start + wrapper.len(), plain);
        }
    }
    source
}
