//! How far behind the clock one subject is drawn: as little as leaves a newer state to blend towards.

/// The seconds between states that are assumed until some have come.
const FIRST_INTERVAL: f64 = 1.0 / 60.0;

/// Until a subject's rate is known, one gap of up to this many seconds is taken for it. The very first is not, since it
/// may span a handover.
const MAX_FIRST_INTERVAL: f64 = 0.25;

/// A longer gap between two states is a rest, whatever came before.
pub const MAX_INTERVAL: f64 = 1.25;

/// A gap that differs from the interval by this factor is a rest or a burst. Two in a row are a new rate.
const UNUSUAL: f64 = 4.0;

/// The delay allows for this many lost states in a row, but spends no more seconds than this on them.
const LOSSES: f64 = 2.0;
const MAX_LOSS_MARGIN: f64 = 0.2;

const MAX_LATENESS: f64 = 2.0;

/// The seconds over which a late state is forgotten.
const MEMORY: f64 = 3.0;

/// The delay closes on its target over about this many seconds, and never changes the speed of motion by more than half.
const EASING: f64 = 1.0;
const MAX_SLEW: f64 = 0.5;

#[derive(Clone, Debug, Default)]
pub struct Delay {
    /// The usual seconds between states, once that is known.
    interval: Option<f64>,
    /// The shortest that it has been. A body that is coming to rest changes ever less often, but will start at full rate.
    shortest: Option<f64>,
    last_gap: Option<f64>,
    /// How old the latest of recent states were when they came.
    lateness: f64,
    /// The delay at the time `since`, and the one that it is moving to.
    current: f64,
    target: f64,
    since: f64,
}

impl Delay {
    pub fn at(&self, now: f64) -> f64 {
        let error = self.target - self.current;
        let moved = (error.abs() / EASING).min(MAX_SLEW) * (now - self.since).max(0.0);
        self.current + moved.min(error.abs()).copysign(error)
    }

    pub fn interval(&self) -> f64 {
        self.interval.unwrap_or(FIRST_INTERVAL)
    }

    /// Learns from the time between two states. Returns true if it is too long for the rate, as a rest would be.
    ///
    /// `is_rest` says that their sender knew it for one. Such a gap is never taken for a rate, however often it comes.
    pub fn observe_gap(&mut self, gap: f64, is_rest: bool) -> bool {
        if is_rest {
            self.interval = self.shortest;
            self.last_gap = Some(self.interval());
            return true;
        }
        let may_be_first_rate = self.interval.is_none() && self.last_gap.is_some();
        let (usual, last) = (self.interval(), self.last_gap.replace(gap).unwrap_or(self.interval()));
        let (shorter, longer) = (gap.min(last), gap.max(last));
        let interval = if shorter > UNUSUAL * usual && longer <= MAX_INTERVAL {
            shorter
        } else if may_be_first_rate && gap <= MAX_FIRST_INTERVAL {
            gap
        } else if gap > MAX_INTERVAL.min(UNUSUAL * usual) {
            self.interval = self.shortest;
            return true;
        } else if longer < usual / UNUSUAL {
            longer
        } else {
            self.interval.map_or(gap, |usual| usual + (gap - usual) / 8.0)
        };
        (self.interval, self.shortest) =
            (Some(interval), Some(self.shortest.map_or(interval, |it| it.min(interval))));
        false
    }

    /// Learns from a state's age as it comes, and sets a new target.
    pub fn observe_age(&mut self, age: f64, now: f64) {
        let (age, elapsed) = (age.clamp(0.0, MAX_LATENESS), (now - self.since).max(0.0));
        self.lateness = age.max(self.lateness + (age - self.lateness) * (elapsed / MEMORY).min(1.0));
        (self.current, self.since) = (self.at(now), now);
        self.target = self.lateness + self.interval() + (LOSSES * self.interval()).min(MAX_LOSS_MARGIN);
    }

    /// While nothing is seen to move, the delay can change at once.
    pub fn jump_to_target(&mut self) {
        self.current = self.target;
    }

    /// Goes on from the moment at which the states ran out. The time that was lost is made up as the delay eases.
    pub fn resume_at(&mut self, moment: f64, now: f64) {
        (self.current, self.since) = (now - moment, now);
    }

    /// For a subject that has been drawn with no delay until now.
    pub fn restart(&mut self) {
        (self.current, self.target) = (0.0, 0.0);
    }
}
