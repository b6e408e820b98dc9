//! What only real threads and a clock can show. The bindings' tests cover the rest.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Callbacks, Endpoint, Session};
use crate::document::{Op, Spawn, Step};
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::name::PlayerId;
use crate::net::link::Role;
use crate::progress::Progress;
use crate::session::{Command, Event, EventKind, FileOp, Options, Question, SaveOptions, Verdict};
use crate::store::{Disk, SaveName, SimDisk, journal};

#[derive(Default)]
struct Recorder(Vec<Event>);

impl Callbacks for Recorder {
    fn send(&mut self, _: &PlayerId, _: &[u8], _: bool) -> bool {
        true
    }

    fn ask(&mut self, _: &Question) -> Verdict {
        Verdict::Allow
    }

    fn deliver(&mut self, event: &Event) {
        self.0.push(event.clone());
    }
}

fn server(disk: &SimDisk, close_timeout: f64) -> Session {
    let options = Options { dir: Some("saves".into()), close_timeout, ..Options::new(Role::Server) };
    let session = Session::on_disk(options, Some(Arc::new(disk.clone()))).unwrap();
    spawn(&session);
    session
}

fn spawn(session: &Session) {
    let entity = session.server(|server| server.take_entity_id()).unwrap();
    let steps = vec![Step { entity, op: Op::Spawn(Spawn::default()) }];
    session.submit(None, Command::Edit(steps), &mut Recorder::default()).unwrap();
}

fn save(session: &Session) {
    let op = FileOp::Save(SaveName::parse("take").unwrap(), SaveOptions::default());
    session.submit(None, Command::File(Box::new(op)), &mut Recorder::default()).unwrap();
}

fn journalled(disk: &SimDisk) -> usize {
    let replay = |run| journal::replay(disk, run, &Limits::default(), &Progress::default()).ok();
    journal::runs(disk).unwrap().pop().and_then(replay).map_or(0, |found| found.world.scene().len())
}

#[test]
fn the_journal_catches_up_with_no_further_tick() {
    let disk = SimDisk::default();
    let session = server(&disk, 60.0);
    session.tick(0.0, &mut Recorder::default()).unwrap();
    spawn(&session);
    session.tick(0.0, &mut Recorder::default()).unwrap();
    let has_caught_up = |_| {
        std::thread::sleep(Duration::from_millis(20));
        journalled(&disk) == 2
    };
    assert!((0..3000).any(has_caught_up));
}

#[test]
fn a_close_on_a_stalled_disk_ends_and_says_so_with_the_earlier_file_whole() {
    let disk = SimDisk::default();
    let first = server(&disk, 60.0);
    save(&first);
    assert!(first.close(None).is_ok());
    let earlier = disk.read("take.dat", u64::MAX).unwrap();

    let _stall = disk.try_lock(".keystage/saves.lock").unwrap().unwrap();
    let (second, mut recorder) = (server(&disk, 0.2), Recorder::default());
    spawn(&second);
    save(&second);
    let unsaved = second.close(Some(&mut recorder)).unwrap_err();
    assert!(second.is_stalled() && recorder.0.is_empty());
    assert!(unsaved.message.contains("save take was not finished in time"));
    assert_eq!(disk.read("take.dat", u64::MAX).unwrap(), earlier);

    assert_eq!(second.tick(0.0, &mut recorder).unwrap_err().code, Code::Closed);
    assert!(matches!(&recorder.0[..], [Event::Done { result: Err(why), .. }] if why.code == Code::Closed));
}

#[test]
fn a_panic_retires_the_session_and_leaves_its_journal_alone() {
    let disk = SimDisk::default();
    drop(server(&disk, 60.0));
    let session = server(&disk, 60.0);
    spawn(&session);
    let bug = session.endpoint(|_| -> Result<()> { panic!("on purpose") }).unwrap_err();
    assert_eq!((bug.code, &*bug.message), (Code::Internal, "a bug in Keystage: on purpose"));
    assert_eq!(session.read(|endpoint| Ok(endpoint.view().scene().digest())), Err(bug));
    assert!(session.close(None).unwrap_err().message.contains("on purpose"));
    assert_eq!(journalled(&disk), 1);
}

/// Moves on by two microseconds each time that it is read, so that every step of a tick takes time.
fn counting_clock() -> Instant {
    thread_local!(static NOW: Cell<Instant> = Cell::new(Instant::now()));
    NOW.replace(NOW.get() + Duration::from_micros(2))
}

/// The length of a server's tick by that clock, to the tenth of a millisecond below.
fn tick_micros(tick_budget: Option<f64>, give_work: impl FnOnce(&mut Endpoint, &PlayerId)) -> u128 {
    let mut session = Session::new(Options { tick_budget, ..Options::new(Role::Server) }).unwrap();
    session.clock = counting_clock;
    let bo = PlayerId::new("bo").unwrap();
    session.server(|server| server.add_player(&bo, Default::default())).unwrap();
    give_work(&mut session.state.borrow_mut().endpoint, &bo);
    session.tick(0.0, &mut Recorder::default()).unwrap();
    session.longest_tick().as_micros() / 100 * 100
}

#[test]
fn only_the_default_budget_stretches_and_only_while_peers_wait() {
    let messages = |count| {
        move |endpoint: &mut Endpoint, from: &PlayerId| {
            (0..count).for_each(|_| endpoint.hub().receive(from, b"noise").unwrap());
        }
    };
    let events = |endpoint: &mut Endpoint, player: &PlayerId| {
        endpoint.events().listen(EventKind::Roster, true);
        (0..2000).for_each(|_| endpoint.events().player(EventKind::Roster, player));
    };
    assert_eq!(tick_micros(None, messages(0)), 0);
    assert_eq!(tick_micros(None, events), 500);
    assert_eq!(tick_micros(None, messages(2000)), 800);
    let crowd = |endpoint: &mut Endpoint, from: &PlayerId| {
        let players = (1..32).map(|number| PlayerId::new(&format!("player {number}")).unwrap());
        players.for_each(|id| endpoint.server().unwrap().add_player(&id, Default::default()).unwrap());
        messages(2000)(endpoint, from);
    };
    assert_eq!(tick_micros(None, crowd), 900);
    assert_eq!(tick_micros(Some(0.0005), messages(2000)), 500);
    let has_caught_up_early = |count| tick_micros(None, messages(count)) == 600;
    assert!((100..400).step_by(10).any(has_caught_up_early));
}
