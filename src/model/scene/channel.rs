//! A channel: one part of one joint, such as the hip's rotation, and its keys.
//!
//! A per-joint track holds its keys in two layers. Its own keys are *poses*, tables from joints to parts, so a dense
//! capture is one key for each frame. Keys for a few joints go to hidden *channel tracks*, one for each channel, and
//! win over the pose on their frame. Those are ordinary tracks, so undo, authors, eases, sync and files need nothing
//! new for them. A channel is taken out of a pose by a *tombstone* in its track, which leaves the pose as it is: two
//! players can edit different joints of one pose, and each undo their own.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::error::Result;
use crate::model::block::{Frame, Key, Keys, Search, Side};
use crate::model::value::{Field, Path, Value, View};
use crate::name::{Name, PlayerId, Printable};
use crate::wire::numbered;

/// Stands between the track, the joint and the part in the name of a channel track. No host's name holds it, and it
/// sorts before every other character, so a track's channel tracks follow it directly.
pub(super) const SEPARATOR: char = '\0';

/// The most channel tracks on one entity. They do not count under `max_tracks`.
pub const MAX_CHANNELS: usize = 16_384;

numbered! {
    /// A joint, as a selection or a grant names it.
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    pub enum JointId {
        /// An integer field of a pose, as in Stop Motion Helper's `bones`.
        Index(i64) = 0,
        /// A joint of a rig, or a string field of a pose.
        Name(Name) = 1,
    }
}

impl JointId {
    pub(crate) fn field(&self) -> Field<'_> {
        match self {
            Self::Index(index) => Field::Int(*index),
            Self::Name(name) => Field::from(&**name),
        }
    }
}

/// A channel, by the name of its channel track: `track␀.joint␀part`, or `track␀#index␀part`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChannelId(Name);

impl ChannelId {
    /// `None` unless the three make a valid name that can be taken apart again.
    pub fn new(track: &str, joint: Field<'_>, part: &str) -> Option<Self> {
        let joint = match joint {
            Field::Int(index) => format!("#{index}"),
            Field::Str(name) => format!(".{}", str::from_utf8(name).ok()?),
        };
        Self::of_track(&Name::with_nul(&format!("{track}{SEPARATOR}{joint}{SEPARATOR}{part}")).ok()?)
    }

    /// `None` for any track but a channel track.
    pub fn of_track(name: &Name) -> Option<Self> {
        split(name).map(|_| Self(name.clone()))
    }

    /// The name of the channel track.
    pub fn name(&self) -> &Name {
        &self.0
    }

    /// The per-joint track that this is a channel of.
    pub fn track(&self) -> &str {
        self.pieces().0
    }

    pub fn joint(&self) -> Field<'_> {
        self.pieces().1
    }

    pub fn part(&self) -> &str {
        self.pieces().2
    }

    /// Where the channel lies in a pose.
    pub fn path(&self) -> Path {
        let (_, joint, part) = self.pieces();
        Path::new(joint, part.into())
    }

    fn pieces(&self) -> (&str, Field<'_>, &str) {
        split(&self.0).expect("the name was taken apart when this was made")
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (track, joint, part) = self.pieces();
        write!(f, "{} ({joint}, {})", Printable(track), Printable(part))
    }
}

/// Nearly every name fails this, which is much quicker than [`split`] to say so.
#[inline]
fn has_separator(name: &str) -> bool {
    name.bytes().any(|byte| byte == SEPARATOR as u8)
}

fn split(name: &str) -> Option<(&str, Field<'_>, &str)> {
    let (track, rest) = name.split_once(SEPARATOR)?;
    let (joint, part) = rest.split_once(SEPARATOR)?;
    let joint = match joint.split_at_checked(1)? {
        ("#", digits) => Field::Int(digits.parse().ok()?),
        (".", name) => Field::from(name),
        _ => return None,
    };
    (!track.is_empty() && !part.contains(SEPARATOR)).then_some((track, joint, part))
}

/// The track that hosts know: a channel track's per-joint track, or else the track itself.
#[inline]
pub fn visible_name(track: &str) -> &str {
    has_separator(track).then(|| split(track)).flatten().map_or(track, |(parent, ..)| parent)
}

impl Name {
    /// As [`visible_name`].
    pub(crate) fn visible(&self) -> Self {
        split(self).and_then(|(parent, ..)| Self::new(parent).ok()).unwrap_or_else(|| self.clone())
    }
}

#[inline]
pub fn is_channel_track(name: &str) -> bool {
    has_separator(name) && split(name).is_some()
}

/// The name of a track as it is stored, which may be a channel track's. It fails as [`Name::new`] does.
pub fn stored_track_name(text: &str) -> Result<Name> {
    if is_channel_track(text) { Name::with_nul(text) } else { Name::new(text) }
}

/// Reads a [`stored_track_name`].
pub fn stored_track<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
    stored_track_name(<&str>::deserialize(deserializer)?).map_err(|e| de::Error::custom(e.context("a name")))
}

