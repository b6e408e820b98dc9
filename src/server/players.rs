//! The players who are present, and which entities reach each of them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::interest::{Interest, Point, Sphere};
use super::request::Origin;
use crate::document::Cause;
use crate::document::access::{Actor, Claim, Role, Visibility, World};
use crate::error::{Result, ensure, error};
use crate::map::PlayerMap;
use crate::name::{EntityId, Name, PlayerId};
use crate::net::sync::Subject;
use crate::session::files::Audience;
use crate::session::{Profile, Roster, View};
use crate::trash::Trash;

/// The most rooms that an entity or a player may be in.
const MAX_ROOMS: usize = 256;

/// The most players who have left whose `set_visible` is remembered.
const MAX_PAST_VIEWERS: usize = 1024;

/// What is left out stays as it is. A new player is a user, and is called by their id.
#[derive(Clone, Debug, Default)]
pub struct PlayerOptions {
    /// What messages call them.
    pub name: Option<Name>,
    /// Their standing on the server.
    pub role: Option<Role>,
}

impl PlayerOptions {
    pub(super) fn apply(self, actor: Actor) -> Actor {
        Actor { name: self.name.unwrap_or(actor.name), role: self.role.unwrap_or(actor.role), ..actor }
    }
}

#[derive(Default)]
pub struct Players {
    /// Those who are here, and the server's own.
    roster: Roster,
    /// The same, and those who have been removed but still have commands in hand.
    states: PlayerMap<PlayerState>,
    /// Players who have left, and from whom `set_visible` may have hidden something. The latest is last.
    past_viewers: VecDeque<Actor>,
    pub interest: Interest,
}

struct PlayerState {
    /// Tells this stay on the server from the player's others.
    visit: u64,
    /// Lower the earlier they came.
    arrival: u64,
    /// Who they were, once they have been removed.
    leaving: Option<Actor>,
}

impl Players {
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Everyone who is here or is still leaving, the server's own player included.
    pub fn ids(&self) -> impl Iterator<Item = &PlayerId> {
        self.states.keys()
    }

    pub fn count(&self) -> usize {
        self.states.len()
    }

    pub fn contains(&self, id: &PlayerId) -> bool {
        self.states.contains_key(id)
    }

    /// The players who are here, without the server's own, each after a number that is lower the earlier they came.
    pub fn guests(&self) -> impl Iterator<Item = (u64, &PlayerId)> {
        let guests = self.states.iter().filter(|(id, state)| !id.is_host() && state.leaving.is_none());
        guests.map(|(id, state)| (state.arrival, id))
    }

    pub fn leaving(&self) -> impl Iterator<Item = &Actor> {
        self.states.values().filter_map(|state| state.leaving.as_ref())
    }

    /// The profile of a player who is here, other than the server's own.
    pub fn guest(&mut self, id: &PlayerId) -> Result<&mut Profile> {
        let profile = self.roster.get_mut(id).filter(|_| !id.is_host());
        profile.ok_or_else(|| error!(NotFound, "there is no player {id}"))
    }

    pub fn profile_mut(&mut self, id: &PlayerId) -> Option<&mut Profile> {
        self.roster.get_mut(id)
    }

    /// Who is asking, as the host describes them now.
    pub fn actor(&self, origin: &Origin) -> Result<&Actor> {
        let state = self.states.get(&origin.player).filter(|state| state.visit == origin.visit);
        let state = state.ok_or_else(|| error!(Disconnected, "{} has left", origin.player))?;
        Ok(state.leaving.as_ref().unwrap_or_else(|| &self.roster[&origin.player].actor))
    }

    pub fn check_new(&self, id: &PlayerId, max: usize) -> Result<()> {
        ensure!(!PlayerId::RESERVED.contains(&&**id), Misuse, "the player id \"{id}\" is reserved");
        ensure!(!self.roster.contains_key(id), Exists, "{id} is here already");
        ensure!(self.roster.len() <= max, Limit, "there are max_players ({max}) here already");
        Ok(())
    }

    /// Gives the number of their visit: `serial`, unless they had not finished leaving.
    pub fn add(&mut self, actor: Actor, serial: u64) -> u64 {
        let id = actor.id.clone();
        self.past_viewers.retain(|past| past.id != id);
        let visit = self.states.get(&id).map_or(serial, |state| state.visit);
        self.states.insert(id.clone(), PlayerState { visit, arrival: serial, leaving: None });
        let presence = Subject::presence(serial);
        let (linked, lite, has_interest, selection) = Default::default();
        self.roster.insert(id, Profile { actor, linked, lite, has_interest, selection, presence });
        visit
    }

    /// Takes a player off the roster. Their commands still count until [`Self::forget`].
    pub fn remove(&mut self, id: &PlayerId, trash: &mut Trash) -> Option<Profile> {
        let profile = self.roster.remove(id)?;
        self.interest.forget_player(id);
        self.states.get_mut(id)?.leaving = Some(profile.actor.clone());
        // What was hidden from them still makes a save private, since they may come back.
        if profile.actor.visibility.as_ref().is_some_and(|visibility| !visibility.overrides.is_empty()) {
            self.past_viewers.push_back(profile.actor.clone());
            trash
                .discard((self.past_viewers.len() > MAX_PAST_VIEWERS).then(|| self.past_viewers.pop_front()));
        }
        Some(profile)
    }

