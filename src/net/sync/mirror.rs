//! The server's record of what one client's replica holds, and of what must still be sent to it.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;

use super::compare::Held;
use super::update::PendingUpdate;
use super::{Dirty, Holdings, UpdateCache};
use crate::document::access::{Claim, Record, World};
use crate::document::{Attribution, Attributions, Cause};
use crate::name::EntityId;

/// A bundle is closed at this many entities or this size, and this many may be on their way.
const BUNDLE_ENTITIES: usize = 256;
const BUNDLE_SIZE: u64 = 2 << 20;
const MAX_BUNDLES: usize = 8;

/// A scene up to this size, or up to this many changed entities, is sent as single updates. More would hold up later
/// edits, and go in bundles.
const SMALL_SCENE: u64 = 64 << 10;
const FEW_CHANGES: usize = 256;

#[derive(Default)]
pub struct Mirror {
    /// What the replica will hold once all that was sent, or is queued, has arrived.
    held: Holdings,
    /// Counts marks, so that a [`Barrier`] can tell those made before it.
    clock: u64,
    dirty: Dirty<EntityId, Mark>,
    /// A sweep compares every entity with what the peer holds. This is the last id that it has passed, while one runs.
    sweep: Option<EntityId>,
    swept_size: u64,
    /// The bundles that are not yet on their way. Only the last may have room.
    queued: VecDeque<QueuedBundle>,
    queued_size: u64,
    /// The entities that are in a queued or unacknowledged bundle, and so must not be sent again yet.
    bundled: BTreeMap<EntityId, Bundled>,
    /// The bundles that the peer has yet to acknowledge, by serial number.
    in_flight: BTreeMap<u64, SentBundle>,
}

/// Says that an entity must be compared again.
struct Mark {
    /// The mirror's clock at the earliest change that is not yet sent.
    since: u64,
    by: Attributions,
}

impl Mark {
    fn new(since: u64) -> Self {
        Self { since, by: Attributions::default() }
    }
}

struct Bundled {
    since: u64,
    /// Set if the entity has changed since it was bundled.
    later_mark: Option<Mark>,
}

#[derive(Default)]
struct QueuedBundle {
    pending: Vec<PendingUpdate>,
    size: u64,
}

impl QueuedBundle {
    fn is_full(&self) -> bool {
        self.pending.len() >= BUNDLE_ENTITIES || self.size >= BUNDLE_SIZE
    }
}

struct SentBundle {
    entities: Vec<EntityId>,
    since: u64,
    size: u64,
    /// The part of it that has arrived.
    fraction: f64,
}

/// What the session is to do for the peer.
pub enum SyncAction {
    /// Nothing is to be sent yet.
    Nothing,
    /// The peer holds this entity as it is.
    Kept(EntityId),
    /// Send this message. `is_first` is true if the peer may be getting the entity for the first time.
    Update { entity: EntityId, message: Bytes, is_first: bool },
    /// The peer must drop this entity. `last` may be the last reference to it, and so slow to free.
    Gone { entity: EntityId, by: Attributions, last: Option<Record> },
    /// Pack and send this under the serial number that was offered.
    Bundle(Vec<PendingUpdate>),
}

/// Opens once the peer has all that had happened to some entities, or to every one, when it was made.
pub struct Barrier {
    entities: Option<Vec<EntityId>>,
    /// The mirror's clock when [`Mirror::set`] started it.
    clock: Option<u64>,
}

impl Barrier {
    pub fn new(entities: Option<Vec<EntityId>>) -> Self {
        Self { entities, clock: None }
    }

    /// Those that it names, unless it is for every one.
    pub fn entities(&self) -> &[EntityId] {
        self.entities.as_deref().unwrap_or_default()
    }

    /// For when a new mirror takes the place of the old.
    pub fn reset(&mut self) {
        self.clock = None;
    }
}

impl Mirror {
    /// It starts with a sweep.
    pub fn new(held: Holdings) -> Self {
        Self { held, sweep: Some(EntityId(0)), ..Self::default() }
    }

    /// An entity may have changed, appeared or vanished for this peer.
    pub fn mark(&mut self, id: EntityId, by: &Attributions) {
        self.clock += 1;
        self.dirty.mark(id, || Mark::new(self.clock)).by.add(by);
    }

