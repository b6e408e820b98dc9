//! The smallest change to an entity. Edits, undo, replication and the journal are all lists of these.

use std::mem::replace;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Blend, Entity, Scene};
use crate::block::{Frame, Key};
use crate::error::{Result, ensure};
use crate::limits::Limits;
use crate::name::{EntityId, Name};
use crate::value::Value;

/// One [`Cell`] of an entity, and what it is to hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Write {
    Name(Name),
    Props(Option<Value>),
    Parent(Option<EntityId>),
    Blend(Name, Blend),
    Key(Name, Key),
    Clear(Name, Frame),
}

/// A part of an entity that is written as a whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Name,
    Props,
    Parent,
    Blend(Name),
    Key(Name, Frame),
}

impl Write {
    pub fn put(track: &Name, frame: Frame, key: Option<Key>) -> Self {
        key.map_or_else(|| Self::Clear(track.clone(), frame), |key| Self::Key(track.clone(), key))
    }

    pub fn cell(&self) -> Cell {
        match self {
            Self::Name(_) => Cell::Name,
            Self::Props(_) => Cell::Props,
            Self::Parent(_) => Cell::Parent,
            Self::Blend(track, _) => Cell::Blend(track.clone()),
            Self::Key(track, key) => Cell::Key(track.clone(), key.frame),
            Self::Clear(track, frame) => Cell::Key(track.clone(), *frame),
        }
    }

    /// The track and frame, if this writes or removes a key.
    pub fn place(&self) -> Option<(&Name, Frame)> {
        match self {
            Self::Key(track, key) => Some((track, key.frame)),
            Self::Clear(track, frame) => Some((track, *frame)),
            _ => None,
        }
    }

    /// The bytes that this counts for under `max_memory`.
    pub fn weight(&self) -> u64 {
        match self {
            Self::Key(_, key) => key.weight(),
            Self::Props(Some(props)) => Key::OVERHEAD + props.weight() as u64,
            _ => Key::OVERHEAD,
        }
    }

    /// Vets a write that came from a file or a peer.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        match self {
            Self::Key(_, key) => key.check(limits),
            Self::Props(Some(props)) => props.check(limits),
            _ => Ok(()),
        }
    }
}

impl Entity {
    pub fn key(&self, track: &str, frame: Frame) -> Option<&Key> {
        self.track(track)?.keys.get(frame)
    }

    /// The write that would leave a cell as it is.
    pub fn read(&self, cell: &Cell) -> Write {
        match cell {
            Cell::Name => Write::Name(self.name.clone()),
            Cell::Props => Write::Props(self.props.clone()),
            Cell::Parent => Write::Parent(self.parent),
            Cell::Blend(name) => {
                Write::Blend(name.clone(), self.track(name).map(|track| track.blend).unwrap_or_default())
            }
            Cell::Key(track, frame) => Write::put(track, *frame, self.key(track, *frame).cloned()),
        }
    }

    /// Makes a write, and gives the one that takes it back.
    pub fn write(&mut self, write: Write) -> Write {
        let (name, frame, key) = match write {
            Write::Name(name) => return Write::Name(replace(&mut self.name, name)),
            Write::Props(props) => return Write::Props(replace(&mut self.props, props)),
            Write::Parent(parent) => return Write::Parent(replace(&mut self.parent, parent)),
            Write::Blend(name, blend) => {
                let old = self.update_track(&name, |track| replace(&mut track.blend, blend));
                return Write::Blend(name, old);
            }
            Write::Key(name, key) => (name, key.frame, Some(key)),
            Write::Clear(name, frame) => (name, frame, None),
        };
        match self.update_track(&name, |track| track.keys.put(frame, key)) {
            Some(old) => Write::Key(name, old),
            None => Write::Clear(name, frame),
        }
    }

    pub fn check_tracks(&self, limits: &Limits) -> Result<()> {
        let (name, max) = (&self.name, limits.max_tracks);
        ensure!(self.tracks().len() <= max, Limit, "{name} would have more than max_tracks ({max}) tracks");
        Ok(())
    }
}

impl Scene {
    /// As [`Entity::write`], in place unless a snapshot shares the entity. `None` if there is no such entity.
    pub fn write(&mut self, id: EntityId, write: Write) -> Option<Write> {
        if matches!(write, Write::Name(_) | Write::Parent(_)) {
            // These two are indexed, so the entity has to leave the scene and come back.
            let mut entity = self.put(id, None)?;
            let old = Arc::make_mut(&mut entity).write(write);
            self.put(id, Some(entity));
            return Some(old);
        }
        let entity = Arc::make_mut(self.entities.get_mut(&id)?);
        let before = entity.totals();
        let old = entity.write(write);
        let after = entity.totals();
        self.count(Some(before), Some(after));
        Some(old)
    }
}
