//! What one undo takes back: one edit, or all that a player made between `begin_step` and `end_step`.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Log;
use super::work::{Tracked, tracked};
use crate::name::{EntityId, Name};
use crate::prefetch::prefetch_line;

/// Where an edit goes in its player's history. Edits with the same `order` are one step.
#[derive(Clone)]
pub struct Place {
    /// When the step was asked for. A long edit may land after a later one, but is undone after it all the same.
    pub order: u64,
    pub label: Option<Name>,
}

#[derive(Clone)]
pub struct UndoStep {
    pub place: Place,
    /// In the order in which they landed.
    logs: SmallVec<[Arc<Log>; 1]>,
    entries: u64,
    size: u64,
    entities: Option<Tracked>,
}

impl UndoStep {
    pub(super) fn new(place: Place, log: Arc<Log>) -> Self {
        let (entries, size, entities) =
            (log.entries().len() as u64, log.size(), log.entities().map(Tracked::from_slice));
        Self { place, logs: smallvec![log], entries, size, entities }
    }

    pub(super) fn add(&mut self, log: Arc<Log>) {
        self.entries += log.entries().len() as u64;
        self.size += log.size();
        let both = self.entities.take().zip(log.entities());
        self.entities =
            both.and_then(|(earlier, later)| tracked(earlier.into_iter().chain(later.iter().copied())));
        self.logs.push(log);
    }

    pub fn logs(&self) -> &[Arc<Log>] {
        &self.logs
    }

    pub(super) fn prefetch(&self) {
        prefetch_line(self);
        prefetch_line(&self.logs);
        prefetch_line(&self.size);
    }

    /// How many entries its logs hold.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The bytes that this counts for under `max_memory`.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// As [`tracked`] gives them.
    pub fn entities(&self) -> Option<Vec<EntityId>> {
        self.entities.as_deref().map(Vec::from)
    }
}
