//! How a call ends: a status, a message, and never a panic.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use super::choice::{Choice, mirror};
use super::pointer::In;
use crate::error::{Code, Result, catch};

/// How a call or a request ended. The numbers are permanent, and later versions may add more.
#[derive(Clone, Copy, Default)]
#[repr(i32)]
pub enum ks_status {
    #[default]
    KS_OK = 0,
    /// The call can never work: a NULL, a number out of range, a call of the wrong kind of session.
    KS_ERR_MISUSE = 1,
    /// A bug in Keystage. The session is retired.
    KS_ERR_INTERNAL = 2,
    /// The session is closed.
    KS_ERR_CLOSED = 3,
    /// The player lacks the right, or a hook said no.
    KS_ERR_DENIED = 4,
    /// No such entity, player, save or stream.
    KS_ERR_NOT_FOUND = 5,
    /// The name or id is taken.
    KS_ERR_EXISTS = 6,
    /// A limit would be passed. The message names it.
    KS_ERR_LIMIT = 7,
    /// Too much is waiting already. Try again in a later tick.
    KS_ERR_BUSY = 8,
    /// The entity changed hands while the edit was on its way.
    KS_ERR_STALE = 9,
    /// The request does not fit the scene as it is now.
    KS_ERR_CONFLICT = 10,
    /// There is nothing to undo, redo, save or recover.
    KS_ERR_EMPTY = 11,
    /// The name cannot be used for a save.
    KS_ERR_BAD_NAME = 12,
    /// The session has no `dir`.
    KS_ERR_NO_DISK = 13,
    /// The player must wait before saving again. The message says how long.
    KS_ERR_TOO_SOON = 14,
    /// The player's saves would pass their quota.
    KS_ERR_QUOTA = 15,
    /// The disk is full.
    KS_ERR_DISK_FULL = 16,
    /// The disk or folder cannot be written.
    KS_ERR_READ_ONLY = 17,
    /// Any other failure of the disk.
    KS_ERR_IO = 18,
    /// Another session holds the journal.
    KS_ERR_LOCKED = 19,
    /// A file or message fails its checks.
    KS_ERR_DAMAGED = 20,
    /// A file is not an animation, or its text cannot be parsed.
    KS_ERR_FORMAT = 21,
    /// A file or peer is from another version of Keystage.
    KS_ERR_VERSION = 22,
    /// The other side is not connected, or went away.
    KS_ERR_DISCONNECTED = 23,
    /// The server turned the join down.
    KS_ERR_REJECTED = 24,
    /// The server holds another scene than the client's replica.
    KS_ERR_DIFFERENT_SCENE = 25,
    /// Nothing happened for too long.
    KS_ERR_TIMEOUT = 26,
    /// One side cancelled the stream.
    KS_ERR_CANCELLED = 27,
}

mirror!(ks_status = Code {
    KS_ERR_MISUSE = Misuse,
    KS_ERR_INTERNAL = Internal,
    KS_ERR_CLOSED = Closed,
    KS_ERR_DENIED = Denied,
    KS_ERR_NOT_FOUND = NotFound,
    KS_ERR_EXISTS = Exists,
    KS_ERR_LIMIT = Limit,
    KS_ERR_BUSY = Busy,
    KS_ERR_STALE = Stale,
    KS_ERR_CONFLICT = Conflict,
    KS_ERR_EMPTY = Empty,
    KS_ERR_BAD_NAME = BadName,
    KS_ERR_NO_DISK = NoDisk,
    KS_ERR_TOO_SOON = TooSoon,
    KS_ERR_QUOTA = Quota,
    KS_ERR_DISK_FULL = DiskFull,
    KS_ERR_READ_ONLY = ReadOnly,
    KS_ERR_IO = Io,
    KS_ERR_LOCKED = Locked,
    KS_ERR_DAMAGED = Damaged,
    KS_ERR_FORMAT = Format,
    KS_ERR_VERSION = Version,
    KS_ERR_DISCONNECTED = Disconnected,
    KS_ERR_REJECTED = Rejected,
    KS_ERR_DIFFERENT_SCENE = DifferentScene,
    KS_ERR_TIMEOUT = Timeout,
    KS_ERR_CANCELLED = Cancelled,
});

/// A longer message is cut.
const MAX_MESSAGE: usize = 4095;

thread_local! {
    /// It never moves, since C may evaluate `ks_last_error()` before the call beside it in an argument list.
    static LAST_ERROR: RefCell<[u8; MAX_MESSAGE + 1]> = const { RefCell::new([0; _]) };
}

/// Runs the body of an export.
pub fn guard(call: impl FnOnce() -> Result<()>) -> ks_status {
    let Err(error) = catch(call).flatten() else { return ks_status::KS_OK };
    let length = error.message.floor_char_boundary(MAX_MESSAGE);
    LAST_ERROR.with_borrow_mut(|last| {
        last[..length].copy_from_slice(&error.message.as_bytes()[..length]);
        last[length] = 0;
    });
    error.code.into()
}

/// The text as far as its first NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// A sentence about the last call that failed on this thread, fit to show to a player. The pointer is good for
/// as long as the thread is, and the next failure there replaces the text.
#[unsafe(no_mangle)]
pub extern "C" fn ks_last_error() -> In<c_char> {
    LAST_ERROR.with(In::to_cell)
}

/// The permanent name of a status, which is the code that Lua sees: "ok", "denied", "not_found" and so on.
/// A number that is no status gives "unknown".
#[unsafe(no_mangle)]
pub extern "C" fn ks_status_name(status: Choice<ks_status>) -> In<c_char> {
    In::to_text(match status.unless_zero("status") {
        Ok(None) => c"ok",
        Ok(Some(code)) => code.as_c_str(),
        Err(_) => c"unknown",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert!(matches!(guard(|| panic!("a broken promise")), ks_status::KS_ERR_INTERNAL));
        assert!(ks_last_error().text("the message").unwrap().contains("a broken promise"));
    }
}
