//! What an edit did, in the order in which it did it.

use std::collections::BTreeSet;
use std::sync::Arc;

use smallvec::SmallVec;

use super::joint_undo::Shown;
use super::work::{Tracked, tracked};
use crate::document::Change;
use crate::document::access::{Claim, Record, World};
use crate::model::block::Frame;
use crate::model::scene::{Fingerprint, Write};
use crate::name::{EntityId, Name};
use crate::prefetch::prefetch_line;

/// What an entry takes besides what it took out of the scene.
const CHANGE_SIZE: u64 = 64;

/// The most entries of a log that are asked for before it is freed.
const MAX_PREFETCHED: usize = 32;

pub enum LogEntry {
    Write {
        /// The write that takes it back.
        before: Write,
        after: Fingerprint,
    },
    /// Follows as many writes as it has items, which were made together. Those to channel tracks have `Some`.
    Channels(Box<[Option<Shown>]>),
    /// With the entity's animation hash, which tells whether anyone has worked on it since.
    Spawned(u64),
    Despawned(Record),
    /// A first key made the entity the editor's. This was its claim before.
    Claimed(Arc<Claim>),
}

impl LogEntry {
    #[inline]
    fn displaced(&self) -> u64 {
        match self {
            Self::Write { before, .. } => before.size(),
            Self::Despawned(record) => record.size(),
            Self::Channels(shown) => size_of_val(&**shown) as u64,
            Self::Spawned(_) | Self::Claimed(_) => 0,
        }
    }

    #[inline]
    fn add_to(&self, change: &mut Change, world: &World, lists_tracks: bool) {
        let id = change.entity;
        match self {
            Self::Write { before, .. } => match before.place() {
                Some((track, frame)) if lists_tracks => change.touch(track, frame, frame),
                Some((_, frame)) => _ = change.widen(frame, frame),
                None => {
                    change.changed = true;
                    change.reparented |= matches!(before, Write::Parent(_));
                }
            },
            Self::Channels(_) => {}
            Self::Spawned(_) => match world.scene().get(id) {
                Some(entity) => change.spawn(entity),
                None => change.spawned = true,
            },
            Self::Despawned(_) => *change = Change { despawned: !change.spawned, ..Change::on(id) },
            Self::Claimed(old) => {
                if let Some(new) = world.claim(id) {
                    change.compare_claims(old, new);
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Log {
    entries: Vec<(EntityId, LogEntry)>,
    size: u64,
    displaced: u64,
    entities: Option<Tracked>,
}

impl Log {
    pub(super) fn new(mut entries: Vec<(EntityId, LogEntry)>) -> Self {
        entries.shrink_to_fit();
        let displaced = entries.iter().map(|(_, entry)| entry.displaced()).sum();
        let size = displaced + entries.len() as u64 * CHANGE_SIZE;
        let entities = tracked(entries.chunk_by(|a, b| a.0 == b.0).map(|run| run[0].0));
        Self { entries, size, displaced, entities }
    }

    /// Adds a write to an entity that it has already.
    pub(super) fn amend(&mut self, id: EntityId, before: Write, after: Fingerprint) {
        (self.size, self.displaced) =
            (self.size + before.size() + CHANGE_SIZE, self.displaced + before.size());
        self.entries.push((id, LogEntry::Write { before, after }));
    }

    pub fn entries(&self) -> &[(EntityId, LogEntry)] {
        &self.entries
    }

    /// The bytes that this counts for under `max_memory`.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The size of what it took out of the scene, which an earlier snapshot may keep alive.
    pub fn displaced(&self) -> u64 {
        self.displaced
    }

    /// As [`tracked`] gives them.
    pub fn entities(&self) -> Option<&[EntityId]> {
        self.entities.as_deref()
    }

    /// Each key that was written or removed, with the number of its entry, from the entry numbered `from` on.
    pub fn places(&self, from: usize) -> impl Iterator<Item = (usize, EntityId, &Name, Frame)> {
        self.entries.iter().enumerate().skip(from).filter_map(|(at, (id, entry))| match entry {
            LogEntry::Write { before, .. } => before.place().map(|(track, frame)| (at, *id, track, frame)),
            _ => None,
        })
    }

    /// One for each entity, ascending. `world` is as the edit left it.
    pub(super) fn changes(&self, world: &World, lists_tracks: bool) -> Vec<Change> {
        let mut runs: SmallVec<[_; 1]> = self.entries.chunk_by(|a, b| a.0 == b.0).collect();
        runs.sort_by_key(|run| run[0].0);
        let change = |runs: &[&[(EntityId, LogEntry)]]| {
            let mut change = Change::on(runs[0][0].0);
            for run in runs {
                run.iter().for_each(|(_, entry)| entry.add_to(&mut change, world, lists_tracks));
            }
            change.finish()
        };
        runs.chunk_by(|a, b| a[0].0 == b[0].0).map(change).collect()
    }
}

/// These ask for the memory that freeing a log will need. Each reads only what the one before has asked for.
impl Log {
    pub(super) fn prefetch(&self) {
        prefetch_line(&self.entries);
        prefetch_line(&self.size);
    }

    pub(super) fn prefetch_entries(&self) {
        self.entries.iter().take(MAX_PREFETCHED).for_each(prefetch_line);
    }

    pub(super) fn prefetch_values(&self) {
        for (_, entry) in self.entries.iter().take(MAX_PREFETCHED) {
            if let LogEntry::Write { before: Write::Key(_, key), .. } = entry {
                key.value.prefetch_header();
            }
        }
    }
}

/// Puts a world back as it was before these entries, which must be its latest.
pub(super) fn roll_back(world: &mut World, entries: Vec<(EntityId, LogEntry)>) {
    for (id, entry) in entries.into_iter().rev() {
        match entry {
            LogEntry::Write { before, .. } => _ = world.write(id, before),
            LogEntry::Channels(_) => {}
            LogEntry::Spawned(_) => _ = world.put(id, None),
            LogEntry::Despawned(record) => _ = world.put(id, Some(record)),
            LogEntry::Claimed(claim) => _ = world.put_claim(id, claim),
        }
    }
}

/// Whether these entries, which must be a world's latest, leave its scene as it was.
pub(super) fn cancel_out(world: &World, entries: &[(EntityId, LogEntry)]) -> bool {
    let (mut restored, mut fleeting) = (BTreeSet::new(), BTreeSet::new());
    entries.iter().all(|(id, entry)| match entry {
        _ if fleeting.contains(id) => true,
        LogEntry::Spawned(_) => world.claim(*id).is_none() && fleeting.insert(*id),
        LogEntry::Write { before, .. } => {
            // Only the first write to a cell knows what it held before the edit.
            let cell = (*id, before.cell());
            let is_as_before =
                || world.scene().get(*id).is_some_and(|entity| entity.read(&cell.1) == *before);
            restored.contains(&cell) || (is_as_before() && restored.insert(cell))
        }
        LogEntry::Channels(_) | LogEntry::Claimed(_) => true,
        LogEntry::Despawned(_) => false,
    })
}
