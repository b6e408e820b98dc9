//! Finds and loads versions for a player, under the rules that hold for saves.

use std::sync::Arc;

use super::registry::Registry;
use super::{Opener, Provenance, SaveDir, SaveRecord};
use crate::error::{Result, ensure};
use crate::formats::{Loaded, ReadOptions};
use crate::name::Name;
use crate::progress::Progress;
use crate::store::history::Version;

impl SaveRecord {
    /// The record that a version was made with. If that cannot be read, the version is private to the server.
    pub fn of(version: &Version) -> Self {
        let private = |_| Self::new(None, Provenance { private: true, ..Provenance::default() });
        serde_json::from_slice(&version.about.access).unwrap_or_else(private)
    }

    /// The same with its identity filled in. That of a version with no file goes by its number.
    pub fn identified(version: &Version) -> Self {
        let mut record = Self::of(version);
        record.provenance.identity = record.identity().or_else(|| Some(record.identity_by(&version.number)));
        record
    }
}

impl SaveDir {
    /// Up to `limit` of the versions that `opener` may open, newest first. They are those that are `wanted`,
    /// and that hold `entity` if one is named.
    pub fn versions(
        &self,
        opener: &Opener,
        wanted: impl Fn(&Version) -> bool,
        entity: Option<&Name>,
        limit: usize,
    ) -> Result<Vec<Arc<Version>>> {
        let registry = self.registry()?;
        self.history().list(|version| wanted(version) && opens(version, &registry, opener), entity, limit)
    }

    pub fn version(&self, number: u64, opener: &Opener) -> Result<Arc<Version>> {
        let (version, player) = (self.history().get(number)?, &opener.player);
        let opens = opens(&version, &self.registry()?, opener);
        ensure!(opens, Denied, "version {number} holds hidden work, and is not shared with {player}");
        Ok(version)
    }

    pub fn load_version(
        &self,
        version: &Version,
        options: &ReadOptions,
        progress: &Progress,
    ) -> Result<Loaded> {
        self.history().load(version, options, progress)
    }
}

/// A share counts only while the save still has it. One that is newer than a version opens that version only
/// if the save still holds just the same, since an earlier one may hold other secrets.
fn opens(version: &Version, registry: &Registry, opener: &Opener) -> bool {
    let mut record = SaveRecord::identified(version);
    let is_still_shared = version.about.save.as_ref().is_some_and(|path| {
        let now = registry.record(path.as_str());
        let covers = |since| version.number > since || now.content == record.content;
        now.owner == record.owner && now.readable_since(&opener.player).is_some_and(covers)
    });
    record.shares.clear();
    record.opens_for(opener) || is_still_shared || version.about.player.as_ref() == Some(&opener.player)
}
