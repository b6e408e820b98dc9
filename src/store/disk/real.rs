//! A folder of the operating system's.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::{Disk, Kind, Lock, Stat, check_size, failure, is_plain, lineage, special, split};
use crate::error::{Result, ensure, error};
use crate::name::Printable;

/// A save comes as thousands of small blocks, which are gathered into writes of this size.
const WRITE_BUFFER: usize = 256 << 10;

/// The files under one folder. That folder may itself be a link, but no link inside it is followed.
pub struct RealDisk {
    dir: PathBuf,
}

impl RealDisk {
    pub fn new(dir: PathBuf) -> Self {
        // The host may change its working directory later.
        Self { dir: std::path::absolute(&dir).unwrap_or(dir) }
    }

    /// The full path, once it is known that the way to it stays inside. The last part is not looked at.
    fn resolve(&self, path: &str) -> Result<PathBuf> {
        let stays_inside = lineage(path).all(|path| is_plain(split(path).1)) && !path.starts_with('/');
        ensure!(stays_inside, BadName, "{} is not a path inside the folder for saves", Printable(path));
        let full = |path: &str| self.dir.join(path.split_terminator('/').collect::<PathBuf>());
        for (end, _) in path.match_indices('/') {
            refuse_special(&full(&path[..end]), &path[..end])?;
        }
        Ok(if path.is_empty() { self.dir.clone() } else { full(path) })
    }

    /// As [`Self::resolve`], for a path that will be opened.
    fn enter(&self, path: &str) -> Result<PathBuf> {
        let full = self.resolve(path)?;
        if !path.is_empty() {
            refuse_special(&full, path)?;
        }
        Ok(full)
    }

    /// Opens a regular file, and gives its length too.
    fn open(&self, verb: &str, path: &str, options: &mut OpenOptions) -> Result<(File, u64)> {
        let fail = |cause| failure(verb, path, &cause);
        let file = os::guard(options).open(self.enter(path)?).map_err(fail)?;
        let metadata = file.metadata().map_err(fail)?;
        ensure!(metadata.is_file(), Io, "cannot {verb} {}: it is not a file", Printable(path));
        Ok((file, metadata.len()))
    }

    /// Opens a file to write after its first `offset` bytes, and drops the rest.
    fn open_at(&self, path: &str, offset: u64) -> Result<File> {
        let (mut file, len) = self.open("write", path, File::options().write(true))?;
        ensure!(len >= offset, Io, "cannot write {}: something has cut it short", Printable(path));
        let trimmed = if len > offset { file.set_len(offset) } else { Ok(()) };
        trimmed
            .and_then(|()| file.seek(SeekFrom::Start(offset)))
            .map_err(|cause| failure("write", path, &cause))?;
        Ok(file)
    }
}

impl Disk for RealDisk {
    fn stat(&self, path: &str) -> Result<Option<Stat>> {
        let full = self.resolve(path)?;
        let metadata = if path.is_empty() { fs::metadata(&full) } else { fs::symlink_metadata(&full) };
        let metadata = if_present(metadata).map_err(|cause| failure("read", path, &cause))?;
        Ok(metadata.map(|metadata| {
            let (modified, changed) =
                (metadata.modified().map_or(0.0, seconds), os::changed(&full, &metadata));
            Stat { kind: kind(&metadata), bytes: metadata.len(), modified, changed }
        }))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let fail = |cause| failure("read", folder, &cause);
        let entries = if_present(fs::read_dir(self.enter(folder)?)).map_err(fail)?;
        let names =
            entries.into_iter().flatten().map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
        names.collect::<io::Result<_>>().map_err(fail)
    }

    fn read(&self, path: &str, max_bytes: u64) -> Result<Bytes> {
        let (file, len) = self.open("read", path, File::options().read(true))?;
        check_size(path, len, max_bytes)?;
        read_next(&file, path, len)
    }

    fn read_range(&self, path: &str, range: Range<u64>) -> Result<Bytes> {
        let (mut file, len) = self.open("read", path, File::options().read(true))?;
        file.seek(SeekFrom::Start(range.start)).map_err(|cause| failure("read", path, &cause))?;
        read_next(&file, path, range.end.min(len).saturating_sub(range.start))
    }

    fn create(&self, path: &str, pieces: &[Bytes]) -> Result<()> {
        let (file, _) = self.open("write", path, File::options().write(true).create_new(true))?;
        write_and_flush(&file, pieces).map_err(|cause| failure("write", path, &cause))
    }

    fn write_tail(&self, path: &str, offset: u64, pieces: &[Bytes]) -> Result<()> {
        write_and_flush(&self.open_at(path, offset)?, pieces).map_err(|cause| failure("write", path, &cause))
    }

    fn write_tail_unflushed(&self, path: &str, offset: u64, pieces: &[Bytes]) -> Result<()> {
        let mut file = self.open_at(path, offset)?;
        pieces
            .iter()
            .try_for_each(|piece| file.write_all(piece))
            .map_err(|cause| failure("write", path, &cause))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (self.enter(from)?, self.enter(to)?);
        patiently(|| fs::rename(&source, &target)).map_err(|cause| failure("write", to, &cause))
    }

    fn remove(&self, path: &str) -> Result<()> {
        let Some(stat) = self.stat(path)? else { return Ok(()) };
        let full = self.resolve(path)?;
        let remove = if stat.kind == Kind::Folder { fs::remove_dir } else { fs::remove_file };
        if_present(patiently(|| remove(&full))).map(drop).map_err(|cause| failure("delete", path, &cause))
    }

