//! Compiles `src/keystage.c`, and links it to the library that `KEYSTAGE_LIBRARY` names.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=KEYSTAGE_LIBRARY");
    println!("cargo::rerun-if-changed=src/keystage.c");
    println!("cargo::rerun-if-changed=../../include/keystage.h");
    let library =
        env::var("KEYSTAGE_LIBRARY").expect("run this through `cargo bench --bench targets -- peers`");
    let object = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("keystage.o");
    let mut compiler = Command::new("cc");
    compiler.args(["-O2", "-Wall", "-fPIC", "-I../../include", "-c", "src/keystage.c", "-o"]).arg(&object);
    assert!(compiler.status().is_ok_and(|status| status.success()), "{compiler:?} failed");
    println!("cargo::rustc-link-arg={}", object.display());
    println!("cargo::rustc-link-arg={library}");
}
