//! The golden journal, whole and damaged.

use super::*;
use crate::document::access::{Claim, Record};
use crate::formats::testing::golden_file;
use crate::model::block::testing::has_formulas;
use crate::model::scene::Write;
use crate::name::EntityId;

/// A disk whose only journal is this file.
fn disk_with(file: &[u8]) -> SimDisk {
    let disk = SimDisk::default();
    disk.put(FIRST_RUN, file.to_vec());
    disk
}

/// A journal of these worlds, and where each one's record ends.
fn journal_of(worlds: &[World]) -> (Vec<u8>, Vec<usize>) {
    let disk = SimDisk::default();
    let mut journal = open(&disk).0;
    let ends = worlds.iter().map(|world| journal.record(world).map(|()| disk.used() as usize).unwrap());
    let ends = ends.collect();
    (disk.read(FIRST_RUN, u64::MAX).unwrap().into(), ends)
}

/// Only reading is pinned, since a writer is free to encode a block better.
#[test]
fn the_golden_journals_read_as_they_always_have() {
    for (name, worlds) in [("journal-v1.open", worlds::golden()), ("journal-v2.open", worlds::golden_2())] {
        let file = golden_file(name, || journal_of(&worlds).0);
        let mut reader = record::RecordReader::open(&file).unwrap();
        for world in worlds {
            reader.take().unwrap();
            let found = newest(&disk_with(&file[..reader.offset() as usize]));
            assert_eq!(found, Ok(Recovered { world, warnings: vec![] }));
        }
        assert!(reader.is_done());
    }
    let found = newest(&disk_with(&golden_file("journal-v2.open", Vec::new))).unwrap().world;
    assert!(found.scene().get(HERO).unwrap().blocks().any(has_formulas));
}

/// Release 0.1.0 would take what it cannot read for damage, and recover an older world without it.
#[test]
fn a_journal_is_of_version_2_from_its_start() {
    assert_eq!(journal_of(&[hero(2)]).0[8..12], [2, 0, 0, 0]);
}

#[test]
fn replay_stops_at_any_truncation_or_flipped_bit() {
    let worlds = [hero(2), hero(3), with_key(&hero(3), 7, number(1.0))];
    let (file, ends) = journal_of(&worlds);
    for at in 0..file.len() {
        let flip = |bit: u8| [&file[..at], &[file[at] ^ (1 << bit)], &file[at + 1..]].concat();
        for damaged in (0..8).map(flip).chain([file[..at].to_vec()]) {
            let found = newest(&disk_with(&damaged));
            match ends.iter().rposition(|&end| end <= at) {
                Some(last) => {
                    let Recovered { world, warnings } = found.unwrap();
                    assert_eq!(world, worlds[last]);
                    assert_eq!(warnings.len(), usize::from(damaged.len() > ends[last]));
                    assert!(warnings.iter().all(|text| text.contains(&format!("byte {}", ends[last]))));
                }
                None => {
                    let error = found.unwrap_err();
                    let is_version = (8..12).contains(&at) && damaged.len() > at;
                    assert_eq!(error.code, if is_version { Code::Version } else { Code::Damaged });
                    assert!(error.message.starts_with(FIRST_RUN), "{error}");
                }
            }
        }
    }
}

#[test]
fn a_record_out_of_its_place_is_not_replayed() {
    let (file, ends) = journal_of(&[hero(1), hero(2), hero(1)]);
    let repeated = [&file[..], &file[ends[0]..ends[1]]].concat();
    let Recovered { world, warnings } = newest(&disk_with(&repeated)).unwrap();
    assert_eq!((world, warnings.len()), (hero(1), 1));
}

#[test]
fn a_delta_for_another_world_is_refused_and_changes_nothing() {
    let mut new = with_key(&hero(3), 0, number(1.0));
    worlds::spawn(&mut new, "hat", "bo", 1);
    for stranger in [hero(4), worlds::shared(), World::new(77)] {
        let mut world = stranger.clone();
        let error = world.apply(new.delta_since(&hero(3)), &Limits::default()).unwrap_err();
        assert_eq!((error.code, world), (Code::Damaged, stranger));
    }
}

#[test]
fn a_session_can_count_on_from_every_id_and_epoch_that_is_recovered() {
    let Record { entity, claim } = hero(1).record(HERO).unwrap();
    let world = |id, last_id, epoch| {
        let (mut world, mut claim) = (World::new(77), Claim::clone(&claim));
        (world.last_id, claim.epoch) = (last_id, epoch);
        world.put(EntityId(id), Some(Record { entity: entity.clone(), claim: claim.into() }));
        newest(&disk_with(&journal_of(&[world]).0))
            .map(|found| found.world.last_id)
            .map_err(|error| error.code)
    };
    assert_eq!([world(9, 12, 9), world(9, 8, 9)], [Ok(12), Ok(9)]);
    for (id, last_id, epoch) in [(1 << 53, u64::MAX, 9), (u64::MAX, u64::MAX, 9), (9, 9, u64::MAX)] {
        assert_eq!(world(id, last_id, epoch), Err(Code::Damaged), "{id} {last_id} {epoch}");
    }
}

