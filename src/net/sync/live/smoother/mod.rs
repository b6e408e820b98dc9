//! A subject's recent states, and the blend of them to draw.
//!
//! It never extrapolates. When the states run out it holds the last, and goes on from there when more come, so what is
//! drawn never has to be taken back.

mod hold;
mod key;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use self::hold::Hold;
use self::key::{Course, Key};
use super::delay::{Delay, MAX_INTERVAL};
use super::grid::parts;
use super::sample::{is_large, kept};
use super::slot::MIN_REST;
use super::{Grid, Sample};
use crate::model::value::{Kind, Value};

/// A number or a vector jumps if it moves this many times faster than both just before and just after.
const JUMP_RATIO: f64 = 8.0;

/// A subject that has been set back along its path is held for up to this many seconds, for its states to catch up. If
/// they do not, it glides to them in this many.
const MAX_WAIT: f64 = 0.6;
const GLIDE: f64 = 0.25;

/// The seconds of motion by which states may fall further behind, and still count as catching up.
const SLACK: f64 = 0.02;

/// A state that is this many seconds older than the one before shows that a clock has been set back.
const CLOCK_STEP: f64 = 1.0;

#[derive(Clone, Debug, Default)]
pub struct Smoother {
    /// The states from peers, by ascending time.
    keys: VecDeque<Key>,
    /// The last two that were set in this session, to know their course if another takes over, and their grid.
    own: [Option<Key>; 2],
    own_grid: Grid,
    /// False while the states are set in this session.
    is_delayed: bool,
    delay: Delay,
    /// While it waits for states to catch up: by how many seconds of motion they were behind. The last two keys are then
    /// the glide that follows if they do not.
    setback: Option<f64>,
    /// The time of the state that ended the last such wait. Those before it are behind what has been drawn.
    caught_up_at: f64,
    /// The like of that wait, for states that are set in this session.
    hold: Option<Box<Hold>>,
}

impl Smoother {
    pub fn is_delayed(&self) -> bool {
        self.is_delayed
    }

    /// The oldest state and the newest.
    #[inline]
    pub fn ends(&self) -> impl Iterator<Item = &Value> {
        self.keys.front().into_iter().chain(self.keys.back()).map(|key| &key.value)
    }

    /// Takes a state that was set in this session, and that peers get on this grid.
    #[inline]
    pub fn show(&mut self, sample: Sample, grid: Grid) {
        let key = Key::of(sample);
        if std::mem::take(&mut self.is_delayed) {
            (self.keys, self.setback) = Default::default();
        }
        self.hold.take_if(|hold| !hold.outlasts(&key));
        let [before, newest] = &mut self.own;
        if newest.as_ref().is_some_and(|newest| newest.time < key.time) {
            std::mem::swap(before, newest);
        }
        (*newest, self.own_grid) = (Some(key), grid);
    }

    /// As [`Self::show`], for the state of a correction or a handover.
    pub fn take_over(&mut self, sample: Sample, now: f64) {
        let sample = Sample { time: Sample::ticks(now), ..sample };
        let key = Key::of(sample.clone());
        self.hold.take_if(|hold| !hold.outlasts(&key));
        if let (None, [Some(before), Some(newest)]) = (&self.hold, &self.own) {
            self.hold = Hold::new(before, newest, &key, now).map(Box::new);
        }
        self.show(sample, Grid::EXACT);
    }

    /// What to draw in place of a state that was set in this session, if not that state itself.
    pub fn held(&self, state: &Value, now: f64) -> Option<Value> {
        self.hold.as_ref()?.draw(state, now)
    }

    /// Takes the newest state from a peer.
    pub fn follow(&mut self, sample: &Sample, now: f64) {
        self.begin_delay();
        let key = Key::of(sample.clone());
        if !self.keeps_waiting(&key, now) {
            self.append(key, now);
        }
        let (moment, most) = (self.moment(now), 2 * kept(sample.value.shape()) + 2);
        // One key from before the pair that is being drawn tells a jump from fast motion.
        while self.keys.len() > most || (self.keys.len() > 4 && self.keys[2].time <= moment) {
            self.keys.pop_front();
        }
    }

    /// Takes a state that a newer one has overtaken.
    pub fn fill_in(&mut self, sample: &Sample, now: f64) {
        let key = Key::of(sample.clone());
        let place = self.keys.partition_point(|other| other.time < key.time);
        let is_between = place > 0 && self.keys.get(place).is_some_and(|next| next.time > key.time);
        if self.is_delayed && self.setback.is_none() && is_between && key.time > self.caught_up_at {
            self.delay.observe_age(now - key.time, now);
            if key.time > self.moment(now) && self.keys.len() < 2 * kept(sample.value.shape()) {
                self.keys.insert(place, key);
            }
        }
    }

    /// Takes the state of a correction or a handover. It is often one that has been drawn already: the server's is older
    /// than the last holder's, and the next holder goes on from there.
    pub fn redirect(&mut self, sample: &Sample, now: f64) {
        self.begin_delay();
        let (key, newest) = (Key::of(sample.clone()), self.keys.back().filter(|_| self.setback.is_none()));
        let Some(newest) = newest else { return self.follow(sample, now) };
        if newest.teleports == key.teleports && newest.value == key.value {
            return;
        }
        let (time, is_moving) = (newest.time, self.moment(now) - newest.time < MAX_WAIT);
        match self.behind(&key).filter(|_| is_moving) {
            Some(behind) => self.wait(key, behind, time.max(self.moment(now)) + MAX_WAIT),
            None => self.append(Key { time: key.time.max(time + self.delay.interval() / 2.0), ..key }, now),
        }
    }

