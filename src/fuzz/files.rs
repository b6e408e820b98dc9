//! Native saves and SMH files. Whatever loads must also sample, save and load again.

use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;

use super::{join, limits, split};
use crate::error::Result;
use crate::formats::smh::Version;
use crate::formats::{self, Format, ReadOptions, native};
use crate::limits::{Allowance, Limits};
use crate::model::block::{Block, Frame, Keys};
use crate::model::scene::{Blend, Entity, Scene, Track};
use crate::name::{EntityId, Name, PlayerId};
use crate::progress::Progress;
use crate::wire;

pub const GOLDEN: &[u8] = include_bytes!("../../tests/golden/save-v1.dat");
pub const GOLDEN_2: &[u8] = include_bytes!("../../tests/golden/save-v2.dat");
const FORMULAS: &[u8] = include_bytes!("../../tests/golden/save-v2-formulas.dat");
pub const SMH_FILES: [&[u8]; 4] = [
    include_bytes!("../../tests/fixtures/smh/v2.txt"),
    include_bytes!("../../tests/fixtures/smh/v3.txt"),
    include_bytes!("../../tests/fixtures/smh/v4.txt"),
    include_bytes!("../../tests/fixtures/smh/mixed.txt"),
];

/// The pieces are a plain index and its blocks, and get their checksums here.
const PARTS: u8 = 1;
/// The input is one block.
const BLOCK: u8 = 2;
const SALVAGE: u8 = 4;
/// Only the first entity is loaded.
const ONLY: u8 = 8;
/// [`PARTS`] are those of a save of version 2.
const VERSION_2: u8 = 128;
/// The flags above this many choose the format in which a scene is saved again.
const FORMAT_SHIFT: u8 = 4;

const FORMATS: [(Format, Option<f64>); 5] = [
    (Format::Native, None),
    (Format::Native, Some(0.01)),
    (Format::Smh(Version::V2), None),
    (Format::Smh(Version::V3), None),
    (Format::Smh(Version::V4), None),
];

pub fn save(input: &[u8]) -> bool {
    let (flags, pieces) = split(input);
    let loaded = match flags & (PARTS | BLOCK) {
        0 => load(Bytes::copy_from_slice(pieces[0]), flags),
        PARTS => load(assemble(pieces[0], &pieces[1..], flags), flags),
        _ => load_block(pieces[0]),
    };
    loaded.map(|scene| exercise(&scene, flags)).is_ok()
}

pub fn smh(input: &[u8]) -> bool {
    let (flags, pieces) = split(input);
    let loaded = formats::open(Bytes::copy_from_slice(pieces[0]), &options(), &Progress::default());
    loaded.map(|loaded| exercise(&loaded.scene, flags)).is_ok()
}

pub fn options() -> ReadOptions {
    let (limits, memory) = (limits(), Allowance::new(limits().max_memory));
    ReadOptions { memory, ..ReadOptions::new(PlayerId::host(), limits, 0) }
}

fn load(bytes: Bytes, flags: u8) -> Result<Scene> {
    let first = (flags & ONLY != 0).then(|| native::describe(bytes.clone())).transpose()?;
    let only = first.map(|info| info.entities.into_iter().take(1).map(|entity| entity.name).collect());
    let options = ReadOptions { only, salvage: flags & SALVAGE != 0, ..options() };
    Ok(native::decode(bytes, &options, &Progress::default())?.scene)
}

fn assemble(index: &[u8], blocks: &[&[u8]], flags: u8) -> Bytes {
    let mut packed = Vec::new();
    wire::put_varint(&mut packed, index.len() as u64);
    packed.extend(wire::deflate(index, Compression::none()));
    let blocks: Vec<_> = blocks.iter().copied().map(Bytes::copy_from_slice).collect();
    let version = if flags & VERSION_2 == 0 { 1 } else { 2 };
    native::assemble(version, &packed.into(), blocks.iter()).expect("the index is short").concat().into()
}

