//! Keeps the C library's allocator from saving up its work for one long stall.
//!
//! glibc sets small freed chunks aside. It merges all of an arena's at once, when a large chunk is next taken from
//! that arena or returned to it. In the arena of a worker that has gone idle they can pile up by the million, until
//! some `free` on the host's thread takes a tenth of a second.

use std::cell::Cell;
use std::hint::black_box;

/// The pile is merged after about this many chunks.
const MAX_PILE: usize = 256;

/// glibc's `FASTBIN_CONSOLIDATION_THRESHOLD`.
const LARGE: usize = 64 << 10;

thread_local!(static PILE: Cell<usize> = const { Cell::new(0) });

/// Frees a list whose items each own a small allocation, made by the thread that made the list.
///
/// A list that grows stays in its arena. So now and then one is made large before it goes, which merges the pile
/// there, and each arena has its turn in proportion to what is freed in it.
pub fn free<T>(mut list: Vec<T>) {
    if cfg!(not(all(target_os = "linux", target_env = "gnu"))) || list.is_empty() {
        return;
    }
    let pile = PILE.get() + list.len();
    PILE.set(pile % MAX_PILE);
    if pile >= MAX_PILE {
        list.clear();
        _ = list.try_reserve_exact(LARGE.div_ceil(size_of::<T>()));
        black_box(list);
    }
}
