//! One session's end of all its links.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use bytes::Bytes;

use super::context::Context;
use super::handshake::State;
use super::lane::Item;
use super::outgoing::Payload;
use super::peer::Peer;
use super::record::Header;
use super::{
    Channel, HubEvent, LinkOptions, LinkStats, Role, Rope, StreamId, StreamOptions, Transmit, Unread,
};
use crate::error::{Error, Result, ensure, error};
use crate::limits::Limits;
use crate::map::PlayerMap;
use crate::name::PlayerId;

/// The links from a server to its clients, or from a client to its server.
///
/// [`receive`](Self::receive) may be called at any time. A tick goes:
///
/// 1. [`begin_tick`](Self::begin_tick);
/// 2. [`step`](Self::step) while there is time, draining [`poll_event`](Self::poll_event) after each;
/// 3. [`send_datagram`](Self::send_datagram) while [`datagram_room`](Self::datagram_room) allows;
/// 4. [`poll_transmit`](Self::poll_transmit) while there is time, with [`unsend`](Self::unsend) straight
///    after a message that the host would not take.
///
/// Calls that name a peer which is absent, or in no state for them, do nothing.
pub struct Hub {
    cx: Context,
    peers: PlayerMap<Box<Peer>>,
    /// The peers that may have something to do or to send, in turn.
    to_step: VecDeque<PlayerId>,
    to_send: VecDeque<PlayerId>,
    /// The last messages to peers that are gone.
    goodbyes: VecDeque<Transmit>,
    last_stream: u64,
    traffic: LinkStats,
    closed: bool,
}

impl Hub {
    /// `options` must be valid. `seed` must differ from that of any earlier hub that the peers have met.
    pub fn new(options: LinkOptions, limits: &Limits, role: Role, seed: u64) -> Self {
        Self {
            cx: Context::new(options.clamped(), *limits, role, seed),
            peers: PlayerMap::default(),
            to_step: VecDeque::new(),
            to_send: VecDeque::new(),
            goodbyes: VecDeque::new(),
            last_stream: 0,
            traffic: LinkStats::default(),
            closed: false,
        }
    }

    // Peers

    /// A server starts to listen to the peer, and a client to dial it.
    pub fn add(&mut self, peer: PlayerId) {
        if !self.closed && !self.peers.contains_key(&peer) {
            self.peers.insert(peer.clone(), Box::new(Peer::new(peer.clone(), &mut self.cx)));
            self.with(&peer, |_, _| ());
        }
    }

    /// Forgets a peer and its unpolled events, with no `Down`, and fails the streams to it.
    ///
    /// It is told nothing, unless `reject` or `reset` came just before.
    pub fn remove(&mut self, peer: &PlayerId) -> Option<Unread> {
        let mut gone = self.peers.remove(peer)?;
        if !gone.is_up_or_joining() {
            self.goodbyes.extend(gone.notices.drain(..).map(|bytes| reliable(peer, bytes)));
        }
        gone.go_down(error!(Disconnected, "the player has left"), true, &mut self.cx);
        self.to_step.retain(|key| key != peer);
        self.to_send.retain(|key| key != peer);
        self.cx.events.retain(|event| match event {
            HubEvent::Stream { .. } | HubEvent::Sent { .. } => true,
            HubEvent::JoinRequest { peer: about, .. }
            | HubEvent::Up { peer: about, .. }
            | HubEvent::Down { peer: about, .. }
            | HubEvent::Message { peer: about, .. }
            | HubEvent::Datagram { peer: about, .. }
            | HubEvent::Progress { peer: about, .. }
            | HubEvent::Pong { peer: about, .. }
            | HubEvent::Fault { peer: about, .. } => about != peer,
        });
        gone.take_unread(true, &mut self.cx)
    }

    /// On a server, after a `Down`: the messages that the connection had received and not delivered.
    pub fn take_unread(&mut self, peer: &PlayerId) -> Option<Unread> {
        self.peers.get_mut(peer)?.take_unread(false, &mut self.cx)
    }

    /// Whether a native peer that is up has sent something that is yet to be delivered.
    pub fn has_unread(&self, peer: &PlayerId) -> bool {
        self.peers.get(peer).is_some_and(|peer| peer.has_unread())
    }

