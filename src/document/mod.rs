//! The server's world, and every way in which it changes.
//!
//! An edit lands whole or not at all, under today's rights, and leaves a log that can take it back. Each change to a
//! [`Document`] gives a [`ChangeSet`]. A client has no document: it runs [`transact`] on its own view, as a prediction.

pub mod access;
mod change;
mod change_set;
mod claims;
mod deletions;
mod descent;
mod draft;
mod hidden;
mod joint_keys;
mod joint_plan;
mod joint_undo;
mod load;
mod load_options;
mod log;
mod op;
mod plan;
mod reduce;
mod restored;
mod rules;
mod spawns;
mod subtree;
#[cfg(test)]
mod tests;
mod transaction;
mod undo_stack;
mod undo_step;
mod vouching;
mod work;

use std::ops::Range;
use std::sync::Arc;

use self::access::{Actor, Claim, Defaults, Ledger, World};
pub use self::change::{Attribution, Attributions, Change, KeySpan};
pub use self::change_set::ChangeSet;
pub use self::claims::ClaimOp;
pub use self::deletions::{Deletion, Deletions, KeptDeletion};
pub use self::descent::{CopyRuns, Descent};
pub use self::draft::Draft;
pub use self::hidden::HiddenEntities;
pub use self::joint_keys::with_quaternions;
pub use self::load::Load;
pub use self::load_options::{LoadOptions, Onto, Warnings};
pub use self::log::{Log, LogEntry};
pub use self::op::{
    Cause, Destination, Ease, Frames, KeyOp, Op, Selection, Smoothing, Spawn, Step, TrackChange,
};
pub use self::plan::Fuel;
pub use self::reduce::reduce_all;
pub use self::restored::Restored;
pub use self::rules::{Epochs, Rules};
pub use self::transaction::{Outcome, Stop, transact};
use self::undo_stack::Forgotten;
pub use self::undo_stack::{Direction, UndoStack};
pub use self::undo_step::{Place, UndoStep};
pub use self::work::{MAX_TRACKED, Work, argument_fuel, tracked};
use crate::error::{Code, Error, Result};
use crate::limits::Limits;
use crate::map::PlayerMap;
use crate::name::{EntityId, PlayerId};
use crate::trash::Trash;

/// A client is leased this many entity ids at a time, once it has fewer than half as many left.
const LEASE: u64 = 1 << 16;

pub struct Document {
    world: World,
    undo_stacks: PlayerMap<UndoStack>,
    /// These give way to everything else under `max_memory`.
    deletions: Deletions,
    /// The bytes under `max_memory` that are not the scene's, as of the last [`Self::reserve`].
    reserved: u64,
}

/// One player's edit, load or undo.
pub struct Edit {
    pub work: Arc<Work>,
    /// The step of undo that it is to join.
    pub place: Place,
    /// Whether it has been to a worker, and so is too large to free on the host's thread.
    pub is_long: bool,
}

