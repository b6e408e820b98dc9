//! A per-joint track: its poses and its channel tracks, read as one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::channel::SEPARATOR;
use super::{
    Blend, Channel, ChannelId, ChannelKey, Entity, FrameKeys, JointId, RIG_TRACK, Rig, Settings, Track,
};
use crate::error::{Result, error};
use crate::model::block::{Frame, Key, Keys, Side};
use crate::model::value::{Field, Path, Shape, Value};
use crate::name::Name;

/// A track in which each part of each joint blends between its own keys.
#[derive(Clone, Copy)]
pub struct JointTrack<'a> {
    pub(super) entity: &'a Entity,
    pub name: &'a str,
    /// These hold for every channel.
    pub blend: Blend,
    pub looped: bool,
    pub poses: &'a Keys,
}

impl Entity {
    /// Whether a track was set to be per-joint, is the rig's, or has channel tracks left from when it was either.
    pub fn is_per_joint(&self, name: &str) -> bool {
        self.may_have_joints() && self.is_per_joint_with(name, self.settings(name))
    }

    #[inline]
    fn is_per_joint_with(&self, name: &str, Settings { blend, per_joint, .. }: Settings) -> bool {
        let is_the_rigs = self.rig.is_some() && name == RIG_TRACK;
        let has_channels = || self.has_channel_tracks() && self.joint_track(name).has_channel_tracks();
        blend != Blend::Event && (per_joint || is_the_rigs || has_channels())
    }

    /// As [`Self::per_joint`], of a track that has been found already.
    #[inline]
    pub(super) fn found_per_joint<'a>(&'a self, name: &'a str, track: &'a Track) -> Option<JointTrack<'a>> {
        let Track { blend, looped, ref keys, .. } = *track;
        let joints = JointTrack { entity: self, name, blend, looped, poses: keys };
        self.is_per_joint_with(name, track.settings()).then_some(joints)
    }

    /// Reads a track as a per-joint one, whether or not it is, or is there at all.
    pub fn joint_track<'a>(&'a self, name: &'a str) -> JointTrack<'a> {
        let Settings { blend, looped, .. } = self.settings(name);
        JointTrack { entity: self, name, blend, looped, poses: self.keys(name) }
    }

    /// A channel's key on a frame, from whichever layer has it.
    pub fn channel_key(&self, id: &ChannelId, frame: Frame) -> Option<Key> {
        let (own, pose) = (self.key(id.name(), frame), self.key(id.track(), frame));
        ChannelKey::resolve(own, pose, id.path()).map(ChannelKey::to_key)
    }

    /// `None` unless the track [is per-joint](Self::is_per_joint).
    pub fn per_joint<'a>(&'a self, name: &'a str) -> Option<JointTrack<'a>> {
        self.is_per_joint(name).then(|| self.joint_track(name))
    }

    /// Refuses a joint that is asked of the rig's track, and that is not in the rig and has no key. `tracks` are the
    /// tracks asked, and `None` is all of them.
    pub fn check_joints(&self, joints: &[JointId], tracks: Option<&[Name]>) -> Result<()> {
        let is_asked = |track: &str| tracks.is_none_or(|names| names.iter().any(|name| **name == *track));
        let Some(rig) = self.rig.as_deref().filter(|_| is_asked(RIG_TRACK)) else { return Ok(()) };
        let is_in_rig = |joint: &&JointId| matches!(joint, JointId::Name(name) if rig.find(name).is_some());
        let mut unknown = BTreeSet::from_iter(joints.iter().filter(|it| !is_in_rig(it)).map(JointId::field));
        if unknown.is_empty() {
            return Ok(());
        }
        for track in self.visible_tracks().filter_map(|track| track.joints).filter(|it| is_asked(it.name)) {
            let channels = track.channels_of_joints(&unknown);
            let keyed = BTreeSet::from_iter(channels.iter().map(ChannelId::joint));
            // Nothing says how many joints a track without a rig has, so any integer may be one of them.
            let may_have = |joint: &Field<'_>| track.rig().is_none() && matches!(joint, Field::Int(_));
            unknown.retain(|joint| !keyed.contains(joint) && !may_have(joint));
        }
        unknown.first().map_or(Ok(()), |joint| Err(error!(NotFound, "{} has no joint {joint}", self.name)))
    }
}

impl<'a> JointTrack<'a> {
    /// As they are stored.
    pub fn settings(self) -> Settings {
        self.entity.settings(self.name)
    }

