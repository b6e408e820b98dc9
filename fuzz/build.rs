//! Compiles the target that is written in C.

fn main() {
    println!("cargo::rerun-if-changed=calls");
    println!("cargo::rerun-if-changed=../include");
    cc::Build::new().include("../include").files(["calls/arguments.c", "calls/calls.c"]).compile("calls");
}