    fn begin_delay(&mut self) {
        if !std::mem::replace(&mut self.is_delayed, true) {
            self.delay.restart();
            self.hold = None;
            // Whoever takes over goes on from the rounded state, so that is the one to compare theirs with.
            for key in std::mem::take(&mut self.own).into_iter().flatten() {
                let rounded = (!is_large(&key.value)).then(|| self.own_grid.round(&key.value)).flatten();
                self.keys.push_back(Key { value: rounded.unwrap_or(key.value), ..key });
            }
        }
    }

    /// The time that is drawn.
    fn moment(&self, now: f64) -> f64 {
        now - self.delay.at(now)
    }

    fn append(&mut self, key: Key, now: f64) {
        if self.keys.back().is_some_and(|newest| newest.time - key.time > CLOCK_STEP) {
            self.keys.clear();
        }
        let Some(newest) = self.keys.back_mut() else { return self.keys.push_back(key) };
        if key.time <= newest.time {
            return *newest = Key { time: newest.time, ..key };
        }
        let (newest_time, gap) = (newest.time, key.time - newest.time);
        // The count may also differ because the states have another sender now.
        let ends_rest = key.rests != newest.rests && gap >= MIN_REST;
        let has_run_out = self.moment(now) >= newest_time;
        let is_unusual = self.delay.observe_gap(gap, ends_rest);
        self.delay.observe_age(now - key.time, now);
        if has_run_out {
            let is_unbroken = || gap <= MAX_INTERVAL && self.course(&key).is_some_and(|it| it.is_unbroken());
            let has_rested = ends_rest || (is_unusual && !is_unbroken());
            if has_rested || self.keys.len() == 1 || key.time == self.caught_up_at {
                self.start_afresh(key.time, has_rested, now);
            } else {
                self.delay.resume_at(newest_time, now);
            }
        } else if ends_rest && gap > self.delay.interval() {
            let still =
                Key { time: key.time - self.delay.interval(), ..self.keys[self.keys.len() - 1].clone() };
            self.keys.push_back(still);
        }
        self.keys.push_back(key);
    }

    /// The newest key is on the screen and still, so the blend to one at `time` starts from now, or from the rest's end.
    fn start_afresh(&mut self, time: f64, has_rested: bool, now: f64) {
        self.delay.jump_to_target();
        let one_before = time - self.delay.interval();
        let start = if has_rested { one_before } else { one_before.min(self.moment(now)) };
        self.keys.drain(..self.keys.len() - 1);
        self.keys[0].time = self.keys[0].time.max(start);
    }

    fn course<'a>(&'a self, next: &'a Key) -> Option<Course<'a>> {
        Course::new(self.keys.get(self.keys.len().checked_sub(2)?)?, self.keys.back()?, next)
    }

    /// By how many seconds of the latest motion a state is behind the newest key, if it is, and is near enough to catch up.
    fn behind(&self, key: &Key) -> Option<f64> {
        self.course(key)?.setback(MAX_WAIT)
    }

    fn wait(&mut self, key: Key, behind: f64, until: f64) {
        let held = self.keys.back().map(|newest| Key { time: until, ..newest.clone() });
        self.keys.extend(held.into_iter().chain([Key { time: until + GLIDE, ..key }]));
        self.setback = Some(behind);
    }

    /// Ends the wait after a setback, unless this state too is behind and there is still time.
    fn keeps_waiting(&mut self, key: &Key, now: f64) -> bool {
        let Some(setback) = self.setback else { return false };
        self.caught_up_at = key.time;
        let (moment, until) = (self.moment(now), self.keys[self.keys.len() - 2].time);
        if moment > until {
            let mut drawn = None;
            self.draw(now, &mut drawn);
            let time = moment.min(key.time - self.delay.interval());
            let Key { teleports, rests, .. } = self.keys[self.keys.len() - 1];
            (self.keys, self.setback) =
                (drawn.map(|value| Key { time, teleports, rests, value }).into_iter().collect(), None);
            return false;
        }
        self.keys.truncate(self.keys.len() - 2);
        self.setback = None;
        let is_catching_up = self.behind(key).is_some_and(|behind| behind <= setback + SLACK);
        if is_catching_up {
            self.wait(key.clone(), setback, until);
        }
        is_catching_up
    }

    pub fn draw(&self, now: f64, into: &mut Option<Value>) {
        let moment = self.moment(now);
        let next = self.keys.partition_point(|key| key.time <= moment);
        let Some(from) = self.keys.get(next.saturating_sub(1)) else { return *into = None };
        let to = self.keys.get(next).filter(|to| next > 0 && to.value != from.value);
        let Some(to) = to.and_then(|to| from.align(to)) else { return from.value.copy_to(into) };
        let fraction = (moment - from.time) / (to.time - from.time);
        let before = next.checked_sub(2).and_then(|place| from.align(&self.keys[place]));
        let after = self.keys.get(next + 1).and_then(|after| to.align(after));
        let is_glide = self.setback.is_some() && next + 1 == self.keys.len();
        Value::refill(into, from.value.shape(), |words| {
            from.value.blend_words(&to.value, fraction, words);
            for kind in [Kind::Number, Kind::Vector].into_iter().filter(|_| !is_glide) {
                for at in parts(from.value.shape(), kind) {
                    let speed_squared = |a: Option<&Key>, b: Option<&Key>| {
                        a.zip(b).map_or(0.0, |(a, b)| a.velocity(b, kind, at).length_squared())
                    };
                    let around = speed_squared(before.as_deref(), Some(from))
                        .max(speed_squared(Some(&to), after.as_deref()));
                    if speed_squared(Some(from), Some(&to)) > around * JUMP_RATIO * JUMP_RATIO {
                        words[at..at + kind.words()]
                            .copy_from_slice(&from.value.words()[at..at + kind.words()]);
                    }
                }
            }
        });
    }
}
