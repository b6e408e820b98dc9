//! The Lua interpreters that the tests, the demo and the benchmarks run in. `README.md` describes them.
//!
//! Each is built from source when it is first asked for, and kept in `lua-host` under the target folder.

mod build;

use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub use build::interpreter;

/// A release of PUC Lua.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    /// Lua 5.1, whose modules LuaJIT loads too.
    Lua51,
    /// Lua 5.4.
    Lua54,
}

/// A program that runs Lua scripts.
#[derive(Clone, Debug)]
pub enum Host {
    /// A stock interpreter. Building it takes only a C compiler.
    Plain(Version),
    /// The stand-in for Garry's Mod. Building it takes `make` too.
    Game,
    /// An interpreter that is installed, and the version whose modules it loads.
    Installed(OsString, Version),
}

/// The command that runs a script. Its temporary folders last until this is dropped.
pub struct Script {
    command: Command,
    _scratch: TempDir,
}

impl Host {
    /// Prepares to run `script` in the repository's root, where it can `require` Keystage, the modules in
    /// `lua/` and `tests/lua/support/`, and `harness`.
    ///
    /// # Panics
    /// If the host cannot be built.
    pub fn script(&self, script: impl AsRef<Path>) -> Script {
        // LuaJIT has an allocator of its own, into which Valgrind cannot see.
        let (mut command, version) = match self {
            Self::Plain(version) => (checked(build::interpreter(*version)), Some(*version)),
            Self::Game => (Command::new(build::game()), None),
            Self::Installed(program, version) => (Command::new(program), Some(*version)),
        };
        let scratch = TempDir::with_prefix("keystage-").expect("a temporary folder can be made");
        command.arg(script.as_ref()).current_dir(repository());
        command.env("LUA_PATH", "lua/?.lua;tests/lua/support/?.lua;;");
        command.env("KEYSTAGE_LIBRARY", library()).env("HARNESS_TMP", scratch.path());
        if let Some(version) = version {
            let harness = build::harness(version).with_file_name("?.so");
            let cargo_named = library().with_file_name(format!("lib?{}", env::consts::DLL_SUFFIX));
            command.env("LUA_CPATH", format!("{};{};;", harness.display(), cargo_named.display()));
        }
        Script { command, _scratch: scratch }
    }

    /// Whether this machine has the tools to build the host.
    pub fn can_be_built(&self) -> bool {
        !matches!(self, Self::Game) || Command::new("make").arg("--version").output().is_ok()
    }
}

impl Deref for Script {
    type Target = Command;

    fn deref(&self) -> &Command {
        &self.command
    }
}

impl DerefMut for Script {
    fn deref_mut(&mut self) -> &mut Command {
        &mut self.command
    }
}

/// The command that runs a program, under Valgrind if `KEYSTAGE_VALGRIND` is set.
pub fn checked(program: impl AsRef<OsStr>) -> Command {
    if env::var_os("KEYSTAGE_VALGRIND").is_none() {
        return Command::new(program);
    }
    let suppressions = Path::new(env!("CARGO_MANIFEST_DIR")).join("valgrind.supp");
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["-q", "--error-exitcode=9", "--leak-check=full", "--fair-sched=yes"]);
    valgrind.arg(format!("--suppressions={}", suppressions.display())).arg(program);
    valgrind
}

/// The shared library that Cargo built along with the running test, example or benchmark, unless
/// `KEYSTAGE_LIBRARY` names another.
///
/// # Panics
/// If there is none.
pub fn library() -> PathBuf {
    // Only `cargo build` copies the library out of `deps`, so a copy there may be stale.
    let built = || {
        profile_folder().join("deps").join(format!(
            "{}keystage{}",
            env::consts::DLL_PREFIX,
            env::consts::DLL_SUFFIX
        ))
    };
    let path = env::var_os("KEYSTAGE_LIBRARY").map_or_else(built, |path| repository().join(path));
    assert!(path.is_file(), "{} does not exist", path.display());
    path
}

/// The stand-in's LuaJIT, for a test that loads it into its own process.
pub fn game_library() -> PathBuf {
    build::game().with_file_name("lua_shared_srv.so")
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in tests/")
}

/// Such as `target/debug`. Cargo puts programs one level below it.
fn profile_folder() -> PathBuf {
    let program = env::current_exe().expect("the program has a path");
    program.ancestors().nth(2).expect("the program is under the target folder").into()
}
