//! One peer's turn: makes messages of what it is owed, as far as its link has room.

use bytes::Bytes;

use super::peer::{Peer, ReplicaState};
use crate::document::Cause;
use crate::document::access::Claim;
use crate::error::{Result, error};
use crate::name::{EntityId, PlayerId};
use crate::net::sync::{Bundle, PendingUpdate, Slot, Subject, SyncAction, UpdateCache};
use crate::server::job::{Context, Finished, Replication};
use crate::session::protocol::{self, Down, MAX_INLINE};
use crate::session::{Queue, View};

/// A turn is over after this many passes, or as soon as one has been costly.
const PASSES_PER_TURN: usize = 16;

/// The slots that go ahead of a bundle in one pass.
const SLOTS_PER_PASS: usize = 4;

/// The seconds between reports of a join's progress, and between checks of a replica.
const REPORT_INTERVAL: f64 = 0.1;
const CHECK_INTERVAL: f64 = 5.0;

/// Says why an entity is kept out of the peer's replica, if it is.
type Filter<'a> = &'a dyn Fn(EntityId, &Claim) -> Option<Cause>;

pub struct PeerSender<'a> {
    cx: &'a mut Context,
    player: PlayerId,
    peer: &'a mut Peer,
    state: View<'a>,
    withholds: Filter<'a>,
    updates: &'a mut UpdateCache,
    /// The bytes that may still join the link's queue. Beyond that, changes wait as marks, where they merge.
    room: usize,
    is_costly: bool,
    hidden: Vec<EntityId>,
}

/// What came of one step of a peer's turn.
pub struct Turn {
    pub player: PlayerId,
    pub halt: Halt,
    /// The entities that have just left the peer's replica.
    pub hidden: Vec<EntityId>,
    /// An error ends the connection.
    pub result: Result<()>,
}

/// How a step of a peer's turn has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Halt {
    /// Nothing more can be sent now.
    Drained,
    TurnOver,
    /// An update had to be made, which is enough for one step. The turn goes on in the next, so that the peer is
    /// not left behind the others with differences that nobody shares.
    Yield,
}

impl<'a> PeerSender<'a> {
    pub fn new(
        cx: &'a mut Context,
        peer: &'a mut Peer,
        state: View<'a>,
        withholds: Filter<'a>,
        updates: &'a mut UpdateCache,
    ) -> Self {
        let player = peer.round.player.clone();
        let room = cx.options.link.window.saturating_sub(cx.hub.backlog(&player));
        Self { cx, player, peer, state, withholds, updates, room, is_costly: false, hidden: Vec::new() }
    }

    pub fn take_turn(mut self) -> Turn {
        let (halt, answer) = (self.send_owed(), self.next_answer());
        self.report();
        let halt = if halt == Halt::Drained && answer.is_some() { Halt::TurnOver } else { halt };
        let result = answer.map_or(Ok(()), |answer| self.peer.send_any_size(self.cx, answer));
        Turn { player: self.player, halt, hidden: self.hidden, result }
    }

    /// Each pass sends one of each kind of thing that the peer is owed.
    fn send_owed(&mut self) -> Halt {
        let effort = self.updates.effort;
        while self.peer.passes < PASSES_PER_TURN && !self.is_costly {
            if self.updates.effort != effort {
                return Halt::Yield;
            }
            self.peer.passes += 1;
            // A profile names the subject of a presence, so it goes before any live state.
            let has_sent = self.send_profile()
                || (self.send_entity() | self.send_slot() | self.send_states() | self.send_reply());
            if !has_sent {
                return Halt::Drained;
            }
        }
        Halt::TurnOver
    }

    fn send(&mut self, message: &Down) {
        self.send_packed(protocol::pack_quickly(message));
    }

