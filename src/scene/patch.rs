//! A small difference between two versions of an entity, key by key.

use serde::{Deserialize, Serialize};

use super::{Entity, Track, Write};
use crate::error::{Result, error};
use crate::limits::Limits;

/// The writes that turn one version of an entity into another. For a new entity the first is its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Patch(Vec<Write>);

impl Patch {
    /// Gives up as soon as the patch would weigh more than `max_weight`, so the cost is bounded by that.
    pub fn between(old: Option<&Entity>, new: &Entity, max_weight: u64) -> Option<Self> {
        let (mut writes, mut room) = (Vec::new(), max_weight);
        let mut push = |write: Write| {
            room = room.checked_sub(write.weight())?;
            writes.push(write);
            Some(())
        };
        if old.is_none_or(|old| old.name != new.name) {
            push(Write::Name(new.name.clone()))?;
        }
        if old.and_then(|old| old.props.as_ref()) != new.props.as_ref() {
            push(Write::Props(new.props.clone()))?;
        }
        if old.and_then(|old| old.parent) != new.parent {
            push(Write::Parent(new.parent))?;
        }
        let blank = Track::default();
        let dropped = old.into_iter().flat_map(Entity::tracks).filter(|(name, _)| new.track(name).is_none());
        let dropped = dropped.map(|(name, _)| (name, &blank));
        for (name, track) in dropped.chain(new.tracks().iter().map(|(name, track)| (name, track))) {
            let old_track = old.and_then(|old| old.track(name)).unwrap_or(&blank);
            if old_track.blend != track.blend {
                push(Write::Blend(name.clone(), track.blend))?;
            }
            for (frame, _, key) in track.keys.changes_since(&old_track.keys) {
                push(Write::put(name, frame, key.cloned()))?;
            }
        }
        Some(Self(writes))
    }

    pub fn writes(&self) -> &[Write] {
        &self.0
    }

    pub fn apply(&self, old: Option<&Entity>, limits: &Limits) -> Result<Entity> {
        let mut entity = match (old, self.0.first()) {
            (Some(old), _) => old.clone(),
            (None, Some(Write::Name(name))) => Entity::new(name.clone()),
            (None, _) => return Err(error!(Damaged, "a change is for an entity that is not there")),
        };
        for write in &self.0 {
            write.check(limits)?;
            entity.write(write.clone());
        }
        entity.check_tracks(limits)?;
        Ok(entity)
    }
}
