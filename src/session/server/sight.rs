//! Which entities reach which peer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Server;
use super::peer::Peer;
use crate::access::{Actor, Claim, Right, World};
use crate::error::{Result, ensure};
use crate::name::{EntityId, Name, PlayerId};
use crate::scene::Cause;
use crate::sync::{Note, Notes};

/// The most rooms that an entity or a player may be in.
const MAX_ROOMS: usize = 256;

#[derive(Default)]
pub(super) struct Sight {
    /// Ascending.
    rooms: Vec<Name>,
    /// The host's word, which takes the place of the rooms'.
    shown: BTreeMap<EntityId, bool>,
    unsubscribed: BTreeSet<EntityId>,
}

impl Sight {
    pub fn sees(&self, actor: &Actor, id: EntityId, claim: &Claim) -> bool {
        let shares_room = || {
            claim.rooms.is_empty() || claim.rooms.iter().any(|room| self.rooms.binary_search(room).is_ok())
        };
        actor.may(Right::View, claim)
            && !self.unsubscribed.contains(&id)
            && self.shown.get(&id).copied().unwrap_or_else(shares_room)
    }

    pub fn forget_entities(&mut self) {
        (self.shown, self.unsubscribed) = Default::default();
    }

    /// What was said of a despawned entity is kept for a while, since an undo may bring it back.
    fn tidy(&mut self, world: &World) {
        if self.shown.len() + self.unsubscribed.len() > 4 * world.scene().len() + 1024 {
            self.shown.retain(|&id, _| world.claim(id).is_some());
            self.unsubscribed.retain(|&id| world.claim(id).is_some());
        }
    }
}

impl Server {
    /// An entity in no room reaches everyone.
    pub fn set_rooms(&mut self, id: EntityId, rooms: Vec<Name>) -> Result<()> {
        let mut claim = self.base.reader().entity(id)?.claim.clone();
        claim.rooms = sorted(rooms)?;
        self.put_claim(id, Arc::new(claim), &Note::of(Cause::Host));
        Ok(())
    }

    pub fn set_player_rooms(&mut self, player: &PlayerId, rooms: Vec<Name>) -> Result<()> {
        let rooms = sorted(rooms)?;
        if std::mem::replace(&mut self.guest(player)?.sight.rooms, rooms.clone()) != rooms {
            self.with_peer(player, Peer::sweep);
        }
        Ok(())
    }

    /// `None` leaves it to the rooms again. Nothing shows an entity to a player who may not view it.
    pub fn set_visible(&mut self, id: EntityId, player: &PlayerId, visible: Option<bool>) -> Result<()> {
        self.guest(player)?;
        self.change_sight(player, id, |sight| match visible {
            Some(visible) => sight.shown.insert(id, visible) != Some(visible),
            None => sight.shown.remove(&id).is_some(),
        })
    }

    pub(super) fn subscribe(&mut self, player: &PlayerId, id: EntityId, on: bool) -> Result<()> {
        self.change_sight(player, id, |sight| {
            if on { sight.unsubscribed.remove(&id) } else { sight.unsubscribed.insert(id) }
        })
    }

    /// `change` says whether it changed anything.
    fn change_sight(
        &mut self,
        player: &PlayerId,
        id: EntityId,
        change: impl FnOnce(&mut Sight) -> bool,
    ) -> Result<()> {
        self.base.world.scene().require(id)?;
        if let Some(seat) = self.seats.get_mut(player)
            && change(&mut seat.sight)
        {
            seat.sight.tidy(&self.base.world);
            self.with_peer(player, |peer| peer.mark(id, &Notes::default()));
        }
        Ok(())
    }
}

fn sorted(mut rooms: Vec<Name>) -> Result<Vec<Name>> {
    rooms.sort_unstable();
    rooms.dedup();
    ensure!(rooms.len() <= MAX_ROOMS, Limit, "nothing may be in more than {MAX_ROOMS} rooms");
    Ok(rooms)
}
