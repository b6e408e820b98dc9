//! The time that a frame stands for.

use std::cell::Cell;
use std::time::Instant;

use godot::classes::Engine;
use godot::prelude::*;

/// The share of its distance from the wall clock that the clock makes up in a frame.
const PULL: f64 = 0.02;

/// Further than this from the wall clock, as after a hitch, it jumps.
const MAX_DRIFT: f64 = 0.1;

/// Nodes move by the engine's `delta`, so their states are smooth only against a sum of those. Peers agree only on
/// real time. This follows the first from frame to frame, and the second in the long run.
pub struct Clock {
    started: Instant,
    now: Cell<f64>,
    next_due: Cell<f64>,
}

impl Clock {
    pub fn new() -> Self {
        Self { started: Instant::now(), now: Cell::new(0.0), next_due: Cell::new(0.0) }
    }

    pub fn advance(&self, delta: f64) -> f64 {
        let (wall, last) = (self.started.elapsed().as_secs_f64(), self.now.get());
        let summed = last + delta / Engine::singleton().get_time_scale();
        let now = if (wall - summed).abs() < MAX_DRIFT { summed + (wall - summed) * PULL } else { wall };
        self.now.set(now.max(last));
        self.now.get()
    }

    pub fn now(&self) -> f64 {
        self.now.get()
    }

    /// True in at most `rate` frames a second. One that is a little early counts, so at that frame rate all do.
    pub fn is_due(&self, rate: f64) -> bool {
        let (now, interval) = (self.now.get(), if rate > 0.0 { rate.recip() } else { 0.0 });
        let is_due = now >= self.next_due.get() - interval / 2.0;
        if is_due {
            self.next_due.set((self.next_due.get() + interval).max(now + interval / 2.0));
        }
        is_due
    }
}
