use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use glam::DQuat;

use super::datagram::{Body, Datagram, Piece};
use super::history::History;
use super::outbox::Link;
use super::sample::MAX_SMALL;
use super::*;
use crate::limits::Limits;
use crate::model::value::testing::{angle, as_number, number, quat, random, string, table, vector};
use crate::model::value::{Field, Kind, Rotation, Value};

const TICK: f64 = 1.0 / 64.0;

fn grid(position: f64, rotation: f64) -> Grid {
    StatePrecision { position, rotation }.into()
}

fn rotation(kind: Kind, value: &Value) -> DQuat {
    Rotation::from_words(kind, value.words()).unit().unwrap()
}

#[test]
fn rounding_keeps_to_the_precision_and_changes_nothing_the_second_time() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..5000 {
        let precision = 10_f64.powf(rng.f64() * 4.0 - 2.5);
        let mut any = |reach: f32| (rng.f32() * 2.0 - 1.0) * reach;
        let unit = glam::Vec4::from_array([(); 4].map(|()| any(1.0))).normalize();
        // Every other pitch is at gimbal lock, where the errors of yaw and roll add up.
        let pitch = if any(1.0) < 0.0 { 90.0 } else { any(180.0) };
        let values = [
            vector([any(1.0), any(1e3), any(1e6)]),
            angle([pitch, any(360.0), any(180.0)]),
            quat(unit.into()),
        ];
        for (kind, value) in [Kind::Vector, Kind::Angle, Kind::Quat].into_iter().zip(values) {
            let rounded = grid(precision, precision).round(&value).unwrap();
            let mut errors = value.scalars().zip(rounded.scalars()).map(|(a, b)| (a - b).abs());
            assert!(errors.all(|error| error <= precision), "{value:?} became {rounded:?} at {precision}");
            if kind != Kind::Vector {
                let turn = (rotation(kind, &value).inverse() * rotation(kind, &rounded)).xyz().length();
                assert!(
                    2.0 * turn.asin().to_degrees() <= precision,
                    "{value:?} became {rounded:?} at {precision}"
                );
            }
            assert_eq!(grid(precision, precision).round(&rounded).as_ref(), Some(&rounded));
        }
    }
}

#[test]
fn whole_numbers_stay_exact_and_what_has_no_grid_point_is_left_alone() {
    let plain =
        table([("Pos", vector([1.0, -250.0, 0.5])), ("Ang", angle([0.0, 270.0, -45.0])), ("n", number(0.1))]);
    assert_eq!(grid(0.002, 0.25).round(&plain), Some(plain));
    for odd in
        [vector([f32::NAN; 3]), vector([1e30; 3]), angle([f32::INFINITY; 3]), quat([0.0; 4]), quat([1.0; 4])]
    {
        assert_eq!(grid(0.002, 0.25).round(&odd), None, "{odd:?}");
    }
    assert_eq!([grid(0.0, 0.0), grid(1e-30, 1e-9)], [Grid::EXACT; 2]);
}

/// One end of a connection.
#[derive(Default)]
struct End {
    outbox: Outbox,
    inbox: Inbox,
    slots: BTreeMap<Subject, Slot>,
    /// The latest that has come of each subject, with its packet.
    heard: BTreeMap<Subject, (u64, Sample)>,
}

impl End {
    fn set(&mut self, subject: u64, value: Value, grid: Grid, now: f64) -> Sample {
        let slot = self.slots.entry(Subject(subject)).or_default();
        if slot.set(slot.stamp(value, Motion::Continuous, now), grid) {
            self.outbox.mark(Subject(subject));
        }
        slot.sample().unwrap()
    }

    fn transmit(&mut self, link: Link) -> Vec<Vec<u8>> {
        let datagrams = std::iter::from_fn(|| {
            self.work();
            let must_ack = self.inbox.must_acknowledge(link.now, true);
            self.outbox.poll(link, (&mut self.inbox, must_ack), |subject| self.slots.get(&subject))
        });
        datagrams
            .filter(|bytes| !bytes.is_empty())
            .inspect(|bytes| assert!(bytes.len() <= link.room))
            .collect()
    }

