//! Turns one state's words into bits and back, exactly, given its baselines.
//!
//! What takes a [`Kind`] is always inlined, so that each kind gets code of its own, with no loop over its components.

use std::array::from_fn;

use super::grid::{Floats, Lattice, Point, floats, parts};
use super::predict::{Mode, Past};
use super::{Grid, Sample};
use crate::error::{Result, ensure};
use crate::model::block::bits::{BitReader, BitWriter, bit_length, low_bits};
use crate::model::value::{Kind, Shape};
use crate::wire::{unzigzag, zigzag};

/// A prediction whose errors have no more bits than this is used without trying another.
const GOOD_ENOUGH: u32 = 8;

/// What stands in for a prediction where there is no baseline.
const ORIGIN: Floats = [0.0, 0.0, 0.0, 1.0];

/// The codes of one packet, which adapt to the errors that it has had so far.
pub struct Codec {
    /// Running means of the errors' lengths in sixteenths of a bit, by kind of part, mode and component.
    levels: [[[u32; 3]; 3]; 3],
}

impl Codec {
    pub fn new() -> Self {
        Self { levels: [[[3 * 16; 3]; 3]; 3] }
    }

    pub fn write(&mut self, out: &mut BitWriter, sample: &Sample, past: Option<&Past<'_>>) {
        let (shape, words) = (sample.value.shape(), sample.value.words());
        parts(shape, Kind::Bool).for_each(|at| out.bits(words[at].into(), 1));
        for at in parts(shape, Kind::Number) {
            write_number(out, pair(&words[at..]) ^ past.map_or(0, |past| pair(past.newest(at, 2))));
        }
        self.write_parts(out, Kind::Vector, sample, past);
        self.write_parts(out, Kind::Angle, sample, past);
        self.write_parts(out, Kind::Quat, sample, past);
    }

    #[inline(always)]
    fn write_parts(&mut self, out: &mut BitWriter, kind: Kind, sample: &Sample, past: Option<&Past<'_>>) {
        for at in parts(sample.value.shape(), kind) {
            let part = &sample.value.words()[at..][..kind.words()];
            match (sample.grid.lattice(kind), past) {
                (_, Some(past)) if !out.flag(part != past.newest(at, part.len())) => {}
                (Some(lattice), _) => self.write_rounded(out, lattice, part, past, at),
                (None, Some(past)) => write_exact(out, kind, part, past, at),
                (None, None) => part.iter().for_each(|&word| out.bits(word.into(), 32)),
            }
        }
    }

    /// `words` has room for the shape's.
    pub fn read(
        &mut self,
        input: &mut BitReader<'_>,
        (shape, grid): (&Shape, Grid),
        past: Option<&Past<'_>>,
        words: &mut [u32],
    ) -> Result<()> {
        parts(shape, Kind::Bool).for_each(|at| words[at] = input.bits(1) as u32);
        for at in parts(shape, Kind::Number) {
            let bits = read_number(input) ^ past.map_or(0, |past| pair(past.newest(at, 2)));
            (words[at], words[at + 1]) = (bits as u32, (bits >> 32) as u32);
        }
        self.read_parts(input, Kind::Vector, (shape, grid), past, words)?;
        self.read_parts(input, Kind::Angle, (shape, grid), past, words)?;
        self.read_parts(input, Kind::Quat, (shape, grid), past, words)
    }

