//! The Lua module, for `require` and for Garry's Mod.
//!
//! `methods/` has one function for each call. It reads its arguments through `args` and `tables`, calls the public
//! API, and gives its results through `records`. `script` runs the script's callbacks.
#![allow(unsafe_code, reason = "this is the boundary with Lua's C API")]

mod answers;
mod args;
mod borrowed;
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
mod trampoline;
mod values;

use std::rc::Rc;

use mlua::{Function, IntoLuaMulti, Lua, Table, lua_State};

use self::symbols::Loader;
use self::trampoline::Count;
use self::values::Values;

/// What every call in one Lua state shares.
struct Module {
    state_id: object::StateId,
    values: Values,
    pcall: Function,
    /// The methods of each [`object::Class`].
    classes: [Table; 4],
}

/// This runs as the state closes. Lua never finalizes an object that a finalizer makes during the close, so that
/// session's workers would otherwise go on reading strings that have been freed.
impl Drop for Module {
    fn drop(&mut self) {
        object::end_borrow_scopes(self.state_id);
    }
}

/// What `require("keystage")` calls.
///
/// # Safety
/// Only Lua may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn luaopen_keystage(state: *mut lua_State) -> Count {
    // SAFETY: Lua is calling, and this frame owns nothing.
    unsafe { open(state, Loader::Require) }
}

/// What Garry's Mod's `require` calls. It drops the result, so the module is also the global `keystage`.
///
/// # Safety
/// Only the game may call this.
#[cfg(not(feature = "lua54"))]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gmod13_open(state: *mut lua_State) -> Count {
    // SAFETY: the game's Lua is calling, and this frame owns nothing.
    unsafe { open(state, Loader::Game) }
}

/// What Garry's Mod calls before it unloads the module.
///
/// # Safety
/// Only the game may call this.
#[cfg(not(feature = "lua54"))]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gmod13_close(state: *mut lua_State) -> Count {
    // The state may be closing, with mlua's part of it gone, so only its registry's address is used.
    if symbols::bind(Loader::Game).is_ok() {
        // SAFETY: the game is calling, and every state has a registry.
        let state_id = unsafe { mlua::ffi::lua_topointer(state, mlua::ffi::LUA_REGISTRYINDEX) };
        _ = crate::binding::catch(|| object::close_all(state_id));
    }
    0
}

/// # Safety
/// `state` is calling a C function of ours that owns nothing, since an error may leave it without unwinding.
unsafe fn open(state: *mut lua_State, loader: Loader) -> Count {
    crate::ffi::logger::install();
    // SAFETY: neither this frame nor the caller's owns anything, and the table is used only once it is bound.
    let results = unsafe {
        match symbols::bind(loader) {
            Ok(()) => {
                let state_id = mlua::ffi::lua_topointer(state, mlua::ffi::LUA_REGISTRYINDEX);
                Lua::entrypoint1(state, move |lua| module(lua, loader, state_id))
            }
            Err(unbound) => unbound.raise(state),
        }
    };
    results as Count
}

fn module(lua: &Lua, loader: Loader, state_id: object::StateId) -> mlua::Result<Table> {
    let ks = lua.create_table()?;
    let to_float = trampoline::function(lua, "to_float", |lua, _, [number, ..]| {
        Ok(args::number(&number).map(|number| number as f32).into_lua_multi(lua)?)
    })?;
    let vectors = lua.load(include_str!("prelude/vectors.lua")).set_name("=keystage");
    let module = Rc::new(Module {
        state_id,
        values: Values::new(lua, vectors.call((&ks, to_float, loader == Loader::Game))?)?,
        pcall: lua.globals().get("pcall")?,
        classes: [lua.create_table()?, lua.create_table()?, lua.create_table()?, lua.create_table()?],
    });
    trampoline::prepare(lua)?;
    methods::define(lua, &module, &ks)?;
    ks.raw_set("later", script::LATER)?;
    ks.raw_set("version", env!("CARGO_PKG_VERSION"))?;
    if loader == Loader::Game {
        lua.globals().raw_set("keystage", &ks)?;
    }
    Ok(ks)
}
