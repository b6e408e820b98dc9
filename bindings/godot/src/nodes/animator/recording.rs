//! Makes keys of a target's poses.

use godot::prelude::*;
use keystage::{Ease, EntityId, Frame, JointPose, Name, Player, RequestId, Result, Value};

use super::target::{PARTS, Target};
use crate::values::{unit_quaternion, xyzw};

/// After a hitch, at most this many of the frames that it passed get keys.
const MAX_KEYS_AT_ONCE: Frame = 120;

/// The poses of some bones, or of a `Node3D`, at one moment.
#[derive(Clone)]
pub struct Capture {
    /// Empty for a `Node3D`.
    bones: Vec<(i32, Name)>,
    poses: Vec<JointPose>,
}

/// A take in progress.
pub struct Recording {
    last: Capture,
    last_frame: f64,
}

impl Capture {
    /// With no names it takes every bone.
    pub fn new(target: &Target, names: &PackedStringArray) -> Result<Self> {
        Ok(Self::of(target, target.bones(names)?))
    }

    fn of(target: &Target, bones: Vec<(i32, Name)>) -> Self {
        let poses = match target.is_skeleton() {
            true => bones.iter().map(|(bone, _)| target.pose(*bone)).collect(),
            false => vec![target.pose(0)],
        };
        Self { bones, poses }
    }

    pub fn key(&self, player: &mut Player<'_>, entity: EntityId, frame: Frame) -> Result<RequestId> {
        let parts = |pose: &JointPose| {
            PARTS.into_iter().zip([
                Value::vector(pose.position),
                Value::quat(pose.rotation),
                Value::vector(pose.scale),
            ])
        };
        if let ([], [pose]) = (&self.bones[..], &self.poses[..]) {
            return player.set_pose(entity, frame, parts(pose), Ease::default());
        }
        let joints = self
            .bones
            .iter()
            .zip(&self.poses)
            .map(|((_, name), pose)| Ok((&**name, Value::table(parts(pose))?)));
        player.set_joints(entity, frame, Value::table(joints.collect::<Result<Vec<_>>>()?)?, Ease::default())
    }

    fn blend(&self, later: &Self, share: f32) -> Self {
        let lerp =
            |from: [f32; 3], to| Vector3::from_array(from).lerp(Vector3::from_array(to), share).to_array();
        let pose = |(from, to): (&JointPose, &JointPose)| match from == to {
            true => *from,
            false => JointPose {
                position: lerp(from.position, to.position),
                rotation: xyzw(unit_quaternion(from.rotation).slerp(unit_quaternion(to.rotation), share)),
                scale: lerp(from.scale, to.scale),
            },
        };
        Self { bones: self.bones.clone(), poses: self.poses.iter().zip(&later.poses).map(pose).collect() }
    }
}

impl Recording {
    pub fn new(first: Capture, frame: Frame) -> Self {
        Self { last: first, last_frame: frame.into() }
    }

    /// A `Node3D` counts as bone 0.
    pub fn bones(&self) -> Vec<i32> {
        if self.last.bones.is_empty() {
            vec![0]
        } else {
            self.last.bones.iter().map(|(bone, _)| *bone).collect()
        }
    }

    /// The poses at the whole frames that have passed. The game's frames fall between those, so each is blended from
    /// the two about it: the nearest would make steady motion stutter.
    pub fn advance(&mut self, target: &Target, frame: f64) -> Vec<(Frame, Capture)> {
        let now = Capture::of(target, self.last.bones.clone());
        let (before, from) =
            (std::mem::replace(&mut self.last, now), std::mem::replace(&mut self.last_frame, frame));
        let last = frame.floor() as Frame;
        let first = (from.floor() as Frame).max(last.saturating_sub(MAX_KEYS_AT_ONCE)).saturating_add(1);
        let key = |at| (at, before.blend(&self.last, ((f64::from(at) - from) / (frame - from)) as f32));
        (first..=last).filter(|&at| f64::from(at) > from).map(key).collect()
    }
}
