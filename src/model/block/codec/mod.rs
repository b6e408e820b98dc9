//! Turns a block's keys into bytes and back, bit for bit. `docs/save-format.md` specifies the bytes.
//!
//! Values that share a layout form a table, and each of its columns is one scalar through time. A column that
//! varies is put on a grid, and its steps from point to point are predicted from other columns and from its
//! own past. Where a formula gives a column from others in its row, that guesses the points instead. Only the errors
//! are stored.

pub mod bits;
mod column;
mod float;
mod formula;
mod formula_search;
mod geometry;
mod grid;
mod predict;
mod quantize;
mod rice;
mod search;
mod shapes;
mod table;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::bits::{BitReader, BitWriter};
use super::{Frame, Key, MAX_KEYS, Summary};
use crate::error::{Result, ensure, error};
use crate::limits::{Allowance, Limits};
use crate::model::value::{Scalar, Shape, Value, check_room_to_read};
use crate::name::PlayerId;

/// A table has no more rows than a block has keys.
const ROWS: usize = MAX_KEYS as usize;

/// Each key has a number called its source: this if it repeats the previous key's value, or else its shape's index + 1.
const REPEAT: u32 = 0;

/// A block starts with this byte if its tables list formulas. A list of shapes never does.
const HAS_FORMULAS: u8 = 0;

const EASE_SCALARS: [Scalar; 2] = [Scalar::F64; 2];

/// The keys must be those of a block: 1 to [`MAX_KEYS`] of them, ascending by frame. Authors are left out.
pub fn encode(keys: &[Key]) -> Box<[u8]> {
    let (mut shapes, mut values) = (Vec::<Arc<Shape>>::new(), Vec::new());
    let mut sources = Vec::with_capacity(keys.len());
    for run in keys.chunk_by(|a, b| a.value == b.value) {
        let value = &run[0].value;
        let shape = shapes.iter().position(|shape| shape == value.shape()).unwrap_or_else(|| {
            shapes.push(value.shape().clone());
            shapes.len() - 1
        });
        values.push((shape, value.words()));
        sources.push(shape as u32 + 1);
        sources.resize(sources.len() + run.len() - 1, REPEAT);
    }
    let firsts = tables(&shapes);
    let table = |first: usize| {
        let rows = values.iter().filter(|(shape, _)| firsts[*shape] == first).map(|row| row.1);
        let (shape, rows) = (&shapes[first], Vec::from_iter(rows));
        let formulas = if rows.len() > 1 { formula_search::find(shape.slots(), &rows) } else { Vec::new() };
        (shape.scalars(), formulas, rows)
    };
    let tables: Vec<_> = (0..shapes.len()).filter(|&shape| firsts[shape] == shape).map(table).collect();
    let has_formulas = tables.iter().any(|(_, formulas, _)| !formulas.is_empty());

    let mut bytes = Vec::with_capacity(64);
    bytes.extend(has_formulas.then_some(HAS_FORMULAS));
    shapes::write(&mut bytes, &shapes);

    let mut out = BitWriter::new(bytes);
    write_frames(&mut out, keys);
    out.runs(&sources[1..]);
    // Adding zero turns -0 into 0, as it does for the hash: equal content must give equal bytes.
    let eases: Vec<[u32; 4]> =
        keys.iter().map(|key| bytemuck::cast([key.ease_in + 0.0, key.ease_out + 0.0])).collect();
    table::write(&mut out, &EASE_SCALARS, &[], &eases.iter().map(|row| &row[..]).collect::<Vec<_>>());
    for (scalars, formulas, rows) in &tables {
        if has_formulas {
            formula::write(&mut out, formulas);
        }
        table::write(&mut out, scalars, formulas, rows);
    }
    out.finish()
}

