//! Decides which entities of a load stand for the ones that were saved.
//!
//! A player who brings back their own work and hides it expects its saves to be restricted. One who loads another's must gain
//! no say over that player's files.

use crate::document::{Descent, Load};
use crate::name::{EntityId, PlayerId};
use crate::session::files::FileJob;
use crate::store::SaveName;

/// The save or the version that a load is from.
pub struct Ancestor {
    pub save: Option<SaveName>,
    /// The version that is loaded, or `u64::MAX` for a file.
    pub version: u64,
    pub owner: Option<PlayerId>,
    pub identity: u64,
}

pub fn descent(job: &FileJob, load: &Load, from: &Ancestor) -> Descent {
    let FileJob { world, actor, .. } = job;
    let is_own_file = from.owner.as_ref() == Some(&actor.id);
    let restores_all = actor.is_privileged() && (is_own_file || from.owner.is_none());
    let is_anothers = |id: EntityId| {
        !restores_all && world.claim(id).and_then(|it| it.owner.as_ref()).is_some_and(|it| *it != actor.id)
    };
    let (save, owner) =
        ((from.save.as_ref(), from.identity, from.version), (!restores_all).then_some(&actor.id));
    // A save must load even if the history is damaged.
    let origins = job.save_dir().and_then(|it| it.origins(save, &load.scene, owner)).unwrap_or_default();
    let mut descent = Descent::default();
    for (id, entity) in load.scene.iter() {
        let onto = load.onto.get(&id).copied();
        if onto.is_some_and(is_anothers) {
            continue;
        }
        if let Some(&(scene, original)) = origins.get(&entity.name)
            && !(scene == world.id && is_anothers(original))
        {
            descent.add(id, onto, scene, original);
        }
        if is_own_file {
            descent.add(id, onto, from.identity, id);
        }
    }
    descent
}
