//! Writes an incoming file from its start to its end, by a [`Plan`].
//!
//! So the part file is always a beginning of the new one, and needs no record of what it holds.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use super::inbox::Claim;
use super::plan::{Origin, Plan, Segment};
use super::{MAX_RANGES, PIECE_BYTES, Piece, READ_BYTES, Request, STEP_BYTES, total_len};
use crate::error::{Result, ensure, error};
use crate::store::disk::Disk;
use crate::store::history::Hash;

/// The part file is flushed after this many bytes, which is the most that a power cut loses.
const FLUSH_BYTES: u64 = 8 << 20;

/// What a short segment counts for in a step, since it costs as many calls to the disk as a long one.
const MIN_COST: u64 = 16 << 10;

pub struct Assembly {
    segments: VecDeque<Segment>,
    /// What has yet to be asked for.
    missing: VecDeque<Range<u64>>,
    /// The length of each piece that has been asked for and has not come.
    asked: VecDeque<u64>,
    /// What has come and is not written yet.
    pieces: VecDeque<Bytes>,
    /// Has taken all that is in its place.
    hasher: blake3::Hasher,
    flushed: u64,
}

impl Assembly {
    pub fn new(plan: Plan) -> Self {
        let (missing, (asked, pieces, hasher)) = (plan.missing().cloned().collect(), Default::default());
        Self { segments: plan.0.into(), missing, asked, pieces, hasher, flushed: 0 }
    }

    pub fn take(&mut self, piece: Piece) -> Result<()> {
        let len = self.asked.pop_front().ok_or_else(|| error!(Damaged, "a piece came unasked"))?;
        piece.unpack(len).map(|bytes| self.pieces.push_back(bytes))
    }

    /// The next request, unless there is nothing more to ask for or no room for the answer among `max_pieces`.
    pub fn request(&mut self, max_pieces: usize) -> Option<Request> {
        if self.missing.is_empty() || self.asked.len() + self.pieces.len() >= max_pieces {
            return None;
        }
        let (mut ranges, mut room) = (Vec::new(), PIECE_BYTES);
        while let Some(next) = self.missing.front_mut().filter(|_| room > 0 && ranges.len() < MAX_RANGES) {
            let range = split_off_front(next, room);
            room -= range.end - range.start;
            ranges.push(range);
            self.missing.pop_front_if(|rest| rest.is_empty());
        }
        self.asked.push_back(total_len(&ranges));
        Some(Request::Piece(ranges))
    }

    /// Whether it can get further with no more pieces.
    pub fn has_work(&self) -> bool {
        self.segments.front().is_some_and(|next| next.origin != Origin::Sender || !self.pieces.is_empty())
    }

    /// The hash of the part file, once all of it is written.
    pub fn hash(&self) -> Option<Hash> {
        self.segments.is_empty().then(|| self.hasher.finalize().into())
    }

    pub fn advance(&mut self, disk: &dyn Disk, claim: &Claim) -> Result<()> {
        let mut spent = 0;
        while self.has_work() && spent < STEP_BYTES {
            let (offset, (origin, bytes)) = (self.hasher.count(), self.next_bytes(disk, claim)?);
            self.hasher.update(&bytes);
            spent += MIN_COST.max(bytes.len() as u64);
            if origin == Origin::InPlace {
                continue;
            }
            if self.hasher.count() - self.flushed < FLUSH_BYTES {
                disk.write_tail_unflushed(&claim.part, offset, &[bytes])?;
            } else {
                disk.write_tail(&claim.part, offset, &[bytes])?;
                self.flushed = self.hasher.count();
            }
        }
        Ok(())
    }

    fn next_bytes(&mut self, disk: &dyn Disk, claim: &Claim) -> Result<(Origin, Bytes)> {
        let Segment { origin, range } = self.segments.front_mut().expect("there is work");
        let bytes = if let Some(path) = claim.path_of(*origin) {
            let range = split_off_front(range, READ_BYTES);
            let bytes = disk.read_range(path, range.clone())?;
            ensure!(bytes.len() as u64 == range.end - range.start, Damaged, "the earlier copy was cut short");
            bytes
        } else {
            let piece = self.pieces.front_mut().expect("there is work");
            let range = split_off_front(range, piece.len() as u64);
            piece.split_to((range.end - range.start) as usize)
        };
        let origin = *origin;
        self.pieces.pop_front_if(|rest| rest.is_empty());
        self.segments.pop_front_if(|rest| rest.range.is_empty());
        Ok((origin, bytes))
    }
}

/// Takes at most `len` off the front of a range.
fn split_off_front(range: &mut Range<u64>, len: u64) -> Range<u64> {
    let end = range.end.min(range.start.saturating_add(len));
    std::mem::replace(&mut range.start, end)..end
}
