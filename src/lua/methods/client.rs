//! What only a client does.

use mlua::LuaString;

use super::Methods;
use crate::lua::call::{Call, Reply};
use crate::lua::tables::{file_name, send_options, stream_options};
use crate::{Client, SaveName};

pub const METHODS: Methods<fn(&Call<'_>, &Client) -> Reply> = &[
    ("player", |call, _| call.player_object(None)),
    ("state", |call, client| call.reply(client.state().as_str())),
    ("receive", |call, client| call.confirm(client.receive(&call.next::<LuaString>("bytes")?.as_bytes()))),
    ("stream", |call, client| {
        let (channel, bytes) = (call.name("channel")?, call.object.borrow_for_stream(&call.next("bytes")?)?);
        let options = stream_options(&call.arg("opts"), true)?;
        call.start(|| client.stream(channel, bytes, options))
    }),
    ("send_file", |call, client| {
        let (name, options) = (file_name(&call.arg("name"))?, send_options(&call.arg("opts"))?);
        call.start(|| client.send_file(&name, options))
    }),
    ("resync", |call, client| {
        call.confirm(client.resync(call.arg("opts").fields(&["accept"])?.get("accept")?.unwrap_or_default()))
    }),
    ("save_local", |call, client| {
        let (name, options) = (call.next::<SaveName>("name")?, call.next("opts")?);
        call.start(|| client.save_local(name.as_str(), options))
    }),
];
