//! Host values: a shape, shared by every value like it, plus the numbers as flat 32-bit words.
//!
//! A ragdoll's thousand poses have one [`Shape`] between them, so a pose costs only its numbers, and word
//! `n` of every pose forms a column that compresses well.

mod builder;
mod cache;
mod footprint;
mod memo;
mod path;
mod rotation;
mod shape;
mod slots;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod transform;
mod view;

use std::fmt;
use std::iter::zip;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use triomphe::ThinArc;
use xxhash_rust::xxh3::xxh3_128_with_seed;

pub use self::builder::Builder;
pub use self::footprint::{check_room_to_read, check_room_to_record};
use self::memo::Memo;
pub use self::path::Path;
pub use self::rotation::Rotation;
pub use self::shape::{Field, Kind, Scalar, Shape};
pub use self::slots::{Slot, Slots};
pub use self::transform::Transform;
pub use self::view::{Entries, Item, View};
use crate::error::{Result, ensure};
use crate::limits::Limits;
use crate::prefetch::prefetch_line;

const _: () = assert!(cfg!(target_endian = "little"), "words are hashed and sent as they lie in memory");

/// The square of a quaternion's length counts as 1 if it is this near.
pub const UNIT_TOLERANCE: f32 = 4e-6;

/// The one NaN that a value holds, at each width, so that equal content has equal bits on every platform.
const NAN_32: u32 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8_0000_0000_0000;

/// A boolean, number, byte string, vector, angle or quaternion, or a table of values. Cheap to clone.
///
/// Equality is of content and exact: -0 differs from 0, and NaN equals NaN.
#[derive(Clone)]
pub struct Value(ThinArc<Header, u32>);

/// The words follow this in the same allocation.
struct Header {
    /// In halves, since the alignment of a `u128` would pad every value.
    hash: [u64; 2],
    shape: Arc<Shape>,
    /// These are asked whenever a key is written, moved or replaced, which need not read its words again.
    is_finite: Memo,
    has_unit_quats: Memo,
}

impl Header {
    fn new(shape: &Arc<Shape>) -> Self {
        let (hash, is_finite, has_unit_quats) = Default::default();
        Self { hash, shape: shape.clone(), is_finite, has_unit_quats }
    }

    /// Takes note of new words.
    fn reset(&mut self, hash: u128) {
        self.hash = bytemuck::cast(hash);
        (self.is_finite, self.has_unit_quats) = Default::default();
    }
}

impl Value {
    /// Fills a shape with words from outside, as [`Shape::scalars`] lays them out.
    pub(crate) fn from_words(shape: &Arc<Shape>, words: &[u32]) -> Result<Self> {
        Self::from_bytes(shape, bytemuck::cast_slice(words))
    }

