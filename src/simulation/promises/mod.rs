//! What users are promised, checked from end to end on default options while players come and go, hide things,
//! save and load, and the server is closed and killed.

mod closed_saves;
mod corrections;
mod durability;
mod event_keys;
mod hiding;
mod history;
mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use fastrand::Rng;

use self::corrections::Corrections;
use self::durability::Durability;
use self::event_keys::EventKeys;
use self::hiding::Hiding;
use self::history::History;
use self::watch::Watch;
use super::helpers::*;
use crate::formats::{self, Format, ReadOptions};
use crate::limits::{Allowance, Limits};
use crate::model::scene::Scene;
use crate::progress::Progress;
use crate::store::Disk;

const SUPERADMIN: &str = "su";
const LOCAL: [&str; 3] = ["ada", "bo", SUPERADMIN];
const LINKED: [&str; 2] = ["cy", "di"];
const PLAYERS: [&str; 5] = ["ada", "bo", SUPERADMIN, "cy", "di"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Promise {
    NothingIsLostAtClose,
    NothingIsLostInAKill,
    HiddenStaysHidden,
    EventKeysNeedTrust,
    CorrectionsHold,
    VersionsLast,
}

struct Studio {
    sim: Sim,
    rng: Rng,
    last_serial: Frame,
    /// The first way in which each promise was broken.
    broken: BTreeMap<Promise, String>,
    durability: Durability,
    hiding: Hiding,
    event_keys: EventKeys,
    corrections: Corrections,
    history: History,
}

impl Studio {
    fn new(seed: u64) -> Self {
        let (sim, rng) = (Sim::seeded(seed, |_| ()), Rng::with_seed(!seed));
        let (durability, hiding, event_keys, corrections, history) = Default::default();
        let broken = BTreeMap::new();
        let mut studio =
            Self { sim, rng, last_serial: 0, broken, durability, hiding, event_keys, corrections, history };
        studio.sim.conditions =
            Conditions { delay: studio.rng.f64() * 0.04, lag: 0.1, ..Conditions::default() };
        studio.gather();
        studio
    }

    fn run(mut self) -> Self {
        for _ in 0..300 {
            (0..self.rng.u8(..3)).for_each(|_| self.act());
            self.tick();
        }
        self.close_server();
        self
    }

    fn act(&mut self) {
        let player = self.pick(&PLAYERS);
        if !self.is_here(player) {
            if self.rng.u8(..8) == 0 {
                self.arrive(player);
            }
            return;
        }
        let entities = self.view(player).entities(&EntityFilter::default());
        let Some(entity) =
            self.rng.choice(&entities).copied().filter(|_| self.rng.usize(..entities.len()) > 1)
        else {
            return self.spawn(player);
        };
        match self.rng.u16(..440) {
            0..70 => self.write_note(player, entity),
            70..110 => self.write_secret(entity),
            110..160 => self.change_sight(entity),
            160..250 => self.edit_cues(player, entity),
            250..320 => self.use_files(player, entities.len()),
            320..380 => self.correct_or_hand_over(),
            380..386 => self.leave(player),
            386..389 => self.close_client(),
            389..394 => {
                let seconds = self.pick(&[6.0, 6.0, 130.0, 301.0]);
                self.sim.tick_after(seconds);
                self.check();
            }
            394..397 => self.kill_server(),
            397..400 => self.close_server(),
            _ => self.use_history(player, entities.len()),
        }
        self.note_what_is_visible();
    }

    fn spawn(&mut self, player: &'static str) {
        if let Ok(entity) = self.sim.take_id(player) {
            self.ask(player, edit(entity, Op::Spawn(Spawn::default())));
            let rights = self.pick(&[Rights::ANIMATE, Rights::VIEW.with(Right::Record)]);
            self.ask(player, grant(entity, PlayerId::EVERYONE, Grant::of(rights)));
        }
    }

    fn use_files(&mut self, player: &'static str, entities: usize) {
        let own = save_name(self.pick(&["film", "take", player]));
        let any = self.rng.choice(self.files()).map_or(own.clone(), |path| save_name(&path));
        let format =
            self.pick(&[Format::Native, Format::Native, Format::Smh(crate::formats::smh::Version::V4)]);
        let contents = Contents { format, ..Contents::default() };
        let op = match self.rng.u8(..20) {
            0..7 => {
                FileOp::Save(own, SaveOptions { contents, append: self.rng.bool(), ..SaveOptions::default() })
            }
            7..13 if entities < 24 => FileOp::Load(any, self.load_options(player)),
            13..16 => FileOp::Info(any),
            16 => FileOp::List(self.pick(&[None, Some("exit"), Some("autosave")]).map(save_name)),
            17 => return self.share_save(player, own),
            _ => FileOp::Export(contents),
        };
        self.ask(player, file(op));
    }

    fn gather(&mut self) {
        PLAYERS.into_iter().for_each(|player| self.arrive(player));
    }

    fn arrive(&mut self, player: &'static str) {
        let role = (player == SUPERADMIN).then_some(Role::Superadmin);
        self.sim.server.core.add_player(&id(player), PlayerOptions { name: None, role }).unwrap();
        if LINKED.contains(&player) {
            self.sim.connect(player);
            self.sim.guest(player).node.events_per_tick = self.pick(&[1, 3, usize::MAX]);
        }
    }

    fn remove(&mut self, player: &'static str) {
        self.sim.remove(player);
        self.sim.guests.remove(player);
        self.forget_requests(player);
    }

    fn forget_requests(&mut self, player: &'static str) {
        self.durability.forget(player);
        self.hiding.forget(player);
        self.event_keys.forget(player);
        self.corrections.forget(player);
    }

    /// Starts a new server, with no players, on what a power cut leaves of the disk.
    fn restart(&mut self) {
        self.sim.guests.clear();
        self.sim.restart();
        PLAYERS.into_iter().for_each(|player| self.forget_requests(player));
        self.corrections = Corrections::default();
        self.reload_history();
    }

    fn tick(&mut self) {
        self.set_states();
        self.sim.tick();
        self.check();
    }

    /// Checks every promise against the events since the last check, and the scenes as they are now.
    fn check(&mut self) {
        let mut events = vec![(HOST, std::mem::take(&mut self.sim.server.events))];
        for player in LINKED {
            let guest = self.sim.guests.get_mut(player);
            events.extend(guest.map(|guest| (player, std::mem::take(&mut guest.node.events))));
        }
        self.check_copies(&events[0].1);
        self.note_what_is_visible();
        for (session, event) in events.iter().flat_map(|(by, all)| all.iter().map(move |it| (*by, it))) {
            self.follow_notes(session, event);
            self.check_event_hides(session, event);
            self.follow_corrections(session, event);
        }
        self.check_replicas_hide();
        self.check_event_keys();
        self.check_corrections();
        self.check_history();
    }

    fn expect(&mut self, promise: Promise, holds: bool, how: impl FnOnce() -> String) {
        if !holds {
            self.broken.entry(promise).or_insert_with(how);
        }
    }

    /// Gives the request's number, unless it is refused at once.
    fn ask(&mut self, player: &'static str, command: Command) -> Option<RequestId> {
        let asked = self.sim.ask(player, command);
        self.note_request(player, &asked);
        asked.ok()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn serial(&mut self) -> Frame {
        self.last_serial += 1;
        self.last_serial
    }

    fn is_here(&self, player: &str) -> bool {
        self.sim.server.read().player(Some(player)).is_ok()
    }

    fn view(&self, player: &str) -> Reader<'_> {
        self.sim.guests.get(player).map_or(self.sim.server.read(), |guest| guest.node.read())
    }

    fn files(&self) -> Vec<String> {
        let in_folder = |folder: &'static str| {
            let names = self.sim.server.disk.list(folder.trim_end_matches('/')).unwrap();
            names.into_iter().map(move |name| format!("{folder}{name}"))
        };
        let paths = ["", "autosave/", "exit/"].into_iter().flat_map(in_folder);
        paths.filter(|path| path.ends_with(".dat") || path.ends_with(".txt")).collect()
    }
}

fn read_options() -> ReadOptions {
    let (limits, memory) = (Limits::default(), Allowance::new(u64::MAX));
    ReadOptions { memory, ..ReadOptions::new(id(HOST), limits, 0) }
}

fn open(file: Bytes) -> Scene {
    formats::open(file, &read_options(), &Progress::default()).unwrap().scene
}

#[test]
fn every_promise_holds_on_default_options() {
    let thinned = AtomicUsize::new(0);
    run_seeds(100, &|seed| {
        let studio = Studio::new(seed).run();
        thinned.fetch_add(studio.history.thinned, Ordering::Relaxed);
        assert!(studio.broken.is_empty(), "{:?}", studio.broken);
    });
    assert!(thinned.into_inner() > 0 || seeds(100).count() < 100, "no version was ever thinned out");
}
