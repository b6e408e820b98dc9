//! What a session tells its host.

use std::collections::VecDeque;

use bytes::Bytes;

use super::{Answer, Delivery, RequestId};
use crate::document::{Attribution, Attributions, Cause, Change, KeySpan};
use crate::error::{Error, Result};
use crate::map::SteadyMap;
use crate::name::{EntityId, Name, PlayerId, named};
use crate::store::Saved;

named! {
    /// What an event tells of. Pass over any kind that you do not know.
    #[non_exhaustive]
    pub enum EventKind {
        /// Keys were written or removed.
        Keys = (0, "keys"),
        /// An entity was added to the scene, or came into view.
        Spawned = (1, "spawned"),
        /// An entity was removed from the scene, or went out of view.
        Despawned = (2, "despawned"),
        /// An entity's name, props, parent or blends changed.
        Changed = (3, "changed"),
        /// The player, or nobody, now owns the entity.
        Owner = (4, "owner"),
        /// An entity's grants or rooms changed.
        Access = (5, "access"),
        /// The player asks for an entity that has an owner.
        Request = (6, "request"),
        /// The player, or the server, now has authority over the entity.
        Authority = (7, "authority"),
        /// An entity's live state changed.
        State = (8, "state"),
        /// An edit has landed.
        Accepted = (9, "accepted"),
        /// An edit was turned down.
        Refused = (10, "refused"),
        /// A player's client was let in, and is receiving the scene.
        Joining = (11, "joining"),
        /// A player's client has all of the scene that it may see.
        Joined = (12, "joined"),
        /// A player's link has ended.
        Left = (13, "left"),
        /// A player was added, described afresh or removed.
        Roster = (14, "roster"),
        /// A player's presence or selection changed.
        Presence = (15, "presence"),
        /// A player set the shared playback.
        Playback = (16, "playback"),
        /// A stream, or a piece of one, has come from a player or the server.
        Stream = (17, "stream"),
        /// Long work has come further.
        Progress = (18, "progress"),
        /// An autosave or an exit save is durable.
        Saved = (19, "saved"),
        /// The journal holds the work of a run that did not close. See `Server::recover` and
        /// `Server::dismiss_recovery`.
        Recoverable = (20, "recoverable"),
        /// A failure that no request owns, such as an autosave's.
        Error = (21, "error"),
        /// Work on files, or a stream, has ended.
        Done = (22, "done"),
        /// A file from a player or the server is whole on the disk.
        File = (23, "file"),
        /// A server's stream or file has reached one of its targets, or has failed for them.
        Delivery = (24, "delivery"),
    }
}

named! {
    /// Work that takes a while.
    #[non_exhaustive]
    pub enum Activity {
        Join = (0, "join"),
        Stream = (1, "stream"),
        Save = (2, "save"),
        Load = (3, "load"),
        Export = (4, "export"),
        Import = (5, "import"),
        List = (6, "list_saves"),
        Info = (7, "save_info"),
        Delete = (8, "delete_save"),
        Autosave = (9, "autosave"),
        ExitSave = (10, "exit_save"),
        Recover = (11, "recover"),
        DismissRecovery = (12, "dismiss_recovery"),
        Share = (13, "share_save"),
        File = (14, "file"),
    }
}

