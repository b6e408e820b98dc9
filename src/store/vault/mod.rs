//! The saves in one folder: their files, owners and quotas.
//!
//! A vault remembers nothing between calls, so any number of sessions and processes may share a folder.
//! Those that change it take turns under a lock. Reading takes none, and works on a read-only disk.

mod find;
mod ledger;
mod quota;
mod rotation;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use self::find::{Entry, entries, first_file, locate, resolve};
use self::ledger::Ledger;
use super::disk::{self, Disk, Kind, Lock, lineage, split, total_len};
use super::format::Format;
use super::save_name::{EXTENSIONS, SaveName, strip_extension};
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::wire;

/// No [`SaveName`] starts with a dot, so none reaches these.
const OWN_FOLDER: &str = ".keystage";
const LOCK: &str = ".keystage/saves.lock";
const TEMPORARY: &str = ".keystage/save.tmp";

/// Another session's turn is waited for in pauses of this length, for a minute in all.
const LOCK_PAUSE: Duration = Duration::from_millis(5);
const LOCK_TRIES: u32 = 12_000;

/// Every call blocks on the disk, so make them from a worker.
pub struct Vault {
    disk: Arc<dyn Disk>,
    /// Queues this session's own workers, so that only one of them polls for the disk's lock.
    writers: Mutex<()>,
}

/// Who is writing or deleting.
#[derive(Clone, Debug, PartialEq)]
pub struct Saver {
    pub player: PlayerId,
    /// May overwrite and delete any save. Overwriting one makes it theirs.
    pub privileged: bool,
    /// The bytes that their saves may fill. Each file and each folder counts for at least 4,096.
    pub quota: Option<u64>,
}

/// A file that was written or deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    /// Relative to `dir`.
    #[serde(deserialize_with = "wire::text")]
    pub path: String,
    pub bytes: u64,
}

/// A file that was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    #[serde(deserialize_with = "wire::text")]
    pub path: String,
    #[serde(deserialize_with = "wire::blob")]
    pub bytes: Bytes,
    pub owner: Option<PlayerId>,
}

/// A save or a folder in a listing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    /// What to ask for to get this very one: folders included, and the extension only if it is needed.
    #[serde(deserialize_with = "wire::text")]
    pub name: String,
    #[serde(deserialize_with = "wire::text")]
    pub path: String,
    pub is_folder: bool,
    pub bytes: u64,
    /// Seconds since 1970.
    pub modified: f64,
    pub owner: Option<PlayerId>,
}

/// What a folder holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub entries: Vec<Listed>,
    /// The files and folders that are left out because no name reaches them, and why.
    pub warnings: Vec<String>,
}

