//! The entities' locations in Morton order, which makes an ordered map serve as a k-d tree: the points whose codes
//! share their leading bits fill a box.
//!
//! It has no cell size to suit to the radii, a move never rebuilds it, and a search can stop between any two steps
//! and go on after the locations have changed. An R-tree's search borrows the tree until it ends.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included};

use super::sphere::{Bounds, Point};
use crate::map::SteadyMap;
use crate::name::EntityId;

/// A code tells apart this many cells in each unit of length. Points that share a cell are only slower to search.
const CELLS_PER_UNIT: f64 = 1024.0;

/// The outermost cells also hold all that lies beyond them.
const AXIS_BITS: u32 = 42;
const LAST_CELL: u64 = (1 << AXIS_BITS) - 1;
const ORIGIN_CELL: f64 = (1_u64 << (AXIS_BITS - 1)) as f64;

/// The most entities that one step of a search gives.
const LEAF_SIZE: usize = 16;

/// A point's code, and whose it is.
type Key = (u128, EntityId);

#[derive(Default)]
pub struct Index {
    by_entity: SteadyMap<EntityId, Point>,
    by_code: BTreeMap<Key, Point>,
}

/// The ranges that a search has yet to look at, each as its start and its last code.
///
/// It finds each wanted entity that stays where it is from the search's first step to its last.
pub struct Search(Vec<(Bound<Key>, u128)>);

impl Index {
    pub fn is_empty(&self) -> bool {
        self.by_code.is_empty()
    }

    pub fn get(&self, id: EntityId) -> Option<Point> {
        self.by_entity.get(&id).copied()
    }

    /// Sets or removes an entity's location, and gives the one that it had.
    pub fn put(&mut self, id: EntityId, new: Option<Point>) -> Option<Point> {
        let old = match new {
            Some(point) => self.by_entity.insert(id, point),
            None => self.by_entity.remove(&id),
        };
        if old != new {
            old.map(|point| self.by_code.remove(&(code(point), id)));
            new.map(|point| self.by_code.insert((code(point), id), point));
        }
        old
    }
}

impl Search {
    pub fn new() -> Self {
        Self(vec![(Included((0, EntityId(0))), u128::MAX)])
    }

    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    /// Looks at one box: passes over it unless `is_wanted`, and else halves it or gives a few of its entities.
    pub fn step(&mut self, index: &Index, is_wanted: impl Fn(Bounds) -> bool) -> Vec<(EntityId, Point)> {
        let Some((start, end)) = self.0.pop() else { return Vec::new() };
        let mut range = index.by_code.range((start, Included((end, EntityId(u64::MAX)))));
        let Some(((&(first, _), &point), (&(last, _), _))) =
            range.clone().next().zip(range.clone().next_back())
        else {
            return Vec::new();
        };
        let free_bits = u128::BITS - (first ^ last).leading_zeros();
        if !is_wanted(bounds(point, free_bits)) {
            return Vec::new();
        }
        if free_bits > 0 && range.clone().nth(LEAF_SIZE).is_some() {
            let middle = last >> (free_bits - 1) << (free_bits - 1);
            self.0.extend([(Included((middle, EntityId(0))), last), (start, middle - 1)]);
            return Vec::new();
        }
        let found: Vec<_> = range.by_ref().take(LEAF_SIZE).map(|(&(_, id), &point)| (id, point)).collect();
        if range.next().is_some() {
            self.0.push((Excluded((first, found[LEAF_SIZE - 1].0)), last));
        }
        found
    }
}

fn cell(coordinate: f32) -> u64 {
    (((f64::from(coordinate) * CELLS_PER_UNIT).floor() + ORIGIN_CELL) as u64).min(LAST_CELL)
}

/// Interleaves the bits of a point's three cell numbers, with x's lowest.
fn code(point: Point) -> u128 {
    let half = AXIS_BITS / 2;
    let spread_all = |cell: u64| u128::from(spread(cell >> half)) << (3 * half) | u128::from(spread(cell));
    (0..3).map(|axis| spread_all(cell(point[axis])) << axis).sum()
}

/// Puts two zeroes before each of the low 21 bits.
fn spread(bits: u64) -> u64 {
    const STEPS: [(u32, u64); 5] = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    STEPS.iter().fold(bits & 0x1f_ffff, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

/// The box of all the points whose codes differ from this one's in at most the lowest `free_bits`.
fn bounds(point: Point, free_bits: u32) -> Bounds {
    let edge = |cell: u64| (cell as f64 - ORIGIN_CELL) / CELLS_PER_UNIT;
    std::array::from_fn(|axis| {
        let free = (1 << ((free_bits + 2 - axis as u32) / 3)) - 1;
        let (low, high) = (cell(point[axis]) & !free, cell(point[axis]) | free);
        (
            if low == 0 { f64::NEG_INFINITY } else { edge(low) },
            if high == LAST_CELL { f64::INFINITY } else { edge(high + 1) },
        )
    })
}
