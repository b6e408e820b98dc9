//! One sampler against the 64-bit reference, while an entity is changed in every way.

use std::sync::Arc;

use fastrand::Rng;
use glam::DVec3;

use super::blend::{TOLERANCE, assert_values_agree, degrees_apart, random_turn};
use super::key;
use crate::anim::{ExactPose, JOINT_FLOATS, Sampler, Space};
use crate::model::block::Key;
use crate::model::scene::{
    Blend, ChannelId, Entity, Joint, JointPose, PARTS, RIG_TRACK, Rig, Settings, Write,
};
use crate::model::value::testing::{angle, number, quat, table, vector};
use crate::model::value::{Rotation, Value};
use crate::name::Name;

const JOINTS: [&str; 7] = ["hip", "spine", "head", "arm", "hand", "leg", "foot"];

fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

fn random_rig(rng: &mut Rng) -> Option<Arc<Rig>> {
    let mut names = JOINTS;
    rng.shuffle(&mut names);
    let count = rng.usize(4..=names.len());
    let is_scaled = rng.bool();
    let joint = |at: usize| Joint {
        name: name(names[at]),
        parent: Some(rng.usize(at + 1..=count)).filter(|&parent| parent < count),
        rest: JointPose {
            position: [1.0, rng.f32(), 0.0],
            rotation: [rng.f32(), 0.0, 0.0, 2.0],
            scale: [[1.0; 3], [1.0, 0.9, 1.1]][usize::from(is_scaled)],
        },
    };
    Some(Arc::new(Rig::new(None, (0..count).map(joint).collect()).unwrap()))
}

/// An untidy part may be of another kind, or no rotation, or not finite.
fn random_part(rng: &mut Rng, part: &str, is_tidy: bool) -> Value {
    let xyzw = random_turn(rng, 50.0).as_quat().to_array();
    match (part, if is_tidy { 0 } else { rng.u8(..12) }) {
        (_, 1) => number(1.0),
        ("position", 2) if rng.u8(..4) == 0 => vector([1.0, f32::NAN, f32::INFINITY]),
        ("rotation", 2 | 3) => angle(Rotation::Quat(xyzw).angle()),
        ("rotation", 4) => quat([0.0; 4]),
        ("rotation", 5) => quat(xyzw.map(|component| component * -3.0)),
        ("rotation", _) => quat(xyzw),
        _ => vector([(); 3].map(|()| 0.5 + rng.f32())),
    }
}

fn edit(rng: &mut Rng, entity: &mut Entity, is_tidy: bool, has_scale: bool) {
    let frame = rng.i32(0..16);
    let eased = |rng: &mut Rng, value| Key { ease_out: [0.0, 0.4][rng.usize(..2)], ..key(frame, value) };
    match rng.u8(..20) {
        0 => entity.rig = random_rig(rng),
        1 | 2 => entity.update_track(&name(RIG_TRACK), |track| {
            track.blend = [Blend::Linear, Blend::Cubic, Blend::Cubic, Blend::Step][rng.usize(..4)];
            track.looped = rng.bool();
        }),
        3..10 => {
            let is_tidy = is_tidy || rng.u8(..4) > 0;
            let parts = &PARTS[..if is_tidy { 2 + usize::from(has_scale) } else { rng.usize(1..=3) }];
            let joints = &JOINTS[..if is_tidy { 7 } else { rng.usize(1..=7) }];
            let mut joint = || table(parts.iter().map(|&part| (part, random_part(rng, part, is_tidy))));
            let pose = table(joints.iter().map(|&name| (name, joint())));
            let key = (rng.u8(..5) > 0).then(|| eased(rng, pose));
            entity.update_track(&name(RIG_TRACK), |track| track.keys.put(frame, key));
        }
        choice => {
            let part = PARTS[rng.usize(..if is_tidy { 2 } else { 3 })];
            let id = ChannelId::new(RIG_TRACK, JOINTS[rng.usize(2..5)].into(), part).unwrap();
            let value = if choice < 13 { Value::empty_table() } else { random_part(rng, part, is_tidy) };
            let key = eased(rng, value);
            entity.update_track(id.name(), |track| match choice {
                19 => track.keys = Default::default(),
                _ => _ = track.keys.put(frame, Some(key)),
            });
        }
    }
}

