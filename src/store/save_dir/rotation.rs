//! Autosaves and exit saves: numbered files, of which the newest few are kept.

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::find::{locate, spellings};
use super::registry::Registry;
use super::{Provenance, SaveDir, SaveRecord, Saved, WritePlan};
use crate::error::{Result, error};
use crate::formats::native::EXTENSION;
use crate::name::PlayerId;
use crate::store::SaveName;
use crate::store::disk::{join, split};
use crate::store::history::{Version, VersionKind};

const AUTOSAVES: &str = "autosave";
const EXIT_SAVES: &str = "exit";

/// The characters of a player's id that appear in a file's name.
const MAX_LABEL: usize = 32;

impl SaveDir {
    /// Writes `autosave/SERIES-NUMBER.dat`, and then removes all but the newest `keep` of that series.
    ///
    /// A `keep` of 0 keeps all. Autosaves have no owner.
    pub fn autosave(&self, series: &SaveName, file: (&[Bytes], Provenance), keep: usize) -> Result<Saved> {
        self.rotate(&join(AUTOSAVES, series.stem()), None, file, keep)
    }

    /// Writes `exit/PLAYER-NUMBER.dat`, and then removes all but that player's newest `keep`.
    ///
    /// A `keep` of 0 keeps all. The player owns the save, and it does not count towards their quota.
    pub fn exit_save(&self, player: &PlayerId, file: (&[Bytes], Provenance), keep: usize) -> Result<Saved> {
        self.rotate(&join(EXIT_SAVES, &label(player)), Some(player), file, keep)
    }

    fn rotate(
        &self,
        series: &str,
        owner: Option<&PlayerId>,
        (pieces, provenance): (&[Bytes], Provenance),
        keep: usize,
    ) -> Result<Saved> {
        let _lock = self.lock()?;
        let (folder, prefix) = split(series);
        let folder = locate(&*self.disk, folder)?.path;
        let mut earlier: Vec<_> = spellings(&*self.disk, &folder)?
            .into_iter()
            .filter_map(|(name, spelling)| Some((number_in(&name, prefix)?, join(&folder, &spelling))))
            .collect();
        earlier.sort();
        let last = earlier.last().map(|(last, _)| *last).max(owner.and_then(|_| self.last_exit_save(prefix)));
        let number = last.map_or(Some(1), |last| last.checked_add(1));
        let number = number.ok_or_else(|| error!(Limit, "{series} has run out of numbers"))?;
        let path = join(&folder, &format!("{prefix}-{number:06}{EXTENSION}"));

        let mut registry = self.registry()?;
        let record = SaveRecord::new(owner, provenance);
        let saved = self.put(&mut registry, WritePlan { path, other: None, record }, pieces)?;
        // Two ids could hash to one label, so the registry decides whose a file is.
        let mut own: Vec<_> = earlier.into_iter().map(|(_, path)| path).collect();
        own.retain(|path| registry.record(path).owner().as_ref() == owner);
        let surplus = keep.checked_sub(1).map_or(0, |others| own.len().saturating_sub(others));
        let removable = self.archive_oldest(&registry, &own, surplus);
        // The new save is durable, and a file that will not go is tried again next time.
        for why in removable.iter().filter_map(|path| self.disk.remove(path).err()) {
            log::warn!("an old save stays: {why}");
        }
        if !removable.is_empty() && self.disk.flush_folder(&folder).is_ok() {
            registry.tidy();
        }
        Ok(saved)
    }

    /// The highest number that the history knows in a series of exit saves. If a deleted one's were used again,
    /// one purge would take both.
    fn last_exit_save(&self, prefix: &str) -> Option<u64> {
        let number = |version: &Version| number_in(split(version.about.save.as_ref()?.as_str()).1, prefix);
        let is_exit_save = |version: &Version| version.about.what == VersionKind::ExitSave;
        self.history().list(is_exit_save, None, usize::MAX).ok()?.iter().filter_map(|it| number(it)).max()
    }

    /// Those of the first `count` files that are safe in the history.
    ///
    /// If one was not there yet, the later files go in with it, so that their versions come in order.
    fn archive_oldest<'a>(&self, registry: &Registry, paths: &'a [String], count: usize) -> Vec<&'a String> {
        let (mut safe, mut is_behind) = (Vec::new(), false);
        for (place, path) in paths.iter().enumerate() {
            if place >= count && !is_behind {
                break;
            }
            match self.archive(registry, path) {
                Ok(was_missing) => {
                    is_behind |= was_missing;
                    safe.extend((place < count).then_some(path));
                }
                Err(why) => self.add_notice(registry.record(path).owner().as_ref(), why),
            }
        }
        safe
    }
}

/// Whether a path lies in a folder that only Keystage writes to.
pub fn is_reserved(path: &str) -> bool {
    kind_of(path) != VersionKind::Save
}

/// What the file at a path is, going by its folder.
pub fn kind_of(path: &str) -> VersionKind {
    // By upper case, as a file system that ignores case compares them.
    match path.split_once('/').map(|(top, _)| top.to_uppercase()) {
        Some(top) if top.eq_ignore_ascii_case(AUTOSAVES) => VersionKind::Autosave,
        Some(top) if top.eq_ignore_ascii_case(EXIT_SAVES) => VersionKind::ExitSave,
        _ => VersionKind::Save,
    }
}

fn number_in(name: &str, prefix: &str) -> Option<u64> {
    let digits = name.strip_prefix(prefix)?.strip_prefix('-')?.strip_suffix(EXTENSION)?;
    digits.parse().ok().filter(|number| format!("{number:06}") == digits)
}

/// The id itself if it is fit for a file's name, or else its letters and digits and a hash.
fn label(player: &PlayerId) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    let legible: String = player.chars().take(MAX_LABEL).map(plain).collect();
    if legible == **player { legible } else { format!("{legible}-{:08x}", xxh3_64(player.as_bytes()) as u32) }
}