    /// Starts a sweep, for when any entity may have changed.
    pub fn sweep(&mut self) {
        (self.sweep, self.swept_size) = (Some(EntityId(0)), 0);
    }

    pub fn holds(&self, id: EntityId) -> bool {
        self.held.contains(id)
    }

    /// How many entities are yet to reach the peer, plus 1 during a sweep.
    pub fn owed(&self) -> usize {
        self.dirty.len() + self.bundled.len() + usize::from(self.sweep.is_some())
    }

    /// The size of the entities that the sweep has passed and the peer has received.
    pub fn delivered(&self) -> u64 {
        let undelivered: f64 =
            self.in_flight.values().map(|sent| sent.size as f64 * (1.0 - sent.fraction)).sum();
        self.swept_size.saturating_sub(self.queued_size + undelivered as u64)
    }

    /// What the replica's hashes add up to once it has had every message so far, or `None` while a bundle is pending.
    pub fn sum(&self) -> Option<u64> {
        self.bundled.is_empty().then(|| self.held.sum())
    }

    pub fn set_fraction(&mut self, serial: u64, fraction: f64) {
        self.in_flight.entry(serial).and_modify(|sent| sent.fraction = fraction);
    }

    /// The peer has applied a bundle. Gives its entities.
    pub fn acknowledge(&mut self, serial: u64) -> Vec<EntityId> {
        let entities = self.in_flight.remove(&serial).map(|sent| sent.entities).unwrap_or_default();
        for id in &entities {
            if let Some(later_mark) = self.bundled.remove(id).and_then(|bundled| bundled.later_mark) {
                self.put_first(*id, later_mark);
            }
        }
        entities
    }

    /// Starts a barrier now, unless it has started already. One for every entity waits for a sweep to end.
    pub fn set(&mut self, barrier: &mut Barrier) {
        if barrier.clock.is_none() && (barrier.entities.is_some() || self.sweep.is_none()) {
            barrier.entities.iter().flatten().for_each(|&id| self.mark(id, &Attributions::default()));
            barrier.clock = Some(self.clock);
        }
    }

    pub fn is_open(&mut self, barrier: &mut Barrier) -> bool {
        self.set(barrier);
        let Some(clock) = barrier.clock else { return false };
        let is_bundled = |id: &EntityId| {
            let bundled = self.bundled.get(id);
            bundled.is_some_and(|it| {
                it.since.min(it.later_mark.as_ref().map_or(u64::MAX, |mark| mark.since)) <= clock
            })
        };
        match &barrier.entities {
            Some(ids) => {
                !ids.iter().any(|id| is_bundled(id) || self.dirty.get(id).is_some_and(|m| m.since <= clock))
            }
            None => {
                !self.queued.front().is_some_and(|bundle| is_bundled(&bundle.pending[0].entity))
                    && self.in_flight.values().all(|sent| sent.since > clock)
                    && self.dirty.first().is_none_or(|(_, mark)| mark.since > clock)
            }
        }
    }

    /// Looks at one entity, or closes one bundle. `None` if nothing can be done now.
    ///
    /// `withholds` says why an entity does not reach this peer. Without `has_room` on the link, no message is made.
    /// Several bundles are on their way at once only while they fit in `memory`.
    pub fn poll(
        &mut self,
        world: &World,
        withholds: impl Fn(EntityId, &Claim) -> Option<Cause>,
        updates: &mut UpdateCache,
        has_room: bool,
        memory: u64,
        serial: u64,
    ) -> Option<SyncAction> {
        let can_send = self.queued.front().is_some_and(|next| {
            let size = next.size + self.in_flight.values().map(|sent| sent.size).sum::<u64>();
            self.in_flight.is_empty() || (self.in_flight.len() < MAX_BUNDLES && size <= memory)
        });
        let is_full = self.queued.front().is_some_and(QueuedBundle::is_full);
        if has_room && !(can_send && is_full) {
            if let Some((id, mark)) = self.dirty.pop() {
                return Some(self.visit(id, mark, self.dirty.len() > FEW_CHANGES, world, withholds, updates));
            }
            if !is_full && let Some(id) = self.advance_sweep(world) {
                let mark = Mark::new(self.clock);
                return Some(self.visit(
                    id,
                    mark,
                    world.scene().size() > SMALL_SCENE,
                    world,
                    withholds,
                    updates,
                ));
            }
        }
        self.queued.pop_front_if(|_| can_send).map(|bundle| self.send(bundle, serial))
    }

