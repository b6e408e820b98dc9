//! What narrows a read.

use super::{EntityId, Frame, JointId, Name, PlayerId};
use crate::document::access::World;

/// Which entities to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct EntityFilter {
    /// Only this player's.
    pub owner: Option<PlayerId>,
    /// Only this entity's children.
    pub parent: Option<EntityId>,
    /// Only higher ids. For the next page, pass the last id of this one.
    pub after: EntityId,
    /// At most this many.
    pub limit: Option<usize>,
}

impl EntityFilter {
    /// Ascending.
    pub(super) fn apply(&self, world: &World) -> Vec<EntityId> {
        let (scene, limit) = (world.scene(), self.limit.unwrap_or(usize::MAX));
        match (self.parent, &self.owner) {
            (None, None) => scene.after(self.after).map(|(id, _)| id).take(limit).collect(),
            (None, Some(owner)) => world.owned_by(owner, self.after).take(limit).collect(),
            (Some(parent), _) if scene.get(parent).is_none() || self.after == EntityId(u64::MAX) => {
                Vec::new()
            }
            (Some(parent), _) => {
                let next = |after| self.next_child(world, parent, after);
                std::iter::successors(next(self.after), |&last| next(last)).take(limit).collect()
            }
        }
    }

    /// The children and the owner's entities each skip ahead to the other's next, so the shorter list sets the cost.
    fn next_child(&self, world: &World, parent: EntityId, mut after: EntityId) -> Option<EntityId> {
        let Some(owner) = &self.owner else { return world.scene().next_child(parent, after) };
        loop {
            let child = world.scene().next_child(parent, after)?;
            match world.owned_by(owner, EntityId(child.0 - 1)).next()? {
                owned if owned == child => return Some(child),
                owned => after = EntityId(owned.0 - 1),
            }
        }
    }
}

/// Which keys to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct KeyFilter {
    /// Only those on these tracks.
    pub tracks: Option<Vec<Name>>,
    /// Only these joints, and so only per-joint tracks.
    pub joints: Option<Vec<JointId>>,
    /// The first frame.
    pub from: Option<Frame>,
    /// The last frame.
    pub to: Option<Frame>,
    /// At frame `from`, only tracks that sort after this. For the next page, pass the last key's frame and track.
    pub after_track: Option<Name>,
    /// At most this many.
    pub limit: Option<usize>,
}

/// Whose event keys fire for a player, besides their own.
#[derive(Clone, Debug, Default)]
pub enum Trust {
    /// No one's.
    #[default]
    Nobody,
    /// These players'.
    Players(Vec<PlayerId>),
    /// Everyone's.
    Everyone,
}
