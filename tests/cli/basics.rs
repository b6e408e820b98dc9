//! Help, `info`, `verify` and `diff`, and how the command treats a terminal.

use std::process::Stdio;

use super::scenes::{entity, file, frame};
use super::*;

#[test]
fn the_manual_names_every_command_and_option() {
    let (desk, manual) = (Desk::new(), fs::read_to_string(in_checkout("docs/command-line.md")).unwrap());
    let help = desk.run("--help", 0).out;
    for command in ["info", "verify", "convert", "diff", "recover", "plot"] {
        assert!(help.contains(command) && manual.contains(&format!("keystage {command} ")), "{command}");
        let help = desk.run(&format!("{command} --help"), 0).out;
        for option in help.split_whitespace().filter(|word| word.starts_with("--")) {
            assert!(manual.contains(option), "{option}");
        }
    }
    assert_eq!(desk.run("--version", 0).out, format!("keystage {}\n", env!("CARGO_PKG_VERSION")));
    desk.refuses("", 2, "Usage");
    desk.refuses("convret", 2, "'convert'");
}

#[test]
fn info_says_the_same_of_either_format() {
    let desk = Desk::new();
    desk.run("convert v4.txt v4.dat", 0);
    let (smh, native) = (desk.info("v4.txt"), desk.info("v4.dat"));
    let keg =
        json!({"name": "keg", "parent": null, "frames": [10, 30], "tracks": {"position": 2, "skin": 2}});
    assert_eq!([&smh["entities"], &native["entities"]], [&json!([keg]); 2]);
    assert_eq!((&smh["format"], &native["format"]), (&json!("smh"), &json!("keystage")));
    assert_eq!(smh["digest"], native["digest"]);
    let wanted = format!(
        "format  Keystage save, version 2, lossless\nsize    {} bytes\n\
         scene   1 entity, 4 keys, frames 10 to 30\ndigest  {}\n\nkeg  models/barrel.mdl\n  \
         position  linear  2 keys  frames 10 to 30\n  skin      step    2 keys  frames 10 to 30\n",
        desk.get("v4.dat").len(),
        smh["digest"].as_str().unwrap(),
    );
    assert_eq!(desk.run("info v4.dat", 0).out, wanted);
}

#[test]
fn a_file_of_only_a_world_record_is_listed() {
    let desk = Desk::new();
    let key = frame(3, json!({"world": {"Console": "say hi", "Push": "", "Release": ""}}));
    desk.put(
        "a.txt",
        file([json!({"Model": "world", "Properties": {"Name": "world", "IsWorld": true}, "Frames": [key]})]),
    );
    assert!(desk.run("info a.txt", 0).out.ends_with("\nworld\n  world  event   1 key  frame 3\n"));
}

#[test]
fn verify_says_where_the_damage_is() {
    let desk = Desk::new();
    desk.put("a.txt", scenes::noise(1000));
    desk.run("convert a.txt a.dat", 0);
    assert_eq!(desk.run("verify a.dat", 0).out, "a.dat: ok, 1 entity, 1,000 keys\n");
    desk.run("verify a.txt", 0);

    let whole = desk.get("a.dat");
    for (at, words) in
        [(0, "the header"), (whole.len() / 2, "track height, frames"), (whole.len() - 1, "byte")]
    {
        let mut bytes = whole.clone();
        bytes[at] ^= 4;
        desk.put("flipped.dat", bytes);
        assert!(desk.run("verify flipped.dat", 1).out.contains(words), "{at}");
        desk.refuses("info flipped.dat", 1, words);
    }
    for length in [0, 5, 30, whole.len() / 2, whole.len() - 1] {
        desk.put("cut.dat", &whole[..length]);
        assert!(desk.run("verify cut.dat", 1).out.starts_with("cut.dat: damaged\n"), "{length}");
    }
    desk.put("nan.txt", V4.replace(r#""skin":2"#, r#""flex":{"Scale":,"Weights":[]}"#));
    assert!(desk.run("verify nan.txt", 1).out.contains("line 8, column 17: keg, track flex, frame 30"));
    desk.refuses("verify missing.dat", 2, "cannot read missing.dat");
    desk.refuses("info .", 2, "cannot read .");
    desk.refuses("verify a.dat --max-memory 0", 2, "--max-memory");
}

#[test]
fn diff_compares_scenes_and_not_bytes() {
    let desk = Desk::new();
    desk.run("convert mixed.txt mixed.dat", 0);
    assert!(desk.run("diff mixed.txt mixed.dat", 0).out.starts_with("the same: 4 entities"));
    desk.refuses("diff mixed.txt missing.txt", 2, "missing.txt");

    let hero = |keys: &[(i32, &str)], extra: &str| {
        let keys = keys.iter().map(|&(at, place)| frame(at, json!({"bones": {"3": {"Pos": place}}})));
        entity("hero", keys.chain([frame(0, json!({extra: 1}))]))
    };
    let old = hero(&[(1, "[0 0 0]"), (2, "[0 0 0]"), (3, "[0 0 0]"), (4, "[0 0 0]")], "skin");
    let mut new = hero(&[(2, "[0 1 0]"), (3, "[0 0 2.5]"), (4, "[0 0 0]"), (7, "[0 0 0]")], "flex");
    new["Properties"]["Class"] = "prop_ragdoll".into();
    desk.put("a.txt", file([old, entity("cart", []), entity("still", [])]));
    desk.put("b.txt", file([entity("still", []), entity("hat", [frame(0, json!({"skin": 1}))]), new]));
    let wanted = "\
- cart: 0 keys
+ hat: 1 key
~ hero
  ~ props.class: nothing -> \"prop_ragdoll\"
  ~ bones: 1 key removed, frame 1
  ~ bones: 1 key added, frame 7
  ~ bones: 2 keys changed, frames 2 to 3
      most at frame 3, value.3.Pos: vector[0.0, 0.0, 0.0] -> vector[0.0, 0.0, 2.5]
  + flex: 1 key
  - skin: 1 key
";
    assert_eq!(desk.run("diff a.txt b.txt", 1).out, wanted);
    desk.put("eased.txt", V4.replace("0.3", "0.75"));
    assert!(desk.run("diff v4.txt eased.txt", 1).out.contains("frame 30, ease_in: 0.3 -> 0.75"));
}

/// `Desk::run` does the checking.
#[test]
fn users_text_stays_text_in_a_terminal() {
    let desk = Desk::new();
    desk.put("a.txt", scenes::awkward(1));
    desk.put("b.txt", scenes::awkward(2));
    assert!(desk.run("info a.txt", 0).out.contains(r"\u{1b}[2J"));
    assert_eq!(desk.info("a.txt")["entities"][0]["name"], scenes::AWKWARD);
    assert!(desk.run("verify a.txt", 0).err.contains("two entities are called"));
    desk.run("diff a.txt b.txt", 1);
    desk.run("diff a.txt v4.txt", 1);
    desk.refuses("info \u{1b}[2J.txt", 2, r"\u{1b}[2J.txt");
    desk.refuses("info a.txt \u{1b}[2J\u{9b}\u{202e}", 2, "unexpected argument");
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let desk = Desk::new();
    for (arguments, status) in
        [("info v4.txt", 0), ("diff v4.txt mixed.txt", 1), ("info gone", 2), ("--help", 0)]
    {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let ended = desk.command(arguments).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{arguments}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_cannot_be_stored_is_a_failure() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Desk::new().command("info v4.txt --json").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
}
