//! What a server and a client are both made of, and what a host says to either and hears back.
//!
//! Neither has a socket, clock, thread or callback. Time, bytes and commands go in. Messages, events and jobs for
//! other threads come out, through a [`Context`].

mod children;
pub mod command;
mod context;
mod delivery;
mod event;
pub mod files;
mod hook;
mod host_bytes;
mod job;
pub mod memory_budget;
pub mod options;
mod pending;
mod playback;
pub mod protocol;
mod saving;
mod storage;
mod streams;
mod tasks;
pub mod transfer;
mod versions;
mod view;
pub mod whole_view;

pub use self::children::ChildEvents;
pub use self::command::{Answer, Command, Contents, FileOp, RequestId, SaveOptions, SaveTo};
pub use self::context::Context;
pub use self::delivery::Delivery;
pub use self::event::{Activity, Event, EventKind, Events, ProgressReport};
pub use self::hook::{Hook, Question, Verdict};
pub use self::host_bytes::{BorrowScope, HostBytes};
pub use self::job::{Job, Queue};
pub use self::options::Options;
pub use self::pending::Pending;
pub use self::playback::Playback;
pub use self::saving::Saving;
pub use self::storage::{Storage, StorageJob};
pub use self::streams::Streams;
pub use self::tasks::Tasks;
pub use self::transfer::{SendOptions, TransferJob};
pub use self::versions::{ListedVersion, VersionFilter};
pub use self::view::{Profile, Roster, View};
pub use crate::setting::Setting;