    fn receive(&mut self, bytes: &[u8], now: f64) -> Result<Vec<(Subject, Sample)>, BadDatagram> {
        let packet = self.inbox.receive(bytes, &mut self.outbox, now, &Limits::DEFAULT)?;
        Ok(self.hear(packet))
    }

    /// Runs the jobs.
    fn work(&mut self) -> Vec<(Subject, Sample)> {
        let mut items = Vec::new();
        while let Some(job) = self.inbox.take_job(&mut self.outbox, &Limits::DEFAULT) {
            let packet = self.inbox.finish(job(), &mut self.outbox, &Limits::DEFAULT);
            items.extend(self.hear(packet.unwrap_or_default()));
        }
        items
    }

    fn hear(&mut self, packet: Option<StatePacket>) -> Vec<(Subject, Sample)> {
        let Some(StatePacket { seq, items }) = packet else { return Vec::new() };
        for (subject, sample) in &items {
            if self.heard.get(subject).is_none_or(|(latest, _)| *latest < seq) {
                self.heard.insert(*subject, (seq, sample.clone()));
            }
        }
        items
    }
}

/// Mostly a small step from the last value, and now and then anything at all.
fn next_value(rng: &mut Rng, last: Option<&Value>) -> Value {
    match (last, rng.u8(..40)) {
        (Some(last), 3..) => {
            let (mut next, floats) = (last.clone(), last.scalars().map(|it| it as f32 + rng.f32() - 0.4));
            next.set_floats(&floats.collect::<Vec<_>>()).unwrap();
            next
        }
        (_, 0) => table((0..rng.i64(0..300)).map(|i| (Field::Int(i), vector([i as f32; 3])))),
        (_, 1) if rng.u8(..4) == 0 => table([("at", vector([1.0; 3])), ("text", string([b'x'; MAX_SMALL]))]),
        (_, 1) => string(vec![rng.u8(..); rng.usize(..3000)]),
        _ => random(rng, 2),
    }
}

#[test]
fn over_any_link_only_what_was_sent_arrives_the_last_always_does_and_nothing_is_left() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let (is_reliable, room) = (seed % 4 == 0, [44, 300, 1200][seed as usize % 3]);
        let (loss, spread) = if is_reliable { (0.0, 0.0) } else { (rng.f64() * 0.4, rng.f64() * 0.1) };
        let (latency, grid) = (rng.f64() * 0.3, if rng.bool() { grid(0.01, 0.5) } else { Grid::EXACT });
        let (mut ends, mut wires) = (<[End; 2]>::default(), <[Vec<(f64, Vec<u8>)>; 2]>::default());
        let mut sent = [Vec::new(), Vec::new()];
        for tick in 1.. {
            let now = f64::from(tick) * TICK;
            for (side, other) in [(0, 1), (1, 0)] {
                let end = &mut ends[side];
                for subject in (1..6).filter(|_| tick < 100) {
                    let value = next_value(
                        &mut rng,
                        end.slots.get(&Subject(subject)).and_then(|it| it.state.as_ref()),
                    );
                    sent[side].push((Subject(subject), end.set(subject, value, grid, now)));
                    if rng.u8(..50) == 0 {
                        end.outbox.forget(Subject(subject));
                        end.outbox.mark(Subject(subject));
                    }
                }
                for (_, bytes) in wires[other].extract_if(.., |(due, _)| *due <= now) {
                    let items = end.receive(&bytes, now).unwrap();
                    assert!(items.iter().all(|item| sent[other].contains(item)), "seed {seed}");
                }
                assert!(end.work().iter().all(|item| sent[other].contains(item)), "seed {seed}");
                for bytes in end.transmit(Link { room, is_reliable, now }) {
                    let copies = usize::from(rng.f64() >= loss) + usize::from(rng.f64() < loss / 2.0);
                    wires[side]
                        .extend((0..copies).map(|_| (now + latency + spread * rng.f64(), bytes.clone())));
                }
                // Its message may overtake any datagram, but on a reliable link it keeps its place.
                if !is_reliable || wires[side].is_empty() {
                    end.outbox.take_forgotten().into_iter().for_each(|it| ends[other].inbox.forget(it));
                }
            }
            assert!(tick < 20_000, "seed {seed} never ends");
            if tick > 100 && ends.iter().all(|end| end.outbox.owed() == 0) && wires.iter().all(Vec::is_empty)
            {
                break;
            }
        }
        for (side, other) in [(0, 1), (1, 0)] {
            for (subject, slot) in std::mem::take(&mut ends[side].slots) {
                assert_eq!(Some(&ends[other].heard[&subject].1), slot.sample().as_ref(), "seed {seed}");
                ends[side].outbox.forget(subject);
            }
            let forgotten = ends[side].outbox.take_forgotten().unwrap();
            ends[other].inbox.forget(forgotten);
            assert_eq!(ends[other].inbox.size(), 0, "seed {seed}");
        }
    }
}

