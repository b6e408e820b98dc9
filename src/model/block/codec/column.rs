//! One scalar through the keys of a block: a constant, or a series of points on a grid.

use super::bits::{BitReader, BitWriter, bit_length};
use super::float::{self, Width};
use super::formula::Guesses;
use super::grid::Grid;
use super::predict::{Predictor, Steps};
use super::search::{Search, prefers_guesses};
use super::{ROWS, rice};
use crate::error::{Result, ensure, error};

/// How many constants are remembered.
const RECENT: usize = 16;

/// Writes or reads a table's columns in order. Both sides build up the same state, which later columns refer to.
pub struct ColumnCoder {
    rows: usize,
    /// The latest constants, newest first.
    recent: [u64; RECENT],
    grid: (Width, Grid),
    /// A hold is a row that repeats the one before. These are the other rows of the last column that had holds.
    moves: Vec<u8>,
    /// One for each varying column that is stored as steps.
    steps: Vec<Steps>,
}

/// The numbers 0, 1, 2... A column that changes at every row borrows its list of rows from here.
const EVERY_ROW: [u8; ROWS] = {
    let (mut rows, mut row) = ([0; ROWS], 0);
    while row < ROWS {
        rows[row] = row as u8;
        row += 1;
    }
    rows
};

impl ColumnCoder {
    pub fn new(rows: usize) -> Self {
        Self {
            rows,
            recent: [0; RECENT],
            grid: (Width::Single, Grid::WHOLE),
            moves: Vec::new(),
            steps: Vec::new(),
        }
    }

    pub fn write_constant(&mut self, out: &mut BitWriter, width: Width, bits: u64) {
        if out.flag(bits == self.recent[0]) {
            return;
        }
        let age = self.recent.iter().position(|&recent| recent == bits);
        out.flag(age.is_some());
        match age {
            Some(age) => out.small(age as u32 - 1),
            None => float::write(out, width, bits),
        }
        self.promote(age.unwrap_or(RECENT - 1), bits);
    }

    #[inline]
    pub fn read_constant(&mut self, input: &mut BitReader<'_>, width: Width) -> Result<u64> {
        if input.flag() {
            return Ok(self.recent[0]);
        }
        let (age, bits) = if input.flag() {
            let age = input.small() as usize;
            ensure!(age < RECENT - 1, Damaged, "a column repeats a constant that is forgotten");
            (age + 1, self.recent[age + 1])
        } else {
            (RECENT - 1, float::read(input, width))
        };
        self.promote(age, bits);
        Ok(bits)
    }

    fn promote(&mut self, age: usize, bits: u64) {
        self.recent.copy_within(..age, 1);
        self.recent[0] = bits;
    }

    /// `floats` has one for each row, not all alike, and is overwritten.
    pub fn write_varying(
        &mut self,
        out: &mut BitWriter,
        search: &mut Search,
        mut width: Width,
        floats: &mut [u64],
        guesses: Option<&Guesses>,
    ) {
        if width == Width::Double && out.flag(floats.iter().all(|&bits| float::narrow(bits).is_some())) {
            floats.iter_mut().for_each(|bits| *bits = Width::Single.bits(f64::from_bits(*bits)));
            width = Width::Single;
        }
        let (mut points, mut misses) = ([0; ROWS], Vec::new());
        let mut grid = Grid::fit(width, floats, &mut points[..self.rows], &mut misses);
        let holds = self.write_holds(out, floats, &points, grid);
        let moves = if holds { &self.moves } else { &EVERY_ROW[1..self.rows] };
        if holds {
            moves.iter().enumerate().for_each(|(at, &row)| floats[at + 1] = floats[usize::from(row)]);
            grid = Grid::fit(width, &floats[..=moves.len()], &mut points[..=moves.len()], &mut misses);
        }
        let (floats, points) = (&floats[..=moves.len()], &points[..=moves.len()]);
        if !out.flag((width, grid) == self.grid) {
            grid.write(out, width);
            self.grid = (width, grid);
        }

        let mut steps = [0; ROWS];
        let steps = &mut steps[..moves.len()];
        for (step, (later, earlier)) in steps.iter_mut().zip(points[1..].iter().zip(points)) {
            *step = later.wrapping_sub(*earlier);
        }
        let circle = grid.turn(width).and_then(|turn| Circle::fit(turn, points, steps));
        if let Some(guesses) = guesses {
            let errors = &mut guessed_points(grid, guesses, moves)[..points.len()];
            errors.iter_mut().zip(points).for_each(|(guess, point)| *guess = point.wrapping_sub(*guess));
            let circle = grid.turn(width).and_then(|turn| Circle::fit(turn, points, errors));
            if out.flag(prefers_guesses(errors, steps)) {
                Circle::write(out, circle);
                rice::write(out, errors);
                return grid.write_rest(out, width, floats, points, &misses);
            }
        }
        Circle::write(out, circle);
        out.signed(points[0]);
        search.next(&self.steps, moves, steps, self.rows).write(out, &self.steps, moves, steps);
        grid.write_rest(out, width, floats, points, &misses);
        self.steps.push(by_row(moves, steps));
    }

