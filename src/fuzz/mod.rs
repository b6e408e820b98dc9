//! What the fuzzer in `fuzz/` runs: one function for each parser, which panics on a finding. `docs/fuzzing.md`
//! describes them.
//!
//! An input is a byte of flags, then pieces between separators. With no lengths to keep right, a piece stays
//! whole however the one before it is changed.

mod bvh;
mod files;
mod gltf;
mod harness;
mod history;
mod sessions;
mod transfer;

use crate::limits::Limits;

const SEPARATOR: &[u8] = b"\xfe<>\xfd";

/// One thing to fuzz.
pub struct Target {
    /// What `fuzz/run` calls it.
    pub name: &'static str,
    /// Takes any bytes. Gives whether they got past the parser, which all seeds do.
    pub run: fn(&[u8]) -> bool,
    /// Makes the inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// All but the C calls, which are written in C.
pub const TARGETS: [Target; 8] = [
    Target { name: "save", run: files::save, seeds: files::save_seeds },
    Target { name: "smh", run: files::smh, seeds: files::smh_seeds },
    Target { name: "bvh", run: bvh::run, seeds: bvh::seeds },
    Target { name: "gltf", run: gltf::run, seeds: gltf::seeds },
    Target { name: "journal", run: sessions::journal, seeds: sessions::journal_seeds },
    Target { name: "history", run: history::run, seeds: history::seeds },
    Target { name: "wire", run: sessions::wire, seeds: sessions::wire_seeds },
    Target { name: "transfer", run: transfer::run, seeds: transfer::seeds },
];

/// Small, so that memory which escapes them stands out.
fn limits() -> Limits {
    let (max_value, max_edit, max_stream) = (64 << 10, 64 << 10, 256 << 10);
    Limits { max_value, max_edit, max_stream, max_entities: 256, max_memory: 2 << 20, ..Limits::default() }
}

fn split(input: &[u8]) -> (u8, Vec<&[u8]>) {
    let (&flags, rest) = input.split_first().unwrap_or((&0, &[]));
    let mut start = 0;
    let piece = |end| &rest[std::mem::replace(&mut start, end + SEPARATOR.len())..end];
    (flags, memchr::memmem::find_iter(rest, SEPARATOR).chain([rest.len()]).map(piece).collect())
}

fn join(flags: u8, pieces: &[impl std::borrow::Borrow<[u8]>]) -> Vec<u8> {
    [vec![flags], pieces.join(SEPARATOR)].concat()
}

#[cfg(test)]
mod tests {
    use super::TARGETS;

    #[test]
    fn every_seed_gets_past_its_parser_and_garbage_does_not() {
        for target in TARGETS {
            let seeds = (target.seeds)();
            assert!(!seeds.is_empty(), "{}", target.name);
            for (number, seed) in seeds.iter().enumerate() {
                assert!((target.run)(seed), "{}, seed {number}", target.name);
            }
            assert!(!(target.run)(b"") && !(target.run)(b"garbage"), "{}", target.name);
        }
    }
}
