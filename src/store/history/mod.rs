//! Every version that a folder has held. `docs/history-format.md` specifies the files.
//!
//! A version is a small file that refers to objects by their hashes, and the objects lie in packs. No file is
//! ever changed, and none is committed before all that it refers to is durable, so a power cut leaves at worst
//! some objects that nothing needs.
//!
//! Any number of sessions and processes may share a history. Those that change it take turns under a lock.
//! Reading takes none, and works on a read-only disk.

mod catalog;
mod objects;
mod origins;
mod pack;
mod read;
mod retention;
#[cfg(test)]
mod tests;
mod tree;
mod version;
mod write;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Write as _};
use std::sync::Arc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use self::catalog::Catalog;
use self::objects::{Batch, Objects};
pub use self::origins::Origin;
use self::retention::VERSION_CHARGE;
use self::tree::{Content, Member, Reachable, unless_damaged};
pub use self::version::{About, Version, VersionKind};
use self::write::Bodies;
use super::disk::{Disk, Lock};
use crate::document::access::World;
use crate::error::{Code, Error, Result, error};
use crate::formats::{self, Loaded, ReadOptions};
use crate::model::scene::Scene;
use crate::name::{Name, PlayerId};
use crate::progress::Progress;

const FOLDER: &str = ".keystage/history";
const LOCK: &str = ".keystage/history/lock";
const TEMPORARY: &str = ".keystage/history/new.tmp";

/// The seconds between one thinning and the next, while every quota has room.
const THINNING_INTERVAL: f64 = 3600.0;

/// A disk can spoil a pack without a trace. So a file is removed only if its version's packs were read this recently.
const MAX_CHECK_AGE: f64 = 60.0;

/// A BLAKE3 hash.
pub type Hash = [u8; 32];

fn hash(bytes: &[u8]) -> Hash {
    blake3::hash(bytes).into()
}

/// The hash of a file, for [`About::file`].
pub fn hash_file(pieces: &[Bytes]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    // BLAKE3 is faster on long inputs than on a save's short pieces.
    let mut gathered = BufWriter::with_capacity(256 << 10, &mut hasher);
    pieces.iter().try_for_each(|piece| gathered.write_all(piece)).expect("a hasher takes any bytes");
    drop(gathered);
    hasher.finalize().into()
}

/// Every call blocks on the disk, so make them from a worker.
pub struct History {
    disk: Arc<dyn Disk>,
    catalog: Catalog,
    objects: Objects,
    verified: Verified,
    last_thinning: Option<Thinning>,
    /// No pack that counts as checked was read before this time.
    checked_since: f64,
}

/// What is known to be on the disk intact.
#[derive(Default)]
struct Verified {
    /// [`Objects::generation`] when this was found. If that has changed, all of this must be checked again.
    generation: u64,
    bodies: Bodies,
    versions: BTreeSet<u64>,
}

struct Thinning {
    time: f64,
    last_number: u64,
    /// What each player's versions counted for afterwards.
    used: BTreeMap<Option<PlayerId>, u64>,
}

/// What a check of every version found.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Checked {
    /// How many versions load whole.
    pub intact: u64,
    /// The number of each version that cannot be loaded whole, ascending, and why.
    pub damaged: Vec<(u64, Error)>,
    /// The paths of damaged packs. The damage may lie where no version needs it.
    pub packs: Vec<String>,
}

