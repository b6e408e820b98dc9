//! The saves in one folder: their files, owners, quotas and versions.
//!
//! Every call asks the disk about the saves afresh, so any number of sessions and processes may share a folder.
//! Those that change it take turns under a lock. Reading takes none, and works on a read-only disk.

mod authors;
mod copies;
mod entity_set;
mod file_hashes;
mod find;
mod hiding;
mod listing;
mod pair;
mod quota;
mod record;
mod registry;
mod rotation;
mod runs;
#[cfg(test)]
mod tests;
mod transfers;
mod version_access;
mod versions;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use self::authors::EventAuthors;
pub use self::entity_set::EntitySet;
use self::file_hashes::FileHashes;
use self::find::{locate, resolve};
pub use self::hiding::{HidingNote, HidingNotes};
pub use self::listing::{Listed, Listing};
use self::pair::SaveFile;
use self::record::ContentHash;
pub use self::record::{Opener, Provenance, SaveRecord, Share};
use self::registry::{LastRead, Registry};
pub(super) use self::rotation::is_reserved;
pub(super) use self::transfers::check_no_save;
use self::versions::Notice;
use super::disk::{self, Disk, Kind, Lock, inside_folder, join, lineage, split, total_len};
use super::history::History;
use super::save_name::{EXTENSIONS, SaveName, strip_extension};
use crate::error::{Code, Error, Result, ensure, error};
use crate::formats::{Format, is_model};
use crate::name::PlayerId;
use crate::progress::Progress;
use crate::wire;

/// No [`SaveName`] starts with a dot, so none reaches these.
const OWN_FOLDER: &str = ".keystage";
const LOCK: &str = ".keystage/saves.lock";
const TEMPORARY: &str = ".keystage/save.tmp";

/// Every call blocks on the disk, so make them from a worker.
pub struct SaveDir {
    disk: Arc<dyn Disk>,
    /// Queues this session's own workers, so that only one of them polls for the disk's lock.
    writers: Mutex<()>,
    history: Mutex<History>,
    file_hashes: FileHashes,
    last_registry: LastRead,
    /// Whether there may be new versions or notices since [`Self::take_needs_thinning`] last said so.
    needs_thinning: AtomicBool,
    /// Whether this session has made a version.
    has_added: AtomicBool,
    notices: Mutex<Vec<Notice>>,
    /// Cancels thinning and the archiving of old runs, which no player waits for.
    maintenance: Progress,
}

/// Who is writing or deleting.
#[derive(Clone, Debug, PartialEq)]
pub struct Saver {
    pub player: PlayerId,
    /// May overwrite, share and delete any save. Overwriting one that is not shared with them makes it theirs.
    pub privileged: bool,
    /// The bytes that their saves may fill. Each file and each folder counts for at least 4,096.
    pub quota: Option<u64>,
}

/// A file that was written or deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Saved {
    /// Relative to `dir`.
    #[serde(deserialize_with = "wire::text")]
    pub path: String,
    /// The file's size.
    pub bytes: u64,
}

/// A file that was read.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub path: String,
    pub bytes: Bytes,
    pub owner: Option<PlayerId>,
    pub provenance: Provenance,
}

/// Where a save that may be written would go.
struct WritePlan {
    path: String,
    /// The name's file in the other format, if that is to have the same owner.
    other: Option<String>,
    /// With its owner and shares.
    record: SaveRecord,
}

