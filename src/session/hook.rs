//! The questions that a server puts to its host.

use crate::error::{Error, error};
use crate::model::block::Frame;
use crate::model::value::Value;
use crate::name::{EntityId, Name, PlayerId, Printable, named};
use crate::store::SaveName;

named! {
    /// What a hook is asked. None is asked about `PlayerId::HOST`.
    #[non_exhaustive]
    pub enum Hook {
        /// May `player`'s client join?
        CanJoin = (0, "can_join"),
        /// May `player` select `entity`?
        CanSelect = (1, "can_select"),
        /// May `player` write or remove the key of `entity` on `track` at `frame`?
        CanKeyframe = (2, "can_keyframe"),
        /// May `player` load `name`? An import has no name.
        // Asked for `save_info` too.
        CanLoad = (3, "can_load"),
        /// May `player` save `name`? An export has no name.
        CanSave = (4, "can_save"),
        /// May `player` inherit from `owner`, as a friend or a group's admin?
        // Only a plain yes counts.
        IsFriend = (5, "is_friend"),
        /// May `player` give `entity` this `state`?
        ValidateState = (6, "validate_state"),
        /// May `player` set the shared playback to `state`?
        CanSetPlayback = (7, "can_set_playback"),
        /// May `player` take the authority over `entity`?
        CanTakeAuthority = (8, "can_take_authority"),
        /// May `player` add `entity` with these `props` and this `parent`, or change it to have them?
        CanSpawn = (9, "can_spawn"),
    }
}

/// What a hook is asked. Fields that do not apply to the hook are `None`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// Which hook it is for.
    pub hook: Hook,
    /// Who wants to act.
    pub player: PlayerId,
    /// What they want to act on.
    pub entity: Option<EntityId>,
    /// The track of a key.
    pub track: Option<Name>,
    /// The frame of a key.
    pub frame: Option<Frame>,
    /// Of a save.
    pub name: Option<SaveName>,
    /// The live state or the playback that they want to set.
    pub state: Option<Value>,
    /// Whom they would inherit from.
    pub owner: Option<PlayerId>,
    /// The props that the entity would have.
    pub props: Option<Value>,
    /// The parent that it would have.
    pub parent: Option<EntityId>,
}

/// A hook's answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// Yes.
    Allow,
    /// The hook gave no opinion. That allows everything but a friendship.
    Abstain,
    /// With a reason for the player to read.
    Refuse(Option<String>),
    /// From `validate_state`: use this state instead. From `can_spawn`: these props. From any other hook it allows.
    Replace(Value),
    /// From `can_join`: `answer_join` will say. From any other hook it refuses.
    Later,
}

impl Question {
    pub(crate) fn new(hook: Hook, player: &PlayerId) -> Self {
        let player = player.clone();
        let (entity, track, frame, name, state, owner, props, parent) = Default::default();
        Self { hook, player, entity, track, frame, name, state, owner, props, parent }
    }
}

impl Verdict {
    /// The refusal that this comes to, if it is one.
    pub(crate) fn refusal(&self, hook: Hook) -> Option<Error> {
        let action = match hook {
            Hook::CanJoin => "the join",
            Hook::CanSelect => "the selection",
            Hook::CanKeyframe => "the keys",
            Hook::CanLoad => "the load",
            Hook::CanSave => "the save",
            Hook::IsFriend => "the heir",
            Hook::ValidateState => "the state",
            Hook::CanSetPlayback => "the playback",
            Hook::CanTakeAuthority => "the request for authority",
            Hook::CanSpawn => "the entity",
        };
        match self {
            Self::Allow | Self::Abstain | Self::Replace(_) => None,
            Self::Refuse(Some(reason)) => Some(error!(Denied, "{}", Printable(clip(reason)))),
            Self::Refuse(None) | Self::Later => Some(error!(Denied, "the server's rules refuse {action}")),
        }
    }
}

/// A reason is journalled and sent to the player, so it is kept to a paragraph.
fn clip(reason: &str) -> &str {
    &reason[..reason.floor_char_boundary(1024)]
}

/// Which hooks the host has set.
#[derive(Default)]
pub struct Hooks([bool; Hook::ALL.len()]);

impl Hooks {
    pub fn set(&mut self, hook: Hook, is_set: bool) {
        self.0[hook as usize] = is_set;
    }

    /// No hook is asked about the server's own player.
    pub fn asks(&self, hook: Hook, player: &PlayerId) -> bool {
        self.0[hook as usize] && !player.is_host()
    }
}
