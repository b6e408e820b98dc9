//! What live state costs on the wire, and how it looks when it is drawn.

use fastrand::Rng;
use glam::{DQuat, DVec3};

use super::helpers::*;
use crate::model::value::testing::{angle, quat, table, vector};
use crate::model::value::{Field, Kind, Rotation};
use crate::net::sync::{Motion, StatePrecision};

const FRAME: f64 = 1.0 / 60.0;
const PRECISION: StatePrecision = StatePrecision { position: 0.002, rotation: 0.25 };

/// A box that tumbles in a room of 20 metres, and is thrown up again whenever it has nearly stopped bouncing.
struct Body {
    position: DVec3,
    velocity: DVec3,
    rotation: DQuat,
    /// It is constant in flight, so the axis of a box with unequal sides wanders.
    momentum: DVec3,
    inertia: DVec3,
}

fn any_vector(rng: &mut Rng, reach: f64) -> DVec3 {
    DVec3::from_array([(); 3].map(|()| (rng.f64() * 2.0 - 1.0) * reach))
}

impl Body {
    fn new(rng: &mut Rng) -> Self {
        Self {
            position: any_vector(rng, 9.0).with_z(1.0 + 5.0 * rng.f64()),
            velocity: any_vector(rng, 5.0),
            rotation: DQuat::from_scaled_axis(any_vector(rng, 3.0)),
            momentum: any_vector(rng, 6.0),
            inertia: DVec3::ONE + any_vector(rng, 0.3),
        }
    }

    fn step(&mut self, rng: &mut Rng) {
        self.velocity.z -= 9.81 * FRAME;
        self.position += self.velocity * FRAME;
        let spin = self.rotation * (self.rotation.inverse() * self.momentum / self.inertia);
        self.rotation = (DQuat::from_scaled_axis(spin * FRAME) * self.rotation).normalize();
        for axis in (0..2).filter(|&axis| self.position[axis].abs() > 10.0) {
            self.velocity[axis] = -self.velocity[axis].abs().copysign(self.position[axis]);
        }
        if self.position.z < 0.0 && self.velocity.z < 0.0 {
            self.velocity = self.velocity.with_z(-0.7 * self.velocity.z) + any_vector(rng, 1.0);
            self.velocity.z += if self.velocity.z < 2.0 { 6.0 } else { 0.0 };
            self.momentum = 0.6 * self.momentum + any_vector(rng, 5.0);
        }
    }

    fn state(&self, kind: Kind) -> Value {
        let xyzw = self.rotation.as_quat().to_array();
        let rotation = if kind == Kind::Quat { quat(xyzw) } else { angle(Rotation::Quat(xyzw).angle()) };
        table([("Pos", vector(self.position.as_vec3().into())), ("Rot", rotation)])
    }

    fn is_near(&self, state: &Value, kind: Kind) -> bool {
        let position = DVec3::from_slice(&state.scalars().take(3).collect::<Vec<_>>());
        let rotation = Rotation::from_words(kind, &state.words()[3..]).unit().unwrap();
        (position - self.position).abs().max_element() <= PRECISION.position
            && rotation.angle_between(self.rotation).to_degrees() <= PRECISION.rotation
    }
}

/// Ada and Bo have clients, and `holder` has authority over the props.
fn stage(
    seed: u64,
    max_unreliable: usize,
    conditions: Conditions,
    holder: &str,
    props: usize,
) -> (Sim, Vec<EntityId>) {
    let mut sim =
        Sim::seeded(seed, |it| (it.link.max_unreliable, it.state_precision) = (max_unreliable, PRECISION));
    let props: Vec<_> = (0..props).map(|_| sim.spawn(HOST, "prop")).collect();
    sim.conditions = conditions;
    let mut sim = sim.with(&[], &["ada", "bo"]);
    sim.guests.values_mut().for_each(|guest| guest.node.core.cx.options.state_precision = PRECISION);
    props.iter().for_each(|&prop| sim.server.core.set_authority(prop, Some(&id(holder))).unwrap());
    sim.let_clocks_settle();
    (sim, props)
}

