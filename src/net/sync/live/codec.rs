//! Turns one state's words into bits and back, exactly, given its baselines and nothing else.
//!
//! What takes a [`Kind`] is always inlined, so that each kind gets code of its own, with no loop over its components.

use std::sync::Arc;

use bytemuck::cast;
use wide::{f32x4, i32x4};

use super::Grid;
use super::baseline::Row;
use super::grid::{Face, Lattice, floats, parts};
use super::predict::{Mode, Past};
use crate::error::{Result, ensure};
use crate::model::block::bits::{BitReader, BitWriter, bit_length, low_bits};
use crate::model::value::{Kind, Shape, Value};

/// A prediction whose errors take no more bits than this is used without trying another.
const GOOD_ENOUGH: u32 = 12;

/// What stands in for a prediction where there is no baseline.
const ORIGIN: f32x4 = f32x4::from_array([0.0, 0.0, 0.0, 1.0]);

/// A part's errors begin with three bits. Below `WIDE` those are a width that they share, less `MIN_WIDTH`, and at `WIDE`
/// more of it follows. Errors that go `APART` have their own lengths, since a body may bounce or turn about one axis alone.
const MIN_WIDTH: u32 = 2;
const WIDE: u32 = 6;
const APART: u32 = 7;

/// Such a length has four bits, and this one says that more of it follows.
const LONG: u32 = 15;

pub fn write_state(out: &mut BitWriter, shape: &Shape, state: Row<'_>, baselines: &[Row<'_>]) {
    let (words, past) = (state.words, Past::new(state.time, baselines));
    let past = past.as_ref();
    parts(shape, Kind::Bool).for_each(|at| out.bits(words[at].into(), 1));
    for at in parts(shape, Kind::Number) {
        write_number(out, pair(&words[at..]) ^ past.map_or(0, |past| pair(past.newest(at, 2))));
    }
    write_parts(out, Kind::Vector, shape, state, past);
    write_parts(out, Kind::Angle, shape, state, past);
    write_parts(out, Kind::Quat, shape, state, past);
}

#[inline(always)]
fn write_parts(out: &mut BitWriter, kind: Kind, shape: &Shape, state: Row<'_>, past: Option<&Past<'_>>) {
    for at in parts(shape, kind) {
        let part = &state.words[at..][..kind.words()];
        match (state.format.grid.lattice(kind), past) {
            (_, Some(past)) if !out.flag(part != past.newest(at, kind.words())) => {}
            (Some(lattice), _) => write_rounded(out, lattice, part, past, at),
            (None, Some(past)) => write_exact(out, kind, part, past, at),
            (None, None) => part.iter().for_each(|&word| out.bits(word.into(), 32)),
        }
    }
}

