//! A scene or a file to objects.

use std::sync::{Arc, Weak};

use flate2::Compression;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Hash;
use super::objects::Batch;
use super::tree::{self, Body, CHUNK_BYTES, List, Member, StoredTrack};
use crate::document::access::World;
use crate::error::Result;
use crate::formats::native;
use crate::model::block::{self, Block};
use crate::model::scene::{Entity, Scene};
use crate::progress::Progress;
use crate::wire::{self, Extended};

/// The bodies of entities that are in the history already, so that a version costs only what has changed.
///
/// They are found by address. The scene's own hashes would not do, since a player can forge those.
#[derive(Default)]
pub struct Bodies {
    /// The weak pointer keeps its address from being used again, and lets the entity's keys be freed.
    by_address: HashMap<usize, (Weak<Entity>, Hash)>,
}

impl Bodies {
    fn get(&self, entity: &Arc<Entity>) -> Option<Hash> {
        self.by_address.get(&Arc::as_ptr(entity).addr()).map(|&(_, body)| body)
    }

    fn insert(&mut self, entity: &Arc<Entity>, body: Hash) {
        self.by_address.insert(Arc::as_ptr(entity).addr(), (Arc::downgrade(entity), body));
    }
}

/// Stores a scene, and gives its pages. If the batch then fails, `bodies` must be thrown away.
///
/// `world` says where each entity lives and whose it is.
pub fn store_scene(
    scene: &Scene,
    world: Option<&World>,
    bodies: &mut Bodies,
    batch: &mut Batch,
    progress: &Progress,
) -> Result<List> {
    let scene = native::repaired(scene);
    bodies.by_address.retain(|_, (entity, _)| entity.strong_count() > 0);
    let entities: Vec<_> = scene.by_name().map(|(_, entity)| (entity, bodies.get(entity))).collect();
    let changed = entities.iter().filter(|(_, body)| body.is_none());
    block::encode_all(&Vec::from_iter(changed.flat_map(|(entity, _)| entity.blocks())), progress)?;

    let mut pages = Vec::new();
    for run in tree::runs(&entities, |(entity, _)| xxh3_64(entity.name.as_bytes()) as u8) {
        let mut members = Vec::with_capacity(run.len());
        for &(entity, known) in run {
            let store = || store_body(entity, batch).inspect(|&body| bodies.insert(entity, body));
            members.push(member(&scene, entity, world, known.map_or_else(store, Ok)?));
        }
        pages.push(batch.put(&wire::encode(&members))?);
    }
    List::store(pages, batch)
}

fn member(scene: &Scene, entity: &Entity, world: Option<&World>, body: Hash) -> Member {
    // By name, since a save that is appended to has ids of its own.
    let live = world.and_then(|world| Some((world, world.scene().find(&entity.name)?)));
    Member {
        name: entity.name.clone(),
        parent: entity.parent.and_then(|parent| Some(scene.get(parent)?.name.clone())),
        origin: live.map(|(world, id)| (world.id, id)),
        owner: live.and_then(|(world, id)| world.claim(id)?.owner.clone()),
        keys: entity.key_count(),
        size: entity.size(),
        body,
    }
}

fn store_body(entity: &Entity, batch: &mut Batch) -> Result<Hash> {
    let mut tracks = Vec::new();
    for (name, track) in entity.tracks() {
        let store = |block: &Block| batch.put_hashed(block.encoded_hash(), block.encoded());
        let blocks = List::store(track.keys.blocks().map(store).collect::<Result<_>>()?, batch)?;
        let stored = StoredTrack { name: name.clone(), settings: track.settings(), blocks };
        tracks.push(batch.put(&wire::encode(&stored))?);
    }
    let props_and_rig = Extended(entity.props.clone(), entity.rig.clone());
    let body = Body { props_and_rig, tracks: List::store(tracks, batch)? };
    batch.put(&wire::encode(&body))
}

/// Stores a file byte for byte, and gives its chunks.
pub fn store_file(file: &[u8], batch: &mut Batch) -> Result<List> {
    let chunks = file.chunks(CHUNK_BYTES).map(|chunk| batch.put(&wire::deflate(chunk, Compression::new(3))));
    List::store(chunks.collect::<Result<_>>()?, batch)
}
