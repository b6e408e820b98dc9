//! Live state on a client, and the other players.

use griddle::hash_map::Entry;

use super::{Client, Phase};
use crate::document::Cause;
use crate::error::{Result, ensure, error};
use crate::model::value::Value;
use crate::name::{EntityId, PlayerId};
use crate::net::sync::{Slot, StatePacket, Subject};
use crate::session::protocol::Up;
use crate::session::{EventKind, Profile};

impl Client {
    pub fn set_state(&mut self, player: Option<&PlayerId>, id: EntityId, state: Value) -> Result<()> {
        self.check_own(player)?;
        let name = &self.world.scene().require(id)?.name;
        let own = &self.own;
        let slot = self.live.get_mut(&id.into()).filter(|slot| own.is_some() && slot.authority == *own);
        let slot = slot.ok_or_else(|| error!(Denied, "this client has no authority over {name}"))?;
        if self.cx.events.has_delivered(slot.events_to_await) {
            (slot.state, slot.seq) = (Some(state), self.outbox.last_seq() + 1);
            self.outbox.mark(id.into());
        }
        Ok(())
    }

    pub fn set_presence(&mut self, player: Option<&PlayerId>, state: Value) -> Result<()> {
        self.check_own(player).map(|()| self.put_presence(state))
    }

    fn put_presence(&mut self, state: Value) {
        self.live.entry(Subject::OWN_PRESENCE).or_default().state = Some(state);
        self.outbox.mark(Subject::OWN_PRESENCE);
    }

    pub(super) fn send_states(&mut self) -> bool {
        if !self.is_welcome() || self.outbox.owed() == 0 {
            return false;
        }
        let (hub, now, live) = (&mut self.cx.hub, self.cx.now, &self.live);
        let (room, lossy_at) = (hub.datagram_room(&self.server), hub.has_unreliable().then_some(now));
        if let Some(packet) = self.outbox.datagram(room, lossy_at, live, |_, _| true) {
            if !packet.is_empty() {
                hub.send_datagram(&self.server, packet);
            }
            return true;
        }
        let has_room = hub.backlog(&self.server) < self.cx.options.link.window;
        let Some(packet) = has_room.then(|| self.outbox.reliable(now, live, |_, _| true)).flatten() else {
            return false;
        };
        if (1..self.cx.options.limits.max_edit).contains(&packet.len()) {
            self.send(&Up::States(packet.into()));
        }
        true
    }

    pub(super) fn take_states(&mut self, packet: &[u8]) -> Result<()> {
        ensure!(self.is_welcome(), Damaged, "live state came out of turn");
        let StatePacket { seq, items } = StatePacket::read(packet, &self.cx.options.limits)?;
        for (subject, epoch, state) in items {
            let slot = match self.live.entry(subject) {
                Entry::Occupied(slot) => Some(slot.into_mut()),
                Entry::Vacant(place) => {
                    let claim = subject.entity().and_then(|id| self.replica.world().claim(id));
                    claim.map(|_| place.insert(Slot::default()))
                }
            };
            let counts =
                |slot: &&mut Slot| slot.epoch == epoch && slot.seq < seq && slot.authority != self.own;
            let Some(slot) = slot.filter(counts) else { continue };
            slot.seq = seq;
            if slot.state.as_ref() != Some(&state) {
                slot.state = Some(state);
                let by = slot.authority.clone();
                self.announce(subject, by.as_ref(), Cause::Set);
            }
        }
        Ok(())
    }

