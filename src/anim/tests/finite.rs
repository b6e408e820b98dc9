//! Keys that hold a NaN or an infinity do not play.

use fastrand::Rng;

use super::key;
use crate::anim::Sampler;
use crate::model::block::{Key, Keys};
use crate::model::scene::{Blend, Entity, Settings, Track};
use crate::model::value::testing::{angle, number, table, vector};
use crate::name::Name;

#[test]
fn a_track_plays_as_it_would_without_them() {
    let name = Name::new("x").unwrap();
    for seed in 0..12 {
        let (mut rng, mut is_bad) = (Rng::with_seed(seed), seed % 2 == 0);
        let mut random_key = |frame| {
            // Some runs of bad keys fill several blocks.
            is_bad ^= rng.usize(..[3, 300][seed as usize / 6]) == 0;
            let mut numbers = [(); 3].map(|()| rng.f32());
            if is_bad {
                numbers[rng.usize(..3)] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][rng.usize(..3)];
            }
            let [a, b, c] = numbers;
            let value = table([("a", number(a.into())), ("b", vector([b; 3])), ("c", angle([c; 3]))]);
            (key(frame, value), is_bad)
        };
        let keys: Vec<_> = (0..900).map(&mut random_key).collect();
        let blend = [Blend::Linear, Blend::Cubic, Blend::Step][seed as usize % 3];
        let entity = |keys: Vec<Key>| {
            let mut entity = Entity::new(name.clone());
            entity.set_track(
                &name,
                Track::new(Settings { blend, looped: true, per_joint: false }, Keys::from_sorted(keys)),
            );
            entity
        };
        let with = entity(keys.iter().map(|it| it.0.clone()).collect());
        let without = entity(keys.iter().filter(|it| !it.1).map(|it| it.0.clone()).collect());
        for frame in (-2..1804).step_by(7).map(|halves| f64::from(halves) / 2.0) {
            let [found, wanted] = [&with, &without].map(|entity| {
                let mut floats = [0.0; 7];
                Sampler::new(None, [name.clone()]).sample(entity, frame, &mut floats);
                (entity.track(&name).unwrap().sample(frame), floats)
            });
            assert_eq!(found, wanted, "seed {seed}, frame {frame}");
        }
    }
}

#[test]
fn a_track_of_one_value_plays_it_unless_it_is_not_finite_or_an_event() {
    for (value, blend, plays) in
        [(1.5, Blend::Cubic, true), (f64::NAN, Blend::Linear, false), (1.5, Blend::Event, false)]
    {
        let keys = Keys::from_sorted((0..900).map(|frame| key(2 * frame, number(value))).collect());
        let mut sample = Some(number(0.0));
        Track::new(Settings { blend, looped: false, per_joint: false }, keys).sample_into(701.0, &mut sample);
        assert_eq!(sample, plays.then(|| number(value)), "{value}, {blend:?}");
    }
}

#[test]
fn a_number_that_only_resembles_one_plays() {
    for finite in [f64::MAX, f64::from_bits(0x3ff0_0000_7f80_0000)] {
        assert!(number(finite).is_finite());
    }
}
