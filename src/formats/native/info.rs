//! What a save holds, without its keys.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::container::{Container, VERSION};
use super::index::{EntityEntry, TrackEntry};
use super::read::read_index;
use crate::error::Result;
use crate::limits::{Allowance, Limits};
use crate::model::scene::{Digest, Entity, Rig, Scene, TrackOutline};
use crate::model::value::Value;
use crate::name::{EntityId, Name};
use crate::wire::Extended;

/// A summary of a save.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Info {
    /// The version of the file's format.
    pub version: u32,
    /// The digest of the scene as it loads, so after any rounding.
    pub digest: Digest,
    /// The most that a number may be off by, or `None` if the save is lossless.
    pub precision: Option<f64>,
    /// Ascending by name.
    pub entities: Vec<EntityInfo>,
}

/// An entity in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "SentEntity", from = "SentEntity")]
#[non_exhaustive]
pub struct EntityInfo {
    /// Its name in the file.
    pub name: Name,
    /// Its parent's name.
    pub parent: Option<Name>,
    /// Whatever the host needs to make the object again.
    pub props: Option<Value>,
    /// Its frame rate and skeleton.
    pub rig: Option<Arc<Rig>>,
    /// Ascending by name.
    pub tracks: Vec<TrackOutline>,
}

type SentEntity = (Name, Option<Name>, Extended<Value, Arc<Rig>>, Vec<TrackOutline>);

impl From<EntityInfo> for SentEntity {
    fn from(EntityInfo { name, parent, props, rig, tracks }: EntityInfo) -> Self {
        (name, parent, Extended(props, rig), tracks)
    }
}

impl From<SentEntity> for EntityInfo {
    fn from((name, parent, Extended(props, rig), tracks): SentEntity) -> Self {
        Self { name, parent, props, rig, tracks }
    }
}

/// Summarises a save from its index alone. Damage to the blocks goes unnoticed.
pub fn describe(file: Bytes) -> Result<Info> {
    let container = Container::open(&file)?;
    if let Some(damage) = container.damage {
        return Err(damage);
    }
    let index = read_index(&container, Allowance::new(Limits::default().player_memory()))?;
    let track = |TrackEntry { name, settings, blocks }: &TrackEntry| TrackOutline {
        name: name.clone(),
        settings: *settings,
        keys: blocks.iter().map(|block| u64::from(block.outline.count)).sum(),
        span: blocks.first().zip(blocks.last()).map(|(first, last)| (first.outline.first, last.outline.last)),
    };
    let entity = |entity: &EntityEntry| EntityInfo {
        name: entity.name.clone(),
        parent: entity.parent.map(|place| index.entities[place].name.clone()),
        props: entity.props.clone(),
        rig: entity.rig.clone(),
        tracks: TrackOutline::visible(entity.tracks.iter().map(track), entity.rig.is_some()),
    };
    let entities = index.entities.iter().map(entity).collect();
    Ok(Info { version: container.version, digest: index.digest, precision: index.precision, entities })
}

impl Info {
    /// What [`describe`] would say of the scene's lossless save, but with no tombstone counted.
    pub(crate) fn of(scene: &Scene) -> Self {
        let name = |id: EntityId| Some(scene.get(id)?.name.clone());
        let entity = |entity: &Entity| EntityInfo {
            name: entity.name.clone(),
            parent: entity.parent.and_then(name),
            props: entity.props.clone(),
            rig: entity.rig.clone(),
            tracks: entity.outline(),
        };
        let entities = scene.by_name().map(|(_, each)| entity(each)).collect();
        Self { version: VERSION, digest: scene.digest(), precision: None, entities }
    }
}