    /// Fills in a float for each row.
    pub fn read_varying(
        &mut self,
        input: &mut BitReader<'_>,
        width: Width,
        floats: &mut [u64],
        guesses: Option<&Guesses>,
    ) -> Result<()> {
        let narrowed = width == Width::Double && input.flag();
        let width = if narrowed { Width::Single } else { width };
        let holds = self.read_holds(input)?;
        let moves = if holds { &self.moves } else { &EVERY_ROW[1..self.rows] };
        ensure!(!moves.is_empty(), Damaged, "a varying column never moves");
        if !input.flag() {
            self.grid = (width, Grid::read(input, width));
        }
        let grid = self.grid.1;
        let guesses = guesses.filter(|_| input.flag());
        let circle = Circle::read(input, grid, width)?;
        let wrap = |point| circle.map_or(point, |circle| circle.wrap(point));

        let points = &mut [0; ROWS][..=moves.len()];
        if let Some(guesses) = guesses {
            rice::read(input, points);
            for (point, guess) in points.iter_mut().zip(guessed_points(grid, guesses, moves)) {
                *point = wrap(guess.wrapping_add(*point));
            }
        } else {
            let (mut point, steps) = (input.signed(), &mut [0; ROWS][..moves.len()]);
            Predictor::read(input, &self.steps, moves, steps)?;
            points[0] = point;
            for (next, &step) in points[1..].iter_mut().zip(&*steps) {
                point = wrap(point.wrapping_add(step));
                *next = point;
            }
            self.steps.push(by_row(moves, steps));
        }
        grid.read_rest(input, width, points, &mut floats[..points.len()])?;
        if holds {
            let mut end = floats.len();
            for (at, &row) in moves.iter().enumerate().rev() {
                let bits = floats[at + 1];
                floats[row.into()..end].fill(bits);
                end = row.into();
            }
            let first = floats[0];
            floats[..end].fill(first);
        }
        if narrowed {
            floats.iter_mut().for_each(|bits| *bits = float::widen(*bits));
        }
        Ok(())
    }

    /// Lists the rows that repeat the one before, if that pays. It does where an animator keys a few bones at a time.
    fn write_holds(&mut self, out: &mut BitWriter, floats: &[u64], points: &[i32], grid: Grid) -> bool {
        if !floats.array_windows().any(|[earlier, later]| earlier == later) {
            return out.flag(false);
        }
        let moved = |&row: &u8| floats[usize::from(row)] != floats[usize::from(row) - 1];
        let moves: Vec<_> = EVERY_ROW[1..self.rows].iter().copied().filter(moved).collect();
        // Runs of moving rows and of holding ones take turns, and the first may be empty.
        let mut runs = if moved(&1) { vec![] } else { vec![0] };
        for run in EVERY_ROW[1..self.rows].chunk_by(|a, b| moved(a) == moved(b)) {
            runs.push(run.len() as u32 - u32::from(!runs.is_empty()));
        }
        let is_known = moves == self.moves;
        let cost = if is_known { 0 } else { runs.iter().map(|&run| 2 * (run + 1).ilog2() + 1).sum() };
        let step_bits =
            |&row: &u8| bit_length(points[usize::from(row)].abs_diff(points[usize::from(row) - 1]).into());
        let tail_bits = if let Grid::Binary { depth, .. } = grid { depth } else { 0 };
        let bits_each = moves.iter().map(step_bits).sum::<u32>() / moves.len() as u32 + tail_bits;
        if !out.flag((self.rows - 1 - moves.len()) as u32 * bits_each > cost) {
            return false;
        }
        if !out.flag(is_known) {
            runs.into_iter().for_each(|run| out.small(run));
            self.moves = moves;
        }
        true
    }

