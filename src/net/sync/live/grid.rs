//! Rounds vectors and rotations to points that three small integers name.
//!
//! Every step is a power of two, of a unit or of a full turn. So whole numbers and right angles stay exact, and rounding
//! what has been rounded changes nothing.

use bytemuck::cast;
use wide::{f32x4, i32x4};

use super::predict::dot;
use crate::model::value::{Kind, Shape, Value};
use crate::setting::options;

options! {
    /// The most that a live state may be off by on the wire. 0 is exact.
    #[derive(Clone, Copy, Debug)]
    pub struct StatePrecision {
        /// For each component of a vector.
        position: f64 = 0.0 => Adjustable,
        /// For an angle or a quaternion, in degrees.
        rotation: f64 = 0.0 => Adjustable,
    }
}

/// A full turn has at most 2 to this power steps, and no angle has a larger code, so that each is exact in a float.
const MAX_ANGLE_BITS: u32 = 18;
const MAX_VECTOR_CODE: i32 = 1 << 30;

/// Half a step on each of three angles turns a body by at most √5 half steps, which it does in gimbal lock. This is
/// that for a step of 360 degrees.
const WORST_TURN: f64 = 402.5;

/// A quaternion is a rotation if the square of its length is this near to 1.
const UNIT_TOLERANCE: f32 = 1e-3;

/// The steps of a state's parts. In each field, 0 is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Grid {
    /// A vector's step is 2 to the power of this less 64. It is below 128.
    pub(super) position: u8,
    /// A full turn has 2 to the power of this plus 3 steps. It is below 16.
    pub(super) rotation: u8,
}

impl From<StatePrecision> for Grid {
    /// The coarsest that keeps to the precision.
    fn from(StatePrecision { position, rotation }: StatePrecision) -> Self {
        let floor_log2 = |number: f64| (number.abs().to_bits() >> 52) as i32 - 1023;
        let rotation = match -floor_log2(rotation / WORST_TURN) {
            bits if bits > MAX_ANGLE_BITS as i32 => 0,
            bits => (bits - 3).max(1),
        };
        Self { position: (floor_log2(2.0 * position) + 64).clamp(0, 127) as u8, rotation: rotation as u8 }
    }
}

impl Grid {
    pub const EXACT: Self = Self { position: 0, rotation: 0 };

    /// This, with the other's steps where it has none.
    pub(super) fn or(self, other: Self) -> Self {
        let either = |ours, theirs| if ours == 0 { theirs } else { ours };
        Self {
            position: either(self.position, other.position),
            rotation: either(self.rotation, other.rotation),
        }
    }

    /// `None` if that kind of part is exact.
    #[inline(always)]
    pub(super) fn lattice(self, kind: Kind) -> Option<Lattice> {
        let power = |exponent: i32| f32::from_bits(((exponent + 127) as u32) << 23);
        let rotation = i32::from(self.rotation);
        let (bits, step) = match kind {
            Kind::Vector if self.position > 0 => (0, power(i32::from(self.position) - 64)),
            Kind::Angle if rotation > 0 => (rotation + 3, 360.0 * power(-rotation - 3)),
            // Half a step on each of three ratios turns a body by at most √3 steps, in radians.
            Kind::Quat if rotation > 0 => (rotation + 1, power(-rotation - 1)),
            _ => return None,
        };
        Some(Lattice { kind, bits, step })
    }

    /// `None` if a part cannot be rounded: it is not finite, is very far out, or is a quaternion but no rotation.
    pub fn round(self, value: &Value) -> Option<Value> {
        let (mut rounded, mut is_sound) = (None, true);
        Value::refill(&mut rounded, value.shape(), |words| {
            words.copy_from_slice(value.words());
            is_sound = self.round_words(value.shape(), words);
        });
        rounded.filter(|_| is_sound)
    }

    /// As [`Self::round`], in place. After a failure the words are of no use.
    pub(super) fn round_words(self, shape: &Shape, words: &mut [u32]) -> bool {
        self.round_parts(Kind::Vector, shape, words)
            && self.round_parts(Kind::Angle, shape, words)
            && self.round_parts(Kind::Quat, shape, words)
    }

