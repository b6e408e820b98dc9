//! Hides the places where Garry's Mod's C API differs from stock LuaJIT's, so that mlua needs no patch.

use std::ffi::{c_char, c_int, c_void};
use std::mem::{transmute, zeroed};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use mlua::lua_State;

use super::slot;

/// `lua_Debug`, whose size depends on `LUA_IDSIZE`.
#[repr(C)]
struct Debug<const IDSIZE: usize> {
    head: Head,
    short_src: [c_char; IDSIZE],
    frame: c_int,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Head {
    event: c_int,
    texts: [*const c_char; 4],
    numbers: [c_int; 4],
}

type Stock = Debug<60>;
type Game = Debug<128>;

const _: () = assert!(size_of::<Stock>() == size_of::<mlua::ffi::lua_Debug>());

type GetStack = unsafe extern "C-unwind" fn(*mut lua_State, c_int, *mut Game) -> c_int;
type GetInfo = unsafe extern "C-unwind" fn(*mut lua_State, *const c_char, *mut Game) -> c_int;
type TypeName = unsafe extern "C-unwind" fn(*mut lua_State, c_int, c_int) -> *const c_char;

/// The game's own functions.
static REAL: OnceLock<(GetStack, GetInfo, TypeName)> = OnceLock::new();

/// Puts the adapters in front of the game's functions, which the slots hold.
pub fn adapt() {
    let swap = |slot: &AtomicPtr<c_void>, adapter| slot.swap(adapter, Ordering::Relaxed);
    // SAFETY: each slot was filled from the game's library, where the function has this signature.
    REAL.get_or_init(|| unsafe {
        (
            transmute::<*mut c_void, GetStack>(swap(&slot::lua_getstack, get_stack as *mut c_void)),
            transmute::<*mut c_void, GetInfo>(swap(&slot::lua_getinfo, get_info as *mut c_void)),
            transmute::<*mut c_void, TypeName>(swap(&slot::lua_typename, type_name as *mut c_void)),
        )
    });
}

unsafe extern "C-unwind" fn get_stack(state: *mut lua_State, level: c_int, record: *mut Stock) -> c_int {
    // SAFETY: zeroes are a valid record, and the caller's is writable.
    unsafe {
        let mut wide: Game = zeroed();
        let found = REAL.wait().0(state, level, &raw mut wide);
        (*record).frame = wide.frame;
        found
    }
}

unsafe extern "C-unwind" fn get_info(
    state: *mut lua_State,
    what: *const c_char,
    record: *mut Stock,
) -> c_int {
    // SAFETY: mlua zeroes a record before it asks for it to be filled, so all of it can be read.
    unsafe {
        let record = &mut *record;
        let mut wide = Game { head: record.head, short_src: [0; _], frame: record.frame };
        wide.short_src[..60].copy_from_slice(&record.short_src);
        let valid = REAL.wait().1(state, what, &raw mut wide);
        record.head = wide.head;
        record.short_src[..59].copy_from_slice(&wide.short_src[..59]);
        record.short_src[59] = 0;
        valid
    }
}

/// The game takes a third argument, the index of a value to ask for its name.
unsafe extern "C-unwind" fn type_name(state: *mut lua_State, kind: c_int) -> *const c_char {
    // SAFETY: the index 0 names no value.
    unsafe { REAL.wait().2(state, kind, 0) }
}
