//! Eight clients do everything at random over bad links, and must end as the server does, with nothing queued.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::helpers::*;
use super::joint_model;
use crate::document::Smoothing;
use crate::model::value::testing::random;

const PLAYERS: [&str; 8] = ["p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7"];

/// These never undo or lose their clients, so that each edit of theirs can be counted.
const TALLIERS: usize = 3;

struct Play {
    sim: Sim,
    /// What each client has asked, and whether it moves the client's tally on by a frame.
    asked: BTreeMap<&'static str, Vec<(RequestId, bool)>>,
    tallies: Vec<EntityId>,
}

pub fn random_op(rng: &mut Rng, entities: &[EntityId]) -> Op {
    let (track, frame) = (["x", "y", "z"][rng.usize(..3)], rng.i32(-20..300));
    let selection = |rng: &mut Rng, op| on_keys(frame, frame + rng.i32(0..300), op);
    let by = Destination::By(rng.i32(-30..30));
    match rng.u8(..40) {
        0 => Op::Despawn,
        1 => Op::Rename(name(["a", "b", "a1"][rng.usize(..3)])),
        2 => Op::SetProps(rng.bool().then(|| random(rng, 2))),
        3..6 => Op::SetParent(rng.choice(entities).copied()),
        6 => Op::SetTrack(name(track), Blend::ALL[rng.usize(..4)].into()),
        7..10 => selection(rng, KeyOp::Move(by)),
        10..12 => selection(rng, KeyOp::Copy(by)),
        12 => selection(rng, KeyOp::Delete),
        13 => selection(rng, KeyOp::Stretch { scale: 0.5, origin: None }),
        14 => selection(rng, KeyOp::Smooth { method: Smoothing::Average, passes: 1 }),
        15 => selection(rng, KeyOp::Reverse),
        16 => Op::SetRig((rng.u8(..8) > 0).then(joint_model::rig)),
        17..22 => joint_model::random_ops(rng, &joint_model::JOINTS, 30)[0].clone(),
        _ => put(track, frame, random(rng, 2)),
    }
}

