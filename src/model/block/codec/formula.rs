//! Columns that follow from others in the same row, by a rule that no link can express.
//!
//! A ragdoll's pose holds each bone both in the world and relative to its parent, and a quaternion has a length of 1.
//! A formula only guesses. What it gets wrong is stored, so any numbers at all come back exactly.

use std::ops::Range;

use super::ROWS;
use super::bits::{BitReader, BitWriter};
use super::geometry::Quat;
use crate::error::{Result, ensure, error};
use crate::model::value::Scalar;
use crate::wire::{unzigzag, zigzag};

/// A number for each row.
pub type Guesses = [f64; ROWS];

/// The fields are places among a table's columns. A vector or an angle is named by its first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Formula {
    /// What is guessed.
    pub target: usize,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The component of a quaternion that brings its length to 1.
    UnitLength { quat: usize, is_negative: bool },
    /// An angle in the world, from the parent's and from one relative to that.
    WorldAngle { parent: usize, local: usize },
    /// A position in the world, from the parent's position and angle, and from one relative to those.
    WorldPosition { parent: usize, angle: usize, local: usize },
}

impl Formula {
    pub fn targets(self) -> Range<usize> {
        self.target..self.target + if let Rule::UnitLength { .. } = self.rule { 1 } else { 3 }
    }

    /// The columns that it reads.
    pub fn operands(self) -> impl Iterator<Item = usize> {
        let ranges = match self.rule {
            Rule::UnitLength { quat, .. } => [quat..self.target, self.target + 1..quat + 4, 0..0],
            Rule::WorldAngle { parent, local } => [parent..parent + 3, local..local + 3, 0..0],
            Rule::WorldPosition { parent, angle, local } => [parent, angle, local].map(|at| at..at + 3),
        };
        ranges.into_iter().flatten()
    }

    /// Guesses for each of [`Self::targets`]. `starts` gives each column's place in a row.
    pub fn guess<'a>(self, rows: impl ExactSizeIterator<Item = &'a [u32]>, starts: &[usize]) -> [Guesses; 3] {
        let mut places = [0; 9];
        let used = places.iter_mut().zip(self.operands()).map(|(at, column)| *at = starts[column]).count();
        let (count, mut operands, mut guesses) = (rows.len(), [[0; ROWS]; 9], [[0.0; ROWS]; 3]);
        for (at, row) in (0..ROWS).zip(rows) {
            for ([a, b, c], &[i, j, k]) in
                operands.as_chunks_mut().0.iter_mut().zip(places[..used].as_chunks().0)
            {
                [a[at], b[at], c[at]] = [row[i], row[j], row[k]];
            }
        }
        for operand in &mut operands[..used] {
            operand[..count].iter_mut().for_each(|word| *word = tame(*word).to_bits());
        }
        self.rule.apply(count, &operands, &mut guesses);
        guesses
    }
}

impl Rule {
    /// Each rule has a loop of its own, which the compiler vectorises.
    fn apply(self, rows: usize, operands: &[[u32; ROWS]; 9], [x, y, z]: &mut [Guesses; 3]) {
        let rows = 0..rows.min(ROWS);
        let number = |at: usize, row: usize| f64::from(f32::from_bits(operands[at][row]));
        let triple = |at: usize, row| [number(3 * at, row), number(3 * at + 1, row), number(3 * at + 2, row)];
        match self {
            Self::UnitLength { is_negative, .. } => {
                for row in rows {
                    let [a, b, c] = triple(0, row);
                    let size = (1.0 - a * a - b * b - c * c).abs().sqrt();
                    x[row] = if is_negative { -size } else { size };
                }
            }
            Self::WorldAngle { .. } => {
                for row in rows {
                    let (parent, local) =
                        (Quat::from_angle(triple(0, row)), Quat::from_angle(triple(1, row)));
                    [x[row], y[row], z[row]] = parent.compose(local).angle();
                }
            }
            Self::WorldPosition { .. } => {
                for row in rows {
                    let angle = Quat::from_angle(triple(1, row));
                    [x[row], y[row], z[row]] = angle.place(triple(0, row), triple(2, row));
                }
            }
        }
    }
}

/// A single as a formula takes it. One that is huge, tiny or NaN counts as 0, so that no guess depends on how the
/// processor treats NaN and subnormals.
#[inline]
pub fn tame(word: u32) -> f32 {
    let exponent = word >> 23 & 0xff;
    f32::from_bits(if (127 - 30..127 + 30).contains(&exponent) { word } else { 0 })
}

/// The targets must ascend, and no formula may read its own or a later one's.
pub fn write(out: &mut BitWriter, formulas: &[Formula]) {
    out.small(formulas.len() as u32);
    let mut free = 0;
    for &formula @ Formula { target, rule } in formulas {
        out.small((target - free) as u32);
        free = formula.targets().end;
        let columns: &[usize] = match rule {
            Rule::UnitLength { quat, is_negative } => {
                out.small(0);
                out.bits((target - quat) as u64, 2);
                out.flag(is_negative);
                &[]
            }
            Rule::WorldAngle { parent, local } => {
                out.small(1);
                &[parent, local]
            }
            Rule::WorldPosition { parent, angle, local } => {
                out.small(2);
                &[parent, angle, local]
            }
        };
        columns.iter().for_each(|&column| out.small(zigzag(column as i64 - target as i64) as u32));
    }
}

/// Refuses formulas that [`write()`] may not be given, and any that touches a column that is not of singles.
pub fn read(input: &mut BitReader<'_>, scalars: &[Scalar]) -> Result<Vec<Formula>> {
    let column = |from: usize, offset: i64| {
        let column = usize::try_from(from as i64 + offset).ok().filter(|&column| column < scalars.len());
        column.ok_or_else(|| error!(Damaged, "a formula names a column that its table lacks"))
    };
    let (mut formulas, mut free) = (Vec::new(), 0);
    for _ in 0..input.small() {
        let target = column(free, input.small().into())?;
        let operand = |input: &mut BitReader<'_>| column(target, unzigzag(input.small().into()));
        let rule = match input.small() {
            0 => {
                Rule::UnitLength { quat: column(target, -(input.bits(2) as i64))?, is_negative: input.flag() }
            }
            1 => Rule::WorldAngle { parent: operand(input)?, local: operand(input)? },
            2 => Rule::WorldPosition {
                parent: operand(input)?,
                angle: operand(input)?,
                local: operand(input)?,
            },
            _ => return Err(error!(Damaged, "a formula has an unknown rule")),
        };
        let formula = Formula { target, rule };
        let is_single = |column| scalars.get(column) == Some(&Scalar::F32);
        let fits = formula.targets().chain(formula.operands()).all(is_single);
        ensure!(fits, Damaged, "a formula names a column that is not of singles");
        free = formula.targets().end;
        formulas.push(formula);
    }
    for (at, formula) in formulas.iter().enumerate() {
        let is_known = formula.operands().all(|column| !is_target(&formulas[at..], column));
        ensure!(is_known, Damaged, "a formula reads a column that does not precede it");
    }
    Ok(formulas)
}

pub fn is_target(formulas: &[Formula], column: usize) -> bool {
    formulas[..formulas.partition_point(|it| it.target <= column)]
        .last()
        .is_some_and(|it| column < it.targets().end)
}
