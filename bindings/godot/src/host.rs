//! Starts, ticks and closes the session of one node, and tells scripts what happens in it.
//!
//! Signals are emitted after the tick and not inside it, so that a handler, or the code after an `await`, may make any
//! call. Only hooks run inside the session.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use godot::prelude::*;
use keystage::binding::AnySession;
use keystage::{
    Answer, Callbacks, ClientState, Code, EntityId, Error, Event, EventKind, Hook, Options, Player, PlayerId,
    Question, Reader, RequestId, Result, Side, Verdict, ensure, error,
};

use crate::clock::Clock;
use crate::hooks::Hooks;
use crate::nodes::Nodes;
use crate::records::{self, Out};
use crate::request::KeystageRequest;
use crate::transport::{self, Hello, Transport};

/// How long a server that is about to close waits for loads, and for its resume.
const LOAD_WAIT: Duration = Duration::from_secs(1);
const RESUME_WAIT: Duration = Duration::from_secs(60);

/// Why a session closes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A script has called `close`.
    Call,
    /// Its node is leaving the tree, perhaps with all the others.
    Exit,
}

/// What a session's node shares with its players and with the nodes that use it. It lasts through any number of runs.
#[derive(Default)]
pub struct Host {
    node: RefCell<Option<Gd<Node>>>,
    run: RefCell<Option<Rc<Run>>>,
    hooks: Hooks,
    notices: RefCell<VecDeque<Notice>>,
    pub nodes: Nodes,
}

/// A session, from `start` to `close`.
pub struct Run {
    pub session: AnySession,
    pub transport: Transport,
    clock: Clock,
    phase: Cell<Phase>,
    /// The calls of one batch share an id.
    requests: RefCell<HashMap<RequestId, Vec<Gd<KeystageRequest>>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// A client waits for the server's welcome, and a server for nothing.
    Starting,
    /// A server is bringing its last run back.
    Resuming(RequestId),
    Started,
}

/// Something that scripts have yet to be told.
enum Notice {
    Signal(Gd<Node>, &'static str, Vec<Variant>),
    Finished(Gd<KeystageRequest>),
    Failure(Error),
}

impl Run {
    /// The time of this frame.
    pub fn now(&self) -> f64 {
        self.clock.now()
    }

    pub fn id_of(&self, request: &Gd<KeystageRequest>) -> Result<RequestId> {
        let requests = self.requests.borrow();
        let id = requests.iter().find_map(|(id, requests)| requests.contains(request).then_some(*id));
        id.ok_or_else(|| error!(NotFound, "the request is not under way in this session"))
    }
}

impl Host {
    pub fn set_node(&self, node: Gd<Node>) {
        self.node.replace(Some(node));
    }

    pub fn start(&self, node: Gd<Node>, options: &Options, hello: Hello, resume: bool) -> Result<()> {
        ensure!(node.is_inside_tree(), Misuse, "the session's node must be in the tree");
        ensure!(self.run().is_err(), Misuse, "the session has started already");
        let session = AnySession::new(transport::side(&node), options)?;
        let mut phase = Phase::Starting;
        if let AnySession::Server(server) = &session {
            self.hooks.install(server)?;
            // Every spawn and import of a player's is put to `can_spawn`, so a close would otherwise refuse them all.
            session.ask_hooks_in_close();
            if resume {
                phase = Phase::Resuming(server.recover().map_err(|error| error.context("cannot resume"))?);
            }
        }
        let (transport, phase) = (Transport::new(node, hello), Cell::new(phase));
        let run = Run { session, transport, clock: Clock::new(), phase, requests: RefCell::default() };
        let run = self.run.borrow_mut().insert(Rc::new(run)).clone();
        self.advance(&run);
        Ok(())
    }

    /// One frame's work. `sync_rate` is how many times a second synchronizers send.
    pub fn process(self: &Rc<Self>, delta: f64, sync_rate: f64) {
        if let Ok(run) = self.run() {
            let now = run.clock.advance(delta);
            run.transport.poll(&run.session, now);
            // Most scenes have many states, and no use for an event about each.
            _ = run.session.listen(EventKind::State, self.is_heard("state_changed"));
            // A state is stamped with the last tick's time. So one tick brings this frame's time and messages, and a
            // second sends what the nodes have done.
            self.tick(&run, now);
            self.nodes.capture(self, run.clock.is_due(sync_rate));
            self.tick(&run, now);
            self.nodes.show(self);
        }
        self.flush();
    }

    fn tick(self: &Rc<Self>, run: &Rc<Run>, now: f64) {
        let ticked = run.session.tick(now, &mut Listener(self, run));
        ticked
            .err()
            .filter(|error| error.code != Code::Closed)
            .into_iter()
            .for_each(|error| self.fail(error));
        if run.session.is_closed() {
            return self.end(run);
        }
        self.advance(run);
        self.nodes.reconcile(self);
    }

