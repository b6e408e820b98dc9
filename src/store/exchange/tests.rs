use std::sync::Arc;

use super::*;
use crate::error::{Code, Result};
use crate::name::PlayerId;
use crate::store::{Disk, RealDisk, SimDisk};

fn noise(len: usize, seed: u8) -> Vec<u8> {
    let mut bytes = vec![0; len];
    blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut bytes);
    bytes
}

fn name(text: &str) -> FileName {
    FileName::parse(text).unwrap()
}

fn index(disk: &SimDisk) -> Arc<Source> {
    let mut indexing = Indexing::begin(Arc::new(disk.clone()), &name("file")).unwrap();
    loop {
        match indexing {
            Indexing::Done(source) => return source,
            partial => indexing = partial.advance().unwrap(),
        }
    }
}

fn source(bytes: &[u8]) -> Arc<Source> {
    let disk = SimDisk::default();
    disk.put("file", bytes.to_vec());
    index(&disk)
}

fn inbox(disk: &SimDisk, max_bytes: u64) -> Inbox {
    Inbox::new(Arc::new(disk.clone()), name("in"), max_bytes, Claims::default()).unwrap()
}

fn open(inbox: &Inbox, sender: &str, called: &str, source: &Source) -> Result<Intake> {
    let offer = Offer { name: name(called), bytes: source.bytes(), hash: source.hash };
    let options = IntakeOptions { uses_earlier: true, max_pieces: MIN_REQUESTS };
    Intake::open(inbox, &PlayerId::new(sender).unwrap(), offer, options)
}

/// Answers an intake's requests until the file is whole or so many pieces have come. Gives the bytes asked for.
fn feed(intake: &mut Intake, source: &Source, mut pieces: usize) -> Result<u64> {
    let (mut requests, mut pages, mut travelled) = (Vec::new(), source.chunks.chunks(PAGE_CHUNKS), 0);
    let mut supplies = Vec::new();
    loop {
        match intake.advance(std::mem::take(&mut supplies), &mut requests)? {
            Status::Whole => return Ok(travelled),
            Status::Working => continue,
            Status::Waiting if pieces == 0 => return Ok(travelled),
            Status::Waiting => {}
        }
        supplies.push(match requests.remove(0) {
            Request::Chunks => Supply::Chunks(pages.next().unwrap().to_vec()),
            Request::Confirmation => Supply::Confirmation,
            Request::Piece(ranges) => {
                (travelled, pieces) = (travelled + total_len(&ranges), pieces - 1);
                Supply::Piece(Piece { is_deflated: false, bytes: source.read(&ranges)?.into() })
            }
        });
    }
}

fn receive(inbox: &Inbox, sender: &str, called: &str, source: &Source) -> Result<u64> {
    feed(&mut open(inbox, sender, called, source)?, source, usize::MAX)
}

fn interrupt(inbox: &Inbox, called: &str, source: &Source, pieces: usize) {
    feed(&mut open(inbox, PlayerId::HOST, called, source).unwrap(), source, pieces).unwrap();
}

fn holds(disk: &dyn Disk, path: &str, bytes: &[u8]) -> bool {
    disk.read(path, u64::MAX).is_ok_and(|found| found == bytes)
}

const HOST: &str = PlayerId::HOST;
const PIECE: usize = PIECE_BYTES as usize;

#[test]
fn the_cuts_do_not_depend_on_how_a_file_is_read() {
    let bytes = noise(3 * READ_BYTES as usize + 17, 1);
    let cuts = fastcdc::v2020::FastCDC::new(&bytes, 512, 2048, 8192).map(|cut| cut.length as u32);
    let source = source(&bytes);
    assert!(cuts.eq(source.chunks.iter().map(|chunk| chunk.len)));
    assert_eq!(source.hash, *blake3::hash(&bytes).as_bytes());
}

#[test]
fn any_edit_arrives_whole_and_costs_about_its_own_size() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (disk, mut bytes) = (SimDisk::default(), noise(200_000, 1));
    let inbox = inbox(&disk, 1 << 20);
    assert_eq!(receive(&inbox, HOST, "a", &source(&bytes)), Ok(200_000));
    assert_eq!(receive(&inbox, HOST, "a", &source(&bytes)), Ok(0));
    for seed in 2..30 {
        let (start, added) = (rng.usize(..bytes.len()), noise(rng.usize(..3000), seed));
        let end = bytes.len().min(start + rng.usize(..3000));
        bytes.splice(start..end, added);
        bytes.rotate_left(if seed % 4 == 0 { 50_000 } else { 0 });
        let travelled = receive(&inbox, HOST, "a", &source(&bytes)).unwrap();
        assert!(holds(&disk, "in/a", &bytes) && travelled < 20_000, "edit {seed}: {travelled}");
        assert_eq!(disk.used(), bytes.len() as u64);
    }
    for short in [&b"x"[..], b"", b"y"] {
        assert_eq!(receive(&inbox, HOST, "a", &source(short)), Ok(short.len() as u64));
        assert!(holds(&disk, "in/a", short));
    }
}