/// A scene with the block on a track of each blend.
fn load_block(bytes: &[u8]) -> Result<Scene> {
    let ReadOptions { author, limits, mut memory, .. } = options();
    let block = Block::decode(Bytes::copy_from_slice(bytes), &author, &limits, &mut memory)?;
    // Made anew, so that a save runs the encoder.
    let keys = Keys::from_sorted(block.keys().to_vec());
    let mut entity = Entity::new(Name::new("entity")?);
    for blend in Blend::ALL {
        entity.set_track(&Name::new(&format!("{blend:?}"))?, Track::new(blend, keys.clone()));
    }
    Ok([(EntityId(1), Arc::new(entity))].into_iter().collect())
}

pub fn exercise(scene: &Scene, flags: u8) {
    for track in scene.iter().flat_map(|(_, entity)| entity.visible_tracks()) {
        let keys = track.range(Frame::MIN..=Frame::MAX).take(8);
        let mut samples = keys.filter_map(|key| track.sample(f64::from(key.frame) + 0.25));
        assert!(samples.all(|value| value.scalars().all(f64::is_finite)), "a sample is not finite");
    }
    let (format, precision) = FORMATS[usize::from(flags >> FORMAT_SHIFT) % FORMATS.len()];
    let progress = Progress::default();
    let saved = formats::render(scene, format, precision, &progress).expect("a scene saves");
    let roomy = ReadOptions { limits: Limits::default(), memory: Allowance::new(1 << 30), ..options() };
    let again = formats::open(saved.pieces.concat().into(), &roomy, &progress).expect("our own file loads");
    if (format, precision) == FORMATS[0] {
        assert_eq!(again.scene.digest(), scene.digest());
    }
}

pub fn save_seeds() -> Vec<Vec<u8>> {
    let progress = Progress::default();
    let convert = |text: &'static [u8]| {
        let scene = formats::open(text.into(), &options(), &progress).expect("a fixture loads").scene;
        native::encode(&scene, None, &progress).expect("a scene saves").concat()
    };
    let mut seeds = Vec::new();
    for file in SMH_FILES.map(convert).into_iter().chain([GOLDEN, GOLDEN_2, FORMULAS].map(Vec::from)) {
        let scene = load(file.clone().into(), 0).expect("our own file loads");
        let tracks = scene.by_name().flat_map(|(_, entity)| entity.tracks());
        let blocks = tracks.flat_map(|(_, track)| track.keys.blocks());
        let parts: Vec<_> =
            [index(&file)].into_iter().chain(blocks.map(|it| it.encoded().to_vec())).collect();
        seeds.extend([0, SALVAGE | ONLY].map(|flags| join(flags, &[&*file])));
        let version = if file == GOLDEN { 0 } else { VERSION_2 };
        seeds.extend([PARTS, PARTS | SALVAGE].map(|flags| join(flags | version, &parts)));
        seeds.extend(parts[1..].iter().map(|block| join(BLOCK, &[&**block])));
    }
    seeds
}

fn index(file: &[u8]) -> Vec<u8> {
    let mut packed = native::Container::open(file).expect("our own file opens").index;
    wire::take_varint(&mut packed).and_then(|len| wire::inflate(packed, len as usize)).expect("it is whole")
}

pub fn smh_seeds() -> Vec<Vec<u8>> {
    // Their exports hold all that we add to the format.
    let export = |golden: &'static [u8]| {
        let scene = load(golden.into(), 0).expect("the golden file loads");
        let file = formats::smh::export(&scene, Version::V4, &Progress::default()).expect("a scene saves");
        join(0, &[file.pieces.concat()])
    };
    let with_each_format = |file| (0..FORMATS.len() as u8).map(move |at| join(at << FORMAT_SHIFT, &[file]));
    SMH_FILES.into_iter().flat_map(with_each_format).chain([GOLDEN, GOLDEN_2].map(export)).collect()
}
