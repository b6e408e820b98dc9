//! The states of one subject that an inbox keeps as possible baselines.
//!
//! They are copied side by side into one allocation, since the next state needs three of them and would otherwise wait
//! for memory three times.

use std::sync::Arc;

use super::baseline::{Baseline, Baselines, Format, References};
use super::codec::pair;
use super::slot::sample_size;
use super::{Grid, Sample};
use crate::model::value::{Shape, Value};

/// The words before a row's own: two for its packet, two for its time and two for its format.
const HEAD: usize = 6;

pub struct History {
    /// A sender uses no baseline from before a change of shape, so they all have the newest one's.
    shape: Arc<Shape>,
    /// A row for each state, by ascending packet.
    rows: Vec<u32>,
    /// The words at the start whose rows have been dropped.
    dropped: usize,
    len: usize,
}

impl History {
    pub fn new(shape: &Arc<Shape>) -> Self {
        Self { shape: shape.clone(), rows: Vec::new(), dropped: 0, len: 0 }
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The sum of its samples' sizes.
    pub fn size(&self) -> usize {
        self.len * sample_size(&self.shape)
    }

    /// `None` if one is missing.
    #[inline]
    pub fn baselines(&self, references: &References) -> Option<Baselines<'_>> {
        let mut baselines = Baselines::default();
        for &seq in references.iter() {
            baselines.push(self.baseline((0..self.len).find(|&place| self.seq(place) == seq)?));
        }
        Some(baselines)
    }

    /// The samples from the packets after `seq`, in order.
    pub fn after(&self, seq: u64) -> impl Iterator<Item = (u64, Sample)> {
        (self.count_up_to(seq)..self.len).filter_map(|place| {
            let Baseline { time, format: Format { epoch, teleports, grid }, words } = self.baseline(place);
            let value = Value::from_words(&self.shape, words).ok()?;
            Some((self.seq(place), Sample { value, time, epoch, teleports, grid }))
        })
    }

    /// Adds a sample from the packet `seq`, and drops the oldest if they are then too many.
    pub fn add(&mut self, seq: u64, sample: &Sample) {
        let mut place = self.count_up_to(seq);
        if place > 0 && self.seq(place - 1) == seq {
            return;
        }
        if *sample.value.shape() != self.shape {
            if place < self.len {
                return;
            }
            (*self, place) = (Self::new(sample.value.shape()), 0);
        }
        let Sample { time, epoch, teleports, grid, .. } = *sample;
        let rest = u32::from_le_bytes([teleports, grid.position, grid.rotation, 0]);
        self.rows.extend([seq as u32, (seq >> 32) as u32, time as u32, (time >> 32) as u32, epoch, rest]);
        self.rows.extend_from_slice(sample.value.words());
        if place < self.len {
            let (start, width) = (self.start(place), self.width());
            self.rows[start..].rotate_right(width);
        }
        self.len += 1;
        self.drop_oldest(self.len.saturating_sub(sample.kept()));
    }

    /// Drops the samples from the packets up to `seq`.
    pub fn drop_up_to(&mut self, seq: u64) {
        self.drop_oldest((0..self.len).take_while(|&place| self.seq(place) <= seq).count());
    }

    /// The rest are moved up only now and then, so that a drop costs little however many are kept.
    #[inline]
    fn drop_oldest(&mut self, count: usize) {
        (self.dropped, self.len) = (self.start(count), self.len - count);
        if 2 * self.dropped > self.rows.len() {
            self.rows.drain(..std::mem::take(&mut self.dropped));
            self.rows.shrink_to(4 * (self.rows.len() + self.width()));
        }
    }

    #[inline]
    fn count_up_to(&self, seq: u64) -> usize {
        (0..self.len).rfind(|&place| self.seq(place) <= seq).map_or(0, |place| place + 1)
    }

    #[inline]
    fn width(&self) -> usize {
        HEAD + self.shape.words()
    }

    #[inline]
    fn start(&self, place: usize) -> usize {
        self.dropped + place * self.width()
    }

    #[inline]
    fn seq(&self, place: usize) -> u64 {
        pair(&self.rows[self.start(place)..])
    }

    #[inline]
    fn baseline(&self, place: usize) -> Baseline<'_> {
        let (head, words) = self.rows[self.start(place)..][..self.width()].split_at(HEAD);
        let [teleports, position, rotation, _] = head[5].to_le_bytes();
        let format = Format { epoch: head[4], teleports, grid: Grid { position, rotation } };
        Baseline { time: pair(&head[2..]), format, words }
    }
}
