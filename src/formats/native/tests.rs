use std::sync::Arc;

use bytes::Bytes;

use super::*;
use crate::error::{Code, Result};
use crate::formats::{Loaded, ReadOptions};
use crate::limits::{Allowance, Limits};
use crate::model::block::{Key, Keys};
use crate::model::scene::{Blend, Digest, Entity, Scene, Track};
use crate::model::value::Value;
use crate::model::value::testing::{angle, number, string, table, vector};
use crate::name::{EntityId, Name, PlayerId};
use crate::progress::Progress;

pub(super) fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

fn track(blend: Blend, author: &str, keys: impl IntoIterator<Item = (i32, Value)>) -> Track {
    let author = PlayerId::new(author).unwrap();
    let key = |(frame, value)| Key { frame, ease_in: 0.0, ease_out: 0.25, author: author.clone(), value };
    Track::new(blend, Keys::from_sorted(keys.into_iter().map(key).collect()))
}

/// A hat on a hero, whose position has three blocks, and a prop whose parent is gone.
fn stage(ids: [u64; 3], author: &str) -> Scene {
    let [hat_id, hero_id, prop_id] = ids.map(EntityId);
    let [mut hat, mut hero, mut prop] = ["hat", "hero", "prop"].map(|text| Entity::new(name(text)));
    let pose = |t: f32| table([("Pos", vector([t * 0.123, 2.0, -t])), ("Ang", angle([0.0, t / 8.0, 0.0]))]);
    let poses = (-3..200).map(|frame| (frame, pose((frame / 16) as f32)));
    hero.props = Some(table([("model", string("hero.mdl")), ("mass", number(80.123_456))]));
    hero.set_track(&name("position"), track(Blend::Cubic, author, poses));
    hero.set_track(&name("say"), track(Blend::Event, author, [(7, string("hello"))]));
    hat.parent = Some(hero_id);
    hat.set_track(
        &name("skin"),
        track(Blend::Step, author, [(i32::MIN, number(1.0)), (i32::MAX, number(3.0))]),
    );
    prop.parent = Some(EntityId(999));
    prop.set_track(&name("empty"), track(Blend::Step, author, []));
    [(hat_id, hat), (hero_id, hero), (prop_id, prop)]
        .map(|(id, each)| (id, Arc::new(each)))
        .into_iter()
        .collect()
}

fn scene() -> Scene {
    stage([1, 2, 3], "ada")
}

pub(super) fn save(scene: &Scene, precision: Option<f64>) -> Vec<u8> {
    encode(scene, precision, &Progress::default()).unwrap().concat()
}

pub(super) fn options() -> ReadOptions {
    let (author, memory) = (PlayerId::host(), Allowance::new(1 << 30));
    ReadOptions { memory, ..ReadOptions::new(author, Limits::default(), 0) }
}

pub(super) fn load(file: &[u8], options: &ReadOptions) -> Result<Loaded> {
    decode(Bytes::copy_from_slice(file), options, &Progress::default())
}

fn salvage(file: &[u8]) -> Result<Loaded> {
    load(file, &ReadOptions { salvage: true, ..options() })
}

fn refusal(file: &[u8], options: &ReadOptions) -> (Code, String) {
    load(file, options).err().map(|error| (error.code, error.message)).expect("the file is refused")
}

fn key_count(scene: &Scene) -> u64 {
    scene.iter().map(|(_, entity)| entity.key_count()).sum()
}

/// A file with sound checksums around whatever its index says.
fn forge(digest: Digest, entities: &[(&Entity, Option<usize>)]) -> Vec<u8> {
    let index = index::write(digest, None, entities).into();
    container::assemble(container::VERSION, &index, std::iter::empty()).unwrap().concat()
}

