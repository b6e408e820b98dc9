//! Carries a session's messages as RPCs of its node, and knows which peer is which player.
//!
//! RPCs work on any `MultiplayerAPI`, pass its authentication, and leave `send_bytes` to the game.
//!
//! A client chooses its own peer id, and every other client is told it, so a peer id says nothing of who someone is. A
//! client therefore opens with a secret, and its player's id is a hash of that.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use godot::classes::ClassDb;
use godot::global::Error as GodotError;
use godot::prelude::*;
use keystage::binding::AnySession;
use keystage::{Client, ClientState, Name, PlayerId, PlayerOptions, Result, Server, Side, ensure, error};

use crate::records::map;

const HELLO: &str = "_keystage_hello";
const RELIABLE: &str = "_keystage_reliable";
const UNRELIABLE: &str = "_keystage_unreliable";

/// The most in an unreliable message. With the headers of an RPC and of ENet it fits in one datagram.
pub const MAX_UNRELIABLE: u32 = 1300;

/// A shorter secret could be guessed from its hash, which every player sees.
pub const MIN_SECRET: usize = 16;

/// The seconds between a client's hellos, while the server does not answer.
const HELLO_INTERVAL: f64 = 0.5;

const SERVER_PEER: i32 = 1;

// Constants of `MultiplayerAPI` and `MultiplayerPeer`.
const RPC_MODE_ANY_PEER: i32 = 1;
const TRANSFER_MODE_UNRELIABLE: i32 = 0;
const TRANSFER_MODE_RELIABLE: i32 = 2;
const CONNECTION_CONNECTED: i32 = 2;

/// What a client says of itself.
pub struct Hello {
    pub secret: GString,
    pub name: GString,
}

pub struct Transport {
    node: Gd<Node>,
    hello: Hello,
    reliable: StringName,
    unreliable: StringName,
    /// The `MultiplayerPeer` and this end's id on it, while it is connected and is of the session's side.
    connection: Cell<Option<(InstanceId, i32)>>,
    /// When a client next says hello, and whether it must though it takes itself for joined.
    next_hello: Cell<f64>,
    is_new_connection: Cell<bool>,
    /// On a server: each peer that has said hello, with its player unless it was turned away or replaced.
    players: RefCell<HashMap<i32, Option<PlayerId>>>,
    peers: RefCell<HashMap<PlayerId, i32>>,
}

/// Lets peers call the node's three RPCs.
pub fn declare_rpcs(node: &mut Gd<Node>) {
    let modes = [TRANSFER_MODE_RELIABLE, TRANSFER_MODE_RELIABLE, TRANSFER_MODE_UNRELIABLE];
    for (method, mode) in [HELLO, RELIABLE, UNRELIABLE].into_iter().zip(modes) {
        node.rpc_config(
            method,
            &map([("rpc_mode", RPC_MODE_ANY_PEER), ("transfer_mode", mode)]).to_variant(),
        );
    }
}

/// The node's `MultiplayerAPI`. It has none outside the tree.
pub fn multiplayer(node: &Gd<Node>) -> Option<Gd<Object>> {
    node.is_instance_valid().then(|| node.clone().call("get_multiplayer", &[]).try_to().ok()).flatten()
}

/// The peer whose RPC is running, or 0 if a script made the call.
pub fn sender(node: &Gd<Node>) -> i32 {
    multiplayer(node).map_or(0, |mut api| api.call("get_remote_sender_id", &[]).to())
}

/// A node whose peer is a client's starts a client, and any other a server.
pub fn side(node: &Gd<Node>) -> Side {
    let is_client =
        peer(node).is_some_and(|mut peer| peer.call("get_unique_id", &[]) != SERVER_PEER.to_variant());
    if is_client { Side::Client } else { Side::Server }
}

fn peer(node: &Gd<Node>) -> Option<Gd<Object>> {
    multiplayer(node)?.call("get_multiplayer_peer", &[]).try_to().ok()
}

pub fn new_secret() -> GString {
    let bytes = ClassDb::singleton().instantiate("Crypto").call("generate_random_bytes", &[16.to_variant()]);
    bytes.call("hex_encode", &[]).to()
}

impl Transport {
    pub fn new(node: Gd<Node>, hello: Hello) -> Self {
        Self {
            node,
            hello,
            reliable: RELIABLE.into(),
            unreliable: UNRELIABLE.into(),
            connection: Cell::default(),
            next_hello: Cell::default(),
            is_new_connection: Cell::default(),
            players: RefCell::default(),
            peers: RefCell::default(),
        }
    }

    /// Follows the connection and the peers. They are polled, since `SceneMultiplayer.disconnect_peer` emits no signal.
    pub fn poll(&self, session: &AnySession, now: f64) {
        let connection = self.current_connection(session.side());
        let has_changed = self.connection.replace(connection) != connection;
        match session {
            AnySession::Server(server) => self.drop_absent(server, has_changed),
            AnySession::Client(client) => self.greet(client, has_changed, now),
        }
    }

