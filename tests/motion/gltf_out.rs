//! glTF out. Every file goes through the validator, and three.js plays it beside Keystage.

use std::path::PathBuf;
use std::process::Command;

use keystage::file::{self, Progress};
use keystage::{
    Blend, Code, Ease, EntityId, Format, Frame, Joint, JointPose, MotionOptions, Name, Options, RIG_TRACK,
    Rig, Scene, Server, Space, TrackChange, Value,
};
use serde_json::Value as Json;

use crate::judges::{Judges, Node, Played, Pose};

const LIMB: [&str; 5] = ["hip", "upper arm", "fore.arm", "hand", "fingér"];
const EASED: Ease = Ease { ease_in: Some(0.5), ease_out: Some(0.3) };

/// A file that has passed the validator.
pub struct Export {
    pub path: PathBuf,
    pub warnings: Vec<String>,
    pub json: Json,
    _folder: tempfile::TempDir,
}

pub fn export(judges: &Judges, scene: &Scene, format: Format, options: &MotionOptions) -> Export {
    let rendered = file::encode_with(scene, format, None, options, &Progress::default()).unwrap();
    let (bytes, folder) = (rendered.pieces.concat(), tempfile::tempdir().unwrap());
    let is_binary = format == Format::Glb;
    let path = folder.path().join(if is_binary { "take.glb" } else { "take.gltf" });
    std::fs::write(&path, &bytes).unwrap();
    judges.validate(&path);
    let json = if is_binary { gltf::Glb::from_slice(&bytes).unwrap().json.into_owned() } else { bytes };
    Export {
        path,
        warnings: rendered.warnings,
        json: serde_json::from_slice(&json).unwrap(),
        _folder: folder,
    }
}

/// A node below the one that is named after an entity.
#[track_caller]
pub fn node_of<'a>(played: &'a Played, entity: &str, name: &str) -> &'a Node {
    let parent = |node: &Node| Some(&played.nodes[node.parent?]);
    let owner = |node: &'a Node| {
        std::iter::successors(parent(node), |node| parent(node)).find(|it| it.kind != "Bone")
    };
    let is_wanted = |node: &&'a Node| node.name == name && owner(node).is_some_and(|it| it.name == entity);
    played.nodes.iter().find(is_wanted).unwrap_or_else(|| panic!("{entity} has no {name}"))
}

pub fn server() -> Server {
    Server::new(&Options::new()).unwrap()
}

fn glb(scene: &Scene) -> keystage::Result<Vec<u8>> {
    Ok(file::encode(scene, Format::Glb, None, &Progress::default())?.pieces.concat())
}

/// An entity with one limb, a metre and a half long.
fn limb(server: &Server, name: &str, frame_rate: Option<f64>, change: impl Into<TrackChange>) -> EntityId {
    let joint = |(place, name): (usize, &str)| Joint {
        name: Name::new(name).unwrap(),
        parent: place.checked_sub(1),
        rest: JointPose { position: [0.1, 0.35, 0.0], rotation: [0.0, 0.6, 0.0, 0.8], scale: [1.0; 3] },
    };
    let rig = Rig::new(frame_rate, LIMB.into_iter().enumerate().map(joint).collect()).unwrap();
    let id = server.host().spawn(name).unwrap();
    server.host().set_rig(id, Some(rig)).unwrap();
    server.host().set_track(id, RIG_TRACK, change).unwrap();
    id
}

fn key_part(server: &Server, id: EntityId, frame: Frame, [joint, part]: [&str; 2], value: Value, ease: Ease) {
    let poses = Value::table([(joint, Value::table([(part, value)]).unwrap())]).unwrap();
    server.host().set_pose(id, frame, [(RIG_TRACK, poses)], ease).unwrap();
}

/// Whole poses that lie far apart, as those made by hand do.
fn key_poses(server: &Server, id: EntityId, frames: &[Frame], ease: Ease) {
    for &frame in frames {
        let mut random = fastrand::Rng::with_seed(frame as u64);
        let mut three = |most: f32| [(); 3].map(|()| (random.f32() * 2.0 - 1.0) * most);
        let poses = LIMB.map(|joint| {
            let parts = [("position", Value::vector(three(0.4))), ("rotation", Value::angle(three(80.0)))];
            (joint, Value::table(parts).unwrap())
        });
        server.host().set_joints(id, frame, Value::table(poses).unwrap(), ease).unwrap();
    }
}

