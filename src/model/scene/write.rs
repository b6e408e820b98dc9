//! The smallest change to an entity. Edits, undo, replication and the journal are all lists of these.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::replace;
use std::sync::Arc;

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use super::{Blend, Entity, Rig, Scene, Settings, Track};
use crate::error::Result;
use crate::limits::Limits;
use crate::model::block::{Frame, Key};
use crate::model::value::Value;
use crate::name::{EntityId, Name};
use crate::wire::numbered;

numbered! {
    /// One [`Cell`] of an entity, and what it is to hold.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub enum Write {
        Name(Name) = 0,
        Props(Option<Value>) = 1,
        Parent(Option<EntityId>) = 2,
        Settings(Name, Settings) = 3,
        Key(#[serde(deserialize_with = "super::stored_track")] Name, Key) = 4,
        Clear(#[serde(deserialize_with = "super::stored_track")] Name, Frame) = 5,
        Rig(Option<Arc<Rig>>) = 6,
    }
}

/// A part of an entity that is written as a whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Name,
    Props,
    Parent,
    Rig,
    Settings(Name),
    Key(Name, Frame),
}

/// A key, or the lack of one, for a frame of a track.
pub struct Put {
    pub track: Name,
    pub frame: Frame,
    pub key: Option<Key>,
}

/// Tells whether a cell still holds what was written to it, without keeping that alive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Of a key, or of the lack of one, on a track that does not hold events.
    pub fn of_plain(key: Option<&Key>) -> Self {
        Self::of_key(key, Blend::Linear)
    }

    pub fn is_of(self, key: Option<&Key>) -> bool {
        self == Self::of_plain(key)
    }

    /// Whether it is of the lack of a key, on a track of any kind.
    pub fn is_of_nothing(self) -> bool {
        self.is_of(None) || self == Self::of_key(None, Blend::Event)
    }

    #[inline]
    fn of(content: impl Hash) -> Self {
        Self(FixedState::default().hash_one(content))
    }

    /// Includes whether the track holds events. Otherwise an undo could restore a plain key onto a track that has
    /// since become an event track, and it would fire in its author's name.
    #[inline]
    fn of_key(key: Option<&Key>, blend: Blend) -> Self {
        let mut hasher = FixedState::with_seed((blend == Blend::Event).into()).build_hasher();
        if let Some(key) = key {
            hasher.write(key.author.as_bytes());
            hasher.write_u128(key.value.hash());
            hasher.write_u128(bytemuck::cast([key.ease_in, key.ease_out]));
        } else {
            hasher.write_u8(0);
        }
        Self(hasher.finish())
    }
}

impl Write {
    pub fn put(track: Name, frame: Frame, key: Option<Key>) -> Self {
        match key {
            Some(key) => Self::Key(track, key),
            None => Self::Clear(track, frame),
        }
    }

