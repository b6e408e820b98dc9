//! Applies an operation on a selection to the channels of a per-joint track, each as if it were a track of its own.
//!
//! Unless the selection leaves out joints, the poses are edited like the keys of any track. That is right for a channel
//! that every pose holds and that has no channel track, so only the others are worked out here.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Frames, Fuel, KeyOp, Selection};
use crate::error::{Result, ensure};
use crate::model::block::{Frame, Keys};
use crate::model::scene::{
    Channel, ChannelId, ChannelKey, Entity, JointId, JointTrack, Put, Scope, Track, visible_name,
};
use crate::model::value::{Field, Transform};
use crate::name::{Name, PlayerId};

/// What an operation has to do on one per-joint track, besides editing its poses.
pub(super) struct JointPlan<'a> {
    pub track: JointTrack<'a>,
    /// Whether the poses are edited as the keys of any track are.
    scope: Scope,
    /// Whether even a pose that is left unused stays.
    keeps_poses: bool,
    channels: Vec<ChannelId>,
}

impl<'a> JointPlan<'a> {
    /// One for each per-joint track of a selection. With a `widest` of [`Scope::Joints`], no pose is written.
    pub fn all(
        op: &KeyOp,
        entity: &'a Entity,
        selection: &Selection,
        widest: Scope,
        fuel: &mut Fuel,
    ) -> Result<Vec<Self>> {
        if selection.joints.is_none() && !entity.may_have_joints() {
            return Ok(Vec::new());
        }
        check_selection(entity, selection, fuel)?;
        let is_named = |name: &Name| selection.tracks.as_ref().is_none_or(|names| names.contains(name));
        let tracks =
            entity.visible_tracks().filter_map(|track| track.joints.filter(|_| is_named(track.name)));
        tracks.map(|track| Self::new(op, track, selection.joints.as_deref(), widest, fuel)).collect()
    }

    fn new(
        op: &KeyOp,
        track: JointTrack<'a>,
        named: Option<&[JointId]>,
        widest: Scope,
        fuel: &mut Fuel,
    ) -> Result<Self> {
        let transform = if let KeyOp::Offset(transform) = op { Some(transform) } else { None };
        let joints: Option<BTreeSet<_>> = match (named, track.rig()) {
            (Some(named), _) => Some(named.iter().map(JointId::field).collect()),
            // Every other joint follows its parent, so this moves the body as a whole.
            (None, Some(rig)) if transform.is_some_and(|transform| transform.fields.is_none()) => {
                let roots = rig.joints().iter().filter(|joint| joint.parent.is_none());
                Some(roots.map(|joint| Field::from(&*joint.name)).collect())
            }
            (None, _) => None,
        };
        let keeps_poses = widest == Scope::Joints;
        let of_joints = match joints.map(|joints| track.channels_of_joints(&joints)) {
            chosen if keeps_poses => Some(chosen.unwrap_or_else(|| track.channel_ids())),
            // To name every keyed joint is to name none, which keeps the poses whole. An offset is the exception,
            // since it takes other parts when it is given joints.
            chosen => {
                chosen.filter(|it| it.is_empty() || transform.is_some() || track.has_other_channels(it))
            }
        };
        let scope = if of_joints.is_some() { Scope::Joints } else { Scope::Whole };
        let mut channels = match of_joints {
            Some(chosen) => Vec::from_iter(chosen),
            // Its keys and tombstones are deleted as they are stored.
            None if matches!(op, KeyOp::Delete) => Vec::new(),
            None => irregular_channels(track, fuel)?,
        };
        channels.retain(|id| transform.is_none_or(|transform| moves(transform, track, id.part())));
        fuel.burn(channels.len() as u64)?;
        Ok(Self { track, scope, keeps_poses, channels })
    }

    /// Whether a stored track is left to this, rather than edited like any other.
    pub fn takes(&self, op: &KeyOp, stored: &str) -> bool {
        let is_channel = stored != self.track.name && !matches!(op, KeyOp::Delete);
        visible_name(stored) == self.track.name && (self.scope == Scope::Joints || is_channel)
    }

    /// Whether no channel is left to the poses. Only then may a pose have lost all its keys to tombstones.
    pub fn has_every_channel(&self) -> bool {
        let paths = BTreeSet::from_iter(self.channels.iter().map(ChannelId::path));
        // A channel that is left to the poses is in each of them, so any one will tell.
        let first = self.track.poses.at_or_after(Frame::MIN).filter(|_| !paths.is_empty());
        first.is_some_and(|pose| pose.value.shape().paths().all(|path| paths.contains(&path)))
    }

    /// The frames of the selected keys of the channels that are worked out here.
    pub fn frames(&self, selected: &Frames, fuel: &mut Fuel) -> Result<BTreeSet<Frame>> {
        let mut frames = BTreeSet::new();
        for id in &self.channels {
            frames.extend(pick(self.track.channel(id), selected, fuel)?.iter().map(|found| found.key.frame));
        }
        Ok(frames)
    }

