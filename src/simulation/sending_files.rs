//! Files from one session's disk to another's, with kills, damage and disks that are slow or full.

use std::fmt::Write;

use super::helpers::*;
use crate::error::Error;
use crate::net::link::{Channel, StreamOptions};
use crate::session::transfer::message::{FROM_RECEIVER, FROM_SENDER, FromReceiver, FromSender, Tally};
use crate::store::exchange::{
    FileName, Indexing, MAX_REQUESTS, MIN_REQUESTS, Offer, PIECE_BYTES, Piece, Request, Supply,
};
use crate::store::{Disk, Loss, SimDisk};
use crate::wire;

const SIZE: usize = 12 * PIECE_BYTES as usize;

fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

fn holds(disk: &SimDisk, path: &str, bytes: &[u8]) -> bool {
    disk.read(path, u64::MAX).is_ok_and(|found| found == bytes)
}

fn parts(disk: &SimDisk) -> usize {
    disk.files().iter().filter(|path| path.ends_with(".part") || path.ends_with(".old")).count()
}

impl Sim {
    /// With clients that accept files into `in`, and a file `world` on the server's disk.
    fn with_world(self, players: &[&str], world: &[u8]) -> Self {
        let mut sim = self.with(&[], players);
        players.iter().for_each(|player| sim.accept(player));
        sim.server.disk.put("world", world.to_vec());
        sim
    }

    fn accept(&mut self, player: &str) {
        let accepted = match self.guests.get_mut(player) {
            Some(guest) => guest.node.core.streams.files.accept(&mut guest.node.core.cx, "in", None),
            None => self.server.core.streams.files.accept(&mut self.server.core.cx, "in", None),
        };
        accepted.unwrap();
    }

    fn send(&mut self, players: &[&str], name: &str) -> RequestId {
        self.server
            .core
            .send_file(players.iter().map(|it| id(it)).collect(), name, SendOptions::default())
            .unwrap()
    }

    fn upload(&mut self, player: &str, name: &str) -> RequestId {
        self.guest(player).node.core.send_file(name, SendOptions::default()).unwrap()
    }

    fn deliveries(&mut self, sender: &str, request: RequestId) -> Result<Vec<Delivery>> {
        let Some(Answer::SentFile { deliveries, .. }) = self.wait(sender, request)? else {
            panic!("no file")
        };
        Ok(deliveries)
    }

    fn failure(&mut self, sender: &str, request: RequestId) -> Error {
        self.wait(sender, request).unwrap_err()
    }

    fn until_received(&mut self, player: &str, bytes: usize) {
        self.until(|sim| sim.guests[player].down.bytes >= bytes);
    }
}

fn sim() -> Sim {
    Sim::new(|options| options.link.timeout = 5.0)
}

#[test]
fn many_peers_take_one_file_within_bounded_queues_and_one_who_leaves_fails_alone() {
    let world = noise(SIZE, 1);
    let mut sim = sim().with_world(&["bo", "cy", "di"], &world);
    sim.guest("cy").down.stalled_until = sim.now + 3.0;
    let request = sim.send(&["bo", "cy", "di", "bo"], "world");
    sim.until_received("di", SIZE / 2);
    sim.remove("di");
    sim.guests.remove("di");
    sim.until(|sim| {
        assert!(sim.server.memory() < 2 * (MIN_REQUESTS as u64 + 1) * PIECE_BYTES);
        sim.client("bo").count(EventKind::File) == 1
    });
    assert!(sim.now < sim.guests["cy"].down.stalled_until);
    let deliveries = sim.deliveries(HOST, request).unwrap();
    let outcomes = Vec::from_iter(deliveries.into_iter().map(|it| (it.player, code(it.result))));
    assert_eq!(outcomes, [(id("di"), Some(Code::Disconnected)), (id("bo"), None), (id("cy"), None)]);
    assert!(["bo", "cy"].iter().all(|player| holds(&sim.client(player).disk, "in/world", &world)));
    sim.settle();
    assert_eq!(sim.server.count(EventKind::Delivery), 3);
}

