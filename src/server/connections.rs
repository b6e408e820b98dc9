//! Acts on what happens on players' links: joins, messages, faults and departures.

use super::job::{Connection, Context, Round};
use super::links::{LinkState, Links};
use super::live::{LiveState, LiveWriter};
use super::message::Message;
use super::players::Players;
use super::replicator::{Fault, Replicator};
use super::request::{Remote, Request};
use super::requests::Requests;
use crate::document::Document;
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::net::link::{Channel, HubEvent, Rope, StreamId, Unread};
use crate::net::sync::{BadDatagram, LiveResult, StatePacket};
use crate::session::protocol::{Up, Welcome};
use crate::session::{EventKind, Hook, Playback, Profile, RequestId, Verdict};

/// [`Links`], with all that a client's coming, talking and going touches.
pub struct Connections<'a> {
    pub cx: &'a mut Context,
    pub links: &'a mut Links,
    pub replicator: &'a mut Replicator,
    pub live: &'a mut LiveState,
    pub players: &'a mut Players,
    pub document: &'a mut Document,
    pub requests: &'a Requests,
    pub playback: Option<&'a Playback>,
    /// Whether a client that is allowed in may come in now.
    pub is_ready: bool,
    /// Whether the scene of a client's replica may yet come back from the journal.
    pub may_recover: bool,
}

/// What is left for other parts to deal with.
pub enum Incoming {
    /// An attempt to join, by its serial number, for `can_join` to decide.
    Join(PlayerId, u64),
    /// A client's command.
    Request { player: PlayerId, id: RequestId, remote: Remote, request: Request },
    /// It may have carried a save to a player.
    StreamEnded(StreamId, Result<u64>),
}

