//! The history's files. Whatever a folder holds, it must list, load, take a new version and be thinned out.

use std::sync::Arc;

use bytes::Bytes;

use super::files::{GOLDEN, GOLDEN_2, SMH_FILES, exercise, options};
use super::{join, limits, split};
use crate::document::access::{Actor, World};
use crate::formats::{self, ReadOptions};
use crate::model::scene::{Entity, Scene};
use crate::name::{EntityId, Name, PlayerId};
use crate::progress::Progress;
use crate::store::history::{About, Hash, History, VersionKind};
use crate::store::{Disk, HidingNotes, Opener, SaveDir, SimDisk};

const FOLDER: &str = ".keystage/history";
const PACK_MAGIC: &[u8] = b"\x89KSP\r\n\x1a\n";

/// The first piece is a version's file. With this flag the others are whole packs. Without it they are the objects of
/// one pack, and a [`placeholder`] in any piece stands for the hash of an earlier object.
const PACKS: u8 = 1;
const SALVAGE: u8 = 2;
/// Only the first entity is loaded.
const ONLY: u8 = 4;

/// A placeholder is this, and then the object's number in two bytes.
const PLACEHOLDER: &[u8; 30] = b"<the hash of the object number";

pub fn run(input: &[u8]) -> bool {
    let (flags, pieces) = split(input);
    let disk = SimDisk::default();
    let put = |name: String, file: Vec<u8>| disk.put(&format!("{FOLDER}/{name}"), file);
    let (mut hashes, mut objects) = (Vec::new(), Vec::new());
    for &piece in &pieces[1..] {
        if flags & PACKS == 0 {
            objects.push(resolve(piece, &hashes));
            hashes.extend(objects.last().map(|object| hash(object)));
        } else {
            put(pack_name(piece), piece.to_vec());
        }
    }
    let (pack, version) = (pack(&objects), resolve(pieces[0], &hashes));
    put(pack_name(&pack), pack);
    put(format!("000001-{}.version", short_hash(&version)), version);
    let has_loaded = read(&disk, flags);
    change(&disk);
    has_loaded
}

fn read(disk: &SimDisk, flags: u8) -> bool {
    let (disk, progress): (Arc<dyn Disk>, _) = (Arc::new(disk.clone()), Progress::default());
    History::verify(disk.clone(), &progress).expect("damage is reported, and is no failure");
    let (save_dir, ada) = (SaveDir::new(disk.clone()), Actor::new(ada()));
    let hidden = save_dir.hidden_from(&ada, &World::default(), &HidingNotes::new()).expect("the disk works");
    let opener = Opener { player: ada.id.clone(), privileged: false, hidden };
    _ = save_dir.versions(&opener, |_| true, Some(&ada.name), usize::MAX);

    let mut history = History::new(disk);
    let Ok(version) = history.get(1) else { return false };
    _ = history.origins(&version, Some(&ada.id));
    let mut options = ReadOptions { salvage: flags & SALVAGE != 0, ..options() };
    let mut loaded = history.load(&version, &options, &progress);
    let first = loaded.iter().flat_map(|it| it.scene.iter()).next().map(|(_, entity)| entity.name.clone());
    if let Some(first) = first.filter(|_| flags & ONLY != 0) {
        options.only = Some(vec![first]);
        loaded = history.load(&version, &options, &progress);
    }
    loaded.map(|loaded| exercise(&loaded.scene, flags)).is_ok()
}

/// A new version must be whole, and stay so while the earlier one is thinned out and purged.
fn change(disk: &SimDisk) {
    let (mut history, progress) = (History::new(Arc::new(disk.clone())), Progress::default());
    let scene: Scene = [(EntityId(1), Arc::new(Entity::new(ada().0)))].into_iter().collect();
    let added = history.add(about(), &scene, None, &progress).expect("a history takes a new version");
    _ = history.thin(limits().max_memory, &progress);
    _ = history.purge(|version| version.number != added.number);
    let mut afresh = History::new(Arc::new(disk.clone()));
    let loaded = afresh.get(added.number).and_then(|version| afresh.load(&version, &options(), &progress));
    assert_eq!(loaded.expect("our own version loads").scene.digest(), scene.digest());
}

fn ada() -> PlayerId {
    PlayerId::new("ada").expect("it is a name")
}

