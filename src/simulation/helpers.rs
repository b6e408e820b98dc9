//! Short ways to say what the tests ask of a session.

pub use super::seeds::{Seed, run_seeds, seeds};
pub use super::side::Side;
pub use super::sim::{Conditions, Node, PLAYER_QUEUES, Sim, TICK};
pub use crate::client::{Client, ClientState};
pub use crate::document::ClaimOp;
pub use crate::document::access::{Defaults, Grant, Right, Rights, Role};
pub use crate::document::{Cause, Destination, Ease, Frames, KeyOp, Op, Selection, Spawn, Step, TrackChange};
pub use crate::document::{LoadOptions, Onto, Warnings};
pub use crate::error::{Code, Result};
pub use crate::model::block::Frame;
pub use crate::model::scene::Blend;
pub use crate::model::value::Value;
pub use crate::model::value::testing::{as_number, number, string};
pub use crate::name::{EntityId, Name, PlayerId};
pub use crate::server::{PendingHook, PlayerOptions, Server};
pub use crate::session::*;
pub use crate::store::SaveName;
pub use crate::{EntityFilter, PlayerInfo, Reader, Trust};

pub const HOST: &str = PlayerId::HOST;

pub fn id(player: &str) -> PlayerId {
    PlayerId::new(player).unwrap()
}

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

pub fn edit(entity: EntityId, op: Op) -> Command {
    Command::Edit(vec![Step { entity, op }])
}

pub fn put(track: &str, frame: Frame, value: Value) -> Op {
    Op::SetKeys { frame, values: vec![(name(track), value)], ease: Ease::default() }
}

/// Sets a number on the track `x`.
pub fn key(entity: EntityId, frame: Frame, value: f64) -> Command {
    edit(entity, put("x", frame, number(value)))
}

/// As many keys on the track `x`, each of a few hundred bytes that do not compress.
pub fn recording(entity: EntityId, frames: Frame) -> Command {
    let mut rng = fastrand::Rng::with_seed(entity.0);
    let mut noise = || string(std::iter::repeat_with(|| rng.u8(..)).take(200).collect::<Vec<_>>());
    Command::Edit((0..frames).map(|frame| Step { entity, op: put("x", frame, noise()) }).collect())
}

pub fn on_keys(from: Frame, to: Frame, op: KeyOp) -> Op {
    Op::Keys(Selection { joints: None, tracks: None, frames: Frames::Range(from, to) }, Box::new(op))
}

pub fn shift_all(entity: EntityId, by: Frame) -> Command {
    edit(entity, on_keys(Frame::MIN, Frame::MAX, KeyOp::Move(Destination::By(by))))
}

pub fn grant(entity: EntityId, player: &str, grant: Grant) -> Command {
    Command::Claim(entity, ClaimOp::Grant(id(player), grant))
}

pub fn share(entity: EntityId, player: &str) -> Command {
    grant(entity, player, Grant::of(Rights::ANIMATE))
}

pub fn transfer(entity: EntityId, to: &str) -> Command {
    Command::Claim(entity, ClaimOp::Transfer(id(to)))
}

pub fn release(entity: EntityId) -> Command {
    Command::Claim(entity, ClaimOp::Release)
}

pub fn file(op: FileOp) -> Command {
    Command::File(Box::new(op))
}

pub fn save_name(text: &str) -> SaveName {
    SaveName::parse(text).unwrap()
}

pub fn save(text: &str) -> Command {
    file(FileOp::Save(save_name(text), SaveOptions::default()))
}

pub fn load(text: &str) -> Command {
    file(FileOp::Load(save_name(text), LoadOptions::default()))
}

pub fn code<T>(result: Result<T>) -> Option<Code> {
    result.err().map(|error| error.code)
}
