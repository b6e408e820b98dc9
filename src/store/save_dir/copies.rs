//! Which earlier entities a loaded one stands for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{EntitySet, SaveDir, SaveRecord};
use crate::document::CopyRuns;
use crate::error::Result;
use crate::model::scene::Scene;
use crate::name::{Name, PlayerId};
use crate::store::SaveName;
use crate::store::history::{Origin, Version};

/// The most runs of ids that are remembered. Each load counts for [`LOAD_CHARGE`] more.
const MAX_RUNS: usize = 1 << 20;
const LOAD_CHARGE: usize = 16;

/// How many of a save's versions are searched for the origins of what appends have kept.
const MAX_APPENDS: usize = 64;

/// The entities of one load that stand for earlier ones.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Copies {
    pub scene: u64,
    loader: String,
    of: CopyRuns,
}

impl Copies {
    pub fn new(scene: u64, loader: &PlayerId, of: CopyRuns) -> Self {
        Self { scene, loader: str::to_owned(loader), of }
    }

    /// For each scene, the originals of those copies that are among `entities`.
    pub fn originals_of(&self, entities: &EntitySet) -> Vec<EntitySet> {
        let ranges = |&(copy, original, count): &(u64, u64, u64)| {
            let moved = move |id: u64| original.saturating_add(id - copy);
            let found = entities.within(copy..copy.saturating_add(count));
            found.map(move |(first, last)| (moved(first), moved(last)))
        };
        let of_scene = |(scene, runs): (&u64, &Vec<_>)| {
            EntitySet::of_ranges(*scene, runs.iter().flat_map(ranges).collect())
        };
        self.of.iter().map(of_scene).collect()
    }

    fn size(&self) -> usize {
        LOAD_CHARGE + self.of.values().map(Vec::len).sum::<usize>()
    }
}

/// Forgets the oldest loads of whoever takes the most room, so that no player can push out another's.
pub(super) fn trimmed(mut loads: Vec<Copies>) -> Vec<Copies> {
    let mut used = BTreeMap::<String, usize>::new();
    loads.iter().for_each(|load| *used.entry(load.loader.clone()).or_default() += load.size());
    while used.values().sum::<usize>() > MAX_RUNS
        && let Some((loader, size)) = used.iter_mut().max_by_key(|(_, size)| **size)
        && let Some(oldest) = loads.iter().position(|load| load.loader == *loader)
    {
        *size -= loads.remove(oldest).size();
    }
    loads
}

impl SaveDir {
    /// Where the entities of a loaded `scene` lived when they were saved, by name, as far as the history knows. The
    /// save goes by its name and its identity, as it was at version `up_to`.
    ///
    /// With an `owner`, only that player's entities are given.
    pub fn origins(
        &self,
        (save, identity, up_to): (Option<&SaveName>, u64, u64),
        scene: &Scene,
        owner: Option<&PlayerId>,
    ) -> Result<BTreeMap<Name, Origin>> {
        let is_of_save = |version: &Version| {
            version.number <= up_to
                && save.map_or(version.number == up_to, |save| version.is_of(save))
                && SaveRecord::identified(version).provenance.identity == Some(identity)
        };
        let (mut history, mut found) = (self.history(), BTreeMap::new());
        // A version does not know the origin of an entity that an append kept, but an earlier one does.
        for version in history.list(is_of_save, None, MAX_APPENDS)? {
            for (name, origin) in history.origins(&version, owner)? {
                if scene.find(&name).is_some() {
                    found.entry(name).or_insert(origin);
                }
            }
            if found.len() == scene.len() {
                break;
            }
        }
        Ok(found.into_iter().filter_map(|(name, origin)| Some((name, origin?))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_loads_pushes_out_only_its_own_oldest() {
        let load = |loader: &str, scene, runs| {
            Copies::new(scene, &PlayerId::new(loader).unwrap(), [(0, vec![(1, 1, 1); runs])].into())
        };
        let flood = (2..6).map(|scene| load("eve", scene, MAX_RUNS / 3));
        let kept = trimmed([load("ada", 1, 1)].into_iter().chain(flood).collect());
        assert_eq!(Vec::from_iter(kept.iter().map(|load| load.scene)), [1, 4, 5]);
    }
}
