//! The located entities that are in one player's range, kept true as they and the player's sphere move.

use super::index::{Index, Search};
use super::sphere::{Point, Sphere};
use crate::map::SteadyMap;
use crate::name::EntityId;
use crate::net::sync::Dirty;

/// A moved sphere is followed by a scan, which may take many ticks. It looks only where the two spheres differ, so
/// it must run to its end before the next begins.
pub struct Range {
    /// Once any scan has ended, each entity in this is a member, and each member past its margin is on its way out.
    sphere: Sphere,
    /// What the host last set.
    latest: Sphere,
    scan: Option<Scan>,
    members: SteadyMap<EntityId, ()>,
    /// Members past the margin. They go in a later step, so that a sphere and an entity can teleport together.
    leaving: Dirty<EntityId>,
    /// Those of them that `latest` would keep. They are looked at again when its scan begins.
    waiting: Dirty<EntityId>,
}

struct Scan {
    /// The sphere before. The first scan has none.
    from: Option<Sphere>,
    search: Search,
}

impl Range {
    pub fn new(sphere: Sphere) -> Self {
        let (scan, (members, leaving, waiting)) =
            (Some(Scan { from: None, search: Search::new() }), Default::default());
        Self { sphere, latest: sphere, scan, members, leaving, waiting }
    }

    pub fn set_sphere(&mut self, sphere: Sphere) {
        self.latest = sphere;
    }

    pub fn is_in_first_scan(&self) -> bool {
        self.scan.as_ref().is_some_and(|scan| scan.from.is_none())
    }

    pub fn has_work(&self) -> bool {
        self.scan.is_some() || self.latest != self.sphere || self.leaving.len() + self.waiting.len() > 0
    }

    pub fn contains(&self, id: EntityId, location: Point) -> bool {
        self.members.contains_key(&id) || (self.is_in_first_scan() && self.sphere.holds(location))
    }

    /// Follows a change of an entity's location. Returns true if that has brought it into range.
    pub fn relocate(&mut self, id: EntityId, old: Option<Point>, new: Option<Point>) -> bool {
        let Some(new) = new else {
            self.members.remove(&id);
            return false;
        };
        let stays_far = old.is_some_and(|old| !self.sphere.keeps(old) && !self.sphere.keeps(new));
        (self.scan.is_some() || !stays_far) && self.consider(id, new)
    }

    /// Does a small piece of work, and gives each entity that has come or gone by it to `changed`.
    pub fn step(&mut self, index: &Index, mut changed: impl FnMut(EntityId)) {
        if self.scan.is_none() && self.leaving.len() == 0 {
            let from = std::mem::replace(&mut self.sphere, self.latest);
            self.scan = (from != self.sphere).then(|| Scan { from: Some(from), search: Search::new() });
            std::mem::swap(&mut self.leaving, &mut self.waiting);
        }
        if let Some(Scan { from, search }) = &mut self.scan {
            let found = search.step(index, |bounds| self.sphere.may_differ(*from, bounds));
            self.scan.take_if(|scan| scan.search.is_done());
            found.into_iter().filter(|&(id, point)| self.consider(id, point)).for_each(|(id, _)| changed(id));
        }
        let Some((id, ())) = self.leaving.pop() else { return };
        match index.get(id).filter(|&point| !self.sphere.keeps(point)) {
            Some(point) if self.latest.keeps(point) => self.waiting.add(id),
            Some(_) if self.members.remove(&id).is_some() => changed(id),
            _ => {}
        }
    }

    /// Returns true if the entity has become a member.
    fn consider(&mut self, id: EntityId, point: Point) -> bool {
        let is_inside = self.sphere.holds(point) || self.latest.holds(point);
        let has_entered = is_inside && self.members.insert(id, ()).is_none();
        if !self.sphere.keeps(point) && self.members.contains_key(&id) {
            self.leaving.add(id);
        }
        has_entered
    }
}
