//! The folder that takes peers' files, and the room in it.
//!
//! An incoming file is put together in a part file, under `.keystage/incoming`. That is named after the path that the
//! file will have, so a later attempt finds it, and no other sender's does.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::FileName;
use super::name::{key, spell};
use super::plan::Origin;
use crate::error::{Result, ensure, error};
use crate::name::PlayerId;
use crate::store::disk::{self, Disk, Kind, Lock, join, lineage, split};
use crate::store::save_dir::{check_no_save, is_reserved};

/// Holds a folder of part files for each inbox.
const INCOMING: &str = ".keystage/incoming";
const LOCK: &str = "lock";

/// Even an empty file or folder takes room, so an inbox holds one for each so many bytes of its `max_bytes`.
const BYTES_PER_ENTRY: u64 = 4096;
const MIN_ENTRIES: u64 = 1024;
/// They are counted for each incoming file, and this bounds that work.
const MAX_ENTRIES: u64 = 65_536;
const MAX_PLAYER_ENTRIES: u64 = MAX_ENTRIES / 4;

#[derive(Clone)]
pub struct Inbox {
    disk: Arc<dyn Disk>,
    pub folder: FileName,
    max_bytes: u64,
    /// What one player's files may fill.
    player_quota: u64,
    claims: Claims,
}

/// The room that one session's transfers have been promised, by the path of each part file less its extension.
///
/// One worker must do all of a session's receiving, so that nothing changes while room is counted.
#[derive(Clone, Default)]
pub struct Claims(Arc<Mutex<BTreeMap<String, Weak<Promise>>>>);

struct Promise {
    bytes: AtomicU64,
    entries: u64,
    /// Keeps other sessions out of the inbox. This session's transfers share it.
    lock: Arc<Lock>,
}

/// The place and the room for one incoming file, which are held until this is dropped.
pub(super) struct Claim {
    inbox: Inbox,
    promise: Arc<Promise>,
    stem: String,
    /// The sender's own folder, unless that is the server.
    player_folder: Option<String>,
    /// Where the file will be, and any earlier copy is.
    pub path: String,
    pub part: String,
    pub set_aside: String,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    bytes: u64,
    entries: u64,
}

impl Usage {
    fn plus(self, bytes: u64, entries: u64) -> Self {
        Self { bytes: self.bytes.saturating_add(bytes), entries: self.entries + entries }
    }

    fn is_within(self, most: Self) -> bool {
        self.bytes <= most.bytes && self.entries <= most.entries
    }
}

/// Whether a folder has ever been an inbox.
pub fn is_inbox(disk: &dyn Disk, folder: &str) -> Result<bool> {
    Ok(disk.stat(&parts_folder(folder))?.is_some())
}

fn parts_folder(inbox: &str) -> String {
    join(INCOMING, &key(inbox))
}

impl Claims {
    fn live(&self) -> MutexGuard<'_, BTreeMap<String, Weak<Promise>>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, promise| promise.strong_count() > 0);
        all
    }

    /// Those whose part files are in this folder.
    fn within(&self, parts: &str) -> BTreeMap<String, Arc<Promise>> {
        let all = self.live();
        let within = all.iter().filter(|(stem, _)| split(stem).0 == parts);
        within.filter_map(|(stem, promise)| Some((stem.clone(), promise.upgrade()?))).collect()
    }
}

impl Inbox {
    pub fn new(disk: Arc<dyn Disk>, folder: FileName, max_bytes: u64, claims: Claims) -> Result<Self> {
        ensure!(!is_reserved(&format!("{folder}/")), BadName, "{folder} is kept for automatic saves");
        Ok(Self { disk, folder, max_bytes, player_quota: u64::MAX, claims })
    }

    pub fn with_player_quota(self, player_quota: u64) -> Self {
        Self { player_quota, ..self }
    }

    pub(super) fn disk(&self) -> &Arc<dyn Disk> {
        &self.disk
    }

    /// Makes the folder for part files, by which [`is_inbox`] knows an inbox.
    pub fn establish(&self) -> Result<()> {
        if is_inbox(&*self.disk, self.folder.as_str())? {
            return Ok(());
        }
        self.disk.make_folders(&parts_folder(self.folder.as_str()))
    }

    /// Finds a file's place, and as yet no room. Each player's files go in a folder of their own, so that none can
    /// replace another's, or tell by what is spared what another has sent.
    pub(super) fn claim(&self, sender: &PlayerId, name: &FileName) -> Result<Claim> {
        let folder = self.folder.as_str();
        let player_folder = sender.unless_host().map(|it| join(folder, FileName::of_player(&it).as_str()));
        let path = spell(&*self.disk, &join(player_folder.as_deref().unwrap_or(folder), name.as_str()))?;
        self.check_place(&path)?;
        self.establish()?;
        let parts = parts_folder(folder);
        let shared = self.claims.within(&parts).into_values().next().map(|other| other.lock.clone());
        let lock = match shared {
            Some(lock) => lock,
            None => (self.disk.try_lock(&join(&parts, LOCK))?.map(Arc::new))
                .ok_or_else(|| error!(Busy, "another session is taking files into {}", self.folder))?,
        };
        let (stem, entries) = (join(&parts, &key(&path)), lineage(&path).count() as u64);
        let promise = Arc::new(Promise { bytes: AtomicU64::new(0), entries, lock });
        self.claims.live().insert(stem.clone(), Arc::downgrade(&promise));
        let (part, set_aside) = (format!("{stem}.part"), format!("{stem}.old"));
        Ok(Claim { inbox: self.clone(), promise, stem, player_folder, path, part, set_aside })
    }