impl SaveDir {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        let (writers, file_hashes, last_registry, has_added, notices, maintenance) = Default::default();
        // No thinning has followed the versions that the last session made as it closed.
        let needs_thinning = AtomicBool::new(true);
        let history = Mutex::new(History::new(disk.clone()));
        Self {
            disk,
            writers,
            history,
            file_hashes,
            last_registry,
            needs_thinning,
            has_added,
            notices,
            maintenance,
        }
    }

    /// Writes a save durably, under the format's extension. A failure leaves the earlier file whole.
    ///
    /// The earlier file is in the history first. Follow this with [`Self::add_version`] for the new one.
    pub fn write(
        &self,
        name: &SaveName,
        format: Format,
        (pieces, provenance): (&[Bytes], Provenance),
        saver: &Saver,
        overwrite: bool,
    ) -> Result<Saved> {
        let _lock = self.lock()?;
        let mut registry = self.registry()?;
        let mut plan = self.plan_write(&registry, name, format, total_len(pieces), saver, overwrite)?;
        plan.record.provenance = provenance;
        if matches!(format, Format::Glb | Format::Gltf) && self.disk.stat(&plan.path)?.is_some() {
            ensure!(
                !is_model(self.disk.read(&plan.path, u64::MAX)?),
                Exists,
                "{} has meshes, which an export would lose; choose another name, or delete it first",
                plan.path
            );
        }
        self.archive(&registry, &plan.path)?;
        self.put(&mut registry, plan, pieces)
    }

    /// Refuses what [`Self::write`] would refuse at any size, and changes nothing. Gives the owner and the shares
    /// that the save would have.
    pub fn check_write(
        &self,
        name: &SaveName,
        format: Format,
        saver: &Saver,
        overwrite: bool,
    ) -> Result<SaveRecord> {
        Ok(self.plan_write(&self.registry()?, name, format, 0, saver, overwrite)?.record)
    }

    /// Reads the file that has exactly this name, or else the newer of `name.dat` and `name.txt`.
    pub fn read(&self, name: &SaveName, opener: &Opener, max_memory: u64) -> Result<Stored> {
        self.check_folder(split(name.as_str()).0, &opener.player, opener.privileged)?;
        let (name, player) = (&resolve(&*self.disk, name)?, &opener.player);
        let check = |path: &str, record: &SaveRecord| {
            let opens = record.opens_for(opener);
            ensure!(opens, Denied, "{path} holds hidden work, and is not shared with {player}");
            Ok(())
        };
        let SaveFile { path, mut record, .. } =
            pair::find_to_read(&*self.disk, &self.registry()?, name, player)?;
        check(&path, &record)?;
        let name_limit = |e: Error| if e.code == Code::Limit { e.context("max_memory") } else { e };
        let bytes = self.disk.read(&path, max_memory).map_err(name_limit)?;
        let content = Some(ContentHash::of(std::slice::from_ref(&bytes)));
        if record.content != content {
            // Another session may have replaced the file meanwhile.
            record = self.registry()?.record(&path);
            check(&path, &record)?;
        }
        if record.content.is_some() && record.content != content {
            // It was changed by hand, so anyone may have written what it holds.
            record.provenance.authors = EventAuthors::Unknown;
        }
        record.provenance.identity = record.identity();
        Ok(Stored { path, bytes, owner: record.owner(), provenance: record.provenance })
    }

    /// Reads the file at `relative` from the folder of the one at `path`, as [`Self::read`] would by its full name.
    pub fn read_beside(&self, path: &str, relative: &str, opener: &Opener, max_memory: u64) -> Result<Bytes> {
        let name = SaveName::parse(&join(split(path).0, inside_folder(relative)?))?;
        let Stored { path, bytes, .. } =
            self.read(&name, opener, max_memory).map_err(|why| match why.code {
                Code::NotFound => error!(NotFound, "there is no file {name}"),
                _ => why,
            })?;
        let is_that_file = SaveName::parse(&path)?.canonical() == name.canonical();
        ensure!(is_that_file, NotFound, "there is no file {name}");
        Ok(bytes)
    }

    /// Whether the file that a [`Saved`] names is still there, with this provenance.
    pub fn holds(&self, path: &str, provenance: &Provenance) -> bool {
        let is_as_recorded = |registry: Registry| registry.record(path).provenance == *provenance;
        matches!(self.disk.stat(path), Ok(Some(_))) && self.registry().is_ok_and(is_as_recorded)
    }

    /// Says what a player, or [`PlayerId::EVERYONE`], may do with both files of a save.
    pub fn share(&self, name: &SaveName, saver: &Saver, player: &PlayerId, share: Share) -> Result<Saved> {
        self.check_folder(split(name.as_str()).0, &saver.player, saver.privileged)?;
        let _lock = self.lock()?;
        let mut registry = self.registry()?;
        let mut files = pair::find(&*self.disk, &registry, &resolve(&*self.disk, name)?, &saver.player)?;
        let SaveFile { path, stat, record } = &files[0];
        record.require_ownership(path, saver, "share")?;
        let (saved, owner) = (Saved { path: path.clone(), bytes: stat.bytes }, record.owner.clone());
        files.retain(|file| file.record.owner == owner);
        let last_version = self.history().last_number()?;
        files.iter_mut().try_for_each(|file| file.record.share(player, share, last_version))?;
        registry.update(files.into_iter().map(|file| (file.path, file.record))).map(|()| saved)
    }

    /// Deletes the file that `name` gives with its extension, or else both of the save's, along with any folders
    /// that this leaves empty. Gives the one that [`Self::read`] would have read.
    pub fn delete(&self, name: &SaveName, saver: &Saver) -> Result<Saved> {
        self.check_folder(split(name.as_str()).0, &saver.player, saver.privileged)?;
        let _lock = self.lock()?;
        let name = &resolve(&*self.disk, name)?;
        let mut registry = self.registry()?;
        let mut files = pair::find(&*self.disk, &registry, name, &saver.player)?;
        let (file, has_extension) = (files.remove(0), strip_extension(name.as_str()).is_some());
        ensure!(!has_extension || file.is_called(name), NotFound, "there is no save called {name}");
        file.record.require_ownership(&file.path, saver, "delete")?;
        let older = files.pop().filter(|older| !has_extension && older.record.owner == file.record.owner);
        older.iter().chain([&file]).try_for_each(|file| self.archive(&registry, &file.path).map(drop))?;
        older.map(|older| self.remove(&mut registry, older)).transpose()?;
        self.remove(&mut registry, file)
    }

    fn registry(&self) -> Result<Registry<'_>> {
        Registry::load(&*self.disk, &self.last_registry)
    }

    /// Removes a file. The caller holds the lock.
    fn remove(&self, registry: &mut Registry, SaveFile { path, stat, .. }: SaveFile) -> Result<Saved> {
        self.disk.remove(&path)?;
        self.disk.flush_folder(split(&path).0)?;
        self.remove_empty_folders(split(&path).0);
        registry.tidy();
        Ok(Saved { path, bytes: stat.bytes })
    }

    fn plan_write(
        &self,
        registry: &Registry,
        name: &SaveName,
        format: Format,
        bytes: u64,
        saver: &Saver,
        overwrite: bool,
    ) -> Result<WritePlan> {
        self.check_folder(split(name.as_str()).0, &saver.player, saver.privileged)?;
        let is_export = format.spec().is_motion;
        let name = resolve(
            &*self.disk,
            &if is_export { SaveName::parse(&name.file(format))? } else { name.of_save(format) },
        )?;
        let place = locate(&*self.disk, &name.file(format))?;
        let path = place.path.clone();
        ensure!(!rotation::is_reserved(&path), Denied, "{path} is in a folder kept for automatic saves");
        ensure!(place.kind() != Some(Kind::Folder), Exists, "{path} is a folder");
        if place.kind() == Some(Kind::Special) {
            return Err(disk::special(&path));
        }
        let mut other = None;
        for extension in EXTENSIONS.into_iter().filter(|&extension| extension != format.spec().extension) {
            other =
                other.or(SaveFile::at(locate(&*self.disk, &[name.stem(), extension].concat())?, registry));
        }
        if let Some(save) = other.take_if(|_| is_export).filter(|_| place.stat.is_none()) {
            // The export would be loaded in its place.
            save.record.require_ownership(&save.path, saver, "take the name of")?;
        }
        let same = SaveFile::at(place, registry);
        let mut record = SaveRecord { owner: Some(str::to_owned(&saver.player)), ..SaveRecord::default() };
        if let Some(SaveFile { path, record: old, .. }) = same.as_ref().or(other.as_ref()) {
            if old.belongs_to(&saver.player) || old.is_shared(&saver.player, |share| share.write) {
                (record.owner, record.shares) = (old.owner.clone(), old.shares.clone());
            } else {
                old.require_ownership(path, saver, "overwrite")?;
            }
            ensure!(overwrite, Exists, "{path} exists already");
        }
        if let Some(quota) = saver.quota {
            quota::check(registry, record.owner().as_ref().unwrap_or(&saver.player), &path, bytes, quota)?;
        }
        record.outdates = other.as_ref().map(SaveFile::stamp);
        let owner_before = same.as_ref().or(other.as_ref()).map(|file| file.record.owner.clone());
        let other = other.filter(|other| owner_before.as_ref() == Some(&other.record.owner));
        Ok(WritePlan { path, other: other.map(|other| other.path), record })
    }

    /// Puts a file in place. The caller holds the lock.
    fn put(&self, registry: &mut Registry, plan: WritePlan, pieces: &[Bytes]) -> Result<Saved> {
        let WritePlan { path, other, record } = plan;
        let (folder, content) = (split(&path).0, ContentHash::of(pieces));
        self.file_hashes.remember(&path, content.clone(), pieces);
        let record = SaveRecord { content: Some(content), ..record };
        let outcome = self.disk.stage(TEMPORARY, pieces).and_then(|staged| {
            registry.replace(&path, other.as_deref(), record, || {
                let outcome = self.disk.make_folders(folder).and_then(|()| staged.commit(&path));
                outcome.inspect_err(|_| self.remove_empty_folders(folder))
            })
        });
        outcome.map_err(|e| e.context(format_args!("saving {path}")))?;
        Ok(Saved { path, bytes: total_len(pieces) })
    }

    /// Empty folders count towards no quota, so they must not pile up. Removing stops at the first that is not empty.
    fn remove_empty_folders(&self, folder: &str) {
        let is_folder = |path| matches!(self.disk.stat(path), Ok(Some(stat)) if stat.kind == Kind::Folder);
        _ = lineage(folder).filter(|path| is_folder(path)).try_for_each(|path| self.disk.remove(path));
    }

    /// Waits until nobody else is changing the folder, and removes any temporary file that a crash left.
    fn lock(&self) -> Result<(Lock, MutexGuard<'_, ()>)> {
        let ours = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        self.disk.make_folders(OWN_FOLDER)?;
        let lock = self.disk.wait_for_lock(LOCK)?;
        self.disk.remove(TEMPORARY).map(|()| (lock, ours))
    }
}