    #[inline(always)]
    fn read_parts(
        &mut self,
        input: &mut BitReader<'_>,
        kind: Kind,
        (shape, grid): (&Shape, Grid),
        past: Option<&Past<'_>>,
        words: &mut [u32],
    ) -> Result<()> {
        for at in parts(shape, kind) {
            let part = &mut words[at..][..kind.words()];
            match (grid.lattice(kind), past) {
                (_, Some(past)) if !input.flag() => part.copy_from_slice(past.newest(at, part.len())),
                (Some(lattice), _) => self.read_rounded(input, lattice, part, past, at)?,
                (None, Some(past)) => read_exact(input, kind, part, past, at),
                (None, None) => part.iter_mut().for_each(|word| *word = input.bits(32) as u32),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write_rounded(
        &mut self,
        out: &mut BitWriter,
        lattice: Lattice,
        part: &[u32],
        past: Option<&Past<'_>>,
        at: usize,
    ) {
        let (kind, Point { codes, face }) = (lattice.kind, lattice.point(floats(part)));
        let mut choice = Choice::new(past, Mode::Curve);
        while let Some(mode) = choice.next_mode() {
            let predicted = predict(past, mode, kind, at);
            let expected = lattice.codes(predicted, face);
            let errors: [_; 3] = from_fn(|i| codes[i].wrapping_sub(expected[i]));
            let errors = if kind == Kind::Angle { errors.map(|it| lattice.turns(it).1) } else { errors };
            choice.offer(mode, cost(&errors), (errors, predicted));
        }
        let (mode, (errors, predicted)) = choice.write(out);
        if kind == Kind::Quat && out.flag(face != lattice.face(predicted)) {
            out.bits(face.into(), 3);
        }
        if kind == Kind::Angle {
            let turns = codes.map(|code| lattice.turns(code).0);
            if out.flag(turns != last_turns(lattice, past, at)) {
                turns.iter().for_each(|&turns| out.small(fold(turns)));
            }
        }
        self.each_error(kind, mode, |i, order| {
            let size = fold(errors[i]);
            out.small(size >> order);
            out.bits(u64::from(size) & low_bits(order), order);
            size
        });
    }

    #[inline(always)]
    fn read_rounded(
        &mut self,
        input: &mut BitReader<'_>,
        lattice: Lattice,
        part: &mut [u32],
        past: Option<&Past<'_>>,
        at: usize,
    ) -> Result<()> {
        let (kind, mode) = (lattice.kind, read_mode(input, past));
        let predicted = predict(past, mode, kind, at);
        let face =
            if kind == Kind::Quat && input.flag() { input.bits(3) as u8 } else { lattice.face(predicted) };
        let turns = (kind == Kind::Angle).then(|| match input.flag() {
            true => from_fn(|_| unfold(input.small())),
            false => last_turns(lattice, past, at),
        });
        let mut codes = lattice.codes(predicted, face);
        self.each_error(kind, mode, |i, order| {
            let size = input.small() << order | input.bits(order) as u32;
            codes[i] = codes[i].wrapping_add(unfold(size));
            size
        });
        let codes = turns.map_or(codes, |turns| from_fn(|i| lattice.with_turns(turns[i], codes[i])));
        ensure!(lattice.write(Point { codes, face }, part), Damaged, "a live state lies off its grid");
        Ok(())
    }

    /// Gives `code` each component and the order of its exponential Golomb code, and learns from the size that it returns.
    #[inline(always)]
    fn each_error(&mut self, kind: Kind, mode: Mode, mut code: impl FnMut(usize, u32) -> u32) {
        let levels = &mut self.levels[kind as usize - Kind::Vector as usize][mode as usize];
        let mut so_far = 0;
        for (i, level) in levels.iter_mut().enumerate() {
            // A vector may bounce on one axis alone, but a rotation's components go wrong together.
            let expected =
                if kind == Kind::Vector || i == 0 { *level } else { (*level + 3 * so_far / i as u32) / 4 };
            let length = 16 * bit_length(code(i, expected.saturating_sub(12) / 16).into());
            (*level, so_far) = ((3 * *level + length) / 4, so_far + length);
        }
    }
}

/// The search for the mode that costs least, and what came of that mode.
struct Choice<T> {
    /// With one baseline or none, there is only [`Mode::Hold`].
    is_free: bool,
    next: Option<Mode>,
    least: u32,
    best: (Mode, T),
}

impl<T: Default> Choice<T> {
    /// The modes are tried from `first` down to [`Mode::Hold`].
    #[inline]
    fn new(past: Option<&Past<'_>>, first: Mode) -> Self {
        let is_free = past.is_some_and(|past| past.count > 1);
        let first = if is_free { first } else { Mode::Hold };
        Self { is_free, next: Some(first), least: u32::MAX, best: (first, T::default()) }
    }

    #[inline]
    fn next_mode(&self) -> Option<Mode> {
        self.next.filter(|_| self.least > GOOD_ENOUGH)
    }

    #[inline]
    fn offer(&mut self, mode: Mode, cost: u32, outcome: T) {
        if cost < self.least {
            (self.least, self.best) = (cost, (mode, outcome));
        }
        self.next = match mode {
            Mode::Curve => Some(Mode::Line),
            Mode::Line => Some(Mode::Hold),
            Mode::Hold => None,
        };
    }

    #[inline]
    fn write(self, out: &mut BitWriter) -> (Mode, T) {
        _ = !self.is_free || out.flag(self.best.0 == Mode::Curve) || out.flag(self.best.0 == Mode::Line);
        self.best
    }
}

#[inline(always)]
fn predict(past: Option<&Past<'_>>, mode: Mode, kind: Kind, at: usize) -> Floats {
    if let Some(past) = past { past.predict(mode, kind, at) } else { ORIGIN }
}

#[inline]
fn read_mode(input: &mut BitReader<'_>, past: Option<&Past<'_>>) -> Mode {
    match past {
        Some(Past { count: 2.., .. }) if input.flag() => Mode::Curve,
        Some(Past { count: 2.., .. }) if input.flag() => Mode::Line,
        _ => Mode::Hold,
    }
}

#[inline]
fn last_turns(lattice: Lattice, past: Option<&Past<'_>>, at: usize) -> [i32; 3] {
    let last = past.map_or(ORIGIN, |past| floats(past.newest(at, 3)));
    lattice.codes(last, 0).map(|code| lattice.turns(code).0)
}

#[inline(always)]
fn write_exact(out: &mut BitWriter, kind: Kind, part: &[u32], past: &Past<'_>, at: usize) {
    // Among all the bits of a float, the few that a rotation's curve saves are not worth its time.
    let mut choice = Choice::new(Some(past), if kind == Kind::Vector { Mode::Curve } else { Mode::Line });
    while let Some(mode) = choice.next_mode() {
        let expected = exact_ranks(past.predict(mode, kind, at));
        let errors: [_; 4] = from_fn(|i| part.get(i).map_or(0, |&word| rank(word).wrapping_sub(expected[i])));
        choice.offer(mode, cost(&errors), errors);
    }
    let (_, errors) = choice.write(out);
    errors[..part.len()].iter().for_each(|&error| out.signed(error));
}

#[inline(always)]
fn read_exact(input: &mut BitReader<'_>, kind: Kind, part: &mut [u32], past: &Past<'_>, at: usize) {
    let expected = exact_ranks(past.predict(read_mode(input, Some(past)), kind, at));
    for (word, expected) in part.iter_mut().zip(expected) {
        *word = rank(expected.wrapping_add(input.signed()).cast_unsigned()).cast_unsigned();
    }
}

/// A float's place among all floats. This is its own inverse.
fn rank(word: u32) -> i32 {
    let signed = word.cast_signed();
    signed ^ (signed >> 31 & i32::MAX)
}

/// The bits of a NaN differ between platforms, so it counts as 0.
#[inline(always)]
fn exact_ranks(predicted: Floats) -> [i32; 4] {
    predicted.map(|float| float as f32).map(|float| if float.is_nan() { 0 } else { rank(float.to_bits()) })
}

/// The bits in which a number differs from its baseline. Those of whole numbers are few, and far from either end.
fn write_number(out: &mut BitWriter, difference: u64) {
    if out.flag(difference != 0) {
        let zeros = difference.trailing_zeros();
        out.bits(zeros.into(), 6);
        write_long(out, difference >> zeros >> 1);
    }
}

fn read_number(input: &mut BitReader<'_>) -> u64 {
    if !input.flag() {
        return 0;
    }
    let zeros = input.bits(6);
    (read_long(input) << 1 | 1) << zeros
}

/// A number of up to 64 bits that is likely to be small: its length, and then all but its top bit.
#[inline]
pub fn write_long(out: &mut BitWriter, number: u64) {
    out.small(bit_length(number));
    if let Some(rest @ 1..) = number.checked_ilog2() {
        let low = rest.min(32);
        out.bits(number & low_bits(low), low);
        out.bits(number >> low & low_bits(rest - low), rest - low);
    }
}

#[inline]
pub fn read_long(input: &mut BitReader<'_>) -> u64 {
    let Some(rest) = input.small().min(u64::BITS).checked_sub(1) else { return 0 };
    let low = rest.min(32);
    1 << rest | input.bits(low) | input.bits(rest - low) << low
}

/// The number that the first two words make, the low one first.
#[inline]
pub fn pair(words: &[u32]) -> u64 {
    u64::from(words[1]) << 32 | u64::from(words[0])
}

fn fold(error: i32) -> u32 {
    zigzag(error.into()) as u32
}

fn unfold(size: u32) -> i32 {
    unzigzag(size.into()) as i32
}

#[inline(always)]
fn cost(errors: &[i32]) -> u32 {
    errors.iter().map(|&error| bit_length(fold(error).into())).sum()
}
