//! Keeps the sending of files from getting round the rules for saves, and saves from getting round those for inboxes.

use super::registry::{LastRead, Registry};
use super::{Opener, SaveDir};
use crate::error::{Result, ensure};
use crate::name::PlayerId;
use crate::store::disk::{Disk, lineage};
use crate::store::exchange::is_inbox;
use crate::store::save_name::{fold, is_export, strip_extension};

impl SaveDir {
    /// Refuses to send a player a save that they could not open.
    pub fn check_sendable(&self, path: &str, opener: impl FnOnce() -> Result<Opener>) -> Result<()> {
        if !could_be_save(path) {
            return Ok(());
        }
        let (opener, record) = (opener()?, self.registry()?.record(path));
        let player = &opener.player;
        ensure!(
            record.opens_for(&opener),
            Denied,
            "{path} holds hidden work, and is not shared with {player}"
        );
        Ok(())
    }

    /// Refuses a player any folder that is in an inbox, in the same words whatever is there.
    pub(super) fn check_folder(&self, folder: &str, player: &PlayerId, is_privileged: bool) -> Result<()> {
        for folder in lineage(folder).filter(|_| !is_privileged) {
            let is_open = !is_inbox(&*self.disk, folder)?;
            ensure!(is_open, Denied, "{folder} is for received files, and is closed to {player}");
        }
        Ok(())
    }
}

/// Refuses to put a received file in the place of a save that Keystage wrote.
pub fn check_no_save(disk: &dyn Disk, path: &str) -> Result<()> {
    if could_be_save(path) {
        let record = Registry::load(disk, &LastRead::default())?.record(path);
        ensure!(record.owner.is_none() && record.content.is_none(), Exists, "{path} is a save");
    }
    Ok(())
}

fn could_be_save(path: &str) -> bool {
    let path = fold(path);
    strip_extension(&path).is_some() || is_export(&path)
}
