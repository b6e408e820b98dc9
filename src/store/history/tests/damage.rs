use super::version::FileName;
use super::*;

/// Three versions that share a hero, each with a secret of its own.
fn history() -> (SimDisk, Vec<World>) {
    let disk = SimDisk::default();
    let world = |seed| {
        let mut world = hero(3);
        set_key(&mut world, HERO, "secret", 0, string(noise(seed, 20)));
        open(&disk).add_world(autosave(), &world).unwrap();
        world
    };
    let worlds = (0..3).map(world).collect();
    (disk, worlds)
}

fn flip(disk: &SimDisk, path: &str, at: usize) {
    let mut bytes = disk.read(path, u64::MAX).unwrap().to_vec();
    bytes[at] ^= 0x10;
    disk.put(path, bytes);
}

fn spoil(disk: &SimDisk, content: &[u8]) {
    for path in disk.files() {
        if let Some(at) = memchr::memmem::find(&disk.read(&path, u64::MAX).unwrap(), content) {
            return flip(disk, &path, at);
        }
    }
    panic!("no file has those bytes");
}

/// The versions that fail to load. The others must be right, and `verify` must name the same ones.
fn lost(disk: &SimDisk, worlds: &[World]) -> Vec<u64> {
    let mut history = open(disk);
    let is_lost = |&(number, world): &(u64, &World)| match history.digest(number) {
        Ok(digest) => digest != world.scene().digest() && panic!("version {number} is wrong"),
        Err(fault) => fault.code == Code::Damaged || panic!("{fault}"),
    };
    let lost: Vec<_> = (1..).zip(worlds).filter(is_lost).map(|(number, _)| number).collect();
    assert_eq!(Vec::from_iter(verify(disk).damaged.iter().map(|(number, _)| *number)), lost);
    lost
}

#[test]
fn a_flipped_bit_is_found_and_costs_only_the_versions_that_need_it() {
    let (whole, worlds) = history();
    let shared = worlds[0].scene().get(HERO).unwrap().track("height").unwrap().keys.blocks().next().unwrap();
    let mut losses = [0; 4];
    for path in whole.files() {
        for at in 0..whole.read(&path, u64::MAX).unwrap().len() {
            let disk = whole.fork();
            flip(&disk, &path, at);
            let lost = lost(&disk, &worlds);
            assert!(!lost.is_empty() || verify(&disk).packs == [path.clone()], "{path}, byte {at}");
            losses[lost.len()] += 1;
        }
    }
    // All that they share is that block and its track: a name, a blend and a list of one hash.
    assert_eq!(losses[2..], [0, shared.encoded().len() + 7 + 1 + 34]);
    assert!(losses[0] > 0 && losses[1] > 0);
}

#[test]
fn a_pack_that_is_cut_short_keeps_its_whole_objects() {
    let (whole, worlds) = history();
    for path in files(&whole, ".pack") {
        let (bytes, mut before) = (whole.read(&path, u64::MAX).unwrap(), 0);
        for len in (0..bytes.len()).rev().step_by(7) {
            let disk = whole.fork();
            disk.put(&path, bytes.slice(..len));
            let count = lost(&disk, &worlds).len();
            assert!(count >= before && (count == 0 || len < bytes.len() - 4 * 36));
            before = count;
        }
        assert!(before > 0);
    }
}

#[test]
fn a_new_version_never_builds_on_damage_and_mends_the_old() {
    for is_restarted in [false, true] {
        let (disk, worlds) = history();
        let mut history = open(&disk);
        history.add_world(autosave(), &worlds[1]).unwrap();
        spoil(&disk, &noise(1, 20));
        if is_restarted {
            history = open(&disk);
        }
        assert_eq!(history.holds(|version| version.number == 4), Ok(false));
        history.add_world(autosave(), &worlds[1]).unwrap();
        assert_eq!(lost(&disk, &worlds), [0; 0]);

        // Of the two copies, the sweep must keep the intact one.
        open(&disk).thin(u64::MAX, &Progress::default()).unwrap();
        assert_eq!(verify(&disk), Checked { intact: 5, damaged: vec![], packs: vec![] });
    }
}

