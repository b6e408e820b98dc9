//! Live state on the server: who has authority, whose updates count, presence and the shared playback.

use std::collections::BTreeSet;

use super::players::Players;
use super::replicator::Replicator;
use crate::document::Cause;
use crate::document::access::{Actor, World};
use crate::error::{Error, Result, ensure};
use crate::map::PlayerMap;
use crate::model::value::Value;
use crate::name::{EntityId, PlayerId};
use crate::net::sync::{Dirty, Live, Slot, StatePacket, Subject};
use crate::session::{EventKind, Events, Hook, Question, Verdict};

#[derive(Default)]
pub struct LiveState {
    slots: Live,
    /// The entities that each player has authority over.
    authorities: PlayerMap<BTreeSet<EntityId>>,
    /// Clients' updates that wait for `validate_state`. A newer one takes the place of an older.
    proposals: Dirty<Subject, Proposal>,
    /// Entities that may no longer reach the player who has authority over them.
    to_check: Dirty<EntityId>,
    /// The highest epoch of any live state that has gone with its entity.
    forgotten_epoch: Option<u64>,
}

/// An update of an entity's state that has yet to be accepted.
pub struct Proposal {
    pub player: PlayerId,
    entity: EntityId,
    epoch: u64,
    state: Value,
    /// The packet that brought it, unless it comes from a call on the server.
    seq: Option<u64>,
}

impl Proposal {
    pub fn question(&self) -> Question {
        let about = Question::new(Hook::ValidateState, &self.player);
        Question { entity: Some(self.entity), state: Some(self.state.clone()), ..about }
    }
}

impl LiveState {
    pub fn slots(&self) -> &Live {
        &self.slots
    }

    /// Has a later step see whether an entity, or with `None` each of a player's, still reaches its authority. The
    /// delay lets a host move an entity and its authority to another room in either order.
    pub fn review(&mut self, player: &PlayerId, entity: Option<EntityId>) {
        match entity {
            Some(id) => self.check_later(id),
            None => self.authorities.get(player).into_iter().flatten().for_each(|&id| self.to_check.add(id)),
        }
    }

    pub fn check_later(&mut self, id: EntityId) {
        self.to_check.add(id);
    }

    /// For a player on the server. While the server has authority, so has each who may play or record the entity.
    ///
    /// `None` if the update is dropped, since it was made before the host heard of a correction.
    pub fn propose(
        &self,
        events: &Events,
        world: &World,
        actor: &Actor,
        entity: EntityId,
        state: Value,
    ) -> Result<Option<Proposal>> {
        let (permit, player) = (world.permit(actor, entity)?, actor.id.clone());
        let counts =
            self.authority(entity).map_or_else(|| permit.require_selection().is_ok(), |it| *it == player);
        ensure!(counts, Denied, "{} has no authority over {}", actor.name, permit.entity.name);
        let (epoch, events_to_await) =
            self.slots.get(&entity.into()).map_or((0, 0), |it| (it.epoch, it.events_to_await));
        let is_current = player.is_host() || events.has_delivered(events_to_await);
        Ok(is_current.then_some(Proposal { player, entity, epoch, state, seq: None }))
    }

    pub fn next_proposal(&mut self) -> Option<Proposal> {
        self.proposals.pop().map(|(_, proposal)| proposal)
    }

    /// For an entity that has left the scene.
    pub fn forget(&mut self, id: EntityId) {
        if let Some(slot) = self.slots.remove(&id.into()) {
            self.forgotten_epoch = self.forgotten_epoch.max(Some(slot.epoch));
            self.drop_authority(slot.authority, id);
        }
    }

    pub fn forget_presence(&mut self, presence: Subject) {
        self.slots.remove(&presence);
    }

    pub fn authority(&self, id: EntityId) -> Option<&PlayerId> {
        self.slots.get(&id.into())?.authority.as_ref()
    }

    fn drop_authority(&mut self, holder: Option<PlayerId>, id: EntityId) {
        holder.and_then(|holder| self.authorities.get_mut(&holder)).map(|entities| entities.remove(&id));
    }
}

/// [`LiveState`], with those who must hear of a change to it.
pub struct LiveWriter<'a> {
    pub live: &'a mut LiveState,
    pub events: &'a mut Events,
    pub replicator: &'a mut Replicator,
    pub world: &'a World,
    pub players: &'a Players,
}

