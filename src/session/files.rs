//! Work on files that a server and a client both do.

use std::sync::Arc;

use bytes::Bytes;

use super::{Activity, Answer, Base, Contents, Core, Event, Lane, RequestId, SaveOptions, Warnings};
use crate::access::{Actor, Right, World};
use crate::error::{Code, Result, ensure};
use crate::limits::{Allowance, Limits};
use crate::name::{EntityId, PlayerId};
use crate::progress::Progress;
use crate::scene::{Digest, Scene};
use crate::store::file::ReadOptions;
use crate::store::format::{self, Rendered};
use crate::store::{Format, SaveName, Saved, Saver, Vault};

/// The part of a world that goes into a file. Work for a worker.
pub fn select(world: &World, actor: &Actor, entities: Option<&[EntityId]>) -> Result<Scene> {
    let scene = world.scene();
    let Some(ids) = entities else {
        if actor.is_privileged() || scene.is_empty() {
            return Ok(scene.clone());
        }
        let may_save = |id: EntityId| world.claim(id).is_some_and(|claim| actor.may(Right::Save, claim));
        let chosen: Scene =
            scene.iter().filter(|(id, _)| may_save(*id)).map(|(id, it)| (id, it.clone())).collect();
        ensure!(!chosen.is_empty(), Empty, "there is nothing that {} may save", actor.name);
        return Ok(chosen);
    };
    check_savable(world, actor, ids)?;
    ids.iter().map(|&id| Ok((id, scene.require(id)?.clone()))).collect()
}

pub fn check_savable(world: &World, actor: &Actor, ids: &[EntityId]) -> Result<()> {
    ensure!(!ids.is_empty(), Empty, "the list of entities to save is empty");
    ids.iter().try_for_each(|&id| world.permit(actor, id)?.require(Right::Save))
}

pub fn render(scene: &Scene, contents: &Contents, progress: &Progress) -> Result<Rendered> {
    format::render(scene, contents.format, contents.precision, progress)
}

/// A save on its way to a session's own disk. Work for a worker.
pub struct Saving {
    pub vault: Arc<Vault>,
    pub name: SaveName,
    pub options: SaveOptions,
    pub saver: Saver,
    pub limits: Limits,
    pub progress: Arc<Progress>,
}

impl Saving {
    pub fn write_scene(&self, scene: Scene) -> Result<Answer> {
        let Rendered { pieces, warnings } = self.render(scene)?;
        self.write(&pieces, Warnings(warnings))
    }

    /// Writes a file that the server has made.
    pub fn write_file(mut self, file: Bytes, warnings: Warnings) -> Result<Answer> {
        if !self.options.append {
            return self.write(&[file], warnings);
        }
        // The server has rounded it already, and twice could double the error.
        self.options.contents.precision = None;
        let Rendered { pieces, warnings: mut ours } = self.render(self.open(file)?)?;
        // What the server left out is not in its file, so only its own warnings tell of that.
        ours.retain(|warning| !warnings.0.contains(warning));
        self.write(&pieces, Warnings([warnings.0, ours].concat()))
    }

    /// The file that a scene makes, with what it is appended to.
    fn render(&self, mut scene: Scene) -> Result<Rendered> {
        let Self { vault, name, options, saver, progress, .. } = self;
        let format = options.contents.format;
        vault.check_write(name, format, saver, options.overwrite || options.append)?;
        if options.append {
            let file = SaveName::parse(&name.file(format))?;
            match vault.read(&file, self.limits.max_memory) {
                Ok(old) => {
                    scene = format::append(&self.open(old.bytes).map_err(|e| e.context(old.path))?, &scene)
                }
                Err(missing) if missing.code == Code::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        render(&scene, &options.contents, progress)
    }

    fn open(&self, file: Bytes) -> Result<Scene> {
        let options = read_options(&self.saver.player, &self.limits, self.limits.player_memory());
        format::open(file, &options, &self.progress)?.into_whole()
    }

    fn write(&self, pieces: &[Bytes], warnings: Warnings) -> Result<Answer> {
        let Self { vault, name, options, saver, .. } = self;
        let saved =
            vault.write(name, options.contents.format, pieces, saver, options.overwrite || options.append)?;
        Ok(Answer::Saved(saved, warnings))
    }
}

pub fn read_options(author: &PlayerId, limits: &Limits, memory: u64) -> ReadOptions {
    ReadOptions {
        author: author.clone(),
        limits: *limits,
        memory: Allowance::new(memory),
        only: None,
        salvage: false,
    }
}

/// When a session last looked to its autosaves, and what the latest on its own disk holds.
#[derive(Default)]
pub struct Autosaves {
    looked_at: f64,
    saved: Digest,
    is_running: bool,
}

impl Base {
    /// True once in each `autosave_interval`.
    pub(super) fn is_autosave_due(&mut self) -> bool {
        let interval = self.options.autosave_interval;
        let is_due = interval > 0.0 && self.now >= self.autosaves.looked_at + interval;
        if is_due {
            self.autosaves.looked_at = self.now;
        }
        is_due
    }

    /// Saves the scene to this session's own disk, unless it is unchanged. An empty one would only push a
    /// useful save out of the rotation.
    pub(super) fn autosave<S: Core>(&mut self, series: &'static str) {
        let (scene, keep) = (self.world.scene().clone(), self.options.autosaves_kept);
        let digest = scene.digest();
        let is_needed = !scene.is_empty() && digest != self.autosaves.saved && !self.autosaves.is_running;
        let Some(vault) = self.vault.clone().filter(|_| is_needed) else { return };
        self.autosaves.is_running = true;
        let id = self.next_request();
        let task = self.begin_task(id, Activity::Autosave, None);
        task.unsaved = Some("an autosave".into());
        let progress = task.progress.clone();
        let work = move || {
            let file = format::render(&scene, Format::Native, None, &progress)?;
            vault.autosave(&SaveName::parse(series)?, &file.pieces, keep)
        };
        self.jobs.run(Lane::Disk, work, move |core: &mut S, saved| {
            let base = core.base_mut();
            base.autosaves.is_running = false;
            if saved.is_ok() {
                base.autosaves.saved = digest;
            }
            base.end_own_save(id, saved.map(Some));
        });
    }

    /// Ends a save that no call asked for. `None` if there turned out to be nothing to write.
    pub(super) fn end_own_save(&mut self, id: RequestId, saved: Result<Option<Saved>>) {
        let Some(task) = self.take_task(id, saved.as_ref().err()) else { return };
        match saved {
            Ok(Some(file)) => self.events.push(Event::Saved { what: task.what, player: task.player, file }),
            Ok(None) => {}
            Err(error) => {
                let error = error.context(format_args!("{} failed", task.unsaved.unwrap_or_default()));
                self.events.error(task.player.as_ref(), error);
            }
        }
    }
}
