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
use crate::formats::native::FileOrder;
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
    let order = FileOrder::of(scene);
    if let Some(repaired) = order.repaired() {
        return store_scene(&repaired, world, bodies, batch, progress);
    }
    // Looking at every entity that was ever stored takes a while, so it waits until many may be gone.
    if bodies.by_address.len() > 2 * scene.len() {
        bodies.by_address.retain(|_, (entity, _)| entity.strong_count() > 0);
    }
    let entities = Vec::from_iter(order.entities.iter().map(|(_, entity)| bodies.get(entity)).enumerate());
    let entity = |place: usize| order.entities[place].1;
    let changed = entities.iter().filter(|(_, body)| body.is_none());
    block::encode_all(&Vec::from_iter(changed.flat_map(|&(place, _)| entity(place).blocks())), progress)?;

    let mut pages = Vec::new();
    for run in tree::runs(&entities, |&(place, _)| xxh3_64(entity(place).name.as_bytes()) as u8) {
        let mut members = Vec::with_capacity(run.len());
        for &(place, known) in run {
            let store =
                || store_body(entity(place), batch).inspect(|&body| bodies.insert(entity(place), body));
            members.push(member(&order, place, world, known.map_or_else(store, Ok)?));
        }
        pages.push(batch.put(&wire::encode(&members))?);
    }
    List::store(pages, batch)
}

fn member(order: &FileOrder<'_>, place: usize, world: Option<&World>, body: Hash) -> Member {
    let (id, entity) = order.entities[place];
    // A save that is appended to has ids of its own, so its entities are found by name.
    let live_id =
        |live: &Scene| if live.is_snapshot_of(order.scene) { Some(id) } else { live.find(&entity.name) };
    let live = world.and_then(|world| Some((world, live_id(world.scene())?)));
    Member {
        name: entity.name.clone(),
        parent: order.parents[place].map(|parent| order.entities[parent].1.name.clone()),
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
