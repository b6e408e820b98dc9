use glam::{DQuat, DVec3, EulerRot};

use super::super::formula::{Formula, Rule};
use super::super::geometry::Quat;
use super::super::testing::ragdoll;
use super::*;

#[test]
fn what_follows_from_its_row_is_nearly_free() {
    let (shape, values) = (ragdoll(0, true), Vec::from_iter((0..20).map(|frame| ragdoll(frame, true))));
    let found = formula_search::find(shape.shape().slots(), &Vec::from_iter(values.iter().map(Value::words)));
    let expected = [
        (2, Rule::UnitLength { quat: 1, is_negative: true }),
        (11, Rule::WorldAngle { parent: 5, local: 14 }),
        (20, Rule::WorldPosition { parent: 8, angle: 5, local: 17 }),
        (23, Rule::WorldAngle { parent: 11, local: 26 }),
        (32, Rule::WorldPosition { parent: 20, angle: 11, local: 29 }),
        (35, Rule::WorldAngle { parent: 23, local: 38 }),
        (44, Rule::WorldPosition { parent: 32, angle: 23, local: 41 }),
    ];
    assert_eq!(found, expected.map(|(target, rule)| Formula { target, rule }));

    // 19 of the 46 columns that move are guessed.
    let [joined, loose] = [true, false].map(|is_joined| size(|t| ragdoll(t, is_joined)));
    assert!(joined < loose * 3 / 4, "{joined} against {loose}");
}

#[test]
fn chance_likenesses_cost_next_to_nothing() {
    let values = Vec::from_iter((0..ROWS as i32).map(|frame| ragdoll(frame, false)));
    let (shape, rows) = (values[0].shape(), Vec::from_iter(values.iter().map(Value::words)));
    let [with, without] = [formula_search::find(shape.slots(), &rows), Vec::new()].map(|formulas| {
        let mut out = BitWriter::new(Vec::new());
        formula::write(&mut out, &formulas);
        table::write(&mut out, shape.scalars(), &formulas, &rows);
        out.len()
    });
    assert!(with <= without + without / 200, "{with} against {without}");
}

#[test]
fn the_geometry_agrees_with_the_systems() {
    check(
        5000,
        ([-720.0..720.0, -720.0..720.0, -720.0..720.0], -50.0..50.0),
        |(angle, x): ([f64; 3], f64)| {
            let exact = |angle: [f64; 3]| {
                let [pitch, yaw, roll] = angle.map(f64::to_radians);
                DQuat::from_euler(EulerRot::ZYX, yaw, pitch, roll)
            };
            let (quat, local) = (Quat::from_angle(angle), [10.0, x, -70.0]);
            let (found, wanted) =
                (exact(quat.compose(Quat::from_angle(local)).angle()), exact(angle) * exact(local));
            assert!((found - wanted).length().min((found + wanted).length()) < 3e-8);
            let wanted = exact(angle) * DVec3::from(local) + DVec3::ONE;
            assert!(DVec3::from(quat.place([1.0; 3], local)).distance(wanted) < 3e-6);
        },
    );
}

/// The search would seldom choose formulas for such numbers, but a few rows of any table may hold them.
#[test]
fn a_formula_loses_nothing_however_wrong_it_is() {
    let rules = [
        Rule::UnitLength { quat: 7, is_negative: true },
        Rule::WorldAngle { parent: 0, local: 3 },
        Rule::WorldPosition { parent: 0, angle: 3, local: 6 },
    ];
    check(1500, (select(rules.to_vec()), 1..=ROWS, any::<u64>()), |(rule, count, seed)| {
        let (mut rng, scalars, formula) =
            (Rng::with_seed(seed), [Scalar::F32; 12], Formula { target: 9, rule });
        let columns = scalars.map(|_| series(&mut rng, count));
        let mut rows =
            Vec::from_iter((0..count).map(|row| columns.each_ref().map(|it| (it[row] as f32).to_bits())));
        let guesses = formula.guess(rows.iter().map(|row| &row[..]), &Vec::from_iter(0..12));
        let wrong = rng.u8(..);
        for (column, guesses) in formula.targets().zip(guesses) {
            assert!(guesses.iter().all(|guess| guess.is_finite()));
            let right = rows.iter_mut().zip(guesses).filter(|_| rng.u8(..) > wrong);
            right.for_each(|(row, guess)| row[column] = (guess as f32).to_bits());
        }
        let mut out = BitWriter::new(Vec::new());
        table::write(&mut out, &scalars, &[formula], &Vec::from_iter(rows.iter().map(|row| &row[..])));
        let found = table::read(&mut BitReader::new(&out.finish()), &scalars, &[formula], count);
        assert_eq!(found.unwrap(), rows.as_flattened());
    });
}

#[test]
fn formulas_that_make_no_sense_are_refused() {
    let mut scalars = [Scalar::F32; 13];
    scalars[9] = Scalar::F64;
    let angle = |target, parent, local| Formula { target, rule: Rule::WorldAngle { parent, local } };
    for (formulas, complaint) in [
        (vec![angle(0, 3, 13)], "lacks"),
        (vec![angle(0, 3, 11)], "not of singles"),
        (vec![angle(7, 0, 3)], "not of singles"),
        (vec![angle(0, 2, 6)], "does not precede"),
        (vec![angle(0, 4, 10), angle(6, 0, 10)], "does not precede"),
    ] {
        let mut out = BitWriter::new(Vec::new());
        formula::write(&mut out, &formulas);
        let fault = formula::read(&mut BitReader::new(&out.finish()), &scalars).unwrap_err();
        assert!(fault.code == Code::Damaged && fault.message.contains(complaint), "{fault}");
    }
}

#[test]
fn no_flipped_bit_in_a_block_with_formulas_makes_a_panic() {
    let bytes = encode(&keys((3..7).map(|frame| ragdoll(frame, true))));
    assert_eq!(bytes[0], HAS_FORMULAS);
    for bit in 0..8 * bytes.len() {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(read(&damaged).err().is_none_or(|fault| matches!(fault.code, Code::Damaged | Code::Limit)));
    }
}
