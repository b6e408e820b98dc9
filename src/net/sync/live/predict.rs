//! Where a part's baselines say that it will be.
//!
//! Both ends must get the same bits, so this uses only the operations that IEEE 754 defines exactly. Its sines and
//! arctangents are its own for that reason, and need only be near.

use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, PI};

use super::baseline::{Baseline, MAX_BASELINES};
use super::grid::{Floats, floats, nearest};
use crate::model::value::Kind;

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
    ahead: f64,
    /// The weights of the newer step and the older one in a parabola.
    parabola: [f64; 2],
}

impl<'a> Past<'a> {
    /// The baselines come newest first.
    #[inline]
    pub fn new(time: u64, baselines: &[Baseline<'a>]) -> Option<Self> {
        let last = baselines.len().checked_sub(1)?;
        let all: [_; MAX_BASELINES] = from_fn(|i| &baselines[i.min(last)]);
        let [a, b, c] = all.map(|baseline| time.wrapping_sub(baseline.time).cast_signed() as f64);
        let (ahead, bend) = (a / (b - a), a * b / (c - a));
        let parabola = if last == 2 { [ahead + bend / (b - a), bend / (c - b)] } else { [ahead, 0.0] };
        Some(Self { words: all.map(|baseline| baseline.words), count: last + 1, ahead, parabola })
    }

    #[inline]
    pub fn newest(&self, at: usize, count: usize) -> &'a [u32] {
        &self.words[0][at..][..count]
    }

    #[inline(always)]
    fn part(&self, baseline: usize, kind: Kind, at: usize) -> Floats {
        floats(&self.words[baseline][at..][..kind.words()])
    }

    /// For the part whose first word is `at`. The result need not be finite.
    #[inline(always)]
    pub fn predict(&self, mode: Mode, kind: Kind, at: usize) -> Floats {
        let new = self.part(0, kind, at);
        if mode == Mode::Hold {
            return new;
        }
        let old = self.part(1, kind, at);
        match (mode, kind) {
            (Mode::Curve, Kind::Vector) => {
                let (oldest, [newer, older]) = (self.part(2, kind, at), self.parabola);
                from_fn(|i| new[i] + (new[i] - old[i]) * newer - (old[i] - oldest[i]) * older)
            }
            (Mode::Curve, Kind::Angle) => angle_of(spin(quat_of(new), quat_of(old), self.ahead)),
            (Mode::Curve, _) => spin(new, old, self.ahead),
            (_, Kind::Angle) => from_fn(|i| new[i] + wrap(new[i] - old[i], 360.0) * self.ahead),
            _ => from_fn(|i| new[i] + (new[i] - old[i]) * self.ahead),
        }
    }
}

/// Goes on along the great circle from `old` through `new`.
fn spin(new: Floats, old: Floats, ahead: f64) -> Floats {
    let dot = |a: Floats, b: Floats| a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
    let cosine = dot(new, old);
    let tangent: Floats = from_fn(|i| new[i] * cosine - old[i]);
    let sine = dot(tangent, tangent).sqrt();
    if sine == 0.0 {
        return new;
    }
    let (along, stay) = sin_cos(atan2(sine, cosine.abs()) * ahead);
    let along = if cosine < 0.0 { -along / sine } else { along / sine };
    from_fn(|i| new[i] * stay + tangent[i] * along)
}

fn quat_of([pitch, yaw, roll, _]: Floats) -> Floats {
    let [(sp, cp), (sy, cy), (sr, cr)] = [pitch, yaw, roll].map(|degrees| sin_cos(degrees * (PI / 360.0)));
    [
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ]
}

fn angle_of([x, y, z, w]: Floats) -> Floats {
    let (forward, left) = (0.5 - (y * y + z * z), w * z + x * y);
    let pitch = atan2(w * y - z * x, (forward * forward + left * left).sqrt());
    [pitch, atan2(left, forward), atan2(w * x + y * z, 0.5 - (x * x + y * y)), 0.0]
        .map(|it| it * (180.0 / PI))
}

/// To within half a period of zero.
fn wrap(number: f64, period: f64) -> f64 {
    number - period * f64::from(nearest(number / period))
}

/// Both may have the wrong sign together, which makes no difference to a rotation.
fn sin_cos(radians: f64) -> (f64, f64) {
    let sine = |x: f64| {
        let s = x * x;
        x * (1.0 + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362_880.0)))))
    };
    let x = wrap(radians, PI);
    (sine(x), sine(FRAC_PI_2 - x.abs()))
}

fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let z = if is_steep { x.abs() / y.abs() } else { y.abs() / x.abs() };
    let s = z * z;
    let octant = z * (945.0 + s * (735.0 + s * 64.0)) / (945.0 + s * (1050.0 + s * 225.0));
    let quadrant = if is_steep { FRAC_PI_2 - octant } else { octant };
    let half = if x < 0.0 { PI - quadrant } else { quadrant };
    if y < 0.0 { -half } else { half }
}
