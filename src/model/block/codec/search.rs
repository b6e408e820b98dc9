//! Chooses a predictor for each column. A reader needs none of this.
//!
//! Equal keys must give equal bytes everywhere, so the floats here meet only the operations that IEEE 754
//! specifies exactly, in a fixed order.

use super::ROWS;
use super::float::round_to_int;
use super::predict::{GAIN_FRACTION, Link, MAX_LINKS, Predictor, Steps, TAP_BITS, TAP_FRACTION, Taps};

/// Links are sought within panels of this many columns, which keeps the time linear in a value's size.
const PANEL: usize = 192;

/// With fewer steps than this, neither a link nor a fitted tap saves as many bits as it costs.
const MIN_STEPS: usize = 6;

/// A profile's entries are no larger, so that the product of two profiles fits an `i32`.
const PROFILE_LIMIT: f32 = 4000.0;

/// A change of pace counts as at most this many times the column's mean, so that one jump does not decide a link.
const OUTLIER: f32 = 3.0;

/// What is known of a table's columns so far.
#[derive(Default)]
pub struct Search {
    /// For each column of the panel, how its steps change from row to row, scaled to a common size.
    profiles: Vec<[i16; ROWS]>,
    /// What each profile was multiplied by.
    scales: Vec<f32>,
    /// `products[i][j]` is the dot product of two profiles.
    products: Vec<[f32; PANEL]>,
}

impl Search {
    /// A predictor for a table's next column, which takes `steps` at the rows in `moves`.
    pub fn next(&mut self, earlier: &[Steps], moves: &[u8], steps: &[i32], rows: usize) -> Predictor {
        let mut own = [0.0; ROWS];
        let own = &mut own[..steps.len()];
        own.iter_mut().zip(steps).for_each(|(own, &step)| *own = step as f32);
        let mut links = Vec::new();
        if rows > MIN_STEPS {
            self.add_profile(moves, own, rows);
            links = self.links(earlier.len(), steps.len());
        }
        let (taps, cost) = choose_taps(own);
        if links.is_empty() {
            return Predictor { links, taps };
        }
        for link in &links {
            let (gain, steps) = (link.gain as f32 / (1 << GAIN_FRACTION) as f32, &earlier[link.column]);
            if moves.len() == rows - 1 {
                own.iter_mut().zip(&steps[1..]).for_each(|(own, &step)| *own -= gain * step as f32);
            } else {
                own.iter_mut()
                    .zip(moves)
                    .for_each(|(own, &row)| *own -= gain * steps[usize::from(row)] as f32);
            }
        }
        let (linked_taps, linked_cost) = choose_taps(own);
        if linked_cost + links.len() as u32 * Link::cost(earlier.len()) < cost {
            Predictor { links, taps: linked_taps }
        } else {
            Predictor { links: Vec::new(), taps }
        }
    }

    fn add_profile(&mut self, moves: &[u8], steps: &[f32], rows: usize) {
        if self.profiles.len() == PANEL {
            *self = Self::default();
        }
        let changes = differences(steps);
        let changes = &changes[..steps.len()];
        let scale = PROFILE_LIMIT / (OUTLIER * mean_size(changes) + 1.0);
        let mut profile = [0; ROWS];
        for (&row, &change) in moves.iter().zip(changes) {
            let scaled = (change * scale).clamp(-PROFILE_LIMIT, PROFILE_LIMIT);
            profile[usize::from(row)] = round_to_int(scaled.into()) as i16;
        }
        let (new, used) = (self.profiles.len(), rows.next_multiple_of(32));
        self.profiles.push(profile);
        self.scales.push(scale);
        self.products.push([0.0; PANEL]);
        for (old, other) in self.profiles.iter().enumerate() {
            let pairs = profile[..used].iter().zip(&other[..used]);
            let product = pairs.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32;
            self.products[new][old] = product;
            self.products[old][new] = product;
        }
    }

    /// Orthogonal least squares: takes the column that explains most of what is left, for as long as that pays.
    fn links(&self, columns: usize, steps: usize) -> Vec<Link> {
        let target = self.profiles.len() - 1;
        let mut shared = self.products[target];
        let mut left = shared[target];
        let mut energy = [0.0; PANEL];
        (0..target).for_each(|column| energy[column] = self.products[column][column]);
        // Halving the error saves a bit a step, so a link pays once it takes about this share of the energy.
        let bits = 1.4 * Link::cost(columns) as f32;
        let share = bits / (bits + steps as f32);
        // For each column taken: its place, the target's part along it, and every column's part along it.
        let mut taken: Vec<(usize, f32, [f32; PANEL])> = Vec::new();
        while taken.len() < MAX_LINKS && left > NOISE {
            let (mut best, mut most) = (None, left * share);
            for (column, (&shared, &energy)) in shared[..target].iter().zip(&energy).enumerate() {
                if shared * shared > most * energy && energy > NOISE {
                    (best, most) = (Some(column), shared * shared / energy);
                }
            }
            let Some(best) = best else { break };
            let (mut parts, length) = (self.products[best], energy[best].sqrt());
            for (.., earlier) in &taken {
                parts[..target]
                    .iter_mut()
                    .zip(earlier)
                    .for_each(|(part, along)| *part -= earlier[best] * along);
            }
            let (along, shrink) = (shared[best] / length, 1.0 / length);
            for column in 0..target {
                parts[column] *= shrink;
                shared[column] -= along * parts[column];
                energy[column] -= parts[column] * parts[column];
            }
            left -= most;
            taken.push((best, along, parts));
        }
        // Solving backwards with each gain as it is stored lets the next make up for its rounding.
        let mut links = Vec::with_capacity(taken.len());
        while let Some((column, along, parts)) = taken.pop() {
            let units = self.scales[column] / self.scales[target];
            let Some(link) = Link::new(columns - target + column, along / parts[column] * units) else {
                continue;
            };
            let gain = link.gain as f32 / (1 << GAIN_FRACTION) as f32 / units;
            taken.iter_mut().for_each(|(_, along, parts)| *along -= gain * parts[column]);
            links.push(link);
        }
        links
    }
}

