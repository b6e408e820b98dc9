use super::*;

const HISTORY: &str = "saves/.keystage/history";

/// With the golden history in the folder `saves`.
fn desk() -> Desk {
    let desk = Desk::new();
    for path in in_checkout("tests/golden/history-v1").read_dir().unwrap().map(|entry| entry.unwrap().path())
    {
        desk.put(&format!("{HISTORY}/{}", path.file_name().unwrap().display()), fs::read(&path).unwrap());
    }
    desk
}

fn stored(desk: &Desk) -> Vec<String> {
    let entries = desk.path(HISTORY).read_dir().unwrap();
    let mut paths =
        Vec::from_iter(entries.map(|it| format!("{HISTORY}/{}", it.unwrap().file_name().display())));
    paths.sort();
    paths
}

fn numbers(desk: &Desk, options: &str) -> Value {
    let listed: Value = desk.run(&format!("history saves --json {options}"), 0).out.parse().unwrap();
    listed.as_array().unwrap().iter().map(|version| version["version"].clone()).collect()
}

#[test]
fn versions_are_listed_newest_first() {
    let desk = desk();
    let expected = "\
version  time                  what       player  entities   keys  name
      5  2027-01-15T08:04:00Z  run                      72  8,964
      4  2027-01-15T08:03:00Z  mark       ada           72  8,963  \"before the jump\"
      3  2027-01-15T08:02:00Z  exit_save  ada            2  8,963  exit/ada-000001.dat
      2  2027-01-15T08:01:00Z  autosave                  2      3  autosave/scene-000001.dat
      1  2027-01-15T08:00:00Z  save                      1      4  old.txt
";
    assert_eq!(desk.run("history saves", 0).out, expected);
    assert_eq!(numbers(&desk, "--entity crate7"), json!([5, 4]));
    let expected = json!([{
        "version": 1, "time": 1.8e9, "what": "save", "save": "old", "player": null, "label": null,
        "entities": 1, "keys": 4,
    }]);
    assert_eq!(desk.run("history saves --save OLD --json", 0).out.parse::<Value>().unwrap(), expected);
    assert_eq!(desk.run("history .", 0).out, "no versions\n");
    desk.refuses("history nowhere", 2, "nowhere: there is no such folder");
}

#[test]
fn a_version_is_written_out_or_stands_for_a_file() {
    let desk = desk();
    let before = stored(&desk);
    assert!(desk.run("recover saves a.dat --version 3", 0).out.contains("2 entities, 8,963 keys"));
    assert_eq!(desk.info("saves@3"), desk.info("a.dat"));
    desk.run("diff saves@1 v4.txt", 0);
    assert_eq!(desk.run("diff saves@2 saves/@3", 1).out, "~ hero\n  + still: 8,960 keys\n");
    desk.run("convert saves@5 b.dat --only hero", 0);
    assert_eq!(desk.run("diff b.dat a.dat", 1).out, "+ шляпа: 0 keys\n");
    desk.run("plot saves@3 a.svg", 0);
    desk.run("plot a.dat b.svg", 0);
    assert_eq!(
        String::from_utf8(desk.get("a.svg")).unwrap().replace("saves@3", "a.dat").as_bytes(),
        desk.get("b.svg")
    );

    desk.run("recover saves old.txt --version 1 --original", 0);
    assert_eq!(desk.get("old.txt"), V4.as_bytes());
    desk.refuses("recover saves c.dat --version 2 --original", 2, "version 2 has no original");
    desk.refuses("recover saves c.dat --version 2 --run 1", 2, "cannot be used with");
    desk.refuses("info saves@6", 2, "saves: there is no version 6");
    assert_eq!(stored(&desk), before, "the history is only read");

    desk.put("saves@3", V4);
    assert_eq!(desk.info("saves@3")["format"], "smh", "a file of that very name comes first");
}

#[test]
fn verify_names_the_versions_that_damage_costs() {
    let desk = desk();
    assert_eq!(desk.run("verify saves", 0).out, "saves: ok, 5 versions\n");
    desk.refuses("verify .", 2, "there is no history");

    let find = |path: &String| Some((path.clone(), desk.get(path).windows(4).position(|it| it == b"bang")?));
    let (pack, at) = stored(&desk).iter().find_map(find).unwrap();
    let mut bytes = desk.get(&pack);
    bytes[at] ^= 1;
    desk.put(&pack, bytes);
    desk.put(stored(&desk).iter().find(|path| path.contains("/000002-")).unwrap(), "");

    let report = desk.run("verify saves", 1).out;
    let lines = Vec::from_iter(report.lines().map(|line| line.split(':').next().unwrap().trim()));
    let pack = format!("{} is damaged", &pack["saves/".len()..]);
    assert_eq!(lines, ["saves", &pack, "version 2", "version 5", "intact"], "{report}");
    assert!(desk.run("history saves", 0).err.contains("version 2: its file in the history is damaged"));
    desk.refuses("recover saves a.dat --version 5", 1, "entity шляпа, track cues");
    assert!(desk.run("convert saves@5 a.dat --salvage", 0).out.contains("72 entities, 8,963 keys"));
    desk.run("recover saves a.dat --version 4", 0);
}
