//! A player's history, rights and live state.

use super::{Methods, methods};
use crate::error::Result;
use crate::lua::call::{Call, Reply};
use crate::lua::records::event_keys;
use crate::session::{ClaimOp, Command};

pub const METHODS: Methods = methods![
    id undo redo history begin_step end_step grant revoke transfer request release set_defaults can select
    set_state set_presence set_playback subscribe events_between
];

fn id(call: &Call<'_>) -> Reply {
    match call.player() {
        Some(id) => call.reply(id),
        None => call.reply(call.session().read(|reader| Ok(reader.player(None)?.actor.id.clone()))?),
    }
}

fn undo(call: &Call<'_>) -> Reply {
    call.reply(call.submit(Command::Undo)?)
}

fn redo(call: &Call<'_>) -> Reply {
    call.reply(call.submit(Command::Redo)?)
}

fn history(call: &Call<'_>) -> Reply {
    let (undo, redo) = call.session().server(|server| server.history(call.player()))?;
    let [undo_label, redo_label] = call.session().server(|server| server.step_labels(call.player()))?;
    call.reply_all(&[undo.into(), redo.into(), undo_label.into(), redo_label.into()])
}

fn begin_step(call: &Call<'_>) -> Reply {
    let label = call.next("label")?;
    call.session().server(|server| server.set_step(call.player(), Some(label)))?;
    call.reply(true)
}

fn end_step(call: &Call<'_>) -> Reply {
    call.session().server(|server| server.set_step(call.player(), None))?;
    call.reply(true)
}

/// For a call that takes an id, and then whatever `op` reads.
fn claim(call: &Call<'_>, op: impl FnOnce() -> Result<ClaimOp>) -> Reply {
    call.reply(call.submit(Command::Claim(call.next("id")?, op()?))?)
}

fn grant(call: &Call<'_>) -> Reply {
    claim(call, || Ok(ClaimOp::Grant(call.next("player_id")?, call.next("rights")?)))
}

fn revoke(call: &Call<'_>) -> Reply {
    claim(call, || call.next("player_id").map(ClaimOp::Revoke))
}

fn transfer(call: &Call<'_>) -> Reply {
    claim(call, || call.next("player_id").map(ClaimOp::Transfer))
}

fn request(call: &Call<'_>) -> Reply {
    claim(call, || Ok(ClaimOp::Request))
}

fn release(call: &Call<'_>) -> Reply {
    claim(call, || Ok(ClaimOp::Release))
}

fn set_defaults(call: &Call<'_>) -> Reply {
    call.reply(call.submit(Command::SetDefaults(call.next("defaults")?))?)
}

fn can(call: &Call<'_>) -> Reply {
    let (right, id) = (call.next("right")?, call.next("id")?);
    match call.session().read(|reader| reader.can(call.player(), right, id)) {
        Ok(()) => call.reply(true),
        Err(why) => call.reply_all(&[false.into(), why.message.into(), why.code.into()]),
    }
}

fn select(call: &Call<'_>) -> Reply {
    call.reply(call.submit(Command::Select(call.next("ids")?))?)
}

fn set_state(call: &Call<'_>) -> Reply {
    call.confirm(call.submit(Command::SetState(call.next("id")?, call.next("value")?)).map(drop))
}

fn set_presence(call: &Call<'_>) -> Reply {
    call.confirm(call.submit(Command::SetPresence(call.next("value")?)).map(drop))
}

fn set_playback(call: &Call<'_>) -> Reply {
    call.reply(call.submit(Command::SetPlayback(call.next("value")?))?)
}

fn subscribe(call: &Call<'_>) -> Reply {
    call.reply(call.submit(Command::Subscribe(call.next("id")?, call.next("on")?))?)
}

fn events_between(call: &Call<'_>) -> Reply {
    let (id, span, trust) = (call.next("id")?, (call.next("from")?, call.next("to")?), call.next("opts")?);
    call.reply(
        call.session().read(|reader| reader.events_for(call.player(), id, span, &trust).map(event_keys))?,
    )
}