impl Document {
    pub fn new(id: u64) -> Self {
        let (undo_stacks, deletions) = Default::default();
        Self { world: World::new(id), undo_stacks, deletions, reserved: 0 }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// `None` if the player has made no edit that is remembered.
    pub fn undo_stack(&self, player: &PlayerId) -> Option<&UndoStack> {
        self.undo_stacks.get(player)
    }

    pub fn forget_undo(&mut self, player: &PlayerId, trash: &mut Trash) {
        trash.discard(self.undo_stacks.remove(player));
        self.deletions.forget_owner(player, trash);
    }

    pub fn deletions(&self) -> &Deletions {
        &self.deletions
    }

    pub fn undo_bytes(&self) -> u64 {
        self.undo_stacks.values().map(UndoStack::size).sum()
    }

    /// Keeps the scene clear of what undo takes now, and of `other_bytes` more.
    pub fn reserve(&mut self, other_bytes: u64) {
        self.reserved = other_bytes + self.undo_bytes();
    }

    /// What a player's edit is held to. Their own undo stack gives way to it, so that is not counted against them.
    pub fn rules(&self, actor: &Actor, limits: Limits, epochs: Epochs) -> Rules {
        let own = self.undo_stack(&actor.id).map_or(0, UndoStack::size);
        let room = limits.max_memory.saturating_sub(self.reserved.saturating_sub(own));
        Rules {
            actor: actor.clone(),
            limits,
            room,
            epochs,
            id_base: 0,
            is_prediction: false,
            lists_tracks: true,
        }
    }

    /// Makes an edit in place.
    pub fn apply(
        &mut self,
        edit: &Edit,
        rules: &Rules,
        fuel: u64,
        trash: &mut Trash,
    ) -> Result<ChangeSet, Stop> {
        let outcome = transact(&mut self.world, rules, &edit.work, fuel)?;
        Ok(self.record(edit, rules, outcome, trash))
    }

    /// Takes in an edit that was made on a snapshot. `None` if the world has changed under it.
    pub fn merge(&mut self, edit: &Edit, draft: Draft, trash: &mut Trash) -> Option<ChangeSet> {
        let Some(merged) = draft.merge(&self.world) else {
            edit.free(draft, trash);
            return None;
        };
        let (rules, (outcome, snapshots)) = (draft.rules.clone(), draft.into_outcome());
        edit.free((std::mem::replace(&mut self.world, merged), snapshots), trash);
        Some(self.record(edit, &rules, outcome, trash))
    }

    /// Puts an edit that has been made on its player's undo stack.
    fn record(&mut self, edit: &Edit, rules: &Rules, outcome: Outcome, trash: &mut Trash) -> ChangeSet {
        let Outcome { log, is_void, changes, loaded, silenced, deleted, .. } = outcome;
        let (player, limits) = (&rules.actor.id, &rules.limits);
        let mut set = ChangeSet::new(changes, Attribution::by(player, edit.work.cause()));
        (set.entities, set.displaced) = (log.entities().map(Vec::from), log.displaced());
        if let Work::Load(load) = &*edit.work {
            set.loaded = Some((loaded, load.warnings(silenced, player)));
            set.descent = load.descent.clone().map(|descent| (descent, rules.id_base));
        }
        match &*edit.work {
            Work::Revert(_, step) => self.deletions.forget_step(step, trash),
            Work::TakeBack(taken) => self.deletions.forget_one(taken, trash),
            Work::Steps(steps) => {
                set.states.extend(steps.iter().filter_map(Step::first_state));
                set.states.sort_by_key(|(id, _)| *id);
            }
            Work::Load(_) => {}
        }
        self.deletions.record(deleted, &edit.place, &log, limits.undo_steps, trash);
        let stack = self.undo_stacks.entry(player.clone()).or_default();
        let mut forgotten = match &*edit.work {
            Work::Revert(direction, taken) => {
                stack.reverse(*direction, taken, edit.place.order, log);
                Forgotten::from([taken.clone()])
            }
            _ if is_void => {
                trash.release(log.size(), log);
                Forgotten::new()
            }
            _ => stack.record(edit.place.clone(), log),
        };
        let others = self.reserved.saturating_sub(stack.size());
        let spare = limits.max_memory.saturating_sub(self.world.scene().size() + others);
        let share = limits.player_memory().saturating_sub(self.world.bytes_owned_by(player));
        forgotten.extend(stack.trim(limits.undo_steps, limits.undo_memory, spare.min(share)));
        trash.release(forgotten.iter().map(|step| step.size()).sum(), forgotten);
        self.deletions.trim(spare, trash);
        set
    }

    /// An undo or a redo that cannot succeed loses its step, so that it does not bar the way to earlier ones.
    pub fn note_refusal(&mut self, player: &PlayerId, edit: &Edit, refusal: &mut Error, trash: &mut Trash) {
        if let Work::Revert(direction, step) = &*edit.work
            && let Some(stack) = self.undo_stacks.get_mut(player)
            && match refusal.code {
                Code::Denied => stack.deny(*direction, step),
                Code::Stale => stack.forget(*direction, step),
                _ => false,
            }
        {
            refusal.message += ", so that step has been dropped from the history";
            trash.release(step.size(), step.clone());
        }
        if let Work::TakeBack(taken) = &*edit.work
            && refusal.code == Code::Stale
        {
            self.deletions.forget_one(taken, trash);
        }
    }

    /// `None` if the entity's owner has to be asked.
    pub fn change_claim(
        &mut self,
        rules: &Rules,
        (id, op): (EntityId, ClaimOp),
        is_present: impl Fn(&PlayerId) -> bool,
    ) -> Result<Option<ChangeSet>> {
        let Some((claim, cause)) = op.plan(&self.world, rules, id, is_present)? else { return Ok(None) };
        self.world.check_room_for_claim(id, &claim, rules.limits.max_memory)?;
        let (mut trial, claim) = (self.world.clone(), Arc::new(claim));
        trial.put_claim(id, claim.clone());
        let has_gained = |owner: &&PlayerId| trial.bytes_owned_by(owner) > self.world.bytes_owned_by(owner);
        claim.owner.as_ref().filter(has_gained).map_or(Ok(()), |owner| rules.check_share(&trial, owner))?;
        Ok(Some(self.set_claim(id, claim, Attribution::by(&rules.actor.id, cause))))
    }

    /// Replaces an entity's claim with no check of rights.
    pub fn set_claim(&mut self, id: EntityId, claim: Arc<Claim>, by: Attribution) -> ChangeSet {
        let mut change = Change::on(id);
        if let Some(old) = self.world.put_claim(id, claim.clone()) {
            change.compare_claims(&old, &claim);
        }
        ChangeSet::new(vec![change], by)
    }

    /// Removes an entity that nobody has inherited. No undo brings it back.
    pub fn abandon(&mut self, id: EntityId, trash: &mut Trash) -> ChangeSet {
        let old = self.world.put(id, None);
        trash.release(old.as_ref().map_or(0, |old| old.entity.size()), old);
        ChangeSet::new(vec![Change { despawned: true, ..Change::on(id) }], Attribution::of(Cause::Abandoned))
    }

    /// Puts a recovered world in place of an empty one. The `present` players keep the defaults that they have set.
    pub fn restore<'a>(
        &mut self,
        recovered: Restored,
        present: impl Iterator<Item = &'a PlayerId>,
        trash: &mut Trash,
    ) -> ChangeSet {
        let Restored { mut world, changes } = recovered;
        world.last_id = world.last_id.max(self.world.last_id);
        for player in present.filter(|player| *self.world.defaults(player) != Defaults::NONE) {
            world.account_mut(player).defaults = self.world.defaults(player).clone();
        }
        self.world = world;
        // Their entities are gone, and those ids may now be others'.
        trash.discard((std::mem::take(&mut self.undo_stacks), std::mem::take(&mut self.deletions)));
        changes
    }

