//! A scene to a save file.

use std::sync::Arc;

use bytes::Bytes;

use super::{FileOrder, container, index};
use crate::error::{Result, ensure};
use crate::model::block::{self, Block, Keys};
use crate::model::scene::{Digest, Entity, Scene, Track};
use crate::name::EntityId;
use crate::progress::Progress;

/// The pieces of a scene's file, in order. Only blocks that were never encoded cost any work.
///
/// With a `precision` above 0, each number in a key's value may be up to that far off.
pub fn encode(scene: &Scene, precision: Option<f64>, progress: &Progress) -> Result<Vec<Bytes>> {
    let valid = precision.is_none_or(|precision| precision.is_finite() && precision >= 0.0);
    ensure!(valid, Misuse, "precision must be a finite number that is not negative");
    let precision = precision.filter(|&precision| precision > 0.0);
    let order = FileOrder::of(scene);
    if let Some(repaired) = order.repaired() {
        return encode(&repaired, precision, progress);
    }
    match precision {
        Some(precision) => {
            let rounded = quantized(scene, precision, progress)?;
            let order = FileOrder::of(&rounded);
            pieces(rounded.digest(), Some(precision), &order, &blocks(&order))
        }
        None => {
            let blocks = blocks(&order);
            block::encode_all(&blocks, progress)?;
            pieces(scene.digest(), None, &order, &blocks)
        }
    }
}

fn blocks<'a>(order: &FileOrder<'a>) -> Vec<&'a Block> {
    order.entities.iter().flat_map(|(_, entity)| entity.blocks()).collect()
}

fn pieces(
    digest: Digest,
    precision: Option<f64>,
    order: &FileOrder<'_>,
    blocks: &[&Block],
) -> Result<Vec<Bytes>> {
    let entities = order.entities.iter().map(|(_, entity)| entity.as_ref());
    let entries: Vec<_> = entities.zip(order.parents.iter().copied()).collect();
    let index = index::write(digest, precision, &entries);
    container::assemble(container::VERSION, &index.into(), blocks.iter().map(|block| block.encoded()))
}

/// The scene as it will load, with its blocks encoded while they are still in the processor's cache.
fn quantized(scene: &Scene, precision: f64, progress: &Progress) -> Result<Scene> {
    let exact: Vec<_> = scene.iter().flat_map(|(_, entity)| entity.blocks()).collect();
    let round = |block: &&Block| {
        let block = block.quantized(precision);
        block.encoded();
        Ok(block)
    };
    let mut rounded = block::map_parallel(&exact, |block| block.summary().size, progress, round)?.into_iter();
    let rebuild = |(id, original): (EntityId, &Arc<Entity>)| {
        let mut entity = Entity::clone(original);
        for (name, track) in original.tracks() {
            let blocks: Vec<_> = rounded.by_ref().take(track.keys.blocks().count()).collect();
            entity.set_track(name, Track { keys: Keys::from_blocks(&blocks)?, ..*track });
        }
        Ok((id, Arc::new(entity)))
    };
    scene.iter().map(rebuild).collect()
}
