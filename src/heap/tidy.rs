//! Keeps glibc from saving up its work for one long stall.
//!
//! glibc sets freed chunks aside in the arena of the thread that allocated them. It merges and sorts all of an arena's
//! at once, when a large chunk is next taken from that arena. They can pile up by the million, until some `malloc` or
//! `free` on the host's thread takes a tenth of a second.
//!
//! So whoever frees much also has it tidied, a little at a time. A thread allocates only in its own arena, but an
//! allocation that grows stays where it is. So growing another thread's allocation tidies that thread's arena.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::{Receiver, Sender};

use super::IS_GLIBC;

/// glibc's `FASTBIN_CONSOLIDATION_THRESHOLD`.
const LARGE: usize = 64 << 10;

/// A list's arena is tidied after about this many chunks. It is prime, so that it does not fall into step with equal
/// lists.
const CHUNKS_PER_TIDYING: usize = 61;

/// The chunks that go with a list, beyond one for each item: its own, and its owner's.
const CHUNKS_PER_OWNER: usize = 3;

/// A worker tidies the host's arena too on one in so many of those occasions.
const TIDYINGS_PER_SPARE: usize = 5;

/// Enough for all that a worker can free between two ticks.
const SPARES: usize = 1024;

/// Each thread tidies its own arena once the process has freed this many entities and blocks.
const OWNERS_PER_SWEEP: usize = 256;

/// glibc sorts at most 10,000 chunks in a call, so a sweep makes several.
const CALLS_PER_SWEEP: usize = 16;

static OWNERS_FREED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CHUNKS: Cell<usize> = const { Cell::new(0) };
    static TIDYINGS: Cell<usize> = const { Cell::new(0) };
    /// Those that are not yet in [`OWNERS_FREED`].
    static OWNERS: Cell<usize> = const { Cell::new(0) };
    /// Only a worker has these. A destructor here would keep the library from being unloaded.
    static HOSTS_SPARES: Cell<Option<ManuallyDrop<Receiver<Vec<u8>>>>> = const { Cell::new(None) };
}

/// Frees the list of an entity or a block, whose items each own a small allocation.
///
/// Those are mostly in the list's arena or the host's, so these are tidied in proportion to what is freed.
pub fn free<T>(mut list: Vec<T>) {
    if !IS_GLIBC {
        return;
    }
    let chunks = CHUNKS.get() + CHUNKS_PER_OWNER + list.len();
    CHUNKS.set(chunks % CHUNKS_PER_TIDYING);
    OWNERS.set(OWNERS.get() + 1);
    if chunks >= CHUNKS_PER_TIDYING {
        list.clear();
        tidy_arena_of(list);
        count_freed(OWNERS.take());
        let tidyings = TIDYINGS.get() + chunks / CHUNKS_PER_TIDYING;
        TIDYINGS.set(tidyings % TIDYINGS_PER_SPARE);
        if tidyings >= TIDYINGS_PER_SPARE {
            tidy_hosts_arena();
        }
    }
}

/// Counts towards the next sweep, for things that a worker made by the thousand and that are freed one by one.
pub fn count_freed(owners: usize) {
    OWNERS_FREED.fetch_add(owners, Ordering::Relaxed);
}

/// A list with no allocation gets one in this thread's arena.
fn tidy_arena_of<T>(mut empty: Vec<T>) {
    _ = empty.try_reserve_exact(LARGE.div_ceil(size_of::<T>()));
    black_box(empty);
}

fn tidy_hosts_arena() {
    let spares = HOSTS_SPARES.take();
    spares.iter().flat_map(|spares| spares.try_recv()).for_each(tidy_arena_of);
    HOSTS_SPARES.set(spares);
}

/// Tidies this thread's arena, which may hold no list for [`free`] to reach it by.
pub fn sweep() {
    (0..CALLS_PER_SWEEP).for_each(|_| tidy_arena_of(Vec::<u8>::new()));
}

/// For a worker that has freed much which [`free`] does not see, such as the nodes of an old world's maps.
pub fn tidy_after_long_job() {
    (0..CALLS_PER_SWEEP).for_each(|_| tidy_hosts_arena());
    count_freed(OWNERS_PER_SWEEP);
}

/// The host's side of the tidying, for a session that has workers.
pub struct HostArena {
    /// Small allocations of the host's thread, each of which lets a worker tidy its arena once.
    spares: (Sender<Vec<u8>>, Receiver<Vec<u8>>),
    swept_at: usize,
}

impl HostArena {
    pub fn new() -> Self {
        let spares = crossbeam_channel::bounded(if IS_GLIBC { SPARES } else { 0 });
        Self { spares, swept_at: OWNERS_FREED.load(Ordering::Relaxed) }
    }

    /// Wraps a worker's whole life, in which [`free`] then tidies this arena too.
    pub fn share<F: FnOnce() + Send>(&self, work: F) -> impl FnOnce() + Send + use<F> {
        let spares = self.spares.1.clone();
        move || {
            HOSTS_SPARES.set(Some(ManuallyDrop::new(spares)));
            work();
            drop(HOSTS_SPARES.take().map(ManuallyDrop::into_inner));
        }
    }

    /// For the start of each tick. Returns true if it is time for the workers to [`sweep`].
    pub fn tend(&mut self) -> bool {
        while !self.spares.0.is_full() && self.spares.0.try_send(vec![0]).is_ok() {}
        let freed = OWNERS_FREED.load(Ordering::Relaxed);
        let is_due = IS_GLIBC && freed.wrapping_sub(self.swept_at) >= OWNERS_PER_SWEEP;
        if is_due {
            self.swept_at = freed;
            tidy_arena_of(Vec::<u8>::new());
        }
        is_due
    }
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn a_worker_that_frees_entities_with_no_tracks_has_every_arena_tidied() {
        let (mut own, mut other_session) = (HostArena::new(), HostArena::new());
        own.tend();
        let free_entities = || (0..10_000).for_each(|_| free(Vec::<u64>::new()));
        std::thread::spawn(own.share(free_entities)).join().unwrap();
        let tidyings = SPARES - own.spares.1.len();
        assert!((50..200).contains(&tidyings), "{tidyings}");
        assert!(own.tend() && other_session.tend());
        assert_eq!(own.spares.1.len(), SPARES);
    }
}
