//! What only a server does: players, messages, who sees what, and recovery.

use std::ffi::{c_char, c_void};

use super::choice::{Choice, Mirror};
use super::enums::ks_role;
use super::options::ks_session_desc;
use super::pointer::{Desc, Handle, In, Out};
use super::session::ks_session;
use super::status::ks_status;
use super::{ks_entity, ks_request};
use crate::{EntityId, PlayerOptions, Result, Server, Side};

/// Describes a player. In `ks_server_set_player`, what is left out stays as it is.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_player_desc {
    size: usize,
    /// What messages call them. By default, their id.
    name: In<c_char>,
    /// By default, a user.
    role: Choice<ks_role>,
}

impl Desc for ks_player_desc {}

/// Whether an entity reaches a player who may view it.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum ks_visibility {
    /// If they share a room, or it is in none.
    KS_VISIBLE_BY_ROOMS = 0,
    KS_VISIBLE_ALWAYS = 1,
    KS_VISIBLE_NEVER = 2,
}

impl Mirror for ks_visibility {
    type Meaning = Option<bool>;

    const MEANINGS: &[(i32, Option<bool>)] = &[
        (Self::KS_VISIBLE_BY_ROOMS as i32, None),
        (Self::KS_VISIBLE_ALWAYS as i32, Some(true)),
        (Self::KS_VISIBLE_NEVER as i32, Some(false)),
    ];
}

fn player_options(desc: In<ks_player_desc>) -> Result<PlayerOptions> {
    let desc = desc.desc("desc")?;
    Ok(PlayerOptions { name: desc.name.optional_name("name")?, role: desc.role.unless_zero("role")? })
}

impl Handle<ks_session> {
    /// Runs the body of an export that only a server has.
    pub(super) fn server(self, call: impl FnOnce(&Server) -> Result<()>) -> ks_status {
        self.call(|session| call(session.inner.server()?))
    }
}

/// Starts a server.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_new(
    desc: In<ks_session_desc>,
    out_session: Out<Handle<ks_session>>,
) -> ks_status {
    ks_session::start(Side::Server, desc, out_session)
}

/// Makes a player present, under an id that the host vouches for and that is the same on their next visit.
/// The server can act for them at once, and their client can join.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_add_player(
    session: Handle<ks_session>,
    player: In<c_char>,
    desc: In<ks_player_desc>,
) -> ks_status {
    session.server(|server| server.add_player(player.player("player")?, player_options(desc)?))
}

/// Changes a player's name or role.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_player(
    session: Handle<ks_session>,
    player: In<c_char>,
    desc: In<ks_player_desc>,
) -> ks_status {
    session.server(|server| server.set_player(player.player("player")?, player_options(desc)?))
}

/// Drops a player's link. What they own passes on after `grace` seconds, unless they are added again.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_remove_player(session: Handle<ks_session>, player: In<c_char>) -> ks_status {
    session.server(|server| server.remove_player(player.player("player")?))
}

/// Queues one message from a player's client, for the next tick.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_receive(
    session: Handle<ks_session>,
    player: In<c_char>,
    data: In<c_void>,
    size: usize,
) -> ks_status {
    session.server(|server| server.receive(player.player("player")?, data.bytes(size, "data")?))
}

/// Puts an entity in rooms, so that it reaches only players in one of them. With none it reaches everyone.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_rooms(
    session: Handle<ks_session>,
    entity: ks_entity,
    rooms: In<In<c_char>>,
    count: usize,
) -> ks_status {
    session
        .server(|server| server.set_rooms(EntityId(entity), rooms.names(count, "rooms")?.unwrap_or_default()))
}

/// Says which rooms a player is in.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_player_rooms(
    session: Handle<ks_session>,
    player: In<c_char>,
    rooms: In<In<c_char>>,
    count: usize,
) -> ks_status {
    session.server(|server| {
        server.set_player_rooms(player.player("player")?, rooms.names(count, "rooms")?.unwrap_or_default())
    })
}

/// Shows or hides an entity for one player, whatever the rooms.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_visible(
    session: Handle<ks_session>,
    entity: ks_entity,
    player: In<c_char>,
    visibility: Choice<ks_visibility>,
) -> ks_status {
    session.server(|server| {
        server.set_visible(EntityId(entity), player.player("player")?, visibility.get("visibility")?)
    })
}

/// Checks a player's replica against the scene, or everyone's with NULL, and sends what differs.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_resync(session: Handle<ks_session>, player: In<c_char>) -> ks_status {
    session.server(|server| server.resync(player.optional_player("player")?.as_deref()))
}

/// Brings back the entities, ids, owners and grants of a run that did not close. Ends in a `KS_EVENT_DONE` whose
/// result has `entities` and `warnings`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_recover(session: Handle<ks_session>, out_request: Out<ks_request>) -> ks_status {
    session.server(|server| server.recover().map(|request| out_request.offer(request.0)))
}

/// Stops offering the crashed run that `ks_server_recover` would bring back. Ends in a `KS_EVENT_DONE`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_dismiss_recovery(
    session: Handle<ks_session>,
    out_request: Out<ks_request>,
) -> ks_status {
    session.server(|server| server.dismiss_recovery().map(|request| out_request.offer(request.0)))
}
