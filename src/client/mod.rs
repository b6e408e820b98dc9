//! The client: a replica of what the server has confirmed, with its own pending edits shown on top.

mod catch_up;
mod clock;
mod files;
mod incoming;
mod job;
mod live;
mod local_saves;
mod prediction;
mod requests;

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use self::catch_up::CatchUp;
pub use self::job::Finished;
use self::prediction::Prediction;
use self::requests::Requests;
use crate::document::access::World;
use crate::error::{Error, Result, ensure, error};
use crate::name::{EntityId, PlayerId, named};
use crate::net::sync::{Inbox, Lapsed, Live, Outbox, Replica};
use crate::session::protocol::{self, Up};
use crate::session::{
    ChildEvents, Context, Options, Pending, Playback, RequestId, Roster, SendOptions, Storage, Streams, View,
};
use crate::store::Disk;

named! {
    /// How far a client has come.
    pub enum ClientState {
        /// Waiting for the server to answer, for the first time or again.
        Connecting = (0, "connecting"),
        /// Welcomed, and receiving the scene.
        Joining = (1, "joining"),
        Live = (2, "live"),
        /// Closed by the host, or turned away by the server.
        Closed = (3, "closed"),
    }
}

pub struct Client {
    pub cx: Context<Finished>,
    pub streams: Streams,
    storage: Storage,
    /// What the host sees: the replica, with the pending edits on top.
    world: World,
    live: Live,
    /// The slots of earlier connections, oldest first, until this one has caught up.
    earlier_live: Vec<Live>,
    /// The entities over which it has authority.
    held: BTreeSet<EntityId>,
    lapsed: Lapsed,
    playback: Option<Playback>,
    roster: Roster,
    /// Known once the server has welcomed it.
    own: Option<PlayerId>,
    children: ChildEvents,
    /// The id by which its link knows the server.
    server: PlayerId,
    /// The random number by which the server knows this client across connections.
    identity: u64,
    /// When it opened the latest connection.
    hello_sent: f64,
    phase: Phase,
    /// The scene that the replica is of.
    scene: Option<u64>,
    /// The host has agreed to give up the replica for the scene of the next welcome.
    accepts_any: bool,
    replica: Replica,
    prediction: Prediction,
    requests: Requests,
    catch_up: CatchUp,
    outbox: Outbox,
    inbox: Inbox,
    /// The slots that have come ahead of their entities.
    early_slots: Live,
    files: files::Destinations,
    local_saves: local_saves::LocalSaves,
    /// Counts connections, so that a worker's result for an earlier one is known for what it is.
    connection: u64,
    /// The kind of work that has the next turn.
    turn: usize,
    /// False once a close has no more time for what the server has said.
    reads_link: bool,
}

enum Phase {
    Dialing,
    /// The server holds another scene, and the host has not agreed to give up the replica for it.
    OtherScene {
        /// The server may yet recover the replica's own scene.
        recoverable: bool,
    },
    Joining,
    Live,
    Ended(Error),
}

/// Each does one small piece of its kind of work, if there is any.
const WORK: [fn(&mut Client) -> bool; 6] = [
    Client::step_link,
    Client::place_next,
    Client::send_request,
    Client::send_states,
    Client::hand_back_next,
    |client| client.children.raise_next(&mut client.cx.events, client.world.scene()),
];

impl Client {
    /// `seed` must be random.
    pub fn new(options: Options, disk: Option<Arc<dyn Disk>>, seed: u64) -> Self {
        let (mut cx, server) = (Context::new(options, seed), PlayerId::host());
        cx.hub.add(server.clone());
        Self {
            cx,
            streams: Streams::new(disk.clone()),
            storage: Storage::new(disk),
            world: World::default(),
            live: Live::default(),
            earlier_live: Vec::new(),
            held: BTreeSet::new(),
            lapsed: Lapsed::default(),
            playback: None,
            roster: Roster::default(),
            own: None,
            children: ChildEvents::default(),
            server,
            identity: seed,
            hello_sent: 0.0,
            phase: Phase::Dialing,
            scene: None,
            accepts_any: false,
            replica: Replica::default(),
            prediction: Prediction::default(),
            requests: Requests::default(),
            catch_up: CatchUp::default(),
            outbox: Outbox::default(),
            inbox: Inbox::default(),
            early_slots: Live::default(),
            files: files::Destinations::default(),
            local_saves: local_saves::LocalSaves::default(),
            connection: 0,
            turn: 0,
            reads_link: true,
        }
    }

