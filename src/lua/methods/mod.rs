//! Every call that a script can make, in tables of names and functions.

mod client;
mod edits;
mod files;
mod library;
mod player;
mod reads;
mod sampler;
mod server;
mod session;

use std::rc::Rc;

use mlua::{Lua, Table};

use super::Module;
use super::call::{Call, Reply};
use super::object::{Class, Object};
use super::trampoline::{Args, function};
use crate::Side;

type Methods<F> = &'static [(&'static str, F)];

/// Fills in the classes, and gives `ks` its functions.
pub fn define(lua: &Lua, module: &Rc<Module>, ks: &Table) -> mlua::Result<()> {
    for class in [Class::Server, Class::Client] {
        for methods in [session::METHODS, reads::METHODS] {
            add(lua, module, class, methods, |call, method| method(call))?;
        }
    }
    add(lua, module, Class::Server, server::METHODS, |call, method| method(call, call.session().server()?))?;
    add(lua, module, Class::Client, client::METHODS, |call, method| method(call, call.session().client()?))?;
    for methods in [player::METHODS, files::METHODS] {
        add(lua, module, Class::Player, methods, |call, method| {
            call.as_player(|player| method(call, player))
        })?;
    }
    add(lua, module, Class::Player, edits::EDITS, edits::edit)?;
    add(lua, module, Class::Player, edits::KEY_EDITS, edits::edit_keys)?;
    add(lua, module, Class::Sampler, sampler::METHODS, |call, method| {
        method(call, call.object.sampler.as_ref().expect("every object of this class has a sampler"))
    })?;
    for (name, side) in [("server", Side::Server), ("client", Side::Client)] {
        let shared = module.clone();
        let create = move |lua: &Lua, _, [options, ..]: Args| session::create(lua, &shared, side, options);
        ks.raw_set(name, function(lua, name, create)?)?;
    }
    let shared = module.clone();
    ks.raw_set("take_log", function(lua, "take_log", move |_, _, _| library::take_log(&shared))?)
}

/// Adds a table of methods to a class. `run` calls one of them with what that table's functions take.
fn add<F: Copy>(
    lua: &Lua,
    module: &Rc<Module>,
    class: Class,
    methods: Methods<F>,
    run: fn(&Call<'_>, F) -> Reply,
) -> mlua::Result<()> {
    methods.iter().try_for_each(|&(name, method)| {
        let shared = module.clone();
        let body = move |lua: &Lua, identity, [this, args @ ..]: Args| {
            run(&Call::new(lua, &shared, Object::open(this, identity, class, name)?, args), method)
        };
        module.classes[class as usize].raw_set(name, function(lua, name, body)?)
    })
}
