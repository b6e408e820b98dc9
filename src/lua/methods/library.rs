//! The calls that belong to no session.

use log::Level;

use crate::ffi::logger::backlog;
use crate::lua::Module;
use crate::lua::call::Reply;
use crate::lua::values::{Out, record};

pub fn take_log(module: &Module) -> Reply {
    let entries = backlog::take().into_iter().map(|(level, message)| {
        record! { level = if level == Level::Error { "error" } else { "warning" }, message }
    });
    module.values.write(&[Out::list(entries)], &mlua::Nil)
}
