//! Keeps each native client's replica up to date. `net::sync` has the means, and this decides when they are used.
//!
//! A change is only a mark on each [`Peer`]. Peers then take turns, in which marks become messages.

mod peer;
mod recent;
mod sender;

use std::collections::VecDeque;

use self::peer::Peer;
use self::recent::RecentChanges;
use self::sender::PeerSender;
pub use self::sender::{Halt, Turn};
use super::interest::Review;
use super::job::{Context, Replication, Round};
use super::players::Players;
use super::request::Remote;
use crate::document::Attributions;
use crate::error::{Code, Error, Result};
use crate::map::PlayerMap;
use crate::name::{EntityId, PlayerId};
use crate::net::link::StreamId;
use crate::net::sync::UpdateCache;
use crate::session::protocol::{self, Down, Welcome};
use crate::session::{Roster, View};

pub struct Replicator {
    peers: PlayerMap<Peer>,
    /// The peers that may be owed something, in the order of their turns.
    turns: VecDeque<PlayerId>,
    recent: RecentChanges,
    /// Each update is made once, for all the peers that need it.
    updates: UpdateCache,
}

/// Why a player's connection cannot go on.
pub type Fault = (PlayerId, Error);

impl Replicator {
    pub fn new() -> Self {
        Self {
            peers: PlayerMap::default(),
            turns: VecDeque::new(),
            recent: RecentChanges::default(),
            updates: UpdateCache::new(protocol::pack_update),
        }
    }

    /// Entities, live states and answers that have yet to be sent, counted for each peer.
    pub fn owed(&self) -> usize {
        self.peers.values().map(|peer| peer.owed(&self.recent)).sum()
    }

    pub fn turns_waiting(&self) -> usize {
        self.turns.len()
    }

    /// Whether a client has been welcomed and has not begun to catch up, as when it holds a different scene.
    pub fn holds_other_scene(&self, player: &PlayerId) -> bool {
        self.peers.get(player).is_some_and(|peer| peer.round.number == 0)
    }

    /// Whether a client's later messages have to wait for a large state of its own to be read.
    pub fn has_unread_states(&self, player: &PlayerId) -> bool {
        self.peers.get(player).is_some_and(|peer| peer.inbox.must_wait())
    }

    /// A player's peer, which is given a turn.
    pub fn peer(&mut self, player: &PlayerId) -> Option<&mut Peer> {
        let peer = self.peers.get_mut(player)?;
        peer.take_marks(&self.recent);
        peer.schedule(&mut self.turns);
        Some(peer)
    }

    /// An entity has changed, for every peer.
    pub fn mark(&mut self, id: EntityId, by: &Attributions) {
        if let Some(oldest) = self.recent.add(id, by) {
            self.peers.values_mut().for_each(|peer| peer.mark_unless_taken(&oldest));
        }
        self.schedule_all();
    }

    fn schedule_all(&mut self) {
        if self.turns.len() < self.peers.len() {
            self.each_peer(|_| ());
        }
    }

    /// Acts on every peer, and gives each a turn. Their mirrors may lack the latest marks.
    pub fn each_peer(&mut self, mut act: impl FnMut(&mut Peer)) {
        for peer in self.peers.values_mut() {
            act(peer);
            peer.schedule(&mut self.turns);
        }
    }

    /// The peer that a command came from, if that connection still stands.
    pub fn sender(&mut self, player: &PlayerId, remote: Option<Remote>) -> Option<&mut Peer> {
        let remote = remote?;
        self.peer(player).filter(|peer| peer.round.connection == remote.connection)
    }

    pub fn welcome(&mut self, cx: &mut Context, connection: u64, welcome: Welcome, roster: &Roster) {
        let player = welcome.profile.actor.id.clone();
        let mut peer =
            Peer { round: Round { player: player.clone(), connection, number: 0 }, ..Peer::default() };
        for (id, profile) in roster {
            peer.profiles.add(id.clone());
            peer.slots.add(profile.presence);
        }
        self.peers.insert(player.clone(), peer);
        self.send(cx, &player, &Down::Welcome(Box::new(welcome)));
    }

    pub fn remove(&mut self, cx: &mut Context, player: &PlayerId) {
        self.turns.retain(|waiting| waiting != player);
        cx.trash.discard(self.peers.remove(player));
    }

    pub fn mark_profile(&mut self, player: &PlayerId) {
        self.each_peer(|peer| peer.profiles.add(player.clone()));
    }

