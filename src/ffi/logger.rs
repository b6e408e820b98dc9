//! Where the `log` crate's records go when the host is a C program or a Lua script, which has no Rust logger.

use std::cell::Cell;
use std::io::{self, Write};
use std::panic;
use std::sync::{LazyLock, PoisonError, RwLock};

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::{Printable, Result, ensure};

/// Takes each message, on the thread that logged it.
pub type Listener = Box<dyn Fn(Level, &str) + Send + Sync>;

/// Held for reading while it is called, so that replacing it waits for the calls that have begun.
static LISTENER: RwLock<Option<Listener>> = RwLock::new(None);

thread_local! {
    /// Whether this thread is inside the listener, where taking the lock again could deadlock.
    static IS_IN_LISTENER: Cell<bool> = const { Cell::new(false) };
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record<'_>) {
        let message = record.args().to_string();
        if self.enabled(record.metadata())
            && !offer(record.level(), &message)
            && record.level() == Level::Error
        {
            // `eprintln!` would panic if the stream is closed.
            _ = writeln!(io::stderr(), "[keystage] {}", Printable(&message));
        }
    }

    fn flush(&self) {}
}

/// Starts the log, once for the process. Gives false in a Rust program that has a logger of its own.
pub fn install() -> bool {
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| {
        let is_ours = log::set_logger(&Logger).is_ok();
        if is_ours {
            log::set_max_level(LevelFilter::Warn);
            log_panics();
        }
        is_ours
    });
    *IS_INSTALLED
}

/// Only a panic hook is told where a panic happened. With no listener, the earlier hook prints it.
fn log_panics() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let text = panic.payload_as_str().unwrap_or("it gave no message");
        if !offer(Level::Error, &format!("a bug in Keystage{place}: {text}")) {
            earlier(panic);
        }
    }));
}

/// Once this returns, the earlier listener is not running and is never called again.
pub fn set_listener(listener: Option<Listener>) -> Result<()> {
    ensure!(!IS_IN_LISTENER.get(), Busy, "the log callback cannot be changed from inside it");
    ensure!(install(), Conflict, "the program has a Rust logger, which gets Keystage's messages");
    *LISTENER.write().unwrap_or_else(PoisonError::into_inner) = listener;
    Ok(())
}

/// Gives whether a listener took the message.
fn offer(level: Level, message: &str) -> bool {
    let line = Printable(message).to_string();
    #[cfg(any(feature = "lua51", feature = "lua54"))]
    backlog::keep(level, line.clone());
    if IS_IN_LISTENER.replace(true) {
        return false;
    }
    let listener = LISTENER.read().unwrap_or_else(PoisonError::into_inner);
    let is_taken = listener.as_ref().map(|listener| listener(level, &line)).is_some();
    IS_IN_LISTENER.set(false);
    is_taken
}

/// The latest messages, for a script to ask for. Lua cannot be called on a worker, or while its state closes.
#[cfg(any(feature = "lua51", feature = "lua54"))]
pub mod backlog {
    use std::collections::VecDeque;
    use std::sync::{Mutex, PoisonError};

    use log::Level;

    const MAX_MESSAGES: usize = 100;

    static MESSAGES: Mutex<VecDeque<(Level, String)>> = Mutex::new(VecDeque::new());

    pub(super) fn keep(level: Level, message: String) {
        let mut messages = MESSAGES.lock().unwrap_or_else(PoisonError::into_inner);
        if messages.len() == MAX_MESSAGES {
            messages.pop_front();
        }
        messages.push_back((level, message));
    }

    /// From the oldest.
    pub fn take() -> VecDeque<(Level, String)> {
        std::mem::take(&mut MESSAGES.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
