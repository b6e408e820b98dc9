//! A world from the journal, made ready to enter a document.

use super::access::World;
use super::{Attribution, Cause, Change, ChangeSet, Load, Warnings, vouching};
use crate::trash::Trash;

/// A recovered world, with the change set that it comes to in an empty document.
pub struct Restored {
    pub(super) world: World,
    pub(super) changes: ChangeSet,
}

impl Restored {
    /// Work for a worker.
    pub fn new(mut world: World, warnings: Vec<String>) -> Self {
        vouching::mark_all(&mut world);
        let spawn = |(id, _)| Change::between(id, None, world.record(id).as_ref());
        let mut changes =
            ChangeSet::new(world.scene().iter().map(spawn).collect(), Attribution::of(Cause::Recover));
        let names = world.scene().iter().map(|(id, entity)| (entity.name.clone(), id)).collect();
        changes.loaded = Some((names, Warnings(warnings)));
        Self { world, changes }
    }

    /// For a document that is not empty, which the world then joins under new ids.
    pub fn into_load(mut self, trash: &mut Trash) -> Load {
        let warnings = self.changes.loaded.as_mut().map(|(_, Warnings(warnings))| std::mem::take(warnings));
        trash.discard(self.changes);
        Load { warnings: warnings.unwrap_or_default(), ..Load::recovered(self.world) }
    }
}
