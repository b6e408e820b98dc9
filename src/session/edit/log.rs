//! What an edit did, in the order in which it did it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::tracked;
use crate::access::{Claim, Record, World};
use crate::block::Frame;
use crate::name::{EntityId, Name};
use crate::scene::Write;
use crate::sync::Impact;

pub enum Change {
    Write {
        before: Write,
        after: Write,
    },
    /// With the entity's replica hash, which tells whether anyone has touched it since.
    Spawned(u128),
    Despawned(Record),
    /// A first key made the entity the editor's. This was its claim before.
    Claimed(Arc<Claim>),
}

#[derive(Default)]
pub struct Log {
    changes: Vec<(EntityId, Change)>,
    weight: u64,
    displaced: u64,
    entities: Option<Vec<EntityId>>,
}

impl Log {
    pub(super) fn new(mut changes: Vec<(EntityId, Change)>) -> Self {
        changes.shrink_to_fit();
        let (mut added, mut displaced) = (0, 0);
        for (_, change) in &changes {
            match change {
                Change::Write { before, after } => {
                    displaced += before.weight();
                    added += after.weight();
                }
                Change::Despawned(record) => displaced += record.weight(),
                Change::Spawned(_) | Change::Claimed(_) => added += size_of::<Change>() as u64,
            }
        }
        let entities = tracked(changes.iter().map(|(id, _)| *id));
        Self { changes, weight: added + displaced, displaced, entities }
    }

    pub fn changes(&self) -> &[(EntityId, Change)] {
        &self.changes
    }

    /// The bytes that this counts for under `max_memory`.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// The weight of what it took out of the scene, which an earlier snapshot may keep alive.
    pub fn displaced(&self) -> u64 {
        self.displaced
    }

    /// As [`tracked`] gives them.
    pub fn entities(&self) -> Option<Vec<EntityId>> {
        self.entities.clone()
    }

    /// Each key that was written or removed, with the number of its change, from the change numbered `from` on.
    pub fn places(&self, from: usize) -> impl Iterator<Item = (usize, EntityId, &Name, Frame)> {
        self.changes.iter().enumerate().skip(from).filter_map(|(at, (id, change))| match change {
            Change::Write { after, .. } => after.place().map(|(track, frame)| (at, *id, track, frame)),
            _ => None,
        })
    }

    /// One for each entity, ascending. `world` is as the edit left it.
    pub(super) fn impacts(&self, world: &World) -> Vec<Impact> {
        let mut impacts = BTreeMap::new();
        for run in self.changes.chunk_by(|a, b| a.0 == b.0) {
            let id = run[0].0;
            let impact = impacts.entry(id).or_insert_with(|| Impact::on(id));
            for (_, change) in run {
                match change {
                    Change::Write { after, .. } => match after.place() {
                        Some((track, frame)) => impact.touch(track, frame, frame),
                        None => impact.changed = true,
                    },
                    Change::Spawned(_) => match world.scene().get(id) {
                        Some(entity) => impact.spawn(entity),
                        None => impact.spawned = true,
                    },
                    Change::Despawned(_) => {
                        *impact = Impact { despawned: !impact.spawned, ..Impact::on(id) };
                    }
                    Change::Claimed(old) => {
                        if let Some(new) = world.claim(id) {
                            impact.compare_claims(old, new);
                        }
                    }
                }
            }
        }
        impacts.into_values().collect()
    }
}

/// Puts a world back as it was before these changes, which must be its latest.
pub(super) fn roll_back(world: &mut World, changes: Vec<(EntityId, Change)>) {
    for (id, change) in changes.into_iter().rev() {
        match change {
            Change::Write { before, .. } => _ = world.write(id, before),
            Change::Spawned(_) => _ = world.put(id, None),
            Change::Despawned(record) => _ = world.put(id, Some(record)),
            Change::Claimed(claim) => _ = world.put_claim(id, claim),
        }
    }
}
