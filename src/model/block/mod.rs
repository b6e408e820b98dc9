//! Keys, and the immutable, hashed blocks that hold them.
//!
//! A track's keys are a persistent tree of blocks, cut by content alone. An edit replaces one block, so a
//! snapshot is a pointer copy. A block is encoded once, when a worker first asks, and those bytes then
//! serve every save and every peer.

mod codec;
mod finite;
mod key;
mod parallel;
mod prefetch;
mod search;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::OnceLock;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use triomphe::Arc;

pub(crate) use self::codec::bits;
#[cfg(test)]
pub(crate) use self::codec::testing;
pub use self::key::{Frame, Key, Summary};
pub use self::parallel::{encode_all, map_parallel};
pub use self::search::{Search, Side};
pub use self::tree::Keys;
use crate::error::{Result, ensure};
use crate::heap;
use crate::limits::{Allowance, Limits};
use crate::model::value::Value;
use crate::name::PlayerId;

/// A block holds at most this many keys.
pub const MAX_KEYS: u32 = 128;

/// The most bytes that a block of more than one key counts for.
pub const MAX_SIZE: u64 = 512 << 10;

/// An insertion in the middle of a full list of keys makes room for this many more.
const GROWTH: usize = 16;

/// One or more keys of a track, ascending by frame. Cheap to clone.
#[derive(Clone)]
pub struct Block(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    keys: Vec<Key>,
    summary: Summary,
    /// The first frame and the last, so that a search need not read either key.
    span: (Frame, Frame),
    encoded: OnceLock<Bytes>,
    encoded_hash: OnceLock<[u8; 32]>,
    paths: search::PathCache,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.prefetch_counts();
        heap::free(std::mem::take(&mut self.keys));
    }
}

impl Inner {
    /// Copying or freeing the keys changes each value's reference count, and would wait for them one after another.
    fn prefetch_counts(&self) {
        self.keys.iter().for_each(|key| key.value.prefetch_header());
    }
}

/// Who made a block's keys, as runs. Authors travel beside a block's bytes, which hold content alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Authors(Vec<(PlayerId, u32)>);

impl Authors {
    pub fn first(&self) -> Option<&PlayerId> {
        self.0.first().map(|run| &run.0)
    }
}

impl Block {
    fn new(keys: Vec<Key>) -> Self {
        let (summary, span) =
            (keys.iter().map(Summary::of).sum(), (keys[0].frame, keys[keys.len() - 1].frame));
        let (encoded, encoded_hash, paths) = Default::default();
        Self(Arc::new(Inner { keys, summary, span, encoded, encoded_hash, paths }))
    }

    /// Reads what [`Self::encoded`] gave, and keeps those bytes so that the block is never encoded again.
    pub fn decode(
        bytes: Bytes,
        author: &PlayerId,
        limits: &Limits,
        allowance: &mut Allowance,
    ) -> Result<Self> {
        let keys = codec::decode(&bytes, author, limits, allowance)?;
        ensure!(!keys.is_empty(), Damaged, "a block has no keys");
        ensure!(keys.is_sorted_by(|a, b| a.frame < b.frame), Damaged, "a block's frames are out of order");
        keys.iter().try_for_each(|key| key.check(limits))?;
        let block = Self::new(keys);
        ensure!(block.summary().fits_block(), Damaged, "a block is too large");
        block.0.encoded.get_or_init(|| bytes);
        Ok(block)
    }

    pub fn keys(&self) -> &[Key] {
        &self.0.keys
    }

    pub fn summary(&self) -> &Summary {
        &self.0.summary
    }

    /// The first frame and the last.
    pub fn span(&self) -> (Frame, Frame) {
        self.0.span
    }

    /// As [`slice::binary_search`], but from where the frame would be if the keys were evenly spaced. They
    /// often are, and then it reads one key from memory in place of seven.
    #[inline]
    fn search(&self, frame: Frame) -> Result<usize, usize> {
        let (keys, (first, last)) = (self.keys(), self.span());
        if !(first..=last).contains(&frame) {
            return Err(if frame < first { 0 } else { keys.len() });
        }
        let mut at = self.guess(frame);
        while keys[at].frame > frame {
            at -= 1;
        }
        while keys[at].frame < frame {
            at += 1;
        }
        if keys[at].frame == frame { Ok(at) } else { Err(at) }
    }

    fn guess(&self, frame: Frame) -> usize {
        let (first, last) = self.span();
        let (offset, width) = (frame.clamp(first, last).abs_diff(first), last.abs_diff(first));
        let steps = self.keys().len() as u64 - 1;
        let is_dense = steps == u64::from(width);
        if is_dense { offset as usize } else { (u64::from(offset) * steps / u64::from(width)) as usize }
    }

