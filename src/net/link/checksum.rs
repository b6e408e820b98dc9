//! The checksum of a message and the hash of a stream.
//!
//! Both read the bytes as 32-bit words, and those as a polynomial modulo a prime. Every step of that is exact
//! in a double, so Lua 5.1 needs no bit operations for it.

const PRIME: u64 = (1 << 32) - 5;
/// The words that are summed between two reductions.
const BLOCK: usize = 64;

/// Checks one message.
pub type Checksum = Polynomial<514_229>;
/// Checks a whole stream. Its base differs so that damage which fools one does not fool the other.
pub type StreamHash = Polynomial<426_389>;

#[derive(Clone, Copy)]
pub struct Polynomial<const BASE: u64> {
    sum: u64,
    len: u64,
    /// The start of a word whose end has not come yet.
    partial: [u8; 4],
}

impl<const BASE: u64> Default for Polynomial<BASE> {
    fn default() -> Self {
        Self { sum: 1, len: 0, partial: [0; 4] }
    }
}

impl<const BASE: u64> Polynomial<BASE> {
    /// `BASE` to the powers from `BLOCK` down to 0.
    const POWERS: [u32; BLOCK + 1] = {
        let mut powers = [1; BLOCK + 1];
        let mut i = BLOCK;
        while i > 0 {
            powers[i - 1] = (powers[i] as u64 * BASE % PRIME) as u32;
            i -= 1;
        }
        powers
    };

    pub fn of(bytes: &[u8]) -> u32 {
        let mut polynomial = Self::default();
        polynomial.update(bytes);
        polynomial.finish()
    }

    /// How many bytes have gone in.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn update(&mut self, mut bytes: &[u8]) {
        let filled = (self.len % 4) as usize;
        self.len += bytes.len() as u64;
        if filled > 0 {
            let (head, rest) = bytes.split_at(bytes.len().min(4 - filled));
            self.partial[filled..][..head.len()].copy_from_slice(head);
            if filled + head.len() < 4 {
                return;
            }
            self.absorb(&[self.partial]);
            bytes = rest;
        }
        let (words, tail) = bytes.as_chunks();
        words.chunks(BLOCK).for_each(|block| self.absorb(block));
        self.partial = [0; 4];
        self.partial[..tail.len()].copy_from_slice(tail);
    }

    pub fn finish(mut self) -> u32 {
        if !self.len.is_multiple_of(4) {
            self.absorb(&[self.partial]);
        }
        ((self.sum * BASE + self.len) % PRIME) as u32
    }

    fn absorb(&mut self, words: &[[u8; 4]]) {
        let powers = &Self::POWERS[BLOCK - words.len()..];
        let mut total = u128::from(self.sum * u64::from(powers[0]));
        for (word, power) in words.iter().zip(&powers[1..]) {
            total += u128::from(u64::from(u32::from_le_bytes(*word)) * u64::from(*power));
        }
        // 2^32 is 5 modulo the prime.
        self.sum = (u64::from(total as u32) + 5 * (total >> 32) as u64) % PRIME;
    }
}
