//! A session's life, and its calls back into C.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use super::arena::Arena;
use super::choice::Choice;
use super::enums::ks_event_kind;
use super::event::ks_event;
use super::hook::Hooks;
use super::logger;
use super::options::{ks_option, ks_send_fn, ks_session_desc};
use super::pin;
use super::pointer::{Handle, In, Out, UserData};
use super::status::{c_string, guard, ks_status};
use super::value::ks_value;
use crate::binding::AnySession;
use crate::{Callbacks, Event, Name, Options, PlayerId, Question, Reader, Result, Side, Value, Verdict};

/// A server or a client.
pub struct ks_session {
    pub(super) inner: AnySession,
    pub(super) hooks: Hooks,
    /// The tracks of the last pose that was keyed.
    pub(super) pose_tracks: RefCell<Vec<Name>>,
    send: Cell<ks_send_fn>,
    user: UserData,
    arena: RefCell<Arena>,
    /// Those of the last tick, in the arena.
    events: Cell<(In<ks_event>, usize)>,
    /// A callback has freed the session, which lives on only until the outermost call returns.
    is_freed: Cell<bool>,
}

/// C's side of one call.
pub(super) struct Host<'a> {
    session: &'a Rc<ks_session>,
    events: Vec<ks_event>,
}

impl<'a> Host<'a> {
    pub fn of(session: &'a Rc<ks_session>) -> Self {
        Self { session, events: Vec::new() }
    }
}

impl Callbacks for Host<'_> {
    fn send(&mut self, peer: &PlayerId, bytes: &[u8], reliable: bool) -> bool {
        let Some(send) = self.session.send.get() else { return true };
        let peer = (self.session.inner.side() == Side::Server).then(|| c_string(peer));
        let peer = peer.as_deref().map_or(In::NULL, In::to_text);
        send(self.session.user, peer, In::to_all(bytes), bytes.len(), reliable)
    }

    fn ask(&mut self, question: &Question) -> Verdict {
        if self.session.is_freed.get() {
            return Verdict::Refuse(None);
        }
        self.session.hooks.ask(self.session, question)
    }

    fn deliver(&mut self, event: &Event) {
        self.events.push(ks_event::new(event, &self.session.arena()));
    }
}

impl ks_session {
    pub(super) fn start(side: Side, desc: In<ks_session_desc>, out_session: Out<Handle<Self>>) -> ks_status {
        guard(|| {
            logger::install();
            let (desc, out_session) = (desc.desc("desc")?, out_session.place("out_session")?);
            out_session.put(Handle::new(Self {
                inner: AnySession::new(side, &desc.read(side)?)?,
                hooks: Hooks::default(),
                pose_tracks: RefCell::default(),
                send: Cell::new(desc.send),
                user: desc.user,
                arena: RefCell::default(),
                events: Cell::default(),
                is_freed: Cell::new(false),
            }));
            Ok(())
        })
    }

    /// Never hold this across a callback.
    pub(super) fn arena(&self) -> Ref<'_, Arena> {
        self.arena.borrow()
    }

    /// Passes on the outcome of a close.
    fn closed(&self, outcome: Result<()>) -> Result<()> {
        if self.inner.is_stalled() {
            pin::ourselves();
        }
        outcome
    }

    /// Frees all that C has been lent.
    fn take_back(&self) {
        self.events.take();
        self.arena.borrow_mut().clear().into_iter().for_each(|buffer| self.inner.discard(buffer));
    }
}

impl Drop for ks_session {
    fn drop(&mut self) {
        _ = self.closed(self.inner.close_silently());
    }
}

impl Handle<ks_session> {
    /// Runs the body of an export.
    pub(super) fn call(self, call: impl FnOnce(&Rc<ks_session>) -> Result<()>) -> ks_status {
        guard(|| call(&self.get("session")?))
    }

