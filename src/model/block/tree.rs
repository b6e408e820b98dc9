//! A track's keys: a persistent binary trie over frames, with blocks for leaves.
//!
//! Keys that fit one block are one block. Any other set is cut at the highest bit in which its frames
//! differ. So the blocks follow from the content alone, whatever edits led there, and no path is longer
//! than a frame has bits.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

use smallvec::SmallVec;
use triomphe::Arc;

use super::search::PathCache;
use super::{Block, Frame, Key, Summary};
use crate::error::{Result, ensure};

/// The subtrees that a walk has yet to visit, with the next on top.
type Stack<'a> = SmallVec<[&'a Node; 8]>;

/// Keys by frame. A clone is a snapshot, and costs a pointer.
#[derive(Clone, Default)]
pub struct Keys {
    pub(super) root: Option<Node>,
}

#[derive(Clone)]
pub(super) enum Node {
    Leaf(Block),
    Fork(Arc<Fork>),
}

#[derive(Clone)]
pub(super) struct Fork {
    pub(super) summary: Summary,
    /// Of each side, so that a walk never reads the side that it does not take.
    pub(super) spans: [(Frame, Frame); 2],
    pub(super) sides: [Option<Node>; 2],
    pub(super) paths: PathCache,
}

/// Where a set of keys from `first` to `last` is cut: the lowest frame that goes to the later side.
fn cut(first: Frame, last: Frame) -> Frame {
    match (first ^ last).leading_zeros() {
        0 => 0,
        shared => last & (Frame::MIN >> shared),
    }
}

