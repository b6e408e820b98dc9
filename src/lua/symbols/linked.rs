//! On a platform that has no jump table, the system's loader resolves `lua_*` and nothing is left to bind.

use std::ffi::c_int;

use mlua::lua_State;

/// How the module is being loaded.
#[derive(Clone, Copy, PartialEq)]
pub enum Loader {
    Require,
    Game,
}

pub enum Unbound {}

pub fn bind(_: Loader) -> Result<(), &'static Unbound> {
    crate::ffi::pin::ourselves();
    Ok(())
}

impl Unbound {
    pub unsafe fn raise(&self, _: *mut lua_State) -> c_int {
        match *self {}
    }
}
