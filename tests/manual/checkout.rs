//! A folder that is laid out as a reader's checkout, and a shell in it.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use lua_host::{Version, interpreter, library, repository};
use tempfile::TempDir;

/// `cargo build --release` gives what Cargo has built for the tests, and what one command exports reaches the next.
const PRELUDE: &str = r#"
exec 2>&1
cargo() {
  [[ $* =~ ^build\ --release(\ --quiet)?$ ]] || { echo "only a build can run here"; return 2; }
  mkdir -p target/release && ln -sf "$BUILT_LIBRARY" "$BUILT_COMMAND" target/release
}
[[ ! -f .exported ]] || source .exported
trap 'export -p >.exported' EXIT
"#;

/// An example that waits for something that never comes is stopped after this many seconds.
const PATIENCE: &str = "300";

pub struct Checkout(TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    /// To standard output and standard error.
    pub printed: String,
}

impl Checkout {
    /// The reader also has an animation of their own in each of two formats, LuaJIT, and the command.
    pub fn new() -> Self {
        let checkout = Self(tempfile::tempdir().unwrap());
        for folder in ["bindings", "examples", "include", "lua"] {
            symlink(repository().join(folder), checkout.path(folder)).unwrap();
        }
        for (name, fixture) in [("take.txt", "smh/v4.txt"), ("dance.bvh", "bvh/arm.bvh")] {
            fs::copy(repository().join("tests/fixtures").join(fixture), checkout.path(name)).unwrap();
        }
        fs::create_dir(checkout.path(".bin")).unwrap();
        symlink(env!("CARGO_BIN_EXE_keystage"), checkout.path(".bin/keystage")).unwrap();
        // `cargo test` needs no LuaJIT, and Lua 5.1 loads the same module.
        if Command::new("luajit").arg("-v").output().is_err() {
            symlink(interpreter(Version::Lua51), checkout.path(".bin/luajit")).unwrap();
        }
        checkout
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn shell(&self, command: &str) -> Outcome {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([self.path(".bin")].into_iter().chain(env::split_paths(&inherited)));
        let mut shell = Command::new("timeout");
        shell.args([PATIENCE, "bash", "-c"]).arg(format!("{PRELUDE}{command}")).current_dir(&self.0);
        // Cargo's own search path would hide a command that cannot find the library.
        shell.env("PATH", path.unwrap()).env_remove("LD_LIBRARY_PATH");
        shell.env("BUILT_LIBRARY", library()).env("BUILT_COMMAND", env!("CARGO_BIN_EXE_keystage"));
        let output = shell.env("MANUAL_TESTS", repository().join("tests/manual")).output().unwrap();
        Outcome { status: output.status.code(), printed: String::from_utf8_lossy(&output.stdout).into() }
    }

    /// Runs LuaJIT with these arguments, and with the module and the lite peer installed.
    pub fn lua(&self, arguments: &str) -> Outcome {
        self.shell(&format!(
            r#"LUA_CPATH="${{BUILT_LIBRARY%/*}}/lib?.so" LUA_PATH='lua/?.lua' luajit {arguments}"#
        ))
    }
}
