//! Which earlier entities those of a load stand for. Hiding one of them closes the saves of its original.

use std::collections::BTreeMap;

use crate::name::EntityId;

/// Consecutive ids that stand for consecutive ids: the first copy, the first original, and how many there are.
pub type CopyRun = (u64, u64, u64);

/// By the scene that the originals are of.
pub type CopyRuns = BTreeMap<u64, Vec<CopyRun>>;

#[derive(Debug, Default)]
pub struct Descent {
    /// The copies go by their ids in the file.
    added: CopyRuns,
    /// The copies are entities of the scene that take the file's keys.
    onto: CopyRuns,
}

impl Descent {
    /// For a whole scene that comes back under new ids.
    pub fn of_scene(scene: u64, last_id: u64) -> Self {
        Self { added: [(scene, vec![(1, 1, last_id)])].into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.onto.is_empty()
    }

    /// `id` is the copy's in the file, and `onto` is the entity that takes its keys, if one does.
    pub fn add(&mut self, id: EntityId, onto: Option<EntityId>, scene: u64, EntityId(original): EntityId) {
        let (runs, EntityId(copy)) = onto.map_or((&mut self.added, id), |onto| (&mut self.onto, onto));
        let runs = runs.entry(scene).or_default();
        match runs.last_mut() {
            Some((ours, theirs, count))
                if (*ours + *count, theirs.wrapping_add(*count)) == (copy, original) =>
            {
                *count += 1;
            }
            _ => runs.push((copy, original, 1)),
        }
    }

    /// With each copy's id in the scene, where the load's new entities took the ids above `id_base`.
    pub fn placed(&self, id_base: u64) -> CopyRuns {
        let mut placed = self.onto.clone();
        for (scene, runs) in &self.added {
            let moved = runs.iter().map(|&(copy, original, count)| (id_base + copy, original, count));
            placed.entry(*scene).or_default().extend(moved);
        }
        placed
    }
}
