//! What one change to a document did. Events and replication follow from this alone.

use std::sync::Arc;

use super::{Attribution, Change, Descent, Warnings};
use crate::model::value::Value;
use crate::name::{EntityId, Name};

#[must_use = "the host and the peers learn of a change only from this"]
pub struct ChangeSet {
    /// One for each entity. A large set is taken a few at a time.
    pub changes: std::vec::IntoIter<Change>,
    pub by: Attribution,
    /// The entities that changed, unless they are too many to list.
    pub entities: Option<Vec<EntityId>>,
    /// The bytes that it took out of the scene.
    pub displaced: u64,
    /// For a load or a recovery: each entity's name in the file with its id in the scene, and what to warn of.
    pub loaded: Option<(Vec<(Name, EntityId)>, Warnings)>,
    /// The live states that entities were spawned with, by ascending id.
    pub states: Vec<(EntityId, Value)>,
    /// For a load whose entities stand for earlier ones: which, and the id above which its new ones were put.
    pub descent: Option<(Arc<Descent>, u64)>,
}

impl ChangeSet {
    pub(super) fn new(changes: Vec<Change>, by: Attribution) -> Self {
        Self {
            changes: changes.into_iter(),
            by,
            entities: None,
            displaced: 0,
            loaded: None,
            states: Vec::new(),
            descent: None,
        }
    }
}
