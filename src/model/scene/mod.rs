//! Entities and their tracks: what is animated.

mod channel;
mod delta_patch;
mod entity;
mod frame_keys;
mod joints;
mod packed;
mod patch;
mod rig;
mod rows;
mod totals;
mod track;
mod tracks;
mod unvouched;
mod visible;
mod write;

use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

use imbl::ordmap::DiffItem;
use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

pub use self::channel::{
    Channel, ChannelId, ChannelKey, JointId, MAX_CHANNELS, is_channel_track, stored_track, stored_track_name,
    visible_name,
};
pub use self::delta_patch::DeltaPatch;
pub use self::entity::{Entity, TrackOutline};
pub use self::frame_keys::{ChannelChanges, FrameKeys, Scope, pose_of};
pub use self::joints::JointTrack;
pub use self::packed::{BlockHashes, PackedEntity};
pub use self::patch::Patch;
pub use self::rig::{Joint, JointPose, MAX_JOINT_NAME, PARTS, RIG_TRACK, Rig};
pub use self::rows::KeyRow;
pub(crate) use self::track::Track;
pub use self::track::{Blend, Settings};
pub(crate) use self::tracks::Tracks;
pub use self::unvouched::Unvouched;
pub use self::visible::VisibleTrack;
pub use self::write::{Cell, Fingerprint, Put, Write};
use crate::error::{Result, ensure, error};
use crate::name::{EntityId, Name};

/// No entity is given a parent that has more ancestors than this, which bounds the search for a cycle.
pub const MAX_ANCESTORS: usize = 1024;

/// Entities by id. A clone is a snapshot, and costs a few pointers.
#[derive(Clone, Default)]
pub struct Scene {
    entities: OrdMap<EntityId, Arc<Entity>>,
    /// Names are unique on the server. A replica that is catching up may briefly hold one twice.
    names: OrdSet<(Name, EntityId)>,
    /// For each id that is some entity's parent, the sum of its children's name hashes.
    families: OrdMap<EntityId, u128>,
    /// Each parent's id with each of its children's. The parent may be gone.
    children: OrdSet<(EntityId, EntityId)>,
    digest: u128,
    size: u64,
}

