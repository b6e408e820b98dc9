//! What belongs to the library and to no session: its version and its log.

use std::ffi::{CStr, c_char};

use log::Level;

use super::logger;
use super::pointer::{In, UserData};
use super::status::{c_string, guard, ks_status};

const VERSION: &CStr = match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
    Ok(version) => version,
    Err(_) => panic!("a version has no NUL in it"),
};

/// The library's `KS_VERSION`, to show to people. It is `ks_abi_version` that says whether a program will work.
#[unsafe(no_mangle)]
pub extern "C" fn ks_version() -> In<c_char> {
    In::to_text(VERSION)
}

/// How grave a message is. Later versions may add higher numbers, which are less grave.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum ks_log_level {
    /// A bug in Keystage, or work that was lost with no call left to say so.
    KS_LOG_ERROR = 1,
    /// A failure that Keystage carried on from.
    KS_LOG_WARNING = 2,
}

/// Runs on any thread, Keystage's own too, and maybe on several at once. It must not call Keystage. The message is
/// one line with no newline, and lasts until the function returns.
pub type ks_log_fn = Option<extern "C" fn(user: UserData, level: ks_log_level, message: In<c_char>)>;

struct Callback(extern "C" fn(UserData, ks_log_level, In<c_char>), UserData);

// SAFETY: the header tells C that any thread may call the function with its `user`.
unsafe impl Send for Callback {}

// SAFETY: and that several may at once.
unsafe impl Sync for Callback {}

impl Callback {
    fn call(&self, level: Level, message: &str) {
        let level =
            if level == Level::Error { ks_log_level::KS_LOG_ERROR } else { ks_log_level::KS_LOG_WARNING };
        self.0(self.1, level, In::to_text(&c_string(message)));
    }
}

/// Sets the one function in the process that hears what no status or event can report. With NULL, as at the start,
/// errors go to stderr. Once this returns, the earlier function is not running and is never called again.
#[unsafe(no_mangle)]
pub extern "C" fn ks_set_log(function: ks_log_fn, user: UserData) -> ks_status {
    guard(|| {
        let Some(function) = function else { return logger::set_listener(None) };
        let callback = Callback(function, user);
        logger::set_listener(Some(Box::new(move |level, message| callback.call(level, message))))
    })
}
