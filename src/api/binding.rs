//! For bindings to other languages. A Rust program needs none of this.

use std::ops::Deref;

use super::{Client, Options, Reader, Server, Session, Side};
pub use crate::error::catch;
use crate::error::{Result, error};
pub use crate::limits::DEPTH_CEILING;
pub use crate::session::{BorrowScope, HostBytes};

/// A server or a client, for a language that has one type for both.
#[derive(Debug)]
pub enum AnySession {
    /// A server.
    Server(Server),
    /// A client.
    Client(Client),
}

impl AnySession {
    /// Starts a server or a client.
    pub fn new(side: Side, options: &Options) -> Result<Self> {
        match side {
            Side::Server => Server::new(options).map(Self::Server),
            Side::Client => Client::new(options).map(Self::Client),
        }
    }

    /// As [`Session::read`], but a panic does not reach the caller: it counts as a bug, and retires the session.
    #[inline]
    pub fn read<T>(&self, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        self.read_guarded(read)
    }

    /// Has a close ask the hooks about the edits and imports that it lands, in place of refusing those. It is for a
    /// binding that always sets a hook of its own, and whose callbacks can run whenever it closes.
    pub fn ask_hooks_in_close(&self) {
        self.runtime.ask_hooks_in_close();
    }

    /// The server, or the refusal that a client gives to a server's call.
    pub fn server(&self) -> Result<&Server> {
        match self {
            Self::Server(server) => Ok(server),
            Self::Client(_) => Err(error!(Misuse, "only a server has this call")),
        }
    }

    /// The client, or the refusal that a server gives to a client's call.
    pub fn client(&self) -> Result<&Client> {
        match self {
            Self::Client(client) => Ok(client),
            Self::Server(_) => Err(error!(Misuse, "only a client has this call")),
        }
    }
}

impl Deref for AnySession {
    type Target = Session;

    fn deref(&self) -> &Session {
        match self {
            Self::Server(server) => server,
            Self::Client(client) => client,
        }
    }
}
