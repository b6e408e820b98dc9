//! The clock against a model of a link, which is quick enough for many long runs. `simulation::clock` has the real one.

use fastrand::Rng;

use super::{Clock, Sample};

/// Times are true seconds.
#[derive(Clone, Copy)]
struct Conditions {
    /// The most that jitter adds to each way.
    jitter: f64,
    /// What else a pong that leaves at this time waits for.
    queue: fn(f64, &mut Rng) -> f64,
    /// The server's clock at this time.
    server: fn(f64) -> f64,
    client_tick: f64,
    server_tick: f64,
}

const PLAIN: Conditions = Conditions {
    jitter: 0.02,
    queue: |_, _| 0.0,
    server: |time| 500.0 + time,
    client_tick: 1.0 / 60.0,
    server_tick: 0.015,
};

/// The clock's error in each tick, with the time.
fn run(seed: u64, seconds: f64, conditions: Conditions) -> Vec<(f64, f64)> {
    let Conditions { jitter, queue, server, client_tick, server_tick } = conditions;
    let mut rng = Rng::with_seed(seed);
    let (delay, drift) = (0.025 + 0.1 * rng.f64(), 1.0 + (rng.f64() - 0.5) * 100e-6);
    let mut ping = |sent: f64| {
        let read = ((sent + delay + jitter * rng.f64()) / server_tick).ceil() * server_tick;
        (read + delay + jitter * rng.f64() + queue(read, &mut rng), sent, server(read) - server_tick / 4.0)
    };
    let (mut clock, mut pongs, mut errors, mut shown) = (Clock::default(), vec![ping(0.0)], Vec::new(), 0.0);
    for time in (1..).map(|tick| f64::from(tick) * client_tick).take_while(|&time| time < seconds) {
        let now = time * drift;
        clock.begin_tick(now, client_tick * drift);
        if clock.take_ping(now, 1) {
            pongs.push(ping(time));
        }
        for (_, sent, said) in pongs.extract_if(.., |pong| pong.0 <= time) {
            let offset = said - (sent * drift + now) / 2.0 + client_tick / 4.0;
            let sample = Sample { offset, round_trip: now - sent * drift };
            if sent == 0.0 { clock.connect(now, 0.0, sample) } else { clock.take(now, sample) }
        }
        let (step, is_far_ahead) = (clock.time() - shown, shown - server(time) > 1.9);
        assert!(
            step > 0.0 || shown == 0.0 || is_far_ahead,
            "the clock stood still or ran backwards at {time}"
        );
        shown = clock.time();
        errors.push((time, shown - server(time)));
    }
    errors
}

/// The greatest error of many clients, in milliseconds, over these seconds.
fn worst(from: f64, to: f64, conditions: Conditions) -> f64 {
    let errors = (0..40).flat_map(|seed| run(seed, to, conditions));
    errors.filter(|(time, _)| *time >= from).map(|(_, error)| error.abs() * 1000.0).fold(0.0, f64::max)
}

#[track_caller]
fn assert_within(most: f64, from: f64, to: f64, conditions: Conditions) {
    let worst = worst(from, to, conditions);
    assert!(worst <= most, "a clock was {worst:.2} ms out");
}

#[test]
fn jitter_averages_out_whatever_the_frame_rate() {
    assert_within(5.0, 2.0, 4.0, PLAIN);
    assert_within(2.5, 4.0, 200.0, PLAIN);
    assert_within(4.0, 5.0, 60.0, Conditions { jitter: 0.04, ..PLAIN });
    for client_tick in [1.0 / 30.0, 1.0 / 144.0] {
        assert_within(3.0, 8.0, 60.0, Conditions { client_tick, ..PLAIN });
    }
}

#[test]
fn pings_do_not_fall_into_step_with_a_slow_servers_ticks() {
    for server_tick in [0.05, 0.09, 0.1] {
        assert_within(4.0, 20.0, 60.0, Conditions { server_tick, ..PLAIN });
    }
}

#[test]
fn a_queue_on_one_way_does_not_move_the_clock() {
    let queues: [fn(f64, &mut Rng) -> f64; 4] = [
        |time, _| if time > 10.0 { 0.5 } else { 0.0 },
        |time, rng| if time > 10.0 { 0.04 * rng.f64() } else { 0.0 },
        |time, _| ((time - 10.0) * 0.01).clamp(0.0, 0.3),
        |_, rng| if rng.f64() < 0.1 { 0.1 + 0.3 * rng.f64() } else { 0.0 },
    ];
    queues.into_iter().for_each(|queue| assert_within(5.0, 5.0, 45.0, Conditions { queue, ..PLAIN }));
    assert_within(4.0, 5.0, 400.0, Conditions { queue: queues[0], ..PLAIN });
}

#[test]
fn what_was_learnt_through_a_queue_is_put_right_once_that_has_gone() {
    let queue = |time, _: &mut Rng| if time < 10.0 { 0.4 } else { 0.0 };
    assert_within(3.0, 18.0, 40.0, Conditions { queue, ..PLAIN });
}

#[test]
fn it_follows_a_server_whose_clock_leaps_stalls_or_runs_slow() {
    let servers: [fn(f64) -> f64; 5] = [
        |time| time + if time > 10.0 { 30.0 } else { 0.0 },
        |time| time - (time - 10.0).clamp(0.0, 0.03),
        |time| time - (time - 10.0).clamp(0.0, 0.5),
        |time| time - (time - 10.0).clamp(0.0, 4.0),
        |time| time * 0.99,
    ];
    servers.into_iter().for_each(|server| assert_within(6.0, 25.0, 60.0, Conditions { server, ..PLAIN }));
}

#[test]
fn a_reconnect_keeps_what_was_learnt_unless_the_server_is_another() {
    let mut clock = Clock::default();
    clock.connect(1.0, 100.0, Sample { offset: 50.0, round_trip: 0.1 });
    clock.connect(2.0, 100.0, Sample { offset: 50.04, round_trip: 0.1 });
    clock.begin_tick(2.0, 1.0);
    assert_eq!((clock.server_time(2.0), clock.time()), (52.0, 152.0));
    clock.connect(3.0, 200.0, Sample { offset: -2.0, round_trip: 0.1 });
    assert_eq!((clock.server_time(3.0), clock.time()), (1.0, 201.0));
}

#[test]
fn a_new_server_that_is_a_little_behind_is_waited_for_and_one_that_is_far_behind_is_stepped_back_to() {
    for (origin, expected) in [(149.0, [151.0, 151.75, 155.0]), (0.0, [1.0, 2.0, 6.0])] {
        let mut clock = Clock::default();
        clock.connect(1.0, 100.0, Sample { offset: 50.0, round_trip: 0.1 });
        clock.connect(1.0, origin, Sample { offset: 0.0, round_trip: 0.1 });
        let times = [(1.0, 0.0), (2.0, 1.0), (6.0, 4.0)].map(|(now, elapsed)| {
            clock.begin_tick(now, elapsed);
            clock.time()
        });
        assert_eq!(times, expected);
    }
}

#[test]
fn a_crowd_that_joins_at_once_sends_no_more_pings_than_a_few_players_do() {
    let pings_in_a_second = |players: usize| {
        let mut clock = Clock::default();
        clock.connect(0.0, 0.0, Sample { offset: 0.0, round_trip: 0.1 });
        players * (0..400).filter(|&tick| clock.take_ping(f64::from(tick) / 100.0, players)).count() / 4
    };
    assert_eq!(pings_in_a_second(1), 27);
    assert!([9, 32, 128].map(pings_in_a_second).iter().all(|pings| (240..=290).contains(pings)));
}
