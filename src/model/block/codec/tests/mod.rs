mod formulas;

use fastrand::Rng;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::{Index, select};

use super::quantize::quantize;
use super::*;
use crate::error::Code;
use crate::model::testing::{any_value, check};
use crate::model::value::testing::{angle, build, number, string, table, vector};
use crate::model::value::{Field, Item};

fn keys(values: impl IntoIterator<Item = Value>) -> Vec<Key> {
    let key = |(frame, value)| Key { frame, ease_in: 0.0, ease_out: 0.0, author: PlayerId::host(), value };
    (0..).zip(values).map(key).collect()
}

fn read(bytes: &[u8]) -> Result<Vec<Key>> {
    decode(bytes, &PlayerId::host(), &Limits::default(), &mut Allowance::new(u64::MAX))
}

/// The size of a full block of values, which must come back as they were.
fn size(value: impl FnMut(i32) -> Value) -> usize {
    let keys = keys((0..ROWS as i32).map(value));
    let bytes = encode(&keys);
    assert_eq!(read(&bytes).unwrap(), keys);
    bytes.len()
}

const AWKWARD: [f64; 12] = [
    0.0,
    -0.0,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    f64::MIN_POSITIVE,
    5e-324,
    f32::MIN as f64,
    1e-42,
    -2_147_483_648.0,
    180.0,
];

/// A column of one of the sorts that the codec tells apart, at any magnitude, with awkward numbers mixed in.
fn series(rng: &mut Rng, count: usize) -> Vec<f64> {
    let (sort, holds, oddities) =
        (rng.u8(..9), [0, 0, 30, 220][rng.usize(..4)], [0, 0, 5, 100][rng.usize(..4)]);
    let scale = 10f64.powi(if rng.u8(..8) == 0 { rng.i32(-320..308) } else { rng.i32(-3..9) });
    let (power, mut place, mut pace, mut last) = (10f64.powi(rng.i32(0..7)), rng.f64() - 0.5, 0.0, 0.0);
    let next = |_| {
        pace = 0.9 * pace + (rng.f64() - 0.5) / 20.0;
        place += pace;
        let fresh = match sort {
            _ if rng.u8(..) < oddities => AWKWARD[rng.usize(..AWKWARD.len())],
            0 => place * scale,
            1 => f64::from((place * scale) as f32),
            2 => (place * scale).round() / power,
            3 => (place * scale).round() * 25.0 / power,
            4 => (place * scale).round() / 256.0,
            5 => (place * 400.0).rem_euclid(360.0) - 180.0,
            6 => ((place * 400.0).rem_euclid(360.0) * power).round() / power,
            7 => f64::from_bits(rng.u64(..)),
            _ => f32::from_bits(rng.u32(..)).into(),
        };
        last = if rng.u8(..) < holds { last } else { fresh };
        last
    };
    (0..count).map(next).collect()
}

/// Five series give each key a value of one shape, and some keys have any other value instead.
fn any_block() -> impl Strategy<Value = Vec<Key>> {
    let counts = [1..=1, 2..=2, 1..=20, 1..=ROWS, ROWS..=ROWS];
    let rows = (select(counts.to_vec()), select(&[1e-9, 1e-9, 0.08, 0.99])).prop_flat_map({
        let value = any_value(2);
        move |(count, strays)| vec((option::weighted(strays, value.clone()), any::<bool>()), count)
    });
    (rows, any::<[u64; 5]>(), -2.0..2.0, Frame::MIN..1 << 30, 1..1 << 20).prop_map(block)
}

/// Each row has its stray value, and whether it comes `stride` frames after the one before and not 1.
type Recipe = (Vec<(Option<Value>, bool)>, [u64; 5], f64, Frame, Frame);

fn block((rows, seeds, gain, mut frame, stride): Recipe) -> Vec<Key> {
    let [a, b, c, d, eases] = seeds.map(|seed| series(&mut Rng::with_seed(seed), rows.len()));
    let key = |(at, (stray, is_far)): (usize, (Option<Value>, bool))| {
        let value = stray.unwrap_or_else(|| {
            table([
                ("a", number(a[at])),
                ("b", vector([b[at], c[at], b[at] * gain + c[at]].map(|axis| axis as f32))),
                ("c", number(-a[at])),
                ("d", build(|builder| builder.boolean(d[at] > 0.0))),
                ("e", string(if d[at] > 1.0 { "up" } else { "down" })),
            ])
        });
        frame += if is_far { stride } else { 1 };
        let ease_in = if eases[at].is_finite() { eases[at] } else { 0.5 };
        Key { frame, ease_in, ease_out: 0.0, author: PlayerId::host(), value }
    };
    rows.into_iter().enumerate().map(key).collect()
}

#[test]
fn any_keys_come_back_bit_for_bit_and_cost_their_size() {
    check(3000, any_block(), |keys| {
        let (bytes, size) = (encode(&keys), keys.iter().map(Key::size).sum());
        let within = |allowance: &mut _| decode(&bytes, &PlayerId::host(), &Limits::default(), allowance);
        let mut allowance = Allowance::new(size);
        assert_eq!((within(&mut allowance).unwrap(), allowance.left()), (keys, 0));
        assert_eq!(within(&mut Allowance::new(size - 1)).unwrap_err().code, Code::Limit);
    });
}

#[test]
fn damaged_bytes_never_panic_and_cut_ones_are_refused() {
    let damage = (any::<Index>(), vec(prop_oneof![Just(0), Just(255), any::<u8>()], 1..12));
    check(400, (any_block(), any::<Index>(), vec(damage, ..100)), |(keys, cut, damages)| {
        let bytes = encode(&keys);
        assert!(read(&bytes[..cut.index(bytes.len())]).is_err());
        assert!(read(&[&bytes[..], &[0]].concat()).is_err());
        for (at, wrong) in damages {
            let mut damaged = bytes.clone();
            damaged[at.index(bytes.len())..].iter_mut().zip(wrong).for_each(|(byte, wrong)| *byte = wrong);
            if let Ok(keys) = read(&damaged) {
                assert_eq!(read(&encode(&keys)).unwrap().len(), keys.len());
            }
        }
    });
}

