//! A file that is being sent.

use std::ops::Range;
use std::sync::Arc;

use super::chunks::{ChunkSizes, Scan};
use super::name::spell;
use super::{Chunk, FileName, total_len};
use crate::error::{Result, ensure, error};
use crate::store::disk::{self, Disk, Kind, Stat};
use crate::store::history::Hash;

/// A file with its hash and its chunks, which serve every peer. It holds none of the file's bytes.
pub struct Source {
    disk: Arc<dyn Disk>,
    pub path: String,
    /// As it was before it was scanned.
    stat: Stat,
    pub hash: Hash,
    pub chunks: Vec<Chunk>,
}

/// The making of a [`Source`].
pub enum Indexing {
    Partial(Box<(Source, Scan)>),
    Done(Arc<Source>),
}

impl Indexing {
    /// The file is always read, since its size and times do not show every change: FAT keeps no time of change, and a
    /// write through a memory map need not move any.
    pub fn begin(disk: Arc<dyn Disk>, name: &FileName) -> Result<Self> {
        let path = spell(&*disk, name.as_str())?;
        let stat = disk.stat(&path)?.ok_or_else(|| error!(NotFound, "there is no file {name}"))?;
        match stat.kind {
            Kind::File => {}
            Kind::Folder => return Err(error!(NotFound, "{name} is a folder, not a file")),
            Kind::Special => return Err(disk::special(&path)),
        }
        let scan = Scan::new(path.clone(), stat.bytes, ChunkSizes::for_file(stat.bytes));
        let source = Source { disk, path, stat, hash: Hash::default(), chunks: Vec::new() };
        Self::Partial(Box::new((source, scan))).advance()
    }

    pub fn advance(self) -> Result<Self> {
        let Self::Partial(mut work) = self else { return Ok(self) };
        let (source, scan) = &mut *work;
        let scanned = scan.advance(&*source.disk);
        source.check_unchanged().and(scanned)?;
        if !scan.is_done() {
            return Ok(Self::Partial(work));
        }
        let (source, scan) = *work;
        Ok(Self::Done(Arc::new(Source { hash: scan.hash(), chunks: scan.chunks, ..source })))
    }
}

impl Source {
    pub fn bytes(&self) -> u64 {
        self.stat.bytes
    }

    /// Whether either can serve in the other's place.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.path, self.stat, self.hash) == (&other.path, other.stat, other.hash)
    }

    /// A change that leaves the size and the time as they were is found by the receiver, from the hash.
    pub fn check_unchanged(&self) -> Result<()> {
        // `changed` also moves when a backup links to the file or marks it, which is no reason to fail.
        let is_same = |stat: Stat| Stat { changed: self.stat.changed, ..stat } == self.stat;
        let is_unchanged = self.disk.stat(&self.path)?.is_some_and(is_same);
        ensure!(is_unchanged, Conflict, "{} changed while it was being sent", self.path);
        Ok(())
    }

    pub(super) fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(total_len(ranges) as usize);
        let read = ranges.iter().try_for_each(|range| {
            self.disk.read_range(&self.path, range.clone()).map(|part| bytes.extend_from_slice(&part))
        });
        self.check_unchanged().and(read).map(|()| bytes)
    }
}
