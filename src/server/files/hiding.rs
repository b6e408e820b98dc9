//! Follows which entities are hidden from anyone, and has that written beside the saves.
//!
//! A save is restricted when an entity in it is hidden, and must stay so after a despawn, a close or a crash. So each change
//! is noted as it happens. Work on files takes the notes along, and does not wait for them to reach the disk.

use std::sync::Arc;

use crate::document::access::World;
use crate::document::{Cause, Change, Descent};
use crate::map::SteadyMap;
use crate::name::{EntityId, PlayerId};
use crate::server::job::{Context, Finished, HidingWritten};
use crate::server::players::Players;
use crate::session::files::hidden_ids;
use crate::session::{Activity, Queue, Storage};
use crate::store::{HidingNote, HidingNotes};

/// The least time from one write to the next, in seconds.
const WRITE_INTERVAL: f64 = 0.5;

#[derive(Default)]
pub struct Hiding {
    /// False if the session has no save folder, and so nothing to guard.
    is_on: bool,
    /// The entities of the scene that may be hidden, each with whether a grant or a room hides it.
    hidden: SteadyMap<EntityId, bool>,
    notes: HidingNotes,
    /// How many notes have been written and dropped, and how many have been handed to a worker.
    written: u64,
    offered: u64,
    /// Whether the next write is to look at every entity.
    is_review_due: bool,
    running: usize,
    write_at: f64,
    /// A failure is told of once, and not at every attempt.
    is_failing: bool,
}

impl Hiding {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, ..Self::default() }
    }

    pub fn notes(&self) -> HidingNotes {
        self.notes.clone()
    }

    pub fn note_change(&mut self, world: &World, players: &Players, change: &Change, cause: Cause) {
        if self.is_on && (change.spawned || change.despawned || change.access || change.owner.is_some()) {
            // An undo brings an entity back with all that `set_visible` said of it.
            self.note(
                world,
                players,
                change.entity,
                change.spawned && matches!(cause, Cause::Undo | Cause::Redo),
            );
        }
    }

    pub fn note_set_visible(&mut self, world: &World, players: &Players, id: EntityId) {
        if self.is_on {
            self.note(world, players, id, true);
        }
    }

    fn note(&mut self, world: &World, players: &Players, id: EntityId, may_be_overridden: bool) {
        let (before, claim) = (self.hidden.remove(&id), world.claim(id));
        let is_restricted = claim.map_or(before == Some(true), |claim| claim.is_restricted());
        let is_hidden =
            is_restricted || ((may_be_overridden || before.is_some()) && players.is_overridden(id));
        if is_hidden && claim.is_some() {
            self.hidden.insert(id, is_restricted);
        }
        if is_hidden || before.is_some() {
            self.notes.push_back(HidingNote::Sight { scene: world.id, id, is_hidden });
        }
    }

    pub fn note_load(&mut self, world: &World, loader: &PlayerId, descent: Option<(Arc<Descent>, u64)>) {
        if let Some((descent, id_base)) = descent {
            self.notes.push_back(HidingNote::Loaded {
                scene: world.id,
                loader: loader.clone(),
                descent,
                id_base,
            });
        }
    }

    /// An entity can come into view with no note: `set_visible` is forgotten when its player comes back, and in a crash.
    pub fn review_soon(&mut self) {
        self.is_review_due = true;
    }

    /// Starts a write if one is due, which during a close is at once.
    pub fn write(&mut self, cx: &mut Context, storage: &mut Storage, world: &World, players: &Players) {
        let count = self.written + self.notes.len() as u64;
        let may_start = cx.is_closing || (self.running == 0 && cx.now >= self.write_at);
        if !(self.is_on && may_start && (count > self.offered || self.is_review_due)) {
            return;
        }
        let Ok(save_dir) = storage.save_dir() else { return };
        (self.offered, self.running, self.write_at) = (count, self.running + 1, cx.now + WRITE_INTERVAL);
        let task = cx.is_closing.then(|| cx.next_request());
        if let Some(id) = task {
            storage.tasks.begin(id, Activity::Autosave, None, world).unsaved =
                Some("the record of hidden entities".into());
        }
        let review = std::mem::take(&mut self.is_review_due).then(|| (world.clone(), players.audience()));
        let notes = self.notes();
        let write = move || match &review {
            Some((world, audience)) => {
                save_dir.write_hiding(&notes, Some((world, &hidden_ids(world.scene(), world, audience))))
            }
            None => save_dir.write_hiding(&notes, None),
        };
        cx.run(Queue::Autosave, write, move |result| Finished::Hiding(HidingWritten { count, task, result }));
    }

    pub fn finish(&mut self, cx: &mut Context, storage: &mut Storage, job: HidingWritten) {
        let HidingWritten { count, task, result } = job;
        self.running -= 1;
        // A review that had no notes to write has lost nothing by failing.
        let result = result.or_else(|why| if count > self.written { Err(why) } else { Ok(()) });
        task.and_then(|task| storage.tasks.remove(task, result.as_ref().err()));
        let was_failing = std::mem::replace(&mut self.is_failing, result.is_err());
        match result {
            Ok(()) => {
                let later = self.notes.split_off((count - self.written) as usize);
                let done = std::mem::replace(&mut self.notes, later);
                cx.trash.release(done.len() as u64 * size_of::<HidingNote>() as u64, done);
                self.written = count;
            }
            Err(why) => {
                self.offered = self.written;
                if !was_failing {
                    cx.events.error(None, why.context("the record of hidden entities could not be written"));
                }
            }
        }
    }
}