    pub fn state(&self) -> ClientState {
        match self.phase {
            Phase::Dialing | Phase::OtherScene { .. } => ClientState::Connecting,
            Phase::Joining => ClientState::Joining,
            Phase::Live => ClientState::Live,
            Phase::Ended(_) => ClientState::Closed,
        }
    }

    /// Compares the replica with the server's scene and mends it. A client that was turned away dials again.
    ///
    /// With `accept`, the replica is given up for a server that holds a different scene.
    pub fn resync(&mut self, accept: bool) -> Result<()> {
        match &self.phase {
            Phase::OtherScene { .. } if !accept => return Err(different_scene()),
            Phase::OtherScene { .. } | Phase::Ended(_) => {
                self.cx.hub.reset(&self.server);
                self.phase = Phase::Dialing;
            }
            Phase::Dialing => {}
            Phase::Joining | Phase::Live => self.begin_round(),
        }
        self.accepts_any = accept && !self.is_welcome();
        Ok(())
    }

    pub fn take_entity_id(&mut self) -> Result<EntityId> {
        self.check_open()?;
        self.view().player(None)?;
        self.requests
            .take_id()
            .ok_or_else(|| error!(Busy, "this client has used up its ids until the server catches up"))
    }

    /// Ends in a `done` event.
    pub fn send_file(&mut self, name: &str, options: SendOptions) -> Result<RequestId> {
        self.streams.files.send(&mut self.cx, vec![(self.server.clone(), None)], name, options)
    }

    fn check_own(&self, player: Option<&PlayerId>) -> Result<()> {
        ensure!(self.view().unless_own(player).is_none(), Misuse, "a client acts only for its own player");
        Ok(())
    }

    pub fn begin_tick(&mut self, host_time: f64) {
        self.cx.begin_tick(host_time);
        if self.is_welcome() && self.cx.clock.take_ping(self.cx.now, self.roster.len()) {
            self.cx.hub.ping(&self.server);
        }
        self.streams.files.begin_tick(&mut self.cx);
        self.storage.tasks.report_progress(&mut self.cx.events);
        if self.storage.is_autosave_due(&self.cx) {
            self.autosave();
        }
        self.storage.thin_history(&mut self.cx, Finished::Storage);
    }

    /// Takes a job's result.
    pub fn finish(&mut self, job: Finished) {
        match job {
            Finished::StreamAssembled(stream) => self.streams.assembled(&mut self.cx, stream),
            Finished::Transfer(job) => self.streams.files.finish(&mut self.cx, job),
            Finished::Storage(job) => self.storage.finish(&mut self.cx.events, job),
            Finished::Decoded(connection, message) if connection == self.connection => {
                self.take_decoded(message)
            }
            Finished::Decoded(_, message) => self.cx.trash.discard(message),
            Finished::Live(connection, result) if connection == self.connection => self.finish_live(result),
            Finished::Live(_, result) => self.cx.trash.discard(result),
            Finished::RoundMessage(round, packed) => {
                let sent = packed.and_then(|packed| self.send_round_message(round, packed));
                self.check(sent);
            }
            Finished::BundleUnpacked(round, serial, arrivals) => self.take_unpacked(round, serial, arrivals),
            Finished::BatchEncoded(edit, encoded) => self.take_encoded_batch(edit, encoded),
            Finished::ImportPacked(id, packed) => self.start_upload(id, packed),
            // The close has made a later autosave.
            Finished::ViewCompleted(_, world) if self.cx.is_closing => self.cx.trash.discard(world),
            Finished::ViewCompleted(is_whole, world) => self.write_autosave(world, is_whole),
            Finished::Saved(id, saved) => self.storage.tasks.end(&mut self.cx.events, id, saved),
        }
    }

