//! Which of an entity's tracks may hold keys that their authors did not write.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Blend, Entity, is_channel_track};
use crate::name::Name;

/// A set of more names than this stands for every track, and grows no further.
const MAX_NAMES: usize = 4096;

/// A plain key belongs to whoever loaded or copied it, who may never have read it. The tracks that have had such keys
/// must not turn into events, since the keys would then fire for that player.
///
/// Only a server knows this. It is in no hash, file or message, and no undo takes it back.
#[derive(Clone, Debug, Default)]
pub struct Unvouched(Option<Arc<BTreeSet<Name>>>);

impl Unvouched {
    pub fn contains(&self, track: &Name) -> bool {
        self.0.as_ref().is_some_and(|names| names.len() > MAX_NAMES || names.contains(track))
    }

    /// `None` if it has them all already.
    pub fn with<'a>(&self, tracks: impl Iterator<Item = &'a Name>) -> Option<Self> {
        let mut new = tracks.filter(|track| !self.contains(track)).peekable();
        new.peek()?;
        let old = self.0.iter().flat_map(|names| names.iter().cloned());
        Some(Self(Some(Arc::new(old.chain(new.cloned()).take(MAX_NAMES + 1).collect()))))
    }

    /// Becomes the set of an entity's plain tracks. A run of entities with the same tracks share one set.
    pub fn reset_to(&mut self, entity: &Entity) -> Self {
        if !self.0.iter().flat_map(|names| names.iter()).eq(entity.plain_tracks()) {
            *self = Self::default().with(entity.plain_tracks()).unwrap_or_default();
        }
        self.clone()
    }
}

impl Entity {
    /// The tracks that could turn into events, ascending.
    pub fn plain_tracks(&self) -> impl Iterator<Item = &Name> {
        let plain = self.tracks().iter().filter(|(_, it)| it.blend != Blend::Event && !it.keys.is_empty());
        plain.map(|(name, _)| name).filter(|name| !is_channel_track(name))
    }
}
