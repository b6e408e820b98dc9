//! A track's value at any moment, with Stop Motion Helper's easing.

use std::borrow::{Borrow, Cow};

use super::curve::{Cubic, Line};
use super::span::Span;
use crate::model::block::{Frame, Key, Keys, Side};
use crate::model::scene::{Blend, Channel, JointTrack, Settings, Track, VisibleTrack, pose_of};
use crate::model::value::Value;

/// Keys in order of frame: a track's, or those of one part of one joint. It leaves out those that hold a NaN or an
/// infinity, so nothing that is sampled from it does.
pub(super) trait KeyList: Copy {
    type Key: Copy + Borrow<Key>;

    /// The last key at or before a frame, and the first after it.
    fn around(self, frame: Frame) -> (Option<Self::Key>, Option<Self::Key>);

    fn first(self) -> Option<Self::Key> {
        let (at, later) = self.around(Frame::MIN);
        at.or(later)
    }

    /// The keys on either side of a moment, and how far the value has come between them after easing. On a key, or
    /// beyond either end, both are one key.
    #[inline(always)]
    fn neighbors(self, blend: Blend, frame: f64) -> Option<(Self::Key, Self::Key, f64)> {
        let (previous, next) = self.around(floor(frame));
        let previous = previous.or(next)?;
        let elapsed = frame - f64::from(previous.borrow().frame);
        let next = next.filter(|_| elapsed > 0.0).unwrap_or(previous);
        let gap = gap([previous, next]);
        let share = match blend {
            // A capture has a key on every frame, and everything that follows would wait for the division.
            Blend::Linear | Blend::Cubic if gap == 1.0 => elapsed,
            Blend::Linear | Blend::Cubic if gap > 0.0 => elapsed / gap,
            _ => 0.0,
        };
        Some((previous, next, ease(share, previous.borrow().ease_out, next.borrow().ease_in)))
    }

    /// `None` if there are no keys, and on an event track everywhere but on a key.
    #[inline(always)]
    fn span(self, settings: Settings, frame: f64) -> Option<Span<Self::Key>> {
        let (previous, next, fraction) = self.neighbors(settings.blend, frame)?;
        Some(match settings.blend {
            Blend::Event if f64::from(previous.borrow().frame) != frame => return None,
            _ if fraction <= 0.0 => Span::Key(previous),
            _ if fraction >= 1.0 => Span::Key(next),
            Blend::Cubic => {
                let (keys, steps, gaps) = self.cubic([previous, next], settings.looped);
                Span::Cubic { keys, steps, curve: Cubic { gaps, fraction } }
            }
            _ => Span::Line([previous, next], Line { fraction }),
        })
    }

    /// Before a loop's first key comes its last step again, and after its last key its first step. So a walk keeps
    /// its speed across the seam, although it ends further on than it began.
    fn cubic(self, [previous, next]: [Self::Key; 2], looped: bool) -> CubicKeys<Self::Key> {
        let before = |key: Self::Key| self.around(key.borrow().frame.checked_sub(1)?).0;
        let after = |key: Self::Key| self.around(key.borrow().frame).1;
        let last_step = || self.around(Frame::MAX).0.and_then(|last| Some([last, before(last)?]));
        let first_step = || self.first().and_then(|first| Some([first, after(first)?]));
        let outer = (before(previous), after(next));
        let steps = [
            (looped && outer.0.is_none()).then(last_step).flatten(),
            (looped && outer.1.is_none()).then(first_step).flatten(),
        ];
        let keys = [outer.0.unwrap_or(previous), previous, next, outer.1.unwrap_or(next)];
        let gaps = [
            gap(steps[0].unwrap_or([keys[0], previous])),
            gap([previous, next]),
            gap(steps[1].unwrap_or([next, keys[3]])),
        ];
        (keys, steps, gaps)
    }
}

/// A cubic's keys, the steps at a loop's seam, and the gaps between the keys.
type CubicKeys<K> = ([K; 4], [Option<[K; 2]>; 2], [f64; 3]);

impl<'a> KeyList for &'a Keys {
    type Key = &'a Key;

