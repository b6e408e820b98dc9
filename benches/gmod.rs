//! The server's longest tick while the Garry's Mod addon saves and loads, beside a blocking save and load.
//!
//! Needs `make`, and `luajit` with lua-cjson.

use std::process::{Command, ExitCode, Stdio};

use lua_host::{Host, repository};

const POSES: &str = "2000";
const RUNS: &str = "5";
/// How many times shorter than the blocking one the longest tick must be.
const TARGET: f64 = 20.0;

/// Lines of what was done, and the seconds of its longest tick.
struct Runs(String);

impl Runs {
    fn of(script: &mut Command) -> Self {
        let output = script.stderr(Stdio::inherit()).output().expect("the interpreter starts");
        assert!(output.status.success(), "{}", output.status);
        Self(String::from_utf8(output.stdout).expect("it prints text"))
    }

    /// Ascending.
    fn milliseconds(&self, what: &str) -> Vec<f64> {
        let seconds = self.0.lines().filter_map(|line| line.strip_prefix(what)?.trim().parse::<f64>().ok());
        let mut times: Vec<_> = seconds.map(|seconds| seconds * 1e3).collect();
        times.sort_by(f64::total_cmp);
        times
    }
}

fn main() -> ExitCode {
    let game = tempfile::tempdir().expect("a temporary folder can be made");
    let adapter =
        Runs::of(Host::Game.script("benches/gmod/adapter.lua").arg(game.path()).args([POSES, RUNS]));
    let save = game.path().join("data/smh/take.txt");
    let blocking = Runs::of(
        Command::new("luajit").arg(repository().join("benches/gmod/blocking.lua")).arg(&save).arg(RUNS),
    );

    let megabytes = save.metadata().expect("the save was written").len() as f64 / 1e6;
    println!("A ragdoll with {POSES} poses, {megabytes:.1} MB as .txt. CPU time, median of {RUNS}.\n");
    println!("        blocking  longest tick   (worst)  times shorter  (target {TARGET})");
    let mut is_met = true;
    for what in ["save", "load"] {
        let (ours, theirs) = (adapter.milliseconds(what), blocking.milliseconds(what));
        let (tick, worst, block) = (ours[ours.len() / 2], ours[ours.len() - 1], theirs[theirs.len() / 2]);
        let verdict = if block / tick >= TARGET { "met" } else { "MISSED" };
        println!("{what} {block:8.1} ms {tick:10.2} ms {worst:6.2} ms {:14.0}  {verdict}", block / tick);
        is_met &= block / tick >= TARGET;
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
