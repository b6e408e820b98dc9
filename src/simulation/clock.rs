//! The shared clock and playhead, over real links.

use super::helpers::*;

const CLIENTS: [&str; 5] = ["ada", "bo", "cy", "di", "ed"];

/// Round trips from 50 to 250 ms, with 20 ms of jitter each way, and clocks that start apart and drift.
fn far_apart(seed: u64, max_unreliable: usize) -> Sim {
    let mut sim = Sim::seeded(seed, |options| {
        (options.link.max_unreliable, options.link.bytes_per_second) = (max_unreliable, 48_000.0)
    });
    (sim.conditions.jitter, sim.conditions.delay) = (0.02, 0.025);
    for (place, player) in CLIENTS.into_iter().enumerate() {
        sim.connect(player);
        let (start, rate) = (1000.0 * sim.rng.f64(), 1.0 + 100e-6 * (sim.rng.f64() - 0.5));
        let guest = sim.guest(player);
        (guest.up.delay, guest.down.delay) = (0.025 * place as f64, 0.025 * place as f64);
        guest.clock = (start, rate);
    }
    sim
}

fn spread(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
}

/// Gives the widest spread of `read` among the clients, and checks that their clocks run steadily.
fn watch(sim: &mut Sim, seconds: f64, read: impl Fn(Reader<'_>) -> f64) -> f64 {
    let times = |sim: &Sim| sim.guests.values().map(|it| it.node.read().time()).collect::<Vec<_>>();
    let mut widest = 0.0_f64;
    for _ in 0..(seconds / TICK) as u32 {
        let before = times(sim);
        sim.tick();
        for (before, after) in before.into_iter().zip(times(sim)) {
            assert!(((after - before) / TICK - 1.0).abs() < 0.02, "a clock went from {before} to {after}");
        }
        widest = widest.max(spread(sim.guests.values().map(|it| read(it.node.read()))));
    }
    widest
}

fn run_for(sim: &mut Sim, seconds: f64) {
    (0..(seconds / TICK) as u32).for_each(|_| sim.tick());
}

fn play(sim: &mut Sim, player: &str) {
    let playback = Value::table([("playing", true.into()), ("rate", number(1.0))]).unwrap();
    let time = sim.client(player).core.cx.server_time();
    sim.run(player, Command::SetPlayback(playback, time)).unwrap();
}

#[test]
fn clocks_and_playheads_agree_within_5_ms_through_a_transfer_a_reconnect_and_a_late_join() {
    for seed in seeds(4) {
        let (_seed, mut sim) = (Seed(seed), far_apart(seed, [0, 1200][seed as usize % 2]));
        let late = sim.guests.remove("ed").unwrap();
        run_for(&mut sim, 5.0);
        let widest = watch(&mut sim, 2.0, |reader| reader.time());
        assert!(widest < 0.005, "{widest}");
        let error = sim.client("ada").read().time() - sim.server.read().time();
        assert!(error.abs() < 0.005, "{error}");

        let pressed = sim.server.read().time();
        play(&mut sim, "di");
        sim.guests.insert(id("ed"), late);
        run_for(&mut sim, 6.0);
        let playhead = |reader: Reader<'_>| reader.playhead().unwrap().unwrap();
        let error = playhead(sim.server.read()) - (sim.server.read().time() - pressed);
        assert!(error.abs() < 0.005, "play began {error} s from when it was pressed");

        // Bo's channel is slower than the server sends, so a second of bulk queues up in it.
        sim.guest("bo").down.bytes_per_second = Some(30_000.0);
        let entity = sim.spawn(HOST, "heavy");
        sim.ask(HOST, recording(entity, 1000)).unwrap();
        sim.server.core.cx.hub.reset(&id("cy"));
        let widest = watch(&mut sim, 10.0, playhead);
        assert!(widest < 0.005, "{widest}");
        sim.settle();
    }
}

#[test]
fn time_goes_on_and_playheads_agree_when_the_server_restarts() {
    let mut sim = far_apart(1, 1200);
    run_for(&mut sim, 5.0);
    play(&mut sim, "ada");
    sim.crash();
    let mut shown = 0.0;
    for _ in 0..(7.0 / TICK) as u32 {
        sim.tick();
        let time = sim.client("bo").read().time();
        assert!(time >= std::mem::replace(&mut shown, time));
    }
    assert!((shown - sim.server.read().time()).abs() < 0.005);
    assert_eq!(sim.client("bo").read().playhead(), Ok(None));
    play(&mut sim, "ada");
    run_for(&mut sim, 0.5);
    assert!(watch(&mut sim, 1.0, |reader| reader.playhead().unwrap().unwrap()) < 0.005);
}

#[test]
fn a_stalled_client_is_sent_only_the_latest_playback() {
    let mut sim = Sim::new(|_| ()).with(&[], &["bo"]);
    sim.guest("bo").down.stalled_until = sim.now + 5.0;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let noise = string(std::iter::repeat_with(|| rng.u8(..)).take(20_000).collect::<Vec<_>>());
        sim.ask(HOST, Command::SetPlayback(noise, sim.server.core.cx.now)).unwrap();
        sim.tick();
    }
    sim.settle();
    assert!(sim.client("bo").count(EventKind::Playback) < 20);
}
