//! A player's work on files. Each call's last argument is its `done`.

use super::{Methods, methods};
use crate::lua::call::{Call, Reply};
use crate::lua::tables;
use crate::session::{Command, FileOp};

pub const METHODS: Methods = methods![save load export import list_saves save_info delete_save share_save];

fn start(call: &Call<'_>, op: FileOp) -> Reply {
    let done = call.next("done")?;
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

fn delete_save(call: &Call<'_>) -> Reply {
    start(call, FileOp::Delete(call.next("name")?))
}

fn share_save(call: &Call<'_>) -> Reply {
    start(call, FileOp::Share(call.next("name")?, call.next("player")?, tables::share(&call.arg("rights"))?))
}
