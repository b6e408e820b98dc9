//! Interest by distance.

use std::ffi::c_char;

use super::ks_entity;
use super::pointer::{Handle, In};
use super::session::ks_session;
use super::status::ks_status;
use crate::{EntityId, Result, Sphere};

fn point(xyz: In<f32>, name: &str) -> Result<Option<[f32; 3]>> {
    Ok(xyz.list(if xyz.is_null() { 0 } else { 3 }, name)?.try_into().ok())
}

/// Sends a player only those located entities that are in a sphere. This saves bandwidth, and hides nothing. `center`
/// is x, y and z, or NULL to send them all again.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_interest(
    session: Handle<ks_session>,
    player: In<c_char>,
    center: In<f32>,
    radius: f32,
) -> ks_status {
    session.server(|server| {
        let sphere = point(center, "center")?.map(|center| Sphere { center, radius });
        server.set_interest(player.player("player")?, sphere)
    })
}

/// Says where an entity is, for `ks_server_set_interest`. `location` is x, y and z. With NULL the entity follows its
/// parent, or else reaches everyone.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_set_location(
    session: Handle<ks_session>,
    entity: ks_entity,
    location: In<f32>,
) -> ks_status {
    session.server(|server| server.set_location(EntityId(entity), point(location, "location")?))
}
