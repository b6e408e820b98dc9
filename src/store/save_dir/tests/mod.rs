mod cuts;
mod names;
mod real;
mod records;
mod short_sessions;
mod versions;

use super::*;
use crate::error::{Code, error};
use crate::formats::testing::{SMH, player};
use crate::store::{Loss, RealDisk, SimDisk};

const ANY_SIZE: u64 = u64::MAX;

/// A new save folder for every call, so each test also shows that nothing lives in memory.
fn save_dir(disk: &SimDisk) -> SaveDir {
    SaveDir::new(Arc::new(disk.clone()))
}

fn name(text: &str) -> SaveName {
    SaveName::parse(text).unwrap()
}

fn user(id: &str) -> Saver {
    Saver { player: player(id), privileged: false, quota: None }
}

fn admin() -> Saver {
    Saver { privileged: true, ..user("admin") }
}

fn visitor(id: &str) -> Opener {
    Opener { player: player(id), privileged: false, hidden: Vec::new() }
}

fn host() -> Opener {
    Opener { privileged: true, ..visitor(PlayerId::HOST) }
}

fn pieces(text: &str) -> [Bytes; 2] {
    <[_; 2]>::from(text.as_bytes().split_at(text.len() / 2)).map(Bytes::copy_from_slice)
}

fn save(disk: &SimDisk, saver: &Saver, text: &str, content: &str) -> Result<Saved> {
    save_dir(disk).write(&name(text), Format::Native, (&pieces(content), Provenance::default()), saver, true)
}

/// A save as "content by owner", or "missing".
fn found(disk: &SimDisk, text: &str) -> String {
    match save_dir(disk).read(&name(text), &host(), ANY_SIZE) {
        Ok(Stored { bytes, owner, .. }) => {
            format!("{} by {}", String::from_utf8_lossy(&bytes), owner.as_deref().unwrap_or("nobody"))
        }
        Err(error) if error.code == Code::NotFound => "missing".to_owned(),
        Err(error) => panic!("{error}"),
    }
}

fn names(disk: &SimDisk, folder: Option<&str>) -> Vec<String> {
    save_dir(disk)
        .list(folder.map(name).as_ref(), &host())
        .unwrap()
        .entries
        .into_iter()
        .map(|listed| listed.name)
        .collect()
}

fn litter(disk: &SimDisk) -> Vec<String> {
    disk.files().into_iter().filter(|path| path.ends_with(".tmp")).collect()
}

#[track_caller]
fn code<T: std::fmt::Debug>(result: Result<T>) -> Code {
    result.unwrap_err().code
}

#[test]
fn a_save_comes_back_with_its_owner() {
    let disk = SimDisk::default();
    let saved = save(&disk, &user("a\"d\na"), "Shots/Танец 一", "hello").unwrap();
    assert_eq!(saved, Saved { path: "shots/танец 一.dat".into(), bytes: 5 });
    assert_eq!(disk.read(&saved.path, ANY_SIZE).unwrap(), "hello");
    assert_eq!(found(&disk, "SHOTS/танец 一.DAT"), "hello by a\"d\na");
    assert_eq!(code(save_dir(&disk).read(&name("shots/танец 一"), &host(), 4)), Code::Limit);

    assert!(save_dir(&disk).read(&name("shots/танец 一"), &host(), 5).is_ok());
    let listed = save_dir(&disk).list(Some(&name("shots")), &host()).unwrap().entries.remove(0);
    let results = (saved, Listed { private: None, ..listed });
    assert_eq!(wire::decode(&wire::encode(&results)), Ok(results));
}