impl Keys {
    /// No keys, for a track that is not there.
    pub fn none() -> &'static Self {
        static NONE: Keys = Keys { root: None };
        &NONE
    }

    /// The keys must ascend by frame, with no repeats.
    pub fn from_sorted(keys: Vec<Key>) -> Self {
        debug_assert!(keys.is_sorted_by(|a, b| a.frame < b.frame));
        Self { root: (!keys.is_empty()).then(|| Node::from_keys(keys)) }
    }

    /// Blocks that are cut as we would cut them are kept as they are, with their encodings.
    pub fn from_blocks(blocks: &[Block]) -> Result<Self> {
        let in_order = blocks.is_sorted_by(|a, b| a.span().1 < b.span().0);
        ensure!(in_order, Damaged, "a track's blocks are out of order");
        Ok(Self { root: (!blocks.is_empty()).then(|| Node::from_blocks(blocks)) })
    }

    pub fn summary(&self) -> Summary {
        self.root.as_ref().map_or_else(Summary::default, |root| *root.summary())
    }

    /// Whether every quaternion in every key has a length of 1.
    #[inline]
    pub fn has_unit_quats(&self) -> bool {
        self.root.as_ref().is_none_or(|root| root.summary().unnormalized == 0)
    }

    pub fn len(&self) -> usize {
        self.summary().count as usize
    }

    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// The first frame and the last.
    pub fn span(&self) -> Option<(Frame, Frame)> {
        self.root.as_ref().map(Node::span)
    }

    pub fn get(&self, frame: Frame) -> Option<&Key> {
        self.span().filter(|&(first, last)| (first..=last).contains(&frame))?;
        let block = self.descend(|[_, (later, _)]| later <= frame)?;
        block.search(frame).ok().map(|at| &block.keys()[at])
    }

    pub fn at_or_before(&self, frame: Frame) -> Option<&Key> {
        let block = self.descend(|[_, (later, _)]| later <= frame)?;
        block.keys()[..block.search(frame).map_or_else(|at| at, |at| at + 1)].last()
    }

    pub fn at_or_after(&self, frame: Frame) -> Option<&Key> {
        let block = self.descend(|[(_, earlier), _]| earlier < frame)?;
        let (Ok(at) | Err(at)) = block.search(frame);
        block.keys().get(at)
    }

    pub fn before(&self, frame: Frame) -> Option<&Key> {
        self.at_or_before(frame.checked_sub(1)?)
    }

    pub fn after(&self, frame: Frame) -> Option<&Key> {
        self.at_or_after(frame.checked_add(1)?)
    }

    /// [`Self::at_or_before`] and [`Self::after`], in one search.
    #[inline]
    pub fn around(&self, frame: Frame) -> (Option<&Key>, Option<&Key>) {
        let Some(block) = self.descend(|[_, (later, _)]| later <= frame) else { return (None, None) };
        let (earlier, later) = block.keys().split_at(block.search(frame).map_or_else(|at| at, |at| at + 1));
        (earlier.last(), later.first().or_else(|| self.after(frame)))
    }

    #[inline]
    fn descend(&self, take_later: impl Fn([(Frame, Frame); 2]) -> bool) -> Option<&Block> {
        let mut node = self.root.as_ref()?;
        loop {
            match node {
                Node::Leaf(block) => return Some(block),
                Node::Fork(fork) => node = fork.sides[usize::from(take_later(fork.spans))].as_ref()?,
            }
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        blocks_from(self.root.as_ref(), Frame::MIN)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Key> {
        self.blocks().flat_map(Block::keys)
    }

    pub fn range(&self, frames: RangeInclusive<Frame>) -> impl Iterator<Item = &Key> + use<'_> {
        let (from, to) = frames.into_inner();
        blocks_from(self.root.as_ref(), from)
            .flat_map(move |block| &block.keys()[block.keys().partition_point(|key| key.frame < from)..])
            .take_while(move |key| key.frame <= to)
    }

    /// Writes the key at a frame, or removes it, and gives the one that was there.
    #[inline]
    pub fn put(&mut self, frame: Frame, key: Option<Key>) -> Option<Key> {
        self.update(frame, |_| key)
    }

    /// As [`Self::put`], with what `make` makes of the key that is there.
    #[inline]
    pub fn update(&mut self, frame: Frame, make: impl FnOnce(Option<&Key>) -> Option<Key>) -> Option<Key> {
        let old = self.get(frame);
        let key = make(old);
        debug_assert!(key.as_ref().is_none_or(|key| key.frame == frame));
        match (old, key) {
            // A pose that is keyed again mostly repeats itself. Those blocks keep their encodings, and stay shared.
            (Some(old), Some(key)) if *old == key => Some(key),
            (Some(old), Some(key)) => {
                let difference = Summary::of(&key) - Summary::of(old);
                Node::insert(&mut self.root, &difference, key)
            }
            (None, Some(key)) => Node::insert(&mut self.root, &Summary::of(&key), key),
            (Some(old), None) => {
                let difference = -Summary::of(old);
                Node::remove(&mut self.root, &difference, frame)
            }
            (None, None) => None,
        }
    }

    /// Each frame whose key differs from that in `old`, ascending, with the old key and the new.
    ///
    /// Whatever the two have in common is passed over unread.
    pub fn changes_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = KeyChange<'a>> {
        let mut sides = [old, self].map(|keys| Cursor { nodes: keys.root.iter().collect(), keys: &[] });
        std::iter::from_fn(move || next_change(&mut sides))
    }
}

/// A frame, the key that it had and the key that it has.
pub type KeyChange<'a> = (Frame, Option<&'a Key>, Option<&'a Key>);

/// What remains of a walk through one tree: some keys, then a stack of subtrees.
struct Cursor<'a> {
    keys: &'a [Key],
    nodes: Stack<'a>,
}

impl Cursor<'_> {
    fn next_frame(&self) -> Option<Frame> {
        self.keys.first().map(|key| key.frame).or_else(|| Some(self.nodes.last()?.span().0))
    }

    /// The subtree that comes next, if no loose keys come before it.
    fn closed(&self) -> Option<&Summary> {
        self.nodes.last().filter(|_| self.keys.is_empty()).map(|node| node.summary())
    }

    fn open(&mut self) {
        match self.nodes.pop() {
            Some(Node::Leaf(block)) => self.keys = block.keys(),
            Some(Node::Fork(fork)) => self.nodes.extend(fork.sides().into_iter().rev()),
            None => {}
        }
    }
}

