//! A server that has more to do than its ticks have room for.

use super::helpers::*;
use crate::model::value::Field;
use crate::model::value::testing::build;

/// About as heavy as a ragdoll's, with a few bones that move.
fn pose(frame: Frame) -> Value {
    build(|builder| {
        builder.begin_table()?;
        for bone in 0..400 {
            builder.field(Field::Int(bone))?;
            builder.vector([if bone < 40 { frame as f32 } else { 0.0 }, 1.0, 2.0])?;
        }
        builder.end_table()
    })
}

#[test]
fn a_crowd_keeps_up_on_shared_updates_when_a_round_of_turns_takes_several_ticks() {
    let players: Vec<_> = (0..32).map(|number| format!("p{number}")).collect();
    let players: Vec<_> = players.iter().map(String::as_str).collect();
    let mut sim = Sim::new(|_| ()).with(&[], &players);
    let ragdolls: Vec<_> = players[..4].iter().map(|&player| (player, sim.spawn(player, player))).collect();
    sim.let_clocks_settle();
    // With no worker to pack bundles, a peer that is left behind stays there.
    (sim.server.steps_per_tick, sim.server.stuck) = (14, vec![Queue::Sync]);
    for frame in 0..60 {
        for &(player, ragdoll) in &ragdolls {
            sim.ask(player, edit(ragdoll, put("x", frame, pose(frame)))).unwrap();
        }
        (0..3).for_each(|_| sim.tick());
        for (player, &(_, ragdoll)) in players.iter().zip(ragdolls.iter().cycle()) {
            let is_close = frame < 15 || sim.client(player).value(ragdoll, frame - 15).is_some();
            assert!(is_close, "{player} is behind at frame {frame}");
        }
    }
    sim.settle();
}

#[test]
fn peers_are_served_while_work_never_runs_out() {
    let mut sim = Sim::new(|_| ()).with(&[], &["ada", "bo"]);
    let prop = sim.spawn("ada", "prop");
    sim.settle();
    sim.server.steps_per_tick = 4;
    for frame in 0..200 {
        sim.ask("ada", key(prop, frame, 1.0)).unwrap();
    }
    sim.until(|sim| sim.client("bo").value(prop, 0).is_some());
    assert!(sim.server.value(prop, 50).is_none());
    sim.settle();
}

#[test]
fn a_backlog_of_edits_reaches_a_crowd_as_shared_updates() {
    let players: Vec<_> = (0..24).map(|number| format!("p{number}")).collect();
    let players: Vec<_> = players.iter().map(String::as_str).collect();
    let mut sim = Sim::new(|_| ()).with(&[], &players);
    let prop = sim.spawn("p0", "prop");
    sim.settle();
    (sim.server.steps_per_tick, sim.server.stuck) = (0, vec![Queue::Sync]);
    for frame in 1..=40 {
        let noise = string(std::iter::repeat_with(|| sim.rng.u8(..)).take(800).collect::<Vec<_>>());
        sim.ask("p0", edit(prop, put("x", frame, noise))).unwrap();
    }
    (0..20).for_each(|_| sim.tick());
    assert!(sim.server.value(prop, 1).is_none());
    sim.server.steps_per_tick = usize::MAX;
    (0..20).for_each(|_| sim.tick());
    for player in players {
        assert!(sim.client(player).value(prop, 40).is_some(), "{player} waits for a bundle");
    }
}
