//! What is remembered of hidden entities, so that their saves do not give them away once they have left the scene,
//! or have been loaded again under new ids. `docs/journal-format.md` specifies the two files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::copies::{self, Copies};
use super::{EntitySet, SaveDir, SaveRecord};
use crate::document::Descent;
use crate::document::access::{Actor, World};
use crate::error::Result;
use crate::name::{EntityId, PlayerId};

const HIDDEN: &str = ".keystage/hidden.jsonl";
const COPIES: &str = ".keystage/copies.jsonl";
const TEMPORARY: &str = ".keystage/hidden.tmp";

/// So many of the latest lines stay whatever refers to them, since a session may still be writing a save of their scene.
const RECENT_SCENES: usize = 256;

/// Something that has happened in a scene, and bears on who may open saves.
#[derive(Clone)]
pub enum HidingNote {
    /// Whether an entity is now hidden from anyone, or was as it left the scene.
    Sight { scene: u64, id: EntityId, is_hidden: bool },
    /// A load has landed, and its new entities have the ids above `id_base`.
    Loaded { scene: u64, loader: PlayerId, descent: Arc<Descent>, id_base: u64 },
}

/// The notes that may not be on the disk yet, oldest first. A clone is a snapshot.
pub type HidingNotes = imbl::Vector<HidingNote>;

/// By scene. No set is empty.
type Hidden = BTreeMap<u64, EntitySet>;

impl SaveDir {
    /// The entities whose saves a player may not open: those of `world` that are hidden from them, those that were
    /// hidden from anyone as they left a scene, and the originals of both.
    pub fn hidden_from(&self, actor: &Actor, world: &World, notes: &HidingNotes) -> Result<Vec<EntitySet>> {
        let mut hidden = by_scene(self.read_lines(HIDDEN)?);
        apply(&mut hidden, notes);
        let has_left = |id: &EntityId| world.claim(*id).is_none();
        let is_hidden = |id: &EntityId| world.claim(*id).is_some_and(|claim| !actor.may_know(*id, claim));
        change(&mut hidden, world.id, |ids| {
            ids.retain(has_left);
            ids.extend(world.scene().iter().map(|(id, _)| id).filter(is_hidden));
        });
        if hidden.is_empty() {
            return Ok(Vec::new());
        }
        // The newest first, since an original may itself be a copy from an earlier load.
        for load in self.read_copies(notes)?.iter().rev() {
            for mut originals in hidden.get(&load.scene).map(|it| load.originals_of(it)).unwrap_or_default() {
                if originals.scene == world.id {
                    // An original that is still here is hidden or not in its own right.
                    originals = EntitySet::exact(world.id, originals.into_ids().filter(has_left));
                }
                if !originals.is_empty() {
                    let known = hidden.entry(originals.scene);
                    known.and_modify(|known| known.add(&originals)).or_insert(originals);
                }
            }
        }
        Ok(hidden.into_values().collect())
    }

    /// Makes notes durable. `present` is a world with all of its entities that are hidden from anyone, and overrules
    /// whatever is noted of the entities in it.
    pub fn write_hiding(&self, notes: &HidingNotes, present: Option<(&World, &[EntityId])>) -> Result<()> {
        let updated = || -> Result<Option<Vec<EntitySet>>> {
            let old: Vec<EntitySet> = self.read_lines(HIDDEN)?;
            let mut new = by_scene(old.clone());
            apply(&mut new, notes);
            if let Some((world, hidden)) = present {
                change(&mut new, world.id, |ids| {
                    ids.retain(|id| world.claim(*id).is_none());
                    ids.extend(hidden);
                });
            }
            // The lines that have changed go last.
            let mut lines = old.clone();
            lines.retain(|line| new.get(&line.scene) == Some(line) && new.remove(&line.scene).is_some());
            lines.extend(new.into_values());
            Ok((lines != old).then_some(lines))
        };
        let has_loads = notes.iter().any(|note| matches!(note, HidingNote::Loaded { .. }));
        // Mostly nothing has changed, and then there is no need to wait for the lock.
        if !has_loads && updated()?.is_none() {
            return Ok(());
        }
        let _lock = self.lock()?;
        if has_loads {
            self.write_lines(COPIES, copies::trimmed(self.read_copies(notes)?).iter())?;
        }
        updated()?.map_or(Ok(()), |lines| self.write_lines(HIDDEN, lines.iter()))
    }

