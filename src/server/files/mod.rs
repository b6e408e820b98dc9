//! Players' work on files, from the asking to the answer. Each piece is a task, and a worker does it.

mod automatic;
mod checks;
mod descent;
mod hiding;
mod save_queue;
mod work;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

pub use self::automatic::AutoSaver;
use self::hiding::Hiding;
use self::save_queue::SaveQueue;
use self::work::Source;
use super::job::{Context, Finished};
use super::players::Players;
use super::replicator::Replicator;
use super::request::Origin;
use crate::document::access::Actor;
use crate::document::{Document, Warnings};
use crate::error::{Result, ensure, error};
use crate::name::{Name, PlayerId};
use crate::net::link::{Channel, StreamId, StreamOptions};
use crate::session::files::FileJob;
use crate::session::protocol::{self, Down};
use crate::session::transfer::Target;
use crate::session::{Answer, Contents, FileOp, Question, Queue, RequestId, SaveTo, Saving, Storage};
use crate::store::{Disk, Saved, Saver};

/// The most pieces of work on files that one player may have in hand.
const MAX_TASKS: usize = 8;

/// A save that the server sends to a player travels on this channel, followed by its file's name.
const SAVE_CHANNEL: &str = "keystage/save/";

pub struct Files {
    pub storage: Storage,
    pub hiding: Hiding,
    saves: SaveQueue,
    /// Saves on their way to players, with what to say once they are there.
    deliveries: BTreeMap<StreamId, (Origin, Answer)>,
}

impl Files {
    pub fn new(disk: Option<Arc<dyn Disk>>) -> Self {
        let hiding = Hiding::new(disk.is_some());
        Self { storage: Storage::new(disk), hiding, saves: SaveQueue::default(), deliveries: BTreeMap::new() }
    }

    /// Whose save a stream carried and what to tell them, if it carried one.
    pub fn take_delivery(&mut self, stream: StreamId) -> Option<(Origin, Answer)> {
        self.deliveries.remove(&stream)
    }
}

/// [`Files`], with all that it takes to start an operation and to answer it.
pub struct FileOps<'a> {
    pub files: &'a mut Files,
    pub cx: &'a mut Context,
    pub replicator: &'a mut Replicator,
    pub document: &'a Document,
    pub players: &'a Players,
}

