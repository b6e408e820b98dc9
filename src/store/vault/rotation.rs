//! Autosaves and exit saves: numbered files, of which the newest few are kept.

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::find::{locate, spellings};
use super::ledger::Ledger;
use super::{Admission, Provenance, SaveRecord, Saved, Vault};
use crate::error::{Result, error};
use crate::name::PlayerId;
use crate::store::disk::{join, split};
use crate::store::save_name::{NATIVE_EXTENSION, SaveName};

const AUTOSAVES: &str = "autosave";
const EXIT_SAVES: &str = "exit";

/// The characters of a player's id that appear in a file's name.
const MAX_LABEL: usize = 32;

impl Vault {
    /// Writes `autosave/SERIES-NUMBER.dat`, and then removes all but the newest `keep` of that series.
    ///
    /// A `keep` of 0 keeps all. Autosaves have no owner.
    pub fn autosave(&self, series: &SaveName, content: (&[Bytes], Provenance), keep: usize) -> Result<Saved> {
        self.rotate(&join(AUTOSAVES, series.stem()), None, content, keep)
    }

    /// Writes `exit/PLAYER-NUMBER.dat`, and then removes all but that player's newest `keep`.
    ///
    /// A `keep` of 0 keeps all. The player owns the save, and it does not count towards their quota.
    pub fn exit_save(
        &self,
        player: &PlayerId,
        content: (&[Bytes], Provenance),
        keep: usize,
    ) -> Result<Saved> {
        self.rotate(&join(EXIT_SAVES, &label(player)), Some(player), content, keep)
    }

    fn rotate(
        &self,
        series: &str,
        owner: Option<&PlayerId>,
        (pieces, provenance): (&[Bytes], Provenance),
        keep: usize,
    ) -> Result<Saved> {
        let _turn = self.take_turn()?;
        let (folder, prefix) = split(series);
        let folder = locate(&*self.disk, folder)?.path;
        let mut earlier: Vec<_> = spellings(&*self.disk, &folder)?
            .into_iter()
            .filter_map(|(name, spelling)| Some((number_in(&name, prefix)?, join(&folder, &spelling))))
            .collect();
        earlier.sort();
        let number = earlier.last().map_or(Some(1), |(last, _)| last.checked_add(1));
        let number = number.ok_or_else(|| error!(Limit, "{series} has run out of numbers"))?;
        let path = join(&folder, &format!("{prefix}-{number:06}{NATIVE_EXTENSION}"));

        let mut ledger = Ledger::load(&*self.disk)?;
        let record = SaveRecord {
            owner: owner.map(|owner| str::to_owned(owner)),
            provenance,
            ..SaveRecord::default()
        };
        let saved = self.put(&mut ledger, Admission { path, other: None, record }, pieces)?;
        if let Some(others) = keep.checked_sub(1) {
            // Two ids could hash to one label, so the ledger decides whose a file is.
            let own = earlier.iter().rev().filter(|(_, path)| ledger.record(path).owner().as_ref() == owner);
            // The new save is durable, and a file that will not go is tried again next time.
            own.skip(others).for_each(|(_, path)| _ = self.disk.remove(path));
            if self.disk.flush_folder(&folder).is_ok() {
                ledger.tidy();
            }
        }
        Ok(saved)
    }
}

/// Whether a path lies in a folder that only Keystage writes to.
pub fn is_reserved(path: &str) -> bool {
    // By upper case, as a file system that ignores case compares them.
    let is_same = |a: &str, b: &str| a.to_uppercase() == b.to_uppercase();
    path.split_once('/').is_some_and(|(top, _)| is_same(top, AUTOSAVES) || is_same(top, EXIT_SAVES))
}

fn number_in(name: &str, prefix: &str) -> Option<u64> {
    let digits = name.strip_prefix(prefix)?.strip_prefix('-')?.strip_suffix(NATIVE_EXTENSION)?;
    digits.parse().ok().filter(|number| format!("{number:06}") == digits)
}

/// The id itself if it is fit for a file's name, or else what is legible of it and a hash.
fn label(player: &PlayerId) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    let legible: String = player.chars().take(MAX_LABEL).map(plain).collect();
    if legible == **player { legible } else { format!("{legible}-{:08x}", xxh3_64(player.as_bytes()) as u32) }
}
