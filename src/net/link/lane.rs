//! A lane: items with length prefixes, laid end to end and cut wherever a segment is full.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};
use smallvec::SmallVec;

use super::fields::{MAX_VARINT, varint};
use super::rope::{Rope, RopeBuilder};
use crate::error::{Result, ensure};

/// An item of up to this many bytes is copied, or else one acknowledgement could free thousands of them.
const MAX_COPIED: usize = 256;
/// An entry takes no more items once it has copied this much.
const FULL_ENTRY: usize = 3 << 10;

/// What an item of a lane holds. It is the low bit of the prefix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item {
    /// A message in the prompt lane, or a record in the bulk lane.
    Plain = 0,
    /// A datagram from a host that has no unreliable channel.
    Datagram = 1,
}

/// Keeps each item until it is acknowledged, so that a segment need not copy what many peers share.
#[derive(Default)]
pub struct LaneWriter {
    entries: VecDeque<Entry>,
    /// How many entries have been acknowledged and dropped.
    dropped: u64,
    /// Where the next span starts.
    unsent: Place,
    len: usize,
}

/// Any number of short items, and then perhaps a long one.
#[derive(Default)]
struct Entry {
    /// The short items, and every prefix.
    copied: SmallVec<[u8; 16]>,
    shared: Bytes,
}

/// The number of an entry among all that there have been, and an offset in it.
#[derive(Clone, Copy, Default)]
struct Place {
    entry: u64,
    offset: usize,
}

/// The part of a lane that one segment carries.
pub struct Span {
    start: Place,
    end: Place,
    pub len: usize,
}

impl Entry {
    fn parts(&self) -> [&[u8]; 2] {
        [&self.copied, &self.shared]
    }

    fn len(&self) -> usize {
        self.copied.len() + self.shared.len()
    }
}

impl LaneWriter {
    /// The bytes that are in no span yet, prefixes included.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, item: Item, bytes: Bytes) {
        // An entry that spans have taken to its end cannot grow.
        let last = self.entries.back().filter(|_| self.len > 0);
        if last.is_none_or(|last| !last.shared.is_empty() || last.copied.len() >= FULL_ENTRY) {
            self.entries.push_back(Entry::default());
        }
        let entry = self.entries.back_mut().expect("there is one by now");
        let before = entry.len();
        entry.copied.extend(varint(bytes.len() as u64 * 2 + item as u64));
        if bytes.len() <= MAX_COPIED {
            entry.copied.extend_from_slice(&bytes);
        } else {
            entry.shared = bytes;
        }
        self.len += entry.len() - before;
    }

    /// Sets aside the next `len` bytes, which must be there.
    pub fn cut(&mut self, len: usize) -> Span {
        let start = self.unsent;
        let mut end = Place { offset: start.offset + len, ..start };
        for entry in self.entries_from(start) {
            let Some(offset) = end.offset.checked_sub(entry.len()) else { break };
            end = Place { entry: end.entry + 1, offset };
        }
        (self.unsent, self.len) = (end, self.len - len);
        Span { start, end, len }
    }

    pub fn copy(&self, span: &Span, out: &mut Vec<u8>) {
        let (mut skip, end) = (span.start.offset, out.len() + span.len);
        for part in self.entries_from(span.start).flat_map(Entry::parts) {
            if out.len() == end {
                break;
            }
            let rest = part.get(skip..).unwrap_or_default();
            out.extend_from_slice(&rest[..rest.len().min(end - out.len())]);
            skip = skip.saturating_sub(part.len());
        }
    }

    /// Lets go of the oldest span.
    pub fn release(&mut self, span: &Span) {
        self.entries.drain(..(span.end.entry - self.dropped) as usize);
        self.dropped = span.end.entry;
    }

    fn entries_from(&self, place: Place) -> impl Iterator<Item = &Entry> {
        self.entries.range((place.entry - self.dropped) as usize..)
    }
}

#[derive(Default)]
pub struct LaneReader {
    prefix: u64,
    prefix_len: usize,
    prefix_done: bool,
    body: RopeBuilder,
}

impl LaneReader {
    /// The bytes held of an unfinished item.
    pub fn len(&self) -> usize {
        self.body.len()
    }

    /// Gives up the unfinished item.
    pub fn abandon(&mut self) -> Rope {
        std::mem::take(self).body.take()
    }

    /// Consumes `input` up to the end of the next item. One longer than `max` is an error.
    pub fn read(&mut self, input: &mut Bytes, max: usize) -> Result<Option<(Item, Rope)>> {
        while !self.prefix_done {
            let Ok(byte) = input.try_get_u8() else { return Ok(None) };
            ensure!(self.prefix_len < MAX_VARINT, Damaged, "a number is too long");
            self.prefix |= u64::from(byte & 0x7f) << (7 * self.prefix_len);
            self.prefix_len += 1;
            self.prefix_done = byte < 0x80;
        }
        let len = self.prefix / 2;
        ensure!(len <= max as u64, Limit, "a message of {len} bytes is more than max_edit allows");
        let item = if self.prefix & 1 == 0 { Item::Plain } else { Item::Datagram };
        let missing = len as usize - self.body.len();
        let part = input.split_to(missing.min(input.len()));
        if part.len() as u64 == len {
            *self = Self::default();
            return Ok(Some((item, part.into())));
        }
        self.body.extend(&part, missing);
        Ok((part.len() == missing).then(|| (item, self.abandon())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_of_short_items_are_few_allocations_to_release() {
        let mut writer = LaneWriter::default();
        (0..10_000).for_each(|_| writer.push(Item::Plain, vec![7; 9].into()));
        assert_eq!(writer.len(), 100_000);
        assert!(writer.entries.len() < 50);
    }

    #[test]
    fn spans_of_any_length_give_back_every_item_and_keep_none_once_released() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut writer, mut reader) = (LaneWriter::default(), LaneReader::default());
        let (mut unread, mut spans) = (VecDeque::new(), VecDeque::new());
        for round in (0..2000).rev() {
            if round > 0 && rng.bool() {
                let bytes: Bytes = vec![rng.u8(..); [0, 1, 63, 64, 256, 257, 9000][rng.usize(..7)]].into();
                unread.push_back(bytes.clone());
                writer.push(Item::Plain, bytes);
            }
            let len = if round > 0 { rng.usize(..=writer.len()) >> rng.u8(..12) } else { writer.len() };
            spans.push_back(writer.cut(len));
            while let Some(span) = spans.pop_front_if(|_| round == 0 || rng.bool()) {
                let mut body = Vec::new();
                writer.copy(&span, &mut body);
                writer.release(&span);
                let mut body = Bytes::from(body);
                while let Some((_, item)) = reader.read(&mut body, usize::MAX).unwrap() {
                    assert_eq!(Some(item.into_bytes()), unread.pop_front());
                }
            }
        }
        assert_eq!((unread.len(), writer.entries.len(), writer.len()), (0, 0, 0));
    }
}
