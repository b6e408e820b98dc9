//! Finds the nearest key that holds some part of some joint, passing over whole subtrees that do not.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use super::key::frame_hash;
use super::tree::Node;
use super::{Frame, Key, Keys};
use crate::model::value::{Path, Shape};

/// Every path that some keys hold, ascending, each with the widest shape of a key that holds it.
type Paths = Vec<(Path, Arc<Shape>)>;

/// A node's [`Paths`]. Few nodes are ever asked for them, so the box keeps the rest small.
pub(super) type PathCache = OnceLock<Box<Paths>>;

/// Which way to look from a frame. The frame itself counts as on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// What to look for.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub side: Side,
    /// The first frame and the last that may be found.
    pub frames: (Frame, Frame),
    pub path: Path,
    /// Frames on which these have a key are passed over.
    pub except: &'a Keys,
}

impl Keys {
    /// The key on a frame, or else the nearest on one side of it.
    pub fn nearest(&self, frame: Frame, side: Side) -> Option<&Key> {
        match side {
            Side::Before => self.at_or_before(frame),
            Side::After => self.at_or_after(frame),
        }
    }

    /// The last key that fits a search [`Side::Before`], or the first that fits one [`Side::After`].
    pub fn search(&self, search: Search<'_>) -> Option<&Key> {
        let from = if search.side == Side::Before { search.frames.1 } else { search.frames.0 };
        let nearest = self.nearest(from, search.side)?;
        if search.accepts(nearest) { Some(nearest) } else { self.root.as_ref()?.search(search) }
    }

    /// The shape of every key, if there are keys and they have the same.
    pub fn common_shape(&self) -> Option<&Arc<Shape>> {
        self.root.as_ref()?.common_shape()
    }

    /// The first key, if every key has its value. Otherwise this reads only the root.
    #[inline]
    pub fn only_value(&self) -> Option<&Key> {
        let root = self.root.as_ref().filter(|root| root.summary().may_have_one_value())?;
        let (first, summary) = (root.first_key(), root.summary());
        (summary.values == summary.count.wrapping_mul(first.value.hash() as u64)).then_some(first)
    }

    /// The shape of a key that holds every path that any key does, if there is one.
    pub fn widest_shape(&self) -> Option<&Arc<Shape>> {
        self.common_shape().or_else(|| {
            let paths = self.root.as_ref()?.mixed_paths();
            paths.first().map(|(_, shape)| shape).filter(|shape| shape.paths().len() == paths.len())
        })
    }

    /// Whether any key has something at a path.
    pub fn holds(&self, path: Path) -> bool {
        self.root.as_ref().is_some_and(|root| root.holds(path))
    }

    /// Every path that a key holds, each with the shape of such a key.
    pub fn paths(&self) -> Vec<(Path, Arc<Shape>)> {
        self.root.as_ref().map_or_else(Vec::new, Node::list_paths)
    }
}

impl Search<'_> {
    fn accepts(&self, key: &Key) -> bool {
        (self.frames.0..=self.frames.1).contains(&key.frame)
            && key.value.shape().find(self.path).is_some()
            && self.except.get(key.frame).is_none()
    }
}

impl Node {
    fn search(&self, search: Search<'_>) -> Option<&Key> {
        let (first, last) = self.span();
        let is_excepted = |except: &Self| except.frames_hash(first, last) == self.summary().frames;
        if last < search.frames.0
            || first > search.frames.1
            || !self.holds(search.path)
            || search.except.root.as_ref().is_some_and(is_excepted)
        {
            return None;
        }
        match (self, search.side) {
            (Self::Leaf(block), Side::Before) => block.keys().iter().rfind(|key| search.accepts(key)),
            (Self::Leaf(block), Side::After) => block.keys().iter().find(|key| search.accepts(key)),
            (Self::Fork(fork), Side::Before) => fork.sides().iter().rev().find_map(|it| it.search(search)),
            (Self::Fork(fork), Side::After) => fork.sides().iter().find_map(|it| it.search(search)),
        }
    }

    /// What [`super::Summary::frames`] would be for the keys from one frame to another.
    fn frames_hash(&self, from: Frame, to: Frame) -> u64 {
        let (first, last) = self.span();
        match self {
            _ if last < from || first > to => 0,
            _ if from <= first && last <= to => self.summary().frames,
            Self::Leaf(block) => {
                let frames = block.keys().iter().map(|key| key.frame).filter(|it| (from..=to).contains(it));
                frames.map(frame_hash).fold(0, u64::wrapping_add)
            }
            Self::Fork(fork) => {
                fork.sides().iter().map(|side| side.frames_hash(from, to)).fold(0, u64::wrapping_add)
            }
        }
    }

    fn common_shape(&self) -> Option<&Arc<Shape>> {
        let (shape, summary) = (self.first_key().value.shape(), self.summary());
        (summary.shapes == summary.count.wrapping_mul(shape.hash() as u64)).then_some(shape)
    }

    fn first_key(&self) -> &Key {
        match self {
            Self::Leaf(block) => &block.keys()[0],
            Self::Fork(fork) => fork.sides()[0].first_key(),
        }
    }

    fn holds(&self, path: Path) -> bool {
        match self.common_shape() {
            Some(shape) => shape.find(path).is_some(),
            None => self.mixed_paths().binary_search_by_key(&path, |(path, _)| *path).is_ok(),
        }
    }

    fn list_paths(&self) -> Paths {
        self.common_shape().map_or_else(|| self.mixed_paths().clone(), |shape| paths_of(shape).collect())
    }

    /// For keys of several shapes. The answer is kept until one of them is edited.
    fn mixed_paths(&self) -> &Paths {
        let distinct = |mut paths: Paths| {
            paths.sort_by_key(|(path, shape)| (*path, Reverse(shape.paths().len())));
            paths.dedup_by_key(|(path, _)| *path);
            paths.shrink_to_fit();
            Box::new(paths)
        };
        match self {
            Self::Leaf(block) => block.0.paths.get_or_init(|| {
                let mut shapes: Vec<_> = block.keys().iter().map(|key| key.value.shape()).collect();
                shapes.sort_unstable_by_key(|shape| shape.hash());
                shapes.dedup();
                distinct(shapes.into_iter().flat_map(paths_of).collect())
            }),
            Self::Fork(fork) => {
                fork.paths.get_or_init(|| distinct(fork.sides().map(Self::list_paths).concat()))
            }
        }
    }
}

fn paths_of(shape: &Arc<Shape>) -> impl Iterator<Item = (Path, Arc<Shape>)> {
    shape.paths().map(|path| (path, shape.clone()))
}
