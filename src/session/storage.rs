//! A session's own save folder, with the work on it that no call asks for: autosaves, and thinning the history.

use std::sync::Arc;

use super::files::{self, Audience};
use super::{Activity, Context, Event, Events, Queue, RequestId, Tasks};
use crate::document::access::World;
use crate::error::{Error, Result, error};
use crate::model::scene::{Digest, Scene};
use crate::name::PlayerId;
use crate::store::{Disk, SaveDir, SaveName, Saved};

pub struct Storage {
    pub tasks: Tasks,
    save_dir: Option<Arc<SaveDir>>,
    /// When an autosave was last due.
    due_at: f64,
    /// What the latest autosave to be started holds, and how many have not ended.
    started: Digest,
    running: usize,
    /// What the latest to end holds and its path, unless it failed.
    saved: Option<(Digest, String)>,
}

/// The result of a job, for [`Storage::finish`].
pub enum StorageJob {
    /// `None` if the disk held that scene already.
    Autosaved(RequestId, Digest, Result<Option<Saved>>),
    /// What the history could not keep, and for whom.
    Thinned(Result<Vec<(Option<PlayerId>, Error)>>),
}

impl Storage {
    pub fn new(disk: Option<Arc<dyn Disk>>) -> Self {
        let save_dir = disk.map(|disk| Arc::new(SaveDir::new(disk)));
        let (tasks, started) = Default::default();
        Self { tasks, save_dir, due_at: 0.0, started, running: 0, saved: None }
    }

    pub fn save_dir(&self) -> Result<Arc<SaveDir>> {
        self.save_dir.clone().ok_or_else(|| error!(NoDisk, "the session has no dir"))
    }

    /// True once in each `autosave_interval`.
    pub fn is_autosave_due<F>(&mut self, cx: &Context<F>) -> bool {
        let interval = cx.options.autosave_interval;
        let is_due = interval > 0.0 && cx.now >= self.due_at + interval;
        if is_due {
            self.due_at = cx.now;
        }
        is_due
    }

    pub fn is_autosaving(&self) -> bool {
        self.running > 0
    }

    /// Whether the latest autosave to be started is of this scene.
    pub fn has_begun_saving(&self, scene: &Scene) -> bool {
        self.started == scene.digest()
    }

    /// Whether the disk is known to hold all of this scene.
    pub fn has_saved(&self, scene: &Scene) -> bool {
        let is_current = self.saved.as_ref().is_some_and(|(digest, _)| *digest == scene.digest());
        scene.is_empty() || (is_current && !self.is_autosaving())
    }

    /// Saves the scene unless the latest autosave holds it and is still there. An empty one would only push a
    /// useful save out of the rotation.
    pub fn autosave<F: 'static>(
        &mut self,
        cx: &mut Context<F>,
        (world, audience): (World, Audience),
        series: &'static str,
        label: fn(StorageJob) -> F,
    ) {
        let is_needed = !world.scene().is_empty() && (!self.is_autosaving() || cx.is_closing);
        let Some(save_dir) = self.save_dir.clone().filter(|_| is_needed) else { return };
        let (id, digest, keep) = (cx.next_request(), world.scene().digest(), cx.options.autosaves_kept);
        let same_scene = self.saved.clone().filter(|(saved, _)| *saved == digest && !self.is_autosaving());
        (self.started, self.running) = (digest, self.running + 1);
        let task = self.tasks.begin(id, Activity::Autosave, None, &world);
        task.unsaved = Some("an autosave".into());
        let progress = task.progress.clone();
        let work = move || {
            let save = files::AutomaticSave::new(&save_dir, world.scene(), &world, &audience);
            if same_scene.is_some_and(|(_, path)| save_dir.holds(&path, &save.provenance)) {
                return Ok(None);
            }
            save.write(None, &progress, |file| save_dir.autosave(&SaveName::parse(series)?, file, keep))
                .map(Some)
        };
        cx.run(Queue::Autosave, work, move |saved| label(StorageJob::Autosaved(id, digest, saved)));
    }

    /// Has the history thinned out if it has grown.
    pub fn thin_history<F: 'static>(&self, cx: &mut Context<F>, label: fn(StorageJob) -> F) {
        if let Some(save_dir) = self.save_dir.as_ref().filter(|it| it.take_needs_thinning()).cloned() {
            let quota = cx.options.history_quota;
            let thin = move || Ok(save_dir.thin_history(quota));
            cx.run(Queue::Disk, thin, move |notices| label(StorageJob::Thinned(notices)));
        }
    }

    pub fn finish(&mut self, events: &mut Events, job: StorageJob) {
        match job {
            StorageJob::Autosaved(id, digest, saved) => {
                self.running -= 1;
                match &saved {
                    Ok(Some(file)) => self.saved = Some((digest, file.path.clone())),
                    Ok(None) => {}
                    Err(_) => self.saved = None,
                }
                self.end_automatic_save(events, id, saved);
            }
            StorageJob::Thinned(notices) => {
                for (player, error) in notices.unwrap_or_else(|bug| vec![(None, bug)]) {
                    events.error(player.as_ref(), error);
                }
            }
        }
    }

    /// Ends the task of an autosave or an exit save. `None` if there turned out to be nothing to write.
    pub fn end_automatic_save(&mut self, events: &mut Events, id: RequestId, saved: Result<Option<Saved>>) {
        let Some(task) = self.tasks.remove(id, saved.as_ref().err()) else { return };
        match saved {
            Ok(Some(file)) => events.push(Event::Saved { what: task.what, player: task.player, file }),
            Ok(None) => {}
            Err(error) => {
                let error = error.context(format_args!("{} failed", task.unsaved.unwrap_or_default()));
                events.error(task.player.as_ref(), error);
            }
        }
    }

    pub fn begin_close(&mut self) {
        self.save_dir.iter().for_each(|save_dir| save_dir.cancel_maintenance());
        self.tasks.begin_close();
    }

    /// Fails every task, and says what is not on the disk.
    pub fn close(&mut self, events: &mut Events, scene: &Scene) -> Vec<Error> {
        let lost = self.tasks.close(events).into_iter();
        // Whatever no call asked for is only a copy of what the autosave holds.
        let matters = |what| matches!(what, Activity::Save | Activity::Import) || !self.has_saved(scene);
        lost.filter(|(what, _)| matters(*what)).map(|(_, why)| why).collect()
    }
}