/// Checks every joint in the world, at frames of each entity's own. The file's time is `delay` ahead.
#[track_caller]
fn assert_plays_alike(
    judges: &Judges,
    export: &Export,
    scene: &Scene,
    frames: &[f64],
    delay: f64,
    rate: f64,
) {
    let rate_of = |entity: keystage::Entity<'_>| entity.rig().and_then(Rig::frame_rate).unwrap_or(rate);
    let times = |entity| frames.iter().map(move |frame| frame / rate_of(entity) + delay);
    let played = judges.play(&export.path, None, &Vec::from_iter(scene.entities().flat_map(times)));
    assert_eq!(played.animations.len(), 1);
    for (place, entity) in scene.entities().enumerate() {
        let nodes = LIMB.map(|joint| node_of(&played, entity.name(), joint));
        for (at, &frame) in (place * frames.len()..).zip(frames) {
            for (node, pose) in nodes.iter().zip(entity.sample_pose(frame, Space::Model)) {
                assert_eq!(node.kind, "Bone");
                let what = format_args!("{}'s {} at frame {frame}", entity.name(), node.name);
                node.world[at].assert_near(&pose.into(), what);
            }
        }
    }
}

/// Each whole frame, and a few moments between it and the next.
pub fn moments(frames: std::ops::RangeInclusive<Frame>, between: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut moments = Vec::new();
    for frame in frames.map(f64::from) {
        moments.push(frame);
        moments.extend((0..between).map(|_| frame + random.f64() * 0.99));
    }
    moments
}

fn interpolations(export: &Export) -> Vec<&str> {
    let samplers = export.json["animations"][0]["samplers"].as_array().unwrap();
    let mut found = Vec::from_iter(samplers.iter().map(|sampler| sampler["interpolation"].as_str().unwrap()));
    found.sort_unstable();
    found.dedup();
    found
}

#[test]
fn every_blend_and_ease_plays_alike_between_frames() {
    let Some(judges) = Judges::find() else { return };
    let (server, frames) = (server(), [0, 9, 10, 24]);
    let looped = TrackChange { looped: Some(true), ..Blend::Cubic.into() };
    let slight = Ease { ease_in: Some(0.01), ease_out: Some(0.01) };
    for (name, change, ease) in [
        ("linear", Blend::Linear.into(), Ease::default()),
        ("eased", Blend::Linear.into(), EASED),
        ("slightly eased", Blend::Linear.into(), slight),
        ("cubic", Blend::Cubic.into(), Ease::default()),
        ("looped", looped, EASED),
        ("stepped", Blend::Step.into(), EASED),
    ] {
        key_poses(&server, limb(&server, name, None, change), &frames, ease);
    }
    let scene = server.scene().unwrap();
    let export = export(&judges, &scene, Format::Glb, &MotionOptions::default());
    assert_eq!((&export.warnings[..], interpolations(&export)), (&[][..], vec!["LINEAR", "STEP"]));
    assert_plays_alike(&judges, &export, &scene, &moments(0..=25, 5), 0.0, 30.0);
}

#[test]
fn joints_with_keys_of_their_own_play_alike() {
    let Some(judges) = Judges::find() else { return };
    let (server, plain) = (server(), Ease::default());
    let id = limb(&server, "mixed", Some(24.0), Blend::Linear);
    key_poses(&server, id, &[0, 20], plain);
    key_part(&server, id, 7, ["hand", "position"], Value::vector([0.5, 0.0, 0.0]), EASED);
    key_part(&server, id, 3, ["fingér", "scale"], Value::vector([1.0; 3]), EASED);
    key_part(&server, id, 13, ["fingér", "scale"], Value::vector([2.0; 3]), plain);
    // An angle does not blend with the quaternions about it.
    key_part(&server, id, 11, ["upper arm", "rotation"], Value::angle([0.0, 90.0, 0.0]), plain);
    let id = limb(&server, "half turn", Some(24.0), Blend::Linear);
    key_part(&server, id, 2, ["hip", "rotation"], Value::quat([0.0, 0.0, 0.0, 2.0]), plain);
    key_part(&server, id, 3, ["hip", "rotation"], Value::quat([0.0, -1.0, 0.0, 0.0]), plain);
    let scene = server.scene().unwrap();
    let export = export(&judges, &scene, Format::Gltf, &MotionOptions::default());
    assert_plays_alike(&judges, &export, &scene, &moments(0..=21, 5), 0.0, 24.0);
}