impl History {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        let (catalog, objects) = (Catalog::new(disk.clone()), Objects::new(disk.clone()));
        let verified = Verified::default();
        Self { disk, catalog, objects, verified, last_thinning: None, checked_since: 0.0 }
    }

    /// Makes a scene a version, durably. `world` says where each of its entities lives, and whose it is.
    pub fn add(
        &mut self,
        about: About,
        scene: &Scene,
        world: Option<&World>,
        progress: &Progress,
    ) -> Result<Arc<Version>> {
        self.commit(about, scene, |bodies, batch| {
            Ok(Content { pages: write::store_scene(scene, world, bodies, batch, progress)?, original: None })
        })
    }

    /// Makes a file a version, whatever it holds. Any but a sound native save is also kept byte for byte.
    pub fn add_file(&mut self, about: About, bytes: Bytes, options: &ReadOptions) -> Result<Arc<Version>> {
        let (options, progress) = (ReadOptions { salvage: true, ..options.clone() }, Progress::default());
        let loaded = formats::open(bytes.clone(), &options, &progress).ok();
        let is_sound = formats::detect(&bytes).is_lossless && loaded.as_ref().is_some_and(|it| it.is_whole);
        let scene = loaded.map(|loaded| loaded.scene).unwrap_or_default();
        self.commit(about, &scene, |bodies, batch| {
            let pages = write::store_scene(&scene, None, bodies, batch, &progress)?;
            let original = (!is_sound).then(|| write::store_file(&bytes, batch)).transpose()?;
            Ok(Content { pages, original })
        })
    }

    fn commit(
        &mut self,
        about: About,
        scene: &Scene,
        store: impl FnOnce(&mut Bodies, &mut Batch) -> Result<Content>,
    ) -> Result<Arc<Version>> {
        let _lock = self.lock()?;
        let number = self.catalog.last_number().checked_add(1);
        let number = number.ok_or_else(|| error!(Limit, "{FOLDER} has run out of numbers"))?;
        // A failure drops these, since they may name objects that were never written.
        let mut bodies = std::mem::take(&mut self.verified().bodies);
        let mut batch = self.objects.batch();
        let content = store(&mut bodies, &mut batch)?;
        let added = batch.finish()?;
        self.verified.bodies = bodies;

        let time = self.disk.now();
        let (entities, keys) = (scene.len() as u64, scene.iter().map(|(_, it)| it.visible_key_count()).sum());
        let version = Version { number, time, about, entities, keys, added, content };
        let version = self.catalog.add(version)?;
        self.verified.versions.insert(number);
        Ok(version)
    }

    /// Whether a version that `matches` is durable and intact, so that the file it stands for may go.
    pub fn holds(&mut self, matches: impl Fn(&Version) -> bool) -> Result<bool> {
        let _lock = self.lock()?;
        let now = self.disk.now();
        if (now - self.checked_since).abs() > MAX_CHECK_AGE {
            self.objects.renew_checks();
            self.checked_since = now;
        }
        let found: Vec<_> = self.catalog.newest_first().filter(|version| matches(version)).cloned().collect();
        for version in found {
            if self.catalog.is_intact(&version) && self.has_objects_of(&version)? {
                // A server that was killed may have left it unflushed.
                return self.disk.flush_folder(FOLDER).map(|()| true);
            }
        }
        Ok(false)
    }

    fn has_objects_of(&mut self, version: &Version) -> Result<bool> {
        let is_intact = self.verified().versions.contains(&version.number)
            || Reachable::default().add_if_intact(&version.content, &mut self.objects)?;
        self.verified().versions.extend(is_intact.then_some(version.number));
        Ok(is_intact)
    }

    /// Up to `limit` of the versions that are `wanted` and hold `entity` if one is named, newest first.
    pub fn list(
        &mut self,
        mut wanted: impl FnMut(&Version) -> bool,
        entity: Option<&Name>,
        limit: usize,
    ) -> Result<Vec<Arc<Version>>> {
        self.refresh()?;
        let (mut found, mut pages) = (Vec::new(), HashMap::default());
        for version in self.catalog.newest_first().filter(|version| wanted(version)) {
            if found.len() == limit {
                break;
            }
            if entity.map_or(Ok(true), |name| has_entity(version, name, &mut pages, &mut self.objects))? {
                found.push(version.clone());
            }
        }
        Ok(found)
    }

    /// Why each version that the last [`Self::list`] had to leave out could not be read.
    pub fn unreadable(&self) -> impl Iterator<Item = Error> {
        self.catalog.unreadable().map(|(number, why)| why.clone().context(format_args!("version {number}")))
    }

    /// The highest number that any version has had.
    pub fn last_number(&mut self) -> Result<u64> {
        self.catalog.refresh().map(|()| self.catalog.last_number())
    }

    pub fn get(&mut self, number: u64) -> Result<Arc<Version>> {
        self.refresh()?;
        self.catalog.get(number)
    }

    /// Reads a version that [`Self::get`] or [`Self::list`] gave, as [`formats::open`] reads a file.
    pub fn load(&mut self, version: &Version, options: &ReadOptions, progress: &Progress) -> Result<Loaded> {
        let loaded = self.original(version, options.limits.max_memory).and_then(|original| match original {
            Some(file) => formats::open(file, options, progress),
            None => read::scene(&version.content.pages, &mut self.objects, options, progress)
                .map(|loaded| loaded.ignoring(&options.motion, "a scene of Keystage's")),
        });
        // What looks like damage may be another server's thinning, and then the version is gone.
        if loaded.as_ref().is_err_and(|fault| fault.code == Code::Damaged) {
            self.get(version.number)?;
        }
        loaded.map_err(|e| e.context(format_args!("version {}", version.number)))
    }

    /// The file that a version was made from, if [`Self::add_file`] kept it byte for byte.
    pub fn original(&mut self, version: &Version, max_bytes: u64) -> Result<Option<Bytes>> {
        let chunks = version.content.original.as_ref();
        chunks.map(|chunks| read::file(chunks, &mut self.objects, max_bytes)).transpose()
    }

    /// Removes the versions that `matches`, and erases all that no other version needs. Gives how many.
    pub fn purge(&mut self, matches: impl Fn(&Version) -> bool) -> Result<usize> {
        let _lock = self.lock()?;
        let removed = self.catalog.newest_first().filter(|it| matches(it)).map(|it| it.number).collect();
        self.remove(&removed, &Progress::default()).map(|()| removed.len())
    }

    /// Thins out old versions and keeps each player's within `quota`, if it is time to.
    ///
    /// Gives the recent or protected versions that the quota forced out. `progress` only cancels it.
    pub fn thin(&mut self, quota: u64, progress: &Progress) -> Result<Vec<Arc<Version>>> {
        let time = self.disk.now();
        let is_due = self.catalog.refresh().is_ok() && self.is_thinning_due(time, quota);
        // A folder that cannot be listed or locked is no fault to a session that only reads. One that adds a
        // version hears of it then.
        let Some(Ok(_lock)) = is_due.then(|| self.lock()) else { return Ok(Vec::new()) };
        // After a failure too, the next attempt waits for its time.
        let last_number = self.catalog.last_number();
        if self.last_thinning.replace(Thinning { time, last_number, used: BTreeMap::new() }).is_some() {
            self.objects.forget_checks();
        }
        let mut by_player = BTreeMap::<_, Vec<_>>::new();
        for version in self.catalog.newest_first() {
            by_player.entry(version.about.player.clone()).or_default().push(version.clone());
        }
        let (mut removed, mut forced_out, mut used) = (BTreeSet::new(), Vec::new(), BTreeMap::new());
        for (player, versions) in by_player {
            let decision = retention::decide(&versions, time, quota, &mut self.objects, progress)?;
            removed.extend(decision.removed);
            forced_out.extend(decision.forced_out);
            used.insert(player, decision.used);
        }
        let last_number = self.catalog.last_number();
        if !removed.is_empty() {
            self.remove(&removed, progress)?;
        } else if self.objects.needs_repacking() {
            self.disk.flush_folder(FOLDER)?;
            self.objects.sweep(|_| true, progress)?;
        }
        self.last_thinning = Some(Thinning { time, last_number, used });
        Ok(forced_out)
    }

    /// Merges small packs if there are many. Once `progress` is cancelled, this writes one pack at most.
    pub fn merge_small_packs(&mut self, progress: &Progress) -> Result<()> {
        if !self.objects.has_many_small_packs() {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.disk.flush_folder(FOLDER)?;
        self.objects.sweep(|_| true, progress)
    }

    fn is_thinning_due(&self, now: f64, quota: u64) -> bool {
        let Some(last) = &self.last_thinning else { return self.catalog.last_number() > 0 };
        let mut used = last.used.clone();
        let mut new = self.catalog.newest_first().take_while(|version| version.number > last.last_number);
        let passes_quota = |version: &Arc<Version>| {
            let used = used.entry(version.about.player.clone()).or_default();
            *used = used.saturating_add(version.added).saturating_add(VERSION_CHARGE);
            *used > quota
        };
        (now - last.time).abs() >= THINNING_INTERVAL || new.any(passes_quota)
    }

    /// Refuses as [`Self::purge`] would if part of the history cannot be read, and changes nothing.
    pub fn check_purge(&mut self) -> Result<()> {
        self.refresh().and_then(|()| self.require_readable())
    }

    fn require_readable(&self) -> Result<()> {
        // There is no telling what a file needs if it is from a newer release, or the disk will not read it.
        let versions = self.unreadable().filter(|fault| fault.code != Code::Damaged);
        if let Some(fault) = versions.chain(self.objects.unreadable().cloned()).next() {
            return Err(fault.context("no version is removed while part of the history cannot be read"));
        }
        Ok(())
    }

    /// The history must be locked.
    fn remove(&mut self, numbers: &BTreeSet<u64>, progress: &Progress) -> Result<()> {
        self.require_readable()?;
        self.catalog.remove(numbers)?;
        let mut live = Reachable::default();
        for version in self.catalog.newest_first() {
            progress.advance(0)?;
            live.add(&version.content, &mut self.objects)?;
        }
        let live: HashSet<_> = live.hashes().collect();
        self.objects.sweep(|hash| live.contains(hash), progress)
    }

    /// Checks every byte of the history, and changes nothing. Progress is counted in versions.
    pub fn verify(disk: Arc<dyn Disk>, progress: &Progress) -> Result<Checked> {
        let mut history = Self::new(disk);
        history.refresh()?;
        let packs = history.objects.check_all()?;
        let mut damaged: Vec<_> = history.catalog.unreadable().map(|(it, why)| (it, why.clone())).collect();
        let (mut intact, mut reach) = (0, Reachable::default());
        let Self { catalog, objects, .. } = &mut history;
        progress.begin(catalog.newest_first().count() as u64);
        for version in catalog.newest_first() {
            if reach.add_if_intact(&version.content, objects)? {
                intact += 1;
            } else {
                damaged.push((version.number, error!(Damaged, "some of its data is damaged or missing")));
            }
            progress.advance(1)?;
        }
        damaged.sort_by_key(|&(number, _)| number);
        Ok(Checked { intact, damaged, packs })
    }

    /// The versions are listed first, so that the packs of every listed version are seen.
    fn refresh(&mut self) -> Result<()> {
        self.catalog.refresh()?;
        self.objects.refresh()
    }

    /// Waits until nobody else is changing the history, and catches up with what they did.
    fn lock(&mut self) -> Result<Lock> {
        self.disk.make_folders(FOLDER)?;
        let lock = self.disk.wait_for_lock(LOCK)?;
        self.disk.remove(TEMPORARY)?;
        self.refresh().map(|()| lock)
    }

    fn verified(&mut self) -> &mut Verified {
        let generation = self.objects.generation();
        if self.verified.generation != generation {
            self.verified = Verified { generation, ..Verified::default() };
        }
        &mut self.verified
    }
}

/// `pages` remembers the answer for each page, since versions share most of theirs.
fn has_entity(
    version: &Version,
    name: &Name,
    pages: &mut HashMap<Hash, bool>,
    objects: &mut Objects,
) -> Result<bool> {
    for page in unless_damaged(version.content.pages.items(objects))?.unwrap_or_default() {
        let has_it = match pages.entry(page) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let members = unless_damaged(tree::read::<Vec<Member>>(&page, objects))?.unwrap_or_default();
                *new.insert(members.iter().any(|member| member.name == *name))
            }
        };
        if has_it {
            return Ok(true);
        }
    }
    Ok(false)
}
