//! Tells the host, the peers and the server's other parts of what has changed in the document.

use std::collections::VecDeque;

use super::authority::Holds;
use super::files::Files;
use super::job::Context;
use super::live::{LiveState, LiveWriter};
use super::players::Players;
use super::replicator::Replicator;
use super::request::{Origin, Status};
use super::requests::Requests;
use super::succession::Succession;
use crate::document::access::{Actor, World};
use crate::document::{Attribution, Attributions, Cause, Change, ChangeSet};
use crate::heap;
use crate::session::{ChildEvents, Hook};

/// Each change is a mark for each player. Up to this many marks are made at once, in a call or in a tick.
const CALL_MARKS: usize = 2048;
const TICK_MARKS: usize = 128;
/// A larger change set is broadcast so many marks at a time.
const MARKS_PER_STEP: usize = 16;

/// An edit that has landed, with those of its changes that are yet to be broadcast.
pub type Landed = (Origin, ChangeSet);

#[derive(Default)]
pub struct Broadcasts {
    /// Large edits, whose changes take many steps.
    queue: VecDeque<Landed>,
    pub children: ChildEvents,
}

impl Broadcasts {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Takes out every edit. Nobody is told any more of what they did.
    pub fn abandon(&mut self) -> VecDeque<Landed> {
        std::mem::take(&mut self.queue)
    }
}

/// [`Broadcasts`], with every part that follows the document.
pub struct Broadcaster<'a> {
    pub broadcasts: &'a mut Broadcasts,
    pub cx: &'a mut Context,
    pub world: &'a World,
    pub players: &'a mut Players,
    pub requests: &'a mut Requests,
    pub replicator: &'a mut Replicator,
    pub live: &'a mut LiveState,
    pub holds: &'a mut Holds,
    pub files: &'a mut Files,
    pub succession: &'a mut Succession,
}

impl Broadcaster<'_> {
    /// Broadcasts a small edit, and gives it back. A large one comes back from [`Self::step`].
    pub fn start(&mut self, mut origin: Origin, mut set: ChangeSet) -> Option<Landed> {
        self.files.storage.tasks.note_displaced(set.displaced);
        self.files.hiding.note_load(self.world, &origin.player, set.descent.take());
        let marks = if origin.status == Status::InCall { CALL_MARKS } else { TICK_MARKS };
        if set.changes.len() <= marks.div_ceil(self.players.count()) {
            self.tell_all(&mut set);
            return Some((origin, set));
        }
        self.requests.defer(&mut origin, false);
        self.broadcasts.queue.push_back((origin, set));
        None
    }

    /// Broadcasts a few changes of the oldest large edit, and gives it back if those were its last.
    pub fn step(&mut self) -> Option<Landed> {
        let (origin, mut set) = self.broadcasts.queue.pop_front()?;
        let count = MARKS_PER_STEP.div_ceil(self.players.count());
        self.tell(&mut set, count);
        heap::count_freed(count);
        if set.changes.len() == 0 {
            return Some((origin, set));
        }
        self.broadcasts.queue.push_front((origin, set));
        None
    }

    pub fn tell_all(&mut self, set: &mut ChangeSet) {
        self.tell(set, usize::MAX);
    }

    fn tell(&mut self, set: &mut ChangeSet, count: usize) {
        for change in set.changes.by_ref().take(count) {
            let id = change.entity;
            self.tell_of(change, &set.by);
            let state = set.states.binary_search_by_key(&id, |(id, _)| *id);
            if let (Ok(at), Some(player)) = (state, &set.by.player) {
                let is_validated = self.cx.hooks.asks(Hook::ValidateState, player);
                self.live().spawn(id, player, set.states[at].1.clone(), is_validated);
            }
        }
    }

    fn tell_of(&mut self, change: Change, author: &Attribution) {
        let Change { entity: id, spawned, despawned, .. } = change;
        let (world, by) = (self.world, Attributions::new(&change, author));
        let claim = (spawned || despawned).then(|| world.claim(id)).flatten();
        self.replicator.mark(id, &by);
        if despawned && claim.is_none() {
            self.live.forget(id);
            self.holds.forget(id);
            self.players.interest.forget_entity(id);
        }
        // A recovery or an undo can bring an entity back without its owner.
        if let Some(owner) = claim.and_then(|it| it.owner.as_ref())
            && spawned
            && !self.players.contains(owner)
        {
            self.succession.depart(self.cx, Actor::new(owner.clone()));
        }
        let is_back = spawned && matches!(author.cause, Cause::Undo | Cause::Redo);
        if is_back {
            self.live().revive(id);
        }
        if is_back || change.reparented {
            self.players.interest.review(None, id);
        }
        if is_back || despawned {
            self.broadcasts.children.add(&self.cx.events, world.scene(), id, &by);
        }
        if change.access || change.owner.is_some() {
            self.live.check_later(id);
        }
        self.files.hiding.note_change(world, self.players, &change, author.cause);
        self.cx.events.change(change, &by);
    }

    fn live(&mut self) -> LiveWriter<'_> {
        LiveWriter::new(self.live, self.cx, self.replicator, self.world, self.players)
    }
}
