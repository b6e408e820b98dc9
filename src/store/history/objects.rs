//! Byte strings stored under their hashes, in packs.
//!
//! A pack never changes, so what is remembered of one holds for as long as its file is there. Nothing is
//! assumed intact: an object is checked whenever it is read, and a pack is checked whole before a new version
//! first relies on it. A damaged object then counts as missing, so the next version stores it afresh.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::Xxh3Default;

use super::pack::{self, Entry, PackId};
use super::{FOLDER, Hash, TEMPORARY, hash};
use crate::error::{Code, Error, Result, ensure, error};
use crate::progress::Progress;
use crate::store::disk::{Disk, Stat, join};

/// A pack is closed once it has this many bytes, which bounds the work of checking or rewriting one.
const PACK_BYTES: u64 = 8 << 20;

/// Packs below this size are merged, once there are `MAX_SMALL_PACKS` of them.
const SMALL_PACK_BYTES: u64 = 1 << 20;
const MAX_SMALL_PACKS: usize = 32;

/// A read takes in this much on each side of its object, since objects that are read together lie together.
const READ_AROUND: u64 = 8 << 10;

/// Past this many bytes of checked packs, it is likely to be quicker to check again only those that are needed.
const MAX_RENEWED_BYTES: u64 = 128 << 20;

/// How often a reader looks again for an object that is damaged, or that another server has moved.
const READ_TRIES: usize = 8;

pub struct Objects {
    disk: Arc<dyn Disk>,
    packs: BTreeMap<PackId, Pack>,
    /// The packs that the disk would not read just now. Their objects count as missing.
    unreadable: BTreeMap<PackId, Error>,
    /// For each object, where one copy of it lies.
    index: HashMap<Hash, Location>,
    /// The latest read: its pack, its offset and its bytes.
    recent: Option<(PackId, u64, Bytes)>,
    /// Goes up whenever an object that was known to be intact may no longer be.
    generation: u64,
}

#[derive(Clone, Copy)]
struct Location {
    pack: PackId,
    offset: u64,
    len: u32,
}

struct Pack {
    entries: Vec<Entry>,
    stat: Stat,
    /// The file's [`checksum`] when all of `entries` were seen to be intact, if they were.
    checked: Option<u128>,
    is_damaged: bool,
}

impl Pack {
    fn is_small(&self) -> bool {
        self.stat.bytes < SMALL_PACK_BYTES
    }
}

/// Objects on their way into packs. They are durable once [`Self::finish`] returns.
pub struct Batch<'a> {
    objects: &'a mut Objects,
    pending: pack::Builder,
    pending_hashes: HashSet<Hash>,
    written_bytes: u64,
}

fn path(id: PackId) -> String {
    join(FOLDER, &id.file_name())
}

/// It only has to notice what a disk does, and is far quicker than hashing each object.
fn checksum(pieces: &[Bytes]) -> u128 {
    let mut hasher = Xxh3Default::new();
    pieces.iter().for_each(|piece| hasher.update(piece));
    hasher.digest128()
}

impl Objects {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        let (packs, unreadable, index) = Default::default();
        Self { disk, packs, unreadable, index, recent: None, generation: 0 }
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Catches up with the packs that have come, gone or been tampered with.
    pub fn refresh(&mut self) -> Result<()> {
        for _ in 1..READ_TRIES {
            match self.read_folder() {
                Err(error) if error.code == Code::NotFound => {}
                outcome => return outcome,
            }
        }
        self.read_folder()
    }

    fn read_folder(&mut self) -> Result<()> {
        let listed: BTreeSet<_> =
            self.disk.list(FOLDER)?.iter().filter_map(|name| PackId::parse(name)).collect();
        let (disk, known) = (&self.disk, self.packs.len());
        let is_unchanged = |id: PackId, pack: &Pack| disk.stat(&path(id)) == Ok(Some(pack.stat));
        self.packs
            .retain(|id, pack| listed.contains(id) && (pack.checked.is_none() || is_unchanged(*id, pack)));
        if self.packs.len() < known {
            self.reindex();
        }
        let new: Vec<_> = listed.into_iter().filter(|id| !self.packs.contains_key(id)).collect();
        self.unreadable.clear();
        new.into_iter().try_for_each(|id| self.attempt(id, Self::open))
    }

