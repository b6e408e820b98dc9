//! The playback that all players share, and the frame that it has reached at a moment.

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure, error};
use crate::formats::motion::DEFAULT_FRAME_RATE;
use crate::model::value::{Item, Kind, Value};
use crate::name::PlayerId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Playback {
    /// Any value. A table of the fields in [`Fields`] gives a playhead.
    pub value: Value,
    pub by: PlayerId,
    /// The server's time at which it was set.
    time: f64,
    /// Where the playhead was then, for a value that has no `frame`.
    frame_before: Option<f64>,
}

struct Fields {
    playing: bool,
    frame: Option<f64>,
    rate: f64,
    from: Option<f64>,
    to: Option<f64>,
    loops: bool,
}

impl Playback {
    pub fn new(value: Value, by: PlayerId, time: f64, before: Option<&Self>) -> Self {
        Self { value, by, time, frame_before: before.and_then(|it| it.playhead(time).ok()) }
    }

    /// Fails with `Format`, and not `Misuse`, since it may be another player who set the value.
    pub fn playhead(&self, time: f64) -> Result<f64> {
        let fields = Fields::of(&self.value).map_err(|why| why.context("the playback has no playhead"))?;
        let start = fields.frame.or(self.frame_before).or(fields.from).unwrap_or(0.0);
        // A client's clock may be a little short of the moment at which the server says it was set.
        let frame =
            if fields.playing { fields.frame_after(start, (time - self.time).max(0.0)) } else { start };
        ensure!(frame.is_finite(), Format, "the playback has run past every frame");
        Ok(frame)
    }
}

impl Fields {
    fn of(value: &Value) -> Result<Self> {
        ensure!(value.view().kind() == Kind::Table, Format, "it is not a table");
        let flag = |name: &str| match value.view().get(name).map(|field| field.item()) {
            None => Ok(false),
            Some(Item::Bool(flag)) => Ok(flag),
            Some(_) => Err(error!(Format, "its {name} is not a boolean")),
        };
        let number = |name: &str| match value.view().get(name).map(|field| field.item()) {
            None => Ok(None),
            Some(Item::Number(number)) if number.is_finite() => Ok(Some(number)),
            Some(_) => Err(error!(Format, "its {name} is not a finite number")),
        };
        let fields = Self {
            playing: flag("playing")?,
            frame: number("frame")?,
            rate: number("rate")?.unwrap_or(DEFAULT_FRAME_RATE),
            from: number("from")?,
            to: number("to")?,
            loops: flag("loop")?,
        };
        let (from, to) = fields.range();
        ensure!(from <= to, Format, "its from is past its to");
        ensure!(!fields.loops || fields.to.is_some(), Format, "it loops, but has no to");
        Ok(fields)
    }

    fn range(&self) -> (f64, f64) {
        let first = if self.loops { 0.0 } else { f64::NEG_INFINITY };
        (self.from.unwrap_or(first), self.to.unwrap_or(f64::INFINITY))
    }

    fn frame_after(&self, start: f64, seconds: f64) -> f64 {
        let ((from, to), frame) = (self.range(), start + self.rate * seconds);
        if self.loops && from < to {
            from + (frame - from).rem_euclid(to - from)
        } else {
            frame.clamp(from, to)
        }
    }
}
