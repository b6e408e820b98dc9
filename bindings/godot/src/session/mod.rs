//! The session's node: its settings, its signals and its life.

mod reads;
mod server;
mod transfers;

use std::rc::Rc;

use godot::classes::node::ProcessMode;
use godot::prelude::*;
use keystage::binding::AnySession;
use keystage::{Options, Result, ensure};

use crate::args::{self, Dict, unless_empty};
use crate::host::{Ending, Host};
use crate::options::session_options;
use crate::player::KeystagePlayer;
use crate::request::KeystageRequest;
use crate::transport::{self, Hello, MAX_UNRELIABLE, MIN_SECRET};
use crate::{nodes, records};

/// It runs after the nodes that leave their priority alone, so what they move goes out in the same frame.
const PROCESS_PRIORITY: i32 = 1000;

/// Enough for a few thousand moving nodes. Godot's own synchronizer has no limit.
const BYTES_PER_SECOND: u32 = 2_000_000;
const TICK_BUDGET: f64 = 0.002;

/// A Keystage server or client, on the `MultiplayerPeer` of its part of the tree.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KeystageSession {
    /// What messages call a client's player.
    #[export]
    player_name: GString,
    /// Whether a server brings back the scene of its last run, crashed or not, before `started`. It needs a `dir`.
    #[export]
    resume: bool,
    /// The most times in a second that synchronizers send, or 0 for every frame.
    #[export(range = (0.0, 120.0, 1.0, or_greater))]
    #[init(val = 60.0)]
    sync_rate: f64,
    /// The most that a vector of a live state may be off by along each axis, or 0 for exact.
    #[export(range = (0.0, 1.0, 0.0001, or_greater))]
    #[init(val = 0.001)]
    position_precision: f64,
    /// The most that a rotation of a live state may be off by in degrees, or 0 for exact.
    #[export(range = (0.0, 5.0, 0.01))]
    #[init(val = 0.1)]
    rotation_precision: f64,
    /// What proves who a client's player is. It is made at the first start, unless it has been set.
    #[var]
    secret: GString,
    /// On a server: a function from a peer's id to its player's id, in place of the secret.
    #[var]
    #[init(val = Callable::invalid())]
    identify: Callable,
    host: Rc<Host>,
    base: Base<Node>,
}

#[godot_api]
impl INode for KeystageSession {
    #[func(gd_self)]
    fn enter_tree(this: Gd<Self>) {
        let mut node = this.clone().upcast::<Node>();
        Self::host(&this).set_node(node.clone());
        transport::declare_rpcs(&mut node);
        // A paused game must go on answering its peers.
        node.set_process_mode(ProcessMode::ALWAYS);
        if node.get_process_priority() == 0 {
            node.set_process_priority(PROCESS_PRIORITY);
        }
        node.get_tree().connect("node_renamed", &this.callable("_on_node_renamed"));
        nodes::announce_session(node);
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, delta: f64) {
        let sync_rate = this.bind().sync_rate;
        Self::host(&this).process(delta, sync_rate);
    }

    #[func(gd_self)]
    fn exit_tree(this: Gd<Self>) {
        this.get_tree().disconnect("node_renamed", &this.callable("_on_node_renamed"));
        Self::end(&this, Ending::Exit);
    }
}

#[godot_api]
impl KeystageSession {
    #[signal]
    fn started();
    #[signal]
    fn closed();
    #[signal]
    fn failed(code: GString, message: GString);
    #[signal]
    fn joining(player: GString);
    #[signal]
    fn joined(player: GString);
    #[signal]
    fn left(player: GString, code: GString, message: GString);
    #[signal]
    fn roster_changed(player: GString);
    #[signal]
    fn presence_changed(player: GString);
    #[signal]
    fn playback_changed(player: GString);
    #[signal]
    fn spawned(entity: i64, player: GString, cause: GString);
    #[signal]
    fn despawned(entity: i64, player: GString, cause: GString);
    #[signal]
    fn entity_changed(entity: i64, player: GString, cause: GString);
    #[signal]
    fn owner_changed(entity: i64, player: GString, cause: GString);
    #[signal]
    fn access_changed(entity: i64, player: GString, cause: GString);
    #[signal]
    fn ownership_requested(entity: i64, player: GString, cause: GString);
    #[signal]
    fn authority_changed(entity: i64, player: GString, cause: GString);
    #[signal]
    fn state_changed(entity: i64, player: GString, cause: GString);
    #[signal]
    fn keys_changed(entity: i64, details: VarDictionary);
    #[signal]
    fn stream_received(from: GString, channel: GString, data: PackedByteArray, offset: i64, total: i64);
    #[signal]
    fn file_received(from: GString, path: GString, bytes: i64);
    #[signal]
    fn progressed(what: GString, done: i64, total: i64, player: GString);
    #[signal]
    fn autosaved(what: GString, path: GString);
    #[signal]
    fn recoverable();

