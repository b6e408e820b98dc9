use super::*;

#[test]
fn a_folder_with_no_journal_says_so() {
    let desk = Desk::new();
    desk.refuses("recover . a.dat", 2, "there is no journal here");
    desk.refuses("recover saves a.dat", 2, "saves: there is no such folder");
    desk.put("saves/.keystage/journal/000001.open", "not a journal at all");
    desk.refuses("recover saves a.dat", 1, "000001.open: it does not start as a journal does");
}

const JOURNAL: &[u8] = include_bytes!("../golden/journal-v1.open");

/// Each entity's name, parent and number of keys.
fn outline(desk: &Desk, name: &str) -> Value {
    let entity = |entity: &Value| {
        let keys: u64 = entity["tracks"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
        json!([entity["name"], entity["parent"], keys])
    };
    desk.info(name)["entities"].as_array().unwrap().iter().map(entity).collect()
}

#[test]
fn the_latest_run_comes_back_and_the_journal_stays() {
    let desk = Desk::new();
    desk.put("saves/.keystage/journal/000001.open", JOURNAL);
    assert_eq!(desk.run("recover saves a.dat", 0).err, "");
    assert_eq!(outline(&desk, "a.dat"), json!([["hero", null, 5199], ["lamp", "hero", 1]]));
    assert!(desk.run("recover saves a.txt --smh-version 3", 0).err.contains("an SMH file has no parents"));
    assert_eq!(fs::read_dir(desk.path("saves/.keystage/journal")).unwrap().count(), 1);
    assert_eq!(desk.get("saves/.keystage/journal/000001.open"), JOURNAL);
}

#[test]
fn a_torn_end_costs_one_record_and_an_earlier_run_can_be_chosen() {
    let desk = Desk::new();
    desk.put("saves/.keystage/journal/000007.closed", JOURNAL);
    desk.put("saves/.keystage/journal/000008.open", &JOURNAL[..JOURNAL.len() - 1]);
    let Said { out, err } = desk.run("recover saves torn.dat", 0);
    assert!(
        out.ends_with("--run can also recover 7 (closed)\n") && err.contains("were left out"),
        "{out}{err}"
    );
    assert_eq!(
        outline(&desk, "torn.dat"),
        json!([["hat", "hero", 1], ["hero", null, 199], ["lamp", "hero", 1]])
    );

    desk.run("recover saves whole.dat --run 7", 0);
    let wanted = "- hat: 1 key\n~ hero\n  + skin: 5,000 keys\n";
    assert_eq!(desk.run("diff torn.dat whole.dat", 1).out, wanted);
    desk.refuses("recover saves a.dat --run 6", 2, "only 7 (closed), 8 (not closed)");
}
