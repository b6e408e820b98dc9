//! A file that is being sent.

use std::ops::Range;
use std::sync::Arc;

use super::chunks::{ChunkSizes, Scan};
use super::name::spell;
use super::{Chunk, FileName, total_len};
use crate::error::{Result, ensure, error};
use crate::store::disk::{self, Disk, Kind, Stat};
use crate::store::history::Hash;

/// The coarsest step of a file system's clock, in seconds. A file that is younger could change and keep its time.
const TIME_STEP: f64 = 2.0;

/// A file with its hash and its chunks, which serve every peer. It holds none of the file's bytes.
pub struct Source {
    disk: Arc<dyn Disk>,
    pub path: String,
    /// As it was before it was scanned.
    stat: Stat,
    /// Whether any change since then must show in its time.
    is_settled: bool,
    pub hash: Hash,
    pub chunks: Vec<Chunk>,
}

/// The making of a [`Source`].
pub enum Indexing {
    Partial(Box<(Source, Scan)>),
    Done(Arc<Source>),
}

impl Indexing {
    /// `known` is a source of the same name, which serves again if the file cannot have changed.
    pub fn begin(disk: Arc<dyn Disk>, name: &FileName, known: Option<Arc<Source>>) -> Result<Self> {
        let (path, now) = (spell(&*disk, name.as_str())?, disk.now());
        let stat = disk.stat(&path)?.ok_or_else(|| error!(NotFound, "there is no file {name}"))?;
        match stat.kind {
            Kind::File => {}
            Kind::Folder => return Err(error!(NotFound, "{name} is a folder, not a file")),
            Kind::Special => return Err(disk::special(&path)),
        }
        if let Some(known) = known.filter(|it| it.is_settled && it.path == path && it.stat == stat) {
            return Ok(Self::Done(known));
        }
        let scan = Scan::new(path.clone(), stat.bytes, ChunkSizes::for_file(stat.bytes));
        let is_settled = now - stat.modified.max(stat.changed) > TIME_STEP;
        let source = Source { disk, path, stat, is_settled, hash: Hash::default(), chunks: Vec::new() };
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
