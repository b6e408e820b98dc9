//! Samples all the joints of a rig into a flat array.

use std::cell::Cell;

use glam::{Mat3A, Quat, Vec3A};

use super::Space;
use super::blend::{Form, Joints};
use super::channel_copy::{ChannelCopy, CopyCurve, Player};
use super::curve::{Cubic, Line};
use super::sample::{KeyList, floor};
use crate::model::block::Keys;
use crate::model::scene::{
    Blend, Channel, ChannelId, Entity, JointPose, PARTS, RIG_TRACK, Rig, Track, visible_name,
};
use crate::model::value::{Field, Kind, Path, Slot, Slots, Value};
use crate::name::Name;
use crate::prefetch::prefetch;

/// How many floats a joint's pose is: three of position, four of rotation and three of scale.
pub const JOINT_FLOATS: usize = 10;

/// Where each of [`PARTS`] begins among those.
const OFFSETS: [usize; 3] = [0, 3, 7];

/// How many keys one sample may copy. Until a channel's copy is whole, its keys are read where they are.
const COPY_BUDGET: usize = 1024;

/// What is worth keeping from one sample of a rig to the next.
///
/// It shares nothing with the entity. Each field is checked against a hash of what it was worked out from, so it can
/// serve any entity, and an edit outdates only what it touched.
#[derive(Clone, Debug, Default)]
pub struct RigSampler {
    /// The hash of the rig that `rest` and `parts` are for.
    rig: Option<u128>,
    rest: Vec<f32>,
    /// Three for each joint.
    parts: Vec<Part>,

    /// The hash of the tracks that the next four are for.
    tracks: Option<u128>,
    /// Where the rig's track is among them.
    position: Option<usize>,
    /// The names of its channel tracks, which follow it.
    channel_tracks: Vec<Name>,
    /// The places among `parts` of those that may need a search of their own: each that has a channel track and,
    /// if the poses differ in shape, each that a pose holds.
    loose: Vec<usize>,
    /// One for each part, unless none has been loose. `None` if the sampler makes no copies.
    copies: Option<Vec<ChannelCopy>>,

    /// The hash of the shape of pose that the next two and [`Part::has_slot`] are for.
    shape: Option<u128>,
    slots: Slots,
    unslotted: Unslotted,

    /// Each joint's axes in model space.
    axes: Vec<Mat3A>,
}

/// The parts that a shape of pose leaves out. The first two cases spare reading the rest pose.
#[derive(Clone, Copy, Debug, Default)]
enum Unslotted {
    None,
    /// Only scales that are 1 at rest.
    UnitScales,
    #[default]
    Other,
}

/// One part of one joint.
#[derive(Clone, Copy, Debug)]
struct Part {
    path: Path,
    /// Its first float.
    place: u32,
    /// Its place among the channel tracks.
    track: Option<u32>,
    is_rotation: bool,
    has_slot: bool,
}

impl Part {
    fn takes(&self, kind: Kind) -> bool {
        if self.is_rotation { matches!(kind, Kind::Angle | Kind::Quat) } else { kind == Kind::Vector }
    }

    /// `position` is that of the rig's track, whose keys are `poses`.
    fn channel<'a>(&self, entity: &'a Entity, position: usize, poses: &'a Keys) -> Channel<'a> {
        let own = self.track.and_then(|track| entity.tracks().get(position + 1 + track as usize));
        Channel { poses, own: own.map_or(Keys::none(), |(_, own)| &own.keys), path: self.path }
    }
}

impl RigSampler {
    /// One that copies the keys of loose parts, which repays a caller who keeps to one entity.
    pub fn with_copies() -> Self {
        Self { copies: Some(Vec::new()), ..Self::default() }
    }

    /// `out` has room for exactly the rig's joints.
    #[inline]
    pub fn sample(&mut self, entity: &Entity, rig: &Rig, frame: f64, space: Space, out: &mut [f32]) {
        prefetch(self.slots.all());
        if self.rig != Some(rig.hash()) {
            self.bind_rig(rig);
        }
        let mut budget = COPY_BUDGET;
        if self.tracks != Some(entity.tracks_hash()) {
            self.bind_tracks(rig, entity);
            // What was just edited will likely be edited again.
            budget = 0;
        }
        if let Some((_, track)) = self.position.and_then(|position| entity.tracks().get(position)) {
            let has_slots = self.sample_poses(track, frame, out);
            match track.blend {
                _ if self.loose.is_empty() => {}
                Blend::Cubic => self.sample_loose::<Cubic, 4>(entity, track, frame, has_slots, budget, out),
                _ => self.sample_loose::<Line, 2>(entity, track, frame, has_slots, budget, out),
            }
        } else {
            out.copy_from_slice(&self.rest);
        }
        if space == Space::Model {
            self.move_to_model_space(rig, out.as_chunks_mut().0);
        }
    }

