//! What either session can be asked.
//!
//! `into` may be anything, so that the last result can always be passed back.

use std::borrow::Cow;
use std::cell::RefCell;

use mlua::IntoLuaMulti;

use super::Methods;
use crate::lua::call::{Call, Reply};
use crate::lua::object::Sampler;
use crate::lua::values::Out;
use crate::lua::{records, tables};
use crate::{Key, PlayerId};

pub const METHODS: Methods<fn(&Call<'_>) -> Reply> = &[
    ("digest", |call| call.read(|reader| Ok(reader.digest().into()))),
    ("entities", |call| {
        let filter = call.next("filter")?;
        call.read(|reader| Ok(reader.entities(&filter).into()))
    }),
    ("find", |call| {
        let name = call.name("name")?;
        call.read(|reader| Ok(reader.find(name).into()))
    }),
    ("entity", |call| {
        let id = call.next("id")?;
        let with_joints = call.arg("options").fields(&["joints"])?.get("joints")?.unwrap_or(true);
        call.read(|reader| reader.entity(id).map(|view| records::entity(&view, with_joints)))
    }),
    ("keys", |call| {
        let (id, filter) = (call.next("id")?, call.next("filter")?);
        call.read(|reader| reader.keys(id, &filter).map(records::keys))
    }),
    ("get_key", |call| {
        let (id, track, frame) = (call.next("id")?, call.name("track")?, call.next("frame")?);
        let key = call.session().read(|reader| Ok(reader.key(id, &track, frame)?.map(Cow::into_owned)))?;
        let Some(Key { value, ease_in, ease_out, author, .. }) = key else { return call.reply(Out::Nil) };
        call.refill(&[value.into(), ease_in.into(), ease_out.into(), author.into()])
    }),
    ("sample", |call| {
        let (id, track, frame) = (call.next("id")?, call.name("track")?, call.next("frame")?);
        call.refill(&[call.session().sample(id, &track, frame)?.into()])
    }),
    ("sample_all", |call| {
        let (id, frame) = (call.next("id")?, call.next("frame")?);
        let values = call.session().read(|reader| {
            Ok(reader.sample_all(id, frame)?.map(|(track, value)| (track.clone(), value)).collect())
        })?;
        call.refill(&[Out::Values(values)])
    }),
    ("sample_pose", |call| {
        let (id, frame) = (call.next("id")?, call.next("frame")?);
        let space = tables::space(&call.arg("options"))?;
        call.refill(&[call.session().read(|reader| records::poses(reader.sample_pose(id, frame, space)?))?])
    }),
    ("sampler", |call| {
        let entity = call.next("id")?;
        let sparse = call.arg("options").fields(&["sparse"])?.get("sparse")?.unwrap_or_default();
        let sampler = Sampler { entity, sparse, kept: RefCell::default() };
        Ok(call.object.sampler_object(call.lua, call.module, sampler)?.into_lua_multi(call.lua)?)
    }),
    ("neighbors", |call| {
        let (id, track, frame) = (call.next("id")?, call.name("track")?, call.next("frame")?);
        let found = call.session().read(|reader| {
            let near = reader.neighbor_frames(id, &track, frame)?;
            Ok(near.map(|near| [near.previous.into(), near.next.into(), near.fraction.into()]))
        })?;
        found.map_or_else(|| call.reply(Out::Nil), |found| call.reply_all(&found))
    }),
    ("events_between", |call| {
        let (id, from, to) = (call.next("id")?, call.next("from")?, call.next("to")?);
        call.read(|reader| reader.events_between(id, from, to).map(records::event_keys))
    }),
    ("get_state", |call| {
        let id = call.next("id")?;
        call.refill(&[call.session().read(|reader| reader.state(id).map(Out::from))?])
    }),
    ("sample_state", |call| {
        let id = call.next("id")?;
        call.refill(&[call.session().read(|reader| reader.sample_state(id))?.into()])
    }),
    ("sample_presence", |call| {
        let player: PlayerId = call.next("player_id")?;
        call.refill(&[call.session().read(|reader| Ok(reader.sample_presence(&player)))?.into()])
    }),
    ("presence", |call| {
        let player: PlayerId = call.next("player_id")?;
        call.refill(&[call.session().read(|reader| Ok(reader.presence(&player).into()))?])
    }),
    ("playback", |call| {
        let found = call
            .session()
            .read(|reader| Ok(reader.playback().map(|(value, by)| [value.into(), by.into()])))?;
        found.map_or_else(|| call.reply(Out::Nil), |found| call.refill(&found))
    }),
    ("time", |call| call.reply(call.session().time()?)),
    ("playhead", |call| call.reply(call.session().playhead()?)),
    ("players", |call| call.read(|reader| Ok(Out::list(reader.players().map(|player| player.id))))),
    ("player_info", |call| {
        let id: PlayerId = call.next("id")?;
        call.read(|reader| reader.player(Some(&id)).map(Out::from))
    }),
];
