//! What is drawn of states that take four ticks to come.

use glam::Quat;

use crate::model::value::Value;
use crate::model::value::testing::{angle, number, quat, string, table, vector};
use crate::net::sync::{Format, Grid, Motion, Sample, Slot, StatePrecision};

const TICK: f64 = 1.0 / 64.0;
const LATENCY: u32 = 4;

fn seconds(tick: u32) -> f64 {
    f64::from(tick) * TICK
}

fn draw(slot: &Slot, now: f64) -> Value {
    let mut drawn = None;
    slot.draw(now, &mut drawn);
    drawn.unwrap()
}

/// The first scalar that is drawn on each tick, if `state` gives those that arrive.
fn drawn(state: impl Fn(u32) -> Option<Value>) -> Vec<f64> {
    let mut slot = Slot::default();
    let on_tick = |tick| {
        let now = seconds(tick + LATENCY);
        if let Some(state) = state(tick).filter(|state| slot.state.as_ref() != Some(state)) {
            slot.receive(
                Sample { value: state, time: Sample::ticks(seconds(tick)), format: Format::default() },
                now,
            );
        }
        draw(&slot, now).scalars().next().unwrap()
    };
    (0..600).map(on_tick).collect()
}

fn steps(drawn: &[f64]) -> Vec<f64> {
    drawn.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn a_slow_sender_is_drawn_without_a_stall_or_a_jump_from_its_second_state_on() {
    for every in [6, 12] {
        let state = |tick: u32| tick.is_multiple_of(every).then(|| number(tick.saturating_sub(120).into()));
        let steps = steps(&drawn(state)[120 + 2 * every as usize..]);
        assert!(steps.iter().all(|step| (0.5..1.1).contains(step)), "{every}: {steps:?}");
    }
}

#[test]
fn motion_goes_on_from_where_it_stalled_after_an_outage_or_a_fall_in_the_rate() {
    let arrivals: [fn(u32) -> bool; 3] = [
        |tick| !(100..112).contains(&tick),
        |tick| !(100..140).contains(&tick),
        |tick| tick < 100 || tick.is_multiple_of(12),
    ];
    for arrives in arrivals {
        let drawn = drawn(|tick| arrives(tick).then(|| number(tick.into())));
        assert!(steps(&drawn[50..]).iter().all(|step| (0.0..1.6).contains(step)), "{drawn:?}");
        assert!(drawn[599] > 570.0, "{}", drawn[599]);
    }
}

#[test]
fn a_jump_is_not_drawn_half_way_when_a_string_changes_with_it_or_beside_it() {
    for changes_at in [296, 300, 304] {
        let state = |tick: u32| {
            let x = f64::from(tick) + if tick >= 300 { 1000.0 } else { 0.0 };
            let gait = string(if tick >= changes_at { "idle" } else { "walk" });
            tick.is_multiple_of(4).then(|| table([("at", number(x)), ("gait", gait)]))
        };
        let long_steps: Vec<_> = steps(&drawn(state)[100..]).into_iter().filter(|&it| it > 1.01).collect();
        assert!(matches!(long_steps[..], [step] if step >= 1000.0), "{changes_at}: {long_steps:?}");
    }
}

/// A session moves a subject on by 1 in each tick, and loses it at 100. The next holder goes on from 90. Gives what the
/// first then draws.
fn handed_over(state: impl Fn(f32) -> Value, grid: Grid) -> Vec<Value> {
    let (mut slot, mut next) = (Slot::default(), Slot::default());
    for tick in 0..=100 {
        slot.set(slot.stamp(state(tick as f32), Motion::Continuous, seconds(tick)), grid);
    }
    let on_tick = |tick: u32| {
        next.set(next.stamp(state(tick as f32 - 11.0), Motion::Continuous, seconds(tick - LATENCY)), grid);
        let sample = next.sample().unwrap();
        match tick {
            101 => slot.smoother.redirect(&sample, seconds(tick)),
            _ => slot.smoother.follow(&sample, seconds(tick)),
        }
        draw(&slot, seconds(tick))
    };
    (101..160).map(on_tick).collect()
}

#[test]
fn a_handover_sets_nothing_back_whatever_the_state_is_made_of() {
    // Each state, and the place of a scalar that rises as it moves.
    type Case = (fn(f32) -> Value, usize);
    let states: [Case; 5] = [
        (|x| angle([0.0, x, 0.0]), 1),
        (|x| quat(Quat::from_rotation_z(x.to_radians()).into()), 2),
        (|x| table([("Ang", angle([0.0, x, 0.0])), ("Pos", vector([0.1, 0.2, 0.3]))]), 1),
        (
            |x| {
                table([("Pos", vector([x, 0.0, 0.0])), ("score", number(if x < 95.0 { 0.0 } else { 500.0 }))])
            },
            0,
        ),
        (
            |x| {
                table([
                    ("Pos", vector([x, 0.0, 0.0])),
                    ("gait", string(if x < 95.0 { "walk" } else { "run" })),
                ])
            },
            0,
        ),
    ];
    for grid in [Grid::EXACT, StatePrecision { position: 0.002, rotation: 0.01 }.into()] {
        for (case, (state, place)) in states.into_iter().enumerate() {
            let scalar = |value: &Value| value.scalars().nth(place).unwrap();
            let drawn: Vec<_> = [state(99.9)].iter().chain(&handed_over(state, grid)).map(scalar).collect();
            assert!(steps(&drawn).iter().all(|&step| step > -1e-4), "{case}: {drawn:?}");
            assert!(drawn[drawn.len() - 1] > scalar(&state(143.0)), "{case}: {drawn:?}");
        }
    }
}

#[test]
fn a_spinning_subject_that_is_put_far_away_does_not_wait() {
    let state = |x: f32| {
        let at = vector([if x >= 90.0 { 0.0 } else { 500.0 }, 0.0, 0.0]);
        table([("At", at), ("Turn", angle([0.0, x, 0.0]))])
    };
    let mut slot = Slot::default();
    for tick in 90..=100 {
        let sample = slot.stamp(state(tick as f32), Motion::Continuous, seconds(tick));
        slot.receive(sample, seconds(tick + LATENCY));
    }
    slot.correct(Some(state(85.0)), seconds(105));
    assert_eq!(draw(&slot, seconds(120)), state(85.0));
}

/// A session moves its own subject on by 1 in each tick until it is corrected at 100, and then by `speed`.
fn drawn_by_the_holder(corrected_to: f64, speed: f64) -> Vec<f64> {
    let mut slot = Slot::default();
    let on_tick = |tick: u32| {
        let (now, since) = (seconds(tick), f64::from(tick) - 100.0);
        let state = number(if since < 0.0 { tick.into() } else { corrected_to + speed * since });
        match tick {
            100 => slot.correct(Some(state), now),
            _ => _ = slot.set(slot.stamp(state, Motion::Continuous, now), Grid::EXACT),
        }
        draw(&slot, now).scalars().next().unwrap()
    };
    (0..200).map(on_tick).collect()
}

#[test]
fn a_holder_who_is_set_back_waits_to_pass_that_place_or_glides_back_to_a_stop() {
    let going_on = drawn_by_the_holder(90.0, 1.0);
    assert!(steps(&going_on).iter().all(|step| (0.0..=1.0).contains(step)), "{going_on:?}");
    assert_eq!((going_on[105], going_on[115]), (99.0, 105.0));
    let stopped = drawn_by_the_holder(90.0, 0.0);
    assert!(steps(&stopped).iter().all(|step| step.abs() <= 1.0), "{stopped:?}");
    assert_eq!(stopped[160], 90.0);
    assert_eq!(drawn_by_the_holder(-500.0, 1.0)[100], -500.0);
    assert_eq!(drawn_by_the_holder(120.0, 1.0)[100], 120.0);
}
