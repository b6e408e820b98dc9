//! Takes each call, message, hook's answer and job's result to the part that deals with it, and passes on what
//! that part gives back.

use std::collections::VecDeque;
use std::mem::{replace, take};
use std::sync::Arc;

use super::authority::{Arbiter, Holds};
use super::broadcast::{Broadcaster, Broadcasts};
use super::connections::{Connections, Incoming};
use super::edits::{EditState, Editor, Edits};
use super::files::{AutoSaver, FileOps, Files};
use super::interest::{Point, Sphere};
use super::job::{Context, Finished};
use super::journal::Journaling;
use super::links::{Link, LinkState, Links};
use super::live::{LiveState, LiveWriter, Proposal};
use super::pending_hook::{Paused, PendingHook};
use super::phase::Phase;
use super::playback::SharedPlayback;
use super::players::{self, PlayerOptions, Players};
use super::recovery::Recovery;
use super::replicator::{Halt, Replicator, Turn};
use super::request::{Action, Origin, Remote, Request, Status};
use super::requests::{self, Requests};
use super::shutdown::{ClosePhase, Closer, Shutdown};
use super::succession::{FriendSearch, Handover, Succession};
use crate::document::access::{Actor, Claim};
use crate::document::{
    Attribution, Cause, ChangeSet, ClaimOp, Deletion, Direction, Document, Epochs, Place, Restored,
    UndoStack, Work,
};
use crate::error::{Code, Error, Result, ensure, error};
use crate::model::value::Value;
use crate::name::{EntityId, Name, PlayerId};
use crate::net::link::HubEvent;
use crate::net::sync::Motion;
use crate::session::options::Disks;
use crate::session::protocol::Down;
use crate::session::{
    Activity, Answer, Command, Event, EventKind, FileOp, Hook, Options, Pending, Profile, Question,
    RequestId, SendOptions, Streams, Verdict, View,
};
use crate::store::{Disk, Previous};

/// While this many hooks are pending, live updates wait where newer ones can replace them.
const MAX_PENDING_HOOKS: usize = 8;

/// Each does one small piece of its kind of work, and returns false if there was none.
type Step = fn(&mut Server) -> bool;

const TICK_WORK: [Step; 10] = [
    Server::read_link,
    Server::start_next,
    Server::resume_edit,
    Server::broadcast_next,
    Server::validate_next,
    Server::pass_on_next,
    Server::check_next_authority,
    |server| server.live().hand_back_next(),
    Server::review_range_next,
    |server| server.broadcasts.children.raise_next(&mut server.cx.events, server.document.world().scene()),
];

const CLOSE_WORK: [Step; 5] = [
    Server::refuse_next_hook,
    Server::broadcast_next,
    Server::resume_edit,
    Server::start_next,
    Server::read_link,
];

/// The hook that a piece of work now waits for, if any. An error is a refusal for a caller who is still in their call.
type Flow = Result<Option<PendingHook>>;

pub struct Server {
    pub cx: Context,
    pub streams: Streams,
    host: PlayerId,
    document: Document,
    players: Players,
    requests: Requests,
    edits: Edits,
    links: Links,
    replicator: Replicator,
    live: LiveState,
    holds: Holds,
    playback: SharedPlayback,
    files: Files,
    succession: Succession,
    journal: Option<Journaling>,
    recovery: Recovery,
    shutdown: Shutdown,
    broadcasts: Broadcasts,
    /// Those that no caller is waiting on.
    pending_hooks: VecDeque<PendingHook>,
    phase: Phase,
    /// Which of [`TICK_WORK`] had the last turn.
    turn: usize,
}

impl Server {
    /// `seed` must be random. It becomes the scene's identity.
    pub fn new(options: Options, disk: Option<Arc<dyn Disk>>, seed: u64) -> Self {
        let mut cx = Context::new(options, seed);
        let journal =
            disk.clone().filter(|_| cx.options.journal != Some(false)).map(|it| Journaling::new(&mut cx, it));
        let mut server = Self {
            cx,
            streams: Streams::new(disk.clone()),
            host: PlayerId::host(),
            document: Document::new(seed),
            players: Players::default(),
            requests: Requests::default(),
            edits: Edits::default(),
            links: Links::default(),
            replicator: Replicator::new(),
            live: LiveState::default(),
            holds: Holds::default(),
            playback: SharedPlayback::default(),
            files: Files::new(disk),
            succession: Succession::default(),
            journal,
            recovery: Recovery::default(),
            shutdown: Shutdown::default(),
            broadcasts: Broadcasts::default(),
            pending_hooks: VecDeque::new(),
            phase: Phase::default(),
            turn: 0,
        };
        server.enter(Actor::host());
        server
    }

