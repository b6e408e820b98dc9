//! The link: handshake, framing, pacing, credit and streams over a host's message channel.
//!
//! It knows bytes only, and has no clock, thread, socket or closure. [`Hub`] is the whole interface, and
//! `docs/wire-link.md` specifies the wire.

mod checksum;
mod connection;
mod context;
mod event;
mod fields;
mod handshake;
mod hub;
mod incoming;
mod lane;
mod options;
mod outgoing;
mod pacer;
mod packet;
mod peer;
mod ping;
mod record;
mod rope;
mod shedding;
#[cfg(test)]
mod tests;
mod text;
mod unread;

#[cfg(any(test, fuzzing))]
pub use checksum::Checksum;
pub use event::{Channel, HubEvent, LinkStats, Role, StreamId, Transmit};
pub use hub::Hub;
pub use options::{LinkOptions, StreamOptions};
pub use rope::Rope;
pub use unread::Unread;