    pub fn cell(&self) -> Cell {
        match self {
            Self::Name(_) => Cell::Name,
            Self::Props(_) => Cell::Props,
            Self::Parent(_) => Cell::Parent,
            Self::Rig(_) => Cell::Rig,
            Self::Settings(track, _) => Cell::Settings(track.clone()),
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

    /// The key, if this writes one.
    pub fn key(&self) -> Option<&Key> {
        if let Self::Key(_, key) = self { Some(key) } else { None }
    }

    /// The bytes that this counts for under `max_memory`.
    pub fn size(&self) -> u64 {
        match self {
            Self::Key(_, key) => key.size(),
            Self::Props(Some(props)) => Key::OVERHEAD + props.size() as u64,
            Self::Rig(Some(rig)) => Key::OVERHEAD + rig.size(),
            _ => Key::OVERHEAD,
        }
    }

    /// Checks a write that came from a file or a peer.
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

    pub fn blend(&self, track: &str) -> Blend {
        self.track(track).map(|track| track.blend).unwrap_or_default()
    }

    /// A fingerprint of what `undo` would overwrite. It is applied later only if this is still the same.
    pub fn fingerprint(&self, undo: &Write) -> Fingerprint {
        match undo {
            Write::Name(_) => Fingerprint::of(&self.name),
            Write::Props(_) => Fingerprint::of(self.props.as_ref().map(Value::hash)),
            Write::Parent(_) => Fingerprint::of(self.parent),
            Write::Rig(_) => Fingerprint::of(self.rig.as_deref().map(Rig::hash)),
            Write::Settings(track, restored) => {
                // Keys that came while the track was plain must not turn into events with it.
                let keys =
                    self.track(track).filter(|it| restored.blend == Blend::Event && !it.keys.is_empty());
                let keys = keys.map(|track| track.keys.summary()).map(|keys| (keys.content, keys.authors));
                Fingerprint::of((u32::from(self.settings(track)), keys))
            }
            Write::Key(track, Key { frame, .. }) | Write::Clear(track, frame) => {
                Fingerprint::of_key(self.key(track, *frame), self.blend(track))
            }
        }
    }

    /// The write that would leave a cell as it is.
    pub fn read(&self, cell: &Cell) -> Write {
        match cell {
            Cell::Name => Write::Name(self.name.clone()),
            Cell::Props => Write::Props(self.props.clone()),
            Cell::Parent => Write::Parent(self.parent),
            Cell::Rig => Write::Rig(self.rig.clone()),
            Cell::Settings(name) => Write::Settings(name.clone(), self.settings(name)),
            Cell::Key(track, frame) => Write::put(track.clone(), *frame, self.key(track, *frame).cloned()),
        }
    }

    /// Makes a write, and gives the one that takes it back.
    pub fn write(&mut self, write: Write) -> Write {
        let mut put = |name, frame, key| {
            let old = self.update_track(&name, |track| track.keys.put(frame, key));
            Write::put(name, frame, old)
        };
        match write {
            Write::Key(name, key) => put(name, key.frame, Some(key)),
            Write::Clear(name, frame) => put(name, frame, None),
            Write::Name(name) => Write::Name(replace(&mut self.name, name)),
            Write::Props(props) => Write::Props(replace(&mut self.props, props)),
            Write::Parent(parent) => Write::Parent(replace(&mut self.parent, parent)),
            Write::Rig(rig) => Write::Rig(replace(&mut self.rig, rig)),
            Write::Settings(name, settings) => {
                let old = self
                    .update_track(&name, |track| replace(track, Track::new(settings, track.keys.clone())));
                Write::Settings(name, old.settings())
            }
        }
    }

    /// Writes the key that `make` makes of the one on a frame, if any. Gives the write that takes it back, and the
    /// fingerprint of what that would undo.
    pub fn replace_key(
        &mut self,
        track: &Name,
        frame: Frame,
        make: impl FnOnce(Option<&Key>) -> Key,
    ) -> (Write, Fingerprint) {
        self.update_named_track(track, |name, Track { keys, blend, .. }| {
            let mut fingerprint = Fingerprint(0);
            let old = keys.update(frame, |old| {
                let key = make(old);
                fingerprint = Fingerprint::of_key(Some(&key), *blend);
                Some(key)
            });
            (Write::put(name.clone(), frame, old), fingerprint)
        })
    }

    /// As [`Self::write`] for each in turn, but a track is opened once for a run of its keys. `done` is given
    /// the write that takes each back, and the fingerprint of what that would undo.
    pub fn put_keys(&mut self, puts: Vec<Put>, mut done: impl FnMut(Write, Fingerprint)) {
        let mut puts = puts.into_iter();
        while let Some(name) = puts.as_slice().first().map(|put| put.track.clone()) {
            let run = puts.as_slice().iter().take_while(|put| put.track == name).count();
            self.update_track(&name, |Track { keys, blend, .. }| {
                for Put { track, frame, key } in puts.by_ref().take(run) {
                    let fingerprint = Fingerprint::of_key(key.as_ref(), *blend);
                    done(Write::put(track, frame, keys.put(frame, key)), fingerprint);
                }
            });
        }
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
        self.change(id, |entity| entity.write(write))
    }

    /// Changes an entity, but not its name or its parent. `None` if there is no such entity.
    pub fn change<T>(&mut self, id: EntityId, change: impl FnOnce(&mut Entity) -> T) -> Option<T> {
        let entity = Arc::make_mut(self.entities.get_mut(&id)?);
        let before = entity.hash_and_size();
        let result = change(entity);
        let after = entity.hash_and_size();
        self.count(Some(before), Some(after));
        Some(result)
    }
}