impl Play {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let cap = [64, 255, 1200, 65_533][seed as usize % 4];
        let mut sim = Sim::seeded(seed, |options| {
            (options.link.max_message, options.link.text_safe) = (cap, rng.u8(..4) == 0);
            options.link.max_unreliable = if rng.u8(..4) > 0 { cap.min(1200) } else { 0 };
            options.link.bytes_per_second = [48_000.0, 500_000.0][rng.usize(..2)];
            (options.link.timeout, options.grace) = (3.0, 1e9);
            (options.save_delay, options.player_save_delay, options.autosave_interval) = (0.1, 0.2, 2.0);
        })
        .with(&[], &PLAYERS[..TALLIERS]);
        let tallies: Vec<_> = PLAYERS[..TALLIERS].iter().map(|player| sim.spawn(player, "tally")).collect();
        PLAYERS
            .iter()
            .zip(&tallies)
            .for_each(|(player, &tally)| _ = sim.run(player, key(tally, 0, 0.0)).unwrap());
        PLAYERS[TALLIERS..].iter().for_each(|player| sim.connect(player));
        sim.conditions = Conditions {
            jitter: 0.0,
            delay: rng.f64() * 0.1,
            damage: 0.003,
            loss: 0.25,
            refusal: 0.02,
            lag: rng.f64() * 0.5,
        };
        let mut play = Self { sim, asked: BTreeMap::new(), tallies };
        play.set_hooks();
        play
    }

    fn set_hooks(&mut self) {
        let mut rng = self.sim.rng.fork();
        let hooks = [Hook::CanKeyframe, Hook::ValidateState, Hook::CanSelect];
        hooks.into_iter().for_each(|hook| self.sim.server.core.cx.hooks.set(hook, rng.bool()));
        self.sim.hook(Hook::CanLoad, move |_, question| match (question.hook, rng.u16(..400)) {
            (Hook::ValidateState, ..80) => Verdict::Replace(number(rng.f64())),
            (Hook::ValidateState, ..160) | (_, 0) => Verdict::Refuse(None),
            _ => Verdict::Allow,
        });
    }

    fn ask(&mut self, player: &'static str, command: Command, is_tally: bool) {
        if let Ok(request) = self.sim.ask(player, command)
            && player != HOST
        {
            self.asked.entry(player).or_default().push((request, is_tally));
        }
    }

    fn act(&mut self) {
        let rng = &mut self.sim.rng.fork();
        let who = rng.usize(..=PLAYERS.len());
        let (player, other) =
            (PLAYERS.get(who).copied().unwrap_or(HOST), PLAYERS[rng.usize(..PLAYERS.len())]);
        let view = self.sim.guests.get(player).map_or(self.sim.server.read(), |guest| guest.node.read());
        let mut seen = view.entities(&EntityFilter::default());
        seen.retain(|id| !self.tallies.contains(id));
        let steered =
            seen.iter().copied().find(|&it| view.entity(it).unwrap().authority == Some(&id(player)));
        let Some(&entity) = rng.choice(&seen).filter(|_| rng.usize(..seen.len() + 1) > 0 || seen.len() > 12)
        else {
            let spawn = Op::Spawn(Spawn {
                state: rng.bool().then(|| random(rng, 1)),
                parent: rng.choice(&seen).copied().filter(|_| rng.bool()),
                ..Spawn::default()
            });
            let Ok(entity) = self.sim.take_id(player) else { return };
            self.ask(player, edit(entity, spawn), false);
            return self.ask(player, share(entity, PlayerId::EVERYONE), false);
        };
        let command = match rng.u8(..100) {
            0..8 if who < TALLIERS => return self.ask(player, shift_all(self.tallies[who], 1), true),
            0..6 => Command::Undo,
            6..8 => Command::Redo,
            8..11 => transfer(entity, other),
            11 => release(entity),
            12 => Command::Claim(entity, ClaimOp::Request),
            13..16 => {
                grant(entity, other, Grant::of([Rights::NONE, Rights::VIEW, Rights::ALL][rng.usize(..3)]))
            }
            16..18 => Command::Subscribe(entity, rng.u8(..3) > 0),
            18 => Command::Select(vec![entity]),
            19 => Command::SetPlayback(random(rng, 1), 0.0),
            20..24 => return drop(self.sim.set_presence(player, random(rng, 1))),
            24..44 => return drop(self.sim.set_state(player, steered.unwrap_or(entity), random(rng, 2))),
            44 => recording(entity, rng.i32(1..300)),
            45 => file(FileOp::Save(
                save_name("take"),
                SaveOptions {
                    contents: Contents { entities: Some(vec![entity]), ..Contents::default() },
                    ..SaveOptions::default()
                },
            )),
            46 if seen.len() < 20 => load("take"),
            47..52 => {
                let step = |_| Step { entity: *rng.choice(&seen).unwrap(), op: random_op(rng, &seen) };
                Command::Edit((0..3).map(step).collect())
            }
            _ => edit(entity, random_op(rng, &seen)),
        };
        self.ask(player, command, false);
    }

    fn meddle(&mut self) {
        let rng = &mut self.sim.rng.fork();
        let who = rng.usize(..PLAYERS.len());
        let (player, now) = (&id(PLAYERS[who]), self.sim.now);
        let rooms =
            |rng: &mut Rng| ["east", "west"].into_iter().filter(|_| rng.u8(..3) == 0).map(name).collect();
        let mut entities = self.sim.server.read().entities(&EntityFilter::default());
        entities.retain(|id| !self.tallies.contains(id));
        let (entity, server) = (rng.choice(entities).unwrap_or_default(), &mut self.sim.server.core);
        _ = match rng.u8(..100) {
            0..35 => server.set_authority(entity, rng.u8(..4).gt(&0).then_some(player)),
            35..42 => server.correct_state(entity, rng.bool().then(|| random(rng, 1))),
            42..48 => server.set_rooms(entity, rooms(rng)),
            48..54 => server.set_player_rooms(player, rooms(rng)),
            54..60 => server.set_visible(entity, player, [None, Some(true), Some(false)][rng.usize(..3)]),
            60..64 => server.resync(rng.bool().then_some(player)),
            64..68 => self.sim.guest(player).node.core.resync(false),
            68..74 => server
                .remove_player(player)
                .and_then(|()| server.add_player(player, PlayerOptions::default())),
            74..78 => {
                server.set_player(player, PlayerOptions { name: None, role: Some(Role::ALL[rng.usize(..3)]) })
            }
            78..81 if who >= TALLIERS => {
                self.asked.remove(PLAYERS[who]);
                return self.sim.connect(player);
            }
            81..83 if !server.is_recovering() => {
                self.check_errors();
                self.sim.crash();
                self.set_hooks();
                let recovery = self.sim.server.core.recover().unwrap();
                return drop(self.sim.wait(HOST, recovery).unwrap());
            }
            _ => {
                let guest = self.sim.guest(player);
                [&mut guest.up, &mut guest.down][rng.usize(..2)].stalled_until =
                    now + rng.f64().powi(2) * 5.0;
                Ok(())
            }
        };
    }

    /// A repair would hide a fault in replication, so none may have been needed.
    fn check_errors(&self) {
        let errors =
            self.sim.guests.values().flat_map(|guest| guest.node.errors()).chain(self.sim.server.errors());
        for error in errors {
            let is_ours =
                ["catching up", "bad message", "out of turn"].iter().any(|text| error.message.contains(text));
            assert!(
                !is_ours && matches!(error.code, Code::Damaged | Code::Timeout | Code::Disconnected),
                "{error:?}"
            );
        }
    }

    fn run(mut self) {
        for _ in 0..400 {
            (0..self.sim.rng.u8(..4)).for_each(|_| self.act());
            if self.sim.rng.u8(..5) == 0 {
                self.meddle();
            }
            self.sim.tick();
        }
        (self.sim.conditions.damage, self.sim.conditions.refusal) = (0.0, 0.0);
        self.sim.pass(6.0);
        self.sim.settle();
        self.check_errors();
        for (player, asked) in &self.asked {
            let outcome =
                |&(request, _): &(RequestId, bool)| self.sim.outcome(player, request).expect("no answer");
            asked.iter().for_each(|request| _ = outcome(request));
            if let Some(at) = PLAYERS[..TALLIERS].iter().position(|tallier| tallier == player) {
                let accepted = asked.iter().filter(|request| request.1 && outcome(request).is_ok()).count();
                assert!(
                    self.sim.server.value(self.tallies[at], accepted as Frame).is_some(),
                    "{player}'s tally is off"
                );
            }
        }
    }
}

