//! The file that holds every save's record. `docs/journal-format.md` specifies it.
//!
//! A save and the registry cannot be replaced in one step. So before a save is written, the registry notes what its
//! record will be once it has the new bytes, and whichever file a power cut leaves has the right one.
//! Sizes are not kept: the disk is asked, so usage follows whatever is done there by hand.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::find::{Located, locate};
use super::record::ContentHash;
use super::rotation::is_reserved;
use super::{EventAuthors, SaveRecord};
use crate::error::Result;
use crate::name::PlayerId;
use crate::store::disk::{Disk, split};
use crate::store::save_name::{SaveName, fold};

const PATH: &str = ".keystage/owners.jsonl";
const TEMPORARY: &str = ".keystage/owners.tmp";

/// By lower-case path. Some of these files may have been deleted by hand.
type Records = Arc<BTreeMap<String, SaveRecord>>;

/// A text of the registry and its records, so that the same bytes are not parsed again.
#[derive(Default)]
pub struct LastRead(Mutex<(Bytes, Records)>);

pub struct Registry<'a> {
    disk: &'a dyn Disk,
    records: Records,
    /// A save whose writing was interrupted. That must be settled before the save changes again.
    unsettled: Option<SaveName>,
    /// Lines that could not be read. They stay until somebody mends or removes them.
    damaged: Vec<Bytes>,
}

#[derive(Serialize, Deserialize)]
struct Line<Record> {
    path: String,
    #[serde(flatten)]
    record: Record,
    /// Makes the line count only if the file has this content.
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    condition: Option<ContentHash>,
}

impl<'a> Registry<'a> {
    pub fn load(disk: &'a dyn Disk, last: &LastRead) -> Result<Self> {
        let text = disk.read_list(PATH)?;
        let last = || last.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (last_text, records) = last().clone();
        if text == last_text {
            return Ok(Self { disk, records, unsettled: None, damaged: Vec::new() });
        }
        let registry = Self::parse(disk, &text);
        // What an unsettled line means depends on its save's file too.
        if registry.unsettled.is_none() && registry.damaged.is_empty() {
            *last() = (text, registry.records.clone());
        }
        Ok(registry)
    }

