//! What every part of a server or a client is handed: the settings, the time, and the queues that lead outside.

use std::collections::VecDeque;

use super::hook::Hooks;
use super::{Events, Job, Options, Queue, RequestId};
use crate::error::{Result, catch};
use crate::net::clock::Clock;
use crate::net::link::{Hub, Role};
use crate::trash::Trash;

/// `F` is the enum of results that the owner's jobs can give.
pub struct Context<F> {
    pub options: Options,
    /// The seconds since the first tick. It never runs backwards.
    pub now: f64,
    pub clock: Clock,
    pub is_closing: bool,
    /// On a client, the one peer goes by the id of the server's own player.
    pub hub: Hub,
    pub events: Events,
    pub hooks: Hooks,
    pub trash: Trash,
    jobs: VecDeque<Job<F>>,
    host_time: Option<f64>,
    last_request: u64,
    last_serial: u64,
}

impl<F: 'static> Context<F> {
    pub fn new(options: Options, seed: u64) -> Self {
        Self {
            hub: Hub::new(options.link, &options.limits, options.role, seed),
            options,
            now: 0.0,
            clock: Clock::default(),
            is_closing: false,
            events: Events::default(),
            hooks: Hooks::default(),
            trash: Trash::default(),
            jobs: VecDeque::new(),
            host_time: None,
            last_request: 0,
            last_serial: 0,
        }
    }

    /// Moves the clock on, and gives the seconds that have passed. The host's time may jump or stand still.
    pub fn begin_tick(&mut self, host_time: f64) -> f64 {
        if self.host_time.is_none() && self.options.role == Role::Server {
            self.clock.start_at(host_time);
        }
        // A clock that leaps by years must not cost `now` its precision.
        let elapsed =
            self.host_time.replace(host_time).map_or(0.0, |last| (host_time - last).clamp(0.0, 1e7));
        self.now += elapsed;
        self.clock.begin_tick(self.now, elapsed);
        self.trash.begin_tick();
        self.hub.set_rate(self.options.link.bytes_per_second);
        self.hub.begin_tick(self.now);
        elapsed
    }

    /// The server's `now`, as this session best knows it.
    pub fn server_time(&self) -> f64 {
        self.clock.server_time(self.now)
    }

    /// The number by which the host will know its next command, stream or piece of work on files.
    pub fn next_request(&mut self) -> RequestId {
        self.last_request += 1;
        RequestId(self.last_request)
    }

    /// A number that is higher than any before it, to tell things apart and put them in order.
    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Has a worker do `work`, whose result comes back as `label` wraps it. Work sees only snapshots, so a panic
    /// in it is just its failure.
    pub fn run<T>(
        &mut self,
        queue: Queue,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        label: impl FnOnce(Result<T>) -> F + Send + 'static,
    ) -> &mut Job<F> {
        self.jobs.push_back_mut(Job::new(queue, move || Some(label(catch(work).flatten()))))
    }

    pub fn poll_job(&mut self) -> Option<Job<F>> {
        let free = |trash| Job::without_result(Queue::Memory, move || drop(trash));
        self.jobs.pop_front().or_else(|| self.trash.take().map(free))
    }
}
