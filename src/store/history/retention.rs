//! Which of one player's versions stay. `docs/history.md` states the rules.
//!
//! Each player's versions are considered apart from all others, as are the server's own.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::objects::Objects;
use super::tree::{self, Member, Reachable, unless_damaged};
use super::version::{Version, VersionKind};
use crate::error::Result;
use crate::name::PlayerId;
use crate::progress::Progress;
use crate::store::SaveName;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
const WEEK: f64 = 7.0 * DAY;

/// No version is thinned out while it is younger than this, or among the newest few of its series.
const RECENT: f64 = DAY;
const NEWEST_KEPT: usize = 10;

/// Below each age, the last version of a series in each period of this length stays.
const PERIODS: [(f64, f64); 3] = [(WEEK, HOUR), (90.0 * DAY, DAY), (f64::INFINITY, WEEK)];

/// What a version counts for beyond its objects. This bounds how many a quota can hold.
pub const VERSION_CHARGE: u64 = 64 << 10;

/// A key's size is about this many times its bytes on the disk.
const SIZE_PER_BYTE: u64 = 16;

#[derive(Default)]
pub struct Decision {
    pub removed: BTreeSet<u64>,
    /// Those of them that are recent or protected, and were removed only for lack of room.
    pub forced_out: Vec<Arc<Version>>,
    /// The most that the rest count for, with all of the newest.
    pub used: u64,
}

/// Decides about versions that have one owner and are given newest first.
pub fn decide(
    versions: &[Arc<Version>],
    now: f64,
    quota: u64,
    objects: &mut Objects,
    progress: &Progress,
) -> Result<Decision> {
    let mut decision = Decision::default();
    let Some(newest) = versions.first() else { return Ok(decision) };
    let (mut protected, mut ordinary) = (Vec::new(), Vec::new());
    // Most often there is plainly room for all, and nothing is old enough to go. Then no object need be read.
    let most_used = objects.bytes().saturating_add(versions.len() as u64 * VERSION_CHARGE);
    let (has_room, ages) = (most_used <= ordinary_budget(quota), by_age(versions, now));
    decision.used = most_used;
    if has_room && !ages.contains(&Age::Thinned) {
        return Ok(decision);
    }
    let costs = last_holders(versions, objects, progress)?;
    for ((version, cost), age) in versions.iter().zip(costs).zip(ages).skip(1) {
        match (version.about.what, cost, age) {
            (VersionKind::Mark, ..) => protected.push((0, version)),
            (VersionKind::Save, _, Age::NewestOfSeries) => protected.push((1, version)),
            (_, Some(cost), _) => protected.push((cost, version)),
            (.., Age::Thinned) => _ = decision.removed.insert(version.number),
            _ => ordinary.push(version),
        }
    }
    if has_room {
        return Ok(decision);
    }
    protected.sort_by_key(|&(rank, _)| rank);

    // The newest does not count towards the quota, or one huge scene would push out everything before it.
    let mut reach = Reachable::default();
    reach.add(&newest.content, objects)?;
    let (free, mut charges) = (reach.bytes(), 0);
    let protected = protected.into_iter().map(|(_, version)| (version, quota, true));
    let ordinary = ordinary.into_iter().map(|it| (it, ordinary_budget(quota), now - it.time < RECENT));
    for (version, budget, is_reported) in protected.chain(ordinary) {
        progress.advance(0)?;
        let max_bytes = budget.checked_sub(charges + VERSION_CHARGE).map(|room| room.saturating_add(free));
        if max_bytes.map_or(Ok(false), |max| reach.add_within(&version.content, max, objects))? {
            charges += VERSION_CHARGE;
        } else {
            decision.removed.insert(version.number);
            decision.forced_out.extend(is_reported.then(|| version.clone()));
        }
    }
    decision.used = reach.bytes() + charges + VERSION_CHARGE;
    Ok(decision)
}

/// Ordinary versions leave an eighth of the quota for those to come, so that a full history is not rewritten
/// after every save.
fn ordinary_budget(quota: u64) -> u64 {
    quota - quota / 8
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    NewestOfSeries,
    Kept,
    Thinned,
}

/// What age alone says of each version. A series is the versions of one named save, or else of one kind.
fn by_age(versions: &[Arc<Version>], now: f64) -> Vec<Age> {
    let (mut counts, mut periods) = (HashMap::default(), HashSet::default());
    let judge = |version: &Arc<Version>| {
        let (what, age) = (version.about.what, now - version.time);
        let save = version.about.save.as_ref().filter(|_| what == VersionKind::Save);
        let series = (what.as_str(), save.map(SaveName::identity));
        let newer = *counts.entry(series.clone()).and_modify(|count| *count += 1).or_insert(0);
        let length = PERIODS.iter().find(|&&(below, _)| age < below).map_or(WEEK, |&(_, length)| length);
        let is_last_in_period = periods.insert((series, length as u64, (version.time / length) as u64));
        match newer {
            0 => Age::NewestOfSeries,
            _ if newer < NEWEST_KEPT || age < RECENT || is_last_in_period => Age::Kept,
            _ => Age::Thinned,
        }
    };
    versions.iter().map(judge).collect()
}

/// Finds each version that is the last to hold some entity, or the last before it lost over half its keys.
///
/// Such a version gets a cost: about what it and the newer ones cost on behalf of those entities' owner, taking
/// the lowest if it has several owners. The costliest go first, so that a player who fills the server's autosaves
/// with rubbish pushes out their own.
fn last_holders(
    versions: &[Arc<Version>],
    objects: &mut Objects,
    progress: &Progress,
) -> Result<Vec<Option<u64>>> {
    let (mut seen_pages, mut later_keys) = (HashSet::default(), HashMap::default());
    let mut costs = HashMap::<Option<PlayerId>, u64>::default();
    let mut found = Vec::new();
    for (place, version) in versions.iter().enumerate() {
        progress.advance(0)?;
        let mut owners = BTreeSet::new();
        let pages = unless_damaged(version.content.pages.items(objects))?.unwrap_or_default();
        for page in pages.into_iter().filter(|page| seen_pages.insert(*page)) {
            let members = unless_damaged(tree::read::<Vec<Member>>(&page, objects))?.unwrap_or_default();
            for Member { name, origin, owner, keys, size, .. } in members {
                let later = later_keys.insert((name, origin), keys);
                if place > 0 && later.is_none_or(|later| later < keys.div_ceil(2)) {
                    let charge = if owners.insert(owner.clone()) { VERSION_CHARGE } else { 0 };
                    *costs.entry(owner).or_default() += charge + size / SIZE_PER_BYTE;
                }
            }
        }
        found.push(owners.iter().map(|owner| costs[owner]).min());
    }
    Ok(found)
}
