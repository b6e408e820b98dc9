//! An allocator that makes a finding of a heap far beyond the limits that the targets give.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The targets allow a scene 2 MiB.
const CAP: usize = 128 << 20;

#[global_allocator]
static HEAP: Capped = Capped(AtomicUsize::new(0));

struct Capped(AtomicUsize);

// SAFETY: every block comes from the system's allocator and goes back to it.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if self.0.fetch_add(layout.size(), Relaxed) + layout.size() > CAP {
            // The report of the failure needs memory too.
            self.0.store(0, Relaxed);
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        _ = self.0.fetch_update(Relaxed, Relaxed, |used| used.checked_sub(layout.size()));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}
