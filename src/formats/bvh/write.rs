//! Writes one rigged entity or take of SMH's, with a line of motion for each frame.

use std::fmt::Write;
use std::iter::zip;
use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::DVec3;

use super::losses::{Losses, list};
use super::skeleton::{Sample, Skeleton};
use crate::anim::ExactPose;
use crate::error::{Result, ensure, error};
use crate::formats::figure::{self, Figure, is_take};
use crate::formats::motion::DEFAULT_FRAME_RATE;
use crate::formats::{MotionOptions, Rendered};
use crate::heap::Buffer;
use crate::model::block::Frame;
use crate::model::scene::{Blend, Entity, JointPose, PARTS, RIG_TRACK, Rig, Scene};
use crate::model::value::Field;
use crate::progress::Progress;

/// Two keys that lie far apart make a long file. It may hold this many poses of a joint, and one more for every
/// [`BYTES_PER_POSE`] that the entity takes in memory, so that a dense take of any length can be written.
const MAX_POSES: u64 = 2 << 20;
const BYTES_PER_POSE: u64 = 8;

/// A scale this near to 1 is none.
const UNSCALED: f64 = 1e-5;

const NO_STEPS: &str = "a BVH file has no steps, so its readers will blend from each frame to the next";

/// What a file is written from.
struct Motion<'a> {
    rig: Arc<Rig>,
    /// The frames of the first key and the last.
    span: (Frame, Frame),
    /// The file's units in one of the poses'.
    unit: f64,
    /// Each joint's pose at a frame, relative to its parent.
    pose: Box<dyn Fn(f64) -> Vec<ExactPose> + 'a>,
}

/// Progress is counted in frames, each of which is sampled and then written.
pub fn write(scene: &Scene, options: &MotionOptions, progress: &Progress) -> Result<Rendered> {
    let mut warnings = Vec::new();
    let entity = choose(scene, &mut warnings)?;
    let mut losses = Losses { entity: &entity.name, warnings };
    let motion = match entity.rig.clone().filter(|_| !is_take(entity)) {
        Some(rig) => Motion::of_rig(entity, rig, options, &mut losses),
        None => Motion::of_take(entity, options, &mut losses)?,
    };
    let rig = &*motion.rig;
    let seconds = frame_rate(rig, options, &mut losses).recip() as f32;
    ensure!(seconds.is_normal(), Limit, "the frame rate of {} is too extreme for a BVH file", entity.name);
    let frames = frames(entity, &motion, &mut losses)?;
    let count = frames.clone().count();
    progress.begin(2 * count as u64);
    let samples = sample(&motion, frames, &mut losses, progress)?;
    let mut skeleton = Skeleton::new(entity, rig, &samples, &mut losses);

    let mut text = String::from("HIERARCHY\n");
    skeleton.write_hierarchy(&mut text);
    _ = writeln!(text, "MOTION\nFrames: {count}\nFrame Time: {seconds}");
    let (mut file, mut line) = (Buffer(text.into()), String::new());
    for frame in 0..count {
        skeleton.write_motion(|place| samples.get(place).map(|it| it[frame]), &mut line);
        file.put(line.as_bytes());
        line.clear();
        progress.advance(1)?;
    }
    Ok(Rendered { pieces: vec![file.0.into()], warnings: losses.warnings })
}

/// The first entity that has joints or is a take, preferring one that has keys for them, and then one with a skeleton.
fn choose<'a>(scene: &'a Scene, warnings: &mut Vec<String>) -> Result<&'a Entity> {
    let joints = |entity: &Entity| entity.rig.as_ref().map_or(0, |rig| rig.joints().len());
    let moves = |entity: &Entity| entity.has_keys(RIG_TRACK) || (is_take(entity) && entity.key_count() > 0);
    let entities = scene.by_name().map(|(_, entity)| &**entity);
    let entity = entities
        .filter(|entity| joints(entity) > 0 || is_take(entity))
        .min_by_key(|entity| (!moves(entity), is_take(entity) && joints(entity) <= 1))
        .ok_or_else(|| error!(Empty, "a BVH file needs an entity whose rig has joints, and there is none"))?;
    let others = scene.by_name().map(|(_, other)| &other.name).filter(|name| **name != entity.name);
    warnings.extend(list(others).map(|others| {
        format!(
            "a BVH file holds one entity, so {} was written and these were left out: {others}",
            entity.name
        )
    }));
    Ok(entity)
}

impl<'a> Motion<'a> {
    fn of_rig(entity: &'a Entity, rig: Arc<Rig>, options: &MotionOptions, losses: &mut Losses) -> Self {
        note_tracks(entity, &rig, losses);
        let span = entity.visible_track(RIG_TRACK).and_then(|track| track.span()).unwrap_or_default();
        let pose = Box::new(entity.pose_sampler());
        Self { rig, span, unit: options.scale.unwrap_or(1.0), pose }
    }

