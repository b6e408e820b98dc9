//! Players who are present: how they come, are described, and go.

use std::collections::{BTreeSet, VecDeque};

use super::Server;
use super::peer::Peer;
use super::request::{Origin, Request};
use super::sight::Sight;
use crate::access::{Actor, Role};
use crate::error::{Result, ensure, error};
use crate::name::{EntityId, Name, PlayerId};
use crate::scene::Digest;
use crate::session::edit::History;
use crate::session::{EventKind, Profile};
use crate::sync::Subject;

/// What is left out stays as it is. A new player is a user, and is called by their id.
#[derive(Clone, Debug, Default)]
pub struct PlayerOptions {
    pub name: Option<Name>,
    pub role: Option<Role>,
}

#[derive(Default)]
pub(super) struct Seat {
    /// Tells this visit from the player's others, and who came first.
    pub serial: u64,
    pub link: Link,
    /// Whether `left` has been said since their client last knocked.
    pub has_left: bool,
    pub history: History,
    pub sight: Sight,
    /// The entities whose live state they have authority over.
    pub steers: BTreeSet<EntityId>,
    /// Commands that wait for the player's earlier ones.
    pub inbox: VecDeque<(Origin, Request)>,
    /// Commands that have started and not ended, and whether one of them must end before any other starts.
    pub running: usize,
    pub is_barred: bool,
}

#[derive(Default)]
pub(super) enum Link {
    #[default]
    None,
    /// The client waits for `can_join`, or for the server to be ready.
    Knocking {
        serial: u64,
        is_allowed: bool,
    },
    Lite {
        autosaved: Digest,
    },
    Native(Box<Peer>),
}

impl Seat {
    pub fn peer(&mut self) -> Option<&mut Peer> {
        if let Link::Native(peer) = &mut self.link { Some(peer) } else { None }
    }

    pub fn pending(&self) -> usize {
        self.inbox.len() + self.running
    }

    pub fn owed(&self) -> usize {
        if let Link::Native(peer) = &self.link { peer.owed() } else { 0 }
    }
}

impl Server {
    pub fn add_player(&mut self, id: &PlayerId, options: PlayerOptions) -> Result<()> {
        let max = self.base.options.limits.max_players;
        ensure!(!id.is_host() && &**id != PlayerId::EVERYONE, Misuse, "the player id \"{id}\" is reserved");
        ensure!(!self.seats.contains_key(id), Exists, "{id} is here already");
        ensure!(self.seats.len() <= max, Limit, "there are max_players ({max}) here already");
        let name = options.name.unwrap_or_else(|| id.0.clone());
        self.seat_player(Actor { id: id.clone(), name, role: options.role.unwrap_or_default() });
        self.base.hub.add(id.clone());
        self.base.events.player(EventKind::Roster, id);
        Ok(())
    }

    pub(super) fn seat_player(&mut self, actor: Actor) {
        let (id, serial) = (actor.id.clone(), self.serial());
        let history = self.departures.remove(&id).map(|departure| departure.end(&mut self.base.jobs));
        self.seats
            .insert(id.clone(), Seat { serial, history: history.unwrap_or_default(), ..Seat::default() });
        let presence = Subject::presence(serial);
        let profile = Profile { actor, linked: false, lite: false, selection: [].into(), presence };
        self.base.roster.insert(id.clone(), profile);
        self.each_peer(|peer| peer.roster.add(id.clone()));
    }

    pub fn set_player(&mut self, id: &PlayerId, PlayerOptions { name, role }: PlayerOptions) -> Result<()> {
        self.guest(id)?;
        let old = self.base.roster[id].actor.clone();
        let new = Actor { id: old.id, name: name.unwrap_or(old.name), role: role.unwrap_or(old.role) };
        if new.role != old.role {
            self.with_peer(id, Peer::sweep);
        }
        self.update_profile(id, |profile| profile.actor = new);
        self.base.events.player(EventKind::Roster, id);
        Ok(())
    }

    /// The grace period of the player's entities starts now. Their client goes on dialling.
    pub fn remove_player(&mut self, id: &PlayerId) -> Result<()> {
        self.guest(id)?;
        self.base.hub.reset(id);
        self.base.hub.remove(id);
        self.unlink(id, error!(Disconnected, "the player was removed"));
        let (Some(seat), Some(profile)) = (self.seats.remove(id), self.base.roster.remove(id)) else {
            return Ok(());
        };
        self.base.live.remove(&profile.presence);
        for (origin, _) in seat.inbox {
            _ = self.conclude(origin, Err(error!(Disconnected, "{id} has left")), None);
        }
        self.each_peer(|peer| peer.roster.add(id.clone()));
        self.base.events.player(EventKind::Roster, id);
        self.depart(profile.actor, seat.history);
        Ok(())
    }

    /// How many edits a player can undo, and how many redo.
    pub fn history(&self, player: Option<&PlayerId>) -> Result<(usize, usize)> {
        Ok(self.seats[&self.base.reader().player(player)?.actor.id].history.depth())
    }

    /// The seat of a player other than the host.
    pub(super) fn guest(&mut self, id: &PlayerId) -> Result<&mut Seat> {
        let seat = self.seats.get_mut(id).filter(|_| !id.is_host());
        seat.ok_or_else(|| error!(NotFound, "there is no player {id}"))
    }

    pub(super) fn update_profile(&mut self, id: &PlayerId, change: impl FnOnce(&mut Profile)) {
        if let Some(profile) = self.base.roster.get_mut(id) {
            change(profile);
        }
        self.each_peer(|peer| peer.roster.add(id.clone()));
    }
}
