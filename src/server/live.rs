//! Live state on the server: who has authority, whose updates count, and presence.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::job::Context;
use super::players::Players;
use super::replicator::Replicator;
use crate::document::Cause;
use crate::document::access::{Actor, World};
use crate::error::{Error, Result, ensure};
use crate::map::PlayerMap;
use crate::model::value::Value;
use crate::name::{EntityId, PlayerId};
use crate::net::sync::{Dirty, Format, Grid, Lapsed, Live, Motion, Sample, Slot, StatePacket, Subject};
use crate::session::{EventKind, Events, Hook, Question, Verdict};

/// Updates come in every frame, so the host hears of those that do not fit only once in so many seconds.
const REPORT_INTERVAL: f64 = 10.0;

#[derive(Default)]
pub struct LiveState {
    slots: Live,
    /// The bytes in the slots' states.
    size: u64,
    /// Until this time the host is not told again of a state that was dropped for want of room.
    quiet_until: f64,
    /// The entities that each player has authority over.
    authorities: PlayerMap<BTreeSet<EntityId>>,
    lapsed: Lapsed,
    /// Clients' updates that wait for `validate_state`. A newer one takes the place of an older.
    proposals: Dirty<Subject, Proposal>,
    /// Entities that may no longer reach the player who has authority over them.
    to_check: Dirty<EntityId>,
    /// Players of whose entities any may no longer reach them, each with the last that has been checked.
    to_review: Dirty<PlayerId, EntityId>,
    /// The highest epoch of any live state that has gone with its entity.
    forgotten_epoch: Option<u64>,
}

/// An update of an entity's state that has yet to be accepted.
pub struct Proposal {
    pub player: PlayerId,
    entity: EntityId,
    epoch: u64,
    state: Value,
    source: Source,
}

enum Source {
    /// A call on the server, which is waiting for the outcome.
    Call(Motion),
    Spawn,
    /// A release of authority, which carries its holder's last state.
    Release,
    /// The packet with this number.
    Packet(u64, Sample),
}

impl Proposal {
    pub fn question(&self) -> Question {
        let about = Question::new(Hook::ValidateState, &self.player);
        Question { entity: Some(self.entity), state: Some(self.state.clone()), ..about }
    }

    /// For one that [`LiveState::propose`] has made.
    pub fn with(self, motion: Motion) -> Self {
        Self { source: Source::Call(motion), ..self }
    }

    /// The same, for a state that came with a release.
    pub fn released(self) -> Self {
        Self { source: Source::Release, ..self }
    }
}

impl LiveState {
    pub fn slots(&self) -> &Live {
        &self.slots
    }

    /// Refuses a state that would take them all past `max_memory`. One that is no larger than the last always fits.
    pub fn check_room(&self, subject: Subject, state: &Value, max_memory: u64) -> Result<()> {
        let size = state.size() as u64;
        let fits_in_place = |held: u64| size <= held || self.size - held + size <= max_memory;
        let fits =
            self.size + size <= max_memory || fits_in_place(self.slots.get(&subject).map_or(0, state_size));
        ensure!(fits, Limit, "the live states would pass max_memory ({max_memory} bytes)");
        Ok(())
    }

    pub fn count_held_by(&self, player: &PlayerId) -> usize {
        self.authorities.get(player).map_or(0, BTreeSet::len)
    }

    /// Has a later step see whether an entity, or with `None` each of a player's, still reaches its authority. The
    /// delay lets a host move an entity and its authority to another room in either order.
    pub fn review(&mut self, player: &PlayerId, entity: Option<EntityId>) {
        match entity {
            Some(id) => self.check_later(id),
            None => self.to_review.put(player.clone(), EntityId(0)),
        }
    }

    fn next_to_check(&mut self) -> Option<EntityId> {
        if let Some((id, ())) = self.to_check.pop() {
            return Some(id);
        }
        loop {
            let (player, last) = self.to_review.pop()?;
            let later = (Bound::Excluded(last), Bound::Unbounded);
            if let Some(&id) = self.authorities.get(&player).and_then(|held| held.range(later).next()) {
                self.to_review.put(player, id);
                return Some(id);
            }
        }
    }

