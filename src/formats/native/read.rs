//! A save file to a scene.

use std::sync::Arc;

use bytes::Bytes;

use super::container::Container;
use super::index::{BlockEntry, EntityEntry, Index, Outline, TrackEntry};
use crate::error::{Code, Result, ensure, error};
use crate::formats::{Damage, Loaded, ReadOptions};
use crate::limits::Allowance;
use crate::model::block::{self, Block, Keys};
use crate::model::scene::{Entity, MAX_CHANNELS, Scene, Track, is_channel_track, parents_first};
use crate::name::{EntityId, Name, PlayerId};
use crate::progress::Progress;

/// Reads a save. Nothing in the result refers to `file`.
pub fn decode(file: Bytes, options: &ReadOptions, progress: &Progress) -> Result<Loaded> {
    let mut damage = Damage::new(options);
    let container = Container::open(&file)?;
    container.damage.clone().map_or(Ok(()), |fault| damage.report(fault))?;
    let index = read_index(&container, options.memory)?;
    let chosen = choose(&index, options.only.as_deref())?;
    let entries = || chosen.iter().map(|&place| &index.entities[place]);
    let mut memory = options.memory;
    check_limits(entries(), options, &mut memory)?;

    let mut blocks = read_blocks(&file, container.version, entries(), options, progress)?.into_iter();
    let mut ids = vec![None; index.entities.len()];
    let mut scene = Scene::default();
    for (id, (&place, entry)) in (1..).map(EntityId).zip(chosen.iter().zip(entries())) {
        ids[place] = Some(id);
        let mut entity = Entity::new(entry.name.clone());
        (entity.props, entity.rig) = (entry.props.clone(), entry.rig.clone());
        entity.parent = entry.parent.and_then(|parent| ids[parent]);
        let mut paid = 0;
        for track in &entry.tracks {
            let keys = gather(entry, track, &mut blocks, &mut damage)?;
            paid += keys.summary().size;
            entity.set_track(&track.name, Track::new(track.settings, keys));
        }
        memory.spend(entity.size() - paid)?;
        scene.put(id, Some(Arc::new(entity)));
    }

    let is_whole = chosen.len() == index.entities.len() && damage.is_none();
    if is_whole && scene.digest() != index.digest {
        damage.report(error!(Damaged, "the content does not match the file's digest"))?;
    }
    container.check_end(index.blocks_end).or_else(|fault| damage.report(fault))?;
    Ok(damage.finish(scene))
}

pub(super) fn read_index(container: &Container<'_>, memory: Allowance) -> Result<Index> {
    Index::read(container.index, container.version, container.blocks_start(), memory)
        .map_err(|e| e.context("the index"))
}

/// The places in the index of the entities to load, parents first.
fn choose(index: &Index, only: Option<&[Name]>) -> Result<Vec<usize>> {
    let entities = &index.entities;
    let parents: Vec<_> = entities.iter().map(|entity| entity.parent).collect();
    let (mut order, cycles) = parents_first(&parents);
    ensure!(cycles.is_empty(), Damaged, "entity {} is its own ancestor", entities[cycles[0]].name);
    if let Some(names) = only {
        let mut wanted = vec![false; entities.len()];
        for name in names {
            let place = entities.binary_search_by(|entity| entity.name.cmp(name));
            wanted[place.map_err(|_| error!(NotFound, "the file has no entity named {name}"))?] = true;
        }
        order.retain(|&place| wanted[place]);
    }
    Ok(order)
}

/// Refuses what would pass a limit, and takes the keys' size from `memory`, before any block is read.
fn check_limits<'a>(
    entries: impl ExactSizeIterator<Item = &'a EntityEntry>,
    options: &ReadOptions,
    memory: &mut Allowance,
) -> Result<()> {
    options.limits.check_entities(entries.len())?;
    for EntityEntry { name, props, tracks, .. } in entries {
        let channels = tracks.iter().filter(|track| is_channel_track(&track.name)).count();
        options.check_entity(name, props.as_ref(), tracks.len() - channels.min(MAX_CHANNELS))?;
        for block in tracks.iter().flat_map(|track| &track.blocks) {
            memory.spend(block.outline.size.into())?;
        }
    }
    Ok(())
}

/// Every block of the entities, in order. A salvage gets an error in place of each that is damaged.
fn read_blocks<'a>(
    file: &[u8],
    version: u32,
    entries: impl Iterator<Item = &'a EntityEntry>,
    options: &ReadOptions,
    progress: &Progress,
) -> Result<Vec<Result<Block>>> {
    let tracks = entries.flat_map(|entity| entity.tracks.iter().map(move |track| (entity, track)));
    let blocks: Vec<_> = tracks
        .flat_map(|(entity, track)| track.blocks.iter().map(move |block| (entity, track, block)))
        .collect();
    let read = |&(entity, track, block): &(_, _, &BlockEntry)| match read_block(file, block, options) {
        Err(fault) if !options.salvage || fault.code != Code::Damaged => {
            Err(fault.context(place(entity, track, block, block)))
        }
        // It had no formulas, so its bytes would make joins larger, and equal scenes' saves unequal.
        read if version == 1 => Ok(read.map(Block::without_encoding)),
        read => Ok(read),
    };
    block::map_parallel(&blocks, |(.., block)| block.outline.size.into(), progress, read)
}

fn read_block(file: &[u8], entry: &BlockEntry, options: &ReadOptions) -> Result<Block> {
    // A copy, since a slice would keep the whole file in memory for as long as any one block lives.
    let bytes = Bytes::copy_from_slice(entry.part.read(file)?);
    // And an author of its own, so that the threads do not fight over one reference count.
    let author = PlayerId::new(&options.author)?;
    let mut paid = Allowance::new(entry.outline.size.into());
    let block = Block::decode(bytes, &author, &options.limits, &mut paid)?;
    ensure!(Outline::of(&block) == entry.outline, Damaged, "the keys are not those that the index lists");
    Ok(block)
}

/// Takes a track's blocks from `blocks`, and notes each run of them that was lost.
fn gather(
    entity: &EntityEntry,
    track: &TrackEntry,
    blocks: impl Iterator<Item = Result<Block>>,
    damage: &mut Damage,
) -> Result<Keys> {
    let mut intact = Vec::with_capacity(track.blocks.len());
    let mut blocks = track.blocks.iter().zip(blocks).peekable();
    while let Some((first, block)) = blocks.next() {
        match block {
            Ok(block) => intact.push(block),
            Err(fault) => {
                let (mut last, mut lost) = (first, u64::from(first.outline.count));
                while let Some((next, _)) = blocks.next_if(|(_, block)| block.is_err()) {
                    (last, lost) = (next, lost + u64::from(next.outline.count));
                }
                let (place, keys) =
                    (place(entity, track, first, last), if lost == 1 { "key" } else { "keys" });
                damage.report(fault.context(format_args!("lost {lost} {keys} of {place}")))?;
            }
        }
    }
    Keys::from_blocks(&intact)
}

fn place(entity: &EntityEntry, track: &TrackEntry, first: &BlockEntry, last: &BlockEntry) -> String {
    let (from, to, offset) = (first.outline.first, last.outline.last, first.part.offset);
    format!("entity {}, track {}, frames {from} to {to}, at byte {offset}", entity.name, track.name)
}
