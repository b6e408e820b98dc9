//! The disk's part in sending a file: a [`Source`] at one end, and an [`Intake`] into an [`Inbox`] at the other.
//!
//! The receiver leads. It makes [`Request`]s, and the sender answers each with one [`Supply`]. No call reads or
//! writes much more than [`STEP_BYTES`], so that many transfers can take turns on one worker.

mod assembly;
mod chunks;
mod inbox;
mod intake;
mod name;
mod piece;
mod plan;
mod source;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::chunks::Chunk;
pub(super) use self::inbox::is_inbox;
pub use self::inbox::{Claims, Inbox};
pub use self::intake::{Intake, IntakeOptions, Status};
pub use self::name::FileName;
pub use self::piece::{Piece, PieceCache};
pub use self::source::{Indexing, Source};
use super::history::Hash;
use crate::wire::{list, numbered};

/// The most bytes of a file that one request asks for.
pub const PIECE_BYTES: u64 = 128 << 10;

/// The bounds of [`pieces_in_flight`]. No receiver leaves more than the most requests unanswered.
pub const MIN_REQUESTS: usize = 4;
pub const MAX_REQUESTS: usize = 32;

/// The most chunks in one page of a file's list.
pub const PAGE_CHUNKS: usize = 1024;

/// The most ranges in one request.
const MAX_RANGES: usize = 256;

/// A call returns once it has read or written this much.
const STEP_BYTES: u64 = 16 << 20;

/// The bytes that are read at once.
const READ_BYTES: u64 = 512 << 10;

/// A file as its sender describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub name: FileName,
    pub bytes: u64,
    pub hash: Hash,
}

numbered! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub enum Request {
        /// The next page of the file's list of chunks.
        Chunks = 0,
        /// These bytes of the file, in one piece.
        Piece(#[serde(deserialize_with = "list::<_, _, MAX_RANGES>")] Vec<Range<u64>>) = 1,
        /// The sender's word that the file is still as it was offered. This is the last request.
        Confirmation = 2,
    }
}

numbered! {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub enum Supply {
        Chunks(#[serde(deserialize_with = "list::<_, _, PAGE_CHUNKS>")] Vec<Chunk>) = 0,
        Piece(Piece) = 1,
        Confirmation = 2,
    }
}

/// How many pieces of one file an end holds at once: enough to fill a link with this `window`.
pub fn pieces_in_flight(window: usize) -> usize {
    (window / PIECE_BYTES as usize).clamp(MIN_REQUESTS, MAX_REQUESTS)
}

/// The bytes in some ranges.
pub fn total_len<'a>(ranges: impl IntoIterator<Item = &'a Range<u64>>) -> u64 {
    ranges.into_iter().map(|range| range.end - range.start).sum()
}