#[test]
fn a_power_cut_at_any_step_leaves_one_whole_copy_and_a_retry_works() {
    let (disk, old) = (SimDisk::default(), noise(3000, 1));
    let (between, new) =
        (noise(PIECE + 4000, 2), [&noise(900, 3), &noise(PIECE + 4000, 2)[..], &old].concat());
    disk.put("in/a", old.clone());
    interrupt(&inbox(&disk, 1 << 20), "a", &source(&between), 1);
    let source = source(&new);
    disk.at_every_cut(
        |disk| receive(&inbox(disk, 1 << 20), HOST, "a", &source),
        |disk, outcome| {
            assert!(holds(disk, "in/a", &new) || (outcome.is_err() && holds(disk, "in/a", &old)));
            receive(&inbox(disk, 1 << 20), HOST, "a", &source).unwrap();
            assert!(holds(disk, "in/a", &new) && disk.used() == new.len() as u64);
        },
    );
}

#[test]
fn a_part_serves_a_file_that_has_changed_since_where_there_is_room() {
    let old = noise(4 * PIECE, 1);
    let new = [b"a new start", &old[..]].concat();
    for (max_bytes, has_earlier, is_spared) in
        [(8 * PIECE, true, true), (5 * PIECE, true, false), (5 * PIECE, false, true)]
    {
        let disk = SimDisk::default();
        if has_earlier {
            disk.put("in/a", "x");
            disk.set_capacity(Some(max_bytes as u64));
        }
        interrupt(&inbox(&disk, max_bytes as u64), "a", &source(&old), 3);
        let travelled = receive(&inbox(&disk, max_bytes as u64), HOST, "a", &source(&new)).unwrap();
        assert_eq!(travelled < PIECE_BYTES + 10_000, is_spared);
        assert!(holds(&disk, "in/a", &new) && disk.used() == new.len() as u64);
    }
}

#[test]
fn a_damaged_part_or_earlier_copy_costs_only_the_damage() {
    let (disk, bytes) = (SimDisk::default(), noise(3 * PIECE, 1));
    let (inbox, source) = (inbox(&disk, 1 << 20), source(&bytes));
    interrupt(&inbox, "a", &source, 2);
    disk.damage(disk.files().iter().find(|path| path.ends_with(".part")).unwrap(), 5000);
    assert!(receive(&inbox, HOST, "a", &source).unwrap() < PIECE_BYTES + 10_000);
    disk.damage("in/a", 5000);
    assert!((1..10_000).contains(&receive(&inbox, HOST, "a", &source).unwrap()));
    assert!(holds(&disk, "in/a", &bytes));
}

#[test]
fn leftovers_and_files_on_their_way_count_towards_max_bytes() {
    let (disk, source) = (SimDisk::default(), source(&noise(3 * PIECE, 1)));
    let inbox = inbox(&disk, 7 * PIECE_BYTES);
    for called in ["a", "b", "c", "d", "e", "f"] {
        interrupt(&inbox, called, &source, 2);
        assert!(disk.used() <= 7 * PIECE_BYTES);
    }
    // The oldest have given way.
    assert!(receive(&inbox, HOST, "e", &source).unwrap() < 2 * PIECE_BYTES);
    let running = open(&inbox, "bo", "a", &source).unwrap();
    assert_eq!(open(&inbox, "cy", "a", &source).err().unwrap().code, Code::Limit);
    drop(running);
    receive(&inbox, "cy", "a", &source).unwrap();
    assert_eq!(disk.used(), 6 * PIECE_BYTES);
}

#[test]
fn a_file_that_fills_max_bytes_can_be_replaced() {
    let disk = SimDisk::default();
    for seed in [1, 2] {
        assert_eq!(receive(&inbox(&disk, 1000), HOST, "a", &source(&noise(1000, seed))), Ok(1000));
    }
    assert_eq!(receive(&inbox(&disk, 1000), HOST, "b", &source(b"x")).unwrap_err().code, Code::Limit);
}

#[test]
fn a_player_has_a_quota_of_the_room_which_a_replaced_file_does_not_count_against() {
    let inbox = inbox(&SimDisk::default(), 4000).with_player_quota(1000);
    let send = |sender, called, len, seed| receive(&inbox, sender, called, &source(&noise(len, seed)));
    assert_eq!(send("bo", "a", 1001, 1).unwrap_err().code, Code::Quota);
    assert_eq!([send("bo", "a", 600, 1), send("bo", "deep/b", 400, 1)], [Ok(600), Ok(400)]);
    assert_eq!(send("bo", "c", 1, 1).unwrap_err().code, Code::Quota);
    assert_eq!([send("bo", "a", 600, 2), send("cy", "a", 1000, 1)], [Ok(600), Ok(1000)]);
    assert_eq!(send(HOST, "a", 2000, 1), Ok(2000));
}