#[test]
fn a_pack_that_rots_without_a_trace_is_noticed_within_a_minute() {
    let (disk, world) = (SimDisk::default(), hero(3));
    let mut history = open(&disk);
    history.add_world(autosave(), &world).unwrap();
    assert_eq!(history.holds(|_| true), Ok(true));
    disk.damage(&files(&disk, ".pack")[0], 14);
    disk.wait(MAX_CHECK_AGE + 1.0);
    assert_eq!(history.holds(|_| true), Ok(false));
    history.add_world(autosave(), &world).unwrap();
    assert_eq!(open(&disk).digest(2), Ok(world.scene().digest()));
}

#[test]
fn checking_sound_packs_again_does_not_visit_each_entity() {
    let operations = [1, 300].map(|crates| {
        let (disk, mut world) = (SimDisk::default(), hero(3));
        (0..crates).for_each(|at| _ = spawn(&mut world, &format!("crate{at}"), "bo", at + 1));
        let mut history = open(&disk);
        history.add_world(autosave(), &world).unwrap();
        disk.wait(MAX_CHECK_AGE + 1.0);
        let before = disk.operations();
        assert_eq!(history.holds(|_| true), Ok(true));
        disk.operations() - before
    });
    assert_eq!(operations[0], operations[1]);
}

#[test]
fn a_damaged_version_file_does_not_count_as_holding_its_save() {
    let (disk, _) = history();
    let mut history = open(&disk);
    assert_eq!(history.holds(|version| version.number == 3), Ok(true));
    flip(&disk, &files(&disk, ".version")[2], 20);
    assert_eq!(history.holds(|version| version.number == 3), Ok(false));
    assert_eq!(open(&disk).add_world(autosave(), &hero(1)), Ok(4));
}

#[test]
fn a_salvage_loads_the_rest() {
    let (disk, _) = history();
    spoil(&disk, &noise(2, 20));
    let Loaded { scene, warnings, .. } =
        open(&disk).read(3, &ReadOptions { salvage: true, ..options() }).unwrap();
    assert_eq!(scene.digest(), hero(3).scene().digest());
    assert!(warnings.len() == 1 && warnings[0].contains("entity hero, track secret"), "{warnings:?}");
}

#[test]
fn nothing_is_removed_beside_a_version_from_a_newer_release() {
    let (disk, _) = history();
    let path = files(&disk, ".version").remove(0);
    let mut file = disk.read(&path, u64::MAX).unwrap().to_vec();
    file[8] = 2;
    disk.remove(&path).unwrap();
    disk.put(&format!("{FOLDER}/{}", FileName::of(1, &file)), file);

    let (mut history, before) = (open(&disk), disk.files());
    assert_eq!(history.digest(1).unwrap_err().code, Code::Version);
    assert_eq!(history.thin(0, &Progress::default()).unwrap_err().code, Code::Version);
    assert_eq!(disk.files(), before);
    assert_eq!(history.add_world(autosave(), &hero(1)), Ok(4));
}

#[test]
fn a_file_that_the_disk_will_not_read_blocks_only_its_versions_and_removals() {
    let (whole, worlds) = history();
    let has_secret =
        |path: &String| memchr::memmem::find(&whole.read(path, u64::MAX).unwrap(), &noise(1, 20)).is_some();
    for path in
        [files(&whole, ".pack").into_iter().find(has_secret).unwrap(), files(&whole, ".version").remove(1)]
    {
        let disk = whole.fork();
        disk.rename(&path, "aside").and_then(|()| disk.make_folder(&path)).unwrap();
        let mut history = open(&disk);
        assert_eq!([1, 2, 3].map(|number| history.digest(number).is_ok()), [true, false, true]);
        assert_eq!(history.add_world(autosave(), &hero(9)), Ok(4));
        assert!(history.thin(0, &Progress::default()).unwrap_err().message.contains(&path));
        assert_eq!(history.thin(u64::MAX, &Progress::default()), Ok(vec![]), "it is said once an hour");

        disk.remove(&path).and_then(|()| disk.rename("aside", &path)).unwrap();
        assert_eq!(history.digest(2), Ok(worlds[1].scene().digest()));
    }
}
