//! What `can_spawn` is asked about an edit.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use super::Change;
use crate::model::scene::{Scene, parents_first};
use crate::model::value::Value;
use crate::name::EntityId;

/// The entities that an edit adds, or gives other props or another parent.
pub struct Spawns {
    /// Parents come before their children.
    pub ids: Vec<EntityId>,
    /// A hash of them with their props and parents.
    pub footprint: u64,
}

impl Spawns {
    /// `changes` lead from `old` to `new`, and are ascending by entity.
    pub(super) fn find(old: &Scene, new: &Scene, changes: &[Change]) -> Self {
        let describe =
            |scene: &Scene, id| Some((scene.get(id)?.props.as_ref().map(Value::hash), scene.parent(id)));
        let found =
            changes.iter().filter(|it| it.spawned || it.changed).filter_map(|&Change { entity, .. }| {
                Some((entity, describe(new, entity).filter(|&it| Some(it) != describe(old, entity))?))
            });
        let (found, mut hasher) = (Vec::from_iter(found), Xxh3Default::new());
        found.hash(&mut hasher);
        let place = |parent| found.binary_search_by_key(&parent, |&(id, _)| id).ok();
        let parents = Vec::from_iter(found.iter().map(|(_, (_, parent))| parent.and_then(place)));
        let ids = parents_first(&parents).0.into_iter().map(|at| found[at].0).collect();
        Self { ids, footprint: hasher.finish() }
    }
}
