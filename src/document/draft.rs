//! An edit that was made on a snapshot, while the world moved on.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::spawns::Spawns;
use super::{MAX_TRACKED, Outcome, Rules, Stop, Work, transact};
use crate::document::access::World;
use crate::model::scene::{Scene, Write};
use crate::model::value::Value;
use crate::name::EntityId;

pub struct Draft {
    pub rules: Rules,
    pub outcome: Outcome,
    /// A hash of the places of the keys that it writes or removes, which is all that `can_keyframe` is told.
    pub footprint: u64,
    base: World,
    result: World,
    /// The entities that it changed or relied on.
    touched: BTreeSet<EntityId>,
    spawns: OnceCell<Spawns>,
}

impl Draft {
    pub fn new(base: World, rules: Rules, work: &Work, fuel: u64) -> Result<Self, Stop> {
        let mut result = base.clone();
        let outcome = transact(&mut result, &rules, work, fuel)?;
        let changed = outcome.changes.iter().map(|change| change.entity);
        let touched = changed.chain(outcome.consulted.iter().copied()).collect();
        let mut hasher = Xxh3Default::new();
        outcome.log.places(0).for_each(|(_, id, track, frame)| (id, track, frame).hash(&mut hasher));
        Ok(Self {
            rules,
            outcome,
            footprint: hasher.finish(),
            base,
            result,
            touched,
            spawns: OnceCell::new(),
        })
    }

    /// The scene as the edit leaves it.
    pub fn scene(&self) -> &Scene {
        self.result.scene()
    }

    /// The first call costs as much as the edit has entities.
    pub fn spawns(&self) -> &Spawns {
        self.spawns.get_or_init(|| Spawns::find(self.base.scene(), self.scene(), &self.outcome.changes))
    }

    /// Gives other props to one of [`Self::spawns`], as a part of the edit.
    pub fn replace_props(&mut self, id: EntityId, props: Value) {
        let before =
            self.result.write(id, Write::Props(Some(props))).expect("the edit leaves the entity there");
        let after = self.scene().get(id).expect("it has just been written").fingerprint(&before);
        Arc::get_mut(&mut self.outcome.log).expect("no undo stack has it yet").amend(id, before, after);
    }

    /// `world` with this edit in it, or `None` if the edit must be made afresh.
    ///
    /// The edit's entities move into the world, or else what has happened to the world meanwhile moves into the
    /// edit's result, whichever is less. So a large edit costs no more than a small one.
    pub fn merge(&self, world: &World) -> Option<World> {
        let most = if self.touched.len() <= MAX_TRACKED { self.touched.len() } else { usize::MAX };
        let changed: Vec<_> = world.changed_since(&self.base).take(most).collect();
        let (mut merged, from, moved);
        if changed.len() == most {
            self.touched.iter().all(|&id| world.record(id) == self.base.record(id)).then_some(())?;
            (merged, from, moved) = (world.clone(), &self.result, self.touched.iter().copied().collect());
        } else {
            changed.iter().all(|id| !self.touched.contains(id)).then_some(())?;
            (merged, from, moved) = (self.result.clone(), world, changed);
            merged.adopt_accounts(world);
        }
        for &id in &moved {
            merged.put(id, from.record(id));
        }
        let is_sound = world.id == self.base.id && moved.iter().all(|&id| merged.scene().is_sound_at(id));
        let fits =
            merged.scene().size() <= world.scene().size() || self.rules.check_room(&merged, None).is_ok();
        (is_sound && fits).then_some(merged)
    }

    /// Also gives the rest, which is as large to free as the edit was to make.
    pub fn into_outcome(self) -> (Outcome, impl Send + 'static) {
        (self.outcome, (self.base, self.result, self.touched))
    }

    /// Whether more than a few entities have changed since the draft was begun, and merging would be slow.
    pub fn is_far_behind(&self, world: &World) -> bool {
        self.touched.len() > MAX_TRACKED && world.changed_since(&self.base).nth(MAX_TRACKED).is_some()
    }
}