/// The simulation also holds each datagram back by up to as many seconds as its chance of loss.
fn bad_link() -> Conditions {
    Conditions { delay: 0.05, loss: 0.05, ..Conditions::default() }
}

fn traffic(sim: &Sim, player: &str) -> f64 {
    (sim.guests[player].up.bytes + sim.guests[player].down.bytes) as f64
}

fn reader<'a>(sim: &'a Sim, player: &str) -> Reader<'a> {
    sim.guests.get(player).map_or_else(|| sim.server.read(), |guest| guest.node.read())
}

#[test]
fn a_tumbling_prop_costs_under_seven_bytes_and_stays_within_the_precision() {
    const FRAMES: usize = 180;
    for (kind, holder, max_unreliable) in [
        (Kind::Quat, HOST, 1200),
        (Kind::Angle, HOST, 1200),
        (Kind::Quat, "ada", 1200),
        (Kind::Angle, "ada", 1200),
        (Kind::Angle, "ada", 0),
    ] {
        let (mut sim, props) = stage(1, max_unreliable, bad_link(), holder, 60);
        let mut bodies: Vec<_> = props.iter().map(|_| Body::new(&mut sim.rng)).collect();
        let before = ["ada", "bo"].map(|player| traffic(&sim, player));
        let mut history = Vec::new();
        for _ in 0..FRAMES {
            for (body, &prop) in bodies.iter_mut().zip(&props) {
                body.step(&mut sim.rng);
                sim.set_state(holder, prop, body.state(kind)).unwrap();
            }
            history.push(Body { ..bodies[0] });
            sim.tick_after(FRAME);
            if history.len() > 30 {
                let seen = sim.client("bo").read().state(props[0]).unwrap().unwrap();
                assert!(history.iter().rev().take(30).any(|body| body.is_near(seen, kind)));
            }
        }
        for (player, before) in ["ada", "bo"].into_iter().zip(before) {
            let each = (traffic(&sim, player) - before) / (FRAMES * props.len()) as f64;
            assert!(each < 7.0, "{each} bytes for {kind:?} from {holder}, on {player}'s link");
        }
        sim.pass(3.0);
        for player in [HOST, "ada", "bo"] {
            let state = |prop| reader(&sim, player).sample_state(prop).unwrap().unwrap();
            assert!(bodies.iter().zip(&props).all(|(body, &prop)| body.is_near(&state(prop), kind)));
        }
    }
}

#[test]
fn a_prop_at_rest_costs_nothing_and_raises_nothing() {
    for (holder, max_unreliable) in [(HOST, 1200), ("ada", 1200), ("ada", 0)] {
        let (mut sim, props) = stage(1, max_unreliable, bad_link(), holder, 20);
        let mut run = |tremor: f32| {
            let before = sim.server.count(EventKind::State);
            for frame in 0..60_u8 {
                let state = vector([1.0 + tremor * f32::from(frame % 2), 2.0, 3.0]);
                props.iter().for_each(|&prop| sim.set_state(holder, prop, state.clone()).unwrap());
                sim.set_presence(holder, number(1.0)).unwrap();
                sim.tick_after(FRAME);
            }
            let owed = sim.server.core.pending().updates + sim.client("ada").core.pending().updates;
            (sim.server.count(EventKind::State) - before, sim.client("bo").count(EventKind::State), owed)
        };
        (0..2).for_each(|_| _ = run(0.0));
        assert_eq!(run(0.0), (0, 20, 0));
        // Nor does a change that is lost in the rounding go anywhere.
        assert!(matches!(run(0.0005), (_, 20, 0)));
    }
}

