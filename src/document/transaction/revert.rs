//! Undo: takes a log's entries back, as far as nobody has changed the same things since.

use std::sync::Arc;

use super::Transaction;
use crate::document::access::{Permit, Record};
use crate::document::joint_undo::{self, Shown, Written};
use crate::document::{LogEntry, UndoStep};
use crate::error::Result;
use crate::model::scene::Write;
use crate::name::EntityId;

impl Transaction<'_> {
    pub(super) fn revert_step(
        &mut self,
        step: &UndoStep,
        is_wanted: impl Fn(EntityId) -> bool,
    ) -> Result<()> {
        let runs = step.logs().iter().flat_map(|log| log.entries().chunk_by(|a, b| a.0 == b.0)).rev();
        runs.filter(|run| is_wanted(run[0].0))
            .try_for_each(|run| self.within_limits(run[0].0, |t| t.revert_run(run)))
    }

    /// Takes back some entries of one entity, the last first.
    fn revert_run(&mut self, mut run: &[(EntityId, LogEntry)]) -> Result<()> {
        while let Some(((id, entry), earlier)) = run.split_last() {
            run = earlier;
            if let LogEntry::Channels(shown) = entry {
                let writes;
                (run, writes) = run.split_at(run.len() - shown.len());
                self.revert_channels(*id, writes, shown)?;
            } else {
                self.revert(*id, entry)?;
            }
        }
        Ok(())
    }

    fn revert_channels(
        &mut self,
        id: EntityId,
        writes: &[(EntityId, LogEntry)],
        shown: &[Option<Shown>],
    ) -> Result<()> {
        let Some(entity) = self.world.scene().get(id) else { return Ok(()) };
        let written = writes.iter().zip(shown).filter_map(|((_, entry), shown)| match entry {
            LogEntry::Write { before, after } => {
                Some(Written { undo: before, stored: *after, shown: shown.as_ref() })
            }
            _ => None,
        });
        let puts =
            joint_undo::revert(entity, &Vec::from_iter(written), &self.rules.actor.id, &mut self.fuel)?;
        self.put_keys(id, puts)
    }

    /// Takes one change back, unless something else has happened there since.
    fn revert(&mut self, id: EntityId, entry: &LogEntry) -> Result<()> {
        self.fuel.burn(1)?;
        let scene = self.world.scene();
        match (entry, scene.get(id)) {
            (LogEntry::Write { before, after }, Some(entity)) if entity.fingerprint(before) == *after => {
                if matches!(before, Write::Parent(Some(parent)) if scene.check_parent(id, *parent).is_err()) {
                    return Ok(());
                }
                match before {
                    Write::Rig(rig) => self.write_rig(id, rig.clone()),
                    _ => self.write(id, before.clone()),
                }
            }
            (LogEntry::Write { before, after }, Some(entity))
                if before.place().is_some_and(|(track, _)| entity.is_per_joint(track)) =>
            {
                let puts =
                    joint_undo::revert_pose(entity, before, *after, &self.rules.actor.id, &mut self.fuel)?;
                self.put_keys(id, puts)
            }
            (LogEntry::Spawned(hash), Some(entity)) if entity.animation_hash() as u64 == *hash => {
                self.despawn(id)
            }
            (LogEntry::Despawned(Record { entity, claim }), None) => {
                Permit { actor: &self.rules.actor, entity, claim }.require_to_despawn()?;
                let mut entity = entity.clone();
                // Its children kept their ties while it was gone, and one may now be above its parent.
                if entity.parent.is_some_and(|parent| {
                    scene.get(parent).is_some() && scene.check_parent(id, parent).is_err()
                }) {
                    Arc::make_mut(&mut entity).parent = None;
                }
                self.insert(id, entity, claim.clone())
            }
            _ => Ok(()),
        }
    }
}
