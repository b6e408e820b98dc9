//! Sessions that make all their versions as they close, as in a game that changes its map again and again.

use super::*;
use crate::document::access::{Actor, Claim, Defaults, Record, World};
use crate::formats::testing::entity;
use crate::limits::Limits;
use crate::name::EntityId;
use crate::store::{Journal, journal};

/// A scene of its own, whose hero has so many keys.
fn world(keys: i32) -> World {
    let mut world = World::new(keys as u64);
    let claim = Arc::new(Claim::new(&player("ada"), &Defaults::NONE));
    let id = EntityId(world.take_ids(1).unwrap().start);
    world.put(id, Some(Record { entity: Arc::new(entity("hero", keys)), claim }));
    world
}

/// A session whose close begins before its disk's thread has done anything.
fn close_at_once(disk: &SimDisk, keys: i32) -> Result<()> {
    let (save_dir, mut journal, world) = (save_dir(disk), Journal::new(Arc::new(disk.clone())), world(keys));
    save_dir.cancel_maintenance();
    journal.open()?;
    let run = journal.run().unwrap();
    _ = save_dir.archive_runs(run, &Limits::default());
    journal.close(&world)?;
    save_dir.add_run(Some(run), &world, Provenance::default(), &Progress::default())
}

/// What a session's first tick does.
fn start(disk: &SimDisk, quota: u64) -> Vec<Notice> {
    let save_dir = save_dir(disk);
    if save_dir.take_needs_thinning() { save_dir.thin_history(quota) } else { Vec::new() }
}

fn count(disk: &SimDisk, extension: &str) -> usize {
    disk.files().iter().filter(|path| path.ends_with(extension)).count()
}

fn intact_versions(disk: &SimDisk) -> u64 {
    let checked = History::verify(Arc::new(disk.clone()), &Progress::default()).unwrap();
    assert_eq!(checked.damaged, []);
    checked.intact
}

#[test]
fn closes_merge_small_packs_and_no_cut_loses_a_version() {
    let disk = SimDisk::default();
    (1..=31).for_each(|keys| close_at_once(&disk, keys).unwrap());
    disk.at_every_cut(
        |disk| close_at_once(disk, 32),
        |disk, closed| assert!(intact_versions(disk) >= 31 + u64::from(closed.is_ok())),
    );
    close_at_once(&disk, 32).unwrap();
    assert_eq!((count(&disk, ".pack"), intact_versions(&disk)), (1, 32));
}

#[test]
fn a_crashed_run_that_waits_for_its_version_keeps_no_other_journal() {
    let disk = SimDisk::default();
    let mut crashing = Journal::new(Arc::new(disk.clone()));
    crashing.open().and_then(|_| crashing.record(&world(1))).unwrap();
    drop(crashing);
    (2..=12).for_each(|keys| close_at_once(&disk, keys).unwrap());
    let left = journal::runs(&disk).unwrap().into_iter().map(|run| run.number);
    assert_eq!(Vec::from_iter(left), [1, 7, 8, 9, 10, 11, 12]);
}

#[test]
fn a_journal_that_is_no_version_outlasts_any_close() {
    let disk = SimDisk::default();
    let mut first = Journal::new(Arc::new(disk.clone()));
    first.open().and_then(|_| first.close(&world(1))).unwrap();
    (2..=12).for_each(|keys| close_at_once(&disk, keys).unwrap());
    let left = journal::runs(&disk).unwrap().into_iter().map(|run| run.number);
    assert_eq!(Vec::from_iter(left), [1, 7, 8, 9, 10, 11, 12]);
}

#[test]
fn a_session_thins_out_what_earlier_closes_left_by_age_and_not_by_its_own_quota() {
    let disk = SimDisk::default();
    (1..=12).for_each(|_| close_at_once(&disk, 1).unwrap());
    assert_eq!((start(&disk, 0), intact_versions(&disk)), (vec![], 12));
    disk.wait(1e8);
    assert_eq!((start(&disk, 0), intact_versions(&disk)), (vec![], 10));
}

#[test]
fn a_start_leaves_an_empty_folder_alone_and_finds_no_fault_with_a_read_only_one() {
    let disk = SimDisk::default();
    assert_eq!((start(&disk, 0), disk.steps()), (vec![], 0));
    (1..=2).for_each(|keys| close_at_once(&disk, keys).unwrap());
    disk.set_read_only(true);
    assert_eq!((start(&disk, 0), intact_versions(&disk)), (vec![], 2));
}

#[test]
fn a_close_calls_off_a_thinning_before_it_reads_the_versions_scenes() {
    let disk = SimDisk::default();
    let save_dir = save_dir(&disk);
    for _ in 0..12 {
        save_dir.add_run(None, &world(1), Provenance::default(), &Progress::default()).unwrap();
    }
    disk.wait(1e8);
    save_dir.cancel_maintenance();
    assert_eq!((save_dir.thin_history(u64::MAX), intact_versions(&disk)), (vec![], 12));
    assert_eq!((start(&disk, u64::MAX), intact_versions(&disk)), (vec![], 10));
}

#[test]
fn what_was_hidden_is_forgotten_once_it_is_old_and_nothing_holds_it() {
    let (disk, first) = (SimDisk::default(), EntityId(1));
    let of_scene =
        |scene| Provenance { source: Some(EntitySet::new(scene, [first].into_iter())), ..Default::default() };
    let hide = |notes: HidingNotes| save_dir(&disk).write_hiding(&notes, None).unwrap();
    let sight = |scene, id| HidingNote::Sight { scene, id: EntityId(id), is_hidden: true };
    let remembered = || {
        let hidden =
            save_dir(&disk).hidden_from(&Actor::new(player("eve")), &World::new(0), &HidingNotes::new());
        Vec::from_iter(hidden.unwrap().iter().map(|entities| entities.scene))
    };
    hide((1001..=1005).map(|scene| sight(scene, 1)).collect());
    let file = (&pieces("film")[..], of_scene(1001));
    save_dir(&disk).write(&name("film"), Format::Native, file, &admin(), true).unwrap();
    save_dir(&disk).add_run(None, &world(1), of_scene(1002), &Progress::default()).unwrap();
    hide(HidingNotes::unit(HidingNote::Loaded {
        scene: 1003,
        loader: player("ada"),
        descent: Arc::default(),
        id_base: 0,
    }));
    hide((1..=300).map(|scene| sight(scene, 1)).collect());
    hide(HidingNotes::unit(sight(1004, 2)));

    let owners = disk.read(".keystage/owners.jsonl", ANY_SIZE).unwrap();
    let put_owners = |text: Bytes| {
        (&disk as &dyn Disk).stage("owners.tmp", &[text]).unwrap().commit(".keystage/owners.jsonl").unwrap()
    };
    put_owners(owners.slice(1..));
    start(&disk, u64::MAX);
    assert_eq!(remembered().len(), 305, "a damaged record may be of any scene");
    put_owners(owners);
    start(&disk, u64::MAX);
    assert_eq!(remembered(), Vec::from_iter((46..=300).chain(1001..=1004)));
}