    fn make_folder(&self, folder: &str) -> Result<()> {
        let full = self.enter(folder)?;
        let missing = full.ancestors().take_while(|path| !path.exists()).count();
        fs::create_dir_all(&full).map_err(|cause| failure("make", folder, &cause))?;
        if folder.is_empty() {
            // No caller can name the folders above ours, and we may not be allowed to open them.
            full.ancestors().skip(1).take(missing).for_each(|above| _ = os::flush_folder(above));
        }
        Ok(())
    }

    fn flush_folder(&self, folder: &str) -> Result<()> {
        os::flush_folder(&self.enter(folder)?).map_err(|cause| failure("flush", folder, &cause))
    }

    fn try_lock(&self, path: &str) -> Result<Option<Lock>> {
        let (file, _) = self.open("lock", path, File::options().write(true).create(true).truncate(false))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) if cause.kind() != ErrorKind::Unsupported => {
                Err(failure("lock", path, &cause))
            }
            // On a file system that has no locks, saving unguarded is better than not saving.
            _ => Ok(Some(Box::new(LockedFile(file)))),
        }
    }

    fn now(&self) -> f64 {
        seconds(SystemTime::now())
    }
}

fn seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

struct LockedFile(File);

impl Drop for LockedFile {
    fn drop(&mut self) {
        // Closing is not enough while a child that the host has forked shares the descriptor.
        _ = self.0.unlock();
    }
}

/// A junction counts as a link.
fn kind(metadata: &Metadata) -> Kind {
    match metadata.file_type() {
        kind if kind.is_file() => Kind::File,
        kind if kind.is_dir() => Kind::Folder,
        _ => Kind::Special,
    }
}

fn refuse_special(full: &Path, path: &str) -> Result<()> {
    match if_present(fs::symlink_metadata(full)).map_err(|cause| failure("read", path, &cause))? {
        Some(metadata) if kind(&metadata) == Kind::Special => Err(special(path)),
        _ => Ok(()),
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

fn read_next(file: &File, path: &str, len: u64) -> Result<Bytes> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(len.try_into().unwrap_or(usize::MAX))
        .map_err(|_| error!(Limit, "there is no memory for the {len} bytes of {}", Printable(path)))?;
    file.take(len).read_to_end(&mut bytes).map_err(|cause| failure("read", path, &cause))?;
    Ok(bytes.into())
}

fn write_and_flush(file: &File, pieces: &[Bytes]) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(WRITE_BUFFER, file);
    pieces.iter().try_for_each(|piece| writer.write_all(piece))?;
    writer.flush()?;
    file.sync_all()
}

/// Outwaits a virus scanner or indexer that has a file open for a moment.
fn patiently(change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    for pause in [10, 40, 150, 400] {
        match change() {
            Err(cause) if os::may_be_in_use(&cause) => std::thread::sleep(Duration::from_millis(pause)),
            result => return result,
        }
    }
    change()
}

#[cfg(unix)]
mod os {
    use std::fs::{File, Metadata, OpenOptions};
    use std::io::{self, ErrorKind};
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
    use std::path::Path;

    pub fn changed(_: &Path, metadata: &Metadata) -> f64 {
        metadata.ctime() as f64 + metadata.ctime_nsec() as f64 * 1e-9
    }

    /// Neither follows a link nor waits for a pipe that has appeared since the path was checked.
    pub fn guard(options: &mut OpenOptions) -> &mut OpenOptions {
        options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY)
    }

    pub fn flush_folder(folder: &Path) -> io::Result<()> {
        match File::options().read(true).custom_flags(libc::O_DIRECTORY).open(folder)?.sync_all() {
            // Some network and virtual file systems cannot flush a folder.
            Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
            result => result,
        }
    }

    pub fn may_be_in_use(_: &io::Error) -> bool {
        false
    }
}

#[cfg(windows)]
mod os {
    use std::fs::{File, Metadata, OpenOptions};
    use std::io;
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::io::{AsRawHandle, RawHandle};
    use std::path::Path;

    const FILE_READ_ATTRIBUTES: u32 = 0x80;
    const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    const ERROR_ACCESS_DENIED: i32 = 5;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    pub fn changed(path: &Path, _: &Metadata) -> f64 {
        let flags = FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS;
        let file = File::options().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path);
        file.ok().and_then(|file| change_time(&file)).unwrap_or(0.0)
    }

    #[allow(unsafe_code, reason = "the standard library's `change_time` is not stable")]
    fn change_time(file: &File) -> Option<f64> {
        const FILE_BASIC_INFO: i32 = 0;
        const SECONDS_FROM_1601_TO_1970: f64 = 11_644_473_600.0;

        /// Its times are in tenths of a microsecond since 1601.
        #[derive(Default)]
        #[repr(C)]
        struct BasicInfo {
            created: i64,
            accessed: i64,
            written: i64,
            changed: i64,
            attributes: u32,
        }

        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn GetFileInformationByHandleEx(
                file: RawHandle,
                class: i32,
                info: &mut BasicInfo,
                size: u32,
            ) -> i32;
        }

        let (mut info, size) = (BasicInfo::default(), size_of::<BasicInfo>() as u32);
        // SAFETY: the handle is open, and the record is the one that this class fills.
        let found =
            unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FILE_BASIC_INFO, &mut info, size) };
        (found != 0).then_some(info.changed as f64 * 1e-7 - SECONDS_FROM_1601_TO_1970)
    }

    /// The flag that stops at a link would also stop a cloud folder from fetching its files.
    pub fn guard(options: &mut OpenOptions) -> &mut OpenOptions {
        options
    }

    /// Windows does not promise that a folder can be flushed, so a refusal is no failure.
    pub fn flush_folder(folder: &Path) -> io::Result<()> {
        let folder = File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder);
        _ = folder.and_then(|folder| folder.sync_all());
        Ok(())
    }

    pub fn may_be_in_use(cause: &io::Error) -> bool {
        matches!(cause.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
    }
}
