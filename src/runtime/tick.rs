//! One tick: work, events and messages, until its time is up.

use std::time::{Duration, Instant};

use super::{Callbacks, Session, either};
use crate::error::{Result, ensure};
use crate::net::link::Role;
use crate::server::{PendingHook, Server};
use crate::session::{Answer, Event};

/// With no `tick_budget`, a tick has this long.
const USUAL_BUDGET: Duration = Duration::from_micros(500);

/// It then goes on until this while it is behind its peers, which leaves time for a last step within a millisecond.
const STRETCHED_BUDGET: Duration = Duration::from_micros(800);

/// A server with a crowd needs longer, and spends it on steps that are short.
const CROWDED_BUDGET: Duration = Duration::from_micros(900);
const CROWD: usize = 32;

/// Meanwhile it sends, and sees whether it has caught up, this often.
const STRETCH_SLICE: Duration = Duration::from_micros(100);

/// Work gives way to sending after this part of the time that is left. If sending is quick, work goes on.
const WORK_SHARE: f64 = 0.7;
const MAX_TURNS: u32 = 3;

/// Its share when the last tick ran out of time for sending, which work would otherwise outrun.
const HELD_BACK_SHARE: f64 = 0.3;

/// However small the budget, or however late the thread wakes, a tick does this many rounds of work and sends
/// this many messages.
const MIN_ROUNDS: u32 = 2;
const MIN_MESSAGES: u32 = 2;

/// Events are delivered this many to a round.
const EVENTS_PER_ROUND: u32 = 8;

/// While more events than this wait, the rounds past the first are spent on them alone.
const MAX_EVENT_BACKLOG: usize = 4096;

impl Session {
    /// `now` is the host's time in seconds. After `close`, this delivers the events that are left.
    pub fn tick(&self, now: f64, callbacks: &mut dyn Callbacks) -> Result<()> {
        ensure!(now.is_finite(), Misuse, "now must be finite");
        ensure!(!self.is_in_callback(), Busy, "tick cannot be called from a callback");
        if self.is_retired() {
            while self.deliver(callbacks) {}
            return self.enter(|_| Ok(()));
        }
        let start = self.now();
        let outcome = self.run(now, start, callbacks);
        self.longest_tick.set(self.longest_tick.get().max(self.now() - start));
        self.close_if_wanted(callbacks);
        outcome
    }

    fn now(&self) -> Instant {
        (self.clock)()
    }

    fn run(&self, now: f64, start: Instant, callbacks: &mut dyn Callbacks) -> Result<()> {
        let budget = self.enter(|state| {
            ensure!(state.batches.is_empty(), Misuse, "tick cannot be called inside a batch");
            either!(&mut state.endpoint, |_, workers| workers.begin_tick());
            either!(&mut state.endpoint, |side| side.begin_tick(now));
            Ok(state.endpoint.options().tick_budget)
        })?;
        let end = start + budget.map_or(USUAL_BUDGET, |seconds| Duration::from_secs_f64(seconds.min(3600.0)));
        let mut is_idle = false;
        for turn in 0..MAX_TURNS {
            let (rounds, messages) = if turn == 0 { (MIN_ROUNDS, MIN_MESSAGES) } else { (0, 0) };
            let share = if self.has_sent_all.get() { WORK_SHARE } else { HELD_BACK_SHARE };
            let now = self.now();
            is_idle =
                self.work(rounds, now + end.saturating_duration_since(now).mul_f64(share), callbacks)?;
            self.has_sent_all.set(self.transmit(messages, Some(end), callbacks));
            if is_idle || self.now() >= end {
                break;
            }
        }
        if !is_idle {
            self.work(0, end, callbacks)?;
        }
        if budget.is_none() && !(is_idle && self.has_sent_all.get()) {
            let players = self.read(|endpoint| Ok(either!(endpoint, |side| side.view().roster.len())))?;
            let is_crowded = self.role == Role::Server && players > CROWD;
            self.catch_up(start + if is_crowded { CROWDED_BUDGET } else { STRETCHED_BUDGET }, callbacks)?;
        }
        self.enter(|state| {
            state.endpoint.server().map(Server::end_tick);
            Ok(())
        })
    }

