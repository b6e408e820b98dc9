//! Packets that are too long for a datagram, cut into pieces and put together again.
//!
//! Each piece is acknowledged, and sent again if it is lost, so a receiver must not drop the pieces of a packet that its
//! sender is still working on. Both ends therefore keep to the same limits: see [`Splits::has_room`].

use std::collections::{BTreeMap, VecDeque};

use super::datagram::Piece;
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
    bytes: Vec<u8>,
    piece_len: usize,
    has_arrived: Vec<bool>,
    missing: usize,
}

impl<T> Split<T> {
    /// Whether a newer state of its subject should wait for it to finish.
    pub fn is_long(&self) -> bool {
        self.has_arrived.len() > FEW_PIECES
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

    /// Whether another may begin. None does while pieces wait, since its state would go stale behind them.
    pub fn has_room(&self) -> bool {
        let bytes: usize = self.recent.iter().map(|(_, len, _)| len).sum();
        self.queue.is_empty() && self.recent.len() < MAX_SPLITS && bytes <= MAX_BYTES
    }

    pub fn begin(&mut self, packet: u64, bytes: Vec<u8>, piece_len: usize, cargo: T) {
        let (len, count) = (bytes.len(), bytes.len().div_ceil(piece_len));
        self.queue.extend((0..count).map(|index| (packet, index)));
        let split = Split { cargo, bytes, piece_len, has_arrived: vec![false; count], missing: count };
        self.recent.push_back((packet, len, Some(split)));
    }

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
        Some(Piece { packet, index, count: split.has_arrived.len(), bytes })
    }
}

/// The packets that have come in part, by their numbers.
#[derive(Default)]
pub struct Assemblies(BTreeMap<u64, Assembly>);

#[derive(Default)]
struct Assembly {
    pieces: BTreeMap<usize, Box<[u8]>>,
    count: usize,
    len: usize,
}

impl Assemblies {
    /// Gives the whole packet if this is its last missing piece. That one is not kept, so that it can be tried again.
    pub fn add(&mut self, piece: &Piece<'_>, limits: &Limits) -> Result<Option<Vec<u8>>> {
        let &Piece { packet, index, count, bytes } = piece;
        ensure!(bytes.len() >= MIN_PIECE || index + 1 == count, Damaged, "a piece of a packet is too short");
        let assembly = self.0.entry(packet).or_insert_with(|| Assembly { count, ..Assembly::default() });
        ensure!(assembly.count == count, Damaged, "the pieces of a packet disagree");
        if assembly.pieces.contains_key(&index) {
            return Ok(None);
        }
        // No word takes more than three in a packet.
        let (max, len) = (limits.max_value, assembly.len + bytes.len());
        ensure!(len <= 3 * max + 1024, Limit, "a value is larger than max_value ({max} bytes)");
        if assembly.pieces.len() + 1 == count {
            let piece = |i| assembly.pieces.get(&i).map_or(bytes, |piece| &**piece);
            return Ok(Some((0..count).map(piece).collect::<Vec<_>>().concat()));
        }
        assembly.pieces.insert(index, bytes.into());
        assembly.len = len;
        Ok(None)
    }

    pub fn remove(&mut self, packet: u64) {
        self.0.remove(&packet);
    }

    /// Drops the packets that their sender must have given up on.
    pub fn trim(&mut self) {
        let before_newest = |all: &Self| all.0.values().rev().skip(1).map(|it| it.len).sum::<usize>();
        while self.0.len() > MAX_SPLITS || before_newest(self) > MAX_BYTES {
            self.0.pop_first();
        }
    }
}
