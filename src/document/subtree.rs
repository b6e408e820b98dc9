//! Finds what goes when an entity is despawned with its descendants.

use super::Fuel;
use super::access::{Actor, World};
use super::transaction::ENTITY_FUEL;
use crate::error::Result;
use crate::name::EntityId;

/// An entity and its descendants, if the player may despawn them all. The fuel for that is burnt here, so that a
/// tree which is too large for a call is found out before any of it has gone.
///
/// What is hidden from the player is left out with all that hangs on it, since a refusal would give it away.
///
/// Parents come first. An undo then restores each entity before its parent, and has no line of ancestors to check.
pub(super) fn to_despawn(
    world: &World,
    actor: &Actor,
    root: EntityId,
    fuel: &mut Fuel,
) -> Result<Vec<EntityId>> {
    fuel.burn(ENTITY_FUEL)?;
    world.permit(actor, root)?.require_to_despawn()?;
    let (mut found, mut searched) = (vec![root], 0);
    while let Some(&parent) = found.get(searched) {
        searched += 1;
        let next = |after| world.scene().next_child(parent, after);
        // A client's view may hold a cycle for a moment, which can only lead back to the root.
        for child in std::iter::successors(next(EntityId(0)), |&last| next(last)).filter(|&id| id != root) {
            fuel.burn(ENTITY_FUEL)?;
            if let Ok(permit) = world.permit(actor, child) {
                permit.require_to_despawn()?;
                found.push(child);
            }
        }
    }
    Ok(found)
}
