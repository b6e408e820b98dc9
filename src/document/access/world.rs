//! A scene with its owners: all that outlives a crash.

use std::ops::{Bound, Range};
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Account, Actor, Claim, Defaults, Permit};
use crate::error::{Result, ensure, error};
use crate::model::scene::{Entity, Scene, Write, changed_keys};
use crate::name::{EntityId, PlayerId};
use crate::wire;

/// Ids stay below this, so that Lua holds them exactly.
pub(super) const ID_LIMIT: u64 = 1 << 53;

/// A clone is a snapshot, and costs a few pointers.
#[derive(Clone, Default)]
pub struct World {
    /// Tells this scene from any other, so that a client never mistakes another server for its own.
    pub id: u64,
    /// Every id up to this has been handed out.
    pub last_id: u64,
    pub(super) scene: Scene,
    /// One for each entity.
    pub(super) claims: OrdMap<EntityId, Arc<Claim>>,
    pub(super) accounts: OrdMap<PlayerId, Arc<Account>>,
    owned: OrdSet<(PlayerId, EntityId)>,
    /// The size of each owner's entities.
    owned_bytes: OrdMap<PlayerId, u64>,
    /// The size of all the claims.
    claim_bytes: u64,
}

/// One version of an entity with its claim. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub entity: Arc<Entity>,
    pub claim: Arc<Claim>,
}

impl Record {
    /// The hash by which the server checks a replica.
    pub fn hash(&self, EntityId(id): EntityId) -> u64 {
        xxh3_64_with_seed(&wire::encode(&(self.entity.replica_hash(), &self.claim)), id)
    }

    pub fn size(&self) -> u64 {
        self.entity.size() + self.claim.size()
    }
}

impl World {
    pub fn new(id: u64) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn claim(&self, id: EntityId) -> Option<&Arc<Claim>> {
        self.claims.get(&id)
    }

    pub fn record(&self, id: EntityId) -> Option<Record> {
        Some(Record { entity: self.scene.get(id)?.clone(), claim: self.claim(id)?.clone() })
    }

    /// The refusal of a hidden entity quotes only its id, so that its name is not given away.
    pub fn permit<'a>(&'a self, actor: &'a Actor, id: EntityId) -> Result<Permit<'a>> {
        let entity = self.scene.require(id)?;
        let claim = self.claim(id).filter(|claim| actor.may_know(id, claim));
        Ok(Permit {
            actor,
            entity,
            claim: claim.ok_or_else(|| error!(Denied, "{} may not view entity {id}", actor.name))?,
        })
    }

    /// The ids whose entities or claims differ from those in an earlier snapshot. Some may come twice.
    pub fn changed_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = EntityId> {
        self.scene.changed_since(&old.scene).chain(changed_keys(&old.claims, &self.claims).copied())
    }

    /// True only if nothing has changed since this was cloned from `other`, or `other` from this. Costs nothing.
    pub fn is_snapshot_of(&self, other: &Self) -> bool {
        (self.id, self.last_id) == (other.id, other.last_id)
            && self.scene.is_snapshot_of(&other.scene)
            && self.claims.ptr_eq(&other.claims)
            && self.accounts.ptr_eq(&other.accounts)
    }

    /// Copies another world's id, last entity id and accounts.
    pub fn adopt_accounts(&mut self, other: &Self) {
        (self.id, self.last_id, self.accounts) = (other.id, other.last_id, other.accounts.clone());
    }

