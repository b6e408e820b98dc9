//! The best guess at how far the server's clock is from ours, and at how fast the two drift apart.
//!
//! Jitter delays both ways alike, so it averages out. A queue does not: a bulk transfer delays one way only, and
//! shifts every sample by half of that. It shows in the round trip, though. So samples are averaged in rounds, and
//! a Kalman filter trusts each round less the more its round trip is above the usual one.

use super::Sample;

const ROUND: usize = 8;

/// The rounds that are gathered quickly at the start, and again after a surprise.
const LEARNING_ROUNDS: u32 = 20;

/// No sample is trusted to better than this many seconds.
const BEST_ERROR: f64 = 0.002;
/// How far two clocks' rates are likely to be apart, and the most that they are believed to be.
const LIKELY_DRIFT: f64 = 50e-6;
const MAX_DRIFT: f64 = 0.05;
/// How far the offset and the drift wander in a second.
const OFFSET_WANDER: f64 = 50e-6;
const DRIFT_WANDER: f64 = 0.2e-6;

/// A queue shifts many rounds the same way, so its error counts for this many times its size.
const QUEUE_DISTRUST: f64 = 4.0;
/// The usual round trip may grow by this many seconds in a second, so that a slower route is accepted in the end.
const ROUTE_CREEP: f64 = 100e-6;

/// A running mean of the rounds' errors that is this many deviations from 0 means that a clock has changed.
const SURPRISE: f64 = 2.0;

pub struct Estimator {
    filter: Filter,
    samples: Vec<Sample>,
    /// Those of all rounds so far, and the number at which learning ends.
    rounds: u32,
    learns_until: u32,
    /// The variance of one sample's offset on a link with no queue.
    jitter: f64,
    /// The round trip with no queue.
    usual_round_trip: f64,
    /// How much of the latest round's was spent in a queue.
    queue: f64,
    /// A running mean of how far the rounds are from the estimate, in deviations.
    bias: f64,
    /// When it came, and the error then.
    last_surprise: Option<(f64, f64)>,
}

impl Estimator {
    pub fn new(now: f64, first: Sample) -> Self {
        let variance = (first.round_trip / 2.0).max(BEST_ERROR).powi(2);
        Self {
            filter: Filter::new(now, first.offset, variance),
            samples: Vec::with_capacity(ROUND),
            rounds: 0,
            learns_until: LEARNING_ROUNDS,
            jitter: 0.0,
            usual_round_trip: f64::INFINITY,
            queue: 0.0,
            bias: 0.0,
            last_surprise: None,
        }
    }

    pub fn offset_at(&self, now: f64) -> f64 {
        self.filter.offset_at(now)
    }

    pub fn drift(&self) -> f64 {
        self.filter.drift
    }

    pub fn is_learning(&self) -> bool {
        self.rounds < self.learns_until
    }

    /// Whether the estimate could be right, however the sample's round trip was split between the two ways.
    pub fn allows(&self, now: f64, sample: Sample) -> bool {
        (sample.offset - self.offset_at(now)).abs() <= sample.round_trip / 2.0 + 0.05
    }

    pub fn take(&mut self, now: f64, sample: Sample) {
        if !self.allows(now, sample) {
            self.learns_until = self.learns_until.max(self.rounds + 2);
        }
        // From here on an offset is the distance from the estimate, so that drift does not spread a round.
        self.samples.push(Sample { offset: sample.offset - self.offset_at(now), ..sample });
        if self.samples.len() == ROUND {
            let round = Round::of(&mut self.samples);
            self.samples.clear();
            self.take_round(now, &round);
        }
    }

    fn take_round(&mut self, now: f64, round: &Round) {
        let elapsed = self.filter.advance(now);
        self.rounds += 1;
        if let Some((error, variance)) = self.by_the_clear_way(round) {
            return self.filter.correct(error, variance);
        }
        let queue = self.queue_in(round, elapsed);
        if queue == 0.0 {
            let variance =
                if self.jitter > 0.0 { round.variance.min(4.0 * self.jitter) } else { round.variance };
            self.jitter += (variance.max(BEST_ERROR.powi(2)) - self.jitter) / f64::from(self.rounds.min(16));
        }
        let noise = self.jitter.max(round.variance / 2.0) / ROUND as f64;
        let variance = noise + (QUEUE_DISTRUST * queue / 2.0).powi(2);
        let deviations = round.error / (self.filter.offset_variance + variance).sqrt();
        // One round, however far out, is no surprise: a host may have been catching up on its ticks.
        self.bias += (deviations.clamp(-5.0, 5.0) - self.bias) / 4.0;
        if self.bias.abs() > SURPRISE {
            // One surprise is a clock that stalled or leapt. Another the same way is a clock that drifts.
            let before = self.last_surprise.replace((now, round.error));
            let alike = before.filter(|(_, error)| error * round.error > 0.0);
            let drift = alike.map_or(0.0, |(then, _)| round.error / (now - then).max(1.0));
            self.filter.doubt(round.error, drift.clamp(-MAX_DRIFT, MAX_DRIFT));
            (self.bias, self.learns_until) = (0.0, self.rounds + LEARNING_ROUNDS);
        } else if deviations.abs() > 5.0 {
            self.learns_until = self.learns_until.max(self.rounds + 1);
            return;
        }
        self.filter.correct(round.error, variance);
    }