#[test]
fn a_scene_comes_back_with_parents_first() {
    let file = save(&scene(), None);
    let Loaded { scene: loaded, warnings, .. } = load(&file, &options()).unwrap();
    assert_eq!((loaded.digest(), warnings), (scene().digest(), vec![]));
    let family: Vec<_> = loaded.iter().map(|(id, entity)| (id.0, &*entity.name, entity.parent)).collect();
    assert_eq!(family, [(1, "hero", None), (2, "hat", Some(EntityId(1))), (3, "prop", None)]);
    assert_eq!(save(&loaded, None), file);
    assert_eq!(describe(file.into()).unwrap(), Info::of(&scene()));
    assert!(load(&save(&Scene::default(), None), &options()).unwrap().scene.is_empty());
}

#[test]
fn ids_and_authors_leave_no_trace() {
    assert_eq!(save(&stage([9, 4, 7], "bo"), None), save(&scene(), None));
}

#[test]
fn a_rounded_save_states_its_precision_and_spares_props() {
    let file = save(&scene(), Some(0.05));
    let (loaded, info) = (load(&file, &options()).unwrap().scene, describe(file.into()).unwrap());
    assert_eq!((info.precision, info.digest), (Some(0.05), loaded.digest()));
    assert_ne!(loaded.digest(), scene().digest());
    assert_eq!(info.entities, Info::of(&scene()).entities);
    assert_eq!(save(&scene(), Some(0.0)), save(&scene(), None));
    for precision in [-1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(encode(&scene(), Some(precision), &Progress::default()).unwrap_err().code, Code::Misuse);
    }
}

#[test]
fn only_the_named_entities_load() {
    let file = save(&scene(), None);
    let only = |text| ReadOptions { only: Some(vec![name(text), name(text)]), ..options() };
    let loaded = load(&file, &only("hat")).unwrap().scene;
    let found: Vec<_> = loaded.iter().map(|(id, hat)| (id.0, hat.parent, hat.key_count())).collect();
    assert_eq!(found, [(1, None, 2)]);
    assert_eq!(refusal(&file, &only("cat")), (Code::NotFound, "the file has no entity named cat".into()));
}

#[test]
fn every_truncation_is_detected_and_salvage_keeps_what_came_before() {
    let file = save(&scene(), None);
    let mut kept = Vec::new();
    for len in 1..file.len() {
        let (code, message) = refusal(&file[..len], &options());
        assert!(code == Code::Damaged && message.contains(&format!("cut short at byte {len}")), "{message}");
        if let Ok(Loaded { scene, warnings, .. }) = salvage(&file[..len]) {
            assert!(!warnings.is_empty());
            kept.push(key_count(&scene));
        }
    }
    kept.dedup();
    assert_eq!(kept, [0, 2, 5, 133, 205, 206]);
    assert_eq!(refusal(&[&file[..], b"\n"].concat(), &options()).0, Code::Damaged);
}