    /// A damaged line is skipped. Its save then has no owner, so only privileged players can change it, and other saves still work.
    fn parse(disk: &'a dyn Disk, text: &Bytes) -> Self {
        let mut registry = Self { disk, records: Records::default(), unsettled: None, damaged: Vec::new() };
        for line in text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
            let Ok(Line { path, record, condition }) = serde_json::from_slice(line) else {
                registry.damaged.push(text.slice_ref(line));
                continue;
            };
            let Ok(path) = SaveName::parse(&path) else { continue };
            if condition.is_some() {
                registry.unsettled = Some(path.clone());
            }
            if condition.is_none_or(|content| registry.has_content(path.as_str(), &content)) {
                Arc::make_mut(&mut registry.records).insert(path.to_string(), record);
            }
        }
        registry
    }

    /// With no note of the content, as from release 0.1.0, an automatic save is private and event keys are the
    /// owner's. A save with no line is private while a damaged line may be its own.
    pub fn record(&self, path: &str) -> SaveRecord {
        let mut record = self.records.get(&fold(path)).cloned().unwrap_or_default();
        if record.content.is_none() {
            record.provenance.private =
                is_reserved(path) || (record.owner.is_none() && !self.damaged.is_empty());
            record.provenance.authors =
                record.owner.clone().map_or(EventAuthors::Unknown, EventAuthors::Sole);
            record.provenance.identity = record.owner.is_some().then(|| record.identity_by(&fold(path)));
        }
        record
    }

    /// `None` if a line is damaged.
    pub fn all_records(&self) -> Option<impl Iterator<Item = &SaveRecord>> {
        self.damaged.is_empty().then(|| self.records.values())
    }

    /// The lower-case path and the size of each file that a player has.
    pub fn files_of(&self, player: &PlayerId) -> impl Iterator<Item = (&str, u64)> {
        let owned = self.records.iter().filter(move |(_, record)| record.belongs_to(player));
        owned.filter_map(|(path, _)| Some((path.as_str(), locate(self.disk, path).ok()?.file_len()?)))
    }

    /// Calls `replace`, which writes the file at `path`, so that `record` takes effect at the same instant as the file. The
    /// save's `other` file gets the same owner and shares. The save folder must be locked.
    pub fn replace(
        &mut self,
        path: &str,
        other: Option<&str>,
        record: SaveRecord,
        replace: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.forget_missing();
        self.store(Some(Line { path: fold(path), record: &record, condition: record.content.clone() }))?;
        replace()?;
        let records = Arc::make_mut(&mut self.records);
        if let Some(other) = other.and_then(|other| records.get_mut(&fold(other))) {
            // A record with no `content` credits its event keys to its owner. Stop that, since the owner changes.
            other.content =
                other.content.take().or((other.owner != record.owner).then(|| ContentHash::of(&[])));
            (other.owner, other.shares, other.outdates) = (record.owner.clone(), record.shares.clone(), None);
        }
        records.insert(fold(path), record);
        // The save is durable and its record known. This only saves later readers from hashing the file.
        _ = self.store(None);
        Ok(())
    }

    /// Changes the records of files that stay as they are. The save folder must be locked.
    pub fn update(&mut self, records: impl IntoIterator<Item = (String, SaveRecord)>) -> Result<()> {
        Arc::make_mut(&mut self.records)
            .extend(records.into_iter().map(|(path, record)| (fold(&path), record)));
        self.store(None)
    }

    /// Drops the lines of files that are gone, if the disk has room. The save folder must be locked.
    pub fn tidy(&mut self) {
        if self.forget_missing() {
            // A line without a file means nothing, and deleting must work on a full disk.
            _ = self.store(None);
        }
    }

    fn has_content(&self, path: &str, content: &ContentHash) -> bool {
        let place = locate(self.disk, path).ok().filter(|place| place.file_len() == Some(content.bytes));
        let bytes = place.and_then(|place| self.disk.read(&place.path, content.bytes).ok());
        bytes.is_some_and(|bytes| ContentHash::of(&[bytes]) == *content)
    }

    /// Says whether any was missing. A file that cannot be looked at just now keeps its record.
    fn forget_missing(&mut self) -> bool {
        let before = self.records.len();
        Arc::make_mut(&mut self.records)
            .retain(|path, _| !locate(self.disk, path).is_ok_and(|place| place.stat.is_none()));
        self.records.len() < before
    }

    fn store(&mut self, pending: Option<Line<&SaveRecord>>) -> Result<()> {
        if let Some(path) = self.unsettled.take() {
            // A killed process may have left its rename unflushed, and the registry must not be durable before that is.
            if let Ok(Located { path, stat: Some(_) }) = locate(self.disk, path.as_str()) {
                self.disk.flush_folder(split(&path).0)?;
            }
        }
        let settled =
            self.records.iter().map(|(path, record)| Line { path: path.clone(), record, condition: None });
        let mut text: Vec<_> = self.damaged.iter().flat_map(|line| [line, &b"\n"[..]].concat()).collect();
        for line in settled.chain(pending) {
            serde_json::to_writer(&mut text, &line).expect("a line is strings and numbers");
            text.push(b'\n');
        }
        self.disk.stage(TEMPORARY, &[text.into()])?.commit(PATH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::SimDisk;

    #[test]
    fn the_same_text_is_parsed_once_unless_it_is_unsettled_or_damaged() {
        let (disk, last) = (SimDisk::default(), LastRead::default());
        let load = || Registry::load(&disk, &last).unwrap();
        let owner = || load().record("take.dat").owner;
        for id in ["ada", "eve"] {
            disk.put(PATH, format!(r#"{{"path":"take.dat","owner":"{id}"}}"#));
            assert_eq!(owner().unwrap(), id);
            assert!(Arc::ptr_eq(&load().records, &load().records));
        }

        let condition = serde_json::to_string(&ContentHash::of(&["new".into()])).unwrap();
        disk.put(PATH, format!(r#"{{"path":"take.dat","owner":"bo","if":{condition}}}"#));
        assert_eq!(owner(), None);
        disk.put("take.dat", "new");
        assert_eq!(owner().unwrap(), "bo");

        disk.put(PATH, "damaged");
        assert_eq!([load(), load()].map(|it| it.record("take.dat").provenance.private), [true; 2]);
    }
}
