//! Live state and authority.

use super::helpers::*;
use crate::model::value::testing::{angle, table, vector};

fn lossy() -> (Sim, EntityId) {
    let mut sim = Sim::new(|options| options.link.max_unreliable = 1200).with(&[], &["ada", "bo"]);
    let ball = sim.spawn(HOST, "ball");
    sim.set_state(HOST, ball, number(0.0)).unwrap();
    sim.settle();
    sim.conditions = Conditions { delay: 0.05, loss: 0.25, ..Conditions::default() };
    (sim, ball)
}

fn hand(sim: &mut Sim, ball: EntityId, to: Option<&str>) {
    sim.server.core.set_authority(ball, to.map(id).as_ref()).unwrap();
}

fn state(sim: &Sim, ball: EntityId) -> Option<Value> {
    sim.server.read().state(ball).unwrap().cloned()
}

#[test]
fn authority_passes_around_and_only_its_holder_counts() {
    let (mut sim, ball) = lossy();
    for (turn, holder) in (1..).zip([Some("ada"), Some("bo"), None]) {
        let former = sim.server.read().entity(ball).unwrap().authority.cloned().unwrap_or(PlayerId::host());
        hand(&mut sim, ball, holder);
        assert_eq!(sim.set_state(&former, ball, number(-1.0)).is_ok(), !former.is_host());
        sim.settle();
        assert_eq!(state(&sim, ball), Some(number(f64::from(turn - 1))));
        assert_eq!(code(sim.set_state(&former, ball, number(-1.0))), Some(Code::Denied));
        sim.set_state(holder.unwrap_or(HOST), ball, number(turn.into())).unwrap();
        sim.settle();
        assert_eq!(state(&sim, ball), Some(number(turn.into())));
    }
}

#[test]
fn a_correction_beats_the_updates_in_flight_and_leaves_the_authority() {
    let (mut sim, ball) = lossy();
    hand(&mut sim, ball, Some("ada"));
    sim.settle();
    sim.set_state("ada", ball, number(1.0)).unwrap();
    sim.tick();
    sim.server.core.correct_state(ball, Some(number(2.0))).unwrap();
    sim.settle();
    assert_eq!(state(&sim, ball), Some(number(2.0)));
    sim.set_state("ada", ball, number(3.0)).unwrap();
    sim.settle();
    sim.guests.remove("ada");
    sim.pass(35.0);
    sim.connect("cy");
    sim.settle();
    assert_eq!(
        (state(&sim, ball), sim.server.read().entity(ball).unwrap().authority),
        (Some(number(3.0)), None)
    );
}

#[test]
fn the_hook_may_alter_or_refuse_a_state_and_its_sender_hears() {
    let (mut sim, ball) = lossy();
    hand(&mut sim, ball, Some("ada"));
    sim.hook(Hook::ValidateState, |_, question| match &question.state {
        Some(state) if *state == number(100.0) => Verdict::Replace(number(10.0)),
        Some(state) if *state == number(10.0) => panic!("the altered state was judged again"),
        _ => Verdict::Refuse(None),
    });
    for proposed in [100.0, 7.0, 7.0, 100.0] {
        sim.settle();
        sim.set_state("ada", ball, number(proposed)).unwrap();
        sim.settle();
        assert_eq!(sim.client("ada").read().state(ball).unwrap(), Some(&number(10.0)));
    }
}

#[test]
fn a_tight_budget_starves_no_entity_and_the_last_values_arrive() {
    let configure = |options: &mut Options| {
        (options.link.max_unreliable, options.link.bytes_per_second) = (1200, 20_000.0)
    };
    let mut sim = Sim::new(configure);
    let props: Vec<_> = (0..300).map(|_| sim.spawn(HOST, "prop")).collect();
    let mut sim = sim.with(&[], &["bo"]);
    for frame in 0..100 {
        let pose = table([("Pos", vector([frame as f32; 3])), ("Ang", angle([0.0; 3]))]);
        props.iter().for_each(|&prop| sim.set_state(HOST, prop, pose.clone()).unwrap());
        sim.tick();
    }
    assert!(props.iter().all(|&prop| sim.client("bo").read().state(prop).unwrap().is_some()));
    sim.conditions.loss = 0.5;
    sim.settle();
}

