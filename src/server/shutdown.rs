//! What a close saves, how far it has come, and whose work it has lost. What matters most comes first.

use std::collections::BTreeMap;

use super::files::{AutoSaver, Files};
use super::job::Context;
use super::journal::Journaling;
use super::links::Links;
use super::players::Players;
use super::requests::Requests;
use super::succession::Succession;
use crate::document::access::World;
use crate::error::{Error, error};
use crate::name::PlayerId;
use crate::session::Activity;

#[derive(Default)]
pub struct Shutdown {
    pub phase: ClosePhase,
    /// How many of each player's edits were refused because of the close.
    lost_edits: BTreeMap<PlayerId, usize>,
    /// The players whose messages were not all read.
    unread: Vec<PlayerId>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ClosePhase {
    /// The scene goes to the disk as an autosave. Meanwhile the edits that have been received land.
    #[default]
    LandingEdits,
    /// They all have, or their time is up. The scene is saved again if they changed it.
    SavingScene,
    /// The journal is closed, and the exit saves are made in the time that is left.
    SavingCopies,
}

impl Shutdown {
    pub fn count_lost_edit(&mut self, player: &PlayerId) {
        *self.lost_edits.entry(player.clone()).or_default() += 1;
    }

    pub fn losses(&self) -> impl Iterator<Item = Error> {
        let edits = |(player, count)| error!(Timeout, "{count} of {player}'s edits did not land");
        let unread = |player| error!(Timeout, "{player}'s last messages were not read in time");
        self.lost_edits.iter().map(edits).chain(self.unread.iter().map(unread))
    }
}

/// [`Shutdown`], with all that a close waits for and saves.
pub struct Closer<'a> {
    pub shutdown: &'a mut Shutdown,
    pub cx: &'a mut Context,
    pub world: &'a World,
    pub players: &'a Players,
    pub requests: &'a Requests,
    pub links: &'a mut Links,
    pub files: &'a mut Files,
    pub journal: Option<&'a Journaling>,
    pub succession: &'a Succession,
}

impl Closer<'_> {
    /// Saves the scene, and reads the clients' last messages whatever their rate.
    pub fn begin(&mut self) {
        self.cx.is_closing = true;
        self.files.storage.begin_close();
        self.save_scene();
        for (player, link) in self.links.iter_mut() {
            link.pace(self.cx, self.requests.has_waiting(player));
        }
    }

    /// Whether every command and import that the players have sent has ended.
    pub fn has_taken_all(&self) -> bool {
        let is_importing = self.files.storage.tasks.iter().any(|task| task.what == Activity::Import);
        let is_idle = |player| self.requests.is_idle(player) && !self.links[player].is_decoding();
        !is_importing && self.players.ids().all(is_idle)
    }

    pub fn stop_landing(&mut self) {
        let is_unread = |it: &&PlayerId| self.links[*it].is_decoding() || self.cx.hub.has_unread(it);
        let unread = self.players.ids().filter(is_unread).cloned().collect();
        (self.shutdown.phase, self.shutdown.unread) = (ClosePhase::SavingScene, unread);
    }

    /// Does nothing unless edits have landed since the close began.
    pub fn save_scene_again(&mut self) {
        if !self.files.storage.has_begun_saving(self.world.scene()) {
            self.save_scene();
        }
    }

    pub fn save_copies(&mut self) {
        self.shutdown.phase = ClosePhase::SavingCopies;
        let storage = &mut self.files.storage;
        let is_saved = storage.has_saved(self.world.scene());
        match self.journal {
            Some(journal) => journal.close(self.cx, &mut storage.tasks, self.world.clone(), is_saved),
            None => self.saver().archive_own_run(None),
        }
        let (players, succession) = (self.players, self.succession);
        let present = players.roster().values().map(|profile| &profile.actor).chain(players.leaving());
        for actor in present.chain(succession.lacking_exit_saves()) {
            self.saver().exit_save(actor.clone(), None);
        }
    }

    fn save_scene(&mut self) {
        self.saver().save_scene();
        self.files.hiding.review_soon();
    }

    fn saver(&mut self) -> AutoSaver<'_> {
        AutoSaver { storage: &mut self.files.storage, cx: self.cx, world: self.world, players: self.players }
    }
}
