//! Where a part's baselines say that it will be.
//!
//! Both ends must get the same bits, so this uses only the operations that IEEE 754 defines exactly. Its sines and
//! arctangents are its own for that reason, and need only be near.

use std::f32::consts::{FRAC_PI_2, PI};

use wide::f32x4;

use super::baseline::{MAX_BASELINES, Row};
use super::grid::floats;
use crate::model::value::Kind;

/// A component that is no further from 0 counts as 0. Some hosts flush subnormal numbers to 0, so none may arise.
const TINY: f32 = 1.0 / (1_u64 << 60) as f32;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It stays where it last was.
    Hold,
    /// Each component goes on at its last speed.
    Line,
    /// A vector keeps its acceleration, and a rotation its axis and speed.
    Curve,
}

/// The baselines of one state.
pub struct Past<'a> {
    /// Newest first. The oldest stands in for any that are missing.
    words: [&'a [u32]; MAX_BASELINES],
    pub count: usize,
    /// How far ahead the state lies, in gaps between the newest two.
    ahead: f32,
    /// The weights of the newer step and the older one in a parabola.
    parabola: [f32; 2],
}

impl<'a> Past<'a> {
    /// The baselines come newest first.
    #[inline(always)]
    pub fn new(time: u64, baselines: &[Row<'a>]) -> Option<Self> {
        let last = baselines.len().checked_sub(1)?;
        let (new, old, oldest) = (&baselines[0], &baselines[last.min(1)], &baselines[last]);
        let age = |row: &Row<'_>| time.wrapping_sub(row.time).cast_signed() as f32;
        let (a, b, c) = (age(new), age(old), age(oldest));
        let (ahead, bend) = (a / (b - a), a * b / (c - a));
        let parabola = if last == 2 { [ahead + bend / (b - a), bend / (c - b)] } else { [ahead, 0.0] };
        Some(Self { words: [new.words, old.words, oldest.words], count: last + 1, ahead, parabola })
    }

    #[inline(always)]
    pub fn newest(&self, at: usize, count: usize) -> &'a [u32] {
        &self.words[0][at..][..count]
    }

    #[inline(always)]
    fn part(&self, baseline: usize, kind: Kind, at: usize) -> f32x4 {
        let part = floats(&self.words[baseline][at..][..kind.words()]);
        part & part.abs().simd_gt(f32x4::splat(TINY))
    }

    /// For the part whose first word is `at`. The bits of a NaN differ between platforms, so it is given as 0.
    #[inline(always)]
    pub fn predict(&self, mode: Mode, kind: Kind, at: usize) -> f32x4 {
        let (new, old) = (self.part(0, kind, at), self.part(1, kind, at));
        let predicted = match (mode, kind) {
            (Mode::Hold, _) => new,
            (Mode::Curve, Kind::Vector) => {
                let (oldest, [newer, older]) = (self.part(2, kind, at), self.parabola);
                new + ((new - old) * newer - (old - oldest) * older)
            }
            (Mode::Curve, Kind::Angle) => angle_of(spin(quat_of(new), quat_of(old), self.ahead)),
            (Mode::Curve, _) => spin(new, old, self.ahead),
            (Mode::Line, Kind::Angle) => new + wrap(new - old) * self.ahead,
            (Mode::Line, _) => new + (new - old) * self.ahead,
        };
        predicted & predicted.simd_eq(predicted)
    }
}

#[inline(always)]
pub fn dot(a: f32x4, b: f32x4) -> f32 {
    let [x, y, z, w] = (a * b).to_array();
    (x + z) + (y + w)
}

/// Goes on along the great circle from `old` through `new`.
///
/// Each has the weight `sin(t θ) / sin θ`, for its own `t`. As a series in `cos θ - 1`, that needs no `θ`.
#[inline(always)]
fn spin(new: f32x4, old: f32x4, ahead: f32) -> f32x4 {
    let old = if dot(new, old) < 0.0 { -old } else { old };
    let (bend, t) = (-0.5 * dot(new - old, new - old), f32x4::from_array([1.0 + ahead, -ahead, 0.0, 0.0]));
    let term = |i: f32| (t * t - i * i) * (1.0 / (i * (2.0 * i + 1.0))) * bend;
    let series = term(1.0) * (term(2.0) * (term(3.0) * (term(4.0) + 1.0) + 1.0) + 1.0) + 1.0;
    let [of_new, of_old, ..] = (t * series).to_array();
    new * of_new + old * of_old
}

#[inline(always)]
fn quat_of(degrees: f32x4) -> f32x4 {
    let sine = |x: f32x4| {
        let s = x * x;
        x * (s * (s * (s * (s * (1.0 / 362_880.0) - 1.0 / 5040.0) + 1.0 / 120.0) - 1.0 / 6.0) + 1.0)
    };
    // A sine and its cosine may have the wrong sign together, which makes no difference to a rotation.
    let halves = wrap(degrees) * (PI / 360.0);
    let ([sp, sy, sr, _], [cp, cy, cr, _]) =
        (sine(halves).to_array(), sine(FRAC_PI_2 - halves.abs()).to_array());
    f32x4::from_array([sr, cr, cr, cr])
        * f32x4::from_array([cp, sp, cp, cp])
        * f32x4::from_array([cy, cy, sy, cy])
        + f32x4::from_array([-cr, sr, -sr, sr])
            * f32x4::from_array([sp, cp, sp, sp])
            * f32x4::from_array([sy, sy, cy, sy])
}

#[inline(always)]
fn angle_of(quat: f32x4) -> f32x4 {
    let [x, y, z, w] = quat.to_array();
    // The weights of a spin are near enough, but leave it a little off a length of 1.
    let half = 0.5 * dot(quat, quat);
    let (forward, left) = (half - (y * y + z * z), w * z + x * y);
    let level = (forward * forward + left * left).sqrt();
    let sines = f32x4::from_array([w * y - z * x, left, w * x + y * z, 0.0]);
    atan2(sines, f32x4::from_array([level, forward, half - (x * x + y * y), 1.0])) * (180.0 / PI)
}

/// To within half a turn of zero.
#[inline(always)]
fn wrap(degrees: f32x4) -> f32x4 {
    degrees - (degrees * (1.0 / 360.0)).round_int().round_float() * 360.0
}

#[inline(always)]
fn atan2(y: f32x4, x: f32x4) -> f32x4 {
    let is_steep = y.abs().simd_gt(x.abs());
    let z = is_steep.select(x, y).abs() / is_steep.select(y, x).abs();
    let s = z * z;
    let octant = z * (s * (s * 64.0 + 735.0) + 945.0) / (s * (s * 225.0 + 1050.0) + 945.0);
    let quadrant = is_steep.select(FRAC_PI_2 - octant, octant);
    let half = x.simd_lt(f32x4::ZERO).select(PI - quadrant, quadrant);
    y.simd_lt(f32x4::ZERO).select(-half, half)
}
