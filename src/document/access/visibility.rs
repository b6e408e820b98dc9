//! What the host shows to one player, by rooms and entity by entity, and what of that they have declined.

use std::ops::Bound;

use imbl::OrdMap;

use super::Claim;
use crate::model::scene::Scene;
use crate::name::{EntityId, Name};

/// While too many are kept, each new choice looks at this many old ones.
const CHECKS_PER_CHOICE: usize = 4;

/// A clone is a snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Visibility {
    /// Ascending.
    pub rooms: Vec<Name>,
    /// What `set_visible` said, which takes the place of the rooms.
    pub overrides: Choices,
    /// False for the entities that the player has asked not to be sent. Those are not hidden from them.
    pub subscriptions: Choices,
}

impl Visibility {
    pub fn shows(&self, id: EntityId, claim: &Claim) -> bool {
        let shares_room = || {
            claim.rooms.is_empty() || claim.rooms.iter().any(|room| self.rooms.binary_search(room).is_ok())
        };
        self.overrides.get(id).unwrap_or_else(shares_room)
    }

    /// The entities that `set_visible` hides.
    pub fn hidden(&self) -> impl Iterator<Item = EntityId> {
        self.overrides.choices.iter().filter(|(_, is_visible)| !**is_visible).map(|(id, _)| *id)
    }
}

/// A yes or a no for some entities. That of a despawned entity is kept for a while, since an undo may bring it back.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    choices: OrdMap<EntityId, bool>,
    /// How far the search for despawned entities has come.
    checked: EntityId,
}

impl Choices {
    pub fn is_empty(&self) -> bool {
        self.choices.is_empty()
    }

    pub fn get(&self, id: EntityId) -> Option<bool> {
        self.choices.get(&id).copied()
    }

    /// Returns true if that is a change.
    pub fn set(&mut self, scene: &Scene, id: EntityId, choice: Option<bool>) -> bool {
        let before = match choice {
            Some(choice) => self.choices.insert(id, choice),
            None => self.choices.remove(&id),
        };
        (0..CHECKS_PER_CHOICE).for_each(|_| self.trim(scene));
        before != choice
    }

    /// If too many are kept, checks one entity and forgets it if it is gone. The oldest go first.
    fn trim(&mut self, scene: &Scene) {
        let is_crowded = self.choices.len() > 4 * scene.len() + 1024;
        let later = (Bound::Excluded(self.checked), Bound::Unbounded);
        let next = is_crowded.then(|| self.choices.range(later).next()).flatten();
        self.checked = next.map_or(EntityId(0), |(id, _)| *id);
        if is_crowded && scene.get(self.checked).is_none() {
            self.choices.remove(&self.checked);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::scene::Entity;

    #[test]
    fn choices_about_despawned_entities_go_a_few_at_a_time_and_the_oldest_first() {
        let (mut scene, mut choices) = (Scene::default(), Choices::default());
        for id in (1..=100).map(EntityId) {
            scene.put(id, Some(Arc::new(Entity::new(Name::new(&format!("prop {id}")).unwrap()))));
        }
        for id in (1..=10_000).map(EntityId) {
            let before = choices.choices.len();
            assert!(choices.set(&scene, id, Some(false)));
            assert!((before.saturating_sub(CHECKS_PER_CHOICE)..1500).contains(&choices.choices.len()));
        }
        assert!((1..=100).chain(9000..=10_000).all(|id| choices.get(EntityId(id)) == Some(false)));
    }
}
