//! What only a client does.

use std::ops::Deref;

use super::name::name;
use super::{
    Bytes, ClientState, IntoName, Options, Player, PlayerId, RequestId, Result, SaveName, SaveOptions,
    SendOptions, Session, Side, StreamOptions,
};
use crate::runtime::Endpoint;

/// One player's replica of a server's scene. Their edits show at once, and the server has the last word.
///
/// It dereferences to [`Session`], which has `tick`, `close` and the reads.
#[derive(Debug)]
pub struct Client(Session);

impl Client {
    /// Starts a client, which says hello in its first tick.
    pub fn new(options: &Options) -> Result<Self> {
        Session::start(Side::Client, options).map(Self)
    }

    /// The client's one player. The server says who that is.
    pub fn player(&self) -> Player<'_> {
        Player::new(self, None, None)
    }

    /// How far the client has come. This works after a close too.
    pub fn state(&self) -> ClientState {
        let state = self.runtime.read(|endpoint| match endpoint {
            Endpoint::Client(client, _) => Ok(client.state()),
            Endpoint::Server(..) => unreachable!("a client's session has a client's endpoint"),
        });
        state.unwrap_or(ClientState::Closed)
    }

    /// Queues one message from the server, for the next tick.
    pub fn receive(&self, bytes: &[u8]) -> Result<()> {
        self.receive_from(&PlayerId::host(), bytes)
    }

    /// As [`Server::stream`](super::Server::stream), to the server.
    pub fn stream(
        &self,
        channel: impl IntoName,
        data: impl Into<Bytes>,
        options: StreamOptions,
    ) -> Result<RequestId> {
        self.start_stream(&[], name(channel, "channel")?, data.into(), options)
    }

    /// As [`Server::send_file`](super::Server::send_file), to the server.
    pub fn send_file(&self, name: &str, options: SendOptions) -> Result<RequestId> {
        self.runtime.client(|client| client.send_file(name, options))
    }

    /// Checks the replica against the server's scene, and fetches what differs.
    ///
    /// After `DifferentScene` the replica may be the last copy, so it is dropped only if `accept` is true.
    pub fn resync(&self, accept: bool) -> Result<()> {
        self.runtime.client(|client| client.resync(accept))
    }

    /// As [`Player::save`], from the replica to the client's own `dir`. This works with the server gone.
    pub fn save_local(&self, name: &str, options: SaveOptions) -> Result<RequestId> {
        let name = SaveName::parse(name)?;
        self.runtime.client(|client| client.save_local(name, options))
    }
}

impl Deref for Client {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}
