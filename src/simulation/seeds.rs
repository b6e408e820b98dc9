//! Which seeds a test runs, and how it tells of those that fail.

use std::io::{self, Write};
use std::ops::Range;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

/// How many seeds a seeded test runs, unless `KEYSTAGE_SEEDS` says, and from which `KEYSTAGE_FIRST_SEED`.
pub fn seeds(usual: u64) -> Range<u64> {
    let read = |variable| std::env::var(variable).ok().map(|text: String| text.parse::<u64>().unwrap());
    let first = read("KEYSTAGE_FIRST_SEED").unwrap_or(0);
    first..first + read("KEYSTAGE_SEEDS").unwrap_or(usual)
}

/// Runs [`seeds`] on every core. Each that panics is reported at once, the rest still run, and then the test fails.
pub fn run_seeds(usual: u64, run: &(dyn Fn(u64) + Sync + RefUnwindSafe)) {
    let failed = failing_seeds(seeds(usual), run, &|seed, why| {
        // The test harness would hold back `eprintln!` until the end, which may be hours away.
        _ = writeln!(io::stderr(), "seed {seed} failed: {why}");
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn failing_seeds(
    seeds: Range<u64>,
    run: &(dyn Fn(u64) + Sync + RefUnwindSafe),
    report: &(dyn Fn(u64, &str) + Sync),
) -> Vec<u64> {
    let (waiting, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let work = || {
        for seed in std::iter::from_fn(|| waiting.lock().unwrap().next()) {
            let Err(panic) = catch_unwind(|| run(seed)) else { continue };
            let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            report(seed, why.unwrap_or("a panic"));
            failed.lock().unwrap().push(seed);
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    let mut failed = failed.into_inner().unwrap();
    failed.sort_unstable();
    failed
}

/// Names the seed if a test fails while this lives.
pub struct Seed(pub u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the seed was {}", self.0);
        }
    }
}

#[test]
fn each_seed_that_panics_is_reported_and_the_rest_still_run() {
    let (passed, reports) = (Mutex::new(0), Mutex::new(Vec::new()));
    let run = |seed| match seed {
        3 => panic!("plain"),
        7 => panic!("number {seed}"),
        _ => *passed.lock().unwrap() += seed,
    };
    let failed =
        failing_seeds(1..11, &run, &|seed, why| reports.lock().unwrap().push(format!("{seed}: {why}")));
    let mut reports = reports.into_inner().unwrap();
    reports.sort_unstable();
    assert_eq!((failed, passed.into_inner().unwrap()), (vec![3, 7], 45));
    assert_eq!(reports, ["3: plain", "7: number 7"]);
}
