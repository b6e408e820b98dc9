//! Decides when a server takes in work, and when it serves its peers.
//!
//! It takes in what it can before it serves its peers, and then serves them all. So each gets one packet for several
//! edits, and all of them the same updates, which are made once. A phase may span ticks.

use crate::map::PlayerMap;
use crate::name::PlayerId;

/// A server that never runs out of work serves its peers after this many steps for each player.
const STEPS_PER_PLAYER: usize = 8;

/// It also serves them once it has read this much from one player. Otherwise a server that is behind would let updates
/// grow into bundles, which are made for each peer apart, and so fall further behind.
const BYTES_PER_PLAYER: usize = 8 << 10;

#[derive(Default)]
pub struct Phase {
    /// `None` while the server takes in work.
    turns_left: Option<usize>,
    steps_taken: usize,
    bytes_read: PlayerMap<usize>,
    has_read_enough: bool,
}

impl Phase {
    pub fn may_work(&self, players: usize) -> bool {
        self.turns_left.is_none() && !self.has_read_enough && self.steps_taken < STEPS_PER_PLAYER * players
    }

    pub fn count_step(&mut self) {
        self.steps_taken += 1;
    }

    pub fn count_message(&mut self, from: &PlayerId, bytes: usize) {
        let read = self.bytes_read.entry(from.clone()).or_default();
        *read = read.saturating_add(bytes);
        self.has_read_enough |= *read >= BYTES_PER_PLAYER;
    }

    /// Starts to serve the peers that are `waiting`, unless it has started. Once all have had a turn, it goes back to
    /// taking in work and returns false.
    pub fn keep_serving(&mut self, waiting: usize) -> bool {
        let has_turns = *self.turns_left.get_or_insert(waiting) > 0;
        if !has_turns {
            (self.turns_left, self.steps_taken, self.has_read_enough) = (None, 0, false);
            self.bytes_read.clear();
        }
        has_turns
    }

    pub fn count_turn(&mut self) {
        self.turns_left.iter_mut().for_each(|turns| *turns -= 1);
    }
}
