//! How a session is set up.

use std::ffi::c_char;

use super::choice::Choice;
use super::enums::ks_kind;
use super::pointer::{Desc, In, UserData};
use crate::{Kind, Options, Result, Setting, Side, ensure, error};

/// Carries one message to a peer, which must pass it to its `receive`. On a client, `player` is NULL.
///
/// A `reliable` message must arrive once and in order. Return false if there is no room for it now, and it is
/// offered again in a later tick. `data` lasts until this returns.
pub type ks_send_fn = Option<
    extern "C" fn(user: UserData, player: In<c_char>, data: In<u8>, size: usize, reliable: bool) -> bool,
>;

/// One option, under its name in Lua. Write it with `KS_NUMBER`, `KS_FLAG` or `KS_TEXT`.
#[repr(C)]
pub struct ks_option {
    name: In<c_char>,
    /// `KS_KIND_NUMBER`, `KS_KIND_BOOL` (true unless `number` is 0) or `KS_KIND_STRING`.
    kind: Choice<ks_kind>,
    number: f64,
    text: In<c_char>,
}

/// How to start a session. The link's fields govern what this end sends.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_session_desc {
    size: usize,
    /// A client needs one. A server with none has local players only.
    pub(super) send: ks_send_fn,
    /// Passed to `send`.
    pub(super) user: UserData,
    /// The folder for saves. With none, the session has no disk.
    dir: In<c_char>,
    /// On a server: insists on a journal, and so on a `dir`. A server with a `dir` keeps one anyway, unless the
    /// named option `journal` is false.
    journal: bool,
    /// Whether every byte sent must be printable ASCII.
    text_safe: bool,
    /// The bytes in one reliable message, at least 64. Default 16,384.
    max_message: u32,
    /// The bytes in one unreliable message. By default there is no such channel.
    max_unreliable: u32,
    /// The reliable bytes that may be on their way to one peer. Default 65,536.
    window: u32,
    /// The rate to each peer. Default 48,000.
    bytes_per_second: f64,
    /// The seconds after which a tick starts no more work. Default 0.0005, or up to 0.0009 while peers wait.
    tick_budget: f64,
    /// Any option at all, applied after the fields above. Here a zero is a zero.
    options: In<ks_option>,
    option_count: usize,
}

impl Desc for ks_session_desc {}

impl ks_option {
    pub(super) fn add(options: Options, list: &[Self]) -> Result<Options> {
        list.iter().try_fold(options, |options, option| {
            option.read().map(|(name, setting)| options.set(name, setting))
        })
    }

    fn read(&self) -> Result<(&str, Setting<'_>)> {
        let setting = match self.kind.get("an option's kind")? {
            Kind::Bool => Setting::Flag(self.number != 0.0),
            Kind::Number => Setting::Number(self.number),
            Kind::String => Setting::Text(self.text.text("an option's text")?),
            _ => return Err(error!(Misuse, "an option must be a boolean, a number or a string")),
        };
        Ok((self.name.text("an option's name")?, setting))
    }
}

impl ks_session_desc {
    pub(super) fn read(&self, side: Side) -> Result<Options> {
        ensure!(side == Side::Server || self.send.is_some(), Misuse, "a client's send must not be NULL");
        let mut options = Options::new();
        if !self.dir.is_null() {
            options = options.dir(self.dir.text("dir")?);
        }
        for (name, flag) in [("journal", self.journal), ("text_safe", self.text_safe)] {
            if flag {
                options = options.set(name, true);
            }
        }
        for (name, number) in [
            ("max_message", self.max_message.into()),
            ("max_unreliable", self.max_unreliable.into()),
            ("window", self.window.into()),
            ("bytes_per_second", self.bytes_per_second),
            ("tick_budget", self.tick_budget),
        ] {
            if number != 0.0 {
                options = options.set(name, number);
            }
        }
        ks_option::add(options, self.options.list(self.option_count, "options")?)
    }
}
