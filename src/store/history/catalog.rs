//! The versions in the history's folder. Each is one file that never changes, so it is read only once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::version::{FileName, Version, parse_removed, removed_name};
use super::{FOLDER, TEMPORARY};
use crate::error::{Code, Error, Result, error};
use crate::store::disk::{Disk, join};

const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct Catalog {
    disk: Arc<dyn Disk>,
    versions: BTreeMap<FileName, Arc<Version>>,
    /// The versions that are damaged or from a newer release, or that the disk would not read just now.
    unreadable: BTreeMap<FileName, Error>,
    /// The numbers that have a file only to keep them from being used again.
    removed: BTreeSet<u64>,
}

fn path(name: FileName) -> String {
    join(FOLDER, &name.to_string())
}

fn removed_path(number: u64) -> String {
    join(FOLDER, &removed_name(number))
}

impl Catalog {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, versions: BTreeMap::new(), unreadable: BTreeMap::new(), removed: BTreeSet::new() }
    }

    /// Catches up with the versions that have come and gone.
    pub fn refresh(&mut self) -> Result<()> {
        let names = self.disk.list(FOLDER)?;
        let listed: BTreeSet<_> = names.iter().filter_map(|name| FileName::parse(name)).collect();
        self.removed = names.iter().filter_map(|name| parse_removed(name)).collect();
        self.versions.retain(|name, _| listed.contains(name));
        self.unreadable.clear();
        for name in listed {
            if self.versions.contains_key(&name) {
                continue;
            }
            match self.read(name) {
                Ok(version) => _ = self.versions.insert(name, Arc::new(version)),
                // Another server has removed it since the listing.
                Err(error) if error.code == Code::NotFound => {}
                Err(fault) => _ = self.unreadable.insert(name, fault),
            }
        }
        Ok(())
    }

    fn read(&self, name: FileName) -> Result<Version> {
        Version::decode(name, &self.disk.read_range(&path(name), 0..MAX_FILE_BYTES)?)
    }

    /// Whether a version's file is still as it was when it was first read.
    pub fn is_intact(&self, version: &Version) -> bool {
        let mut names = self.versions.keys().filter(|name| name.number == version.number);
        names.any(|&name| self.read(name).is_ok_and(|stored| stored == *version))
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Arc<Version>> + Clone {
        self.versions.values().rev()
    }

    /// The number of each version that cannot be read, and why.
    pub fn unreadable(&self) -> impl Iterator<Item = (u64, &Error)> {
        self.unreadable.iter().map(|(name, fault)| (name.number, fault))
    }

    pub fn get(&self, number: u64) -> Result<Arc<Version>> {
        let found = self.newest_first().find(|version| version.number == number).cloned();
        found.ok_or_else(|| match self.unreadable().find(|&(other, _)| other == number) {
            Some((_, fault)) => fault.clone().context(format_args!("version {number}")),
            None => error!(NotFound, "there is no version {number}"),
        })
    }

    pub fn last_number(&self) -> u64 {
        let last_file = self.versions.keys().next_back().max(self.unreadable.keys().next_back());
        last_file.map(|name| name.number).max(self.removed.last().copied()).unwrap_or(0)
    }

    /// The history must be locked, and the version's objects durable.
    pub fn add(&mut self, version: Version) -> Result<Arc<Version>> {
        let (name, file) = version.encode();
        self.disk.stage(TEMPORARY, &[file])?.commit(&path(name))?;
        // If one stays, it is tried again next time.
        self.removed.retain(|&number| self.disk.remove(&removed_path(number)).is_err());
        Ok(self.versions.entry(name).or_insert(Arc::new(version)).clone())
    }

    /// Removes versions durably, which needs no room on the disk. The history must be locked.
    pub fn remove(&mut self, numbers: &BTreeSet<u64>) -> Result<()> {
        let last = self.last_number();
        let removed: Vec<_> =
            self.versions.keys().filter(|it| numbers.contains(&it.number)).copied().collect();
        for name in removed {
            if name.number == last {
                self.disk.rename(&path(name), &removed_path(last))?;
                self.removed.insert(last);
            } else {
                self.disk.remove(&path(name))?;
            }
            self.versions.remove(&name);
        }
        // Flush even if nothing was removed here, since a server that was killed may have left its own changes unflushed.
        self.disk.flush_folder(FOLDER)?;
        self.removed.iter().try_for_each(|&number| self.disk.write_tail(&removed_path(number), 0, &[]))
    }
}