    /// If a round waited in a long queue on one way only, the other way still tells the time. This gives the error by
    /// that way, with its variance, so that the clock does not drift during a long transfer.
    fn by_the_clear_way(&self, round: &Round) -> Option<(f64, f64)> {
        let queue = round.round_trip - self.usual_round_trip;
        let error = round.error - (queue / 2.0).copysign(round.error);
        let variance = 2.0 * self.jitter / ROUND as f64;
        let is_clear = error.powi(2) < 9.0 * (variance + self.filter.offset_variance);
        (queue > 3.0 * self.chance() && is_clear).then_some((error, QUEUE_DISTRUST * variance))
    }

    /// How far above the usual a round's round trip may be by jitter alone.
    fn chance(&self) -> f64 {
        // A round trip varies twice as much as an offset, and a round is allowed two deviations.
        4.0 * (self.jitter / ROUND as f64).sqrt() + BEST_ERROR
    }

    /// The seconds by which a round was slower than jitter explains. It also keeps the usual round trip.
    fn queue_in(&mut self, round: &Round, elapsed: f64) -> f64 {
        let (excess, chance) = (round.round_trip - self.usual_round_trip, self.chance());
        if excess < -2.0 * chance {
            // All that was learnt so far came through a queue.
            self.filter.doubt(-excess.max(-round.error.abs()), 0.0);
            (self.usual_round_trip, self.jitter) = (round.round_trip, self.jitter.min(round.variance * 2.0));
            self.learns_until = self.learns_until.max(self.rounds + LEARNING_ROUNDS / 2);
        } else if excess < 0.0 {
            self.usual_round_trip += excess / f64::from(self.rounds.min(8));
        } else {
            let creep = if excess < chance && self.queue == 0.0 {
                excess / f64::from(self.rounds.min(8))
            } else {
                ROUTE_CREEP * elapsed
            };
            self.usual_round_trip += creep.min(excess);
        }
        // A round may be lucky in the midst of a queue, so the last one's counts too.
        let before = std::mem::replace(&mut self.queue, if excess > chance { excess } else { 0.0 });
        self.queue.max(before.min(excess * 2.0))
    }
}

/// The mean of some samples.
struct Round {
    error: f64,
    round_trip: f64,
    /// Of one sample's error.
    variance: f64,
}

impl Round {
    /// Leaves out samples that were far slower than the rest, as those that were lost and sent again are.
    fn of(samples: &mut [Sample]) -> Self {
        samples.sort_by(|a, b| a.round_trip.total_cmp(&b.round_trip));
        let (quickest, median) = (samples[0].round_trip, samples[samples.len() / 2].round_trip);
        let fence = median + (2.0 * (median - quickest)).max(0.05);
        let kept = &samples[..samples.partition_point(|sample| sample.round_trip <= fence)];
        let sum = |of: &dyn Fn(&Sample) -> f64| kept.iter().map(of).sum::<f64>();
        let count = kept.len() as f64;
        let error = sum(&|sample| sample.offset) / count;
        let variance = sum(&|sample| (sample.offset - error).powi(2)) / (count - 1.0);
        Self { error, round_trip: sum(&|sample| sample.round_trip) / count, variance }
    }
}

/// A Kalman filter whose state is the offset at a moment, and its drift in seconds a second.
struct Filter {
    at: f64,
    offset: f64,
    drift: f64,
    offset_variance: f64,
    drift_variance: f64,
    covariance: f64,
}

impl Filter {
    fn new(at: f64, offset: f64, offset_variance: f64) -> Self {
        Self {
            at,
            offset,
            drift: 0.0,
            offset_variance,
            drift_variance: LIKELY_DRIFT.powi(2),
            covariance: 0.0,
        }
    }

    fn offset_at(&self, now: f64) -> f64 {
        self.offset + self.drift * (now - self.at)
    }

    /// Returns the seconds that have passed.
    fn advance(&mut self, now: f64) -> f64 {
        let elapsed = now - self.at;
        (self.offset, self.at) = (self.offset_at(now), now);
        self.offset_variance +=
            elapsed * (2.0 * self.covariance + elapsed * self.drift_variance + OFFSET_WANDER.powi(2));
        self.covariance += elapsed * self.drift_variance;
        self.drift_variance += elapsed * DRIFT_WANDER.powi(2);
        elapsed
    }

    /// Allows that the offset and the drift may be wrong by about this much.
    fn doubt(&mut self, offset: f64, drift: f64) {
        self.offset_variance += offset.powi(2);
        self.drift_variance += drift.powi(2);
    }

    fn correct(&mut self, error: f64, variance: f64) {
        let total = self.offset_variance + variance;
        self.offset += error * self.offset_variance / total;
        self.drift = (self.drift + error * self.covariance / total).clamp(-MAX_DRIFT, MAX_DRIFT);
        self.drift_variance -= self.covariance.powi(2) / total;
        self.covariance *= variance / total;
        self.offset_variance *= variance / total;
    }
}
