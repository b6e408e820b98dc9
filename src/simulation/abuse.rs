//! A client that floods or lies costs little, gains nothing, and harms only itself.

use bytes::Bytes;

use super::helpers::*;
use crate::document::access::World;
use crate::net::sync::Forgotten;
use crate::net::sync::Inventory;
use crate::session::protocol::{self, Request, Up};

fn pair() -> (Sim, EntityId) {
    let mut sim = Sim::new(|options| options.limits.requests_per_second = 200).with(&[], &["ada", "eve"]);
    let hero = sim.spawn("ada", "hero");
    sim.run("ada", recording(hero, 100)).unwrap();
    sim.settle();
    (sim, hero)
}

fn send(sim: &mut Sim, bytes: Bytes) {
    sim.guest("eve").node.core.cx.hub.send(&PlayerId::host(), bytes);
}

fn forged(number: u64, command: Command) -> Bytes {
    protocol::pack(&Up::Request(Request {
        id: RequestId(number),
        first_unanswered: RequestId(0),
        epochs: Vec::new(),
        command,
    }))
}

#[test]
fn a_flood_is_served_at_its_rate_and_delays_nobody_else() {
    let (mut sim, hero) = pair();
    let own = sim.spawn("eve", "own");
    (0..5000).for_each(|frame| _ = sim.ask("eve", key(own, frame, 1.0)).unwrap());
    let started = sim.now;
    while sim.now < started + 2.0 {
        let (asked_at, request) = (sim.now, sim.ask("ada", key(hero, 0, sim.now)).unwrap());
        sim.wait("ada", request).unwrap();
        assert!(sim.now - asked_at < 0.1);
    }
    assert!((300..700).contains(&sim.server.world().scene().get(own).unwrap().key_count()));
    sim.settle();
    assert_eq!(sim.server.world().scene().get(own).unwrap().key_count(), 5000);
}

#[test]
fn asking_to_catch_up_again_and_again_is_answered_about_once_a_second() {
    let (mut sim, _) = pair();
    let before = sim.guest("eve").down.bytes;
    (2..2000).for_each(|round| {
        send(&mut sim, protocol::pack(&Up::Inventory { round, inventory: Inventory::of(&World::default()) }))
    });
    sim.pass(5.0);
    assert!(sim.guest("eve").down.bytes - before < 8 * 25_000);
}

#[test]
fn a_forged_request_gains_no_right_and_no_id() {
    let (mut sim, hero) = pair();
    let before = sim.server.world().scene().clone();
    let spawn = |entity| edit(entity, Op::Spawn(Spawn::default()));
    let bad_ease =
        edit(hero, on_keys(0, 9, KeyOp::SetEase(Ease { ease_in: Some(f64::NAN), ease_out: None })));
    let commands = [
        key(hero, 0, 1.0),
        transfer(hero, "eve"),
        spawn(hero),
        spawn(EntityId(hero.0 + 1)),
        spawn(EntityId(u64::MAX)),
        bad_ease,
    ];
    (1..).zip(commands).for_each(|(number, command)| send(&mut sim, forged(number, command)));
    sim.pass(1.0);
    sim.settle();
    assert_eq!(
        (sim.server.world().scene().changed_since(&before).count(), sim.server.owner(hero)),
        (0, Some("ada"))
    );
}

#[test]
fn garbage_ends_only_its_senders_connection() {
    let (mut sim, hero) = pair();
    let digest = sim.server.read().digest();
    let honest = [
        forged(1, key(hero, 0, 1.0)),
        forged(2, save("x")),
        protocol::pack(&Up::Forget(Forgotten(vec![(hero.into(), 6)]))),
    ];
    let bomb = protocol::wrap(&vec![0; 20 << 20]);
    for round in 0..150 {
        let mut bytes = honest[round % 3].to_vec();
        let at = sim.rng.usize(..bytes.len());
        bytes[at] = sim.rng.u8(..);
        send(&mut sim, if round == 0 { bomb.clone() } else { bytes.into() });
        sim.pass(0.2);
    }
    assert!(sim.server.errors()[0].message.contains("expands past"));
    assert!(sim.server.errors().iter().all(|error| error.code == Code::Damaged));
    assert_eq!((sim.server.read().digest(), sim.client("ada").count(EventKind::Joining)), (digest, 1));
}
