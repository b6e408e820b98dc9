//! What is remembered of hidden entities once they have left the scene, so that their saves do not give them away.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Source, Vault};
use crate::access::{Viewers, World};
use crate::error::{Code, Result};
use crate::name::{EntityId, Name, PlayerId};
use crate::scene::Scene;

const PATH: &str = ".keystage/hidden.jsonl";
const TEMPORARY: &str = ".keystage/hidden.tmp";
const MAX_BYTES: u64 = 256 << 20;

/// With more hidden entities than this in a save, all those that are not listed load hidden from everyone.
const MAX_LISTED: usize = 4096;

/// No entity has this name. Its entry stands for those that have none.
const THE_REST: &str = "";

/// For each of a save's entities that a grant hid, by name: who could view it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HiddenEntities(BTreeMap<String, BTreeMap<String, bool>>);

impl HiddenEntities {
    /// `scene` is a part of `world`.
    pub fn of(scene: &Scene, world: &World) -> Self {
        let mut hidden = Self::default();
        for (id, entity) in scene.iter() {
            if let Some(viewers) = world.claim(id).and_then(|claim| claim.viewers()) {
                hidden.add(&entity.name, viewers.iter().map(|(id, may)| (str::to_owned(id), *may)).collect());
            }
        }
        hidden
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes on the entries of an earlier save whose entities `newer` does not replace.
    pub fn include(&mut self, earlier: &Self, newer: &Scene) {
        let is_kept = |name: &str| !Name::new(name).is_ok_and(|name| newer.find(&name).is_some());
        earlier
            .0
            .iter()
            .filter(|(name, _)| is_kept(name))
            .for_each(|(name, rule)| self.add(name, rule.clone()));
    }

    pub fn viewers(&self, entity: &Name) -> Option<Viewers> {
        let rule = self.0.get(&**entity).or(self.0.get(THE_REST))?;
        Some(rule.iter().filter_map(|(id, may)| Some((PlayerId::new(id).ok()?, *may))).collect())
    }

    fn add(&mut self, entity: &str, rule: BTreeMap<String, bool>) {
        match self.0.len() {
            ..MAX_LISTED => self.0.insert(entity.to_owned(), rule),
            _ => self.0.insert(THE_REST.to_owned(), [(PlayerId::EVERYONE.to_owned(), false)].into()),
        };
    }
}

impl Vault {
    /// The entities of each scene that were hidden from somebody when they were last saved automatically.
    pub fn formerly_hidden(&self) -> Result<Vec<Source>> {
        let text = match self.disk.read(PATH, MAX_BYTES) {
            Err(missing) if missing.code == Code::NotFound => return Ok(Vec::new()),
            text => text?,
        };
        Ok(text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// Notes that of the entities in `saved`, a part of the scene `scene`, just these are hidden. They ascend.
    pub fn note_hidden(&self, scene: u64, saved: &Scene, hidden: &[EntityId]) -> Result<()> {
        let updated = |mut all: Vec<Source>| {
            let old: Vec<_> = all.extract_if(.., |it| it.scene == scene).flat_map(Source::into_ids).collect();
            let mut new: Vec<_> =
                old.iter().filter(|id| saved.get(**id).is_none()).chain(hidden).copied().collect();
            new.sort_unstable();
            all.extend((!new.is_empty()).then(|| Source::exact(scene, new.iter().copied())));
            (new != old).then_some(all)
        };
        // Mostly nothing has changed, and then there is no need to wait for a turn.
        if updated(self.formerly_hidden()?).is_none() {
            return Ok(());
        }
        let _turn = self.take_turn()?;
        let Some(all) = updated(self.formerly_hidden()?) else { return Ok(()) };
        let line = |source| serde_json::to_string(source).expect("a source is numbers") + "\n";
        self.disk.stage(TEMPORARY, &[all.iter().map(line).collect::<String>().into()])?.commit(PATH)
    }
}
