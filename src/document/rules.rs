//! What an edit is held to, beside its player's rights.

use std::sync::Arc;

use super::access::{Actor, Permit, World};
use crate::error::{Result, ensure};
use crate::limits::Limits;
use crate::name::{EntityId, PlayerId};

/// The epoch of each entity that a command names, as its client saw it.
pub type Epochs = Arc<[(EntityId, u64)]>;

/// What an edit is held to.
#[derive(Clone)]
pub struct Rules {
    pub actor: Actor,
    pub limits: Limits,
    /// The size that the scene may grow to.
    pub room: u64,
    pub epochs: Epochs,
    /// A load's entities take the ids above this.
    pub id_base: u64,
    /// A client guessing what the server will do: it claims nothing and leaves the scene's size to the server.
    pub is_prediction: bool,
    /// Whether its changes must say which tracks were keyed. Only a listener needs that.
    pub lists_tracks: bool,
}

impl Rules {
    /// Refuses a request that was made before an entity last changed hands.
    pub fn check_epochs(&self, world: &World) -> Result<()> {
        for &(id, epoch) in self.epochs.iter() {
            if let Ok(Permit { entity, claim, .. }) = world.permit(&self.actor, id) {
                let (name, is_current) = (&entity.name, claim.is_current(&self.actor.id, epoch));
                ensure!(is_current, Stale, "{name} changed hands before this edit arrived");
            }
        }
        Ok(())
    }

    /// Refuses a world that has grown too large, or in which an owner has.
    pub fn check_room(&self, world: &World, owner: Option<&PlayerId>) -> Result<()> {
        let Limits { max_memory, max_entities, .. } = self.limits;
        ensure!(
            world.scene().size() <= self.room,
            Limit,
            "the scene would pass max_memory ({max_memory} bytes)"
        );
        ensure!(
            world.scene().len() <= max_entities,
            Limit,
            "the scene would pass max_entities ({max_entities})"
        );
        world.check_claims(0, max_memory)?;
        owner.map_or(Ok(()), |owner| self.check_share(world, owner))
    }

    pub fn check_share(&self, world: &World, owner: &PlayerId) -> Result<()> {
        let share = self.limits.player_memory();
        let fits = owner.is_host() || world.bytes_owned_by(owner) <= share;
        ensure!(
            fits,
            Limit,
            "{owner}'s entities would pass their player_share of the memory ({share} bytes)"
        );
        Ok(())
    }
}
