//! A player's work on files. Each call's last argument is its `done`.

use mlua::{Function, LuaString};

use super::{Methods, methods};
use crate::error::{Code, Error, Result};
use crate::lua::args::Arg;
use crate::lua::call::{Call, Reply};
use crate::lua::tables;
use crate::name::Name;
use crate::session::{Command, FileOp};

pub const METHODS: Methods = methods![
    save load export import list_saves save_info delete_save share_save versions load_version mark_version
];

fn start(call: &Call<'_>, op: FileOp) -> Reply {
    submit(call, op, call.next("done")?)
}

fn submit(call: &Call<'_>, op: FileOp, done: Option<Function>) -> Reply {
    call.promise(call.submit(Command::File(Box::new(op)))?, done)
}

fn save(call: &Call<'_>) -> Reply {
    start(call, FileOp::Save(call.next("name")?, call.next("opts")?))
}

fn load(call: &Call<'_>) -> Reply {
    start(call, FileOp::Load(call.next("name")?, call.next("opts")?))
}

fn export(call: &Call<'_>) -> Reply {
    start(call, FileOp::Export(call.next("opts")?))
}

fn import(call: &Call<'_>) -> Reply {
    start(call, FileOp::Import(call.file_bytes()?, call.next("opts")?))
}

fn list_saves(call: &Call<'_>) -> Reply {
    let folder = call.arg("folder");
    let is_top = folder.value.as_string().is_some_and(|name| name == "");
    start(call, FileOp::List(if is_top { None } else { folder.get()? }))
}

fn save_info(call: &Call<'_>) -> Reply {
    start(call, FileOp::Info(call.next("name")?))
}

/// `opts` may be left out, with `done` in its place.
fn delete_save(call: &Call<'_>) -> Reply {
    let (name, opts) = (call.next("name")?, call.arg("opts"));
    if let Some(done) = opts.value.as_function() {
        return submit(call, FileOp::Delete(name), Some(done.clone()));
    }
    let purge = opts.fields(&["purge"])?.get("purge")?.unwrap_or_default();
    start(call, if purge { FileOp::Purge(name) } else { FileOp::Delete(name) })
}

fn versions(call: &Call<'_>) -> Reply {
    start(call, FileOp::Versions(call.next("opts")?))
}

fn load_version(call: &Call<'_>) -> Reply {
    start(call, FileOp::LoadVersion(call.next("version")?, call.next("opts")?))
}

fn mark_version(call: &Call<'_>) -> Reply {
    start(call, FileOp::MarkVersion(label(&call.arg("label"))?))
}

/// Players type these, so a bad one is refused rather than raised.
fn label(arg: &Arg<'_>) -> Result<Name> {
    arg.get::<LuaString>()?;
    arg.get().map_err(|misuse| Error::new(Code::BadName, misuse.message))
}

fn share_save(call: &Call<'_>) -> Reply {
    start(call, FileOp::Share(call.next("name")?, call.next("player")?, tables::share(&call.arg("rights"))?))
}
