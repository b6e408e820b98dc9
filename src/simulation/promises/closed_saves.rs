//! Hiding an entity closes exactly the saves that `docs/saves.md` says, through despawns, loads, closes and kills.
//!
//! Two authors each save one entity at a time. An outsider, from whom things are hidden, tries every save.

use super::*;

const AUTHORS: [&str; 2] = ["ada", "bo"];
const OUTSIDER: &str = "eve";

struct Prop {
    owner: &'static str,
    /// `None` once it has left the scene.
    id: Option<EntityId>,
    is_hidden: bool,
    /// The save that its owner loaded it from, if that was their own.
    from: Option<usize>,
}

struct Save {
    prop: usize,
    is_private: bool,
}

struct Model {
    sim: Sim,
    rng: Rng,
    props: Vec<Prop>,
    saves: Vec<Save>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let sim = Sim::seeded(seed, |options| (options.save_delay, options.player_save_delay) = (0.0, 0.0));
        let sim = sim.with(&AUTHORS, &[]).with(&[OUTSIDER], &[]);
        Self { sim, rng: Rng::with_seed(seed), props: Vec::new(), saves: Vec::new() }
    }

    fn act(&mut self) {
        let player = AUTHORS[self.rng.usize(..2)];
        let present = self.props.iter().enumerate().filter_map(|(at, prop)| Some((at, prop.id?, prop.owner)));
        match (self.rng.u8(..12), self.rng.choice(Vec::from_iter(present))) {
            (0..4, _) if !self.saves.is_empty() => self.load(player),
            (4..7, Some((prop, id, owner))) => {
                // Saves of one entity that are alike in every byte would count as one.
                self.sim.run(owner, key(id, self.saves.len() as Frame, 1.0)).unwrap();
                let contents = Contents { entities: Some(vec![id]), ..Contents::default() };
                let options = SaveOptions { contents, ..SaveOptions::default() };
                self.sim.run(owner, file(FileOp::Save(take(self.saves.len()), options))).unwrap();
                self.saves.push(Save { prop, is_private: self.props[prop].is_hidden });
            }
            (7..9, Some((prop, id, _))) => self.change_sight(prop, id),
            (9..11, Some((prop, id, owner))) => {
                self.sim.run(owner, edit(id, Op::Despawn)).unwrap();
                self.props[prop].id = None;
            }
            (11, _) => self.restart(),
            _ => {
                let id = Some(self.sim.spawn(player, "prop"));
                self.props.push(Prop { owner: player, id, is_hidden: false, from: None });
            }
        }
    }

    fn load(&mut self, owner: &'static str) {
        let at = self.rng.usize(..self.saves.len());
        let Save { prop, is_private: false } = self.saves[at] else { return };
        let loaded = self.sim.run(owner, file(FileOp::Load(take(at), LoadOptions::default())));
        let from = (self.props[prop].owner == owner).then_some(at);
        match loaded {
            Ok(Some(Answer::Loaded(ids, _))) => {
                self.props.push(Prop { owner, id: Some(ids[0].1), is_hidden: false, from });
            }
            _ => assert!(from.is_none() && self.is_closed(at), "save {at} is closed to {owner}"),
        }
    }

    fn change_sight(&mut self, prop: usize, entity: EntityId) {
        self.props[prop].is_hidden ^= true;
        let way = self.props[prop].is_hidden.then(|| self.rng.u8(..3));
        let rights = if way == Some(0) { Rights::NONE } else { Rights::VIEW };
        self.sim.run(HOST, grant(entity, OUTSIDER, Grant::of(rights))).unwrap();
        let server = &mut self.sim.server.core;
        server.set_rooms(entity, Vec::from_iter((way == Some(1)).then(|| name("far")))).unwrap();
        server.set_visible(entity, &id(OUTSIDER), (way == Some(2)).then_some(false)).unwrap();
    }

    fn restart(&mut self) {
        if self.rng.bool() {
            assert_eq!(self.sim.server.close(), [""; 0]);
        } else {
            self.sim.pass(1.0);
        }
        self.sim.restart();
        AUTHORS.into_iter().chain([OUTSIDER]).for_each(|player| self.sim.add(player));
        self.props.iter_mut().for_each(|prop| prop.id = None);
    }

    fn is_closed(&self, save: usize) -> bool {
        let Save { prop, is_private } = self.saves[save];
        is_private || self.is_secret(prop) || self.has_secret_copy(|from| from == save)
    }

    fn is_secret(&self, prop: usize) -> bool {
        let Prop { id, is_hidden, .. } = self.props[prop];
        is_hidden || (id.is_none() && self.has_secret_copy(|from| self.saves[from].prop == prop))
    }

    fn has_secret_copy(&self, is_source: impl Fn(usize) -> bool) -> bool {
        (0..self.props.len())
            .any(|copy| self.props[copy].from.is_some_and(&is_source) && self.is_secret(copy))
    }
}

fn take(number: usize) -> SaveName {
    save_name(&format!("take{number}"))
}

#[test]
fn hiding_closes_the_saves_of_an_entity_and_of_its_originals_and_no_others() {
    for seed in seeds(20) {
        let (_seed, mut model) = (Seed(seed), Model::new(seed));
        for step in 0..60 {
            model.act();
            let Some(save) = model.rng.choice(0..model.saves.len()) else { continue };
            let refusal = code(model.sim.run(OUTSIDER, file(FileOp::Info(take(save)))));
            assert_eq!(refusal, model.is_closed(save).then_some(Code::Denied), "step {step}, save {save}");
        }
    }
}