fn about() -> About {
    let access = br#"{"owner":"bo","source":{"scene":1,"ids":[[1,3]]},"authors":"ada"}"#;
    let (player, access) = (Some(ada()), Bytes::from_static(access));
    About { what: VersionKind::Mark, save: None, player, label: Name::new("take").ok(), file: None, access }
}

fn hash(bytes: &[u8]) -> Hash {
    blake3::hash(bytes).into()
}

fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

fn placeholder(number: usize) -> Vec<u8> {
    [&PLACEHOLDER[..], &(number as u16).to_le_bytes()].concat()
}

fn resolve(piece: &[u8], hashes: &[Hash]) -> Vec<u8> {
    let mut resolved = piece.to_vec();
    for at in memchr::memmem::find_iter(piece, PLACEHOLDER) {
        let number = piece[at + PLACEHOLDER.len()..].first_chunk().map(|bytes| u16::from_le_bytes(*bytes));
        if let Some(hash) = number.and_then(|number| hashes.get(usize::from(number))) {
            resolved[at..at + hash.len()].copy_from_slice(hash);
        }
    }
    resolved
}

fn pack(objects: &[Vec<u8>]) -> Vec<u8> {
    let (mut file, mut table) = (PACK_MAGIC.to_vec(), Vec::new());
    for object in objects {
        let length = (object.len() as u32).to_le_bytes();
        file.extend(length.iter().chain(object));
        table.extend(hash(object).iter().chain(&length));
    }
    [&file[..], &[0; 4], &table, &(objects.len() as u32).to_le_bytes()].concat()
}

/// The name that matches whatever table the file ends with.
fn pack_name(file: &[u8]) -> String {
    let count = file.last_chunk().map_or(0, |count| u32::from_le_bytes(*count) as usize);
    let table = count.saturating_mul(size_of::<Hash>() + 4).saturating_add(4);
    format!("{}.pack", short_hash(&file[file.len().saturating_sub(table)..]))
}

/// In the order in which they were written, so each refers only to earlier ones.
fn objects_of(pack: &[u8]) -> Vec<&[u8]> {
    let mut rest = &pack[PACK_MAGIC.len()..];
    let next = || {
        let length = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
        rest.split_off(..length as usize).filter(|object| !object.is_empty())
    };
    std::iter::from_fn(next).collect()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let progress = Progress::default();
    let open =
        |file: &'static [u8]| formats::open(file.into(), &options(), &progress).expect("it loads").scene;
    let mut disks = Vec::new();
    let mut history = || {
        let disk = SimDisk::default();
        disks.push(disk.clone());
        History::new(Arc::new(disk))
    };
    for file in [GOLDEN, GOLDEN_2, SMH_FILES[2]] {
        history().add(about(), &open(file), None, &progress).expect("a scene is stored");
    }
    // An SMH file is also kept byte for byte.
    history().add_file(about(), SMH_FILES[0].into(), &options()).expect("a file is stored");
    disks.iter().flat_map(seeds_of).collect()
}

/// From a history of one version and one pack.
fn seeds_of(disk: &SimDisk) -> [Vec<u8>; 3] {
    let [version, pack] = [".version", ".pack"].map(|extension| {
        let path = disk.files().into_iter().find(|path| path.ends_with(extension)).expect("it was written");
        disk.read(&path, u64::MAX).expect("the disk works")
    });
    let objects = objects_of(&pack);
    let hashes: Vec<_> = objects.iter().map(|object| hash(object)).collect();
    let with_placeholders = |piece: &[u8]| {
        let mut changed = piece.to_vec();
        for (number, hash) in hashes.iter().enumerate() {
            for at in memchr::memmem::find_iter(piece, hash) {
                changed[at..at + hash.len()].copy_from_slice(&placeholder(number));
            }
        }
        changed
    };
    let pieces: Vec<_> = [&version[..]].into_iter().chain(objects).map(with_placeholders).collect();
    [join(PACKS, &[&version[..], &pack[..]]), join(0, &pieces), join(SALVAGE | ONLY, &pieces)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_with_a_byte_changed_give_no_finding() {
        let (mut rng, seeds) = (fastrand::Rng::with_seed(1), seeds());
        let mut run_changed = |seed: &Vec<u8>| {
            let (mut input, at) = (seed.clone(), rng.usize(1..seed.len()));
            input[at] = rng.u8(..);
            run(&input)
        };
        let loaded = seeds.iter().cycle().take(96).filter(|seed| run_changed(seed)).count();
        assert!((1..96).contains(&loaded), "{loaded} loaded, so the changes miss the decoders");
    }
}