#[test]
fn calls_in_one_tick_share_one_scan_of_the_file() {
    let operations = |calls: &[&[&str]]| {
        let mut sim = sim().with_world(&["bo", "cy"], &noise(300_000, 1));
        let before = sim.server.disk.operations();
        calls.iter().for_each(|players| _ = sim.send(players, "world"));
        sim.settle();
        sim.server.disk.operations() - before
    };
    let (one, together) = (operations(&[&["bo"]]), operations(&[&["bo", "cy"]]));
    // The second peer costs only a look at the file's time for each of its three pieces, and for its confirmation.
    assert_eq!((together, operations(&[&["bo"], &["cy"]])), (one + 4, one + 4));
}

#[test]
fn a_later_call_sends_a_change_that_no_time_shows() {
    let mut world = noise(300_000, 1);
    let mut sim = sim().with_world(&["bo"], &world);
    sim.server.disk.wait(1000.0);
    sim.client("bo").disk.put("in/world", world.clone());
    // The file stays on its way to a player who has not connected.
    sim.add("cy");
    sim.send(&["cy"], "world");
    sim.pass(0.1);
    sim.server.disk.damage("world", 0);
    world[0] ^= 1;
    sim.send(&["bo"], "world");
    sim.pass(5.0);
    assert!(holds(&sim.client("bo").disk, "in/world", &world));
}

#[test]
fn a_file_arrives_though_its_earlier_copy_changes_and_no_time_shows_it() {
    let old = noise(SIZE, 1);
    let world = [noise(SIZE, 2), old.clone()].concat();
    let mut sim = sim().with_world(&["bo"], &world);
    sim.client("bo").disk.put("in/world", old);
    sim.send(&["bo"], "world");
    sim.until_received("bo", 200_000);
    sim.client("bo").disk.damage("in/world", SIZE / 2);
    sim.settle();
    assert!(holds(&sim.client("bo").disk, "in/world", &world));
}

#[test]
fn a_wide_window_is_filled_and_a_narrow_one_holds_few_pieces() {
    let most_held = |senders: usize| {
        let mut sim =
            Sim::new(|options| (options.link.window, options.link.bytes_per_second) = (4 << 20, 1e9));
        sim = sim.with_world(&["bo"], &noise(SIZE, 1));
        sim.server.core.cx.options.link.window = senders;
        let (request, mut most) = (sim.send(&["bo"], "world"), 0);
        while sim.outcome(HOST, request).is_none() {
            sim.tick();
            most = most.max(sim.server.core.cx.hub.stats().bytes_queued);
        }
        assert_eq!(sim.client("bo").count(EventKind::File), 1);
        most / PIECE_BYTES
    };
    // A piece counts as a stream, and again as packets that have no acknowledgement.
    let few = 2 * MIN_REQUESTS as u64;
    assert!(most_held(4 << 20) > 2 * few && most_held(65_536) <= few);
}

#[test]
fn a_killed_receiver_resumes_from_its_disk() {
    let world = noise(SIZE, 1);
    let mut sim = sim().with_world(&["bo"], &world);
    let request = sim.send(&["bo"], "world");
    sim.until_received("bo", SIZE * 9 / 10);
    assert!(sim.client("bo").disk.stat("in/world").unwrap().is_none());
    sim.kill("bo", Loss::Nothing);
    sim.accept("bo");
    let spared = sim.deliveries(HOST, request).unwrap()[0].spared as usize;
    assert!(spared > SIZE * 8 / 10 && sim.guests["bo"].down.bytes < SIZE - spared + 40_000);
    assert!(holds(&sim.client("bo").disk, "in/world", &world) && parts(&sim.client("bo").disk) == 0);
}

