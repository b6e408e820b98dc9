//! Rotations whose every bit is the same on every platform, since a reader must repeat the writer's guesses exactly.
//!
//! A system's sine and arc tangent differ in their last bits. These take only the operations that IEEE 754 specifies
//! exactly, in the order that `docs/save-format.md` gives, and are right to about a millionth of a degree.

use std::f64::consts::PI;

use super::float::round;

pub type Vector = [f64; 3];

/// x, y, z and w, of any length but 0.
#[derive(Clone, Copy)]
pub struct Quat([f64; 4]);

impl Quat {
    /// From pitch, yaw and roll in degrees.
    #[inline(always)]
    pub fn from_angle([pitch, yaw, roll]: Vector) -> Self {
        let ((sp, cp), (sy, cy), (sr, cr)) = (half_sin_cos(pitch), half_sin_cos(yaw), half_sin_cos(roll));
        let (cc, cs, sc, ss) = (cp * cy, cp * sy, sp * cy, sp * sy);
        Self([sr * cc - cr * ss, cr * sc + sr * cs, cr * cs - sr * sc, cr * cc + sr * ss])
    }

    /// Pitch from -90 to 90 degrees, and yaw and roll from -180 to 180.
    #[inline(always)]
    pub fn angle(self) -> Vector {
        let [x, y, z, w] = self.0;
        let (ww_yy, xx_zz) = (w * w - y * y, x * x - z * z);
        let (yaw_sine, yaw_cosine) = (2.0 * (w * z + x * y), ww_yy + xx_zz);
        let pitch_cosine = (yaw_sine * yaw_sine + yaw_cosine * yaw_cosine).sqrt();
        [
            direction(2.0 * (w * y - x * z), pitch_cosine),
            direction(yaw_sine, yaw_cosine),
            direction(2.0 * (w * x + y * z), ww_yy - xx_zz),
        ]
    }

    /// The rotation of a child that is turned by `local` relative to this.
    #[inline(always)]
    pub fn compose(self, local: Self) -> Self {
        let ([x, y, z, w], [a, b, c, d]) = (self.0, local.0);
        Self([
            w * a + x * d + y * c - z * b,
            w * b + y * d + z * a - x * c,
            w * c + z * d + x * b - y * a,
            w * d - x * a - y * b - z * c,
        ])
    }

    /// The position of a child that lies at `local` from a parent with this rotation.
    #[inline(always)]
    pub fn place(self, parent: Vector, local: Vector) -> Vector {
        let [x, y, z, w] = self.0;
        let cross = |[a, b, c]: Vector| [y * c - z * b, z * a - x * c, x * b - y * a];
        let once = cross(local);
        let (twice, scale) = (cross(once), 2.0 / self.dot(self));
        let axis = |axis: usize| parent[axis] + local[axis] + scale * (w * once[axis] + twice[axis]);
        [axis(0), axis(1), axis(2)]
    }

    pub fn normalized(self) -> Self {
        let length = self.dot(self).sqrt();
        Self(self.0.map(|component| component / length))
    }

    pub fn inverse(self) -> Self {
        let [x, y, z, w] = self.0;
        Self([-x, -y, -z, w])
    }

    /// About the square of the degrees between two rotations of length 1, where those are few.
    #[inline]
    pub fn distance_squared(self, other: Self) -> f64 {
        (1.0 - self.dot(other).abs()).abs() * (8.0 * DEGREES * DEGREES)
    }

    #[inline(always)]
    fn dot(self, other: Self) -> f64 {
        let ([x, y, z, w], [a, b, c, d]) = (self.0, other.0);
        x * a + y * b + z * c + w * d
    }
}

/// In a radian.
const DEGREES: f64 = 180.0 / PI;

/// By Lambert's continued fraction, `tan(x)` is about `x * series(TANGENT_RISE, x) / series(TANGENT_RUN, x)`.
const TANGENT_RISE: [f64; 4] = [135_135.0, -17_325.0, 378.0, -1.0];
const TANGENT_RUN: [f64; 4] = [135_135.0, -62_370.0, 3150.0, -28.0];

/// By Taylor's series, `atan(x)` is about `x * series(ARC_TANGENT, x)`.
const ARC_TANGENT: [f64; 9] =
    [1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 15.0, 1.0 / 17.0];

/// A polynomial in the square of `x`.
#[inline(always)]
fn series<const N: usize>(terms: [f64; N], x: f64) -> f64 {
    terms[..N - 1].iter().rfold(terms[N - 1], |sum, term| sum * (x * x) + term)
}

/// The sine and the cosine of half an angle, times some factor. That leaves a quaternion's rotation as it is.
#[inline(always)]
fn half_sin_cos(degrees: f64) -> (f64, f64) {
    let turns = degrees * (1.0 / 360.0);
    let half = (turns - round(turns)) * PI;
    (half * series(TANGENT_RISE, half), series(TANGENT_RUN, half))
}

/// `atan2`, in degrees.
#[inline(always)]
fn direction(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let (low, high) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // The series is good only near zero, so it starts from the nearer of the axis and the diagonal.
    let (start, rise, run) =
        if low > 0.4142 * high { (45.0, low - high, low + high) } else { (0.0, low, high) };
    let slope = rise / (run + 1e-30);
    let degrees = start + slope * series(ARC_TANGENT, slope) * DEGREES;
    let degrees = if is_steep { 90.0 - degrees } else { degrees };
    let degrees = if x < 0.0 { 180.0 - degrees } else { degrees };
    if y < 0.0 { -degrees } else { degrees }
}
