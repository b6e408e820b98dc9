//! Some states of one shape, side by side in a ring.
//!
//! Coding a state needs three earlier ones. As values of their own, each would cost an allocation and a wait for memory.

use std::sync::Arc;

use super::baseline::Row;
use super::codec::pair;
use super::{Format, Grid};
use crate::model::value::Shape;

/// Two words for a state's time, and two for its format.
const HEAD: usize = 4;

/// A row has `TAGS` words of its owner's, the head, and the state's words. Places count from the oldest.
pub struct Rows<const TAGS: usize> {
    shape: Arc<Shape>,
    words: Box<[u32]>,
    width: usize,
    /// Where in `words` the oldest begins.
    start: usize,
    len: usize,
}

impl<const TAGS: usize> Rows<TAGS> {
    pub fn new(shape: &Arc<Shape>) -> Self {
        Self {
            shape: shape.clone(),
            words: Box::default(),
            width: TAGS + HEAD + shape.words(),
            start: 0,
            len: 0,
        }
    }

    #[inline]
    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn tags(&self, place: usize) -> &[u32] {
        &self.words[self.offset(place)..][..TAGS]
    }

    #[inline]
    pub fn get(&self, place: usize) -> Row<'_> {
        let (head, words) = self.words[self.offset(place)..][TAGS..self.width].split_at(HEAD);
        let [teleports, rests, position, rotation] = head[3].to_le_bytes();
        let format = Format { epoch: head[2], teleports, rests, grid: Grid { position, rotation } };
        Row { time: pair(head), format, words }
    }

    #[inline]
    pub fn push(&mut self, tags: [u32; TAGS], Row { time, format, words }: Row<'_>) {
        if self.len * self.width == self.words.len() {
            self.reallocate();
        }
        let Format { epoch, teleports, rests, grid: Grid { position, rotation } } = format;
        let head = [
            time as u32,
            (time >> 32) as u32,
            epoch,
            u32::from_le_bytes([teleports, rests, position, rotation]),
        ];
        let offset = self.offset(self.len);
        let row = &mut self.words[offset..][..self.width];
        row[..TAGS].copy_from_slice(&tags);
        row[TAGS..][..HEAD].copy_from_slice(&head);
        row[TAGS + HEAD..].copy_from_slice(words);
        self.len += 1;
    }

    /// Moves the newest back to an earlier place.
    pub fn move_newest_to(&mut self, place: usize) {
        for place in (place..self.len - 1).rev() {
            let (older, newer) = (self.offset(place), self.offset(place + 1));
            (0..self.width).for_each(|i| self.words.swap(older + i, newer + i));
        }
    }

    #[inline]
    pub fn drop_oldest(&mut self, count: usize) {
        (self.start, self.len) = (self.offset(count), self.len - count);
        if (4 * self.len + 8) * self.width < self.words.len() {
            self.reallocate();
        }
    }

    #[inline]
    fn offset(&self, place: usize) -> usize {
        let offset = self.start + place * self.width;
        offset.checked_sub(self.words.len()).unwrap_or(offset)
    }

    /// Leaves room for half as many again.
    #[cold]
    fn reallocate(&mut self) {
        let size = (self.len + self.len / 2 + 1) * self.width;
        let mut words = Vec::with_capacity(size);
        (0..self.len)
            .for_each(|place| words.extend_from_slice(&self.words[self.offset(place)..][..self.width]));
        words.resize(size, 0);
        (self.words, self.start) = (words.into(), 0);
    }
}
