//! The files that every later release must open, and the scenes that they hold.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::tests::{load, name, options, save};
use super::{Info, describe};
use crate::formats::testing::{golden_file, rigged};
use crate::model::block::testing::{has_formulas, ragdoll};
use crate::model::block::{Frame, Key, Keys};
use crate::model::scene::{Blend, Entity, Scene, Track};
use crate::model::value::testing::{angle, build, number, string, table, vector};
use crate::model::value::{Field, Value};
use crate::name::{EntityId, PlayerId};

const VERSION_1: &[u8] = include_bytes!("../../../tests/golden/save-v1.dat");
const DIGEST: &str = "2d2e950f8446f09e7359786bdf32bc3f";

/// From 0 to 1. The scene takes only operations that round alike on every platform.
fn noise(frame: Frame, column: i32) -> f64 {
    (xxh3_64(bytemuck::cast_slice(&[frame, column])) >> 11) as f64 / (1u64 << 53) as f64
}

fn track(blend: Blend, frames: impl IntoIterator<Item = Frame>, value: impl Fn(Frame) -> Value) -> Track {
    let key = |frame| {
        let ease_in = if frame % 50 == 3 { 0.25 } else { 0.0 };
        Key { frame, ease_in, ease_out: 0.1, author: PlayerId::host(), value: value(frame) }
    };
    Track::new(blend, Keys::from_sorted(frames.into_iter().map(key).collect()))
}

/// Each field takes another way through the codec.
fn pose(frame: Frame) -> Value {
    let (t, shake) = (f64::from(frame), noise(frame, 0) * 50.0);
    let places = |number: f64| ((number * 100.0).round() / 100.0) as f32;
    let (arc, jump) = (t * (t - 20.0) * (t - 45.0) / 90.0, if frame > 30 { 9000.0 } else { 0.0 });
    let held = noise(frame / 9, 1);
    table([
        ("smooth", vector([places(arc), places(t / 4.0), places(noise(frame, 2) + jump)])),
        ("linked", vector([places(shake), places(-1.5 * shake), places(shake + arc)])),
        ("held", vector([held as f32, places(held), if frame == 7 { f32::NAN } else { places(t) }])),
        ("spinning", angle([(frame * 47 % 360 - 180) as f32, (frame * 329 % 360) as f32, -0.0])),
        ("spinning freely", angle([0.0, (t * 47.123_456_789 % 360.0) as f32, 0.0])),
        ("live", build(|builder| builder.quat([(t - 20.0) / 21.0, 0.0, 1.0, 0.0].map(|x| x as f32)))),
        ("double", number(if frame == 5 { f64::NEG_INFINITY } else { arc / 7.0 })),
        ("decimal double", number(f64::from(frame * frame) / 1000.0)),
        ("widened", number(f64::from(arc as f32))),
        ("frozen", build(|builder| builder.boolean(frame % 16 < 5))),
    ])
}

fn oddities() -> Value {
    let numbers = [-0.0, f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 0.1, 1.0 / 3.0, 0.1];
    let empty = table([(); 0].map(|()| ("", number(0.0))));
    table([
        (Field::Int(i64::MIN), build(|builder| builder.boolean(true))),
        (Field::Int(5), table((0..).map(Field::Int).zip(numbers.map(number)))),
        ("5".into(), string(b"\0\xff\r\n")),
        ("".into(), empty),
    ])
}

fn scene() -> Scene {
    let [mut hero, mut hat, bare] = ["hero", "шляпа", "bare"].map(|text| Entity::new(name(text)));
    hero.props = Some(oddities());
    hero.set_track(&name("pose"), track(Blend::Linear, 0..48, pose));
    hero.set_track(&name("height"), track(Blend::Cubic, -3..200, |frame| number((frame / 16).into())));
    let line = |frame: Frame| table([("say", string(frame.to_string())), ("loud", number(frame.into()))]);
    hero.set_track(&name("lines"), track(Blend::Event, [1, 8, 100], line));
    let mixed = |frame| match frame {
        Frame::MIN | 4 => oddities(),
        0..=2 => string("same"),
        _ => vector([1e-42, f32::MAX, 2.5]),
    };
    hat.parent = Some(EntityId(1));
    hat.set_track(&name("mixed"), track(Blend::Step, [Frame::MIN, 0, 1, 2, 4, Frame::MAX], mixed));
    hat.set_track(&name("unkeyed"), track(Blend::Step, [], mixed));
    (1..).map(EntityId).zip([hero, hat, bare].map(Arc::new)).collect()
}