#[test]
fn a_state_larger_than_a_datagram_goes_in_pieces_while_the_reliable_channel_is_stuck() {
    let (mut sim, props) = stage(1, 300, bad_link(), "ada", 1);
    let ragdoll = |frame: u8, rng: &mut Rng| {
        let bone = |i| (Field::Int(i), vector([frame.into(), rng.f32() * 99.0, rng.f32() * 99.0]));
        table((0..150).map(bone))
    };
    sim.conditions.damage = 1.0;
    let mut seen = Vec::new();
    for frame in 0..100 {
        let state = ragdoll(frame, &mut sim.rng);
        sim.set_state("ada", props[0], state).unwrap();
        sim.tick_after(FRAME);
        seen.extend(sim.client("bo").read().state(props[0]).unwrap().and_then(|it| it.scalars().next()));
    }
    seen.dedup();
    assert!(seen.len() > 25 && seen[seen.len() - 1] > 75.0, "{seen:?}");
}

/// The x that each session draws on each frame, while whoever has authority moves the prop on by 1 in a frame.
fn drive(
    sim: &mut Sim,
    prop: EntityId,
    frames: usize,
    mut meddle: impl FnMut(&mut Sim, usize),
) -> [Vec<f64>; 3] {
    let x = |state: &Value| state.scalars().next().unwrap();
    let mut drawn = <[Vec<f64>; 3]>::default();
    for frame in 0..frames {
        meddle(sim, frame);
        for player in [HOST, "ada", "bo"] {
            let next = reader(sim, player).state(prop).unwrap().map_or(0.0, x) + 1.0;
            if sim.set_state(player, prop, vector([next as f32, 0.0, 0.0])).is_ok() {
                let own = x(&reader(sim, player).sample_state(prop).unwrap().unwrap());
                assert!(own >= next, "the holder draws {own}, behind its own {next}");
            }
        }
        sim.tick_after(FRAME);
        for (drawn, player) in drawn.iter_mut().zip([HOST, "ada", "bo"]) {
            drawn.extend(reader(sim, player).sample_state(prop).unwrap().as_ref().map(x));
        }
    }
    drawn
}

fn steps(drawn: &[f64]) -> impl Iterator<Item = f64> {
    drawn.windows(2).map(|pair| pair[1] - pair[0])
}

#[test]
fn steady_motion_is_drawn_steadily_and_not_far_behind() {
    for seed in seeds(12) {
        let _seed = Seed(seed);
        let conditions =
            Conditions { delay: [0.0, 0.075, 0.15][seed as usize % 3], jitter: 0.02, ..bad_link() };
        let (holder, hops) = if seed % 2 == 0 { (HOST, 1.0) } else { ("ada", 2.0) };
        let (mut sim, props) = stage(seed, if seed % 4 == 3 { 0 } else { 1200 }, conditions, holder, 1);
        for drawn in drive(&mut sim, props[0], 400, |_, _| ()) {
            let uneven: Vec<_> = steps(&drawn[120..]).filter(|step| (step - 1.0).abs() > 0.1).collect();
            assert!(uneven.len() <= 2 && uneven.iter().all(|step| (0.0..3.0).contains(step)), "{uneven:?}");
            let lag = (400.0 - drawn[drawn.len() - 1]) * FRAME;
            assert!(lag < hops * (conditions.delay + 0.11) + 0.09, "{lag}");
        }
    }
}

#[test]
fn no_handover_or_correction_is_drawn_as_a_step_backwards() {
    for seed in seeds(12) {
        let _seed = Seed(seed);
        let (mut sim, props) = stage(seed, if seed % 3 == 2 { 0 } else { 1200 }, bad_link(), "ada", 1);
        let (prop, holders) = (props[0], ["bo", HOST, "ada", HOST, "bo", "ada"]);
        let drawn = drive(&mut sim, prop, 700, |sim, frame| {
            if frame % 100 == 99 && frame < 600 {
                sim.server.core.set_authority(prop, Some(&id(holders[frame / 100]))).unwrap();
            }
        });
        for drawn in drawn {
            assert_eq!(drawn.windows(2).find(|pair| pair[1] < pair[0]), None);
            assert!(drawn[drawn.len() - 1] > 550.0);
        }
        let drawn = drive(&mut sim, prop, 300, |sim, frame| {
            if frame % 100 == 50 {
                let x = sim.server.read().state(prop).unwrap().unwrap().scalars().next().unwrap();
                sim.server.core.correct_state(prop, Some(vector([x as f32 - 6.0, 0.0, 0.0]))).unwrap();
            }
        });
        for drawn in drawn {
            assert!(steps(&drawn).all(|step| step >= 0.0) && drawn[299] > drawn[0] + 200.0, "{drawn:?}");
        }
    }
}

