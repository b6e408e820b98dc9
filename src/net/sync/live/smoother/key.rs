//! A state at one moment, and how its parts move from one such to the next.

use std::borrow::Cow;

use glam::{DVec3, Vec3};

use crate::model::value::{Kind, Rotation, Value, floats_at, number_at};
use crate::net::sync::live::Sample;
use crate::net::sync::live::grid::parts;
use crate::net::sync::live::sample::is_large;

/// A part goes on as before if its speed has changed by less than this factor.
const STEADY_RATIO: f64 = 3.0;

const ROTATIONS: [Kind; 2] = [Kind::Angle, Kind::Quat];
const MOVING_KINDS: [Kind; 4] = [Kind::Vector, Kind::Angle, Kind::Quat, Kind::Number];

#[derive(Clone, Debug)]
pub struct Key {
    pub time: f64,
    pub teleports: u8,
    pub rests: u8,
    pub value: Value,
}

impl Key {
    #[inline]
    pub fn of(Sample { value, time, format }: Sample) -> Self {
        Self { time: Sample::seconds(time), teleports: format.teleports, rests: format.rests, value }
    }

    /// Another key in this one's shape, with this one's parts where it has none. `None` if a teleport lies between them.
    pub fn align<'a>(&self, other: &'a Self) -> Option<Cow<'a, Self>> {
        (self.teleports == other.teleports).then(|| match self.value.shape() == other.value.shape() {
            true => Cow::Borrowed(other),
            false => Cow::Owned(Self { value: self.value.lerp(&other.value, 1.0), ..*other }),
        })
    }

    /// How far one part moves on the way to an aligned key. For a rotation, that is the axis times the angle.
    fn offset(&self, to: &Self, kind: Kind, at: usize) -> DVec3 {
        let [from, to] = [self, to].map(|key| &key.value.words()[at..at + kind.words()]);
        match kind {
            _ if from == to => DVec3::ZERO,
            Kind::Number => DVec3::X * (number_at(to, 0) - number_at(from, 0)),
            Kind::Vector => {
                Vec3::from(floats_at(to, 0)).as_dvec3() - Vec3::from(floats_at(from, 0)).as_dvec3()
            }
            _ => {
                let [from, to] =
                    [from, to].map(|it| Rotation::from_words(kind, it).unit().unwrap_or_default());
                let turn = to * from.inverse();
                if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis()
            }
        }
    }

    pub fn velocity(&self, to: &Self, kind: Kind, at: usize) -> DVec3 {
        self.offset(to, kind, at) / (to.time - self.time)
    }
}

/// The latest motion, from `before` to `newest`, and a state that comes after it. The three are aligned.
pub struct Course<'a> {
    before: Cow<'a, Key>,
    newest: &'a Key,
    next: Cow<'a, Key>,
}

/// Sums over some parts, of their velocity and of their offset to the next state.
#[derive(Default)]
struct Heading {
    speed_squared: f64,
    distance_squared: f64,
    along: f64,
}

impl<'a> Course<'a> {
    /// `None` across a teleport, and for a large state, whose parts would take too much of a tick to go through.
    pub fn new(before: &'a Key, newest: &'a Key, next: &'a Key) -> Option<Self> {
        if [before, newest, next].iter().any(|key| is_large(&key.value)) {
            return None;
        }
        Some(Self { before: newest.align(before)?, newest, next: newest.align(next)? })
    }

    fn parts(&self, kinds: &[Kind]) -> impl Iterator<Item = (Kind, usize)> {
        kinds.iter().flat_map(|&kind| parts(self.newest.value.shape(), kind).map(move |at| (kind, at)))
    }

    /// Whether some part has gone about as far as its speed would take it, and so has not been at rest.
    pub fn is_unbroken(&self) -> bool {
        self.parts(&MOVING_KINDS).any(|(kind, at)| {
            let speed = |from: &Key, to: &Key| from.velocity(to, kind, at).length();
            let ratio = speed(self.newest, &self.next) / speed(&self.before, self.newest);
            (1.0 / STEADY_RATIO..STEADY_RATIO).contains(&ratio)
        })
    }

    /// By how many seconds of motion the next state is behind the newest, if it is, and is within `most` seconds of it.
    ///
    /// Each kind has its own unit, and is measured apart. A number is as likely to be a score as a place, so numbers count
    /// only if nothing else moves.
    pub fn setback(&self, most: f64) -> Option<f64> {
        let (travel, turn) = (self.heading(&[Kind::Vector]), self.heading(&ROTATIONS));
        if !travel.is_within(most) {
            None
        } else if travel.speed_squared + turn.speed_squared > 0.0 {
            travel.setback(most).into_iter().chain(turn.setback(most)).reduce(f64::max)
        } else {
            self.heading(&[Kind::Number]).setback(most)
        }
    }

    fn heading(&self, kinds: &[Kind]) -> Heading {
        let mut sums = Heading::default();
        for (kind, at) in self.parts(kinds) {
            let velocity = self.before.velocity(self.newest, kind, at);
            let offset = self.newest.offset(&self.next, kind, at);
            sums.speed_squared += velocity.length_squared();
            sums.distance_squared += offset.length_squared();
            sums.along += velocity.dot(offset);
        }
        sums
    }
}

impl Heading {
    fn is_within(&self, seconds: f64) -> bool {
        self.distance_squared <= self.speed_squared * seconds * seconds
    }

    fn setback(&self, most: f64) -> Option<f64> {
        (self.along < 0.0 && self.is_within(most)).then(|| -self.along / self.speed_squared)
    }
}
