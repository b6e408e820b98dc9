//! Worlds to record.

use std::sync::Arc;

use crate::document::access::{Claim, Defaults, Grant, Ledger, Record, Rights, World};
use crate::error::error;
use crate::formats::testing::{entity, player, rigged};
use crate::model::block::testing::ragdoll;
use crate::model::block::{Frame, Key};
use crate::model::scene::{Blend, JointId, Settings, Write};
use crate::model::value::{Value, testing as values};
use crate::name::{EntityId, Name};

pub const HERO: EntityId = EntityId(1);

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

pub fn spawn(world: &mut World, name: &str, owner: &str, keys: Frame) -> EntityId {
    let id = EntityId(world.take_ids(1).unwrap().start);
    let claim = Arc::new(Claim::new(&player(owner), &Defaults::NONE));
    world.put(id, Some(Record { entity: Arc::new(entity(name, keys)), claim }));
    id
}

/// A world with a hero of so many keys.
pub fn hero(keys: Frame) -> World {
    let mut world = World::new(77);
    spawn(&mut world, "hero", "ada", keys);
    world
}

/// A hero who has changed hands and has a collaborator, beside a hat that the host holds.
pub fn shared() -> World {
    let mut world = hero(3);
    spawn(&mut world, "hat", "@host", 1);
    let claim = world.claim(HERO).unwrap().passed(Some((&player("bo"), &Defaults::NONE)), &player("ada"));
    let grant = Grant { frames: Some((0, 99)), ..Grant::of(Rights::ANIMATE) };
    world.put_claim(HERO, claim.with_grant(&player("cy"), Some(grant)).unwrap().into());
    world
}

pub fn key(track: &str, frame: Frame, author: &str, value: Value) -> Write {
    Write::Key(name(track), Key { frame, ease_in: 0.25, ease_out: 0.0, author: player(author), value })
}

pub fn with_key(world: &World, frame: Frame, value: Value) -> World {
    let mut world = world.clone();
    world.write(HERO, key("skin", frame, "bo", value)).unwrap();
    world
}

/// A string that does not compress.
pub fn noise(seed: u64, bytes: usize) -> Value {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    values::string(noise)
}

/// Makes one change, of any kind.
pub fn change(world: &mut World, rng: &mut fastrand::Rng) {
    let who = ["ada", "bo", "cy"][rng.usize(..3)];
    let track = ["height", "skin"][rng.usize(..2)];
    let (id, other) = (EntityId(rng.u64(1..=world.last_id + 1)), EntityId(rng.u64(1..=world.last_id + 1)));
    let Some(claim) = world.claim(id).cloned() else {
        spawn(world, &format!("crate{}", world.last_id), who, rng.i32(0..20));
        return;
    };
    let (frame, value) = (rng.i32(-5..30), values::random(rng, 2));
    match rng.u8(..14) {
        0 => _ = world.put(id, None),
        1 => _ = world.write(id, Write::Name(world.scene().free_name(&name("renamed")))),
        2 => _ = world.write(id, Write::Props(rng.bool().then_some(value))),
        3 => _ = world.write(id, Write::Parent(Some(other).filter(|&other| other < id))),
        4 => _ = world.write(id, Write::Settings(name(track), Blend::ALL[rng.usize(..4)].into())),
        5 => _ = world.write(id, Write::Clear(name(track), frame)),
        6 => {
            _ = world.put_claim(id, claim.passed(Some((&player(who), &Defaults::NONE)), &player("cy")).into())
        }
        7 => {
            let grant = rng.bool().then(|| Grant { frames: Some((frame, 99)), ..Grant::of(Rights::ANIMATE) });
            world.put_claim(id, claim.with_grant(&player(who), grant).unwrap().into());
        }
        8 => world.account_mut(&player(who)).defaults.successor = rng.bool().then(|| player("cy")),
        9 => world.account_mut(&player(who)).ledger = Ledger::new(rng.u64(..)),
        10 if rng.u8(..8) == 0 => {
            (0..4000).for_each(|at| _ = world.write(id, key(track, at, who, value.clone())))
        }
        _ => _ = world.write(id, key(track, frame, who, value)),
    }
}

/// What the golden journal holds after each record. Between them the records use every part of the format.
pub fn golden() -> Vec<World> {
    let mut world = hero(200);
    let hat = spawn(&mut world, "шляпа", "@host", 1);
    let lamp = spawn(&mut world, "lamp", "bo", 0);
    let mut worlds = vec![world.clone()];

    let pose =
        values::table([("Pos", values::vector([1.0, 2.5, -0.0])), ("Ang", values::angle([0.0, 90.0, 0.0]))]);
    world.write(lamp, key("position", -3, "bo", pose));
    world.write(lamp, Write::Parent(Some(HERO)));
    world.write(HERO, Write::Clear(name("height"), 199));
    world.write(HERO, Write::Settings(name("height"), Blend::Cubic.into()));
    world.write(hat, Write::Name(name("hat")));
    world.write(hat, Write::Parent(Some(HERO)));
    world.write(hat, Write::Props(Some(values::table([("model", values::string("hat.mdl"))]))));
    let tracks = Some(vec![name("position")]);
    let grant =
        Grant { joints: None, rights: Rights::ANIMATE, tracks, frames: Some((-10, 300)), own_keys: true };
    let mut claim = world.claim(HERO).unwrap().with_grant(&player("bo"), Some(grant.clone())).unwrap();
    claim.rooms.push(name("stage"));
    world.put_claim(HERO, claim.into());
    let account = world.account_mut(&player("bo"));
    account.defaults = Defaults {
        rights: Some(grant),
        allowlist: Some(vec![player("ada")]),
        successor: Some(player("ada")),
    };
    account.ledger = Ledger::new(123_456_789);
    account.ledger.lease.push(100..164);
    account.ledger.settle(9, Some(&error!(Denied, "bo may not record on hat")), 0, 8);
    worlds.push(world.clone());

    (0..5000).for_each(|frame| _ = world.write(HERO, key("skin", frame, "ada", values::number(1.0))));
    world.put(hat, None);
    worlds.push(world);
    worlds
}

fn joint_grant() -> Grant {
    Grant { joints: Some(vec![JointId::Index(7), JointId::Name(name("hip"))]), ..Grant::of(Rights::ANIMATE) }
}

/// As [`golden`], for what version 2 added.
pub fn golden_2() -> Vec<World> {
    let mut world = hero(2);
    (0..20).for_each(|frame| _ = world.write(HERO, key("physbones", frame, "ada", ragdoll(frame, true))));
    let id = spawn(&mut world, "dancer", "ada", 0);
    let claim = world.claim(id).unwrap().with_grant(&player("bo"), Some(joint_grant())).unwrap();
    world.put(id, Some(Record { entity: rigged().into(), claim: claim.into() }));
    let first = world.clone();
    world.write(HERO, Write::Rig(rigged().rig));
    world.write(HERO, Write::Settings(name("height"), Settings { looped: true, ..Blend::Cubic.into() }));
    world.write(id, Write::Rig(None));
    vec![first, world]
}
