//! Live state: latest-wins values that are neither saved nor undone.

use std::ffi::c_char;

use super::pointer::{Handle, In, Out};
use super::session::ks_session;
use super::status::ks_status;
use super::value::ks_value;
use super::{ks_entity, ks_request};
use crate::{EntityId, RequestId};

/// Sets an entity's live state, such as a drag in progress. Only its authority's counts. While that is the server,
/// the host may set it, and so may a player on the server who may play or record the entity.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_state(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    state: In<ks_value>,
) -> ks_status {
    session.submit(player, Out::NULL, |player| {
        player.set_state(EntityId(entity), state.value("state")?).map(|()| RequestId(0))
    })
}

/// As `ks_player_set_state`, but the entity is drawn jumping to this state, however near it is.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_teleport(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    state: In<ks_value>,
) -> ks_status {
    session.submit(player, Out::NULL, |player| {
        player.teleport(EntityId(entity), state.value("state")?).map(|()| RequestId(0))
    })
}

/// An entity's live state as it should be drawn now, or nil. It is blended, and as far behind the clock as the link
/// and the sender's rate need. A state that this session sets has no delay.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_sample_state(
    session: Handle<ks_session>,
    entity: ks_entity,
    into: Handle<ks_value>,
) -> ks_status {
    session.call(|session| {
        let into = into.get("into")?;
        session.inner.read(|reader| reader.sample_state_into(EntityId(entity), &mut into.borrow_mut()))
    })
}

/// An entity's latest live state, or nil.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_get_state(
    session: Handle<ks_session>,
    entity: ks_entity,
    into: Handle<ks_value>,
) -> ks_status {
    session.read_value(into, |reader, _| Ok(reader.state(EntityId(entity))?.cloned()))
}

/// Lets one player set an entity's live state, or with NULL takes that back for the server.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_authority(
    session: Handle<ks_session>,
    entity: ks_entity,
    player: In<c_char>,
) -> ks_status {
    session
        .server(|server| server.set_authority(EntityId(entity), player.optional_player("player")?.as_deref()))
}

/// Overrides an entity's live state, or clears it with NULL, and leaves the authority where it is. Updates that are
/// already on their way cannot undo this.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_correct_state(
    session: Handle<ks_session>,
    entity: ks_entity,
    state: In<ks_value>,
) -> ks_status {
    session.server(|server| server.correct_state(EntityId(entity), state.optional_value()))
}

/// Sets what everyone sees of the player, such as their playhead.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_presence(
    session: Handle<ks_session>,
    player: In<c_char>,
    presence: In<ks_value>,
) -> ks_status {
    session.submit(player, Out::NULL, |player| {
        player.set_presence(presence.value("presence")?).map(|()| RequestId(0))
    })
}

/// A player's presence, or nil.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_presence(
    session: Handle<ks_session>,
    player: In<c_char>,
    into: Handle<ks_value>,
) -> ks_status {
    session.read_value(into, |reader, _| Ok(reader.presence(&player.player("player")?).cloned()))
}

/// A player's presence, blended as `ks_session_sample_state` blends a state, or nil.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_sample_presence(
    session: Handle<ks_session>,
    player: In<c_char>,
    into: Handle<ks_value>,
) -> ks_status {
    session.read_value(into, |reader, _| Ok(reader.sample_presence(&player.player("player")?)))
}

/// Sets the one shared play or pause, which each player may follow.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_playback(
    session: Handle<ks_session>,
    player: In<c_char>,
    playback: In<ks_value>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.set_playback(playback.value("playback")?))
}

/// The shared playback and who set it, or nil and NULL. `out_player` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_playback(
    session: Handle<ks_session>,
    into: Handle<ks_value>,
    out_player: Out<In<c_char>>,
) -> ks_status {
    session.read_value(into, |reader, arena| {
        let (playback, player) = reader.playback().unzip();
        out_player.offer(arena.optional_text(player));
        Ok(playback.cloned())
    })
}
