//! Turns a column's floats into whole numbers that can be predicted, plus whatever those leave out.

use super::bits::{BitReader, BitWriter, MAX_BITS, bit_length, low_bits};
use super::float::{self, POWERS_OF_TEN, Width, round_to_int};
use crate::error::{Result, ensure};

/// Points take no more bits than this, so that their differences fit an `i32` with room to spare.
const POINT_BITS: u32 = 28;

/// A decimal grid may miss one float in this many. A miss costs about as much as another place does for them all.
const FLOATS_PER_MISS: usize = 12;

/// Evenly spaced points, numbered from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grid {
    /// Point `n` is `n * stride / 10^places`. Floats that went through text or rounding lie on one.
    Decimal { places: usize, stride: u32 },
    /// A point is the leading bits of a float, and the rest are stored as they are.
    Binary {
        /// The biased exponent at which the last bit of the significand is worth one point.
        unit: u32,
        /// How far below a point the floats have any bits.
        depth: u32,
    },
}

impl Grid {
    pub const WHOLE: Self = Self::Decimal { places: 0, stride: 1 };

    /// Chooses a grid, and gives each float's point. On a decimal grid, `misses` lists the floats that are off it.
    pub fn fit(width: Width, floats: &[u64], points: &mut [i32], misses: &mut Vec<usize>) -> Self {
        let exponents = floats.iter().map(|&bits| width.exponent(bits));
        let top = exponents.filter(|&exponent| exponent < width.max_exponent()).max().unwrap_or(0);
        let unit = top + width.digits().saturating_sub(POINT_BITS);
        // A decimal grid is of use only while it is coarser than the binary one.
        let points_in_one = i64::from(width.whole_exponent()) - i64::from(unit);
        let coarse =
            |&places: &usize| points_in_one >= 0 && 10u64.pow(places as u32) <= 1 << points_in_one.min(63);
        for places in (0..POWERS_OF_TEN.len()).take_while(coarse) {
            if let Some(stride) = fit_decimal(width, floats, POWERS_OF_TEN[places], points, misses) {
                return Self::Decimal { places, stride };
            }
        }
        misses.clear();
        fit_binary(width, floats, unit, points)
    }

    /// The points in 360 degrees, if that is a whole number.
    pub fn turn(self, width: Width) -> Option<i32> {
        let points = match self {
            Self::Decimal { places, stride } => {
                let scaled = 360 * 10u64.pow(places as u32);
                scaled.is_multiple_of(stride.into()).then(|| scaled / u64::from(stride))?
            }
            Self::Binary { unit, .. } => 360 << width.whole_exponent().checked_sub(unit)?.min(32),
        };
        (points < 1 << 30).then_some(points as i32)
    }

    /// About the point of each number, on a grid of singles.
    pub fn nearest<const N: usize>(self, numbers: &[f64; N]) -> [i32; N] {
        const LIMIT: f64 = (1 << 30) as f64;
        let whole = |scaled: f64| round_to_int(scaled.clamp(-LIMIT, LIMIT));
        match self {
            Self::Decimal { places, stride } => {
                let scale = POWERS_OF_TEN[places] / f64::from(stride);
                numbers.map(|number| whole(number * scale))
            }
            Self::Binary { unit, .. } => {
                // The grid may be left over from a column of doubles, whose units go higher.
                let exponent = 1023 + Width::Single.whole_exponent() - unit.min(511);
                let scale = f64::from_bits(u64::from(exponent) << 52);
                numbers.map(|number| whole(number.abs() * scale) ^ -i32::from(number < 0.0))
            }
        }
    }

    pub fn write(self, out: &mut BitWriter, width: Width) {
        match self {
            Self::Decimal { places, stride } => {
                out.flag(false);
                out.bits(places as u64, 4);
                out.small(stride - 1);
            }
            Self::Binary { unit, depth } => {
                out.flag(true);
                out.bits(unit.into(), unit_bits(width));
                out.small(depth);
            }
        }
    }

    pub fn read(input: &mut BitReader<'_>, width: Width) -> Self {
        if input.flag() {
            Self::Binary { unit: input.bits(unit_bits(width)) as u32, depth: input.small() }
        } else {
            Self::Decimal { places: input.bits(4) as usize, stride: input.small().saturating_add(1) }
        }
    }

