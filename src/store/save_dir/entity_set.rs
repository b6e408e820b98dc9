//! Sets of entities, as ranges of ids.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::name::EntityId;

/// Past this many ranges of ids, the last is widened to cover all the rest.
const MAX_RANGES: usize = 1024;

/// Some entities of one scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntitySet {
    pub scene: u64,
    /// Each range's first id and its last, ascending.
    ids: Vec<(u64, u64)>,
}

impl EntitySet {
    /// `ids` ascend.
    pub fn new(scene: u64, ids: impl Iterator<Item = EntityId>) -> Self {
        Self { scene, ids: joined(ids.map(|EntityId(id)| (id, id)), MAX_RANGES) }
    }

    /// As [`Self::new`], with no limit on the ranges.
    pub fn exact(scene: u64, ids: impl Iterator<Item = EntityId>) -> Self {
        Self { scene, ids: joined(ids.map(|EntityId(id)| (id, id)), usize::MAX) }
    }

    /// A file that was changed by hand could list more ids than any scene has, and the rest are left out.
    pub fn into_ids(self) -> impl Iterator<Item = EntityId> {
        self.ids.into_iter().flat_map(|(first, last)| first..=last).take(1 << 24).map(EntityId)
    }

    /// The ranges may come in any order, and overlap.
    pub(super) fn of_ranges(scene: u64, mut ranges: Vec<(u64, u64)>) -> Self {
        ranges.sort_unstable();
        Self { scene, ids: joined(ranges, usize::MAX) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Takes in another set of the same scene.
    pub(super) fn add(&mut self, other: &Self) {
        *self = Self::of_ranges(self.scene, [&self.ids[..], &other.ids].concat());
    }

    /// As [`Self::add`], within the limit on ranges.
    pub(super) fn add_roughly(&mut self, other: &Self) {
        self.add(other);
        self.ids = joined(std::mem::take(&mut self.ids), MAX_RANGES);
    }

    /// The first and the last id of each of its ranges, cut to `bounds`.
    pub(super) fn within(&self, bounds: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let Range { start, end } = bounds;
        let later = self.ids[self.ids.partition_point(|it| it.1 < start)..].iter();
        let cut = later.take_while(move |it| it.0 < end).map(move |it| (it.0.max(start), it.1.min(end - 1)));
        cut.filter(|(first, last)| first <= last)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let meets_one = |&(first, last): &(u64, u64)| {
            other.ids.get(other.ids.partition_point(|it| it.1 < first)).is_some_and(|it| it.0 <= last)
        };
        self.scene == other.scene && self.ids.iter().any(meets_one)
    }
}

/// Joins the ranges that touch. They ascend by their first ids.
fn joined(ranges: impl IntoIterator<Item = (u64, u64)>, most: usize) -> Vec<(u64, u64)> {
    let mut joined: Vec<(u64, u64)> = Vec::new();
    for (first, last) in ranges {
        let is_full = joined.len() == most;
        match joined.last_mut() {
            Some((_, end)) if is_full || first <= end.saturating_add(1) => *end = last.max(*end),
            _ => joined.push((first, last)),
        }
    }
    joined
}
