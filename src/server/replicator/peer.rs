//! All that one native client is owed, from its welcome until its connection ends.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;

use super::recent::{RecentChange, RecentChanges};
use crate::document::access::World;
use crate::error::Result;
use crate::name::{EntityId, PlayerId};
use crate::net::link::{StreamId, StreamOptions};
use crate::net::sync::{
    Barrier, BlockLists, Dirty, Holdings, Inbox, Inventory, Mirror, Outbox, PendingUpdate, Subject,
};
use crate::server::job::{Context, Finished, Replication, Round};
use crate::session::Queue;
use crate::session::protocol::{self, BULK, Down, MAX_INLINE, TRANSFERS};

/// An inventory of up to this many entities is compared on the host's thread.
const SMALL_INVENTORY: usize = 64;

#[derive(Default)]
pub struct Peer {
    /// Its latest round of catching up. The number is the client's, and is 0 before the first.
    pub round: Round,
    pub replica: ReplicaState,
    /// The serial number of the last of the [`RecentChanges`] that it has taken.
    pub last_change: u64,
    /// Until the round is over.
    pub catch_up: Option<CatchUp>,
    /// In order: what became of its commands.
    pub replies: VecDeque<(Barrier, Bytes)>,
    /// In any order: the results of its work on files.
    pub answers: Vec<(Barrier, Bytes)>,
    pub profiles: Dirty<PlayerId>,
    /// Live slots that it must have whole and reliably.
    pub slots: Dirty<Subject>,
    pub outbox: Outbox,
    pub inbox: Inbox,
    /// A bundle that waits while its entities' slots are sent ahead of it, with how many entities that has passed.
    pub next_bundle: Option<(Vec<PendingUpdate>, usize)>,
    /// Its streams, each with its serial number if it is a bundle.
    pub streams: BTreeMap<StreamId, Option<u64>>,
    pub last_bundle: u64,
    /// When it is next told what its replica should add up to.
    pub check_at: f64,
    /// The passes that have been made over what it is owed, in its present turn.
    pub passes: usize,
    /// Whether it is waiting for a turn.
    pub is_scheduled: bool,
}

/// What the server knows of the client's replica.
#[derive(Default)]
#[expect(clippy::large_enum_variant, reason = "a peer is in the largest state nearly all its life")]
pub enum ReplicaState {
    #[default]
    Unknown,
    /// It has asked for the blocks of the entities that differ.
    Probing(Holdings),
    Mirrored(Mirror),
}

pub struct CatchUp {
    pub barrier: Barrier,
    pub done: u64,
    pub report_at: f64,
}

impl Peer {
    pub fn mirror(&mut self) -> Option<&mut Mirror> {
        if let ReplicaState::Mirrored(mirror) = &mut self.replica { Some(mirror) } else { None }
    }

    /// Brings its mirror's marks up to date.
    pub fn take_marks(&mut self, recent: &RecentChanges) {
        let taken = std::mem::replace(&mut self.last_change, recent.last_serial());
        if let Some(mirror) = self.mirror().filter(|_| taken < recent.last_serial()) {
            recent.after(taken).for_each(|change| mirror.mark(change.entity, &change.by));
        }
    }

    pub fn mark_unless_taken(&mut self, change: &RecentChange) {
        if change.serial > self.last_change
            && let Some(mirror) = self.mirror()
        {
            mirror.mark(change.entity, &change.by);
        }
    }

    /// Opens once the client has what has happened to `entities` by now, where `None` is all.
    pub fn barrier(&mut self, entities: Option<Vec<EntityId>>) -> Barrier {
        let mut barrier = Barrier::new(entities);
        self.mirror().into_iter().for_each(|mirror| mirror.set(&mut barrier));
        barrier
    }

    /// Answers one of the client's commands, once it has what became of `entities`.
    pub fn reply(&mut self, reply: &Down, entities: Option<Vec<EntityId>>) {
        let barrier = self.barrier(entities);
        self.replies.push_back((barrier, protocol::pack_quickly(reply)));
    }

