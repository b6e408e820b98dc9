//! Tracks as hosts see them: a per-joint track and its channel tracks are one.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{Entity, JointId, JointTrack, KeyRow, Settings, Track, is_channel_track};
use crate::model::block::{Frame, Key, Keys, Side};
use crate::name::Name;

/// Any track but a channel track.
#[derive(Clone, Copy)]
pub struct VisibleTrack<'a> {
    pub name: &'a Name,
    /// Of a per-joint track, this has only the poses.
    pub stored: &'a Track,
    /// `None` unless it is per-joint.
    pub joints: Option<JointTrack<'a>>,
}

impl Entity {
    /// Ascending by name.
    pub fn visible_tracks(&self) -> impl Iterator<Item = VisibleTrack<'_>> + Clone {
        self.tracks().iter().filter_map(|entry| self.show(entry))
    }

    /// The sum of [`VisibleTrack::key_count`] over the tracks.
    pub fn visible_key_count(&self) -> u64 {
        if self.may_have_joints() {
            self.visible_tracks().map(VisibleTrack::key_count).sum()
        } else {
            self.key_count()
        }
    }

    #[inline]
    pub fn visible_track(&self, name: &str) -> Option<VisibleTrack<'_>> {
        self.show(self.tracks().find(name)?)
    }

    #[inline]
    fn show<'a>(&'a self, (name, stored): &'a (Name, Track)) -> Option<VisibleTrack<'a>> {
        let is_hidden = self.has_channel_tracks() && is_channel_track(name);
        (!is_hidden).then(|| VisibleTrack { name, stored, joints: self.found_per_joint(name, stored) })
    }
}

impl<'a> VisibleTrack<'a> {
    /// `per_joint` says whether it is, for whichever reason.
    pub fn settings(self) -> Settings {
        Settings { per_joint: self.joints.is_some(), ..self.stored.settings() }
    }

    /// `None` if the track reads like any other.
    #[inline]
    pub fn layered(self) -> Option<JointTrack<'a>> {
        self.joints.filter(|joints| !joints.is_plain())
    }

    /// On a per-joint track a pose is one, and so is each key of a channel track but a tombstone.
    pub fn key_count(self) -> u64 {
        let stored = self.stored.keys.summary().count;
        let Some(joints) = self.layered() else { return stored };
        let own = joints.channel_tracks().map(|(_, keys)| keys.summary());
        let own: u64 = own.map(|keys| keys.count - u64::from(keys.empty_tables)).sum();
        if own == 0 && self.span().is_none() { 0 } else { stored + own }
    }

    /// The first keyed frame and the last.
    pub fn span(self) -> Option<(Frame, Frame)> {
        let Some(joints) = self.layered() else { return self.stored.keys.span() };
        let end = |frame, side| joints.nearest_row(frame, side).map(|key| key.frame);
        end(Frame::MIN, Side::After).zip(end(Frame::MAX, Side::Before))
    }

    pub fn key(self, frame: Frame) -> Option<Cow<'a, Key>> {
        match self.layered() {
            Some(joints) => joints.pose_at(frame).map(Cow::Owned),
            None => self.stored.keys.get(frame).map(Cow::Borrowed),
        }
    }

    /// The key on a frame, or else the nearest on one side of it.
    pub fn nearest(self, frame: Frame, side: Side) -> Option<Cow<'a, Key>> {
        match self.layered() {
            Some(joints) => self.key(joints.nearest_row(frame, side)?.frame),
            None => self.stored.keys.nearest(frame, side).map(Cow::Borrowed),
        }
    }

    /// Ascending by frame. A per-joint track has a key for each author and pair of eases on a frame.
    pub fn range(self, frames: RangeInclusive<Frame>) -> impl Iterator<Item = Cow<'a, Key>> + use<'a> {
        let joints = self.layered();
        let stored = joints.is_none().then(|| self.stored.keys.range(frames.clone()));
        let poses = joints.map(|joints| joints.frames(frames).flat_map(move |frame| joints.poses_at(frame)));
        stored.into_iter().flatten().map(Cow::Borrowed).chain(poses.into_iter().flatten().map(Cow::Owned))
    }

    /// The same without their values. `only` limits them to some joints, so a track that is not per-joint has none.
    pub fn rows(
        self,
        frames: RangeInclusive<Frame>,
        only: Option<&[JointId]>,
    ) -> impl Iterator<Item = KeyRow<'a>> + use<'a> {
        let joints = if only.is_some() { self.joints } else { self.layered() };
        let stored = (joints.is_none() && only.is_none()).then(|| self.stored.keys.range(frames.clone()));
        let of_joints = joints.map(|joints| joints.rows(frames.into_inner(), Side::After, only).flatten());
        stored.into_iter().flatten().chain(of_joints.into_iter().flatten()).map(KeyRow::from)
    }

    /// The frames on which what is stored differs from an earlier version of the track, ascending.
    pub fn changed_frames(self, old: Self) -> BTreeSet<Frame> {
        let channels = [old, self].into_iter().flat_map(|it| it.joints).flat_map(JointTrack::channel_tracks);
        let channels: BTreeSet<_> = channels.map(|(id, _)| id).collect();
        let own = |track: Self, id| track.joints.map_or(Keys::none(), |joints| joints.channel(id).own);
        let pairs = channels.iter().map(|id| (own(old, id), own(self, id)));
        let pairs = pairs.chain([(&old.stored.keys, &self.stored.keys)]);
        pairs.flat_map(|(old, new)| new.changes_since(old)).map(|(frame, ..)| frame).collect()
    }
}