/// Something that happened. [`Self::kind`] tells events apart more finely than the variants do.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's comment covers its fields")]
pub enum Event {
    /// Keys were written or removed. A replica that is catching up may not know by whom.
    Keys { entity: EntityId, span: KeySpan, player: Option<PlayerId>, cause: Cause },
    /// Every kind from `Spawned` to `State`. `player` is the new holder for `Owner` and `Authority`, and
    /// otherwise whoever acted.
    Entity { kind: EventKind, entity: EntityId, player: Option<PlayerId>, cause: Cause },
    /// `accepted` or `refused`. A client that has never been welcomed does not know its `player`.
    Settled { request: RequestId, player: Option<PlayerId>, result: Result<()> },
    /// Every kind from `Joining` to `Playback`. `why` says why a player left.
    Player { kind: EventKind, player: PlayerId, why: Option<Error> },
    /// A whole stream, or the piece of one that starts at `offset`. One that the server sent has no `from`.
    Stream { from: Option<PlayerId>, channel: Name, data: Bytes, offset: u64, total: u64 },
    /// Long work has come further.
    Progress(ProgressReport),
    /// An autosave or an exit save is on the disk.
    Saved { what: Activity, player: Option<PlayerId>, file: Saved },
    /// The journal holds the work of a run that did not close.
    Recoverable,
    /// A failure that belongs to no request.
    Error { player: Option<PlayerId>, error: Error },
    /// Work on files, or a stream, has ended.
    Done { request: RequestId, result: Result<Answer> },
    /// A file is whole on the disk. One that the server sent has no `from`.
    File { from: Option<PlayerId>, file: Saved },
    /// A server's stream or file has ended for one of its targets.
    Delivery { request: RequestId, delivery: Delivery },
}

/// How far a piece of work has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProgressReport {
    /// The work.
    pub what: Activity,
    /// In bytes for a stream or a file, and otherwise in a unit of the work's own.
    pub done: u64,
    /// What `done` will come to.
    pub total: u64,
    /// The call that began the work, if this session made it.
    pub request: Option<RequestId>,
    /// Whom the work is for, or who is at a stream's other end. Never the server.
    pub player: Option<PlayerId>,
    /// A stream's channel.
    pub channel: Option<Name>,
    /// A file's path at this end, relative to `dir`.
    pub path: Option<String>,
    /// How many of a file's bytes the receiver had already. They count in `done`.
    pub spared: Option<u64>,
}

impl ProgressReport {
    pub(crate) fn new(what: Activity, player: Option<PlayerId>, done: u64, total: u64) -> Self {
        Self { what, done, total, request: None, player, channel: None, path: None, spared: None }
    }

    pub(crate) fn of_file(peer: &PlayerId, path: &str, (done, total): (u64, u64), spared: u64) -> Self {
        let report = Self::new(Activity::File, peer.unless_host(), done, total);
        Self { path: Some(path.to_owned()), spared: Some(spared), ..report }
    }
}

impl Event {
    /// The kind under which a host listens for it.
    pub fn kind(&self) -> EventKind {
        match self {
            Self::Keys { .. } => EventKind::Keys,
            Self::Entity { kind, .. } | Self::Player { kind, .. } => *kind,
            Self::Settled { result: Ok(()), .. } => EventKind::Accepted,
            Self::Settled { result: Err(_), .. } => EventKind::Refused,
            Self::Stream { .. } => EventKind::Stream,
            Self::Progress(_) => EventKind::Progress,
            Self::Saved { .. } => EventKind::Saved,
            Self::Recoverable => EventKind::Recoverable,
            Self::Error { .. } => EventKind::Error,
            Self::Done { .. } => EventKind::Done,
            Self::File { .. } => EventKind::File,
            Self::Delivery { .. } => EventKind::Delivery,
        }
    }
}

/// While this many events wait, an entity's changes of state share one. They can come faster than a tick delivers them.
const BACKLOG: usize = 1024;

/// The events that wait for a tick. Those of a kind that nobody listens to are never kept.
#[derive(Default)]
pub struct Events {
    queue: VecDeque<Event>,
    heard: [bool; EventKind::ALL.len()],
    delivered: u64,
    /// For each entity, how many events were raised before its latest `state` event in this backlog.
    late_states: SteadyMap<EntityId, u64>,
}

impl Events {
    pub fn listen(&mut self, kind: EventKind, on: bool) {
        self.heard[kind as usize] = on;
    }

    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn pop(&mut self) -> Option<Event> {
        if self.queue.is_empty() && !self.late_states.is_empty() {
            self.late_states = SteadyMap::default();
        }
        self.queue.pop_front().inspect(|_| self.delivered += 1)
    }

