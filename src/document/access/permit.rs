//! Checks a player's rights to an entity. Each refusal gives a reason that the player can act on.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::claim::ALL;
use super::{Claim, Grant, Right, Visibility};
use crate::error::{Result, ensure};
use crate::model::block::{Frame, Key};
use crate::model::scene::{ChannelId, Entity, RIG_TRACK, visible_name};
use crate::model::value::Field;
use crate::name::{EntityId, Name, PlayerId, Printable, named};

named! {
    /// A player's standing on the server.
    #[derive(Default)]
    pub enum Role {
        #[default]
        User = (0, "user"),
        /// Inherits what nobody else does, if the option `admin_inherits` is on.
        Admin = (1, "admin"),
        /// May do anything.
        Superadmin = (2, "superadmin"),
    }
}

/// A player, as the host described them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Actor {
    pub id: PlayerId,
    /// What messages call them.
    pub name: Name,
    pub role: Role,
    /// Only a server knows this. The host has none, and sees everything.
    #[serde(skip)]
    pub visibility: Option<Arc<Visibility>>,
}

impl Actor {
    /// A user who is in no room, and is called by their id.
    pub fn new(id: PlayerId) -> Self {
        Self { name: id.0.clone(), id, role: Role::User, visibility: Some(Arc::default()) }
    }

    pub fn host() -> Self {
        Self { role: Role::Superadmin, visibility: None, ..Self::new(PlayerId::host()) }
    }

    pub fn is_privileged(&self) -> bool {
        self.role == Role::Superadmin
    }

    pub fn grant<'a>(&self, claim: &'a Claim) -> &'a Grant {
        if self.is_privileged() { &ALL } else { claim.grant_for(&self.id) }
    }

    pub fn may(&self, right: Right, claim: &Claim) -> bool {
        self.grant(claim).rights.has(right)
    }

    /// Whether the rooms and `set_visible` let an entity reach this player.
    pub fn is_shown(&self, id: EntityId, claim: &Claim) -> bool {
        self.visibility.as_ref().is_none_or(|visibility| visibility.shows(id, claim))
    }

    /// Whether an entity is sent to this player's client, if it is near enough.
    pub fn receives(&self, id: EntityId, claim: &Claim) -> bool {
        let is_declined = self.visibility.as_ref().is_some_and(|it| it.subscriptions.get(id) == Some(false));
        self.may(Right::View, claim) && self.is_shown(id, claim) && !is_declined
    }

    /// Whether anything of an entity may reach this player. Their own are never secret from them.
    pub fn may_know(&self, id: EntityId, claim: &Claim) -> bool {
        claim.owner.as_ref() == Some(&self.id) || (self.may(Right::View, claim) && self.is_shown(id, claim))
    }
}

/// What one player may do to one entity now.
#[derive(Clone, Copy)]
pub struct Permit<'a> {
    pub actor: &'a Actor,
    pub entity: &'a Entity,
    pub claim: &'a Claim,
}

