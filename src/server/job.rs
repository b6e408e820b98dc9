//! All the work that a server leaves to other threads, by what comes back.

use bytes::Bytes;

use super::message::Message;
use super::request::{Origin, Request};
use crate::document::{Draft, Restored, Warnings};
use crate::error::Result;
use crate::model::scene::Scene;
use crate::name::PlayerId;
use crate::net::link::Rope;
use crate::net::sync::{Holdings, LiveResult};
use crate::session::{Answer, Event, FileOp, RequestId, StorageJob, TransferJob};
use crate::store::journal::Run;
use crate::store::{Previous, SaveName, Saved};

pub type Context = crate::session::Context<Finished>;

pub enum Finished {
    StreamAssembled(Result<Event>),
    Transfer(TransferJob),
    Storage(StorageJob),
    /// A long edit, by its origin's `order`.
    Drafted(u64, Result<Box<Draft>>),
    /// A client's long messages.
    Decoded(Connection, Result<Vec<Result<Message>>>),
    Replication(Round, Result<Replication>),
    /// A large live state. It is of use for as long as the round's connection lasts.
    Live(Round, Result<LiveResult>),

    /// Work on files that needs nothing more from the server.
    Task(Origin, Result<Answer>),
    /// A file has been read, and is ready to land as an edit.
    Read(Origin, Result<Request>),
    /// The name that a version was saved under, which `can_load` is asked with.
    VersionName(Origin, Box<FileOp>, Result<Option<SaveName>>),
    /// A save for a player's own disk, under this path.
    SaveForPlayer(Origin, String, Result<(Bytes, Warnings)>),
    /// A task's answer, packed for a client, and whether it is a load's.
    AnswerForClient(Origin, bool, Result<Bytes>),
    AutosaveForPlayer(PlayerId, Result<(Bytes, Warnings)>),
    /// With the departure that it is for, unless the session is closing.
    ExitSaved(RequestId, Option<Absence>, Result<Option<(Saved, Scene)>>),
    EarlierRunsArchived(Result<()>),
    OwnRunArchived(RequestId),
    Hiding(HidingWritten),

    JournalOpened(Result<(Previous, Option<Run>)>),
    /// How the recording went, and whether the journal's file had vanished.
    Journalled(Result<(Result<()>, bool)>),
    JournalClosed(RequestId, Result<Option<Run>>),
    /// A crashed run, and whether another waits behind it.
    Recovered(Origin, Result<(Box<Restored>, bool)>),
    RecoveryConfirmed,
    RecoveryDismissed(RequestId, Result<Previous>),
}

impl From<TransferJob> for Finished {
    fn from(job: TransferJob) -> Self {
        Self::Transfer(job)
    }
}

/// One connection of a player's native client.
#[derive(Clone)]
pub struct Connection {
    pub player: PlayerId,
    pub serial: u64,
    /// The id of the world that it was made to.
    pub scene: u64,
    /// The number by which the client knows itself, once it has said hello.
    pub client: Option<u64>,
}

/// One round of a client's catching up. What a worker makes for it is of no use once the round is over.
#[derive(Clone, PartialEq)]
pub struct Round {
    pub player: PlayerId,
    pub connection: u64,
    pub number: u64,
}

impl Default for Round {
    fn default() -> Self {
        Self { player: PlayerId::unknown(), connection: 0, number: 0 }
    }
}

pub enum Replication {
    /// What the replica holds, as far as is known, and the question that is still to be put to the client.
    Compared(Box<Holdings>, Option<Bytes>),
    /// A bundle, with its serial number.
    Packed(u64, Rope),
}

/// One write of the notes on hidden entities.
pub struct HidingWritten {
    /// How many notes there had been when it began.
    pub count: u64,
    /// The task that makes a close wait for it.
    pub task: Option<RequestId>,
    pub result: Result<()>,
}

/// One time that a player has left.
pub struct Absence {
    pub owner: PlayerId,
    pub serial: u64,
    /// Whether their entities are waiting for this save before they are freed.
    pub is_before_freeing: bool,
}
