//! Compiles the hosts, once for all the threads and processes that want them.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Version, profile_folder, repository};

/// A stock interpreter that exports the C API to its modules.
pub fn interpreter(version: Version) -> PathBuf {
    cached(&format!("{version:?}"), "lua", |output| {
        let source = lua_source(version);
        let is_c = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "c");
        let mut compiler = compiler(&source, output);
        compiler.arg(c_folder().join("plain.c")).args(files_in(&source).into_iter().filter(is_c));
        run(compiler.args(["-w", "-DLUA_USE_POSIX", "-DLUA_USE_DLOPEN", "-rdynamic", "-lm", "-ldl"]));
    })
}

/// The `harness` module, for interpreters that do not have it built in.
pub fn harness(version: Version) -> PathBuf {
    cached(&format!("{version:?}"), "harness.so", |output| {
        let mut compiler = compiler(&lua_source(version), output);
        if cfg!(target_os = "macos") {
            compiler.args(["-undefined", "dynamic_lookup"]);
        }
        run(compiler.args(["-shared", "-fPIC"]).arg(c_folder().join("harness.c")));
    })
}

/// The stand-in for Garry's Mod.
pub fn game() -> PathBuf {
    cached("Game", "game", |output| {
        let folder = output.parent().expect("the output is in a folder");
        // Relative paths keep spaces out of make's targets.
        for file in files_in(&c_folder()) {
            fs::copy(&file, folder.join(file.file_name().expect("a file has a name")))
                .expect("the cache is writable");
        }
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        let mut make = Command::new("make");
        make.current_dir(folder).args(["-f", "game.mk", "OUT=.", &format!("-j{jobs}")]);
        run(make.arg(format!("LUAJIT={}", crate_source("luajit-src").display())));
    })
}

/// Gives the path of `file`, after calling `build` if it is missing or our C has changed.
fn cached(folder: &str, file: &str, build: impl FnOnce(&Path)) -> PathBuf {
    let folder = profile_folder().with_file_name("lua-host").join(folder.to_lowercase());
    let (output, stamp) = (folder.join(file), folder.join(format!("{file}.stamp")));
    fs::create_dir_all(&folder).expect("the target folder is writable");
    let lock = File::create(folder.join("lock")).expect("the cache is writable");
    lock.lock().expect("the cache can be locked");

    let mut hasher = DefaultHasher::new();
    files_in(&c_folder())
        .iter()
        .for_each(|file| fs::read(file).expect("the C can be read").hash(&mut hasher));
    let hash = hasher.finish().to_string();
    if !fs::read_to_string(&stamp).is_ok_and(|built| built == hash) {
        build(&output);
        fs::write(stamp, hash).expect("the cache is writable");
    }
    output
}

fn compiler(headers: &Path, output: &Path) -> Command {
    let mut compiler = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-O2", "-I"]).arg(headers).arg("-o").arg(output);
    compiler
}

fn c_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("c")
}

fn lua_source(version: Version) -> PathBuf {
    let prefix = match version {
        Version::Lua51 => "lua-5.1.",
        Version::Lua54 => "lua-5.4.",
    };
    let is_wanted =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix));
    files_in(&crate_source("lua-src")).into_iter().find(is_wanted).expect("lua-src has every version")
}

/// Where Cargo unpacked one of our dependencies.
fn crate_source(name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]);
    let metadata: serde_json::Value = serde_json::from_slice(&run(&mut cargo)).expect("Cargo prints JSON");
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest =
        packages.find(|package| package["name"] == name).and_then(|found| found["manifest_path"].as_str());
    Path::new(manifest.expect("the crate is a dependency")).with_file_name("")
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|e| panic!("{}: {e}", folder.display()));
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|e| panic!("cannot run {:?}: {e}", command.get_program()));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
