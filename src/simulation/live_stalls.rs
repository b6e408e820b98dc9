//! Work on live state that would take too much of a tick is left to a worker, or not done at all.

use super::helpers::*;
use crate::model::value::Field;
use crate::model::value::testing::{table, vector};
use crate::net::sync::Slot;

/// About 30 kB, of which one vector depends on `frame`.
fn cloth(frame: u8) -> Value {
    let point = |i| vector([i as f32 * 0.37, if i == 900 { frame.into() } else { 0.1 }, 1.3]);
    table((0..2000).map(|i| (Field::Int(i), point(i))))
}

#[test]
fn a_large_state_is_coded_and_read_by_workers_and_travels_as_a_difference() {
    for (max_unreliable, loss) in [(0, 0.0), (1200, 0.2)] {
        let mut sim = Sim::new(|options| options.link.max_unreliable = max_unreliable);
        let sheet = sim.spawn(HOST, "sheet");
        let mut sim = sim.with(&[], &["ada", "bo"]);
        sim.server.core.set_authority(sheet, Some(&id("ada"))).unwrap();
        sim.let_clocks_settle();
        sim.conditions = Conditions { delay: 0.03, loss, ..Conditions::default() };
        sim.server.stuck = vec![Queue::Sync];
        sim.guests.values_mut().for_each(|guest| guest.node.stuck = vec![Queue::Sync]);
        let before = sim.guests["ada"].up.bytes;
        sim.set_state("ada", sheet, cloth(0)).unwrap();
        sim.pass(1.0);
        assert!(sim.guests["ada"].up.bytes - before < 1000);
        sim.guest("ada").node.stuck.clear();
        sim.pass(3.0);
        assert_eq!(sim.server.read().state(sheet), Ok(None));
        sim.server.stuck.clear();
        sim.pass(3.0);
        assert_eq!(sim.server.read().state(sheet), Ok(Some(&cloth(0))));
        assert_eq!(sim.client("bo").read().state(sheet), Ok(None));

        // These come while the one before is still unread.
        let before = sim.guests["bo"].down.bytes;
        for frame in 1..=4 {
            sim.set_state("ada", sheet, cloth(frame)).unwrap();
            sim.pass(0.2);
        }
        sim.guest("bo").node.stuck.clear();
        sim.settle();
        assert_eq!(sim.client("bo").read().state(sheet), Ok(Some(&cloth(4))));
        assert!(sim.guests["bo"].down.bytes - before < 5000);
        assert!(sim.server.errors().is_empty() && sim.client("bo").errors().is_empty());
    }
}

#[test]
fn a_client_that_reconnects_again_during_a_join_keeps_each_state_where_it_lies() {
    let mut sim = Sim::new(|_| ());
    let props: Vec<_> = (0..200).map(|_| sim.spawn(HOST, "prop")).collect();
    props.iter().for_each(|&prop| sim.set_state(HOST, prop, number(1.0)).unwrap());
    let mut sim = sim.with(&[], &["bo"]);
    let renewed = |sim: &Sim| {
        props.iter().filter(|&&prop| sim.client("bo").core.view().live.contains_key(&prop.into())).count()
    };
    let places = |sim: &Sim| {
        let place = |&prop: &EntityId| sim.client("bo").core.view().slot(prop.into()).unwrap() as *const Slot;
        props.iter().map(place).collect::<Vec<_>>()
    };
    sim.guest("bo").node.steps_per_tick = 4;
    for reach in [80, 40, 120, 20, 20] {
        let (joins, mut before) = (sim.client("bo").count(EventKind::Joining), places(&sim));
        sim.guest("bo").node.core.cx.hub.reset(&PlayerId::host());
        while sim.client("bo").count(EventKind::Joining) == joins {
            before = places(&sim);
            sim.tick();
        }
        // To move them would take as long as the scene is large.
        assert!(places(&sim) == before, "slots have moved");
        sim.until(|sim| renewed(sim) >= reach);
        assert_eq!(sim.client("bo").core.state(), ClientState::Joining);
        assert!(sim.client("bo").core.view().earlier_live.len() <= 3);
        assert!(props.iter().all(|&prop| sim.client("bo").read().state(prop) == Ok(Some(&number(1.0)))));
    }
    sim.settle();
    assert!(sim.client("bo").core.view().earlier_live.is_empty());
}