    /// As [`Self::from_words`], from the words' little-endian bytes.
    pub(crate) fn from_bytes(shape: &Arc<Shape>, bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len().is_multiple_of(4), Damaged, "a value ends in the middle of a word");
        let (found, wanted) = (bytes.len() / 4, shape.words());
        ensure!(found == wanted, Damaged, "a value has {found} words where its shape needs {wanted}");
        Ok(Self::new(shape, |words| {
            bytemuck::cast_slice_mut(words).copy_from_slice(bytes);
            for (scalar, run) in runs(shape, words) {
                match scalar {
                    Scalar::Bool => run.iter_mut().for_each(|word| *word = u32::from(*word != 0)),
                    Scalar::F32 => run.iter_mut().for_each(|word| *word = float_word(f32::from_bits(*word))),
                    Scalar::F64 => {
                        let pairs = run.as_chunks_mut::<2>().0.iter_mut();
                        pairs.for_each(|pair| *pair = number_words(bytemuck::cast(*pair)));
                    }
                }
            }
        }))
    }

    pub(crate) fn empty_table() -> Self {
        let shape = Shape::decode(&[Kind::Table as u8, shape::END]).expect("this spells an empty table");
        Self::new(&shape, |_| {})
    }

    /// Replaces each scalar with a float. A boolean is whether its float is other than 0.
    pub fn set_floats(&mut self, floats: &[f32]) -> Result<()> {
        let shape = self.shape();
        let (count, wanted) = (floats.len(), shape.scalars().len());
        ensure!(count == wanted, Misuse, "the value has {wanted} floats, but count is {count}");
        // Most tracks of a recording never change.
        if self.has_floats(floats) {
            return Ok(());
        }
        // With no doubles or NaNs, each float is its own word. One copy is quicker than a ragdoll's many short runs.
        let copy = (shape.words() == count).then(|| {
            Self::from_copy(shape, bytemuck::cast_slice(floats), |words| {
                for slot in shape.slots().of(Kind::Bool) {
                    words[slot.word as usize] = (floats[slot.float as usize] != 0.0).into();
                }
            })
        });
        let copy = copy.filter(Self::is_finite);
        *self = copy.unwrap_or_else(|| Self::new(shape, |words| fill_with_floats(shape, words, floats)));
        Ok(())
    }

    /// Whether each scalar holds its float, bit for bit. There must be one for each.
    fn has_floats(&self, mut floats: &[f32]) -> bool {
        let mut words = self.words();
        self.shape().runs.iter().all(|&(scalar, count)| {
            let (run, given): (&[u32], &[f32]);
            ((run, words), (given, floats)) =
                (words.split_at(count * scalar.words()), floats.split_at(count));
            match scalar {
                Scalar::Bool => zip(run, given).all(|(&word, &float)| word == u32::from(float != 0.0)),
                Scalar::F32 => run == bytemuck::cast_slice::<_, u32>(given),
                Scalar::F64 => zip(run.as_chunks().0, given).all(|(&pair, &float)| {
                    bytemuck::cast::<[u32; 2], u64>(pair) == f64::from(float).to_bits()
                }),
            }
        })
    }

    /// Each number, component and boolean, in reading order.
    pub fn scalars(&self) -> impl Iterator<Item = f64> {
        let words = self.words();
        self.shape().scalars().iter().scan(0, |next, scalar| {
            let at = std::mem::replace(next, *next + scalar.words());
            Some(match scalar {
                Scalar::Bool => words[at].into(),
                Scalar::F32 => f32::from_bits(words[at]).into(),
                Scalar::F64 => number_at(words, at),
            })
        })
    }

    /// Writes [`Self::scalars`] as floats, at the start of `floats`.
    ///
    /// # Panics
    /// If there is no room for them.
    pub fn write_floats(&self, mut floats: &mut [f32]) {
        let mut words = self.words();
        for &(scalar, count) in &self.shape().runs {
            let (run, out);
            ((run, words), (out, floats)) =
                (words.split_at(count * scalar.words()), floats.split_at_mut(count));
            match scalar {
                Scalar::Bool => zip(out, run).for_each(|(float, &word)| *float = word as f32),
                Scalar::F32 => out.copy_from_slice(bytemuck::cast_slice(run)),
                Scalar::F64 => {
                    zip(out, run.as_chunks::<2>().0)
                        .for_each(|(float, pair)| *float = number_at(pair, 0) as f32);
                }
            }
        }
    }

    /// Whether it holds no NaN or infinity.
    #[inline]
    pub(crate) fn is_finite(&self) -> bool {
        // These bits are set in a float that is not finite, in the high word of such a double, and seldom elsewhere.
        const EXPONENT: u32 = 0x7f80_0000;
        // Adding one to them carries into the sign bit only if all are set, which takes no comparison for each word.
        let carries = || self.words().iter().fold(0, |all, word| all | ((word & EXPONENT) + (1 << 23)));
        let is_suspect = || carries() >> 31 == 1;
        self.header().is_finite.get_or(|| !is_suspect() || self.scalars().all(f64::is_finite))
    }

    /// Whether every quaternion has a length of 1, but for rounding.
    #[inline]
    pub(crate) fn has_unit_quats(&self) -> bool {
        let is_unit = |slot: &Slot| is_unit_quat(&self.words()[slot.word as usize..]);
        let measure = || self.shape().slots().of(Kind::Quat).iter().all(is_unit);
        !self.shape().has_quats || self.header().has_unit_quats.get_or(measure)
    }

    /// `fill` must leave the words canonical.
    fn new(shape: &Arc<Shape>, fill: impl FnOnce(&mut [u32])) -> Self {
        let zeros = std::iter::repeat_n(0, shape.words());
        let mut value = Self(ThinArc::from_header_and_iter(Header::new(shape), zeros));
        value.overwrite(shape, fill);
        value
    }

    /// As [`Self::new`], but `change` starts from these words.
    fn from_copy(shape: &Arc<Shape>, words: &[u32], change: impl FnOnce(&mut [u32])) -> Self {
        let mut value = Self(ThinArc::from_header_and_slice(Header::new(shape), words));
        value.overwrite(shape, change);
        value
    }

    /// Makes `into` a value of this shape, in its own memory if that fits and nothing shares it.
    ///
    /// `fill` must write every word, with no boolean but 0 or 1 and no NaN but one from another value.
    pub(crate) fn refill(into: &mut Option<Self>, shape: &Arc<Shape>, fill: impl FnOnce(&mut [u32])) {
        match into {
            Some(value) if value.can_hold(shape) => value.overwrite(shape, fill),
            _ => *into = Some(Self::new(shape, fill)),
        }
    }

    /// Makes `into` equal to this. Memory that [`Self::refill`] could use again is kept.
    pub(crate) fn copy_to(&self, into: &mut Option<Self>) {
        match into {
            Some(value) if value.can_hold(self.shape()) => value.0.with_arc_mut(|value| {
                let value = triomphe::Arc::get_mut(value).expect("nothing shares it");
                value.slice_mut().copy_from_slice(self.words());
                value.header_mut().reset(self.hash());
            }),
            _ => *into = Some(self.clone()),
        }
    }

    fn can_hold(&self, shape: &Arc<Shape>) -> bool {
        ThinArc::strong_count(&self.0) == 1 && self.shape() == shape
    }

    fn overwrite(&mut self, shape: &Shape, fill: impl FnOnce(&mut [u32])) {
        self.0.with_arc_mut(|value| {
            let value = triomphe::Arc::get_mut(value).expect("nothing shares it");
            fill(value.slice_mut());
            let hash = xxh3_128_with_seed(bytemuck::cast_slice(value.slice()), shape.hash() as u64);
            value.header_mut().reset(hash ^ shape.hash());
        });
    }

    /// A copy in which `change` has seen each part's own words.
    pub(crate) fn rewrite(&self, mut change: impl FnMut(View<'_>, &mut [u32])) -> Self {
        Self::from_copy(self.shape(), self.words(), |words| {
            for part in self.parts() {
                change(part, &mut words[part.word()..][..part.kind().words()]);
            }
        })
    }

    fn header(&self) -> &Header {
        &self.0.header.header
    }

    /// Asks for all of its memory but the words.
    #[inline]
    pub(crate) fn prefetch_header(&self) {
        prefetch_line(self.header());
        prefetch_line(&self.0.header.length);
    }

    pub(crate) fn shape(&self) -> &Arc<Shape> {
        &self.header().shape
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.0.slice
    }

    /// Whether the two share their memory.
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        self.0.ptr() == other.0.ptr()
    }

    /// A hash of the content, the same on every platform.
    pub(crate) fn hash(&self) -> u128 {
        bytemuck::cast(self.header().hash)
    }

    /// The bytes that this counts for under `max_value` and `max_memory`, whatever it shares.
    pub fn size(&self) -> usize {
        self.shape().size()
    }

    /// Checks a value that came from a file or a peer against this session's limits.
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        let Limits { max_depth, max_value, .. } = *limits;
        ensure!(
            self.shape().depth() <= max_depth,
            Limit,
            "a value nests deeper than max_depth ({max_depth})"
        );
        ensure!(self.size() <= max_value, Limit, "a value is larger than max_value ({max_value} bytes)");
        Ok(())
    }
}

