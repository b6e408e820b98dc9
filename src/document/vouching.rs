//! An event fires for its author, so a track turns into events only if its keys are what their authors wrote.

use std::sync::Arc;

use super::access::{Permit, Record, World};
use super::{Frames, Fuel, KeyOp, Selection};
use crate::error::{Result, ensure};
use crate::model::block::Key;
use crate::model::scene::{Blend, Entity, Put, Unvouched, is_channel_track};
use crate::name::{EntityId, Name, PlayerId};

/// Refuses to turn a track into events while it holds keys that others made, whoever counts as their author.
pub(super) fn check_events(permit: Permit<'_>, name: &Name, blend: Blend, fuel: &mut Fuel) -> Result<()> {
    let Permit { actor, entity, .. } = permit;
    let track = entity.track(name).filter(|track| blend == Blend::Event && track.blend != Blend::Event);
    let Some(track) = track.filter(|track| !track.keys.is_empty()) else { return Ok(()) };
    if !actor.id.is_host() {
        fuel.burn(track.keys.len() as u64 / 16)?;
        let (who, is_all_own) = (&actor.name, track.keys.iter().all(|key| key.author == actor.id));
        ensure!(is_all_own, Denied, "{who} may not turn other players' keys on the {name} track into events");
    }
    ensure!(
        !entity.unvouched.contains(name),
        Denied,
        "the {name} track may hold keys that were loaded, recovered or made from another player's, so it cannot \
         turn into events; load the file with trust, or empty the track first"
    );
    Ok(())
}

/// The plain tracks on which an edit's `puts` make keys for `editor` out of other players' keys.
pub(super) fn borrowed_tracks(
    entity: &Entity,
    (op, selection): (&KeyOp, &Selection),
    puts: &[Put],
    editor: &PlayerId,
) -> Vec<Name> {
    if !matches!(op, KeyOp::Copy(_) | KeyOp::Smooth { .. }) || editor.is_host() {
        return Vec::new();
    }
    let is_anothers = |key: &Key| key.author != *editor;
    let borrows = |puts: &&[Put]| {
        let name = &puts[0].track;
        let track = entity.track(name).filter(|it| it.blend != Blend::Event && !is_channel_track(name));
        track.is_some_and(|track| match (op, &selection.frames) {
            (KeyOp::Copy(_), &Frames::Range(from, to)) => track.keys.range(from..=to).any(is_anothers),
            (KeyOp::Copy(_), Frames::List(frames)) => {
                frames.iter().filter_map(|&frame| track.keys.get(frame)).any(is_anothers)
            }
            _ => puts
                .iter()
                .flat_map(|put| <[_; 2]>::from(track.keys.around(put.frame)))
                .flatten()
                .any(is_anothers),
        })
    };
    puts.chunk_by(|a, b| a.track == b.track).filter(borrows).map(|puts| puts[0].track.clone()).collect()
}

pub(super) fn mark(world: &mut World, id: EntityId, unvouched: Unvouched) {
    if let Some(Record { mut entity, claim }) = world.record(id) {
        Arc::make_mut(&mut entity).unvouched = unvouched;
        world.put(id, Some(Record { entity, claim }));
    }
}

/// The journal does not say which keys were loaded, so in a recovered world any may have been. Work for a worker.
pub(super) fn mark_all(world: &mut World) {
    let mut unvouched = Unvouched::default();
    for (id, entity) in world.scene().clone().iter().filter(|(_, entity)| entity.key_count() > 0) {
        mark(world, id, unvouched.reset_to(entity));
    }
}
