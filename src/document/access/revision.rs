//! One entity's next version, as a difference from the version that the receiver holds. The journal and the wire both carry it.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::world::ID_LIMIT;
use super::{Claim, Record};
use crate::error::{Result, ensure, error};
use crate::limits::{Allowance, Limits};
use crate::model::scene::{BlockHashes, DeltaPatch, PackedEntity, Patch};
use crate::name::EntityId;
use crate::wire::numbered;

/// An entity that has changed by more than this goes as blocks rather than as keys.
const MAX_PATCH_SIZE: u64 = 256 << 10;

/// Delta encoding makes a recording about this many times smaller.
const LIKELY_GAIN: u64 = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    content: Content,
    /// Left out if it is as it was.
    claim: Option<Arc<Claim>>,
    /// [`Record::hash`] of the result.
    hash: u64,
}

numbered! {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Content {
        Keys(DeltaPatch) = 0,
        Blocks(PackedEntity) = 1,
    }
}

impl Revision {
    /// Work for a worker.
    pub fn between(id: EntityId, old: Option<&Record>, new: &Record) -> Self {
        // A new entity goes as blocks however small it is, since they compress better.
        old.and_then(|old| Self::of_keys(id, Some(old), new, u64::MAX)).unwrap_or_else(|| {
            let held = old.map(|old| old.entity.block_hashes()).unwrap_or_default();
            Self::new(id, Content::Blocks(PackedEntity::pack(&new.entity, &held)), old, new)
        })
    }

    /// Gives up on a difference that is larger than `max_size` once delta encoded, so the cost is bounded by that.
    pub fn of_keys(id: EntityId, old: Option<&Record>, new: &Record, max_size: u64) -> Option<Self> {
        let old_entity = old.map(|old| &*old.entity);
        let max_plain = max_size.saturating_mul(LIKELY_GAIN).min(MAX_PATCH_SIZE);
        let patch = Patch::between(old_entity, &new.entity, max_plain)?.delta_encode(old_entity);
        (patch.size() <= max_size).then(|| Self::new(id, Content::Keys(patch), old, new))
    }

    /// For a receiver whose version is known only by its blocks' hashes. Work for a worker.
    pub fn of_blocks(id: EntityId, held: &BlockHashes, new: &Record) -> Self {
        Self::new(id, Content::Blocks(PackedEntity::pack(&new.entity, held)), None, new)
    }

    fn new(id: EntityId, content: Content, old: Option<&Record>, new: &Record) -> Self {
        let claim = old.is_none_or(|old| old.claim != new.claim).then(|| new.claim.clone());
        Self { content, claim, hash: new.hash(id) }
    }

    pub fn hash(&self) -> u64 {
        self.hash
    }

    /// As [`PackedEntity::encoded_blocks`].
    pub fn encoded_blocks(&self) -> impl Iterator<Item = &Bytes> {
        let packed = if let Content::Blocks(packed) = &self.content { Some(packed) } else { None };
        packed.into_iter().flat_map(PackedEntity::encoded_blocks)
    }

    /// Gives exactly what the sender had, or else an error.
    pub fn apply(
        self,
        id: EntityId,
        old: Option<&Record>,
        limits: &Limits,
        allowance: &mut Allowance,
    ) -> Result<Record> {
        ensure!((1..ID_LIMIT).contains(&id.0), Damaged, "{id} cannot be an entity's id");
        let old_entity = old.map(|old| &*old.entity);
        let entity = match self.content {
            Content::Keys(patch) => patch.expand(old_entity, MAX_PATCH_SIZE)?.apply(old_entity, limits)?,
            Content::Blocks(packed) => packed.unpack(old_entity, limits, allowance)?,
        };
        let claim = self.claim.or_else(|| Some(old?.claim.clone()));
        let claim = claim.ok_or_else(|| error!(Damaged, "entity {id} has no claim"))?;
        ensure!(claim.epoch < ID_LIMIT, Damaged, "entity {id} cannot have changed hands so often");
        let record = Record { entity: Arc::new(entity), claim };
        // An attacker could supply the right hash, but a fuzzer cannot, so its build skips this check.
        let matches = record.hash(id) == self.hash || cfg!(fuzzing);
        ensure!(matches, Damaged, "entity {id} does not match its hash");
        Ok(record)
    }
}