    /// Sets a pack aside until the next refresh if the disk fails to read it, so that it blocks no other.
    fn attempt(&mut self, id: PackId, read: fn(&mut Self, PackId) -> Result<()>) -> Result<()> {
        match read(self, id) {
            Err(fault) if fault.code != Code::NotFound => {
                self.unreadable.insert(id, fault);
                if self.packs.remove(&id).is_some() {
                    self.reindex();
                }
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Why each pack that was set aside could not be read.
    pub fn unreadable(&self) -> impl Iterator<Item = &Error> {
        self.unreadable.values()
    }

    /// Reads a pack's table, or all of the pack if the table is damaged.
    fn open(&mut self, id: PackId) -> Result<()> {
        let stat = self.stat(id)?;
        let last = |len| self.disk.read_range(&path(id), stat.bytes.saturating_sub(len)..stat.bytes);
        let table = pack::table_len(&last(pack::COUNT_LEN as u64)?).map(last).transpose()?;
        match table.and_then(|table| pack::read_table(id, &table)) {
            Some(entries) => self.insert(id, Pack { entries, stat, checked: None, is_damaged: false }),
            None => self.check(id)?,
        }
        Ok(())
    }

    /// Reads all of a pack, and forgets whatever is damaged in it.
    fn check(&mut self, id: PackId) -> Result<()> {
        let stat = self.stat(id)?;
        let file = self.disk.read(&path(id), stat.bytes)?;
        let (entries, is_sound) = pack::check(id, &file);
        self.insert(id, Pack { entries, stat, checked: Some(checksum(&[file])), is_damaged: !is_sound });
        Ok(())
    }

    fn stat(&self, id: PackId) -> Result<Stat> {
        self.disk.stat(&path(id))?.ok_or_else(|| error!(NotFound, "{} is gone", path(id)))
    }

    fn insert(&mut self, id: PackId, pack: Pack) {
        let is_changed = self.packs.get(&id).is_some_and(|old| old.entries != pack.entries);
        self.index.extend(locations(id, &pack));
        self.packs.insert(id, pack);
        if is_changed {
            self.reindex();
        }
    }

    fn reindex(&mut self) {
        self.index = self.packs.iter().flat_map(|(id, pack)| locations(*id, pack)).collect();
        self.recent = None;
        self.generation += 1;
    }

    /// Has each pack checked again before its next use, since a disk can spoil a file without a trace.
    pub fn forget_checks(&mut self) {
        self.packs.values_mut().for_each(|pack| pack.checked = None);
        self.generation += 1;
    }

    /// Reads the checked packs again. If they are as they were, all that is known of their objects still holds, and
    /// otherwise this is [`Self::forget_checks`].
    pub fn renew_checks(&mut self) {
        let mut checked = self.packs.iter().filter(|(_, pack)| pack.checked.is_some());
        let bytes: u64 = checked.clone().map(|(_, pack)| pack.stat.bytes).sum();
        let is_unchanged = |(id, pack): (&PackId, &Pack)| {
            self.disk.read(&path(*id), pack.stat.bytes).ok().map(|file| checksum(&[file])) == pack.checked
        };
        if bytes > MAX_RENEWED_BYTES || !checked.all(is_unchanged) {
            self.forget_checks();
        }
    }

    /// Checks every pack, and gives the paths of those that are damaged.
    pub fn check_all(&mut self) -> Result<Vec<String>> {
        let ids: Vec<_> = self.packs.keys().copied().collect();
        ids.into_iter().try_for_each(|id| self.attempt(id, Self::check))?;
        let damaged = self.packs.iter().filter(|(_, pack)| pack.is_damaged).map(|(id, _)| id);
        Ok(damaged.chain(self.unreadable.keys()).map(|id| path(*id)).collect())
    }

    /// The bytes in all packs.
    pub fn bytes(&self) -> u64 {
        self.packs.values().map(|pack| pack.stat.bytes).sum()
    }

    /// Whether a sweep has work to do even if every object stays.
    pub fn needs_repacking(&self) -> bool {
        let has_copies = self.packs.values().map(|pack| pack.entries.len()).sum::<usize>() > self.index.len();
        has_copies || self.has_many_small_packs() || self.packs.values().any(|pack| pack.is_damaged)
    }

    pub fn has_many_small_packs(&self) -> bool {
        self.packs.values().filter(|pack| pack.is_small()).count() >= MAX_SMALL_PACKS
    }

    /// The bytes that an object takes on the disk, or 0 if it is missing.
    pub fn size(&self, hash: &Hash) -> u64 {
        self.index.get(hash).map_or(0, |location| u64::from(location.len) + pack::OVERHEAD)
    }

    pub fn has_intact(&mut self, hash: &Hash) -> Result<bool> {
        while let Some(&Location { pack: id, .. }) = self.index.get(hash) {
            if self.packs[&id].checked.is_some() {
                return Ok(true);
            }
            self.attempt(id, Self::check)?;
        }
        Ok(false)
    }

    pub fn get(&mut self, hash: &Hash) -> Result<Bytes> {
        for _ in 0..READ_TRIES {
            let Some(&location) = self.index.get(hash) else { break };
            match self.read(hash, location) {
                Ok(Some(bytes)) => return Ok(bytes),
                Ok(None) => self.check(location.pack)?,
                Err(error) if error.code == Code::NotFound => self.refresh()?,
                Err(error) => return Err(error),
            }
        }
        Err(error!(Damaged, "its data in the history is damaged or missing"))
    }

    /// Gives a copy, so that a small object does not keep its neighbours in memory.
    fn read(
        &mut self,
        expected: &Hash,
        Location { pack: id, offset, len }: Location,
    ) -> Result<Option<Bytes>> {
        let cut = |(pack, start, bytes): &(PackId, u64, Bytes)| {
            let skipped = usize::try_from(offset.checked_sub(*start).filter(|_| *pack == id)?).ok()?;
            let object = bytes.get(skipped..)?.get(..len as usize)?;
            (hash(object) == *expected).then(|| Bytes::copy_from_slice(object))
        };
        if let Some(object) = self.recent.as_ref().and_then(cut) {
            return Ok(Some(object));
        }
        let start = offset.saturating_sub(READ_AROUND);
        let bytes = self.disk.read_range(&path(id), start..offset + u64::from(len) + READ_AROUND)?;
        Ok(cut(self.recent.insert((id, start, bytes))))
    }

    /// The history must be locked.
    pub fn batch(&mut self) -> Batch<'_> {
        let (pending, pending_hashes) = Default::default();
        Batch { objects: self, pending, pending_hashes, written_bytes: 0 }
    }

    fn write_pack(&mut self, pack: pack::Builder) -> Result<PackId> {
        let (id, entries, pieces) = pack.finish();
        self.disk.stage(TEMPORARY, &pieces)?.commit(&path(id))?;
        self.insert(
            id,
            Pack { entries, stat: self.stat(id)?, checked: Some(checksum(&pieces)), is_damaged: false },
        );
        Ok(id)
    }

    /// Erases every object that is not live. The history must be locked, and its folder flushed.
    ///
    /// A pack is removed only once the objects that it keeps are durable in another. The first new pack is
    /// written even if `progress` is cancelled, so that sweeps which are all cut short still get somewhere.
    pub fn sweep(&mut self, is_live: impl Fn(&Hash) -> bool, progress: &Progress) -> Result<()> {
        // Of two copies only the one in the index stays, so that one must be intact.
        let copies = self.packs.iter().flat_map(|(id, pack)| pack.entries.iter().map(|it| (*id, it.hash)));
        let doubled: Vec<_> = copies.filter(|(id, hash)| self.index[hash].pack != *id).collect();
        doubled.iter().try_for_each(|(_, hash)| self.has_intact(hash).map(drop))?;

        let merges = self.has_many_small_packs();
        let (mut dead, mut groups, mut group_bytes) = (Vec::new(), Vec::<Vec<_>>::new(), PACK_BYTES);
        for (&id, pack) in &self.packs {
            let stays = |entry: &&Entry| is_live(&entry.hash) && self.index[&entry.hash].pack == id;
            let kept: Vec<_> = pack.entries.iter().filter(stays).copied().collect();
            if kept.is_empty() {
                dead.push((id, kept));
            } else if kept.len() < pack.entries.len() || pack.is_damaged || (merges && pack.is_small()) {
                if group_bytes >= PACK_BYTES {
                    groups.push(Vec::new());
                    group_bytes = 0;
                }
                group_bytes += kept.iter().map(|entry| u64::from(entry.len)).sum::<u64>();
                groups.last_mut().expect("the first pack starts a group").push((id, kept));
            }
        }
        if dead.is_empty() && groups.is_empty() {
            return Ok(());
        }
        // Packs with nothing live are removed first, which needs no room on the disk.
        let mut written = BTreeSet::new();
        let outcome = self.repack(&dead, &mut written).and_then(|()| {
            groups
                .iter()
                .try_for_each(|group| self.repack(group, &mut written).and_then(|()| progress.advance(0)))
        });
        self.reindex();
        outcome.and_then(|()| self.disk.flush_folder(FOLDER))
    }

    /// Replaces some packs by one that has only the given entries. The index is stale afterwards.
    fn repack(&mut self, group: &[(PackId, Vec<Entry>)], written: &mut BTreeSet<PackId>) -> Result<()> {
        let mut new = pack::Builder::default();
        for (id, kept) in group.iter().filter(|(_, kept)| !kept.is_empty()) {
            let file = self.disk.read(&path(*id), u64::MAX)?;
            for (hash, bytes) in kept.iter().filter_map(|entry| Some((&entry.hash, entry.read(&file)?))) {
                new.push(hash, &bytes);
            }
        }
        if !new.is_empty() {
            written.insert(self.write_pack(new)?);
        }
        // A mended pack may have the name of the damaged one that it replaces.
        for (id, _) in group.iter().filter(|(id, _)| !written.contains(id)) {
            self.disk.remove(&path(*id))?;
            self.packs.remove(id);
        }
        Ok(())
    }
}

fn locations(id: PackId, pack: &Pack) -> impl Iterator<Item = (Hash, Location)> {
    pack.entries.iter().map(move |&Entry { hash, offset, len }| (hash, Location { pack: id, offset, len }))
}

impl Batch<'_> {
    pub fn put(&mut self, bytes: &[u8]) -> Result<Hash> {
        self.put_hashed(hash(bytes), bytes)
    }

    pub fn put_hashed(&mut self, hash: Hash, bytes: &[u8]) -> Result<Hash> {
        if !self.pending_hashes.contains(&hash) && !self.objects.has_intact(&hash)? {
            ensure!(u32::try_from(bytes.len()).is_ok(), Limit, "a part of the scene passes 4 GiB");
            self.pending_hashes.insert(hash);
            self.pending.push(&hash, bytes);
            if self.pending.bytes() >= PACK_BYTES {
                self.write_pending()?;
            }
        }
        Ok(hash)
    }

    /// Gives the bytes that were new.
    pub fn finish(mut self) -> Result<u64> {
        if self.pending.is_empty() {
            // A server that was killed may have left its last pack unflushed, and we may rely on it.
            self.objects.disk.flush_folder(FOLDER)?;
        } else {
            self.write_pending()?;
        }
        Ok(self.written_bytes)
    }

    fn write_pending(&mut self) -> Result<()> {
        self.written_bytes += self.pending.bytes();
        self.objects.write_pack(std::mem::take(&mut self.pending))?;
        self.pending_hashes.clear();
        Ok(())
    }
}