    pub fn forget(&mut self, id: &PlayerId) {
        self.states.remove(id);
    }

    pub fn check_selection(&self, world: &World, origin: &Origin, ids: &[EntityId]) -> Result<()> {
        let actor = self.actor(origin)?;
        ids.iter().try_for_each(|&id| world.permit(actor, id)?.require_selection())
    }

    /// Replaces a player's selection. What they have selected stays in their range.
    pub fn select(&mut self, player: &PlayerId, ids: Vec<EntityId>) {
        let Some(Profile { selection, .. }) = self.roster.get_mut(player) else { return };
        selection.iter().chain(&ids).for_each(|&id| self.interest.review(Some(player), id));
        *selection = ids.into();
    }

    /// Says why an entity is kept out of a player's replica, if it is. `None` if the player is not here.
    pub fn filter<'a>(
        &'a self,
        player: &PlayerId,
        state: View<'a>,
    ) -> Option<impl Fn(EntityId, &Claim) -> Option<Cause> + use<'a>> {
        let Profile { actor, selection, .. } = self.roster.get(player)?;
        let is_in_use = move |id: EntityId| {
            let authority = state.live.get(&id.into()).and_then(|slot| slot.authority.as_ref());
            authority == Some(&actor.id) || selection.contains(&id)
        };
        let is_in_range = self.interest.filter(&actor.id, state.scene(), is_in_use);
        Some(move |id, claim: &Claim| match actor.receives(id, claim) {
            true => (!is_in_range(id)).then_some(Cause::OutOfRange),
            false => Some(Cause::Hidden),
        })
    }

    /// Whether an entity reaches a player when it is in their range.
    pub fn shows(&self, world: &World, player: &PlayerId, id: EntityId) -> bool {
        let both = self.roster.get(player).zip(world.claim(id));
        both.is_some_and(|(profile, claim)| profile.actor.receives(id, claim))
    }

    /// Returns whether their sphere has gone, and whether their profile has changed.
    pub fn set_interest(&mut self, player: &PlayerId, sphere: Option<Sphere>) -> Result<(bool, bool)> {
        self.guest(player)?;
        let has_gone = self.interest.set_sphere(player, sphere)?;
        Ok((has_gone, sphere.is_some() && !std::mem::replace(&mut self.guest(player)?.has_interest, true)))
    }

    pub fn set_location(&mut self, world: &World, id: EntityId, location: Option<Point>) -> Result<()> {
        world.scene().require(id)?;
        self.interest.set_location(id, location)
    }

    pub fn audience(&self) -> Audience {
        self.roster.values().map(|profile| &profile.actor).chain(&self.past_viewers).cloned().collect()
    }

    /// Whether `set_visible` hides an entity from anyone in the [audience](Self::audience).
    pub fn is_overridden(&self, id: EntityId) -> bool {
        let actors = self.roster.values().map(|profile| &profile.actor).chain(&self.past_viewers);
        actors.filter_map(|actor| actor.visibility.as_ref()).any(|it| it.overrides.get(id) == Some(false))
    }

    /// This and the next two return whether anything changed.
    pub fn set_rooms(&mut self, player: &PlayerId, rooms: Vec<Name>) -> Result<bool> {
        let rooms = sorted_rooms(rooms)?;
        Ok(std::mem::replace(&mut self.visibility(player)?.rooms, rooms.clone()) != rooms)
    }

    pub fn set_visible(
        &mut self,
        world: &World,
        id: EntityId,
        player: &PlayerId,
        visible: Option<bool>,
    ) -> Result<bool> {
        self.guest(player)?;
        world.scene().require(id)?;
        Ok(self.visibility(player)?.overrides.set(world.scene(), id, visible))
    }

    pub fn subscribe(&mut self, world: &World, player: &PlayerId, id: EntityId, on: bool) -> Result<bool> {
        world.scene().require(id)?;
        let choice = (!on).then_some(false);
        Ok(self.visibility(player).is_ok_and(|it| it.subscriptions.set(world.scene(), id, choice)))
    }

    /// For when another scene takes this one's place, and ids come to mean other entities.
    pub fn forget_entities(&mut self) {
        self.past_viewers.clear();
        let all = self.roster.values_mut().filter_map(|profile| profile.actor.visibility.as_mut());
        for Visibility { overrides, subscriptions, .. } in all.map(Arc::make_mut) {
            (*overrides, *subscriptions) = Default::default();
        }
    }

    fn visibility(&mut self, player: &PlayerId) -> Result<&mut Visibility> {
        Ok(Arc::make_mut(self.guest(player)?.actor.visibility.get_or_insert_default()))
    }
}

pub fn sorted_rooms(mut rooms: Vec<Name>) -> Result<Vec<Name>> {
    rooms.sort_unstable();
    rooms.dedup();
    ensure!(rooms.len() <= MAX_ROOMS, Limit, "nothing may be in more than {MAX_ROOMS} rooms");
    Ok(rooms)
}