#[test]
fn a_sampler_follows_every_edit() {
    let mut samplers = [Space::Local, Space::Model].map(|space| (space, Sampler::new(Some(space), [])));
    let (mut floats, mut into) = ([0.0; JOINTS.len() * JOINT_FLOATS], None);
    for seed in 0..24 {
        let (mut rng, mut entity) = (Rng::with_seed(seed), Entity::new(name("hero")));
        entity.rig = random_rig(&mut rng);
        for step in 0..60 {
            edit(&mut rng, &mut entity, seed % 2 == 0, seed % 4 == 0);
            let frame = f64::from(rng.i32(-4..68)) / 4.0;
            // The first sample after an edit reads keys where they are, the second copies them, and the third plays that.
            for turn in 0..6 {
                let (space, sampler) = &mut samplers[turn % 2];
                floats.fill(f32::NAN);
                let (layout, wanted) =
                    (sampler.sample(&entity, frame, &mut floats), entity.sample_pose(frame, *space));
                assert_eq!((layout.joints, layout.floats), (wanted.len(), wanted.len() * JOINT_FLOATS));
                for (&found, wanted) in floats.as_chunks().0.iter().zip(wanted) {
                    let pose = JointPose::from(found);
                    let found = ExactPose::from(pose);
                    let is_near = |a: DVec3, b: DVec3| a.distance(b) < 2e-5 * (1.0 + b.length());
                    let agrees = is_near(found.position, wanted.position)
                        && is_near(found.scale, wanted.scale)
                        && degrees_apart(found.rotation, wanted.rotation) < TOLERANCE
                        && glam::Quat::from_array(pose.rotation).is_normalized();
                    assert!(agrees, "seed {seed}, step {step}, frame {frame}: {pose:?} is not {wanted:?}");
                }
            }
            if let Some(track) = entity.visible_track(RIG_TRACK) {
                track.sample_into(frame, &mut into);
                let wanted = track.sample(frame);
                assert_eq!(into.is_some(), wanted.is_some());
                into.iter()
                    .zip(&wanted)
                    .for_each(|(found, wanted)| assert_values_agree(found, wanted, None, 2.0));
            }
        }
    }
}

#[test]
fn partial_poses_between_whole_ones_play_as_their_channels_do() {
    let mut into = None;
    for seed in 0..24 {
        let (mut rng, mut entity) = (Rng::with_seed(seed), Entity::new(name("hero")));
        let blend = [Blend::Linear, Blend::Cubic, Blend::Step][seed as usize % 3];
        entity
            .write(Write::Settings(name(RIG_TRACK), Settings { blend, looped: rng.bool(), per_joint: true }));
        // In some, the whole poses are further apart than a search goes.
        let spacing = [3, 10, 150][rng.usize(..3)];
        for frame in 0..200 {
            let joints = if frame % spacing == 2 { &JOINTS[..] } else { &JOINTS[rng.usize(..4)..][..2] };
            let mut joint = || table(PARTS.iter().map(|&part| (part, random_part(&mut rng, part, true))));
            let pose = table(joints.iter().map(|&name| (name, joint())));
            entity.write(Write::Key(name(RIG_TRACK), key(frame, pose)));
        }
        let track = entity.visible_track(RIG_TRACK).unwrap();
        assert!(track.stored.keys.common_shape().is_none() && track.stored.keys.widest_shape().is_some());
        for frame in [-1.0, 0.5, 1.5, 2.5, 198.5, 200.0].into_iter().chain((0..20).map(|_| 200.0 * rng.f64()))
        {
            track.sample_into(frame, &mut into);
            assert_values_agree(into.as_ref().unwrap(), &track.sample(frame).unwrap(), None, 2.0);
        }
    }
}