#[test]
fn a_limit_or_a_cancel_gives_no_half_recovered_world() {
    let disk = SimDisk::default();
    run(&disk, &[hero(1), with_key(&hero(1), 0, noise(1, 500))]);
    let (strict, progress) = (Limits { max_value: 100, ..Limits::default() }, Progress::default());
    assert_eq!(read(&disk, &strict, &progress).unwrap_err().code, Code::Limit);
    read(&disk, &Limits::default(), &progress).unwrap();
    assert_eq!(progress.get(), (disk.used(), disk.used()));
    progress.cancel();
    assert_eq!(read(&disk, &Limits::default(), &progress).unwrap_err().code, Code::Cancelled);
}

const HAT: EntityId = EntityId(2);

fn hero_in_a_hat() -> World {
    let mut world = hero(1);
    worlds::spawn(&mut world, "hat", "bo", 1);
    changed(&world, [(HAT, Write::Parent(Some(HERO)))])
}

fn changed<const N: usize>(world: &World, writes: [(EntityId, Write); N]) -> World {
    let mut world = world.clone();
    writes.into_iter().for_each(|(id, write)| _ = world.write(id, write).unwrap());
    world
}

fn without(world: &World, id: EntityId) -> World {
    let mut world = world.clone();
    world.put(id, None).unwrap();
    world
}

fn replay_within(limits: Limits, worlds: &[World]) -> Result<Recovered> {
    read(&disk_with(&journal_of(worlds).0), &limits, &Progress::default())
}

#[test]
fn a_record_that_repeats_a_name_or_closes_a_cycle_is_damage() {
    let sound = hero_in_a_hat();
    let cycle = changed(&sound, [(HERO, Write::Parent(Some(HAT)))]);
    for (before, tangled, complaint) in [
        (&sound, changed(&sound, [(HAT, Write::Name(worlds::name("hero")))]), "two entities are named hero"),
        (&sound, changed(&sound, [(HAT, Write::Parent(Some(HAT)))]), "hat is its own ancestor"),
        (&sound, cycle.clone(), "hero is its own ancestor"),
        // The hat keeps the id of a parent that is gone.
        (&without(&sound, HERO), cycle, "hero is its own ancestor"),
    ] {
        let Recovered { world, warnings } =
            replay_within(Limits::default(), &[before.clone(), tangled.clone()]).unwrap();
        assert!(world == *before && warnings[0].contains(complaint), "{warnings:?}");
        let error = replay_within(Limits::default(), &[tangled]).unwrap_err();
        assert!(error.code == Code::Damaged && error.message.contains(complaint), "{error}");
    }
}

#[test]
fn one_record_may_swap_names_and_turn_a_family_round() {
    let old = hero_in_a_hat();
    let new = changed(
        &old,
        [
            (HERO, Write::Name(worlds::name("hat"))),
            (HERO, Write::Parent(Some(HAT))),
            (HAT, Write::Name(worlds::name("hero"))),
            (HAT, Write::Parent(None)),
        ],
    );
    let found = replay_within(Limits::default(), &[old, new.clone()]);
    assert_eq!(found, Ok(Recovered { world: new, warnings: vec![] }));
}

#[test]
fn a_line_of_parents_may_be_longer_than_one_edit_can_make_it() {
    let mut world = hero(0);
    for parent in (1..=2 * crate::model::scene::MAX_ANCESTORS as u64).map(EntityId) {
        let child = worlds::spawn(&mut world, &format!("link{parent}"), "ada", 0);
        world.write(child, Write::Parent(Some(parent)));
    }
    assert!(replay_within(Limits::default(), std::slice::from_ref(&world)).unwrap().world == world);
}

#[test]
fn max_entities_binds_the_world_that_comes_back() {
    let (limits, two) = (Limits { max_entities: 1, ..Limits::default() }, hero_in_a_hat());
    let error = replay_within(limits, &[hero(1), two.clone()]).unwrap_err();
    assert!(error.code == Code::Limit && error.message.contains("max_entities (1)"), "{error}");
    let one = without(&two, HAT);
    assert_eq!(replay_within(limits, &[two, one.clone()]).unwrap().world, one);
}

#[test]
fn max_memory_counts_keys_props_and_bare_entities() {
    let mut crowd = hero(1);
    worlds::spawn(&mut crowd, "extra", "bo", 0);
    let props = changed(&hero(1), [(HERO, Write::Props(Some(noise(1, 500))))]);
    for grown in [with_key(&hero(1), 0, noise(1, 500)), props, crowd] {
        let within =
            |max_memory| replay_within(Limits { max_memory, ..Limits::default() }, &[hero(1), grown.clone()]);
        let error = within(grown.scene().size() - 1).unwrap_err();
        assert!(error.code == Code::Limit && error.message.contains("max_memory"), "{error}");
        assert_eq!(within(grown.scene().size()).unwrap().world, grown);
    }
}

#[test]
fn a_record_may_fill_the_memory_that_it_frees() {
    let mut old = hero(1);
    worlds::spawn(&mut old, "hat", "bo", 6000);
    let mut new = without(&old, HAT);
    (0..5000).for_each(|frame| _ = new.write(HERO, worlds::key("skin", frame, "bo", number(1.0))));
    let limits = Limits { max_memory: old.scene().size(), ..Limits::default() };
    assert!(replay_within(limits, &[old, new.clone()]).unwrap().world == new);
}