    #[inline(always)]
    fn round_parts(self, kind: Kind, shape: &Shape, words: &mut [u32]) -> bool {
        let Some(lattice) = self.lattice(kind) else { return true };
        for at in parts(shape, kind) {
            let words = &mut words[at..][..kind.words()];
            let floats = floats(words);
            if !(lattice.can_round(floats)
                && lattice.write(lattice.codes(floats, lattice.face(floats)), words))
            {
                return false;
            }
        }
        true
    }
}

/// The first word of each part of one kind.
#[inline(always)]
pub(super) fn parts(shape: &Shape, kind: Kind) -> impl Iterator<Item = usize> {
    // The last may be repeated.
    let mut last = None;
    let words = shape.slots().of(kind).iter().map(|slot| slot.word as usize);
    words.take_while(move |&word| last.replace(word) != Some(word))
}

/// A vector, an angle or a quaternion, with a zero to make it up to four.
#[inline(always)]
pub(super) fn floats(words: &[u32]) -> f32x4 {
    cast([words[0], words[1], words[2], words.get(3).copied().unwrap_or(0)])
}

/// Twice the place of a quaternion's largest component, plus 1 if that is negative. Other parts have 0.
pub(super) type Face = u8;

/// The points that one kind of part is rounded to.
///
/// A point's codes are a vector's or an angle's components in steps. A quaternion is first scaled until its largest
/// component is 1 or -1, so that its face and its other three codes name it.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub kind: Kind,
    /// A full turn, or a quaternion's largest component, has 2 to this power steps.
    bits: i32,
    step: f32,
}

impl Lattice {
    #[inline(always)]
    fn can_round(self, floats: f32x4) -> bool {
        match self.kind {
            Kind::Quat => (dot(floats, floats) - 1.0).abs() < UNIT_TOLERANCE,
            _ => floats.is_finite().all(),
        }
    }

    /// Of components that are equally large, the first counts.
    #[inline(always)]
    pub fn face(self, floats: f32x4) -> Face {
        if self.kind != Kind::Quat {
            return 0;
        }
        let words: [u32; 4] = cast(floats);
        let rank = |i: usize| u64::from(words[i] << 1) << 2 | (3 - i as u64) << 1 | u64::from(words[i] >> 31);
        (rank(0).max(rank(1)).max(rank(2).max(rank(3))) & 7) as Face ^ 6
    }

    /// The code of the component that a face names.
    #[inline(always)]
    pub fn largest(self, face: Face) -> i32 {
        (1 - 2 * i32::from(face % 2)) << self.bits
    }

    /// Halves go to the even code, NaN gives 0, and the rest saturates.
    #[inline(always)]
    pub fn codes(self, floats: f32x4, face: Face) -> i32x4 {
        match self.kind {
            Kind::Quat => floats / floats.to_array()[usize::from(face / 2 % 4)] * self.largest(face) as f32,
            _ => floats / self.step,
        }
        .round_int()
    }

    /// Splits an angle's codes into full turns, and the rest: from half a turn back to just short of half a turn on.
    #[inline(always)]
    pub fn turns(self, codes: i32x4) -> (i32x4, i32x4) {
        let turns = (codes + i32x4::splat(1 << (self.bits - 1))) >> self.bits;
        (turns, codes - (turns << self.bits))
    }

    #[inline(always)]
    pub fn with_turns(self, turns: i32x4, codes: i32x4) -> i32x4 {
        (turns << self.bits) + self.turns(codes).1
    }

    /// Returns false, having written nothing, if there is no such point.
    #[inline(always)]
    pub fn write(self, codes: i32x4, words: &mut [u32]) -> bool {
        let limit = match self.kind {
            Kind::Vector => MAX_VECTOR_CODE,
            Kind::Angle => 1 << MAX_ANGLE_BITS,
            _ => 1 << self.bits,
        };
        if (codes.simd_gt(i32x4::splat(limit)) | codes.simd_lt(i32x4::splat(-limit))).any() {
            return false;
        }
        let steps = codes.round_float();
        let floats =
            if self.kind == Kind::Quat { steps / dot(steps, steps).sqrt() } else { steps * self.step };
        words.copy_from_slice(&cast::<_, [u32; 4]>(floats)[..self.kind.words()]);
        true
    }
}