    /// Does one small piece of work. Returns false if there was none.
    pub fn step(&mut self) -> bool {
        if self.cx.is_closing {
            // The goodbye takes along what it can, and answers that have come need not be reported as missing.
            return self.send_request() || (self.reads_link && (self.step_link() || self.place_next()));
        }
        (0..WORK.len()).any(|_| {
            self.turn = (self.turn + 1) % WORK.len();
            WORK[self.turn](self)
        })
    }

    /// Whether what the server has sent, or the states that it is owed, wait only for time.
    pub fn is_behind(&self) -> bool {
        self.cx.hub.has_work() || (self.outbox.has_fresh() && self.cx.hub.datagram_room(&self.server) > 0)
    }

    pub fn begin_close(&mut self) {
        self.cx.is_closing = true;
        self.stop_fetching();
        self.storage.begin_close();
        self.autosave();
    }

    pub fn stop_edits(&mut self) {
        self.reads_link = false;
    }

    pub fn has_wound_down(&self) -> bool {
        self.storage.tasks.is_all_saved() && !self.requests.is_encoding()
    }

    pub fn finish_close(&mut self) -> Vec<Error> {
        let count = Some(self.requests.changes()).filter(|&count| count > 0);
        let edits = count.map(|count| format!("{count} of this client's edits"));
        let missing = edits.into_iter().chain(self.files.saves().map(|name| format!("the save {name}")));
        let unanswered: Vec<_> =
            missing.map(|what| error!(Timeout, "the server has not answered {what}")).collect();
        let closed = error!(Closed, "the session closed before the server answered");
        self.refuse_pending(&closed);
        self.phase = Phase::Ended(closed);
        self.streams.close(&mut self.cx);
        let unsaved = self.storage.close(&mut self.cx.events, self.world.scene());
        self.cx.trash.discard((take(&mut self.replica), take(&mut self.world), take(&mut self.live)));
        self.drop_earlier_live();
        self.end_live_traffic();
        [unanswered, unsaved].concat()
    }

    pub fn view(&self) -> View<'_> {
        let (own, playback) = (self.own.as_ref(), self.playback.as_ref());
        let (server_time, time) = (self.cx.server_time(), self.cx.clock.time());
        let earlier_live = &self.earlier_live[..];
        View {
            own,
            playback,
            server_time,
            time,
            earlier_live,
            ..View::of(&self.world, &self.live, &self.roster)
        }
    }

    pub fn pending(&self) -> Pending {
        let (edits, tasks) = (self.requests.edits(), self.storage.tasks.iter().len() + self.streams.len());
        Pending {
            edits,
            tasks,
            events: self.children.len() + self.lapsed.len(),
            updates: self.outbox.owed() + self.inbox.owed(),
            memory: self.requests.size(),
        }
    }

    fn is_welcome(&self) -> bool {
        matches!(self.phase, Phase::Joining | Phase::Live)
    }

    fn send(&mut self, message: &Up) {
        self.cx.hub.send(&self.server, protocol::pack_quickly(message));
    }
}

#[cfg(test)]
impl Client {
    /// Takes a key out of the replica behind the server's back.
    pub fn tamper(&mut self, id: EntityId) {
        let mut record = self.replica.world().record(id).unwrap();
        Arc::make_mut(&mut record.entity)
            .write(crate::model::scene::Write::Clear(crate::name::Name::new("x").unwrap(), 0));
        self.world.put(id, Some(record.clone()));
        self.replica.put(id, Some(record));
    }
}

fn different_scene() -> Error {
    error!(
        DifferentScene,
        "the server holds a different scene: save this one if it matters, then resync with accept"
    )
}