impl Permit<'_> {
    fn grant(&self) -> &Grant {
        self.actor.grant(self.claim)
    }

    fn names(&self) -> (&Name, &Name) {
        (&self.actor.name, &self.entity.name)
    }

    pub fn require(&self, right: Right) -> Result<()> {
        let (who, what) = self.names();
        let verb = if right == Right::Record { "record on" } else { right.as_str() };
        ensure!(self.grant().rights.has(right), Denied, "{who} may not {verb} {what}");
        Ok(())
    }

    /// Whether the right to record stops at some tracks, joints, frames or keys.
    pub fn is_limited(&self) -> bool {
        self.grant().is_limited()
    }

    pub fn require_selection(&self) -> Result<()> {
        self.require_to_move("select")
    }

    pub fn require_authority(&self) -> Result<()> {
        self.require_to_move("take authority over")
    }

    /// Playing an entity moves it, and so does posing it for a key.
    fn require_to_move(&self, verb: &str) -> Result<()> {
        let (who, what) = self.names();
        let rights = self.grant().rights;
        ensure!(rights.has(Right::Play) || rights.has(Right::Record), Denied, "{who} may not {verb} {what}");
        Ok(())
    }

    pub fn require_ownership(&self) -> Result<()> {
        let (who, what) = self.names();
        let owns = self.claim.owner.as_ref() == Some(&self.actor.id);
        ensure!(owns || self.actor.is_privileged(), Denied, "{who} does not own {what}");
        Ok(())
    }

    /// A manager hands out nothing that they lack themselves.
    pub fn require_to_grant(&self, grant: &Grant) -> Result<()> {
        let (who, what) = self.names();
        self.require(Right::Manage)?;
        ensure!(
            self.grant().covers(grant),
            Denied,
            "{who} may not grant more than their own rights on {what}"
        );
        Ok(())
    }

    /// Despawning removes every key, so it takes the right to each of them too.
    pub fn require_to_despawn(&self) -> Result<()> {
        let (who, what) = self.names();
        self.require(Right::Manage)?;
        let may_clear = self.grant().rights.has(Right::Record) && !self.is_limited();
        ensure!(
            may_clear || self.entity.key_count() == 0,
            Denied,
            "{who} may not remove every key of {what}"
        );
        Ok(())
    }

    fn require_track(&self, name: &str) -> Result<()> {
        let ((who, what), track) = (self.names(), Printable(name));
        self.require(Right::Record)?;
        let has_track = self.grant().has_track(name);
        ensure!(has_track, Denied, "{who} may not record on the {track} track of {what}");
        Ok(())
    }

    fn require_joint(&self, track: &str, joint: Field<'_>) -> Result<()> {
        let (who, what) = self.names();
        ensure!(
            self.grant().has_joint(track, joint),
            Denied,
            "{who} may not record on joint {joint} of {what}"
        );
        Ok(())
    }

    /// A rig changes what every key of a joint means, so it takes the right to all of them as well as `manage`.
    pub fn require_rig(&self) -> Result<()> {
        self.require(Right::Manage)?;
        if self.is_limited() { self.require_settings(RIG_TRACK) } else { Ok(()) }
    }

    /// A track's settings change what every key on it means.
    pub fn require_settings(&self, name: &str) -> Result<()> {
        let ((who, what), track, grant) = (self.names(), Printable(name), self.grant());
        self.require_track(name)?;
        let has_all_frames = grant.frames.is_none() && !grant.own_keys;
        let is_empty = !self.entity.has_keys(name);
        ensure!(
            grant.joints.is_none() && (has_all_frames || is_empty),
            Denied,
            "{who} may not change the whole {track} track of {what}"
        );
        Ok(())
    }

    /// To put `new` at a frame, or to clear it.
    pub fn require_key(&self, name: &Name, frame: Frame, new: Option<&Key>) -> Result<()> {
        let ((who, what), track) = (self.names(), Printable(visible_name(name)));
        self.require_track(track.0)?;
        if !self.is_limited() {
            return Ok(());
        }
        let (channel, old) = (ChannelId::of_track(name), self.entity.key(name, frame));
        if self.grant().joints.is_some() {
            let is_per_joint = self.entity.is_per_joint(track.0);
            ensure!(
                is_per_joint,
                Denied,
                "{who} may record only on some joints of {what}, not on its {track} track"
            );
            let in_poses =
                old.into_iter().chain(new).flat_map(|key| key.value.view().entries()).map(|it| it.0);
            channel
                .iter()
                .map(ChannelId::joint)
                .chain(in_poses)
                .try_for_each(|joint| self.require_joint(track.0, joint))?;
        }
        if let Some((from, to)) = self.grant().frames {
            let within = (from..=to).contains(&frame);
            ensure!(
                within,
                Denied,
                "{who} may record on {what} only from frame {from} to {to}, not at {frame}"
            );
        }
        if self.grant().own_keys {
            let is_own = |key: &Key| key.author == self.actor.id;
            let own = match channel {
                // What counts is the key that the channel shows, from either layer. A tombstone is nobody's.
                Some(id) => {
                    let new = new.filter(|key| !key.value.is_empty_table());
                    self.entity.channel_key(&id, frame).iter().chain(new).all(is_own)
                }
                None => old.into_iter().chain(new).all(is_own),
            };
            ensure!(
                own,
                Denied,
                "{who} may change only their own keys on {what}, not {track} at frame {frame}"
            );
        }
        Ok(())
    }
}
