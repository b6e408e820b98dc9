//! Keeps the replica true: the rounds that compare it with the server's scene, and the updates that change it.

use std::collections::VecDeque;

use bytes::Bytes;

use super::{Client, Finished, Phase};
use crate::document::Attributions;
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::EntityId;
use crate::net::link::{Rope, StreamOptions};
use crate::net::sync::{Arrival, BlockLists, Bundle, Inventory, Update};
use crate::session::protocol::{self, BULK, MAX_INLINE, Up};
use crate::session::{EventKind, Queue};

/// The inventory of a replica with up to this many entities is made on the host's thread.
const SMALL_REPLICA: usize = 64;

/// A client gives up once this many rounds in a row have failed, since the next would only fail too.
const MAX_FAILURES: u32 = 4;

/// Far more bundles than a server ever has on their way.
const MAX_EARLY: usize = 64;

#[derive(Default)]
pub(super) struct CatchUp {
    round: u64,
    failures: u32,
    /// Whether the server has begun this round too. Until then its updates are for an older picture of the replica.
    is_open: bool,
    /// The serial number of the latest bundle whose place among the messages has come.
    expected: u64,
    /// The bundles up to this are of earlier rounds.
    stale: u64,
    /// Bundles that have overtaken the messages before them.
    early: VecDeque<(u64, Rope)>,
    /// Unpacked bundles, by serial number, with what is left of each to put in place.
    unpacked: VecDeque<(u64, std::vec::IntoIter<Arrival>)>,
}

impl CatchUp {
    pub fn open(&mut self, round: u64) {
        self.is_open |= round == self.round;
    }
}

impl Client {
    /// As a connection ends.
    pub(super) fn end_round(&mut self) {
        let next = CatchUp { round: self.catch_up.round + 1, ..CatchUp::default() };
        self.cx.trash.discard(std::mem::replace(&mut self.catch_up, next));
    }

    pub(super) fn begin_round(&mut self) {
        let catch_up = &mut self.catch_up;
        (catch_up.round, catch_up.is_open, catch_up.stale) = (catch_up.round + 1, false, catch_up.expected);
        self.cx.trash.discard(std::mem::take(&mut catch_up.unpacked));
        let (round, world) = (catch_up.round, self.replica.world().clone());
        let queue = Queue::Sync.unless(world.scene().len() <= SMALL_REPLICA);
        self.send_for_round(queue, move || Up::Inventory { round, inventory: Inventory::of(&world) });
    }

    pub(super) fn list_blocks(&mut self, round: u64, entities: Vec<EntityId>) {
        if round == self.catch_up.round {
            let world = self.replica.world().clone();
            let list = move || Up::Blocks { round, lists: BlockLists::of(&world, entities) };
            self.send_for_round(Queue::Sync, list);
        }
    }

    fn send_for_round(&mut self, queue: Queue, make: impl FnOnce() -> Up + Send + 'static) {
        let round = self.catch_up.round;
        let pack = || Ok(protocol::pack(&make()));
        self.cx.run(queue, pack, move |packed| Finished::RoundMessage(round, packed));
    }

    pub(super) fn send_round_message(&mut self, round: u64, packed: Bytes) -> Result<()> {
        let (hub, server) = (&mut self.cx.hub, std::slice::from_ref(&self.server));
        match packed.len() {
            _ if self.catch_up.round != round => {}
            ..MAX_INLINE => hub.send(&self.server, packed),
            _ => _ = hub.stream(server, BULK, packed.into(), StreamOptions::default())?,
        }
        Ok(())
    }

    pub(super) fn synced(&mut self) {
        if self.catch_up.is_open {
            self.catch_up.failures = 0;
        }
        if let (Phase::Joining, Some(own), true) = (&self.phase, &self.own, self.catch_up.is_open) {
            self.phase = Phase::Live;
            self.cx.events.player(EventKind::Joined, own);
            self.send(&Up::Joined);
            self.drop_earlier_live();
        }
    }

