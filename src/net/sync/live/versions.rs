//! The states of one subject that have lately been sent, which all peers share, and which of them one peer has.
//!
//! A state's code depends only on it and its baselines. So it is worked out once for all the peers that have the same.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::Format;
use super::baseline::{Ages, Baselines, MAX_BASELINES, References, Row};
use super::codec::write_state;
use super::rows::Rows;
use super::sample::kept;
use crate::model::block::bits::{BitWriter, bit_length};
use crate::model::value::Shape;

/// Baselines lie this many versions apart, or fewer on a quick link. Those that are close together magnify their
/// rounding, and those that are far apart are slow to follow a change of course.
const MAX_SPACING: u32 = 4;

/// This many versions are kept beyond the oldest that a peer has wanted, since its next may be wanted from further back.
const SPARE_VERSIONS: u32 = 3;

/// What peers have wanted is forgotten after this many versions. None so old can be kept.
const MEMORY: u32 = 128;

/// A version that is sent again takes another of the places that an inbox has. This many are set aside for that.
const MAX_REPEATS: u8 = 8;

/// The codes of one version are kept for this many choices of baselines.
const MAX_CODES: usize = 16;

/// They share a shape and a grid. A state that no peer was sent gives way to the next, and its version with it.
pub struct Versions {
    /// No other has the same, so one's versions are never mistaken for another's.
    id: u64,
    /// The newest state lies here, so that setting the next does not wait for the rows to come from memory.
    version: u32,
    time: u64,
    format: Format,
    words: SmallVec<[u32; 8]>,
    /// The first version that had this format.
    format_since: u32,
    /// The states that have been sent. The newest joins them when it is first coded.
    rows: Rows<0>,
    /// How many rows to keep, and the most that peers have lately wanted.
    depth: u32,
    wanted: u32,
    /// The newest state's codes, end to end, and for each its baselines and the bit at which it ends.
    bits: BitWriter,
    codes: SmallVec<[(Ages, u32); 2]>,
}

impl Versions {
    pub fn new(shape: &Arc<Shape>, Row { time, format, words }: Row<'_>) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let (id, rows) = (LAST_ID.fetch_add(1, Ordering::Relaxed) + 1, Rows::new(shape));
        let (words, bits) = (SmallVec::from_slice(words), BitWriter::new(Vec::new()));
        let (version, format_since, depth, wanted, codes) = Default::default();
        Self { id, version, time, format, words, format_since, rows, depth, wanted, bits, codes }
    }

    #[inline]
    pub fn shape(&self) -> &Arc<Shape> {
        self.rows.shape()
    }

    #[inline]
    pub fn version(&self) -> u32 {
        self.version
    }

