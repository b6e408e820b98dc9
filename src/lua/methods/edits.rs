//! A player's changes to entities and their keys, which are the calls that a batch can hold.

use mlua::{Function, Table};

use super::Methods;
use crate::lua::call::{Call, Reply};
use crate::lua::trampoline::rethrow;
use crate::{Error, KeyOp, Player, RequestId, Result, Tolerance, TrackChange, error};

type Edit = fn(&Call<'_>, &mut Player<'_>) -> Result<RequestId>;

/// Reads the arguments that follow an id and a selection.
type KeyEdit = fn(&Call<'_>) -> Result<KeyOp>;

pub const EDITS: Methods<Edit> = &[
    ("despawn", |call, player| {
        let (id, children) = (call.next("id")?, call.arg("opts").fields(&["children"])?.get("children")?);
        if children == Some(true) { player.despawn_subtree(id) } else { player.despawn(id) }
    }),
    ("rename", |call, player| player.rename(call.next("id")?, call.name("name")?)),
    ("set_props", |call, player| player.set_props(call.next("id")?, call.next("props")?)),
    ("set_parent", |call, player| player.set_parent(call.next("id")?, call.next("parent")?)),
    ("set_key", |call, player| {
        let (id, track, frame) = (call.next("id")?, call.name("track")?, call.next("frame")?);
        player.set_pose(id, frame, vec![(track, call.value("value")?)], call.next("ease")?)
    }),
    ("set_pose", |call, player| {
        player.set_pose(call.next("id")?, call.next("frame")?, call.arg("tracks").pose()?, call.next("ease")?)
    }),
    ("set_track", |call, player| {
        let (id, track) = (call.next("id")?, call.name("track")?);
        player.set_track(id, track, call.next::<TrackChange>("opts")?)
    }),
    ("set_rig", |call, player| player.set_rig(call.next("id")?, call.next("rig")?)),
    ("set_joints", |call, player| {
        let (id, frame, poses) = (call.next("id")?, call.next("frame")?, call.arg("poses"));
        poses.get::<Table>()?;
        player.set_joints(id, frame, poses.get()?, call.next("ease")?)
    }),
];

pub const KEY_EDITS: Methods<KeyEdit> = &[
    ("set_ease", |call| call.next("ease").map(KeyOp::SetEase)),
    ("move_keys", |call| call.next("opts").map(KeyOp::Move)),
    ("copy_keys", |call| call.next("opts").map(KeyOp::Copy)),
    ("delete_keys", |_| Ok(KeyOp::Delete)),
    ("reverse", |_| Ok(KeyOp::Reverse)),
    ("reduce", |call| {
        let fields = call.arg("opts").fields(&["error", "degrees", "reach"])?;
        let (error, degrees, reach) =
            (fields.arg("error").get()?, fields.get("degrees")?, fields.get("reach")?);
        Ok(KeyOp::Reduce(Tolerance { error, degrees, reach }))
    }),
    ("offset", |call| call.next("opts").map(KeyOp::Offset)),
    ("stretch", |call| {
        let fields = call.arg("opts").fields(&["scale", "origin"])?;
        Ok(KeyOp::Stretch { scale: fields.arg("scale").get()?, origin: fields.get("origin")? })
    }),
    ("smooth", |call| {
        let fields = call.arg("opts").fields(&["method", "passes"])?;
        let (method, passes) = (fields.get("method")?, fields.get("passes")?);
        Ok(KeyOp::Smooth { method: method.unwrap_or_default(), passes: passes.unwrap_or(1) })
    }),
];

/// A bad argument makes an open batch fail, just as an edit that the session refuses does.
pub fn edit(call: &Call<'_>, make: impl FnOnce(&Call<'_>, &mut Player<'_>) -> Result<RequestId>) -> Reply {
    call.reply(call.as_player(|player| make(call, player).inspect_err(|why| player.spoil_batch(why)))?)
}

pub fn edit_keys(call: &Call<'_>, read: KeyEdit) -> Reply {
    edit(call, |call, player| player.edit_keys(call.next("id")?, call.next("selection")?, read(call)?))
}

pub fn spawn(call: &Call<'_>, player: &mut Player<'_>) -> Reply {
    let spawn = call.next("opts").inspect_err(|why| player.spoil_batch(why))?;
    let (id, edit) = player.spawn_with(spawn)?;
    call.reply_all(&[id.into(), edit.into()])
}

pub fn batch(call: &Call<'_>, player: &mut Player<'_>) -> Reply {
    let body: Function = call.next("fn")?;
    player.begin_batch()?;
    // Lua's own `pcall` keeps the error as it was raised, whatever its type.
    let ran = call.module.pcall.call((body, &call.object.table)).map_err(Error::from);
    if !matches!(ran, Ok((true, _))) {
        player.spoil_batch(&error!(Cancelled, "a batch's function raised an error"));
    }
    let edit = player.end_batch();
    match ran? {
        (true, _) => call.reply(edit?),
        (false, raised) => Ok(rethrow(raised)),
    }
}
