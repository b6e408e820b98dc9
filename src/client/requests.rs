//! Commands on their way to the server. An edit is kept until it is answered, and sent again on each connection.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::{Bound, Range};
use std::sync::Arc;

use bytes::Bytes;

use super::{Client, Finished, Phase, different_scene};
use crate::document::access::{Actor, Role, World};
use crate::document::{
    self, Attribution, Attributions, Cause, Change, Log, Rules, Step, Stop, Work, transact,
};
use crate::error::{Code, Error, Result, ensure};
use crate::name::{EntityId, PlayerId};
use crate::session::command::MAX_STEPS;
use crate::session::protocol::{self, Request, Up, Welcome};
use crate::session::{Command, Event, HostBytes, Queue, RequestId};
use crate::wire;

/// An edit is shown at once if it handles at most this many keys beyond those that it spells out.
const PREDICTION_FUEL: u64 = 1024;

#[derive(Default)]
pub(super) struct Requests {
    pending: BTreeMap<RequestId, Unanswered>,
    /// The bytes in their messages, apart from those of calls on files.
    size: u64,
    /// Those up to this have gone out on this connection.
    sent: RequestId,
    in_flight: u64,
    /// The server's limits, as of its last welcome.
    max_in_flight: u64,
    max_edit: Option<u64>,
    lease: Vec<Range<u64>>,
    last_id: u64,
}

struct Unanswered {
    /// The encoded [`Up`], or `None` while a worker encodes it.
    message: Option<Bytes>,
    kind: Kind,
    /// As [`Command::is_edit`].
    is_edit: bool,
}

impl Unanswered {
    fn size(&self) -> u64 {
        match (&self.kind, &self.message) {
            (Kind::File(_), _) | (_, None) => 0,
            (_, Some(message)) => message.len() as u64,
        }
    }
}

enum Kind {
    /// With what it did to the view, if it is shown.
    Edit(Option<(Arc<Log>, Vec<Change>)>),
    /// This is forgotten once it is sent, and its task waits for the answer. An import brings its file.
    File(Option<HostBytes>),
    /// A request for authority, or its release. Authority ends with the connection, so this is never sent again.
    Authority,
}

/// What is settled about a request at the time of its call.
#[derive(Clone, Copy)]
struct Envelope {
    id: RequestId,
    first_unanswered: RequestId,
    max_edit: u64,
}

impl Envelope {
    /// Adds the epochs that the command's entities have in `view`.
    fn encode(self, command: Command, view: &World) -> Result<(Up, Bytes)> {
        let Self { id, first_unanswered, max_edit } = self;
        let mut named = match &command {
            Command::Edit(steps) => steps.iter().map(|step| step.entity).collect(),
            Command::Claim(entity, _) => vec![*entity],
            _ => Vec::new(),
        };
        ensure!(named.len() <= MAX_STEPS, Limit, "a client's batch may hold at most {MAX_STEPS} operations");
        named.sort_unstable();
        named.dedup();
        let epochs = named.into_iter().filter_map(|id| Some((id, view.claim(id)?.epoch))).collect();
        let up = Up::Request(Request { id, first_unanswered, epochs, command });
        let message = Bytes::from(wire::encode(&up));
        let fits = (message.len() as u64) < max_edit;
        ensure!(fits, Limit, "this edit is larger than max_edit ({max_edit} bytes)");
        Ok((up, message))
    }
}

impl Requests {
    pub fn edits(&self) -> usize {
        self.pending.values().filter(|pending| !matches!(pending.kind, Kind::File(_))).count()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// How many of those would change the scene or its owners.
    pub fn changes(&self) -> usize {
        self.pending.values().filter(|pending| pending.is_edit).count()
    }

    pub fn is_encoding(&self) -> bool {
        self.pending.values().any(|pending| pending.message.is_none())
    }

    pub fn take_id(&mut self) -> Option<EntityId> {
        self.lease.retain(|range| range.end > range.start.max(self.last_id + 1));
        self.last_id = self.lease.first()?.start.max(self.last_id + 1);
        Some(EntityId(self.last_id))
    }

    pub fn add_lease(&mut self, ids: Range<u64>) {
        self.lease.push(ids);
    }

    /// Starts sending from the beginning. `is_same_scene` says whether the ids used so far are this scene's.
    pub fn restart(&mut self, welcome: &Welcome, is_same_scene: bool) {
        (self.sent, self.in_flight) = Default::default();
        (self.max_in_flight, self.max_edit) = (welcome.max_pending.max(1), Some(welcome.max_edit));
        self.lease.clone_from(&welcome.lease);
        if !is_same_scene {
            self.last_id = 0;
        }
    }

    pub fn forget_file_ops(&mut self) {
        self.pending.retain(|_, pending| !matches!(pending.kind, Kind::File(_)));
    }
}

impl Client {
    pub(super) fn check_open(&self) -> Result<()> {
        match &self.phase {
            Phase::Ended(why) => Err(why.clone()),
            Phase::OtherScene { recoverable: false } => Err(different_scene()),
            _ => Ok(()),
        }
    }