impl FileOps<'_> {
    /// Opens an operation's task, as soon as it is asked for.
    pub fn begin(&mut self, origin: &Origin, op: &FileOp) -> Result<RequestId> {
        let (player, tasks) = (&origin.player, &mut self.files.storage.tasks);
        let unsent = self.replicator.peer(player).map_or(0, |peer| peer.answers.len());
        let running = || tasks.iter().filter(|task| task.player.as_ref() == Some(player)).count();
        let has_room = player.is_host() || running() + unsent < MAX_TASKS;
        ensure!(has_room, Busy, "{player} has {MAX_TASKS} saves, loads or listings in hand already");
        let id = if origin.remote.is_some() { self.cx.next_request() } else { origin.id };
        let task = tasks.begin(id, op.activity(), Some(player), self.document.world());
        task.is_awaited = origin.remote.is_none();
        task.unsaved = match op {
            FileOp::Save(name, _) => Some(format!("{player}'s save {name}")),
            FileOp::MarkVersion(label) => Some(format!("{player}'s version {label}")),
            _ => None,
        };
        Ok(id)
    }

    /// What to ask a hook about an operation, unless none is set or the operation would be refused anyway.
    pub fn question(&self, origin: &Origin, op: &FileOp) -> Option<Question> {
        let (hook, name) = checks::hook_for(op)?;
        let is_asked = self.cx.hooks.asks(hook, &origin.player) && self.check(origin, op).is_ok();
        is_asked.then(|| Question { name, ..Question::new(hook, &origin.player) })
    }

    /// `can_load` is asked with the name that a version was saved under, which only the disk knows.
    pub fn name_version(&mut self, origin: Origin, number: u64, op: Box<FileOp>) -> Result<()> {
        let job = self.job(self.players.actor(&origin)?, None);
        let find =
            move || Ok(job.save_dir()?.version(number, &job.opener()?)?.save().map(|it| it.canonical()));
        self.cx.run(Queue::Disk, find, |name| Finished::VersionName(origin, op, name));
        Ok(())
    }

    /// A player whom a file is for, with what a worker needs to tell whether they may have it.
    pub fn target(&mut self, player: PlayerId) -> Result<Target> {
        let profile = self.players.roster().get(&player).filter(|_| !player.is_host());
        let actor = &profile.ok_or_else(|| error!(NotFound, "there is no player {player}"))?.actor;
        let job = self.job(actor, None);
        Ok((player, Some(job)))
    }

    /// Checks an operation, and hands it to a worker.
    pub fn start(&mut self, origin: Origin, op: FileOp) -> Result<()> {
        self.check(&origin, &op)?;
        let job = self.job(self.players.actor(&origin)?, origin.task);
        let queue = if matches!(op, FileOp::Export(_) | FileOp::Import(..) | FileOp::WholeView) {
            origin.queue()
        } else {
            Queue::Disk
        };
        let (source, options) = match op {
            FileOp::Load(name, options) => (Source::Save(name), options),
            FileOp::Import(bytes, options) => (Source::Bytes(bytes), options),
            FileOp::LoadVersion(number, options) => (Source::Version(number), options),
            FileOp::Save(name, options) => {
                self.save(origin, Saving { job, audience: self.players.audience(), name, options });
                return Ok(());
            }
            FileOp::MarkVersion(label) => {
                let audience = self.players.audience();
                let mark = move || work::mark(&job, &audience, label);
                self.cx.run(queue, mark, |answer| Finished::Task(origin, answer));
                return Ok(());
            }
            op => {
                self.cx.run(queue, move || work::answer(&job, op), |answer| Finished::Task(origin, answer));
                return Ok(());
            }
        };
        let room = self.document.rules(&job.actor, job.limits, [].into()).room;
        self.cx.run(queue, move || work::load(&job, source, options, room), |it| Finished::Read(origin, it));
        Ok(())
    }

    /// The host's own saves wait for nothing.
    fn save(&mut self, origin: Origin, mut saving: Saving) {
        saving.options.to = Some(checks::destination(self.cx, &origin, &saving.options));
        if origin.player.is_host() {
            return self.start_save(origin, saving);
        }
        self.files.saves.push(self.cx, origin, saving);
        self.start_saves();
    }

    /// Starts the queued saves whose turn has come.
    pub fn start_saves(&mut self) {
        while let Some((origin, saving)) = self.files.saves.pop(self.cx) {
            self.start_save(origin, saving);
        }
    }

    fn start_save(&mut self, origin: Origin, saving: Saving) {
        let (queue, path) = (origin.queue(), saving.name.file(saving.options.contents.format));
        if saving.options.to == Some(SaveTo::Server) {
            self.cx.run(Queue::Disk, move || saving.write_scene(), |saved| Finished::Task(origin, saved));
        } else {
            let render = move || saving.job.render(&saving.options.contents);
            self.cx.run(queue, render, |file| match origin.remote {
                Some(_) => {
                    Finished::Task(origin, file.map(|(file, warnings)| Answer::Exported(file, warnings)))
                }
                None => Finished::SaveForPlayer(origin, path, file),
            });
        }
    }

    /// Has a worker make the autosave of a lite peer: all that its player may save.
    pub fn autosave_for(&mut self, player: PlayerId, queue: Queue) {
        let job = self.job(&self.players.roster()[&player].actor, None);
        let render = move || job.render(&Contents::default());
        self.cx.run(queue, render, |file| Finished::AutosaveForPlayer(player, file));
    }

    /// Streams a save to the client of a player who asked for it on the server.
    pub fn deliver(&mut self, origin: &Origin, path: String, rendered: (Bytes, Warnings)) -> Result<()> {
        ensure!(!self.cx.is_closing, Closed, "the session closed before it could be sent");
        let ((file, warnings), channel) = (rendered, Name::new(&[SAVE_CHANNEL, &path].concat()));
        let channel = channel.map_err(|_| error!(BadName, "{path} is too long a name to send"))?;
        let answer = Answer::Saved(Saved { path, bytes: file.len() as u64 }, warnings);
        let stream = send_file(self.cx, &origin.player, channel, file)?;
        self.files.deliveries.insert(stream, (origin.clone(), answer));
        // A close does not wait for the link.
        if let Some(task) = origin.task.and_then(|task| self.files.storage.tasks.get_mut(task)) {
            task.unsaved = None;
        }
        Ok(())
    }

    /// Gives a task's result to the host, or has it packed for the client that asked.
    pub fn end(&mut self, origin: &Origin, result: Result<Answer>) {
        let Some(task) = origin.task else { return };
        self.files.saves.end(origin, result.is_ok());
        if self.replicator.sender(&origin.player, origin.remote).is_none() || self.cx.is_closing {
            return self.files.storage.tasks.end(&mut self.cx.events, task, result);
        }
        let (id, origin, max) = (origin.id, origin.clone(), self.cx.options.limits.max_stream);
        let is_load = matches!(result, Ok(Answer::Loaded(..)));
        let queue = Queue::Sync.unless(matches!(result, Err(_) | Ok(Answer::Deleted(_) | Answer::Shared(_))));
        let pack = move || {
            let packed = protocol::pack(&Down::Answer(id, result));
            ensure!(packed.len() <= max, Limit, "the answer's {} bytes are over max_stream", packed.len());
            Ok(packed)
        };
        self.cx.run(queue, pack, move |packed| Finished::AnswerForClient(origin, is_load, packed));
    }

    pub fn send_answer(&mut self, origin: &Origin, is_load: bool, packed: Result<Bytes>) {
        origin.task.and_then(|task| self.files.storage.tasks.remove(task, None));
        let Some(peer) = self.replicator.sender(&origin.player, origin.remote) else { return };
        let packed = packed.unwrap_or_else(|why| protocol::pack(&Down::Answer(origin.id, Err(why))));
        // A client hears of a load once it has the entities.
        let barrier = peer.barrier((!is_load).then(Vec::new));
        peer.answers.push((barrier, packed));
    }

    fn check(&self, origin: &Origin, op: &FileOp) -> Result<()> {
        let (actor, has_dir) = (self.players.actor(origin)?, self.files.storage.save_dir().map(drop));
        checks::check(self.cx, (self.document.world(), actor), origin, op, has_dir)?;
        if matches!(op, FileOp::Save(..)) { self.files.saves.check(self.cx, &origin.player) } else { Ok(()) }
    }

    fn job(&mut self, actor: &Actor, task: Option<RequestId>) -> FileJob {
        let quota = (!actor.id.is_host()).then_some(self.cx.options.player_quota);
        let task = task.and_then(|task| self.files.storage.tasks.get_mut(task));
        FileJob {
            progress: task.map(|task| task.progress.clone()).unwrap_or_default(),
            save_dir: self.files.storage.save_dir(),
            world: self.document.world().clone(),
            hiding: self.files.hiding.notes(),
            actor: actor.clone(),
            saver: Saver { player: actor.id.clone(), privileged: actor.is_privileged(), quota },
            limits: self.cx.options.limits,
        }
    }
}

fn send_file(cx: &mut Context, player: &PlayerId, channel: Name, file: Bytes) -> Result<StreamId> {
    cx.hub.stream(std::slice::from_ref(player), Channel::User(channel), file.into(), StreamOptions::default())
}