    fn advance(&self, run: &Run) {
        let is_welcome = match &run.session {
            AnySession::Server(_) => true,
            AnySession::Client(client) => matches!(client.state(), ClientState::Joining | ClientState::Live),
        };
        if run.phase.get() == Phase::Starting && is_welcome {
            run.phase.set(Phase::Started);
            self.nodes.start(&run.session);
            self.signal("started", Vec::new());
        }
    }

    /// Inside a hook the session closes as the outermost call returns, and the next frame ends the run.
    pub fn close(self: &Rc<Self>, ending: Ending) -> Result<()> {
        let Ok(run) = self.run() else { return Ok(()) };
        self.nodes.wind_up(self, ending);
        run.transport.poll(&run.session, 0.0);
        if run.session.side() == Side::Server && !run.session.is_in_callback() {
            self.wait_for_loads(&run);
        }
        let closed = run.session.close(&mut Listener(self, &run));
        if !run.session.is_in_callback() {
            self.end(&run);
            self.flush();
        }
        closed
    }

    /// A close cancels them. A load's file stays, so that loses nothing. But if a script has spawned during a resume,
    /// the next resume would bring back that alone, in place of the last run's scene.
    fn wait_for_loads(self: &Rc<Self>, run: &Run) {
        let began = Instant::now();
        let is_busy = || run.session.stats().is_ok_and(|it| it.pending_edits + it.pending_tasks > 0);
        let must_wait = || match run.phase.get() {
            Phase::Resuming(_) => began.elapsed() < RESUME_WAIT,
            _ => began.elapsed() < LOAD_WAIT && is_busy(),
        };
        _ = run.session.configure(&Options::new().set("tick_budget", LOAD_WAIT.as_secs_f64()));
        while run.session.tick(run.now(), &mut Listener(self, run)).is_ok() && must_wait() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn end(self: &Rc<Self>, run: &Rc<Run>) {
        if self.run.borrow_mut().take_if(|current| Rc::ptr_eq(current, run)).is_none() {
            return;
        }
        // After a close, a tick delivers the last events and fails.
        _ = run.session.tick(0.0, &mut Listener(self, run));
        for request in run.requests.take().into_values().flatten() {
            request.bind().end(Err(error!(Closed, "the session was closed")));
            self.notify(Notice::Finished(request));
        }
        self.nodes.stop();
        self.signal("closed", Vec::new());
    }

    pub fn run(&self) -> Result<Rc<Run>> {
        self.run.borrow().clone().ok_or_else(|| error!(Closed, "the session is not running"))
    }

    /// The run, once entities can be spawned in it.
    pub fn started_run(&self) -> Option<Rc<Run>> {
        self.run().ok().filter(|run| run.phase.get() == Phase::Started && !run.session.is_closed())
    }

    pub fn node(&self) -> Option<Gd<Node>> {
        self.node.borrow().as_ref().filter(|node| node.is_instance_valid()).cloned()
    }

    /// For a node that is being freed. A hook may hold a player, which holds this, so neither would ever be freed.
    pub fn drop_hooks(&self) {
        self.hooks.clear();
    }

    pub fn set_hook(&self, hook: Hook, answer: Option<Callable>) -> Result<()> {
        self.hooks.set(hook, answer);
        match self.run().as_deref() {
            Ok(Run { session: AnySession::Server(server), .. }) => self.hooks.install(server),
            _ => Ok(()),
        }
    }
}

/// # Calls
impl Host {
    /// `None` if what is asked about is not there, or the session is not running.
    pub fn read<T>(&self, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Option<T> {
        let is_absence =
            |error: &Error| matches!(error.code, Code::NotFound | Code::Closed | Code::Disconnected);
        let result = self.run().and_then(|run| run.session.read(read));
        result.map_err(|error| (!is_absence(&error)).then(|| self.fail(error))).ok()
    }

    /// Makes a call that has no request, and says whether it worked.
    pub fn call(&self, call: impl FnOnce(&Run) -> Result<()>) -> bool {
        self.run().and_then(|run| call(&run)).map_err(|error| self.fail(error)).is_ok()
    }

    /// Acts for a player, or with `None` for the session's own. A failure spoils their open batch.
    pub fn act<T>(
        self: &Rc<Self>,
        player: Option<&PlayerId>,
        act: impl FnOnce(&mut Player<'_>, &Run) -> Result<T>,
    ) -> Result<T> {
        let run = self.run()?;
        let mut listener = Listener(self, &run);
        let mut player = run.session.act_as(player, &mut listener);
        act(&mut player, &run).inspect_err(|error| player.spoil_batch(error))
    }

    /// The object that stands for a call, whether it was refused at once or is under way.
    pub fn track(
        self: &Rc<Self>,
        begun: Result<RequestId>,
        spawned: Option<EntityId>,
    ) -> Gd<KeystageRequest> {
        let request = KeystageRequest::new(spawned);
        match begun.and_then(|id| Ok((id, self.run()?))) {
            Ok((id, run)) => run.requests.borrow_mut().entry(id).or_default().push(request.clone()),
            Err(error) => {
                if error.code == Code::Misuse {
                    self.fail(error.clone());
                    request.bind().mark_seen();
                }
                request.bind().end(Err(error));
                self.notify(Notice::Finished(request.clone()));
                self.flush_unless_processed();
            }
        }
        request
    }

    /// Misuse is an error at once, with the script's line. Any other failure goes to the signal `failed`.
    pub fn fail(&self, error: Error) {
        if error.code == Code::Misuse || !self.is_heard("failed") {
            godot_error!("Keystage: {error} ({})", error.code.as_str());
        } else {
            self.notify(Notice::Failure(error));
        }
    }
}

/// # Signals
impl Host {
    /// Has a node emit a signal at the end of the frame's work.
    pub fn signal_from(&self, node: Gd<Node>, name: &'static str, arguments: Vec<Variant>) {
        self.notify(Notice::Signal(node, name, arguments));
    }

    fn signal(&self, name: &'static str, arguments: Vec<Variant>) {
        self.node().into_iter().for_each(|node| self.signal_from(node, name, arguments.clone()));
    }

    fn is_heard(&self, signal: &str) -> bool {
        self.node().is_some_and(|node| node.has_connections(signal))
    }

    fn notify(&self, notice: Notice) {
        self.notices.borrow_mut().push_back(notice);
    }

    /// A node that is outside the tree gets no frames, but a script may still be waiting.
    fn flush_unless_processed(self: &Rc<Self>) {
        if !self.node().is_some_and(|node| node.is_inside_tree()) {
            let host = self.clone();
            Callable::from_fn("flush", move |_| host.flush()).call_deferred(&[]);
        }
    }

    /// What handlers add waits for the next frame, so one that retries a refused call cannot hang the game.
    fn flush(&self) {
        let count = self.notices.borrow().len();
        for notice in std::iter::from_fn(|| self.notices.borrow_mut().pop_front()).take(count) {
            match notice {
                Notice::Signal(mut node, name, arguments) if node.is_instance_valid() => {
                    node.emit_signal(name, &arguments);
                }
                Notice::Signal(..) => {}
                Notice::Finished(request) => {
                    KeystageRequest::announce(request)
                        .into_iter()
                        .for_each(|error| self.emit_failure(&error));
                }
                Notice::Failure(error) => self.emit_failure(&error),
            }
        }
    }

    fn emit_failure(&self, Error { code, message }: &Error) {
        match self.node().filter(|_| self.is_heard("failed")) {
            Some(mut node) => _ = node.emit_signal("failed", &[code.out(), message.out()]),
            None => godot_error!("Keystage: {message} ({})", code.as_str()),
        }
    }

    fn finish(&self, run: &Run, id: RequestId, outcome: Result<Option<&Answer>>) {
        if run.phase.get() == Phase::Resuming(id) {
            run.phase.set(Phase::Starting);
            let failure = outcome.err().filter(|error| error.code != Code::Empty);
            return failure
                .into_iter()
                .for_each(|error| self.notify(Notice::Failure(error.context("cannot resume"))));
        }
        let outcome = outcome.map(|answer| answer.map(|answer| answer.out().to()).unwrap_or_default());
        let requests = run.requests.borrow_mut().remove(&id).unwrap_or_default();
        for (place, request) in requests.into_iter().rev().enumerate() {
            request.bind().end(outcome.clone());
            // A batch's failure is reported once, by its own request, which is the last.
            if place > 0 {
                request.bind().mark_seen();
            }
            self.notify(Notice::Finished(request));
        }
    }
}

struct Listener<'a>(&'a Rc<Host>, &'a Run);

impl Callbacks for Listener<'_> {
    fn send(&mut self, peer: &PlayerId, bytes: &[u8], reliable: bool) -> bool {
        self.1.transport.send(peer, bytes, reliable)
    }

    fn ask(&mut self, question: &Question) -> Verdict {
        let Self(host, run) = self;
        let verdict = host.hooks.ask(question, &run.session.limits());
        let verdict = verdict.map_err(|error| host.fail(error)).unwrap_or(Verdict::Refuse(None));
        if question.hook == Hook::CanSpawn { host.nodes.vet(host, question, verdict) } else { verdict }
    }

    fn deliver(&mut self, event: &Event) {
        let Self(host, run) = self;
        host.nodes.hear(host, event);
        match event {
            Event::Settled { request, result, .. } => {
                host.finish(run, *request, result.clone().map(|()| None))
            }
            Event::Done { request, result } => {
                host.finish(run, *request, result.as_ref().map(Some).map_err(Clone::clone))
            }
            Event::Error { error, .. } => host.notify(Notice::Failure(error.clone())),
            Event::Recoverable if matches!(run.phase.get(), Phase::Resuming(_)) => {}
            _ => {
                records::signal(event).into_iter().for_each(|(name, arguments)| host.signal(name, arguments))
            }
        }
    }
}
