//! A track: keys, and the way from one to the next.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, ensure};
use crate::model::block::{Key, Keys};
use crate::model::value::Transform;
use crate::name::{PlayerId, named};

named! {
    /// How a track gets from key to key.
    #[derive(Default)]
    pub enum Blend {
        /// Numbers and vectors go straight, rotations take the shortest way, and everything else holds.
        #[default]
        Linear = (0, "linear"),
        /// Holds each key until the next.
        Step = (1, "step"),
        /// A smooth curve through the keys, which overshoots none of them.
        Cubic = (2, "cubic"),
        /// A key fires when the playhead crosses it, and is never held.
        Event = (3, "event"),
    }
}

/// All that a track has besides its keys.
///
/// It is stored as one number: the blend's, plus 4 if it loops and 8 if it is per-joint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct Settings {
    /// How it gets from key to key.
    pub blend: Blend,
    /// A cubic curve leaves the first key as it reaches the last.
    pub looped: bool,
    /// Each part of each joint blends between its own keys.
    pub per_joint: bool,
}

impl From<Blend> for Settings {
    fn from(blend: Blend) -> Self {
        Self { blend, ..Self::default() }
    }
}

impl From<Settings> for u32 {
    fn from(Settings { blend, looped, per_joint }: Settings) -> Self {
        blend as u32 | u32::from(looped) << 2 | u32::from(per_joint) << 3
    }
}

impl TryFrom<u32> for Settings {
    type Error = Error;

    fn try_from(bits: u32) -> Result<Self> {
        ensure!(bits < 16, Damaged, "a track has an unknown blend");
        Ok(Self { blend: Blend::ALL[bits as usize & 3], looped: bits & 4 != 0, per_joint: bits & 8 != 0 })
    }
}

/// One animated property of an entity: its [`Settings`] and its keys. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    pub blend: Blend,
    pub looped: bool,
    pub per_joint: bool,
    pub keys: Keys,
}

impl Track {
    pub fn new(settings: impl Into<Settings>, keys: Keys) -> Self {
        let Settings { blend, looped, per_joint } = settings.into();
        Self { blend, looped, per_joint, keys }
    }

    pub fn settings(&self) -> Settings {
        Settings { blend: self.blend, looped: self.looped, per_joint: self.per_joint }
    }

    /// A track with the default settings and no keys says nothing, so an entity does not keep one.
    pub fn is_blank(&self) -> bool {
        self.keys.is_empty() && self.settings() == Settings::default()
    }
}

impl PartialEq for Track {
    fn eq(&self, other: &Self) -> bool {
        self.settings() == other.settings() && self.keys.summary() == other.keys.summary()
    }
}

impl Track {
    /// One of its keys with a transform applied. An event that another player changes is no longer what its
    /// author wrote, so its author becomes unknown.
    pub fn transformed(&self, key: &Key, transform: &Transform, editor: &PlayerId) -> Key {
        let value = transform.apply(&key.value);
        let is_forged = self.blend == Blend::Event && key.author != *editor && value != key.value;
        Key { value, author: if is_forged { PlayerId::unknown() } else { key.author.clone() }, ..*key }
    }
}
