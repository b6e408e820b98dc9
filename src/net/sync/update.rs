//! How an entity's next version is sent: as a small message of its own, or with others in a bundle.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::compare::Held;
use crate::document::Attributions;
use crate::document::access::{Claim, Record, Revision};
use crate::error::Result;
use crate::model::block::encode_all;
use crate::name::EntityId;
use crate::progress::Progress;

/// The host's thread works out, compresses and applies a difference of up to this size.
const MAX_INLINE: u64 = 16 << 10;

/// The most entities whose updates are remembered.
const MAX_REMEMBERED: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub entity: EntityId,
    pub revision: Revision,
    pub by: Attributions,
}

/// Updates that a worker packs, and that travel as one stream. Parents come before their children.
#[derive(Debug, Serialize, Deserialize)]
pub struct Bundle(pub Vec<Update>);

/// An entity that waits to be packed.
pub struct PendingUpdate {
    pub entity: EntityId,
    pub(super) old: Option<Held>,
    pub(super) new: Record,
    pub(super) by: Attributions,
}

impl PendingUpdate {
    /// The bytes that the entity counts for under `max_memory`.
    pub fn size(&self) -> u64 {
        self.new.entity.size()
    }
}

impl Bundle {
    pub fn pack(pending: Vec<PendingUpdate>) -> Result<Self> {
        let fresh = pending.iter().filter(|pending| pending.old.is_none());
        let blocks: Vec<_> = fresh.flat_map(|pending| pending.new.entity.blocks()).collect();
        encode_all(&blocks, &Progress::default())?;
        let pack = |PendingUpdate { entity, old, new, by }| {
            let revision = match old {
                Some(Held::Exact(old)) => Revision::between(entity, Some(&old), &new),
                Some(Held::Blocks(held)) => Revision::of_blocks(entity, &held, &new),
                None => Revision::between(entity, None, &new),
            };
            Update { entity, revision, by }
        };
        Ok(Self(pending.into_iter().map(pack).collect()))
    }
}

/// Small updates as messages. Each is made once, for all the peers that hold the same version.
pub struct UpdateCache {
    encode: fn(Update) -> Bytes,
    made: BTreeMap<EntityId, CachedUpdates>,
    /// Counts the cache misses, by which a caller can tell that it has spent time.
    pub effort: u64,
}

/// The updates that lead to one version of an entity.
struct CachedUpdates {
    content: u128,
    claim: Arc<Claim>,
    hash: u64,
    /// By the hash of the version that they start from. `None` if the difference is too large.
    messages: Vec<(Option<u64>, Attributions, Option<Bytes>)>,
}

impl UpdateCache {
    pub fn new(encode: fn(Update) -> Bytes) -> Self {
        Self { encode, made: BTreeMap::new(), effort: 0 }
    }

    pub fn clear(&mut self) {
        self.made.clear();
    }

    /// The message, and the hash of the new version.
    pub(super) fn get(
        &mut self,
        entity: EntityId,
        old: Option<(&Record, u64)>,
        new: &Record,
        by: &Attributions,
    ) -> Option<(Bytes, u64)> {
        if self.made.len() > MAX_REMEMBERED {
            self.clear();
        }
        let content = new.entity.replica_hash();
        let fresh = || CachedUpdates { content, claim: new.claim.clone(), hash: 0, messages: Vec::new() };
        let cached = self.made.entry(entity).or_insert_with(fresh);
        if cached.content != content || !Arc::ptr_eq(&cached.claim, &new.claim) {
            *cached = fresh();
        }
        let (old, base) = old.unzip();
        if let Some((.., message)) = cached.messages.iter().find(|made| (made.0, &made.1) == (base, by)) {
            return Some((message.clone()?, cached.hash));
        }
        self.effort += 1;
        let message = Revision::of_keys(entity, old, new, MAX_INLINE).map(|revision| {
            cached.hash = revision.hash();
            (self.encode)(Update { entity, revision, by: by.clone() })
        });
        // The limit above did not count the claim or the tracks' names, so check the whole message too.
        let message = message.filter(|message| message.len() as u64 <= 2 * MAX_INLINE);
        cached.messages.push((base, by.clone(), message.clone()));
        Some((message?, cached.hash))
    }
}
