//! A lane: items with length prefixes, laid end to end and cut wherever a segment is full.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};

use super::reader::{MAX_VARINT, varint};
use super::rope::{Rope, RopeBuilder};
use crate::error::{Result, ensure};

/// What an item of a lane holds. It is the low bit of the prefix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item {
    /// A message in the prompt lane, or a record in the bulk lane.
    Plain = 0,
    /// A datagram from a host that has no unreliable channel.
    Datagram = 1,
}

#[derive(Default)]
pub struct LaneWriter {
    items: VecDeque<(Item, Bytes)>,
    /// How much of the first item has gone, its prefix included.
    taken: usize,
    len: usize,
}

fn prefix(item: Item, bytes: &[u8]) -> impl Iterator<Item = u8> + use<> {
    varint(bytes.len() as u64 * 2 + item as u64)
}

impl LaneWriter {
    /// The bytes waiting, prefixes included.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, item: Item, bytes: Bytes) {
        self.len += prefix(item, &bytes).count() + bytes.len();
        self.items.push_back((item, bytes));
    }

    /// Moves the next `count` bytes, which must be there, to `out`.
    pub fn take(&mut self, count: usize, out: &mut Vec<u8>) {
        self.len -= count;
        let end = out.len() + count;
        while out.len() < end {
            let (item, bytes) = &self.items[0];
            let (start, prefix_len) = (out.len(), prefix(*item, bytes).count());
            out.extend(prefix(*item, bytes).skip(self.taken).take(end - start));
            let rest = &bytes[self.taken.saturating_sub(prefix_len)..];
            out.extend_from_slice(&rest[..rest.len().min(end - out.len())]);
            self.taken += out.len() - start;
            if self.taken == prefix_len + bytes.len() {
                self.items.pop_front();
                self.taken = 0;
            }
        }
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