    #[inline(always)]
    fn around(self, frame: Frame) -> (Option<&'a Key>, Option<&'a Key>) {
        if self.is_finite() { Keys::around(self, frame) } else { finite_around(self, frame) }
    }
}

#[cold]
fn finite_around(keys: &Keys, frame: Frame) -> (Option<&Key>, Option<&Key>) {
    let later = frame.checked_add(1).and_then(|next| keys.nearest_finite(next, Side::After));
    (keys.nearest_finite(frame, Side::Before), later)
}

#[inline(always)]
fn gap([a, b]: [impl Borrow<Key>; 2]) -> f64 {
    a.borrow().frame.abs_diff(b.borrow().frame).into()
}

/// The cast saturates, and past either end of time the nearest key is the right answer.
#[inline(always)]
pub(super) fn floor(frame: f64) -> Frame {
    // `f64::floor` is a call to the C library on x86-64.
    let whole = frame as Frame;
    whole.saturating_sub((f64::from(whole) > frame).into())
}

impl Track {
    #[inline(always)]
    pub(super) fn span(&self, frame: f64) -> Option<Span<&Key>> {
        let span = KeyList::span(&self.keys, self.settings(), frame)?;
        span.prefetch();
        Some(span)
    }

    /// The value at a frame, worked out in 64 bits. This is for samples that are to be stored.
    pub fn sample(&self, frame: f64) -> Option<Value> {
        self.span(frame).map(|span| span.value())
    }

    /// As [`VisibleTrack::sample_into`].
    #[inline(always)]
    pub(super) fn sample_into(&self, frame: f64, into: &mut Option<Value>) {
        // Most tracks of a recording never change, and a search of one would only wait for memory.
        let still = self.keys.only_value().filter(|_| self.blend != Blend::Event && self.keys.is_finite());
        match still.map(Span::Key).or_else(|| self.span(frame)) {
            Some(span) => span.refill(self.keys.has_unit_quats(), into),
            None => *into = None,
        }
    }
}

/// The keys on either side of a moment, for a host that blends values itself. On a key, or beyond either end of the
/// track, both are one key.
///
/// On a per-joint track they are whole poses, sampled on the nearest frames on which any joint has a key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NearestKeys<'a> {
    /// The key at or before the moment.
    pub previous: Cow<'a, Key>,
    /// The key at or after the moment.
    pub next: Cow<'a, Key>,
    /// How far the value has come from the previous key to the next, after easing.
    pub fraction: f64,
}

/// The frames of the keys on either side of a moment. On a key, or beyond either end of the track, both are one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NeighborFrames {
    /// That of the key at or before the moment.
    pub previous: Frame,
    /// That of the key at or after the moment.
    pub next: Frame,
    /// How far the value has come from the previous key to the next, after easing.
    pub fraction: f64,
}

impl<'a> VisibleTrack<'a> {
    /// As [`Track::sample`]. A per-joint track gives a table of every channel that has a key.
    #[inline]
    pub fn sample(self, frame: f64) -> Option<Value> {
        self.layered().map_or_else(|| self.stored.sample(frame), |joints| joints.sample(frame))
    }

    /// The same for playback: vectors and rotations are blended in 32 bits, and `into`'s memory is used again.
    #[inline]
    pub fn sample_into(self, frame: f64, into: &mut Option<Value>) {
        match self.layered() {
            Some(joints) => joints.sample_into(frame, into),
            None => self.stored.sample_into(frame, into),
        }
    }

    pub fn neighbors(self, frame: f64) -> Option<NearestKeys<'a>> {
        let (previous, next, fraction) = self.stored_neighbors(frame)?;
        let whole = |key: &'a Key| match self.layered() {
            Some(joints) => Some(Cow::Owned(Key { value: joints.sample(key.frame.into())?, ..key.clone() })),
            None => Some(Cow::Borrowed(key)),
        };
        Some(NearestKeys { previous: whole(previous)?, next: whole(next)?, fraction })
    }

    pub fn neighbor_frames(self, frame: f64) -> Option<NeighborFrames> {
        let (previous, next, fraction) = self.stored_neighbors(frame)?;
        Some(NeighborFrames { previous: previous.frame, next: next.frame, fraction })
    }

    fn stored_neighbors(self, frame: f64) -> Option<(&'a Key, &'a Key, f64)> {
        match self.layered() {
            Some(joints) => joints.neighbors(joints.blend, frame),
            None => self.stored.keys.neighbors(self.stored.blend, frame),
        }
    }
}

