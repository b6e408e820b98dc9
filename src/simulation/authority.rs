//! Authority on request.

use std::collections::BTreeMap;

use super::helpers::*;

const CLIENTS: [&str; 3] = ["bo", "cy", "di"];

pub fn take(entity: EntityId) -> Command {
    Command::RequestAuthority(entity)
}

pub fn give_back(entity: EntityId) -> Command {
    Command::ReleaseAuthority(entity, None)
}

/// With a ball of Ada's that everyone may play. She is on the server.
fn court(seed: u64) -> (Sim, EntityId) {
    let mut sim = Sim::seeded(seed, |options| options.link.max_unreliable = 1200).with(&["ada"], &CLIENTS);
    let ball = sim.spawn("ada", "ball");
    sim.run("ada", grant(ball, "*", Grant::of(Rights::VIEW.with(Right::Play)))).unwrap();
    sim.settle();
    (sim, ball)
}

fn holder(sim: &Sim, entity: EntityId) -> Option<&str> {
    sim.server.read().entity(entity).unwrap().authority.map(|it| &**it)
}

#[test]
fn of_all_who_ask_at_once_one_wins_and_their_first_and_last_states_count() {
    for seed in seeds(12) {
        let (_seed, (mut sim, ball)) = (Seed(seed), court(seed));
        sim.conditions =
            Conditions { delay: 0.03, jitter: 0.02, damage: 0.02, loss: 0.3, refusal: 0.05, lag: 0.4 };
        if seed % 2 == 0 {
            sim.hook(Hook::CanTakeAuthority, |_, _| Verdict::Allow);
        }
        for round in 0..4 {
            let asked = CLIENTS.map(|player| (player, sim.ask(player, take(ball)).unwrap()));
            let mut outcomes = BTreeMap::new();
            while outcomes.len() < asked.len() {
                sim.until(|sim| {
                    asked
                        .iter()
                        .any(|&(who, it)| !outcomes.contains_key(who) && sim.outcome(who, it).is_some())
                });
                for (player, request) in asked {
                    if let Some(outcome) = sim.outcome(player, request).map(code)
                        && outcomes.insert(player, outcome).is_none()
                    {
                        let state = sim.set_state(player, ball, number(round.into()));
                        assert_eq!(state.is_ok(), outcome.is_none(), "{player}");
                    }
                }
            }
            sim.settle();
            let winner = CLIENTS.into_iter().find(|&player| holder(&sim, ball) == Some(player)).unwrap();
            outcomes.iter().for_each(|(&who, &it)| assert_eq!(it, (who != winner).then_some(Code::Conflict)));
            assert_eq!(sim.server.read().state(ball).unwrap(), Some(&number(round.into())));

            sim.set_state(winner, ball, number(-1.0)).unwrap();
            sim.run(winner, give_back(ball)).unwrap();
            sim.settle();
            assert_eq!(
                (holder(&sim, ball), sim.server.read().state(ball).unwrap()),
                (None, Some(&number(-1.0)))
            );
        }
    }
}

#[test]
fn the_answer_does_not_overtake_the_handover_behind_many_corrections() {
    let (mut sim, ball) = court(1);
    let props: Vec<_> = (0..300).map(|_| sim.spawn(HOST, "prop")).collect();
    sim.settle();
    sim.hook(Hook::CanTakeAuthority, move |server, _| {
        props.iter().for_each(|&prop| server.correct_state(prop, Some(number(1.0))).unwrap());
        Verdict::Allow
    });
    sim.guest("bo").node.events.clear();
    sim.run("bo", take(ball)).unwrap();
    sim.settle();
    let kinds = sim.client("bo").events.iter().map(Event::kind);
    let kinds: Vec<_> =
        kinds.filter(|kind| [EventKind::Authority, EventKind::Accepted].contains(kind)).collect();
    assert_eq!(kinds, [EventKind::Authority, EventKind::Accepted]);
}

#[test]
fn what_happens_while_the_hook_is_asked_counts() {
    type Meddling = fn(&mut Server, EntityId);
    fn act(server: &mut Server, command: Command) {
        let request = server.cx.next_request();
        assert!(server.submit(None, request, command).unwrap().is_none());
    }
    let cases: [(Meddling, Code); 5] = [
        (|server, ball| server.set_authority(ball, Some(&id("cy"))).unwrap(), Code::Conflict),
        (|server, ball| act(server, take(ball)), Code::Conflict),
        (|server, ball| act(server, grant(ball, "bo", Grant::of(Rights::VIEW))), Code::Denied),
        (|server, ball| server.set_visible(ball, &id("bo"), Some(false)).unwrap(), Code::Denied),
        (|server, ball| act(server, edit(ball, Op::Despawn)), Code::NotFound),
    ];
    for (meddle, refusal) in cases {
        let (mut sim, ball) = court(1);
        sim.hook(Hook::CanTakeAuthority, move |server, _| {
            meddle(server, ball);
            Verdict::Allow
        });
        assert_eq!(code(sim.run("bo", take(ball))), Some(refusal));
        sim.settle();
    }
}