    // What follows is in the journal but in no replica, so it gives no change set.

    pub fn set_defaults(&mut self, player: &PlayerId, defaults: Defaults) {
        self.world.account_mut(player).defaults = defaults;
    }

    pub fn take_ids(&mut self, count: u64) -> Result<Range<u64>> {
        self.world.take_ids(count)
    }

    pub fn ledger(&mut self, player: &PlayerId) -> &mut Ledger {
        &mut self.world.account_mut(player).ledger
    }

    /// Gives the ids that a client may spawn with. One that is new to the player starts a new ledger.
    pub fn admit_client(&mut self, player: &PlayerId, client: u64) -> Vec<Range<u64>> {
        if self.ledger(player).client != client {
            *self.ledger(player) = Ledger::new(client);
        }
        self.renew_lease(player);
        self.ledger(player).lease.clone()
    }

    /// Gives a player's client more ids to spawn with, if it is running short.
    pub fn renew_lease(&mut self, player: &PlayerId) -> Option<Range<u64>> {
        let ids = (self.ledger(player).ids_left() < LEASE / 2).then(|| self.take_ids(LEASE).ok())??;
        self.ledger(player).lease.push(ids.clone());
        Some(ids)
    }
}

impl Edit {
    /// Frees something that is about as large as the edit.
    pub fn free(&self, garbage: impl Send + 'static, trash: &mut Trash) {
        if self.is_long {
            trash.discard(garbage);
        }
    }
}
