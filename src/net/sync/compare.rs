//! Finds out what a replica holds, from the top down: a hash for each entity, then the blocks of those that
//! differ. All of it is work for a worker.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::document::access::{Record, World};
use crate::map::SteadyMap;
use crate::model::scene::BlockHashes;
use crate::name::EntityId;

/// Each of a replica's entities, with its hash.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inventory(Vec<(EntityId, u64)>);

/// The blocks of some of a replica's entities.
#[derive(Debug, Serialize, Deserialize)]
pub struct BlockLists(Vec<(EntityId, BlockHashes)>);

/// What the server knows of a replica.
#[derive(Default)]
pub struct Holdings {
    entities: BTreeMap<EntityId, (Held, u64)>,
    /// Their ids again, for the look-up that each live state needs.
    ids: SteadyMap<EntityId, ()>,
    /// The wrapping sum of the hashes.
    sum: u64,
}

pub enum Held {
    /// A version that the server has too.
    Exact(Record),
    /// A version that the server does not have.
    Blocks(Box<BlockHashes>),
}

impl Inventory {
    pub fn of(replica: &World) -> Self {
        Self(replica.scene().iter().filter_map(|(id, _)| Some((id, replica.record(id)?.hash(id)))).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Also gives the entities whose blocks are worth asking for.
    pub fn compare(self, world: &World) -> (Holdings, Vec<EntityId>) {
        let (mut holdings, mut differing) = (Holdings::default(), Vec::new());
        for (id, hash) in self.0 {
            let held = match world.record(id) {
                Some(record) if record.hash(id) == hash => Held::Exact(record),
                other => {
                    differing.extend(other.map(|_| id));
                    Held::Blocks(Box::default())
                }
            };
            holdings.put(id, held, hash);
        }
        (holdings, differing)
    }
}

impl BlockLists {
    pub fn of(replica: &World, ids: Vec<EntityId>) -> Self {
        Self(ids.into_iter().filter_map(|id| Some((id, replica.scene().get(id)?.block_hashes()))).collect())
    }
}

impl Holdings {
    pub fn learn(&mut self, lists: BlockLists) {
        for (id, hashes) in lists.0 {
            if let Some((Held::Blocks(held), _)) = self.entities.get_mut(&id) {
                **held = hashes;
            }
        }
    }

    pub(super) fn sum(&self) -> u64 {
        self.sum
    }

    pub(super) fn get(&self, id: EntityId) -> Option<&(Held, u64)> {
        self.entities.get(&id)
    }

    pub(super) fn contains(&self, id: EntityId) -> bool {
        self.ids.contains_key(&id)
    }

    pub(super) fn after(&self, EntityId(id): EntityId) -> Option<EntityId> {
        self.entities.range(EntityId(id.checked_add(1)?)..).next().map(|(id, _)| *id)
    }

    pub(super) fn put(&mut self, id: EntityId, held: Held, hash: u64) -> Option<Held> {
        let old = self.entities.insert(id, (held, hash)).unzip();
        if old.0.is_none() {
            self.ids.insert(id, ());
        }
        self.sum = self.sum.wrapping_add(hash).wrapping_sub(old.1.unwrap_or(0));
        old.0
    }

    pub(super) fn remove(&mut self, id: EntityId) -> Option<Held> {
        let (held, hash) = self.entities.remove(&id)?;
        self.ids.remove(&id);
        self.sum = self.sum.wrapping_sub(hash);
        Some(held)
    }
}