    fn send_packed(&mut self, packed: Bytes) {
        self.is_costly |= packed.len() > MAX_INLINE / 4;
        self.room = self.room.saturating_sub(packed.len());
        if packed.len() <= self.cx.options.limits.max_edit {
            return self.cx.hub.send(&self.player, packed);
        }
        self.cx.events.error(Some(&self.player), error!(Limit, "a live state is larger than max_edit"));
    }

    fn send_profile(&mut self) -> bool {
        let Some((id, ())) = (self.room > 0).then(|| self.peer.profiles.pop()).flatten() else {
            return false;
        };
        self.send(&Down::Player(id.clone(), self.state.roster.get(&id).cloned()));
        true
    }

    fn send_entity(&mut self) -> bool {
        if self.peer.next_bundle.is_some() {
            return self.send_bundle();
        }
        let (serial, memory) = (self.peer.last_bundle + 1, self.memory_for_bundles());
        let ReplicaState::Mirrored(mirror) = &mut self.peer.replica else { return false };
        let Some(next) =
            mirror.poll(self.state.world, self.withholds, self.updates, self.room > 0, memory, serial)
        else {
            return false;
        };
        match next {
            SyncAction::Nothing => {}
            SyncAction::Kept(id) => self.owe_slot(id),
            SyncAction::Update { entity, message, is_first } => {
                if is_first {
                    self.send_whole(entity.into());
                }
                self.send_packed(message);
            }
            SyncAction::Gone { entity, by, last } => {
                self.send(&Down::Gone(entity, by));
                self.peer.outbox.forget(entity.into());
                self.hidden.push(entity);
                self.cx.trash.gather(last.as_ref().map_or(0, |last| last.entity.size()), last);
            }
            SyncAction::Bundle(pending) => self.peer.next_bundle = Some((pending, 0)),
        }
        true
    }

    /// Each peer is packed its own compressed copy, so all who may be joining share the memory.
    fn memory_for_bundles(&self) -> u64 {
        self.cx.options.limits.max_memory / self.state.roster.len().max(1) as u64
    }

    /// Sends some of the slots of the next bundle's entities, or else the bundle, which the client must not get first.
    fn send_bundle(&mut self) -> bool {
        let Some((pending, mut passed)) = self.peer.next_bundle.take() else { return false };
        let mut slots = 0;
        for subject in pending[passed..].iter().map(|update| Subject::from(update.entity)) {
            if self.state.live.contains_key(&subject) {
                if self.room == 0 || self.is_costly || slots == SLOTS_PER_PASS {
                    self.peer.next_bundle = Some((pending, passed));
                    return slots > 0;
                }
                self.send_whole(subject);
                slots += 1;
            }
            passed += 1;
        }
        let serial = self.peer.last_bundle + 1;
        (self.peer.last_bundle, self.is_costly) = (serial, true);
        let memory = self.memory_for_bundles();
        self.peer.run(self.cx, Queue::Sync, move || {
            let may_copy = pending.iter().map(PendingUpdate::size).sum::<u64>() <= memory;
            let bundle = Bundle::pack(pending)?;
            let packed = if may_copy {
                vec![protocol::pack(&bundle)]
            } else {
                protocol::pack_without_copying(&bundle)
            };
            Ok(Replication::Packed(serial, protocol::label(serial, packed)))
        });
        self.send(&Down::Shipping(serial));
        true
    }

    fn owe_slot(&mut self, id: EntityId) {
        if self.state.live.contains_key(&id.into()) {
            self.peer.slots.add(id.into());
        }
    }

    fn send_slot(&mut self) -> bool {
        let Some((subject, ())) = (self.room > 0).then(|| self.peer.slots.pop()).flatten() else {
            return false;
        };
        if holds(&self.peer.replica, subject) {
            self.send_whole(subject);
        }
        true
    }

