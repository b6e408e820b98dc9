//! Rows of words that share a layout, stored column by column. Those that formulas guess come last.

use super::ROWS;
use super::bits::{BitReader, BitWriter};
use super::column::ColumnCoder;
use super::float::Width;
use super::formula::{Formula, Guesses};
use super::search::Search;
use crate::error::Result;
use crate::model::value::Scalar;

/// There is at least one row, and each has the words that `scalars` lay out.
pub fn write(out: &mut BitWriter, scalars: &[Scalar], formulas: &[Formula], rows: &[&[u32]]) {
    let mut changes = vec![0; rows[0].len()];
    for row in &rows[1..] {
        for (change, (word, first)) in changes.iter_mut().zip(row.iter().zip(rows[0])) {
            *change |= word ^ first;
        }
    }
    let (mut coder, mut search) = (ColumnCoder::new(rows.len()), Search::default());
    let floats = &mut [0; ROWS][..rows.len()];
    let mut write_column = |scalar, at, guesses: Option<&Guesses>| {
        if rows.len() > 1 && out.flag(load(scalar, &changes, at) != 0) {
            floats.iter_mut().zip(rows).for_each(|(bits, row)| *bits = load(scalar, row, at));
            coder.write_varying(out, &mut search, width(scalar), floats, guesses);
        } else {
            coder.write_constant(out, width(scalar), load(scalar, rows[0], at));
        }
    };
    unguessed(scalars, formulas).for_each(|(scalar, at)| write_column(scalar, at, None));
    let starts = starts(scalars, formulas);
    for formula in formulas {
        let guesses = formula.guess(rows.iter().copied(), &starts);
        for (column, guesses) in formula.targets().zip(&guesses) {
            write_column(Scalar::F32, starts[column], Some(guesses));
        }
    }
}

/// Reads `count` rows, which is at least one, and lays them end to end.
pub fn read(
    input: &mut BitReader<'_>,
    scalars: &[Scalar],
    formulas: &[Formula],
    count: usize,
) -> Result<Vec<u32>> {
    let mut coder = ColumnCoder::new(count);
    let words = scalars.iter().map(|scalar| scalar.words()).sum();
    let mut constants = vec![0; words];
    let (mut varying, mut floats) = (Vec::new(), Vec::new());
    for (scalar, at) in unguessed(scalars, formulas) {
        if count > 1 && input.flag() {
            floats.resize(floats.len() + count, 0);
            coder.read_varying(input, width(scalar), &mut floats[varying.len() * count..], None)?;
            varying.push((scalar, at));
        } else {
            store(scalar, &mut constants, at, coder.read_constant(input, width(scalar))?);
        }
    }
    let mut rows = constants.repeat(count);
    let store_column = |rows: &mut [u32], scalar, at, floats: &[u64]| {
        rows.chunks_exact_mut(words).zip(floats).for_each(|(row, &bits)| store(scalar, row, at, bits));
    };
    for (&(scalar, at), floats) in varying.iter().zip(floats.chunks_exact(count)) {
        store_column(&mut rows, scalar, at, floats);
    }
    let starts = starts(scalars, formulas);
    for formula in formulas {
        let guesses = formula.guess(rows.chunks_exact(words), &starts);
        for (column, guesses) in formula.targets().zip(&guesses) {
            let floats = &mut [0; ROWS][..count];
            if count > 1 && input.flag() {
                coder.read_varying(input, Width::Single, floats, Some(guesses))?;
            } else {
                floats.fill(coder.read_constant(input, Width::Single)?);
            }
            store_column(&mut rows, Scalar::F32, starts[column], floats);
        }
    }
    Ok(rows)
}

/// Each scalar with its first word.
fn places(scalars: &[Scalar]) -> impl Iterator<Item = (Scalar, usize)> {
    scalars.iter().scan(0, |next, &scalar| Some((scalar, std::mem::replace(next, *next + scalar.words()))))
}

/// The places of the columns that are no formula's target.
fn unguessed(scalars: &[Scalar], formulas: &[Formula]) -> impl Iterator<Item = (Scalar, usize)> {
    let mut targets = formulas.iter().flat_map(|formula| formula.targets()).peekable();
    let is_unguessed = move |(column, place)| targets.next_if_eq(&column).is_none().then_some(place);
    places(scalars).enumerate().filter_map(is_unguessed)
}

/// Each column's first word, if there are formulas to look it up.
fn starts(scalars: &[Scalar], formulas: &[Formula]) -> Vec<usize> {
    if formulas.is_empty() { Vec::new() } else { places(scalars).map(|(_, at)| at).collect() }
}

fn width(scalar: Scalar) -> Width {
    if scalar == Scalar::F64 { Width::Double } else { Width::Single }
}

/// A boolean goes as the float 0 or 1.
#[inline]
fn load(scalar: Scalar, words: &[u32], at: usize) -> u64 {
    match scalar {
        Scalar::Bool => (words[at] * 1f32.to_bits()).into(),
        Scalar::F32 => words[at].into(),
        Scalar::F64 => u64::from(words[at]) | u64::from(words[at + 1]) << 32,
    }
}

#[inline]
fn store(scalar: Scalar, words: &mut [u32], at: usize, bits: u64) {
    words[at] = bits as u32;
    if scalar == Scalar::F64 {
        words[at + 1] = (bits >> 32) as u32;
    }
}
