use proptest::prelude::any;
use proptest::sample::Index;

use super::testing::{angle, assert_near, build, number, string, table, vector};
use super::*;
use crate::error::Code;
use crate::model::testing::{any_value, check};
use crate::wire;

#[test]
fn the_order_of_fields_does_not_matter_and_the_last_repeat_wins() {
    let sorted = table([(Field::Int(5), number(1.0)), ("5".into(), vector([1.0, 2.0, 3.0]))]);
    let shuffled = table([
        (Field::Int(5), string("overwritten")),
        ("5".into(), vector([1.0, 2.0, 3.0])),
        (Field::Int(5), number(1.0)),
    ]);
    assert_eq!(sorted, shuffled);
    assert!(Arc::ptr_eq(sorted.shape(), shuffled.shape()));
}

#[test]
fn refilling_a_value_notices_a_change_in_any_one_scalar() {
    check(200, any_value(3), |mut value| {
        let mut floats = vec![0.0; value.scalars().count()];
        value.set_floats(&floats).unwrap();
        for at in 0..floats.len() {
            floats[at] = 1.0;
            value.set_floats(&floats).unwrap();
            assert!(value.scalars().eq(floats.iter().map(|&float| f64::from(float))), "{value:?}");
        }
    });
}

#[test]
fn a_refilled_value_equals_one_that_was_built() {
    let pose =
        |flag, xyz, last| table([("a", build(|it| it.boolean(flag))), ("b", vector(xyz)), ("c", last)]);
    for (last, its_float) in [(number(2.0), Some(2.0)), (string("text"), None)] {
        for (given, held) in [(3.0, 3.0), (f32::from_bits(0xffc0_0001), f32::NAN)] {
            let mut value = pose(false, [0.0; 3], last.clone());
            value.set_floats(&Vec::from_iter([0.5, given, -0.0, 1.0].into_iter().chain(its_float))).unwrap();
            assert_eq!(value, pose(true, [held, -0.0, 1.0], last.clone()));
        }
    }
}

#[test]
fn a_value_whose_memory_is_used_again_forgets_what_was_known_of_its_words() {
    let shape = Shape::decode(&[Kind::Quat as u8]).unwrap();
    let (unit, infinite) = ([0.0, 0.0, 0.0, 1.0].map(f32::to_bits), [f32::INFINITY.to_bits(); 4]);
    let (mut refilled, mut copied) = (None, Value::from_words(&shape, &unit).ok());
    for (words, is_sound) in [(unit, true), (infinite, false), (unit, true)] {
        Value::refill(&mut refilled, &shape, |out| out.copy_from_slice(&words));
        refilled.as_ref().unwrap().copy_to(&mut copied);
        for value in refilled.iter().chain(&copied) {
            assert_eq!((value.is_finite(), value.has_unit_quats()), (is_sound, is_sound));
        }
    }
}

#[test]
fn every_nan_is_one_nan_and_zero_keeps_its_sign() {
    assert_eq!(number(f64::from_bits(0xfff8_0000_0000_0123)), number(f64::NAN));
    assert_ne!(number(0.0), number(-0.0));
    let odd_nan = Value::from_words(vector([0.0; 3]).shape(), &[0xffc0_0001, 0, 0]);
    assert_eq!(odd_nan.unwrap(), vector([f32::NAN, 0.0, 0.0]));
}

#[test]
fn values_cross_the_wire_and_damaged_ones_never_panic() {
    check(2000, (any_value(3), any::<Index>(), 0..12u8), |(value, at, byte)| {
        let mut bytes = wire::encode(&value);
        assert_eq!(wire::decode::<Value>(&bytes).unwrap(), value);
        *at.get_mut(&mut bytes) = byte;
        if let Ok(other) = wire::decode::<Value>(&bytes) {
            assert_eq!(build(|builder| builder.copy(other.view())), other);
        }
    });
}

#[test]
fn limits_are_refused_by_name() {
    let mut builder = Builder::new(&Limits { max_depth: 1, max_value: 40, ..Limits::default() });
    builder.begin_table().and_then(|()| builder.field(Field::Int(1))).unwrap();
    assert!(builder.begin_table().unwrap_err().message.contains("max_depth"));
    assert!(builder.string(&[0; 40]).unwrap_err().message.contains("max_value"));
    let deep = [Kind::Table as u8, 8, 0].repeat(50_000);
    assert_eq!(Shape::decode(&deep).err().map(|error| error.code), Some(Code::Limit));
}

#[test]
fn a_transform_turns_about_its_pivot_and_spares_other_fields() {
    let pose = table([
        ("Ang", angle([0.0, 10.0, 0.0])),
        ("LocalPos", vector([1.0; 3])),
        ("Pos", vector([2.0, 0.0, 0.0])),
    ]);
    let turn = Some(Rotation::Angle([0.0, 90.0, 0.0]));
    let transform =
        Transform { shift: [0.0, 0.0, 5.0], turn, pivot: [1.0, 0.0, 0.0], ..Transform::default() };
    assert_near(&transform.apply(&pose), &[0.0, 100.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 5.0]);
}