#[test]
fn a_stuck_disk_at_either_end_delays_nothing_else_and_times_nothing_out() {
    let mut sim = sim().with_world(&["bo"], &noise(300_000, 1));
    sim.server.stuck.push(Queue::Sending);
    sim.guest("bo").node.stuck.push(Queue::Receiving);
    let request = sim.send(&["bo"], "world");
    for (joiner, freed) in [("cy", HOST), ("di", "bo")] {
        let hero = sim.spawn(HOST, joiner);
        sim.run(HOST, key(hero, 1, 1.0)).unwrap();
        sim.run(HOST, save(joiner)).unwrap();
        sim.connect(joiner);
        sim.until(|sim| sim.client(joiner).value(hero, 1).is_some());
        sim.pass(60.0);
        assert!(sim.outcome(HOST, request).is_none());
        match freed {
            HOST => sim.server.stuck.clear(),
            _ => sim.guest(freed).node.stuck.clear(),
        }
    }
    sim.deliveries(HOST, request).unwrap();
}

#[test]
fn edits_overtake_a_file_and_its_progress_is_smooth() {
    let mut sim =
        Sim::new(|options| options.link.bytes_per_second = 48e3).with_world(&["bo"], &noise(200_000, 1));
    let (hero, request) = (sim.spawn(HOST, "hero"), sim.send(&["bo"], "world"));
    sim.until_received("bo", 50_000);
    let asked = sim.now;
    sim.ask(HOST, key(hero, 1, 1.0)).unwrap();
    sim.until(|sim| sim.client("bo").value(hero, 1).is_some());
    assert!(sim.now - asked < 0.15);
    sim.deliveries(HOST, request).unwrap();
    for events in [&sim.server.events, &sim.client("bo").events] {
        let done = Vec::from_iter(events.iter().filter_map(|event| match event {
            Event::Progress(report) if report.what == Activity::File => Some(report.done),
            _ => None,
        }));
        assert!(done.len() > 10 && done.is_sorted() && done.last() == Some(&200_000), "{done:?}");
    }
}

#[test]
fn a_file_that_changes_is_noticed_even_if_its_size_and_time_do_not() {
    let (old, world) = (noise(1000, 2), noise(SIZE, 1));
    for (is_hidden, expected) in [(false, Code::Conflict), (true, Code::Damaged)] {
        let mut sim = sim().with_world(&["bo"], &world);
        sim.client("bo").disk.put("in/world", old.clone());
        let request = sim.send(&["bo"], "world");
        sim.until_received("bo", 200_000);
        match is_hidden {
            true => sim.server.disk.damage("world", SIZE - 1),
            false => sim.server.disk.put("world", [b"new", &world[3..]].concat()),
        }
        assert_eq!(sim.failure(HOST, request).code, expected);
        sim.settle();
        assert!(
            holds(&sim.client("bo").disk, "in/world", &old) && sim.client("bo").errors()[0].code == expected
        );
    }
}

#[test]
fn a_full_disk_is_named_frees_its_part_and_keeps_the_earlier_copy() {
    let mut sim = sim().with_world(&["bo"], &noise(500_000, 1));
    let disk = sim.client("bo").disk.clone();
    disk.put("in/world", "earlier");
    disk.set_capacity(Some(300_000));
    let request = sim.send(&["bo"], "world");
    assert_eq!(sim.failure(HOST, request), Error::new(Code::DiskFull, "bo: the receiver's disk is full"));
    assert!(holds(&disk, "in/world", b"earlier") && disk.used() == 7);
    assert_eq!(sim.client("bo").errors()[0].code, Code::DiskFull);
}