impl Vault {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, writers: Mutex::new(()) }
    }

    /// Writes a save durably, under the format's extension. A failure leaves the earlier file whole.
    pub fn write(
        &self,
        name: &SaveName,
        format: Format,
        pieces: &[Bytes],
        saver: &Saver,
        overwrite: bool,
    ) -> Result<Saved> {
        let _turn = self.take_turn()?;
        let mut ledger = Ledger::load(&*self.disk)?;
        let path = self.admit(&ledger, name, format, total_len(pieces), saver, overwrite)?;
        self.put(&mut ledger, path, Some(&saver.player), pieces)
    }

    /// Refuses what [`Self::write`] would refuse at any size, and changes nothing.
    pub fn check_write(&self, name: &SaveName, format: Format, saver: &Saver, overwrite: bool) -> Result<()> {
        self.admit(&Ledger::load(&*self.disk)?, name, format, 0, saver, overwrite).map(drop)
    }

    /// Reads the first there is of `name`, `name.dat` and `name.txt`.
    ///
    /// An extension in `name` says which to try first, since [`Self::write`] may have put another in its place.
    pub fn read(&self, name: &SaveName, max_memory: u64) -> Result<Stored> {
        let name = &resolve(&*self.disk, name)?;
        let paths = [&[name.to_string()][..], &with_extensions(name)].concat();
        let (path, _) = first_file(&*self.disk, name, &paths)?;
        let name_limit = |e: Error| if e.code == Code::Limit { e.context("max_memory") } else { e };
        let bytes = self.disk.read(&path, max_memory).map_err(name_limit)?;
        let owner = Ledger::load(&*self.disk)?.owner(&path).cloned();
        Ok(Stored { path, bytes, owner })
    }

    /// The folders and then the saves in a folder, each ascending by name. A missing folder is empty.
    pub fn list(&self, folder: Option<&SaveName>) -> Result<Listing> {
        let (entries, warnings) = entries(&*self.disk, folder)?;
        let ledger = Ledger::load(&*self.disk)?;
        let mut listing = Vec::new();
        for Entry { name, path, stat } in entries {
            let (name, owner) = (name.to_string(), ledger.owner(&path).cloned());
            let is_folder = stat.kind == Kind::Folder;
            let bytes = if is_folder { 0 } else { stat.bytes };
            listing.push(Listed { name, path, is_folder, bytes, modified: stat.modified, owner });
        }
        shorten_names(&mut listing);
        listing.sort_by(|a, b| (!a.is_folder, &a.name).cmp(&(!b.is_folder, &b.name)));
        Ok(Listing { entries: listing, warnings })
    }

    /// Deletes the file that `name` gives with its extension, or else the first of `name.dat` and
    /// `name.txt`, along with any folders that this leaves empty.
    pub fn delete(&self, name: &SaveName, saver: &Saver) -> Result<Saved> {
        let _turn = self.take_turn()?;
        let name = &resolve(&*self.disk, name)?;
        let is_exact = strip_extension(name.as_str()).is_some();
        let paths = if is_exact { vec![name.to_string()] } else { with_extensions(name).into() };
        let mut ledger = Ledger::load(&*self.disk)?;
        let (path, bytes) = first_file(&*self.disk, name, &paths)?;
        check_owner(&ledger, &path, saver, "delete")?;
        self.disk.remove(&path)?;
        self.disk.flush_folder(split(&path).0)?;
        self.remove_empty_folders(split(&path).0);
        ledger.tidy();
        Ok(Saved { path, bytes })
    }

    /// The path that a save would have, if it may be written.
    fn admit(
        &self,
        ledger: &Ledger,
        name: &SaveName,
        format: Format,
        bytes: u64,
        saver: &Saver,
        overwrite: bool,
    ) -> Result<String> {
        let place = locate(&*self.disk, &resolve(&*self.disk, name)?.file(format))?;
        let path = &place.path;
        ensure!(!rotation::is_reserved(path), Denied, "{path} is in a folder kept for automatic saves");
        match place.kind() {
            Some(Kind::File) => {
                check_owner(ledger, path, saver, "overwrite")?;
                ensure!(overwrite, Exists, "{path} exists already");
            }
            Some(Kind::Folder) => return Err(error!(Exists, "{path} is a folder")),
            Some(Kind::Special) => return Err(disk::special(path)),
            None => {}
        }
        if let Some(quota) = saver.quota {
            quota::check(ledger, &saver.player, path, bytes, quota)?;
        }
        Ok(place.path)
    }

    /// Puts a file in place, during the caller's turn.
    fn put(
        &self,
        ledger: &mut Ledger,
        path: String,
        owner: Option<&PlayerId>,
        pieces: &[Bytes],
    ) -> Result<Saved> {
        let folder = split(&path).0;
        let outcome = self.disk.stage(TEMPORARY, pieces).and_then(|staged| {
            let replace = || {
                let outcome = self.disk.make_folders(folder).and_then(|()| staged.commit(&path));
                outcome.inspect_err(|_| self.remove_empty_folders(folder))
            };
            match owner {
                Some(owner) => ledger.hand_over(&path, owner, pieces, replace),
                None => replace(),
            }
        });
        outcome.map_err(|e| e.context(format_args!("saving {path}")))?;
        Ok(Saved { path, bytes: total_len(pieces) })
    }

    /// An empty folder would count towards nobody's quota. The disk refuses to remove any other.
    fn remove_empty_folders(&self, folder: &str) {
        let is_folder = |path| matches!(self.disk.stat(path), Ok(Some(stat)) if stat.kind == Kind::Folder);
        _ = lineage(folder).filter(|path| is_folder(path)).try_for_each(|path| self.disk.remove(path));
    }

    /// Waits until nobody else is changing the folder. Any temporary file is then a crashed run's.
    fn take_turn(&self) -> Result<(Lock, MutexGuard<'_, ()>)> {
        let ours = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        self.disk.make_folders(OWN_FOLDER)?;
        for _ in 0..LOCK_TRIES {
            if let Some(lock) = self.disk.try_lock(LOCK)? {
                self.disk.remove(TEMPORARY)?;
                return Ok((lock, ours));
            }
            std::thread::sleep(LOCK_PAUSE);
        }
        Err(error!(Busy, "another session has been writing to the folder for saves for a minute"))
    }
}

fn with_extensions(name: &SaveName) -> [String; 2] {
    EXTENSIONS.map(|extension| [name.stem(), extension].concat())
}

fn check_owner(ledger: &Ledger, path: &str, saver: &Saver, verb: &str) -> Result<()> {
    let player = &saver.player;
    match ledger.owner(path) {
        owner if saver.privileged || owner == Some(player) => Ok(()),
        Some(owner) => Err(error!(Denied, "{player} may not {verb} {path}, which belongs to {owner}")),
        None => Err(error!(Denied, "{player} may not {verb} {path}, which belongs to the server")),
    }
}

/// Drops each extension that is not needed. Names come ascending, so `.dat` is met first, as in a read.
fn shorten_names(listing: &mut [Listed]) {
    let mut taken = std::collections::BTreeSet::new();
    for Listed { name, .. } in listing {
        let stem = strip_extension(name).filter(|stem| strip_extension(stem).is_none());
        if let Some(stem) = stem.map(str::to_owned).filter(|stem| taken.insert(stem.clone())) {
            *name = stem;
        }
    }
}
