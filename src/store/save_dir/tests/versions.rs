//! The saves and the history together.

use super::*;
use crate::document::access::{Claim, Defaults, Record, World};
use crate::formats::testing::entity;
use crate::limits::Limits;
use crate::name::EntityId;
use crate::progress::Progress;
use crate::store::history::VersionKind;
use crate::store::{Journal, journal};

fn server() -> Opener {
    Opener { player: PlayerId::host(), privileged: true, hidden: Vec::new() }
}

/// The content of each file that was kept byte for byte, from the oldest.
fn originals(disk: &SimDisk) -> Vec<String> {
    let save_dir = save_dir(disk);
    let versions = save_dir.versions(&server(), |_| true, None, usize::MAX).unwrap();
    let read = |version: &Arc<_>| save_dir.history().original(version, ANY_SIZE).unwrap();
    versions.iter().rev().filter_map(read).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}

#[test]
fn no_cut_loses_a_file_that_is_replaced_deleted_or_rotated_out() {
    type Change = fn(&SimDisk) -> Result<Saved>;
    let changes: [(&str, Change); 3] = [
        ("take.dat", |disk| save(disk, &admin(), "take", "new")),
        ("take.dat", |disk| save_dir(disk).delete(&name("take"), &admin())),
        ("autosave/scene-000001.dat", |disk| {
            save_dir(disk).autosave(&name("scene"), (&pieces("new"), Provenance::default()), 1)
        }),
    ];
    for (path, change) in changes {
        let disk = SimDisk::default();
        disk.put(path, "the only copy");
        let mut times_replaced = 0;
        disk.at_every_cut(change, |disk, _| {
            if disk.read(path, ANY_SIZE) != Ok("the only copy".into()) {
                assert_eq!(originals(disk), ["the only copy"]);
                times_replaced += 1;
            }
        });
        assert!(times_replaced > 0);
    }
}

#[test]
fn a_save_that_is_a_version_can_be_deleted_on_a_full_disk() {
    let disk = SimDisk::default();
    let saved = save(&disk, &user("ada"), "kept", "one").unwrap();
    save_dir(&disk).add_version(&saved, Some(&player("ada")), &pieces("one"), None);
    save(&disk, &user("ada"), "loose", "two").unwrap();
    disk.set_capacity(Some(0));
    assert!(save_dir(&disk).delete(&name("kept"), &user("ada")).is_ok());
    assert_eq!(code(save_dir(&disk).delete(&name("loose"), &user("ada"))), Code::DiskFull);
    assert!(save_dir(&disk).purge(&name("loose"), &user("ada")).is_ok());
    assert_eq!((originals(&disk), names(&disk, None)), (vec!["one".to_owned()], vec![]));
}

/// Records a run whose hero has so many keys.
fn run(disk: &SimDisk, keys: i32, closes: bool) {
    let (mut journal, mut world) = (Journal::new(Arc::new(disk.clone())), World::new(keys as u64));
    let claim = Arc::new(Claim::new(&player("ada"), &Defaults::NONE));
    let id = EntityId(world.take_ids(1).unwrap().start);
    world.put(id, Some(Record { entity: Arc::new(entity("hero", keys)), claim }));
    journal.open().and_then(|_| journal.record(&world)).unwrap();
    if closes {
        let run = journal.run();
        journal.close(&world).unwrap();
        if keys == 2 {
            save_dir(disk).add_run(run, &world, Provenance::default(), &Progress::default()).unwrap();
        }
    }
}

#[test]
fn a_run_is_a_version_before_its_journal_goes() {
    // Run 1 is damaged, run 2 made its own version, run 3 is from before there was a history, and run 4 crashed.
    let disk = SimDisk::default();
    disk.put(".keystage/journal/000001.closed", "damaged");
    (2..=9).for_each(|number| run(&disk, number, number != 4));
    let own = journal::Run { number: 10, closed: false };
    let archive = |disk: &SimDisk| save_dir(disk).archive_runs(own, &Limits::default());
    disk.at_every_cut(archive, |disk, _| {
        archive(disk).unwrap();
        let versions =
            save_dir(disk).versions(&server(), |it| it.about.what == VersionKind::Run, None, 99).unwrap();
        assert_eq!(Vec::from_iter(versions.iter().map(|version| version.keys)), [4, 3, 0, 2]);
        assert_eq!(originals(disk), ["damaged"]);
        let left = journal::runs(disk).unwrap().into_iter().map(|run| run.number);
        assert_eq!(Vec::from_iter(left), [4, 5, 6, 7, 8, 9]);
    });
}

#[test]
fn a_file_is_stored_afresh_before_it_goes_if_its_version_has_rotted() {
    let folder = tempfile::tempdir().unwrap();
    let save_dir = SaveDir::new(Arc::new(RealDisk::new(folder.path().into())));
    let write = |text| {
        let saved =
            save_dir.write(&name("take"), SMH, (&pieces(text), Provenance::default()), &admin(), true);
        save_dir.add_version(&saved.unwrap(), None, &pieces(text), None);
    };
    write("the only copy");
    let files =
        std::fs::read_dir(folder.path().join(".keystage/history")).unwrap().map(|it| it.unwrap().path());
    for pack in files.filter(|path| path.extension().is_some_and(|it| it == "pack")) {
        let (time, length) = pack.metadata().map(|it| (it.modified().unwrap(), it.len())).unwrap();
        let file = std::fs::File::create(pack).unwrap();
        file.set_len(length).and_then(|()| file.set_modified(time)).unwrap();
    }
    write("new");
    let versions = save_dir.versions(&server(), |_| true, None, usize::MAX).unwrap();
    let is_whole =
        |it: &Arc<_>| save_dir.history().original(it, ANY_SIZE) == Ok(Some("the only copy".into()));
    assert!(versions.iter().any(is_whole));
}

#[test]
fn a_file_that_was_changed_by_hand_is_kept_though_its_size_and_time_are_the_same() {
    let disk = SimDisk::default();
    let save_dir = save_dir(&disk);
    let write = |text| {
        let saved =
            save_dir.write(&name("take"), SMH, (&pieces(text), Provenance::default()), &admin(), true);
        save_dir.add_version(&saved.unwrap(), None, &pieces(text), None);
    };
    ["one", "two"].into_iter().for_each(write);
    disk.damage("take.txt", 0);
    let changed = String::from_utf8_lossy(&disk.read("take.txt", ANY_SIZE).unwrap()).into_owned();
    write("new");
    assert_eq!(originals(&disk), ["one", "two", &changed, "new"]);
}

#[test]
fn a_purge_that_is_refused_leaves_the_file() {
    let disk = SimDisk::default();
    save(&disk, &admin(), "take", "kept").unwrap();
    disk.put(&format!(".keystage/history/{}.pack/in the way", "a".repeat(32)), "");
    assert!(save_dir(&disk).purge(&name("take"), &admin()).is_err());
    assert_eq!(found(&disk, "take"), "kept by admin");
}
