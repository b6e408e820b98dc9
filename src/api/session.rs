//! What a server and a client both do.

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use super::{
    Bytes, Callbacks, EntityId, Error, EventKind, Limits, Name, Options, Player, PlayerId, Reader, RequestId,
    Result, Scene, Side, StreamOptions, Value,
};
use crate::runtime::{self, either};

/// What a [`Server`](super::Server) and a [`Client`](super::Client) have in common. Both dereference to it.
///
/// Every method takes `&self`, and the session is not borrowed while a callback runs, so a callback may call it.
/// It can be sent to another thread, but not shared between two. Dropping it closes it, with no goodbyes.
pub struct Session {
    pub(super) runtime: runtime::Session,
}

/// A session's figures. Those of the link are totals over all peers.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// The entities in the scene.
    pub entities: u64,
    /// The players who are present.
    pub players: u64,
    /// The bytes that count under `max_memory`.
    pub memory: u64,
    /// Edits that have been neither accepted nor refused.
    pub pending_edits: u64,
    /// Work on files, and streams, that have not ended.
    pub pending_tasks: u64,
    /// Events that wait for a tick.
    pub pending_events: u64,
    /// Entities, live states and answers that peers are still owed, counted for each peer.
    pub pending_updates: u64,
    /// The bytes given to [`Callbacks::send`].
    pub bytes_sent: u64,
    /// The bytes given to `receive`.
    pub bytes_received: u64,
    /// The messages given to [`Callbacks::send`].
    pub messages_sent: u64,
    /// The messages given to `receive`.
    pub messages_received: u64,
    /// The bytes of unacknowledged messages and unfinished streams.
    pub bytes_queued: u64,
    /// The longest tick so far, callbacks included.
    pub longest_tick: Duration,
}

impl Session {
    pub(super) fn start(side: Side, options: &Options) -> Result<Self> {
        let session = Self { runtime: runtime::Session::new(options.resolve(side)?)? };
        EventKind::ALL.into_iter().try_for_each(|kind| session.listen(kind, true))?;
        Ok(session)
    }

    /// Does the session's work, sends its messages and delivers its events, until `tick_budget` is spent. Call it
    /// every frame, with any clock in seconds.
    ///
    /// From a callback it fails with `Busy`. After a close it delivers the last events and fails with `Closed`.
    pub fn tick(&self, now: f64, callbacks: &mut dyn Callbacks) -> Result<()> {
        self.runtime.tick(now, callbacks)
    }

    /// Autosaves the scene, makes the other saves, says goodbye through `send` and ends the threads.
    ///
    /// This is the one call that waits for the disk, up to `close_timeout`. A failure's message lists what is
    /// unsaved. From a callback, the close happens as the outermost call returns, and its failure is an event.
    pub fn close(&self, callbacks: &mut dyn Callbacks) -> Result<()> {
        self.runtime.close(Some(callbacks))
    }

    /// As [`Self::close`], with no goodbyes. Peers find out by their `timeout`. A failure is logged too.
    pub fn close_silently(&self) -> Result<()> {
        self.runtime.close(None)
    }

    /// Whether a close has left a thread stuck on the disk. A shared library must then stay loaded.
    pub fn is_stalled(&self) -> bool {
        self.runtime.is_stalled()
    }

    /// Whether the session refuses calls, since it was closed or met a bug.
    pub fn is_closed(&self) -> bool {
        self.runtime.is_retired()
    }

    /// Whether one of its callbacks is running.
    pub fn is_in_callback(&self) -> bool {
        self.runtime.is_in_callback()
    }

    /// Whether this is a server or a client.
    pub fn side(&self) -> Side {
        self.runtime.role()
    }

