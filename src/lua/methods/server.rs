//! What only a server does.

use mlua::{Function, LuaString};

use super::Methods;
use crate::lua::call::{Call, Reply};
use crate::lua::object::Slot;
use crate::lua::tables::{Point, file_name, send_options, stream_options};
use crate::{Name, PlayerId, Server};

pub const METHODS: Methods<fn(&Call<'_>, &Server) -> Reply> = &[
    ("add_player", |call, server| {
        let id: PlayerId = call.next("id")?;
        server.add_player(&id, call.next("opts")?)?;
        call.player_object(Some(id))
    }),
    ("set_player", |call, server| call.confirm(server.set_player(call.name("id")?, call.next("opts")?))),
    ("remove_player", |call, server| call.confirm(server.remove_player(call.name("id")?))),
    ("player", |call, _| {
        let id: PlayerId = call.next("id")?;
        call.session().read(|reader| reader.player(Some(&id)).map(drop))?;
        call.player_object(Some(id))
    }),
    ("host", |call, _| call.player_object(None)),
    ("receive", |call, server| {
        call.confirm(server.receive(call.name("id")?, &call.next::<LuaString>("bytes")?.as_bytes()))
    }),
    ("stream", |call, server| {
        let (targets, channel) = (call.arg("targets").one_or_more::<Name>()?, call.name("channel")?);
        let bytes = call.object.borrow_for_stream(&call.next("bytes")?)?;
        let options = stream_options(&call.arg("opts"), false)?;
        call.start(|| server.stream(targets, channel, bytes, options))
    }),
    ("send_file", |call, server| {
        let (targets, name) = (call.arg("targets").one_or_more::<Name>()?, file_name(&call.arg("name"))?);
        let options = send_options(&call.arg("opts"))?;
        call.start(|| server.send_file(targets, &name, options))
    }),
    ("hook", |call, server| {
        let (hook, answer): (_, Option<Function>) = (call.next("name")?, call.next("fn")?);
        call.object.set(Slot::Hook(hook), answer.as_ref())?;
        call.confirm(server.set_hook(hook, answer.is_some()))
    }),
    ("answer_join", |call, server| {
        let (id, allow) = (call.name("id")?, call.next("allow")?);
        let reason = call.next::<Option<LuaString>>("reason")?.map(|text| text.to_string_lossy());
        call.confirm(server.answer_join(id, allow, reason.as_deref()))
    }),
    ("set_authority", |call, server| {
        call.confirm(
            server.set_authority(call.next("id")?, call.next::<Option<PlayerId>>("player_id")?.as_deref()),
        )
    }),
    ("correct_state", |call, server| {
        call.confirm(server.correct_state(call.next("id")?, call.next("value")?))
    }),
    ("set_rooms", |call, server| {
        call.confirm(server.set_rooms(call.next("id")?, call.next::<Vec<Name>>("rooms")?))
    }),
    ("set_player_rooms", |call, server| {
        call.confirm(server.set_player_rooms(call.name("player_id")?, call.next::<Vec<Name>>("rooms")?))
    }),
    ("set_visible", |call, server| {
        call.confirm(server.set_visible(call.next("id")?, call.name("player_id")?, call.next("visible")?))
    }),
    ("set_interest", |call, server| {
        call.confirm(server.set_interest(call.name("player_id")?, call.next("sphere")?))
    }),
    ("set_location", |call, server| {
        let (id, location) = (call.next("id")?, call.next::<Option<Point>>("location")?);
        call.confirm(server.set_location(id, location.map(|Point(xyz)| xyz)))
    }),
    ("resync", |call, server| {
        call.confirm(server.resync(call.next::<Option<PlayerId>>("player_id")?.as_deref()))
    }),
    ("recover", |call, server| call.start(|| server.recover())),
    ("dismiss_recovery", |call, server| call.start(|| server.dismiss_recovery())),
];
