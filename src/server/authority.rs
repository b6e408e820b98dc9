//! Authority that players ask for and give back. The first to ask for an entity has it until they let it go.

use super::live::{LiveWriter, Proposal};
use super::request::Origin;
use crate::document::Cause;
use crate::document::access::{Actor, Permit};
use crate::error::{Result, ensure, error};
use crate::map::SteadyMap;
use crate::model::value::Value;
use crate::name::{EntityId, PlayerId};

/// The entities whose authority was taken on request. What `set_authority` gives depends on no right, and is not here.
#[derive(Default)]
pub struct Holds(SteadyMap<EntityId, Hold>);

struct Hold {
    player: PlayerId,
    /// Whether their right came from the entity's having no owner.
    was_unowned: bool,
}

impl Holds {
    pub fn forget(&mut self, id: EntityId) {
        self.0.remove(&id);
    }

    /// While the server's own player holds an entity, the authority is the server's, but theirs alone to use.
    pub fn check_update(&self, actor: &Actor, id: EntityId) -> Result<()> {
        let is_free = actor.id.is_host() || !self.0.get(&id).is_some_and(|hold| hold.player.is_host());
        ensure!(is_free, Denied, "{} has no authority over entity {id}, which the host holds", actor.name);
        Ok(())
    }
}

/// [`Holds`], with the live state that they are about.
pub struct Arbiter<'a> {
    pub holds: &'a mut Holds,
    pub writer: LiveWriter<'a>,
}

impl<'a> Arbiter<'a> {
    /// Whether a request would be granted now, and would change who holds the entity.
    pub fn would_hand_over(&mut self, origin: &Origin, id: EntityId) -> bool {
        self.check_request(origin, id).is_ok() && self.holder(id).is_none()
    }

    /// This is the only check that counts, since anything may have happened while a hook was asked.
    pub fn request(&mut self, origin: &Origin, id: EntityId) -> Result<()> {
        let Permit { actor, claim, .. } = self.check_request(origin, id)?;
        if self.holder(id).is_none() {
            self.holds.0.insert(id, Hold { player: actor.id.clone(), was_unowned: claim.owner.is_none() });
            self.writer.set_authority(id, Some(&actor.id).filter(|it| !it.is_host()), Cause::Request);
        }
        Ok(())
    }

    /// The update that came with a release, unless the server has that state or has corrected it since.
    pub fn last_update(&mut self, origin: &Origin, id: EntityId, last: (u64, Value)) -> Option<Proposal> {
        let (actor, (epoch, state)) = (self.check_release(origin, id).ok()?, last);
        let LiveWriter { live, events, world, .. } = &self.writer;
        live.slots()
            .get(&id.into())
            .filter(|slot| slot.epoch == epoch && slot.state.as_ref() != Some(&state))?;
        live.propose(events, world, actor, id, state).ok()?.map(Proposal::released)
    }

    pub fn release(&mut self, origin: &Origin, id: EntityId) -> Result<()> {
        self.check_release(origin, id)?;
        self.holds.forget(id);
        self.writer.set_authority(id, None, Cause::Release);
        Ok(())
    }

    /// Takes an entity back from a holder who no longer has the right that they took it by.
    ///
    /// Anyone may make an entity with no owner theirs. That alone does not take it from its holder.
    pub fn review(&mut self, id: EntityId) {
        let (holder, LiveWriter { world, players, .. }) = (self.holder(id).cloned(), &self.writer);
        let Some(hold) = self.holds.0.get_mut(&id).filter(|hold| Some(&hold.player) == holder.as_ref())
        else {
            return self.holds.forget(id);
        };
        match players.roster().get(&hold.player).and_then(|profile| world.permit(&profile.actor, id).ok()) {
            Some(permit) if permit.require_authority().is_ok() => {
                hold.was_unowned = permit.claim.owner.is_none()
            }
            Some(permit) if hold.was_unowned && !permit.claim.grants.contains_key(&hold.player) => {}
            _ => {
                self.holds.forget(id);
                self.writer.set_authority(id, None, Cause::Denied);
            }
        }
    }

    fn holder(&self, id: EntityId) -> Option<&PlayerId> {
        let host = || self.holds.0.get(&id).map(|hold| &hold.player).filter(|player| player.is_host());
        self.writer.live.authority(id).or_else(host)
    }

    fn check_request(&mut self, origin: &Origin, id: EntityId) -> Result<Permit<'a>> {
        let permit @ Permit { actor, entity, .. } = self.permit(origin, id)?;
        let (LiveWriter { world, players, .. }, who, what) = (&self.writer, &actor.name, &entity.name);
        let holder = self.holder(id);
        if holder == Some(&actor.id) {
            return Ok(permit);
        }
        permit.require_authority()?;
        ensure!(
            players.shows(world, &actor.id, id),
            Denied,
            "{who} may not hold {what}, which is not sent to them"
        );
        let holder = holder.map(|id| players.roster().get(id).map_or(&id.0, |profile| &profile.actor.name));
        holder
            .map_or(Ok(permit), |holder| Err(error!(Conflict, "{holder} has authority over {what} already")))
    }

    fn check_release(&mut self, origin: &Origin, id: EntityId) -> Result<&'a Actor> {
        let Permit { actor, entity, .. } = self.permit(origin, id)?;
        let is_theirs = self.holder(id).map_or(actor.id.is_host(), |holder| *holder == actor.id);
        ensure!(is_theirs, Denied, "{} has no authority over {}", actor.name, entity.name);
        Ok(actor)
    }

    /// Authority ends with a stay or a connection, so what was asked during one is void after it.
    fn permit(&mut self, origin: &Origin, id: EntityId) -> Result<Permit<'a>> {
        self.writer.hand_back(id);
        let (players, player) = (self.writer.players, &origin.player);
        let is_linked =
            origin.remote.is_none() || self.writer.replicator.sender(player, origin.remote).is_some();
        ensure!(is_linked && players.roster().contains_key(player), Disconnected, "{player} has left");
        self.writer.world.permit(players.actor(origin)?, id)
    }
}
