//! A player's sphere of interest, and the margin around it.

use crate::error::{Result, ensure};

/// An entity that has come within a sphere's radius stays until it is this many times as far from the center.
const MARGIN: f64 = 1.1;

pub type Point = [f32; 3];

/// The part of the world whose entities a player is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    /// In the same units as the entities' locations.
    pub center: [f32; 3],
    /// From 0 to infinity.
    pub radius: f32,
}

/// A box, as its lowest and highest coordinate on each axis. Those may be infinite.
pub type Bounds = [(f64, f64); 3];

pub fn check_point(point: Point, what: &str) -> Result<()> {
    ensure!(point.iter().all(|it| it.is_finite()), Misuse, "{what} must be finite, not {point:?}");
    Ok(())
}

impl Sphere {
    pub(super) fn validate(self) -> Result<()> {
        ensure!(self.radius >= 0.0, Misuse, "radius must be 0 or more, not {}", self.radius);
        check_point(self.center, "center")
    }

    pub(super) fn holds(self, point: Point) -> bool {
        self.distance(point) <= self.limits()[0]
    }

    /// Whether a point is in the sphere or in its margin.
    pub(super) fn keeps(self, point: Point) -> bool {
        self.distance(point) <= self.limits()[1]
    }

    /// False if no point in a box can have entered the sphere, or left its margin, since the sphere was `old`.
    pub(super) fn may_differ(self, old: Option<Self>, bounds: Bounds) -> bool {
        let ([inner, outer], (nearest, farthest)) = (self.limits(), self.distances(bounds));
        let Some(old) = old else { return nearest <= inner };
        let ([old_inner, old_outer], (old_nearest, old_farthest)) = (old.limits(), old.distances(bounds));
        (nearest <= inner && old_farthest > old_inner) || (old_nearest <= old_outer && farthest > outer)
    }

    // Every length below is squared. In 64 bits the square of no 32-bit float overflows.

    /// The radius without the margin, and with it.
    fn limits(self) -> [f64; 2] {
        [1.0, MARGIN].map(|scale| square(scale * f64::from(self.radius)))
    }

    fn distance(self, point: Point) -> f64 {
        (0..3).map(|axis| square(f64::from(point[axis]) - f64::from(self.center[axis]))).sum()
    }

    /// To the nearest point of a box, and to the farthest.
    fn distances(self, bounds: Bounds) -> (f64, f64) {
        let (mut nearest, mut farthest) = (0.0, 0.0);
        for ((low, high), center) in bounds.into_iter().zip(self.center.map(f64::from)) {
            nearest += square(center.clamp(low, high) - center);
            farthest += square((center - low).max(high - center));
        }
        (nearest, farthest)
    }
}

fn square(length: f64) -> f64 {
    length * length
}
