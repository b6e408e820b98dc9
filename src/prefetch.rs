//! Asks for memory before it is needed, so that the waits for it overlap.

const CACHE_LINE: usize = 64;

/// How many lines of a list are asked for. More would push the first out of the nearest cache.
const MAX_LINES: usize = 128;

/// Starts to bring a list into the processor's cache, and does not wait for it.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    let per_line = CACHE_LINE / size_of::<T>();
    for pair in items.chunks_exact(2 * per_line).take(MAX_LINES / 2) {
        prefetch_line(&pair[per_line - 1]);
        prefetch_line(&pair[2 * per_line - 1]);
    }
    items.last().into_iter().for_each(prefetch_line);
}

/// The same for the line of the cache in which an item starts.
#[inline(always)]
pub fn prefetch_line<T>(_item: &T) {
    #[cfg(target_feature = "sse")]
    safe_arch::prefetch_t0(_item);
}

/// [`prefetch_line`] for each of some places.
macro_rules! prefetch_lines {
    ($($place:expr),+) => { $($crate::prefetch::prefetch_line(&$place);)+ };
}

pub(crate) use prefetch_lines;
