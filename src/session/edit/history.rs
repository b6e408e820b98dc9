//! One player's edits, for undo and redo.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Log;
use crate::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }
}

/// Methods that take something out give it back, since it may be too large to free on the host's thread.
#[derive(Default)]
pub struct History {
    /// By [`Direction`], each with the next to be taken back last.
    stacks: [VecDeque<Entry>; 2],
    weight: u64,
}

struct Entry {
    /// When it was asked for. A long edit may land after a later one, but is undone after it all the same.
    order: u64,
    log: Arc<Log>,
    was_denied: bool,
}

impl History {
    /// How many edits can be undone, and how many redone.
    pub fn depth(&self) -> (usize, usize) {
        self.stacks.each_ref().map(VecDeque::len).into()
    }

    pub fn weight(&self) -> u64 {
        self.weight
    }

    pub fn next(&self, direction: Direction) -> Result<Arc<Log>> {
        let verb = direction.verb();
        let entry = self.stacks[direction as usize].back();
        entry.map(|entry| entry.log.clone()).ok_or_else(|| error!(Empty, "there is nothing to {verb}"))
    }

    /// A new edit, after which nothing can be redone.
    pub fn record(&mut self, order: u64, log: Arc<Log>) -> Vec<Arc<Log>> {
        self.push(Direction::Undo, order, log);
        std::iter::from_fn(|| self.remove(Direction::Redo, 0)).collect()
    }

    /// `taken` has been taken back, and `log` is what that did.
    pub fn reverse(&mut self, direction: Direction, taken: &Arc<Log>, order: u64, log: Arc<Log>) {
        self.forget(direction, taken);
        self.push(if direction == Direction::Undo { Direction::Redo } else { Direction::Undo }, order, log);
    }

    /// Returns true if the step was there.
    pub fn forget(&mut self, direction: Direction, log: &Arc<Log>) -> bool {
        self.position(direction, log).and_then(|at| self.remove(direction, at)).is_some()
    }

    /// The player lacked a right to take this back. It stays for one more try, which may follow a new grant,
    /// and then goes so that it does not bar the way to earlier edits. Returns true if it has gone.
    pub fn deny(&mut self, direction: Direction, log: &Arc<Log>) -> bool {
        let Some(at) = self.position(direction, log) else { return false };
        let was_denied = std::mem::replace(&mut self.stacks[direction as usize][at].was_denied, true);
        was_denied && self.remove(direction, at).is_some()
    }

    /// Forgets the oldest edits. Whatever the weight, the next to undo and the next to redo stay.
    pub fn trim(&mut self, max_steps: usize, max_weight: u64) -> Vec<Arc<Log>> {
        let mut forgotten = Vec::new();
        for direction in [Direction::Undo, Direction::Redo] {
            while let steps = self.stacks[direction as usize].len()
                && (steps > max_steps || (steps > 1 && self.weight > max_weight))
            {
                forgotten.extend(self.remove(direction, 0));
            }
        }
        forgotten
    }

    fn push(&mut self, direction: Direction, order: u64, log: Arc<Log>) {
        let stack = &mut self.stacks[direction as usize];
        self.weight += log.weight();
        let later = stack.iter().rev().take_while(|entry| entry.order >= order).count();
        stack.insert(stack.len() - later, Entry { order, log, was_denied: false });
    }

    fn position(&self, direction: Direction, log: &Arc<Log>) -> Option<usize> {
        self.stacks[direction as usize].iter().rposition(|entry| Arc::ptr_eq(&entry.log, log))
    }

    fn remove(&mut self, direction: Direction, at: usize) -> Option<Arc<Log>> {
        let log = self.stacks[direction as usize].remove(at)?.log;
        self.weight -= log.weight();
        Some(log)
    }
}