#[test]
fn a_request_ends_with_its_connection_wherever_it_has_got_to() {
    for (ticks, ends_on_server) in (0..6).flat_map(|ticks| [(ticks, false), (ticks, true)]) {
        let (mut sim, ball) = court(1);
        sim.conditions.delay = 2.0 * TICK;
        sim.guest("bo").down.is_cut = true;
        let request = sim.ask("bo", take(ball)).unwrap();
        (0..ticks).for_each(|_| sim.tick());
        if ends_on_server {
            sim.deliver_from("bo");
            sim.server.core.cx.hub.reset(&id("bo"));
        } else {
            sim.guest("bo").node.core.cx.hub.reset(&id(HOST));
        }
        sim.pass(0.2);
        sim.guest("bo").down.is_cut = false;
        assert_eq!(code(sim.wait("bo", request)), Some(Code::Disconnected));
        sim.settle();
        assert_eq!(holder(&sim, ball), None, "after {ticks} ticks");
    }
}

#[test]
fn a_request_that_a_removed_player_left_behind_takes_nothing() {
    let (mut sim, ball) = court(1);
    sim.ask("bo", take(ball)).unwrap();
    sim.deliver_from("bo");
    sim.remove("bo");
    sim.add("bo");
    sim.guests.remove("bo");
    sim.settle();
    assert_eq!(holder(&sim, ball), None);
}

#[test]
fn the_state_that_comes_with_a_release_yields_to_the_hook_and_to_a_correction() {
    let (mut sim, ball) = court(1);
    sim.conditions.loss = 1.0;
    sim.hook(Hook::ValidateState, |_, _| Verdict::Replace(number(10.0)));
    for (correction, left) in [(None, 10.0), (Some(number(2.0)), 2.0)] {
        sim.run("bo", take(ball)).unwrap();
        sim.set_state("bo", ball, number(99.0)).unwrap();
        let request = sim.ask("bo", give_back(ball)).unwrap();
        correction.into_iter().for_each(|state| sim.server.core.correct_state(ball, Some(state)).unwrap());
        sim.wait("bo", request).unwrap();
        sim.settle();
        assert_eq!((holder(&sim, ball), sim.server.read().state(ball).unwrap()), (None, Some(&number(left))));
    }
}

/// Bo holds 500 props, and both ends do little in each tick.
fn crowded_court() -> (Sim, Vec<EntityId>) {
    let (mut sim, _) = court(1);
    let props: Vec<_> = (0..500).map(|_| sim.spawn(HOST, "prop")).collect();
    props.iter().for_each(|&prop| sim.server.core.set_authority(prop, Some(&id("bo"))).unwrap());
    sim.settle();
    props.iter().for_each(|&prop| sim.set_state("bo", prop, number(1.0)).unwrap());
    sim.settle();
    (sim.server.steps_per_tick, sim.guest("bo").node.steps_per_tick) = (8, 8);
    (sim, props)
}

fn held_by_bo(reader: Reader<'_>, props: &[EntityId]) -> usize {
    props.iter().filter(|&&prop| reader.entity(prop).unwrap().authority == Some(&id("bo"))).count()
}

#[test]
fn a_lost_link_hands_back_a_few_entities_in_each_tick_at_both_ends() {
    let (mut sim, props) = crowded_court();
    let held = |sim: &Sim| [sim.server.read(), sim.client("bo").read()].map(|it| held_by_bo(it, &props));
    let told =
        |sim: &Sim| [sim.server.count(EventKind::Authority), sim.client("bo").count(EventKind::Authority)];
    let told_before = told(&sim);
    sim.guest("bo").node.core.cx.hub.reset(&id(HOST));
    while held(&sim) != [0, 0] {
        let before = held(&sim);
        sim.tick();
        assert!(before.into_iter().zip(held(&sim)).all(|(before, after)| before.abs_diff(after) < 100));
    }
    sim.settle();
    assert_eq!((held(&sim), told(&sim)), ([0, 0], told_before.map(|count| count + props.len())));
}

#[test]
fn an_entity_that_has_yet_to_be_handed_back_is_free_to_use() {
    let (mut sim, props) = crowded_court();
    let [.., moved, taken, given, despawned] = props[..] else { unreachable!() };
    sim.guest("bo").node.core.cx.hub.reset(&id(HOST));
    sim.until(|sim| held_by_bo(sim.server.read(), &props) < props.len());
    assert_eq!(held_by_bo(sim.server.read(), &[moved, taken, given, despawned]), 4);
    assert_eq!(code(sim.set_state("bo", moved, number(2.0))), Some(Code::Denied));
    sim.set_state(HOST, moved, number(2.0)).unwrap();
    sim.server.core.set_authority(given, Some(&id("bo"))).unwrap();
    sim.run(HOST, take(taken)).unwrap();
    sim.run(HOST, edit(despawned, Op::Despawn)).unwrap();
    sim.settle();
    sim.set_state("bo", given, number(3.0)).unwrap();
    sim.settle();
    let states = [moved, given].map(|prop| sim.server.read().state(prop).unwrap().cloned());
    assert_eq!(states, [2.0, 3.0].map(|it| Some(number(it))));
    assert_eq!(held_by_bo(sim.server.read(), &props[..props.len() - 1]), 1);
    assert!(sim.server.core.view().slot(despawned.into()).is_none());
}
