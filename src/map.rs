//! Hash maps for what is looked up many times a tick. Their hashes are fixed, so a seeded run can be repeated.

use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use foldhash::fast::FixedState;

use crate::name::PlayerId;

pub type PlayerMap<V, K = PlayerId> = std::collections::HashMap<K, V, FixedState>;

/// For what may grow as large as the scene. It grows a little at a time, so no insertion is a stall.
pub type SteadyMap<K, V> = griddle::HashMap<K, V, BuildHasherDefault<RunHasher>>;

/// Keeps runs of consecutive numbers side by side in a table.
///
/// Ids are mostly visited in order, and memory that is read in order comes several times sooner.
#[derive(Default)]
pub struct RunHasher(u64);

impl RunHasher {
    const RUN: u64 = 32;

    /// A table takes an entry's place from the low bits of its hash, and a tag from the top seven.
    const NEXT_IN_RUN: u64 = 1 << 57 | 1;
}

impl Hasher for RunHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = FixedState::with_seed(self.0).hash_one(bytes);
    }

    fn write_u64(&mut self, number: u64) {
        let run = FixedState::with_seed(self.0).hash_one(number / Self::RUN);
        self.0 = run.wrapping_add(number % Self::RUN * Self::NEXT_IN_RUN);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
