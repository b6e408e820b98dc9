//! What either session can be asked. Each call copies what it needs out of the session before it makes a Lua
//! object, because making one may run a finalizer that calls the session.

use mlua::{Nil, Table};

use super::{Methods, methods};
use crate::block::Key;
use crate::error::Result;
use crate::lua::call::{Call, Reply};
use crate::lua::records::{self, list, record};
use crate::name::{EntityId, Name, PlayerId};
use crate::session::{EntityView, Reader};

pub const METHODS: Methods = methods![
    digest entities find entity keys get_key sample neighbors events_between
    get_state presence playback players player_info
];

fn digest(call: &Call<'_>) -> Reply {
    call.reply(call.session().read(|reader| Ok(reader.digest()))?.to_string())
}

fn entities(call: &Call<'_>) -> Reply {
    let filter = call.next("filter")?;
    call.reply(call.session().read(|reader| Ok(reader.entities(&filter)))?)
}

fn find(call: &Call<'_>) -> Reply {
    let name = call.next("name")?;
    call.reply(call.session().read(|reader| Ok(reader.find(&name)))?)
}

fn entity(call: &Call<'_>) -> Reply {
    let (lua, id): (_, EntityId) = (call.lua, call.next("id")?);
    let (entity, claim, parent, authority) = call.session().read(|reader| {
        let EntityView { entity, claim, parent, authority } = reader.entity(id)?;
        Ok((entity.clone(), claim.clone(), parent, authority.cloned()))
    })?;
    let tracks = entity.tracks().iter();
    let spans = tracks.clone().filter_map(|(_, track)| track.keys.span());
    let grants = lua.create_table()?;
    for (player, grant) in &claim.grants {
        grants.raw_set(player, records::grant(lua, grant)?)?;
    }
    call.reply(record!(lua;
        id,
        name = &entity.name,
        owner = claim.owner,
        epoch = claim.epoch,
        authority,
        parent,
        props = call.value(entity.props.as_ref(), &Nil)?,
        tracks = lua.create_table_from(tracks.clone().map(|(name, track)| (name, track.keys.len())))?,
        blends = lua.create_table_from(tracks.map(|(name, track)| (name, track.blend)))?,
        grants,
        rooms = claim.rooms,
        from = spans.clone().map(|(from, _)| from).min(),
        to = spans.map(|(_, to)| to).max(),
    ))
}

fn keys(call: &Call<'_>) -> Reply {
    let (id, filter) = (call.next("id")?, call.next("filter")?);
    let keys = copy_keys(call, |reader| reader.keys(id, &filter))?;
    call.reply(list(call.lua, keys, |(track, Key { frame, ease_in, ease_out, author, .. })| {
        Ok(record!(call.lua; frame, track, ease_in, ease_out, author))
    })?)
}

fn get_key(call: &Call<'_>) -> Reply {
    let (id, track): (_, Name) = (call.next("id")?, call.next("track")?);
    let (frame, into) = (call.next("frame")?, into(call)?);
    match call.session().read(|reader| Ok(reader.key(id, &track, frame)?.cloned()))? {
        Some(key) => {
            call.reply((call.value(Some(&key.value), &into)?, key.ease_in, key.ease_out, key.author))
        }
        None => call.reply(Nil),
    }
}

fn sample(call: &Call<'_>) -> Reply {
    let (id, track): (_, Name) = (call.next("id")?, call.next("track")?);
    let (frame, into) = (call.next("frame")?, into(call)?);
    let value = call.session().read(|reader| reader.sample(id, &track, frame))?;
    call.reply(call.value(value.as_ref(), &into)?)
}

fn neighbors(call: &Call<'_>) -> Reply {
    let (id, track, frame): (_, Name, _) = (call.next("id")?, call.next("track")?, call.next("frame")?);
    let found = call.session().read(|reader| {
        Ok(reader
            .neighbors(id, &track, frame)?
            .map(|near| (near.previous.frame, near.next.frame, near.fraction)))
    })?;
    found.map_or_else(|| call.reply(Nil), |found| call.reply(found))
}

fn events_between(call: &Call<'_>) -> Reply {
    let (id, from, to) = (call.next("id")?, call.next("from")?, call.next("to")?);
    call.reply(event_keys(call, |reader| reader.events_between(id, from, to))?)
}

fn get_state(call: &Call<'_>) -> Reply {
    let (id, into) = (call.next("id")?, into(call)?);
    let state = call.session().read(|reader| Ok(reader.state(id)?.cloned()))?;
    call.reply(call.value(state.as_ref(), &into)?)
}

fn presence(call: &Call<'_>) -> Reply {
    let (player, into) = (call.next("player_id")?, into(call)?);
    let presence = call.session().read(|reader| Ok(reader.presence(&player).cloned()))?;
    call.reply(call.value(presence.as_ref(), &into)?)
}

fn playback(call: &Call<'_>) -> Reply {
    let into = into(call)?;
    match call
        .session()
        .read(|reader| Ok(reader.playback().map(|(value, by)| (value.clone(), by.clone()))))?
    {
        Some((value, player)) => call.reply((call.value(Some(&value), &into)?, player)),
        None => call.reply(Nil),
    }
}

fn players(call: &Call<'_>) -> Reply {
    let ids = |reader: Reader<'_>| Ok(reader.players().map(|profile| profile.actor.id.clone()).collect());
    call.reply(call.session().read::<Vec<_>>(ids)?)
}

fn player_info(call: &Call<'_>) -> Reply {
    let id: PlayerId = call.next("id")?;
    let profile = call.session().read(|reader| reader.player(Some(&id)).cloned())?;
    call.reply(record!(call.lua;
        id,
        name = profile.actor.name,
        role = profile.actor.role,
        linked = profile.linked,
        lite = profile.lite,
        selection = profile.selection.to_vec(),
    ))
}

/// Any value will do, so that the last result can always be passed back. What does not fit is passed over.
fn into(call: &Call<'_>) -> Result<mlua::Value> {
    call.next("into")
}

type Found<'a> = Result<Vec<(&'a Name, &'a Key)>>;

fn copy_keys(call: &Call<'_>, find: impl FnOnce(Reader<'_>) -> Found<'_>) -> Result<Vec<(Name, Key)>> {
    call.session().read(|reader| {
        Ok(find(reader)?.into_iter().map(|(track, key)| (track.clone(), key.clone())).collect())
    })
}

pub fn event_keys(call: &Call<'_>, find: impl FnOnce(Reader<'_>) -> Found<'_>) -> Result<Table> {
    Ok(list(call.lua, copy_keys(call, find)?, |(track, Key { frame, value, author, .. })| {
        Ok(record!(call.lua; frame, track, value = call.module.values.write(&value, &Nil)?, author))
    })?)
}