/// Only the frames and eases of these keys mean anything, since each holds only some channels.
impl<'a> KeyList for JointTrack<'a> {
    type Key = &'a Key;

    fn around(self, frame: Frame) -> (Option<&'a Key>, Option<&'a Key>) {
        let later = frame.checked_add(1).and_then(|next| self.nearest_played(next, Side::After));
        (self.nearest_played(frame, Side::Before), later)
    }
}

impl<'a> JointTrack<'a> {
    fn nearest_played(self, frame: Frame, side: Side) -> Option<&'a Key> {
        let row = self.nearest_row(frame, side)?;
        if row.value.is_finite() {
            return Some(row);
        }
        let found =
            self.channel_ids().into_iter().filter_map(|id| self.channel(&id).nearest_finite(frame, side));
        found.map(|found| found.key).min_by_key(|key| key.frame.abs_diff(frame))
    }

    pub fn sample(self, frame: f64) -> Option<Value> {
        let sample = |id| self.sample_channel(self.channel(&id), frame).map(|value| (id, value));
        let parts: Vec<_> = self.channel_ids().into_iter().filter_map(sample).collect();
        // Only a table that passes every session's `max_value` cannot be built.
        pose_of(parts.iter().map(|(id, value)| (id, value.view()))).ok().filter(|_| !parts.is_empty())
    }

    pub fn sample_channel(self, channel: Channel<'_>, frame: f64) -> Option<Value> {
        self.excerpt(channel, frame.floor() as Frame..=frame.ceil() as Frame).sample(frame)
    }
}

/// The distance covered at time `t` by a move that speeds up evenly, coasts, and slows down evenly.
#[inline]
pub(super) fn ease(t: f64, speeding: f64, slowing: f64) -> f64 {
    let total = speeding + slowing;
    if t <= 0.0 || t >= 1.0 || total == 0.0 {
        return t;
    }
    let (speeding, slowing) = (speeding / total.max(1.0), slowing / total.max(1.0));
    let half_speed = 1.0 / (2.0 - speeding - slowing);
    let covered = if t < speeding {
        half_speed * t * t / speeding
    } else if t < 1.0 - slowing {
        half_speed * (2.0 * t - speeding)
    } else {
        1.0 - half_speed * (1.0 - t).powi(2) / slowing
    };
    // Only a file can hold an ease outside 0 to 1, but then anything may come out.
    if covered.is_nan() { t } else { covered.clamp(0.0, 1.0) }
}

#[cfg(test)]
mod tests {
    use super::ease;

    #[test]
    fn easing_matches_the_game() {
        for (speeding, slowing, wanted) in [
            (0.0, 0.0, [0.1, 0.25, 0.5, 0.75, 0.9]),
            (1.0, 0.0, [0.01, 0.0625, 0.25, 0.5625, 0.81]),
            (0.0, 1.0, [0.19, 0.4375, 0.75, 0.9375, 0.99]),
            (0.5, 0.5, [0.02, 0.125, 0.5, 0.875, 0.98]),
            (1.0, 1.0, [0.02, 0.125, 0.5, 0.875, 0.98]),
            (0.2, 0.3, [0.033333, 0.2, 0.533333, 0.861111, 0.977778]),
            (0.8, 0.4, [0.015, 0.09375, 0.375, 0.8125, 0.97]),
        ] {
            for (t, wanted) in [0.1, 0.25, 0.5, 0.75, 0.9].into_iter().zip(wanted) {
                assert!((ease(t, speeding, slowing) - wanted).abs() < 1e-6, "{speeding} {slowing} at {t}");
            }
        }
    }
}