#[test]
fn eight_clients_on_bad_links_always_converge() {
    run_seeds(200, &|seed| Play::new(seed).run());
}

/// A day of the host's time, in ticks of six seconds. `KEYSTAGE_SEEDS` has no say here.
#[test]
fn a_day_of_comings_and_goings_leaves_nothing_behind() {
    let mut sim = Sim::new(|options| options.link.timeout = 60.0);
    let players: Vec<_> = (0..32).map(|number| format!("p{number}")).collect();
    let (mut rng, mut memory) = (Rng::with_seed(24), Vec::new());
    for _hour in 0..24 {
        for _ in 0..600 {
            let player = rng.choice(&players).unwrap();
            let Some(guest) = sim.guests.get(&**player) else {
                (rng.u8(..20) == 0).then(|| sim.connect(player));
                continue;
            };
            let own = guest
                .node
                .read()
                .entities(&EntityFilter { owner: Some(id(player)), ..EntityFilter::default() });
            match (rng.u8(..100), rng.choice(&own)) {
                (0..2, _) => sim.guests.remove(&**player).map(|_| sim.remove(player)).unwrap(),
                (2, _) => _ = sim.ask(player, save(player)),
                (_, Some(&entity)) => _ = sim.ask(player, key(entity, rng.i32(0..40), rng.f64())),
                (_, None) if sim.take_id(player).is_ok() => _ = sim.spawn(player, "prop"),
                _ => {}
            }
            sim.tick_after(6.0);
        }
        sim.settle();
        assert_eq!(sim.server.errors(), [] as [&crate::error::Error; 0]);
        sim.server.events.clear();
        sim.guests.values_mut().for_each(|guest| guest.node.events.clear());
        memory.push(sim.server.memory());
    }
    let (morning, evening) = (memory[2..12].iter().max().unwrap(), memory[12..].iter().max().unwrap());
    assert!(*evening < morning * 3 / 2, "memory by the hour: {memory:?}");

    std::mem::take(&mut sim.guests).into_keys().for_each(|player| sim.remove(&player));
    sim.pass(200.0);
    sim.settle();
    assert_eq!(sim.server.memory(), 0);
    assert!(sim.server.core.is_vacant());
}
