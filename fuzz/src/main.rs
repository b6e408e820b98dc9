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

/// Large numbers, as bincode, LEB128 and JSON spell them. Each takes the place of a single byte, which libFuzzer's
/// own mutations would hardly ever bring about.
const EDGES: [&[u8]; 12] = [
    b"\xfb\xff\xff",
    b"\xfc\xfe\xff\xff\xff",
    b"\xfc\xff\xff\xff\xff",
    b"\xfd\xff\xff\xff\xff\xff\xff\x1f\x00",
    b"\xfd\xfe\xff\xff\xff\xff\xff\xff\xff",
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xfe\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"2147483647",
    b"9223372036854775808",
    b"1e308",
];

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

libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let seed = seed as usize;
    let edge = EDGES[seed / 4 % EDGES.len()];
    if !seed.is_multiple_of(4) || size == 0 || size - 1 + edge.len() > max_size {
        return libfuzzer_sys::fuzzer_mutate(input, size, max_size);
    }
    let at = seed / 4 / EDGES.len() % size;
    input.copy_within(at + 1..size, at + edge.len());
    input[at..at + edge.len()].copy_from_slice(edge);
    size - 1 + edge.len()
});
