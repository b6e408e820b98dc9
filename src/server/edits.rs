//! Decides where and when each edit, load and undo is made, whether its player is local or remote.
//!
//! An edit is first tried in place, with little fuel. If that runs out it is made on a snapshot by a worker, and
//! lands by an exchange of pointers. An edit that a hook must see is made on a snapshot too, so that the hook finds
//! the world as it was, and may change it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entity_locks::EntityLocks;
use super::job::{Context, Finished};
use super::players::Players;
use super::request::{Origin, Status};
use super::requests::Requests;
use super::review::{Approval, Review};
use crate::document::{
    self, ChangeSet, Direction, Document, Draft, Edit, Epochs, Place, Rules, Stop, UndoStack, Work, tracked,
};
use crate::error::{Error, Result, error};
use crate::name::EntityId;
use crate::net::sync::Dirty;
use crate::session::memory_budget::MemoryBudget;
use crate::session::{EventKind, Hook, Question, Verdict};

/// The keys that an edit may handle inside the caller's own call, beyond those that the call spells out.
const CALL_FUEL: u64 = 1024;
/// The same for an edit that runs in a tick.
const TICK_FUEL: u64 = 256;

/// An edit is refused once the world has changed under it this often.
const MAX_TRIES: u32 = 4;

/// The edits that have started and not landed, each by its origin's `order`.
#[derive(Default)]
pub struct Edits {
    locks: EntityLocks,
    /// These wait for an entity's lock.
    blocked: BTreeMap<u64, PendingEdit>,
    /// Blocked edits whose turn may have come.
    unblocked: Dirty<u64>,
    on_worker: BTreeMap<u64, PendingEdit>,
}

struct PendingEdit {
    origin: Origin,
    edit: Edit,
    epochs: Epochs,
    /// Those that it names, unless they are too many to lock.
    entities: Option<Vec<EntityId>>,
    has_requested_locks: bool,
    tries: u32,
    approval: Approval,
}

/// An edit that is being put to the hooks.
pub struct ReviewedEdit {
    pending: PendingEdit,
    review: Review,
}

/// How far an edit has come.
pub enum EditState {
    /// For a lock, or for a worker.
    Waiting,
    Asking(Question, Box<ReviewedEdit>),
    Landed(Origin, ChangeSet),
    /// With the entities that it named.
    Refused(Origin, Error, Vec<EntityId>),
}

impl PendingEdit {
    fn entities(&self) -> &[EntityId] {
        self.entities.as_deref().unwrap_or_default()
    }

    fn fuel(&self) -> u64 {
        match &*self.edit.work {
            _ if self.origin.status != Status::InCall => TICK_FUEL,
            Work::Steps(steps) => CALL_FUEL + document::argument_fuel(steps).unwrap_or(0),
            _ => CALL_FUEL,
        }
    }
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.blocked.is_empty() && self.on_worker.is_empty()
    }

    /// Takes out every edit, and gives their origins.
    pub fn drain(&mut self, cx: &mut Context) -> Vec<Origin> {
        let origins =
            self.on_worker.values().chain(self.blocked.values()).map(|it| it.origin.clone()).collect();
        cx.trash.discard(std::mem::take(self));
        origins
    }
}

/// [`Edits`], with all that it takes to move one on.
pub struct Editor<'a> {
    pub edits: &'a mut Edits,
    pub cx: &'a mut Context,
    pub document: &'a mut Document,
    pub requests: &'a mut Requests,
    pub players: &'a Players,
}