    /// How many entities have yet to be handed back by players whose connections have ended.
    pub fn count_lapsed(&self) -> usize {
        self.lapsed.len()
    }

    pub fn check_later(&mut self, id: EntityId) {
        self.to_check.add(id);
    }

    /// For a player on the server. While the server has authority, so has each who may play or record the entity.
    ///
    /// `None` if the update is dropped, since it changes nothing or was made before the host heard of a correction.
    pub fn propose(
        &self,
        events: &Events,
        world: &World,
        actor: &Actor,
        entity: EntityId,
        state: Value,
    ) -> Result<Option<Proposal>> {
        let (slot, player) = (self.slots.get(&entity.into()), actor.id.clone());
        let holder = slot.and_then(|slot| slot.authority.as_ref());
        // The host has every right, and reading them would wait for memory.
        if !(player.is_host() && holder.is_none() && world.claim(entity).is_some()) {
            let permit = world.permit(actor, entity)?;
            let counts = holder.map_or_else(|| permit.require_selection().is_ok(), |it| *it == player);
            ensure!(counts, Denied, "{} has no authority over {}", actor.name, permit.entity.name);
        }
        let (epoch, events_to_await) = slot.map_or((0, 0), |it| (it.epoch, it.events_to_await));
        let is_current = player.is_host() || events.has_delivered(events_to_await);
        let is_news = slot.and_then(|slot| slot.state.as_ref()) != Some(&state);
        let source = Source::Call(Motion::Continuous);
        Ok((is_current && is_news).then_some(Proposal { player, entity, epoch, state, source }))
    }

    /// The entity's state has been set to what it was, which tells a rest from a slow rate.
    pub fn keep(&mut self, entity: EntityId, now: f64) {
        self.slots.get_mut(&entity.into()).into_iter().for_each(|slot| slot.keep(Sample::ticks(now)));
    }

    pub fn next_proposal(&mut self) -> Option<Proposal> {
        self.proposals.pop().map(|(_, proposal)| proposal)
    }

    /// For an entity that has left the scene.
    pub fn forget(&mut self, id: EntityId) {
        if let Some(slot) = self.remove(id.into()) {
            self.forgotten_epoch = self.forgotten_epoch.max(Some(slot.epoch));
            self.drop_authority(slot.authority, id);
        }
    }

    pub fn forget_presence(&mut self, presence: Subject) {
        self.remove(presence);
    }

    fn remove(&mut self, subject: Subject) -> Option<Slot> {
        let slot = self.slots.remove(&subject)?;
        self.size -= state_size(&slot);
        Some(slot)
    }

    pub fn authority(&self, id: EntityId) -> Option<&PlayerId> {
        self.slots.get(&id.into())?.authority.as_ref()
    }

    fn drop_authority(&mut self, holder: Option<PlayerId>, id: EntityId) {
        self.lapsed.remove(id);
        holder.and_then(|holder| self.authorities.get_mut(&holder)).map(|entities| entities.remove(&id));
    }
}

fn state_size(slot: &Slot) -> u64 {
    slot.state.as_ref().map_or(0, |state| state.size() as u64)
}

/// Changes a slot's state, and keeps `total` the size of them all.
fn resize<T>(total: &mut u64, slot: &mut Slot, change: impl FnOnce(&mut Slot) -> T) -> T {
    *total -= state_size(slot);
    let result = change(slot);
    *total += state_size(slot);
    result
}

/// [`LiveState`], with those who must hear of a change to it.
pub struct LiveWriter<'a> {
    pub live: &'a mut LiveState,
    pub events: &'a mut Events,
    pub replicator: &'a mut Replicator,
    pub world: &'a World,
    pub players: &'a Players,
    now: f64,
    /// What the states that the server sends are rounded to.
    grid: Grid,
    max_memory: u64,
}

