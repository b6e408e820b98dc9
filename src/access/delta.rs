//! The difference between two snapshots of a world, which is what the journal records. Work for a worker.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Account, Claim, Record, World};
use crate::error::{Result, ensure, error};
use crate::limits::{Allowance, Limits};
use crate::name::{EntityId, PlayerId};
use crate::scene::{Entity, Parcel, Patch, changed_keys};

/// An entity that has changed by more than this is recorded as blocks rather than as keys.
const MAX_PATCH_WEIGHT: u64 = 256 << 10;

/// Since an empty world, this is a whole checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delta {
    id: u64,
    last_id: u64,
    entities: Vec<(EntityId, Option<Revision>)>,
    accounts: Vec<(PlayerId, Option<Arc<Account>>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Revision {
    content: Content,
    /// Left out if it is as it was.
    claim: Option<Arc<Claim>>,
    /// [`Record::hash`] of the result.
    hash: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Content {
    Keys(Patch),
    Blocks(Parcel),
}

impl World {
    pub fn delta_since(&self, old: &Self) -> Delta {
        let ids =
            self.scene.changed_since(&old.scene).chain(changed_keys(&old.claims, &self.claims).copied());
        let revise = |id| (id, self.record(id).map(|new| Revision::between(id, old.record(id), new)));
        let account = |player: &PlayerId| (player.clone(), self.accounts.get(player).cloned());
        Delta {
            id: self.id,
            last_id: self.last_id,
            entities: ids.collect::<BTreeSet<_>>().into_iter().map(revise).collect(),
            accounts: changed_keys(&old.accounts, &self.accounts).map(account).collect(),
        }
    }

    /// Applies a delta to the world that it was taken against. On failure nothing has changed.
    pub fn apply(&mut self, delta: Delta, limits: &Limits) -> Result<()> {
        let mut world = self.clone();
        (world.id, world.last_id) = (delta.id, delta.last_id);
        for (id, revision) in delta.entities {
            let old = world.put(id, None);
            let mut allowance = Allowance::new(limits.max_memory.saturating_sub(world.scene.weight()));
            let new = revision.map(|revision| revision.apply(id, old, limits, &mut allowance)).transpose()?;
            world.put(id, new);
        }
        for (player, account) in delta.accounts {
            match account {
                Some(account) => world.accounts.insert(player, account),
                None => world.accounts.remove(&player),
            };
        }
        *self = world;
        Ok(())
    }
}

impl Revision {
    fn between(id: EntityId, old: Option<Record>, new: Record) -> Self {
        let (old_entity, old_claim) = old.map(|old| (old.entity, old.claim)).unzip();
        let old_entity = old_entity.as_deref();
        // A new entity goes as blocks however small it is, since they compress better.
        let patch = old_entity.and_then(|old| Patch::between(Some(old), &new.entity, MAX_PATCH_WEIGHT));
        let blocks = || Parcel::pack(&new.entity, &old_entity.map(Entity::block_hashes).unwrap_or_default());
        Self {
            content: patch.map_or_else(|| Content::Blocks(blocks()), Content::Keys),
            hash: new.hash(id),
            claim: Some(new.claim).filter(|claim| old_claim.as_ref() != Some(claim)),
        }
    }

    fn apply(
        self,
        id: EntityId,
        old: Option<Record>,
        limits: &Limits,
        allowance: &mut Allowance,
    ) -> Result<Record> {
        let (old_entity, old_claim) = old.map(|old| (old.entity, old.claim)).unzip();
        let entity = match self.content {
            Content::Keys(patch) => patch.apply(old_entity.as_deref(), limits)?,
            Content::Blocks(parcel) => parcel.unpack(old_entity.as_deref(), limits, allowance)?,
        };
        let claim = self.claim.or(old_claim).ok_or_else(|| error!(Damaged, "entity {id} has no claim"))?;
        let record = Record { entity: Arc::new(entity), claim };
        ensure!(id.0 > 0 && record.hash(id) == self.hash, Damaged, "entity {id} does not match its hash");
        Ok(record)
    }
}
