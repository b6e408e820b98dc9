//! Authority that has ended with a connection, and has yet to be handed back.

use std::collections::BTreeSet;

use crate::name::EntityId;

/// A player may hold the whole scene, so their entities go back a few in each step of a tick.
#[derive(Default)]
pub struct Lapsed(Vec<BTreeSet<EntityId>>);

impl Lapsed {
    /// This many go back at once, so that the event which tells of the connection's end usually comes after them all.
    pub const AT_ONCE: usize = 64;

    pub fn len(&self) -> usize {
        self.0.iter().map(BTreeSet::len).sum()
    }

    pub fn add(&mut self, held: BTreeSet<EntityId>) {
        self.0.push(held);
    }

    /// Returns true if the entity was here.
    pub fn remove(&mut self, id: EntityId) -> bool {
        self.0.iter_mut().any(|held| held.remove(&id))
    }

    pub fn first(&mut self) -> Option<EntityId> {
        while self.0.pop_if(|held| held.is_empty()).is_some() {}
        self.0.last()?.first().copied()
    }
}