pub fn read_state(
    input: &mut BitReader<'_>,
    shape: &Arc<Shape>,
    (time, grid): (u64, Grid),
    baselines: &[Row<'_>],
) -> Result<Value> {
    let is_alike = baselines.iter().all(|baseline| baseline.format.grid == grid);
    ensure!(is_alike, Damaged, "a live state is unlike its baselines");
    let (past, mut value, mut is_on_grid) = (Past::new(time, baselines), None, true);
    let past = past.as_ref();
    Value::refill(&mut value, shape, |words| {
        parts(shape, Kind::Bool).for_each(|at| words[at] = input.bits(1) as u32);
        for at in parts(shape, Kind::Number) {
            let bits = read_number(input) ^ past.map_or(0, |past| pair(past.newest(at, 2)));
            (words[at], words[at + 1]) = (bits as u32, (bits >> 32) as u32);
        }
        is_on_grid = read_parts(input, Kind::Vector, (shape, grid), past, words)
            && read_parts(input, Kind::Angle, (shape, grid), past, words)
            && read_parts(input, Kind::Quat, (shape, grid), past, words);
    });
    ensure!(!input.is_past_end(), Damaged, "a live state is cut short");
    ensure!(is_on_grid, Damaged, "a live state lies off its grid");
    let value = value.expect("it has just been filled");
    // Only a NaN may need its bits to be made canonical.
    if value.is_finite() { Ok(value) } else { Value::from_words(shape, value.words()) }
}

/// Returns false if one lies off its grid.
#[inline(always)]
fn read_parts(
    input: &mut BitReader<'_>,
    kind: Kind,
    (shape, grid): (&Shape, Grid),
    past: Option<&Past<'_>>,
    words: &mut [u32],
) -> bool {
    for at in parts(shape, kind) {
        let part = &mut words[at..][..kind.words()];
        match (grid.lattice(kind), past) {
            (_, Some(past)) if !input.flag() => part.copy_from_slice(past.newest(at, kind.words())),
            (Some(lattice), _) => {
                if !lattice.write(read_rounded(input, lattice, past, at), part) {
                    return false;
                }
            }
            (None, Some(past)) => read_exact(input, kind, part, past, at),
            (None, None) => part.iter_mut().for_each(|word| *word = input.bits(32) as u32),
        }
    }
    true
}

#[inline(always)]
fn write_rounded(out: &mut BitWriter, lattice: Lattice, part: &[u32], past: Option<&Past<'_>>, at: usize) {
    let (kind, face) = (lattice.kind, lattice.face(floats(part)));
    let (codes, mut choice) = (lattice.codes(floats(part), face), Choice::new(past, Mode::Curve));
    while let Some(mode) = choice.next_mode() {
        let predicted = predict(past, mode, kind, at);
        let errors = codes - lattice.codes(predicted, face);
        let errors = fold(if kind == Kind::Angle { lattice.turns(errors).1 } else { errors });
        let [a, b, c] = sent_components(kind, face);
        let errors = [errors[a], errors[b], errors[c]];
        choice.offer(mode, cost(errors), (errors, predicted));
    }
    let (errors, predicted) = choice.write(out);
    if kind == Kind::Quat && out.flag(face != lattice.face(predicted)) {
        out.bits(face.into(), 3);
    }
    if kind == Kind::Angle {
        let turns = lattice.turns(codes).0;
        if out.flag(turns != last_turns(lattice, past, at)) {
            fold(turns)[..3].iter().for_each(|&turns| out.small(turns));
        }
    }
    write_errors(out, errors);
}

/// Gives the part's codes.
#[inline(always)]
fn read_rounded(input: &mut BitReader<'_>, lattice: Lattice, past: Option<&Past<'_>>, at: usize) -> i32x4 {
    let (kind, mode) = (lattice.kind, read_mode(input, past));
    let predicted = predict(past, mode, kind, at);
    let face =
        if kind == Kind::Quat && input.flag() { input.bits(3) as Face } else { lattice.face(predicted) };
    let turns = match kind {
        Kind::Angle if input.flag() => unfold([input.small(), input.small(), input.small(), 0]),
        Kind::Angle => last_turns(lattice, past, at),
        _ => i32x4::ZERO,
    };
    let (mut errors, [a, b, c]) = ([0; 4], sent_components(kind, face));
    [errors[a], errors[b], errors[c]] = read_errors(input);
    let mut codes = (lattice.codes(predicted, face) + unfold(errors)).to_array();
    match kind {
        Kind::Quat => codes[usize::from(face / 2 % 4)] = lattice.largest(face),
        _ => codes[3] = 0,
    }
    if kind == Kind::Angle { lattice.with_turns(turns, codes.into()) } else { codes.into() }
}

/// Those of a quaternion follow its largest in a cycle.
#[inline(always)]
fn sent_components(kind: Kind, face: Face) -> [usize; 3] {
    let first = if kind == Kind::Quat { usize::from(face / 2) + 1 } else { 0 };
    [first % 4, (first + 1) % 4, (first + 2) % 4]
}

#[inline(always)]
fn write_errors(out: &mut BitWriter, errors: [u32; 3]) {
    let ([a, b, c], width) = (errors.map(u64::from), shared_width(errors));
    if cost_apart(errors) < 3 * width {
        out.bits(APART.into(), 3);
        for error in [a, b, c] {
            let (length, rest) = (bit_length(error), bit_length(error >> 1));
            write_capped(out, length, (LONG, 4));
            out.bits(error & low_bits(rest), rest);
        }
    } else if width < MIN_WIDTH + WIDE {
        out.bits(((c << width | b) << width | a) << 3 | u64::from(width - MIN_WIDTH), 3 + 3 * width);
    } else {
        write_capped(out, width - MIN_WIDTH, (WIDE, 3));
        [a, b, c].into_iter().for_each(|error| out.bits(error, width));
    }
}

/// A number in this many bits, up to the cap. From there on, the rest of it follows.
#[inline(always)]
fn write_capped(out: &mut BitWriter, number: u32, (cap, bits): (u32, u32)) {
    out.bits(number.min(cap).into(), bits);
    number.checked_sub(cap).into_iter().for_each(|rest| out.small(rest));
}

#[inline(always)]
fn read_errors(input: &mut BitReader<'_>) -> [u32; 3] {
    let and_rest = |input: &mut BitReader<'_>, cap: u32| cap.saturating_add(input.small()).min(u32::BITS);
    let (head, mut errors) = (input.bits(3) as u32, [0; 3]);
    let width = if head == WIDE { and_rest(input, MIN_WIDTH + WIDE) } else { MIN_WIDTH + head };
    for error in &mut errors {
        *error = match head {
            APART => match input.bits(4) as u32 {
                0 => 0,
                length => {
                    let rest = if length == LONG { and_rest(input, LONG) } else { length } - 1;
                    1 << rest | input.bits(rest) as u32
                }
            },
            _ => input.bits(width) as u32,
        };
    }
    errors
}

#[inline(always)]
fn shared_width([a, b, c]: [u32; 3]) -> u32 {
    bit_length((a | b | c).into()).max(MIN_WIDTH)
}

#[inline(always)]
fn cost_apart([a, b, c]: [u32; 3]) -> u32 {
    let cost = |error: u32| 4 + bit_length((error >> 1).into());
    cost(a) + cost(b) + cost(c)
}

/// About the bits that [`write_errors`] takes after its first three.
#[inline(always)]
fn cost(errors: [u32; 3]) -> u32 {
    cost_apart(errors).min(3 * shared_width(errors))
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
    #[inline(always)]
    fn new(past: Option<&Past<'_>>, first: Mode) -> Self {
        let is_free = past.is_some_and(|past| past.count > 1);
        let first = if is_free { first } else { Mode::Hold };
        Self { is_free, next: Some(first), least: u32::MAX, best: (first, T::default()) }
    }

    #[inline(always)]
    fn next_mode(&self) -> Option<Mode> {
        self.next.filter(|_| self.least > GOOD_ENOUGH)
    }

    #[inline(always)]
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

    #[inline(always)]
    fn write(self, out: &mut BitWriter) -> T {
        _ = !self.is_free || out.flag(self.best.0 == Mode::Curve) || out.flag(self.best.0 == Mode::Line);
        self.best.1
    }
}

#[inline(always)]
fn predict(past: Option<&Past<'_>>, mode: Mode, kind: Kind, at: usize) -> f32x4 {
    if let Some(past) = past { past.predict(mode, kind, at) } else { ORIGIN }
}

#[inline(always)]
fn read_mode(input: &mut BitReader<'_>, past: Option<&Past<'_>>) -> Mode {
    match past {
        Some(Past { count: 2.., .. }) if input.flag() => Mode::Curve,
        Some(Past { count: 2.., .. }) if input.flag() => Mode::Line,
        _ => Mode::Hold,
    }
}

#[inline(always)]
fn last_turns(lattice: Lattice, past: Option<&Past<'_>>, at: usize) -> i32x4 {
    past.map_or(i32x4::ZERO, |past| lattice.turns(lattice.codes(floats(past.newest(at, 3)), 0)).0)
}

#[inline(always)]
fn write_exact(out: &mut BitWriter, kind: Kind, part: &[u32], past: &Past<'_>, at: usize) {
    // Among all the bits of a float, the few that a rotation's curve saves are not worth its time.
    let mut choice = Choice::new(Some(past), if kind == Kind::Vector { Mode::Curve } else { Mode::Line });
    while let Some(mode) = choice.next_mode() {
        let errors = fold(ranks(cast(floats(part))) - ranks(cast(past.predict(mode, kind, at))));
        let cost = errors[..kind.words()].iter().map(|&error| bit_length(error.into())).sum();
        choice.offer(mode, cost, errors);
    }
    choice.write(out)[..kind.words()].iter().for_each(|&error| out.wide(error));
}

#[inline(always)]
fn read_exact(input: &mut BitReader<'_>, kind: Kind, part: &mut [u32], past: &Past<'_>, at: usize) {
    let (expected, mut errors) = (ranks(cast(past.predict(read_mode(input, Some(past)), kind, at))), [0; 4]);
    errors[..kind.words()].iter_mut().for_each(|error| *error = input.wide());
    part.copy_from_slice(&cast::<_, [u32; 4]>(ranks(expected + unfold(errors)))[..kind.words()]);
}

/// From floats' bits to their places among all floats. This is its own inverse.
#[inline(always)]
fn ranks(words: i32x4) -> i32x4 {
    words ^ (words >> 31_i32 & i32x4::splat(i32::MAX))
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

/// Zigzags four numbers.
#[inline(always)]
fn fold(errors: i32x4) -> [u32; 4] {
    cast(errors << 1_i32 ^ errors >> 31_i32)
}

#[inline(always)]
fn unfold(sizes: [u32; 4]) -> i32x4 {
    let sizes: i32x4 = cast(sizes);
    (sizes >> 1_i32 & i32x4::splat(i32::MAX)) ^ (sizes << 31_i32) >> 31_i32
}