    /// The client starts a round of catching up by saying what it holds. Returns true if it has had one before.
    pub fn begin_round(&mut self, cx: &mut Context, round: u64, held: Inventory, world: &World) -> bool {
        if round <= self.round.number {
            return false;
        }
        let is_repeat = std::mem::replace(&mut self.round.number, round) > 0;
        self.streams.extract_if(.., |_, bundle| bundle.is_some()).for_each(|(id, _)| _ = cx.hub.cancel(id));
        cx.trash.discard((std::mem::take(&mut self.replica), self.catch_up.take(), self.next_bundle.take()));
        cx.hub.send(&self.round.player, protocol::pack_quickly(&Down::Round(round)));
        let (queue, world) = (Queue::Sync.unless(held.len() <= SMALL_INVENTORY), world.clone());
        self.run(cx, queue, move || {
            let (holdings, entities) = held.compare(&world);
            let probe = (!entities.is_empty()).then(|| protocol::pack(&Down::Probe { round, entities }));
            Ok(Replication::Compared(Box::new(holdings), probe))
        });
        is_repeat
    }

    /// The client lists the blocks that it holds of the entities that differ.
    pub fn take_blocks(&mut self, cx: &mut Context, round: u64, lists: BlockLists) {
        if round != self.round.number || !matches!(self.replica, ReplicaState::Probing(_)) {
            return cx.trash.discard(lists);
        }
        let ReplicaState::Probing(mut holdings) = std::mem::take(&mut self.replica) else { return };
        self.run(cx, Queue::Sync, move || {
            holdings.learn(lists);
            Ok(Replication::Compared(Box::new(holdings), None))
        });
    }

    /// The client has applied a bundle.
    pub fn acknowledge(&mut self, serial: u64) {
        self.mirror().map(|mirror| mirror.acknowledge(serial));
    }

    /// Has a worker make something for this round, which comes back to [`Self::finish`].
    pub fn run(
        &self,
        cx: &mut Context,
        queue: Queue,
        make: impl FnOnce() -> Result<Replication> + Send + 'static,
    ) {
        let round = self.round.clone();
        cx.run(queue, make, |made| Finished::Replication(round, made));
    }

    pub fn finish(&mut self, cx: &mut Context, made: Replication) -> Result<()> {
        match made {
            Replication::Packed(serial, bundle) => {
                // If bundles took from the scene's room, a slow join would have everyone's edits refused.
                let stream = cx.hub.stream_uncounted(&self.round.player, TRANSFERS, bundle)?;
                self.streams.insert(stream, Some(serial));
                Ok(())
            }
            Replication::Compared(holdings, Some(probe)) => {
                self.replica = ReplicaState::Probing(*holdings);
                self.send_any_size(cx, probe)
            }
            Replication::Compared(holdings, None) => {
                self.replica = ReplicaState::Mirrored(Mirror::new(*holdings));
                self.catch_up = Some(CatchUp { barrier: Barrier::new(None), done: 0, report_at: 0.0 });
                self.replies.iter_mut().chain(&mut self.answers).for_each(|(barrier, _)| barrier.reset());
                Ok(())
            }
        }
    }

    pub fn send_any_size(&mut self, cx: &mut Context, packed: Bytes) -> Result<()> {
        let to = &self.round.player;
        if packed.len() > MAX_INLINE / 8 {
            let stream =
                cx.hub.stream(std::slice::from_ref(to), BULK, packed.into(), StreamOptions::default())?;
            self.streams.insert(stream, None);
        } else {
            cx.hub.send(to, packed);
        }
        Ok(())
    }

    pub fn stream_moved(&mut self, stream: StreamId, fraction: f64) {
        if let Some((serial, mirror)) = self.streams.get(&stream).copied().flatten().zip(self.mirror()) {
            mirror.set_fraction(serial, fraction);
        }
    }

    /// Gives it a turn, unless it is waiting for one already.
    pub fn schedule(&mut self, turns: &mut VecDeque<PlayerId>) {
        if !std::mem::replace(&mut self.is_scheduled, true) {
            turns.push_back(self.round.player.clone());
        }
    }

    pub fn owed(&self, recent: &RecentChanges) -> usize {
        let entities = match &self.replica {
            ReplicaState::Mirrored(mirror) => mirror.owed() + recent.after(self.last_change).count(),
            _ => 1,
        };
        let live = self.profiles.len() + self.slots.len() + self.outbox.owed() + self.inbox.owed();
        entities + live + self.replies.len() + self.answers.len() + usize::from(self.catch_up.is_some())
    }
}
