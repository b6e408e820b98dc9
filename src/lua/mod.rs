//! The Lua module, for `require` and for Garry's Mod.
#![allow(unsafe_code, reason = "this is the boundary with Lua's C API")]

mod args;
#[cfg_attr(
    not(all(any(target_arch = "x86", target_arch = "x86_64"), any(target_os = "linux", windows))),
    path = "symbols/linked.rs"
)]
mod symbols;
mod values;

use std::ffi::c_int;

use mlua::{Lua, Table, lua_State};

use self::symbols::Loader;
use self::values::Values;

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
pub unsafe extern "C-unwind" fn gmod13_close(_: *mut lua_State) -> c_int {
    0
}

unsafe fn open(state: *mut lua_State, loader: Loader) -> c_int {
    // SAFETY: this is the C function that `state` is calling, and it owns nothing.
    unsafe {
        match symbols::bind(loader) {
            Ok(()) => Lua::entrypoint1(state, move |lua| module(lua, loader)),
            Err(unbound) => unbound.raise(state),
        }
    }
}

fn module(lua: &Lua, loader: Loader) -> mlua::Result<Table> {
    let ks = lua.create_table()?;
    let to_float =
        lua.create_function(|_, number: mlua::Value| Ok(args::number(&number).map(|n| n as f32)))?;
    let vectors = lua.load(include_str!("prelude/vectors.lua")).set_name("=keystage");
    Values::new(lua, vectors.call((&ks, to_float, loader == Loader::Game))?)?;
    if loader == Loader::Game {
        lua.globals().raw_set("keystage", &ks)?;
    }
    Ok(ks)
}
