//! Authority that players ask for and give back.

use std::ffi::c_char;

use super::pointer::{Handle, In, Out};
use super::session::ks_session;
use super::status::ks_status;
use super::{ks_entity, ks_request};
use crate::EntityId;

/// Asks to be the one who sets an entity's live state. It takes the right to play or record the entity, and is refused
/// with `KS_ERR_CONFLICT` while another player has it. Once it is accepted, `ks_player_set_state` counts.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_request_authority(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.request_authority(EntityId(entity)))
}

/// Gives the authority over an entity back to the server, with the state that the player last set.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_release_authority(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.release_authority(EntityId(entity)))
}