    /// Sends a subject's slot, which takes the place of all that the peer was owed of it.
    fn send_whole(&mut self, subject: Subject) {
        let (slot, outbox) = (self.state.live.get(&subject), &mut self.peer.outbox);
        self.peer.slots.remove(&subject);
        match slot.and_then(|slot| slot.state.as_ref()) {
            Some(_) => outbox.cancel(subject),
            None => outbox.forget(subject),
        }
        if let Some(slot) = slot.map(|slot| slot.for_peer(outbox.last_seq())) {
            let size = slot.state.as_ref().map_or(0, |state| state.size());
            self.send_packed(protocol::pack_with_value(&Down::Live(subject, Box::new(slot)), size));
        }
    }

    fn send_states(&mut self) -> bool {
        if let Some(job) = self.peer.inbox.take_job(&mut self.peer.outbox, &self.cx.options.limits) {
            let round = self.peer.round.clone();
            self.cx.run(Queue::Sync, job, |result| Finished::Live(round, result));
        }
        if let Some(subjects) = (self.room > 0).then(|| self.peer.outbox.take_forgotten()).flatten() {
            self.send(&Down::Forget(subjects));
            return true;
        }
        let (Peer { outbox, inbox, replica, .. }, Context { hub, now, .. }) =
            (&mut *self.peer, &mut *self.cx);
        let is_for_peer =
            |subject, slot: &Slot| slot.authority.as_ref() != Some(&self.player) && holds(replica, subject);
        self.is_costly |= outbox.send(inbox, (hub, &self.player, *now), self.state.live, is_for_peer);
        self.is_costly
    }

    fn send_reply(&mut self) -> bool {
        let Peer { replica: ReplicaState::Mirrored(mirror), replies, slots, .. } = &mut *self.peer else {
            return false;
        };
        // The answer to a request for authority must not overtake the handover.
        let owes_slot = |id: &EntityId| slots.get(&(*id).into()).is_some();
        let reply = replies.pop_front_if(|(barrier, _)| {
            self.room > 0 && mirror.is_open(barrier) && !barrier.entities().iter().any(owes_slot)
        });
        reply.map(|(_, reply)| self.send_packed(reply)).is_some()
    }

    fn next_answer(&mut self) -> Option<Bytes> {
        let Peer { replica: ReplicaState::Mirrored(mirror), answers, .. } = &mut *self.peer else {
            return None;
        };
        let at = answers.iter_mut().position(|(barrier, _)| self.room > 0 && mirror.is_open(barrier))?;
        Some(answers.remove(at).1)
    }

    /// Says how far the replica has come, or what it should add up to.
    fn report(&mut self) {
        let Peer { replica: ReplicaState::Mirrored(mirror), catch_up, check_at, slots, profiles, .. } =
            &mut *self.peer
        else {
            return;
        };
        let now = self.cx.now;
        let Some(progress) = catch_up else {
            if let Some(sum) = mirror.sum().filter(|_| now >= *check_at && self.room > 0) {
                *check_at = now + CHECK_INTERVAL;
                self.send(&Down::Check(sum));
            }
            return;
        };
        let is_synced = mirror.is_open(&mut progress.barrier) && slots.len() + profiles.len() == 0;
        let total = self.state.world.scene().size().max(1);
        let done = if is_synced { total } else { mirror.delivered().max(progress.done).min(total - 1) };
        let is_news = done > progress.done || progress.report_at == 0.0;
        if is_synced || (is_news && now >= progress.report_at && self.room > 0) {
            (progress.done, progress.report_at) = (done, now + REPORT_INTERVAL);
            self.cx.events.join_progress(Some(&self.player), done, total);
            self.send(&Down::Progress { done, total });
        }
        if is_synced {
            (self.peer.catch_up, self.peer.check_at) = (None, now + CHECK_INTERVAL);
            self.send(&Down::Synced);
        }
    }
}

/// Whether a peer has a place for a subject's live state.
fn holds(replica: &ReplicaState, subject: Subject) -> bool {
    subject.entity().is_none_or(|id| matches!(replica, ReplicaState::Mirrored(mirror) if mirror.holds(id)))
}