#[test]
fn entities_keep_time_with_each_other_across_frame_rates_and_negative_frames() {
    let Some(judges) = Judges::find() else { return };
    let server = server();
    key_poses(&server, limb(&server, "film", Some(24.0), Blend::Cubic), &[-12, 0, 12], Ease::default());
    key_poses(&server, limb(&server, "video", Some(59.94), Blend::Step), &[-11, -5, 1, 7], Ease::default());
    key_poses(&server, limb(&server, "unsaid", None, Blend::Linear), &[3, 10], Ease::default());
    let options = MotionOptions { frame_rate: Some(10.0), animation: Name::new("walk").ok(), scale: None };
    let scene = server.scene().unwrap();
    let export = export(&judges, &scene, Format::Gltf, &options);
    let delayed = "the file has no time before 0, so the whole animation was delayed: frame 0 is at 0.5 s";
    let own_rates = "the rig has a frame rate of its own, so frame_rate was ignored: 24, 59.94";
    assert_eq!(export.warnings, [own_rates, delayed].map(|warning| format!("film, video: {warning}")));
    assert_plays_alike(&judges, &export, &scene, &moments(-5..=13, 2), 0.5, 10.0);
    let played = judges.play(&export.path, Some("walk"), &[0.0]);
    assert_eq!(played.duration, 1.5);
    let first = scene.find("film").unwrap().sample_pose(-12.0, Space::Local)[0];
    node_of(&played, "film", "hip").local[0].assert_near(&first.into(), "the first key");
}

#[test]
fn a_parent_is_named_and_does_not_move_its_children() {
    let Some(judges) = Judges::find() else { return };
    let (server, mut ids) = (server(), Vec::new());
    for (name, x) in [("cart", 1.0), ("barrel", 2.0), ("apple", 3.0)] {
        let id = server.host().spawn(name).unwrap();
        server.host().set_parent(id, ids.last().copied()).unwrap();
        server.host().set_key(id, "position", 0, Value::vector([0.0; 3])).unwrap();
        server.host().set_key(id, "position", 30, Value::vector([x, 0.0, 0.0])).unwrap();
        server.host().set_key(id, "rotation", 0, Value::quat([0.6, 0.0, 0.0, 0.8])).unwrap();
        server.host().set_key(id, "scale", 0, 2.0).unwrap();
        ids.push(id);
    }
    let options = MotionOptions { scale: Some(10.0), ..MotionOptions::default() };
    let export = export(&judges, &server.scene().unwrap(), Format::Glb, &options);
    let played = judges.play(&export.path, None, &[0.5]);
    for (name, x) in [("cart", 5.0), ("barrel", 10.0), ("apple", 15.0)] {
        let wanted = Pose { position: [x, 0.0, 0.0], rotation: [0.6, 0.0, 0.0, 0.8], scale: [2.0; 3] };
        played.node(name).world[0].assert_near(&wanted, name);
    }
    let parents =
        export.json["nodes"].as_array().unwrap().iter().map(|it| it["extras"]["parentEntity"].as_str());
    assert_eq!(Vec::from_iter(parents), [None, Some("cart"), Some("barrel")]);
}

#[test]
fn a_program_that_blends_components_is_right_on_every_frame() {
    let server = server();
    let id = limb(&server, "hero", Some(1.0), Blend::Linear);
    for (frame, rotation) in [(0, [0.0, 0.0, 0.0, 1.0]), (40, [0.0, -0.96, 0.0, -0.28])] {
        key_part(&server, id, frame, ["hip", "rotation"], Value::quat(rotation), Ease::default());
    }
    let scene = server.scene().unwrap();
    let file = gltf::Gltf::from_slice(&glb(&scene).unwrap()).unwrap();
    let sampler = file.animations().next().unwrap().samplers().next().unwrap();
    let floats = |accessor: gltf::Accessor<'_>| -> Vec<f32> {
        let bytes = &file.blob.as_ref().unwrap()[accessor.offset()..][..accessor.count() * accessor.size()];
        bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)).collect()
    };
    let (times, rotations) = (floats(sampler.input()), floats(sampler.output()));
    let keys = Vec::from_iter(times.into_iter().zip(rotations.chunks(4).map(glam::Vec4::from_slice)));
    assert!(keys.iter().all(|(time, _)| time.fract() == 0.0) && keys.len() < 20, "{keys:?}");
    for frame in 0..40 {
        let time = frame as f32;
        let [(start, from), (end, to)] = *keys.array_windows().find(|[_, (end, _)]| *end > time).unwrap();
        let wanted = scene.get(id).unwrap().sample_pose(frame.into(), Space::Local)[0];
        let blended = JointPose { rotation: from.lerp(to, (time - start) / (end - start)).into(), ..wanted };
        Pose::from(blended).assert_near(&wanted.into(), frame);
    }
}

