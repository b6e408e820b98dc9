//! The shapes of a block's values, which come first in its bytes.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::LocalKey;

use flate2::Compression;

use super::ROWS;
use crate::error::{Result, ensure};
use crate::limits::{Allowance, Limits};
use crate::model::block::{Key, MAX_SIZE};
use crate::model::value::Shape;
use crate::wire::{self, put_bytes, put_varint, take, take_bytes, take_varint};

/// Deflate gains too little on fewer bytes to be worth setting up.
const MIN_DEFLATE: usize = 96;

const WHAT: &str = "a block's list of shapes";

/// Longer lists are not remembered.
const MAX_REMEMBERED: usize = 64 << 10;

/// The last bytes that a thread converted, and what they became.
type Last = Cell<Option<(Vec<u8>, Vec<u8>)>>;

// A track's blocks mostly have the same shapes, and setting up deflate takes longer than coding a small block.
thread_local! {
    static DEFLATED: Last = const { Cell::new(None) };
    static INFLATED: Last = const { Cell::new(None) };
}

fn unless_last(
    last: &'static LocalKey<Last>,
    from: &[u8],
    convert: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    // A host's exit handlers run after the thread's own variables are gone.
    let known = last.try_with(Cell::take).ok().flatten().filter(|(known, _)| known == from);
    let converted = known.map_or_else(convert, |(_, converted)| Ok(converted))?;
    if from.len().max(converted.len()) <= MAX_REMEMBERED {
        _ = last.try_with(|last| last.set(Some((from.to_vec(), converted.clone()))));
    }
    Ok(converted)
}

pub fn write(out: &mut Vec<u8>, shapes: &[Arc<Shape>]) {
    let mut plain = Vec::new();
    shapes.iter().for_each(|shape| put_bytes(&mut plain, shape.bytes()));
    let deflate = || unless_last(&DEFLATED, &plain, || Ok(wire::deflate(&plain, Compression::new(4)))).ok();
    let packed =
        (plain.len() >= MIN_DEFLATE).then(deflate).flatten().filter(|packed| packed.len() < plain.len());
    put_varint(out, (plain.len() as u64) << 1 | u64::from(packed.is_some()));
    match packed {
        Some(packed) => put_bytes(out, &packed),
        None => out.extend(plain),
    }
}

/// Takes the shapes off the front of `input`. They must fit `allowance`, but are not taken from it, since each key's size includes its shape.
pub fn read(input: &mut &[u8], limits: &Limits, mut allowance: Allowance) -> Result<Vec<Arc<Shape>>> {
    let head = take_varint(input)?;
    let (len, max_value) = (head >> 1, limits.max_value);
    let fits = len <= MAX_SIZE.max(max_value as u64 + Key::OVERHEAD);
    ensure!(fits, Limit, "a value is larger than max_value ({max_value} bytes)");
    allowance.spend(len)?;
    let unpacked;
    let mut plain = if head & 1 == 0 {
        take(input, len, WHAT)?
    } else {
        let packed = take_bytes(input, WHAT)?;
        unpacked = unless_last(&INFLATED, packed, || wire::inflate(packed, len as usize))?;
        ensure!(unpacked.len() as u64 == len, Damaged, "a block's shapes are not as long as it says");
        &unpacked
    };
    let mut shapes = Vec::new();
    while !plain.is_empty() {
        ensure!(shapes.len() < ROWS, Damaged, "a block has more shapes than it can have keys");
        shapes.push(Shape::decode(take_bytes(&mut plain, WHAT)?)?);
    }
    Ok(shapes)
}