    pub fn view(&self) -> View<'_> {
        let (world, live, roster) = (self.document.world(), self.live.slots(), self.players.roster());
        let (playback, server_time, time) = (self.playback.get(), self.cx.now, self.cx.clock.time());
        View { own: Some(&self.host), playback, server_time, time, ..View::of(world, live, roster) }
    }

    pub fn pending(&self) -> Pending {
        let tasks = &self.files.storage.tasks;
        Pending {
            edits: self.requests.len(),
            tasks: tasks.iter().len() + self.streams.len(),
            events: self.broadcasts.children.len() + self.live.count_lapsed(),
            updates: self.replicator.owed() + self.playback.owed() + self.players.interest.pending(),
            memory: tasks.retained_bytes() + self.document.undo_bytes() + self.document.deletions().size(),
        }
    }

    fn editor(&mut self) -> Editor<'_> {
        let Self { edits, cx, document, requests, players, .. } = self;
        Editor { edits, cx, document, requests, players }
    }

    fn connections(&mut self) -> Connections<'_> {
        let is_ready = self.is_ready_for_clients();
        let Self { cx, links, replicator, live, players, document, requests, recovery, playback, .. } = self;
        let (may_recover, playback) = (recovery.is_possible(), playback.get());
        Connections {
            cx,
            links,
            replicator,
            live,
            players,
            document,
            requests,
            playback,
            is_ready,
            may_recover,
        }
    }

    /// A client that came sooner would be shown a scene that is about to be replaced.
    fn is_ready_for_clients(&self) -> bool {
        !self.journal.as_ref().is_some_and(Journaling::is_opening) && !self.recovery.is_reading()
    }

    fn live(&mut self) -> LiveWriter<'_> {
        let Self { live, cx, replicator, document, players, .. } = self;
        LiveWriter::new(live, cx, replicator, document.world(), players)
    }

    fn arbiter(&mut self) -> Arbiter<'_> {
        let Self { holds, live, cx, replicator, document, players, .. } = self;
        let writer = LiveWriter::new(live, cx, replicator, document.world(), players);
        Arbiter { holds, writer }
    }

    fn files(&mut self) -> FileOps<'_> {
        let Self { files, cx, replicator, document, players, .. } = self;
        FileOps { files, cx, replicator, document, players }
    }

    fn saver(&mut self) -> AutoSaver<'_> {
        let Self { files, cx, document, players, .. } = self;
        AutoSaver { storage: &mut files.storage, cx, world: document.world(), players }
    }

    fn broadcaster(&mut self) -> Broadcaster<'_> {
        let Self {
            broadcasts,
            cx,
            document,
            players,
            requests,
            replicator,
            live,
            holds,
            files,
            succession,
            ..
        } = self;
        let world = document.world();
        Broadcaster { broadcasts, cx, world, players, requests, replicator, live, holds, files, succession }
    }

    fn closer(&mut self) -> Closer<'_> {
        let Self { shutdown, cx, document, players, requests, links, files, journal, succession, .. } = self;
        let (world, journal) = (document.world(), journal.as_ref());
        Closer { shutdown, cx, world, players, requests, links, files, journal, succession }
    }

    // ---- The tick ----

    pub fn begin_tick(&mut self, host_time: f64) {
        let (elapsed, is_ready) = (self.cx.begin_tick(host_time), self.is_ready_for_clients());
        self.files.storage.tasks.report_progress(&mut self.cx.events);
        self.document.reserve(self.cx.hub.buffered() + self.files.storage.tasks.retained_bytes());
        self.recovery.begin_tick(&self.cx.events);
        self.links.values_mut().for_each(|link| link.begin_tick(&mut self.cx, elapsed, is_ready));
        self.replicator.begin_tick();
        self.playback.send(&mut self.cx, &mut self.replicator);
        self.players
            .interest
            .release_edited(|it| self.replicator.peer(it).is_none_or(|peer| peer.replies.is_empty()));
        self.streams.files.begin_tick(&mut self.cx);
        self.let_leavers_go();
        for search in self.succession.expire(&self.cx, self.document.world(), &self.players) {
            let hook = self.seek_friend(search, None);
            self.pending_hooks.extend(hook);
        }
        self.files().start_saves();
        if self.files.storage.is_autosave_due(&self.cx) {
            self.autosave();
        }
        self.files.storage.thin_history(&mut self.cx, Finished::Storage);
    }

    /// Does one small piece of work. Returns false if there was none.
    pub fn step(&mut self) -> bool {
        if self.cx.is_closing {
            return self.step_close();
        }
        if self.phase.may_work(self.players.count()) && self.work_next() {
            self.phase.count_step();
            return true;
        }
        if self.phase.keep_serving(self.replicator.turns_waiting()) {
            if self.serve_next() {
                self.phase.count_turn();
            }
            return true;
        }
        self.work_next() || self.replicator.turns_waiting() > 0
    }

    /// Whether what peers have sent, or are owed, waits only for time.
    pub fn is_behind(&self) -> bool {
        self.cx.hub.has_work() || self.replicator.turns_waiting() > 0
    }

    pub fn end_tick(&mut self) {
        self.journal.iter_mut().for_each(|journal| journal.record(&mut self.cx, self.document.world()));
        let Files { hiding, storage, .. } = &mut self.files;
        hiding.write(&mut self.cx, storage, self.document.world(), &self.players);
    }

    fn work_next(&mut self) -> bool {
        (0..TICK_WORK.len()).any(|_| {
            self.turn = (self.turn + 1) % TICK_WORK.len();
            TICK_WORK[self.turn](self)
        })
    }

    /// Returns false if the peer's turn is not over yet.
    fn serve_next(&mut self) -> bool {
        let Self { cx, document, players, live, replicator, recovery, .. } = self;
        let state = View::of(document.world(), live.slots(), players.roster());
        let turn =
            replicator.serve_next(cx, state, Some(&*players).filter(|_| !recovery.pauses_replication()));
        let Some(Turn { player, halt, hidden, result }) = turn else { return true };
        hidden.into_iter().for_each(|id| self.live().hide(id, &player));
        self.connections().check(result.map_err(|why| (player, why)));
        halt != Halt::Yield
    }

    /// Takes a job's result.
    pub fn finish(&mut self, job: Finished) {
        let Self { cx, files, replicator, .. } = self;
        match job {
            Finished::StreamAssembled(stream) => self.streams.assembled(cx, stream),
            Finished::Transfer(job) => self.streams.files.finish(cx, job),
            Finished::Storage(job) => files.storage.finish(&mut cx.events, job),
            Finished::Drafted(order, draft) => _ = self.in_tick(|it| it.edit(|it| it.drafted(order, draft))),
            Finished::Decoded(from, messages) => {
                let requests = self.connections().take_decoded(&from, messages);
                requests.into_iter().for_each(|request| self.take(request));
                self.connections().pace(&from.player);
            }
            Finished::Replication(round, result) => {
                let result = replicator.finish(cx, round, result);
                self.connections().check(result);
            }
            Finished::Live(round, result) => self.connections().finish_live(&round, result),
            Finished::Task(origin, result) => self.end_task(&origin, result),
            Finished::Read(origin, Ok(request)) => self.enqueue(origin, request),
            Finished::VersionName(origin, op, Ok(name)) => {
                let question = Question { name, ..Question::new(Hook::CanLoad, &origin.player) };
                self.pending_hooks.push_back(PendingHook::new(question, Paused::File(origin, op)));
            }
            Finished::Recovered(origin, Ok((restored, has_more))) => {
                self.restore(origin, *restored, has_more)
            }
            Finished::Read(origin, Err(why))
            | Finished::VersionName(origin, _, Err(why))
            | Finished::Recovered(origin, Err(why)) => self.end_task(&origin, Err(why)),
            Finished::SaveForPlayer(origin, path, file) => {
                if let Err(why) = file.and_then(|file| self.files().deliver(&origin, path, file)) {
                    self.end_task(&origin, Err(why));
                }
            }
            Finished::AnswerForClient(origin, is_load, it) => self.files().send_answer(&origin, is_load, it),
            Finished::AutosaveForPlayer(player, file) => self.saver().send_to_player(&player, file),
            Finished::ExitSaved(task, absence, result) => {
                let (saved, scene) =
                    (result.clone().map(|it| it.map(|it| it.0)), result.ok().flatten().map(|it| it.1));
                files.storage.end_automatic_save(&mut cx.events, task, saved);
                cx.trash.discard(scene.clone());
                self.succession.end_exit_save(absence, scene);
            }
            Finished::EarlierRunsArchived(Err(why)) => cx.events.error(None, why),
            Finished::EarlierRunsArchived(Ok(())) | Finished::RecoveryConfirmed => {}
            Finished::OwnRunArchived(task) => _ = files.storage.tasks.remove(task, None),
            Finished::Hiding(job) => files.hiding.finish(cx, &mut files.storage, job),
            Finished::JournalOpened(opened) => {
                self.recovery.offer(&mut cx.events, matches!(opened, Ok((Previous::Crashed, _))));
                self.journal.iter_mut().for_each(|journal| journal.opened(cx, opened.clone().map(drop)));
                if let Ok((_, Some(run))) = opened {
                    self.saver().archive_earlier_runs(run);
                }
            }
            Finished::Journalled(outcome) => {
                if self.journal.as_mut().is_some_and(|journal| journal.finish(cx, outcome)) && !cx.is_closing
                {
                    self.saver().save_scene();
                }
            }
            Finished::JournalClosed(task, run) => {
                files.storage.tasks.remove(task, run.as_ref().err());
                self.saver().archive_own_run(run.ok().flatten());
            }
            Finished::RecoveryDismissed(task, next) => {
                files.storage.tasks.end(&mut cx.events, task, next.clone().map(|_| Answer::Dismissed));
                self.recovery.dismissed(&mut cx.events, next.clone().ok());
                if next.is_ok() {
                    // These clients have been waiting for a scene that may now never come.
                    self.connections().reset_links(true, "the server has dismissed an earlier scene");
                }
            }
        }
    }

    // ---- Players ----

    pub fn add_player(&mut self, id: &PlayerId, options: PlayerOptions) -> Result<()> {
        self.players.check_new(id, self.cx.options.limits.max_players)?;
        self.enter(options.apply(Actor::new(id.clone())));
        self.cx.hub.add(id.clone());
        self.cx.events.player(EventKind::Roster, id);
        Ok(())
    }

    fn enter(&mut self, actor: Actor) {
        let id = &actor.id.clone();
        let visit = self.players.add(actor, self.cx.next_serial());
        self.requests.add_player(id, visit);
        self.links.entry(id.clone()).or_insert_with(|| Link::new(id.clone(), visit)).reopen();
        self.succession.cancel(&mut self.cx, id);
        self.replicator.mark_profile(id);
    }

    pub fn set_player(&mut self, id: &PlayerId, options: PlayerOptions) -> Result<()> {
        let old = self.players.guest(id)?.actor.clone();
        self.review_visibility(options.role.is_some_and(|role| role != old.role), id, None);
        self.connections().update_profile(id, |profile| profile.actor = options.apply(old));
        self.cx.events.player(EventKind::Roster, id);
        Ok(())
    }

    /// What they have asked for still lands, and then the grace period of their entities starts. Their client goes
    /// on dialling.
    pub fn remove_player(&mut self, id: &PlayerId) -> Result<()> {
        let presence = self.players.guest(id)?.presence;
        self.cx.hub.reset(id);
        let unread = self.cx.hub.remove(id);
        let why = error!(Disconnected, "the player was removed");
        self.streams.files.disconnect(&mut self.cx, id, Some(&why));
        self.connections().disconnect(id, why, unread);
        self.players.remove(id, &mut self.cx.trash);
        self.live.forget_presence(presence);
        self.replicator.mark_profile(id);
        self.cx.events.player(EventKind::Roster, id);
        self.let_leavers_go();
        Ok(())
    }

    /// Forgets the players who have been removed and whose last commands have ended, and saves their work.
    fn let_leavers_go(&mut self) {
        for actor in self.players.leaving().filter(|it| self.is_idle(&it.id)).cloned().collect::<Vec<_>>() {
            let id = actor.id.clone();
            self.players.forget(&id);
            self.requests.remove_player(&id);
            self.links.remove(&id);
            self.succession.depart(&mut self.cx, actor);
            self.exit_save(id, false);
        }
    }

    /// Whether every command that has been taken from a player has ended.
    fn is_idle(&self, player: &PlayerId) -> bool {
        self.requests.is_idle(player) && !self.links[player].is_decoding()
    }

    /// An entity in no room reaches everyone.
    pub fn set_rooms(&mut self, id: EntityId, rooms: Vec<Name>) -> Result<()> {
        let mut claim = Claim::clone(self.document.world().permit(&Actor::host(), id)?.claim);
        claim.rooms = players::sorted_rooms(rooms)?;
        self.document.world().check_room_for_claim(id, &claim, self.cx.options.limits.max_memory)?;
        let mut changes = self.document.set_claim(id, Arc::new(claim), Attribution::of(Cause::Host));
        self.broadcaster().tell_all(&mut changes);
        Ok(())
    }

    pub fn set_player_rooms(&mut self, player: &PlayerId, rooms: Vec<Name>) -> Result<()> {
        let has_changed = self.players.set_rooms(player, rooms)?;
        self.review_visibility(has_changed, player, None);
        Ok(())
    }

    /// `None` leaves it to the rooms again. Nothing shows an entity to a player who may not view it.
    pub fn set_visible(&mut self, id: EntityId, player: &PlayerId, visible: Option<bool>) -> Result<()> {
        let has_changed = self.players.set_visible(self.document.world(), id, player, visible)?;
        if has_changed {
            self.files.hiding.note_set_visible(self.document.world(), &self.players, id);
        }
        self.review_visibility(has_changed, player, Some(id));
        Ok(())
    }

    /// After a change, an entity (or with `None`, any entity) may have come into a player's view or left it.
    fn review_visibility(&mut self, has_changed: bool, player: &PlayerId, entity: Option<EntityId>) {
        if has_changed {
            self.replicator.review(player, entity);
            self.live.review(player, entity);
        }
    }

    pub fn set_interest(&mut self, player: &PlayerId, sphere: Option<Sphere>) -> Result<()> {
        let (has_gone, has_new_profile) = self.players.set_interest(player, sphere)?;
        if has_gone {
            self.replicator.review(player, None);
        }
        if has_new_profile {
            self.replicator.mark_profile(player);
        }
        Ok(())
    }

    pub fn set_location(&mut self, id: EntityId, location: Option<Point>) -> Result<()> {
        self.players.set_location(self.document.world(), id, location)
    }

    fn review_range_next(&mut self) -> bool {
        let Self { players, document, live, replicator, .. } = self;
        let Some(reviews) = players.interest.step(document.world().scene()) else { return false };
        let state = View::of(document.world(), live.slots(), players.roster());
        reviews.into_iter().for_each(|review| replicator.review_range(players, state, review));
        true
    }

    fn exit_save(&mut self, owner: PlayerId, is_before_freeing: bool) {
        let Self { files, cx, document, players, succession, .. } = self;
        let saver = AutoSaver { storage: &mut files.storage, cx, world: document.world(), players };
        succession.start_exit_save(saver, owner, is_before_freeing);
    }

    fn seek_friend(&mut self, mut search: FriendSearch, friend: Option<PlayerId>) -> Option<PendingHook> {
        Some(PendingHook::new(self.succession.search(&mut search, friend)?, Paused::Succession(search)))
    }

    fn pass_on_next(&mut self) -> bool {
        match self.succession.pass_on_next(&mut self.cx, &mut self.document, &self.players) {
            None => return false,
            Some(Handover::Nothing) => {}
            Some(Handover::Changed(mut changes)) => self.broadcaster().tell_all(&mut changes),
            Some(Handover::NeedsSave(owner)) => self.exit_save(owner, true),
        }
        true
    }

    // ---- Commands ----

    pub fn take_entity_id(&mut self) -> Result<EntityId> {
        self.document.take_ids(1).map(|ids| EntityId(ids.start))
    }

    /// Starts on a command. If that gives a pending hook, the command goes on through [`Self::answer`].
    pub fn submit(&mut self, player: Option<&PlayerId>, id: RequestId, command: Command) -> Flow {
        let player = &self.view().player(player)?.actor.id.clone();
        self.admit(player, id, None, Request::new(command, Arc::default()))
    }

    /// Makes one step of undo of the edits and loads that a player asks for from now on. With no label, ends it.
    pub fn set_step(&mut self, player: Option<&PlayerId>, label: Option<Name>) -> Result<()> {
        let id = self.view().player(player)?.actor.id.clone();
        self.requests
            .set_step(&id, label.map(|label| Place { order: self.cx.next_serial(), label: Some(label) }));
        Ok(())
    }

    /// `None` if the player has nothing to undo or redo.
    pub fn undo_stack(&self, player: Option<&PlayerId>) -> Result<Option<&UndoStack>> {
        Ok(self.document.undo_stack(&self.view().player(player)?.actor.id))
    }

    /// What others have deleted from a player's entities, newest first.
    pub fn deletions(&self, player: Option<&PlayerId>) -> Result<Vec<Deletion>> {
        let owner = self.view().player(player)?.actor.id.clone();
        let listed = self.document.deletions().of(&owner).map(|kept| kept.deletion.clone());
        Ok(listed.collect())
    }

    /// As [`Self::submit`], for taking back one of those.
    pub fn take_back(&mut self, player: Option<&PlayerId>, id: RequestId, number: u64) -> Flow {
        let player = &self.view().player(player)?.actor.id.clone();
        self.admit(player, id, None, Request::take_back(number))
    }

    fn admit(&mut self, player: &PlayerId, id: RequestId, remote: Option<Remote>, request: Request) -> Flow {
        let (mut origin, may_start) = self.requests.admit(&mut self.cx, (player, id, remote), &request)?;
        if let Some(Command::File(op)) = request.command() {
            origin.task = Some(self.files().begin(&origin, op)?);
        }
        if may_start {
            return self.start(origin, request);
        }
        self.enqueue(origin, request);
        Ok(None)
    }

    fn enqueue(&mut self, origin: Origin, request: Request) {
        if let Some(origin) = self.requests.enqueue(&mut self.cx, origin, request) {
            let left = error!(Disconnected, "{} has left", origin.player);
            _ = self.conclude(origin, Err(left), None);
        }
    }

    fn start_next(&mut self) -> bool {
        let Some((origin, request)) = self.requests.start_next() else { return false };
        self.connections().pace(&origin.player);
        self.in_tick(|server| server.start(origin, request))
    }

    fn resume_edit(&mut self) -> bool {
        self.editor().resume_next().is_some_and(|state| self.in_tick(|server| server.advance(state)))
    }

    /// Does work that no caller waits on, and leaves any hook that it needs for later in the tick. Returns true.
    fn in_tick(&mut self, work: impl FnOnce(&mut Self) -> Flow) -> bool {
        let hook = work(self).expect("a refusal is returned only to a caller who waits");
        self.pending_hooks.extend(hook);
        true
    }

    fn start(&mut self, origin: Origin, Request { action, epochs, entities, spawns, flaw }: Request) -> Flow {
        let player = &origin.player;
        let recalled = origin.resender().and_then(|_| requests::recall(&mut self.document, &origin, &spawns));
        if let Some(ids) = origin.resender().and_then(|_| self.document.renew_lease(player)) {
            self.replicator.send(&mut self.cx, player, &Down::Lease(ids));
        }
        if let Some(result) = recalled.or(flaw.map(Err)) {
            return self.conclude(origin, result, entities);
        }
        let command = match action {
            Action::Load(load) => {
                return self.edit(|editor| editor.start(origin, Work::Load(load), epochs, entities));
            }
            Action::TakeBack(number) => return self.edit(|editor| editor.take_back(origin, number)),
            Action::Command(command) => command,
        };
        let result = match command {
            Command::Edit(steps) => {
                return self.edit(|it| it.start(origin, Work::Steps(steps), epochs, entities));
            }
            Command::Undo => return self.edit(|editor| editor.revert(origin, Direction::Undo)),
            Command::Redo => return self.edit(|editor| editor.revert(origin, Direction::Redo)),
            Command::Select(ids) => return self.select(origin, ids, 0),
            Command::File(op) => return self.ask_about_file(origin, op),
            Command::RequestAuthority(id) => return self.request_authority(origin, id),
            Command::ReleaseAuthority(id, last) => return self.release_authority(origin, id, last),
            Command::Claim(id, op) => self.change_claim(&origin, id, op, epochs),
            Command::Subscribe(id, on) => {
                let has_changed = self.players.subscribe(self.document.world(), player, id, on);
                has_changed.map(|has_changed| self.review_visibility(has_changed, player, Some(id)))
            }
            Command::SetDefaults(defaults) => {
                self.document.set_defaults(player, defaults);
                Ok(())
            }
            Command::SetPlayback(value, time) if self.cx.hooks.asks(Hook::CanSetPlayback, player) => {
                let state = Some(value.clone());
                let question = Question { state, ..Question::new(Hook::CanSetPlayback, player) };
                return Ok(Some(PendingHook::new(question, Paused::Playback(origin, value, time))));
            }
            Command::SetPlayback(value, time) => return self.set_playback(origin, value, time),
        };
        self.conclude(origin, result, entities)
    }

    fn edit(&mut self, act: impl FnOnce(&mut Editor<'_>) -> EditState) -> Flow {
        let state = act(&mut self.editor());
        self.advance(state)
    }

    fn advance(&mut self, state: EditState) -> Flow {
        match state {
            EditState::Waiting => Ok(None),
            EditState::Asking(question, review) => Ok(Some(PendingHook::new(question, Paused::Edit(review)))),
            EditState::Refused(origin, why, entities) => self.conclude(origin, Err(why), Some(entities)),
            EditState::Landed(origin, changes) => {
                requests::remember(&self.cx, &mut self.document, &origin, &Ok(()));
                let told = self.broadcaster().start(origin, changes);
                told.map_or(Ok(None), |(origin, changes)| self.conclude_edit(origin, changes))
            }
        }
    }

    fn change_claim(&mut self, origin: &Origin, id: EntityId, op: ClaimOp, epochs: Epochs) -> Result<()> {
        let rules = self.document.rules(self.players.actor(origin)?, self.cx.options.limits, epochs);
        let is_present = |player: &_| self.players.roster().contains_key(player);
        if let Some(mut changes) = self.document.change_claim(&rules, (id, op), is_present)? {
            self.broadcaster().tell_all(&mut changes);
        } else if let Some(owner) = self.document.world().claim(id).and_then(|claim| claim.owner.as_ref()) {
            self.cx.events.entity(EventKind::Request, id, Some(&origin.player), Cause::Request);
            self.replicator.notify(&mut self.cx, owner, &Down::Asked(id, origin.player.clone()));
        }
        Ok(())
    }

    fn set_playback(&mut self, origin: Origin, value: Value, time: f64) -> Flow {
        self.playback.set(&mut self.cx, self.players.roster(), &origin.player, value, time);
        self.playback.send(&mut self.cx, &mut self.replicator);
        self.conclude(origin, Ok(()), Some(Vec::new()))
    }

    /// Asks `can_select` about the entity at `at`, or makes the selection if there is nothing more to ask.
    fn select(&mut self, origin: Origin, ids: Vec<EntityId>, at: usize) -> Flow {
        let next = ids.get(at).filter(|_| at > 0 || self.cx.hooks.asks(Hook::CanSelect, &origin.player));
        let checked = match at == 0 || next.is_none() {
            true => self.players.check_selection(self.document.world(), &origin, &ids),
            false => Ok(()),
        };
        if let (Some(&id), Ok(())) = (next, &checked) {
            let question = Question { entity: Some(id), ..Question::new(Hook::CanSelect, &origin.player) };
            return Ok(Some(PendingHook::new(question, Paused::Select { origin, ids, at })));
        }
        if checked.is_ok() {
            self.players.select(&origin.player, ids);
            self.replicator.mark_profile(&origin.player);
            self.cx.events.player(EventKind::Presence, &origin.player);
        }
        self.conclude(origin, checked, Some(Vec::new()))
    }

    fn broadcast_next(&mut self) -> bool {
        if self.broadcasts.is_empty() {
            return false;
        }
        if let Some((origin, changes)) = self.broadcaster().step() {
            _ = self.conclude_edit(origin, changes);
        }
        true
    }

    fn conclude_edit(&mut self, origin: Origin, set: ChangeSet) -> Flow {
        let ChangeSet { changes, entities, loaded, states, .. } = set;
        if entities.is_none() {
            // The list is empty by now, but the room that it took is slow to give back.
            self.cx.trash.discard((changes, states));
        }
        if let Some((names, warnings)) = loaded {
            self.end_task(&origin, Ok(Answer::Loaded(names, warnings)));
        }
        if let Some((_, entities)) = origin.resender().zip(entities.as_ref()) {
            self.players.interest.keep_edited(&origin.player, entities);
        }
        self.conclude(origin, Ok(()), entities)
    }

    /// Ends a command. A client hears once it has what became of `entities`, where `None` is all.
    ///
    /// For work on files, success means only that the work has begun.
    fn conclude(&mut self, origin: Origin, result: Result<()>, entities: Option<Vec<EntityId>>) -> Flow {
        self.requests.end(&origin);
        requests::remember(&self.cx, &mut self.document, &origin, &result);
        if origin.is_edit && result.as_ref().is_err_and(|why| why.code == Code::Closed) {
            self.shutdown.count_lost_edit(&origin.player);
        }
        match (result, origin.task) {
            (Err(refusal), task) if origin.status == Status::InCall => {
                task.and_then(|task| self.files.storage.tasks.remove(task, None));
                return Err(refusal);
            }
            (Ok(()), Some(_)) => {}
            (Err(refusal), Some(_)) => self.end_task(&origin, Err(refusal)),
            (result, None) if origin.remote.is_some() => {
                if let Some(peer) = self.replicator.sender(&origin.player, origin.remote) {
                    peer.reply(&Down::Settled(origin.id, result), entities);
                }
            }
            (result, None) => self.cx.events.push(Event::Settled {
                request: origin.id,
                player: Some(origin.player),
                result,
            }),
        }
        Ok(None)
    }

    // ---- Hooks ----

    /// The next hook that no caller is waiting on.
    pub fn poll_hook(&mut self) -> Option<PendingHook> {
        self.pending_hooks.pop_front()
    }

    /// Takes back work from [`Self::poll_hook`] that has a further question, so that other work has a turn.
    pub fn put_off(&mut self, hook: PendingHook) {
        self.pending_hooks.push_back(hook);
    }

    /// Goes on with the work, which may have another question.
    pub fn answer(&mut self, hook: PendingHook, verdict: Verdict) -> Flow {
        let refusal = verdict.refusal(hook.question().hook);
        self.resume(hook, verdict, refusal)
    }

    fn resume(&mut self, hook: PendingHook, verdict: Verdict, refusal: Option<Error>) -> Flow {
        let (Question { player, .. }, work) = *hook.0;
        match (work, refusal) {
            (Paused::Join(attempt), _) => {
                self.connections().decide_join(&player, Some(attempt), verdict);
                Ok(None)
            }
            (Paused::Succession(search), _) => {
                Ok(self.seek_friend(search, matches!(verdict, Verdict::Allow).then_some(player)))
            }
            (Paused::State(proposal), refusal) => {
                self.live().decide(proposal, verdict, refusal).map(|()| None)
            }
            (Paused::Edit(review), refusal) => self.edit(|it| it.resume_review(review, verdict, refusal)),
            (Paused::ReleaseAuthority(origin, id, last), refusal) => {
                _ = self.live().decide(last, verdict, refusal);
                self.release_authority(origin, id, None)
            }
            (
                Paused::Select { origin, .. }
                | Paused::File(origin, _)
                | Paused::Playback(origin, ..)
                | Paused::TakeAuthority(origin, _),
                Some(refusal),
            ) => self.conclude(origin, Err(refusal), Some(Vec::new())),
            (Paused::Select { origin, ids, at }, None) => self.select(origin, ids, at + 1),
            (Paused::TakeAuthority(origin, id), None) => self.take_authority(origin, id),
            (Paused::Playback(origin, value, time), None) => self.set_playback(origin, value, time),
            (Paused::File(origin, op), None) => self.start_file_op(origin, *op),
        }
    }

    // ---- Live state ----

    /// `None` is the server.
    pub fn set_authority(&mut self, id: EntityId, player: Option<&PlayerId>) -> Result<()> {
        let player = self.view().unless_own(player);
        self.document.world().scene().require(id)?;
        player.map(|player| self.players.guest(player)).transpose()?;
        self.holds.forget(id);
        self.live().set_authority(id, player, Cause::Host);
        Ok(())
    }

    fn request_authority(&mut self, origin: Origin, id: EntityId) -> Flow {
        if self.cx.hooks.asks(Hook::CanTakeAuthority, &origin.player)
            && self.arbiter().would_hand_over(&origin, id)
        {
            let question =
                Question { entity: Some(id), ..Question::new(Hook::CanTakeAuthority, &origin.player) };
            return Ok(Some(PendingHook::new(question, Paused::TakeAuthority(origin, id))));
        }
        self.take_authority(origin, id)
    }

    fn take_authority(&mut self, origin: Origin, id: EntityId) -> Flow {
        let result = self.arbiter().request(&origin, id);
        self.conclude(origin, result, Some(vec![id]))
    }

    fn release_authority(&mut self, origin: Origin, id: EntityId, last: Option<(u64, Value)>) -> Flow {
        if let Some(last) = last.and_then(|last| self.arbiter().last_update(&origin, id, last)) {
            if self.cx.hooks.asks(Hook::ValidateState, &origin.player) {
                return Ok(Some(PendingHook::new(
                    last.question(),
                    Paused::ReleaseAuthority(origin, id, last),
                )));
            }
            _ = self.live().decide(last, Verdict::Allow, None);
        }
        let result = self.arbiter().release(&origin, id);
        self.conclude(origin, result, Some(vec![id]))
    }

    fn check_next_authority(&mut self) -> bool {
        let Some(id) = self.live().check_next_authority() else { return false };
        self.arbiter().review(id);
        self.players.interest.review(None, id);
        true
    }

    pub fn correct_state(&mut self, id: EntityId, state: Option<Value>) -> Result<()> {
        self.document.world().scene().require(id)?;
        if let Some(state) = &state {
            state.check(&self.cx.options.limits)?;
            self.live.check_room(id.into(), state, self.cx.options.limits.max_memory)?;
        }
        self.live().correct(id, state);
        Ok(())
    }

    pub fn set_state(
        &mut self,
        player: Option<&PlayerId>,
        entity: EntityId,
        state: Value,
        motion: Motion,
    ) -> Flow {
        self.live().hand_back(entity);
        let actor = &self.view().player(player)?.actor;
        let proposal = self.live.propose(&self.cx.events, self.document.world(), actor, entity, state)?;
        self.holds.check_update(actor, entity)?;
        if proposal.is_none() {
            self.live.keep(entity, self.cx.now);
        }
        proposal.map_or(Ok(None), |proposal| self.validate(proposal.with(motion)))
    }

    pub fn set_presence(&mut self, player: Option<&PlayerId>, state: Value) -> Result<()> {
        let Profile { actor, presence, .. } = self.view().player(player)?;
        let (player, subject) = (actor.id.clone(), *presence);
        self.live.check_room(subject, &state, self.cx.options.limits.max_memory)?;
        self.live().set_presence(&player, subject, state);
        Ok(())
    }

    fn validate(&mut self, proposal: Proposal) -> Flow {
        if self.cx.hooks.asks(Hook::ValidateState, &proposal.player) {
            return Ok(Some(PendingHook::new(proposal.question(), Paused::State(proposal))));
        }
        self.live().decide(proposal, Verdict::Allow, None).map(|()| None)
    }

    fn validate_next(&mut self) -> bool {
        let proposal =
            (self.pending_hooks.len() < MAX_PENDING_HOOKS).then(|| self.live.next_proposal()).flatten();
        proposal.is_some_and(|proposal| self.in_tick(|server| server.validate(proposal)))
    }

    // ---- Connections ----

    /// Gives the answer that `can_join` put off.
    pub fn answer_join(&mut self, player: &PlayerId, verdict: Verdict) -> Result<()> {
        self.players.guest(player)?;
        let is_waiting = self.connections().decide_join(player, None, verdict);
        ensure!(is_waiting, NotFound, "{player} is not waiting to join");
        Ok(())
    }

    /// Has one client, or every one, compare its replica with the scene and mend it.
    pub fn resync(&mut self, player: Option<&PlayerId>) -> Result<()> {
        player.map(|player| self.players.guest(player)).transpose()?;
        for id in self.players.ids().filter(|id| player.is_none_or(|player| player == *id)) {
            self.replicator.send(&mut self.cx, id, &Down::Resync);
        }
        Ok(())
    }

    fn read_link(&mut self) -> bool {
        let mut is_busy = self.cx.hub.step();
        while let Some(event) = self.cx.hub.poll_event() {
            is_busy = true;
            if let HubEvent::Message { peer, bytes } = &event {
                self.phase.count_message(peer, bytes.len());
            }
            let event = self.streams.handle(&mut self.cx, event, Finished::StreamAssembled);
            if let Some(incoming) = event.and_then(|event| self.connections().handle(event)) {
                self.take(incoming);
            }
        }
        is_busy
    }

    fn take(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Join(player, attempt) => {
                let question = Question::new(Hook::CanJoin, &player);
                self.pending_hooks.push_back(PendingHook::new(question, Paused::Join(attempt)));
            }
            Incoming::Request { player, id, remote, request } => {
                // Only work on files is refused before its turn.
                if let Err(refusal) = self.admit(&player, id, Some(remote), request)
                    && let Some(peer) = self.replicator.sender(&player, Some(remote))
                {
                    peer.reply(&Down::Answer(id, Err(refusal)), Some(Vec::new()));
                }
                self.connections().pace(&player);
            }
            Incoming::StreamEnded(stream, result) => {
                if let Some((origin, answer)) = self.files.take_delivery(stream) {
                    self.end_task(&origin, result.map(|_| answer));
                }
            }
        }
    }

    // ---- Files ----

    /// Ends in a `done` event.
    pub fn send_file(
        &mut self,
        players: Vec<PlayerId>,
        name: &str,
        options: SendOptions,
    ) -> Result<RequestId> {
        let targets = players.into_iter().map(|player| self.files().target(player)).collect::<Result<_>>()?;
        self.streams.files.send(&mut self.cx, targets, name, options)
    }

    fn ask_about_file(&mut self, origin: Origin, op: Box<FileOp>) -> Flow {
        match (self.files().question(&origin, &op), &*op) {
            (None, _) => self.start_file_op(origin, *op),
            (Some(_), &FileOp::LoadVersion(number, _)) => {
                let started = self.files().name_version(origin.for_task(), number, op);
                self.conclude(origin, started, None)
            }
            (Some(question), _) => Ok(Some(PendingHook::new(question, Paused::File(origin, op)))),
        }
    }

    fn start_file_op(&mut self, origin: Origin, op: FileOp) -> Flow {
        let started = self.files().start(origin.for_task(), op);
        self.conclude(origin, started, None)
    }

    fn end_task(&mut self, origin: &Origin, result: Result<Answer>) {
        let has_succeeded = result.is_ok();
        self.files().end(origin, result);
        if self.recovery.end(&mut self.cx.events, origin.task, has_succeeded) {
            if let Some(journal) = &mut self.journal {
                journal.confirm_recovery(&mut self.cx, self.document.world());
            }
            // If it joined another scene, their own is gone for good.
            self.connections().reset_links(true, "the server has recovered an earlier scene");
        }
    }

    /// A native client saves its own replica. A lite one is sent all that its player may save.
    fn autosave(&mut self) {
        self.files.hiding.review_soon();
        if self.cx.options.autosave_to != Disks::Player {
            self.saver().save_scene();
        }
        let Self { files, cx, replicator, document, players, links, .. } = self;
        if cx.options.autosave_to == Disks::Server {
            return;
        }
        replicator.request_autosaves();
        let (scene, mut ops) =
            (document.world().scene(), FileOps { files, cx, replicator, document, players });
        for (player, Link { state, queue, .. }) in links {
            if let LinkState::Lite(sent) = state
                && replace(sent, scene.digest()) != scene.digest()
                && !scene.is_empty()
            {
                ops.autosave_for(player.clone(), *queue);
            }
        }
    }

    /// Brings back the crashed run that is on offer, or else the run before this one. Ends in a `done` event.
    ///
    /// Into an empty scene it comes with its ids. Otherwise it joins what is there under new ones.
    pub fn recover(&mut self) -> Result<RequestId> {
        self.start_recovery(Activity::Recover)
    }

    /// Stops offering the crashed run that is on offer. Ends in a `done` event.
    pub fn dismiss_recovery(&mut self) -> Result<RequestId> {
        self.start_recovery(Activity::DismissRecovery)
    }

    fn start_recovery(&mut self, what: Activity) -> Result<RequestId> {
        let journal = self.journal.as_ref().ok_or_else(|| error!(NoDisk, "the session has no journal"))?;
        let (id, cx) = (self.cx.next_request(), &mut self.cx);
        self.recovery.begin(what, id)?;
        let task = self.files.storage.tasks.begin(id, what, None, self.document.world());
        task.is_awaited = true;
        if what == Activity::Recover {
            let origin = self.requests.host_task(cx, id);
            journal.recover(cx, origin, task.progress.clone());
        } else {
            journal.dismiss(cx, id);
        }
        Ok(id)
    }

    fn restore(&mut self, origin: Origin, restored: Restored, has_more: bool) {
        self.recovery.read(has_more);
        let is_quiet = self.has_no_edits() && self.pending_hooks.is_empty() && self.requests.len() == 0;
        // A close has saved the scene as it found it, and refuses what is queued.
        if !self.document.world().scene().is_empty() || !is_quiet || self.cx.is_closing {
            let load = restored.into_load(&mut self.cx.trash);
            return self.enqueue(origin, Request::load(load));
        }
        let changes = self.document.restore(restored, self.players.ids(), &mut self.cx.trash);
        self.cx.trash.discard(take(&mut self.succession));
        self.players.forget_entities();
        self.connections().reset_links(false, "the server has recovered an earlier scene");
        _ = self.advance(EditState::Landed(origin, changes));
    }

    fn has_no_edits(&self) -> bool {
        self.edits.is_empty() && self.broadcasts.is_empty()
    }

    // ---- Closing ----

    /// Go on stepping and finishing jobs until [`Self::has_wound_down`].
    pub fn begin_close(&mut self) {
        self.closer().begin();
        self.end_tick();
        self.files().start_saves();
    }

    fn step_close(&mut self) -> bool {
        if self.shutdown.phase == ClosePhase::LandingEdits && CLOSE_WORK.iter().any(|work| work(self)) {
            return true;
        }
        let phase = self.shutdown.phase;
        match phase {
            ClosePhase::LandingEdits if self.has_no_edits() && self.closer().has_taken_all() => {
                self.stop_edits()
            }
            ClosePhase::SavingScene if !self.files.storage.is_autosaving() => self.closer().save_copies(),
            _ => return false,
        }
        true
    }

    /// As [`Self::poll_hook`], but none once the scene's last save has begun, which would lack a hook's own edits.
    pub fn poll_hook_in_close(&mut self) -> Option<PendingHook> {
        self.pending_hooks.pop_front_if(|_| self.shutdown.phase == ClosePhase::LandingEdits)
    }

    /// During a close, a question that the runtime has not taken is refused.
    fn refuse_next_hook(&mut self) -> bool {
        let Some(hook) = self.pending_hooks.pop_front() else { return false };
        let closed = error!(Closed, "the session closed before {} was asked", hook.question().hook.as_str());
        _ = self.resume(hook, Verdict::Refuse(None), Some(closed));
        true
    }

    /// Gives up on the edits that a close has not dealt with yet, so that the time that is left goes to saving.
    pub fn stop_edits(&mut self) {
        if self.shutdown.phase != ClosePhase::LandingEdits {
            return;
        }
        self.closer().stop_landing();
        // These have landed, so they are answered.
        for (origin, changes) in self.broadcasts.abandon() {
            _ = self.conclude_edit(origin, changes);
        }
        while self.refuse_next_hook() {}
        self.refuse_unlanded();
        self.closer().save_scene_again();
        self.end_tick();
    }

    fn refuse_unlanded(&mut self) {
        let unlanded = self.edits.drain(&mut self.cx).into_iter().chain(self.requests.drain(&mut self.cx));
        let closed = error!(Closed, "the session closed before this edit landed");
        for origin in unlanded.filter(|origin| origin.task.is_none()) {
            _ = self.conclude(origin, Err(closed.clone()), None);
        }
    }

    pub fn has_wound_down(&self) -> bool {
        self.shutdown.phase == ClosePhase::SavingCopies && self.files.storage.tasks.is_all_saved()
    }

    /// Fails whatever is unfinished, says goodbye to the peers, and describes the work that is not safe.
    pub fn finish_close(&mut self) -> Vec<Error> {
        self.stop_edits();
        // A worker may have handed in more since then.
        self.refuse_unlanded();
        self.streams.close(&mut self.cx);
        let mut unsaved = self.files.storage.close(&mut self.cx.events, self.document.world().scene());
        unsaved.extend(self.shutdown.losses());
        self.cx.trash.discard((replace(&mut self.document, Document::new(0)), take(&mut self.live)));
        self.cx.trash.discard(replace(&mut self.replicator, Replicator::new()));
        self.cx.trash.discard((take(&mut self.succession), self.journal.take()));
        unsaved
    }
}

#[cfg(test)]
impl Server {
    pub fn shows(&self, player: &PlayerId, id: EntityId) -> bool {
        let both = self.players.filter(player, self.view()).zip(self.document.world().claim(id));
        both.is_some_and(|(withholds, claim)| withholds(id, claim).is_none())
    }

    pub fn is_recovering(&self) -> bool {
        self.files.storage.tasks.iter().any(|task| task.what == Activity::Recover)
    }

    /// Whether nothing is held for anyone but the host.
    pub fn is_vacant(&self) -> bool {
        let hosts_undo = self.document.undo_stack(&self.host).map_or(0, UndoStack::size);
        let is_alone = self.players.count() == 1 && self.document.undo_bytes() == hosts_undo;
        let are_parts_empty = self.live.is_empty()
            && self.replicator.is_empty()
            && self.succession.is_empty()
            && self.players.interest.is_empty();
        is_alone
            && self.document.deletions().size() == 0
            && are_parts_empty
            && self.has_no_edits()
            && self.pending_hooks.is_empty()
    }
}
