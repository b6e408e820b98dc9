//! A pack: one file of objects, which is written once and never changed.
//!
//! ```text
//! magic | (length | object)* | 0 | (hash | length)* | count
//! ```
//!
//! The table at the end spares a reader the objects. If the table is damaged, the length before each object
//! still leads to them all.

use bytes::Bytes;

use super::{Hash, hash};
use crate::heap;

const MAGIC: [u8; 8] = *b"\x89KSP\r\n\x1a\n";
const EXTENSION: &str = ".pack";
const ENTRY_LEN: usize = size_of::<Hash>() + COUNT_LEN;

/// The bytes in a length or a count.
pub const COUNT_LEN: usize = 4;

/// What an object takes in a pack beyond its own bytes.
pub const OVERHEAD: u64 = (COUNT_LEN + ENTRY_LEN) as u64;

/// The start of the hash of a pack's table, which names its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackId(u128);

impl PackId {
    fn of(table: &[u8]) -> Self {
        Self(u128::from_be_bytes(hash(table).as_chunks().0[0]))
    }

    pub fn file_name(self) -> String {
        format!("{:032x}{EXTENSION}", self.0)
    }

    pub fn parse(file_name: &str) -> Option<Self> {
        let id = Self(u128::from_str_radix(file_name.strip_suffix(EXTENSION)?, 16).ok()?);
        (id.file_name() == file_name).then_some(id)
    }
}

/// Where an object lies in its pack.
#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    pub hash: Hash,
    pub offset: u64,
    pub len: u32,
}

impl Entry {
    /// The object's bytes, if the pack has them intact.
    pub fn read(&self, file: &Bytes) -> Option<Bytes> {
        let start = usize::try_from(self.offset).ok()?;
        let bytes = file.get(start..)?.get(..self.len as usize)?;
        (hash(bytes) == self.hash).then(|| file.slice_ref(bytes))
    }
}

/// A pack that is being put together in memory.
pub struct Builder {
    /// All of the file that comes before the table.
    objects: Vec<u8>,
    table: Vec<u8>,
}

impl Default for Builder {
    fn default() -> Self {
        Self { objects: MAGIC.into(), table: Vec::new() }
    }
}

impl Builder {
    /// No object may be empty or reach 4 GiB.
    pub fn push(&mut self, hash: &Hash, bytes: &[u8]) {
        let len = (bytes.len() as u32).to_le_bytes();
        heap::reserve(&mut self.objects, bytes.len() + 2 * COUNT_LEN);
        heap::reserve(&mut self.table, ENTRY_LEN + COUNT_LEN);
        self.objects.extend(len);
        self.objects.extend(bytes);
        self.table.extend(hash);
        self.table.extend(len);
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// What the objects take, each with its [`OVERHEAD`].
    pub fn bytes(&self) -> u64 {
        (self.objects.len() - MAGIC.len() + self.table.len()) as u64
    }

    /// The pack's id, its entries and the pieces of its file.
    pub fn finish(self) -> (PackId, Vec<Entry>, [Bytes; 2]) {
        let Self { mut objects, mut table } = self;
        objects.extend([0; COUNT_LEN]);
        table.extend(((table.len() / ENTRY_LEN) as u32).to_le_bytes());
        (PackId::of(&table), entries(&table), [objects.into(), table.into()])
    }
}

/// The length of the table that ends with these bytes.
pub fn table_len(end: &[u8]) -> Option<u64> {
    Some(u64::from(u32::from_le_bytes(*end.last_chunk()?)) * ENTRY_LEN as u64 + COUNT_LEN as u64)
}

/// A table's entries, if it is the table that the pack is named for.
pub fn read_table(id: PackId, table: &[u8]) -> Option<Vec<Entry>> {
    (PackId::of(table) == id).then(|| entries(table))
}

/// The intact objects in a whole pack, and whether the file is just as it was written.
pub fn check(id: PackId, file: &Bytes) -> (Vec<Entry>, bool) {
    let table_start = table_len(file).and_then(|len| (file.len() as u64).checked_sub(len));
    let Some(mut listed) = table_start.and_then(|start| read_table(id, &file[start as usize..])) else {
        return (scan(file), false);
    };
    let found = scan(file);
    let end = found.last().map(|last| last.offset + u64::from(last.len) + COUNT_LEN as u64);
    if found == listed && file.starts_with(&MAGIC) && end == table_start {
        let is_ended = file[..end.unwrap_or_default() as usize].ends_with(&[0; COUNT_LEN]);
        return (listed, is_ended);
    }
    listed.retain(|entry| entry.read(file).is_some());
    (listed, false)
}

fn entries(table: &[u8]) -> Vec<Entry> {
    let mut end = MAGIC.len() as u64;
    let entry = |row: &[u8; ENTRY_LEN]| {
        let (hash, len) = row.split_at(size_of::<Hash>());
        let (hash, len) = (hash.as_chunks().0[0], u32::from_le_bytes(len.as_chunks().0[0]));
        let offset = end + COUNT_LEN as u64;
        end = offset + u64::from(len);
        Entry { hash, offset, len }
    };
    table.as_chunks().0.iter().map(entry).collect()
}

/// Follows the lengths from the start. A damaged object comes out under a hash that nothing refers to.
fn scan(file: &[u8]) -> Vec<Entry> {
    let mut rest = file.get(MAGIC.len()..).unwrap_or_default();
    let next = || {
        let len = u32::from_le_bytes(rest.split_off(..COUNT_LEN)?.as_chunks().0[0]);
        let offset = (file.len() - rest.len()) as u64;
        let bytes = rest.split_off(..len as usize).filter(|bytes| !bytes.is_empty())?;
        Some(Entry { hash: hash(bytes), offset, len })
    };
    std::iter::from_fn(next).collect()
}