impl Connections<'_> {
    pub fn handle(&mut self, event: HubEvent) -> Option<Incoming> {
        match event {
            HubEvent::JoinRequest { peer, lite } if self.players.guest(&peer).is_ok() => {
                return self.ask_to_join(peer, lite);
            }
            HubEvent::Up { peer, lite } if self.players.guest(&peer).is_ok() => {
                self.links.get_mut(&peer)?.connect(self.cx, lite, self.document.world().id);
                if lite {
                    self.joined(&peer);
                }
            }
            HubEvent::Down { peer, why, .. } => match self.cx.hub.take_unread(&peer) {
                unread if self.links.get(&peer).is_some_and(|link| !link.is_down()) => {
                    self.disconnect(&peer, why, unread)
                }
                // A client of another version is turned away before it can ask to join.
                _ if why.code == Code::Version => self.cx.events.error(Some(&peer), why),
                unread => self.cx.trash.discard(unread),
            },
            HubEvent::Message { peer, bytes } => return self.decode(&peer, bytes, None),
            HubEvent::Stream { peer, channel, data, .. } => return self.decode(&peer, data, Some(channel)),
            HubEvent::Datagram { peer, bytes } => self.take_datagram(&peer, &bytes),
            HubEvent::Progress { stream: Some(stream), peer, done, total, .. } => {
                self.replicator.peer(&peer)?.stream_moved(stream, done as f64 / total.max(1) as f64);
            }
            HubEvent::Sent { stream, result } => {
                let ended = self.replicator.stream_ended(self.cx, stream, &result);
                self.check(ended);
                return Some(Incoming::StreamEnded(stream, result));
            }
            _ => {}
        }
        None
    }

    /// Messages that a worker has read. Requests count even if their connection has ended meanwhile.
    pub fn take_decoded(&mut self, from: &Connection, read: Result<Vec<Result<Message>>>) -> Vec<Incoming> {
        let is_connected = self.links.get_mut(&from.player).is_some_and(|link| link.decoded(from));
        let take = |message| match (message, from.client) {
            (message, _) if is_connected => self.take(&from.player, message),
            (Ok(Message::Request { id, first_unanswered, request }), Some(client))
                if from.scene == self.document.world().id =>
            {
                let (player, remote) =
                    (from.player.clone(), Remote { connection: from.serial, client, first_unanswered });
                Some(Incoming::Request { player, id, remote, request })
            }
            (unwanted, _) => {
                self.cx.trash.discard(unwanted);
                None
            }
        };
        read.unwrap_or_else(|bug| vec![Err(bug)]).into_iter().filter_map(take).collect()
    }

    /// `attempt` is the one that the verdict is for, if not the latest. Returns false if no client is waiting.
    pub fn decide_join(&mut self, player: &PlayerId, attempt: Option<u64>, verdict: Verdict) -> bool {
        self.links.get_mut(player).is_some_and(|link| link.decide(self.cx, attempt, verdict, self.is_ready))
    }

    /// Changes what everyone knows of a player, and has the peers told.
    pub fn update_profile(&mut self, player: &PlayerId, change: impl FnOnce(&mut Profile)) {
        self.players.profile_mut(player).map(change);
        self.replicator.mark_profile(player);
    }

    /// Pauses the reading of a client's messages while its commands or its large states wait, and resumes it after.
    pub fn pace(&mut self, player: &PlayerId) {
        if let Some(link) = self.links.get_mut(player) {
            link.pace(
                self.cx,
                self.requests.has_waiting(player) || self.replicator.has_unread_states(player),
            );
        }
    }

    /// Ends a connection on which something has gone wrong. The client dials again, unless that could not help.
    pub fn check(&mut self, result: Result<(), Fault>) {
        let Err((player, why)) = result else { return };
        match why.code {
            Code::Limit => self.cx.hub.reject(&player, why.clone()),
            _ => self.cx.hub.reset(&player),
        }
        self.cx.events.error(Some(&player), why.clone());
        self.disconnect(&player, why, None);
    }

    /// Has every native client start afresh, or only those that hold another scene.
    pub fn reset_links(&mut self, only_other_scenes: bool, why: &str) {
        let native = self.links.iter().filter(|(_, link)| matches!(link.state, LinkState::Native(_)));
        let chosen =
            native.filter(|(player, _)| !only_other_scenes || self.replicator.holds_other_scene(player));
        for player in chosen.map(|(player, _)| player.clone()).collect::<Vec<_>>() {
            self.cx.hub.reset(&player);
            self.disconnect(&player, error!(Disconnected, "{why}"), None);
        }
    }

    /// Lets go of all that was held for a player's client.
    pub fn disconnect(&mut self, player: &PlayerId, why: Error, unread: Option<Unread>) {
        let is_news = self.links.get_mut(player).is_some_and(|link| link.disconnect(self.cx, unread));
        self.replicator.remove(self.cx, player);
        self.update_profile(player, |profile| (profile.linked, profile.lite) = (false, false));
        self.live().disconnect(player);
        if is_news {
            self.cx.events.left(player, why);
        }
    }

    fn ask_to_join(&mut self, player: PlayerId, lite: bool) -> Option<Incoming> {
        let attempt = self.cx.next_serial();
        self.links.get_mut(&player)?.ask(attempt);
        self.replicator.remove(self.cx, &player);
        self.update_profile(&player, |profile| profile.lite = lite);
        self.cx.events.player(EventKind::Joining, &player);
        if self.cx.hooks.asks(Hook::CanJoin, &player) {
            return Some(Incoming::Join(player, attempt));
        }
        self.decide_join(&player, None, Verdict::Allow);
        None
    }

    fn joined(&mut self, player: &PlayerId) {
        if self.players.guest(player).is_ok_and(|profile| !profile.linked) {
            self.update_profile(player, |profile| profile.linked = true);
            self.cx.events.player(EventKind::Joined, player);
        }
    }

    fn decode(&mut self, player: &PlayerId, bytes: Rope, channel: Option<Channel>) -> Option<Incoming> {
        let message = self.links.get_mut(player)?.decode(self.cx, bytes, channel)?;
        self.take(player, Ok(message))
    }

    fn take(&mut self, player: &PlayerId, message: Result<Message>) -> Option<Incoming> {
        match message.and_then(|message| self.act_on(player, message)) {
            Ok(Some(request)) => return Some(request),
            Ok(None) => self.pace(player),
            Err(why) => self
                .check(Err((player.clone(), Error { code: Code::Damaged, ..why }.context("a bad message")))),
        }
        None
    }

    fn act_on(&mut self, player: &PlayerId, message: Message) -> Result<Option<Incoming>> {
        let Some(link) = self.links.get_mut(player) else { return Ok(None) };
        let LinkState::Native(Connection { serial, client, .. }) = &mut link.state else { return Ok(None) };
        let (connection, limits) = (*serial, self.cx.options.limits);
        match (message, client.zip(self.replicator.peer(player))) {
            (Message::Other(Up::Hello(number)), None) => {
                *client = Some(number);
                self.welcome(player, connection, number)?;
            }
            (Message::Other(Up::Hello(_) | Up::Request(_)), _) | (_, None) => {
                return Err(error!(Damaged, "it is out of turn"));
            }
            (Message::Request { id, first_unanswered, request }, Some((client, peer))) => {
                let most = 2 * limits.max_pending.max(64);
                ensure!(peer.replies.len() <= most, Damaged, "too many edits are unanswered");
                let (player, remote) = (player.clone(), Remote { connection, client, first_unanswered });
                return Ok(Some(Incoming::Request { player, id, remote, request }));
            }
            (Message::Other(Up::Inventory { round, inventory }), Some((_, peer))) => {
                // Each round after the first costs a second's messages, so asking again and again gains nothing.
                if peer.begin_round(self.cx, round, inventory, self.document.world()) {
                    link.charge(limits.requests_per_second as f64);
                }
            }
            (Message::Other(Up::Blocks { round, lists }), Some((_, peer))) => {
                peer.take_blocks(self.cx, round, lists)
            }
            (Message::Other(Up::Got(serial)), Some((_, peer))) => peer.acknowledge(serial),
            (Message::Other(Up::Joined), _) => self.joined(player),
            (Message::Other(Up::Forget(subjects)), Some((_, peer))) => peer.inbox.forget(subjects),
        }
        Ok(None)
    }

    fn welcome(&mut self, player: &PlayerId, connection: u64, client: u64) -> Result<()> {
        let welcome = Welcome {
            lease: self.document.admit_client(player, client),
            scene: self.document.world().id,
            recoverable: self.may_recover,
            profile: self.players.guest(player)?.clone(),
            max_pending: self.cx.options.limits.max_pending as u64,
            max_edit: self.cx.options.limits.max_edit as u64,
            time: self.cx.now,
            clock_origin: self.cx.clock.origin(),
            playback: self.playback.cloned(),
        };
        self.replicator.welcome(self.cx, connection, welcome, self.players.roster());
        Ok(())
    }

    fn take_datagram(&mut self, player: &PlayerId, bytes: &[u8]) {
        let Some(peer) = self.replicator.peer(player) else { return };
        peer.inbox.allow(self.live.count_held_by(player));
        let packet = peer.inbox.receive(bytes, &mut peer.outbox, self.cx.now, &self.cx.options.limits);
        if peer.inbox.must_wait() {
            self.pace(player);
        }
        self.take_states(player, packet);
    }

    pub fn finish_live(&mut self, Round { player, connection, .. }: &Round, result: Result<LiveResult>) {
        let Some(peer) = self.replicator.peer(player).filter(|peer| peer.round.connection == *connection)
        else {
            return self.cx.trash.discard(result);
        };
        let packet = peer.inbox.finish(result, &mut peer.outbox, &self.cx.options.limits);
        self.pace(player);
        self.take_states(player, packet);
    }

    fn take_states(&mut self, player: &PlayerId, packet: Result<Option<StatePacket>, BadDatagram>) {
        match packet {
            Ok(None) => {}
            Ok(Some(packet)) => {
                let is_validated = self.cx.hooks.asks(Hook::ValidateState, player);
                self.live().take_packet(player, packet, is_validated);
            }
            Err(BadDatagram::Dropped(why)) => self.cx.events.error(Some(player), why),
            Err(BadDatagram::Fatal(why)) => {
                self.check(Err((player.clone(), Error { code: Code::Damaged, ..why })))
            }
        }
    }

    fn live(&mut self) -> LiveWriter<'_> {
        let Self { live, cx, replicator, document, players, .. } = self;
        LiveWriter::new(live, cx, replicator, document.world(), players)
    }
}
