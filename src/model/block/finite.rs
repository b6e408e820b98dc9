//! Finds the keys that play: those that hold no NaN or infinity.

use super::tree::Node;
use super::{Frame, Key, Keys, Side};

impl Keys {
    /// Whether no key holds a NaN or an infinity.
    #[inline]
    pub fn is_finite(&self) -> bool {
        self.root.as_ref().is_none_or(|root| root.summary().non_finite == 0)
    }

    /// As [`Self::nearest`], among the finite keys. It passes over whole subtrees that have none.
    pub fn nearest_finite(&self, frame: Frame, side: Side) -> Option<&Key> {
        if self.is_finite() {
            self.nearest(frame, side)
        } else {
            self.root.as_ref()?.nearest_finite(frame, side)
        }
    }
}

impl Node {
    fn nearest_finite(&self, frame: Frame, side: Side) -> Option<&Key> {
        let ((first, last), summary) = (self.span(), self.summary());
        let is_on_side = |at: Frame| if side == Side::Before { at <= frame } else { at >= frame };
        if u64::from(summary.non_finite) == summary.count || !(is_on_side(first) || is_on_side(last)) {
            return None;
        }
        let fits = |key: &&Key| is_on_side(key.frame) && (summary.non_finite == 0 || key.value.is_finite());
        let within = |node| Self::nearest_finite(node, frame, side);
        match (self, side) {
            (Self::Leaf(block), Side::Before) => block.keys().iter().rfind(fits),
            (Self::Leaf(block), Side::After) => block.keys().iter().find(fits),
            (Self::Fork(fork), Side::Before) => fork.sides().into_iter().rev().find_map(within),
            (Self::Fork(fork), Side::After) => fork.sides().into_iter().find_map(within),
        }
    }
}
