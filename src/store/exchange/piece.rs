//! Some bytes of a file as they travel.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;
use flate2::Compression;
use serde::{Deserialize, Serialize};

use super::Source;
use crate::error::{Result, ensure};
use crate::store::history::Hash;
use crate::wire;

/// How many pieces are kept for other peers that may ask for the same.
const CACHED_PIECES: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub is_deflated: bool,
    #[serde(deserialize_with = "wire::blob")]
    pub bytes: Bytes,
}

impl Piece {
    /// A quick try comes first, so that little time is spent on what is compressed already.
    pub(super) fn pack(plain: Vec<u8>) -> Self {
        let shrinks = |packed: &Vec<u8>| packed.len() + plain.len() / 64 < plain.len();
        let quick = Some(wire::deflate(&plain, Compression::fast())).filter(shrinks);
        let best = quick.map(|quick| {
            std::cmp::min_by_key(quick, wire::deflate(&plain, Compression::default()), Vec::len)
        });
        Self { is_deflated: best.is_some(), bytes: best.unwrap_or(plain).into() }
    }

    /// Gives exactly `len` bytes, or fails.
    pub(super) fn unpack(self, len: u64) -> Result<Bytes> {
        let plain =
            if self.is_deflated { wire::inflate(&self.bytes, len as usize)?.into() } else { self.bytes };
        ensure!(plain.len() as u64 == len, Damaged, "a piece is not as long as was asked for");
        Ok(plain)
    }
}

/// The latest pieces, so that peers who take a file together have it read and compressed once.
#[derive(Default)]
pub struct PieceCache(VecDeque<(Hash, Vec<Range<u64>>, Piece)>);

impl PieceCache {
    /// Fails with `Conflict` if the file has changed.
    pub fn piece(&mut self, source: &Source, ranges: Vec<Range<u64>>) -> Result<Piece> {
        if let Some((.., piece)) = self.0.iter().find(|it| it.0 == source.hash && it.1 == ranges) {
            return source.check_unchanged().map(|()| piece.clone());
        }
        let piece = Piece::pack(source.read(&ranges)?);
        self.0.truncate(CACHED_PIECES - 1);
        self.0.push_front((source.hash, ranges, piece.clone()));
        Ok(piece)
    }
}