    #[cold]
    fn bind_rig(&mut self, rig: &Rig) {
        self.rest.clear();
        self.parts.clear();
        for joint in rig.joints() {
            self.parts.extend(PARTS.into_iter().zip(OFFSETS).map(|(part, offset)| Part {
                path: Path::new(Field::from(&*joint.name), part.into()),
                place: (self.rest.len() + offset) as u32,
                track: None,
                is_rotation: part == "rotation",
                has_slot: false,
            }));
            let mut rest = <[f32; JOINT_FLOATS]>::from(joint.rest);
            Joints::write(Kind::Quat, bytemuck::cast_slice(&joint.rest.rotation), &mut rest[OFFSETS[1]..]);
            self.rest.extend(rest);
        }
        self.channel_tracks.clear();
        self.copies.iter_mut().for_each(Vec::clear);
        (self.rig, self.tracks, self.shape) = (Some(rig.hash()), None, None);
    }

    #[cold]
    fn bind_tracks(&mut self, rig: &Rig, entity: &Entity) {
        (self.tracks, self.position) = (Some(entity.tracks_hash()), entity.tracks().position(RIG_TRACK));
        self.bind_names(rig, entity);
        self.loose.clear();
        let Some((position, track)) = self.position.zip(entity.track(RIG_TRACK)) else { return };
        let poses = &track.keys;
        let is_mixed = !poses.is_empty() && poses.common_shape().is_none();
        let is_loose = |part: &Part| part.track.is_some() || is_mixed && poses.holds(part.path);
        self.loose.extend((0..self.parts.len()).filter(|&at| is_loose(&self.parts[at])));
        if let Some(copies) = self.copies.as_mut().filter(|_| !self.loose.is_empty()) {
            copies.resize_with(self.parts.len(), ChannelCopy::default);
            for &at in &self.loose {
                copies[at].follow(self.parts[at].channel(entity, position, poses), track.looped);
            }
        }
    }

    /// Matches the channel tracks to parts, unless they are the same as before.
    fn bind_names(&mut self, rig: &Rig, entity: &Entity) {
        let names = || entity.tracks().after(RIG_TRACK).map(|(name, _)| name);
        let (mut later, is_ours) = (names(), |name: &&Name| visible_name(name) == RIG_TRACK);
        let are_kept = self.channel_tracks.iter().all(|known| later.next() == Some(known));
        if are_kept && later.next().filter(is_ours).is_none() {
            return;
        }
        let part_of = |name| {
            let id = ChannelId::of_track(name)?;
            let Field::Str(joint) = id.joint() else { return None };
            let joint = rig.find(str::from_utf8(joint).ok()?)?;
            Some(PARTS.len() * joint + PARTS.iter().position(|&part| part == id.part())?)
        };
        self.channel_tracks.clear();
        self.channel_tracks.extend(names().take_while(is_ours).cloned());
        self.parts.iter_mut().for_each(|part| part.track = None);
        for (track, name) in (0..).zip(&self.channel_tracks) {
            if let Some(part) = part_of(name) {
                self.parts[part].track = Some(track);
            }
        }
        self.shape = None;
    }

    #[cold]
    fn bind_shape(&mut self, pose: &Value) {
        for part in &mut self.parts {
            part.has_slot =
                part.track.is_none() && pose.at(part.path).is_some_and(|found| part.takes(found.kind()));
        }
        self.slots.assign(self.parts.iter().filter(|part| part.has_slot).filter_map(|part| {
            let found = pose.at(part.path)?;
            Some((found.kind(), Slot { word: found.word() as u32, float: part.place }))
        }));
        let mut left =
            self.parts.iter().filter(|part| !part.has_slot).map(|part| part.place as usize).peekable();
        let is_unit_scale = |at: usize| at % JOINT_FLOATS == OFFSETS[2] && self.rest[at..at + 3] == [1.0; 3];
        self.unslotted = if left.peek().is_none() {
            Unslotted::None
        } else if left.all(is_unit_scale) {
            Unslotted::UnitScales
        } else {
            Unslotted::Other
        };
        self.shape = Some(pose.shape().hash());
    }

