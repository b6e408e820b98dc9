//! A track: keys, and the way from one to the next.

use serde::{Deserialize, Serialize};

use crate::block::Keys;

/// How a track gets from key to key. Files and the wire carry the position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blend {
    #[default]
    Linear,
    /// Holds each key until the next.
    Step,
    /// A smooth curve through the keys, which overshoots none of them.
    Cubic,
    /// A key fires when the playhead crosses it, and is never held.
    Event,
}

impl Blend {
    pub const ALL: [Self; 4] = [Self::Linear, Self::Step, Self::Cubic, Self::Event];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Step => "step",
            Self::Cubic => "cubic",
            Self::Event => "event",
        }
    }
}

/// One animated property of an entity. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Track {
    pub blend: Blend,
    pub keys: Keys,
}

impl Track {
    /// A linear track with no keys says nothing, so an entity does not keep one.
    pub fn is_blank(&self) -> bool {
        self.blend == Blend::Linear && self.keys.is_empty()
    }
}

impl PartialEq for Track {
    fn eq(&self, other: &Self) -> bool {
        self.blend == other.blend && self.keys.summary() == other.keys.summary()
    }
}
