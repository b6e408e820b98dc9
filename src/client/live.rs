//! Live state on a client, and the other players.

use std::mem::take;

use super::{Client, Finished, Phase};
use crate::document::Cause;
use crate::error::{Result, ensure, error};
use crate::model::value::Value;
use crate::name::{EntityId, PlayerId};
use crate::net::sync::{BadDatagram, Grid, Lapsed, LiveResult, Motion, Sample, Slot, StatePacket, Subject};
use crate::session::protocol::Up;
use crate::session::{EventKind, Profile, Queue};

impl Client {
    pub fn set_state(
        &mut self,
        player: Option<&PlayerId>,
        id: EntityId,
        state: Value,
        motion: Motion,
    ) -> Result<()> {
        self.check_own(player)?;
        self.hand_back(id);
        let name = &self.world.scene().require(id)?.name;
        let own = &self.own;
        let slot = self.live.get_mut(&id.into()).filter(|slot| own.is_some() && slot.authority == *own);
        let slot = slot.ok_or_else(|| error!(Denied, "this client has no authority over {name}"))?;
        if slot.state.as_ref() == Some(&state) {
            slot.keep(Sample::ticks(self.cx.server_time()));
        } else if self.cx.events.has_delivered(slot.events_to_await) {
            let sample = slot.stamp(state, motion, self.cx.server_time());
            if slot.set(sample, self.cx.options.state_precision.into()) {
                slot.seq = self.outbox.last_seq() + 1;
                self.outbox.mark(id.into());
            }
        }
        Ok(())
    }

    pub fn set_presence(&mut self, player: Option<&PlayerId>, state: Value) -> Result<()> {
        self.check_own(player).map(|()| self.put_presence(state))
    }

    fn put_presence(&mut self, state: Value) {
        let slot = self.live.entry(Subject::OWN_PRESENCE).or_default();
        if slot.set(slot.stamp(state, Motion::Continuous, self.cx.server_time()), Grid::EXACT) {
            self.outbox.mark(Subject::OWN_PRESENCE);
        }
    }

    /// Shows the state of an entity that this client has spawned, until the server has made it.
    pub(super) fn predict_state(&mut self, id: EntityId, state: Value) {
        self.live.insert(id.into(), Slot { state: Some(state), ..Slot::default() });
    }

    /// A spawn has been answered, and may have come to nothing that this client is sent.
    pub(super) fn retire_state(&mut self, id: EntityId) {
        if self.replica.world().claim(id).is_none() {
            self.live.remove(&id.into());
        }
    }

    pub(super) fn send_states(&mut self) -> bool {
        if let Some(job) = self.inbox.take_job(&mut self.outbox, &self.cx.options.limits) {
            let connection = self.connection;
            self.cx.run(Queue::Sync, job, move |result| Finished::Live(connection, result));
        }
        // Until a welcome the server would take nothing, but what it sends must still be acknowledged.
        if !self.is_welcome() && self.inbox.owed() == 0 {
            return false;
        }
        if let Some(subjects) = self.outbox.take_forgotten() {
            self.send(&Up::Forget(subjects));
            return true;
        }
        let (is_welcome, link) = (self.is_welcome(), (&mut self.cx.hub, &self.server, self.cx.now));
        self.outbox.send(&mut self.inbox, link, &self.live, |_, _| is_welcome)
    }

    pub(super) fn take_datagram(&mut self, bytes: &[u8]) {
        let limits = &self.cx.options.limits;
        self.inbox.allow(self.live.len() + self.early_slots.len());
        let packet = self.inbox.receive(bytes, &mut self.outbox, self.cx.now, limits);
        if self.inbox.must_wait() {
            self.cx.hub.pause(&self.server, true);
        }
        self.take_states(packet);
    }

    pub(super) fn finish_live(&mut self, result: Result<LiveResult>) {
        let was_waiting = self.inbox.must_wait();
        let packet = self.inbox.finish(result, &mut self.outbox, &self.cx.options.limits);
        if was_waiting {
            self.cx.hub.pause(&self.server, self.inbox.must_wait());
        }
        self.take_states(packet);
    }

