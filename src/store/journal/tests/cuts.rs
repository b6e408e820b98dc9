//! The power is cut, or the disk fails, at every step.

use std::collections::BTreeSet;

use super::*;

/// Worlds whose records are a first checkpoint, keys and grants, blocks, and a log that outgrows the checkpoint.
fn takes() -> Vec<World> {
    let big = |seed| with_key(&hero(4), 0, noise(seed, MIN_LOG as usize * 2 / 3));
    vec![hero(2), worlds::shared(), big(1), big(2), hero(5), hero(6)]
}

#[test]
fn a_run_from_open_to_close() {
    let disk = SimDisk::default();
    (0..=KEPT).for_each(|_| run(&disk, &[hero(1)]));
    let worlds = [vec![hero(1)], takes()].concat();
    let (last, rest) = worlds[1..].split_last().unwrap();
    // Gives the index of the last world that was promised to be durable.
    let work = |disk: &SimDisk| {
        let mut journal = Journal::new(Arc::new(disk.clone()));
        let opened = journal.open().is_ok();
        let recorded = rest.iter().take_while(|world| opened && journal.record(world).is_ok()).count();
        recorded + usize::from(recorded == rest.len() && journal.close(last).is_ok())
    };
    let mut seen = BTreeSet::new();
    disk.at_every_cut(work, |disk, &promised| {
        let (mut journal, previous) = open(disk);
        let found = recover(&mut journal).unwrap();
        let index = worlds.iter().position(|world| *world == found).expect("a world that was recorded");
        assert!(index == promised || index == promised + 1, "found {index} after {promised}");
        assert!(previous == Previous::Crashed || found == *last);
        assert!(previous == Previous::Closed || promised < worlds.len() - 1);
        assert!(!disk.files().iter().any(|path| path.ends_with(".tmp")));
        seen.insert(index);
    });
    assert_eq!(seen.len(), worlds.len());

    work(&disk);
    assert!(disk.used() < MIN_LOG, "the run included a trim");
}

#[test]
fn a_recovery_and_then_another() {
    let disk = SimDisk::default();
    run(&disk, &[hero(1)]);
    run(&disk, &[hero(2), hero(3)]);
    let work = |disk: &SimDisk| {
        let mut journal = Journal::new(Arc::new(disk.clone()));
        journal.open()?;
        journal.record(&World::new(5))?;
        let world = recover(&mut journal)?;
        journal.record(&world)
    };
    disk.at_every_cut(work, |disk, _| {
        disk.at_every_cut(work, |disk, _| assert_eq!(recover(&mut open(disk).0), Ok(hero(3))));
    });
}

#[test]
fn no_id_is_handed_out_twice_however_often_the_power_goes() {
    // Gives the id that it handed out, if it came that far.
    let spawn_after_recovering = |disk: &SimDisk| {
        let mut journal = Journal::new(Arc::new(disk.clone()));
        journal.open().ok()?;
        let recovered = journal.recover(&Limits::default(), &Progress::default()).ok();
        let mut world = recovered.filter(|recovered| recovered.warnings.is_empty())?.world;
        let id = worlds::spawn(&mut world, "hat", "bo", 1);
        _ = journal.record(&world);
        Some(id)
    };
    let (disk, mut world) = (SimDisk::default(), hero(2));
    run(&disk, &[world.clone()]);
    let unrecorded = worlds::spawn(&mut world, "cart", "ada", 1);
    disk.at_every_cut(spawn_after_recovering, |disk, &first| {
        let second = spawn_after_recovering(disk).unwrap();
        assert!(first.is_none_or(|first| unrecorded < first && first < second) && unrecorded < second);
    });
}

#[test]
fn the_next_record_makes_up_for_a_failure_at_any_step() {
    let (worlds, whole) = (takes(), SimDisk::default());
    run(&whole, &worlds);
    // Going back to the last good world is the case in which a record has nothing to add.
    for (step, goes_back) in (0..whole.steps()).flat_map(|step| [(step, false), (step, true)]) {
        let disk = SimDisk::default();
        let mut journal = open(&disk).0;
        disk.cut_after(step);
        let recorded = worlds.iter().take_while(|world| journal.record(world).is_ok()).count();
        disk.restart(Loss::Nothing);
        let next = if goes_back { worlds[recorded.saturating_sub(1)].clone() } else { hero(9) };
        journal.record(&next).unwrap();
        assert!(durable(&disk) == next, "step {step}");
    }
}