#[test]
fn looking_changes_nothing() {
    let disk = SimDisk::default();
    let save_dir = save_dir(&disk);
    assert_eq!(disk.operations(), 0);
    assert_eq!(save_dir.list(None, &host()), Ok(Listing::default()));
    assert_eq!(save_dir.list(Some(&name("no/such")), &host()), Ok(Listing::default()));
    assert_eq!(
        save_dir.check_write(&name("a/b"), SMH, &user("ada"), false).unwrap().owner(),
        Some(player("ada"))
    );
    assert_eq!(found(&disk, "take"), "missing");
    assert_eq!(disk.steps(), 0);
}

#[test]
fn only_the_owner_and_the_privileged_change_a_save() {
    let disk = SimDisk::default();
    let (save_dir, take) = (save_dir(&disk), name("take"));
    save(&disk, &user("ada"), "take", "one").unwrap();
    let refusal = save(&disk, &user("Ada"), "TAKE", "two").unwrap_err();
    assert_eq!(refusal, error!(Denied, "Ada may not overwrite take.dat, which belongs to ada"));
    assert_eq!(save_dir.check_write(&take, Format::Native, &user("Ada"), true), Err(refusal));
    assert_eq!(code(save_dir.delete(&take, &user("bo"))), Code::Denied);
    assert_eq!(
        code(save_dir.write(&take, Format::Native, (&[], Provenance::default()), &user("ada"), false)),
        Code::Exists
    );
    assert_eq!(code(save_dir.check_write(&take, Format::Native, &admin(), false)), Code::Exists);
    assert_eq!(found(&disk, "take"), "one by ada");

    save(&disk, &user("ada"), "take", "two").unwrap();
    assert_eq!(found(&disk, "take"), "two by ada");
    save(&disk, &admin(), "take", "three").unwrap();
    assert_eq!(found(&disk, "take"), "three by admin");
    assert_eq!(save_dir.delete(&take, &admin()), Ok(Saved { path: "take.dat".into(), bytes: 5 }));
    assert_eq!(code(save_dir.delete(&take, &admin())), Code::NotFound);
    disk.put("take.dat", "by hand");
    assert_eq!(found(&disk, "take"), "by hand by nobody");
}

#[test]
fn files_put_there_by_hand_are_found_in_any_case_and_protected() {
    let disk = SimDisk::default();
    disk.put("Old Scenes/ÉTÉ.TXT", "json");
    let (save_dir, summer) = (save_dir(&disk), name("old scenes/été"));
    assert_eq!(found(&disk, "old scenes/été"), "json by nobody");
    assert_eq!(names(&disk, Some("old scenes")), ["old scenes/été"]);
    assert_eq!(
        code(save_dir.write(&summer, SMH, (&[], Provenance::default()), &user("ada"), true)),
        Code::Denied
    );
    assert_eq!(code(save_dir.delete(&summer, &user("ada"))), Code::Denied);

    assert_eq!(save(&disk, &user("ada"), "old scenes/new", "x").unwrap().path, "Old Scenes/new.dat");
    assert_eq!(found(&disk, "old scenes/new"), "x by ada");
    assert_eq!(
        save_dir.write(&summer, SMH, (&pieces("y"), Provenance::default()), &admin(), true).unwrap().path,
        "Old Scenes/ÉTÉ.TXT"
    );
    assert_eq!(found(&disk, "old scenes/été"), "y by admin");
}

#[test]
fn every_listed_name_reads_that_very_file() {
    let disk = SimDisk::default();
    for path in
        ["b.txt", "b.dat", "B.dat", "a.txt", "c.dat.dat", "c.dat", "b/inner.dat", "notes.md", ".x.dat"]
    {
        disk.put(path, path);
    }
    save(&disk, &user("ada"), "z", "z.dat").unwrap();
    assert_eq!(names(&disk, None), ["b", "a", "b", "b.txt", "c", "c.dat.dat", "z"]);
    let listing = save_dir(&disk).list(None, &host()).unwrap().entries;
    assert!(listing[0].is_folder && listing[6].modified > listing[1].modified);
    for listed in &listing[1..] {
        let stored = save_dir(&disk).read(&name(&listed.name), &host(), ANY_SIZE).unwrap();
        assert_eq!((&stored.bytes, &stored.owner), (&listed.path.clone().into(), &listed.owner));
        assert_eq!(listed.bytes, stored.bytes.len() as u64);
    }
}

