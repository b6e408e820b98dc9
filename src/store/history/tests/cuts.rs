//! The power is cut, or one write fails, at every step.

use super::*;
use crate::store::Loss;

/// A history of three versions, and the worlds of those and of a fourth.
fn three_versions() -> (SimDisk, Vec<World>) {
    let (disk, mut world, mut worlds) = (SimDisk::default(), hero(400), Vec::new());
    for step in 0..4 {
        set_key(&mut world, HERO, "height", step * 100, number(0.25));
        worlds.push(world.clone());
    }
    worlds[..3].iter().for_each(|world| _ = open(&disk).add_world(autosave(), world).unwrap());
    (disk, worlds)
}

/// Checks that each version holds its own world, and gives their numbers.
fn intact(disk: &SimDisk, worlds: &[World]) -> Vec<u64> {
    let (mut history, checked) = (open(disk), verify(disk));
    assert_eq!((checked.damaged, checked.packs), (vec![], vec![]));
    let numbers = history.numbers();
    for &number in &numbers {
        assert_eq!(history.digest(number), Ok(worlds[number as usize - 1].scene().digest()));
    }
    numbers
}

#[test]
fn a_new_version_is_whole_or_absent() {
    let (full, worlds) = three_versions();
    for (disk, known) in [(SimDisk::default(), 0), (full, 3)] {
        let add = |disk: &SimDisk| open(disk).add_world(autosave(), &worlds[known]);
        disk.at_every_cut(add, |disk, added| {
            let count = intact(disk, &worlds).len();
            assert!(count == known + 1 || (count == known && added.is_err()));
            if count == known {
                // What the killed server left unflushed is not relied on.
                add(disk).unwrap();
            } else {
                assert_eq!(open(disk).holds(|version| version.number == count as u64), Ok(true));
            }
            disk.restart(Loss::Everything);
            assert_eq!(intact(disk, &worlds).len(), known + 1);
            assert_eq!(files(disk, ".tmp"), [""; 0]);
        });
    }
}

#[test]
fn a_purge_harms_no_other_version() {
    let (disk, worlds) = three_versions();
    let purge = |disk: &SimDisk| open(disk).purge(|version| version.number != 2);
    let whole = disk.fork();
    purge(&whole).unwrap();
    disk.at_every_cut(purge, |disk, purged| {
        let numbers = intact(disk, &worlds);
        assert!(numbers.contains(&2) && (purged.is_err() || numbers == [2]));
        purge(disk).unwrap();
        disk.restart(Loss::Everything);
        assert_eq!((intact(disk, &worlds), disk.used()), (vec![2], whole.used()));
        assert_eq!(open(disk).add_world(autosave(), &worlds[3]), Ok(4));
    });
}

#[test]
fn a_session_goes_on_after_any_one_failure() {
    let (start, worlds) = three_versions();
    for step in 0.. {
        let disk = start.fork();
        let mut history = open(&disk);
        disk.fail_after(step);
        let added = history.add_world(autosave(), &worlds[3]);
        let purged = history.purge(|version| version.number == 1);
        if disk.steps() - start.steps() <= step {
            assert!(added.is_ok() && purged.is_ok() && step > 10);
            break;
        }
        let number = history.add_world(autosave(), &worlds[3]).unwrap();
        disk.restart(Loss::Everything);
        assert_eq!(verify(&disk).damaged, []);
        assert_eq!(open(&disk).digest(number), Ok(worlds[3].scene().digest()));
    }
}

#[test]
fn a_full_disk_refuses_a_version_and_allows_a_purge() {
    let (disk, worlds) = three_versions();
    let mut history = open(&disk);
    disk.set_capacity(Some(disk.used()));
    assert_eq!(history.add_world(autosave(), &worlds[3]).unwrap_err().code, Code::DiskFull);
    assert_eq!(history.holds(|version| version.number == 3), Ok(true));
    assert_eq!(history.purge(|version| version.number == 3), Ok(1));
    assert_eq!(intact(&disk, &worlds), [1, 2]);
}

#[test]
fn a_pack_that_a_killed_server_left_is_flushed_before_a_version_relies_on_it() {
    let worlds = [hero(3)];
    let add = |disk: &SimDisk| open(disk).add_world(autosave(), &worlds[0]);
    let killed_after = |steps| {
        let disk = SimDisk::default();
        disk.cut_after(steps);
        _ = add(&disk);
        disk.restart(Loss::Nothing);
        disk
    };
    let disk = (0..).map(killed_after).find(|disk| !files(disk, ".pack").is_empty()).unwrap();
    // Several rounds, since what survives a cut is a matter of chance.
    for _ in 0..8 {
        disk.at_every_cut(add, |disk, _| _ = intact(disk, &worlds));
        disk.make_folder("scrap").and_then(|()| disk.remove("scrap")).unwrap();
    }
}