/// One hash of a scene's names, props, rigs, parents, track settings and keys. It ignores ids, owners and authors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(pub u128);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Scene {
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    pub fn digest(&self) -> Digest {
        Digest(self.digest)
    }

    /// The bytes that the entities count for under `max_memory`.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn get(&self, id: EntityId) -> Option<&Arc<Entity>> {
        self.entities.get(&id)
    }

    pub fn require(&self, id: EntityId) -> Result<&Arc<Entity>> {
        self.get(id).ok_or_else(|| error!(NotFound, "there is no entity {id}"))
    }

    pub fn find(&self, name: &Name) -> Option<EntityId> {
        let (found, id) = self.names.get_next(&(name.clone(), EntityId(0)))?;
        (found == name).then_some(*id)
    }

    /// Whether an entity's name is its own and it is not its own ancestor, if it is here at all.
    pub fn is_sound_at(&self, id: EntityId) -> bool {
        self.get(id).is_none_or(|entity| {
            let from = (entity.name.clone(), EntityId(0));
            let namesakes = self.names.range(from..).take_while(|(name, _)| *name == entity.name);
            let ancestors = std::iter::successors(entity.parent, |&id| self.get(id)?.parent);
            namesakes.count() == 1 && !ancestors.take(self.len()).any(|ancestor| ancestor == id)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &Arc<Entity>)> {
        self.after(EntityId(0))
    }

    /// The entities with higher ids, ascending.
    pub fn after(&self, id: EntityId) -> impl Iterator<Item = (EntityId, &Arc<Entity>)> {
        self.entities.range((Bound::Excluded(id), Bound::Unbounded)).map(|(id, entity)| (*id, entity))
    }

    /// The entities in an order that does not depend on ids or history.
    pub fn by_name(&self) -> impl Iterator<Item = (EntityId, &Arc<Entity>)> {
        self.names.iter().map(|(_, id)| (*id, &self.entities[id]))
    }

    /// The ids whose entities differ from those in an earlier snapshot. Shared parts are passed over.
    pub fn changed_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = EntityId> {
        changed_keys(&old.entities, &self.entities).copied()
    }

    pub fn is_snapshot_of(&self, other: &Self) -> bool {
        self.entities.ptr_eq(&other.entities)
    }

    /// An entity's parent, if that is in the scene. So despawning a parent need not visit its children.
    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        self.get(id)?.parent.filter(|parent| self.entities.contains_key(parent))
    }

    /// The first entity above `after` that names this parent, whether or not the parent is in the scene.
    pub fn next_child(&self, parent: EntityId, after: EntityId) -> Option<EntityId> {
        let &(found, child) = self.children.get_next(&(parent, EntityId(after.0 + 1)))?;
        (found == parent).then_some(child)
    }

    /// Refuses a parent that would make `child` its own ancestor.
    pub fn check_parent(&self, child: EntityId, parent: EntityId) -> Result<()> {
        let name = &self.require(parent)?.name;
        for (depth, ancestor) in std::iter::successors(Some(parent), |&id| self.get(id)?.parent).enumerate() {
            ensure!(ancestor != child, Conflict, "{name} cannot be the parent of itself or of its ancestor");
            ensure!(depth <= MAX_ANCESTORS, Limit, "{name} has more than {MAX_ANCESTORS} ancestors");
        }
        Ok(())
    }

    /// `wanted` if no entity has that name, or else `wanted` with a counter that none has.
    pub fn free_name(&self, wanted: &Name) -> Name {
        if self.find(wanted).is_none() {
            return wanted.clone();
        }
        // Counters come in runs, so a doubling search finds the end of one without trying each counter in turn.
        let is_taken = |counter| self.find(&wanted.numbered(counter)).is_some();
        let (mut taken, mut free) = (0, 1);
        while is_taken(free) {
            (taken, free) = (free, if free < 16 { free + 1 } else { free * 2 });
        }
        while free - taken > 1 {
            let middle = taken.midpoint(free);
            *if is_taken(middle) { &mut taken } else { &mut free } = middle;
        }
        wanted.numbered(free)
    }

    /// Adds, replaces or removes an entity, and gives the one that was there.
    pub fn put(&mut self, id: EntityId, new: Option<Arc<Entity>>) -> Option<Arc<Entity>> {
        let old = self.get(id).cloned();
        let place = |entity: &Arc<Entity>| (entity.name.clone(), entity.parent);
        let (old_place, new_place) = (old.as_ref().map(place), new.as_ref().map(place));
        let moved = old_place != new_place;
        if let Some((name, parent)) = old_place.filter(|_| moved) {
            self.relate(id, &name, parent, u128::MAX);
            self.names.remove(&(name, id));
            parent.map(|parent| self.children.remove(&(parent, id)));
        }
        self.count(old.as_deref().map(Entity::hash_and_size), new.as_deref().map(Entity::hash_and_size));
        match new {
            Some(new) => self.entities.insert(id, new),
            None => self.entities.remove(&id),
        };
        if let Some((name, parent)) = new_place.filter(|_| moved) {
            self.relate(id, &name, parent, 1);
            self.names.insert((name, id));
            self.children.extend(parent.map(|parent| (parent, id)));
        }
        old
    }

    fn count(&mut self, old: Option<(u128, u64)>, new: Option<(u128, u64)>) {
        let ((old_hash, old_size), (new_hash, new_size)) = (old.unwrap_or_default(), new.unwrap_or_default());
        self.digest = self.digest.wrapping_sub(old_hash).wrapping_add(new_hash);
        self.size = self.size - old_size + new_size;
    }

    /// Adds an entity's parent and child relations to the digest if `sign` is 1, and takes them out if it is -1.
    ///
    /// A relation counts as the product of a hash of the parent's name and one of the child's. Summing the
    /// children's first lets a parent be renamed or removed in constant time.
    fn relate(&mut self, id: EntityId, name: &Name, parent: Option<EntityId>, sign: u128) {
        let as_parent = |name: &Name| xxh3_128_with_seed(name.as_bytes(), 1) | 1;
        let as_child = xxh3_128_with_seed(name.as_bytes(), 2).wrapping_mul(sign);
        let children = self.families.get(&id).map_or(0, |sum| sum.wrapping_mul(sign));
        self.digest = self.digest.wrapping_add(as_parent(name).wrapping_mul(children));
        let Some(parent) = parent.filter(|&parent| parent != id) else { return };
        if let Some(entity) = self.get(parent) {
            self.digest = self.digest.wrapping_add(as_parent(&entity.name).wrapping_mul(as_child));
        }
        match self.families.get(&parent).unwrap_or(&0).wrapping_add(as_child) {
            0 => self.families.remove(&parent),
            sum => self.families.insert(parent, sum),
        };
    }
}

impl FromIterator<(EntityId, Arc<Entity>)> for Scene {
    fn from_iter<I: IntoIterator<Item = (EntityId, Arc<Entity>)>>(entities: I) -> Self {
        let mut scene = Self::default();
        for (id, entity) in entities {
            scene.put(id, Some(entity));
        }
        scene
    }
}

/// The keys under which two snapshots of a map differ.
pub fn changed_keys<'a, K: Ord, V: PartialEq>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    old.diff(new).map(
        |(DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { new: (key, _), .. })| key,
    )
}

/// The places in `parents`, ordered so that each follows its parent, and one place from every cycle.
pub fn parents_first(parents: &[Option<usize>]) -> (Vec<usize>, Vec<usize>) {
    let (mut order, mut cycles) = (Vec::with_capacity(parents.len()), Vec::new());
    let mut reached_from = vec![None; parents.len()];
    for start in 0..parents.len() {
        let (known, mut next) = (order.len(), Some(start));
        while let Some(at) = next.filter(|&at| reached_from[at].is_none()) {
            reached_from[at] = Some(start);
            order.push(at);
            next = parents[at];
        }
        cycles.extend(next.filter(|&at| reached_from[at] == Some(start)));
        order[known..].reverse();
    }
    (order, cycles)
}