#[test]
fn a_state_too_large_for_a_datagram_still_arrives() {
    let (mut sim, ball) = lossy();
    hand(&mut sim, ball, Some("ada"));
    sim.settle();
    sim.set_state("ada", ball, string([7; 70_000])).unwrap();
    sim.settle();
    assert_eq!(sim.client("bo").read().state(ball).unwrap(), Some(&string([7; 70_000])));
}

#[test]
fn a_late_verdict_does_not_undo_a_later_update() {
    let (mut sim, ball) = lossy();
    hand(&mut sim, ball, Some("ada"));
    sim.settle();
    sim.conditions.loss = 0.0;
    let mut verdicts = [Verdict::Refuse(None), Verdict::Allow].into_iter();
    sim.hook(Hook::ValidateState, move |_, _| verdicts.next().expect("each update is judged once"));
    sim.guest("ada").down.stalled_until = sim.now + 1.0;
    for proposed in [4.0, 5.0] {
        sim.set_state("ada", ball, number(proposed)).unwrap();
        sim.pass(0.1);
    }
    sim.settle();
    assert_eq!(state(&sim, ball), Some(number(5.0)));
}

fn spawn_with_state(sim: &mut Sim, player: &str, state: f64) -> EntityId {
    let entity = sim.take_id(player).unwrap();
    sim.ask(player, edit(entity, Op::Spawn(Spawn { state: Some(number(state)), ..Spawn::default() })))
        .unwrap();
    entity
}

#[test]
fn no_entity_is_ever_seen_without_its_state_or_its_authority() {
    for seed in seeds(4) {
        let _seed = Seed(seed);
        let mut sim = Sim::seeded(seed, |options| {
            (options.link.max_unreliable, options.link.window) = (1200 * (seed % 2) as usize, 4096);
        })
        .with(&["ada"], &["bo"]);
        sim.conditions = Conditions { delay: 0.05, loss: 0.2, lag: 0.2, ..Conditions::default() };
        // So many go in bundles.
        let props: Vec<_> = (0..400).map(|i| spawn_with_state(&mut sim, HOST, i.into())).collect();
        hand(&mut sim, props[0], Some("ada"));
        sim.connect("cy");
        for tick in 0..300 {
            if tick % 20 == 10 {
                spawn_with_state(&mut sim, ["ada", "bo"][tick / 20 % 2], 1.0);
                sim.server.core.set_visible(props[0], &id("cy"), Some(tick % 40 == 30)).unwrap();
            }
            sim.set_state(HOST, props[1 + tick], number(0.5)).unwrap();
            sim.tick();
            for reader in ["bo", "cy"].map(|player| sim.client(player).read()) {
                let entities = reader.entities(&EntityFilter::default());
                assert!(entities.iter().all(|&entity| reader.state(entity).unwrap().is_some()));
            }
            assert!(sim.client("cy").read().entity(props[0]).ok().is_none_or(|it| it.authority.is_some()));
        }
        sim.settle();
    }
}

#[test]
fn the_state_of_a_spawn_is_put_to_the_hook() {
    let (mut sim, _) = lossy();
    sim.hook(Hook::ValidateState, |_, question| match question.state.as_ref().map(as_number) {
        Some(1.0) => Verdict::Allow,
        Some(2.0) => Verdict::Replace(number(20.0)),
        _ => Verdict::Refuse(None),
    });
    let spawned = [1.0, 2.0, 3.0].map(|state| spawn_with_state(&mut sim, "ada", state));
    sim.settle();
    assert_eq!(spawned.map(|entity| state(&sim, entity)), [Some(number(1.0)), Some(number(20.0)), None]);
}

#[test]
fn a_bad_datagram_is_reported_and_costs_nobody_their_connection() {
    let (mut sim, ball) = lossy();
    sim.conditions.loss = 0.0;
    for _ in 0..5 {
        sim.guest("ada").node.core.cx.hub.send_datagram(&PlayerId::host(), vec![2, 99, 1, 0, 1]);
        sim.tick();
    }
    sim.set_state(HOST, ball, number(1.0)).unwrap();
    sim.settle();
    let errors: Vec<_> = sim.server.errors().into_iter().map(|error| &*error.message).collect();
    assert_eq!(errors, ["a bad datagram: a live state has no shape"]);
    assert_eq!(sim.client("ada").count(EventKind::Joining), 1);
}
