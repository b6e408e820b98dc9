//! Work that would break the frame rule, for the runtime to do on other threads.

use std::time::Duration;

/// The jobs of one queue run in order. Separate queues keep a slow disk from delaying a join, and a save the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// The host's own thread, for a job so small that handing it over would cost more.
    Inline,
    Disk,
    Journal,
    /// Apart from other saves, so that a close puts the scene on the disk whatever is queued there.
    Autosave,
    /// One player's long edits, imports and exports, by a number that is theirs alone.
    Player(u64),
    /// Packing and unpacking for peers.
    Sync,
    /// Hashing, reading and compressing the files that are sent.
    Sending,
    /// Writing the files that are received.
    Receiving,
    /// Copying and freeing.
    Memory,
}

impl Queue {
    pub fn unless(self, is_small: bool) -> Self {
        if is_small { Self::Inline } else { self }
    }
}

/// `F` is the enum of results of the server or client that made the job.
pub struct Job<F> {
    pub queue: Queue,
    /// How long to wait first, in real time, unless the session is closing.
    pub delay: Duration,
    work: Box<dyn FnOnce() -> Option<F> + Send>,
}

impl<F> Job<F> {
    pub fn new(queue: Queue, work: impl FnOnce() -> Option<F> + Send + 'static) -> Self {
        Self { queue, delay: Duration::ZERO, work: Box::new(work) }
    }

    /// Work of which the session need hear nothing more.
    pub fn without_result(queue: Queue, work: impl FnOnce() + Send + 'static) -> Self {
        Self::new(queue, move || {
            work();
            None
        })
    }

    pub fn run(self) -> Option<F> {
        (self.work)()
    }
}
