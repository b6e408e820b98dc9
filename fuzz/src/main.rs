//! One fuzzer for every target. `KEYSTAGE_TARGET` picks one, and `fuzz/run` sets that.
#![no_main]

mod heap;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use keystage::fuzz::{TARGETS, Target};

// SAFETY: these are as `calls/calls.h` declares them.
unsafe extern "C" {
    fn run_calls(input: *const u8, size: usize) -> usize;
    fn make_seed(number: u32, input: *mut u8, size: usize);
}

const CALLS: Target = Target {
    name: "calls",
    // SAFETY: it reads that many bytes.
    run: |input| unsafe { run_calls(input.as_ptr(), input.len()) > 0 },
    seeds: || {
        let seed = |number| {
            let mut input = vec![0; 600];
            // SAFETY: it writes that many bytes.
            unsafe { make_seed(number, input.as_mut_ptr(), input.len()) };
            input
        };
        (0..100).map(seed).collect()
    },
};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("KEYSTAGE_TARGET").unwrap_or_default();
    let target = TARGETS.into_iter().chain([CALLS]).find(|target| target.name == name);
    target.unwrap_or_else(|| panic!("there is no target \"{name}\""))
});

fn write_seeds() {
    let Some(corpus) = env::var_os("KEYSTAGE_CORPUS") else { return };
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).expect("the corpus takes a seed");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
});