    /// Goes on working and sending for as long as peers would otherwise wait.
    fn catch_up(&self, end: Instant, callbacks: &mut dyn Callbacks) -> Result<()> {
        let mut is_idle = false;
        while self.now() < end {
            self.has_sent_all.set(self.transmit(0, Some(end), callbacks));
            if is_idle || !self.read(|endpoint| Ok(either!(endpoint, |side| side.is_behind())))? {
                break;
            }
            is_idle = self.work(0, end.min(self.now() + STRETCH_SLICE), callbacks)?;
        }
        Ok(())
    }

    /// Returns true if it ran out of work rather than time.
    fn work(&self, min_rounds: u32, deadline: Instant, callbacks: &mut dyn Callbacks) -> Result<bool> {
        for round in 0.. {
            if round >= min_rounds && self.now() >= deadline {
                break;
            }
            let (mut busy, hook) = self.step(round == 0)?;
            if let Some(hook) = hook {
                busy = true;
                self.put_off(self.ask(hook, callbacks)?)?;
            }
            for _ in 0..EVENTS_PER_ROUND {
                if (round >= min_rounds && self.now() >= deadline) || !self.deliver(callbacks) {
                    break;
                }
                busy = true;
            }
            if !busy {
                return Ok(self.state.borrow_mut().endpoint.events().len() == 0);
            }
        }
        Ok(false)
    }

    fn step(&self, is_first: bool) -> Result<(bool, Option<PendingHook>)> {
        self.enter(|state| {
            if !is_first && state.endpoint.events().len() > MAX_EVENT_BACKLOG {
                return Ok((true, None));
            }
            let finished = state.endpoint.finish_job(None);
            let stepped = state.endpoint.step();
            Ok((finished || stepped, state.endpoint.server().and_then(Server::poll_hook)))
        })
    }

    /// Delivers the next event, or does a part of that. Returns false if there is none.
    fn deliver(&self, callbacks: &mut dyn Callbacks) -> bool {
        let Some(mut event) = self.state.borrow_mut().endpoint.events().pop() else { return false };
        if !self.call_out(|| callbacks.prepare(&mut event)) {
            self.state.borrow_mut().endpoint.events().put_back(event);
            return true;
        }
        self.call_out(|| callbacks.deliver(&event));
        self.state.borrow_mut().endpoint.trash().release(cost_to_free(&event), event);
        true
    }

    /// Returns true if it ran out of messages rather than time.
    pub(super) fn transmit(
        &self,
        at_least: u32,
        deadline: Option<Instant>,
        callbacks: &mut dyn Callbacks,
    ) -> bool {
        for sent in 0.. {
            if sent >= at_least && deadline.is_some_and(|deadline| self.now() >= deadline) {
                break;
            }
            let Ok(Some(message)) = self.endpoint(|endpoint| Ok(endpoint.hub().poll_transmit())) else {
                return true;
            };
            if !self.call_out(|| callbacks.send(&message.peer, &message.bytes, message.reliable)) {
                _ = self.endpoint(|endpoint| {
                    endpoint.hub().unsend(message);
                    Ok(())
                });
            }
        }
        false
    }
}

/// In bytes of the scene, which are many small allocations. One large buffer is freed much sooner.
fn cost_to_free(event: &Event) -> u64 {
    match event {
        Event::Stream { data, .. } | Event::Done { result: Ok(Answer::Exported(data, _)), .. } => {
            data.len() as u64 / 16
        }
        Event::Done { result: Ok(Answer::Loaded(entities, _)), .. } => entities.len() as u64 * 64,
        Event::Done { result: Ok(Answer::Listing(entries)), .. } => entries.len() as u64 * 64,
        // Even a few entities may have thousands of tracks between them.
        Event::Done { result: Ok(Answer::Info { .. }), .. } => u64::MAX,
        _ => 0,
    }
}
