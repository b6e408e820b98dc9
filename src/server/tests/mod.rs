//! Each part by itself. `crate::simulation` runs them together.

mod files;
mod interest;
mod links;
mod live;
mod players;
mod replicator;
mod requests;

use super::job::{Context, Finished};
use super::players::Players;
use super::request::{Origin, Request};
use super::requests::Requests;
use crate::document::access::Actor;
use crate::document::{Document, Edit, Op, Place, Spawn, Step, Work};
use crate::name::{EntityId, PlayerId};
use crate::net::link::Role;
use crate::session::{Command, EventKind, Options, RequestId};

fn id(player: &str) -> PlayerId {
    PlayerId::new(player).unwrap()
}

fn context() -> Context {
    let mut cx = Context::new(Options::new(Role::Server), 1);
    EventKind::ALL.into_iter().for_each(|kind| cx.events.listen(kind, true));
    cx
}

/// Ada's visit is 1, and Bo's 2.
fn ada_and_bo() -> Players {
    let mut players = Players::default();
    players.add(Actor::new(id("ada")), 1);
    players.add(Actor::new(id("bo")), 2);
    players
}

/// A document with one entity, which is Ada's.
fn one_entity(cx: &mut Context) -> (Document, EntityId) {
    let mut document = Document::new(7);
    let entity = EntityId(document.take_ids(1).unwrap().start);
    let work = Work::Steps(vec![Step { entity, op: Op::Spawn(Spawn::default()) }]).into();
    let edit = Edit { work, place: Place { order: 1, label: None }, is_long: false };
    let rules = document.rules(&Actor::new(id("ada")), cx.options.limits, [].into());
    assert!(document.apply(&edit, &rules, 100, &mut cx.trash).is_ok());
    (document, entity)
}

/// Of a command that Ada makes on the server, in her first visit.
fn origin(cx: &mut Context, request: u64) -> Origin {
    let (mut requests, command) = (Requests::default(), Request::new(Command::Undo, [].into()));
    requests.add_player(&id("ada"), 1);
    requests.admit(cx, (&id("ada"), RequestId(request), None), &command).unwrap().0
}
