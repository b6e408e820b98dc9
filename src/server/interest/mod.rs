//! Interest by distance: which entities are too far from a player to be worth sending.
//!
//! Only replication asks. No right, save or listing knows of it, since it is in neither the world nor an `Actor`.

mod index;
mod range;
mod sphere;

use std::collections::BTreeSet;

use self::index::Index;
use self::range::Range;
pub use self::sphere::{Point, Sphere};
use crate::error::Result;
use crate::map::PlayerMap;
use crate::model::scene::Scene;
use crate::name::{EntityId, PlayerId};
use crate::net::sync::Dirty;

/// An entity with no location takes its nearest ancestor's, if that is at most this many generations up.
const MAX_GENERATIONS: usize = 64;

/// One step is up to this many small pieces of work, and ends sooner once it has given this many reviews.
const PIECES_PER_STEP: usize = 4;

#[derive(Default)]
pub struct Interest {
    index: Index,
    /// The players who have a sphere. Everything is in range of the rest.
    watchers: PlayerMap<Watcher>,
    /// Those who may have work to do.
    busy: Dirty<PlayerId>,
    /// The entities that may have come into range or left it, with the descendants that follow them. `None` stands
    /// for every watcher.
    changed: Dirty<(Option<PlayerId>, EntityId)>,
    /// Whom the last of those was for, and the way down to its descendant that was last reviewed: each ancestor,
    /// with the child of it that the way takes.
    walk: (Option<PlayerId>, Vec<(EntityId, EntityId)>),
}

struct Watcher {
    range: Range,
    /// What their client has edited. It stays in range until the client has its answers.
    edited: BTreeSet<EntityId>,
    answered: BTreeSet<EntityId>,
}

/// An entity, or with `None` any entity, may have come into a player's range or left it.
pub type Review = (PlayerId, Option<EntityId>);

impl Interest {
    /// How many pieces of work are in hand. Each may be large.
    pub fn pending(&self) -> usize {
        let editors = self.watchers.values().filter(|watcher| !watcher.edited.is_empty()).count();
        self.busy.len() + self.changed.len() + self.walk.1.len() + editors
    }

    /// Returns true if the player had a sphere and has none now, so that any entity may have come into range.
    pub fn set_sphere(&mut self, player: &PlayerId, sphere: Option<Sphere>) -> Result<bool> {
        let Some(sphere) = sphere else { return Ok(self.forget_player(player)) };
        sphere.validate()?;
        let first = || Watcher { range: Range::new(sphere), edited: [].into(), answered: [].into() };
        self.watchers.entry(player.clone()).or_insert_with(first).range.set_sphere(sphere);
        self.busy.add(player.clone());
        Ok(false)
    }

    /// Returns true if they had a sphere.
    pub fn forget_player(&mut self, player: &PlayerId) -> bool {
        self.watchers.remove(player).is_some()
    }

    pub fn set_location(&mut self, id: EntityId, location: Option<Point>) -> Result<()> {
        location.map_or(Ok(()), |point| sphere::check_point(point, "location"))?;
        self.relocate(id, location);
        Ok(())
    }

    /// For an entity that has left the scene. Its children no longer follow it.
    pub fn forget_entity(&mut self, id: EntityId) {
        self.relocate(id, None);
        self.review(None, id);
    }

    fn relocate(&mut self, id: EntityId, new: Option<Point>) {
        let old = self.index.put(id, new);
        if old == new {
            return;
        }
        let has_moved = old.is_some() && new.is_some();
        for (player, Watcher { range, .. }) in &mut self.watchers {
            let had_work = range.has_work();
            if range.relocate(id, old, new) && has_moved {
                self.changed.add((Some(player.clone()), id));
            }
            if range.has_work() && !had_work {
                self.busy.add(player.clone());
            }
        }
        if !has_moved {
            self.review(None, id);
        }
    }

    /// Has later steps look again at an entity and the descendants that follow it, for one player or for all.
    pub fn review(&mut self, player: Option<&PlayerId>, id: EntityId) {
        if player.map_or(!self.watchers.is_empty(), |player| self.watchers.contains_key(player)) {
            self.changed.add((player.cloned(), id));
        }
    }

