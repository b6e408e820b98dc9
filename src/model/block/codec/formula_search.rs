//! Finds the formulas that a table's rows obey. A reader needs none of this.
//!
//! It goes by the numbers and their kinds, never by the names of fields. Equal keys must give equal bytes everywhere,
//! so the floats here meet only the operations that IEEE 754 specifies exactly, in a fixed order.

use std::array;

use super::formula::{Formula, Rule, tame};
use super::geometry::{Quat, Vector};
use crate::model::value::{Kind, Slot, Slots};

/// Candidates are tried on this many rows, spread through the table.
const PROBES: usize = 4;

/// How smoothly a target moves is judged at this many rows.
const SAMPLES: usize = 12;

/// A parent is sought among this many vectors or angles on each side, which keeps the time linear in a value's size.
const REACH: usize = 64;

/// A parent's angle is sought within this many columns of its position.
const BESIDE: u32 = 16;

/// A formula is taken if it misses by less than this share of what a target's own past would. Links do better than the
/// past alone, and the formula costs bits too.
const MAX_MISS: f64 = 0.25;

/// Gives them as [`super::formula::write`] takes them.
pub fn find(slots: &Slots, rows: &[&[u32]]) -> Vec<Formula> {
    let mut found = Vec::from_iter(distinct(slots, Kind::Quat).filter_map(|quat| unit_length(quat, rows)));
    // A child and its parent have three angles between them.
    if distinct(slots, Kind::Angle).nth(2).is_some() {
        let angles = parts(slots, Kind::Angle, rows, |angle| Quat::from_angle(angle).normalized());
        let vectors = parts(slots, Kind::Vector, rows, |vector| vector);
        found.extend((0..angles.len()).filter_map(|at| world_angle(at, &angles, rows)));
        found.extend((0..vectors.len()).filter_map(|at| world_position(at, &vectors, &angles, rows)));
    }
    found.sort_unstable_by_key(|formula| formula.target);
    // What an earlier formula reads cannot be a later one's target.
    let mut is_read = vec![false; if found.is_empty() { 0 } else { rows[0].len() }];
    found.retain(|formula| {
        let is_free = !is_read[formula.target];
        formula.operands().for_each(|column| is_read[column] |= is_free);
        is_free
    });
    found
}

fn distinct(slots: &Slots, kind: Kind) -> impl Iterator<Item = Slot> {
    slots.of(kind).chunk_by(|a, b| a.word == b.word).map(|copies| copies[0])
}

#[inline]
fn floats<const N: usize>(row: &[u32], word: u32) -> [f64; N] {
    array::from_fn(|at| tame(row[word as usize + at]).into())
}

fn probe<const N: usize>(rows: &[&[u32]], word: u32) -> [[f64; N]; PROBES] {
    array::from_fn(|at| floats(rows[(rows.len() - 1) * (PROBES - 1 - at) / (PROBES - 1)], word))
}

/// A vector or an angle, as it is on the probed rows.
struct Part<T> {
    slot: Slot,
    probes: [T; PROBES],
}

impl<T> Part<T> {
    fn column(&self) -> usize {
        self.slot.float as usize
    }
}

/// Leaves out those that are zero throughout. With one of them a formula is a plain sum, which links do as well.
fn parts<T>(slots: &Slots, kind: Kind, rows: &[&[u32]], convert: fn(Vector) -> T) -> Vec<Part<T>> {
    let part = |slot: Slot| {
        let probes: [Vector; PROBES] = probe(rows, slot.word);
        (probes != [[0.0; 3]; PROBES]).then(|| Part { slot, probes: probes.map(convert) })
    };
    distinct(slots, kind).filter_map(part).collect()
}

/// The most that the squares of a formula's misses on the probed rows may add up to. It is 0 for what never moves.
///
/// The past misses by a change of pace. The usual one is their geometric mean, which a few jumps do not sway.
fn allowed_miss<const N: usize>(word: u32, rows: &[&[u32]]) -> f64 {
    let (mut logarithms, mut count) = (0, 0);
    for row in (1..rows.len()).rev().step_by(rows.len().div_ceil(SAMPLES)) {
        let [first, second, third] =
            [row.saturating_sub(2), row - 1, row].map(|row| floats::<N>(rows[row], word));
        let change = distance_squared(array::from_fn(|at| 2.0 * second[at] - first[at]), third);
        if change > 0.0 {
            // A float's bits are about its logarithm.
            (logarithms, count) = (logarithms + (change.to_bits() >> 32), count + 1);
        }
    }
    let usual = logarithms.checked_div(count).map_or(0.0, |mean| f64::from_bits(mean << 32));
    usual * MAX_MISS * MAX_MISS * PROBES as f64
}