/// Whether a formula's `errors` take fewer bits than a column's `steps` are likely to.
pub fn prefers_guesses(errors: &[i32], steps: &[i32]) -> bool {
    let cost = |error: i32| log2(error as f32);
    let changes = steps.array_windows().map(|[earlier, later]| later.wrapping_sub(*earlier));
    let by_pace = cost(steps[0]) + changes.map(cost).sum::<u32>();
    errors[1..].iter().copied().map(cost).sum::<u32>() < by_pace.min(steps.iter().copied().map(cost).sum())
}

/// An energy below this is the profiles' own rounding.
const NOISE: f32 = 4096.0;

/// The best taps for some steps, and about how many bits they and their errors take.
fn choose_taps(steps: &[f32]) -> (Taps, u32) {
    let first = differences(steps);
    let second = differences(&first[..steps.len()]);
    let count = steps.len() - 1;
    let (inputs, wanted) = ([&steps[..count], &first[..count], &second[..count]], &first[1..=count]);
    let priced = |taps: Taps| {
        let [a, b, c] = taps.map(|tap| tap as f32 / (1 << TAP_FRACTION) as f32);
        let [x, y, z] = inputs;
        let errors = (0..count).map(|at| wanted[at] - a * x[at] - b * y[at] - c * z[at]);
        (
            taps,
            errors.map(log2).sum::<u32>() / LOG_ONE
                + taps.iter().filter(|&&tap| tap != 0).count() as u32 * TAP_BITS,
        )
    };
    let other = if count < MIN_STEPS { [-1 << TAP_FRACTION, 0, 0] } else { fit_taps(inputs, wanted) };
    std::cmp::min_by_key(priced([0; 3]), priced(other), |&(_, cost)| cost)
}

/// Least squares, with less weight where the column changes fast, since an error's cost is its logarithm.
fn fit_taps(inputs: [&[f32]; 3], wanted: &[f32]) -> Taps {
    let count = wanted.len();
    let floor = 0.5 * mean_size(wanted) + 0.5;
    let mut columns = [[0.0; ROWS]; 4];
    for at in 0..count {
        let weight = 1.0 / (floor + wanted[at].abs() + inputs[1][at].abs() + inputs[2][at].abs());
        for (column, source) in columns.iter_mut().zip([inputs[0], inputs[1], inputs[2], wanted]) {
            column[at] = source[at] * weight;
        }
    }
    let mut equations = [[0.0; 4]; 3];
    for row in 0..3 {
        for column in row..4 {
            equations[row][column] = dot(&columns[row], &columns[column], count);
        }
        equations[row][row] += 1e-3;
    }
    for pivot in 0..3 {
        for row in pivot + 1..3 {
            let factor = equations[pivot][row] / equations[pivot][pivot];
            (row..4).for_each(|column| equations[row][column] -= factor * equations[pivot][column]);
        }
    }
    let (mut taps, one, limit) = ([0; 3], f64::from(1 << TAP_FRACTION), f64::from(1 << (TAP_BITS - 1)));
    for row in (0..3).rev() {
        let known: f64 = (row + 1..3).map(|column| equations[row][column] * f64::from(taps[column])).sum();
        let tap = (equations[row][3] * one - known) / equations[row][row];
        taps[row] = if tap.is_nan() { 0 } else { round_to_int(tap.clamp(-limit, limit - 1.0)) };
    }
    taps
}

/// Each number less the one before. The first is 0.
fn differences(numbers: &[f32]) -> [f32; ROWS] {
    let mut differences = [0.0; ROWS];
    for (difference, (later, earlier)) in differences[1..].iter_mut().zip(numbers[1..].iter().zip(numbers)) {
        *difference = later - earlier;
    }
    differences
}

/// Sums are kept in this many parts, which the processor can add side by side.
const PARTS: usize = 8;

fn mean_size(numbers: &[f32]) -> f32 {
    let (chunks, rest) = numbers.as_chunks::<PARTS>();
    let mut sums = [0.0; PARTS];
    for chunk in chunks {
        (0..PARTS).for_each(|part| sums[part] += chunk[part].abs());
    }
    sums.iter().chain(rest).map(|sum| sum.abs()).sum::<f32>() / numbers.len() as f32
}

/// Both are zero past `count`.
fn dot(a: &[f32; ROWS], b: &[f32; ROWS], count: usize) -> f64 {
    let mut sums = [0.0; PARTS];
    for (a, b) in a.as_chunks::<PARTS>().0.iter().zip(b.as_chunks::<PARTS>().0).take(count.div_ceil(PARTS)) {
        (0..PARTS).for_each(|part| sums[part] += a[part] * b[part]);
    }
    sums.iter().sum::<f32>().into()
}

const LOG_ONE: u32 = 1 << 8;

/// About the binary logarithm of one more than an error's size, in parts of [`LOG_ONE`]: a float's own bits.
#[inline]
fn log2(error: f32) -> u32 {
    ((error.abs() + 1.0).to_bits() - 1f32.to_bits()) / ((1 << 23) / LOG_ONE)
}