    /// Forgets what was hidden in the earlier scenes that can no longer restrict any save or version.
    pub(super) fn prune_hidden(&self) -> Result<()> {
        if self.read_lines::<EntitySet>(HIDDEN)?.len() <= RECENT_SCENES {
            return Ok(());
        }
        let _lock = self.lock()?;
        let Some(needed) = self.scenes_referred_to()? else { return Ok(()) };
        let mut lines = self.read_lines::<EntitySet>(HIDDEN)?;
        let older = ..lines.len().saturating_sub(RECENT_SCENES);
        match lines.extract_if(older, |line| !needed.contains(&line.scene)).count() {
            0 => Ok(()),
            _ => self.write_lines(HIDDEN, lines.iter()),
        }
    }

    /// Those that a save or a version holds entities of, or that hold copies. `None` while any record cannot be read.
    fn scenes_referred_to(&self) -> Result<Option<BTreeSet<u64>>> {
        let (registry, mut history) = (self.registry()?, self.history());
        let versions = history.list(|_| true, None, usize::MAX)?;
        let Some(saves) = registry.all_records().filter(|_| history.unreadable().next().is_none()) else {
            return Ok(None);
        };
        let mut scenes =
            BTreeSet::from_iter(self.read_lines::<Copies>(COPIES)?.iter().map(|load| load.scene));
        saves.for_each(|save| scenes.extend(save.provenance.scenes()));
        versions.iter().for_each(|version| scenes.extend(SaveRecord::of(version).provenance.scenes()));
        Ok(Some(scenes))
    }

    /// Those on the disk, and then those of the notes.
    fn read_copies(&self, notes: &HidingNotes) -> Result<Vec<Copies>> {
        let mut loads = self.read_lines(COPIES)?;
        for note in notes {
            if let HidingNote::Loaded { scene, loader, descent, id_base } = note {
                let load = Copies::new(*scene, loader, descent.placed(*id_base));
                loads.retain(|written| *written != load);
                loads.push(load);
            }
        }
        Ok(loads)
    }

    fn read_lines<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let text = self.disk.read_list(path)?;
        Ok(text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The save folder must be locked.
    fn write_lines(&self, path: &str, lines: impl Iterator<Item = impl Serialize>) -> Result<()> {
        let line = |line| serde_json::to_string(&line).expect("a line is strings and numbers") + "\n";
        self.disk.stage(TEMPORARY, &[lines.map(line).collect::<String>().into()])?.commit(path)
    }
}

fn by_scene(lines: Vec<EntitySet>) -> Hidden {
    lines.into_iter().map(|set| (set.scene, set)).collect()
}

fn apply(hidden: &mut Hidden, notes: &HidingNotes) {
    let mut sights = BTreeMap::<u64, BTreeMap<EntityId, bool>>::new();
    for note in notes {
        if let HidingNote::Sight { scene, id, is_hidden } = *note {
            sights.entry(scene).or_default().insert(id, is_hidden);
        }
    }
    for (scene, latest) in sights {
        change(hidden, scene, |ids| {
            ids.retain(|id| !latest.contains_key(id));
            ids.extend(latest.iter().filter(|(_, is_hidden)| **is_hidden).map(|(id, _)| id));
        });
    }
}

fn change(hidden: &mut Hidden, scene: u64, change: impl FnOnce(&mut BTreeSet<EntityId>)) {
    let mut ids: BTreeSet<_> = hidden.remove(&scene).into_iter().flat_map(EntitySet::into_ids).collect();
    change(&mut ids);
    hidden.extend((!ids.is_empty()).then(|| (scene, EntitySet::exact(scene, ids.into_iter()))));
}
