//! A key, and what is known of a set of keys without reading them.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::{MAX_KEYS, MAX_SIZE};
use crate::error::{Result, ensure};
use crate::limits::Limits;
use crate::model::value::Value;
use crate::name::PlayerId;
use crate::prefetch::prefetch_line;

/// A place on the timeline.
pub type Frame = i32;

/// A value at a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Key {
    /// Its place on the timeline.
    pub frame: Frame,
    /// The share of the way from the previous key that is spent slowing down.
    pub ease_in: f64,
    /// The share of the way to the next key that is spent speeding up.
    pub ease_out: f64,
    /// Who recorded it.
    pub author: PlayerId,
    /// What it holds.
    pub value: Value,
}

impl Key {
    /// The size of a key without its value.
    pub(crate) const OVERHEAD: u64 = 64;

    /// The bytes that this counts for under `max_memory`.
    pub(crate) fn size(&self) -> u64 {
        Self::OVERHEAD + self.value.size() as u64
    }

    /// Checks a key that came from a file or a peer.
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        ensure!(self.ease_in.is_finite() && self.ease_out.is_finite(), Damaged, "an ease is not finite");
        self.value.check(limits)
    }

    fn content_hash(&self) -> u128 {
        let mut bytes = [0; 36];
        bytes[..4].copy_from_slice(&self.frame.to_le_bytes());
        // Adding zero turns -0 into 0.
        bytes[4..12].copy_from_slice(&(self.ease_in + 0.0).to_le_bytes());
        bytes[12..20].copy_from_slice(&(self.ease_out + 0.0).to_le_bytes());
        bytes[20..].copy_from_slice(&self.value.hash().to_le_bytes());
        xxh3_128(&bytes)
    }
}

/// Totals over a set of keys. The hashes are sums too, so one edit updates them in constant time.
///
/// Every field wraps, so the difference that an edit makes is a summary too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// The alignment of a `u128` would pad every block and entity.
#[repr(Rust, packed(8))]
pub struct Summary {
    pub count: u64,
    pub size: u64,
    /// A hash of the frames, eases and values.
    pub content: u128,
    /// A hash of who made the key at each frame.
    pub authors: u64,
    /// A hash of which frames have a key.
    pub frames: u64,
    /// The sum of the low halves of the values' shapes' hashes, which tells whether they are all the same.
    pub shapes: u64,
    /// The same of the values' own hashes.
    pub values: u64,
    /// The sum of the squares of those, which shows that values differ without reading any of them.
    pub value_squares: u32,
    /// How many hold a quaternion whose length is not 1. Where none does, playback need not measure them.
    pub unnormalized: u32,
    /// How many hold an empty table, which in a channel track is a tombstone.
    pub empty_tables: u32,
    /// How many hold a NaN or an infinity, and so do not play.
    pub non_finite: u32,
}

impl Summary {
    #[inline]
    pub fn of(key: &Key) -> Self {
        let authors = xxh3_64_with_seed(key.author.as_bytes(), key.frame as u64);
        let (frames, shapes) = (frame_hash(key.frame), key.value.shape().hash() as u64);
        let values = key.value.hash() as u64;
        let unnormalized = (!key.value.has_unit_quats()).into();
        Self {
            count: 1,
            size: key.size(),
            content: key.content_hash(),
            authors,
            frames,
            shapes,
            values,
            value_squares: values.wrapping_mul(values) as u32,
            unnormalized,
            empty_tables: key.value.is_empty_table().into(),
            non_finite: (!key.value.is_finite()).into(),
        }
    }

    /// False only if two values differ. Numbers that are all equal have a variance of 0, and hashes that differ seldom do.
    #[inline]
    pub(super) fn may_have_one_value(&self) -> bool {
        self.value_squares.wrapping_mul(self.count as u32) == self.values.wrapping_mul(self.values) as u32
    }

    /// Asks for the memory at both its ends.
    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch_line(&self.count);
        prefetch_line(&self.non_finite);
    }

    pub(super) fn fits_block(&self) -> bool {
        self.fits_block_with(&Self::default())
    }

    #[inline]
    pub(super) fn fits_block_with(&self, difference: &Self) -> bool {
        let (count, size) =
            (self.count.wrapping_add(difference.count), self.size.wrapping_add(difference.size));
        count <= 1 || (count <= MAX_KEYS.into() && size <= MAX_SIZE)
    }
}

pub(super) fn frame_hash(frame: Frame) -> u64 {
    xxh3_64(&frame.to_le_bytes())
}

impl AddAssign<&Self> for Summary {
    #[inline(always)]
    fn add_assign(&mut self, other: &Self) {
        *self = Self {
            count: self.count.wrapping_add(other.count),
            size: self.size.wrapping_add(other.size),
            content: self.content.wrapping_add(other.content),
            authors: self.authors.wrapping_add(other.authors),
            frames: self.frames.wrapping_add(other.frames),
            shapes: self.shapes.wrapping_add(other.shapes),
            values: self.values.wrapping_add(other.values),
            value_squares: self.value_squares.wrapping_add(other.value_squares),
            unnormalized: self.unnormalized.wrapping_add(other.unnormalized),
            empty_tables: self.empty_tables.wrapping_add(other.empty_tables),
            non_finite: self.non_finite.wrapping_add(other.non_finite),
        };
    }
}

impl Neg for Summary {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self {
            count: self.count.wrapping_neg(),
            size: self.size.wrapping_neg(),
            content: self.content.wrapping_neg(),
            authors: self.authors.wrapping_neg(),
            frames: self.frames.wrapping_neg(),
            shapes: self.shapes.wrapping_neg(),
            values: self.values.wrapping_neg(),
            value_squares: self.value_squares.wrapping_neg(),
            unnormalized: self.unnormalized.wrapping_neg(),
            empty_tables: self.empty_tables.wrapping_neg(),
            non_finite: self.non_finite.wrapping_neg(),
        }
    }
}

impl Add for Summary {
    type Output = Self;

    #[inline]
    fn add(mut self, other: Self) -> Self {
        self += &other;
        self
    }
}

impl Sub for Summary {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.add(other.neg())
    }
}

impl Sum for Summary {
    fn sum<I: Iterator<Item = Self>>(summaries: I) -> Self {
        summaries.fold(Self::default(), Add::add)
    }
}