    /// Blends the poses about the moment, and says so, if they have one shape. Then they are the nearest keys of every
    /// part that they hold, unless it has a channel track. Every other part is put at rest.
    #[inline(always)]
    fn sample_poses(&mut self, track: &Track, frame: f64, out: &mut [f32]) -> bool {
        let span = match track.span(frame) {
            Some(span) if span.has_one_shape() => span,
            _ => {
                out.copy_from_slice(&self.rest);
                return false;
            }
        };
        let pose = &span.start().value;
        if self.shape != Some(pose.shape().hash()) {
            self.bind_shape(pose);
        }
        match self.unslotted {
            Unslotted::None => {}
            Unslotted::UnitScales => {
                out.as_chunks_mut::<JOINT_FLOATS>()
                    .0
                    .iter_mut()
                    .for_each(|joint| joint[OFFSETS[2]..].fill(1.0));
            }
            Unslotted::Other => out.copy_from_slice(&self.rest),
        }
        span.write::<Joints>(&self.slots, track.keys.has_unit_quats(), out);
        true
    }

    #[inline(never)]
    fn sample_loose<C: CopyCurve<N>, const N: usize>(
        &mut self,
        entity: &Entity,
        track: &Track,
        frame: f64,
        has_slots: bool,
        mut budget: usize,
        out: &mut [f32],
    ) {
        let (position, copies) =
            (self.position.unwrap_or_default(), self.copies.as_deref_mut().unwrap_or_default());
        let mut player = Player::<C, N>::new(track.blend, frame);
        if !copies.is_empty() {
            let whole_frame = floor(frame);
            self.loose.iter().for_each(|&at| copies[at].seek(whole_frame));
        }
        for &at in &self.loose {
            let part = &self.parts[at];
            if has_slots && part.has_slot {
                continue;
            }
            match copies.get_mut(at) {
                Some(copy) if copy.is_whole() && track.blend != Blend::Event => {
                    player.write(copy, part.is_rotation, part.place as usize, out);
                }
                copy => {
                    let channel = part.channel(entity, position, &track.keys);
                    copy.into_iter().for_each(|copy| copy.extend(channel, part.is_rotation, &mut budget));
                    sample_in_place(part, channel, track, frame, out);
                }
            }
        }
        player.finish(out);
    }

    /// As [`Rig::to_model_space`].
    fn move_to_model_space(&mut self, rig: &Rig, poses: &mut [[f32; JOINT_FLOATS]]) {
        let read = |pose: &[f32; JOINT_FLOATS]| {
            (
                Vec3A::from_slice(pose),
                Quat::from_slice(&pose[OFFSETS[1]..]),
                Vec3A::from_slice(&pose[OFFSETS[2]..]),
            )
        };
        self.axes.resize(poses.len(), Mat3A::IDENTITY);
        for &joint in rig.parents_first() {
            let (position, rotation, scale) = read(&poses[joint]);
            let mut axes = Mat3A::from_quat(rotation).mul_diagonal_scale(scale.into());
            if let Some(parent) = rig.joints()[joint].parent {
                let (origin, turn, size) = read(&poses[parent]);
                let pose = &mut poses[joint];
                (origin + self.axes[parent] * position).write_to_slice(pose);
                (turn * rotation).write_to_slice(&mut pose[OFFSETS[1]..]);
                (size * scale).write_to_slice(&mut pose[OFFSETS[2]..]);
                axes = self.axes[parent] * axes;
            }
            self.axes[joint] = axes;
        }
    }
}

#[inline(never)]
fn sample_in_place(part: &Part, channel: Channel<'_>, track: &Track, frame: f64, out: &mut [f32]) {
    if let Some(span) = channel.span(track.settings(), frame).filter(|span| part.takes(span.kind())) {
        span.write::<Joints>(&mut out[part.place as usize..]);
    }
}

thread_local! {
    static LAST_USED: Cell<RigSampler> = Cell::default();
}

impl Entity {
    /// As [`Self::sample_pose`], for playback by a caller who keeps no sampler.
    pub fn play_pose(&self, frame: f64, space: Space) -> Vec<(&Name, JointPose)> {
        let Some(rig) = &self.rig else { return Vec::new() };
        let mut floats = vec![[0.0; JOINT_FLOATS]; rig.joints().len()];
        let mut sampler = LAST_USED.try_with(Cell::take).unwrap_or_default();
        sampler.sample(self, rig, frame, space, floats.as_flattened_mut());
        _ = LAST_USED.try_with(|kept| kept.set(sampler));
        rig.joints().iter().zip(floats).map(|(joint, floats)| (&joint.name, floats.into())).collect()
    }
}

impl From<JointPose> for [f32; JOINT_FLOATS] {
    fn from(
        JointPose { position: [px, py, pz], rotation: [x, y, z, w], scale: [sx, sy, sz] }: JointPose,
    ) -> Self {
        [px, py, pz, x, y, z, w, sx, sy, sz]
    }
}

impl From<[f32; JOINT_FLOATS]> for JointPose {
    fn from([px, py, pz, x, y, z, w, sx, sy, sz]: [f32; JOINT_FLOATS]) -> Self {
        Self { position: [px, py, pz], rotation: [x, y, z, w], scale: [sx, sy, sz] }
    }
}
