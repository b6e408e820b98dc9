//! Runs a script's callbacks, and sees that no error of theirs is lost.

use mlua::{Function, IntoLuaMulti, Lua, MultiValue, Nil, Table};

use super::answers::AnswerWriter;
use super::args::{Arg, Copier, type_name};
use super::object::{Object, Slot};
use super::records;
use super::values::{Out, Values};
use crate::binding::catch;
use crate::{
    Answer, Callbacks, Code, Error, Event, EventKind, Hook, PlayerId, Question, RequestId, Result, Side,
    Verdict, error,
};

/// What `can_join` returns to answer later.
pub const LATER: &str = "later";

/// Between two ticks this many errors are kept, and the rest are only counted.
const MAX_ERRORS: usize = 8;

/// The errors of callbacks that no listener heard. `tick` raises them.
#[derive(Default)]
pub struct CallbackErrors {
    messages: Vec<String>,
    more: u64,
}

impl CallbackErrors {
    fn add(&mut self, error: Error) {
        if self.messages.len() < MAX_ERRORS {
            self.messages.push(error.message);
        } else {
            self.more += 1;
        }
    }

    pub fn take(&mut self) -> Result<()> {
        let Self { mut messages, more } = std::mem::take(self);
        messages.extend((more > 0).then(|| format!("and {more} more")));
        if messages.is_empty() { Ok(()) } else { Err(Error::new(Code::Misuse, messages.join("\n"))) }
    }
}

/// The callbacks of one session.
pub struct Script<'a> {
    pub lua: &'a Lua,
    pub values: &'a Values,
    pub object: &'a Object,
}

impl Callbacks for Script<'_> {
    fn send(&mut self, peer: &PlayerId, bytes: &[u8], reliable: bool) -> bool {
        self.guard(None, || {
            let Some(send) = self.object.get::<Option<Function>>(Slot::Send)? else { return Ok(true) };
            let peer = (self.object.handle.session.side() == Side::Server).then_some(&**peer);
            let (taken, _) = run("send", &send, self.values.write_message(peer, bytes, reliable)?)?;
            Ok(taken.as_boolean() != Some(false))
        })
        .unwrap_or(false)
    }

    fn ask(&mut self, question: &Question) -> Verdict {
        self.guard(Some(&question.player), || {
            let name = question.hook.as_str();
            let Some(hook) = self.object.get::<Option<Function>>(Slot::Hook(question.hook))? else {
                return Ok(Verdict::Abstain);
            };
            let results = run(name, &hook, self.make(&[question.into()])?)?;
            self.verdict(question.hook, results).map_err(|e| error!(Misuse, "the {name} hook's {e}"))
        })
        .unwrap_or(Verdict::Refuse(None))
    }

    fn prepare(&mut self, event: &mut Event) -> bool {
        let Event::Done { request, result } = event else { return true };
        let Ok(answer) = result else { return true };
        catch(|| self.prepare_answer(*request, answer)).flatten().unwrap_or_else(|error| {
            *result = Err(error);
            true
        })
    }

    fn deliver(&mut self, event: &Event) {
        self.guard(None, || match event {
            Event::Done { request, result } => self.call_done(*request, result),
            _ => self.call_listeners(event),
        });
    }
}