#[test]
fn equal_scenes_give_equal_bytes() {
    let bytes = |names: [&str; 2], frames: [Frame; 3]| {
        let server = server();
        let ids = names.map(|name| limb(&server, name, None, Blend::Cubic));
        ids.into_iter().for_each(|id| key_poses(&server, id, &frames, EASED));
        glb(&server.scene().unwrap()).unwrap()
    };
    assert!(bytes(["a", "b"], [0, 4, 9]) == bytes(["b", "a"], [9, 0, 4]));
    assert!(bytes(["a", "b"], [0, 4, 9]) != bytes(["a", "b"], [0, 5, 9]));
}

#[test]
fn what_the_file_cannot_hold_is_named() {
    let Some(judges) = Judges::find() else { return };
    let (server, plain) = (server(), Ease::default());
    let id = limb(&server, "hero", None, Blend::Linear);
    for (frame, x) in [(0, 0.0), (1, f32::NAN), (2, 2.0), (2_000_000_000, 3.0), (2_000_000_001, 4.0)] {
        key_part(&server, id, frame, ["hip", "position"], Value::vector([x, 0.0, 0.0]), plain);
    }
    key_part(&server, id, 0, ["hand", "scale"], Value::vector([2.0; 3]), plain);
    let hip = (Name::new("hip").unwrap(), None, JointPose::default());
    server.host().set_rig(id, Some(Rig::with_named_parents(None, vec![hip]).unwrap())).unwrap();
    server.host().set_props(id, Some(true.into())).unwrap();
    server.host().set_key(id, "smile", 0, 0.5).unwrap();
    let lamp = server.host().spawn("lamp\x1b").unwrap();
    server.host().set_track(lamp, "position", Blend::Event).unwrap();
    server.host().set_key(lamp, "position", 0, Value::vector([1.0; 3])).unwrap();
    let export = export(&judges, &server.scene().unwrap(), Format::Glb, &MotionOptions::default());
    let lamp = Name::new("lamp\x1b").unwrap();
    assert_eq!(
        export.warnings,
        [
            "hero: some keys are too close for 32-bit seconds to tell apart, so only the later was kept",
            "hero: keys that are of the wrong kind or not finite were left out of some tracks: joints",
            "hero: keys for joints that the rig lacks were left out: joints (hand, scale)",
            &format!(
                "hero, {lamp}: the file has no place for some tracks, so they were left out: position, smile"
            ),
            "hero: the file has no place for an entity's own data (props), so it was left out",
        ]
    );
    assert!(!export.warnings.concat().contains('\x1b'));
    let played = judges.play(&export.path, None, &[1.0 / 30.0]);
    assert!((played.node("hip").local[0].position[0] - 1.0).abs() < 1e-6);
}

#[test]
fn a_scene_with_no_motion_is_a_valid_file() {
    let Some(judges) = Judges::find() else { return };
    let server = server();
    export(&judges, &server.scene().unwrap(), Format::Gltf, &MotionOptions::default());
    limb(&server, "statue", None, Blend::Linear);
    let export = export(&judges, &server.scene().unwrap(), Format::Glb, &MotionOptions::default());
    assert_eq!(export.json["skins"][0]["joints"].as_array().unwrap().len(), LIMB.len());
}

#[test]
fn the_size_follows_the_motion_and_not_the_count_of_frames() {
    let size = |last: Frame| {
        let server = server();
        key_poses(&server, limb(&server, "hero", None, Blend::Cubic), &[-last, 0, last], EASED);
        glb(&server.scene().unwrap()).unwrap().len()
    };
    assert!(size(100) < 400_000 && size(Frame::MAX) < 400_000);
}