#[inline]
fn distance_squared<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    (0..N).map(|at| (a[at] - b[at]) * (a[at] - b[at])).sum()
}

/// The candidate that misses least so far.
struct Best {
    miss: f64,
    rule: Option<Rule>,
}

impl Best {
    /// The sum of a candidate's misses, if that is lower. Most candidates are ruled out by the first probe.
    #[inline]
    fn beaten_by(&self, miss: impl Fn(usize) -> f64) -> Option<f64> {
        let first = Some(miss(0)).filter(|&first| first < self.miss)?;
        Some(first + (1..PROBES).map(miss).sum::<f64>()).filter(|&sum| sum < self.miss)
    }

    #[inline]
    fn offer(&mut self, rule: Rule, miss: impl Fn(usize) -> f64) {
        if let Some(miss) = self.beaten_by(miss) {
            *self = Self { miss, rule: Some(rule) };
        }
    }
}

/// Those within `reach` of the one at `at`, less that one.
fn around<T>(parts: &[T], at: usize, reach: usize) -> impl Iterator<Item = &T> {
    parts[at.saturating_sub(reach)..at].iter().chain(parts[at + 1..].iter().take(reach))
}

/// Guesses the component that stays largest, since the others' rounding sways it least.
fn unit_length(quat: Slot, rows: &[&[u32]]) -> Option<Formula> {
    let floats = probe::<4>(rows, quat.word);
    let least = |at: &usize| floats.iter().map(|xyzw| xyzw[*at].abs().to_bits()).min();
    let largest = (0..4).max_by_key(least)?;
    let is_negative = floats[0][largest] < 0.0;
    let mut best = Best { miss: allowed_miss::<1>(quat.word + largest as u32, rows), rule: None };
    best.offer(Rule::UnitLength { quat: quat.float as usize, is_negative }, |probe| {
        let actual = floats[probe][largest];
        let size = (1.0 - distance_squared(floats[probe], [0.0; 4]) + actual * actual).abs().sqrt();
        distance_squared([actual], [if is_negative { -size } else { size }])
    });
    Some(Formula { target: quat.float as usize + largest, rule: best.rule? })
}

/// The local angle is taken to be the target's neighbour.
fn world_angle(at: usize, angles: &[Part<Quat>], rows: &[&[u32]]) -> Option<Formula> {
    let target = &angles[at];
    let mut best = Best { miss: allowed_miss::<3>(target.slot.word, rows), rule: None };
    for local in around(angles, at, 1) {
        let wanted: [Quat; PROBES] =
            array::from_fn(|at| target.probes[at].compose(local.probes[at].inverse()));
        for parent in around(angles, at, REACH) {
            let rule = Rule::WorldAngle { parent: parent.column(), local: local.column() };
            best.offer(rule, |probe| wanted[probe].distance_squared(parent.probes[probe]));
        }
    }
    Some(Formula { target: target.column(), rule: best.rule? })
}

/// The local position is taken to be the target's neighbour.
fn world_position(
    at: usize,
    vectors: &[Part<Vector>],
    angles: &[Part<Quat>],
    rows: &[&[u32]],
) -> Option<Formula> {
    let target = &vectors[at];
    let mut best = Best { miss: allowed_miss::<3>(target.slot.word, rows), rule: None };
    for local in around(vectors, at, 1) {
        let lengths = local.probes.map(|vector| distance_squared(vector, [0.0; 3]).sqrt());
        for parent in around(vectors, at, REACH) {
            // No angle makes up for the wrong distance.
            let distance = |probe: usize| distance_squared(target.probes[probe], parent.probes[probe]).sqrt();
            if best.beaten_by(|probe| distance_squared([distance(probe)], [lengths[probe]])).is_none() {
                continue;
            }
            let later =
                &angles[angles.partition_point(|angle| angle.slot.float + BESIDE < parent.slot.float)..];
            for angle in later.iter().take_while(|angle| angle.slot.float <= parent.slot.float + BESIDE) {
                let rule = Rule::WorldPosition {
                    parent: parent.column(),
                    angle: angle.column(),
                    local: local.column(),
                };
                best.offer(rule, |probe| {
                    let guess = angle.probes[probe].place(parent.probes[probe], local.probes[probe]);
                    distance_squared(guess, target.probes[probe])
                });
            }
        }
    }
    Some(Formula { target: target.column(), rule: best.rule? })
}