impl Script<'_> {
    fn make(&self, args: &[Out]) -> Result<MultiValue> {
        self.values.write(args, &Nil)
    }

    fn listeners(&self, kind: EventKind) -> Result<Option<Table>> {
        self.object.get(Slot::Listeners(kind))
    }

    fn answer_writer<'a>(&'a self, answer: &'a Answer, tables: Table) -> AnswerWriter<'a> {
        AnswerWriter { lua: self.lua, values: self.values, answer, tables }
    }

    /// Takes a step towards what `done` is to get. Returns true if that is ready, or if there is no `done`.
    fn prepare_answer(&self, request: RequestId, answer: &Answer) -> Result<bool> {
        if self.object.get::<Option<Function>>(Slot::Done(request))?.is_none() {
            return Ok(true);
        }
        let (cursor, begun) = (&self.object.handle.cursor, self.object.get::<Option<Table>>(Slot::Answer)?);
        let tables = begun.map_or_else(|| self.lua.create_table(), Ok)?;
        self.object.set(Slot::Answer, &tables)?;
        let rest = self.answer_writer(answer, tables).advance(cursor.take())?;
        cursor.set(rest.unwrap_or_default());
        Ok(rest.is_none())
    }

    fn call_done(&self, request: RequestId, result: &Result<Answer>) -> Result<()> {
        let Some(done) = self.object.get::<Option<Function>>(Slot::Done(request))? else {
            // With no `done` to hear of it, a failure becomes an event.
            let failures = match result {
                Err(error) => vec![(None, error)],
                Ok(Answer::SentFile { deliveries, .. }) => deliveries
                    .iter()
                    .filter_map(|it| Some((Some(it.player.clone()), it.result.as_ref().err()?)))
                    .collect(),
                Ok(_) => Vec::new(),
            };
            let mut failures = failures.into_iter().filter(|(_, error)| error.code != Code::Cancelled);
            return failures.try_for_each(|(player, error)| {
                self.call_listeners(&Event::Error { player, error: error.clone() })
            });
        };
        self.object.set(Slot::Done(request), Nil)?;
        let tables = self.object.get(Slot::Answer);
        self.object.set(Slot::Answer, Nil)?;
        self.object.handle.cursor.take();
        let results = result
            .as_ref()
            .map_err(Error::clone)
            .and_then(|answer| self.answer_writer(answer, tables?).finish());
        let results = results.or_else(|error| self.make(&records::refusal(error)))?;
        run("done", &done, results).map(drop)
    }

    /// A list of listeners is replaced, never changed, so they may come and go meanwhile.
    fn call_listeners(&self, event: &Event) -> Result<()> {
        let kind = event.kind();
        let Some(listeners) = self.listeners(kind)? else {
            // If this is a callback's error, its listener was removed after it was queued, so `tick` must raise it.
            return match event {
                Event::Error { error, .. } if error.code == Code::Misuse => Err(error.clone()),
                Event::Error { error, .. } => {
                    log::warn!("{error}");
                    Ok(())
                }
                _ => Ok(()),
            };
        };
        let fields = self.make(&[event.into()])?;
        for listener in listeners.sequence_values() {
            match run(kind.as_str(), &listener?, &fields) {
                Ok(_) => {}
                Err(error) if kind == EventKind::Error => self.object.handle.errors.borrow_mut().add(error),
                Err(error) => self.report(None, error),
            }
        }
        Ok(())
    }

    fn verdict(&self, hook: Hook, (first, second): (mlua::Value, mlua::Value)) -> Result<Verdict> {
        let copier = Copier { values: self.values, handle: &self.object.handle };
        let replace = |name, value| Arg::new(name, value, copier).get().map(Verdict::Replace);
        match (first, hook) {
            (Nil, _) => Ok(Verdict::Abstain),
            (mlua::Value::Boolean(false), _) => {
                Ok(Verdict::Refuse(second.as_string().map(|reason| reason.to_string_lossy())))
            }
            (mlua::Value::Boolean(true), Hook::ValidateState) if !second.is_nil() => replace("state", second),
            (mlua::Value::Boolean(true), Hook::CanSpawn) if !second.is_nil() => replace("props", second),
            (mlua::Value::Boolean(true), _) => Ok(Verdict::Allow),
            (state, Hook::ValidateState) => replace("state", state),
            (mlua::Value::String(word), Hook::CanJoin) if word == LATER => Ok(Verdict::Later),
            (other, _) => Err(error!(Misuse, "result must be a boolean or nil, got {}", type_name(&other))),
        }
    }

    /// Gives nothing if the work failed, which is then reported.
    fn guard<T>(&self, player: Option<&PlayerId>, work: impl FnOnce() -> Result<T>) -> Option<T> {
        catch(work).flatten().map_err(|error| self.report(player, error)).ok()
    }

    fn report(&self, player: Option<&PlayerId>, error: Error) {
        let handle = &self.object.handle;
        let is_heard = matches!(self.listeners(EventKind::Error), Ok(Some(_)));
        if !is_heard || handle.session.report_error(player, error.clone()).is_err() {
            handle.errors.borrow_mut().add(error);
        }
    }
}

/// Gives the callback's first two results. Its error comes with a traceback.
fn run(name: &str, callback: &Function, args: impl IntoLuaMulti) -> Result<(mlua::Value, mlua::Value)> {
    callback.call(args).map_err(|error| {
        let cause = if let mlua::Error::RuntimeError(cause) = error { cause } else { error.to_string() };
        error!(Misuse, "the {name} callback raised an error: {cause}")
    })
}
