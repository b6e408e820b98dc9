//! A session that gets more live states than it has time for shows fewer of them, and does not fall behind.

use super::helpers::*;
use crate::model::value::testing::vector;

const FRAME: f64 = 1.0 / 60.0;

fn stage(props: usize, configure: impl FnOnce(&mut Options)) -> (Sim, Vec<EntityId>) {
    let mut sim = Sim::seeded(1, |options| {
        options.link.bytes_per_second = 1e6;
        configure(options);
    });
    let props: Vec<_> = (0..props).map(|_| sim.spawn(HOST, "prop")).collect();
    let mut sim = sim.with(&[], &["bo"]);
    sim.settle();
    (sim, props)
}

/// Each state starts with its frame's number.
fn move_all(sim: &mut Sim, props: &[EntityId], frame: u16) {
    for &prop in props {
        let state = vector([frame.into(), sim.rng.f32(), sim.rng.f32()]);
        sim.set_state(HOST, prop, state).unwrap();
    }
    sim.tick_after(FRAME);
}

fn frames_shown(sim: &Sim, props: &[EntityId]) -> Vec<f64> {
    let state = |&prop: &EntityId| sim.client("bo").core.view().live.get(&prop.into())?.state.clone();
    props.iter().map(|prop| state(prop).unwrap().scalars().next().unwrap()).collect()
}

#[test]
fn a_client_that_reads_too_slowly_stays_near_the_present_with_every_prop() {
    for (max_unreliable, text_safe) in [(100, false), (100, true), (0, false)] {
        let (mut sim, props) = stage(120, |Options { link, .. }| {
            (link.max_unreliable, link.text_safe, link.window) = (max_unreliable, text_safe, 8192);
        });
        sim.guest("bo").node.steps_per_tick = if max_unreliable > 0 { 6 } else { 1 };
        (1..=240).for_each(|frame| move_all(&mut sim, &props, frame));
        let shown = frames_shown(&sim, &props);
        assert!(shown.iter().sum::<f64>() / 120.0 > 210.0, "{max_unreliable}: {shown:?}");
        assert!(shown.iter().all(|&frame| frame > 170.0), "{max_unreliable}: {shown:?}");
        sim.pass(5.0);
        assert_eq!(frames_shown(&sim, &props), [240.0; 120]);
        assert!(sim.client("bo").errors().is_empty());
    }
}