impl<'a> LiveWriter<'a> {
    pub fn new(
        live: &'a mut LiveState,
        cx: &'a mut Context,
        replicator: &'a mut Replicator,
        world: &'a World,
        players: &'a Players,
    ) -> Self {
        let (now, grid) = (cx.now, cx.options.state_precision.into());
        let max_memory = cx.options.limits.max_memory;
        Self { live, events: &mut cx.events, replicator, world, players, now, grid, max_memory }
    }

    /// Gives a new entity its first state, before any peer is sent the entity. If it is to be validated, it waits as a
    /// proposal.
    pub fn spawn(&mut self, entity: EntityId, player: &PlayerId, state: Value, is_validated: bool) {
        let proposal = Proposal { player: player.clone(), entity, epoch: 0, state, source: Source::Spawn };
        self.submit(proposal, is_validated);
    }

    /// `None` is the server.
    pub fn set_authority(&mut self, id: EntityId, player: Option<&PlayerId>, cause: Cause) {
        self.hand_back(id);
        if let Some(player) = player {
            self.live.authorities.entry(player.clone()).or_default().insert(id);
            self.live.check_later(id);
        }
        if self.live.authority(id) != player {
            self.hand_over(id, player, cause);
        }
    }

    /// Sets or clears an entity's state, whoever has authority. Their updates in flight are dropped.
    pub fn correct(&mut self, id: EntityId, state: Option<Value>) {
        self.events.entity(EventKind::State, id, None, Cause::Correction);
        let events_to_await = self.events.state_events_to_await();
        let now = self.now;
        self.new_epoch(id.into(), |slot| {
            slot.correct(state, now);
            slot.events_to_await = events_to_await;
        });
    }

    /// A player's connection has ended, so their presence goes and their authority returns to the server.
    pub fn disconnect(&mut self, player: &PlayerId) {
        let presence = self.players.roster().get(player).map(|profile| profile.presence);
        if let Some(subject) =
            presence.filter(|it| self.live.slots.get(it).is_some_and(|slot| slot.state.is_some()))
        {
            let now = self.now;
            self.new_epoch(subject, |slot| slot.correct(None, now));
            self.events.player(EventKind::Presence, player);
        }
        if let Some(held) = self.live.authorities.remove(player) {
            self.live.lapsed.add(held);
            (0..Lapsed::AT_ONCE).all(|_| self.hand_back_next());
        }
    }

    /// Returns false if no entity was waiting.
    pub fn hand_back_next(&mut self) -> bool {
        self.live.lapsed.first().map(|id| self.hand_back(id)).is_some()
    }

    /// If the connection of an entity's holder has ended, hands it back now. Whatever depends on who holds it calls this first.
    pub fn hand_back(&mut self, id: EntityId) {
        if self.live.lapsed.remove(id) {
            self.hand_over(id, None, Cause::Left);
        }
    }

    /// A player cannot update an entity that no longer reaches them, so their authority returns to the server.
    pub fn hide(&mut self, id: EntityId, player: &PlayerId) {
        if self.live.authorities.get(player).is_some_and(|entities| entities.contains(&id)) {
            self.hand_over(id, None, Cause::Hidden);
        }
    }

    /// Gives the entity that it checked, if any was waiting.
    pub fn check_next_authority(&mut self) -> Option<EntityId> {
        let id = self.live.next_to_check()?;
        self.hand_back(id);
        if let Some(holder) =
            self.live.authority(id).filter(|it| !self.players.shows(self.world, it, id)).cloned()
        {
            self.hide(id, &holder);
        }
        Some(id)
    }

    /// An undo has brought an entity back, and a peer that never heard it go still has its old live state.
    pub fn revive(&mut self, id: EntityId) {
        if let Some(epoch) = self.live.forgotten_epoch {
            self.new_epoch(id.into(), |slot| slot.epoch = slot.epoch.max(epoch + 1));
        }
    }