    /// Gives back the event that was last popped.
    pub fn put_back(&mut self, event: Event) {
        self.queue.push_front(event);
        self.delivered -= 1;
    }

    pub fn is_heard(&self, kind: EventKind) -> bool {
        self.heard[kind as usize]
    }

    /// The count of delivered events at which the host knows every live state as it is now. A host with no
    /// listener reads them for itself, and so need not wait.
    pub fn state_events_to_await(&self) -> u64 {
        if self.is_heard(EventKind::State) { self.raised() } else { 0 }
    }

    /// How many there have been, delivered or not.
    pub fn raised(&self) -> u64 {
        self.delivered + self.queue.len() as u64
    }

    pub fn has_delivered(&self, count: u64) -> bool {
        self.delivered >= count
    }

    pub fn push(&mut self, event: Event) {
        if self.heard[event.kind() as usize] || event.kind() == EventKind::Done {
            self.queue.push_back(event);
        } else if let Event::Error { error, .. } = event {
            log::warn!("{error}");
        }
    }

    pub fn entity(&mut self, kind: EventKind, entity: EntityId, player: Option<&PlayerId>, cause: Cause) {
        if !self.heard[kind as usize] {
            return;
        }
        if (kind, cause) == (EventKind::State, Cause::Set) && self.queue.len() >= BACKLOG {
            if self.has_late_state(entity, player) {
                return;
            }
            self.late_states.insert(entity, self.raised());
        }
        self.queue.push_back(Event::Entity { kind, entity, player: player.cloned(), cause });
    }

    /// Whether the host has yet to hear that this player has set the entity's state.
    fn has_late_state(&self, entity: EntityId, by: Option<&PlayerId>) -> bool {
        let place = self.late_states.get(&entity).and_then(|before| before.checked_sub(self.delivered));
        let event = place.and_then(|place| self.queue.get(place as usize));
        matches!(event, Some(Event::Entity { player, .. }) if player.as_ref() == by)
    }

    pub fn player(&mut self, kind: EventKind, player: &PlayerId) {
        self.push(Event::Player { kind, player: player.clone(), why: None });
    }

    pub fn left(&mut self, player: &PlayerId, why: Error) {
        self.push(Event::Player { kind: EventKind::Left, player: player.clone(), why: Some(why) });
    }

    pub fn join_progress(&mut self, player: Option<&PlayerId>, done: u64, total: u64) {
        self.push(Event::Progress(ProgressReport::new(Activity::Join, player.cloned(), done, total)));
    }

    pub fn error(&mut self, player: Option<&PlayerId>, error: Error) {
        self.push(Event::Error { player: player.cloned(), error });
    }

    /// Tells of all that happened to one entity.
    pub fn change(&mut self, change: Change, by: &Attributions) {
        let Change { entity, spawned, despawned, changed, owner, access, keys, .. } = change;
        let Attribution { player, cause } = &by.entity.clone().unwrap_or(Attribution::UNKNOWN);
        if spawned {
            self.entity(EventKind::Spawned, entity, player.as_ref(), *cause);
        }
        if let Some(owner) = owner {
            self.entity(EventKind::Owner, entity, owner.as_ref(), *cause);
        }
        if access {
            self.entity(EventKind::Access, entity, player.as_ref(), *cause);
        }
        if changed {
            self.entity(EventKind::Changed, entity, player.as_ref(), *cause);
        }
        // An edit that landed before anyone listened has not listed its tracks.
        if let Some(span) = keys.filter(|span| !span.tracks.is_empty()) {
            let Attribution { player, cause } = by.keys.clone().unwrap_or(Attribution::UNKNOWN);
            self.push(Event::Keys { entity, span, player, cause });
        }
        if despawned {
            self.entity(EventKind::Despawned, entity, player.as_ref(), *cause);
        }
    }
}