    /// Whether [`Self::step`] has received messages to deal with.
    pub fn has_work(&self) -> bool {
        !self.to_step.is_empty()
    }

    /// Accepts a request to join.
    pub fn admit(&mut self, peer: &PlayerId) {
        self.with(peer, Peer::admit);
    }

    /// Turns down a request to join, or ends a connection for good. Both sides get a fatal `Down`.
    pub fn reject(&mut self, peer: &PlayerId, why: Error) {
        self.with(peer, |peer, cx| {
            if peer.is_up_or_joining() {
                peer.hang_up(why, true, cx);
            }
        });
    }

    /// Ends a connection so that the client dials a new one. A client that had given up dials again.
    pub fn reset(&mut self, peer: &PlayerId) {
        self.with(peer, |peer, cx| match peer.state {
            State::Ended(_) if cx.role == Role::Client => peer.dial(cx),
            _ if peer.is_up_or_joining() => {
                peer.hang_up(error!(Disconnected, "the link was reset"), false, cx)
            }
            _ => {}
        });
    }

    /// Fails every stream and drops every peer. `poll_transmit` then gives the last messages and goodbyes.
    pub fn close(&mut self) {
        self.closed = true;
        for (key, mut peer) in std::mem::take(&mut self.peers) {
            self.goodbyes.extend(peer.close(&mut self.cx).into_iter().map(|bytes| reliable(&key, bytes)));
        }
    }

    /// Holds back the peer's messages and streams from the next `step` on, until it is unpaused or goes down.
    pub fn pause(&mut self, peer: &PlayerId, paused: bool) {
        self.with(peer, |peer, _| peer.paused = paused);
    }

    pub fn is_up(&self, peer: &PlayerId) -> bool {
        self.peers.get(peer).is_some_and(|peer| peer.connection().is_some())
    }

    // The tick

    /// Queues a message from the host, reliable or not. One that is refused counts as lost.
    pub fn receive(&mut self, peer: &PlayerId, bytes: &[u8]) -> Result<()> {
        ensure!(!self.closed, Closed, "the session is closed");
        let queued = self.with(peer, |peer, cx| peer.receive(bytes, cx));
        queued.ok_or_else(|| no_such_peer(peer))??;
        self.traffic.bytes_received += bytes.len() as u64;
        self.traffic.messages_received += 1;
        Ok(())
    }

    /// `now` is the host's time in seconds. It may jump or stand still.
    pub fn begin_tick(&mut self, now: f64) {
        self.cx.clock.advance(now, self.cx.options.timeout);
        self.cx.incoming_bytes = 0;
        self.peers.values().for_each(|peer| peer.prefetch());
        for peer in self.peers.values_mut() {
            peer.begin_tick(&mut self.cx);
            schedule(peer, &mut self.to_step, &mut self.to_send);
        }
    }

    /// Takes effect in the next `begin_tick`.
    pub fn set_rate(&mut self, bytes_per_second: f64) {
        self.cx.options = LinkOptions { bytes_per_second, ..self.cx.options }.clamped();
    }

    /// Does one small piece of work, which yields at most one `Message`. Returns false if there was none.
    pub fn step(&mut self) -> bool {
        let has_freed = self.cx.free_one_chunk();
        let Some(key) = self.to_step.pop_front() else { return has_freed };
        self.with(&key, |peer, cx| {
            peer.queued_to_step = false;
            peer.step(cx);
        });
        if let Some((header, data)) = self.cx.to_relay.pop() {
            self.relay(header, data);
        }
        true
    }

    pub fn poll_event(&mut self) -> Option<HubEvent> {
        self.cx.events.pop_front()
    }