#[test]
fn version_1_opens_whole() {
    let (loaded, expected) = (load(VERSION_1, &options()).unwrap().scene, scene());
    assert_eq!(loaded.digest().to_string(), DIGEST);
    assert_eq!(describe(VERSION_1.into()).unwrap(), Info { version: 1, ..Info::of(&expected) });
    for ((_, loaded), (_, expected)) in loaded.by_name().zip(expected.by_name()) {
        for ((name, loaded), (_, expected)) in loaded.tracks().iter().zip(expected.tracks()) {
            assert!(loaded.keys.iter().eq(expected.keys.iter()), "track {name}");
        }
    }
}

#[test]
fn the_rigs_of_version_2_open_whole() {
    let expected: Scene = [(EntityId(1), Arc::new(rigged()))].into_iter().collect();
    let file = golden_file("save-v2.dat", || save(&expected, None));
    let loaded = load(&file, &options()).unwrap().scene;
    assert_eq!(loaded.digest(), expected.digest());
    let mut info = Info::of(&expected);
    // The index counts the tombstone.
    info.entities[0].tracks[1].keys += 1;
    assert_eq!(describe(file.into()).unwrap(), info);

    let pose = loaded.get(EntityId(1)).unwrap().sample_pose(1.0, crate::anim::Space::Model);
    // The tombstone hides the pose on frame 1, and the hip's own key on frame 2 wins, with its ease.
    assert!((pose[0].position - glam::dvec3(32.0 / 7.0, 1.5, -0.25)).length() < 1e-6, "{pose:?}");
}

fn ragdoll_scene() -> Scene {
    let mut dancer = Entity::new(name("dancer"));
    dancer.set_track(&name("physbones"), track(Blend::Linear, 0..20, |frame| ragdoll(frame, true)));
    [(EntityId(1), Arc::new(dancer))].into_iter().collect()
}

#[test]
fn the_formulas_of_version_2_open_whole() {
    let file = golden_file("save-v2-formulas.dat", || save(&ragdoll_scene(), None));
    let loaded = load(&file, &options()).unwrap().scene;
    assert_eq!(loaded.digest(), ragdoll_scene().digest());
    assert!(loaded.iter().flat_map(|(_, entity)| entity.blocks()).all(has_formulas));
}

/// Release 0.1.0 would take a formula for damage, so it must refuse the file by its version.
#[test]
fn a_file_of_version_1_is_saved_again_as_a_new_scene_would_be() {
    let old = include_bytes!("../../../tests/golden/save-v1-ragdoll.dat");
    let again = save(&load(old, &options()).unwrap().scene, None);
    assert_eq!(again, save(&ragdoll_scene(), None));
    assert!(again.len() < old.len());
    assert_eq!([&old[..], &again].map(|file| describe(file.to_vec().into()).unwrap().version), [1, 2]);
}

/// A better search or a new deflate may change these hashes. The golden file stays as it is.
#[test]
fn every_platform_writes_the_same_bytes() {
    let hash = |scene: &Scene, precision| format!("{:016x}", xxh3_64(&save(scene, precision)));
    let hashes = [scene(), ragdoll_scene()].map(|scene| [hash(&scene, None), hash(&scene, Some(0.005))]);
    assert_eq!(hashes, [["42c5990ee1a45b29", "10efc188a5841c7f"], ["a9bd1d3265ee53bc", "bef0f8d96fc928dc"]]);
}
