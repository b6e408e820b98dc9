//! A client's work on files: what it asks of the server, and what it writes to its own disk.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Client, Finished, Phase};
use crate::document::access::Actor;
use crate::error::{Error, Result, ensure};
use crate::net::link::{Rope, StreamId, StreamOptions};
use crate::session::files::{Audience, FileJob};
use crate::session::protocol::{self, TRANSFERS};
use crate::session::{Activity, Answer, FileOp, HostBytes, Queue, RequestId, SaveOptions, SaveTo, Saving};
use crate::store::{SaveName, Saver};

/// The work that the server has yet to answer. The client writes only files that it has asked for.
#[derive(Default)]
pub(super) struct Destinations {
    asked: BTreeMap<RequestId, Option<(SaveName, SaveOptions)>>,
    uploads: BTreeMap<StreamId, RequestId>,
}

impl Destinations {
    /// The saves that the server has not answered.
    pub fn saves(&self) -> impl Iterator<Item = &SaveName> {
        self.asked.values().flatten().map(|(name, _)| name)
    }
}

impl Client {
    /// Saves all that the client shows, pending edits included, with or without a server. With one, it adds what is out
    /// of range. Ends in a `done` event.
    pub fn save_local(&mut self, name: SaveName, options: SaveOptions) -> Result<RequestId> {
        options.validate()?;
        let is_local = options.to != Some(SaveTo::Server);
        ensure!(is_local, Misuse, "save_local saves to the player's disk, so to cannot be server");
        let id = self.cx.next_request();
        self.storage.save_dir()?;
        self.storage.tasks.begin(id, Activity::Save, self.own.as_ref(), &self.world).is_awaited = true;
        self.start_local_save(Some((id, name, options)));
        Ok(id)
    }

    pub(super) fn autosave(&mut self) {
        // Half a scene would only push a whole one out of the rotation.
        if !matches!(self.phase, Phase::Joining) || self.cx.is_closing {
            self.start_local_save(None);
        }
    }

    pub(super) fn begin_file_op(&mut self, id: RequestId, op: FileOp) -> Result<()> {
        let what = op.activity();
        let destination = if let FileOp::Save(name, options) = op { Some((name, options)) } else { None };
        if destination.as_ref().is_some_and(|(_, options)| options.to == Some(SaveTo::Player)) {
            self.storage.save_dir()?;
        }
        self.storage.tasks.begin(id, what, self.own.as_ref(), &self.world).is_awaited = true;
        self.files.asked.insert(id, destination);
        Ok(())
    }

    pub(super) fn upload(&mut self, id: RequestId, request: Bytes, file: HostBytes) {
        let pack =
            move || Ok(protocol::label(request.len() as u64, [request, protocol::wrap(&file.into_owned()?)]));
        self.cx.run(Queue::Sync, pack, move |packed| Finished::ImportPacked(id, packed));
    }

    pub(super) fn start_upload(&mut self, id: RequestId, packed: Result<Rope>) {
        if self.files.asked.contains_key(&id) {
            let server = std::slice::from_ref(&self.server);
            let send = |packed| self.cx.hub.stream(server, TRANSFERS, packed, StreamOptions::default());
            match packed.and_then(send) {
                Ok(stream) => _ = self.files.uploads.insert(stream, id),
                Err(why) => self.take_answer(id, Err(why)),
            }
        }
    }

    /// Returns false if the stream was no upload.
    pub(super) fn upload_ended(&mut self, stream: StreamId, result: &Result<u64>) -> bool {
        let Some(id) = self.files.uploads.remove(&stream) else { return false };
        if let Err(why) = result {
            self.take_answer(id, Err(why.clone()));
        }
        true
    }

    pub(super) fn take_answer(&mut self, id: RequestId, result: Result<Answer>) {
        let asked = self.files.asked.remove(&id);
        let Some(result) = self.take_fetched(id, result) else { return };
        match (asked, result) {
            (None, _) => {}
            (Some(Some((name, options))), Ok(Answer::Exported(file, warnings))) => {
                self.write(id, name, options, |saving| saving.write_file(file, warnings));
            }
            (Some(_), result) => self.storage.tasks.end(&mut self.cx.events, id, result),
        }
    }

    pub(super) fn write(
        &mut self,
        id: RequestId,
        name: SaveName,
        options: SaveOptions,
        write: impl FnOnce(Saving) -> Result<Answer> + Send + 'static,
    ) {
        let Some(task) = self.storage.tasks.get_mut(id) else { return };
        task.unsaved = Some(format!("the save {name}"));
        let player = self.own.clone().unwrap_or(self.server.clone());
        let job = FileJob {
            progress: task.progress.clone(),
            save_dir: self.storage.save_dir(),
            world: self.world.clone(),
            hiding: Default::default(),
            // The replica holds only what the server has let this player have.
            actor: Actor::host(),
            saver: Saver { player, privileged: true, quota: None },
            limits: self.cx.options.limits,
        };
        let saving = Saving { job, audience: Audience::default(), name, options };
        self.cx.run(Queue::Disk, || write(saving), move |saved| Finished::Saved(id, saved));
    }

    /// Work on files is not asked for again on a new connection, since the server may have done it.
    pub(super) fn fail_file_ops(&mut self, why: &Error) {
        self.requests.forget_file_ops();
        std::mem::take(&mut self.files.asked)
            .into_keys()
            .for_each(|id| self.storage.tasks.end(&mut self.cx.events, id, Err(why.clone())));
    }
}