#[test]
fn a_setback_that_is_not_made_up_is_glided_over() {
    let (mut sim, props) = stage(1, 1200, bad_link(), HOST, 1);
    drive(&mut sim, props[0], 100, |_, _| ());
    sim.server.core.correct_state(props[0], Some(vector([90.0, 0.0, 0.0]))).unwrap();
    let draw = |_| {
        sim.tick_after(FRAME);
        sim.client("bo").read().sample_state(props[0]).unwrap().unwrap().scalars().next().unwrap()
    };
    let drawn: Vec<_> = (0..90).map(draw).collect();
    assert!(steps(&drawn).all(|step| step > -1.0) && drawn[89] == 90.0, "{drawn:?}");
}

#[test]
fn motion_goes_on_after_a_reconnect_and_every_session_comes_to_rest_on_the_last_state() {
    for seed in seeds(6) {
        let _seed = Seed(seed);
        let conditions = Conditions { loss: 0.25, lag: 0.1, refusal: 0.1, ..bad_link() };
        let (mut sim, props) = stage(seed, 1200 * (seed % 2) as usize, conditions, "ada", 1);
        drive(&mut sim, props[0], 400, |sim, frame| match frame {
            100 => sim.server.core.cx.hub.reset(&id("bo")),
            200 => sim.guest("ada").node.core.cx.hub.reset(&PlayerId::host()),
            _ => {}
        });
        sim.settle();
        sim.pass(3.0);
        let last = sim.server.read().state(props[0]).unwrap().cloned();
        assert!(last.as_ref().unwrap().scalars().next() > Some(330.0));
        assert!(
            [HOST, "ada", "bo"].iter().all(|it| reader(&sim, it).sample_state(props[0]).unwrap() == last)
        );
    }
}

#[test]
fn a_client_keeps_each_state_through_a_reconnect_until_it_has_the_servers() {
    let (mut sim, props) = stage(1, 1200, bad_link(), "ada", 40);
    props.iter().for_each(|&prop| sim.set_state("ada", prop, number(1.0)).unwrap());
    sim.settle();
    let handovers = sim.client("bo").count(EventKind::Authority);
    sim.server.core.cx.hub.reset(&id("bo"));
    sim.server.core.set_authority(props[0], None).unwrap();
    sim.server.core.correct_state(props[1], None).unwrap();
    sim.set_state("ada", props[2], number(2.0)).unwrap();
    for _ in 0..240 {
        sim.tick_after(FRAME);
        assert!(props[2..].iter().all(|&prop| reader(&sim, "bo").sample_state(prop).unwrap().is_some()));
    }
    let state = |place: usize| reader(&sim, "bo").state(props[place]).unwrap().cloned();
    assert_eq!([0, 1, 2].map(state), [Some(number(1.0)), None, Some(number(2.0))]);
    assert_eq!(sim.client("bo").count(EventKind::Authority), handovers + 1);
}

#[test]
fn state_events_that_come_faster_than_they_are_delivered_do_not_pile_up() {
    let mut sim = Sim::new(|_| ());
    let props: Vec<_> = (0..50).map(|_| sim.spawn(HOST, "prop")).collect();
    for _ in 0..2 {
        for x in 0..100 {
            for &prop in &props {
                sim.server.core.set_state(None, prop, number(x.into()), Motion::Continuous).unwrap();
            }
        }
        assert_eq!(sim.server.core.cx.events.len(), 1024 + props.len());
        sim.settle();
    }
}
