//! Packets that are too long for a datagram, cut into pieces and put together again.
//!
//! Each piece is acknowledged, and sent again if it is lost, so a receiver must not drop the pieces of a packet that its
//! sender is still working on. Both ends therefore keep to the same limits: see [`Splits::has_room`].

use std::collections::{BTreeMap, VecDeque};

use super::datagram::Piece;
use super::sample::MAX_SMALL;
use crate::error::{Result, ensure};
use crate::limits::Limits;

/// A sender begins no packet while there are this many, or more bytes than this, from its oldest unfinished one on.
const MAX_SPLITS: usize = 64;
const MAX_BYTES: usize = 256 << 10;

/// No piece but a packet's last is shorter.
const MIN_PIECE: usize = 16;

/// A packet of more pieces than this would seldom arrive whole before a newer one took its place.
const FEW_PIECES: usize = 8;

/// `T` is what a packet carries.
pub struct Splits<T> {
    /// From the oldest that is unfinished, each with its number and its length.
    recent: VecDeque<(u64, usize, Option<Split<T>>)>,
    /// The pieces to send, by packet and index.
    queue: VecDeque<(u64, usize)>,
}

pub struct Split<T> {
    pub cargo: T,
    is_large: bool,
    /// Empty while a worker makes them.
    bytes: Vec<u8>,
    piece_len: usize,
    has_arrived: Vec<bool>,
    missing: usize,
}

impl<T> Split<T> {
    /// Whether a newer state of its subject should wait for it to finish.
    pub fn is_long(&self) -> bool {
        self.is_large || self.has_arrived.len() > FEW_PIECES
    }
}

impl<T> Default for Splits<T> {
    fn default() -> Self {
        Self { recent: VecDeque::new(), queue: VecDeque::new() }
    }
}

impl<T> Splits<T> {
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    /// Whether the newest waits for its bytes.
    pub fn is_packing(&self) -> bool {
        matches!(self.recent.back(), Some((_, 0, Some(_))))
    }

    /// Whether another may begin. None does while pieces wait, since its state would go stale behind them.
    pub fn has_room(&self) -> bool {
        let bytes: usize = self.recent.iter().map(|(_, len, _)| len).sum();
        self.queue.is_empty() && !self.is_packing() && self.recent.len() < MAX_SPLITS && bytes <= MAX_BYTES
    }

    /// Its bytes are given to [`Self::fill`].
    pub fn begin(&mut self, packet: u64, is_large: bool, piece_len: usize, cargo: T) {
        let split =
            Split { cargo, is_large, bytes: Vec::new(), piece_len, has_arrived: Vec::new(), missing: 0 };
        self.recent.push_back((packet, 0, Some(split)));
    }

    /// Gives the newest its bytes.
    pub fn fill(&mut self, bytes: Vec<u8>) {
        let Some((packet, len, Some(split))) = self.recent.back_mut() else { return };
        let count = bytes.len().div_ceil(split.piece_len);
        self.queue.extend((0..count).map(|index| (*packet, index)));
        (*len, split.bytes, split.has_arrived, split.missing) =
            (bytes.len(), bytes, vec![false; count], count);
    }

    #[inline]
    pub fn get(&mut self, packet: u64) -> Option<&mut Split<T>> {
        self.recent.iter_mut().find(|(seq, ..)| *seq == packet)?.2.as_mut()
    }

    pub fn end(&mut self, packet: u64) -> Option<T> {
        let split = self.recent.iter_mut().find(|(seq, ..)| *seq == packet)?.2.take();
        while self.recent.pop_front_if(|(.., split)| split.is_none()).is_some() {}
        self.queue.retain(|(seq, _)| *seq != packet);
        split.map(|split| split.cargo)
    }

    /// Gives the packet's cargo if that was its last missing piece.
    pub fn acknowledge(&mut self, packet: u64, index: usize) -> Option<T> {
        let split = self.get(packet)?;
        split.missing -= usize::from(!std::mem::replace(&mut split.has_arrived[index], true));
        if split.missing == 0 { self.end(packet) } else { None }
    }

    pub fn resend(&mut self, packet: u64, index: usize) {
        if self.get(packet).is_some_and(|split| !split.has_arrived[index]) {
            self.queue.push_back((packet, index));
        }
    }

    /// The packet that the next piece is of.
    pub fn upcoming(&self) -> Option<u64> {
        self.queue.front().map(|(packet, _)| *packet)
    }

    pub fn next_piece(&mut self) -> Option<Piece<'_>> {
        let (packet, index) = self.queue.pop_front()?;
        let split = self.get(packet)?;
        let bytes = split.bytes.chunks(split.piece_len).nth(index)?;
        Some(Piece { packet, is_large: split.is_large, index, count: split.has_arrived.len(), bytes })
    }
}

/// The packets that have come in part, by their numbers.
#[derive(Default)]
pub struct Assemblies(BTreeMap<u64, Assembly>);

#[derive(Default)]
pub struct Assembly {
    pieces: BTreeMap<usize, Box<[u8]>>,
    is_large: bool,
    count: usize,
    len: usize,
}

impl Assembly {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The bytes of the whole packet, which lacks only `last`.
    pub fn join(&self, last: &[u8]) -> Vec<u8> {
        (0..self.count).map(|index| self.piece(index, last)).collect::<Vec<_>>().concat()
    }

    pub fn piece<'a>(&'a self, index: usize, last: &'a [u8]) -> &'a [u8] {
        self.pieces.get(&index).map_or(last, |piece| piece)
    }
}

impl Assemblies {
    /// Gives the other pieces if this is a packet's last missing one. That is not kept, so that it can be tried again.
    pub fn add(&mut self, piece: &Piece<'_>, limits: &Limits) -> Result<Option<&Assembly>> {
        let &Piece { packet, is_large, index, count, bytes } = piece;
        ensure!(bytes.len() >= MIN_PIECE || index + 1 == count, Damaged, "a piece of a packet is too short");
        let assembly =
            self.0.entry(packet).or_insert_with(|| Assembly { is_large, count, ..Assembly::default() });
        let is_alike = (assembly.is_large, assembly.count) == (is_large, count);
        ensure!(is_alike, Damaged, "the pieces of a packet disagree");
        if assembly.pieces.contains_key(&index) {
            return Ok(None);
        }
        // No word takes more than three in a packet.
        let (max, len) = (limits.max_value, assembly.len + bytes.len());
        ensure!(len <= 3 * max + 1024, Limit, "a value is larger than max_value ({max} bytes)");
        ensure!(is_large || len <= 3 * MAX_SMALL + 1024, Damaged, "a packet has too much live state");
        if assembly.pieces.len() + 1 == count {
            return Ok(Some(assembly));
        }
        assembly.pieces.insert(index, bytes.into());
        assembly.len = len;
        Ok(None)
    }

    pub fn remove(&mut self, packet: u64) -> Assembly {
        self.0.remove(&packet).unwrap_or_default()
    }

    /// Drops the packets that their sender must have given up on.
    pub fn trim(&mut self) {
        let before_newest = |all: &Self| all.0.values().rev().skip(1).map(|it| it.len()).sum::<usize>();
        while self.0.len() > MAX_SPLITS || before_newest(self) > MAX_BYTES {
            self.0.pop_first();
        }
    }
}