#[test]
fn a_peer_that_stops_reading_or_never_comes_times_out() {
    let mut sim = sim().with_world(&["bo"], &noise(SIZE, 1));
    sim.add("cy");
    let request = sim.send(&["bo", "cy"], "world");
    sim.until_received("bo", SIZE * 4 / 10);
    sim.guest("bo").down.stalled_until = f64::INFINITY;
    let why = sim.failure(HOST, request);
    assert!(why.code == Code::Timeout && why.message.starts_with("cy, bo: "), "{why}");
    assert!(sim.guests["bo"].down.queued() < 80_000 && sim.client("bo").errors()[0].code == Code::Timeout);
    sim.until(|sim| sim.server.core.pending().tasks + sim.client("bo").core.pending().tasks == 0);
}

#[test]
fn no_player_can_reach_anothers_upload() {
    let secret = noise(50_000, 1);
    let mut sim = sim().with(&[], &["bo", "cy"]);
    sim.accept(HOST);
    for (player, bytes) in [("bo", secret.clone()), ("cy", [&secret[..], b"more"].concat())] {
        sim.client(player).disk.put("take.dat", bytes);
        let request = sim.upload(player, "take.dat");
        assert_eq!(sim.deliveries(player, request).unwrap()[0].spared, 0);
    }
    assert!(holds(&sim.server.disk, "in/bo/take.dat", &secret));
    // The folder stays closed after a restart, before the host has accepted anything.
    sim.crash();
    sim.settle();
    sim.spawn("cy", "hero");
    let ops = |name: &str| {
        let name = save_name(name);
        let share = FileOp::Share(name.clone(), id("cy"), crate::Share { read: true, write: true });
        let named = [FileOp::Info, FileOp::Delete, FileOp::Purge].map(|op| op(name.clone()));
        let others = [FileOp::Load(name.clone(), Default::default()), FileOp::Save(name, Default::default())];
        named.into_iter().chain(others).chain([share])
    };
    let listings = ["in", "IN/bo", "in/nobody"].map(|folder| FileOp::List(Some(save_name(folder))));
    for op in ops("in/bo/take").chain(ops("in/bo/missing")).chain(listings) {
        let why = sim.run("cy", file(op)).unwrap_err();
        assert_eq!(why, Error::new(Code::Denied, "in is for received files, and is closed to cy"));
    }
    assert!(
        matches!(sim.run(HOST, file(FileOp::List(Some(save_name("in/bo"))))), Ok(Some(Answer::Listing(it))) if it.len() == 1)
    );
}

#[test]
fn a_private_save_goes_only_to_those_who_may_open_it_and_no_file_replaces_a_save() {
    let mut sim = sim().with_world(&["bo", "cy"], b"");
    let hero = sim.spawn("bo", "hero");
    sim.run("bo", grant(hero, "cy", Grant::of(Rights::NONE))).unwrap();
    sim.run("bo", save("in/bo/secret")).unwrap();
    let request = sim.send(&["bo", "cy"], "IN/bo/Secret.dat");
    let outcomes = sim.deliveries(HOST, request).unwrap().into_iter().map(|it| (it.player, code(it.result)));
    assert_eq!(Vec::from_iter(outcomes), [(id("cy"), Some(Code::Denied)), (id("bo"), None)]);
    assert_eq!(sim.client("cy").disk.used(), 0);

    sim.accept(HOST);
    sim.client("bo").disk.put("SECRET.dat", "other");
    let request = sim.upload("bo", "SECRET.dat");
    assert_eq!(sim.failure("bo", request).code, Code::Exists);
}