    /// A player's entities with ids above `after`, ascending.
    pub fn owned_by<'a>(
        &'a self,
        owner: &PlayerId,
        after: EntityId,
    ) -> impl Iterator<Item = EntityId> + use<'a> {
        let (from, to) = ((owner.clone(), after), (owner.clone(), EntityId(u64::MAX)));
        self.owned.range((Bound::Excluded(from), Bound::Included(to))).map(|(_, id)| *id)
    }

    /// The bytes that a player's entities count for under `player_share`.
    pub fn bytes_owned_by(&self, owner: &PlayerId) -> u64 {
        self.owned_bytes.get(owner).copied().unwrap_or_default()
    }

    /// Refuses a new claim for an entity if it is larger, and would take them all past `max_memory`.
    pub fn check_room_for_claim(&self, id: EntityId, new: &Claim, max_memory: u64) -> Result<()> {
        let old = self.claim(id).map_or(0, |old| old.size_with_rooms());
        match new.size_with_rooms().saturating_sub(old) {
            0 => Ok(()),
            more => self.check_claims(more, max_memory),
        }
    }

    /// Refuses claims that, with `more` bytes, pass `max_memory`. They are counted apart from the scene.
    pub fn check_claims(&self, more: u64, max_memory: u64) -> Result<()> {
        let fits = self.claim_bytes + more <= max_memory;
        ensure!(fits, Limit, "the grants and rooms would pass max_memory ({max_memory} bytes)");
        Ok(())
    }

    pub fn account(&self, player: &PlayerId) -> Option<&Account> {
        self.accounts.get(player).map(|account| &**account)
    }

    pub fn account_mut(&mut self, player: &PlayerId) -> &mut Account {
        Arc::make_mut(self.accounts.entry(player.clone()).or_default())
    }

    pub fn defaults(&self, player: &PlayerId) -> &Defaults {
        self.account(player).map_or(&Defaults::NONE, |account| &account.defaults)
    }

    /// Hands out ids that no entity has had.
    pub fn take_ids(&mut self, count: u64) -> Result<Range<u64>> {
        ensure!(self.last_id.saturating_add(count) < ID_LIMIT, Limit, "the scene has used up its entity ids");
        self.last_id += count;
        Ok(self.last_id + 1 - count..self.last_id + 1)
    }

    /// Adds, replaces or removes an entity with its claim, and gives what was there.
    pub fn put(&mut self, id: EntityId, new: Option<Record>) -> Option<Record> {
        let old = self.record(id);
        let [old_owner, new_owner] = [&old, &new].map(|record| record.as_ref()?.claim.owner.clone());
        if let Some((owner, old)) = old_owner.as_ref().zip(old.as_ref()) {
            self.charge(owner, old.size(), 0);
        }
        if let Some((owner, new)) = new_owner.as_ref().zip(new.as_ref()) {
            self.charge(owner, 0, new.size());
        }
        if old_owner != new_owner {
            old_owner.map(|owner| self.owned.remove(&(owner, id)));
            new_owner.map(|owner| self.owned.insert((owner, id)));
        }
        let [less, more] = [&old, &new].map(|it| it.as_ref().map_or(0, |it| it.claim.size_with_rooms()));
        self.claim_bytes = self.claim_bytes + more - less;
        let (entity, claim) = new.map(|record| (record.entity, record.claim)).unzip();
        self.scene.put(id, entity);
        match claim {
            Some(claim) => self.claims.insert(id, claim),
            None => self.claims.remove(&id),
        };
        old
    }

    /// Replaces an entity's claim, and gives the old one.
    pub fn put_claim(&mut self, id: EntityId, claim: Arc<Claim>) -> Option<Arc<Claim>> {
        let entity = self.scene.get(id)?.clone();
        self.put(id, Some(Record { entity, claim })).map(|old| old.claim)
    }

    /// As [`Scene::write`].
    pub fn write(&mut self, id: EntityId, write: Write) -> Option<Write> {
        self.charge_for(id, |scene| scene.write(id, write))
    }

    /// As [`Scene::change`].
    pub fn change(&mut self, id: EntityId, change: impl FnOnce(&mut Entity)) {
        self.charge_for(id, |scene| scene.change(id, change));
    }

    /// Charges an entity's owner for a change to it.
    fn charge_for<T>(&mut self, id: EntityId, change: impl FnOnce(&mut Scene) -> Option<T>) -> Option<T> {
        let before = self.scene.size();
        let result = change(&mut self.scene)?;
        let after = self.scene.size();
        if after != before
            && let Some(owner) = &self.claims.get(&id)?.owner
            && let Some(bytes) = self.owned_bytes.get_mut(owner)
        {
            *bytes = *bytes + after - before;
        }
        Some(result)
    }

    fn charge(&mut self, owner: &PlayerId, less: u64, more: u64) {
        match self.bytes_owned_by(owner) + more - less {
            0 => self.owned_bytes.remove(owner),
            size => self.owned_bytes.insert(owner.clone(), size),
        };
    }
}

impl PartialEq for World {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.last_id) == (other.id, other.last_id)
            && self.scene.changed_since(&other.scene).next().is_none()
            && self.claims == other.claims
            && self.accounts == other.accounts
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.scene.iter().map(|(id, _)| (id, self.record(id)))).finish()
    }
}