    fn check_place(&self, path: &str) -> Result<()> {
        for place in lineage(path) {
            match self.disk.stat(place)?.map(|stat| stat.kind) {
                Some(Kind::Special) => return Err(disk::special(place)),
                Some(Kind::Folder) if place == path => return Err(error!(Exists, "{place} is a folder")),
                Some(Kind::File) if place != path => return Err(error!(Exists, "{place} is not a folder")),
                _ => {}
            }
        }
        check_no_save(&*self.disk, path)
    }

    fn room(&self) -> Usage {
        let entries = (self.max_bytes / BYTES_PER_ENTRY).clamp(MIN_ENTRIES, MAX_ENTRIES);
        Usage { bytes: self.max_bytes, entries }
    }

    /// What a folder holds, apart from one file. Counting stops once it is too much for the inbox.
    fn usage_without(&self, folder: &str, excluded: &str) -> Result<Usage> {
        let (mut usage, excluded) = (Usage::default(), key(excluded));
        let (mut folders, mut has_excluded) = (vec![spell(&*self.disk, folder)?], false);
        while let Some(folder) = folders.pop().filter(|_| usage.is_within(self.room())) {
            for path in self.disk.list(&folder)?.iter().map(|name| join(&folder, name)) {
                match self.disk.stat(&path)? {
                    Some(stat) if stat.kind == Kind::Folder => {
                        usage = usage.plus(0, 1);
                        folders.push(path);
                    }
                    Some(_) if !has_excluded && key(&path) == excluded => has_excluded = true,
                    stat => usage = usage.plus(stat.map_or(0, |stat| stat.bytes), 1),
                }
            }
        }
        Ok(usage)
    }
}

impl Claim {
    pub fn path_of(&self, origin: Origin) -> Option<&str> {
        match origin {
            Origin::Sender => None,
            Origin::Earlier => Some(&self.path),
            Origin::InPlace | Origin::Part => Some(&self.part),
            Origin::SetAside => Some(&self.set_aside),
        }
    }

    /// Makes room for this claim's two files to hold so many bytes. The leftovers of other transfers give way, oldest
    /// first.
    ///
    /// One older version of the file does not count: the earlier copy, or else the part that is set aside.
    pub fn reserve(&self, part: u64, set_aside: u64) -> Result<()> {
        let Self { inbox, stem, .. } = self;
        let (disk, parts, both) = (&inbox.disk, split(stem).0, part.saturating_add(set_aside));
        let bytes = if disk.stat(&self.path)?.is_some() { both } else { part.max(set_aside) };
        self.check_quota(bytes)?;
        let promises = inbox.claims.within(parts);
        let mut usage = inbox.usage_without(inbox.folder.as_str(), &self.path)?;
        for (other, promise) in &promises {
            usage =
                usage.plus(if other == stem { bytes } else { promise.bytes.load(Relaxed) }, promise.entries);
        }
        let (Usage { bytes: max_bytes, entries }, folder) = (inbox.room(), &inbox.folder);
        ensure!(usage.bytes <= max_bytes, Limit, "its {bytes} bytes do not fit in {folder} within max_bytes");
        ensure!(
            usage.entries <= entries,
            Limit,
            "{folder} would pass the {entries} files and folders that max_bytes allows"
        );
        let mut leftovers = Vec::new();
        for path in disk.list(parts)?.iter().filter(|name| *name != LOCK).map(|name| join(parts, name)) {
            if !path.rsplit_once('.').is_some_and(|(stem, _)| promises.contains_key(stem)) {
                leftovers.extend(disk.stat(&path)?.map(|stat| (stat, path)));
            }
        }
        leftovers.sort_by(|a, b| b.0.modified.total_cmp(&a.0.modified));
        for (stat, path) in leftovers {
            match usage.plus(stat.bytes, 1) {
                more if more.is_within(inbox.room()) => usage = more,
                _ => disk.remove(&path)?,
            }
        }
        self.promise.bytes.store(both, Relaxed);
        Ok(())
    }

    /// Keeps one player from taking the room that all of them share.
    fn check_quota(&self, bytes: u64) -> Result<()> {
        let Some(folder) = &self.player_folder else { return Ok(()) };
        let usage = self.inbox.usage_without(folder, &self.path)?.plus(bytes, self.promise.entries);
        let fits = usage.bytes <= self.inbox.player_quota;
        ensure!(fits, Quota, "its {bytes} bytes do not fit in {folder} within player_quota");
        ensure!(
            usage.entries <= MAX_PLAYER_ENTRIES,
            Quota,
            "{folder} would have more than {MAX_PLAYER_ENTRIES} files and folders"
        );
        Ok(())
    }

    /// Gives the part file its name, in one step.
    pub fn commit(&self) -> Result<()> {
        let (disk, folder) = (&self.inbox.disk, split(&self.path).0);
        self.inbox.check_place(&self.path)?;
        disk.make_folders(folder)?;
        disk.rename(&self.part, &self.path)?;
        disk.flush_folder(folder)
    }

    /// Removes what a later attempt would have resumed from. What will not go is a leftover like any other.
    pub fn clear(&self) {
        [&self.part, &self.set_aside].into_iter().for_each(|path| _ = self.inbox.disk.remove(path));
    }
}
