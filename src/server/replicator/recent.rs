//! The latest changes, noted once for all peers.
//!
//! To mark every peer at every edit would fetch each one's mirror from memory again and again. Instead a peer takes its
//! marks when it is next dealt with, and an entity that was edited many times by then is one mark.

use std::collections::VecDeque;

use crate::document::Attributions;
use crate::name::EntityId;

/// Each peer reads the whole list, so it is short.
const MAX_CHANGES: usize = 32;

#[derive(Default)]
pub struct RecentChanges {
    /// In the order in which each was first noted.
    changes: VecDeque<RecentChange>,
    last_serial: u64,
}

pub struct RecentChange {
    pub entity: EntityId,
    pub by: Attributions,
    /// Rises each time that the change is made again.
    pub serial: u64,
}

impl RecentChanges {
    pub fn last_serial(&self) -> u64 {
        self.last_serial
    }

    /// Gives the oldest change if there is no more room for it. The peers that lack that one must be marked now.
    pub fn add(&mut self, entity: EntityId, by: &Attributions) -> Option<RecentChange> {
        self.last_serial += 1;
        let serial = self.last_serial;
        // Some peers may have the earlier change already, so the two merge only if the same is said of both.
        match self.changes.iter_mut().rfind(|change| change.entity == entity) {
            Some(latest) if latest.by == *by => latest.serial = serial,
            _ => self.changes.push_back(RecentChange { entity, by: by.clone(), serial }),
        }
        let is_too_long = self.changes.len() > MAX_CHANGES;
        self.changes.pop_front_if(|_| is_too_long)
    }

    pub fn after(&self, serial: u64) -> impl Iterator<Item = &RecentChange> {
        self.changes.iter().filter(move |change| change.serial > serial)
    }

    /// For when every peer has taken them all.
    pub fn clear(&mut self) {
        self.changes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::{Attribution, Cause};

    fn by(cause: Cause) -> Attributions {
        Attributions { keys: Some(Attribution::of(cause)), entity: None }
    }

    #[test]
    fn a_repeated_change_is_one_mark_and_is_new_again_to_a_peer_that_had_it() {
        let mut recent = RecentChanges::default();
        let after = |recent: &RecentChanges, serial| {
            Vec::from_iter(recent.after(serial).map(|it| (it.entity.0, it.by.keys.clone().unwrap().cause)))
        };
        for entity in [1, 2].repeat(100) {
            assert!(recent.add(EntityId(entity), &by(Cause::Host)).is_none());
        }
        assert_eq!(after(&recent, 0), [(1, Cause::Host), (2, Cause::Host)]);
        let taken = recent.last_serial();
        recent.add(EntityId(2), &by(Cause::Undo));
        recent.add(EntityId(1), &by(Cause::Host));
        assert_eq!(after(&recent, taken), [(1, Cause::Host), (2, Cause::Undo)]);
    }
}
