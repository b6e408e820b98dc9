//! Work on files that a server and a client both do. All of it is work for a worker.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use super::Contents;
use crate::document::access::{Actor, Right, World};
use crate::document::{HiddenEntities, Warnings};
use crate::error::{Error, Result, ensure};
use crate::formats::{self, Beside, Format, ReadOptions};
use crate::limits::Limits;
use crate::model::scene::Scene;
use crate::name::{EntityId, PlayerId};
use crate::progress::Progress;
use crate::store::{
    EntitySet, EventAuthors, HidingNotes, Opener, Provenance, SaveDir, SaveName, Saved, Saver, Stored,
};

/// The players from whom the host may be hiding things.
pub type Audience = Arc<[Actor]>;

/// The part of a world that goes into a file, and a warning if the host's hiding leaves something out.
pub fn select(world: &World, actor: &Actor, entities: Option<&[EntityId]>) -> Result<(Scene, Vec<String>)> {
    let all = world.scene();
    let mut ids = match entities {
        None if actor.visibility.is_none() || all.is_empty() => return Ok((all.clone(), Vec::new())),
        None => all.iter().map(|(id, _)| id).filter(|&id| has_right_to_save(world, actor, id)).collect(),
        Some(ids) => check_savable(world, actor, ids).map(|()| ids.to_vec())?,
    };
    let withheld = ids.extract_if(.., |id| world.permit(actor, *id).is_err()).count();
    ensure!(!ids.is_empty(), Empty, "there is nothing that {} may save", actor.name);
    let scene = match entities {
        None if ids.len() == all.len() => all.clone(),
        _ => ids.into_iter().map(|id| Ok((id, all.require(id)?.clone()))).collect::<Result<_>>()?,
    };
    let warning = match withheld {
        0 => None,
        1 => Some(format!("1 entity was left out, since the host hides it from {}", actor.name)),
        _ => {
            Some(format!("{withheld} entities were left out, since the host hides them from {}", actor.name))
        }
    };
    Ok((scene, warning.into_iter().collect()))
}

pub fn check_savable(world: &World, actor: &Actor, ids: &[EntityId]) -> Result<()> {
    ensure!(!ids.is_empty(), Empty, "the list of entities to save is empty");
    let mut barred = ids.iter().filter(|&&id| !has_right_to_save(world, actor, id));
    barred.try_for_each(|&id| world.permit(actor, id)?.require(Right::Save))
}

fn has_right_to_save(world: &World, actor: &Actor, id: EntityId) -> bool {
    world.claim(id).is_some_and(|claim| actor.may(Right::Save, claim))
}

/// The entities of `scene`, a part of `world`, that are hidden from anyone. They ascend.
pub fn hidden_ids(scene: &Scene, world: &World, audience: &[Actor]) -> Vec<EntityId> {
    let is_restricted = |id: &EntityId| world.claim(*id).is_some_and(|claim| claim.is_restricted());
    let mut ids: BTreeSet<_> = scene.iter().map(|(id, _)| id).filter(is_restricted).collect();
    for visibility in audience.iter().filter_map(|actor| actor.visibility.as_ref()) {
        ids.extend(visibility.hidden().filter(|&id| scene.get(id).is_some()));
    }
    ids.into_iter().collect()
}

/// What to record of a save of `scene`, which is a part of `world`.
pub fn provenance(scene: &Scene, world: &World, audience: &[Actor]) -> Provenance {
    let private = !hidden_ids(scene, world, audience).is_empty();
    let source = (!private).then(|| EntitySet::new(world.id, scene.iter().map(|(id, _)| id)));
    let (authors, hidden) = (EventAuthors::of(scene), HiddenEntities::of(scene, world));
    Provenance { private, source, authors, hidden, ..Provenance::default() }
}

/// The snapshots that a worker needs to do one player's work on files.
pub struct FileJob {
    /// An error if the session has no `dir`, which an import or an export can do without.
    pub save_dir: Result<Arc<SaveDir>>,
    /// As it was when the player asked.
    pub world: World,
    pub hiding: HidingNotes,
    pub actor: Actor,
    pub saver: Saver,
    pub limits: Limits,
    pub progress: Arc<Progress>,
}

impl FileJob {
    pub fn save_dir(&self) -> Result<&SaveDir> {
        self.save_dir.as_deref().map_err(Error::clone)
    }

    /// Who is asking, and what is hidden from them.
    pub fn opener(&self) -> Result<Opener> {
        let Self { world, actor, hiding, .. } = self;
        let privileged = actor.is_privileged();
        let hidden =
            if privileged { Vec::new() } else { self.save_dir()?.hidden_from(actor, world, hiding)? };
        Ok(Opener { player: actor.id.clone(), privileged, hidden })
    }

    pub fn read(&self, name: &SaveName) -> Result<Stored> {
        self.save_dir()?.read(name, &self.opener()?, self.limits.max_memory)
    }

    /// For the files that the one at `path` names. The player must be able to open those too.
    pub fn beside(&self, path: &str) -> Result<Beside> {
        let (save_dir, opener, path) = (self.save_dir.clone()?, self.opener()?, path.to_owned());
        let max_memory = self.limits.max_memory;
        Ok(Arc::new(move |relative| save_dir.read_beside(&path, relative, &opener, max_memory)))
    }

    /// `memory` is what the scene in a file may take.
    pub fn read_options(&self, memory: u64) -> ReadOptions {
        ReadOptions::new(self.saver.player.clone(), self.limits, memory)
    }

    /// A file of what [`select`] gives.
    pub fn render(&self, contents: &Contents) -> Result<(Bytes, Warnings)> {
        let (scene, mut warnings) = select(&self.world, &self.actor, contents.entities.as_deref())?;
        let Contents { format, precision, motion, .. } = contents;
        let file = formats::render_with(&scene, *format, *precision, motion, &self.progress)?;
        warnings.extend(file.warnings);
        Ok((file.pieces.concat().into(), Warnings(warnings)))
    }
}

/// An autosave or an exit save of `scene`, which is a part of `world`.
pub struct AutomaticSave<'a> {
    save_dir: &'a SaveDir,
    scene: &'a Scene,
    world: &'a World,
    pub provenance: Provenance,
}

impl<'a> AutomaticSave<'a> {
    pub fn new(save_dir: &'a SaveDir, scene: &'a Scene, world: &'a World, audience: &[Actor]) -> Self {
        Self { save_dir, scene, world, provenance: provenance(scene, world, audience) }
    }

    /// Has `store` put the file in its rotation, and makes a version of it.
    pub fn write(
        self,
        owner: Option<&PlayerId>,
        progress: &Progress,
        store: impl FnOnce((&[Bytes], Provenance)) -> Result<Saved>,
    ) -> Result<Saved> {
        let Self { save_dir, scene, world, provenance } = self;
        let file = formats::render(scene, Format::Native, None, progress)?;
        let saved = store((&file.pieces, provenance))?;
        save_dir.add_version(&saved, owner, &file.pieces, Some((scene, world)));
        Ok(saved)
    }
}