    /// An entity, or with `None` any entity, may have come into a player's view or left it.
    pub fn review(&mut self, player: &PlayerId, entity: Option<EntityId>) {
        match (self.peer(player).and_then(Peer::mirror), entity) {
            (Some(mirror), Some(id)) => mirror.mark(id, &Attributions::default()),
            (Some(mirror), None) => mirror.sweep(),
            (None, _) => {}
        }
    }

    /// As [`Self::review`], but an entity is marked only if it has to come or go. A needless mark would have its live
    /// state sent again.
    pub fn review_range(&mut self, players: &Players, state: View, (player, entity): Review) {
        let Some(id) = entity else { return self.review(&player, None) };
        let both = players.filter(&player, state).zip(state.world.claim(id));
        let belongs = both.is_some_and(|(withholds, claim)| withholds(id, claim).is_none());
        if self.peer(&player).and_then(Peer::mirror).is_some_and(|mirror| mirror.holds(id) != belongs) {
            self.review(&player, entity);
        }
    }

    /// Sends a short message to a player's client, if it has been welcomed.
    pub fn send(&mut self, cx: &mut Context, player: &PlayerId, message: &Down) {
        if self.peer(player).is_some() {
            cx.hub.send(player, protocol::pack_quickly(message));
        }
    }

    /// As [`Self::send`], for news that another player can cause at will, and that a busy link can do without.
    pub fn notify(&mut self, cx: &mut Context, player: &PlayerId, message: &Down) {
        if cx.hub.backlog(player) < 2 * cx.options.link.window {
            self.send(cx, player, message);
        }
    }

    /// Has each client that has caught up save its replica, once that holds all that has happened by now.
    pub fn request_autosaves(&mut self) {
        let request = protocol::pack(&Down::Autosave);
        for peer in self.peers.values_mut() {
            peer.take_marks(&self.recent);
            let is_asked = peer.answers.iter().any(|(_, answer)| *answer == request);
            if peer.catch_up.is_none() && peer.mirror().is_some() && !is_asked {
                let barrier = peer.barrier(None);
                peer.answers.push((barrier, request.clone()));
            }
        }
        self.schedule_all();
    }

    pub fn begin_tick(&mut self) {
        if self.turns.is_empty() {
            self.updates.clear();
            self.peers.values_mut().for_each(|peer| peer.take_marks(&self.recent));
            self.recent.clear();
        }
        self.schedule_all();
    }

    /// One step of the next peer's turn. `players` is `None` while nothing may be sent, and the turn just passes.
    pub fn serve_next(&mut self, cx: &mut Context, state: View, players: Option<&Players>) -> Option<Turn> {
        let player = self.turns.pop_front()?;
        let (peer, filter) = (self.peers.get_mut(&player)?, players.and_then(|it| it.filter(&player, state)));
        peer.take_marks(&self.recent);
        let turn = filter.map(|it| PeerSender::new(cx, peer, state, &it, &mut self.updates).take_turn());
        match turn.as_ref().map_or(Halt::Drained, |turn| turn.halt) {
            Halt::Yield => self.turns.push_front(player),
            halt => {
                (peer.is_scheduled, peer.passes) = (false, 0);
                if halt == Halt::TurnOver {
                    peer.schedule(&mut self.turns);
                }
            }
        }
        turn
    }

    pub fn finish(&mut self, cx: &mut Context, round: Round, made: Result<Replication>) -> Result<(), Fault> {
        let Some(peer) = self.peer(&round.player).filter(|peer| peer.round == round) else {
            cx.trash.discard(made);
            return Ok(());
        };
        made.and_then(|made| peer.finish(cx, made)).map_err(|why| (round.player, why))
    }

    /// A connection cannot do without its peer's streams, so it ends if one of them fails.
    pub fn stream_ended(&mut self, cx: &Context, id: StreamId, result: &Result<u64>) -> Result<(), Fault> {
        let Some((player, peer)) = self.peers.iter_mut().find(|(_, peer)| peer.streams.contains_key(&id))
        else {
            return Ok(());
        };
        peer.stream_moved(id, 1.0);
        peer.streams.remove(&id);
        peer.schedule(&mut self.turns);
        let failure = result.as_ref().err().filter(|why| why.code != Code::Cancelled && cx.hub.is_up(player));
        failure.map_or(Ok(()), |why| Err((player.clone(), why.clone())))
    }
}

#[cfg(test)]
impl Replicator {
    pub fn is_empty(&self) -> bool {
        self.peers.is_empty()
    }
}
