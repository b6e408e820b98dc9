//! One subject's live value.

use std::hint::black_box;

use serde::{Deserialize, Serialize};

use super::outgoing::Outgoing;
use super::sample::is_large;
use super::smoother::Smoother;
use super::{Format, Grid, Sample, Subject};
use crate::map::SteadyMap;
use crate::model::value::Value;
use crate::name::PlayerId;

/// A state is at rest, and not just stepping more slowly than it is set, once it is set unchanged after this many seconds.
pub(super) const MIN_REST: f64 = 0.12;

/// So is one that is not set at all for this long. Motion that is set less often could only be drawn far too late.
const MAX_SILENCE: f64 = 0.3;

/// How a state follows the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    Continuous,
    Teleport,
}

/// A subject with no slot has the default one.
pub type Live = SteadyMap<Subject, Slot>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    pub state: Option<Value>,
    /// As in the [`Sample`] that peers have.
    pub time: u64,
    pub teleports: u8,
    pub rests: u8,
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
    /// Whether the state is known to have been at rest since `time`.
    #[serde(skip)]
    pub is_at_rest: bool,
    #[serde(skip)]
    pub outgoing: Outgoing,
    #[serde(skip)]
    pub smoother: Smoother,
}

impl Slot {
    /// The state as peers are to have it.
    pub fn sample(&self) -> Option<Sample> {
        let sent = self.outgoing.sample().map(|sent| (sent.value, sent.format.grid));
        let (value, grid) = sent.or_else(|| Some((self.state.clone()?, Grid::EXACT)))?;
        Some(Sample { value, time: self.time, format: Format { grid, ..self.format() } })
    }

    /// What a `live` message carries. It outdates the packets up to `seq`.
    pub fn for_peer(&self, seq: u64) -> Self {
        let Self { time, teleports, rests, epoch, overruled, .. } = *self;
        let (state, authority) = (self.sample().map(|sample| sample.value), self.authority.clone());
        Self { state, time, teleports, rests, authority, epoch, seq, overruled, ..Self::default() }
    }

    fn format(&self) -> Format {
        Format { epoch: self.epoch as u32, teleports: self.teleports, rests: self.rests, grid: Grid::EXACT }
    }

    /// A state that the host gives at the time `now`.
    #[inline]
    pub fn stamp(&self, value: Value, motion: Motion, now: f64) -> Sample {
        let (time, teleports) =
            (Sample::ticks(now), self.teleports.wrapping_add((motion == Motion::Teleport).into()));
        Sample { value, time, format: Format { teleports, rests: self.rests_by(time), ..self.format() } }
    }

    /// The count of rests for a change that this session makes at that time.
    fn rests_by(&self, time: u64) -> u8 {
        let was_silent = time.saturating_sub(self.time) > Sample::ticks(MAX_SILENCE);
        self.rests.wrapping_add((self.is_at_rest || was_silent).into())
    }

    /// Notes that the state was still the same at this time, in ticks.
    #[inline]
    pub fn keep(&mut self, time: u64) {
        self.is_at_rest |= time.saturating_sub(self.time) >= Sample::ticks(MIN_REST);
    }

    pub fn is_in_epoch(&self, sample: &Sample) -> bool {
        self.epoch as u32 == sample.format.epoch
    }

    /// Takes a state that was set in this session, and so is drawn with no delay. Returns whether peers need it.
    #[inline]
    pub fn set(&mut self, sample: Sample, grid: Grid) -> bool {
        let value = sample.value.clone();
        let is_news = self.put(sample, grid);
        self.smoother.show(Sample { value, time: self.time, format: self.format() }, grid);
        is_news
    }

    /// As [`Self::set`], for a state that has come from a client. What its sender has not rounded is rounded to `grid`,
    /// unless that would take too long.
    pub fn relay(&mut self, mut sample: Sample, grid: Grid, now: f64) -> bool {
        // A client knows nothing of its own presence's epoch.
        sample.format.epoch = self.epoch as u32;
        // The server may have rounded away the changes since the last, or have put the same state in their place.
        if self.is_at_rest && sample.format.rests == self.rests {
            sample.format.rests = self.rests.wrapping_add(1);
        }
        self.smoother.follow(&sample, now);
        let grid = sample.format.grid.or(if is_large(&sample.value) { Grid::EXACT } else { grid });
        self.put(sample, grid)
    }

    #[inline]
    fn put(&mut self, sample: Sample, grid: Grid) -> bool {
        let is_news = self.outgoing.put(&sample, grid, self.state.as_ref());
        if is_news {
            self.take(sample);
        } else {
            self.keep(sample.time);
            self.state = Some(sample.value);
        }
        is_news
    }

    #[inline]
    fn take(&mut self, Sample { value, time, format }: Sample) {
        (self.state, self.time, self.is_at_rest) = (Some(value), time, false);
        (self.teleports, self.rests) = (format.teleports, format.rests);
    }

    /// Brings what [`Self::receive`] will touch into the cache. Doing so for many slots in a tight loop overlaps the
    /// waits for memory.
    #[inline]
    pub fn prefetch(&self) {
        self.smoother.ends().for_each(|value| _ = black_box(value.words().last().copied()));
    }

    /// Takes a state that has come from the server.
    #[inline]
    pub fn receive(&mut self, sample: Sample, now: f64) {
        self.smoother.follow(&sample, now);
        self.take(sample);
    }

    /// Replaces the state with one that peers are to have exactly.
    pub fn correct(&mut self, state: Option<Value>, now: f64) {
        let time = Sample::ticks(now);
        (self.rests, self.time, self.is_at_rest) = (self.rests_by(time), time, false);
        (self.state, self.outgoing) = (state, Outgoing::Nothing);
        self.redirect(!self.smoother.is_delayed(), now);
    }

    /// After a correction or a handover, which may have set the state back. `is_own` says that this session now sets it.
    pub fn redirect(&mut self, is_own: bool, now: f64) {
        match self.sample() {
            Some(sample) if is_own => self.smoother.take_over(sample, now),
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
