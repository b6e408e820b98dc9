//! Rounds vectors and rotations to points that three small integers name.
//!
//! Every step is a power of two, of a unit or of a full turn. So whole numbers and right angles stay exact, and rounding
//! what has been rounded changes nothing.

use std::array::from_fn;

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
const MAX_VECTOR_CODE: u32 = 1 << 30;

/// Half a step on each of three angles turns a body by at most √5 half steps, which it does in gimbal lock. This is
/// that for a step of 360 degrees.
const WORST_TURN: f64 = 402.5;

/// A quaternion is a rotation if the square of its length is this near to 1.
const UNIT_TOLERANCE: f64 = 1e-3;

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
        let rotation = i32::from(self.rotation);
        let (exponent, unit, inverse) = match kind {
            Kind::Vector if self.position > 0 => (64 - i32::from(self.position), 1.0, 1.0),
            Kind::Angle if rotation > 0 => (rotation + 3, 360.0, 1.0 / 360.0),
            // Half a step on each of three ratios turns a body by at most √3 steps, in radians.
            Kind::Quat if rotation > 0 => (rotation + 1, 1.0, 1.0),
            _ => return None,
        };
        let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
        Some(Lattice {
            kind,
            steps: power(exponent),
            step: unit * power(-exponent),
            per_unit: inverse * power(exponent),
        })
    }

    /// `None` if a part cannot be rounded: it is not finite, is very far out, or is a quaternion but no rotation.
    pub fn round(self, value: &Value) -> Option<Value> {
        let (mut rounded, mut is_sound) = (None, true);
        Value::refill(&mut rounded, value.shape(), |words| {
            words.copy_from_slice(value.words());
            is_sound = self.round_parts(Kind::Vector, value.shape(), words)
                && self.round_parts(Kind::Angle, value.shape(), words)
                && self.round_parts(Kind::Quat, value.shape(), words);
        });
        rounded.filter(|_| is_sound)
    }

    #[inline(always)]
    fn round_parts(self, kind: Kind, shape: &Shape, words: &mut [u32]) -> bool {
        let Some(lattice) = self.lattice(kind) else { return true };
        for at in parts(shape, kind) {
            let words = &mut words[at..at + kind.words()];
            let floats = floats(words);
            if !(lattice.can_round(floats) && lattice.write(lattice.point(floats), words)) {
                return false;
            }
        }
        true
    }
}

/// The first word of each part of one kind.
#[inline]
pub(super) fn parts(shape: &Shape, kind: Kind) -> impl Iterator<Item = usize> {
    // The last may be repeated.
    let mut last = None;
    let words = shape.slots().of(kind).iter().map(|slot| slot.word as usize);
    words.take_while(move |&word| last.replace(word) != Some(word))
}

/// A vector, an angle or a quaternion, with a zero to make it up to four.
pub(super) type Floats = [f64; 4];

#[inline(always)]
pub(super) fn floats(words: &[u32]) -> Floats {
    from_fn(|i| words.get(i).map_or(0.0, |&word| f32::from_bits(word).into()))
}

/// Halves go away from zero, NaN gives 0, and the rest saturates. `f64::round` is a call to the C library on x86-64.
#[inline]
pub(super) fn nearest(number: f64) -> i32 {
    (number + 0.5_f64.copysign(number)) as i32
}

/// The points that one kind of part is rounded to.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub kind: Kind,
    /// In a unit, or in a full turn.
    steps: f64,
    step: f64,
    per_unit: f64,
}

/// A vector's or an angle's components in steps. For a quaternion, the ratios of three components to the largest.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub codes: [i32; 3],
    /// Twice the place of a quaternion's largest component, plus 1 if that is negative.
    pub face: u8,
}

impl Lattice {
    fn can_round(self, floats: Floats) -> bool {
        let square: f64 = floats.iter().map(|float| float * float).sum();
        if self.kind == Kind::Quat { (square - 1.0).abs() < UNIT_TOLERANCE } else { square.is_finite() }
    }

    #[inline(always)]
    pub fn point(self, floats: Floats) -> Point {
        let face = self.face(floats);
        Point { codes: self.codes(floats, face), face }
    }

    #[inline(always)]
    pub fn face(self, floats: Floats) -> u8 {
        if self.kind != Kind::Quat {
            return 0;
        }
        let largest = (1..4).fold(0, |best, i| if floats[i].abs() > floats[best].abs() { i } else { best });
        2 * largest as u8 + u8::from(floats[largest] < 0.0)
    }

    #[inline(always)]
    pub fn codes(self, floats: Floats, face: u8) -> [i32; 3] {
        if self.kind != Kind::Quat {
            return from_fn(|i| nearest(floats[i] * self.per_unit));
        }
        let (largest, limit) = (usize::from(face / 2), self.steps as i32);
        let scale = self.steps / floats[largest];
        from_fn(|i| nearest(floats[(largest + 1 + i) % 4] * scale).clamp(-limit, limit))
    }

    /// Splits an angle's code into full turns, and the rest: from half a turn back to just short of half a turn on.
    #[inline]
    pub fn turns(self, code: i32) -> (i32, i32) {
        let bits = (self.steps as u32).ilog2();
        let turns = code.wrapping_add(1 << (bits - 1)) >> bits;
        (turns, code.wrapping_sub(turns << bits))
    }

    #[inline]
    pub fn with_turns(self, turns: i32, code: i32) -> i32 {
        turns.wrapping_mul(self.steps as i32).wrapping_add(self.turns(code).1)
    }

    /// Returns false, having written nothing, if there is no such point.
    #[inline(always)]
    pub fn write(self, Point { codes, face }: Point, words: &mut [u32]) -> bool {
        let limit = match self.kind {
            Kind::Vector => MAX_VECTOR_CODE,
            Kind::Angle => 1 << MAX_ANGLE_BITS,
            _ => self.steps as u32,
        };
        if codes.iter().any(|code| code.unsigned_abs() > limit) {
            return false;
        }
        if self.kind == Kind::Quat {
            let (largest, sign) = (usize::from(face / 2), 1 - 2 * i32::from(face % 2));
            let whole = [limit as i32, codes[0], codes[1], codes[2]].map(|code| f64::from(sign * code));
            let scale = 1.0 / whole.iter().map(|part| part * part).sum::<f64>().sqrt();
            (0..4).for_each(|i| words[(largest + i) % 4] = ((whole[i] * scale) as f32).to_bits());
        } else {
            (0..3).for_each(|i| words[i] = ((f64::from(codes[i]) * self.step) as f32).to_bits());
        }
        true
    }
}
