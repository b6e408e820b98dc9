//! All the work that a client leaves to other threads, by what comes back.

use bytes::Bytes;

use crate::document::access::World;
use crate::error::Result;
use crate::net::link::Rope;
use crate::net::sync::{Arrival, LiveResult};
use crate::session::protocol::Down;
use crate::session::{Answer, Event, RequestId, StorageJob, TransferJob};

pub enum Finished {
    StreamAssembled(Result<Event>),
    Transfer(TransferJob),
    Storage(StorageJob),
    /// A long message from the server, after the number of its connection.
    Decoded(u64, Result<Box<Down>>),
    /// A large live state, likewise.
    Live(u64, Result<LiveResult>),
    /// An inventory or a list of blocks, after the number of its round of catching up.
    RoundMessage(u64, Result<Bytes>),
    /// After the round and the bundle's serial number.
    BundleUnpacked(u64, u64, Result<Vec<Arrival>>),
    BatchEncoded(RequestId, Result<Bytes>),
    ImportPacked(RequestId, Result<Rope>),
    /// The view for an autosave, after whether it has what is out of range.
    ViewCompleted(bool, World),
    Saved(RequestId, Result<Answer>),
}

impl From<TransferJob> for Finished {
    fn from(job: TransferJob) -> Self {
        Self::Transfer(job)
    }
}