    /// For an export that reads one result.
    pub(super) fn read<T>(
        self,
        (out, name): (Out<T>, &str),
        read: impl FnOnce(Reader<'_>, &Arena) -> Result<T>,
    ) -> ks_status {
        self.call(|session| {
            let out = out.place(name)?;
            session.inner.read(|reader| read(reader, &session.arena())).map(|result| out.put(result))
        })
    }

    /// For an export that reads a list.
    pub(super) fn read_list<T: Copy>(
        self,
        (out, name): (Out<In<T>>, &str),
        out_count: Out<usize>,
        read: impl FnOnce(Reader<'_>, &Arena) -> Result<Vec<T>>,
    ) -> ks_status {
        self.read((out, name), |reader, arena| {
            let (out_count, items) = (out_count.place("out_count")?, read(reader, arena)?);
            out_count.put(items.len());
            Ok(arena.list(items))
        })
    }

    /// For an export that reads a value.
    pub(super) fn read_value(
        self,
        into: Handle<ks_value>,
        read: impl FnOnce(Reader<'_>, &Arena) -> Result<Option<Value>>,
    ) -> ks_status {
        self.call(|session| {
            let into = into.get("into")?;
            session.inner.read(|reader| read(reader, &session.arena())).map(|value| into.set(value))
        })
    }
}

/// Does the session's work, sends its messages and gathers its events, until `tick_budget` is spent. Call it
/// every frame, with any clock in seconds. All that the session lent before is gone.
///
/// From a callback it is `KS_ERR_BUSY`, and takes nothing back. After a close it gathers the last events and
/// gives `KS_ERR_CLOSED`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_tick(session: Handle<ks_session>, now: f64) -> ks_status {
    session.call(|session| {
        let mut host = Host::of(session);
        if session.inner.is_in_callback() {
            return session.inner.tick(now, &mut host);
        }
        session.take_back();
        let outcome = session.inner.tick(now, &mut host);
        let count = host.events.len();
        session.events.set((session.arena().list(host.events), count));
        outcome
    })
}

/// The events of the last tick, in order. Any call but a tick or a free may be made while walking them.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_events(
    session: Handle<ks_session>,
    out_events: Out<In<ks_event>>,
    out_count: Out<usize>,
) -> ks_status {
    session.call(|session| {
        let (out_events, out_count) = (out_events.place("out_events")?, out_count.place("out_count")?);
        let (events, count) = session.events.get();
        out_events.put(events);
        out_count.put(count);
        Ok(())
    })
}

/// Stops making events of one kind, which saves their cost. All start on, and `KS_EVENT_DONE` stays on.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_off(session: Handle<ks_session>, kind: Choice<ks_event_kind>) -> ks_status {
    session.call(|session| session.inner.listen(kind.get("kind")?, false))
}

/// Makes events of one kind again.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_on(session: Handle<ks_session>, kind: Choice<ks_event_kind>) -> ks_status {
    session.call(|session| session.inner.listen(kind.get("kind")?, true))
}

/// Changes options of a running session: all of them, or none.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_configure(
    session: Handle<ks_session>,
    options: In<ks_option>,
    count: usize,
) -> ks_status {
    session.call(|session| {
        session.inner.configure(&ks_option::add(Options::new(), options.list(count, "options")?)?)
    })
}

/// Autosaves the scene, makes the other saves, says goodbye through `send` and ends the threads.
/// This waits for the disk, up to `close_timeout`. A failure's message lists what is unsaved.
///
/// From a callback, the close happens as the outermost call returns, and its failure is a `KS_EVENT_ERROR`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_close(session: Handle<ks_session>) -> ks_status {
    session.call(|session| session.closed(session.inner.close(&mut Host::of(session))))
}

/// Frees a session, after closing it with no goodbyes if it is open. No callback runs from now on. NULL is allowed.
///
/// The library may be unloaded once every session is freed. If a thread is stuck on the disk, it stays in memory.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_free(session: Handle<ks_session>) {
    guard(|| {
        if let Some(session) = session.release() {
            session.is_freed.set(true);
            session.send.set(None);
        }
        Ok(())
    });
}