    fn current_connection(&self, side: Side) -> Option<(InstanceId, i32)> {
        let mut peer = peer(&self.node)?;
        let is_connected = peer.call("get_connection_status", &[]) == CONNECTION_CONNECTED.to_variant();
        let id: i32 = is_connected.then(|| peer.call("get_unique_id", &[]).to())?;
        let is_admitted = || self.connected_peers().contains(SERVER_PEER);
        let fits = if side == Side::Server { id == SERVER_PEER } else { is_admitted() };
        fits.then(|| (peer.instance_id(), id))
    }

    fn connected_peers(&self) -> PackedInt32Array {
        multiplayer(&self.node).map(|mut api| api.call("get_peers", &[]).to()).unwrap_or_default()
    }

    fn drop_absent(&self, server: &Server, is_new_connection: bool) {
        let present = if is_new_connection { PackedInt32Array::new() } else { self.connected_peers() };
        let mut players = self.players.borrow_mut();
        for player in
            players.extract_if(|peer, _| !present.as_slice().contains(peer)).filter_map(|(_, id)| id)
        {
            self.peers.borrow_mut().remove(&player);
            // A script may have removed the player already.
            _ = server.remove_player(&player);
        }
    }

    fn greet(&self, client: &Client, has_changed: bool, now: f64) {
        if has_changed {
            self.next_hello.set(now);
            self.is_new_connection.set(true);
        }
        let is_unknown = self.is_new_connection.get() || client.state() == ClientState::Connecting;
        if is_unknown && self.connection.get().is_some() && now >= self.next_hello.get() {
            self.next_hello.set(now + HELLO_INTERVAL);
            let Hello { secret, name } = &self.hello;
            self.node.clone().rpc_id(SERVER_PEER.into(), HELLO, &[secret.to_variant(), name.to_variant()]);
        }
    }

    /// On a server: makes a player of a peer. `identify` is the game's own way to tell who that is, if it has one.
    pub fn admit(&self, session: &AnySession, peer: i32, hello: &Hello, identify: &Callable) -> Result<()> {
        let Ok(server) = session.server() else { return Ok(()) };
        self.poll(session, 0.0);
        if peer <= SERVER_PEER || self.players.borrow().contains_key(&peer) {
            return Ok(());
        }
        self.players.borrow_mut().insert(peer, None);
        let Some(id) = identity(peer, hello, identify)? else { return Ok(()) };
        let name = Name::new(&hello.name.to_string()).ok().filter(|_| identify.is_null());
        // A player who comes back before their old connection has timed out takes its place.
        let old_peer = self.peers.borrow_mut().remove(&id);
        if let Some(old_peer) = old_peer {
            self.players.borrow_mut().insert(old_peer, None);
            _ = server.remove_player(&id);
        }
        // A script may have added the player already, to give them a name or a role.
        if id.is_host() || server.read(|reader| reader.player(Some(&id)).map(drop)).is_err() {
            server.add_player(&id, PlayerOptions { name, role: None })?;
        }
        self.players.borrow_mut().insert(peer, Some(id.clone()));
        self.peers.borrow_mut().insert(id, peer);
        Ok(())
    }

    /// Passes a message on, unless it is from a peer that is not the server or a player. Godot lets one client call
    /// another's RPCs, through the server.
    pub fn receive(&self, session: &AnySession, peer: i32, bytes: &[u8]) {
        // A session reports a bad message itself, and refuses one only if it is closed or the player is gone.
        match session {
            AnySession::Server(server) => {
                _ = self.player_of(peer).map(|player| server.receive(player, bytes))
            }
            AnySession::Client(client) if peer == SERVER_PEER => {
                self.is_new_connection.set(false);
                _ = client.receive(bytes);
            }
            AnySession::Client(_) => {}
        }
    }

    pub fn send(&self, player: &PlayerId, bytes: &[u8], reliable: bool) -> bool {
        let peer = if player.is_host() { Some(SERVER_PEER) } else { self.peer_of(player) };
        let is_up =
            self.connection.get().is_some() && self.node.is_instance_valid() && self.node.is_inside_tree();
        let Some(peer) = peer.filter(|_| is_up) else { return false };
        let method = if reliable { &self.reliable } else { &self.unreliable };
        self.node.clone().rpc_id(peer.into(), method, &[PackedByteArray::from(bytes).to_variant()])
            == GodotError::OK
    }

    pub fn player_of(&self, peer: i32) -> Option<PlayerId> {
        self.players.borrow().get(&peer).cloned().flatten()
    }

    pub fn peer_of(&self, player: &str) -> Option<i32> {
        self.peers.borrow().get(player).copied()
    }
}

/// `None` if the game turns the peer away.
fn identity(peer: i32, hello: &Hello, identify: &Callable) -> Result<Option<PlayerId>> {
    if identify.is_null() {
        ensure!(hello.secret.len() >= MIN_SECRET, Rejected, "peer {peer} gave too short a secret");
        return PlayerId::new(&hello.secret.sha256_text().to_string()[..32]).map(Some);
    }
    let id =
        identify.is_valid().then(|| identify.call(&[peer.to_variant()]).try_to::<String>().ok()).flatten();
    let id = id.ok_or_else(|| error!(Misuse, "identify must return a String"))?;
    (!id.is_empty()).then(|| id.parse()).transpose()
}
