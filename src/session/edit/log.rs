//! What an edit did, in the order in which it did it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::tracked;
use crate::access::{Claim, Record, World};
use crate::block::Frame;
use crate::name::{EntityId, Name};
use crate::scene::{Fingerprint, Write};
use crate::sync::Impact;

/// What a change weighs besides what it took out of the scene.
const CHANGE_WEIGHT: u64 = 64;

pub enum Change {
    Write {
        /// The write that takes it back.
        before: Write,
        after: Fingerprint,
    },
    /// With the entity's replica hash, which tells whether anyone has touched it since.
    Spawned(u64),
    Despawned(Record),
    /// A first key made the entity the editor's. This was its claim before.
    Claimed(Arc<Claim>),
}

impl Change {
    fn displaced(&self) -> u64 {
        match self {
            Self::Write { before, .. } => before.weight(),
            Self::Despawned(record) => record.weight(),
            Self::Spawned(_) | Self::Claimed(_) => 0,
        }
    }

    fn add_to(&self, impact: &mut Impact, world: &World) {
        let id = impact.entity;
        match self {
            Self::Write { before, .. } => match before.place() {
                Some((track, frame)) => impact.touch(track, frame, frame),
                None => impact.changed = true,
            },
            Self::Spawned(_) => match world.scene().get(id) {
                Some(entity) => impact.spawn(entity),
                None => impact.spawned = true,
            },
            Self::Despawned(_) => *impact = Impact { despawned: !impact.spawned, ..Impact::on(id) },
            Self::Claimed(old) => {
                if let Some(new) = world.claim(id) {
                    impact.compare_claims(old, new);
                }
            }
        }
    }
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
        let displaced = changes.iter().map(|(_, change)| change.displaced()).sum();
        let weight = displaced + changes.len() as u64 * CHANGE_WEIGHT;
        let entities = tracked(changes.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0));
        Self { changes, weight, displaced, entities }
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
            Change::Write { before, .. } => before.place().map(|(track, frame)| (at, *id, track, frame)),
            _ => None,
        })
    }

    /// One for each entity, ascending. `world` is as the edit left it.
    pub(super) fn impacts(&self, world: &World) -> Vec<Impact> {
        let mut runs: Vec<_> = self.changes.chunk_by(|a, b| a.0 == b.0).collect();
        runs.sort_by_key(|run| run[0].0);
        let impact = |runs: &[&[(EntityId, Change)]]| {
            let mut impact = Impact::on(runs[0][0].0);
            runs.iter().copied().flatten().for_each(|(_, change)| change.add_to(&mut impact, world));
            impact.finish()
        };
        runs.chunk_by(|a, b| a[0].0 == b[0].0).map(impact).collect()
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

/// Whether these changes, which must be a world's latest, leave its scene as it was.
pub(super) fn cancel_out(world: &World, changes: &[(EntityId, Change)]) -> bool {
    let (mut restored, mut fleeting) = (BTreeSet::new(), BTreeSet::new());
    changes.iter().all(|(id, change)| match change {
        _ if fleeting.contains(id) => true,
        Change::Spawned(_) => world.claim(*id).is_none() && fleeting.insert(*id),
        Change::Write { before, .. } => {
            // Only the first write to a cell knows what it held before the edit.
            let cell = (*id, before.cell());
            let is_as_before =
                || world.scene().get(*id).is_some_and(|entity| entity.read(&cell.1) == *before);
            restored.contains(&cell) || (is_as_before() && restored.insert(cell))
        }
        Change::Claimed(_) => true,
        Change::Despawned(_) => false,
    })
}
