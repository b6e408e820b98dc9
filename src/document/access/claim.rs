//! One entity's owner and grants.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Defaults, Grant, Right, Rights};
use crate::error::{Result, ensure};
use crate::name::{Name, PlayerId};

/// The most grants on one entity, and the most players on one allowlist.
pub(super) const MAX_GRANTS: usize = 256;

/// The most bytes in one entity's grants, or one player's defaults. It is low since a claim is hashed at every change.
pub(super) const MAX_GRANTS_SIZE: u64 = 64 << 10;

static VIEW: Grant = Grant::of(Rights::VIEW);
static ANIMATE: Grant = Grant::of(Rights::ANIMATE);
pub(super) static ALL: Grant = Grant::of(Rights::ALL);

/// Whether each player may view an entity. [`PlayerId::EVERYONE`] stands for the rest, who may if it is left out.
pub type Viewers = BTreeMap<PlayerId, bool>;

/// Who owns an entity, what other players may do to it, and which rooms it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub owner: Option<PlayerId>,
    /// Rises with every change of owner.
    pub epoch: u64,
    /// The player who made the latest changes of owner, and the epoch before the first of them.
    streak: Option<(PlayerId, u64)>,
    /// By player, or by [`PlayerId::EVERYONE`].
    pub grants: BTreeMap<PlayerId, Grant>,
    /// The host spawned the entity, so it is never freed.
    pub hosted: bool,
    /// The entity reaches only players in one of these, unless there are none.
    pub rooms: Vec<Name>,
}

impl Claim {
    pub fn new(owner: &PlayerId, defaults: &Defaults) -> Self {
        Self { hosted: owner.is_host(), ..Self::default() }.passed(Some((owner, defaults)), owner)
    }

    /// This claim with a new owner, or with none, at `by`'s request. A new owner's defaults fill in for grants
    /// that the entity lacks. Their own grant stays, for when they pass it on.
    #[must_use]
    pub fn passed(&self, to: Option<(&PlayerId, &Defaults)>, by: &PlayerId) -> Self {
        let mut grants = BTreeMap::new();
        if let Some((owner, defaults)) = to {
            grants.clone_from(&self.grants);
            let for_others = defaults.grants().filter(|(player, _)| player != owner);
            for (player, grant) in for_others.take(MAX_GRANTS.saturating_sub(grants.len())) {
                grants.entry(player).or_insert(grant);
            }
        }
        let streak =
            self.streak.clone().filter(|(player, _)| player == by).or(Some((by.clone(), self.epoch)));
        let owner = to.map(|(owner, _)| owner.clone());
        Self { owner, epoch: self.epoch + 1, streak, grants, hosted: self.hosted, rooms: self.rooms.clone() }
    }

    /// Whether a write that a player made at some epoch still counts.
    ///
    /// Epochs are compared, not owners: after A, B, A, an old write from A still names the right owner. A
    /// player's own changes of owner do not count against them, since their first key on a free entity claims it, and
    /// their second may have been sent already.
    pub fn is_current(&self, player: &PlayerId, epoch: u64) -> bool {
        epoch == self.epoch || self.streak.as_ref().is_some_and(|(by, since)| by == player && epoch >= *since)
    }

    /// What a player may do, before their role is considered.
    pub fn grant_for(&self, player: &PlayerId) -> &Grant {
        match &self.owner {
            Some(owner) if owner == player => &ALL,
            Some(_) => {
                self.grants.get(player).or_else(|| self.grants.get(PlayerId::EVERYONE)).unwrap_or(&VIEW)
            }
            None => &ANIMATE,
        }
    }

    /// Whether the owner gave this player, by name, more than a view.
    pub fn is_collaborator(&self, player: &PlayerId) -> bool {
        self.grants.get(player).is_some_and(|grant| !VIEW.covers(grant))
    }

    /// Whether a grant keeps some player from viewing the entity.
    pub fn denies_view(&self) -> bool {
        let is_denied = |(player, grant): (&PlayerId, &Grant)| {
            self.owner.as_ref() != Some(player) && !grant.rights.has(Right::View)
        };
        self.grants.iter().any(is_denied)
    }

    /// Whether a grant or a room may keep the entity from some player.
    pub fn is_restricted(&self) -> bool {
        self.denies_view() || !self.rooms.is_empty()
    }

    /// `None` if everyone may.
    pub fn viewers(&self) -> Option<Viewers> {
        let granted =
            self.grants.iter().map(|(player, grant)| (player.clone(), grant.rights.has(Right::View)));
        self.denies_view().then(|| granted.chain(self.owner.clone().map(|owner| (owner, true))).collect())
    }

    /// This claim with the grants that keep the entity from all but `viewers`.
    #[must_use]
    pub fn seen_only_by(mut self, viewers: &Viewers) -> Self {
        let is_open = viewers.get(PlayerId::EVERYONE) != Some(&false);
        self.grants.retain(|player, _| *viewers.get(player).unwrap_or(&is_open));
        // Only the exceptions need a grant.
        for (player, &may_view) in viewers.iter().filter(|(player, _)| self.owner.as_ref() != Some(player)) {
            if !may_view || (!is_open && self.grants.len() < MAX_GRANTS) {
                let rights = if may_view { Rights::VIEW } else { Rights::NONE };
                self.grants.entry(player.clone()).or_insert(Grant::of(rights));
            }
        }
        self
    }

    pub fn with_grant(&self, player: &PlayerId, grant: Option<Grant>) -> Result<Self> {
        let mut claim = self.clone();
        match grant {
            Some(grant) => claim.grants.insert(player.clone(), grant),
            None => claim.grants.remove(player),
        };
        ensure!(claim.grants.len() <= MAX_GRANTS, Limit, "an entity may have at most {MAX_GRANTS} grants");
        let fits = claim.size() <= MAX_GRANTS_SIZE.max(self.size());
        ensure!(fits, Limit, "an entity's grants would list too many tracks or joints between them");
        Ok(claim)
    }

    /// The bytes that this counts for under `max_memory`, beyond its entity's own.
    pub(super) fn size(&self) -> u64 {
        self.grants.iter().map(|(player, grant)| grant.size(player)).sum()
    }

    /// The same with its rooms, which are the host's and no part of its owner's share.
    pub(super) fn size_with_rooms(&self) -> u64 {
        self.size() + self.rooms.iter().map(|room| 32 + room.len() as u64).sum::<u64>()
    }
}
