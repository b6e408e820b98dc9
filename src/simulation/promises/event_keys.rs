//! No event key fires for a player who neither wrote it nor chose to trust it.
//!
//! The keys that are followed are *cues*: keys on the track `cues`, each with a number of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::*;
use crate::document::access::Actor;
use crate::model::block::Key;
use crate::model::scene::{Entity, Write};

const TRACK: &str = "cues";

/// She writes only plain keys, so nothing may ever fire for her.
const WRITES_NO_EVENTS: &str = "ada";
/// He passes `trust` to his loads, so anything may fire for him.
const TRUSTS_FILES: &str = "bo";

#[derive(Default)]
pub struct EventKeys {
    may_fire: BTreeSet<(&'static str, Frame)>,
    /// How many of each player's latest steps of undo hold no note.
    undoable: BTreeMap<&'static str, usize>,
    /// What fires depends on these players and on the entities, so it is asked again only when one of them changes.
    viewers: Vec<(&'static str, Actor)>,
    entities: Watch,
}

impl EventKeys {
    pub fn forget(&mut self, player: &str) {
        self.undoable.remove(player);
    }
}

impl Studio {
    pub(super) fn edit_cues(&mut self, player: &'static str, entity: EntityId) {
        // Turning to a few entities brings several players' edits together.
        let entity =
            self.view(player).entities(&EntityFilter::default()).into_iter().nth(1).unwrap_or(entity);
        let (cue, frame) = (self.serial(), self.rng.i32(1..4));
        let server = &self.sim.server;
        let is_immediate = LOCAL.contains(&player) && server.core.pending().edits == 0;
        let track =
            server.world().scene().get(entity).and_then(|it| it.track(TRACK)).cloned().unwrap_or_default();
        let on_cues = |op| {
            let all =
                Selection { joints: None, tracks: Some(vec![name(TRACK)]), frames: Frames::Range(0, 100) };
            edit(entity, Op::Keys(all, Box::new(op)))
        };
        let command = match self.rng.u8(..16) {
            0..5 if player != WRITES_NO_EVENTS => {
                self.event_keys.may_fire.insert((player, cue));
                edit(entity, put(TRACK, frame, number(cue.into())))
            }
            0..8 if is_immediate && player == WRITES_NO_EVENTS && track.blend != Blend::Event => {
                edit(entity, put(TRACK, frame, number(cue.into())))
            }
            5..8 if is_immediate && player != WRITES_NO_EVENTS => {
                edit(entity, Op::SetTrack(name(TRACK), Blend::Step.into()))
            }
            8..10 if is_immediate && player != WRITES_NO_EVENTS => {
                edit(entity, Op::SetTrack(name(TRACK), Blend::Event.into()))
            }
            10..12 => on_cues(KeyOp::Delete),
            12 => on_cues(KeyOp::Copy(Destination::By(1))),
            13 => return self.import_cue(player, entity, cue),
            _ if is_immediate && self.event_keys.undoable.get(player).is_some_and(|&steps| steps > 0) => {
                self.event_keys.undoable.entry(player).and_modify(|steps| *steps -= 1);
                Command::Undo
            }
            _ => return,
        };
        let depth = |studio: &Self| {
            studio.sim.server.core.undo_stack(Some(&id(player))).unwrap().map_or(0, |stack| stack.depth().0)
        };
        let before = depth(self);
        self.ask(player, command);
        if is_immediate && depth(self) > before {
            *self.event_keys.undoable.entry(player).or_default() += 1;
        }
    }

    /// Imports a file that nobody here wrote.
    fn import_cue(&mut self, player: &'static str, entity: EntityId, cue: Frame) {
        let mut forged = Entity::new(name("forged"));
        let key =
            Key { frame: 5, ease_in: 0.0, ease_out: 0.0, author: id(player), value: number(cue.into()) };
        forged.write(Write::Key(name(TRACK), key));
        forged.write(Write::Settings(name(TRACK), self.pick(&[Blend::Event, Blend::Step]).into()));
        let scene = [(EntityId(1), Arc::new(forged))].into_iter().collect();
        let bytes =
            formats::render(&scene, Format::Native, None, &Progress::default()).unwrap().pieces.concat();
        let options = LoadOptions { onto: Some(Onto::One(entity)), ..self.load_options(player) };
        self.ask(player, file(FileOp::Import(Bytes::from(bytes).into(), options)));
    }

    pub(super) fn load_options(&self, player: &str) -> LoadOptions {
        LoadOptions { trust: player == TRUSTS_FILES, ..LoadOptions::default() }
    }

    pub(super) fn check_event_keys(&mut self) {
        let (server, mut unwanted) = (self.sim.server.read(), None);
        let viewer = |player| Some((player, server.0.roster.get(player)?.actor.clone()));
        let viewers = PLAYERS.into_iter().filter(|&it| it != TRUSTS_FILES).filter_map(viewer).collect();
        if std::mem::replace(&mut self.event_keys.viewers, viewers) != self.event_keys.viewers {
            self.event_keys.entities.reset();
        }
        for (entity, _) in self.event_keys.entities.changes(self.sim.server.world()) {
            for &(player, _) in &self.event_keys.viewers {
                let fired = server.events_for(Some(player), entity, 0.0, 200.0, &Trust::Nobody).unwrap();
                let mut cues = fired.into_iter().map(|(_, key)| (player, cue_of(key)));
                unwanted = unwanted.or(cues.find(|cue| !self.event_keys.may_fire.contains(cue)));
            }
        }
        self.expect(Promise::EventKeysNeedTrust, unwanted.is_none(), || format!("{unwanted:?} fires"));
    }
}

fn cue_of(key: &Key) -> Frame {
    as_number(&key.value) as Frame
}