/// Takes the keys' size from `allowance` before making room for them.
pub fn decode(
    mut bytes: &[u8],
    author: &PlayerId,
    limits: &Limits,
    allowance: &mut Allowance,
) -> Result<Vec<Key>> {
    check_room_to_read(limits)?;
    let has_formulas = bytes.first() == Some(&HAS_FORMULAS);
    bytes = &bytes[usize::from(has_formulas)..];
    let shapes = shapes::read(&mut bytes, limits, *allowance)?;
    let mut input = BitReader::new(bytes);
    let frames = read_frames(&mut input)?;
    let mut sources = input.runs(frames.len() - 1)?;
    sources.insert(0, 1);
    allowance.spend(total_size(&sources, &shapes, limits)?)?;

    let eases = table::read(&mut input, &EASE_SCALARS, &[], frames.len())?;
    let tables = tables(&shapes);
    let mut rows = Vec::with_capacity(shapes.len());
    for (table, shape) in shapes.iter().enumerate() {
        let count = sources
            .iter()
            .filter(|&&source| source != REPEAT && tables[source as usize - 1] == table)
            .count();
        if count == 0 {
            rows.push(Vec::new());
            continue;
        }
        let formulas = if has_formulas { formula::read(&mut input, shape.scalars())? } else { Vec::new() };
        rows.push(table::read(&mut input, shape.scalars(), &formulas, count)?);
    }
    input.finish()?;

    let mut rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
    let mut keys = Vec::<Key>::with_capacity(frames.len());
    for ((frame, source), ease) in frames.into_iter().zip(sources).zip(eases.as_chunks::<4>().0) {
        let value = match (source as usize).checked_sub(1) {
            Some(shape) => {
                let words = rows[tables[shape]].split_off(..shapes[shape].words());
                Value::from_words(&shapes[shape], words.expect("a table has a row for each of its sources"))?
            }
            None => keys.last().expect("the first key has a value of its own").value.clone(),
        };
        let [ease_in, ease_out] = bytemuck::cast(*ease);
        keys.push(Key { frame, ease_in, ease_out, author: author.clone(), value });
    }
    Ok(keys)
}

fn write_frames(out: &mut BitWriter, keys: &[Key]) {
    out.small(keys.len() as u32 - 1);
    out.signed(keys[0].frame);
    out.runs(&keys.array_windows().map(|[a, b]| b.frame.abs_diff(a.frame) - 1).collect::<Vec<_>>());
}

fn read_frames(input: &mut BitReader<'_>) -> Result<Vec<Frame>> {
    let (later, mut frame) = (input.small() as usize, input.signed());
    ensure!(later < ROWS, Damaged, "a block has more than {MAX_KEYS} keys");
    let mut frames = Vec::with_capacity(later + 1);
    frames.push(frame);
    for gap in input.runs(later)? {
        let next = Frame::try_from(i64::from(frame) + i64::from(gap) + 1);
        frame = next.map_err(|_| error!(Damaged, "a block's frames are out of range"))?;
        frames.push(frame);
    }
    Ok(frames)
}

/// For each shape, the first with the same scalars. Values that differ only in their strings share a table.
fn tables(shapes: &[Arc<Shape>]) -> Vec<usize> {
    let scalars = |at: usize| shapes[at].scalars();
    (0..shapes.len()).map(|at| (0..at).find(|&first| scalars(first) == scalars(at)).unwrap_or(at)).collect()
}

/// The size that the keys will have. Refuses sources that name no shape, and keys too large for one block.
fn total_size(sources: &[u32], shapes: &[Arc<Shape>], limits: &Limits) -> Result<u64> {
    let (mut total, mut size, mut used) = (0, 0, 0);
    for &source in sources {
        if source != REPEAT {
            ensure!(
                source <= used + 1 && source as usize <= shapes.len(),
                Damaged,
                "a key's shape is missing"
            );
            (size, used) = (shapes[source as usize - 1].size(), used.max(source));
            let max_value = limits.max_value;
            ensure!(size <= max_value, Limit, "a value is larger than max_value ({max_value} bytes)");
        }
        total += Key::OVERHEAD + size as u64;
    }
    ensure!(used as usize == shapes.len(), Damaged, "a block has a shape that no key uses");
    let summary = Summary { count: sources.len() as u64, size: total, ..Summary::default() };
    ensure!(summary.fits_block(), Damaged, "a block is too large");
    Ok(total)
}
