//! One player's edits, for undo and redo.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Log, Place, UndoStep};
use crate::error::{Result, error};
use crate::name::Name;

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

/// Steps that a stack has let go of. Once it is full, each edit costs it one.
pub type Forgotten = SmallVec<[Arc<UndoStep>; 1]>;

/// Methods that take something out give it back, since it may be too large to free on the host's thread.
#[derive(Default)]
pub struct UndoStack {
    /// By [`Direction`], each with the next to be taken back last.
    stacks: [VecDeque<Entry>; 2],
    size: u64,
}

struct Entry {
    step: Arc<UndoStep>,
    was_denied: bool,
}

impl UndoStack {
    /// How many steps can be undone, and how many redone.
    pub fn depth(&self) -> (usize, usize) {
        self.stacks.each_ref().map(VecDeque::len).into()
    }

    /// The labels of the next step to undo, and of the next to redo.
    pub fn labels(&self) -> [Option<Name>; 2] {
        self.stacks.each_ref().map(|stack| stack.back()?.step.place.label.clone())
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn next(&self, direction: Direction) -> Result<Arc<UndoStep>> {
        let verb = direction.verb();
        let entry = self.stacks[direction as usize].back();
        entry.map(|entry| entry.step.clone()).ok_or_else(|| error!(Empty, "there is nothing to {verb}"))
    }

    /// A new edit, after which nothing can be redone.
    pub fn record(&mut self, place: Place, log: Arc<Log>) -> Forgotten {
        self.push(Direction::Undo, place, log);
        std::iter::from_fn(|| self.remove(Direction::Redo, 0)).collect()
    }

    /// `taken` has been taken back, and `log` is what that did.
    pub fn reverse(&mut self, direction: Direction, taken: &Arc<UndoStep>, order: u64, log: Arc<Log>) {
        self.forget(direction, taken);
        let opposite = if direction == Direction::Undo { Direction::Redo } else { Direction::Undo };
        self.push(opposite, Place { order, label: taken.place.label.clone() }, log);
    }

    /// Returns true if the step was there.
    pub fn forget(&mut self, direction: Direction, step: &Arc<UndoStep>) -> bool {
        self.position(direction, step).and_then(|at| self.remove(direction, at)).is_some()
    }

    /// The player lacked a right to take this back. It stays for one more try, which may follow a new grant,
    /// and then goes so that it does not bar the way to earlier edits. Returns true if it has gone.
    pub fn deny(&mut self, direction: Direction, step: &Arc<UndoStep>) -> bool {
        let Some(at) = self.position(direction, step) else { return false };
        let was_denied = std::mem::replace(&mut self.stacks[direction as usize][at].was_denied, true);
        was_denied && self.remove(direction, at).is_some()
    }

    /// Forgets the oldest steps. Whatever `max_size` says, the next to undo and the next to redo stay, except that a
    /// step of several edits, which could grow for ever, must fit in `room`.
    pub fn trim(&mut self, max_steps: usize, max_size: u64, room: u64) -> Forgotten {
        let mut forgotten = Forgotten::new();
        for direction in [Direction::Undo, Direction::Redo] {
            while let stack = &self.stacks[direction as usize]
                && let Some(Entry { step: oldest, .. }) = stack.front()
                && (stack.len() > max_steps
                    || (stack.len() > 1 && self.size > max_size.min(room))
                    || (self.size > room && oldest.logs().len() > 1 && oldest.size() > room))
            {
                forgotten.extend(self.remove(direction, 0));
            }
        }
        if !forgotten.is_empty() {
            self.prefetch_oldest();
        }
        forgotten
    }

    /// Once the stack is full each edit frees its oldest step, which has long since left the cache. So a step is asked for
    /// over the four edits before that, one pointer further at each.
    fn prefetch_oldest(&self) {
        let stages: [fn(&UndoStep); 4] = [
            |step| step.logs()[0].prefetch_values(),
            |step| step.logs()[0].prefetch_entries(),
            |step| step.logs()[0].prefetch(),
            UndoStep::prefetch,
        ];
        for (stage, entry) in stages.iter().zip(&self.stacks[Direction::Undo as usize]) {
            stage(&entry.step);
        }
    }

    fn push(&mut self, direction: Direction, place: Place, log: Arc<Log>) {
        let stack = &mut self.stacks[direction as usize];
        self.size += log.size();
        let later = stack.iter().rev().take_while(|entry| entry.step.place.order >= place.order).count();
        let at = stack.len() - later;
        match stack.get_mut(at).filter(|entry| entry.step.place.order == place.order) {
            Some(entry) => Arc::make_mut(&mut entry.step).add(log),
            None => stack.insert(at, Entry { step: Arc::new(UndoStep::new(place, log)), was_denied: false }),
        }
    }

    fn position(&self, direction: Direction, step: &Arc<UndoStep>) -> Option<usize> {
        self.stacks[direction as usize].iter().rposition(|entry| Arc::ptr_eq(&entry.step, step))
    }

    fn remove(&mut self, direction: Direction, at: usize) -> Option<Arc<UndoStep>> {
        let step = self.stacks[direction as usize].remove(at)?.step;
        self.size -= step.size();
        Some(step)
    }
}