#[test]
fn the_format_decides_the_extension() {
    let disk = SimDisk::default();
    assert_eq!(save(&disk, &user("ada"), "walk.txt", "x").unwrap().path, "walk.dat");
    assert_eq!(found(&disk, "walk.txt"), "x by ada");
    assert_eq!(code(save_dir(&disk).delete(&name("walk.txt"), &admin())), Code::NotFound);
    disk.put("walk", "bare");
    assert_eq!(found(&disk, "walk"), "bare by nobody");
    assert_eq!(save_dir(&disk).delete(&name("walk"), &admin()).unwrap().path, "walk.dat");
}

#[test]
fn a_quota_counts_what_is_on_the_disk() {
    let disk = SimDisk::default();
    let ada = Saver { quota: Some(20_000), ..user("ada") };
    let of_size = |text, bytes| save(&disk, &ada, text, &"x".repeat(bytes));
    of_size("one", 12_000).unwrap();
    save(&disk, &user("bo"), "other", &"x".repeat(50_000)).unwrap();
    save_dir(&disk).exit_save(&ada.player, (&pieces(&"x".repeat(50_000)), Provenance::default()), 0).unwrap();
    disk.restart(Loss::Everything);
    let refusal = error!(Quota, "ada has used 12000 bytes of a quota of 20000, and two.dat needs 8001");
    assert_eq!(of_size("two", 8001), Err(refusal));
    of_size("two", 8000).unwrap();
    assert_eq!(code(save_dir(&disk).check_write(&name("three"), SMH, &ada, true)), Code::Quota);
    assert!(of_size("one", 12_001).unwrap_err().message.ends_with("needs 12001 in place of 12000"));
    of_size("one", 12_000).unwrap();

    let lowered = Saver { quota: Some(100), ..ada.clone() };
    save(&disk, &lowered, "two", &"x".repeat(7000)).expect("shrinking is always allowed");
    disk.remove("one.dat").unwrap();
    of_size("three", 13_000).unwrap();
    save(&disk, &user("bo"), "one", "free again").unwrap();
}

#[test]
fn tiny_saves_and_folders_do_not_evade_the_quota() {
    let disk = SimDisk::default();
    let ada = Saver { quota: Some(5 * 4096), ..user("ada") };
    assert_eq!(code(save(&disk, &ada, "a/b/c/d/e/deep", "")), Code::Quota);
    assert_eq!((0..10).filter(|n| save(&disk, &ada, &format!("a/b/{n}"), "").is_ok()).count(), 3);
    for n in 0..3 {
        assert_eq!(names(&disk, None), ["a"]);
        save_dir(&disk).delete(&name(&format!("a/b/{n}")), &ada).unwrap();
    }
    assert_eq!(names(&disk, None), [""; 0]);
}

#[test]
fn a_full_or_read_only_disk_is_named_and_keeps_the_earlier_file() {
    let disk = SimDisk::default();
    let saved = save(&disk, &user("ada"), "take", "old").unwrap();
    save_dir(&disk).add_version(&saved, Some(&player("ada")), &pieces("old"), None);
    let before = disk.files();
    for room in [0, 5, 30] {
        disk.set_capacity(Some(disk.used() + room));
        let refusal = save(&disk, &admin(), "take", "a longer one").unwrap_err();
        assert!(refusal.code == Code::DiskFull && refusal.message.contains("take.dat"), "{refusal}");
        assert_eq!(code(save(&disk, &admin(), "new/take", "a longer one")), Code::DiskFull);
        assert_eq!((disk.files(), names(&disk, None)), (before.clone(), vec!["take".to_owned()]));
    }
    disk.set_read_only(true);
    assert_eq!(code(save(&disk, &user("ada"), "take", "new")), Code::ReadOnly);
    assert_eq!(found(&disk, "take"), "old by ada");

    disk.set_read_only(false);
    disk.set_capacity(Some(0));
    save_dir(&disk).delete(&name("take"), &user("ada")).expect("deleting is how room is made");
}

