//! Keeps the journal up with the world, and brings back what an earlier run left in it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Server;
use super::commit::Aftermath;
use super::request::{Origin, Request, Stage};
use crate::access::{Defaults, World};
use crate::error::{Result, ensure, error};
use crate::name::{EntityId, Name, PlayerId};
use crate::scene::Cause;
use crate::session::edit::Load;
use crate::session::{Activity, Answer, Event, Lane, RequestId, Warnings};
use crate::store::{Disk, Journal, Previous, Recovered};
use crate::sync::{Impact, Note};

/// A change waits this long for others, in real time, so that with the write itself it is durable within a second.
const FLUSH_DELAY: Duration = Duration::from_millis(250);

/// The seconds between attempts to open a journal that is locked or out of reach.
const REOPEN_INTERVAL: f64 = 5.0;

pub(super) struct Journaling {
    /// Only the journal's own thread ever locks this.
    journal: Arc<Mutex<Journal>>,
    /// The world to record next. Each tick replaces it, so the thread needs no further tick to catch up.
    next: Arc<Mutex<Option<World>>>,
    /// The latest world that was put there, unless recording it failed.
    offered: Option<World>,
    state: State,
    /// A failure is told of once, and not every second.
    is_failing: bool,
    recovery: Recovery,
    /// The task of the latest recovery, and the state to go back to if it fails.
    attempt: Option<(RequestId, Recovery)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// For the first time.
    Opening,
    Open,
    Unopened {
        retry_at: f64,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Recovery {
    Unneeded,
    /// The run before this one crashed.
    Advisable,
    Running,
    Done,
}

/// A recovered world, with what it takes to announce it.
struct Found {
    recovered: Recovered,
    impacts: Vec<Impact>,
    names: Vec<(Name, EntityId)>,
}

impl Journaling {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        let (journal, next) = (Arc::new(Mutex::new(Journal::new(disk))), Arc::default());
        Self {
            journal,
            next,
            offered: None,
            state: State::Opening,
            is_failing: false,
            recovery: Recovery::Unneeded,
            attempt: None,
        }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    /// Brings back the scene of the run before this one. Ends in a `done` event.
    ///
    /// Into an empty scene it comes with its ids. Otherwise it joins what is there under new ones.
    pub fn recover(&mut self) -> Result<RequestId> {
        let journaling = self.journal.as_mut().ok_or_else(|| error!(NoDisk, "the session has no journal"))?;
        ensure!(journaling.recovery != Recovery::Running, Busy, "a recovery is running already");
        ensure!(journaling.recovery != Recovery::Done, Empty, "the journal has been recovered already");
        let id = self.base.next_request();
        journaling.attempt = Some((id, std::mem::replace(&mut journaling.recovery, Recovery::Running)));
        let (journal, limits) = (journaling.journal.clone(), self.base.options.limits);
        let (player, order) = (PlayerId::host(), self.serial());
        let seat = self.seats[&player].serial;
        let origin = Origin { player, seat, order, id, remote: None, task: Some(id), stage: Stage::Aside };
        self.base.begin_task(id, Activity::Recover, None).is_awaited = true;
        let progress = self.progress(&origin);
        let find = move || {
            let mut journal = lock(&journal);
            if !journal.is_open() {
                journal.open()?;
            }
            let recovered = journal.recover(&limits, &progress)?;
            let world = &recovered.world;
            let impacts = world
                .scene()
                .iter()
                .map(|(id, _)| Impact::between(id, None, world.record(id).as_ref()))
                .collect();
            let names = world.scene().iter().map(|(id, entity)| (entity.name.clone(), id)).collect();
            Ok(Found { recovered, impacts, names })
        };
        self.base.jobs.run(Lane::Journal, find, move |server: &mut Self, found| {
            let Some(journaling) = &mut server.journal else { return };
            journaling.recovery = Recovery::Done;
            match found {
                Ok(found) => server.restore(origin, found),
                Err(why) => server.end_file_task(&origin, Err(why)),
            }
        });
        Ok(id)
    }

    /// Lets a recovery be tried again, whether it failed in the reading or in joining the scene.
    pub(super) fn note_failed_task(&mut self, task: RequestId) {
        if let Some(journaling) = &mut self.journal
            && let Some((_, before)) = journaling.attempt.take_if(|(attempt, _)| *attempt == task)
        {
            journaling.recovery = before;
        }
    }

    fn restore(&mut self, origin: Origin, Found { recovered, impacts, names }: Found) {
        let Recovered { mut world, warnings } = recovered;
        let is_untouched =
            self.base.world.scene().is_empty() && self.edits.is_idle() && self.inquiries.is_empty();
        if !is_untouched || self.seats.values().any(|seat| seat.pending() > 0) {
            self.base.jobs.discard((impacts, names));
            return self.enqueue(origin, Request::place(Load { warnings, ..Load::recovered(world) }));
        }
        world.last_id = world.last_id.max(self.base.world.last_id);
        for (player, seat) in &mut self.seats {
            // Its entities are gone, and their ids may now be others'.
            self.base.jobs.discard(std::mem::take(&mut seat.history));
            seat.sight.forget_entities();
            let defaults = self.base.world.defaults(player);
            if *defaults != Defaults::NONE {
                world.account_mut(player).defaults = defaults.clone();
            }
        }
        self.base.jobs.discard(std::mem::take(&mut self.departures));
        self.base.world = world;
        self.reset_links();
        let (note, answer) = (Note::of(Cause::Recover), Some(Answer::Loaded(names, Warnings(warnings))));
        _ = self.begin_aftermath(Aftermath {
            origin,
            impacts: impacts.into_iter(),
            note,
            entities: None,
            answer,
        });
    }

    /// A client that came now would be shown a scene that is about to be replaced.
    pub(super) fn is_ready_for_clients(&self) -> bool {
        self.journal.as_ref().is_none_or(|it| it.state != State::Opening && it.recovery != Recovery::Running)
    }

    pub(super) fn is_recoverable(&self) -> bool {
        self.journal.as_ref().is_some_and(|it| matches!(it.recovery, Recovery::Advisable | Recovery::Running))
    }

    pub(super) fn open_journal(&mut self) {
        let Some(journal) = self.journal.as_ref().map(|it| it.journal.clone()) else { return };
        let open = move || {
            let mut journal = lock(&journal);
            if journal.is_open() { Ok(Previous::None) } else { journal.open() }
        };
        self.base.jobs.run(Lane::Journal, open, |server: &mut Self, previous| {
            let retry_at = server.base.now + REOPEN_INTERVAL;
            let Some(journaling) = &mut server.journal else { return };
            journaling.state = if previous.is_ok() { State::Open } else { State::Unopened { retry_at } };
            if previous == Ok(Previous::Crashed) && journaling.recovery == Recovery::Unneeded {
                journaling.recovery = Recovery::Advisable;
                server.base.events.push(Event::Recoverable);
            }
            server.note_journal(previous.map(drop));
        });
    }

    pub(super) fn record_journal(&mut self) {
        let Some(journaling) = &mut self.journal else { return };
        if let State::Unopened { retry_at } = &mut journaling.state {
            if self.base.now >= *retry_at {
                *retry_at = f64::INFINITY;
                self.open_journal();
            }
            return;
        }
        let world = &self.base.world;
        if journaling.offered.as_ref().is_some_and(|offered| offered.is_snapshot_of(world)) {
            return;
        }
        let unrecorded = lock(&journaling.next).replace(world.clone());
        let needs_job = unrecorded.is_none();
        self.base.jobs.discard((journaling.offered.replace(world.clone()), unrecorded));
        if needs_job {
            let (journal, next) = (journaling.journal.clone(), journaling.next.clone());
            let record = move || {
                let world = lock(&next).take();
                world.map_or(Ok(()), |world| lock(&journal).record(&world))
            };
            self.base.jobs.run(Lane::Journal, record, Self::note_journal).delay = FLUSH_DELAY;
        }
    }

    fn note_journal(&mut self, result: Result<()>) {
        let Some(journaling) = &mut self.journal else { return };
        let was_failing = std::mem::replace(&mut journaling.is_failing, result.is_err());
        if let Err(why) = result {
            self.base.jobs.discard(journaling.offered.take());
            if !was_failing {
                self.base.events.error(None, why.context("the journal"));
            }
        }
    }

    pub(super) fn close_journal(&mut self) {
        let Some(journal) = self.journal.as_ref().map(|it| it.journal.clone()) else { return };
        let (id, world) = (self.base.next_request(), self.base.world.clone());
        self.base.begin_task(id, Activity::Save, None).unsaved = Some("the journal".into());
        let close = move || {
            let mut journal = lock(&journal);
            match journal.is_open() {
                false if world.scene().is_empty() => Ok(()),
                false => journal.open().and_then(|_| journal.close(&world)),
                true => journal.close(&world),
            }
        };
        self.base.jobs.run(Lane::Journal, close, move |server: &mut Self, closed| {
            server.base.take_task(id, closed.as_ref().err());
        });
    }
}
