//! The record of each save, in both of its formats.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::*;
use crate::document::Descent;
use crate::document::access::{Actor, World};
use crate::name::EntityId;

const LEDGER: &str = ".keystage/owners.jsonl";

fn disk_with(registry: &'static str, files: &[(&str, &'static str)]) -> SimDisk {
    let disk = SimDisk::default();
    [&[(LEDGER, registry)], files].concat().into_iter().for_each(|(path, content)| disk.put(path, content));
    disk
}

fn open(disk: &SimDisk, text: &str, opener: &Opener) -> Result<Stored> {
    save_dir(disk).read(&name(text), opener, ANY_SIZE)
}

#[test]
fn the_golden_record_of_version_1_keeps_its_owners() {
    let paths =
        ["autosave/scene-000001.dat", "exit/ada-000001.dat", "film.txt", "film.dat", "shots/танец.dat"];
    let registry = include_str!("../../../../tests/golden/owners-v1.jsonl");
    let disk = disk_with(registry, &paths.map(|path| (path, path)));
    for _before_and_after_a_rewrite in 0..2 {
        let owners = paths.map(|path| open(&disk, path, &host()).unwrap().owner);
        assert_eq!(
            owners,
            [None, Some("ada"), Some("ada"), Some("eve"), Some("a\"d\na")].map(|id| id.map(player))
        );
        let opens_for = |id| paths.map(|path| open(&disk, path, &visitor(id)).is_ok());
        assert_eq!(opens_for("ada"), [false, true, true, true, true]);
        assert_eq!(opens_for("bo"), [false, false, true, true, true]);

        let own = open(&disk, "film", &visitor("ada")).unwrap();
        assert_eq!((&*own.path, own.provenance.authors), ("film.txt", EventAuthors::Sole("ada".into())));
        assert_eq!(open(&disk, "film", &visitor("eve")).unwrap().path, "film.dat");
        save(&disk, &user("bo"), "other", "x").unwrap();
    }
}

