//! What a server or a client holds now, borrowed from the parts that own it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Playback;
use crate::document::access::{Actor, World};
use crate::error::{Result, error};
use crate::model::scene::Scene;
use crate::name::{EntityId, PlayerId, Printable};
use crate::net::sync::{Live, Slot, Subject};

#[derive(Clone, Copy)]
pub struct View<'a> {
    /// On a client, with its pending edits on top.
    pub world: &'a World,
    pub live: &'a Live,
    /// On a client that is joining again: what it had before, which stands in for what it has yet to be sent.
    pub earlier_live: &'a [Live],
    pub roster: &'a Roster,
    /// The session's own player, which a client learns from the server.
    pub own: Option<&'a PlayerId>,
    pub playback: Option<&'a Playback>,
    /// The seconds since the server's first tick, which is what the wire gives times in.
    pub server_time: f64,
    /// The same as hosts are told it.
    pub time: f64,
}

pub type Roster = BTreeMap<PlayerId, Profile>;

/// What everyone knows of a player.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub actor: Actor,
    /// Whether their client has joined.
    pub linked: bool,
    /// Whether their client, joined or joining, is a lite peer, which holds no scene.
    pub lite: bool,
    /// Whether they have had a sphere of interest in this stay, so that their replica may lack what is far away.
    pub has_interest: bool,
    pub selection: Arc<[EntityId]>,
    pub presence: Subject,
}

impl<'a> View<'a> {
    /// With no player of its own, no playback and no time.
    #[inline]
    pub fn of(world: &'a World, live: &'a Live, roster: &'a Roster) -> Self {
        Self {
            world,
            live,
            earlier_live: &[],
            roster,
            own: None,
            playback: None,
            server_time: 0.0,
            time: 0.0,
        }
    }

    #[inline]
    pub fn slot(self, subject: Subject) -> Option<&'a Slot> {
        self.live.get(&subject).or_else(|| self.earlier_live.iter().rev().find_map(|live| live.get(&subject)))
    }

    #[inline]
    pub fn scene(self) -> &'a Scene {
        self.world.scene()
    }

    /// `None` is the session's own player.
    pub fn player(self, player: Option<&PlayerId>) -> Result<&'a Profile> {
        let player = player.or(self.own);
        let player =
            player.ok_or_else(|| error!(Disconnected, "the server has not welcomed this client yet"))?;
        self.profile(player)
    }

    pub fn profile(self, player: &str) -> Result<&'a Profile> {
        self.roster.get(player).ok_or_else(|| error!(NotFound, "there is no player {}", Printable(player)))
    }

    /// `None` if this names the session's own player.
    pub fn unless_own(self, player: Option<&PlayerId>) -> Option<&PlayerId> {
        player.filter(|&player| Some(player) != self.own)
    }
}
