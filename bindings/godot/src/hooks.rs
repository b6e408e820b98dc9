//! The functions that scripts have set to answer a server's hooks.

use std::cell::RefCell;

use godot::builtin::{AnyDictionary, VariantType};
use godot::prelude::*;
use keystage::{Hook, Limits, Question, Result, Server, Verdict};

use crate::records;
use crate::values::encode;

#[derive(Default)]
pub struct Hooks(RefCell<[Option<Callable>; Hook::ALL.len()]>);

impl Hooks {
    pub fn set(&self, hook: Hook, answer: Option<Callable>) {
        self.0.borrow_mut()[hook as usize] = answer;
    }

    pub fn clear(&self) {
        drop(self.0.take());
    }

    /// Has a server ask those that are set. It always asks `can_spawn`, which the spawners answer too.
    pub fn install(&self, server: &Server) -> Result<()> {
        let is_asked = |hook| hook == Hook::CanSpawn || self.0.borrow()[hook as usize].is_some();
        Hook::ALL.into_iter().try_for_each(|hook| server.set_hook(hook, is_asked(hook)))
    }

    /// Only a plain yes allows, since a GDScript function that meets an error returns null.
    pub fn ask(&self, question: &Question, limits: &Limits) -> Result<Verdict> {
        let Some(hook) = self.0.borrow()[question.hook as usize].clone() else { return Ok(Verdict::Abstain) };
        let answer = hook.is_valid().then(|| hook.call(&[records::question(question).to_variant()]));
        let answer = answer.unwrap_or_default();
        let replace = |field: &str| {
            let value = answer.try_to::<AnyDictionary>().ok().and_then(|it| it.get(&field.to_variant()));
            value.map_or(Ok(Verdict::Refuse(None)), |value| {
                encode(field, &value, limits).map(Verdict::Replace)
            })
        };
        match (answer.get_type(), question.hook) {
            (VariantType::BOOL, _) if answer.booleanize() => Ok(Verdict::Allow),
            (VariantType::STRING, _) => Ok(Verdict::Refuse(Some(answer.to()))),
            (_, Hook::ValidateState) => replace("state"),
            (_, Hook::CanSpawn) => replace("props"),
            _ => Ok(Verdict::Refuse(None)),
        }
    }
}