#[test]
fn a_history_keeps_its_newest_samples_in_order_however_they_come() {
    let sample = |seq: u64, value| {
        let format = Format { epoch: 7, teleports: seq as u8, rests: 3, grid: grid(0.5, 0.5) };
        (seq, Sample { value, time: seq << 30, format })
    };
    let samples: Vec<_> = (1..=300).map(|seq| sample(seq, vector([seq as f32; 3]))).collect();
    let (mut shuffled, mut history) = (samples.clone(), History::new(samples[0].1.value.shape()));
    shuffled.chunks_mut(7).for_each(|chunk| Rng::with_seed(chunk[0].0).shuffle(chunk));
    shuffled.iter().flat_map(|it| [it, it]).for_each(|(seq, sample)| history.add(*seq, 0, sample));
    assert_eq!(history.after(0).collect::<Vec<_>>(), samples[300 - 128..]);
    history.drop_up_to(290);
    history.add(280, 0, &sample(280, number(1.0)).1);
    assert_eq!(history.after(0).collect::<Vec<_>>(), samples[290..]);
    let unlike = sample(301, number(1.0));
    history.add(unlike.0, 0, &unlike.1);
    assert_eq!(history.after(0).collect::<Vec<_>>(), [unlike]);
}

/// Datagrams that between them use each field, made with no function that platforms round differently.
fn conversation() -> Vec<Vec<u8>> {
    let (mut sender, mut receiver, mut all) = (End::default(), End::default(), Vec::new());
    for tick in 0..12_u8 {
        let (now, t) = (f64::from(tick) / 16.0, f32::from(tick));
        let turn =
            [2.0 * t * 0.06, 2.0 * t * 0.08, 0.0, 1.0 - t * t * 0.01].map(|it| it / (1.0 + t * t * 0.01));
        let pose = |rotation| table([("Pos", vector([0.3 * t, 5.0, 9.0 - 0.02 * t * t])), ("Rot", rotation)]);
        let source_angle = angle(
            Rotation::Quat(turn).angle().map(|it| (it * 0.5).round() * 2.0 + 200.0 * f32::from(tick / 9)),
        );
        sender.set(7, pose(quat(turn)), grid(0.002, 0.25), now);
        sender.set(8, pose(source_angle), grid(0.002, 0.25), now);
        sender.set(9, pose(quat(turn)), Grid::EXACT, now);
        sender.set(
            300,
            if tick < 11 { number((tick / 2).into()) } else { string([b'x'; 300]) },
            Grid::EXACT,
            now,
        );
        let link = Link { room: 200, is_reliable: false, now };
        let mut deliver = |from: &mut End, to: &mut End, link| {
            let datagrams = from.transmit(link);
            datagrams.iter().for_each(|bytes| drop(to.receive(bytes, now).unwrap()));
            all.extend(datagrams);
        };
        deliver(&mut sender, &mut receiver, link);
        deliver(&mut receiver, &mut sender, link);
    }
    all
}