#[test]
fn the_golden_record_of_version_2_is_written_and_read() {
    let runs = vec![(0, 5, "ada".into()), (9, 9, "bo".into())];
    let authors = EventAuthors::Runs([("world".into(), BTreeMap::from([("console".into(), runs)]))].into());
    let open_one = Provenance {
        private: false,
        source: Some(EntitySet::new(1, [2, 3, 7].map(EntityId).into_iter())),
        authors,
        ..Provenance::default()
    };
    let hidden = serde_json::from_str(r#"{"plot":{"*":false,"ada":true}}"#).unwrap();
    let private = Provenance {
        private: true,
        authors: EventAuthors::Sole("ada".into()),
        hidden,
        ..Provenance::default()
    };
    let disk = SimDisk::default();
    for (text, format, provenance) in
        [("film", SMH, &open_one), ("wip", SMH, &private), ("wip", Format::Native, &private)]
    {
        save_dir(&disk)
            .write(&name(text), format, (&pieces(text), provenance.clone()), &user("ada"), true)
            .unwrap();
    }
    save_dir(&disk)
        .share(&name("wip"), &user("ada"), &player("bo"), Share { read: true, write: false })
        .unwrap();
    let golden = include_str!("../../../../tests/golden/owners-v2.jsonl");
    let time = (disk.stat("wip.txt").unwrap().unwrap().modified * 1000.0).to_string();
    assert_eq!(
        String::from_utf8_lossy(&disk.read(LEDGER, ANY_SIZE).unwrap()),
        golden.replace("21000", &time)
    );

    let disk = disk_with(golden, &[("film.txt", "film"), ("wip.dat", "wip"), ("wip.txt", "wip")]);
    let read = |text, id| open(&disk, text, &visitor(id)).unwrap().provenance;
    // Other files refer to a save by its identity, so that must come out the same for ever.
    assert_eq!(read("film", "cy"), Provenance { identity: Some(9_184_924_787_052_197_976), ..open_one });
    assert_eq!(Provenance { identity: None, ..read("wip", "bo") }, private);
    assert_eq!(code(open(&disk, "wip", &visitor("cy"))), Code::Denied);
    let opens_without = |hidden| {
        open(
            &disk,
            "film",
            &Opener { hidden: vec![EntitySet::exact(1, [EntityId(hidden)].into_iter())], ..visitor("cy") },
        )
        .is_ok()
    };
    assert_eq!([1, 2, 3, 4, 7, 8].map(opens_without), [true, false, false, true, false, true]);
}

#[test]
fn a_power_cut_never_leaves_private_bytes_under_an_open_record() {
    let private = Provenance { private: true, ..Provenance::default() };
    for (old, new) in [("open", "secret"), ("secret", "open")] {
        let write = |disk: &SimDisk, text| {
            let provenance = if text == "secret" { private.clone() } else { Provenance::default() };
            save_dir(disk).write(&name("take"), SMH, (&pieces(text), provenance), &user("ada"), true)
        };
        let start = SimDisk::default();
        write(&start, old).unwrap();
        let mut seen = std::collections::BTreeSet::new();
        start.at_every_cut(
            |disk| write(disk, new),
            |disk, _| {
                let content = open(disk, "take", &host()).unwrap().bytes;
                assert_eq!(open(disk, "take", &visitor("bo")).is_ok(), content == "open");
                seen.insert(content);
            },
        );
        assert_eq!(seen.len(), 2);
    }
}

#[test]
fn the_file_that_was_written_last_is_the_newer_whatever_the_clock_says() {
    let folder = tempfile::tempdir().unwrap();
    let save_dir = SaveDir::new(Arc::new(RealDisk::new(folder.path().into())));
    let put_by_hand = |hours_ahead: u64| {
        let file = std::fs::File::create(folder.path().join("film.txt")).unwrap();
        file.set_modified(SystemTime::now() + Duration::from_secs(3600 * hours_ahead)).unwrap();
    };
    let meant = || save_dir.read(&name("film"), &host(), ANY_SIZE).unwrap().path;
    put_by_hand(1);
    save_dir
        .write(&name("film"), Format::Native, (&pieces("new"), Provenance::default()), &admin(), true)
        .unwrap();
    assert_eq!(meant(), "film.dat");
    put_by_hand(2);
    assert_eq!(meant(), "film.txt");
}

/// Entities 2, 3 and 7 of scene 9 are hidden. The first two came from scene 8, and one of those from scene 5.
fn notes() -> HidingNotes {
    let loaded = |scene, id_base, originals: &[(u64, u64)]| {
        let mut descent = Descent::default();
        (1..).zip(originals).for_each(|(id, it)| descent.add(EntityId(id), None, it.0, EntityId(it.1)));
        HidingNote::Loaded { scene, loader: player("ada"), descent: descent.into(), id_base }
    };
    let sight = |(id, is_hidden)| HidingNote::Sight { scene: 9, id: EntityId(id), is_hidden };
    let sights = [(2, true), (4, true), (3, true), (7, true), (4, false)].map(sight);
    let loads = [loaded(8, 20, &[(5, 6), (5, 1)]), loaded(9, 1, &[(8, 22), (8, 23), (8, 24)])];
    loads.into_iter().chain(sights).collect()
}

#[test]
fn the_golden_notes_of_hidden_entities_are_written_and_read() {
    let disk = SimDisk::default();
    let hidden = |notes| save_dir(&disk).hidden_from(&Actor::new(player("eve")), &World::new(1), &notes);
    let set = |scene, ids: &[u64]| EntitySet::exact(scene, ids.iter().copied().map(EntityId));
    let expected = Ok(vec![set(5, &[1]), set(8, &[22, 23]), set(9, &[2, 3, 7])]);
    assert_eq!(hidden(notes()), expected, "notes count before they are written");
    for _as_after_a_failure in 0..2 {
        save_dir(&disk).write_hiding(&notes(), None).unwrap();
    }
    let read = |path| disk.read(path, ANY_SIZE).unwrap();
    assert_eq!(read(".keystage/hidden.jsonl"), include_str!("../../../../tests/golden/hidden-v1.jsonl"));
    assert_eq!(read(".keystage/copies.jsonl"), include_str!("../../../../tests/golden/copies-v1.jsonl"));
    assert_eq!(hidden(HidingNotes::new()), expected);
}
