//! What an edit is to do, and about how much work that is.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Cause, Direction, KeptDeletion, Load, Op, Step, UndoStep, transaction};
use crate::name::EntityId;

/// An edit of more entities than this is not tracked entity by entity.
pub const MAX_TRACKED: usize = 256;

/// A batch that spells out more than about this many keys is a long edit.
const MAX_BATCH_FUEL: u64 = 4096;

/// What [`tracked`] gives, for a step of undo to keep. Most edits are of one entity.
pub(super) type Tracked = SmallVec<[EntityId; 2]>;

/// What an edit is to do.
pub enum Work {
    Steps(Vec<Step>),
    Revert(Direction, Arc<UndoStep>),
    /// Reverts what another player's step did to the entities that it deleted keys from.
    TakeBack(Arc<KeptDeletion>),
    Load(Box<Load>),
}

impl Work {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Steps(steps) => match steps.as_slice() {
                [step] => step.op.cause(),
                _ => Cause::Batch,
            },
            Self::Revert(Direction::Undo, _) | Self::TakeBack(_) => Cause::Undo,
            Self::Revert(Direction::Redo, _) => Cause::Redo,
            Self::Load(load) if load.claims.is_some() => Cause::Recover,
            Self::Load(_) => Cause::Load,
        }
    }

    /// Whether it could add an entity, or change one's props or parent.
    pub fn may_spawn(&self) -> bool {
        let spawns = |step: &Step| matches!(step.op, Op::Spawn(_) | Op::SetProps(_) | Op::SetParent(_));
        if let Self::Steps(steps) = self { steps.iter().any(spawns) } else { true }
    }

    /// The least fuel that this takes.
    pub fn least_fuel(&self) -> u64 {
        match self {
            Self::Steps(steps) => steps.len() as u64,
            Self::Revert(_, step) => step.entries(),
            Self::TakeBack(kept) => kept.step.entries(),
            Self::Load(load) => {
                let spawned = load.scene.len().saturating_sub(load.onto.len());
                load.scene.len() as u64 + spawned as u64 * transaction::ENTITY_FUEL
            }
        }
    }
}

/// The fuel that the steps' own size pays for, when a caller has spelled them out. `None` for a long batch, which
/// was gathered over many calls and is too much for any one call or tick.
pub fn argument_fuel(steps: &[Step]) -> Option<u64> {
    let fuel = |step: &Step| match &step.op {
        Op::SetKeys { values, .. } => 1 + values.len() as u64,
        _ => transaction::ENTITY_FUEL + 1,
    };
    match steps {
        [step] => Some(fuel(step)),
        _ => {
            steps.iter().try_fold(0, |sum, step| Some(sum + fuel(step)).filter(|&sum| sum <= MAX_BATCH_FUEL))
        }
    }
}

/// The ids, each once and ascending, unless there are more than [`MAX_TRACKED`].
pub fn tracked<T: FromIterator<EntityId>>(ids: impl IntoIterator<Item = EntityId>) -> Option<T> {
    let mut distinct = Tracked::new();
    for id in ids {
        if let Err(at) = distinct.binary_search(&id) {
            (distinct.len() < MAX_TRACKED).then(|| distinct.insert(at, id))?;
        }
    }
    Some(distinct.into_iter().collect())
}
