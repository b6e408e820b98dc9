//! Large states, which workers pack and unpack.
//!
//! Each has a packet to itself, which goes in pieces, and the next of its subject waits until it has arrived. So its one
//! baseline is the last that arrived, which both ends keep as a value that a job can share.

use std::collections::VecDeque;

use super::baseline::Row;
use super::codec::{read_state, write_state};
use super::datagram::Piece;
use super::packet::decode_shape;
use super::sample::sample_size;
use super::split::Assembly;
use super::{Format, Sample, StatePacket, Subject};
use crate::error::Result;
use crate::limits::Limits;
use crate::map::SteadyMap;
use crate::model::block::bits::{BitReader, BitWriter};
use crate::wire::{put_bytes, put_varint, take_bytes, take_varint};

/// While this many packets, or this many bytes, wait for a worker, no other is taken from an unreliable channel.
const MAX_UNREAD: usize = 64;
const MAX_UNREAD_BYTES: usize = 4 << 20;

pub type LiveJob = Box<dyn FnOnce() -> Result<LiveResult> + Send>;

pub enum LiveResult {
    Packed(Vec<u8>),
    /// With the packet of its baseline, or 0. `None` if that has gone, since the state was outdated on its way.
    Unpacked(Option<(Sample, u64)>),
}

/// Whether one can be the other's baseline.
pub fn are_alike(one: &Sample, other: &Sample) -> bool {
    one.value.shape() == other.value.shape() && one.format.grid == other.format.grid
}

pub fn pack(packet: u64, subject: Subject, sample: Sample, baseline: Option<(u64, Sample)>) -> LiveJob {
    Box::new(move || {
        let (mut head, distance) = (Vec::new(), baseline.as_ref().map_or(0, |(older, _)| packet - older));
        [subject.0, distance, sample.time].into_iter().for_each(|number| put_varint(&mut head, number));
        if baseline.is_none() {
            put_bytes(&mut head, sample.value.shape().bytes());
        }
        let (mut out, baseline) = (BitWriter::new(head), baseline.as_ref().map(|(_, it)| Row::of(it)));
        sample.format.write(&mut out, Format::default());
        write_state(&mut out, sample.value.shape(), Row::of(&sample), baseline.as_slice());
        Ok(LiveResult::Packed(out.finish().into()))
    })
}

fn unpack(
    packet: u64,
    mut bytes: &[u8],
    kept: &[(u64, Sample)],
    limits: &Limits,
) -> Result<Option<(Sample, u64)>> {
    let input = &mut bytes;
    let (_subject, distance, time) = (take_varint(input)?, take_varint(input)?, take_varint(input)?);
    let baseline = kept.iter().find(|(older, _)| packet.checked_sub(distance) == Some(*older));
    let shape = match baseline {
        Some((_, baseline)) => baseline.value.shape().clone(),
        None if distance > 0 => return Ok(None),
        None => decode_shape(take_bytes(input, "a live state")?, limits)?,
    };
    let (mut input, row) = (BitReader::new(input), baseline.map(|(_, it)| Row::of(it)));
    let format = Format::read(&mut input, Format::default());
    let value = read_state(&mut input, &shape, (time, format.grid), row.as_slice())?;
    value.check(limits)?;
    Ok(Some((Sample { value, time, format }, baseline.map_or(0, |(older, _)| *older))))
}

/// The large states that have come from one peer.
#[derive(Default)]
pub struct LargeInbox {
    /// For each subject, the newest and its baseline, each with its packet. The sender's next uses one of the two.
    kept: SteadyMap<Subject, Vec<(u64, Sample)>>,
    size: usize,
    /// They are read one at a time and in order, since each may be the next one's baseline.
    unread: VecDeque<Unread>,
}

struct Unread {
    packet: u64,
    /// `None` once it is forgotten.
    subject: Option<Subject>,
    /// The last piece to come, and the others. `None` once a worker has them.
    pieces: Option<(Vec<u8>, Assembly)>,
    is_reliable: bool,
}

impl LargeInbox {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn unread(&self) -> usize {
        self.unread.len()
    }

    pub fn has(&self, subject: Subject) -> bool {
        self.kept.contains_key(&subject)
    }

    pub fn has_room(&self) -> bool {
        let bytes: usize = self.unread.iter().flat_map(|it| &it.pieces).map(|(_, others)| others.len()).sum();
        self.unread.len() < MAX_UNREAD && bytes < MAX_UNREAD_BYTES
    }

    pub fn holds_up_link(&self) -> bool {
        self.unread.iter().any(|it| it.is_reliable)
    }

    pub fn push(&mut self, subject: Subject, others: Assembly, last: &Piece<'_>, is_reliable: bool) {
        let pieces = Some((last.bytes.to_vec(), others));
        self.unread.push_back(Unread { packet: last.packet, subject: Some(subject), pieces, is_reliable });
    }

    pub fn take_job(&mut self, limits: &Limits) -> Option<LiveJob> {
        let Unread { packet, subject, pieces, .. } = self.unread.front_mut()?;
        let ((last, others), packet, limits) = (pieces.take()?, *packet, *limits);
        let kept = subject.and_then(|subject| self.kept.get(&subject)).cloned().unwrap_or_default();
        Some(Box::new(move || unpack(packet, &others.join(&last), &kept, &limits).map(LiveResult::Unpacked)))
    }

    pub fn take_unpacked(&mut self, state: Option<(Sample, u64)>) -> Option<StatePacket> {
        let Unread { packet, subject, .. } = self.unread.pop_front()?;
        let (subject, (sample, baseline)) = subject.zip(state)?;
        if self.after(subject, packet.saturating_sub(1)).next().is_some() {
            return None;
        }
        self.retain(subject, |older| older == baseline);
        self.size += sample_size(sample.value.shape());
        self.kept.entry(subject).or_default().push((packet, sample.clone()));
        Some(StatePacket { seq: packet, items: vec![(subject, sample)] })
    }

    /// Drops a subject's states from the packets up to `last`.
    pub fn forget(&mut self, subject: Subject, last: u64) {
        self.retain(subject, |packet| packet > last);
        for unread in self.unread.iter_mut().filter(|it| it.packet <= last) {
            unread.subject.take_if(|it| *it == subject);
        }
    }

    pub fn after(&self, subject: Subject, seq: u64) -> impl Iterator<Item = (u64, Sample)> {
        self.kept.get(&subject).into_iter().flatten().filter(move |(packet, _)| *packet > seq).cloned()
    }

    fn retain(&mut self, subject: Subject, is_kept: impl Fn(u64) -> bool) {
        let Some(kept) = self.kept.get_mut(&subject) else { return };
        let dropped = kept.extract_if(.., |(packet, _)| !is_kept(*packet));
        self.size -= dropped.map(|(_, sample)| sample_size(sample.value.shape())).sum::<usize>();
        if kept.is_empty() {
            self.kept.remove(&subject);
        }
    }
}
