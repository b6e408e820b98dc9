//! Interest by distance, among everything else that decides what a client holds.

use std::collections::{BTreeMap, BTreeSet};

use super::authority::{give_back, take};
use super::helpers::*;
use crate::server::Sphere;

const CLIENTS: [&str; 3] = ["ada", "bo", "cy"];

/// What the host has said, from which each replica is worked out afresh.
struct Model {
    sim: Sim,
    locations: BTreeMap<EntityId, [f32; 3]>,
    spheres: BTreeMap<&'static str, Sphere>,
    hidden: BTreeSet<(&'static str, EntityId)>,
}

impl Model {
    fn point(&mut self) -> [f32; 3] {
        [self.sim.rng.f32() * 100.0 - 50.0, self.sim.rng.f32() * 100.0 - 50.0, self.sim.rng.f32()]
    }

    fn any_entity(&mut self) -> Option<EntityId> {
        let entities = self.sim.server.read().entities(&EntityFilter::default());
        self.sim.rng.choice(entities)
    }

    /// For everyone to animate.
    fn spawn(&mut self) {
        let parent = self.any_entity().filter(|_| self.sim.rng.bool());
        let entity = self.sim.take_id(HOST).unwrap();
        self.sim.ask(HOST, edit(entity, Op::Spawn(Spawn { parent, ..Spawn::default() }))).unwrap();
        self.sim.ask(HOST, share(entity, "*")).unwrap();
        let location = Some(self.point()).filter(|_| parent.is_none() || self.sim.rng.bool());
        self.locate(entity, location);
    }

    fn locate(&mut self, entity: EntityId, location: Option<[f32; 3]>) {
        self.sim.server.core.set_location(entity, location).unwrap();
        self.locations.remove(&entity);
        self.locations.extend(location.map(|point| (entity, point)));
    }

    fn watch(&mut self, player: &'static str, sphere: Option<Sphere>) {
        self.sim.server.core.set_interest(&id(player), sphere).unwrap();
        self.spheres.remove(player);
        self.spheres.extend(sphere.map(|sphere| (player, sphere)));
    }

    fn act(&mut self) {
        let Some((entity, other)) = self.any_entity().zip(self.any_entity()) else { return self.spawn() };
        let (player, point) = (CLIENTS[self.sim.rng.usize(..3)], self.point());
        let (radius, flag) = ([0.0, 15.0, 30.0, 30.0, 1e30][self.sim.rng.usize(..5)], self.sim.rng.bool());
        let nudge = |from: [f32; 3]| std::array::from_fn(|axis| from[axis] + point[axis] / 10.0);
        match self.sim.rng.u8(..100) {
            0..15 => self.locate(entity, Some(point)),
            15..25 => self.locate(entity, self.locations.get(&entity).copied().map(nudge)),
            25..30 => self.locate(entity, None),
            30..38 => self.watch(player, Some(Sphere { center: point, radius })),
            38..52 => self
                .watch(player, self.spheres.get(player).map(|&it| Sphere { center: nudge(it.center), ..it })),
            52 => self.watch(player, None),
            53..58 => self.spawn(),
            58..64 => _ = self.sim.ask(HOST, edit(entity, Op::SetParent(flag.then_some(other)))),
            64..67 => {
                _ = self.sim.ask(HOST, edit(entity, if flag { Op::Despawn } else { Op::DespawnSubtree }))
            }
            67..71 => _ = self.sim.ask(HOST, if flag { Command::Undo } else { Command::Redo }),
            71..76 => _ = self.sim.ask(player, Command::Select(Vec::from_iter(flag.then_some(entity)))),
            76..83 => _ = self.sim.ask(player, take(entity)),
            83..88 => _ = self.sim.ask(player, give_back(entity)),
            88..93 => _ = self.sim.ask(player, key(entity, 0, point[0].into())),
            93..96 => {
                _ = self.sim.set_state(if flag { HOST } else { player }, entity, number(point[0].into()))
            }
            96..99 => {
                self.sim.server.core.set_visible(entity, &id(player), flag.then_some(false)).unwrap();
                _ = if flag {
                    self.hidden.insert((player, entity))
                } else {
                    self.hidden.remove(&(player, entity))
                };
            }
            _ => self.sim.server.core.cx.hub.reset(&id(player)),
        }
        let scene = self.sim.server.world().scene();
        self.locations.retain(|&entity, _| scene.get(entity).is_some());
    }