impl LiveWriter<'_> {
    /// `None` is the server.
    pub fn set_authority(&mut self, id: EntityId, player: Option<&PlayerId>, cause: Cause) {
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
        self.new_epoch(id.into(), |slot| (slot.state, slot.events_to_await) = (state, events_to_await));
    }

    /// A player's connection has ended, so their presence goes and their authority returns to the server.
    pub fn disconnect(&mut self, player: &PlayerId) {
        let presence = self.players.roster().get(player).map(|profile| profile.presence);
        if let Some(subject) =
            presence.filter(|it| self.live.slots.get(it).is_some_and(|slot| slot.state.is_some()))
        {
            self.new_epoch(subject, |slot| slot.state = None);
            self.events.player(EventKind::Presence, player);
        }
        for id in self.live.authorities.remove(player).unwrap_or_default() {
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
        let (id, ()) = self.live.to_check.pop()?;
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

    pub fn set_playback(&mut self, player: &PlayerId, state: Value) {
        self.new_epoch(Subject::PLAYBACK, |slot| {
            (slot.state, slot.authority) = (Some(state), Some(player.clone()))
        });
        self.events.player(EventKind::Playback, player);
    }

    pub fn set_presence(&mut self, player: &PlayerId, subject: Subject, state: Value) {
        let slot = self.live.slots.entry(subject).or_default();
        (slot.state, slot.authority) = (Some(state), Some(player.clone()));
        self.replicator.each_peer(|peer| peer.outbox.mark(subject));
        self.events.player(EventKind::Presence, player);
    }

    /// A packet of updates from a player's client. If they are to be validated, they wait as proposals.
    pub fn take_packet(
        &mut self,
        player: &PlayerId,
        StatePacket { seq, items }: StatePacket,
        is_reliable: bool,
        is_validated: bool,
    ) {
        let Some(presence) = self.players.roster().get(player).map(|profile| profile.presence) else {
            return;
        };
        for (subject, epoch, state) in items {
            if subject == Subject::OWN_PRESENCE {
                let slot = self.live.slots.entry(presence).or_default();
                let is_news = seq > slot.seq && slot.state.as_ref() != Some(&state);
                slot.seq = slot.seq.max(seq);
                if is_news {
                    self.set_presence(player, presence, state);
                }
                continue;
            }
            let counts = |slot: &&mut Slot| {
                slot.authority.as_ref() == Some(player) && slot.epoch == epoch && slot.seq < seq
            };
            let slot = self.live.slots.get_mut(&subject).filter(counts);
            let Some((entity, slot)) = subject.entity().zip(slot) else { continue };
            slot.seq = seq;
            // The reliable channel repeats the last value, which is not to be judged twice.
            if is_reliable && slot.proposed.is_some_and(|(_, hash)| hash == state.hash() as u64) {
                if let Some(heard) = &mut slot.overruled {
                    *heard = seq;
                    self.resend(player, subject);
                }
                continue;
            }
            (slot.proposed, slot.overruled) = (Some((seq, state.hash() as u64)), None);
            let proposal = Proposal { player: player.clone(), entity, epoch, state, seq: Some(seq) };
            if is_validated {
                self.live.proposals.put(subject, proposal);
            } else {
                self.live.proposals.remove(&subject);
                _ = self.decide(proposal, Verdict::Allow, None);
            }
        }
    }

    /// Accepts, alters or refuses an update. Fails if a caller on the server is refused.
    pub fn decide(&mut self, proposal: Proposal, verdict: Verdict, refusal: Option<Error>) -> Result<()> {
        let Proposal { player, entity, epoch, state: proposed, seq } = proposal;
        let (is_remote, subject) = (seq.is_some(), Subject::from(entity));
        let slot = self.world.claim(entity).map(|_| self.live.slots.entry(subject).or_default());
        let Some(slot) = slot.filter(|slot| slot.epoch == epoch) else {
            ensure!(is_remote, Stale, "entity {entity} was corrected, handed over or despawned meanwhile");
            return Ok(());
        };
        let altered = match verdict {
            Verdict::Replace(state) if state != proposed => Some(state),
            _ => None,
        };
        // Its sender has no use for a verdict on anything but their latest.
        let is_latest = is_remote && slot.proposed.map(|(first, _)| first) == seq;
        let is_overruled = is_latest && (refusal.is_some() || altered.is_some());
        slot.overruled = is_overruled.then_some(slot.seq);
        if refusal.is_none() {
            slot.state = Some(altered.unwrap_or(proposed));
            self.replicator.each_peer(|peer| peer.outbox.mark(subject));
            self.events.entity(EventKind::State, entity, Some(&player), Cause::Set);
        }
        if is_overruled {
            self.resend(&player, subject);
        }
        refusal.filter(|_| !is_remote).map_or(Ok(()), Err)
    }

    fn hand_over(&mut self, id: EntityId, player: Option<&PlayerId>, cause: Cause) {
        let old = self.new_epoch(id.into(), |slot| std::mem::replace(&mut slot.authority, player.cloned()));
        self.live.drop_authority(old, id);
        self.live.check_later(id);
        self.events.entity(EventKind::Authority, id, player, cause);
    }

    /// Changes a slot so that nothing in flight can undo it, and sends it whole to every peer.
    fn new_epoch<T>(&mut self, subject: Subject, change: impl FnOnce(&mut Slot) -> T) -> T {
        let slot = self.live.slots.entry(subject).or_default();
        (slot.epoch, slot.seq, slot.overruled, slot.proposed) = (slot.epoch + 1, 0, None, None);
        self.replicator.each_peer(|peer| peer.slots.add(subject));
        change(slot)
    }

    fn resend(&mut self, player: &PlayerId, subject: Subject) {
        self.replicator.peer(player).into_iter().for_each(|peer| peer.slots.add(subject));
    }
}

#[cfg(test)]
impl LiveState {
    pub fn is_empty(&self) -> bool {
        self.slots.len() + self.proposals.len() + self.authorities.len() == 0
    }
}
