//! Work on files that has begun and not ended: its progress, its `done` event, and what a close would lose of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Activity, Answer, Event, Events, ProgressReport, RequestId};
use crate::document::access::World;
use crate::error::{Code, Error, Result, error};
use crate::name::PlayerId;
use crate::progress::Progress;

#[derive(Default)]
pub struct Tasks {
    running: BTreeMap<RequestId, Task>,
    /// The bytes that edits have ever taken out of the scene.
    displaced: u64,
    /// While the session closes: the saves that have failed since it began to.
    failed_in_close: Option<Vec<(Activity, Error)>>,
}

pub struct Task {
    pub what: Activity,
    pub player: Option<PlayerId>,
    /// Whether the host waits for a `done` event under the task's number.
    pub is_awaited: bool,
    /// What is not on the disk until this ends.
    pub unsaved: Option<String>,
    pub progress: Arc<Progress>,
    reported: (u64, u64),
    /// The scene's bytes, and [`Tasks::displaced`], as the task took its snapshot.
    began_at: (u64, u64),
}

impl Task {
    /// What is lost if a close cuts this short. A load is no loss, since its file stays.
    fn loss(&self) -> Option<(Activity, Error)> {
        let what = self.unsaved.as_deref().or((self.what == Activity::Import).then_some("an import"))?;
        Some((self.what, error!(Timeout, "{what} was not finished in time")))
    }
}

impl Tasks {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Task> {
        self.running.values()
    }

    pub fn get_mut(&mut self, id: RequestId) -> Option<&mut Task> {
        self.running.get_mut(&id)
    }

    pub fn begin(
        &mut self,
        id: RequestId,
        what: Activity,
        player: Option<&PlayerId>,
        world: &World,
    ) -> &mut Task {
        let (player, progress) = (player.cloned(), Arc::default());
        let began_at = (world.scene().size(), self.displaced);
        let task =
            Task { what, player, is_awaited: false, unsaved: None, progress, reported: (0, 0), began_at };
        self.running.entry(id).insert_entry(task).into_mut()
    }

    /// Tells the host how a task ended, if it is waiting to hear.
    pub fn end(&mut self, events: &mut Events, request: RequestId, result: Result<Answer>) {
        if self.remove(request, result.as_ref().err()).is_some_and(|task| task.is_awaited) {
            events.push(Event::Done { request, result });
        }
    }

    /// Ends a task with no event. A `failure` during a close goes into the close's report.
    pub fn remove(&mut self, id: RequestId, failure: Option<&Error>) -> Option<Task> {
        let task = self.running.remove(&id)?;
        if let Some((failed, why)) = self.failed_in_close.as_mut().zip(failure) {
            let is_cut_short = matches!(why.code, Code::Closed | Code::Cancelled);
            failed.extend(match &task.unsaved {
                Some(what) => Some((task.what, error!(Io, "{what} failed: {why}"))),
                None => task.loss().filter(|_| is_cut_short),
            });
        }
        Some(task)
    }

    pub fn report_progress(&mut self, events: &mut Events) {
        for (&request, task) in &mut self.running {
            let (done, total) = task.progress.get();
            if std::mem::replace(&mut task.reported, (done, total)) != (done, total) {
                let (request, player) = (task.is_awaited.then_some(request), task.player.clone());
                let report =
                    ProgressReport { request, ..ProgressReport::new(task.what, player, done, total) };
                events.push(Event::Progress(report));
            }
        }
    }

    /// An edit has taken this many bytes out of the scene, which the tasks' snapshots may still hold.
    pub fn note_displaced(&mut self, bytes: u64) {
        self.displaced += bytes;
    }

    /// The most that the tasks' snapshots can be keeping alive beyond the scene.
    pub fn retained_bytes(&self) -> u64 {
        let retained =
            |&Task { began_at: (scene, displaced), .. }: &Task| scene.min(self.displaced - displaced);
        self.iter().map(retained).max().unwrap_or_default()
    }

    pub fn is_all_saved(&self) -> bool {
        self.iter().all(|task| task.unsaved.is_none())
    }

    /// Cancels the work that would be no loss.
    pub fn begin_close(&mut self) {
        self.failed_in_close = Some(Vec::new());
        self.iter().filter(|task| task.loss().is_none()).for_each(|task| task.progress.cancel());
    }

    /// Fails every task, and gives all that the close has lost.
    pub fn close(&mut self, events: &mut Events) -> Vec<(Activity, Error)> {
        let mut lost = self.failed_in_close.take().unwrap_or_default();
        for (request, task) in std::mem::take(&mut self.running) {
            task.progress.cancel();
            lost.extend(task.loss());
            if task.is_awaited {
                let result = Err(error!(Closed, "the session closed before this was finished"));
                events.push(Event::Done { request, result });
            }
        }
        lost
    }
}
