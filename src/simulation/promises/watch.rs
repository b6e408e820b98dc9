//! Lets a check pass over the entities that are as it last saw them.

use std::sync::Arc;

use crate::document::access::{Record, World};
use crate::name::EntityId;

/// The records at the last look, by ascending id. What is held here cannot change in place, so the same address means
/// the same content. This leaves `World::changed_since` alone, since a fault there would blind the checks too.
#[derive(Default)]
pub struct Watch(Vec<(EntityId, Record)>);

impl Watch {
    /// The entities that are new, or whose content or claim has changed.
    pub fn changes(&mut self, world: &World) -> Vec<(EntityId, Record)> {
        let mut changed = Vec::new();
        for (at, (id, entity)) in world.scene().iter().enumerate() {
            let claim = world.claim(id).unwrap();
            let is_same = |(seen_id, seen): &(EntityId, Record)| {
                *seen_id == id && Arc::ptr_eq(&seen.entity, entity) && Arc::ptr_eq(&seen.claim, claim)
            };
            if !self.0.get(at).is_some_and(is_same) {
                changed.push((id, world.record(id).unwrap()));
                self.0.splice(at..self.0.len().min(at + 1), changed.last().cloned());
            }
        }
        self.0.truncate(world.scene().len());
        changed
    }

    /// Makes every entity count as new.
    pub fn reset(&mut self) {
        self.0.clear();
    }
}