#[test]
fn empty_files_and_folders_are_bounded_too() {
    let (disk, empty) = (SimDisk::default(), source(b""));
    let fits =
        |number| receive(&inbox(&disk, 1000), HOST, &format!("{number}/a/b/c/d/e/f/g/h"), &empty).is_ok();
    assert!(fits(0));
    (1..113).for_each(|number| disk.put(&format!("in/{number}/a/b/c/d/e/f/g/h"), ""));
    assert!(!fits(113));
}

#[test]
fn each_player_has_a_folder_that_is_theirs_on_any_file_system() {
    let ids = [
        "bo",
        "Bo",
        "BO",
        "b.",
        "b/",
        "con",
        "..",
        "ß",
        "ss",
        ".keystage",
        &"x".repeat(255),
        &"x".repeat(254),
    ];
    let folders = ids.map(|id| FileName::of_player(&PlayerId::new(id).unwrap()).to_string());
    assert_eq!(folders[0], "bo");
    assert!(folders.iter().all(|folder| FileName::parse(folder).is_ok() && !folder.contains('/')));
    assert_eq!(
        std::collections::BTreeSet::from_iter(folders.iter().map(|it| name::key(it))).len(),
        ids.len()
    );
}

#[test]
fn two_spellings_are_one_file() {
    let disk = SimDisk::default();
    for (seed, called) in [(1, "Maps/Café.sav"), (2, "MAPS/cafe\u{301}.SAV")] {
        receive(&inbox(&disk, 1000), HOST, called, &source(&noise(1000, seed))).unwrap();
        assert!(holds(&disk, "in/Maps/Café.sav", &noise(1000, seed)) && disk.used() == 1000);
    }
    for called in ["maps", "maps/café.sav/a"] {
        assert_eq!(receive(&inbox(&disk, 9000), HOST, called, &source(b"x")).unwrap_err().code, Code::Exists);
    }
}

#[test]
fn two_sessions_do_not_share_an_inbox_at_once() {
    let (disk, source) = (SimDisk::default(), source(b"x"));
    let first = open(&inbox(&disk, 1000), HOST, "a", &source);
    assert_eq!(receive(&inbox(&disk, 1000), HOST, "a", &source).unwrap_err().code, Code::Busy);
    drop(first);
    assert_eq!(receive(&inbox(&disk, 1000), HOST, "a", &source), Ok(1));
}

#[test]
fn a_false_list_or_piece_is_refused() {
    let (disk, source) = (SimDisk::default(), source(&noise(5000, 1)));
    let list = |len| Supply::Chunks(vec![Chunk { len, check: [0; 16] }]);
    let piece = |bytes: Vec<u8>| Supply::Piece(Piece::pack(bytes));
    let cases = [list(0), list(10), list(4500), Supply::Chunks(Vec::new()), piece(noise(5000, 1))]
        .map(|it| ("old", it));
    let pieces = [noise(5000, 2), noise(4999, 1), vec![0; 1 << 20]].map(|bytes| ("new", piece(bytes)));
    disk.put("in/old", "old");
    for (called, supply) in cases.into_iter().chain(pieces).chain([("new", list(1000))]) {
        let mut intake = open(&inbox(&disk, 1 << 20), HOST, called, &source).unwrap();
        feed(&mut intake, &source, 0).unwrap();
        assert_eq!(intake.advance(vec![supply], &mut Vec::new()).unwrap_err().code, Code::Damaged);
        assert_eq!(disk.used(), 3);
    }
}

#[cfg(unix)]
#[test]
fn no_link_is_followed_at_either_end() {
    let (dir, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(outside.path().join("secret"), "secret").unwrap();
    std::fs::create_dir(dir.path().join("in")).unwrap();
    std::os::unix::fs::symlink(outside.path(), dir.path().join("in/folder")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("secret"), dir.path().join("in/file")).unwrap();
    let disk: Arc<dyn Disk> = Arc::new(RealDisk::new(dir.path().into()));
    let inbox = Inbox::new(disk.clone(), name("in"), 1 << 20, Claims::default()).unwrap();
    for called in ["file", "FILE", "folder/secret", "Folder/new"] {
        assert_eq!(receive(&inbox, HOST, called, &source(b"x")).unwrap_err().code, Code::BadName);
        let sent = Indexing::begin(disk.clone(), &name(&format!("in/{called}")));
        assert_eq!(sent.err().unwrap().code, Code::BadName);
    }
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 1);
    assert_eq!(std::fs::read(outside.path().join("secret")).unwrap(), b"secret");
}