#[test]
fn each_datagram_has_the_bytes_and_the_states_of_its_vector() {
    const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/live-v1.txt");
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut text = String::from(
        "# The datagrams of one connection, in hexadecimal. docs/wire-sync.md specifies them.\n\
         # After each come the states that it completes: the subject, the time and the words.\n",
    );
    let mut receiver = End::default();
    for bytes in conversation() {
        writeln!(text, "datagram {}", hex(&bytes)).unwrap();
        for (Subject(subject), Sample { time, value, .. }) in receiver.receive(&bytes, 0.0).unwrap() {
            writeln!(
                text,
                "{}",
                format!("state {subject} {time} {}", hex(bytemuck::cast_slice(value.words()))).trim_end()
            )
            .unwrap();
        }
    }
    if std::env::var_os("KEYSTAGE_WRITE_GOLDEN").is_some() {
        std::fs::write(FILE, &text).unwrap();
    }
    let pinned = std::fs::read_to_string(FILE).unwrap_or_default();
    assert!(
        pinned.lines().eq(text.lines()),
        "the wire has changed, and so must the session's version:\n{text}"
    );
}

#[test]
fn no_damage_to_a_datagram_panics_and_a_cut_one_gives_no_state() {
    let (datagrams, mut rng) = (conversation(), Rng::with_seed(1));
    for _ in 0..600 {
        let (mut receiver, place) = (End::default(), rng.usize(..datagrams.len()));
        datagrams[..place].iter().for_each(|bytes| drop(receiver.receive(bytes, 0.0)));
        let mut bytes = datagrams[place].clone();
        if matches!(Datagram::read(&bytes).unwrap().body, Some((_, Body::Packet(_)))) {
            assert!(receiver.receive(&bytes[..rng.usize(..bytes.len())], 0.0).unwrap_or_default().is_empty());
        }
        for _ in 0..4 {
            let at = rng.usize(..bytes.len());
            bytes[at] = [0, 0xff, rng.u8(..)][rng.usize(..3)];
            _ = receiver.receive(&bytes, 0.0);
        }
        datagrams[place..].iter().for_each(|bytes| drop(receiver.receive(bytes, 0.0)));
    }
}

#[test]
fn a_peer_cannot_fill_memory_with_subjects_or_pieces() {
    let limits = Limits { max_value: 4096, ..Limits::DEFAULT };
    let refusal = |datagrams: &mut dyn Iterator<Item = Vec<u8>>| {
        let End { mut inbox, mut outbox, .. } = End::default();
        match datagrams.take(10_000).find_map(|bytes| inbox.receive(&bytes, &mut outbox, 0.0, &limits).err())
        {
            Some(BadDatagram::Fatal(why)) => why.message,
            other => panic!("{other:?}"),
        }
    };
    let (mut sender, link) = (End::default(), Link { room: 5000, is_reliable: true, now: 0.0 });
    let mut subjects = (1..).flat_map(|subject| {
        sender.set(subject, string([0; 4000]), Grid::EXACT, 0.0);
        sender.transmit(link)
    });
    assert!(refusal(&mut subjects).ends_with("more live states than it has authority for"));
    let mut pieces = (0..).map(|index| {
        let piece = Piece { packet: 1, is_large: false, index, count: 1 << 30, bytes: &[0; 1000] };
        Datagram { ack: None, body: Some((index as u64 + 1, Body::Piece(piece))), is_reliable: false }.write()
    });
    assert!(refusal(&mut pieces).ends_with("larger than max_value (4096 bytes)"));
}

/// What is drawn on each tick, of a number that is `path` of the tick and is sent on every `every`th. States take four
/// ticks to come.
fn drawn(every: u32, path: impl Fn(u32) -> (f64, Motion)) -> Vec<f64> {
    let (mut sender, mut receiver) = (Slot::default(), Slot::default());
    let draw = |tick: u32| {
        let (now, mut into) = (f64::from(tick + 4) * TICK, None);
        let (x, motion) = path(tick);
        sender.set(sender.stamp(number(x), motion, f64::from(tick) * TICK), Grid::EXACT);
        if tick.is_multiple_of(every) && receiver.state != sender.state {
            receiver.receive(sender.sample().unwrap(), now);
        }
        receiver.draw(now, &mut into);
        as_number(&into.unwrap())
    };
    (0..600).map(draw).collect()
}

fn steps(drawn: &[f64]) -> impl Iterator<Item = f64> {
    drawn.windows(2).map(|pair| pair[1] - pair[0])
}

