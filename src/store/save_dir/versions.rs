//! Ties the saves to the history: each becomes a version, and none is replaced or removed before it is one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard, PoisonError};

use bytes::Bytes;

use super::find::resolve;
use super::record::ContentHash;
use super::registry::Registry;
use super::{EventAuthors, Provenance, SaveDir, SaveRecord, Saved, Saver, pair, rotation};
use crate::document::access::World;
use crate::error::{Code, Error, Result, error};
use crate::formats::{Format, ReadOptions};
use crate::limits::Limits;
use crate::model::scene::Scene;
use crate::name::{Name, PlayerId};
use crate::progress::Progress;
use crate::store::SaveName;
use crate::store::disk::split;
use crate::store::history::{About, History, Version, VersionKind};

/// Why the history could not keep something, and which player to tell.
pub type Notice = (Option<PlayerId>, Error);

impl SaveDir {
    pub(super) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(|poisoned| {
            // A panic may have left what it remembers half changed. All of that can be read again.
            self.history.clear_poison();
            let mut history = poisoned.into_inner();
            *history = History::new(self.disk.clone());
            history
        })
    }

    /// Calls `add` to make a version, and asks for a thinning. Gives its number.
    pub(super) fn add(&self, add: impl FnOnce(&mut History) -> Result<Arc<Version>>) -> Result<u64> {
        let number = add(&mut self.history())?.number;
        self.has_added.store(true, Relaxed);
        self.needs_thinning.store(true, Relaxed);
        let is_closing = self.maintenance.advance(0).is_err();
        if is_closing {
            // No thinning will follow. The version is durable, and what is not merged now is merged later.
            _ = self.history().merge_small_packs(&self.maintenance);
        }
        Ok(number)
    }

    /// Makes a version of a save that `player` has just written, from its scene if that is at hand.
    ///
    /// A failure is only noted. The save is on the disk, and is tried again before anything replaces it.
    pub fn add_version(
        &self,
        Saved { path, .. }: &Saved,
        player: Option<&PlayerId>,
        pieces: &[Bytes],
        scene: Option<(&Scene, &World)>,
    ) {
        let add = || {
            let record = self.registry()?.record(path);
            if record.content != Some(ContentHash::of(pieces)) {
                // Another session has replaced it already, and so has made the version.
                return Ok(());
            }
            let about = About { player: player.cloned(), ..self.about_file(path, &record, pieces)? };
            let added = self.add(|history| match scene {
                Some((scene, world)) => history.add(about, scene, Some(world), &Progress::default()),
                None => history.add_file(about, pieces.concat().into(), &any_file()),
            });
            added.map(drop)
        };
        if let Err(why) = add() {
            self.add_notice(player, why.context(format_args!("{path} is saved, but is not in the history")));
        }
    }

    /// Makes a version that has a label and no file. Gives its number.
    pub fn mark(
        &self,
        label: Name,
        player: &PlayerId,
        (scene, world): (&Scene, &World),
        provenance: Provenance,
        progress: &Progress,
    ) -> Result<u64> {
        let record = SaveRecord::new(Some(player), provenance);
        let about = About { label: Some(label), ..about(VersionKind::Mark, &record) };
        self.add(|history| history.add(about, scene, Some(world), progress))
    }

    /// Makes sure that the file at `path`, if there is one, is in the history. The save folder must be locked.
    ///
    /// Says whether it had to be added.
    pub(super) fn archive(&self, registry: &Registry, path: &str) -> Result<bool> {
        let archive = || {
            if self.disk.stat(path)?.is_none() {
                return Ok(false);
            }
            let file = [self.disk.read(path, u64::MAX)?];
            let (mut record, content) = (registry.record(path), ContentHash::of(&file));
            if record.content.replace(content.clone()).is_some_and(|written| written != content) {
                // It was changed by hand, so anyone may have written what it holds.
                record.provenance.authors = EventAuthors::Unknown;
            }
            let about = self.about_file(path, &record, &file)?;
            let is_same = |version: &Version| {
                version.about.file == about.file
                    && about.save.as_ref().is_some_and(|save| version.is_of(save))
                    && SaveRecord::of(version).owner == record.owner
            };
            if self.history().holds(is_same)? {
                return Ok(false);
            }
            let [file] = file;
            self.add(|history| history.add_file(about, file, &any_file())).map(|_| true)
        };
        archive().map_err(|why| why.context(format_args!("{path} stays, since the history cannot take it")))
    }

    /// The record's `content` must be that of `pieces`.
    fn about_file(&self, path: &str, record: &SaveRecord, pieces: &[Bytes]) -> Result<About> {
        let file = self.file_hashes.of(path, record.content.as_ref(), pieces);
        Ok(About {
            save: Some(SaveName::parse(path)?),
            file: Some(file),
            ..about(rotation::kind_of(path), record)
        })
    }

    /// Deletes a save in both formats, and erases those of its versions that `saver` may delete.
    ///
    /// The save may be gone already, or be another player's by now, as long as some version is theirs.
    pub fn purge(&self, name: &SaveName, saver: &Saver) -> Result<Saved> {
        self.check_folder(split(name.as_str()).0, &saver.player, saver.privileged)?;
        let _lock = self.lock()?;
        let name = &resolve(&*self.disk, name)?;
        let mut registry = self.registry()?;
        let is_contested =
            pair::find_export(&*self.disk, &registry, &SaveName::parse(name.stem())?)?.is_some();
        let (files, mut outcome) = match pair::find(&*self.disk, &registry, name, &saver.player) {
            Err(why) if why.code != Code::NotFound => return Err(why),
            Err(missing) => (Vec::new(), Err(missing)),
            Ok(files) => {
                (files, Err(error!(Denied, "{} may not purge {name}, which is another's", saver.player)))
            }
        };
        let is_theirs = |record: &SaveRecord| saver.privileged || record.belongs_to(&saver.player);
        self.history().check_purge()?;
        for file in files.into_iter().rev().filter(|file| is_theirs(&file.record)) {
            outcome = Ok(self.remove(&mut registry, file)?);
        }
        // An old folder may hold another save under a second spelling of the name.
        let is_of_twin = |version: &Version| {
            let twin = version.save().filter(|save| save.stem() != name.stem());
            twin.is_some_and(|twin| pair::find(&*self.disk, &registry, &twin, &saver.player).is_ok())
        };
        // So may an export and a save, which `walk.glb` and `walk.glb.dat` are.
        let is_same_kind = |version: &Version| {
            !is_contested || version.about.save.as_ref().is_some_and(|it| it.is_export() == name.is_export())
        };
        let is_purged = |version: &Version| {
            version.is_of(name)
                && is_same_kind(version)
                && is_theirs(&SaveRecord::of(version))
                && !is_of_twin(version)
        };
        let purged = self.history().purge(is_purged)?;
        outcome.or_else(|why| {
            (purged > 0).then(|| Saved { path: name.file(Format::Native), bytes: 0 }).ok_or(why)
        })
    }

    /// True at first, and once after any change that [`Self::thin_history`] should follow. This does not block.
    pub fn take_needs_thinning(&self) -> bool {
        self.needs_thinning.load(Relaxed) && self.needs_thinning.swap(false, Relaxed)
    }

    /// Thins out the history if that is due. Gives all that players should hear of since the last call.
    pub fn thin_history(&self, quota: u64) -> Vec<Notice> {
        let has_added = self.has_added.load(Relaxed);
        if !has_added {
            // This is the session's start. A failure loses nothing, and the next session tries again.
            _ = self.prune_hidden();
        }
        // A session that only reads may have a smaller quota than the one that the folder is kept under.
        let quota = if has_added { quota } else { u64::MAX };
        let forced_out = self.history().thin(quota, &self.maintenance);
        let mut notices = std::mem::take(&mut *self.notices());
        match forced_out {
            Ok(versions) => {
                let by_player = versions.chunk_by(|a, b| a.about.player == b.about.player);
                notices.extend(by_player.map(|lost| quota_notice(lost, quota)));
            }
            Err(why) if why.code == Code::Cancelled => {}
            Err(why) => notices.push((None, why.context("the history could not be thinned out"))),
        }
        notices
    }

    /// Cancels thinning and the archiving of old runs, so that they do not delay the saves of a closing session. This does not block.
    pub fn cancel_maintenance(&self) {
        self.maintenance.cancel();
    }

    pub(super) fn add_notice(&self, player: Option<&PlayerId>, error: Error) {
        self.notices().push((player.cloned(), error));
        self.needs_thinning.store(true, Relaxed);
    }

    fn notices(&self) -> MutexGuard<'_, Vec<Notice>> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn about(what: VersionKind, record: &SaveRecord) -> About {
    let access = serde_json::to_vec(record).expect("a record is strings and numbers").into();
    About { what, save: None, player: record.owner(), label: None, file: None, access }
}

/// Wide limits for reading a file into the history. One that exceeds them is kept too, but its entities are not indexed.
pub(super) fn any_file() -> ReadOptions {
    let limits = Limits::for_any_value();
    ReadOptions::new(PlayerId::host(), limits, limits.max_memory / 4)
}

/// For versions that have one player.
fn quota_notice(lost: &[Arc<Version>], quota: u64) -> Notice {
    let player = lost[0].about.player.clone();
    let whose = player.as_ref().map_or("the server".to_owned(), ToString::to_string);
    let (count, last) = (lost.len(), lost.iter().map(|version| version.number).max().unwrap_or_default());
    let marks = lost.iter().filter(|version| version.about.what == VersionKind::Mark).count();
    let notice = error!(
        Quota,
        "history_quota ({quota} bytes) forced out {count} of {whose}'s versions, {marks} of them marked, \
         the newest being version {last}"
    );
    (player, notice)
}
