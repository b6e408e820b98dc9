//! How a version's content is laid out as objects that refer to each other by hash.
//!
//! ```text
//! version -> pages of members -> a body for each entity -> its tracks -> their blocks
//!         -> the chunks of a file that is kept byte for byte
//! ```
//!
//! An edit changes one object on each level, and versions share all the rest.

use std::sync::Arc;

use foldhash::HashSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Hash;
use super::objects::{Batch, Objects};
use crate::error::{Code, Result, ensure};
use crate::heap;
use crate::model::scene::{Rig, Settings};
use crate::model::value::Value;
use crate::name::{EntityId, Name, PlayerId};
use crate::wire::{self, Extended};

/// A list of more hashes than this is cut into runs.
const MAX_LIST: usize = 64;

/// A run ends at about one item in this many, and holds from `MIN_RUN` to `MAX_RUN`.
const USUAL_RUN: u8 = 16;
const MIN_RUN: usize = 4;
const MAX_RUN: usize = 64;

/// A reader refuses a longer or a deeper list. No scene that fits in memory has one.
const MAX_ITEMS: usize = 1 << 22;
const MAX_DEPTH: u8 = 16;

/// A file's bytes are stored in chunks of this size, each deflated.
pub const CHUNK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// Each item is a `Vec<Member>`. The members ascend by name.
    pub pages: List,
    /// The exact bytes of a file that its scene alone could not bring back.
    pub original: Option<List>,
}

/// An entity's place in a scene.
#[derive(Serialize, Deserialize)]
pub struct Member {
    pub name: Name,
    pub parent: Option<Name>,
    /// The id of the scene that it lived in and its own id there, if it came from a running server.
    pub origin: Option<(u64, EntityId)>,
    pub owner: Option<PlayerId>,
    pub keys: u64,
    pub size: u64,
    pub body: Hash,
}

#[derive(Serialize, Deserialize)]
pub struct Body {
    pub props_and_rig: Extended<Value, Arc<Rig>>,
    /// Each item is a [`StoredTrack`].
    pub tracks: List,
}

#[derive(Serialize, Deserialize)]
pub struct StoredTrack {
    #[serde(deserialize_with = "crate::model::scene::stored_track")]
    pub name: Name,
    pub settings: Settings,
    pub blocks: List,
}

/// A sequence of hashes. A long one is a tree, so that a change to it stores only one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct List {
    /// At 0, `hashes` are the items. Otherwise each names a run of hashes one level down.
    depth: u8,
    hashes: Vec<Hash>,
}

/// Cuts items where their own content says, so that adding or removing one seldom moves another cut.
pub fn runs<T>(mut items: &[T], key: impl Fn(&T) -> u8) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let longest = &items[..items.len().min(MAX_RUN)];
        let cut = longest.iter().skip(MIN_RUN - 1).position(|item| key(item).is_multiple_of(USUAL_RUN));
        items.split_off(..cut.map_or(longest.len(), |at| at + MIN_RUN)).filter(|run| !run.is_empty())
    })
}

impl List {
    pub fn store(mut hashes: Vec<Hash>, batch: &mut Batch) -> Result<Self> {
        let mut depth = 0;
        while hashes.len() > MAX_LIST {
            let stored = runs(&hashes, |hash| hash[0]).map(|run| batch.put(run.as_flattened()));
            (hashes, depth) = (stored.collect::<Result<_>>()?, depth + 1);
        }
        Ok(Self { depth, hashes })
    }

    pub fn items(&self, objects: &mut Objects) -> Result<Vec<Hash>> {
        if self.depth == 0 {
            return Ok(self.hashes.clone());
        }
        let mut items = Vec::new();
        for run in &self.hashes {
            items.extend(self.run(run, objects)?.items(objects)?);
            ensure!(items.len() <= MAX_ITEMS, Damaged, "a list in the history is too long");
        }
        Ok(items)
    }

    fn run(&self, hash: &Hash, objects: &mut Objects) -> Result<Self> {
        ensure!(self.depth <= MAX_DEPTH, Damaged, "a list in the history is too deep");
        let hashes = objects.get(hash)?.as_chunks().0.to_vec();
        ensure!(!hashes.is_empty(), Damaged, "a list in the history has an empty run");
        Ok(Self { depth: self.depth - 1, hashes })
    }
}

