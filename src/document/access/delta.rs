//! The difference between two snapshots of a world, which is what the journal records. Work for a worker.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Account, Revision, World};
use crate::error::{Result, ensure};
use crate::limits::{Allowance, Limits};
use crate::model::scene::{Scene, changed_keys};
use crate::name::{EntityId, PlayerId};

/// Since an empty world, this is a whole checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delta {
    id: u64,
    last_id: u64,
    entities: Vec<(EntityId, Option<Revision>)>,
    accounts: Vec<(PlayerId, Option<Arc<Account>>)>,
}

impl World {
    pub fn delta_since(&self, old: &Self) -> Delta {
        let revise =
            |id| (id, self.record(id).map(|new| Revision::between(id, old.record(id).as_ref(), &new)));
        let account = |player: &PlayerId| (player.clone(), self.accounts.get(player).cloned());
        Delta {
            id: self.id,
            last_id: self.last_id,
            entities: self.changed_since(old).collect::<BTreeSet<_>>().into_iter().map(revise).collect(),
            accounts: changed_keys(&old.accounts, &self.accounts).map(account).collect(),
        }
    }

    /// Applies a delta to the world that it was taken against. On failure nothing has changed.
    ///
    /// The result fits `max_memory`, repeats no name and has no cycle of parents.
    pub fn apply(&mut self, delta: Delta, limits: &Limits) -> Result<()> {
        let mut world = self.clone();
        (world.id, world.last_id) = (delta.id, delta.last_id);
        // Remove all first. A delta is in order of id, so an entity may need a name or memory that a later one frees.
        for &(id, _) in &delta.entities {
            world.put(id, None);
        }
        let (max_memory, mut reparented) = (limits.max_memory, Vec::new());
        for (id, revision) in delta.entities {
            let Some(revision) = revision else { continue };
            let (old, room) = (self.record(id), max_memory.saturating_sub(world.scene.size()));
            let new = revision.apply(id, old.as_ref(), limits, &mut Allowance::new(room))?;
            let name = &new.entity.name;
            ensure!(new.entity.size() <= room, Limit, "the scene would pass max_memory ({max_memory} bytes)");
            ensure!(world.scene.find(name).is_none(), Damaged, "two entities are named {name}");
            if new.entity.parent != old.and_then(|old| old.entity.parent) {
                reparented.push(id);
            }
            // Whatever the delta says, an id that is in use must not be handed out again.
            world.last_id = world.last_id.max(id.0);
            world.put(id, Some(new));
        }
        check_ancestors(&world.scene, &reparented)?;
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

/// Refuses a cycle above any of these entities. No line of parents is walked twice, since a load can make one
/// as long as the scene.
fn check_ancestors(scene: &Scene, starts: &[EntityId]) -> Result<()> {
    let mut reached_from = HashMap::default();
    for &start in starts {
        for id in std::iter::successors(Some(start), |&id| scene.parent(id)) {
            if let Some(earlier) = reached_from.insert(id, start) {
                ensure!(earlier != start, Damaged, "entity {} is its own ancestor", scene.require(id)?.name);
                break;
            }
        }
    }
    Ok(())
}
