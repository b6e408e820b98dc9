//! Generates `keystage.h` into `OUT_DIR`. A test holds `include/keystage.h` to it.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

/// The modules of `src/ffi` that declare the API, in the header's order.
const MODULES: &str = "mod status builder value options session event_kind event server client hook stream \
                       player edit timeline access live info keys files history result";

/// The boundary's safe wrappers, and what goes before the wrapped type in its plain spelling.
const WRAPPERS: [(&str, &str); 4] =
    [("In<", "*const "), ("Out<", "*mut "), ("Handle<", "*mut "), ("Choice<", "")];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/ffi");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let mut source = String::new();
    for module in MODULES.split_whitespace() {
        source += &fs::read_to_string(format!("src/ffi/{module}.rs"))?;
    }
    // Inner attributes and the list of modules mean nothing once the files are joined.
    let is_module = |line: &str| line.trim_start_matches("pub ").starts_with("mod ") && line.ends_with(';');
    let is_item = |line: &&str| !(line.starts_with("//!") || line.starts_with("#![") || is_module(line));
    let source = source.lines().filter(is_item).collect::<Vec<_>>().join("\n");

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    fs::write(out.join("api.rs"), unwrap(&source))?;
    let mut config = cbindgen::Config::from_file("cbindgen.toml")?;
    config.header = Some(fs::read_to_string("src/ffi/manual.h")?.trim_end().into());
    let bindings = cbindgen::Builder::new().with_config(config).with_src(out.join("api.rs")).generate()?;
    bindings.write_to_file(out.join("keystage.h"));
    Ok(())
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
