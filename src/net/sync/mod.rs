//! Replication: what each peer holds, what it lacks, and how that is sent. `docs/wire-sync.md` specifies it.
//!
//! The server keeps a [`Mirror`] of each client's [`Replica`], and marks in it the entities that change. A mark
//! says only "look again", so a peer that falls behind has a dirty set and never a backlog. A small difference
//! goes at once as an [`Update`]. Anything else is packed by a worker into a [`Bundle`], which is also how a
//! join, a reconnect and a repair go, after the two sides have compared hashes.

mod compare;
mod dirty;
mod live;
mod mirror;
mod replica;
mod update;

pub use self::compare::{BlockLists, Holdings, Inventory};
pub use self::dirty::Dirty;
pub use self::live::{
    BadDatagram, Forgotten, Format, Grid, Inbox, Lapsed, Live, LiveResult, Motion, Outbox, Sample, Slot,
    StatePacket, StatePrecision, Subject,
};
pub use self::mirror::{Barrier, Mirror, SyncAction};
pub use self::replica::{Arrival, Replica};
pub use self::update::{Bundle, PendingUpdate, Update, UpdateCache};
