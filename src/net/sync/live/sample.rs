//! A live value at one moment.

use super::Grid;
use crate::model::value::{Shape, Value};

/// Times are counted in parts of a second. Coarser ones would spoil the prediction of fast motion.
const TICKS_PER_SECOND: f64 = 8192.0;

/// A state of more bytes than this would take too much of a tick to code, so workers do that.
pub(super) const MAX_SMALL: usize = 16 << 10;

/// A sample costs about this many bytes beyond its value's size.
const SAMPLE_OVERHEAD: usize = 96;

/// An inbox keeps at most this many samples of a subject, and fewer if they would pass this size.
const MAX_KEPT: usize = 128;
pub(super) const MAX_KEPT_SIZE: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub value: Value,
    /// On the server's clock, in ticks.
    pub time: u64,
    pub format: Format,
}

/// What a state nearly always shares with the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Format {
    /// The low bits of the slot's.
    pub epoch: u32,
    /// Wrapping counts of the jumps, and of the rests that have ended. Unlike flags, they survive the loss of a packet.
    pub teleports: u8,
    pub rests: u8,
    /// The value lies on this exactly.
    pub grid: Grid,
}

impl Sample {
    pub const fn ticks(seconds: f64) -> u64 {
        (seconds * TICKS_PER_SECOND + 0.5) as u64
    }

    pub(super) fn seconds(ticks: u64) -> f64 {
        ticks as f64 / TICKS_PER_SECOND
    }
}

#[inline]
pub(super) fn is_large(value: &Value) -> bool {
    value.size() > MAX_SMALL
}

#[inline]
pub(super) fn sample_size(shape: &Shape) -> usize {
    shape.size() + SAMPLE_OVERHEAD
}

/// How many samples of this shape an inbox keeps of one subject.
#[inline]
pub(super) fn kept(shape: &Shape) -> usize {
    match sample_size(shape) {
        size if size * MAX_KEPT <= MAX_KEPT_SIZE => MAX_KEPT,
        size => (MAX_KEPT_SIZE / size).max(2),
    }
}
