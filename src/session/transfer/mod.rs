//! Sends files from one disk to another. `docs/sending-files.md` describes it, and `docs/wire-files.md` specifies it.
//!
//! A server and a client are alike here: each can be [`Sending`] and [`Receiving`]. They only pass messages between
//! the link and the workers, which do all the reading, hashing, compressing and writing.

mod attempt;
pub mod message;
mod outlet;
mod receiving;
mod sending;
mod sources;

use std::sync::Arc;

use serde::de::DeserializeOwned;

use self::message::{FROM_RECEIVER, FROM_SENDER, MAX_MESSAGE};
use self::receiving::Receiving;
use self::sending::Sending;
use super::files::FileJob;
use super::{Context, RequestId};
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::net::link::{HubEvent, Rope};
use crate::store::Disk;
use crate::store::exchange::{Claims, FileName, Inbox};
use crate::wire;

/// What `max_bytes` is unless the host says.
const DEFAULT_MAX_BYTES: u64 = 1 << 30;

/// How one file is sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SendOptions {
    /// Its name in the receiver's folder. By default, the name that it has here.
    pub save_as: Option<String>,
    /// The seconds that it may wait for a target with nothing moving. By default, twice the link's `timeout`.
    pub timeout: Option<f64>,
}

/// Whom a file is for. On a server, the job says which saves they may open.
pub type Target = (PlayerId, Option<FileJob>);

/// The result of a job, for [`Transfers::finish`].
pub enum TransferJob {
    Sending(sending::Finished),
    Receiving(receiving::Finished),
}

/// The results that a server's or a client's jobs can have, which include these.
pub trait Results: From<TransferJob> + 'static {}

impl<F: From<TransferJob> + 'static> Results for F {}

pub struct Transfers {
    disk: Option<Arc<dyn Disk>>,
    claims: Claims,
    sending: Sending,
    receiving: Receiving,
    last_tick: f64,
}

impl Transfers {
    pub fn new(disk: Option<Arc<dyn Disk>>) -> Self {
        let (claims, sending, receiving) = Default::default();
        Self { disk, claims, sending, receiving, last_tick: 0.0 }
    }

    /// The files on their way, in both directions.
    pub fn len(&self) -> usize {
        self.sending.len() + self.receiving.len()
    }

    fn disk(&self) -> Result<Arc<dyn Disk>> {
        self.disk.clone().ok_or_else(|| error!(NoDisk, "the session has no dir"))
    }

    /// Starts sending a file, which ends in a `done` event.
    pub fn send<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        targets: Vec<Target>,
        name: &str,
        options: SendOptions,
    ) -> Result<RequestId> {
        let timeout = options.timeout.unwrap_or(2.0 * cx.options.link.timeout);
        ensure!(timeout > 0.0, Misuse, "timeout must be above 0");
        let names = (FileName::parse(name)?, FileName::parse(options.save_as.as_deref().unwrap_or(name))?);
        let disk = self.disk()?;
        targets.iter().try_for_each(|(peer, _)| cx.hub.check_peer(peer))?;
        ensure!(
            self.sending.len() < cx.options.limits.max_pending,
            Busy,
            "max_pending files are waiting already"
        );
        Ok(self.sending.start(cx, disk, targets, names, timeout))
    }

    /// Returns false if the request is not a file on its way.
    pub fn cancel<F: Results>(&mut self, cx: &mut Context<F>, request: RequestId) -> bool {
        self.sending.abort(cx, request, error!(Cancelled, "the file was cancelled"))
    }

    /// Takes peers' files from now on. Those that are arriving go on, unless they were bound for another folder.
    pub fn accept<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        folder: &str,
        max_bytes: Option<u64>,
    ) -> Result<()> {
        let (folder, max_bytes) = (FileName::parse(folder)?, max_bytes.unwrap_or(DEFAULT_MAX_BYTES));
        let inbox = Inbox::new(self.disk()?, folder, max_bytes, self.claims.clone())?;
        self.receiving.set_inbox(cx, Some(inbox));
        Ok(())
    }

    /// Takes no more files, and stops those that are arriving.
    pub fn refuse<F: Results>(&mut self, cx: &mut Context<F>) {
        self.receiving.set_inbox(cx, None);
    }

    pub fn begin_tick<F: Results>(&mut self, cx: &mut Context<F>) {
        // As on the link, a hitch in the host times nothing out.
        let gap = cx.now - std::mem::replace(&mut self.last_tick, cx.now);
        let elapsed = gap.min(cx.options.link.timeout / 4.0);
        self.sending.begin_tick(cx, elapsed);
        self.receiving.begin_tick(cx, elapsed);
    }

    /// Deals with what concerns files, and gives back the rest.
    pub fn handle<F: Results>(&mut self, cx: &mut Context<F>, event: HubEvent) -> Option<HubEvent> {
        match event {
            HubEvent::Stream { peer, channel: FROM_SENDER, data, .. } => {
                take(cx, &peer, data, |cx, message| self.receiving.take(cx, &peer, message))
            }
            HubEvent::Stream { peer, channel: FROM_RECEIVER, data, .. } => {
                take(cx, &peer, data, |cx, message| self.sending.take(cx, &peer, message))
            }
            HubEvent::Progress { stream, peer, channel: FROM_SENDER, done, total } => match stream {
                Some(_) => self.sending.note_movement(&peer),
                None => self.receiving.note_movement(&peer, done, total),
            },
            HubEvent::Progress { channel: FROM_RECEIVER, .. } => {}
            HubEvent::Sent { stream, ref result } => {
                let is_ours = self.sending.end_message(stream, result) || self.receiving.end_message(stream);
                return (!is_ours).then_some(event);
            }
            HubEvent::Down { ref peer, ref why, fatal } => {
                self.disconnect(cx, peer, Some(why).filter(|_| fatal));
                return Some(event);
            }
            other => return Some(other),
        }
        None
    }

    /// Files to a peer wait for its next connection, unless it has gone `for_good`.
    pub fn disconnect<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId, for_good: Option<&Error>) {
        self.sending.disconnect(cx, peer, for_good);
        self.receiving.disconnect(cx, peer);
    }

    pub fn finish<F: Results>(&mut self, cx: &mut Context<F>, job: TransferJob) {
        match job {
            TransferJob::Sending(job) => self.sending.finish(cx, job),
            TransferJob::Receiving(job) => self.receiving.finish(cx, job),
        }
    }

    /// Fails the files that are still on their way. What has arrived of one stays on the disk, to resume from.
    pub fn close<F: Results>(&mut self, cx: &mut Context<F>) {
        self.sending.close(cx);
        cx.trash.discard(std::mem::take(&mut self.receiving));
    }
}

/// Decodes a message and acts on it. One that makes no sense ends the connection.
fn take<F, M: DeserializeOwned>(
    cx: &mut Context<F>,
    peer: &PlayerId,
    data: Rope,
    act: impl FnOnce(&mut Context<F>, M) -> Result<()>,
) {
    let message = if data.len() <= MAX_MESSAGE {
        wire::decode(&data.into_bytes())
    } else {
        cx.trash.discard(data);
        Err(error!(Damaged, "it is too long"))
    };
    if cx.hub.is_up(peer)
        && let Err(why) = message.and_then(|message| act(cx, message))
    {
        let why = Error { code: Code::Damaged, ..why }.context("a bad message about a file");
        cx.events.error(peer.unless_host().as_ref(), why);
        cx.hub.reset(peer);
    }
}
