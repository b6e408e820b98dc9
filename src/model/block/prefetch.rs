//! Asks for the memory that an edit of several tracks will need.
//!
//! Such an edit would spend most of its time waiting for memory, on one track after another. This goes down all the
//! trees in step, so that those waits overlap.

use smallvec::SmallVec;

use super::tree::Node;
use super::{Block, Frame, Keys};
use crate::prefetch::prefetch_line;

/// The most trees that are gone down at once.
const MAX_TREES: usize = 16;

/// How many keys are asked for on each side of where a frame probably is.
const NEAR: usize = 3;

impl Keys {
    /// Brings the keys at some places into the processor's cache, and changes nothing.
    pub fn prefetch<'a>(places: impl Iterator<Item = (&'a Self, Frame)>) {
        let mut walks = SmallVec::<[_; MAX_TREES]>::new();
        for (keys, frame) in places.take(MAX_TREES) {
            if let Some(root) = &keys.root {
                root.prefetch();
                walks.push((root, frame));
            }
        }
        finish(&mut walks);
    }
}

/// Each pass reads only what the one before has asked for.
fn finish(walks: &mut [(&Node, Frame)]) {
    let mut is_moving = true;
    while std::mem::take(&mut is_moving) {
        for (node, frame) in &mut *walks {
            if let Node::Fork(fork) = node
                && let Some(side) = &fork.sides[usize::from(fork.spans[1].0 <= *frame)]
            {
                side.prefetch();
                (*node, is_moving) = (side, true);
            }
        }
    }
    let leaves = walks.iter().filter_map(|&(node, frame)| match node {
        Node::Leaf(block) => Some((block, frame)),
        Node::Fork(_) => None,
    });
    leaves.clone().for_each(|(block, frame)| block.prefetch_keys(frame));
    leaves.for_each(|(block, frame)| block.prefetch_values(frame));
}

impl Node {
    /// Asks for the fields that an edit reads or writes.
    #[inline]
    fn prefetch(&self) {
        match self {
            Self::Fork(fork) => {
                prefetch_line(&fork.spans);
                prefetch_line(&fork.sides[1]);
                prefetch_line(&fork.paths);
                fork.summary.prefetch();
            }
            Self::Leaf(Block(inner)) => {
                prefetch_line(&inner.keys);
                prefetch_line(&inner.encoded);
                prefetch_line(&inner.encoded_hash);
                prefetch_line(&inner.paths);
                inner.summary.prefetch();
            }
        }
    }
}

impl Block {
    fn prefetch_keys(&self, frame: Frame) {
        let near = &self.keys()[self.guess(frame).saturating_sub(NEAR)..];
        near.iter().take(2 * NEAR + 1).for_each(prefetch_line);
    }

    /// Of the key on a frame or after it, and of the one before.
    fn prefetch_values(&self, frame: Frame) {
        let (Ok(at) | Err(at)) = self.search(frame);
        self.keys()[at.saturating_sub(1)..].iter().take(2).for_each(|key| key.value.prefetch_header());
    }
}