    fn take_states(&mut self, packet: Result<Option<StatePacket>, BadDatagram>) {
        match packet {
            Ok(Some(StatePacket { seq, items })) if self.is_welcome() => {
                items.iter().filter_map(|(subject, _)| self.live.get(subject)).for_each(Slot::prefetch);
                items.into_iter().for_each(|(subject, sample)| self.take_sample(subject, seq, sample));
            }
            Ok(_) => {}
            Err(BadDatagram::Dropped(why)) => self.cx.events.error(None, why),
            Err(BadDatagram::Fatal(why)) => self.check(Err(why)),
        }
    }

    fn take_sample(&mut self, subject: Subject, seq: u64, sample: Sample) {
        let slot = match self.live.get_mut(&subject) {
            Some(slot) => slot,
            None if subject.entity().is_some_and(|id| self.replica.world().claim(id).is_some()) => {
                self.live.entry(subject).or_default()
            }
            None => return,
        };
        if !slot.is_in_epoch(&sample) || slot.authority == self.own {
            return;
        }
        if seq <= slot.seq {
            return slot.smoother.fill_in(&sample, self.cx.server_time());
        }
        slot.seq = seq;
        if slot.state.as_ref() != Some(&sample.value) {
            slot.receive(sample, self.cx.server_time());
            let by = slot.authority.clone();
            self.announce(subject, by.as_ref(), Cause::Set);
        }
    }

    /// Takes the samples that overtook the message which has just made a place for them.
    fn take_early_samples(&mut self, subject: Subject) {
        let seq = self.live.get(&subject).map_or(0, |slot| slot.seq);
        self.inbox
            .after(subject, seq)
            .into_iter()
            .for_each(|(seq, sample)| self.take_sample(subject, seq, sample));
    }

    fn has_entity(&self, subject: Subject) -> bool {
        subject.entity().is_some_and(|id| self.replica.world().claim(id).is_some())
    }

    pub(super) fn take_slot(&mut self, subject: Subject, new: Slot) -> Result<()> {
        let limits = &self.cx.options.limits;
        new.state.iter().try_for_each(|state| state.check(limits))?;
        if subject.entity().is_some() && !self.has_entity(subject) {
            let max = limits.max_entities;
            ensure!(self.early_slots.len() <= max, Limit, "it has more than max_entities ({max})");
            self.early_slots.insert(subject, new);
        } else if subject.entity().is_some() || self.live.contains_key(&subject) {
            self.put_slot(subject, new);
        }
        Ok(())
    }

    /// An entity has entered the replica or left it. No event is delivered before this has given it its slot.
    pub(super) fn renew_slot(&mut self, id: EntityId) {
        let subject = id.into();
        self.hand_back(id);
        self.live.remove(&subject);
        self.held.remove(&id);
        self.take_earlier_slot(subject);
        self.outbox.forget(subject);
        match self.early_slots.remove(&subject) {
            _ if !self.has_entity(subject) => {}
            Some(slot) => self.put_slot(subject, slot),
            None => self.take_early_samples(subject),
        }
    }

    /// A new round sends each slot again.
    pub(super) fn drop_early_slots(&mut self) {
        if !self.early_slots.is_empty() {
            self.cx.trash.discard(take(&mut self.early_slots));
        }
    }

