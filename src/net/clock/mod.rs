//! A client's estimate of the server's clock.
//!
//! Each ping that is answered gives a [`Sample`]. [`Estimator`] turns those into the best guess, which may jump as
//! it learns. [`Clock`] follows that guess by running a little fast or slow, so that nothing drawn by it jumps.

mod estimator;
#[cfg(test)]
mod tests;

use self::estimator::Estimator;

/// The seconds between pings while the estimate is being learnt, and afterwards. Neither is a multiple of a usual
/// tick, or each ping would wait as long for the server's next as the last did, and that wait would not average out.
const FAST_INTERVAL: f64 = 0.036;
const SLOW_INTERVAL: f64 = 0.243;

/// Each player on the server adds this many seconds to the shortest interval, so that all of them together send at most
/// about 250 pings a second. More would take a crowded server's time from edits.
const INTERVAL_PER_PLAYER: f64 = 0.0039;

/// An error shrinks by a factor of e in this many seconds.
const SLEW_TIME: f64 = 0.4;
/// The clock steps if it is more than this many seconds behind the estimate, or this many ahead.
const MAX_BEHIND: f64 = 0.25;
const MAX_AHEAD: f64 = 2.0;

/// A time of this many seconds is still exact to a tenth of a millisecond.
const MAX_TIME: f64 = 1e12;

/// One reading of the server's clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The server's time less ours, if the way there took as long as the way back.
    pub offset: f64,
    pub round_trip: f64,
}

impl Sample {
    /// From the two clocks' times at about the same moment. `None` if the server's makes no sense.
    pub fn new(theirs: f64, ours: f64, round_trip: f64) -> Option<Self> {
        (theirs.abs() <= MAX_TIME).then_some(Self { offset: theirs - ours, round_trip })
    }
}

/// Each `now` is the session's own time, which never runs backwards. On a server it is also the server's time.
#[derive(Default)]
pub struct Clock {
    estimator: Option<Estimator>,
    /// [`Self::server_time`] less the session's own.
    offset: f64,
    /// What the server's host gave as `now` in its first tick, once that is known.
    origin: Option<f64>,
    /// What [`Self::time`] is ahead of the server by, so that it did not go back when a new server's clock was a
    /// little behind. It is soon made up.
    lead: f64,
    time: f64,
    next_ping: f64,
}

impl Clock {
    /// The seconds since the server's first tick. It goes back only if the server's own clock does.
    pub fn server_time(&self, now: f64) -> f64 {
        now + self.offset
    }

    /// The same on the clock of the server's host. It is 0 until it is known, and goes back only if it is too far ahead
    /// to make that up by running slow.
    pub fn time(&self) -> f64 {
        self.time
    }

    pub fn origin(&self) -> f64 {
        self.origin.unwrap_or(0.0)
    }

    pub fn start_at(&mut self, origin: f64) {
        self.origin = Some(if (0.0..MAX_TIME).contains(&origin) { origin } else { 0.0 });
    }

    /// A new connection has given a first reading. If it fits what is known, the server is taken to be the same.
    pub fn connect(&mut self, now: f64, origin: f64, sample: Sample) {
        if Some(origin) == self.origin && self.estimator.as_ref().is_some_and(|it| it.allows(now, sample)) {
            return;
        }
        self.start_at(origin);
        (self.estimator, self.offset) = (Some(Estimator::new(now, sample)), sample.offset);
        self.lead = (self.time - self.origin() - self.server_time(now)).max(0.0);
        if self.lead > MAX_AHEAD {
            self.step_back();
        }
        self.show(now);
    }

    fn step_back(&mut self) {
        (self.lead, self.time) = (0.0, f64::MIN);
    }

    pub fn take(&mut self, now: f64, sample: Sample) {
        self.estimator.iter_mut().for_each(|estimator| estimator.take(now, sample));
    }

    pub fn begin_tick(&mut self, now: f64, elapsed: f64) {
        self.follow_estimate(now, elapsed);
        self.show(now);
    }

    fn show(&mut self, now: f64) {
        if let Some(origin) = self.origin {
            self.time = self.time.max(origin + self.server_time(now) + self.lead);
        }
    }

    fn follow_estimate(&mut self, now: f64, elapsed: f64) {
        let Some(estimator) = &self.estimator else { return };
        let (error, slowest) = (estimator.offset_at(now) - self.offset, -elapsed / 2.0);
        if (-MAX_AHEAD..=MAX_BEHIND).contains(&error) {
            // The estimate's own drift is followed in full, or the clock would always lag it.
            let slew = estimator.drift() * elapsed + error * (elapsed / SLEW_TIME).min(1.0);
            self.offset += slew.max(slowest);
        } else {
            self.offset += error;
            if error < 0.0 { self.step_back() } else { self.lead = (self.lead - error).max(0.0) }
        }
        self.lead = (self.lead - elapsed / 4.0).max(0.0);
    }

    /// Whether a ping should be sent in this tick.
    pub fn take_ping(&mut self, now: f64, players: usize) -> bool {
        let Some(estimator) = &self.estimator else { return false };
        let interval = if estimator.is_learning() { FAST_INTERVAL } else { SLOW_INTERVAL };
        let interval = interval.max(INTERVAL_PER_PLAYER * players as f64);
        let is_due = now >= self.next_ping;
        if is_due {
            self.next_ping = (self.next_ping + interval).max(now);
        }
        is_due
    }
}
