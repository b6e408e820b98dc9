//! The sender's record of one try at giving a peer a file: what was asked for, and what is still owed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::message::Tally;
use crate::error::{Error, Result, ensure};
use crate::store::exchange::{
    MAX_REQUESTS, PAGE_CHUNKS, PIECE_BYTES, PieceCache, Request, Source, Supply, total_len,
};

#[derive(Default)]
pub struct Attempt {
    pub number: u64,
    /// How many chunks have been asked for, and where the last range that was asked for ends.
    listed: usize,
    asked_to: u64,
    /// The requests that wait for their turn with the worker.
    pub owed: VecDeque<Owed>,
    /// How many of its messages are with the worker, and on the link.
    pub reading: usize,
    pub travelling: usize,
    pub reported: Option<Tally>,
    /// Why the link did not carry a message. It counts in the next tick, unless the connection has ended by then.
    pub failure: Option<Error>,
}

/// A request that keeps to the protocol.
pub enum Owed {
    /// These places in the file's list of chunks.
    Page(Range<usize>),
    Piece(Vec<Range<u64>>),
    Confirmation,
}

impl Attempt {
    pub fn new(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    /// Fails if the request breaks the protocol.
    pub fn admit(&mut self, request: Request, source: &Source) -> Result<()> {
        // The offer may still count among those that are travelling.
        let unanswered = self.owed.len() + self.reading + self.travelling;
        ensure!(unanswered <= MAX_REQUESTS, Damaged, "it asks too much at once");
        let owed = match request {
            Request::Chunks => Owed::Page(self.next_page(source.chunks.len())?),
            Request::Piece(ranges) => {
                self.check_piece(&ranges, source.bytes()).map(|()| Owed::Piece(ranges))?
            }
            Request::Confirmation => Owed::Confirmation,
        };
        self.owed.push_back(owed);
        Ok(())
    }

    fn next_page(&mut self, chunks: usize) -> Result<Range<usize>> {
        ensure!(self.listed < chunks, Damaged, "it asks for more chunks than there are");
        let end = chunks.min(self.listed + PAGE_CHUNKS);
        Ok(std::mem::replace(&mut self.listed, end)..end)
    }

    /// Ranges must ascend, so that one attempt sends no byte twice.
    fn check_piece(&mut self, ranges: &[Range<u64>], bytes: u64) -> Result<()> {
        for range in ranges {
            let is_sound = self.asked_to <= range.start && range.start < range.end && range.end <= bytes;
            ensure!(is_sound, Damaged, "it asks for bytes out of order, or past the end");
            self.asked_to = range.end;
        }
        ensure!(
            (1..=PIECE_BYTES).contains(&total_len(ranges)),
            Damaged,
            "it asks for a piece of a wrong size"
        );
        Ok(())
    }
}

impl Owed {
    /// Runs on the worker.
    pub fn supply(self, source: &Source, cache: &Mutex<PieceCache>) -> Result<Supply> {
        match self {
            Self::Page(places) => Ok(Supply::Chunks(source.chunks[places].to_vec())),
            Self::Piece(ranges) => {
                cache.lock().unwrap_or_else(PoisonError::into_inner).piece(source, ranges).map(Supply::Piece)
            }
            Self::Confirmation => source.check_unchanged().map(|()| Supply::Confirmation),
        }
    }
}