fn next_change<'a>([old, new]: &mut [Cursor<'a>; 2]) -> Option<KeyChange<'a>> {
    loop {
        let same = old.keys.iter().zip(new.keys).take_while(|(before, after)| before == after).count();
        (old.keys, new.keys) = (&old.keys[same..], &new.keys[same..]);
        let order = match (old.next_frame(), new.next_frame()) {
            (None, None) => return None,
            (Some(a), Some(b)) => a.cmp(&b),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        // Only a side whose turn has come is opened, and the larger first, so that shared subtrees meet whole.
        match (old.closed().filter(|_| order.is_le()), new.closed().filter(|_| order.is_ge())) {
            (Some(a), Some(b)) if a == b => _ = (old.nodes.pop(), new.nodes.pop()),
            (Some(a), b) if b.is_none_or(|b| a.count >= b.count) => old.open(),
            (_, Some(_)) => new.open(),
            _ => {
                let before = order.is_le().then(|| old.keys.split_off_first()).flatten();
                let after = order.is_ge().then(|| new.keys.split_off_first()).flatten();
                if before != after {
                    return Some((before.or(after)?.frame, before, after));
                }
            }
        }
    }
}

/// The blocks under a node that reach `from` or later.
fn blocks_from(root: Option<&Node>, from: Frame) -> impl Iterator<Item = &Block> {
    let mut stack: Stack<'_> = root.into_iter().collect();
    std::iter::from_fn(move || {
        loop {
            match stack.pop()? {
                node if node.span().1 < from => {}
                Node::Leaf(block) => return Some(block),
                Node::Fork(fork) => stack.extend(fork.sides().into_iter().rev()),
            }
        }
    })
}

impl Fork {
    pub(super) fn sides(&self) -> [&Node; 2] {
        self.sides.each_ref().map(|side| side.as_ref().expect("a side is empty only during an edit"))
    }

    /// Takes note of an edit at a frame, and gives the side that it falls on.
    #[inline(always)]
    fn edit(&mut self, frame: Frame, difference: &Summary) -> usize {
        self.paths.take();
        self.summary += difference;
        usize::from(frame >= cut(self.spans[0].0, self.spans[1].1))
    }
}

impl Node {
    pub(super) fn summary(&self) -> &Summary {
        match self {
            Self::Leaf(block) => block.summary(),
            Self::Fork(fork) => &fork.summary,
        }
    }

    pub(super) fn span(&self) -> (Frame, Frame) {
        match self {
            Self::Leaf(block) => block.span(),
            Self::Fork(fork) => (fork.spans[0].0, fork.spans[1].1),
        }
    }

    fn fork(earlier: Self, later: Self) -> Self {
        let (summary, spans) = (*earlier.summary() + *later.summary(), [earlier.span(), later.span()]);
        Self::Fork(Arc::new(Fork {
            summary,
            spans,
            sides: [Some(earlier), Some(later)],
            paths: PathCache::new(),
        }))
    }

    fn from_keys(mut keys: Vec<Key>) -> Self {
        let count = keys.len() as u64;
        let size = keys.iter().take(super::MAX_KEYS as usize).map(Key::size).sum();
        if (Summary { count, size, ..Summary::default() }).fits_block() {
            keys.shrink_to_fit();
            return Self::Leaf(Block::new(keys));
        }
        let cut = cut(keys[0].frame, keys[keys.len() - 1].frame);
        let later = keys.split_off(keys.partition_point(|key| key.frame < cut));
        Self::fork(Self::from_keys(keys), Self::from_keys(later))
    }

    fn from_blocks(blocks: &[Block]) -> Self {
        if let [block] = blocks {
            return Self::Leaf(block.clone());
        }
        let cut = cut(blocks[0].span().0, blocks[blocks.len() - 1].span().1);
        let (earlier, later) = blocks.split_at(blocks.partition_point(|block| block.span().1 < cut));
        if later[0].span().0 < cut
            || blocks.iter().map(|block| *block.summary()).sum::<Summary>().fits_block()
        {
            return Self::from_keys(blocks.iter().flat_map(Block::keys).cloned().collect());
        }
        Self::fork(Self::from_blocks(earlier), Self::from_blocks(later))
    }

