//! What the host shows to one player, by rooms and entity by entity, and what of that they have declined.

use imbl::{OrdMap, OrdSet};

use super::Claim;
use crate::name::{EntityId, Name};

/// A clone is a snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Visibility {
    /// Ascending.
    pub rooms: Vec<Name>,
    /// What `set_visible` said, which takes the place of the rooms.
    pub overrides: OrdMap<EntityId, bool>,
    /// The entities that the player has asked not to be sent. Those are not hidden from them.
    pub unsubscribed: OrdSet<EntityId>,
}

impl Visibility {
    pub fn shows(&self, id: EntityId, claim: &Claim) -> bool {
        let shares_room = || {
            claim.rooms.is_empty() || claim.rooms.iter().any(|room| self.rooms.binary_search(room).is_ok())
        };
        self.overrides.get(&id).copied().unwrap_or_else(shares_room)
    }

    /// The entities that `set_visible` hides.
    pub fn hidden(&self) -> impl Iterator<Item = EntityId> {
        self.overrides.iter().filter(|(_, is_visible)| !**is_visible).map(|(id, _)| *id)
    }
}
