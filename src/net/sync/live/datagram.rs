//! What goes around a packet of live state, or a piece of one: its number, and the acknowledgement of others.

use crate::error::{Result, ensure, error};
use crate::wire::{put_varint, take, take_varint};

const HAS_ACK: u8 = 1;
const HAS_PACKET: u8 = 2;
const HAS_PIECE: u8 = 4;
const IS_RELIABLE: u8 = 8;
const HAS_LARGE_PIECE: u8 = 16;

/// An acknowledgement tells of its latest datagram, and at most this many before it.
pub const ACK_SPAN: u64 = 63;

/// The most bytes before a piece's own, while fewer than 2^42 datagrams have been sent.
pub const PIECE_HEADER: usize = 21;

#[derive(Clone, Copy, Debug, Default)]
pub struct Ack {
    pub latest: u64,
    /// Bit `n` is set if the datagram `n + 1` before the latest has come.
    pub earlier: u64,
}

impl Ack {
    /// Oldest first.
    pub fn seqs(self) -> impl Iterator<Item = u64> {
        let earlier = (0..u64::from(u64::BITS - self.earlier.leading_zeros())).rev();
        let earlier = earlier.filter(move |bit| self.earlier >> bit & 1 == 1);
        earlier.filter_map(move |bit| self.latest.checked_sub(bit + 1)).chain([self.latest])
    }
}

pub struct Piece<'a> {
    /// The number of the whole packet, which no later packet has and none of its datagrams is below.
    pub packet: u64,
    /// Whether the packet is one large state.
    pub is_large: bool,
    pub index: usize,
    pub count: usize,
    pub bytes: &'a [u8],
}

pub enum Body<'a> {
    Packet(&'a [u8]),
    Piece(Piece<'a>),
}

pub struct Datagram<'a> {
    pub ack: Option<Ack>,
    /// With the datagram's number.
    pub body: Option<(u64, Body<'a>)>,
    /// It cannot be lost or overtaken, so its sender wants no acknowledgement.
    pub is_reliable: bool,
}

impl<'a> Datagram<'a> {
    pub fn write(&self) -> Vec<u8> {
        let (kind, payload) = match &self.body {
            Some((_, Body::Packet(bytes))) => (HAS_PACKET, *bytes),
            Some((_, Body::Piece(piece))) => {
                (if piece.is_large { HAS_LARGE_PIECE } else { HAS_PIECE }, piece.bytes)
            }
            None => (0, &[][..]),
        };
        let mut out = Vec::with_capacity(payload.len() + 32);
        out.push(kind | self.ack.map_or(0, |_| HAS_ACK) | if self.is_reliable { IS_RELIABLE } else { 0 });
        let mut put = |numbers: &[u64]| numbers.iter().for_each(|&number| put_varint(&mut out, number));
        self.ack.iter().for_each(|ack| put(&[ack.latest, ack.earlier]));
        match &self.body {
            Some((seq, Body::Packet(_))) => put(&[*seq]),
            Some((seq, Body::Piece(it))) => put(&[*seq, seq - it.packet, it.index as u64, it.count as u64]),
            None => {}
        }
        out.extend_from_slice(payload);
        out
    }

    /// Whether these bytes, sound or not, say that they came reliably.
    pub fn claims_reliable(bytes: &[u8]) -> bool {
        bytes.first().is_some_and(|flags| flags & IS_RELIABLE != 0)
    }

    pub fn read(mut bytes: &'a [u8]) -> Result<Self> {
        let input = &mut bytes;
        let flags = take(input, 1, "a datagram")?[0];
        let ack = match flags & HAS_ACK {
            0 => None,
            _ => Some(Ack { latest: take_varint(input)?, earlier: take_varint(input)? }),
        };
        let body = match flags & !(HAS_ACK | IS_RELIABLE) {
            0 => None,
            HAS_PACKET => Some((take_varint(input)?, Body::Packet(input))),
            kind @ (HAS_PIECE | HAS_LARGE_PIECE) => {
                let (seq, back) = (take_varint(input)?, take_varint(input)?);
                let (index, count) = (take_varint(input)?, take_varint(input)?);
                let has_place = back < seq && index < count && count <= u32::MAX.into();
                ensure!(has_place, Damaged, "a piece lies outside its packet");
                let (packet, index, count) = (seq - back, index as usize, count as usize);
                let is_large = kind == HAS_LARGE_PIECE;
                Some((seq, Body::Piece(Piece { packet, is_large, index, count, bytes: input })))
            }
            _ => return Err(error!(Damaged, "a datagram is of an unknown kind")),
        };
        Ok(Self { ack, body, is_reliable: flags & IS_RELIABLE != 0 })
    }
}