    #[inline]
    pub fn newest(&self) -> Row<'_> {
        Row { time: self.time, format: self.format, words: &self.words }
    }

    /// The newest has the age 0.
    #[inline]
    pub fn aged(&self, age: u8) -> Row<'_> {
        if age == 0 { self.newest() } else { self.rows.get(self.older() - usize::from(age)) }
    }

    /// Whether the versions have had the newest's format for this long.
    #[inline]
    pub fn has_kept_format(&self, age: u8) -> bool {
        self.version.wrapping_sub(self.format_since) >= age.into()
    }

    /// How many rows are older than the newest state.
    #[inline]
    fn older(&self) -> usize {
        self.rows.len() - usize::from(!self.codes.is_empty())
    }

    #[inline]
    pub fn push(&mut self, Row { time, format, words }: Row<'_>) {
        if !self.codes.is_empty() {
            self.version = self.version.wrapping_add(1);
            let is_forgotten = self.version.is_multiple_of(MEMORY);
            self.depth = if is_forgotten { take(&mut self.wanted) } else { self.depth.max(self.wanted) };
            let most = kept(self.shape()) - usize::from(MAX_REPEATS) - 1;
            let older = ((self.depth + SPARE_VERSIONS) as usize).min(most);
            self.rows.drop_oldest(self.rows.len().saturating_sub(older));
            self.codes.clear();
            self.bits.clear();
        }
        if format != self.format {
            self.format_since = self.version;
        }
        (self.time, self.format) = (time, format);
        self.words.copy_from_slice(words);
    }

    /// Writes the newest state, as its difference from those with these ages.
    #[inline]
    pub fn write(&mut self, out: &mut BitWriter, ages: Ages) {
        let mut start = 0;
        for &(known, end) in &self.codes {
            if known == ages {
                return out.append(&self.bits, start..end as usize);
            }
            start = end as usize;
        }
        self.code(out, ages);
    }

    fn code(&mut self, out: &mut BitWriter, ages: Ages) {
        let Self { rows, bits, codes, .. } = self;
        let (newest, mut baselines) =
            (Row { time: self.time, format: self.format, words: &self.words }, Baselines::default());
        if codes.is_empty() {
            rows.push([], newest);
        }
        ages.iter().for_each(|&age| baselines.push(rows.get(rows.len() - 1 - usize::from(age))));
        if codes.len() == MAX_CODES {
            return write_state(out, rows.shape(), newest, &baselines);
        }
        let start = bits.len();
        write_state(bits, rows.shape(), newest, &baselines);
        codes.push((ages, bits.len() as u32));
        out.append(bits, start..bits.len());
    }

    /// Whether the version of this age is still here. Later ones will be kept for as long.
    #[inline]
    fn want(&mut self, age: u32) -> bool {
        if age < MEMORY {
            self.wanted = self.wanted.max(age);
        }
        age as usize <= self.older()
    }
}

/// Which of a subject's [`Versions`] one peer is known to have.
#[derive(Default)]
pub struct Acknowledged {
    versions_id: u64,
    /// No packet up to this can give a new baseline. If there is a baseline, this brought the newest.
    packet: u64,
    /// The newest that it has or, if it has none, one from before those that are on their way.
    newest: u32,
    /// Bit `n` is set if it has the version `newest - n`.
    mask: u64,
    last_sent: u32,
    repeats: u8,
}

impl Acknowledged {
    /// Chooses the baselines for the newest state in the packet `seq`, and drops all that are older, as the inbox will.
    #[inline]
    pub fn choose(&mut self, versions: &mut Versions, seq: u64) -> References {
        let version = versions.version;
        if self.versions_id != versions.id || self.repeats == MAX_REPEATS {
            let (versions_id, last_sent) = (versions.id, version.wrapping_sub(1));
            *self = Self { versions_id, packet: seq - 1, newest: version, mask: 0, last_sent, repeats: 0 };
        }
        let (age, mut ages, mut span) = (version.wrapping_sub(self.newest), Ages::default(), 0);
        if !versions.want(age) || self.mask == 0 {
            self.mask = 0;
            return References::default();
        }
        ages.push(age as u8);
        let spacing = (age / 2).clamp(1, MAX_SPACING);
        for _ in 1..MAX_BASELINES {
            let older = self.mask >> span >> 1;
            let gap = match older >> (spacing - 1) {
                0 => bit_length(older),
                far_enough => spacing + far_enough.trailing_zeros(),
            };
            if gap == 0 || !versions.want(age + span + gap) {
                break;
            }
            span += gap;
            ages.push((age + span) as u8);
        }
        self.mask &= u64::MAX >> (63 - span);
        References { packet: self.packet, ages }
    }

    #[inline]
    pub fn note_sent(&mut self, version: u32) {
        self.repeats += u8::from(std::mem::replace(&mut self.last_sent, version) == version);
    }

    /// The packet `seq` has arrived, with this version.
    #[inline]
    pub fn add(&mut self, seq: u64, version: u32) {
        if seq > self.packet {
            self.mask = self.mask.unbounded_shl(version.wrapping_sub(self.newest)) | 1;
            (self.packet, self.newest) = (seq, version);
        }
    }
}
