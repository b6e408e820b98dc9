//! A scene to a save file.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use super::{container, index};
use crate::block::{self, Block, Keys};
use crate::error::{Result, ensure};
use crate::name::EntityId;
use crate::progress::Progress;
use crate::scene::{Entity, Scene, Track};

/// The pieces of a scene's file, in order. Only blocks that were never encoded cost any work.
///
/// With a `precision` above 0, each number in a key's value may be up to that far off.
pub fn encode(scene: &Scene, precision: Option<f64>, progress: &Progress) -> Result<Vec<Bytes>> {
    let valid = precision.is_none_or(|precision| precision.is_finite() && precision >= 0.0);
    ensure!(valid, Misuse, "precision must be a finite number that is not negative");
    let precision = precision.filter(|&precision| precision > 0.0);
    let mut scene = untangled(scene);
    if let Some(precision) = precision {
        scene = quantized(&scene, precision, progress)?;
    }
    let entities: Vec<_> = scene.by_name().map(|(_, entity)| &**entity).zip(parents(&scene)).collect();
    let blocks: Vec<_> = entities.iter().flat_map(|(entity, _)| blocks(entity)).collect();
    if precision.is_none() {
        block::encode_all(&blocks, progress)?;
    }
    let index = index::write(scene.digest(), precision, &entities);
    container::assemble(&index.into(), blocks.into_iter().map(Block::encoded))
}

fn blocks(entity: &Entity) -> impl Iterator<Item = &Block> {
    entity.tracks().iter().flat_map(|(_, track)| track.keys.blocks())
}

/// For each entity in order of name, its parent's place in that order.
fn parents(scene: &Scene) -> Vec<Option<usize>> {
    let places: HashMap<_, _> = scene.by_name().enumerate().map(|(place, (id, _))| (id, place)).collect();
    scene.by_name().map(|(_, entity)| places.get(&entity.parent?).copied()).collect()
}

/// A replica that is catching up may hold a name twice, or a cycle of parents. Its save must still load.
fn untangled(original: &Scene) -> Scene {
    fn change(scene: &mut Scene, id: EntityId, edit: impl FnOnce(&mut Entity)) {
        let mut entity = Entity::clone(scene.get(id).expect("the id came from this scene"));
        edit(&mut entity);
        scene.put(id, Some(Arc::new(entity)));
    }

    let mut scene = original.clone();
    let entities: Vec<_> = original.by_name().collect();
    for [(_, earlier), (id, later)] in entities.array_windows() {
        if earlier.name == later.name {
            let name = scene.free_name(&later.name);
            change(&mut scene, *id, |entity| entity.name = name);
        }
    }
    for place in index::parents_first(&parents(original)).1 {
        change(&mut scene, entities[place].0, |entity| entity.parent = None);
    }
    scene
}

/// The scene as it will load, with its blocks encoded while they are still in the processor's cache.
fn quantized(scene: &Scene, precision: f64, progress: &Progress) -> Result<Scene> {
    let exact: Vec<_> = scene.iter().flat_map(|(_, entity)| blocks(entity)).collect();
    let round = |block: &&Block| {
        let block = block.quantized(precision);
        block.encoded();
        Ok(block)
    };
    let mut rounded =
        block::map_parallel(&exact, |block| block.summary().weight, progress, round)?.into_iter();
    let rebuild = |(id, original): (EntityId, &Arc<Entity>)| {
        let mut entity = Entity::clone(original);
        for (name, track) in original.tracks() {
            let blocks: Vec<_> = rounded.by_ref().take(track.keys.blocks().count()).collect();
            entity.set_track(name, Track { blend: track.blend, keys: Keys::from_blocks(&blocks)? });
        }
        Ok((id, Arc::new(entity)))
    };
    scene.iter().map(rebuild).collect()
}
