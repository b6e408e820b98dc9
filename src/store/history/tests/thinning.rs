use super::*;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

/// The size of a version that shares next to nothing, and what it counts for.
const BULK: usize = 100_000;
const CHARGE: u64 = BULK as u64 + VERSION_CHARGE + 1000;

fn rewrite(world: &mut World, id: EntityId, seed: u64) {
    set_key(world, id, "bulk", 0, string(noise(seed, BULK)));
}

fn thin(history: &mut History, quota: u64) -> Vec<u64> {
    history.thin(quota, &Progress::default()).unwrap().iter().map(|version| version.number).collect()
}

#[test]
fn versions_thin_to_one_an_hour_then_a_day_then_a_week() {
    let (disk, mut world) = (SimDisk::default(), hero(1));
    let mut history = open(&disk);
    // Two in each of the first two hours of days 0, 1 and 7, and then ten more.
    let hours = [0.0, 0.5, 1.0, 1.5];
    let times = [0.0, 1.0, 7.0].into_iter().flat_map(|day| hours.map(|hour| day * DAY + hour * HOUR));
    for time in times.chain([7.1 * DAY; 10]) {
        disk.wait(time - disk.now());
        set_key(&mut world, HERO, "height", 0, number(time));
        history.add_world(autosave(), &world).unwrap();
    }
    let expected: [(f64, &[u64]); 4] =
        [(7.9, &[4, 6, 8, 9, 10, 11, 12]), (8.1, &[4, 8, 10, 12]), (15.0, &[4, 8]), (100.0, &[8])];
    for (day, older) in expected {
        disk.wait(day * DAY - disk.now());
        assert_eq!(thin(&mut history, u64::MAX), [0; 0]);
        assert_eq!(history.numbers(), [older, &Vec::from_iter(13..=22)].concat(), "day {day}");
        assert_eq!(verify(&disk).damaged, []);
    }
}

#[test]
fn age_spares_marks_and_the_last_of_anything() {
    let (disk, mut world) = (SimDisk::default(), hero(100));
    let (mut history, hat) = (open(&disk), spawn(&mut world, "hat", "bo", 5));
    let mut add = |about: About, world: &World| history.add_world(about, world).unwrap();
    add(autosave(), &world);
    let mut spared = vec![add(autosave(), &world)];

    // Another hat takes the place of the first.
    world.put(hat, None);
    spawn(&mut world, "hat", "bo", 5);
    add(autosave(), &world);
    spared.push(add(autosave(), &world));

    // The hero loses most of his keys.
    let claim = world.claim(HERO).unwrap().clone();
    world.put(HERO, Some(Record { entity: Arc::new(entity("hero", 49)), claim }));
    spared.push(add(save("ada", "once"), &world));
    spared.extend((0..12).map(|_| add(mark("ada", "take"), &world)));
    for about in [autosave(), save("ada", "often")] {
        spared.extend((0..15).map(|_| add(about.clone(), &world)).skip(5));
    }
    disk.wait(1000.0 * DAY);
    thin(&mut history, u64::MAX);
    assert_eq!(history.numbers(), spared);
}

#[test]
fn a_quota_takes_ordinary_versions_first_and_says_so() {
    let (disk, mut world) = (SimDisk::default(), hero(1));
    let (mut history, hat) = (open(&disk), spawn(&mut world, "hat", "ada", 5));
    for number in 1..=8 {
        rewrite(&mut world, HERO, number);
        let about = if number == 1 { mark("ada", "first") } else { save("ada", "film") };
        history.add_world(about, &world).unwrap();
        if number == 2 {
            world.put(hat, None);
        }
    }
    let steps: [(u64, &[u64], &[u64]); 4] = [
        (8, &[], &[1, 2, 3, 4, 5, 6, 7, 8]),
        (5, &[5, 4, 3], &[1, 2, 6, 7, 8]),
        (2, &[7, 6], &[1, 2, 8]),
        (1, &[2], &[1, 8]),
    ];
    for (room, forced_out, left) in steps {
        disk.wait(HOUR);
        assert_eq!((&thin(&mut history, room * CHARGE)[..], &history.numbers()[..]), (forced_out, left));
        assert!(disk.used() < (left.len() * (BULK + 1500)) as u64);
        assert_eq!(verify(&disk).damaged, []);
    }
}

#[test]
fn a_history_keeps_to_its_quota_without_waiting_for_the_hour() {
    let (disk, mut world) = (SimDisk::default(), hero(1));
    let mut history = open(&disk);
    for number in 0..20 {
        rewrite(&mut world, HERO, number);
        history.add_world(autosave(), &world).unwrap();
        thin(&mut history, 4 * CHARGE);
        assert!(history.numbers().len() <= 5);
    }
    let steps = disk.steps();
    thin(&mut history, 4 * CHARGE);
    assert_eq!(disk.steps(), steps, "nothing is new, so nothing is done");
}

#[test]
fn one_player_cannot_push_out_another() {
    let (disk, mut world) = (SimDisk::default(), hero(500));
    let mut history = open(&disk);
    let kept = [save("ada", "film"), save("ada", "film"), autosave()];
    let kept = kept.map(|about| history.add_world(about, &world).unwrap());
    world.put(HERO, None);
    for round in 0..12 {
        let junk = spawn(&mut world, &format!("junk{round}"), "mallory", 1);
        // The last is larger than the whole quota.
        for frame in 0..if round == 11 { 8 } else { 1 } {
            set_key(&mut world, junk, "bulk", frame, string(noise(round * 9 + frame as u64, BULK)));
        }
        for about in [mark("mallory", "junk"), autosave()] {
            history.add_world(about, &world).unwrap();
            thin(&mut history, 3 * CHARGE);
        }
        world.put(junk, None);
    }
    let numbers = history.numbers();
    assert!(numbers.starts_with(&kept) && numbers.len() < 12, "{numbers:?}");
}

#[test]
fn small_packs_are_merged() {
    let (disk, mut world) = (SimDisk::default(), hero(1));
    let mut history = open(&disk);
    for step in 0..40 {
        set_key(&mut world, HERO, "height", step, number(0.5));
        history.add_world(autosave(), &world).unwrap();
    }
    thin(&mut history, u64::MAX);
    assert_eq!((files(&disk, ".pack").len(), verify(&disk).intact), (1, 40));
}

#[test]
fn a_thinning_with_nothing_to_remove_reads_no_scene() {
    let operations = |entities| {
        let (disk, mut world) = (SimDisk::default(), hero(1));
        (0..entities).for_each(|at| _ = spawn(&mut world, &format!("crate{at}"), "bo", at % 200));
        let mut history = open(&disk);
        history.add_world(autosave(), &world).unwrap();
        let before = disk.operations();
        thin(&mut history, 1 << 30);
        disk.operations() - before
    };
    assert_eq!(operations(300), operations(0));
}
