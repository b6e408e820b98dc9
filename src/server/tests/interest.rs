use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;
use crate::model::scene::Scene;
use crate::server::interest::{Interest, Point, Sphere};

/// Bo's replica, which changes only where a review says to look.
#[derive(Default)]
struct Watched {
    interest: Interest,
    locations: BTreeMap<EntityId, Point>,
    held: BTreeSet<EntityId>,
    /// The entities that have been dropped from it.
    drops: usize,
}

impl Watched {
    fn locate(&mut self, entity: u64, point: Point) {
        self.interest.set_location(EntityId(entity), Some(point)).unwrap();
        self.locations.insert(EntityId(entity), point);
    }

    fn watch(&mut self, center: Point, radius: f32) {
        self.interest.set_sphere(&id("bo"), Some(Sphere { center, radius })).unwrap();
    }

    /// Gives how many steps there were to take.
    fn run(&mut self, most: usize) -> usize {
        let scene = Scene::default();
        for steps in 0..most {
            let Some(reviews) = self.interest.step(&scene) else { return steps };
            assert!(reviews.len() <= 32, "a step gave {} reviews", reviews.len());
            let is_in_range = self.interest.filter(&id("bo"), &scene, |_| false);
            for (_, entity) in reviews {
                for entity in entity.map_or_else(|| self.locations.keys().copied().collect(), |it| vec![it]) {
                    match is_in_range(entity) {
                        true => _ = self.held.insert(entity),
                        false => self.drops += usize::from(self.held.remove(&entity)),
                    }
                }
            }
        }
        most
    }

    fn settle(&mut self) -> usize {
        let steps = self.run(1_000_000);
        assert_eq!(self.interest.pending(), 0);
        steps
    }
}

#[test]
fn the_range_matches_a_check_of_every_entity_at_any_scale_and_however_scans_are_interrupted() {
    for seed in 0..60 {
        let (mut rng, mut watched) = (Rng::with_seed(seed), Watched::default());
        let scales = [[1e-5, 1e-3], [1.0, 100.0], [0.01, 1e6], [1e9, 1e10], [1.0, 3e38]][seed as usize % 5];
        let length = |rng: &mut Rng| rng.f32() * scales[rng.usize(..2)];
        let point = |rng: &mut Rng| [(); 3].map(|()| length(rng) * [-1.0, 0.0, 1.0][rng.usize(..3)]);
        (1..=200).for_each(|entity| watched.locate(entity, point(&mut rng)));
        let (mut center, mut radius) = (point(&mut rng), length(&mut rng));
        watched.watch(center, radius);
        for _ in 0..10 {
            for _ in 0..rng.usize(1..40) {
                match rng.u8(..12) {
                    0 => center = point(&mut rng),
                    1 => center = center.map(|it| it * 0.95),
                    2 => radius = [0.0, f32::INFINITY, length(&mut rng), length(&mut rng)][rng.usize(..4)],
                    3..6 => _ = watched.run(rng.usize(..3)),
                    _ => watched.locate(rng.u64(1..=220), point(&mut rng)),
                }
                watched.watch(center, radius);
            }
            watched.settle();
            for (entity, point) in &watched.locations {
                let offsets = (0..3).map(|axis| f64::from(point[axis]) - f64::from(center[axis]));
                let (distance, radius) = (offsets.fold(0.0, f64::hypot), f64::from(radius));
                let is_right = if watched.held.contains(entity) {
                    distance <= radius * 1.100_001
                } else {
                    distance > radius * 0.999_999
                };
                assert!(
                    is_right,
                    "seed {seed}: entity {entity} is {distance} away, with a radius of {radius}"
                );
            }
        }
    }
}

/// Entities one unit apart on a square around the origin, and Bo there with a settled sphere.
fn field(side: u64, radius: f32) -> Watched {
    let (mut watched, at) = (Watched::default(), |place: u64| place as f32 - side as f32 / 2.0);
    (0..side * side)
        .for_each(|entity| watched.locate(entity + 1, [at(entity % side), at(entity / side), 0.0]));
    watched.watch([0.0; 3], radius);
    watched.settle();
    watched
}

#[test]
fn the_work_follows_what_changed_and_not_how_much_there_is() {
    let [small, mut large] = [field(30, 8.0), field(150, 8.0)].map(|mut watched| {
        watched.watch([1.0, 0.0, 0.0], 8.0);
        (watched.settle(), watched)
    });
    assert!(
        small.1.held.len() == large.1.held.len() && large.0 <= 2 * small.0,
        "{} and {}",
        small.0,
        large.0
    );

    let watched = &mut large.1;
    watched.locate(1, [-500.0, 0.0, 0.0]);
    assert_eq!(watched.settle(), 0, "a move out of range is no work");
    watched.watch([0.0; 3], 1e6);
    assert!(watched.settle() > 1000 && watched.held.len() == 22_500);
    watched.watch([50.0, 0.0, 0.0], 1e6);
    assert_eq!(watched.settle(), 2, "a sphere that still holds everything is checked at the root");
}

#[test]
fn entities_on_one_spot_are_scanned_a_few_at_a_time() {
    let mut watched = Watched::default();
    (1..=2000).for_each(|entity| watched.locate(entity, [5.0; 3]));
    for (center, held) in [(0.0, 0), (5.0, 2000), (9.0, 0)] {
        watched.watch([center; 3], 0.0);
        watched.settle();
        assert_eq!(watched.held.len(), held);
    }
}

#[test]
fn what_teleports_along_with_a_player_is_never_dropped() {
    let mut watched = field(30, 8.0);
    watched.locate(1, [0.0; 3]);
    watched.settle();
    let others = watched.held.len() - 1;
    watched.locate(1, [900.0; 3]);
    watched.watch([900.0; 3], 8.0);
    watched.settle();
    assert_eq!((watched.drops, watched.held), (others, [EntityId(1)].into()));
}