    /// The entity's rig, if this is its track.
    pub fn rig(self) -> Option<&'a Rig> {
        self.entity.rig.as_deref().filter(|_| self.name == RIG_TRACK)
    }

    /// Ascending.
    pub fn channel_tracks(self) -> impl Iterator<Item = (ChannelId, &'a Keys)> {
        let is_ours =
            move |name: &str| name.strip_prefix(self.name).is_some_and(|it| it.starts_with(SEPARATOR));
        let tracks = self.entity.tracks().after(self.name).take_while(move |(name, _)| is_ours(name));
        tracks.filter_map(|(name, track)| Some((ChannelId::of_track(name)?, &track.keys)))
    }

    #[inline]
    pub fn has_channel_tracks(self) -> bool {
        self.entity.has_channel_tracks() && self.channel_tracks().next().is_some()
    }

    /// Whether every key is a pose of the same shape, so that the track plays and is edited like any other.
    pub fn is_plain(self) -> bool {
        !self.has_channel_tracks() && (self.poses.is_empty() || self.poses.common_shape().is_some())
    }

    /// Every channel that a pose or a channel track holds.
    pub fn channel_ids(self) -> BTreeSet<ChannelId> {
        let in_poses =
            self.poses.paths().into_iter().filter_map(|(path, shape)| self.channel_at(&shape, path));
        in_poses.chain(self.channel_tracks().map(|(id, _)| id)).collect()
    }

    /// Those of some joints. No name is made for any other.
    pub fn channels_of_joints(self, joints: &BTreeSet<Field<'_>>) -> BTreeSet<ChannelId> {
        let mut ids = BTreeSet::from_iter(joints.iter().flat_map(|&joint| self.channel_tracks_of(joint)));
        if let Some((shape, pose)) = self.poses.common_shape().zip(self.poses.at_or_after(Frame::MIN)) {
            for (joint, parts) in pose.value.view().entries().filter(|(joint, _)| joints.contains(joint)) {
                ids.extend(
                    parts.entries().filter_map(|(part, _)| self.channel_at(shape, Path::new(joint, part))),
                );
            }
        } else {
            for (path, shape) in self.poses.paths() {
                if shape.fields(path).is_some_and(|(joint, _)| joints.contains(&joint)) {
                    ids.extend(self.channel_at(&shape, path));
                }
            }
        }
        ids
    }

    /// The channels of one joint that have channel tracks.
    fn channel_tracks_of(self, joint: Field<'_>) -> Vec<ChannelId> {
        let Some(partless) = ChannelId::new(self.name, joint, "") else { return Vec::new() };
        let prefix: &str = partless.name();
        let names = self.entity.tracks().after(prefix.trim_end_matches(SEPARATOR)).map(|(name, _)| name);
        names.take_while(|name| name.starts_with(prefix)).filter_map(ChannelId::of_track).collect()
    }

    /// Whether the track has any channel besides these.
    pub fn has_other_channels(self, ids: &BTreeSet<ChannelId>) -> bool {
        let paths = BTreeSet::from_iter(ids.iter().map(ChannelId::path));
        self.channel_tracks().any(|(id, _)| !ids.contains(&id))
            || self.pose_paths().iter().any(|path| !paths.contains(path))
    }

    /// Every path that a pose holds.
    pub(super) fn pose_paths(self) -> Vec<Path> {
        match self.poses.common_shape() {
            Some(shape) => shape.paths().collect(),
            None => self.poses.paths().into_iter().map(|(path, _)| path).collect(),
        }
    }

    /// The channel that a pose of some shape has at a path.
    pub(super) fn channel_at(self, shape: &Shape, path: Path) -> Option<ChannelId> {
        let (joint, Field::Str(part)) = shape.fields(path)? else { return None };
        ChannelId::new(self.name, joint, str::from_utf8(part).ok()?)
    }

    pub fn channel(self, id: &ChannelId) -> Channel<'a> {
        Channel { poses: self.poses, own: self.entity.keys(id.name()), path: id.path() }
    }

    /// A plain track that plays as a channel does over some frames: the finite keys there, and those that shape the curve.
    pub fn excerpt(self, channel: Channel<'_>, frames: RangeInclusive<Frame>) -> Track {
        let (from, to) = (frames.start().saturating_sub(1), frames.end().saturating_add(1));
        let margin = if self.blend == Blend::Cubic { 2 } else { 1 };
        let mut starts = vec![(from, Side::Before), (to, Side::After)];
        if self.looped && self.blend == Blend::Cubic {
            starts.extend([(Frame::MIN, Side::After), (Frame::MAX, Side::Before)]);
        }
        let around =
            starts.into_iter().flat_map(|(frame, side)| channel.walk_finite(frame, side).take(margin));
        let within =
            channel.walk_finite(*frames.start(), Side::After).take_while(|it| it.key.frame <= *frames.end());
        let keys: BTreeMap<_, _> = within.chain(around).map(|it| (it.key.frame, it)).collect();
        let keys = Keys::from_sorted(keys.into_values().map(|found| found.to_key()).collect());
        Track { blend: self.blend, looped: self.looped, per_joint: false, keys }
    }

    /// The frames in a range on which a channel has a key, ascending.
    pub fn frames(self, frames: RangeInclusive<Frame>) -> impl Iterator<Item = Frame> + use<'a> {
        self.rows(frames.into_inner(), Side::After, None).map(|keys| keys[0].frame)
    }

    /// What both layers hold on a frame.
    pub fn keys_at(self, frame: Frame) -> FrameKeys {
        let channels = self.channel_tracks().filter_map(|(id, keys)| Some((id, keys.get(frame)?.clone())));
        FrameKeys { pose: self.poses.get(frame).cloned(), channels: channels.collect() }
    }

    /// As [`Self::keys_at`], but it may leave out the channels that a new pose lacks, and so costs no more than that pose.
    pub fn keys_under(self, frame: Frame, pose: &Value) -> FrameKeys {
        if self.entity.channel_track_count() <= pose.shape().paths().len() {
            return self.keys_at(frame);
        }
        let own = |id: ChannelId| self.entity.key(id.name(), frame).cloned().map(|key| (id, key));
        FrameKeys {
            pose: self.poses.get(frame).cloned(),
            channels: self.channels_of(pose).filter_map(own).collect(),
        }
    }
}
