//! What a change did to an entity, and who made it: the stuff of events.

use serde::{Deserialize, Serialize};

use crate::document::Cause;
use crate::document::access::{Claim, Record};
use crate::model::block::Frame;
use crate::model::scene::{Entity, Track, visible_name};
use crate::name::{EntityId, Name, PlayerId};

/// A pose's tracks fit in a list of this length, which then need not grow.
const USUAL_TRACKS: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub entity: EntityId,
    pub spawned: bool,
    pub despawned: bool,
    /// The name, props, rig, parent or a track's settings.
    pub changed: bool,
    /// Whether the parent is among those. Only a server's own edits say.
    pub reparented: bool,
    /// The new owner, or the lack of one, if the entity changed hands.
    pub owner: Option<Option<PlayerId>>,
    /// The grants or rooms.
    pub access: bool,
    pub keys: Option<KeySpan>,
}

/// Where keys were written or removed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeySpan {
    /// Ascending.
    pub tracks: Vec<Name>,
    /// The first frame.
    pub from: Frame,
    /// The last frame.
    pub to: Frame,
}

impl Change {
    pub fn on(entity: EntityId) -> Self {
        Self { entity, ..Self::default() }
    }

    /// Costs as much as the two versions differ, or as the new one has tracks if there was none before.
    pub fn between(id: EntityId, old: Option<&Record>, new: Option<&Record>) -> Self {
        let mut change = Self::on(id);
        match (old, new) {
            (Some(old), Some(new)) => {
                change.compare_claims(&old.claim, &new.claim);
                change.compare(&old.entity, &new.entity);
            }
            (None, Some(new)) => change.spawn(&new.entity),
            (old, None) => change.despawned = old.is_some(),
        }
        change.finish()
    }

    pub fn spawn(&mut self, entity: &Entity) {
        self.spawned = true;
        for (name, track) in entity.tracks() {
            if let Some((from, to)) = track.keys.span() {
                self.touch(name, from, to);
            }
        }
    }

    pub fn compare_claims(&mut self, old: &Claim, new: &Claim) {
        if old.epoch != new.epoch {
            self.owner = Some(new.owner.clone());
        }
        self.access |= old.grants != new.grants || old.rooms != new.rooms;
    }

    fn compare(&mut self, old: &Entity, new: &Entity) {
        self.changed =
            (&old.name, &old.props, &old.rig, old.parent) != (&new.name, &new.props, &new.rig, new.parent);
        let blank = Track::default();
        let dropped = old.tracks().iter().filter(|(name, _)| new.track(name).is_none());
        for (name, _) in dropped.chain(new.tracks()) {
            let [before, after] = [old, new].map(|entity| entity.track(name).unwrap_or(&blank));
            self.changed |= before.settings() != after.settings();
            let mut frames = after.keys.changes_since(&before.keys).map(|(frame, ..)| frame);
            if let Some(first) = frames.next() {
                self.touch(name, first, frames.last().unwrap_or(first));
            }
        }
    }

    /// Call [`Self::finish`] after the last of these.
    #[inline]
    pub fn touch(&mut self, track: &Name, from: Frame, to: Frame) {
        let (span, visible) = (self.widen(from, to), visible_name(track));
        if span.tracks.is_empty() {
            span.tracks.reserve_exact(USUAL_TRACKS);
        }
        if span.tracks.last().is_none_or(|last| last.compare(visible).is_ne()) {
            span.tracks.push(if visible.len() == track.len() { track.clone() } else { track.visible() });
        }
    }

    /// As [`Self::touch`], without saying on which track.
    #[inline]
    pub(super) fn widen(&mut self, from: Frame, to: Frame) -> &mut KeySpan {
        let span = self.keys.get_or_insert_with(|| KeySpan { tracks: Vec::new(), from, to });
        (span.from, span.to) = (span.from.min(from), span.to.max(to));
        span
    }

    /// Puts the touched tracks in order, each once.
    pub fn finish(mut self) -> Self {
        if let Some(KeySpan { tracks, .. }) = &mut self.keys {
            tracks.sort_unstable();
            tracks.dedup();
        }
        self
    }
}

/// Who made a change, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    pub player: Option<PlayerId>,
    pub cause: Cause,
}

impl Attribution {
    pub const UNKNOWN: Self = Self::of(Cause::Sync);

    pub const fn of(cause: Cause) -> Self {
        Self { player: None, cause }
    }

    pub fn by(player: &PlayerId, cause: Cause) -> Self {
        Self { player: Some(player.clone()), cause }
    }
}

/// What can still be said of several changes to an entity that reach a peer as one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributions {
    pub keys: Option<Attribution>,
    /// The latest change to anything else.
    pub entity: Option<Attribution>,
}

impl Attributions {
    pub fn new(change: &Change, by: &Attribution) -> Self {
        let Change { spawned, despawned, changed, owner, access, .. } = change;
        let is_more_than_keys = *spawned || *despawned || *changed || owner.is_some() || *access;
        Self {
            keys: change.keys.is_some().then(|| by.clone()),
            entity: is_more_than_keys.then(|| by.clone()),
        }
    }

    pub fn add(&mut self, later: &Self) {
        if later.entity.is_some() {
            self.entity.clone_from(&later.entity);
        }
        match (&mut self.keys, &later.keys) {
            (Some(ours), Some(theirs)) if ours.player != theirs.player => *ours = Attribution::UNKNOWN,
            (Some(ours), Some(theirs)) if ours.cause != theirs.cause => ours.cause = Cause::Batch,
            (ours @ None, theirs) => ours.clone_from(theirs),
            _ => {}
        }
    }
}
