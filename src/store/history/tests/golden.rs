//! The history that every later release must open, and the scenes that it holds.

use std::path::Path;

use super::*;
use crate::formats::testing::rigged;
use crate::model::block::testing::{has_formulas, ragdoll};
use crate::model::scene::Blend;
use crate::store::{EventAuthors, Opener, Provenance, SaveDir, SaveRecord};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/history-v1");

/// The worlds of versions 2 to 5. Version 1 is an SMH file.
fn worlds() -> [World; 4] {
    let mut world = hero(3);
    let hat = spawn(&mut world, "шляпа", "bo", 0);
    world.write(hat, Write::Parent(Some(HERO))).unwrap();
    world.write(hat, Write::Props(Some(string("red")))).unwrap();
    let first = world.clone();
    // Enough blocks for a list of runs, and enough entities for several pages.
    (0..70 * 128).for_each(|frame| set_key(&mut world, HERO, "still", frame, number(1.0)));
    let long = world.clone();
    (0..70).for_each(|at| _ = spawn(&mut world, &format!("crate{at}"), "bo", 0));
    let crowded = world.clone();
    set_key(&mut world, hat, "cues", 5, string("bang"));
    world.write(hat, Write::Settings(name("cues"), Blend::Event.into())).unwrap();
    [first, long, crowded, world]
}

#[test]
fn version_1_opens_whole() {
    let disk = SimDisk::default();
    for path in Path::new(VERSION_1).read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        disk.put(&format!("{FOLDER}/{}", path.file_name().unwrap().display()), std::fs::read(&path).unwrap());
    }
    assert_eq!(verify(&disk), Checked { intact: 5, damaged: vec![], packs: vec![] });

    let mut history = open(&disk);
    for (number, world) in (2..).zip(worlds()) {
        assert_eq!(history.digest(number), Ok(world.scene().digest()));
    }
    let found = history.get(1).unwrap();
    let original = include_bytes!("../../../../tests/fixtures/smh/v4.txt");
    assert_eq!(history.original(&found, u64::MAX), Ok(Some(original[..].into())));

    let describe = |version: &Arc<Version>| {
        let About { what, save, player, label, .. } = &version.about;
        let texts = [save.as_ref().map(SaveName::as_str), player.as_deref(), label.as_deref()];
        format!("{} {} {}", version.time, what.as_str(), texts.map(|text| text.unwrap_or("-")).join(" "))
    };
    let listed = |id: &str, privileged| {
        let opener = Opener { player: player(id), privileged, hidden: Vec::new() };
        let versions = SaveDir::new(Arc::new(disk.clone())).versions(&opener, |_| true, None, 9).unwrap();
        Vec::from_iter(versions.iter().map(describe))
    };
    let all = [
        "1800000240 run - - -",
        "1800000180 mark - ada before the jump",
        "1800000120 exit_save exit/ada-000001.dat ada -",
        "1800000060 autosave autosave/scene-000001.dat - -",
        "1800000000 save old.txt - -",
    ];
    assert_eq!(listed("admin", true), all);
    assert_eq!(listed("bo", false), [&all[..1], &all[2..]].concat(), "the mark is private");
    let authors = EventAuthors::Sole("ada".into());
    assert_eq!(
        SaveRecord::of(&history.get(5).unwrap()).provenance,
        Provenance { authors, ..Provenance::default() }
    );
}

#[test]
fn rigs_and_formulas_open_whole() {
    let mut world = hero(3);
    (0..20).for_each(|frame| set_key(&mut world, HERO, "physbones", frame, ragdoll(frame, true)));
    let id = spawn(&mut world, "dancer", "ada", 0);
    world.put(id, Some(Record { entity: rigged().into(), claim: world.claim(id).unwrap().clone() }));
    let written = SimDisk::default();
    open(&written).add_world(autosave(), &world).unwrap();

    let (folder, disk) = (Path::new(VERSION_1).with_file_name("history-v1-rigs"), SimDisk::default());
    if std::env::var_os("KEYSTAGE_WRITE_GOLDEN").is_some() && std::fs::create_dir(&folder).is_ok() {
        for path in [".version", ".pack"].into_iter().flat_map(|extension| files(&written, extension)) {
            let name = Path::new(&path).file_name().unwrap();
            std::fs::write(folder.join(name), written.read(&path, u64::MAX).unwrap()).unwrap();
        }
    }
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        disk.put(&format!("{FOLDER}/{}", path.file_name().unwrap().display()), std::fs::read(&path).unwrap());
    }
    assert_eq!(verify(&disk), Checked { intact: 1, damaged: vec![], packs: vec![] });
    let scene = open(&disk).read(1, &options()).unwrap().scene;
    assert_eq!(scene.digest(), world.scene().digest());
    assert!(scene.iter().flat_map(|(_, entity)| entity.blocks()).any(has_formulas));
}