    /// `of_poses` are the writes to the poses. `plan` gives the writes for a plain track, with all its selected keys.
    pub fn puts(
        &self,
        (op, selected, author): (&KeyOp, &Frames, &PlayerId),
        of_poses: &[Put],
        fuel: &mut Fuel,
        mut plan: impl FnMut(&Name, &Track, &[Frame], &mut Fuel) -> Result<Vec<Put>>,
    ) -> Result<Vec<Put>> {
        let (mut planned, mut in_use) = (Vec::with_capacity(self.channels.len()), BTreeSet::new());
        for id in &self.channels {
            let channel = self.track.channel(id);
            let picked = pick(channel, selected, fuel)?;
            let frames = Vec::from_iter(picked.iter().map(|found| found.key.frame));
            let alone = match (op, frames.first().zip(frames.last())) {
                // Each pass reaches one frame further.
                (&KeyOp::Smooth { passes, .. }, Some((first, last))) => {
                    let reach = first.saturating_sub_unsigned(passes)..=last.saturating_add_unsigned(passes);
                    channel.range(reach.clone()).try_for_each(|_| fuel.burn(1))?;
                    self.track.excerpt(channel, reach)
                }
                _ => Track::new(
                    self.track.blend,
                    Keys::from_sorted(picked.iter().map(|it| it.to_key()).collect()),
                ),
            };
            let writes = plan(id.name(), &alone, &frames, fuel)?;
            let changes: BTreeMap<_, _> = writes.into_iter().map(|put| (put.frame, put.key)).collect();
            if self.scope == Scope::Joints {
                for found in picked.into_iter().filter(|it| channel.own.get(it.key.frame).is_none()) {
                    if changes.get(&found.key.frame).is_none_or(|new| *new == Some(found.to_key())) {
                        in_use.insert(found.key.frame);
                    }
                }
            }
            planned.push((id, channel, changes));
        }

        let spent = self.spent_poses(selected, &in_use, fuel)?;
        let of_poses = if self.scope == Scope::Whole { of_poses } else { &spent };
        let (mut poses, mut puts) = (self.track.poses.clone(), Vec::new());
        if !self.channels.is_empty() {
            of_poses.iter().for_each(|put| _ = poses.put(put.frame, put.key.clone()));
        }
        let mut edited = self.track;
        edited.poses = &poses;
        for (id, channel, changes) in planned {
            // Where a pose is written, the channel keeps what it had unless the operation says otherwise.
            fuel.burn(of_poses.len() as u64)?;
            let kept = of_poses.iter().map(|put| (put.frame, channel.get(put.frame).map(ChannelKey::to_key)));
            let mut keys: BTreeMap<_, _> = kept.collect();
            keys.extend(changes);
            puts.extend(edited.puts([(id.clone(), keys)].into(), Scope::Joints, author)?);
        }
        puts.extend(spent);
        Ok(puts)
    }

    /// The writes that remove each selected pose that would be left unused: it holds only selected channels, and its
    /// frame is not among those `in_use`, where one of them keeps the pose's key.
    fn spent_poses(&self, selected: &Frames, in_use: &BTreeSet<Frame>, fuel: &mut Fuel) -> Result<Vec<Put>> {
        let Some(first) = self.channels.first().filter(|_| self.scope == Scope::Joints && !self.keeps_poses)
        else {
            return Ok(Vec::new());
        };
        let (paths, poses) =
            (BTreeSet::from_iter(self.channels.iter().map(ChannelId::path)), self.track.poses);
        let candidates: Vec<_> = match selected {
            Frames::Range(from, to) => {
                poses.range(*from..=*to).map(|pose| fuel.burn(1).map(|()| pose)).collect::<Result<_>>()?
            }
            Frames::List(listed) => {
                BTreeSet::from_iter(listed).into_iter().filter_map(|&frame| poses.get(frame)).collect()
            }
        };
        let spent = candidates
            .into_iter()
            .filter(|pose| !in_use.contains(&pose.frame))
            .filter(|pose| pose.value.shape().paths().all(|path| paths.contains(&path)));
        let track = first.name().visible();
        Ok(spent.map(|pose| Put { track: track.clone(), frame: pose.frame, key: None }).collect())
    }
}

/// Refuses a selection of joints that could only be a mistake.
pub(super) fn check_selection(entity: &Entity, selection: &Selection, fuel: &mut Fuel) -> Result<()> {
    let (Some(joints), what) = (&selection.joints, &entity.name) else { return Ok(()) };
    fuel.burn(joints.len() as u64 / 8)?;
    for track in selection.tracks.iter().flatten().filter_map(|name| entity.visible_track(name)) {
        ensure!(track.joints.is_some(), Conflict, "the {} track of {what} is not per-joint", track.name);
    }
    entity.check_joints(joints, selection.tracks.as_deref())
}

/// The channels that have a channel track, or that some pose lacks.
fn irregular_channels(track: JointTrack<'_>, fuel: &mut Fuel) -> Result<Vec<ChannelId>> {
    let mut channels: BTreeSet<_> = track.channel_tracks().map(|(id, _)| id).collect();
    if track.poses.common_shape().is_none() {
        fuel.burn(track.poses.len() as u64 / 16)?;
        let shapes: HashMap<_, _> =
            track.poses.iter().map(|key| key.value.shape()).map(|it| (it.hash(), it)).collect();
        for id in track.channel_ids() {
            fuel.burn(shapes.len() as u64 / 16)?;
            let path = id.path();
            channels.extend(shapes.values().any(|shape| shape.find(path).is_none()).then_some(id));
        }
    }
    Ok(channels.into_iter().collect())
}

fn moves(transform: &Transform, track: JointTrack<'_>, part: &str) -> bool {
    let is_default = transform.fields.is_none() && track.rig().is_some();
    transform.changes(part.into()) || (is_default && part != "scale")
}

/// A channel's selected keys, ascending.
fn pick<'a>(channel: Channel<'a>, frames: &Frames, fuel: &mut Fuel) -> Result<Vec<ChannelKey<'a>>> {
    match frames {
        Frames::Range(from, to) => {
            channel.range(*from..=*to).map(|found| fuel.burn(1).map(|()| found)).collect()
        }
        Frames::List(listed) => {
            fuel.burn(listed.len() as u64)?;
            Ok(BTreeSet::from_iter(listed).into_iter().filter_map(|&frame| channel.get(frame)).collect())
        }
    }
}