#[test]
fn a_message_that_makes_no_sense_ends_one_connection_and_touches_no_disk() {
    let offer = |name: &str| [&[1, 0][..], &wire::encode(&(name, 1_u64, [0_u8; 32]))].concat();
    let ask = |ranges: &[(u64, u64)]| {
        let ranges = ranges.iter().map(|&(start, end)| start..end).collect();
        wire::encode(&FromReceiver::Request(Request::Piece(ranges)))
    };
    let names = ["../a", "/a", ".keystage/owners.jsonl", "a\\..\\b", "NUL.sav", "KEYSTA~1/a", "a:b", "a/"];
    let offers = names.map(|name| (FROM_SENDER, vec![offer(name)]));
    let requests = [
        vec![ask(&[(0, SIZE as u64)])],
        vec![ask(&[(SIZE as u64, SIZE as u64 + 1)])],
        vec![ask(&[(9, 5)])],
        vec![ask(&[])],
        vec![ask(&[(0, 9)]), ask(&[(0, 9)])],
        (0..2 * MAX_REQUESTS as u64).map(|at| ask(&[(at, at + 1)])).collect(),
    ];
    for (channel, messages) in offers.into_iter().chain(requests.map(|it| (FROM_RECEIVER, it))) {
        let mut sim = sim().with_world(&["bo"], &[0; SIZE]);
        sim.accept(HOST);
        sim.guest("bo").node.stuck.push(Queue::Receiving);
        let before = sim.server.core.cx.next_serial();
        sim.send(&["bo"], "world");
        sim.pass(0.2);
        let files = sim.server.disk.files();
        let attempt = if channel == FROM_RECEIVER { wire::encode(&(before + 1)) } else { Vec::new() };
        messages.iter().for_each(|message| say(&mut sim, channel.clone(), [&attempt[..], message].concat()));
        sim.pass(0.1);
        assert!(sim.server.errors()[0].message.starts_with("a bad message about a file"));
        assert!(sim.server.count(EventKind::Left) == 1 && sim.server.disk.files() == files);
    }
}

fn say(sim: &mut Sim, channel: Channel, message: Vec<u8>) {
    let (hub, data) = (&mut sim.guest("bo").node.core.cx.hub, bytes::Bytes::from(message));
    hub.stream(&[id(HOST)], channel, data.into(), StreamOptions::default()).unwrap();
}

/// Each version of a file goes down to two clients and up from one. Whatever happens, a file under its name is a whole
/// version, a success is true, and a retry in calm conditions leaves everyone with the latest.
#[test]
fn files_survive_kills_of_either_end_and_damage() {
    for seed in seeds(12) {
        let _seed = Seed(seed);
        let mut sim = Sim::seeded(seed, |options| {
            (options.link.timeout, options.link.max_message) = (2.0, [900, 16_384][seed as usize % 2]);
        })
        .with_world(&["bo", "cy"], b"");
        sim.accept(HOST);
        sim.conditions =
            Conditions { delay: 0.02, damage: 0.01, refusal: 0.02, lag: 0.2, ..Conditions::default() };
        let mut versions = vec![noise(sim.rng.usize(..400_000), seed)];
        for round in 0..4 {
            let mut next = versions[round].clone();
            let at = sim.rng.usize(..=next.len());
            next.splice(at..at, noise(sim.rng.usize(..200_000), sim.rng.u64(..)));
            sim.server.disk.put("world", next.clone());
            sim.client("cy").disk.put("mine", next.clone());
            versions.push(next);
            let (down, up) = (sim.send(&["bo", "cy"], "world"), sim.upload("cy", "mine"));
            (0..sim.rng.usize(5..50)).for_each(|_| sim.tick());
            let victim = if round < 3 { upset(&mut sim) } else { "" };
            let latest = &versions[round + 1];
            if victim != HOST {
                for delivery in sim.deliveries(HOST, down).unwrap_or_default() {
                    let has_it = holds(&sim.client(&delivery.player).disk, "in/world", latest);
                    assert!(has_it || delivery.result.is_err() || *delivery.player == *victim);
                }
            }
            if victim != "cy" && sim.deliveries("cy", up).is_ok() {
                assert!(holds(&sim.server.disk, "in/cy/mine", latest));
            }
            sim.settle();
            let places =
                [("bo", "in/world"), ("cy", "in/world")].map(|(it, path)| (&sim.client(it).disk, path));
            for (disk, path) in places.into_iter().chain([(&sim.server.disk, "in/cy/mine")]) {
                disk.set_capacity(None);
                disk.restart(Loss::Nothing);
                let is_sound = versions.iter().any(|version| holds(disk, path, version));
                assert!(is_sound || disk.stat(path).unwrap().is_none());
                assert!(round < 3 || (holds(disk, path, latest) && parts(disk) == 0));
            }
        }
    }
}