    fn of_take(entity: &'a Entity, options: &MotionOptions, losses: &mut Losses) -> Result<Self> {
        let mut left_out = figure::Losses::default();
        let figure = Figure::of(entity, options.scale, &mut left_out);
        losses.warnings.extend(left_out.into_warnings());
        if figure.curves().any(|(_, curve)| curve.course == figure::Course::Steps) {
            losses.note(NO_STEPS);
        }
        let rig = figure.rig(entity.rig.as_deref().and_then(Rig::frame_rate))?;
        let (span, skipped) = (figure.span().unwrap_or_default(), figure.nodes.len() - rig.joints().len());
        let pose = Box::new(move |frame| figure.pose(frame).split_off(skipped));
        Ok(Self { rig: Arc::new(rig), span, unit: 1.0, pose })
    }
}

fn note_tracks(entity: &Entity, rig: &Rig, losses: &mut Losses) {
    if entity.props.is_some() {
        losses.note("a BVH file has no place for an entity's own data (props), so it was left out");
    }
    let others = entity.visible_tracks().map(|track| track.name).filter(|name| ***name != *RIG_TRACK);
    losses.note_each("a BVH file holds only joints, so these tracks were left out", others);
    let track = entity.joint_track(RIG_TRACK);
    let strays = track.channel_ids().into_iter().filter(|id| {
        let name = if let Field::Str(name) = id.joint() { str::from_utf8(name).ok() } else { None };
        name.and_then(|name| rig.find(name)).is_none() || !PARTS.contains(&id.part())
    });
    losses.note_each("these keys are for no part of a joint of the rig, and were left out", strays);
    if track.blend == Blend::Step {
        losses.note(NO_STEPS);
    }
}

fn frame_rate(rig: &Rig, options: &MotionOptions, losses: &mut Losses) -> f64 {
    match (rig.frame_rate(), options.frame_rate) {
        (Some(own), Some(given)) if own != given => {
            losses.note(format_args!("its rig has a frame rate of {own}, so frame_rate was ignored"));
        }
        (None, None) => losses.note(format_args!(
            "its rig has no frame rate, so {DEFAULT_FRAME_RATE} was written; give frame_rate for another"
        )),
        _ => {}
    }
    rig.frame_rate().or(options.frame_rate).unwrap_or(DEFAULT_FRAME_RATE)
}

/// From frame 0, so that each key comes back on its own frame, to the last key.
fn frames(entity: &Entity, motion: &Motion<'_>, losses: &mut Losses) -> Result<RangeInclusive<Frame>> {
    let (first, last) = motion.span;
    if first < 0 {
        losses.note(format_args!("a BVH file has no negative frames, so frame {first} became its frame 0"));
    }
    let (first, joints) = (first.min(0), motion.rig.joints().len() as u64);
    let (count, most) =
        (u64::from(last.abs_diff(first)) + 1, (MAX_POSES + entity.size() / BYTES_PER_POSE) / joints);
    ensure!(
        count <= most,
        Limit,
        "{} would need {count} lines of motion, for frames {first} to {last}, and may have at most {most}",
        entity.name
    );
    Ok(first..=last)
}

/// Each joint's samples. They are worked out from model space, so that a scale still moves the joints below it.
fn sample(
    Motion { rig, unit, pose, .. }: &Motion<'_>,
    frames: RangeInclusive<Frame>,
    losses: &mut Losses,
    progress: &Progress,
) -> Result<Vec<Vec<Sample>>> {
    let joints = rig.joints();
    let mut samples = Vec::from_iter(joints.iter().map(|_| Vec::with_capacity(frames.size_hint().0)));
    let (mut is_scaled, mut is_unbounded) = (vec![false; joints.len()], vec![false; joints.len()]);
    for frame in frames {
        let mut poses = pose(frame.into());
        for (place, ExactPose { position, scale, .. }) in poses.iter_mut().enumerate() {
            is_scaled[place] |= !scale.abs_diff_eq(DVec3::ONE, UNSCALED);
            if !(position.is_finite() && scale.is_finite()) {
                let rest = ExactPose::from(joints[place].rest);
                (*position, *scale, is_unbounded[place]) = (rest.position, rest.scale, true);
            }
        }
        rig.to_model_space(&mut poses);
        for ((joint, pose), samples) in zip(zip(joints, &poses), &mut samples) {
            let parent = joint.parent.map_or(JointPose::default().into(), |parent| poses[parent]);
            let back = parent.rotation.inverse();
            let position = (back * (pose.position - parent.position) * *unit).as_vec3();
            ensure!(position.is_finite(), Limit, "joint {} is too far away on frame {frame}", joint.name);
            samples.push(Sample { position, rotation: (back * pose.rotation).as_quat() });
        }
        progress.advance(1)?;
    }
    let flagged =
        |flags: Vec<bool>| zip(joints, flags).filter(|(_, flag)| *flag).map(|(joint, _)| &joint.name);
    let loss = "a BVH file has no scale, so that of these joints only moves the joints below them";
    losses.note_each(loss, flagged(is_scaled));
    losses.note_each("these joints are at rest where their keys are not finite", flagged(is_unbounded));
    Ok(samples)
}