    /// Starts a client if the tree's peer is a client's, and otherwise a server.
    #[func]
    fn start(&mut self, #[opt(default = Dict::empty())] options: Dict) -> bool {
        self.try_start(&options).map_err(|error| self.host.fail(error)).is_ok()
    }

    /// Saves the scene and says goodbye. False if anything is unsaved.
    #[func(gd_self)]
    fn close(this: Gd<Self>) -> bool {
        Self::end(&this, Ending::Call)
    }

    #[func]
    fn configure(&self, options: Dict) -> bool {
        self.host
            .call(|run| run.session.configure(&session_options(Options::new(), &options.read("options")?)?))
    }

    /// `serving`, `connecting`, `joining`, `live` or `closed`.
    #[func]
    fn status(&self) -> GString {
        let status = self.host.run().map(|run| match &run.session {
            AnySession::Server(_) => "serving",
            AnySession::Client(client) => client.state().as_str(),
        });
        status.unwrap_or("closed").into()
    }

    /// Acts for the session's own player, or on a server for any who is present.
    #[func]
    fn player(&self, #[opt(default = "")] id: GString) -> Option<Gd<KeystagePlayer>> {
        let id = unless_empty(&id.to_string()).map(str::parse).transpose();
        id.map(|id| KeystagePlayer::new(self.host.clone(), id)).map_err(|error| self.host.fail(error)).ok()
    }

    /// The entity of a node that is spawned, synchronized or animated, or else 0.
    #[func(gd_self)]
    fn entity_of(this: Gd<Self>, node: Gd<Node>) -> i64 {
        let host = Self::host(&this);
        records::id(host.nodes.entity_of(&host, node.instance_id()))
    }

    #[func]
    fn node_of(&self, entity: i64) -> Option<Gd<Node>> {
        self.host.nodes.node_of(args::id(entity))
    }

    /// On a client: checks the replica. `accept` gives it up for a server that holds a different scene.
    #[func]
    fn resync(&self, #[opt(default = false)] accept: bool) -> bool {
        self.host.call(|run| run.session.client()?.resync(accept))
    }

    /// On a client: saves the replica in its own `dir`.
    #[func]
    fn save_local(
        &self,
        name: GString,
        #[opt(default = Dict::empty())] options: Dict,
    ) -> Gd<KeystageRequest> {
        let run = self.host.run();
        let begun =
            run.and_then(|run| run.session.client()?.save_local(&name.to_string(), options.read("options")?));
        self.host.track(begun, None)
    }

    #[func]
    fn _on_node_renamed(&self, node: Gd<Node>) {
        self.host.nodes.note_rename(node.instance_id());
    }

    #[func(gd_self)]
    fn _keystage_hello(this: Gd<Self>, secret: GString, name: GString) {
        let (host, identify) = (Self::host(&this), this.bind().identify.clone());
        // A player who joined a server that is still resuming would take its scene for a different one.
        let Some(run) = host.started_run() else { return };
        let peer = transport::sender(&this.upcast());
        if let Err(error) = run.transport.admit(&run.session, peer, &Hello { secret, name }, &identify) {
            host.fail(error);
        }
    }

    #[func]
    fn _keystage_reliable(&self, bytes: PackedByteArray) {
        if let Ok(run) = self.host.run() {
            run.transport.receive(&run.session, transport::sender(&self.to_gd().upcast()), bytes.as_slice());
        }
    }

    /// The same. An RPC has one transfer mode, so each mode needs its own.
    #[func]
    fn _keystage_unreliable(&self, bytes: PackedByteArray) {
        self._keystage_reliable(bytes);
    }
}

impl KeystageSession {
    pub fn host(this: &Gd<Self>) -> Rc<Host> {
        this.bind().host.clone()
    }

    fn end(this: &Gd<Self>, ending: Ending) -> bool {
        let closed = Self::host(this).close(ending);
        closed.map_err(|error| godot_error!("Keystage: {error} ({})", error.code.as_str())).is_ok()
    }

    fn try_start(&mut self, options: &Dict) -> Result<()> {
        if self.secret.is_empty() {
            self.secret = transport::new_secret();
        }
        ensure!(self.secret.len() >= MIN_SECRET, Misuse, "secret must have at least {MIN_SECRET} characters");
        let defaults = Options::new()
            .set("max_unreliable", MAX_UNRELIABLE)
            .set("bytes_per_second", BYTES_PER_SECOND)
            .set("tick_budget", TICK_BUDGET)
            .set("state_precision.position", self.position_precision)
            .set("state_precision.rotation", self.rotation_precision);
        let options = session_options(defaults, &options.read("options")?)?;
        let hello = Hello { secret: self.secret.clone(), name: self.player_name.clone() };
        self.host.start(self.to_gd().upcast(), &options, hello, self.resume)
    }
}

impl Drop for KeystageSession {
    fn drop(&mut self) {
        self.host.drop_hooks();
    }
}