    fn put_slot(&mut self, subject: Subject, new: Slot) {
        subject.entity().into_iter().for_each(|id| self.hand_back(id));
        let earlier = self.take_earlier_slot(subject);
        let (slot, now) = (self.live.entry(subject).or_default(), self.cx.server_time());
        let was_ours = slot.authority == self.own;
        // A verdict on one of our updates stands only if we have made none since.
        let is_verdict = new.overruled.is_some_and(|heard| heard >= slot.seq);
        let is_new_epoch = slot.epoch != new.epoch;
        if !(is_new_epoch || if was_ours { is_verdict } else { slot.seq <= new.seq }) {
            return;
        }
        // A presence keeps its player even when it has no state.
        let authority =
            new.authority.clone().or(slot.authority.clone().filter(|_| subject.entity().is_none()));
        let (is_ours, smoother) = (authority == self.own, take(&mut slot.smoother));
        let old = std::mem::replace(slot, Slot { authority: authority.clone(), smoother, ..new });
        match slot.sample() {
            Some(sample) if !is_new_epoch && !is_ours => slot.smoother.follow(&sample, now),
            _ => slot.redirect(is_ours, now),
        }
        let is_correction = was_ours || (is_new_epoch && old.authority == authority && old.state.is_some());
        // The holder's host may have moved on from the value that it last sent.
        let is_news = old.state != slot.state || (was_ours && is_new_epoch && old.authority == authority);
        if is_ours {
            self.held.extend(subject.entity());
            self.outbox.cancel(subject);
        } else {
            subject.entity().map(|id| self.held.remove(&id));
            self.outbox.forget(subject);
        }
        match subject.entity() {
            _ if !is_news => {}
            Some(_) if is_correction => self.announce(subject, None, Cause::Correction),
            _ => self.announce(subject, authority.as_ref(), Cause::Set),
        }
        self.live.entry(subject).or_default().events_to_await = self.cx.events.state_events_to_await();
        // This comes after the state's event, so that a state which its listener sets counts.
        if let Some(id) = subject.entity().filter(|_| earlier.unwrap_or(old).authority != authority) {
            self.cx.events.entity(EventKind::Authority, id, authority.as_ref(), Cause::Host);
        }
        self.take_early_samples(subject);
    }

    fn announce(&mut self, subject: Subject, by: Option<&PlayerId>, cause: Cause) {
        match (subject.entity(), by) {
            (Some(id), _) => self.cx.events.entity(EventKind::State, id, by, cause),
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
            new_presence.into_iter().for_each(|subject| self.take_early_samples(subject));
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
        self.lapsed.add(take(&mut self.held));
        (0..Lapsed::AT_ONCE).all(|_| self.hand_back_next());
    }

    pub(super) fn hand_back_next(&mut self) -> bool {
        self.lapsed.first().map(|id| self.hand_back(id)).is_some()
    }

    /// If this client held an entity on a connection that has ended, gives it up now.
    fn hand_back(&mut self, id: EntityId) {
        if self.lapsed.remove(id) {
            let maps = self.earlier_live.iter_mut().chain([&mut self.live]);
            maps.filter_map(|live| live.get_mut(&id.into())).for_each(|slot| slot.authority = None);
            self.cx.events.entity(EventKind::Authority, id, None, Cause::Left);
        }
    }

    /// Baselines last for one connection.
    pub(super) fn end_live_traffic(&mut self) {
        self.cx.trash.discard((take(&mut self.outbox), take(&mut self.inbox), take(&mut self.early_slots)));
    }

    /// A new connection may be to a new server, whose epochs have nothing to do with the old. So the old slots are only
    /// shown, until new ones come.
    pub(super) fn restart_live(&mut self, is_same_scene: bool) {
        let own = self.live.remove(&Subject::OWN_PRESENCE).and_then(|slot| slot.state);
        take(&mut self.roster).values().for_each(|profile| _ = self.live.remove(&profile.presence));
        // Merging them would take as long as the scene is large. They do not pile up, since each join empties the
        // maps of those that got no further.
        self.earlier_live.push(take(&mut self.live));
        let unwanted = self.earlier_live.extract_if(.., |live| live.is_empty() || !is_same_scene);
        unwanted.filter(|live| live.capacity() > 0).for_each(|live| self.cx.trash.discard(live));
        if let Some(state) = own {
            self.put_presence(state);
        }
    }

    fn take_earlier_slot(&mut self, subject: Subject) -> Option<Slot> {
        self.earlier_live.iter_mut().fold(None, |older, live| live.remove(&subject).or(older))
    }

    /// Once the client has caught up, an entity that it has been sent no slot for has none.
    pub(super) fn drop_earlier_live(&mut self) {
        self.earlier_live.drain(..).for_each(|live| self.cx.trash.discard(live));
    }
}