impl Editor<'_> {
    pub fn start(
        &mut self,
        origin: Origin,
        work: Work,
        epochs: Epochs,
        entities: Option<Vec<EntityId>>,
    ) -> EditState {
        let place = origin.step.clone().unwrap_or(Place { order: origin.order, label: None });
        let edit = Edit { work: Arc::new(work), place, is_long: false };
        let (has_requested_locks, tries, approval) = Default::default();
        self.attempt(PendingEdit { origin, edit, epochs, entities, has_requested_locks, tries, approval })
    }

    pub fn revert(&mut self, origin: Origin, direction: Direction) -> EditState {
        let empty = UndoStack::default();
        match self.document.undo_stack(&origin.player).unwrap_or(&empty).next(direction) {
            Ok(step) => {
                let entities = step.entities();
                self.start(origin, Work::Revert(direction, step), Arc::default(), entities)
            }
            Err(nothing) => EditState::Refused(origin, nothing, Vec::new()),
        }
    }

    pub fn take_back(&mut self, origin: Origin, number: u64) -> EditState {
        match self.document.deletions().get(&origin.player, number) {
            Ok(kept) => {
                let entities = tracked(kept.deletion.entities.iter().copied());
                self.start(origin, Work::TakeBack(kept), Arc::default(), entities)
            }
            Err(nothing) => EditState::Refused(origin, nothing, Vec::new()),
        }
    }

    /// Looks at one blocked edit. `None` if none may have been unblocked.
    pub fn resume_next(&mut self) -> Option<EditState> {
        let Edits { locks, blocked, unblocked, .. } = &mut self.edits;
        let (order, ()) = unblocked.pop()?;
        let is_next = blocked.get(&order).is_some_and(|pending| locks.holds_all(order, pending.entities()));
        let pending = is_next.then(|| blocked.remove(&order)).flatten();
        Some(pending.map_or(EditState::Waiting, |pending| self.attempt(pending)))
    }

    pub fn drafted(&mut self, order: u64, draft: Result<Box<Draft>>) -> EditState {
        match (self.edits.on_worker.remove(&order), draft) {
            (Some(pending), Ok(draft)) => self.review(pending, *draft),
            (Some(pending), Err(refusal)) => self.refuse(pending, refusal),
            (None, _) => EditState::Waiting,
        }
    }

    /// Goes on from a hook's answer.
    pub fn resume_review(
        &mut self,
        edit: Box<ReviewedEdit>,
        verdict: Verdict,
        refusal: Option<Error>,
    ) -> EditState {
        let ReviewedEdit { pending, mut review } = *edit;
        if let Some(refusal) = refusal.or_else(|| review.allow(verdict).err()) {
            pending.edit.free(review.draft, &mut self.cx.trash);
            return self.refuse(pending, refusal);
        }
        self.ask_or_merge(pending, review)
    }

    fn attempt(&mut self, mut pending: PendingEdit) -> EditState {
        if !pending.has_requested_locks && self.edits.locks.is_any_locked(pending.entities()) {
            self.request_locks(&mut pending);
            self.edits.blocked.insert(pending.origin.order, pending);
            return EditState::Waiting;
        }
        let mut rules = match self.rules(&pending) {
            Ok(rules) => rules,
            Err(refusal) => return self.refuse(pending, refusal),
        };
        let (edit, fuel) = (&pending.edit, pending.fuel());
        if !edit.is_long && edit.work.least_fuel() <= fuel {
            let asks = |hook| self.cx.hooks.asks(hook, &pending.origin.player);
            let stop = if asks(Hook::CanKeyframe) || (asks(Hook::CanSpawn) && edit.work.may_spawn()) {
                match Draft::new(self.document.world().clone(), rules.clone(), &edit.work, fuel) {
                    Ok(draft) => return self.review(pending, draft),
                    Err(stop) => stop,
                }
            } else {
                rules.lists_tracks = self.cx.events.is_heard(EventKind::Keys);
                match self.document.apply(edit, &rules, fuel, &mut self.cx.trash) {
                    Ok(changes) => return EditState::Landed(self.end(pending), changes),
                    Err(stop) => stop,
                }
            };
            if let Stop::Refused(refusal) = stop {
                return self.refuse(pending, refusal);
            }
        }
        self.send_to_worker(pending, Rules { lists_tracks: true, ..rules });
        EditState::Waiting
    }

    fn rules(&mut self, PendingEdit { origin, edit, epochs, .. }: &PendingEdit) -> Result<Rules> {
        let mut rules =
            self.document.rules(self.players.actor(origin)?, self.cx.options.limits, epochs.clone());
        if let Work::Load(load) = &*edit.work {
            rules.id_base = self.document.take_ids(load.last_id)?.start - 1;
        }
        Ok(rules)
    }

    fn request_locks(&mut self, pending: &mut PendingEdit) {
        // Block this player's later edits if we cannot tell yet which entities this one touches.
        let blocks_later = pending.entities.is_none() || !matches!(*pending.edit.work, Work::Steps(_));
        self.requests.defer(&mut pending.origin, blocks_later);
        if !std::mem::replace(&mut pending.has_requested_locks, true) {
            self.edits.locks.request(pending.origin.order, pending.entities());
        }
    }

    fn send_to_worker(&mut self, mut pending: PendingEdit, rules: Rules) {
        self.request_locks(&mut pending);
        pending.edit.is_long = true;
        let (order, world, work) =
            (pending.origin.order, self.document.world().clone(), pending.edit.work.clone());
        // Without the second part, a scene of bare entities that fills `max_memory` could not be loaded or undone.
        let fuel =
            (rules.limits.max_memory / document::Fuel::BYTES).max(CALL_FUEL << 8) + 2 * work.least_fuel();
        let needs_spawns = self.cx.hooks.asks(Hook::CanSpawn, &pending.origin.player);
        let draft = move || {
            static DRAFTS: MemoryBudget = MemoryBudget::new();
            let attempt = |fuel| Draft::new(world.clone(), rules.clone(), &work, fuel);
            let draft = DRAFTS.run(fuel, attempt, |stop| matches!(stop, Stop::OutOfFuel(_)));
            // Finding them is too much work for the host's thread.
            draft.iter().filter(|_| needs_spawns).for_each(|draft| _ = draft.spawns());
            draft.map(Box::new).map_err(|(Stop::Refused(why) | Stop::OutOfFuel(why))| why)
        };
        self.cx.run(pending.origin.queue(), draft, move |draft| Finished::Drafted(order, draft));
        self.edits.on_worker.insert(order, pending);
    }

    fn review(&mut self, pending: PendingEdit, draft: Draft) -> EditState {
        let review = Review::new(self.cx, draft, pending.approval);
        self.ask_or_merge(pending, review)
    }

    fn ask_or_merge(&mut self, mut pending: PendingEdit, mut review: Review) -> EditState {
        if let Some(question) = review.next_question() {
            return EditState::Asking(question, Box::new(ReviewedEdit { pending, review }));
        }
        pending.approval = review.approval;
        self.merge(pending, review.draft)
    }

    fn merge(&mut self, mut pending: PendingEdit, draft: Draft) -> EditState {
        pending.tries += 1;
        let has_same_role =
            self.players.actor(&pending.origin).is_ok_and(|it| it.role == draft.rules.actor.role);
        let is_quicker_afresh = pending.tries < MAX_TRIES / 2 && draft.is_far_behind(self.document.world());
        if !has_same_role || is_quicker_afresh {
            pending.edit.free(draft, &mut self.cx.trash);
        } else if let Some(changes) = self.document.merge(&pending.edit, draft, &mut self.cx.trash) {
            return EditState::Landed(self.end(pending), changes);
        }
        if pending.tries < MAX_TRIES {
            return self.attempt(pending);
        }
        self.refuse(pending, error!(Conflict, "the scene kept changing while this edit was being made"))
    }

    fn refuse(&mut self, pending: PendingEdit, mut refusal: Error) -> EditState {
        self.document.note_refusal(&pending.origin.player, &pending.edit, &mut refusal, &mut self.cx.trash);
        let entities = pending.entities().to_vec();
        EditState::Refused(self.end(pending), refusal, entities)
    }

    /// Lets the next edits of its entities go.
    fn end(&mut self, pending: PendingEdit) -> Origin {
        if pending.has_requested_locks {
            let next = self.edits.locks.release(pending.entities());
            next.into_iter().for_each(|order| self.edits.unblocked.add(order));
        }
        let Edit { work, is_long, .. } = pending.edit;
        if is_long || matches!(*work, Work::Load(_)) || work.least_fuel() > CALL_FUEL {
            self.cx.trash.discard(work);
        }
        pending.origin
    }
}
