//! All that a player may see, in range or not, for the saves that their client makes by itself. Work for a worker.

use bytes::Bytes;

use crate::document::access::{Actor, Revision, World};
use crate::error::Result;
use crate::limits::{Allowance, Limits};
use crate::name::EntityId;
use crate::wire;

/// What the player's replica would hold if they had no sphere of interest.
pub fn pack(world: &World, actor: &Actor) -> Bytes {
    let pack = |(id, _)| {
        let record = world.record(id).filter(|record| actor.receives(id, &record.claim))?;
        Some((id, Revision::between(id, None, &record)))
    };
    wire::encode(&world.scene().iter().filter_map(pack).collect::<Vec<_>>()).into()
}

/// A client's view, with the entities of `packed` that its replica lacks. Its pending edits stay as they are.
pub fn complete(mut view: World, replica: &World, packed: &[u8], limits: &Limits) -> Result<World> {
    let mut room = Allowance::new(limits.max_memory.saturating_sub(view.scene().size()));
    for (id, revision) in wire::decode::<Vec<(EntityId, Revision)>>(packed)? {
        if replica.claim(id).is_none() && view.claim(id).is_none() {
            let record = revision.apply(id, None, limits, &mut room.clone())?;
            room.spend(record.size())?;
            view.put(id, Some(record));
        }
    }
    Ok(view)
}
