//! Work that has stopped to ask one of the host's hooks. The world may change before each answer.

use super::edits::ReviewedEdit;
use super::live::Proposal;
use super::request::Origin;
use super::succession::FriendSearch;
use crate::model::value::Value;
use crate::name::EntityId;
use crate::session::{FileOp, Question};

/// A question, and the work that waits for its answer.
pub struct PendingHook(pub(super) Box<(Question, Paused)>);

pub enum Paused {
    /// With the serial number of the client's attempt.
    Join(u64),
    /// The question is about the entity at `at`.
    Select { origin: Origin, ids: Vec<EntityId>, at: usize },
    /// An edit that is drafted and has not landed.
    Edit(Box<ReviewedEdit>),
    /// Work on files that has not begun.
    File(Origin, Box<FileOp>),
    /// An absent owner's entities, which wait for an heir.
    Succession(FriendSearch),
    /// A playback, with the time at which it was set.
    Playback(Origin, Value, f64),
    /// An update of live state.
    State(Proposal),
    /// A request for the authority over an entity.
    TakeAuthority(Origin, EntityId),
    /// A release of it, with the holder's last update.
    ReleaseAuthority(Origin, EntityId, Proposal),
}

impl PendingHook {
    pub(super) fn new(question: Question, work: Paused) -> Self {
        Self(Box::new((question, work)))
    }

    pub fn question(&self) -> &Question {
        &self.0.0
    }
}
