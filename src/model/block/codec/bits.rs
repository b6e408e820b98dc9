//! Streams of bits, lowest first, and the codes for whole numbers that the rest of the codec is made of.

use std::ops::Range;

use crate::error::{Result, ensure};
use crate::wire::{unzigzag, zigzag};

/// The most bits that are written or read at once.
pub const MAX_BITS: u32 = 56;

pub const fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

pub const fn bit_length(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

pub struct BitWriter {
    bytes: Vec<u8>,
    pending: u64,
    /// How many bits are pending: fewer than 64.
    filled: u32,
}

impl BitWriter {
    /// The bits will follow `bytes`.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, pending: 0, filled: 0 }
    }

    /// `bits` must fit in `count` bits.
    #[inline]
    pub fn bits(&mut self, bits: u64, count: u32) {
        debug_assert!(count <= MAX_BITS && bits >> count == 0);
        self.pending |= bits << self.filled;
        self.filled += count;
        if self.filled >= u64::BITS {
            self.bytes.extend_from_slice(&self.pending.to_le_bytes());
            self.filled -= u64::BITS;
            self.pending = bits >> (count - self.filled);
        }
    }

    /// Gives the flag back, so that writing code can branch on it as reading code does.
    #[inline]
    pub fn flag(&mut self, flag: bool) -> bool {
        self.bits(flag.into(), 1);
        flag
    }

    /// A number that is likely to be near zero, in an exponential Golomb code.
    #[inline]
    pub fn small(&mut self, number: u32) {
        let marked = u64::from(number) + 1;
        let extra = marked.ilog2();
        self.bits(1 << extra, extra + 1);
        self.bits(marked & low_bits(extra), extra);
    }

    /// A number of any size: its length, and then all but its top bit.
    #[inline]
    pub fn wide(&mut self, number: u32) {
        let length = bit_length(number.into());
        let extra = length.saturating_sub(1);
        self.bits((u64::from(number) & low_bits(extra)) << 6 | u64::from(length), 6 + extra);
    }

    #[inline]
    pub fn signed(&mut self, number: i32) {
        self.wide(zigzag(number.into()) as u32);
    }

    /// Numbers that are likely to repeat. The reader must know how many there are.
    pub fn runs(&mut self, numbers: &[u32]) {
        for run in numbers.chunk_by(|a, b| a == b) {
            self.small(run[0]);
            self.small(run.len() as u32 - 1);
        }
    }

    /// In bits.
    pub fn len(&self) -> usize {
        8 * self.bytes.len() + self.filled as usize
    }

    /// Takes back all but the first `len` bits.
    pub fn truncate(&mut self, len: usize) {
        self.bytes.extend_from_slice(&self.pending.to_le_bytes());
        self.filled = (len % 8) as u32;
        self.pending = u64::from(self.bytes[len / 8]) & low_bits(self.filled);
        self.bytes.truncate(len / 8);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        (self.pending, self.filled) = (0, 0);
    }

    /// Copies some of the bits of another, which began with no bytes and has not been truncated.
    #[inline]
    pub fn append(&mut self, other: &Self, range: Range<usize>) {
        let (words, mut at) = (other.bytes.as_chunks().0, range.start);
        debug_assert!(other.bytes.len().is_multiple_of(8) && range.end <= other.len());
        while at < range.end {
            let word = words.get(at / 64).map_or(other.pending, |&word| u64::from_le_bytes(word));
            let count = (range.end - at).min(64 - at % 64).min(MAX_BITS as usize);
            self.bits(word >> (at % 64) & low_bits(count as u32), count as u32);
            at += count;
        }
    }

    pub fn finish(mut self) -> Box<[u8]> {
        self.bytes.extend_from_slice(&self.pending.to_le_bytes()[..self.filled.div_ceil(8) as usize]);
        self.bytes.into()
    }
}

/// Reads zeros past the end, so that no inner loop can fail. [`Self::finish`] tells whether that happened.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    /// In bits.
    at: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// At least the next [`MAX_BITS`] bits.
    #[inline]
    pub fn peek(&self) -> u64 {
        #[cold]
        fn padded(rest: &[u8]) -> u64 {
            rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
        }

        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        rest.first_chunk().map_or_else(|| padded(rest), |&word| u64::from_le_bytes(word)) >> (self.at % 8)
    }

    #[inline]
    pub fn skip(&mut self, count: u32) {
        self.at += count as usize;
    }

    #[inline]
    pub fn bits(&mut self, count: u32) -> u64 {
        let bits = self.peek() & low_bits(count);
        self.skip(count);
        bits
    }

    #[inline]
    pub fn flag(&mut self) -> bool {
        self.bits(1) == 1
    }

    #[inline]
    pub fn small(&mut self) -> u32 {
        let extra = self.peek().trailing_zeros().min(u32::BITS);
        self.skip(extra + 1);
        ((1 << extra | self.bits(extra)) - 1) as u32
    }

    #[inline]
    pub fn wide(&mut self) -> u32 {
        let bits = self.peek();
        let length = (bits as u32 & 63).min(u32::BITS);
        let extra = length.saturating_sub(1);
        self.skip(6 + extra);
        u32::from(length > 0) << extra | (bits >> 6 & low_bits(extra)) as u32
    }

    #[inline]
    pub fn signed(&mut self) -> i32 {
        unzigzag(self.wide().into()) as i32
    }

    pub fn runs(&mut self, count: usize) -> Result<Vec<u32>> {
        let mut numbers = Vec::with_capacity(count);
        while numbers.len() < count {
            let (number, repeats) = (self.small(), self.small() as usize);
            ensure!(repeats < count - numbers.len(), Damaged, "a run goes past the end of its block");
            numbers.resize(numbers.len() + repeats + 1, number);
        }
        Ok(numbers)
    }

    pub fn is_past_end(&self) -> bool {
        self.at.div_ceil(8) > self.bytes.len()
    }

    /// Checks that the bits that were read end in the last byte.
    pub fn finish(self) -> Result<()> {
        let used = self.at.div_ceil(8);
        ensure!(used <= self.bytes.len(), Damaged, "a block is cut short");
        ensure!(used == self.bytes.len() && self.peek() == 0, Damaged, "stray bits follow a block");
        Ok(())
    }
}
