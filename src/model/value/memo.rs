//! An answer that is worked out once.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

const UNKNOWN: u8 = 0;
const NO: u8 = 1;
const YES: u8 = 2;

/// As a `OnceLock<bool>`, in one byte and with no lock. Threads that race each work out the same answer.
#[derive(Default)]
pub(super) struct Memo(AtomicU8);

impl Memo {
    #[inline]
    pub fn get_or(&self, answer: impl FnOnce() -> bool) -> bool {
        match self.0.load(Relaxed) {
            UNKNOWN => self.fill(answer),
            known => known == YES,
        }
    }

    #[cold]
    fn fill(&self, answer: impl FnOnce() -> bool) -> bool {
        let answer = answer();
        self.0.store(if answer { YES } else { NO }, Relaxed);
        answer
    }
}
