//! Binds the Lua C API at run time, so that the library imports none of it.
//!
//! Each `lua_*` function is defined here as a hidden jump through a slot, and [`bind`] fills the slots from
//! the Lua that is loading us. One file then serves `require`, Garry's Mod, whose Lua is not globally
//! visible, and programs with no Lua at all.

#[cfg(not(feature = "lua54"))]
mod game;
mod library;
mod list;

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use mlua::lua_State;

use self::library::Library;

const VERSION: &str = if cfg!(feature = "lua54") { "Lua 5.4" } else { "LuaJIT and Lua 5.1" };

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
macro_rules! jump {
    ($name:expr) => {
        concat!(".globl ", $name, "\n.hidden ", $name, "\n", $name, ": jmp *{slot}(%rip)")
    };
}

// i686 has no addressing relative to the instruction pointer. No argument travels in %eax.
#[cfg(all(target_arch = "x86", target_os = "linux"))]
macro_rules! jump {
    ($name:expr) => {
        concat!(
            ".globl ",
            $name,
            "\n.hidden ",
            $name,
            "\n",
            $name,
            ": call 2f\n2: pop %eax\njmp *({slot}-2b)(%eax)"
        )
    };
}

#[cfg(all(target_arch = "x86_64", windows))]
macro_rules! jump {
    ($name:expr) => {
        concat!(".globl ", $name, "\n", $name, ": jmp *{slot}(%rip)")
    };
}

#[cfg(all(target_arch = "x86", windows))]
macro_rules! jump {
    ($name:expr) => {
        concat!(".globl _", $name, "\n_", $name, ": jmp *{slot}")
    };
}

macro_rules! define {
    (needed: $($needed:ident)*; unused: $($unused:ident)*;) => {
        #[expect(non_upper_case_globals, reason = "each slot has its function's name")]
        mod slot {
            use super::{AtomicPtr, c_void, unbound};

            $(pub static $needed: AtomicPtr<c_void> = AtomicPtr::new(unbound as *mut c_void);)*
            pub static UNUSED: AtomicPtr<c_void> = AtomicPtr::new(unbound as *mut c_void);
        }

        static SLOTS: &[(&str, &AtomicPtr<c_void>)] = &[$((stringify!($needed), &slot::$needed)),*];

        // Jumps rather than wrappers, since some of the functions are variadic.
        $(std::arch::global_asm!(jump!(stringify!($needed)), slot = sym slot::$needed, options(att_syntax));)*
        $(std::arch::global_asm!(jump!(stringify!($unused)), slot = sym slot::UNUSED, options(att_syntax));)*
    };
}

list::with_symbols!(define);

extern "C" fn unbound() {
    log::error!("a Lua function was called that is not bound");
    std::process::abort();
}

/// How the module is being loaded.
#[derive(Clone, Copy, PartialEq)]
pub enum Loader {
    Require,
    Game,
}

/// Why the module cannot run in this process.
pub struct Unbound {
    message: CString,
    library: Option<Library>,
}

/// Fills the table, once for the process. No other Lua call may come before this succeeds.
pub fn bind(loader: Loader) -> Result<(), &'static Unbound> {
    static OUTCOME: OnceLock<Result<(), Unbound>> = OnceLock::new();
    OUTCOME.get_or_init(|| fill(loader)).as_ref().copied()
}

fn fill(loader: Loader) -> Result<(), Unbound> {
    crate::ffi::pin::ourselves();
    let (library, is_game) = match (loader, Library::of_process(), Library::of_game()) {
        (Loader::Require, Some(library), _) | (Loader::Game, Some(library), None) => (library, false),
        (_, _, Some(library)) => (library, true),
        (_, None, None) => return Err(Unbound::new(None, "the process exports no Lua C API")),
    };
    for (name, slot) in SLOTS {
        let Some(address) = library.symbol(name) else {
            return Err(Unbound::new(Some(library), &format!("the host's Lua has no {name}")));
        };
        slot.store(address.as_ptr(), Ordering::Relaxed);
    }
    if is_game {
        #[cfg(not(feature = "lua54"))]
        game::adapt();
    }
    Ok(())
}

impl Unbound {
    fn new(library: Option<Library>, cause: &str) -> Self {
        let message = format!("keystage cannot load: {cause} (this build is for {VERSION})");
        Self { message: CString::new(message).expect("the message has no NUL"), library }
    }

    /// Raises the failure as a Lua error, by two functions that every version of Lua has. Without those it
    /// is logged.
    ///
    /// # Safety
    /// `state` is calling a C function of ours, in which no frame owns anything.
    pub unsafe fn raise(&self, state: *mut lua_State) -> c_int {
        type PushString = unsafe extern "C-unwind" fn(*mut lua_State, *const c_char);
        type Raise = unsafe extern "C-unwind" fn(*mut lua_State) -> c_int;

        let symbol = |name| self.library?.symbol(name);
        let (Some(push), Some(raise)) = (symbol("lua_pushstring"), symbol("lua_error")) else {
            log::error!("{}", self.message.to_string_lossy());
            return 0;
        };
        // SAFETY: these are the signatures of the two functions, and a C function has room for a string.
        unsafe {
            transmute::<*mut c_void, PushString>(push.as_ptr())(state, self.message.as_ptr());
            transmute::<*mut c_void, Raise>(raise.as_ptr())(state)
        }
    }
}
