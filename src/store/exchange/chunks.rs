//! Cuts a file into chunks by its content, so that a change moves only the cuts beside it.

use fastcdc::v2020::FastCDC;
use serde::{Deserialize, Serialize};

use super::{READ_BYTES, STEP_BYTES};
use crate::error::Result;
use crate::store::disk::Disk;
use crate::store::history::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Chunk {
    pub len: u32,
    /// The start of its BLAKE3 hash.
    pub check: [u8; 16],
}

/// How long a file's chunks are. Only its last may be shorter than `min`.
#[derive(Clone, Copy)]
pub struct ChunkSizes {
    pub min: u32,
    average: u32,
    pub max: u32,
}

impl ChunkSizes {
    /// Shorter chunks make the list longer, and longer ones make a change cost more. At about the square root of the
    /// file's size both stay small.
    pub fn for_file(bytes: u64) -> Self {
        let average = bytes.isqrt().next_power_of_two().clamp(1 << 10, 1 << 20) as u32;
        Self { min: average / 4, average, max: average * 4 }
    }
}

/// Hashes and cuts the start of a file, a step at a time.
pub struct Scan {
    pub path: String,
    pub chunks: Vec<Chunk>,
    sizes: ChunkSizes,
    hasher: blake3::Hasher,
    /// Where to stop, which is sooner if the file turns out to end there.
    end: u64,
}

impl Scan {
    pub fn new(path: String, bytes: u64, sizes: ChunkSizes) -> Self {
        Self { path, chunks: Vec::new(), sizes, hasher: blake3::Hasher::new(), end: bytes }
    }

    pub fn is_done(&self) -> bool {
        self.scanned() == self.end
    }

    pub fn scanned(&self) -> u64 {
        self.hasher.count()
    }

    /// Of the bytes that have been scanned.
    pub fn hash(&self) -> Hash {
        self.hasher.finalize().into()
    }

    pub fn advance(&mut self, disk: &dyn Disk) -> Result<()> {
        let pause_at = self.scanned() + STEP_BYTES;
        while !self.is_done() && self.scanned() < pause_at {
            self.read_next(disk)?;
        }
        Ok(())
    }

    fn read_next(&mut self, disk: &dyn Disk) -> Result<()> {
        let [min, average, max] = [self.sizes.min, self.sizes.average, self.sizes.max].map(|it| it as usize);
        let start = self.scanned();
        let wanted = READ_BYTES.max(4 * max as u64).min(self.end - start);
        let bytes = disk.read_range(&self.path, start..start + wanted)?;
        let reached = start + bytes.len() as u64;
        if (bytes.len() as u64) < wanted {
            self.end = reached;
        }
        // A chunk that might reach past these bytes is left for the next read.
        let is_certain = |offset: usize| reached == self.end || offset + max <= bytes.len();
        let mut taken = 0;
        for cut in FastCDC::new(&bytes, min, average, max).take_while(|cut| is_certain(cut.offset)) {
            taken = cut.offset + cut.length;
            let check = blake3::hash(&bytes[cut.offset..taken]).as_bytes().as_chunks().0[0];
            self.chunks.push(Chunk { len: cut.length as u32, check });
        }
        self.hasher.update(&bytes[..taken]);
        Ok(())
    }
}