    pub(super) fn verify(&mut self, sum: u64) {
        if self.catch_up.is_open && sum != self.replica.sum() {
            self.mend(error!(Damaged, "the replica does not match the server's hash"));
        }
    }

    fn mend(&mut self, why: Error) {
        self.catch_up.failures += 1;
        if why.code == Code::Limit || self.catch_up.failures >= MAX_FAILURES {
            return self.give_up(why);
        }
        self.cx.events.error(None, why.context("catching up again"));
        self.begin_round();
    }

    pub(super) fn take_update(&mut self, update: Update) {
        if self.catch_up.is_open {
            match self.replica.unpack([update], &self.cx.options.limits) {
                Ok(arrivals) => arrivals.into_iter().for_each(|arrival| self.place(arrival, false)),
                Err(why) => self.mend(why),
            }
        }
    }

    pub(super) fn take_removal(&mut self, id: EntityId, by: Attributions) {
        if self.catch_up.is_open {
            self.place(self.replica.removal(id, by), true);
        }
    }

    pub(super) fn expect_bundle(&mut self, serial: u64) {
        self.catch_up.expected = serial;
        if !self.catch_up.is_open {
            self.catch_up.stale = serial;
        }
        self.unpack_bundles();
    }

    pub(super) fn take_bundle(&mut self, bundle: Rope) -> Result<()> {
        ensure!(self.catch_up.early.len() < MAX_EARLY, Damaged, "too many bundles came unannounced");
        self.catch_up.early.push_back((protocol::read_label(&bundle)?, bundle));
        self.unpack_bundles();
        Ok(())
    }

    fn unpack_bundles(&mut self) {
        let CatchUp { round, expected, stale, .. } = self.catch_up;
        let (limits, max) = (self.cx.options.limits, self.max_unpacked());
        while let Some((serial, bundle)) = self.catch_up.early.pop_front_if(|(serial, _)| *serial <= expected)
        {
            if serial <= stale {
                self.cx.trash.discard(bundle);
                continue;
            }
            // Nothing else changes the entities in a bundle until it is acknowledged.
            let replica = self.replica.clone();
            let unpack = move || {
                let Bundle(updates) = protocol::unpack(&protocol::unlabel(bundle)?.1, max)?;
                replica.unpack(updates, &limits)
            };
            self.cx
                .run(Queue::Sync, unpack, move |arrivals| Finished::BundleUnpacked(round, serial, arrivals));
        }
    }

    pub(super) fn take_unpacked(&mut self, round: u64, serial: u64, arrivals: Result<Vec<Arrival>>) {
        match arrivals {
            unwanted if self.catch_up.round != round => self.cx.trash.discard(unwanted),
            Ok(arrivals) => self.catch_up.unpacked.push_back((serial, arrivals.into_iter())),
            Err(why) => self.mend(why),
        }
    }

    pub(super) fn place_next(&mut self) -> bool {
        let Some((serial, arrivals)) = self.catch_up.unpacked.front_mut() else { return false };
        let serial = *serial;
        match arrivals.next() {
            Some(arrival) => self.place(arrival, true),
            None => {
                self.catch_up.unpacked.pop_front();
                self.send(&Up::Got(serial));
            }
        }
        true
    }

    /// `may_differ_much` says that freeing the old version could take long.
    fn place(&mut self, Arrival { record, change, by }: Arrival, may_differ_much: bool) {
        let id = change.entity;
        let is_new = change.spawned && self.world.claim(id).is_none();
        let shown = self.world.record(id).filter(|_| may_differ_much);
        let comes_or_goes = record.is_none() || change.spawned;
        let old = self.replica.put(id, record);
        self.prediction.refresh(id, old.as_ref(), self.replica.world(), &mut self.world);
        if is_new || change.despawned {
            self.children.add(&self.cx.events, self.world.scene(), id, &by);
        }
        self.cx.events.change(change, &by);
        if comes_or_goes {
            self.renew_slot(id);
        }
        if may_differ_much {
            self.cx.trash.gather(old.as_ref().map_or(0, |old| old.entity.size()), (old, shown));
        }
    }
}