#[test]
fn every_flipped_bit_is_detected_and_costs_at_most_one_block() {
    let (mut file, whole) = (save(&scene(), None), scene());
    for bit in 0..8 * file.len() {
        file[bit / 8] ^= 1 << (bit % 8);
        let (code, message) = refusal(&file, &options());
        assert!(code == Code::Damaged && message.contains("at byte"), "bit {bit}: {message}");
        let Loaded { scene, warnings, .. } = salvage(&file).unwrap();
        let lost = key_count(&whole) - key_count(&scene);
        assert_eq!(warnings.len(), 1, "bit {bit}");
        assert_eq!(lost == 0, scene.digest() == whole.digest(), "bit {bit}");
        assert_eq!(lost > 0, warnings[0].starts_with(&format!("lost {lost} key")), "bit {bit}");
        if lost == 128 {
            assert!(
                message.starts_with("entity hero, track position, frames 0 to 127, at byte"),
                "{message}"
            );
        }
        file[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn a_file_whose_start_is_wiped_is_salvaged_from_its_end() {
    let mut file = save(&scene(), None);
    file[..100].fill(0);
    assert!(is_native(&file));
    assert_eq!(describe(file.clone().into()).unwrap_err().code, Code::Damaged);
    assert_eq!(salvage(&file).unwrap().scene.digest(), scene().digest());
}

#[test]
fn newer_and_foreign_files_are_named() {
    let mut file = save(&scene(), None);
    file[8] = 3;
    let checksum = crc32fast::hash(&file[..16]);
    file[16..20].copy_from_slice(&checksum.to_le_bytes());
    let (code, message) = refusal(&file, &ReadOptions { salvage: true, ..options() });
    assert!(
        code == Code::Version && message.contains("newer Keystage: its format is version 3"),
        "{message}"
    );
    assert_eq!(describe(file.into()).unwrap_err().code, Code::Version);
    for foreign in [&b""[..], b"{\"Entities\": []}", b"\x89PNG\r\n\x1a\n"] {
        assert!(!is_native(foreign));
        assert_eq!(refusal(foreign, &options()).0, Code::Format);
    }
}

#[test]
fn limits_are_refused_by_name() {
    let (file, limits) = (save(&scene(), None), Limits::default());
    let memory = |bytes| ReadOptions { memory: Allowance::new(bytes), ..options() };
    for (limit, options) in [
        ("max_entities", ReadOptions { limits: Limits { max_entities: 2, ..limits }, ..options() }),
        ("max_tracks", ReadOptions { limits: Limits { max_tracks: 1, ..limits }, ..options() }),
        ("max_depth", ReadOptions { limits: Limits { max_depth: 0, ..limits }, ..options() }),
        ("max_value", ReadOptions { limits: Limits { max_value: 36, ..limits }, ..options() }),
        ("max_memory", memory(scene().size() - 1)),
        ("max_memory", memory(10)),
    ] {
        let (code, message) = refusal(&file, &ReadOptions { salvage: true, ..options });
        assert!(code == Code::Limit && message.contains(limit), "{limit}: {message}");
    }
    assert!(load(&file, &memory(scene().size())).is_ok());
}

#[test]
fn an_index_that_makes_no_sense_is_refused() {
    let [a, b] = ["a", "b"].map(|text| Entity::new(name(text)));
    for (entities, complaint) in [
        ([(&a, None), (&a, None)], "two entities are named a"),
        ([(&b, None), (&a, None)], "out of order"),
        ([(&a, Some(1)), (&b, Some(0))], "its own ancestor"),
        ([(&a, None), (&b, Some(1))], "its own ancestor"),
        ([(&a, Some(2)), (&b, None)], "the parent of a is missing"),
        ([(&a, None), (&b, None)], "digest"),
    ] {
        let (code, message) = refusal(&forge(Digest(1), &entities), &options());
        assert!(code == Code::Damaged && message.contains(complaint), "{message}");
    }
}

#[test]
fn a_garbled_index_with_sound_checksums_never_panics_or_changes_the_scene() {
    let scene = scene();
    let file = save(&scene, None);
    let mut packed = container::Container::open(&file).unwrap().index;
    let len = crate::wire::take_varint(&mut packed).unwrap();
    let plain = crate::wire::inflate(packed, len as usize).unwrap();
    let tracks = || scene.by_name().flat_map(|(_, entity)| entity.tracks());
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let (mut garbled, mut index) = (plain.clone(), Vec::new());
        garbled[rng.usize(..plain.len())] = rng.u8(..);
        crate::wire::put_varint(&mut index, len);
        index.extend(crate::wire::deflate(&garbled, flate2::Compression::none()));
        let blocks = tracks().flat_map(|(_, track)| track.keys.blocks()).map(|block| block.encoded());
        let file = container::assemble(container::VERSION, &index.into(), blocks).unwrap().concat();
        assert!(load(&file, &options()).ok().is_none_or(|loaded| loaded.scene.digest() == scene.digest()));
    }
}

#[test]
fn a_replica_caught_with_a_repeated_name_and_a_cycle_still_saves() {
    let twin = |id, parent| {
        let mut entity = Entity::new(name("twin"));
        entity.parent = Some(EntityId(parent));
        (EntityId(id), Arc::new(entity))
    };
    let loaded =
        load(&save(&[twin(1, 2), twin(2, 1)].into_iter().collect(), None), &options()).unwrap().scene;
    let family: Vec<_> = loaded.iter().map(|(_, entity)| (&*entity.name, entity.parent)).collect();
    assert_eq!(family, [("twin", None), ("twin1", Some(EntityId(1)))]);
}