#[test]
fn a_damaged_line_of_the_registry_costs_one_owner() {
    let disk = SimDisk::default();
    for text in ["a", "b"] {
        save(&disk, &user("ada"), text, "x").unwrap();
    }
    let path = ".keystage/owners.jsonl";
    let registry = disk.read(path, ANY_SIZE).unwrap();
    disk.put(path, [b"\xff\0", &registry[2..]].concat());
    assert_eq!([found(&disk, "a"), found(&disk, "b")], ["x by nobody", "x by ada"]);
    save(&disk, &user("bo"), "c", "x").unwrap();
}

#[test]
fn each_series_of_autosaves_rotates_alone() {
    let disk = SimDisk::default();
    for series in ["server-1", "client"] {
        save_dir(&disk).autosave(&name(series), (&pieces(series), Provenance::default()), 1).unwrap();
    }
    for n in 1..=5 {
        let saved = save_dir(&disk)
            .autosave(&name("server"), (&pieces(&n.to_string()), Provenance::default()), 2)
            .unwrap();
        assert_eq!(saved.path, format!("autosave/server-00000{n}.dat"));
        disk.restart(Loss::Everything);
    }
    let kept = ["client-000001", "server-000004", "server-000005", "server-1-000001"];
    assert_eq!(names(&disk, Some("autosave")), kept.map(|name| format!("autosave/{name}")));
    assert_eq!(found(&disk, "autosave/server-000005"), "5 by nobody");
    assert_eq!(code(save_dir(&disk).delete(&name("autosave/server-000005"), &user("ada"))), Code::Denied);
}

#[test]
fn every_id_gets_exit_saves_of_its_own() {
    let disk = SimDisk::default();
    let long = "é".repeat(127);
    let ids = ["ada", "Ada", "ADA", "ada-000001", "../..", "con", "STEAM_0:1:7", "一", "二", " ", &long];
    let saved = ids.map(|id| {
        save_dir(&disk).exit_save(&player(id), (&pieces(id), Provenance::default()), 1).unwrap().path
    });
    assert_eq!(saved[0], "exit/ada-000001.dat");
    for (id, path) in ids.iter().zip(&saved) {
        assert_eq!(found(&disk, path), format!("{id} by {id}"));
    }
    assert_eq!(code(save_dir(&disk).delete(&name(&saved[0]), &user("Ada"))), Code::Denied);
    save_dir(&disk).delete(&name(&saved[0]), &user("ada")).unwrap();
}

#[test]
fn exit_saves_rotate_only_when_asked_and_only_their_owners() {
    let disk = SimDisk::default();
    disk.put("exit/ada-000001.dat", "somebody else's");
    for (keep, files) in [(0, 2), (0, 3), (0, 4), (2, 3)] {
        save_dir(&disk).exit_save(&player("ada"), (&pieces("x"), Provenance::default()), keep).unwrap();
        assert_eq!(names(&disk, Some("exit")).len(), files);
    }
    assert_eq!(names(&disk, Some("exit")), ["exit/ada-000001", "exit/ada-000004", "exit/ada-000005"]);
}

#[test]
fn nobody_saves_among_the_automatic_saves() {
    let disk = SimDisk::default();
    for text in ["exit/mine", "Autosave/server-999999", "exit/sub/mine", "exıt/mine"] {
        assert_eq!(code(save(&disk, &admin(), text, "x")), Code::Denied, "{text}");
    }
    for text in ["exit", "autosave", "mine/exit/left"] {
        save(&disk, &user("ada"), text, "x").unwrap();
    }
}
