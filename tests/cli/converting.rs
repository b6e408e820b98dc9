use super::*;

#[test]
fn every_layout_comes_back_the_same() {
    let desk = Desk::new();
    let said = desk.run("convert v4.txt a.dat", 0);
    assert_eq!(
        (said.out, &*said.err),
        (format!("wrote a.dat: 1 entity, 4 keys, {} bytes\n", desk.get("a.dat").len()), "")
    );
    for (version, sign) in [(2, r#""Model":"keg""#), (3, r#""Modifier":"skin""#), (4, r#""EaseIn":{"#)] {
        desk.run(&format!("convert a.dat B.TXT --smh-version {version}"), 0);
        assert!(String::from_utf8(desk.get("B.TXT")).unwrap().contains(sign), "{version}");
        desk.run("convert B.TXT c.dat", 0);
        assert_eq!(desk.get("c.dat"), desk.get("a.dat"));
    }
    desk.run("convert a.dat default.txt", 0);
    assert_eq!(desk.get("default.txt"), V4.as_bytes());
    assert!(desk.run("convert mixed.txt d.txt --smh-version 2", 0).err.contains("warning: Zoë, track color"));
}

#[test]
fn precision_is_a_true_maximum() {
    let desk = Desk::new();
    desk.put("a.txt", scenes::noise(2000));
    for arguments in ["a.txt exact.dat", "a.txt rough.dat --precision 0.05", "rough.dat b.txt"] {
        desk.run(&format!("convert {arguments}"), 0);
    }
    assert!(desk.get("rough.dat").len() * 2 < desk.get("exact.dat").len());
    assert_eq!(desk.info("rough.dat")["precision"], 0.05);
    let [before, after] =
        ["a.txt", "b.txt"].map(|name| serde_json::from_slice::<Value>(&desk.get(name)).unwrap());
    let height =
        |file: &Value, at: usize| file["Entities"][0]["Frames"][at]["EntityData"]["height"].as_f64().unwrap();
    assert!((0..2000).all(|at| (height(&before, at) - height(&after, at)).abs() <= 0.05));
    desk.run("diff exact.dat rough.dat", 1);
}

#[test]
fn only_keeps_the_named_entities() {
    let desk = Desk::new();
    desk.run("convert mixed.txt a.dat --only lamp --only Zoë", 0);
    desk.run("convert a.dat a.dat --only lamp", 0);
    let entities = &desk.info("a.dat")["entities"];
    assert_eq!((&entities[0]["name"], entities.get(1)), (&json!("lamp"), None));
    desk.refuses("convert a.dat b.dat --only Zoë", 2, "no entity named Zoë");
}

#[test]
fn a_damaged_save_gives_up_the_rest_only_when_asked() {
    let desk = Desk::new();
    desk.put("a.txt", scenes::noise(1000));
    desk.run("convert a.txt a.dat", 0);
    let whole = desk.get("a.dat");
    desk.put("cut.dat", &whole[..whole.len() * 3 / 4]);
    desk.refuses("convert cut.dat a.dat", 1, "cut short");
    assert_eq!(desk.get("a.dat"), whole);
    assert!(desk.run("convert cut.dat rest.dat --salvage", 0).err.contains("lost"));
    let kept = desk.info("rest.dat")["entities"][0]["tracks"]["height"].as_u64().unwrap();
    assert!((500..1000).contains(&kept), "{kept}");
}

#[test]
fn a_mistake_is_named_and_writes_nothing() {
    let desk = Desk::new();
    desk.put("audio.txt", r#"{"PlaybackRate":30,"Clips":[]}"#);
    desk.put("broken.txt", V4.replace(":30,", ":30"));
    desk.put("folder.dat/file", "");
    for (arguments, words) in [
        ("v4.txt a.json", "must end in .dat"),
        ("v4.txt a.txt --precision 0.1", "--precision needs"),
        ("v4.txt a.dat --precision -1", "not negative"),
        ("v4.txt a.dat --precision NaN", "not negative"),
        ("v4.txt a.dat --smh-version 3", "--smh-version needs"),
        ("v4.txt a.txt --smh-version 5", "2, 3 or 4"),
        ("v4.txt nowhere/a.dat", "cannot write nowhere/a.dat"),
        ("v4.txt folder.dat", "it is not a file"),
        ("audio.txt a.dat", "audio.txt: not an animation: this is an SMH audio sequence"),
        ("broken.txt a.dat", "broken.txt: line 6, column 15: expected ','"),
    ] {
        desk.refuses(&format!("convert {arguments}"), 2, words);
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_part_way_keeps_the_old_file() {
    let desk = Desk::new();
    desk.put("a.txt", scenes::noise(1000));
    let before = desk.names();
    let script = "trap '' XFSZ; ulimit -f 4; exec \"$0\" convert a.txt v4.txt";
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_keystage")]).current_dir(desk.path("")).output();
    let output = output.unwrap();
    assert!(output.stderr.starts_with(b"error: cannot write v4.txt"), "{output:?}");
    assert_eq!((output.status.code(), desk.get("v4.txt"), desk.names()), (Some(2), V4.into(), before));
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::new();
    let set_mode = |mode| fs::set_permissions(desk.path("v4.txt"), fs::Permissions::from_mode(mode)).unwrap();
    symlink("v4.txt", desk.path("link.txt")).unwrap();
    set_mode(0o440);
    desk.refuses("convert mixed.txt link.txt", 2, "read-only");
    set_mode(0o640);
    desk.run("convert mixed.txt link.txt", 0);
    desk.run("diff mixed.txt v4.txt", 0);
    assert_eq!(fs::metadata(desk.path("v4.txt")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_does_not_read_whole_is_replaced_only_by_a_salvage() {
    let desk = Desk::new();
    let text = V4.replace("[100 0 8.5]", "[nan 0 8.5]");
    desk.put("nan.txt", &text);
    assert!(desk.run("convert nan.txt copy.txt", 0).err.contains("keg, track position, frame 30"));
    desk.refuses("convert nan.txt ./nan.txt", 2, "--salvage");
    assert_eq!(desk.get("nan.txt"), text.as_bytes());
    assert!(desk.run("convert nan.txt nan.txt --salvage", 0).out.contains("3 keys"));
}
