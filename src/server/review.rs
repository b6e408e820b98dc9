//! Puts a drafted edit to the hooks, one question at a time: its entities to `can_spawn`, and then its keys to
//! `can_keyframe`.

use std::ops::Range;

use super::job::Context;
use crate::document::Draft;
use crate::error::Result;
use crate::name::EntityId;
use crate::session::{Hook, Question, Verdict};

/// The footprints that the hooks have allowed, so that they are not asked again when an edit is made afresh.
#[derive(Clone, Copy, Default)]
pub struct Approval {
    spawns: Option<u64>,
    keys: Option<u64>,
}

pub struct Review {
    pub draft: Draft,
    /// What will have been allowed once the questions have run out.
    pub approval: Approval,
    /// The places among the draft's spawns that have yet to be asked about.
    spawns: Range<usize>,
    /// The entity that `can_spawn` is being asked about.
    spawn: Option<EntityId>,
    /// Where in the draft's log to look for the next key, if keys are asked about.
    next_key: Option<usize>,
}

impl Review {
    pub fn new(cx: &Context, draft: Draft, mut approval: Approval) -> Self {
        let asks = |hook| cx.hooks.asks(hook, &draft.rules.actor.id);
        let is_new = |approved: &mut Option<u64>, footprint| approved.replace(footprint) != Some(footprint);
        let has_spawns = asks(Hook::CanSpawn) && is_new(&mut approval.spawns, draft.spawns().footprint);
        let has_keys = asks(Hook::CanKeyframe) && is_new(&mut approval.keys, draft.footprint);
        let spawns = if has_spawns { 0..draft.spawns().ids.len() } else { 0..0 };
        Self { draft, approval, spawns, spawn: None, next_key: has_keys.then_some(0) }
    }

    pub fn next_question(&mut self) -> Option<Question> {
        let about = |hook| Question::new(hook, &self.draft.rules.actor.id);
        self.spawn = self.spawns.next().map(|at| self.draft.spawns().ids[at]);
        if let Some(id) = self.spawn {
            let scene = self.draft.scene();
            let props = scene.get(id).and_then(|entity| entity.props.clone());
            return Some(Question {
                entity: Some(id),
                props,
                parent: scene.parent(id),
                ..about(Hook::CanSpawn)
            });
        }
        let (at, entity, track, frame) = self.draft.outcome.log.places(self.next_key?).next()?;
        self.next_key = Some(at + 1);
        let (entity, track, frame) = (Some(entity), Some(track.visible()), Some(frame));
        Some(Question { entity, track, frame, ..about(Hook::CanKeyframe) })
    }

    /// Takes an answer that is no refusal.
    pub fn allow(&mut self, verdict: Verdict) -> Result<()> {
        if let (Some(id), Verdict::Replace(props)) = (self.spawn, verdict) {
            props.check(&self.draft.rules.limits)?;
            self.draft.replace_props(id, props);
            // A fresh draft would have the player's props again.
            self.approval.spawns = None;
        }
        Ok(())
    }
}
