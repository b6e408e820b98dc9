//! Poses a target from a sampler.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use keystage::{
    Code, EntityId, JOINT_FLOATS, JointPose, Name, RIG_TRACK, Result, Sampler, SamplerOptions, Session,
};

use super::target::{PARTS, Target};

/// Where each of [`PARTS`] is among a joint's floats.
const JOINT_PARTS: [Range<usize>; 3] = [0..3, 3..7, 7..10];

/// It sets only what differs from its last sample. That saves most calls, and leaves alone a bone that a player is posing.
pub struct Drawing {
    pub entity: EntityId,
    /// Whether the next draw must set every part.
    is_forgotten: Cell<bool>,
    playback: RefCell<Playback>,
}

struct Playback {
    entity: EntityId,
    sampler: Sampler,
    floats: Vec<f32>,
    /// The last sample, and its layout. There is none if every part must be set.
    drawn: Vec<f32>,
    layout: Option<u64>,
    /// Each part that is sampled: its bone, its place in [`PARTS`], and its floats.
    channels: Vec<(i32, usize, Range<usize>)>,
    /// The pose that a skeleton's scene gave it, which it keeps until its entity has had a key.
    scene_pose: Option<Vec<JointPose>>,
}

impl Drawing {
    pub fn new(entity: EntityId, target: &Target) -> Self {
        let skip_joints = !target.is_skeleton();
        let tracks = PARTS.iter().filter(|_| skip_joints).flat_map(|part| Name::new(part)).collect();
        let sampler =
            Sampler::new(entity, SamplerOptions { skip_joints, tracks, ..SamplerOptions::default() });
        let (floats, drawn, channels) = Default::default();
        let scene_pose = target.is_skeleton().then(|| target.bone_poses());
        let playback = Playback { entity, sampler, floats, drawn, layout: None, channels, scene_pose };
        Self { entity, is_forgotten: Cell::new(true), playback: playback.into() }
    }

    /// Has the next draw set every part.
    pub fn forget(&self) {
        self.is_forgotten.set(true);
    }

    pub fn draw(&self, session: &Session, target: &Target, frame: f64, skipped_bones: &[i32]) -> Result<()> {
        let mut playback = self.playback.borrow_mut();
        if self.is_forgotten.take() {
            playback.drawn.clear();
        }
        playback.draw(session, target, frame, skipped_bones)
    }
}

impl Playback {
    fn draw(&mut self, session: &Session, target: &Target, frame: f64, skipped_bones: &[i32]) -> Result<()> {
        let layout = match self.sampler.sample(session, frame, &mut self.floats) {
            Err(error) if error.code == Code::Limit => {
                self.floats.resize(self.sampler.layout(session, frame)?.floats, 0.0);
                self.sampler.sample(session, frame, &mut self.floats)?
            }
            sampled => sampled?,
        };
        if self.layout.replace(layout.id) != Some(layout.id) {
            let channels = self.channels(session, target)?;
            if channels != self.channels {
                self.channels = channels;
                self.drawn.clear();
            }
        }
        let has_keys =
            || session.read(|reader| Ok(reader.entity(self.entity)?.entity.track(RIG_TRACK).is_some()));
        if self.scene_pose.is_none() || has_keys()? {
            // With the first key, the bones that nobody is posing leave the scene's pose.
            let unposed =
                self.scene_pose.take().map(|poses| unmoved_bones(target, &poses)).unwrap_or_default();
            target.set_parts(self.channels.iter().filter_map(|(bone, part, place)| {
                let floats = &self.floats[place.clone()];
                let is_due =
                    self.drawn.get(place.clone()) != Some(floats) || unposed.binary_search(bone).is_ok();
                (is_due && !skipped_bones.contains(bone)).then_some((*bone, *part, floats))
            }));
        }
        self.drawn.clone_from(&self.floats);
        Ok(())
    }

    /// Joints go to bones by name, so a take plays on any skeleton that has them.
    fn channels(&self, session: &Session, target: &Target) -> Result<Vec<(i32, usize, Range<usize>)>> {
        if !target.is_skeleton() {
            let channel = |(part, track)| Some((0, part, self.sampler.track_floats(track)?));
            return Ok(PARTS.into_iter().enumerate().filter_map(channel).collect());
        }
        session.read(|reader| {
            let joints = reader.entity(self.entity)?.entity.rig().map_or(&[][..], |rig| rig.joints());
            let bones = joints
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at * JOINT_FLOATS, target.find_bone(&it.name)?)));
            let parts = |(first, bone): (usize, i32)| {
                let parts = JOINT_PARTS.into_iter().enumerate();
                parts.map(move |(part, floats)| (bone, part, first + floats.start..first + floats.end))
            };
            Ok(bones.flat_map(parts).collect())
        })
    }
}

/// The bones that still have these poses, in ascending order.
fn unmoved_bones(target: &Target, poses: &[JointPose]) -> Vec<i32> {
    let pairs = target.bone_poses().into_iter().zip(poses);
    (0..).zip(pairs).filter_map(|(bone, (now, then))| (now == *then).then_some(bone)).collect()
}