    fn advance_sweep(&mut self, world: &World) -> Option<EntityId> {
        let after = self.sweep?;
        let in_scene = world.scene().after(after).next().map(|(id, _)| id);
        self.sweep = in_scene.into_iter().chain(self.held.after(after)).min();
        self.swept_size += world.scene().get(self.sweep?).map_or(0, |entity| entity.size());
        self.sweep
    }

    fn visit(
        &mut self,
        id: EntityId,
        mut mark: Mark,
        in_bulk: bool,
        world: &World,
        withholds: impl Fn(EntityId, &Claim) -> Option<Cause>,
        updates: &mut UpdateCache,
    ) -> SyncAction {
        if let Some(Bundled { later_mark, .. }) = self.bundled.get_mut(&id) {
            later_mark.get_or_insert(Mark::new(mark.since)).by.add(&mark.by);
            return SyncAction::Nothing;
        }
        let withheld = world.claim(id).and_then(|claim| withholds(id, claim));
        let Some(new) = world.record(id).filter(|_| withheld.is_none()) else {
            mark.by.entity = withheld.map(Attribution::of).or(mark.by.entity);
            return self.held.remove(id).map_or(SyncAction::Nothing, |held| {
                let last = if let Held::Exact(last) = held { Some(last) } else { None };
                SyncAction::Gone { entity: id, by: mark.by, last }
            });
        };
        let parent = new
            .entity
            .parent
            .filter(|&id| world.claim(id).is_some_and(|claim| withholds(id, claim).is_none()));
        if let Some(parent) = parent.filter(|&parent| !self.holds(parent)) {
            let since = mark.since;
            self.put_first(id, mark);
            self.put_first(parent, Mark::new(since));
            return SyncAction::Nothing;
        }
        // A message could overtake the bundle that holds a new parent. Bundles keep their order, so use one of those.
        let follows = |old: Option<&Record>| {
            old.is_none_or(|old| old.entity.parent != parent)
                && parent.is_some_and(|id| self.bundled.contains_key(&id))
        };
        let update = match self.held.get(id) {
            Some((Held::Exact(old), _)) if *old == new => return SyncAction::Kept(id),
            Some((Held::Exact(old), hash)) if !follows(Some(old)) => {
                updates.get(id, Some((old, *hash)), &new, &mark.by)
            }
            None if !in_bulk && !follows(None) => updates.get(id, None, &new, &mark.by),
            _ => None,
        };
        if let Some((message, hash)) = update {
            let is_first = self.held.put(id, Held::Exact(new), hash).is_none() || self.sweep.is_some();
            return SyncAction::Update { entity: id, message, is_first };
        }
        let old = self.held.put(id, Held::Exact(new.clone()), new.hash(id));
        self.bundled.insert(id, Bundled { since: mark.since, later_mark: None });
        self.queued_size += new.entity.size();
        let mut bundle = self.queued.pop_back_if(|bundle| !bundle.is_full()).unwrap_or_default();
        bundle.size += new.entity.size();
        bundle.pending.push(PendingUpdate { entity: id, old, new, by: mark.by });
        self.queued.push_back(bundle);
        SyncAction::Nothing
    }

    /// Puts a mark that is older than any other on that entity at the head of the queue.
    fn put_first(&mut self, id: EntityId, mut older: Mark) {
        let mark = self.dirty.mark_first(id, || Mark::new(older.since));
        older.by.add(&mark.by);
        *mark = Mark { since: older.since.min(mark.since), by: older.by };
    }

    fn send(&mut self, QueuedBundle { pending, size }: QueuedBundle, serial: u64) -> SyncAction {
        let entities: Vec<_> = pending.iter().map(|pending| pending.entity).collect();
        let since = entities.iter().map(|id| self.bundled[id].since).fold(u64::MAX, u64::min);
        self.queued_size -= size;
        self.in_flight.insert(serial, SentBundle { entities, since, size, fraction: 0.0 });
        SyncAction::Bundle(pending)
    }
}
