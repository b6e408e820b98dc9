//! Samples one part of one joint from its keys, in 64 bits and with no allocation.

use std::borrow::Borrow;

use super::blend::{Form, exactly};
use super::curve::{Line, Step};
use super::sample::KeyList;
use super::span::Span;
use crate::model::block::{Frame, Key, Side};
use crate::model::scene::{Channel, ChannelKey};
use crate::model::value::Kind;

impl Borrow<Key> for ChannelKey<'_> {
    #[inline(always)]
    fn borrow(&self) -> &Key {
        self.key
    }
}

impl<'a> KeyList for Channel<'a> {
    type Key = ChannelKey<'a>;

    /// The nearer of the two layers' nearest keys is nearly always the one. If it is a tombstone, or a pose that lacks
    /// the channel, the search goes on.
    #[inline(always)]
    fn around(self, frame: Frame) -> (Option<ChannelKey<'a>>, Option<ChannelKey<'a>>) {
        if !(self.own.is_finite() && self.poses.is_finite()) {
            return finite_around(self, frame);
        }
        let (own, poses) = (self.own.around(frame), self.poses.around(frame));
        (nearer(self, own.0, poses.0, Side::Before), nearer(self, own.1, poses.1, Side::After))
    }
}

#[cold]
fn finite_around(channel: Channel<'_>, frame: Frame) -> (Option<ChannelKey<'_>>, Option<ChannelKey<'_>>) {
    let later = frame.checked_add(1).and_then(|next| channel.nearest_finite(next, Side::After));
    (channel.nearest_finite(frame, Side::Before), later)
}

#[inline(always)]
fn nearer<'a>(
    channel: Channel<'a>,
    own: Option<&'a Key>,
    pose: Option<&'a Key>,
    side: Side,
) -> Option<ChannelKey<'a>> {
    let is_nearer = |pose: &&Key| {
        own.is_none_or(
            |own| if side == Side::Before { pose.frame > own.frame } else { pose.frame < own.frame },
        )
    };
    let (key, part) = match pose.filter(is_nearer) {
        Some(pose) => (pose, pose.value.at(channel.path)),
        None => (own?, Some(own?.value.view()).filter(|part| part.kind() != Kind::Table)),
    };
    match part {
        Some(part) => Some(ChannelKey { key, part }),
        None => channel.nearest(key.frame, side),
    }
}

impl Span<ChannelKey<'_>> {
    pub fn kind(&self) -> Kind {
        self.start().part.kind()
    }

    /// A key of another kind than the first counts as equal to it.
    pub fn write<F: Form>(&self, out: &mut [f32]) {
        let (kind, start) = (self.kind(), self.start().part.words());
        let words = |key| match key {
            ChannelKey { part, .. } if part.kind() == kind => part.words(),
            _ => start,
        };
        match *self {
            Self::Key(_) => F::write(kind, start, out),
            Self::Line(keys, line) => exactly::<F, Line, 2>(&line, kind, keys.map(words), out),
            Self::Cubic { keys, steps, curve } => {
                let mut keys = keys.map(words);
                let mut stepped = [[0; 4]; 2];
                for ((outer, step), room) in [0, 3].into_iter().zip(steps).zip(&mut stepped) {
                    let (Some(step), room) = (step, &mut room[..start.len()]) else { continue };
                    room.copy_from_slice(keys[outer]);
                    Step::take(kind, step.map(words), room);
                    keys[outer] = room;
                }
                exactly::<F, _, 4>(&curve, kind, keys, out);
            }
        }
    }
}