#[test]
fn a_scene_that_would_bake_into_too_many_keys_is_refused() {
    let server = server();
    let names = Vec::from_iter((0..2048).map(|number| format!("j{number}")));
    let joints = names.iter().map(|name| (Name::new(name).unwrap(), None, JointPose::default()));
    let id = server.host().spawn("swarm").unwrap();
    // Every joint is sampled wherever the entity has a key: 4,200 times for each of 4,096 parts.
    for frame in 0..4200 {
        server.host().set_pose(id, frame, [("position", Value::vector([frame as f32; 3]))], EASED).unwrap();
    }
    server.host().set_rig(id, Some(Rig::with_named_parents(None, joints.collect()).unwrap())).unwrap();
    for (frame, size) in [(0, 1.0), (4200, 2.0)] {
        let parts = Value::table(["position", "scale"].map(|part| (part, Value::vector([size; 3])))).unwrap();
        let poses = Value::table(names.iter().map(|name| (&**name, &parts))).unwrap();
        server.host().set_joints(id, frame, poses, EASED).unwrap();
    }
    let error = glb(&server.scene().unwrap()).unwrap_err();
    assert!(error.code == Code::Limit && error.message.starts_with("swarm: a glTF file may have"), "{error}");
}

#[test]
fn a_number_too_large_for_the_file_is_refused() {
    let server = server();
    let id = limb(&server, "hero", Some(1e-300), Blend::Linear);
    key_poses(&server, id, &[0, 1], EASED);
    let error = glb(&server.scene().unwrap()).unwrap_err();
    assert_eq!(error.message, "hero: a position, scale or time is too large for glTF's 32-bit floats");
}

#[test]
fn an_export_comes_back_as_its_entities_with_its_keys_on_their_frames() {
    let server = server();
    key_poses(&server, limb(&server, "ada", Some(25.0), Blend::Step), &[0, 7, 11], Ease::default());
    key_poses(&server, limb(&server, "bo", Some(25.0), Blend::Linear), &[2, 30], Ease::default());
    let scene = server.scene().unwrap();
    let back = file::decode(glb(&scene).unwrap(), &Default::default(), &Progress::default()).unwrap().scene;
    assert_eq!(back.len(), 2);
    for entity in scene.entities() {
        let back = back.find(entity.name()).unwrap();
        assert_eq!((back.rig().unwrap().frame_rate(), back.span()), (Some(25.0), entity.span()));
        for frame in moments(0..=30, 1) {
            let poses = [back, entity].map(|entity| entity.sample_pose(frame, Space::Model));
            for (&found, &wanted) in poses[0].iter().zip(&poses[1]) {
                Pose::from(found).assert_near(&wanted.into(), format_args!("{} at {frame}", entity.name()));
            }
        }
    }
}

#[test]
fn eases_and_curves_come_back_at_their_own_frame_rate() {
    let server = server();
    key_poses(&server, limb(&server, "ada", Some(25.0), Blend::Linear), &[0, 9, 10, 24], EASED);
    key_poses(&server, limb(&server, "bo", Some(25.0), Blend::Cubic), &[2, 7, 20], Ease::default());
    let scene = server.scene().unwrap();
    let back = file::decode(glb(&scene).unwrap(), &Default::default(), &Progress::default()).unwrap();
    assert!(
        matches!(&back.warnings[..], [only] if only.contains("right on every frame")),
        "{:?}",
        back.warnings
    );
    for entity in scene.entities() {
        let back = back.scene.find(entity.name()).unwrap();
        assert_eq!((back.rig().unwrap().frame_rate(), back.span()), (Some(25.0), entity.span()));
        for frame in moments(0..=24, 0) {
            let poses = [back, entity].map(|entity| entity.sample_pose(frame, Space::Model));
            for (&found, &wanted) in poses[0].iter().zip(&poses[1]) {
                Pose::from(found).assert_near(&wanted.into(), format_args!("{} at {frame}", entity.name()));
            }
        }
    }
}

#[test]
fn the_command_replaces_an_export_but_never_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let (clip, out) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bvh/arm.bvh"), folder.path().join("hero.gltf"));
    let convert =
        || Command::new(env!("CARGO_BIN_EXE_keystage")).args(["convert", clip]).arg(&out).output().unwrap();
    assert!(convert().status.success());
    assert!(convert().status.success());
    let model = r#"{"asset": {"version": "2.0"}, "meshes": [{}]}"#;
    std::fs::write(&out, model).unwrap();
    assert!(String::from_utf8_lossy(&convert().stderr).contains("would lose its meshes"));
    assert_eq!(std::fs::read_to_string(&out).unwrap(), model);
}
