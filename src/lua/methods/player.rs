//! A player's history, rights and live state.

use super::{Methods, edits};
use crate::lua::call::{Call, Reply};
use crate::lua::records::{deletions, event_keys};
use crate::{Player, UndoState};

pub type Method = fn(&Call<'_>, &mut Player<'_>) -> Reply;

pub const METHODS: Methods<Method> = &[
    ("id", |call, player| match &call.object.player {
        Some(id) => call.reply(id),
        None => call.reply(player.id()?),
    }),
    ("spawn", edits::spawn),
    ("batch", edits::batch),
    ("undo", |call, player| call.reply(player.undo()?)),
    ("redo", |call, player| call.reply(player.redo()?)),
    ("history", |call, player| {
        let UndoState { undo, redo, undo_label, redo_label, .. } = player.history()?;
        call.reply_all(&[undo.into(), redo.into(), undo_label.into(), redo_label.into()])
    }),
    ("deletions", |call, player| call.reply(deletions(player.deletions()?))),
    ("take_back", |call, player| call.reply(player.take_back(call.next("number")?)?)),
    ("begin_step", |call, player| call.confirm(player.begin_step(call.name("label")?))),
    ("end_step", |call, player| call.confirm(player.end_step())),
    ("grant", |call, player| {
        call.reply(player.grant(call.next("id")?, call.name("player_id")?, call.next("rights")?)?)
    }),
    ("revoke", |call, player| call.reply(player.revoke(call.next("id")?, call.name("player_id")?)?)),
    ("transfer", |call, player| call.reply(player.transfer(call.next("id")?, call.name("player_id")?)?)),
    ("request", |call, player| call.reply(player.request(call.next("id")?)?)),
    ("release", |call, player| call.reply(player.release(call.next("id")?)?)),
    ("set_defaults", |call, player| call.reply(player.set_defaults(call.next("defaults")?)?)),
    ("can", |call, player| match player.can(call.next("right")?, call.next("id")?) {
        Ok(()) => call.reply(true),
        Err(why) => call.reply_all(&[false.into(), why.message.into(), why.code.into()]),
    }),
    ("select", |call, player| call.reply(player.select(call.next::<Vec<_>>("ids")?)?)),
    ("subscribe", |call, player| call.reply(player.subscribe(call.next("id")?, call.next("on")?)?)),
    ("set_state", |call, player| call.confirm(player.set_state(call.next("id")?, call.value("value")?))),
    ("teleport", |call, player| call.confirm(player.teleport(call.next("id")?, call.value("value")?))),
    ("request_authority", |call, player| call.reply(player.request_authority(call.next("id")?)?)),
    ("release_authority", |call, player| call.reply(player.release_authority(call.next("id")?)?)),
    ("set_presence", |call, player| call.confirm(player.set_presence(call.value("value")?))),
    ("set_playback", |call, player| call.reply(player.set_playback(call.value("value")?)?)),
    ("events_between", |call, _| {
        let (id, from, to) = (call.next("id")?, call.next("from")?, call.next("to")?);
        let (player, trust) = (call.object.player.as_deref(), call.next("opts")?);
        call.read(|reader| reader.events_for(player, id, from, to, &trust).map(event_keys))
    }),
];
