//! Nothing of an entity reaches a player from whom it is hidden.
//!
//! Entities keep being renamed to fresh *secrets* such as `<17>`. A player may learn one only if they could see an
//! entity that bore it, by this file's own account of who sees what.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::document::access::Claim;
use crate::model::scene::Entity;
use crate::store::Share;

#[derive(Default)]
pub struct Hiding {
    may_know: BTreeSet<(&'static str, Frame)>,
    rooms: BTreeMap<&'static str, Vec<Name>>,
    shown: BTreeMap<(&'static str, EntityId), bool>,
    /// Who has shared a save with whom. The second may then learn all that the first may.
    confidants: BTreeSet<(&'static str, &'static str)>,
    /// Who made each request on the server itself.
    askers: BTreeMap<RequestId, &'static str>,
    /// The server's entities. It is reset when `rooms` or `shown` changes.
    server: Watch,
    replicas: [Watch; LINKED.len()],
}

impl Hiding {
    pub fn forget(&mut self, player: &str) {
        self.server.reset();
        self.rooms.remove(player);
        self.shown.retain(|(viewer, _), _| *viewer != player);
        self.askers.retain(|_, asker| *asker != player);
    }

    fn sees(&self, player: &'static str, entity: EntityId, claim: &Claim) -> bool {
        let is_in = |room| self.rooms.get(player).is_some_and(|rooms| rooms.contains(room));
        let shares_room = claim.rooms.is_empty() || claim.rooms.iter().any(is_in);
        let is_shown = *self.shown.get(&(player, entity)).unwrap_or(&shares_room);
        claim.owner == Some(id(player)) || (is_shown && claim.grant_for(&id(player)).rights.has(Right::View))
    }

    fn allows(&self, player: &'static str, secret: Frame) -> bool {
        let may_know = |it| [HOST, SUPERADMIN].contains(&it) || self.may_know.contains(&(it, secret));
        may_know(player) || self.sources(player).into_iter().any(may_know)
    }

    /// A player, and all whose saves can reach them.
    fn sources(&self, player: &'static str) -> Vec<&'static str> {
        let mut sources = vec![player];
        for _ in PLAYERS {
            let more =
                self.confidants.iter().filter(|(from, to)| sources.contains(to) && !sources.contains(from));
            sources.extend(more.map(|(from, _)| *from).collect::<Vec<_>>());
        }
        sources
    }
}

impl Studio {
    pub(super) fn write_secret(&mut self, entity: EntityId) {
        let secret = name(&format!("<{}>", self.serial()));
        self.ask_as_host(edit(entity, Op::Rename(secret)));
    }

    /// The host's commands take effect at once or not at all, so visibility never changes twice within a tick.
    fn ask_as_host(&mut self, command: Command) {
        if self.sim.server.core.pending().edits == 0 {
            self.ask(HOST, command);
        }
    }

    pub(super) fn change_sight(&mut self, entity: EntityId) {
        let (player, rooms) = (self.pick(&PLAYERS), self.pick(&[&[][..], &["east"], &["west"]]));
        let rooms: Vec<_> = rooms.iter().copied().map(name).collect();
        let (rights, shown) = (self.pick(&[Rights::NONE, Rights::ANIMATE]), self.pick(&[false, false, true]));
        let server = &mut self.sim.server.core;
        match self.rng.u8(..8) {
            0..2 => self.ask_as_host(grant(entity, PlayerId::EVERYONE, Grant::of(rights))),
            2..4 => self.ask_as_host(grant(entity, player, Grant::of(rights))),
            4 => _ = server.set_rooms(entity, rooms),
            5 if server.set_player_rooms(&id(player), rooms.clone()).is_ok() => {
                self.hiding.rooms.insert(player, rooms);
                self.hiding.server.reset();
            }
            6.. if server.set_visible(entity, &id(player), Some(shown)).is_ok() => {
                self.hiding.shown.insert((player, entity), shown);
                self.hiding.server.reset();
            }
            _ => {}
        }
    }

    pub(super) fn share_save(&mut self, player: &'static str, save: SaveName) {
        let other = self.pick(&PLAYERS);
        if player != SUPERADMIN {
            self.hiding.confidants.insert((player, other));
            let share = Share { read: true, write: self.rng.bool() };
            self.ask(player, file(FileOp::Share(save, id(other), share)));
        }
    }

    pub(super) fn note_what_is_visible(&mut self) {
        for (entity, record) in self.hiding.server.changes(self.sim.server.world()) {
            let Some(secret) = secret_of(&record.entity) else { continue };
            let viewers = PLAYERS.map(|it| self.hiding.sees(it, entity, &record.claim).then_some(it));
            self.hiding.may_know.extend(viewers.into_iter().flatten().map(|player| (player, secret)));
        }
    }

    pub(super) fn note_request(&mut self, player: &'static str, asked: &Result<RequestId>) {
        match asked {
            Ok(request) if LOCAL.contains(&player) => _ = self.hiding.askers.insert(*request, player),
            Ok(_) => {}
            Err(refusal) => self.expect_known(player, secrets_in(&refusal.message), "a refusal"),
        }
    }

    /// A load or an inheritance puts an entity in a player's view, so these are checked before that counts.
    pub(super) fn check_copies(&mut self, events: &[Event]) {
        for event in events {
            if let Event::Entity { entity, player: Some(player), cause: reason, .. } = event
                && matches!(reason, Cause::Load | Cause::Succession)
                && let Some(player) = PLAYERS.into_iter().find(|it| *it == &**player)
                && let Ok(view) = self.sim.server.read().entity(*entity)
            {
                self.expect_known(player, secrets_in(view.entity.name()), reason.as_str());
            }
        }
    }

    pub(super) fn check_event_hides(&mut self, session: &'static str, event: &Event) {
        let (Event::Done { request, .. } | Event::Settled { request, .. }) = event else {
            if session != HOST {
                self.expect_known(session, secrets_in(&format!("{event:?}")), "an event");
            }
            return;
        };
        let player =
            if session == HOST { self.hiding.askers.remove(request).unwrap_or(HOST) } else { session };
        let secrets = match event {
            Event::Done { result: Ok(Answer::Exported(file, _)), .. } => {
                open(file.clone()).iter().filter_map(|(_, entity)| secret_of(entity)).collect()
            }
            _ => secrets_in(&format!("{event:?}")),
        };
        self.expect_known(player, secrets, "an answer");
    }

    /// What a player may know only grows, so an entity that has passed need not be looked at again.
    pub(super) fn check_replicas_hide(&mut self) {
        for (at, player) in LINKED.into_iter().enumerate() {
            let Some(guest) = self.sim.guests.get(player) else { continue };
            let changed = self.hiding.replicas[at].changes(guest.node.world());
            let secrets = changed.iter().filter_map(|(_, record)| secret_of(&record.entity)).collect();
            self.expect_known(player, secrets, "their replica");
        }
    }

    fn expect_known(&mut self, player: &'static str, secrets: Vec<Frame>, way: &str) {
        for secret in secrets {
            let holds = self.hiding.allows(player, secret);
            self.expect(Promise::HiddenStaysHidden, holds, || {
                format!("<{secret}> reached {player} by {way}")
            });
        }
    }
}

fn secrets_in(text: &str) -> Vec<Frame> {
    text.split('<').skip(1).filter_map(|rest| rest.split_once('>')?.0.parse().ok()).collect()
}

fn secret_of(entity: &Entity) -> Option<Frame> {
    secrets_in(&entity.name).pop()
}
