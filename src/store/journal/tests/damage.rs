//! The golden journal, whole and damaged.

use std::path::Path;

use super::*;
use crate::access::{Claim, Record};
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
fn the_golden_journal_reads_as_it_always_has() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/journal-v1.open");
    let worlds = worlds::golden();
    if std::env::var_os("KEYSTAGE_WRITE_GOLDEN").is_some() {
        std::fs::write(&path, journal_of(&worlds).0).unwrap();
    }
    let file = std::fs::read(path).unwrap();
    let mut reader = record::Reader::open(&file).unwrap();
    for world in worlds {
        reader.take().unwrap();
        let found = newest(&disk_with(&file[..reader.offset() as usize]));
        assert_eq!(found, Ok(Recovered { world, warnings: vec![] }));
    }
    assert!(reader.is_done());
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
