//! The few things that storage asks of a disk.

mod real;
#[cfg(any(test, fuzzing))]
mod sim;

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

pub use self::real::RealDisk;
#[cfg(any(test, fuzzing))]
pub use self::sim::{Loss, SimDisk};
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::Printable;

/// A lock is waited for in pauses of this length, for a minute in all.
const LOCK_PAUSE: Duration = Duration::from_millis(5);
const LOCK_TRIES: u32 = 12_000;

const MAX_LIST_BYTES: u64 = 256 << 20;

/// One folder and all that lies under it.
///
/// A path is relative, with `/` between its parts, and the empty path is the folder itself. A file's bytes
/// are durable once the call that wrote them returns, unless it says otherwise. A change to a folder's entries is durable only after
/// [`Self::flush_folder`].
pub trait Disk: Send + Sync {
    /// What is at a path, if anything.
    fn stat(&self, path: &str) -> Result<Option<Stat>>;

    /// The names in a folder, in no order. A folder that is not there has none. In a name that is not
    /// Unicode, U+FFFD stands for the bad bytes.
    fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// A whole file. One of more than `max_bytes` is refused unread.
    fn read(&self, path: &str, max_bytes: u64) -> Result<Bytes>;

    /// Those bytes of a file that lie in a range.
    fn read_range(&self, path: &str, range: Range<u64>) -> Result<Bytes>;

    /// Makes a file that is not there yet.
    fn create(&self, path: &str, pieces: &[Bytes]) -> Result<()>;

    /// Replaces whatever follows a file's first `offset` bytes.
    fn write_tail(&self, path: &str, offset: u64, pieces: &[Bytes]) -> Result<()>;

    /// As [`Self::write_tail`], but the bytes are durable only after a later call of that.
    fn write_tail_unflushed(&self, path: &str, offset: u64, pieces: &[Bytes]) -> Result<()>;

    /// Moves a file over any that is at `to`, in one step. Flush the folder of `to` afterwards.
    fn rename(&self, from: &str, to: &str) -> Result<()>;

    /// Removes a file or an empty folder, if it is there.
    fn remove(&self, path: &str) -> Result<()>;

    /// Makes a folder in one that exists, unless it is there already.
    fn make_folder(&self, folder: &str) -> Result<()>;

    fn flush_folder(&self, folder: &str) -> Result<()>;

    /// Locks a file, making it if need be. Gives nothing if it is held, by this process or another.
    fn try_lock(&self, path: &str) -> Result<Option<Lock>>;

    /// The seconds since 1970, by the clock that dates the files.
    fn now(&self) -> f64;
}

/// Held until it is dropped or the process ends.
pub type Lock = Box<dyn Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stat {
    pub kind: Kind,
    pub bytes: u64,
    /// Seconds since 1970.
    pub modified: f64,
    /// Likewise, but a change that keeps `modified` moves this. It is Unix's ctime and NTFS's time of change. FAT has none.
    pub changed: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// A link, pipe or device, which is never opened.
    Special,
}

impl dyn Disk + '_ {
    /// Makes a folder and those above it, durably.
    pub(super) fn make_folders(&self, folder: &str) -> Result<()> {
        self.make_folder("")?;
        let top_down: Vec<_> = lineage(folder).collect();
        top_down.into_iter().rev().try_for_each(|folder| {
            self.make_folder(folder)?;
            self.flush_folder(split(folder).0)
        })
    }

    /// Reads one of the folder's own lists, which is empty until its file is first written.
    pub(super) fn read_list(&self, path: &str) -> Result<Bytes> {
        self.read(path, MAX_LIST_BYTES).or_else(|e| (e.code == Code::NotFound).then(Bytes::new).ok_or(e))
    }

    /// Waits until no other session holds a lock, and takes it.
    pub(super) fn wait_for_lock(&self, path: &str) -> Result<Lock> {
        for _ in 0..LOCK_TRIES {
            if let Some(lock) = self.try_lock(path)? {
                return Ok(lock);
            }
            std::thread::sleep(LOCK_PAUSE);
        }
        Err(error!(Busy, "another session has been writing to the folder for saves for a minute"))
    }

    /// Writes a temporary file, in place of any that a crash left. The caller holds the lock that covers it.
    pub(super) fn stage<'a>(&'a self, temporary: &'a str, pieces: &[Bytes]) -> Result<Staged<'a>> {
        self.remove(temporary)?;
        let staged = Staged { disk: self, temporary };
        self.create(temporary, pieces)?;
        Ok(staged)
    }
}

/// A whole, flushed file under a temporary name. It is removed unless it is committed.
pub(super) struct Staged<'a> {
    disk: &'a dyn Disk,
    temporary: &'a str,
}

impl Staged<'_> {
    /// After a failure or a power cut, `path` holds either all that it held or all of the new file.
    pub fn commit(self, path: &str) -> Result<()> {
        let disk = self.disk;
        disk.rename(self.temporary, path)?;
        std::mem::forget(self);
        disk.flush_folder(split(path).0)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // If this fails too, the next `stage` clears it.
        _ = self.disk.remove(self.temporary);
    }
}

/// A path's folder and its last part.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// A path that one file gives for another, without any leading `./`. It is refused if it could lead out of the folder.
pub fn inside_folder(relative: &str) -> Result<&str> {
    let path = relative.trim_start_matches("./");
    ensure!(
        path.split('/').all(is_plain),
        BadName,
        "{} is not a path inside the file's folder",
        Printable(relative)
    );
    Ok(path)
}

/// Whether a part of a path leads one step down, on every system.
fn is_plain(part: &str) -> bool {
    !matches!(part, "" | "." | "..") && !part.contains(['\\', ':'])
}

pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A path and then each folder above it, short of the disk's own.
pub(super) fn lineage(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(split(path).0)).take_while(|path| !path.is_empty())
}

pub(super) fn total_len(pieces: &[Bytes]) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}

/// The refusal of a [`Kind::Special`].
pub(super) fn special(path: &str) -> Error {
    error!(BadName, "{} is a link, pipe or device, which Keystage never opens", Printable(path))
}

/// Names only the relative path, since the message may reach a remote player.
fn failure(verb: &str, path: &str, cause: &std::io::Error) -> Error {
    use std::io::ErrorKind::*;
    let (code, cause) = match cause.kind() {
        StorageFull | QuotaExceeded => (Code::DiskFull, "the disk is full".to_owned()),
        ReadOnlyFilesystem => (Code::ReadOnly, "the disk is read-only".to_owned()),
        PermissionDenied if verb != "read" => (Code::ReadOnly, cause.to_string()),
        NotFound => (Code::NotFound, "it is not there".to_owned()),
        _ => (Code::Io, cause.to_string()),
    };
    let path = if path.is_empty() { "the folder for saves" } else { path };
    Error::new(code, format!("cannot {verb} {}: {cause}", Printable(path)))
}

fn check_size(path: &str, bytes: u64, max_bytes: u64) -> Result<()> {
    let path = Printable(path);
    ensure!(bytes <= max_bytes, Limit, "{path} has {bytes} bytes, and at most {max_bytes} can be read");
    Ok(())
}