#[test]
fn the_delay_follows_the_senders_rate() {
    for (every, most_lag) in [(1, 3.1), (3, 9.1), (6, 18.1), (32, 45.0)] {
        let drawn = drawn(every, |tick| (tick.into(), Motion::Continuous));
        assert!(steps(&drawn[240..]).all(|step| (step - 1.0).abs() < 0.01), "{every}: {drawn:?}");
        assert!((f64::from(every)..most_lag).contains(&(599.0 - drawn[599])), "{every}: {}", drawn[599]);
    }
}

#[test]
fn motion_stops_without_overshoot_and_starts_after_a_rest_at_its_own_speed() {
    for every in [1, 6] {
        let drawn =
            drawn(every, |tick| (f64::from(tick.min(120) + tick.saturating_sub(360)), Motion::Continuous));
        assert!(drawn[200..360].iter().all(|&x| x == 120.0));
        let moving: Vec<_> = steps(&drawn[360..]).skip_while(|&step| step == 0.0).skip(1).collect();
        assert!(
            moving.len() > 200 && moving.iter().all(|step| (step - 1.0).abs() < 0.02),
            "{every}: {moving:?}"
        );
    }
}

#[test]
fn a_teleport_is_never_drawn_half_way() {
    for (every, speed, distance, motion) in [
        (4, 1.0, 1000.0, Motion::Continuous),
        (4, 0.0, 1000.0, Motion::Continuous),
        (4, 1.0, 10.0, Motion::Teleport),
    ] {
        let path = |tick| {
            let x = speed * f64::from(tick) + if tick >= 300 { distance } else { 0.0 };
            (x, if tick == 300 { motion } else { Motion::Continuous })
        };
        let long_steps: Vec<_> = steps(&drawn(every, path)[100..]).filter(|&step| step > 1.01).collect();
        assert!(matches!(long_steps[..], [step] if step >= distance), "{long_steps:?}");
    }
}

#[test]
fn peers_that_share_a_slot_each_get_its_states_exactly_whatever_they_have_acknowledged() {
    let (mut rng, mut slot) = (Rng::with_seed(1), Slot::default());
    let mut peers: Vec<_> = (0..20).map(|_| (End::default(), End::default(), Vec::new())).collect();
    let mut late_bytes = 0;
    for tick in 0..1200_u16 {
        // After a long rest, through which the acknowledgements are lost and it is sent again and again, it goes on.
        let (now, is_resting) = (
            f64::from(tick) * TICK + 0.5 * f64::from(tick.clamp(900, 1100) - 900),
            (900..1100).contains(&tick),
        );
        let t = f32::from(tick) / 60.0;
        let state =
            table([("Pos", vector([t, t * t, 0.0])), ("Rot", quat(glam::Quat::from_rotation_z(t).into()))]);
        let is_news = !is_resting && slot.set(slot.stamp(state, Motion::Continuous, now), grid(0.002, 0.25));
        for (number, (sender, receiver, acks)) in (0_u16..).zip(&mut peers) {
            let link = Link { room: 1200, is_reliable: false, now };
            if is_news {
                sender.outbox.mark(Subject(1));
            }
            for (_, bytes) in acks.extract_if(.., |(due, _): &mut (u16, Vec<u8>)| *due <= tick) {
                if !(880..1100).contains(&tick) {
                    sender.receive(&bytes, now).unwrap();
                }
            }
            // Some peers get only every second or third state.
            let has_turn = tick.is_multiple_of(1 + number % 3);
            while has_turn
                && let Some(bytes) = sender.outbox.poll(link, (&mut sender.inbox, false), |_| Some(&slot))
            {
                if !bytes.is_empty() && rng.u8(..10) > 0 {
                    let items = receiver.receive(&bytes, now).unwrap();
                    assert_eq!(items, [(Subject(1), slot.sample().unwrap())], "peer {number} at {tick}");
                    late_bytes += if tick == 1194 { bytes.len() } else { 0 };
                }
            }
            acks.extend(receiver.transmit(link).into_iter().map(|bytes| (tick + 1 + number, bytes)));
        }
    }
    // With its shape, one takes 36.
    assert!((1..26 * peers.len()).contains(&late_bytes), "{late_bytes}");
}