    pub fn set_presence(&mut self, player: &PlayerId, subject: Subject, state: Value) {
        let slot = self.live.slots.entry(subject).or_default();
        if slot.state.as_ref() == Some(&state) {
            return slot.keep(Sample::ticks(self.now));
        }
        let sample = slot.stamp(state, Motion::Continuous, self.now);
        resize(&mut self.live.size, slot, |slot| slot.set(sample, Grid::EXACT));
        self.announce_presence(player, subject);
    }

    fn announce_presence(&mut self, player: &PlayerId, subject: Subject) {
        self.live.slots.entry(subject).or_default().authority = Some(player.clone());
        self.replicator.each_peer(|peer| peer.outbox.mark(subject));
        self.events.player(EventKind::Presence, player);
    }

    /// A packet of updates from a player's client. If they are to be validated, they wait as proposals.
    pub fn take_packet(
        &mut self,
        player: &PlayerId,
        StatePacket { seq, items }: StatePacket,
        is_validated: bool,
    ) {
        for (subject, sample) in items {
            let hash = sample.value.hash() as u64 ^ sample.time;
            // A client's clock may be a little ahead, and a cheat's may say anything.
            let sample = Sample { time: sample.time.min(Sample::ticks(self.now)), ..sample };
            if subject == Subject::OWN_PRESENCE {
                self.take_presence(player, seq, sample);
                continue;
            }
            subject.entity().into_iter().for_each(|id| self.hand_back(id));
            let counts =
                |slot: &&mut Slot| slot.authority.as_ref() == Some(player) && slot.is_in_epoch(&sample);
            let slot = self.live.slots.get_mut(&subject).filter(counts);
            let Some((entity, slot)) = subject.entity().zip(slot) else { continue };
            if seq <= slot.seq {
                if !is_validated {
                    slot.smoother.fill_in(&sample, self.now);
                }
                continue;
            }
            slot.seq = seq;
            // An update that was sent again, for want of an acknowledgement, is not to be judged twice.
            if slot.proposed.is_some_and(|(_, known)| known == hash) {
                if let Some(heard) = &mut slot.overruled {
                    *heard = seq;
                    self.resend(player, subject);
                }
                continue;
            }
            (slot.proposed, slot.overruled) = (Some((seq, hash)), None);
            let (epoch, state, source) = (slot.epoch, sample.value.clone(), Source::Packet(seq, sample));
            self.submit(Proposal { player: player.clone(), entity, epoch, state, source }, is_validated);
        }
    }

    /// It is never refused for want of room, since its link holds the value anyway, as a baseline for the next.
    fn take_presence(&mut self, player: &PlayerId, seq: u64, sample: Sample) {
        let Some(subject) = self.players.roster().get(player).map(|profile| profile.presence) else { return };
        let slot = self.live.slots.entry(subject).or_default();
        if seq <= slot.seq {
            return slot.smoother.fill_in(&sample, self.now);
        }
        slot.seq = seq;
        if slot.state.as_ref() != Some(&sample.value) {
            resize(&mut self.live.size, slot, |slot| slot.relay(sample, Grid::EXACT, self.now));
            self.announce_presence(player, subject);
        }
    }

    /// For a proposal that no caller waits on.
    fn submit(&mut self, proposal: Proposal, is_validated: bool) {
        if is_validated {
            self.live.proposals.put(proposal.entity.into(), proposal);
        } else {
            self.live.proposals.remove(&proposal.entity.into());
            _ = self.decide(proposal, Verdict::Allow, None);
        }
    }