    /// Cuts a block that may be too large.
    fn from_block(mut block: Block) -> Self {
        if block.summary().fits_block() {
            return Self::Leaf(block);
        }
        let (first, last) = block.span();
        let later = block.split_off(cut(first, last));
        Self::fork(Self::from_block(block), Self::from_block(later))
    }

    /// The block may be too large.
    fn into_block(self) -> Block {
        match self {
            Self::Leaf(block) => block,
            Self::Fork(fork) => {
                let sides = Arc::unwrap_or_clone(fork).sides.into_iter().flatten();
                sides.map(Self::into_block).reduce(Block::join).expect("a fork has sides")
            }
        }
    }

    /// Gives a key a block of its own, beside whatever is here.
    #[cold]
    fn add_block(slot: &mut Option<Self>, key: Key) {
        let leaf = |key, room| {
            let mut keys = Vec::with_capacity(room);
            keys.push(key);
            Self::Leaf(Block::new(keys))
        };
        *slot = Some(match slot.take() {
            None => leaf(key, 1),
            Some(old) if key.frame < old.span().0 => Self::fork(leaf(key, 1), old),
            Some(old) => {
                let room = old.last_block().room_for_next(key.frame);
                Self::fork(old, leaf(key, room))
            }
        });
    }

    fn last_block(&self) -> &Block {
        match self {
            Self::Leaf(block) => block,
            Self::Fork(fork) => fork.sides()[1].last_block(),
        }
    }

    /// Writes a key, and gives the one that was there. `difference` is what that adds to a summary.
    fn insert(mut slot: &mut Option<Self>, difference: &Summary, key: Key) -> Option<Key> {
        while let Some(node) = slot.as_ref() {
            let fits_block = node.summary().fits_block_with(difference);
            if !fits_block && lies_beside(key.frame, node.span()) {
                break;
            }
            if fits_block != matches!(node, Self::Leaf(_)) {
                return Self::insert_and_recut(slot, difference, key);
            }
            match slot.as_mut()? {
                Self::Leaf(block) => return block.insert(difference, key),
                Self::Fork(fork) => {
                    let fork = Arc::make_mut(fork);
                    let side = fork.edit(key.frame, difference);
                    let (first, last) = fork.spans[side];
                    fork.spans[side] = (first.min(key.frame), last.max(key.frame));
                    slot = &mut fork.sides[side];
                }
            }
        }
        Self::add_block(slot, key);
        None
    }

    /// For a key that makes a leaf outgrow a block, or that replaces a larger one and makes a fork fit in one.
    #[cold]
    fn insert_and_recut(slot: &mut Option<Self>, difference: &Summary, key: Key) -> Option<Key> {
        let mut block = slot.take()?.into_block();
        let old = block.insert(difference, key);
        *slot = Some(Self::from_block(block));
        old
    }

    /// Takes out the key at a frame. There must be one, and `difference` is what its going adds to a summary.
    fn remove(slot: &mut Option<Self>, difference: &Summary, frame: Frame) -> Option<Key> {
        match slot.as_mut()? {
            Self::Leaf(block) if block.keys().len() == 1 => slot.take()?.into_block().keys().first().cloned(),
            Self::Leaf(block) => block.remove(difference, frame),
            Self::Fork(fork) => {
                let fork = Arc::make_mut(fork);
                let side = fork.edit(frame, difference);
                let old = Self::remove(&mut fork.sides[side], difference, frame);
                match &fork.sides[side] {
                    None => *slot = fork.sides[1 - side].take(),
                    Some(_) if fork.summary.fits_block() => {
                        *slot = Some(Self::Leaf(slot.take()?.into_block()))
                    }
                    Some(rest) => fork.spans[side] = rest.span(),
                }
                old
            }
        }
    }
}

/// Whether keys from `first` to `last`, with one more at `frame`, would be cut between them and it.
fn lies_beside(frame: Frame, (first, last): (Frame, Frame)) -> bool {
    !(first..=last).contains(&frame) && {
        let cut = cut(first.min(frame), last.max(frame));
        cut <= first || cut > last
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