    /// Acts for a player, or with `None` for the session's own. This does not check that they are present.
    ///
    /// [`Server::player`](super::Server::player) and [`Client::player`](super::Client::player) are simpler where
    /// the side is known.
    #[inline]
    pub fn act_as<'a>(
        &'a self,
        player: Option<&'a PlayerId>,
        callbacks: &'a mut dyn Callbacks,
    ) -> Player<'a> {
        Player::new(self, player.map(Cow::Borrowed), Some(callbacks))
    }

    /// Reads the scene, its owners, the players and the live state, without copying anything.
    ///
    /// Inside `read`, `scene`, `sample` and another `read` work. An edit, a tick or a close fails with `Misuse`.
    #[inline]
    pub fn read<T>(&self, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        let outcome = self.read_guarded(|reader| Ok(catch_unwind(AssertUnwindSafe(|| read(reader)))))?;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// For reads that run none of the host's code, so that a panic is a bug of ours and retires the session.
    #[inline]
    pub(super) fn read_guarded<T>(&self, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        self.runtime.read(|endpoint| read(Reader(endpoint.view())))
    }

    /// A snapshot of the scene. It costs a few pointers, and later edits leave it as it is.
    pub fn scene(&self) -> Result<Scene> {
        self.read_guarded(|reader| Ok(reader.scene()))
    }

    /// Short for [`Reader::sample`].
    pub fn sample(&self, entity: EntityId, track: &str, frame: f64) -> Result<Option<Value>> {
        self.read_guarded(|reader| reader.sample(entity, track, frame))
    }

    /// Short for [`Reader::time`].
    pub fn time(&self) -> Result<f64> {
        self.read_guarded(|reader| Ok(reader.time()))
    }

    /// Short for [`Reader::playhead`].
    pub fn playhead(&self) -> Result<Option<f64>> {
        self.read_guarded(|reader| reader.playhead())
    }

    /// The session's figures.
    pub fn stats(&self) -> Result<Stats> {
        self.runtime.endpoint(|endpoint| {
            let (pending, link) = (either!(&*endpoint, |side| side.pending()), endpoint.hub().stats());
            let (events, buffered) = (endpoint.events().len(), endpoint.hub().buffered());
            let view = endpoint.view();
            Ok(Stats {
                entities: view.scene().len() as u64,
                players: Reader(view).players().count() as u64,
                memory: view.scene().size() + buffered + pending.memory,
                pending_edits: pending.edits as u64,
                pending_tasks: pending.tasks as u64,
                pending_events: (events + pending.events) as u64,
                pending_updates: pending.updates as u64,
                bytes_sent: link.bytes_sent,
                bytes_received: link.bytes_received,
                messages_sent: link.messages_sent,
                messages_received: link.messages_received,
                bytes_queued: link.bytes_queued,
                longest_tick: self.runtime.longest_tick(),
            })
        })
    }

    /// The limits that its options come to.
    pub fn limits(&self) -> Limits {
        self.runtime.limits()
    }

    /// Changes options of a running session: all of those given, or none.
    pub fn configure(&self, options: &Options) -> Result<()> {
        self.runtime.endpoint(|endpoint| {
            *endpoint.options() = endpoint.options().changed(options.settings())?;
            Ok(())
        })
    }

    /// Says whether to make events of one kind. All start on, and [`EventKind::Done`] stays on.
    pub fn listen(&self, kind: EventKind, on: bool) -> Result<()> {
        self.runtime.endpoint(|endpoint| {
            endpoint.events().listen(kind, on);
            Ok(())
        })
    }

    /// Queues an [`Event::Error`](super::Event::Error) of the host's own, such as a callback's failure.
    pub fn report_error(&self, player: Option<&PlayerId>, error: Error) -> Result<()> {
        self.runtime.endpoint(|endpoint| {
            endpoint.events().error(player, error);
            Ok(())
        })
    }

    /// Takes peers' files into a folder under `dir`, which may hold `max_bytes` in all, or by default 1 GiB. On a
    /// server each player has a folder of their own in it.
    ///
    /// An [`Event::File`](super::Event::File) follows each file that is whole.
    pub fn accept_files(&self, folder: &str, max_bytes: Option<u64>) -> Result<()> {
        self.runtime.endpoint(|endpoint| {
            either!(endpoint, |side| side.streams.files.accept(&mut side.cx, folder, max_bytes))
        })
    }

    /// Refuses every file again, as a new session does, and stops those that are arriving.
    pub fn refuse_files(&self) -> Result<()> {
        self.runtime.endpoint(|endpoint| {
            either!(endpoint, |side| side.streams.files.refuse(&mut side.cx));
            Ok(())
        })
    }

    /// Stops a stream or a file, which then ends with `Cancelled`.
    pub fn cancel(&self, stream: RequestId) -> Result<()> {
        self.runtime.endpoint(|endpoint| either!(endpoint, |side| side.streams.cancel(&mut side.cx, stream)))
    }

    /// Drops the bytes of an event on another thread, if they are so many that freeing them would hold this one up.
    pub fn discard(&self, bytes: Bytes) {
        _ = self.runtime.endpoint(|endpoint| {
            endpoint.trash().release(bytes.len() as u64 / 16, bytes);
            Ok(())
        });
    }

    pub(super) fn receive_from(&self, player: &PlayerId, bytes: &[u8]) -> Result<()> {
        self.runtime.endpoint(|endpoint| endpoint.hub().receive(player, bytes))
    }

    pub(super) fn start_stream(
        &self,
        targets: &[PlayerId],
        channel: Name,
        data: Bytes,
        options: StreamOptions,
    ) -> Result<RequestId> {
        self.runtime.endpoint(|endpoint| {
            either!(endpoint, |side| side.streams.start(&mut side.cx, targets, channel, data, options))
        })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("side", &self.side()).finish_non_exhaustive()
    }
}
