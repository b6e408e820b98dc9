//! Kills a real server at random moments, and recovers it through the C API each time.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use tempfile::tempdir;

use crate::tools::{c_compiler, link, passes};

/// The servers mostly sleep, so several are killed side by side.
const FOLDERS: u64 = 10;
const KILLS_EACH: u64 = 10;

/// A line that `victim.c` printed.
#[derive(Debug)]
struct State {
    time: f64,
    digest: String,
    spawned: u64,
    access: String,
}

#[derive(Default)]
struct Tally {
    /// The seconds of editing that the worst kill lost.
    worst_loss: f64,
    /// The kills after which some of that run's own edits came back.
    gains: u64,
}

impl State {
    fn parse(line: &str) -> Self {
        let [time, digest, spawned, access] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        Self {
            time: time.parse().unwrap(),
            digest: digest.into(),
            spawned: spawned.parse().unwrap(),
            access: access.into(),
        }
    }

    fn is(&self, other: &Self) -> bool {
        (&self.digest, &self.access) == (&other.digest, &other.access)
    }
}

/// The digest of what the journal of a running server holds, unless it changed under the reader.
fn journalled(dir: &Path) -> Option<String> {
    let (keystage, out) = (|| Command::new(env!("CARGO_BIN_EXE_keystage")), dir.with_file_name("seen.dat"));
    keystage().arg("recover").args([dir, &out]).output().unwrap().status.success().then(|| {
        let info: serde_json::Value =
            serde_json::from_str(&passes(keystage().args(["info", "--json"]).arg(out))).unwrap();
        info["digest"].as_str().unwrap().into()
    })
}

/// Recovers a copy, so that the next run meets the folder just as the kill left it.
fn recover(victim: &Path, dir: &Path) -> State {
    let copy = tempdir().unwrap();
    passes(Command::new("cp").arg("-R").arg(dir.join(".")).arg(copy.path()));
    State::parse(passes(Command::new(victim).arg(copy.path())).trim())
}

fn kill_again_and_again(victim: &Path, seed: u64) -> Tally {
    let (mut random, mut tally, folder) =
        (fastrand::Rng::with_seed(seed), Tally::default(), tempdir().unwrap());
    let (dir, log) = (folder.path().join("saves"), folder.path().join("log"));
    fs::create_dir(&dir).unwrap();
    let (mut start, mut highest_id) = (recover(victim, &dir), 0);
    for kill in 0..KILLS_EACH {
        let case = format!("seed {seed}, kill {kill}");
        let mut command = Command::new(victim);
        command.arg(&dir).arg(random.u64(..).to_string()).stdout(File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();
        // One kill in four comes early, while the journal is opened and recovered.
        let is_early = random.u8(..4) == 0;
        thread::sleep(Duration::from_micros(random.u64(..if is_early { 40_000 } else { 1_600_000 })));
        let sure = if is_early { None } else { journalled(&dir) };
        thread::sleep(Duration::from_micros(random.u64(..if is_early { 1 } else { 400_000 })));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9), "{case}");

        let mut had: Vec<_> = fs::read_to_string(&log).unwrap().lines().map(State::parse).collect();
        assert!(had.first().is_none_or(|first| first.is(&start)), "{case}: two recoveries differ");
        had.extend(had.is_empty().then_some(start));
        for id in had.iter().map(|state| state.spawned).filter(|&id| id != 0) {
            assert!(id > std::mem::replace(&mut highest_id, id), "{case}: id {id} was used again");
        }
        start = recover(victim, &dir);
        let at = had.iter().position(|state| state.is(&start));
        let at = at.unwrap_or_else(|| panic!("{case}: the server never had {start:?}"));
        let was_sure = sure.is_none_or(|sure| had[..=at].iter().any(|state| state.digest == sure));
        assert!(was_sure, "{case}: the recovery is older than what the journal had held");
        tally.worst_loss = tally.worst_loss.max(had[had.len() - 1].time - had[at].time);
        tally.gains += u64::from(at > 0);
        if tally.gains == 0 {
            // No entity has reached the disk yet, so the next run begins a new scene.
            highest_id = 0;
        }
    }
    tally
}

#[test]
fn a_killed_server_recovers_a_state_that_it_had() {
    let folder = tempdir().unwrap();
    let victim = &link(c_compiler().arg("tests/c/victim.c"), folder.path());
    let tallies: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> =
            (0..FOLDERS).map(|seed| scope.spawn(move || kill_again_and_again(victim, seed))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let gains: u64 = tallies.iter().map(|tally| tally.gains).sum();
    let worst_loss = tallies.iter().map(|tally| tally.worst_loss).fold(0.0, f64::max);
    println!("{gains} of {} runs got edits back, and the worst lost {worst_loss:.2} s", FOLDERS * KILLS_EACH);
    assert!(gains > 0, "no edit ever reached the journal");
}