    /// Writes what the points do not say of the floats.
    pub fn write_rest(
        self,
        out: &mut BitWriter,
        width: Width,
        floats: &[u64],
        points: &[i32],
        misses: &[usize],
    ) {
        let Self::Binary { depth, .. } = self else {
            out.small(misses.len() as u32);
            for &at in misses {
                out.bits(at as u64, bit_length(floats.len() as u64 - 1));
                float::write(out, width, floats[at]);
            }
            return;
        };
        for (&bits, &point) in floats.iter().zip(points) {
            if magnitude(point) == 0 {
                float::write(out, width, bits);
            } else {
                let (cut, kept) = tail(width, point, depth);
                out.bits((bits & low_bits(cut)) >> (cut - kept), kept);
            }
        }
    }

    /// Puts the floats together again, from their points and what [`Self::write_rest`] wrote.
    pub fn read_rest(
        self,
        input: &mut BitReader<'_>,
        width: Width,
        points: &[i32],
        floats: &mut [u64],
    ) -> Result<()> {
        match self {
            Self::Decimal { places, stride } => {
                for (bits, &point) in floats.iter_mut().zip(points) {
                    *bits = width.bits(f64::from(point) * f64::from(stride) / POWERS_OF_TEN[places]);
                }
                let misses = input.small() as usize;
                ensure!(misses <= floats.len(), Damaged, "a column has more exceptions than numbers");
                for _ in 0..misses {
                    let at = input.bits(bit_length(floats.len() as u64 - 1)) as usize;
                    ensure!(at < floats.len(), Damaged, "a column has an exception past its end");
                    floats[at] = float::read(input, width);
                }
            }
            Self::Binary { unit, depth } => {
                for (bits, &point) in floats.iter_mut().zip(points) {
                    if magnitude(point) == 0 {
                        *bits = float::read(input, width);
                        continue;
                    }
                    let (cut, kept) = tail(width, point, depth);
                    let significand = magnitude(point) << cut | input.bits(kept) << (cut - kept);
                    let exponent = unit.wrapping_sub(cut) & width.max_exponent();
                    *bits = u64::from(point < 0) << width.sign_bit()
                        | u64::from(exponent) << (width.digits() - 1)
                        | significand & low_bits(width.digits() - 1);
                }
            }
        }
        Ok(())
    }
}

/// One more than an exponent has, since the unit may lie a significand's length above the largest.
fn unit_bits(width: Width) -> u32 {
    bit_length(width.max_exponent().into()) + 1
}

/// On a binary grid a negative float's point is the complement of its magnitude, which keeps them in order.
#[inline]
fn magnitude(point: i32) -> u64 {
    (point ^ (point >> 31)) as u64
}

/// How many bits of the significand a point leaves out, and how many of those are stored.
#[inline]
fn tail(width: Width, point: i32, depth: u32) -> (u32, u32) {
    let cut = width.digits().saturating_sub(bit_length(magnitude(point)));
    (cut, cut.min(depth))
}

/// The stride, if nearly all of the floats are whole numbers over `power`.
fn fit_decimal(
    width: Width,
    floats: &[u64],
    power: f64,
    points: &mut [i32],
    misses: &mut Vec<usize>,
) -> Option<u32> {
    misses.clear();
    let mut stride = 0;
    for (at, (&bits, point)) in floats.iter().zip(&mut *points).enumerate() {
        *point = round_to_int(width.number(bits) * power);
        if width.bits(f64::from(*point) / power) != bits {
            misses.push(at);
            if misses.len() * FLOATS_PER_MISS > floats.len() {
                return None;
            }
        } else if stride != 1 {
            stride = gcd(point.unsigned_abs(), stride);
        }
    }
    for &at in misses.iter().filter(|&&at| !width.number(floats[at]).is_finite()) {
        points[at] = at.checked_sub(1).map_or(0, |before| points[before]);
    }
    if stride > 1 {
        points.iter_mut().for_each(|point| *point /= stride as i32);
    }
    Some(stride.max(1))
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn fit_binary(width: Width, floats: &[u64], finest_unit: u32, points: &mut [i32]) -> Grid {
    let is_normal = |bits: u64| (1..width.max_exponent()).contains(&width.exponent(bits));
    let last_bit = |&bits: &u64| width.exponent(bits) + width.significand(bits).trailing_zeros();
    let lowest = floats.iter().filter(|&&bits| is_normal(bits)).map(last_bit).min().unwrap_or(finest_unit);
    let unit = finest_unit.max(lowest);
    for (point, &bits) in points.iter_mut().zip(floats) {
        let cut = if is_normal(bits) { (unit - width.exponent(bits)).min(MAX_BITS) } else { MAX_BITS };
        *point = (width.significand(bits) >> cut) as i32 ^ -((bits >> width.sign_bit()) as i32);
    }
    Grid::Binary { unit, depth: (unit - lowest).min(width.digits()) }
}