    /// `None` in the margin, where it depends on the way that the entity came.
    fn should_hold(&self, player: &'static str, entity: EntityId) -> Option<bool> {
        if self.hidden.contains(&(player, entity)) {
            return Some(false);
        }
        let Some(Sphere { center, radius }) = self.spheres.get(player) else { return Some(true) };
        let (server, mut next) = (self.sim.server.read(), Some(entity));
        while let Some(entity) = next {
            let is_selected = server.player(Some(player)).unwrap().selection.contains(&entity);
            if is_selected || server.entity(entity).unwrap().authority == Some(&id(player)) {
                return Some(true);
            }
            if let Some(point) = self.locations.get(&entity) {
                let distance = (0..3).map(|axis| point[axis] - center[axis]).fold(0.0, f32::hypot);
                return (distance < radius * 0.999 || distance > radius * 1.101)
                    .then_some(distance < *radius);
            }
            next = self.sim.server.world().scene().parent(entity);
        }
        Some(true)
    }
}

#[test]
fn each_client_holds_what_a_check_of_every_entity_says_it_should() {
    let mut verdicts = [0, 0];
    for seed in seeds(20) {
        let (_seed, sim) = (Seed(seed), Sim::seeded(seed, |options| options.link.max_unreliable = 1200));
        let (locations, spheres, hidden) = Default::default();
        let mut model = Model { sim: sim.with(&[], &CLIENTS), locations, spheres, hidden };
        (0..30).for_each(|_| model.spawn());
        model.sim.conditions =
            Conditions { delay: 0.03, jitter: 0.02, damage: 0.01, loss: 0.2, refusal: 0.05, lag: 0.4 };
        for _ in 0..6 {
            for _ in 0..25 {
                (0..model.sim.rng.u8(..4)).for_each(|_| model.act());
                model.sim.tick();
            }
            model.sim.settle();
            for (entity, player) in
                model.sim.server.world().scene().iter().flat_map(|(it, _)| CLIENTS.map(|who| (it, who)))
            {
                let holds = model.sim.client(player).world().claim(entity).is_some();
                assert_eq!(
                    model.should_hold(player, entity).unwrap_or(holds),
                    holds,
                    "{player}, entity {entity}"
                );
                verdicts[usize::from(holds)] += 1;
            }
        }
    }
    assert!(verdicts[0] * 10 > verdicts[1] && verdicts[1] * 10 > verdicts[0], "{verdicts:?}");
}

/// Bo is at the origin, with one entity of his beside him and one far away.
fn near_and_far() -> (Sim, EntityId, EntityId) {
    let mut sim = Sim::new(|_| ()).with(&[], &["bo"]);
    let [near, far] = ["near", "far"].map(|called| sim.spawn("bo", called));
    sim.run("bo", key(far, 0, 1.0)).unwrap();
    sim.server.core.set_interest(&id("bo"), Some(Sphere { center: [0.0; 3], radius: 10.0 })).unwrap();
    sim.server.core.set_location(far, Some([99.0; 3])).unwrap();
    sim.settle();
    (sim, near, far)
}

#[test]
fn an_edit_on_its_way_lands_and_is_answered_with_its_result_though_the_entity_has_left() {
    let (mut sim, near, _) = near_and_far();
    sim.conditions.delay = 0.1;
    let request = sim.ask("bo", key(near, 0, 7.0)).unwrap();
    sim.server.core.set_location(near, Some([99.0; 3])).unwrap();
    sim.until(|sim| sim.client("bo").value(near, 0).is_none());
    sim.wait("bo", request).unwrap();
    assert_eq!(sim.client("bo").value(near, 0), Some(number(7.0)));
    sim.settle();
    assert!(sim.client("bo").world().scene().is_empty());
}

#[test]
fn a_clients_autosave_is_whole_or_else_is_kept_apart() {
    let (mut sim, ..) = near_and_far();
    let saved = |sim: &Sim| {
        let path = |event: &Event| {
            if let Event::Saved { file, .. } = event { Some(file.path.clone()) } else { None }
        };
        sim.client("bo").events.iter().filter_map(path).collect::<Vec<_>>()
    };
    sim.server.configure("autosave_to", Setting::Text("player"));
    sim.server.configure("autosave_interval", Setting::Number(1.0));
    sim.until(|sim| !saved(sim).is_empty());
    sim.server.configure("autosave_interval", Setting::Number(0.0));
    sim.settle();
    let disk = &sim.client("bo").disk;
    let file = crate::store::Disk::read(&**disk, "autosave/replica-000001.dat", u64::MAX).unwrap();
    let scene = crate::file::decode(file, &Default::default(), &Default::default()).unwrap().scene;
    assert_eq!(scene.digest(), sim.server.read().digest());
    assert_eq!(sim.guest("bo").node.close(), [""; 0]);
    assert_eq!(saved(&sim), ["autosave/replica-000001.dat", "autosave/nearby-000001.dat"]);
}

#[test]
fn a_local_save_that_waits_for_the_server_outlasts_the_connection_and_the_session() {
    for closes in [false, true] {
        let (mut sim, ..) = near_and_far();
        let bo = sim.guest("bo");
        bo.up.is_cut = true;
        let saves =
            ["one", "two"].map(|it| bo.node.core.save_local(save_name(it), SaveOptions::default()).unwrap());
        if closes {
            assert_eq!(bo.node.close(), [""; 0]);
        }
        for save in saves {
            let Ok(Some(Answer::Saved(_, Warnings(warnings)))) = sim.wait("bo", save) else {
                panic!("it failed")
            };
            assert!(warnings[0].contains("out of range"), "{warnings:?}");
        }
    }
}