/// Does some harm, and gives whose session it has ended, if anyone's.
fn upset(sim: &mut Sim) -> &'static str {
    let player = ["bo", "cy"][sim.rng.usize(..2)];
    let (disk, loss) = (sim.client(player).disk.clone(), Loss::Torn(sim.rng.u64(..)));
    match sim.rng.u8(..7) {
        0 => {
            sim.crash();
            sim.accept(HOST);
            return HOST;
        }
        kind @ 1..=3 => {
            sim.kill(player, [Loss::Nothing, Loss::Everything, loss][usize::from(kind) - 1]);
            sim.accept(player);
            return player;
        }
        4 => sim.server.core.cx.hub.reset(&id(player)),
        5 => disk.fail_after(sim.rng.u64(..4)),
        _ => disk.set_capacity(Some(disk.used() + 1000)),
    }
    ""
}

#[test]
fn each_message_and_each_cut_has_the_bytes_of_its_vector() {
    let disk = SimDisk::default();
    disk.put("a", noise(6000, 0));
    let name = FileName::parse("a").unwrap();
    let Ok(Indexing::Done(source)) = Indexing::begin(std::sync::Arc::new(disk), &name) else { panic!() };
    let piece = |is_deflated, bytes| FromSender::Supply(Supply::Piece(Piece { is_deflated, bytes }));
    let from_sender = [
        ("offer", FromSender::Offer(Offer { name, bytes: source.bytes(), hash: source.hash })),
        ("chunks", FromSender::Supply(Supply::Chunks(source.chunks.clone()))),
        ("piece", piece(false, "hi".into())),
        ("deflated", piece(true, b"\x4b\x4c\x84\x01\x00"[..].into())),
        ("confirmation", FromSender::Supply(Supply::Confirmation)),
        ("abort", FromSender::Abort(Code::Cancelled)),
    ];
    assert_eq!(wire::inflate(b"\x4b\x4c\x84\x01\x00", 99).unwrap(), [b'a'; 10]);
    let from_receiver = [
        ("chunks", FromReceiver::Request(Request::Chunks)),
        ("piece", FromReceiver::Request(Request::Piece(vec![0..2, 300..310]))),
        ("confirmation", FromReceiver::Request(Request::Confirmation)),
        ("working", FromReceiver::Progress(None)),
        ("progress", FromReceiver::Progress(Some(Tally { done: 5000, spared: 4000 }))),
        ("whole", FromReceiver::Whole { spared: 4000 }),
        ("refuse", FromReceiver::Refuse(Code::DiskFull)),
        ("again", FromReceiver::Again),
    ];
    let mut text =
        String::from("# The messages about a file, in hexadecimal. docs/wire-files.md specifies them.\n");
    from_sender.into_iter().for_each(|(label, it)| text += &vector("sender", label, it));
    from_receiver.into_iter().for_each(|(label, it)| text += &vector("receiver", label, it));
    let pinned = include_str!("../../tests/vectors/files-v1.txt");
    assert!(
        pinned.lines().eq(text.lines()),
        "the wire has changed, and so must the session's version:\n{text}"
    );
}

fn vector<M>(from: &str, label: &str, message: M) -> String
where
    M: serde::Serialize + serde::de::DeserializeOwned + PartialEq,
{
    let bytes = wire::encode(&(7_u64, &message));
    assert!(wire::decode(&bytes) == Ok((7_u64, message)), "{label} does not read back");
    let mut line = format!("{from} {label} ");
    bytes.iter().for_each(|byte| write!(line, "{byte:02x}").unwrap());
    line + "\n"
}
