//! Live state: latest-wins values, sent as differences and drawn smoothly. `docs/wire-sync.md` specifies the bytes.
//!
//! A state is rounded to a [`Grid`] once, by its first sender, and all that follows is lossless, so no error can build
//! up. Each connection has an [`Outbox`] and an [`Inbox`] at either end. The outbox sends each changed state as its
//! difference from what earlier ones predict, using only *baselines*: states that the inbox has acknowledged. The two
//! know nothing of entities or authority. Whoever owns the [`Slot`] decides whether a state that has arrived counts.
//!
//! What does not depend on the peer is done once, in the slot's `Versions`: the rounding, the keeping of earlier states,
//! and the coding for each choice of baselines. An outbox has only the numbers of the versions that its peer has.

mod baseline;
mod codec;
mod datagram;
mod delay;
mod flights;
mod grid;
mod history;
mod inbox;
mod lapsed;
mod large;
mod outbox;
mod outgoing;
mod packet;
mod predict;
mod rows;
mod sample;
mod slot;
mod smoother;
mod split;
#[cfg(test)]
mod tests;
mod versions;

use serde::{Deserialize, Serialize};

pub use self::grid::{Grid, StatePrecision};
pub use self::inbox::{BadDatagram, Inbox};
pub use self::lapsed::Lapsed;
pub use self::large::LiveResult;
pub use self::outbox::{Forgotten, Outbox};
pub use self::packet::StatePacket;
pub use self::sample::{Format, Sample};
pub use self::slot::{Live, Motion, Slot};
use crate::name::EntityId;

/// What a live value belongs to: an entity, or a player's presence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject(u64);

impl Subject {
    /// What a client calls its own presence.
    pub const OWN_PRESENCE: Self = Self::presence(0);

    /// Presences lie above every entity's id.
    pub const fn presence(number: u64) -> Self {
        Self((1 << 53) + number)
    }

    pub fn entity(self) -> Option<EntityId> {
        (self < Self::OWN_PRESENCE).then_some(EntityId(self.0))
    }
}

impl From<EntityId> for Subject {
    fn from(EntityId(id): EntityId) -> Self {
        Self(id)
    }
}
