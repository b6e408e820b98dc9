//! One subject's live value, and one moment of it.

use std::hint::black_box;

use serde::{Deserialize, Serialize};

use super::smoother::Smoother;
use super::{Grid, Subject};
use crate::map::SteadyMap;
use crate::model::value::{Shape, Value};
use crate::name::PlayerId;

/// Times are counted in parts of a second. Coarser ones would spoil the prediction of fast motion.
const TICKS_PER_SECOND: f64 = 8192.0;

/// A sample costs about this many bytes beyond its value's size.
const SAMPLE_OVERHEAD: usize = 96;

/// An inbox keeps at most this many samples of a subject, and fewer if they would pass this size.
const MAX_KEPT: usize = 128;
pub(super) const MAX_KEPT_SIZE: usize = 1 << 20;

/// How a state follows the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    Continuous,
    Teleport,
}

/// A state at one moment. Peers that are sent the same one share its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub value: Value,
    /// On the server's clock, in ticks.
    pub time: u64,
    /// The low bits of the slot's.
    pub epoch: u32,
    /// A wrapping count. Unlike a flag, it survives the loss of a packet.
    pub teleports: u8,
    /// The value lies on this exactly.
    pub grid: Grid,
}

impl Sample {
    pub fn ticks(seconds: f64) -> u64 {
        (seconds * TICKS_PER_SECOND + 0.5) as u64
    }

    pub(super) fn seconds(&self) -> f64 {
        self.time as f64 / TICKS_PER_SECOND
    }

    pub(super) fn size(&self) -> usize {
        sample_size(self.value.shape())
    }

    /// How many of a subject's samples an inbox keeps, if this is the newest.
    pub(super) fn kept(&self) -> usize {
        match self.size() {
            size if size * MAX_KEPT <= MAX_KEPT_SIZE => MAX_KEPT,
            size => (MAX_KEPT_SIZE / size).max(2),
        }
    }
}

pub(super) fn sample_size(shape: &Shape) -> usize {
    shape.size() + SAMPLE_OVERHEAD
}

/// Brings a value into the cache. Doing so for many in a tight loop overlaps the waits for memory, which are otherwise
/// much of the cost of a state.
#[inline]
pub(super) fn prefetch(value: &Value) {
    black_box(value.words().last().copied());
}

/// A subject with no slot has the default one.
pub type Live = SteadyMap<Subject, Slot>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub state: Option<Value>,
    /// As in [`Sample`].
    pub time: u64,
    pub teleports: u8,
    /// Whose updates count. `None` is the server.
    pub authority: Option<PlayerId>,
    /// Rises with each handover and correction, so that no update in flight undoes one.
    pub epoch: u64,
    /// The number of the packet that brought the latest update in this epoch. For a client that has authority,
    /// the number of the first packet that can carry its latest.
    pub seq: u64,
    /// If the server refused or altered the authority's latest update: the last packet that carried it.
    pub overruled: Option<u64>,
    /// On the server: the packet that first carried the authority's latest update, and that update's hash.
    #[serde(skip)]
    pub proposed: Option<(u64, u64)>,
    /// The count of events at which the host has been told of the latest correction. A state that it sets before
    /// that was chosen without knowing of the correction, and is dropped.
    #[serde(skip)]
    pub events_to_await: u64,
    /// What peers are sent in place of the state.
    #[serde(skip)]
    pub rounded: Option<(Value, Grid)>,
    #[serde(skip)]
    pub smoother: Smoother,
}

impl Slot {
    /// The state as peers are to have it.
    pub fn sample(&self) -> Option<Sample> {
        let grid = self.rounded.as_ref().map_or(Grid::EXACT, |(_, grid)| *grid);
        let Self { time, epoch, teleports, .. } = *self;
        Some(Sample { value: self.sent_state()?.clone(), time, epoch: epoch as u32, teleports, grid })
    }

    /// What a `live` message carries. It outdates the packets up to `seq`.
    pub fn for_peer(&self, seq: u64) -> Self {
        let Self { time, teleports, epoch, overruled, .. } = *self;
        let (state, authority) = (self.sent_state().cloned(), self.authority.clone());
        Self { state, time, teleports, authority, epoch, seq, overruled, ..Self::default() }
    }

    pub(super) fn sent_state(&self) -> Option<&Value> {
        self.rounded.as_ref().map(|(value, _)| value).or(self.state.as_ref())
    }

    /// A state that the host gives at the time `now`.
    pub fn stamp(&self, value: Value, motion: Motion, now: f64) -> Sample {
        let teleports = self.teleports.wrapping_add((motion == Motion::Teleport).into());
        Sample { value, time: Sample::ticks(now), epoch: self.epoch as u32, teleports, grid: Grid::EXACT }
    }

    pub fn is_in_epoch(&self, sample: &Sample) -> bool {
        self.epoch as u32 == sample.epoch
    }

    /// Takes a state that was set in this session, and so is drawn with no delay. Returns whether peers need it.
    pub fn set(&mut self, sample: Sample, grid: Grid) -> bool {
        let is_news = self.put(sample, grid);
        // Whoever takes over goes on from the rounded state, so that is the one to compare theirs with.
        self.sample().into_iter().for_each(|sample| self.smoother.show(&sample));
        is_news
    }

    /// Brings what [`Self::receive`] will touch into the cache.
    #[inline]
    pub fn prefetch(&self) {
        self.smoother.ends().for_each(prefetch);
    }

    /// As [`Self::set`], for a state that has come over a link.
    pub fn receive(&mut self, sample: Sample, grid: Grid, now: f64) -> bool {
        self.smoother.follow(&sample, now);
        self.put(sample, grid)
    }

    /// What the sample's sender has not rounded is rounded to `grid`.
    fn put(&mut self, sample: Sample, grid: Grid) -> bool {
        let rounded = match sample.grid.or(grid) {
            Grid::EXACT => None,
            grid if grid == sample.grid => Some((sample.value.clone(), grid)),
            grid => grid.round(&sample.value).map(|value| (value, grid)),
        };
        let is_news = self.sent_state() != Some(rounded.as_ref().map_or(&sample.value, |(value, _)| value));
        if is_news {
            (self.time, self.teleports) = (sample.time, sample.teleports);
        }
        (self.state, self.rounded) = (Some(sample.value), rounded);
        is_news
    }

    /// Replaces the state with one that peers are to have exactly.
    pub fn correct(&mut self, state: Option<Value>, now: f64) {
        (self.state, self.rounded, self.time) = (state, None, Sample::ticks(now));
        self.redirect(!self.smoother.is_delayed(), now);
    }

    /// After a correction or a handover, which may have set the state back. `is_own` says that this session now sets it.
    pub fn redirect(&mut self, is_own: bool, now: f64) {
        match self.sample() {
            Some(sample) if is_own => self.smoother.take_over(&sample, now),
            Some(sample) => self.smoother.redirect(&sample, now),
            None => self.smoother = Smoother::default(),
        }
    }

    /// The state to draw at the time `now`.
    pub fn draw(&self, now: f64, into: &mut Option<Value>) {
        match &self.state {
            Some(_) if self.smoother.is_delayed() => self.smoother.draw(now, into),
            Some(state) => self.smoother.held(state, now).as_ref().unwrap_or(state).copy_to(into),
            None => *into = None,
        }
    }
}
