//! The saves that a client makes by itself: `save_local` and its autosaves.
//!
//! Interest by distance must not thin them out, so each first fetches what is out of range.

use std::collections::VecDeque;

use bytes::Bytes;

use super::{Client, Finished};
use crate::document::access::World;
use crate::error::{Result, ensure, error};
use crate::session::files::Audience;
use crate::session::{Answer, Command, FileOp, Queue, RequestId, SaveOptions, whole_view};
use crate::store::SaveName;

/// The saves that wait for the server, in the order in which they are to be written.
#[derive(Default)]
pub(super) struct LocalSaves {
    waiting: VecDeque<LocalSave>,
    /// The request for what the first of them lacks.
    fetch: Option<RequestId>,
    /// Whether the replica may lack entities for being out of range, as of the last that the server said.
    pub is_replica_partial: bool,
}

struct LocalSave {
    /// These two are as they were when the save was asked for.
    view: World,
    replica: World,
    /// `None` for an autosave.
    destination: Option<(RequestId, SaveName, SaveOptions)>,
}

impl Client {
    pub(super) fn start_local_save(&mut self, destination: Option<(RequestId, SaveName, SaveOptions)>) {
        let waiting = &mut self.local_saves.waiting;
        let is_repeat = destination.is_none() && waiting.iter().any(|save| save.destination.is_none());
        if !is_repeat && self.storage.save_dir().is_ok() {
            let (view, replica) = (self.world.clone(), self.replica.world().clone());
            waiting.push_back(LocalSave { view, replica, destination });
            self.advance_local_saves();
        }
    }

    /// Returns the answer, unless it was for one of these saves.
    pub(super) fn take_fetched(&mut self, id: RequestId, answer: Result<Answer>) -> Option<Result<Answer>> {
        if self.local_saves.fetch != Some(id) {
            return Some(answer);
        }
        self.end_fetch(answer.and_then(|answer| match answer {
            Answer::Exported(packed, _) => Ok(packed),
            _ => Err(error!(Damaged, "the server gave the wrong kind of answer")),
        }));
        None
    }

    /// For when the connection has ended, or the session is closing. The saves are written with what they have.
    pub(super) fn stop_fetching(&mut self) {
        if self.local_saves.fetch.is_some() {
            self.end_fetch(Err(error!(Disconnected, "the server has not answered")));
        }
    }

    fn end_fetch(&mut self, fetched: Result<Bytes>) {
        self.local_saves.fetch.take().and_then(|id| self.storage.tasks.remove(id, None));
        self.write_local_save(Some(fetched));
        self.advance_local_saves();
    }

    fn advance_local_saves(&mut self) {
        while self.local_saves.fetch.is_none() && !self.local_saves.waiting.is_empty() {
            match self.local_saves.is_replica_partial.then(|| self.fetch()).transpose() {
                Ok(None) => self.write_local_save(None),
                Ok(request) => self.local_saves.fetch = request,
                Err(why) => self.write_local_save(Some(Err(why))),
            }
        }
    }

    fn fetch(&mut self) -> Result<RequestId> {
        ensure!(self.is_welcome() && !self.cx.is_closing, Disconnected, "the server cannot be asked");
        let id = self.cx.next_request();
        self.submit(None, id, Command::File(Box::new(FileOp::WholeView)))?;
        self.storage.tasks.get_mut(id).into_iter().for_each(|task| task.is_awaited = false);
        Ok(id)
    }

    /// Writes the first save that waits. `fetched` is `None` if it lacked nothing.
    fn write_local_save(&mut self, fetched: Option<Result<Bytes>>) {
        let Some(LocalSave { view, replica, destination }) = self.local_saves.waiting.pop_front() else {
            return;
        };
        let limits = self.cx.options.limits;
        let complete = move |view: &World, fetched: Result<Bytes>| {
            whole_view::complete(view.clone(), &replica, &fetched?, &limits)
        };
        match (destination, fetched) {
            (Some((id, name, options)), fetched) => self.write(id, name, options, move |mut saving| {
                let (whole, mut warning) = (fetched.map(|fetched| complete(&view, fetched)), None);
                saving.job.world =
                    whole.transpose().map_err(|why| warning = Some(why)).ok().flatten().unwrap_or(view);
                let mut answer = saving.write_scene()?;
                if let (Answer::Saved(_, warnings), Some(why)) = (&mut answer, warning) {
                    warnings.0.push(format!("any entities that are out of range were left out, since {why}"));
                }
                Ok(answer)
            }),
            (None, None) => self.write_autosave(view, true),
            (None, Some(Err(_))) => self.write_autosave(view, false),
            (None, Some(fetched)) => {
                let partial = view.clone();
                let label = move |whole: Result<World>| {
                    Finished::ViewCompleted(whole.is_ok(), whole.unwrap_or(partial))
                };
                self.cx.run(Queue::Autosave, move || complete(&view, fetched), label);
            }
        }
    }

    /// A part of the scene has a series of its own, so that it pushes no whole one out of the rotation.
    pub(super) fn write_autosave(&mut self, world: World, is_whole: bool) {
        let series = if is_whole { "replica" } else { "nearby" };
        self.storage.autosave(&mut self.cx, (world, Audience::default()), series, Finished::Storage);
    }
}