    fn read_holds(&mut self, input: &mut BitReader<'_>) -> Result<bool> {
        let holds = input.flag();
        if holds && !input.flag() {
            self.moves.clear();
            let mut rest = &EVERY_ROW[1..self.rows];
            for turn in 0.. {
                let length = input.small().saturating_add(u32::from(turn > 0)) as usize;
                let run =
                    rest.split_off(..length).ok_or_else(|| error!(Damaged, "a column holds past its end"))?;
                if turn % 2 == 0 {
                    self.moves.extend(run);
                }
                if rest.is_empty() {
                    break;
                }
            }
        }
        Ok(holds)
    }
}

/// The points nearest the guesses for row 0 and for each row in `moves`.
fn guessed_points(grid: Grid, guesses: &Guesses, moves: &[u8]) -> [i32; ROWS] {
    let mut points = grid.nearest(guesses);
    if moves.len() < ROWS - 1 {
        (1..).zip(moves).for_each(|(at, &row)| points[at] = points[usize::from(row)]);
    }
    points
}

fn by_row(moves: &[u8], steps: &[i32]) -> Steps {
    let mut by_row = [0; ROWS];
    moves.iter().zip(steps).for_each(|(&row, &step)| by_row[usize::from(row) % ROWS] = step);
    by_row
}

/// The points of an angle that wraps round, from -180 degrees or from 0.
#[derive(Clone, Copy)]
struct Circle {
    start: i32,
    turn: i32,
}

impl Circle {
    fn new(turn: i32, centred: bool) -> Self {
        Self { start: if centred { -(turn / 2) } else { 0 }, turn }
    }

    fn write(out: &mut BitWriter, circle: Option<Self>) {
        out.flag(circle.is_some());
        if let Some(circle) = circle {
            out.flag(circle.start < 0);
        }
    }

    fn read(input: &mut BitReader<'_>, grid: Grid, width: Width) -> Result<Option<Self>> {
        if !input.flag() {
            return Ok(None);
        }
        let turn = grid.turn(width).ok_or_else(|| error!(Damaged, "a column wraps on a grid that cannot"))?;
        Ok(Some(Self::new(turn, input.flag())))
    }

    /// If the points lie on a circle and the steps to them cross its seam, makes each step go the short way.
    fn fit(turn: i32, points: &[i32], steps: &mut [i32]) -> Option<Self> {
        let shortest = Self::new(turn, true);
        if steps.iter().fold(true, |all, &step| all & shortest.contains(step)) {
            return None;
        }
        let holds_points = |circle: &Self| points.iter().all(|&point| circle.contains(point));
        let circle = [shortest, Self::new(turn, false)].into_iter().find(holds_points)?;
        steps.iter_mut().for_each(|step| *step = shortest.wrap(*step));
        Some(circle)
    }

    #[inline]
    fn contains(self, point: i32) -> bool {
        (point >= self.start) & (point < self.start + self.turn)
    }

    /// Brings in a point that is at most a turn outside.
    #[inline]
    fn wrap(self, point: i32) -> i32 {
        match point {
            _ if point < self.start => point + self.turn,
            _ if point >= self.start + self.turn => point - self.turn,
            _ => point,
        }
    }
}
