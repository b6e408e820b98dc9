//! Things that would take too long to free on the host's thread.

use crate::heap;

/// Anything with more bytes than this is freed by a worker.
const LARGE: u64 = 64 << 10;

/// So are more things than this, if one tick gathers them.
const FEW: usize = 8;

/// Holds them until a worker takes the lot.
#[derive(Default)]
pub struct Trash {
    discarded: Garbage,
    /// What has been gathered since the last tick began, and its bytes.
    gathered: (Garbage, u64),
}

type Garbage = Vec<Box<dyn Send>>;

impl Trash {
    /// Leaves something for a worker to free.
    pub fn discard(&mut self, garbage: impl Send + 'static) {
        self.discarded.push(Box::new(garbage));
    }

    /// Frees something now if it is small, and otherwise leaves it for a worker.
    pub fn release(&mut self, bytes: u64, garbage: impl Send + 'static) {
        if bytes > LARGE {
            self.discard(garbage);
        }
    }

    /// As [`Self::release`], for what may come by the hundred in a tick. It is weighed together as the next begins.
    pub fn gather(&mut self, bytes: u64, garbage: impl Send + 'static) {
        heap::push(&mut self.gathered.0, Box::new(garbage));
        self.gathered.1 += bytes;
    }

    pub fn begin_tick(&mut self) {
        let (garbage, bytes) = std::mem::take(&mut self.gathered);
        if garbage.len() > FEW {
            self.discard(garbage);
        } else {
            self.release(bytes, garbage);
        }
    }

    pub fn take(&mut self) -> Option<Garbage> {
        (!self.discarded.is_empty()).then(|| std::mem::take(&mut self.discarded))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn small_things_go_to_a_worker_together_only_if_a_tick_gathered_many() {
        let (mut trash, thing) = (Trash::default(), Arc::new(()));
        for (count, left_for_worker) in [(50, 50), (3, 0)] {
            (0..count).for_each(|_| trash.gather(512, thing.clone()));
            assert!(trash.take().is_none());
            trash.begin_tick();
            assert_eq!(Arc::strong_count(&thing) - 1, left_for_worker);
            assert_eq!(trash.take().is_some(), left_for_worker > 0);
        }
    }
}