#[test]
fn any_bits_behind_a_sound_start_never_panic() {
    let shapes = [table([("n", number(0.0)), ("v", vector([0.0; 3]))]).shape().clone()];
    let keys = keys(vec![number(0.0); ROWS]);
    check(50_000, (1..=ROWS, 0..1000, any::<u8>(), any::<u64>()), |(count, bits, ones, seed)| {
        let (mut rng, mut bytes) = (Rng::with_seed(seed), Vec::new());
        shapes::write(&mut bytes, &shapes);
        let mut out = BitWriter::new(bytes);
        write_frames(&mut out, &keys[..count]);
        out.runs(&vec![1; count - 1]);
        (0..bits).for_each(|_| _ = out.flag(rng.u8(..) < ones));
        match read(&out.finish()) {
            Ok(found) => assert_eq!(found.len(), count),
            Err(error) => assert_eq!(error.code, Code::Damaged),
        }
    });
}

#[test]
fn a_few_bytes_cannot_ask_for_a_huge_block() {
    let heavy = keys(std::iter::repeat_n(string(vec![0; 400_000]), ROWS));
    assert_eq!(read(&encode(&heavy)).unwrap_err().message, "a block is too large");
    let limits = Limits { max_value: 1000, ..Limits::default() };
    let refused = decode(&encode(&heavy[..1]), &PlayerId::host(), &limits, &mut Allowance::new(u64::MAX));
    assert!(refused.unwrap_err().message.contains("max_value"));
}

#[test]
fn the_ends_of_time_survive() {
    let mut keys = keys([number(1.0), number(2.0)]);
    (keys[0].frame, keys[1].frame) = (Frame::MIN, Frame::MAX);
    assert_eq!(read(&encode(&keys)).unwrap(), keys);
}

#[test]
fn equal_neighbours_share_one_value() {
    let keys = read(&encode(&keys([1.0, 1.0, 2.0].map(number)))).unwrap();
    assert!(std::ptr::eq(keys[0].value.words(), keys[1].value.words()));
}

#[test]
fn what_is_predictable_is_nearly_free() {
    assert!(encode(&keys([number(3.0)])).len() <= 8);
    assert!(size(|_| vector([1.0, 2.0, 3.0])) <= 16);
    assert!(size(|t| number(f64::from(t) / 100.0)) <= 20);
    assert!(size(|t| angle([0.0, (t * 47 % 360) as f32, (t * 31 % 360 - 180) as f32])) <= 28);

    let mut rng = Rng::with_seed(1);
    let noise: Vec<_> = (0..ROWS).map(|_| rng.i32(..99_999).rem_euclid(99_999) as f32 / 100.0).collect();
    let alone = size(|t| vector([noise[t as usize], 0.0, 0.0]));
    assert!(size(|t| vector([noise[t as usize], -noise[t as usize], noise[t as usize]])) <= alone + 24);
    assert!(size(|t| vector([noise[t as usize / 16], t as f32, 0.0])) <= alone / 4);
}

#[test]
fn a_value_wider_than_a_panel_survives() {
    let mut rng = Rng::with_seed(2);
    let columns: Vec<_> = (0..50).map(|_| series(&mut rng, ROWS)).collect();
    let row = |t: i32| table((0..450).map(|i| (Field::Int(i), number(columns[i as usize % 50][t as usize]))));
    let keys = keys((0..60).map(row));
    assert_eq!(read(&encode(&keys)).unwrap(), keys);
}

fn scalars(value: &Value) -> Vec<f64> {
    let floats = |part: crate::model::value::View<'_>| match part.item() {
        Item::Number(number) => vec![number],
        Item::Vector(xyz) => xyz.map(f64::from).to_vec(),
        _ => vec![],
    };
    value.parts().flat_map(floats).collect()
}

#[test]
fn quantizing_keeps_within_its_precision_and_spares_whole_numbers() {
    let fine = (0.0..1.0, -17..2).prop_map(|(digits, power): (f64, _)| digits * 10f64.powi(power));
    let precision = prop_oneof![4 => select(&[0.005, 0.5, 1e-300, 1e9]), 1 => fine];
    check(2000, (precision, any::<u64>(), 1..40usize), |(precision, seed, count)| {
        for x in series(&mut Rng::with_seed(seed), count) {
            let value = table([("n", number(x)), ("v", vector([x as f32, 1.235, x.round() as f32]))]);
            let rounded = quantize(&value, precision);
            for (old, new) in scalars(&value).into_iter().zip(scalars(&rounded)) {
                let allowed = if old.fract() == 0.0 { 0.0 } else { precision };
                assert!((new - old).abs() <= allowed || new.to_bits() == old.to_bits(), "{old} to {new}");
            }
        }
    });
}

#[test]
fn the_codec_notices_every_grid_that_quantizing_makes() {
    let mut rng = Rng::with_seed(4);
    let noise: Vec<_> = (0..ROWS).map(|_| rng.f32() * 100.0).collect();
    let sizes = [0.0005, 0.001, 0.002, 0.0025, 0.005, 0.01, 0.05, 0.5]
        .map(|precision| size(|t| quantize(&vector([noise[t as usize], 0.0, 0.0]), precision)));
    assert!(
        sizes.is_sorted_by(|finer, coarser| finer >= coarser) && sizes[0] > sizes[7] + 9 * ROWS / 8,
        "{sizes:?}"
    );
}
