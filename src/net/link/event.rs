//! The types that cross the hub's interface.

use bytes::Bytes;

use super::Rope;
use crate::error::{Error, Result};
use crate::name::{Name, PlayerId};
use crate::net::clock::Sample;

/// A client dials and a server answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Holds the scene.
    Server,
    /// Holds a replica of it.
    Client,
}

/// Streams arrive in order within a channel, and channels take turns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Channel {
    /// The host's. Its streams outlive a connection.
    User(Name),
    /// The session's. Its streams die with the connection, and a lite peer has none.
    System(u8),
}

/// Names an outgoing stream. A hub counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u64);

/// A message for the host to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transmit {
    pub peer: PlayerId,
    pub bytes: Vec<u8>,
    pub reliable: bool,
}

/// Something that happened on the link.
#[derive(Clone, Debug)]
pub enum HubEvent {
    /// On a server: a client said hello. Answer with `admit` or `reject`, now or much later.
    JoinRequest { peer: PlayerId, lite: bool },
    /// Messages can be sent, and arrive once and in order until `Down`.
    Up { peer: PlayerId, lite: bool },
    /// A connection, a request to join or an attempt to connect has ended. A client redials unless it is `fatal`.
    Down { peer: PlayerId, why: Error, fatal: bool },
    /// What the peer gave to `send`.
    Message { peer: PlayerId, bytes: Rope },
    /// What the peer gave to `send_datagram`. These may be lost, repeated or reordered.
    Datagram { peer: PlayerId, bytes: Bytes },
    /// A whole stream, or the piece of one that starts at `offset`. A relayed stream has an `origin`.
    Stream { peer: PlayerId, origin: Option<Name>, channel: Channel, data: Rope, offset: u64, total: u64 },
    /// At most one a tick for each transfer. An incoming one has no `stream`.
    Progress { stream: Option<StreamId>, peer: PlayerId, channel: Channel, done: u64, total: u64 },
    /// Once for each stream: its size when every target has verified it, or else the first failure.
    Sent { stream: StreamId, result: Result<u64> },
    /// The answer to a `ping`.
    Pong { peer: PlayerId, sample: Sample },
    /// Garbage, damage or an abandoned incoming stream. At most one a second for each peer.
    Fault { peer: PlayerId, error: Error },
}

/// Totals over all peers. Bytes are counted as the host sees them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LinkStats {
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub messages_sent: u64,
    pub messages_received: u64,
    /// Unacknowledged messages, and the whole of each unfinished stream, counted for each target.
    pub bytes_queued: u64,
}
