//! A whole entity as compressed blocks, less those that the receiver holds. Work for a worker, both ways.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Entity, Rig, Settings, Track};
use crate::error::{Result, error};
use crate::limits::{Allowance, Limits};
use crate::model::block::{Authors, Block, Keys};
use crate::model::value::Value;
use crate::name::{EntityId, Name, PlayerId};
use crate::wire::{Extended, numbered};

/// The content hashes of some blocks.
pub type BlockHashes = BTreeSet<u128>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackedEntity {
    name: Name,
    props_and_rig: Extended<Value, Arc<Rig>>,
    parent: Option<EntityId>,
    tracks: Vec<PackedTrack>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct PackedTrack {
    #[serde(deserialize_with = "super::stored_track")]
    name: Name,
    settings: Settings,
    blocks: Vec<(Piece, Authors)>,
}

numbered! {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Piece {
        Held(u128) = 0,
        Encoded(#[serde(deserialize_with = "crate::wire::blob")] Bytes) = 1,
    }
}

impl Entity {
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.tracks().iter().flat_map(|(_, track)| track.keys.blocks())
    }

    pub fn block_hashes(&self) -> BlockHashes {
        self.blocks().map(|block| block.summary().content).collect()
    }
}

impl PackedEntity {
    pub fn pack(entity: &Entity, held: &BlockHashes) -> Self {
        let piece = |block: &Block| {
            let hash = block.summary().content;
            let piece = if held.contains(&hash) {
                Piece::Held(hash)
            } else {
                Piece::Encoded(block.encoded().clone())
            };
            (piece, block.authors())
        };
        let tracks = entity.tracks().iter().map(|(name, track)| PackedTrack {
            name: name.clone(),
            settings: track.settings(),
            blocks: track.keys.blocks().map(piece).collect(),
        });
        let props_and_rig = Extended(entity.props.clone(), entity.rig.clone());
        Self { name: entity.name.clone(), props_and_rig, parent: entity.parent, tracks: tracks.collect() }
    }

    /// The bytes of the blocks that it carries.
    pub fn encoded_blocks(&self) -> impl Iterator<Item = &Bytes> {
        let pieces = self.tracks.iter().flat_map(|track| &track.blocks);
        pieces.filter_map(|(piece, _)| if let Piece::Encoded(bytes) = piece { Some(bytes) } else { None })
    }

    /// `old` is the receiver's version, which has the blocks that were left out.
    pub fn unpack(self, old: Option<&Entity>, limits: &Limits, allowance: &mut Allowance) -> Result<Entity> {
        let held: BTreeMap<_, _> =
            old.into_iter().flat_map(Entity::blocks).map(|block| (block.summary().content, block)).collect();
        let mut unpack = |(piece, authors): (Piece, Authors)| {
            let block = match piece {
                Piece::Held(hash) => {
                    let &block = held.get(&hash).ok_or_else(|| error!(Damaged, "a block is missing"))?;
                    allowance.spend(block.summary().size)?;
                    block.clone()
                }
                Piece::Encoded(bytes) => {
                    let author = authors.first().cloned().unwrap_or_else(PlayerId::host);
                    Block::decode(bytes, &author, limits, allowance)?
                }
            };
            block.with_authors(&authors)
        };
        let Extended(props, rig) = self.props_and_rig;
        props.iter().try_for_each(|props| props.check(limits))?;
        let mut entity = Entity::new(self.name);
        (entity.props, entity.rig, entity.parent) = (props, rig, self.parent);
        for PackedTrack { name, settings, blocks } in self.tracks {
            let blocks: Vec<_> = blocks.into_iter().map(&mut unpack).collect::<Result<_>>()?;
            entity.set_track(&name, Track::new(settings, Keys::from_blocks(&blocks)?));
            entity.check_tracks(limits)?;
        }
        Ok(entity)
    }
}
