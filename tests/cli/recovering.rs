use super::*;

#[test]
fn a_folder_with_no_journal_says_so() {
    let desk = Desk::new();
    desk.refuses("recover . a.dat", 2, "there is no journal here");
    desk.refuses("recover saves a.dat", 2, "saves: there is no such folder");
    desk.put("saves/.keystage/journal/000001.open", "not a journal at all");
    desk.refuses("recover saves a.dat", 1, "000001.open: it does not start as a journal does");
}
