//! Hooks: the questions that a server puts to C.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::rc::Rc;

use super::choice::{Choice, Mirror};
use super::enums::ks_hook;
use super::pointer::{Handle, In, UserData};
use super::session::ks_session;
use super::status::{c_string, ks_status};
use super::value::ks_value;
use super::{ks_entity, ks_frame};
use crate::{Hook, Question, Verdict};

/// A hook's answer. Any other number refuses.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum ks_verdict {
    /// No opinion, which allows everything but a friendship.
    KS_ABSTAIN = 0,
    KS_ALLOW = 1,
    KS_REFUSE = 2,
    /// From `KS_HOOK_CAN_JOIN`: `ks_server_answer_join` will say. From any other hook it refuses.
    KS_LATER = 3,
}

impl Mirror for ks_verdict {
    type Meaning = Self;

    const MEANINGS: &[(i32, Self)] =
        &[(0, Self::KS_ABSTAIN), (1, Self::KS_ALLOW), (2, Self::KS_REFUSE), (3, Self::KS_LATER)];
}

/// What does not apply to the hook is NULL or 0. It all lasts until the hook returns.
#[repr(C)]
pub struct ks_question {
    hook: ks_hook,
    frame: ks_frame,
    entity: ks_entity,
    session: Handle<ks_session>,
    player: In<c_char>,
    track: In<c_char>,
    name: In<c_char>,
    owner: In<c_char>,
    /// Change this to alter the state. Making it nil refuses.
    state: Handle<ks_value>,
    /// Write here why you refuse, for the player to read.
    reason: [c_char; 512],
    /// For `KS_HOOK_CAN_SPAWN`, which may change it as it might `state`. It is nil if the entity would have none.
    props: Handle<ks_value>,
    /// The parent that it would have.
    parent: ks_entity,
}

/// Runs inside a tick, or inside the local call that it is asked about. It may call the API.
pub type ks_hook_fn = Option<extern "C" fn(user: UserData, question: &mut ks_question) -> Choice<ks_verdict>>;

#[derive(Default)]
pub(super) struct Hooks([Cell<(ks_hook_fn, UserData)>; Hook::ALL.len()]);

impl Hooks {
    pub fn ask(&self, session: &Rc<ks_session>, question: &Question) -> Verdict {
        let (Some(function), user) = self.0[question.hook as usize].get() else { return Verdict::Abstain };
        let name = question.name.as_ref().map(|name| name.as_str());
        let texts = [Some(&*question.player), question.track.as_deref(), name, question.owner.as_deref()];
        let texts: [Option<CString>; 4] = texts.map(|text| text.map(c_string));
        let [player, track, name, owner] =
            texts.each_ref().map(|text| text.as_deref().map_or(In::NULL, In::to_text));
        let is_spawn = question.hook == Hook::CanSpawn;
        let given = if is_spawn { &question.props } else { &question.state };
        let value = (is_spawn || given.is_some()).then(|| ks_value::holding(given.clone()));
        let lend = |applies| value.as_ref().filter(|_| applies).map_or(Handle::NULL, Handle::lend);
        let mut asked = ks_question {
            hook: question.hook.into(),
            frame: question.frame.unwrap_or_default(),
            entity: question.entity.unwrap_or_default().0,
            session: Handle::lend(session),
            player,
            track,
            name,
            owner,
            state: lend(!is_spawn),
            reason: [0; _],
            props: lend(is_spawn),
            parent: question.parent.unwrap_or_default().0,
        };
        let verdict = function(user, &mut asked).get("the verdict").unwrap_or(ks_verdict::KS_REFUSE);
        let value = value.and_then(|value| value.get());
        match verdict {
            ks_verdict::KS_REFUSE => Verdict::Refuse(asked.reason()),
            ks_verdict::KS_LATER => Verdict::Later,
            _ if value != *given => value.map_or(Verdict::Refuse(asked.reason()), Verdict::Replace),
            ks_verdict::KS_ALLOW => Verdict::Allow,
            ks_verdict::KS_ABSTAIN => Verdict::Abstain,
        }
    }
}

impl ks_question {
    fn reason(&self) -> Option<String> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.reason);
        let text = bytes.split(|&byte| byte == 0).next().filter(|text| !text.is_empty())?;
        Some(String::from_utf8_lossy(text).into_owned())
    }
}

/// Sets the one function that answers a hook, or removes it with NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_hook(
    session: Handle<ks_session>,
    hook: Choice<ks_hook>,
    function: ks_hook_fn,
    user: UserData,
) -> ks_status {
    session.call(|session| {
        let hook = hook.get("hook")?;
        session.inner.server()?.set_hook(hook, function.is_some())?;
        session.hooks.0[hook as usize].set((function, user));
        Ok(())
    })
}

/// Answers a join for which the hook said `KS_LATER`. `reason` is for a refusal, and may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_answer_join(
    session: Handle<ks_session>,
    player: In<c_char>,
    allow: bool,
    reason: In<c_char>,
) -> ks_status {
    session.server(|server| {
        let reason = reason.c_str("reason").ok().map(CStr::to_string_lossy);
        server.answer_join(player.player("player")?, allow, reason.as_deref())
    })
}
