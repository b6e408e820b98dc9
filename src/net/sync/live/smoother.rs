//! A subject's recent states, and the blend of them to draw.
//!
//! It never extrapolates. When the states run out it holds the last, and goes on from there when more come, so what is
//! drawn never has to be taken back.

use std::collections::VecDeque;
use std::iter::zip;

use super::Sample;
use super::delay::Delay;
use super::grid::{Floats, floats, parts};
use crate::model::value::{Kind, Value, number_at};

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

/// The kinds of part that say how far a subject has gone.
const LINEAR_KINDS: [Kind; 2] = [Kind::Number, Kind::Vector];

#[derive(Clone, Debug)]
struct Key {
    time: f64,
    teleports: u8,
    value: Value,
}

impl Key {
    fn of(sample: &Sample) -> Self {
        Self { time: sample.seconds(), teleports: sample.teleports, value: sample.value.clone() }
    }

    fn leads_to(&self, next: &Self) -> bool {
        self.teleports == next.teleports && self.value.shape() == next.value.shape()
    }

    fn part(&self, kind: Kind, at: usize) -> Floats {
        let words = self.value.words();
        if kind == Kind::Number { [number_at(words, at), 0.0, 0.0, 0.0] } else { floats(&words[at..at + 3]) }
    }

    fn linear_scalars(&self) -> impl Iterator<Item = f64> {
        let of_kind = move |kind| parts(self.value.shape(), kind).flat_map(move |at| self.part(kind, at));
        LINEAR_KINDS.into_iter().flat_map(of_kind)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Smoother {
    /// By ascending time.
    keys: VecDeque<Key>,
    /// False while the states are set in this session.
    is_delayed: bool,
    delay: Delay,
    /// While it waits for states to catch up: by how many seconds of motion they were behind. The last two keys are then
    /// the glide that follows if they do not.
    setback: Option<f64>,
    /// The time of the state that ended the last such wait. Those before it are behind what has been drawn.
    caught_up_at: f64,
}

impl Smoother {
    pub fn is_delayed(&self) -> bool {
        self.is_delayed
    }

    /// Takes a state that was set in this session. The last two are kept, to know its course if another takes over.
    pub fn show(&mut self, sample: &Sample) {
        let key = Key::of(sample);
        if std::mem::take(&mut self.is_delayed) {
            (self.keys, self.setback) = Default::default();
        }
        self.keys.pop_back_if(|newest| newest.time >= key.time);
        if self.keys.len() > 1 {
            self.keys.pop_front();
        }
        self.keys.push_back(key);
    }

    /// Takes the newest state from a peer.
    pub fn follow(&mut self, sample: &Sample, now: f64) {
        self.begin_delay();
        let key = Key::of(sample);
        if !self.keeps_waiting(&key, now) {
            self.append(key, now);
        }
        let (moment, most) = (self.moment(now), 2 * sample.kept() + 2);
        // One key from before the pair that is being drawn tells a jump from fast motion.
        while self.keys.len() > most || (self.keys.len() > 4 && self.keys[2].time <= moment) {
            self.keys.pop_front();
        }
    }

    /// Takes a state that a newer one has overtaken.
    pub fn fill_in(&mut self, sample: &Sample, now: f64) {
        let key = Key::of(sample);
        let place = self.keys.partition_point(|other| other.time < key.time);
        let is_between = place > 0 && self.keys.get(place).is_some_and(|next| next.time > key.time);
        if self.is_delayed && self.setback.is_none() && is_between && key.time > self.caught_up_at {
            self.delay.observe_age(now - key.time, now);
            if key.time > self.moment(now) && self.keys.len() < 2 * sample.kept() {
                self.keys.insert(place, key);
            }
        }
    }

    /// Takes the state of a correction or a handover. It is often one that has been drawn already: the server's is older
    /// than the last holder's, and the next holder goes on from there.
    pub fn redirect(&mut self, sample: &Sample, now: f64) {
        self.begin_delay();
        let (key, newest) = (Key::of(sample), self.keys.back().filter(|_| self.setback.is_none()));
        let Some(newest) = newest else { return self.follow(sample, now) };
        if newest.leads_to(&key) && newest.value == key.value {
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
        }
    }

    /// The time that is drawn.
    fn moment(&self, now: f64) -> f64 {
        now - self.delay.at(now)
    }

    fn append(&mut self, key: Key, now: f64) {
        let moment = self.moment(now);
        if self.keys.back().is_some_and(|newest| newest.time - key.time > CLOCK_STEP) {
            self.keys.clear();
        }
        let Some(newest) = self.keys.back_mut() else { return self.keys.push_back(key) };
        if key.time <= newest.time {
            return *newest = Key { time: newest.time, ..key };
        }
        let has_rested = self.delay.observe_gap(key.time - newest.time);
        self.delay.observe_age(now - key.time, now);
        if moment >= newest.time {
            // The newest is what is on the screen, so the blend to the next starts from now, or else from the rest's end.
            self.delay.jump_to_target();
            let one_before = key.time - self.delay.interval();
            let start = if has_rested { one_before } else { one_before.min(now - self.delay.at(now)) };
            newest.time = newest.time.max(start);
            self.keys.drain(..self.keys.len() - 1);
        }
        self.keys.push_back(key);
    }

    /// By how many seconds of the latest motion a state is behind the newest key, if it is, and is near enough to catch up.
    fn behind(&self, key: &Key) -> Option<f64> {
        let (before, newest) = (self.keys.get(self.keys.len().checked_sub(2)?)?, self.keys.back()?);
        if !before.leads_to(newest) || !newest.leads_to(key) {
            return None;
        }
        let (mut speed_squared, mut distance_squared, mut along) = (0.0, 0.0, 0.0);
        for ((from, to), other) in
            zip(zip(before.linear_scalars(), newest.linear_scalars()), key.linear_scalars())
        {
            let (velocity, offset) = ((to - from) / (newest.time - before.time), other - to);
            speed_squared += velocity * velocity;
            distance_squared += offset * offset;
            along += velocity * offset;
        }
        (along < 0.0 && distance_squared < speed_squared * MAX_WAIT * MAX_WAIT)
            .then(|| -along / speed_squared)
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
            let (time, teleports) =
                (moment.min(key.time - self.delay.interval()), self.keys[self.keys.len() - 1].teleports);
            (self.keys, self.setback) =
                (drawn.map(|value| Key { time, teleports, value }).into_iter().collect(), None);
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
        let to = self
            .keys
            .get(next)
            .filter(|to| next > 0 && to.teleports == from.teleports && to.value != from.value);
        let Some(to) = to else { return from.value.copy_to(into) };
        let fraction = (moment - from.time) / (to.time - from.time);
        if !from.leads_to(to) {
            return *into = Some(from.value.lerp(&to.value, fraction));
        }
        let before =
            next.checked_sub(2).map(|place| &self.keys[place]).filter(|before| before.leads_to(from));
        let after = self.keys.get(next + 1).filter(|after| to.leads_to(after));
        let is_glide = self.setback.is_some() && next + 1 == self.keys.len();
        Value::refill(into, from.value.shape(), |words| {
            from.value.blend_words(&to.value, fraction, words);
            for kind in LINEAR_KINDS.into_iter().filter(|_| !is_glide) {
                for at in parts(from.value.shape(), kind) {
                    let speed = |a: Option<&Key>, b: Option<&Key>| {
                        a.zip(b).map_or(0.0, |(a, b)| speed_squared(a, b, kind, at))
                    };
                    let around = speed(before, Some(from)).max(speed(Some(to), after));
                    if speed(Some(from), Some(to)) > around * JUMP_RATIO * JUMP_RATIO {
                        words[at..at + kind.words()]
                            .copy_from_slice(&from.value.words()[at..at + kind.words()]);
                    }
                }
            }
        });
    }
}

fn speed_squared(from: &Key, to: &Key, kind: Kind, at: usize) -> f64 {
    let distance_squared: f64 =
        zip(from.part(kind, at), to.part(kind, at)).map(|(a, b)| (b - a) * (b - a)).sum();
    distance_squared / ((to.time - from.time) * (to.time - from.time))
}