    /// Keeps what a client has edited in its range, so that the edit's answer finds the result there.
    pub fn keep_edited(&mut self, player: &PlayerId, entities: &[EntityId]) {
        self.watchers.get_mut(player).into_iter().for_each(|watcher| watcher.edited.extend(entities));
    }

    /// Stops keeping those for each player whose client has been sent all its answers.
    pub fn release_edited(&mut self, mut is_answered: impl FnMut(&PlayerId) -> bool) {
        for (player, Watcher { edited, answered, .. }) in &mut self.watchers {
            if !edited.is_empty() && answered.is_empty() && is_answered(player) {
                std::mem::swap(edited, answered);
                self.busy.add(player.clone());
            }
        }
    }

    /// Says whether an entity is in a player's range. One that they have a use for is, wherever it lies.
    pub fn filter<'a>(
        &'a self,
        player: &PlayerId,
        scene: &'a Scene,
        is_in_use: impl Fn(EntityId) -> bool + 'a,
    ) -> impl Fn(EntityId) -> bool + 'a {
        let watcher = self.watchers.get(player).filter(|_| !self.index.is_empty());
        move |id| {
            let Some(Watcher { range, edited, .. }) = watcher else { return true };
            let line = std::iter::successors(Some(id), |&id| scene.parent(id)).take(1 + MAX_GENERATIONS);
            let located = line.clone().enumerate().find_map(|(up, id)| Some((up, id, self.index.get(id)?)));
            located.is_none_or(|(up, leader, location)| {
                range.contains(leader, location) || edited.contains(&id) || line.take(1 + up).any(&is_in_use)
            })
        }
    }

    /// Does a little work. `None` if there was none.
    pub fn step(&mut self, scene: &Scene) -> Option<Vec<Review>> {
        let mut reviews = Vec::new();
        for piece in 0..PIECES_PER_STEP {
            if reviews.len() >= PIECES_PER_STEP
                || !(self.step_watcher(&mut reviews) | self.step_walk(scene, &mut reviews))
            {
                return (piece > 0).then_some(reviews);
            }
        }
        Some(reviews)
    }

    fn step_watcher(&mut self, reviews: &mut Vec<Review>) -> bool {
        let Some((player, ())) = self.busy.pop() else { return false };
        let Some(Watcher { range, answered, .. }) = self.watchers.get_mut(&player) else { return true };
        reviews.extend(answered.pop_first().map(|id| (player.clone(), Some(id))));
        let was_in_first_scan = range.is_in_first_scan();
        range.step(&self.index, |id| self.changed.add((Some(player.clone()), id)));
        // Until now the player had no sphere, and may hold anything.
        if was_in_first_scan && !range.is_in_first_scan() {
            reviews.push((player.clone(), None));
        }
        if range.has_work() || !answered.is_empty() {
            self.busy.add(player);
        }
        true
    }

    fn step_walk(&mut self, scene: &Scene, reviews: &mut Vec<Review>) -> bool {
        let (whom, path) = &mut self.walk;
        let id = match path.pop() {
            Some((parent, last_child)) => {
                let Some(child) = scene.next_child(parent, last_child) else { return true };
                path.push((parent, child));
                if self.index.get(child).is_some() {
                    return true;
                }
                child
            }
            None => {
                let Some(((player, id), ())) = self.changed.pop() else { return false };
                *whom = player;
                id
            }
        };
        if path.len() < MAX_GENERATIONS && scene.next_child(id, EntityId(0)).is_some() {
            path.push((id, EntityId(0)));
        }
        match whom {
            Some(player) => reviews.push((player.clone(), Some(id))),
            None => reviews.extend(self.watchers.keys().map(|player| (player.clone(), Some(id)))),
        }
        true
    }
}

#[cfg(test)]
impl Interest {
    pub fn is_empty(&self) -> bool {
        self.index.is_empty() && self.watchers.is_empty() && self.pending() == 0
    }
}
