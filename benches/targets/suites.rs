//! Runs the programs that measure. A suite is named `script` or `script:case`, and each run is a new process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lua_host::{Host, Version, library, repository};

const TROUPE: &str = "troupe.txt.xz";

pub struct Bench {
    /// What the scene is, for the reader.
    pub scene: String,
    data: PathBuf,
    dir: PathBuf,
}

/// Whether one run tells all, since the suite measures only sizes or simulated times.
pub fn is_exact(suite: &str) -> bool {
    matches!(suite, "sizes" | "clock" | "sending:bytes")
}

impl Bench {
    /// Writes the scenes, in a folder under `target`.
    pub fn prepare(data: Option<&Path>) -> io::Result<Self> {
        let folder = repository().join(data.unwrap_or("../shared/data".as_ref()));
        let troupe = folder.join(TROUPE);
        let (case, scene) = match troupe.exists() {
            true => ("troupe", TROUPE.to_owned()),
            false if data.is_some() => return Err(missing(troupe.display())),
            false => ("generated", format!("GENERATED, since there is no {}", troupe.display())),
        };
        let bench = Self {
            scene,
            data: folder,
            dir: Path::new(env!("CARGO_TARGET_TMPDIR")).join("targets").join(case),
        };
        fs::create_dir_all(&bench.dir)?;
        eprintln!("preparing the scenes in {}", bench.dir.display());
        if troupe.exists() && !bench.dir.join("scene.txt").exists() {
            let mut text = Vec::new();
            lzma_rs::xz_decompress(&mut BufReader::new(File::open(troupe)?), &mut text)
                .map_err(io::Error::other)?;
            fs::write(bench.dir.join("unpacking"), text)?;
            fs::rename(bench.dir.join("unpacking"), bench.dir.join("scene.txt"))?;
        }
        let source = repository().join("benches/targets/fsync.c");
        output(Command::new("cc").args(["-O2", "-shared", "-fPIC", "-o"]).arg(bench.shim()).arg(source))?;
        bench.run(&format!("prepare:{case}"))?;
        Ok(bench)
    }

    pub fn has_real_data(&self) -> bool {
        self.scene == TROUPE && self.has_captures()
    }

    /// Some suites need the motion captures, for which nothing generated can stand in.
    pub fn can_run(&self, suite: &str) -> bool {
        let needs_captures =
            ["playback:", "reduce", "bvh_import", "three"].iter().any(|it| suite.starts_with(it));
        !needs_captures || self.has_captures()
    }

    fn has_captures(&self) -> bool {
        self.data.join("motion").is_dir()
    }

    /// Gives what the suite printed.
    pub fn run(&self, suite: &str) -> io::Result<String> {
        let (script, case) = suite.split_once(':').unwrap_or((suite, ""));
        if script == "peers" {
            return self.run_peer(case);
        }
        if script == "playback" {
            return self.run_playback(case);
        }
        if script == "three" {
            return self.run_three(case);
        }
        // Otherwise a figure would depend on what earlier suites and runs had left in the history.
        for left in [".keystage", "autosave"].map(|name| self.dir.join(name)).iter().filter(|it| it.exists())
        {
            fs::remove_dir_all(left)?;
        }
        // A save would first put the one that it replaces in the history, however large another suite had made it.
        let scratch = self.dir.join("scratch.dat");
        if scratch.exists() {
            fs::remove_file(scratch)?;
        }
        // An fsync would also wait for whatever the last suite had left the disk to write or free.
        output(Command::new("sync").arg("--file-system").arg(&self.dir))?;
        let host = if case == "game" { Host::Game } else { Host::Installed("luajit".into(), Version::Lua51) };
        let mut command = host.script(format!("benches/targets/lua/{script}.lua"));
        command.env("LUA_PATH", "benches/targets/lua/?.lua;lua/?.lua;;").env("LD_PRELOAD", self.shim());
        output(command.env("BENCH_DIR", &self.dir).env("BENCH_DATA", &self.data).env("BENCH_CASE", case))
    }

    /// The peers are a package of their own, which is built only here.
    fn run_peer(&self, system: &str) -> io::Result<String> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(repository().join("benches/peers")).args(["run", "--release", "--locked", "--"]);
        output(cargo.env("KEYSTAGE_LIBRARY", library()).arg(&self.dir).arg(system))
    }

    /// Plays the capture that has this name, or generated clips if there is no name.
    fn run_playback(&self, capture: &str) -> io::Result<String> {
        let (program, mut cc) = (self.dir.join("playback"), Command::new("cc"));
        cc.current_dir(repository()).args(["-O2", "-Iinclude", "benches/targets/playback.c"]);
        output(cc.arg(library()).args(["-lm", "-o"]).arg(&program))?;
        let mut command = Command::new(program);
        if !capture.is_empty() {
            self.run("captures")?;
            command.arg(self.dir.join(capture).with_extension("floats"));
        }
        output(&mut command)
    }

    /// Times three.js on the file that `bvh_import` writes for this case. Suites run in the order of their names, so it
    /// is there. This needs `npm ci --prefix tests/motion/judges`.
    fn run_three(&self, case: &str) -> io::Result<String> {
        let script = repository().join("tests/motion/judges/time_bvh.js");
        output(Command::new("node").arg(script).arg(self.dir.join(case).with_extension("bvh")))
    }

    fn shim(&self) -> PathBuf {
        self.dir.join("fsync.so")
    }
}

fn output(command: &mut Command) -> io::Result<String> {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).collect();
    let name = words.join(OsStr::new(" ")).display().to_string();
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => String::from_utf8(output.stdout).map_err(io::Error::other),
        Ok(output) => Err(io::Error::other(format!("{name} failed: {}", output.status))),
        Err(cause) => Err(io::Error::other(format!("cannot run {name}: {cause}"))),
    }
}

fn missing(what: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, format!("there is no {what}"))
}
