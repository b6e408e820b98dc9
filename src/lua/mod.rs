//! The Lua module, for `require` and for Garry's Mod.
//!
//! `methods/` has one function for each call. It takes its arguments through `args` and `tables`, asks the
//! [`Session`](crate::host::Session), and gives its results through `records`. `script` is the way back in.
#![allow(unsafe_code, reason = "this is the boundary with Lua's C API")]

mod args;
mod call;
mod methods;
mod object;
mod records;
mod script;
#[cfg_attr(
    not(all(any(target_arch = "x86", target_arch = "x86_64"), any(target_os = "linux", windows))),
    path = "symbols/linked.rs"
)]
mod symbols;
mod tables;
mod values;

use std::ffi::c_int;
use std::rc::Rc;

use mlua::{Function, Lua, Table, lua_State};

use self::symbols::Loader;
use self::values::Values;

/// What every call in one Lua state shares.
struct Module {
    realm: object::Realm,
    values: Values,
    pcall: Function,
    /// The methods of each [`object::Class`].
    classes: [Table; 3],
}

/// What `require("keystage")` calls.
///
/// # Safety
/// Only Lua may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn luaopen_keystage(state: *mut lua_State) -> c_int {
    // SAFETY: Lua is calling.
    unsafe { open(state, Loader::Require) }
}

/// What Garry's Mod's `require` calls. It drops the result, so the module is also the global `keystage`.
///
/// # Safety
/// Only the game may call this.
#[cfg(not(feature = "lua54"))]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gmod13_open(state: *mut lua_State) -> c_int {
    // SAFETY: Lua is calling.
    unsafe { open(state, Loader::Game) }
}

/// What Garry's Mod calls before it unloads the module.
///
/// # Safety
/// Only the game may call this.
#[cfg(not(feature = "lua54"))]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gmod13_close(state: *mut lua_State) -> c_int {
    // The state may be closing, with mlua's part of it gone, so only its registry's address is used.
    if symbols::bind(Loader::Game).is_ok() {
        // SAFETY: the game is calling, and every state has a registry.
        let realm = unsafe { mlua::ffi::lua_topointer(state, mlua::ffi::LUA_REGISTRYINDEX) };
        _ = crate::host::catch(|| object::close_all(realm));
    }
    0
}

unsafe fn open(state: *mut lua_State, loader: Loader) -> c_int {
    // SAFETY: this is the C function that `state` is calling, and it owns nothing.
    unsafe {
        match symbols::bind(loader) {
            Ok(()) => {
                let realm = mlua::ffi::lua_topointer(state, mlua::ffi::LUA_REGISTRYINDEX);
                Lua::entrypoint1(state, move |lua| module(lua, loader, realm))
            }
            Err(unbound) => unbound.raise(state),
        }
    }
}

fn module(lua: &Lua, loader: Loader, realm: object::Realm) -> mlua::Result<Table> {
    let ks = lua.create_table()?;
    let to_float =
        lua.create_function(|_, number: mlua::Value| Ok(args::number(&number).map(|n| n as f32)))?;
    let vectors = lua.load(include_str!("prelude/vectors.lua")).set_name("=keystage");
    let module = Rc::new(Module {
        realm,
        values: Values::new(lua, vectors.call((&ks, to_float, loader == Loader::Game))?)?,
        pcall: lua.globals().get("pcall")?,
        classes: [lua.create_table()?, lua.create_table()?, lua.create_table()?],
    });
    methods::define(lua, &module, &ks)?;
    ks.raw_set("later", script::LATER)?;
    ks.raw_set("version", env!("CARGO_PKG_VERSION"))?;
    if loader == Loader::Game {
        lua.globals().raw_set("keystage", &ks)?;
    }
    Ok(ks)
}