    /// Accepts, alters or refuses an update. Fails if a caller on the server is refused.
    pub fn decide(&mut self, proposal: Proposal, verdict: Verdict, refusal: Option<Error>) -> Result<()> {
        let Proposal { player, entity, epoch, state: proposed, source } = proposal;
        self.hand_back(entity);
        let (is_call, subject) = (matches!(source, Source::Call(_)), Subject::from(entity));
        let (state, is_altered) = match verdict {
            Verdict::Replace(state) if state != proposed => (state, true),
            _ => (proposed, false),
        };
        let refusal = refusal.or_else(|| {
            let why = self.live.check_room(subject, &state, self.max_memory).err()?;
            if !is_call && self.now >= self.live.quiet_until {
                self.live.quiet_until = self.now + REPORT_INTERVAL;
                let dropped = why.clone().context(format_args!("the state of entity {entity} was dropped"));
                self.events.error(Some(&player), dropped);
            }
            Some(why)
        });
        let slot = match self.live.slots.get_mut(&subject) {
            Some(slot) => Some(slot),
            None => self.world.claim(entity).map(|_| self.live.slots.entry(subject).or_default()),
        };
        let Some(slot) = slot.filter(|slot| slot.epoch == epoch) else {
            ensure!(!is_call, Stale, "entity {entity} was corrected, handed over or despawned meanwhile");
            return Ok(());
        };
        // Its sender has no use for a verdict on anything but their latest.
        let is_latest =
            matches!((&source, slot.proposed), (Source::Packet(seq, _), Some((first, _))) if first == *seq);
        let is_overruled = is_latest && (refusal.is_some() || is_altered);
        slot.overruled = is_overruled.then_some(slot.seq);
        let is_outdated = matches!(source, Source::Spawn) && slot.state.is_some();
        if refusal.is_none() && !is_outdated && slot.state.as_ref() != Some(&state) {
            let is_news = resize(&mut self.live.size, slot, |slot| match source {
                Source::Call(motion) => slot.set(slot.stamp(state, motion, self.now), self.grid),
                Source::Spawn | Source::Release => {
                    slot.set(slot.stamp(state, Motion::Continuous, self.now), self.grid)
                }
                Source::Packet(_, sample) => {
                    let grid = if is_altered { Grid::EXACT } else { sample.format.grid };
                    let format = Format { grid, ..sample.format };
                    slot.relay(Sample { value: state, time: sample.time, format }, self.grid, self.now)
                }
            });
            if is_news {
                self.replicator.each_peer(|peer| peer.outbox.mark(subject));
            }
            self.events.entity(EventKind::State, entity, Some(&player), Cause::Set);
        } else {
            slot.keep(if let Source::Packet(_, sample) = source {
                sample.time
            } else {
                Sample::ticks(self.now)
            });
        }
        if is_overruled {
            self.resend(&player, subject);
        }
        refusal.filter(|_| is_call).map_or(Ok(()), Err)
    }

    fn hand_over(&mut self, id: EntityId, player: Option<&PlayerId>, cause: Cause) {
        let now = self.now;
        let old = self.new_epoch(id.into(), |slot| {
            if player.is_none() {
                slot.redirect(true, now);
            }
            std::mem::replace(&mut slot.authority, player.cloned())
        });
        self.live.drop_authority(old, id);
        self.live.check_later(id);
        self.events.entity(EventKind::Authority, id, player, cause);
    }

    /// Changes a slot so that nothing in flight can undo it, and sends it whole to every peer.
    fn new_epoch<T>(&mut self, subject: Subject, change: impl FnOnce(&mut Slot) -> T) -> T {
        let slot = self.live.slots.entry(subject).or_default();
        (slot.epoch, slot.seq, slot.overruled, slot.proposed) = (slot.epoch + 1, 0, None, None);
        self.replicator.each_peer(|peer| peer.slots.add(subject));
        resize(&mut self.live.size, slot, change)
    }

    fn resend(&mut self, player: &PlayerId, subject: Subject) {
        self.replicator.peer(player).into_iter().for_each(|peer| peer.slots.add(subject));
    }
}

#[cfg(test)]
impl LiveState {
    pub fn is_empty(&self) -> bool {
        self.slots.len() + self.proposals.len() + self.authorities.len() + self.lapsed.len() == 0
    }
}