    pub(super) fn take_slot(&mut self, subject: Subject, new: Slot) -> Result<()> {
        new.state.iter().try_for_each(|state| state.check(&self.cx.options.limits))?;
        let has_place = match subject.entity() {
            Some(id) => self.replica.world().claim(id).is_some(),
            None => subject == Subject::PLAYBACK || self.live.contains_key(&subject),
        };
        let Some(slot) = has_place.then(|| self.live.entry(subject).or_default()) else { return Ok(()) };
        let is_ours = slot.authority == self.own;
        // A verdict on one of our updates stands only if we have made none since.
        let is_verdict = new.overruled.is_some_and(|heard| heard >= slot.seq);
        let counts = slot.epoch != new.epoch || if is_ours { is_verdict } else { slot.seq < new.seq };
        if !counts {
            return Ok(());
        }
        // A presence keeps its player even when it has no state.
        let authority =
            new.authority.clone().or(slot.authority.clone().filter(|_| subject.entity().is_none()));
        let old = std::mem::replace(slot, Slot { authority: authority.clone(), ..new });
        let is_new_epoch = old.epoch != slot.epoch;
        let is_new_state = old.state != slot.state || (subject == Subject::PLAYBACK && is_new_epoch);
        let is_correction = is_ours || (is_new_epoch && old.authority == authority && old.state.is_some());
        // The holder's host may have moved on from the value that it last sent.
        let is_news = is_new_state || (is_ours && is_new_epoch && old.authority == authority);
        self.outbox.forget(subject);
        match subject.entity() {
            _ if !is_news => {}
            Some(_) if is_correction => self.announce(subject, None, Cause::Correction),
            _ => self.announce(subject, authority.as_ref(), Cause::Set),
        }
        self.live.entry(subject).or_default().events_to_await = self.cx.events.state_events_to_await();
        // This comes last, so that a state which its listener sets counts.
        if let Some(id) = subject.entity().filter(|_| old.authority != authority) {
            self.cx.events.entity(EventKind::Authority, id, authority.as_ref(), Cause::Host);
        }
        Ok(())
    }

    fn announce(&mut self, subject: Subject, by: Option<&PlayerId>, cause: Cause) {
        match (subject.entity(), by) {
            (Some(id), _) => self.cx.events.entity(EventKind::State, id, by, cause),
            (None, Some(player)) if subject == Subject::PLAYBACK => {
                self.cx.events.player(EventKind::Playback, player)
            }
            (None, Some(player)) => self.cx.events.player(EventKind::Presence, player),
            (None, None) => {}
        }
    }

    pub(super) fn take_profile(&mut self, id: PlayerId, mut new: Option<Profile>) {
        let is_own = self.own.as_ref() == Some(&id);
        if is_own && let Some(own) = &mut new {
            own.presence = Subject::OWN_PRESENCE;
            self.local_saves.is_replica_partial = own.has_interest;
        }
        let old = match new.clone() {
            Some(new) => self.roster.insert(id.clone(), new),
            None => self.roster.remove(&id),
        };
        let [old_presence, new_presence] = [&old, &new].map(|profile| profile.as_ref().map(|it| it.presence));
        if old_presence != new_presence && !is_own {
            if let Some(subject) = old_presence {
                self.live.remove(&subject);
            }
            let slot = Slot { authority: Some(id.clone()), ..Slot::default() };
            self.live.extend(new_presence.map(|subject| (subject, slot)));
        }
        let events = &mut self.cx.events;
        if old.as_ref().map(|it| &it.actor) != new.as_ref().map(|it| &it.actor) && !id.is_host() {
            events.player(EventKind::Roster, &id);
        }
        let [before, after] =
            [&old, &new].map(|profile| profile.as_ref().map_or(&[][..], |it| &it.selection));
        if before != after {
            events.player(EventKind::Presence, &id);
        }
        match [&old, &new].map(|profile| profile.as_ref().is_some_and(|it| it.linked)) {
            _ if is_own || !matches!(self.phase, Phase::Live) => {}
            [false, true] => events.player(EventKind::Joined, &id),
            [true, false] => events.left(&id, error!(Disconnected, "{id} has left")),
            _ => {}
        }
    }

    /// Authority goes back to the server when a connection ends.
    pub(super) fn lose_authority(&mut self) {
        let is_ours = |slot: &Slot| self.own.is_some() && slot.authority == self.own;
        let mut ours: Vec<_> = self.live.iter_mut().filter(|(_, slot)| is_ours(slot)).collect();
        ours.sort_unstable_by_key(|(subject, _)| **subject);
        for (subject, slot) in ours {
            if let Some(id) = subject.entity() {
                slot.authority = None;
                self.outbox.forget(*subject);
                self.cx.events.entity(EventKind::Authority, id, None, Cause::Left);
            }
        }
    }

    /// A new connection may be to a new server, whose epochs have nothing to do with the old.
    pub(super) fn restart_live(&mut self) {
        let own = self.live.remove(&Subject::OWN_PRESENCE).and_then(|slot| slot.state);
        self.cx.trash.discard(std::mem::take(&mut self.live));
        self.roster.clear();
        if let Some(state) = own {
            self.put_presence(state);
        }
    }
}
