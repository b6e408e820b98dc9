//! The difference between two snapshots of a world, which is what the journal records. Work for a worker.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Account, Revision, World};
use crate::error::Result;
use crate::limits::{Allowance, Limits};
use crate::name::{EntityId, PlayerId};
use crate::scene::changed_keys;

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
    pub fn apply(&mut self, delta: Delta, limits: &Limits) -> Result<()> {
        let mut world = self.clone();
        (world.id, world.last_id) = (delta.id, delta.last_id);
        for (id, revision) in delta.entities {
            let old = world.put(id, None);
            let mut allowance = Allowance::new(limits.max_memory.saturating_sub(world.scene.weight()));
            let new = revision
                .map(|revision| revision.apply(id, old.as_ref(), limits, &mut allowance))
                .transpose()?;
            // Whatever the delta says, an id that is in use must not be handed out again.
            world.last_id = world.last_id.max(if new.is_some() { id.0 } else { 0 });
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