/// The keys of one channel, from both layers.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub poses: &'a Keys,
    /// The keys of the channel track, if there is one.
    pub own: &'a Keys,
    pub path: Path,
}

/// A key of a [`Channel`].
#[derive(Clone, Copy)]
pub struct ChannelKey<'a> {
    /// A pose, or a key of the channel track. It has the frame, the eases and the author.
    pub key: &'a Key,
    /// The channel's part of that key's value.
    pub part: View<'a>,
}

impl<'a> ChannelKey<'a> {
    /// What a channel has on a frame, given its channel track's key and the pose there.
    pub fn resolve(own: Option<&'a Key>, pose: Option<&'a Key>, path: Path) -> Option<Self> {
        own.map_or_else(|| Self::at(pose?, path), |own| Self::at(own, Path::WHOLE))
    }

    /// What a channel track must hold for its channel to have `wanted`, given the pose on that frame. It is nothing if
    /// the pose says so already, and a tombstone of `author`'s if the pose has a key that is not wanted.
    pub fn to_store(
        wanted: Option<Key>,
        pose: Option<&'a Key>,
        path: Path,
        author: &PlayerId,
    ) -> Option<Key> {
        let Some(in_pose) = Self::resolve(None, pose, path) else { return wanted };
        let (frame, author) = (in_pose.key.frame, author.clone());
        match wanted {
            Some(key) => (key != in_pose.to_key()).then_some(key),
            None => Some(Key { frame, ease_in: 0.0, ease_out: 0.0, author, value: Value::empty_table() }),
        }
    }

    fn at(key: &'a Key, path: Path) -> Option<Self> {
        Some(Self { key, part: key.value.at(path)? })
    }

    /// As a channel track would hold it.
    pub fn to_key(self) -> Key {
        Key { value: self.part.to_value(), author: self.key.author.clone(), ..*self.key }
    }
}

impl<'a> Channel<'a> {
    pub fn get(self, frame: Frame) -> Option<ChannelKey<'a>> {
        ChannelKey::resolve(self.own.get(frame), self.poses.get(frame), self.path)
    }

    /// The key on a frame, or else the nearest on one side of it.
    pub fn nearest(self, frame: Frame, side: Side) -> Option<ChannelKey<'a>> {
        let reach = |end: Option<Frame>| match side {
            Side::Before => (end.unwrap_or(Frame::MIN), frame),
            Side::After => (frame, end.unwrap_or(Frame::MAX)),
        };
        let own =
            self.own.search(Search { side, frames: reach(None), path: Path::WHOLE, except: Keys::none() });
        let frames = reach(own.map(|key| key.frame));
        match self.poses.search(Search { side, frames, path: self.path, except: self.own }) {
            Some(pose) => ChannelKey::at(pose, self.path),
            None => ChannelKey::at(own?, Path::WHOLE),
        }
    }

    /// As [`Self::nearest`], among the keys that play. No part of a pose does if any holds a NaN or an infinity.
    pub fn nearest_finite(self, mut frame: Frame, side: Side) -> Option<ChannelKey<'a>> {
        loop {
            let found = self.nearest(frame, side)?;
            if (self.own.is_finite() && self.poses.is_finite()) || found.key.value.is_finite() {
                return Some(found);
            }
            let beyond = found.key.frame.checked_add(if side == Side::Before { -1 } else { 1 })?;
            let next =
                [self.own, self.poses].into_iter().filter_map(|keys| keys.nearest_finite(beyond, side));
            frame = next.map(|key| key.frame).min_by_key(|at| at.abs_diff(beyond))?;
        }
    }

    /// The keys on one side of a frame, the nearest first.
    pub fn walk(self, frame: Frame, side: Side) -> impl Iterator<Item = ChannelKey<'a>> {
        self.walk_by(Self::nearest, frame, side)
    }

    /// The same, among the keys that play.
    pub fn walk_finite(self, frame: Frame, side: Side) -> impl Iterator<Item = ChannelKey<'a>> {
        self.walk_by(Self::nearest_finite, frame, side)
    }

    fn walk_by(
        self,
        nearest: impl Fn(Self, Frame, Side) -> Option<ChannelKey<'a>>,
        frame: Frame,
        side: Side,
    ) -> impl Iterator<Item = ChannelKey<'a>> {
        let step = if side == Side::Before { -1 } else { 1 };
        let mut next = Some(frame);
        std::iter::from_fn(move || {
            let found = nearest(self, next?, side)?;
            next = found.key.frame.checked_add(step);
            Some(found)
        })
    }

    pub fn range(self, frames: RangeInclusive<Frame>) -> impl Iterator<Item = ChannelKey<'a>> {
        let (from, to) = frames.into_inner();
        self.walk(from, Side::After).take_while(move |found| found.key.frame <= to)
    }
}