pub fn read<T: DeserializeOwned>(hash: &Hash, objects: &mut Objects) -> Result<T> {
    wire::decode(&objects.get(hash)?)
}

/// `None` in place of damage, for work that goes on past it.
pub fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(fault) if fault.code == Code::Damaged => Ok(None),
        result => result.map(Some),
    }
}

/// What an object is to the one that refers to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ObjectKind {
    Page,
    Body,
    Track,
    /// A block or a chunk.
    Leaf,
}

/// The objects that some versions need between them. Shared parts are read once.
#[derive(Default)]
pub struct Reachable {
    /// With the kind and the depth in a list. A player can choose the bytes of a leaf, and must not be able
    /// to hide another object's children by copying it.
    seen: HashSet<(Hash, ObjectKind, u8)>,
    /// The same in the order of discovery, each with the bytes that it and all before it take.
    trail: Vec<((Hash, ObjectKind, u8), u64)>,
}

impl Reachable {
    /// The bytes that the objects take on the disk.
    pub fn bytes(&self) -> u64 {
        self.trail.last().map_or(0, |&(_, bytes)| bytes)
    }

    pub fn hashes(&self) -> impl Iterator<Item = &Hash> {
        self.trail.iter().map(|((hash, ..), _)| hash)
    }

    /// Adds a version's objects. What lies under a damaged one is out of reach, and is left out.
    pub fn add(&mut self, content: &Content, objects: &mut Objects) -> Result<()> {
        self.add_within(content, u64::MAX, objects).map(drop)
    }

    /// As [`Self::add`], but adds nothing and gives false if [`Self::bytes`] would pass `max_bytes`.
    pub fn add_within(&mut self, content: &Content, max_bytes: u64, objects: &mut Objects) -> Result<bool> {
        let known = self.trail.len();
        let original = content.original.iter().map(|chunks| (chunks.clone(), ObjectKind::Leaf));
        let mut lists: Vec<_> = original.chain([(content.pages.clone(), ObjectKind::Page)]).collect();
        while let Some((list, kind)) = lists.pop().filter(|_| self.bytes() <= max_bytes) {
            for hash in &list.hashes {
                if self.seen.insert((*hash, kind, list.depth)) {
                    let bytes = self.bytes() + objects.size(hash);
                    heap::push(&mut self.trail, ((*hash, kind, list.depth), bytes));
                    lists.extend(unless_damaged(children(hash, &list, kind, objects))?.flatten());
                }
            }
        }
        let fits = self.bytes() <= max_bytes;
        if !fits {
            self.roll_back(known);
        }
        Ok(fits)
    }

    /// As [`Self::add`], but adds nothing and gives false if any of the objects is damaged or missing.
    pub fn add_if_intact(&mut self, content: &Content, objects: &mut Objects) -> Result<bool> {
        let known = self.trail.len();
        self.add(content, objects)?;
        for at in known..self.trail.len() {
            let ((hash, ..), _) = &self.trail[at];
            if !objects.has_intact(hash)? {
                self.roll_back(known);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn roll_back(&mut self, len: usize) {
        self.trail.drain(len..).for_each(|(object, _)| _ = self.seen.remove(&object));
    }
}

/// What an object in a list refers to.
fn children(
    hash: &Hash,
    list: &List,
    kind: ObjectKind,
    objects: &mut Objects,
) -> Result<Option<(List, ObjectKind)>> {
    Ok(match kind {
        _ if list.depth > 0 => Some((list.run(hash, objects)?, kind)),
        ObjectKind::Page => {
            let hashes = read::<Vec<Member>>(hash, objects)?.iter().map(|member| member.body).collect();
            Some((List { depth: 0, hashes }, ObjectKind::Body))
        }
        ObjectKind::Body => Some((read::<Body>(hash, objects)?.tracks, ObjectKind::Track)),
        ObjectKind::Track => Some((read::<StoredTrack>(hash, objects)?.blocks, ObjectKind::Leaf)),
        ObjectKind::Leaf => None,
    })
}
