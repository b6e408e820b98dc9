//! An edit, or work on files, as scripts see it.

use std::cell::{Cell, OnceCell};

use godot::prelude::*;
use keystage::{EntityId, Error, Result};

use crate::records;

/// An edit, a piece of work on files or a stream. `finished` is emitted once, and never inside the call that made it.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KeystageRequest {
    /// The id that `spawn` gave, or else 0.
    #[var(get, no_set)]
    entity: PhantomVar<i64>,
    /// Empty unless it has failed.
    #[var(get, no_set)]
    code: PhantomVar<GString>,
    /// Why it failed, in words for a player.
    #[var(get, no_set)]
    message: PhantomVar<GString>,
    /// What work on files came to.
    #[var(get, no_set)]
    result: PhantomVar<VarDictionary>,
    spawned: Option<EntityId>,
    outcome: OnceCell<Result<VarDictionary>>,
    /// Whether a script has looked at its failure.
    is_seen: Cell<bool>,
    base: Base<RefCounted>,
}

#[godot_api]
impl KeystageRequest {
    #[signal]
    fn finished(request: Gd<KeystageRequest>);

    /// False once it has failed. A call that is refused at once gives a request that has.
    #[func]
    fn is_ok(&self) -> bool {
        self.failure().is_none()
    }

    #[func]
    fn get_entity(&self) -> i64 {
        records::id(self.spawned)
    }

    #[func]
    fn get_code(&self) -> GString {
        self.failure().map_or("", |error| error.code.as_str()).into()
    }

    #[func]
    fn get_message(&self) -> GString {
        self.failure().map_or("", |error| &error.message).into()
    }

    #[func]
    fn get_result(&self) -> VarDictionary {
        self.outcome.get().and_then(|outcome| outcome.clone().ok()).unwrap_or_default()
    }
}

impl KeystageRequest {
    pub fn new(spawned: Option<EntityId>) -> Gd<Self> {
        Gd::from_init_fn(|base| Self {
            entity: PhantomVar::default(),
            code: PhantomVar::default(),
            message: PhantomVar::default(),
            result: PhantomVar::default(),
            spawned,
            outcome: OnceCell::new(),
            is_seen: Cell::new(false),
            base,
        })
    }

    pub fn end(&self, outcome: Result<VarDictionary>) {
        _ = self.outcome.set(outcome);
    }

    /// Says that its failure has been reported already.
    pub fn mark_seen(&self) {
        self.is_seen.set(true);
    }

    /// Emits `finished`. Gives its failure if no script has looked at that.
    pub fn announce(mut this: Gd<Self>) -> Option<Error> {
        let argument = this.to_variant();
        this.emit_signal("finished", &[argument]);
        let request = this.bind();
        (!request.is_seen.get()).then(|| request.failure().cloned()).flatten()
    }

    fn failure(&self) -> Option<&Error> {
        self.outcome.get()?.as_ref().err().inspect(|_| self.is_seen.set(true))
    }
}