    pub fn submit(&mut self, player: Option<&PlayerId>, id: RequestId, mut command: Command) -> Result<()> {
        self.check_own(player)?;
        self.check_open()?;
        let (limits, requests) = (&self.cx.options.limits, &self.requests);
        let max = limits.max_pending;
        ensure!(requests.pending.len() < max, Busy, "max_pending ({max}) edits are waiting for the server");
        let has_room = requests.size < limits.max_memory;
        ensure!(has_room, Busy, "the edits that are waiting for the server fill max_memory");
        let envelope = Envelope {
            id,
            first_unanswered: requests.pending.keys().next().map_or(id, |&oldest| oldest.min(id)),
            max_edit: requests.max_edit.unwrap_or(u64::MAX).min(limits.max_edit as u64),
        };
        if matches!(&command, Command::Edit(steps) if document::argument_fuel(steps).is_none()) {
            return self.request_long_batch(envelope, command);
        }
        let file = if let Command::File(op) = &mut command { op.take_bytes() } else { None };
        if let Command::RequestAuthority(entity) | Command::ReleaseAuthority(entity, _) = command {
            ensure!(self.is_welcome(), Disconnected, "only a client that is connected can hold authority");
            if let Err(missing) = self.world.scene().require(entity)
                && !self.has_unshown_edits()
            {
                return Err(missing);
            }
        }
        if let Command::ReleaseAuthority(entity, last) = &mut command {
            let slot = self.live.get(&(*entity).into()).filter(|slot| slot.authority == self.own);
            *last = slot.and_then(|slot| Some((slot.epoch, slot.state.clone()?)));
            last.take_if(|(_, state)| state.size() as u64 > envelope.max_edit / 2);
        }
        let is_edit = command.is_edit();
        let (up, message) = envelope.encode(command, &self.world)?;
        let kind = match up {
            Up::Request(Request { command: Command::Edit(steps), .. }) => {
                Kind::Edit(self.predict(id, steps)?)
            }
            Up::Request(Request { command: Command::File(op), .. }) => {
                self.begin_file_op(id, *op).map(|()| Kind::File(file))?
            }
            Up::Request(Request {
                command: Command::RequestAuthority(_) | Command::ReleaseAuthority(..),
                ..
            }) => Kind::Authority,
            _ => Kind::Edit(None),
        };
        let unanswered = Unanswered { message: Some(message), kind, is_edit };
        self.requests.size += unanswered.size();
        self.requests.pending.insert(id, unanswered);
        Ok(())
    }

    /// A long batch is not shown before the server has made it. Later requests wait until it is encoded.
    fn request_long_batch(&mut self, envelope: Envelope, batch: Command) -> Result<()> {
        let (request, view) = (envelope.id, self.world.clone());
        let unanswered = Unanswered { message: None, kind: Kind::Edit(None), is_edit: true };
        self.requests.pending.insert(request, unanswered);
        let encode = move || envelope.encode(batch, &view).map(|(_, message)| message);
        self.cx.run(Queue::Sync, encode, move |encoded| Finished::BatchEncoded(request, encoded));
        Ok(())
    }

    pub(super) fn take_encoded_batch(&mut self, request: RequestId, encoded: Result<Bytes>) {
        let Entry::Occupied(mut pending) = self.requests.pending.entry(request) else { return };
        match encoded {
            Ok(message) => {
                pending.get_mut().message = Some(message);
                self.requests.size += pending.get().size();
            }
            Err(why) => {
                pending.remove();
                self.cx.events.push(Event::Settled { request, player: self.own.clone(), result: Err(why) });
            }
        }
    }

