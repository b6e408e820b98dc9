//! Runs a server or a client in a real process: worker threads, the tick's budget, callbacks, hooks, batches and the panic guard.
//!
//! A [`Session`] is never borrowed while the host's code runs, so any callback may call it again.

mod batch;
mod close;
mod endpoint;
#[cfg(test)]
mod tests;
mod tick;
mod workers;

use std::cell::{Cell, RefCell, RefMut};
use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use self::batch::Batch;
pub use self::endpoint::Endpoint;
pub(crate) use self::endpoint::either;
use crate::client::Client;
use crate::error::{Error, Result, catch, error};
use crate::limits::Limits;
use crate::model::value::Value;
use crate::name::{EntityId, PlayerId};
use crate::net::link::Role;
use crate::net::sync::Motion;
use crate::server::{PendingHook, Server};
use crate::session::{Command, Event, Options, Question, RequestId, Verdict};
use crate::store::{Disk, RealDisk};

/// Hooks that call the API, and so are asked again, may nest this deep.
const MAX_HOOK_DEPTH: u32 = 16;

/// The host's code. It runs on the host's thread, inside a call that was given it, and may call the session.
///
/// `Outbox` is a ready-made one.
pub trait Callbacks {
    /// Carries one message to a peer, which must pass it to its `receive`. A client's `peer` is the server's own
    /// player.
    ///
    /// A `reliable` message must arrive once and in order. Return false if there is no room for it now, and it is
    /// offered again in a later tick.
    fn send(&mut self, peer: &PlayerId, bytes: &[u8], reliable: bool) -> bool;

    /// Answers a hook that has been turned on. By default it refuses.
    fn ask(&mut self, _question: &Question) -> Verdict {
        Verdict::Refuse(None)
    }

    /// Does a small part of the work of delivering an event. Until this returns true it is called again, in this
    /// tick or a later one, and later events wait.
    fn prepare(&mut self, _event: &mut Event) -> bool {
        true
    }

    /// Hears of an event.
    fn deliver(&mut self, _event: &Event) {}
}

/// A server or a client, with its threads. Dropping it closes it, without any callback.
///
/// Wherever a player is `None`, it is the session's own: the host on a server, and the one player on a client.
pub struct Session {
    state: RefCell<State>,
    role: Role,
    /// How many callbacks are running.
    depth: Cell<u32>,
    /// A callback called `close`, which waits for the outermost call to end.
    close_wanted: Cell<bool>,
    asks_hooks_in_close: Cell<bool>,
    /// What a tick is timed by.
    clock: fn() -> Instant,
    longest_tick: Cell<Duration>,
    /// Whether the last tick had time for all its messages.
    has_sent_all: Cell<bool>,
}

