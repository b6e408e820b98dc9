//! What a session draws of its own states after a correction has set them back along their path.

use super::key::{Course, Key};
use super::{GLIDE, MAX_WAIT, SLACK};
use crate::model::value::Value;

/// The last state before the correction stays on the screen until the new ones pass it, or else glides to them.
#[derive(Clone, Debug)]
pub struct Hold {
    before: Key,
    held: Key,
    /// By how many seconds of motion the correction was behind.
    setback: f64,
    until: f64,
}

impl Hold {
    /// `None` unless the subject was moving, and `corrected` is behind it and near enough to catch up.
    pub fn new(before: &Key, held: &Key, corrected: &Key, now: f64) -> Option<Self> {
        let setback = Course::new(before, held, corrected)?.setback(MAX_WAIT)?;
        let hold = Self { before: before.clone(), held: held.clone(), setback, until: now + MAX_WAIT };
        (now - held.time < MAX_WAIT).then_some(hold)
    }

    /// Whether a new state leaves it in place. Once it is gliding, only a teleport ends it early.
    pub fn outlasts(&self, key: &Key) -> bool {
        let Some(course) = Course::new(&self.before, &self.held, key) else { return false };
        match key.time - self.until {
            ..0.0 => course.setback(MAX_WAIT).is_some_and(|behind| behind <= self.setback + SLACK),
            late => late < GLIDE,
        }
    }

    /// `None` once it is over.
    pub fn draw(&self, state: &Value, now: f64) -> Option<Value> {
        let left = (1.0 - (now - self.until) / GLIDE).min(1.0);
        // The blend starts from the state, so that its strings and booleans are the latest.
        (left > 0.0).then(|| state.lerp(&self.held.value, left))
    }
}