    /// The next message for the host to send. Peers take turns.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        let transmit = self.goodbyes.pop_front().or_else(|| self.poll_peers())?;
        self.traffic.bytes_sent += transmit.bytes.len() as u64;
        self.traffic.messages_sent += 1;
        Some(transmit)
    }

    fn poll_peers(&mut self) -> Option<Transmit> {
        loop {
            let key = self.to_send.pop_front()?;
            let Some(peer) = self.peers.get_mut(&key) else { continue };
            if let Some((bytes, reliable)) = peer.poll_transmit(&self.cx) {
                self.to_send.push_back(key.clone());
                return Some(Transmit { peer: key, bytes, reliable });
            }
            peer.queued_to_send = false;
        }
    }

    /// Takes back the latest message to a peer, which gets nothing more until the next tick offers it again.
    pub fn unsend(&mut self, Transmit { peer, bytes, reliable }: Transmit) {
        self.traffic.bytes_sent -= bytes.len() as u64;
        self.traffic.messages_sent -= 1;
        self.with(&peer, |peer, _| peer.unsend(bytes, reliable));
    }

    // Messages and datagrams

    /// Queues a message of up to `max_edit` bytes ahead of all streams, for a native peer that is up.
    pub fn send(&mut self, peer: &PlayerId, bytes: Bytes) {
        self.with(peer, |peer, cx| peer.send(Item::Plain, bytes, cx));
    }

    /// The bytes of messages that the peer has yet to acknowledge.
    pub fn backlog(&self, peer: &PlayerId) -> usize {
        self.peers.get(peer).and_then(|peer| peer.connection()).map_or(0, |connection| connection.backlog())
    }

    pub fn has_unreliable(&self) -> bool {
        self.cx.options.max_unreliable > 0
    }

    /// The bytes that one more datagram may hold in this tick. For one connection, it is either 0 or a fixed number.
    pub fn datagram_room(&self, peer: &PlayerId) -> usize {
        self.peers.get(peer).map_or(0, |peer| peer.datagram_room(&self.cx.options))
    }

    /// Sends bytes that may be lost, repeated or reordered. More than `datagram_room` is lost at once.
    pub fn send_datagram(&mut self, peer: &PlayerId, payload: Vec<u8>) {
        self.with(peer, |peer, cx| peer.send_datagram(payload, cx));
    }

    /// Reads the clock of a native peer that is up: the time that it gives `begin_tick`. A `Pong` may follow.
    pub fn ping(&mut self, peer: &PlayerId) {
        self.with(peer, |peer, _| peer.ping());
    }

    // Streams

    /// Starts a stream to all the targets, or refuses it for all. One that starts ends in one `Sent`.
    pub fn stream(
        &mut self,
        targets: &[PlayerId],
        channel: Channel,
        data: Rope,
        options: StreamOptions,
    ) -> Result<StreamId> {
        self.begin_stream(targets, channel, data, options, true)
    }

    /// As [`Self::stream`], for bytes that the caller bounds itself. They are left out of [`Self::buffered`].
    pub fn stream_uncounted(&mut self, target: &PlayerId, channel: Channel, data: Rope) -> Result<StreamId> {
        self.begin_stream(std::slice::from_ref(target), channel, data, StreamOptions::default(), false)
    }

    fn begin_stream(
        &mut self,
        targets: &[PlayerId],
        channel: Channel,
        data: Rope,
        options: StreamOptions,
        is_counted: bool,
    ) -> Result<StreamId> {
        let (total, timeout) = (data.len() as u64, options.timeout.unwrap_or(2.0 * self.cx.options.timeout));
        ensure!(!self.closed, Closed, "the session is closed");
        ensure!(timeout > 0.0, Misuse, "timeout must be above 0");
        ensure!(data.len() <= self.cx.limits.max_stream, Limit, "{total} bytes is over max_stream");
        let header = Header {
            channel,
            origin: None,
            total,
            timeout_ms: (timeout * 1000.0).ceil() as u32,
            pieces: options.pieces,
            to_all: options.to_all && self.cx.role == Role::Client,
        };
        let targets: BTreeSet<&PlayerId> = targets.iter().collect();
        targets.iter().try_for_each(|target| self.check_target(target, &header))?;
        let id = self.next_stream();
        if targets.is_empty() {
            self.cx.events.push_back(HubEvent::Sent { stream: id, result: Ok(total) });
        }
        let targets = targets.into_iter().cloned().collect();
        self.start(Payload { id, header, data, timeout, relayed: false, is_counted }, targets);
        Ok(id)
    }

    /// Refuses a peer that is absent, or that has turned this client away.
    pub fn check_peer(&self, target: &PlayerId) -> Result<()> {
        match (&self.peers.get(target).ok_or_else(|| no_such_peer(target))?.state, self.cx.role) {
            (State::Ended(why), Role::Client) => Err(why.clone()),
            _ => Ok(()),
        }
    }

    fn check_target(&self, target: &PlayerId, header: &Header) -> Result<()> {
        self.check_peer(target)?;
        let peer = &self.peers[target];
        if header.is_system() {
            let connection =
                peer.connection().ok_or_else(|| error!(Disconnected, "the peer is not connected"))?;
            ensure!(!connection.remote.lite, Denied, "a lite peer has no system channels");
            // A server paces these itself, and a join must carry an entity that is larger than any player's share.
            if self.cx.role == Role::Server {
                return Ok(());
            }
        }
        peer.outgoing.check_room(header.total, &self.cx)
    }

    /// Stops a stream, which ends with `cancelled`. Returns false if it had ended already.
    pub fn cancel(&mut self, stream: StreamId) -> bool {
        let is_running = self.cx.is_running(stream);
        if is_running {
            let why = error!(Cancelled, "the stream was cancelled");
            for peer in self.peers.values_mut() {
                peer.abort_streams(&why, &mut self.cx, |payload| payload.id == stream);
                schedule(peer, &mut self.to_step, &mut self.to_send);
            }
        }
        is_running
    }

    fn relay(&mut self, header: Header, data: Rope) {
        let members = self.peers.values().filter(|peer| peer.member).map(|peer| peer.key.clone()).collect();
        let timeout = 2.0 * self.cx.options.timeout;
        let header = Header { timeout_ms: (timeout * 1000.0).ceil() as u32, ..header };
        let id = self.next_stream();
        self.start(Payload { id, header, data, timeout, relayed: true, is_counted: true }, members);
    }

    fn next_stream(&mut self) -> StreamId {
        self.last_stream += 1;
        StreamId(self.last_stream)
    }

    fn start(&mut self, payload: Payload, targets: Vec<PlayerId>) {
        if targets.is_empty() {
            return self.cx.discard(payload.data);
        }
        self.cx.begin_transfer(&payload, targets.len());
        let payload = Arc::new(payload);
        for target in &targets {
            self.with(target, |peer, cx| peer.outgoing.push(Arc::clone(&payload), cx.clock.now));
        }
    }

    // Figures

    pub fn stats(&self) -> LinkStats {
        LinkStats { bytes_queued: self.peers.values().map(|peer| peer.bytes_queued()).sum(), ..self.traffic }
    }

    /// The bytes held in both directions. What goes to several peers counts for each.
    pub fn buffered(&self) -> u64 {
        self.peers
            .values()
            .map(|peer| peer.bytes_queued() - peer.outgoing.bytes_uncounted() + peer.bytes_held())
            .sum()
    }

    /// Acts on a peer, and then queues it for `step` and `poll_transmit`, since it may now have work.
    fn with<T>(&mut self, key: &PlayerId, act: impl FnOnce(&mut Peer, &mut Context) -> T) -> Option<T> {
        let peer = self.peers.get_mut(key)?;
        let outcome = act(peer, &mut self.cx);
        schedule(peer, &mut self.to_step, &mut self.to_send);
        Some(outcome)
    }
}

fn schedule(peer: &mut Peer, to_step: &mut VecDeque<PlayerId>, to_send: &mut VecDeque<PlayerId>) {
    if !peer.queued_to_step && peer.has_work() {
        peer.queued_to_step = true;
        to_step.push_back(peer.key.clone());
    }
    if !peer.queued_to_send {
        peer.queued_to_send = true;
        to_send.push_back(peer.key.clone());
    }
}

fn reliable(peer: &PlayerId, bytes: Vec<u8>) -> Transmit {
    Transmit { peer: peer.clone(), bytes, reliable: true }
}

fn no_such_peer(peer: &PlayerId) -> Error {
    error!(NotFound, "there is no player {peer}")
}
