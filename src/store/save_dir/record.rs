//! What the server knows of a save besides its bytes, and who may therefore open or change it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{EntitySet, EventAuthors, Saver};
use crate::document::HiddenEntities;
use crate::error::{Result, ensure};
use crate::model::scene::Scene;
use crate::name::PlayerId;
use crate::store::disk::total_len;

/// The most players that one save may be shared with by name.
const MAX_SHARES: usize = 256;

/// Ids are plain strings here because `PlayerId` borrows as it deserializes, which fails on JSON escapes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SaveRecord {
    /// A save with none is the server's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) owner: Option<String>,
    /// By player, or by [`PlayerId::EVERYONE`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) shares: BTreeMap<String, Shared>,
    #[serde(flatten)]
    pub provenance: Provenance,
    /// The file that Keystage wrote. Release 0.1.0 did not note it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) content: Option<ContentHash>,
    /// The size and time of the same save's file in the other format, when this one was written. While that file still
    /// has them it counts as the older, even if the clock was set back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) outdates: Option<(u64, i64)>,
}

/// What was true of a save's entities when it was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// Something in it was hidden from somebody.
    pub private: bool,
    /// Which entities of which scene it holds. If one is hidden from a player later, they can no longer open the save.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<EntitySet>,
    /// The same for the entities of other scenes that appends have kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<EntitySet>,
    /// Stands for this save where an [`EntitySet`] has a scene, so that its owner can restrict it whatever it holds. It lasts
    /// through appends, and is stored only where it does not follow from the rest of the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<u64>,
    #[serde(skip_serializing_if = "EventAuthors::is_unknown")]
    pub authors: EventAuthors,
    #[serde(skip_serializing_if = "HiddenEntities::is_empty")]
    pub hidden: HiddenEntities,
}

/// What a save's owner lets another player do with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Whether they may open it even if it holds hidden work.
    pub read: bool,
    /// Whether they may overwrite it. It stays its owner's.
    pub write: bool,
}

/// A share that a save has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shared {
    #[serde(flatten)]
    share: Share,
    /// The history's last version when the player came to have `read`.
    since: u64,
}

/// Who is opening or listing saves.
#[derive(Clone, Debug)]
pub struct Opener {
    pub player: PlayerId,
    /// May open any save.
    pub privileged: bool,
    /// The entities, of this scene or an earlier one, that must not reach the player.
    pub hidden: Vec<EntitySet>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ContentHash {
    pub bytes: u64,
    xxh3: String,
}

impl SaveRecord {
    /// With no shares, for a file that is yet to be written.
    pub(super) fn new(owner: Option<&PlayerId>, provenance: Provenance) -> Self {
        Self { owner: owner.map(|owner| str::to_owned(owner)), provenance, ..Self::default() }
    }

    pub fn owner(&self) -> Option<PlayerId> {
        PlayerId::new(self.owner.as_ref()?).ok()
    }

    pub(super) fn belongs_to(&self, player: &PlayerId) -> bool {
        self.owner.as_deref() == Some(player)
    }

    /// See [`Provenance::identity`]. A file that was put there by hand has none.
    pub(super) fn identity(&self) -> Option<u64> {
        let of_content = |content| self.identity_by(&(content, &self.provenance.source));
        self.provenance.identity.or_else(|| self.content.as_ref().map(of_content))
    }

    /// An identity that no other player's save can have, made from whatever tells this one from its owner's others.
    pub(super) fn identity_by(&self, mark: &impl Serialize) -> u64 {
        xxh3_64(&serde_json::to_vec(&(&self.owner, mark)).expect("a record is strings and numbers"))
    }

    pub fn opens_for(&self, opener: &Opener) -> bool {
        let Provenance { private, source, kept, .. } = &self.provenance;
        let hides_nothing = || {
            let identity = self.identity();
            let restricts = |hidden: &EntitySet| {
                identity == Some(hidden.scene) || source.iter().chain(kept).any(|ours| ours.overlaps(hidden))
            };
            !private && !opener.hidden.iter().any(restricts)
        };
        opener.privileged
            || self.belongs_to(&opener.player)
            || self.is_shared(&opener.player, |share| share.read)
            || hides_nothing()
    }

    /// Its owner, and the players whom it is shared with for reading.
    pub fn readers(&self) -> impl Iterator<Item = PlayerId> {
        let shared = self.shares.iter().filter(|(_, it)| it.share.read).map(|(id, _)| id);
        self.owner.iter().chain(shared).filter_map(|id| PlayerId::new(id).ok())
    }

    pub(super) fn is_shared(&self, player: &PlayerId, allows: fn(&Share) -> bool) -> bool {
        self.shares_of(player).any(|it| allows(&it.share))
    }

    /// The history's last version when the player came to be able to read the save, if they can.
    pub(super) fn readable_since(&self, player: &PlayerId) -> Option<u64> {
        self.shares_of(player).filter(|it| it.share.read).map(|it| it.since).min()
    }

    fn shares_of(&self, player: &PlayerId) -> impl Iterator<Item = &Shared> {
        [player, PlayerId::EVERYONE].into_iter().filter_map(|id: &str| self.shares.get(id))
    }

    pub(super) fn require_ownership(&self, path: &str, saver: &Saver, verb: &str) -> Result<()> {
        let (player, owner) = (&saver.player, self.owner.as_deref().unwrap_or("the server"));
        let may = saver.privileged || self.belongs_to(player);
        ensure!(may, Denied, "{player} may not {verb} {path}, which belongs to {owner}");
        Ok(())
    }

    pub(super) fn share(&mut self, player: &PlayerId, share: Share, last_version: u64) -> Result<()> {
        let since =
            self.shares.remove(&**player).filter(|old| old.share.read).map_or(last_version, |old| old.since);
        if share != Share::default() {
            self.shares.insert(str::to_owned(player), Shared { share, since });
        }
        let fits = self.shares.len() <= MAX_SHARES;
        ensure!(fits, Limit, "a save may be shared with at most {MAX_SHARES} players");
        Ok(())
    }
}

impl Provenance {
    /// The scenes whose entities the save holds.
    pub(super) fn scenes(&self) -> impl Iterator<Item = u64> {
        self.source.iter().chain(&self.kept).map(|entities| entities.scene)
    }

    /// For a save of `newer` that keeps the other entities of an earlier one.
    pub fn include(&mut self, earlier: &Self, newer: &Scene) {
        self.hidden.include(&earlier.hidden, newer);
        self.private |= earlier.private;
        self.identity = earlier.identity;
        for theirs in earlier.source.iter().chain(&earlier.kept) {
            match self.source.iter_mut().chain(&mut self.kept).find(|ours| ours.scene == theirs.scene) {
                Some(ours) => ours.add_roughly(theirs),
                None => self.kept.push(theirs.clone()),
            }
        }
    }
}

impl ContentHash {
    pub fn of(pieces: &[Bytes]) -> Self {
        let mut hasher = Xxh3Default::new();
        pieces.iter().for_each(|piece| hasher.update(piece));
        Self { bytes: total_len(pieces), xxh3: format!("{:032x}", hasher.digest128()) }
    }
}