    /// Makes an edit to the view, if that is quick and the server is sure to get the same bits.
    ///
    /// Rights are left to the server, since a grant may be on its way.
    fn predict(&mut self, id: RequestId, steps: Vec<Step>) -> Result<Option<(Arc<Log>, Vec<Change>)>> {
        let Ok(profile) = self.view().player(None) else {
            let first = steps.first().map(|step| self.world.scene().require(step.entity));
            return first.transpose().map(|_| None);
        };
        if let Some(inexact) = steps.iter().find(|step| !step.op.is_exact()) {
            // Another step, or an edit that is not shown, may yet make the entity.
            return match self.world.scene().require(inexact.entity) {
                Err(missing) if steps.len() == 1 && !self.has_unshown_edits() => Err(missing),
                _ => Ok(None),
            };
        }
        let (actor, limits) =
            (Actor { role: Role::Superadmin, ..profile.actor.clone() }, self.cx.options.limits);
        let rules = Rules {
            actor,
            limits,
            room: u64::MAX,
            epochs: [].into(),
            id_base: 0,
            is_prediction: true,
            lists_tracks: true,
        };
        let fuel = PREDICTION_FUEL + document::argument_fuel(&steps).unwrap_or(0);
        let states: Vec<_> = steps.iter().filter_map(Step::first_state).collect();
        match transact(&mut self.world, &rules, &Work::Steps(steps), fuel) {
            Ok(outcome) => {
                states.into_iter().for_each(|(entity, state)| self.predict_state(entity, state));
                self.prediction.add(id, &outcome.log, &self.world);
                Ok(Some((outcome.log, outcome.changes)))
            }
            // An edit that is not shown may yet make the entity.
            Err(Stop::Refused(missing)) if missing.code == Code::NotFound && !self.has_unshown_edits() => {
                Err(missing)
            }
            Err(_) => Ok(None),
        }
    }

    fn has_unshown_edits(&self) -> bool {
        self.requests.pending.values().any(|pending| matches!(pending.kind, Kind::Edit(None)))
    }

    pub(super) fn send_request(&mut self) -> bool {
        let has_room = self.cx.hub.backlog(&self.server) < 2 * self.cx.options.link.window;
        if !self.is_welcome() || !has_room || self.requests.in_flight >= self.requests.max_in_flight {
            return false;
        }
        let Requests { pending, sent, in_flight, .. } = &mut self.requests;
        let Some((&id, next)) = pending.range((Bound::Excluded(*sent), Bound::Unbounded)).next() else {
            return false;
        };
        let Some(packed) = next.message.as_deref().map(protocol::wrap_quickly) else { return false };
        *sent = id;
        match &next.kind {
            Kind::Edit(_) | Kind::Authority => *in_flight += 1,
            Kind::File(file) => {
                let file = file.clone();
                pending.remove(&id);
                if let Some(file) = file {
                    self.upload(id, packed, file);
                    return true;
                }
            }
        }
        self.cx.hub.send(&self.server, packed);
        true
    }

    /// The replica has by now what the edit came to on the server.
    pub(super) fn settle(&mut self, request: RequestId, result: Result<()>) {
        let Some(answered) = self.requests.pending.remove(&request) else { return };
        self.requests.size -= answered.size();
        self.requests.in_flight = self.requests.in_flight.saturating_sub(1);
        let player = self.own.clone();
        if let Kind::Edit(Some((log, changes))) = answered.kind {
            self.prediction.retire(request, &log, self.replica.world(), &mut self.world);
            self.cx.trash.release(log.size(), log);
            changes.iter().filter(|shown| shown.spawned).for_each(|shown| self.retire_state(shown.entity));
            let rollback = Attribution { player: player.clone(), cause: Cause::Rollback };
            for shown in changes.into_iter().filter(|_| result.is_err()) {
                let undone = Change { spawned: shown.despawned, despawned: shown.spawned, ..shown };
                let by = Attributions::new(&undone, &rollback);
                if undone.spawned || undone.despawned {
                    self.children.add(&self.cx.events, self.world.scene(), undone.entity, &by);
                }
                self.cx.events.change(undone, &by);
            }
        }
        self.cx.events.push(Event::Settled { request, player, result });
    }

    pub(super) fn refuse_authority_requests(&mut self, why: &Error) {
        let asked =
            self.requests.pending.iter().filter(|(_, pending)| matches!(pending.kind, Kind::Authority));
        for request in asked.map(|(&request, _)| request).collect::<Vec<_>>() {
            self.settle(request, Err(why.clone()));
        }
    }

    /// Gives up on every pending edit. They stay in the view, where `save_local` can still reach them, until the
    /// next welcome.
    pub(super) fn refuse_pending(&mut self, why: &Error) {
        self.fail_file_ops(why);
        let pending = std::mem::take(&mut self.requests.pending);
        self.requests.size = 0;
        for &request in pending.keys() {
            let (player, result) = (self.own.clone(), Err(why.clone()));
            self.cx.events.push(Event::Settled { request, player, result });
        }
        self.cx.trash.discard((pending, std::mem::take(&mut self.prediction)));
    }
}