struct State {
    endpoint: Endpoint,
    /// Those that are open, at most one for each player.
    batches: Vec<Batch>,
    /// Why every call is refused: the session was closed, or it met a bug.
    retired: Option<Error>,
    closed: bool,
    /// A worker outlasted the close.
    stalled: bool,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let disk = options.dir.clone().map(|dir| Arc::new(RealDisk::new(dir)) as Arc<dyn Disk>);
        Self::on_disk(options, disk)
    }

    fn on_disk(options: Options, disk: Option<Arc<dyn Disk>>) -> Result<Self> {
        options.validate()?;
        let (role, seed) = (options.role, RandomState::new().hash_one(SystemTime::now()));
        let (endpoint, batches) = (Endpoint::new(options, disk, seed, !cfg!(fuzzing)), Vec::new());
        let session = Self {
            state: RefCell::new(State { endpoint, batches, retired: None, closed: false, stalled: false }),
            role,
            depth: Cell::new(0),
            close_wanted: Cell::new(false),
            asks_hooks_in_close: Cell::new(false),
            clock: Instant::now,
            longest_tick: Cell::default(),
            has_sent_all: Cell::new(true),
        };
        session.enter(|_| Ok(()))?;
        Ok(session)
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether every call is now refused. `tick` still delivers the last events, and `close` still works.
    pub fn is_retired(&self) -> bool {
        self.state.borrow().retired.is_some()
    }

    /// Whether a callback is running, so that the session must not be dropped.
    pub fn is_in_callback(&self) -> bool {
        self.depth.get() > 0
    }

    /// What a value is held to.
    pub fn limits(&self) -> Limits {
        either!(&self.state.borrow().endpoint, |side| side.cx.options.limits)
    }

    /// Until `read` returns, the session can be read again but refuses every other call.
    #[inline]
    pub fn read<T>(&self, read: impl FnOnce(&Endpoint) -> Result<T>) -> Result<T> {
        let state = self.state.try_borrow().map_err(|_| error!(Misuse, "the session is in another call"))?;
        catch(move || state.retired.clone().map_or_else(|| read(&state.endpoint), Err))
            .unwrap_or_else(|bug| self.enter(|state| Err(state.retired.insert(bug).clone())))
    }

    /// For the calls that both kinds of session have.
    pub fn endpoint<T>(&self, act: impl FnOnce(&mut Endpoint) -> Result<T>) -> Result<T> {
        self.enter(|state| act(&mut state.endpoint))
    }

    pub fn server<T>(&self, act: impl FnOnce(&mut Server) -> Result<T>) -> Result<T> {
        self.endpoint(|endpoint| {
            act(endpoint.server().ok_or_else(|| error!(Misuse, "only a server has this call"))?)
        })
    }

    pub fn client<T>(&self, act: impl FnOnce(&mut Client) -> Result<T>) -> Result<T> {
        self.endpoint(|endpoint| match endpoint {
            Endpoint::Client(client, _) => act(client),
            Endpoint::Server(..) => Err(error!(Misuse, "only a client has this call")),
        })
    }

    /// In wall time, callbacks included.
    pub fn longest_tick(&self) -> Duration {
        self.longest_tick.get()
    }

    /// Hooks are the only callbacks that this runs.
    pub fn submit(
        &self,
        player: Option<&PlayerId>,
        command: Command,
        callbacks: &mut dyn Callbacks,
    ) -> Result<RequestId> {
        let (id, hook) = self.enter(|state| {
            let limits = state.endpoint.options().limits;
            if let Some(batch) = state.batch(player) {
                return Ok((batch.add(command, &limits)?, None));
            }
            command.validate(&limits)?;
            let id = state.endpoint.next_request();
            Ok((id, state.endpoint.submit(player, id, command)?))
        })?;
        self.resolve(hook, callbacks).map(|()| id)
    }

    /// As [`Self::submit`], for taking back another player's deletion.
    pub fn take_back(
        &self,
        player: Option<&PlayerId>,
        number: u64,
        callbacks: &mut dyn Callbacks,
    ) -> Result<RequestId> {
        let (id, hook) = self.enter(|state| {
            if let Some(batch) = state.batch(player) {
                return Err(batch.refuse(None));
            }
            let id = state.endpoint.next_request();
            let server =
                state.endpoint.server().ok_or_else(|| error!(Misuse, "only a server has this call"))?;
            Ok((id, server.take_back(player, id, number)?))
        })?;
        self.resolve(hook, callbacks).map(|()| id)
    }

    /// Live state has no answer, and waits for no earlier command.
    pub fn set_state(
        &self,
        player: Option<&PlayerId>,
        entity: EntityId,
        value: Value,
        motion: Motion,
        callbacks: &mut dyn Callbacks,
    ) -> Result<()> {
        let hook = self.enter(|state| {
            state.check_live(player, &value)?;
            match &mut state.endpoint {
                Endpoint::Server(server, _) => server.set_state(player, entity, value, motion),
                Endpoint::Client(client, _) => client.set_state(player, entity, value, motion).map(|()| None),
            }
        })?;
        self.resolve(hook, callbacks)
    }

    pub fn set_presence(&self, player: Option<&PlayerId>, value: Value) -> Result<()> {
        self.enter(|state| {
            state.check_live(player, &value)?;
            either!(&mut state.endpoint, |side| side.set_presence(player, value))
        })
    }

    /// Puts every question of a call that is waiting for its outcome.
    fn resolve(&self, mut hook: Option<PendingHook>, callbacks: &mut dyn Callbacks) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(open) = hook.take() {
            outcome = self.ask(open, callbacks).map(|next| hook = next);
        }
        self.close_if_wanted(callbacks);
        outcome
    }

    fn ask(&self, hook: PendingHook, callbacks: &mut dyn Callbacks) -> Result<Option<PendingHook>> {
        let asked = if self.depth.get() < MAX_HOOK_DEPTH {
            catch_unwind(AssertUnwindSafe(|| self.call_out(|| callbacks.ask(hook.question()))))
        } else {
            Ok(Verdict::Refuse(Some(format!("hooks are nested more than {MAX_HOOK_DEPTH} deep"))))
        };
        // A hook that panics refuses. Left unanswered, it would hold up its player's later commands for ever.
        let verdict = asked.as_ref().map_or(Verdict::Refuse(None), Verdict::clone);
        let next = self.server(|server| server.answer(hook, verdict));
        let Err(panic) = asked else { return next };
        _ = self.put_off(next.ok().flatten());
        resume_unwind(panic)
    }

    /// Leaves a further question for a later step of a tick.
    fn put_off(&self, hook: Option<PendingHook>) -> Result<()> {
        self.server(|server| {
            hook.into_iter().for_each(|hook| server.put_off(hook));
            Ok(())
        })
    }

    fn call_out<T>(&self, call: impl FnOnce() -> T) -> T {
        self.depth.set(self.depth.get() + 1);
        // A Rust host's callback may panic, and the session must still be able to close.
        let result = catch_unwind(AssertUnwindSafe(call));
        self.depth.set(self.depth.get() - 1);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    #[inline]
    fn state_mut(&self) -> Result<RefMut<'_, State>> {
        self.state.try_borrow_mut().map_err(|_| error!(Misuse, "the session cannot be changed during a read"))
    }

    /// The one way to change the core. It hands new jobs to the workers, and retires the session at a panic.
    #[inline]
    fn enter<T>(&self, act: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let state = &mut *self.state_mut()?;
        state.retired.clone().map_or(Ok(()), Err)?;
        catch(|| {
            let result = act(state);
            state.endpoint.dispatch();
            result
        })
        .unwrap_or_else(|bug| Err(state.retired.insert(bug).clone()))
    }
}

impl State {
    fn check_live(&mut self, player: Option<&PlayerId>, value: &Value) -> Result<()> {
        let checked = value.check(&self.endpoint.options().limits);
        match self.batch(player) {
            Some(batch) => Err(batch.refuse(checked.err())),
            None => checked,
        }
    }
}
