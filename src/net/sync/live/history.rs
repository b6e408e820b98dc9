//! The states of one subject that an inbox keeps as possible baselines.

use std::sync::Arc;

use super::Sample;
use super::baseline::{Baselines, References, Row};
use super::codec::pair;
use super::rows::Rows;
use super::sample::{kept, sample_size};
use crate::model::value::Shape;

/// The rows ascend by packet. Their tags are two words for that, and one for the low byte of their version.
///
/// A sender uses no baseline from before a change of shape, so they all have the newest one's.
pub struct History(Rows<3>);

/// What an item's references stand for.
#[derive(Default)]
pub struct Found<'a> {
    pub baselines: Baselines<'a>,
    /// The item's own, if it has a baseline.
    pub version: u8,
    /// How many rows are older than all of them, and so of no more use.
    pub outdated: usize,
}

impl History {
    pub fn new(shape: &Arc<Shape>) -> Self {
        Self(Rows::new(shape))
    }

    pub fn shape(&self) -> &Arc<Shape> {
        self.0.shape()
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    /// The sum of its samples' sizes.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.len() * sample_size(self.shape())
    }

    /// `None` if a baseline is missing.
    #[inline]
    pub fn find(&self, References { packet, ages }: &References) -> Option<Found<'_>> {
        let Some(&newest_age) = ages.first() else { return Some(Found::default()) };
        let mut place = (0..self.0.len()).rfind(|&place| self.seq(place) == *packet)?;
        let (version, mut baselines) = (self.version(place).wrapping_add(newest_age), Baselines::default());
        for &age in ages.iter() {
            place = (0..place + 1).rfind(|&place| self.version(place) == version.wrapping_sub(age))?;
            baselines.push(self.0.get(place));
        }
        Some(Found { baselines, version, outdated: place })
    }

    /// The samples from the packets after `seq`, in order.
    pub fn after(&self, seq: u64) -> impl Iterator<Item = (u64, Sample)> {
        (self.count_up_to(seq)..self.0.len())
            .map(|place| (self.seq(place), self.0.get(place).to_sample(self.shape())))
    }

    /// Adds a sample from the packet `seq`, and drops the oldest if they are then too many.
    #[inline]
    pub fn add(&mut self, seq: u64, version: u8, sample: &Sample) {
        let (mut place, shape) = (self.count_up_to(seq), sample.value.shape());
        if place > 0 && self.seq(place - 1) == seq {
            return;
        }
        if shape != self.shape() {
            if place < self.0.len() {
                return;
            }
            (*self, place) = (Self::new(shape), 0);
        }
        self.0.push([seq as u32, (seq >> 32) as u32, version.into()], Row::of(sample));
        if place + 1 < self.0.len() {
            self.0.move_newest_to(place);
        }
        if self.0.len() > kept(shape) {
            self.0.drop_oldest(1);
        }
    }

    #[inline]
    pub fn drop_oldest(&mut self, count: usize) {
        self.0.drop_oldest(count);
    }

    /// Drops the samples from the packets up to `seq`.
    pub fn drop_up_to(&mut self, seq: u64) {
        self.0.drop_oldest(self.count_up_to(seq));
    }

    #[inline]
    fn count_up_to(&self, seq: u64) -> usize {
        (0..self.0.len()).rfind(|&place| self.seq(place) <= seq).map_or(0, |place| place + 1)
    }

    #[inline]
    fn seq(&self, place: usize) -> u64 {
        pair(self.0.tags(place))
    }

    #[inline]
    fn version(&self, place: usize) -> u8 {
        self.0.tags(place)[2] as u8
    }
}
