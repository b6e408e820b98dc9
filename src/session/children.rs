//! Raises `changed` for the children of an entity that has gone or come back, a few in each tick.

use super::{Base, EventKind};
use crate::name::EntityId;
use crate::sync::{Note, Notes};

/// A parent whose children have yet to be announced.
pub(super) struct Family {
    parent: EntityId,
    /// The children up to this one have been.
    announced: EntityId,
    note: Note,
}

impl Base {
    pub(super) fn announce_children(&mut self, parent: EntityId, notes: &Notes) {
        let announced = EntityId(0);
        if self.events.is_heard(EventKind::Changed)
            && self.world.scene().next_child(parent, announced).is_some()
        {
            let note = notes.entity.clone().unwrap_or(Note::UNKNOWN);
            self.families.push_back(Family { parent, announced, note });
        }
    }

    pub(super) fn announce_next_child(&mut self) -> bool {
        let Some(Family { parent, announced, note }) = self.families.front_mut() else { return false };
        match self.world.scene().next_child(*parent, *announced) {
            Some(child) => {
                *announced = child;
                self.events.entity(EventKind::Changed, child, note.player.as_ref(), note.cause);
            }
            None => _ = self.families.pop_front(),
        }
        true
    }
}
