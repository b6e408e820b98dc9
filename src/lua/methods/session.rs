//! The life of a session, on either side.

use mlua::{Function, IntoLuaMulti, Lua, Table};

use super::Methods;
use crate::binding::AnySession;
use crate::lua::Module;
use crate::lua::args::type_name;
use crate::lua::call::{Call, Reply};
use crate::lua::object::{Object, Slot};
use crate::lua::tables::{file_name, session_options};
use crate::{EventKind, Result, SaveName, Side, ensure, error};

pub const METHODS: Methods<fn(&Call<'_>) -> Reply> = &[
    ("tick", |call| {
        let outcome = call.session().tick(call.next("now")?, &mut call.script());
        call.object.release_strings()?;
        call.confirm(raise_callback_errors(call).and(outcome))
    }),
    ("close", |call| {
        call.session().close(&mut call.script()).and(call.object.release_strings())?;
        call.confirm(raise_callback_errors(call))
    }),
    ("stats", |call| call.reply(call.session().stats()?)),
    ("configure", |call| {
        call.confirm(call.session().configure(&session_options(&call.next("options")?, None)?))
    }),
    ("on", |call| replace_listeners(call, call.next("event")?, None, Some(call.next("fn")?))),
    ("off", |call| replace_listeners(call, call.next("event")?, Some(call.next("fn")?), None)),
    ("cancel", |call| call.confirm(call.session().cancel(call.next("stream")?))),
    ("accept_files", |call| {
        let fields = call.arg("opts").fields(&["folder", "max_bytes"])?;
        call.confirm(
            call.session().accept_files(&file_name(&fields.arg("folder"))?, fields.get("max_bytes")?),
        )
    }),
    ("refuse_files", |call| call.confirm(call.session().refuse_files())),
    ("save_name", |call| call.reply(call.next::<SaveName>("name")?.identity())),
];

pub fn create(lua: &Lua, module: &Module, side: Side, given: mlua::Value) -> Reply {
    let given = match given {
        mlua::Nil => lua.create_table()?,
        mlua::Value::Table(table) => table,
        other => return Err(error!(Misuse, "options must be a table, got {}", type_name(&other))),
    };
    let send: mlua::Value = given.raw_get("send")?;
    let is_valid = send.is_function() || (send.is_nil() && side == Side::Server);
    ensure!(is_valid, Misuse, "send must be a function, got {}", type_name(&send));
    let session = AnySession::new(side, &session_options(&given, Some("send"))?)?;
    EventKind::ALL.into_iter().try_for_each(|kind| session.listen(kind, false))?;
    Ok(Object::create(lua, module, session, send.as_function().cloned())?.into_lua_multi(lua)?)
}

/// Raises the errors of callbacks that no listener heard. Only the outermost call does, since an error raised
/// inside a callback would be caught again.
fn raise_callback_errors(call: &Call<'_>) -> Result<()> {
    if call.session().is_in_callback() { Ok(()) } else { call.object.handle.errors.borrow_mut().take() }
}

/// Makes a new list of listeners, since the old one may be being called.
fn replace_listeners(
    call: &Call<'_>,
    kind: EventKind,
    removed: Option<Function>,
    added: Option<Function>,
) -> Reply {
    let (old, new): (Option<Table>, _) = (call.object.get(Slot::Listeners(kind))?, call.lua.create_table()?);
    for listener in old.iter().flat_map(Table::sequence_values).chain(added.map(Ok)) {
        let listener: Function = listener?;
        if Some(&listener) != removed.as_ref() {
            new.raw_push(listener)?;
        }
    }
    let new = (new.raw_len() > 0).then_some(new);
    call.object.set(Slot::Listeners(kind), new.as_ref())?;
    call.confirm(call.session().listen(kind, new.is_some()))
}
