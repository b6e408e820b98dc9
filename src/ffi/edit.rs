//! Changes to entities, and recording keys.

use std::ffi::c_char;

use super::choice::Choice;
use super::enums::ks_blend;
use super::pointer::{Desc, Handle, In, Out};
use super::session::ks_session;
use super::status::ks_status;
use super::value::ks_value;
use super::{ks_entity, ks_frame, ks_request};
use crate::{Ease, EntityId, Name, Result, Spawn, Value};

/// A new entity.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_spawn_desc {
    size: usize,
    /// Default "entity". A name that is taken gains a counter.
    name: In<c_char>,
    /// Whatever the host needs to make the object again, such as its model.
    props: In<ks_value>,
    parent: ks_entity,
    /// Its first live state, which peers have by the time they hear of it.
    state: In<ks_value>,
}

impl Desc for ks_spawn_desc {}

/// In a `ks_ease`, keeps the key's own, which is 0 on a new key.
pub const KS_KEEP: f64 = -1.0;

/// Each side is from 0 to 1, or `KS_KEEP`. NULL keeps both.
#[repr(C)]
pub struct ks_ease {
    /// The share of the way from the previous key that is spent slowing down.
    ease_in: f64,
    /// The share of the way to the next key that is spent speeding up.
    ease_out: f64,
}

/// One track's part of a pose.
#[repr(C)]
pub struct ks_track_value {
    track: In<c_char>,
    value: In<ks_value>,
}

impl In<ks_ease> {
    pub(super) fn ease(self) -> Ease {
        let side = |share: f64| (share != KS_KEEP).then_some(share);
        let ease =
            self.optional().map(|ease| Ease { ease_in: side(ease.ease_in), ease_out: side(ease.ease_out) });
        ease.unwrap_or_default()
    }
}

impl ks_track_value {
    /// `names` are those of an earlier pose, and become this one's. A host mostly lists the same each time.
    fn read_all(tracks: &[Self], names: &mut Vec<Name>) -> Result<Vec<(Name, Value)>> {
        let mut pose = Vec::with_capacity(tracks.len());
        for (at, Self { track, value }) in tracks.iter().enumerate() {
            if names.get(at).map(|name| name.as_bytes()) != Some(track.c_str("track")?.to_bytes()) {
                names.truncate(at);
                names.push(track.name("track")?);
            }
            pose.push((names[at].clone(), value.value("value")?));
        }
        Ok(pose)
    }
}

pub(super) fn unless_none(entity: ks_entity) -> Option<EntityId> {
    (entity != 0).then_some(EntityId(entity))
}

fn spawn(desc: In<ks_spawn_desc>) -> Result<Spawn> {
    let ks_spawn_desc { name, props, parent, state, .. } = desc.desc("desc")?;
    Ok(Spawn {
        name: name.optional_name("name")?,
        props: props.optional_value(),
        parent: unless_none(parent),
        state: state.optional_value(),
    })
}

/// Adds an entity, which the player owns. A client can spawn once it is welcomed. Either output may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_spawn(
    session: Handle<ks_session>,
    player: In<c_char>,
    desc: In<ks_spawn_desc>,
    out_entity: Out<ks_entity>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| {
        let (entity, edit) = player.spawn_with(spawn(desc)?)?;
        out_entity.offer(entity.0);
        Ok(edit)
    })
}

/// Removes an entity with all its keys.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_despawn(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.despawn(EntityId(entity)))
}

/// Removes an entity and its descendants as one edit, unless the player may not despawn one of them. Any that is hidden
/// from the player stays, with its own descendants.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_despawn_subtree(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.despawn_subtree(EntityId(entity)))
}

/// A name that is taken gains a counter.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_rename(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    name: In<c_char>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.rename(EntityId(entity), name.name("name")?))
}

/// NULL or nil removes the props.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_props(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    props: In<ks_value>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.set_props(EntityId(entity), props.optional_value()))
}

/// 0 removes the parent.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_parent(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    parent: ks_entity,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| player.set_parent(EntityId(entity), unless_none(parent)))
}

/// Records a key, in place of any at that frame. The first player to key an entity with no owner comes to own it.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_key(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    track: In<c_char>,
    frame: ks_frame,
    value: In<ks_value>,
    ease: In<ks_ease>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| {
        let pose = vec![(track.name("track")?, value.value("value")?)];
        player.set_pose(EntityId(entity), frame, pose, ease.ease())
    })
}

/// Records keys on several tracks at one frame, as one edit.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_pose(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    frame: ks_frame,
    tracks: In<ks_track_value>,
    count: usize,
    ease: In<ks_ease>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit_with(player, out_edit, |session, player| {
        session.inner.limits().check_pose(count)?;
        let pose =
            ks_track_value::read_all(tracks.list(count, "tracks")?, &mut session.pose_tracks.borrow_mut())?;
        player.set_pose(EntityId(entity), frame, pose, ease.ease())
    })
}

/// Sets a track's blend, which starts as linear.
#[unsafe(no_mangle)]
pub extern "C" fn ks_player_set_track(
    session: Handle<ks_session>,
    player: In<c_char>,
    entity: ks_entity,
    track: In<c_char>,
    blend: Choice<ks_blend>,
    out_edit: Out<ks_request>,
) -> ks_status {
    session.submit(player, out_edit, |player| {
        player.set_track(EntityId(entity), track.name("track")?, blend.get("blend")?)
    })
}