    /// The compressed keys, without authors. The first call does the work, so leave it to a worker.
    pub fn encoded(&self) -> &Bytes {
        self.0.encoded.get_or_init(|| codec::encode(self.keys()).into())
    }

    /// The same keys, which are encoded afresh when that is next needed.
    #[must_use]
    pub fn without_encoding(mut self) -> Self {
        self.edit(&Summary::default());
        self
    }

    /// The BLAKE3 hash of [`Self::encoded`]. Unlike the summary's, it cannot be forged.
    pub fn encoded_hash(&self) -> [u8; 32] {
        *self.0.encoded_hash.get_or_init(|| blake3::hash(self.encoded()).into())
    }

    pub fn authors(&self) -> Authors {
        let runs = self.keys().chunk_by(|a, b| a.author == b.author);
        Authors(runs.map(|run| (run[0].author.clone(), run.len() as u32)).collect())
    }

    /// The same content by other authors.
    pub fn with_authors(mut self, Authors(runs): &Authors) -> Result<Self> {
        let count: u64 = runs.iter().map(|run| u64::from(run.1)).sum();
        ensure!(count == self.keys().len() as u64, Damaged, "a block's authors do not match its keys");
        let authors = || runs.iter().flat_map(|(author, count)| std::iter::repeat_n(author, *count as usize));
        if !authors().eq(self.keys().iter().map(|key| &key.author)) {
            let inner = Arc::make_mut(&mut self.0);
            inner.keys.iter_mut().zip(authors()).for_each(|(key, author)| key.author = author.clone());
            inner.summary = inner.keys.iter().map(Summary::of).sum();
        }
        Ok(self)
    }

    /// How many keys to make room for in a new block that starts at a later frame. A recording that goes straight on
    /// from this block will probably put as many in the next.
    fn room_for_next(&self, frame: Frame) -> usize {
        let (first, last) = self.span();
        if frame.abs_diff(last) <= last.abs_diff(first) { self.keys().len() } else { 1 }
    }

    /// For a change to the keys, which is made in place unless a snapshot shares the block.
    #[inline(always)]
    fn edit(&mut self, difference: &Summary) -> &mut Inner {
        if !self.0.is_unique() {
            self.0.prefetch_counts();
        }
        let inner = Arc::make_mut(&mut self.0);
        inner.summary += difference;
        inner.encoded.take();
        inner.encoded_hash.take();
        inner.paths.take();
        inner
    }

    /// Adds the keys of a block that follows this one.
    fn join(mut self, mut later: Self) -> Self {
        let Inner { keys, span, .. } = self.edit(later.summary());
        span.1 = later.span().1;
        keys.reserve_exact(later.keys().len());
        keys.append(&mut Arc::make_mut(&mut later.0).keys);
        self
    }

    /// Takes out the keys from a frame on. There must be some on both sides of it.
    fn split_off(&mut self, frame: Frame) -> Self {
        let (Ok(at) | Err(at)) = self.search(frame);
        let later = Self::new(Arc::make_mut(&mut self.0).keys.split_off(at));
        let Inner { keys, span, .. } = self.edit(&-*later.summary());
        span.1 = keys[at - 1].frame;
        keys.shrink_to_fit();
        later
    }

    /// Writes a key, and gives the one that was there. The block may become too large.
    #[inline]
    fn insert(&mut self, difference: &Summary, mut key: Key) -> Option<Key> {
        let place @ (Ok(at) | Err(at)) = self.search(key.frame);
        let Inner { keys, span, .. } = self.edit(difference);
        *span = (span.0.min(key.frame), span.1.max(key.frame));
        // Most tracks of a recording never change, and then their keys share one value.
        let is_copy = |value: &&Value| !key.value.is_clone_of(value) && key.value == **value;
        if let Some(previous) = keys[..at].last().map(|key| &key.value).filter(is_copy) {
            key.value = previous.clone();
        }
        if place.is_ok() {
            return Some(std::mem::replace(&mut keys[at], key));
        }
        if keys.len() == keys.capacity() {
            // A recording goes on until the block is full, so it will use whatever room it gets.
            let room = if at == keys.len() { (MAX_KEYS as usize).saturating_sub(at) } else { GROWTH };
            keys.reserve_exact(keys.len().min(room).max(1));
        }
        keys.insert(at, key);
        None
    }

    /// Takes out the key at a frame, which must not be the only one.
    #[inline]
    fn remove(&mut self, difference: &Summary, frame: Frame) -> Option<Key> {
        let at = self.search(frame).ok()?;
        let Inner { keys, span, .. } = self.edit(difference);
        let old = keys.remove(at);
        if frame == span.0 || frame == span.1 {
            *span = (keys[0].frame, keys[keys.len() - 1].frame);
        }
        if keys.capacity() > 2 * keys.len() + GROWTH {
            keys.shrink_to_fit();
        }
        Some(old)
    }
}