/// A value's words, cut where the kind of scalar changes.
fn runs<'a>(shape: &Shape, mut words: &'a mut [u32]) -> impl Iterator<Item = (Scalar, &'a mut [u32])> {
    shape
        .runs
        .iter()
        .map_while(move |&(scalar, count)| Some((scalar, words.split_off_mut(..count * scalar.words())?)))
}

/// There must be a float for each scalar.
fn fill_with_floats(shape: &Shape, words: &mut [u32], mut floats: &[f32]) {
    for (scalar, run) in runs(shape, words) {
        let given;
        (given, floats) = floats.split_at(run.len() / scalar.words());
        match scalar {
            Scalar::Bool => zip(run, given).for_each(|(word, &float)| *word = (float != 0.0).into()),
            Scalar::F32 => zip(run, given).for_each(|(word, &float)| *word = float_word(float)),
            Scalar::F64 => {
                let pairs = zip(run.as_chunks_mut().0, given);
                pairs.for_each(|(pair, &float)| *pair = number_words(float.into()));
            }
        }
    }
}

fn float_word(float: f32) -> u32 {
    if float.is_nan() { NAN_32 } else { float.to_bits() }
}

fn number_words(number: f64) -> [u32; 2] {
    bytemuck::cast(if number.is_nan() { NAN_64 } else { number.to_bits() })
}

#[inline]
pub(crate) fn number_at(words: &[u32], at: usize) -> f64 {
    bytemuck::cast([words[at], words[at + 1]])
}

#[inline]
pub(crate) fn floats_at<const N: usize>(words: &[u32], at: usize) -> [f32; N] {
    std::array::from_fn(|i| f32::from_bits(words[at + i]))
}

/// Whether the quaternion that these words begin with has a length of 1, but for rounding.
#[inline]
pub(crate) fn is_unit_quat(words: &[u32]) -> bool {
    (glam::Vec4::from_slice(bytemuck::cast_slice(words)).length_squared() - 1.0).abs() < UNIT_TOLERANCE
}

/// Writes a number over a part's words, unless it is not finite.
#[inline]
pub(crate) fn set_number(out: &mut [u32], number: f64) {
    if number.is_finite() {
        out.copy_from_slice(&number_words(number));
    }
}

/// Writes those of a part's components that are finite.
pub(crate) fn set_floats(out: &mut [u32], floats: &[f32]) {
    for (word, &float) in out.iter_mut().zip(floats).filter(|(_, float)| float.is_finite()) {
        *word = float.to_bits();
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.is_clone_of(other)
            || (self.hash() == other.hash() && self.shape() == other.shape() && self.words() == other.words())
    }
}

impl Eq for Value {}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

/// A value on the wire and in the journal.
#[derive(Serialize, Deserialize)]
struct Parts<'a> {
    #[serde(serialize_with = "crate::wire::slice")]
    shape: &'a [u8],
    #[serde(serialize_with = "crate::wire::slice")]
    words: &'a [u8],
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Parts { shape: self.shape().bytes(), words: bytemuck::cast_slice(self.words()) }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Parts { shape, words } = Parts::deserialize(deserializer)?;
        Shape::decode(shape).and_then(|shape| Self::from_bytes(&shape, words)).map_err(de::Error::custom)
    }
}
