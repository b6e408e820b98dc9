//! What the two ends of a transfer say. `docs/wire-files.md` specifies it.
//!
//! A failure travels as a code with no text, so that nothing about one end's disk can reach the other.

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error};
use crate::net::link::Channel;
use crate::store::exchange::{Offer, PIECE_BYTES, Request, Supply};
use crate::wire::numbered;

/// Each stream on these channels is one message: the number of an attempt, and a [`FromSender`] or a [`FromReceiver`].
pub const FROM_SENDER: Channel = Channel::System(2);
pub const FROM_RECEIVER: Channel = Channel::System(3);

pub const MAX_MESSAGE: usize = PIECE_BYTES as usize + 64;

numbered! {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    pub enum FromSender {
        /// Begins an attempt, in place of any earlier one.
        Offer(Offer) = 0,
        /// Answers the oldest request.
        Supply(Supply) = 1,
        Abort(Code) = 2,
    }
}

numbered! {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    pub enum FromReceiver {
        Request(Request) = 0,
        /// Also shows that a receiver with a slow disk is still at work.
        Progress(Option<Tally>) = 1,
        /// The file is on the disk, under its name.
        Whole { spared: u64 } = 2,
        Refuse(Code) = 3,
        /// Ends the attempt, and asks for another.
        Again = 4,
    }
}

/// How many of a file's bytes the receiver has, and how many of those it had without their travelling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub done: u64,
    pub spared: u64,
}

/// What a sender makes of [`FromReceiver::Refuse`].
pub fn refusal(code: Code) -> Error {
    let message = match code {
        Code::Denied => "the receiver does not accept files",
        Code::Limit => "the file does not fit within the receiver's max_bytes, or that folder has too many",
        Code::Quota => {
            "the file and the player's other uploads are more than the server's player_quota, or too many"
        }
        Code::DiskFull => "the receiver's disk is full",
        Code::ReadOnly => "the receiver's disk is read-only",
        Code::Exists | Code::BadName => "the receiver cannot keep a file under that name",
        Code::Busy => "another session is using the receiver's folder",
        Code::Damaged => "what arrived does not match the file's hash: it was changed or damaged on the way",
        Code::Timeout => "the receiver has waited too long for the file",
        Code::Cancelled => "the receiver has stopped taking the file",
        _ => return Error::new(Code::Io, "the receiver's disk has failed"),
    };
    Error::new(code, message)
}

/// What a receiver makes of [`FromSender::Abort`].
pub fn abort_reason(code: Code) -> Error {
    let message = match code {
        Code::Cancelled => "the sender has cancelled it",
        Code::Conflict => "it changed while it was being sent",
        Code::Timeout => "the sender has waited too long",
        _ => return Error::new(Code::Io, "the sender cannot go on"),
    };
    Error::new(code, message)
}
