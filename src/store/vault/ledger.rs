//! Who owns each save. `docs/journal-format.md` specifies the file.
//!
//! A save and the ledger cannot be replaced in one step. So before a save changes hands, the ledger notes
//! who will own it once it has the new bytes, and whichever file a power cut leaves has the right owner.
//! Sizes are not kept: the disk is asked, so usage follows whatever is done there by hand.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::find::{Place, locate};
use crate::error::{Code, Result};
use crate::name::PlayerId;
use crate::store::disk::{Disk, split, total_len};
use crate::store::save_name::{SaveName, fold};

const PATH: &str = ".keystage/owners.jsonl";
const TEMPORARY: &str = ".keystage/owners.tmp";
const MAX_BYTES: u64 = 256 << 20;

pub struct Ledger<'a> {
    disk: &'a dyn Disk,
    /// By lower-case path. Some of these files may have been deleted by hand.
    owners: BTreeMap<String, PlayerId>,
    /// A save whose handover was interrupted. That must be settled before the save changes again.
    unsettled: Option<SaveName>,
}

/// Ids are plain strings here because JSON cannot lend out one that has escapes.
#[derive(Serialize, Deserialize)]
struct Line {
    path: String,
    owner: String,
    /// Makes the line count only if the file has this content.
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    condition: Option<Fingerprint>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    bytes: u64,
    xxh3: String,
}

impl Fingerprint {
    fn of(pieces: &[Bytes]) -> Self {
        let mut hasher = Xxh3Default::new();
        pieces.iter().for_each(|piece| hasher.update(piece));
        Self { bytes: total_len(pieces), xxh3: format!("{:032x}", hasher.digest128()) }
    }

    fn matches(&self, disk: &dyn Disk, path: &str) -> bool {
        let place = locate(disk, path).ok().filter(|place| place.file_len() == Some(self.bytes));
        let content = place.and_then(|place| disk.read(&place.path, self.bytes).ok());
        content.is_some_and(|content| Self::of(&[content]) == *self)
    }
}

impl<'a> Ledger<'a> {
    /// A damaged line is passed over. Its save then has no owner, which protects it and blocks no other.
    pub fn load(disk: &'a dyn Disk) -> Result<Self> {
        let text = match disk.read(PATH, MAX_BYTES) {
            Err(error) if error.code == Code::NotFound => Bytes::new(),
            text => text?,
        };
        let mut ledger = Self { disk, owners: BTreeMap::new(), unsettled: None };
        for line in text.split(|&byte| byte == b'\n') {
            let Ok(Line { path, owner, condition }) = serde_json::from_slice(line) else { continue };
            let (Ok(path), Ok(owner)) = (SaveName::parse(&path), PlayerId::new(&owner)) else { continue };
            if condition.is_some() {
                ledger.unsettled = Some(path.clone());
            }
            if condition.is_none_or(|content| content.matches(disk, path.as_str())) {
                ledger.owners.insert(path.to_string(), owner);
            }
        }
        Ok(ledger)
    }

    pub fn owner(&self, path: &str) -> Option<&PlayerId> {
        self.owners.get(&fold(path))
    }

    /// The lower-case path and the size of each file that a player has.
    pub fn files_of(&self, player: &PlayerId) -> impl Iterator<Item = (&str, u64)> {
        let owned = self.owners.iter().filter(move |(_, owner)| *owner == player);
        owned.filter_map(|(path, _)| Some((path.as_str(), locate(self.disk, path).ok()?.file_len()?)))
    }

    /// Has `replace` put `pieces` at `path`, which is `owner`'s from that instant. The vault must be locked.
    pub fn hand_over(
        &mut self,
        path: &str,
        owner: &PlayerId,
        pieces: &[Bytes],
        replace: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.owner(path) == Some(owner) && self.unsettled.is_none() {
            return replace();
        }
        self.forget_missing();
        let condition = Some(Fingerprint::of(pieces));
        self.store(Some(Line { path: fold(path), owner: str::to_owned(owner), condition }))?;
        replace()?;
        self.owners.insert(fold(path), owner.clone());
        // The save is durable and its owner known. Settling only spares later readers the fingerprint.
        _ = self.store(None);
        Ok(())
    }

    /// Drops the lines of files that are gone, if the disk has room. The vault must be locked.
    pub fn tidy(&mut self) {
        if self.forget_missing() {
            // A line without a file means nothing, and deleting must work on a full disk.
            _ = self.store(None);
        }
    }

    /// Says whether any was missing. A file that cannot be looked at just now keeps its owner.
    fn forget_missing(&mut self) -> bool {
        let before = self.owners.len();
        self.owners.retain(|path, _| !locate(self.disk, path).is_ok_and(|place| place.stat.is_none()));
        self.owners.len() < before
    }

    fn store(&mut self, handover: Option<Line>) -> Result<()> {
        if let Some(path) = self.unsettled.take() {
            // A killed process may have left its rename unflushed, and the ledger must not outlive that.
            if let Ok(Place { path, stat: Some(_) }) = locate(self.disk, path.as_str()) {
                self.disk.flush_folder(split(&path).0)?;
            }
        }
        let settled = self.owners.iter().map(|(path, owner)| Line {
            path: path.clone(),
            owner: str::to_owned(owner),
            condition: None,
        });
        let mut text = Vec::new();
        for line in settled.chain(handover) {
            serde_json::to_writer(&mut text, &line).expect("a line is strings and numbers");
            text.push(b'\n');
        }
        self.disk.stage(TEMPORARY, &[text.into()])?.commit(PATH)
    }
}
