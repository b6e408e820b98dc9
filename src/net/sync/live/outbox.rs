//! The live states that one peer has yet to get, and the baselines that it is known to have.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Baselines, References};
use super::datagram::{Ack, Body, Datagram, PIECE_HEADER};
use super::flights::Flights;
use super::packet::{MAX_ITEMS, PacketWriter};
use super::slot::prefetch;
use super::split::Splits;
use super::{Grid, Inbox, Live, Sample, Slot, Subject};
use crate::map::SteadyMap;
use crate::name::PlayerId;
use crate::net::link::Hub;
use crate::net::sync::Dirty;
use crate::wire::list;

/// Baselines lie at most this many states apart. Those that are close together magnify their rounding, and those that
/// are far apart are slow to follow a change of course.
const MAX_SPACING: usize = 4;

/// Tells an inbox to drop each subject's baselines, up to the packet with that number.
#[derive(Debug, Serialize, Deserialize)]
pub struct Forgotten(#[serde(deserialize_with = "list::<_, _, MAX_ITEMS>")] pub Vec<(Subject, u64)>);

#[derive(Default)]
pub struct Outbox {
    /// Changed since they were last sent, or sent and lost.
    fresh: Dirty<Subject>,
    /// The same, for those that are waiting for their turn to be split.
    large: Dirty<Subject>,
    sent: SteadyMap<Subject, Sent>,
    flights: Flights<Cargo>,
    splits: Splits<SplitCargo>,
    forgotten: Vec<(Subject, u64)>,
    /// Large states and small ones take turns.
    is_turn_of_large: bool,
    /// The states in the last packet that had no room for more, as a guess at the next.
    likely_items: usize,
}

enum Cargo {
    States(Vec<Item>),
    Piece { packet: u64, index: usize },
}

struct SplitCargo {
    item: Item,
    /// The subject has changed since, and is waiting for this to finish.
    has_successor: bool,
}

struct Item {
    subject: Subject,
    /// Its place among the states that were sent of its subject.
    nth: usize,
    sample: Sample,
}

/// What has been sent of one subject.
#[derive(Default)]
struct Sent {
    /// Acknowledged states, oldest first, each with its packet and its [`Item::nth`].
    baselines: VecDeque<(u64, usize, Sample)>,
    /// No packet up to this can give a new baseline.
    floor: u64,
    count: usize,
    /// The packet with the latest state, or 0 if that need not arrive.
    latest: u64,
    /// The hash of the shape, and the grid, that a state must share with its baselines.
    layout: Option<(u64, Grid)>,
}

impl Sent {
    /// Chooses the baselines for a state in the packet `seq`, and drops all that are older, as the inbox will.
    fn references(&mut self, sample: &Sample, seq: u64) -> (References, Baselines<'_>) {
        let layout = Some((sample.value.shape().hash() as u64, sample.grid));
        if self.layout != layout {
            self.baselines.clear();
            (self.layout, self.floor) = (layout, seq - 1);
        }
        let (count, kept) = (self.count, sample.kept());
        let mut chosen = (References::default(), Baselines::default());
        while self.baselines.pop_front_if(|(_, nth, _)| count.wrapping_sub(*nth) >= kept).is_some() {}
        let Some((_, newest, _)) = self.baselines.back() else { return chosen };
        let spacing = count.wrapping_sub(*newest).div_ceil(2).clamp(1, MAX_SPACING);
        while self.baselines.len() > 2 * spacing + 1 {
            self.baselines.pop_front();
        }
        let len = self.baselines.len();
        let places = [len - 1, (len - 1) / 2, 0];
        for &place in &places[..len.min(3)] {
            let (seq, _, sample) = &self.baselines[place];
            chosen.0.push(*seq);
            chosen.1.push(Baseline::of(sample));
        }
        chosen
    }

    /// Brings the baselines that are likely to be dropped or chosen next into the cache.
    fn prefetch(&self) {
        let len = self.baselines.len();
        for place in [0, 1, len / 2, len.wrapping_sub(1)] {
            self.baselines.get(place).into_iter().for_each(|(.., sample)| prefetch(&sample.value));
        }
    }
}

impl Outbox {
    pub fn mark(&mut self, subject: Subject) {
        self.fresh.add(subject);
    }

    /// The subject's state need not be sent, since a message has taken its place.
    pub fn cancel(&mut self, subject: Subject) {
        self.fresh.remove(&subject);
        self.large.remove(&subject);
        self.sent.get_mut(&subject).into_iter().for_each(|sent| sent.latest = 0);
    }

    /// As [`Self::cancel`], and both ends drop the subject's baselines.
    pub fn forget(&mut self, subject: Subject) {
        self.cancel(subject);
        if self.sent.remove(&subject).is_some() {
            self.forgotten.push((subject, self.last_seq()));
        }
    }

    /// For the reliable channel.
    pub fn take_forgotten(&mut self) -> Option<Forgotten> {
        let rest = self.forgotten.len().saturating_sub(MAX_ITEMS);
        (!self.forgotten.is_empty()).then(|| Forgotten(self.forgotten.split_off(rest)))
    }

    /// What has yet to be sent, or acknowledged.
    pub fn owed(&self) -> usize {
        self.fresh.len() + self.large.len() + self.flights.len() + self.splits.queued() + self.forgotten.len()
    }

    /// Whether changed states wait to be sent.
    pub fn has_fresh(&self) -> bool {
        self.fresh.len() > 0
    }

    pub fn last_seq(&self) -> u64 {
        self.flights.next_seq() - 1
    }

    pub(super) fn acknowledge(&mut self, ack: Ack, now: f64) {
        self.flights.acknowledge(ack, now);
    }

    /// Sends at most one datagram, which also acknowledges what the `inbox` has had. Returns false if there was nothing
    /// to do. `is_for_peer` says which states the peer is to have.
    pub fn send(
        &mut self,
        inbox: &mut Inbox,
        (hub, peer, now): (&mut Hub, &PlayerId, f64),
        live: &Live,
        is_for_peer: impl Fn(Subject, &Slot) -> bool,
    ) -> bool {
        if self.owed() + inbox.owed() == 0 {
            return false;
        }
        let link = Link { room: hub.datagram_room(peer), is_reliable: !hub.has_unreliable(), now };
        let must_ack = inbox.must_acknowledge(now, !hub.has_unread(peer));
        let sample = |subject| live.get(&subject).filter(|slot| is_for_peer(subject, slot))?.sample();
        // This comes first, since it adds the baselines that are about to be needed.
        if self.settle_flights(now) {
            return true;
        }
        let upcoming = || self.fresh.upcoming().take(if link.room > 0 { self.likely_items } else { 0 });
        upcoming().filter_map(|subject| live.get(subject)?.sent_state()).for_each(prefetch);
        upcoming().filter_map(|subject| self.sent.get(subject)).for_each(Sent::prefetch);
        let Some(datagram) = self.poll(link, (inbox, must_ack), sample) else { return false };
        if !datagram.is_empty() {
            hub.send_datagram(peer, datagram);
        }
        true
    }

    /// Does one step of work, and gives a datagram, which is empty if the step made none. `None` if there was no work.
    pub(super) fn poll(
        &mut self,
        link: Link,
        (inbox, must_ack): (&mut Inbox, bool),
        sample: impl Fn(Subject) -> Option<Sample>,
    ) -> Option<Vec<u8>> {
        if self.settle_flights(link.now) {
            return Some(Vec::new());
        }
        let has_large = self.splits.queued() > 0 || (self.large.len() > 0 && self.splits.has_room());
        if link.room == 0 || !(must_ack || has_large || self.fresh.len() > 0) {
            return None;
        }
        self.is_turn_of_large = has_large && (self.fresh.len() == 0 || !self.is_turn_of_large);
        Some(match self.is_turn_of_large {
            true if must_ack => link.datagram(inbox.take_ack(), None),
            true if self.splits.queued() > 0 => self.piece(link),
            _ => self.packet(link, inbox, must_ack, sample),
        })
    }

    /// Deals with what has arrived, and what is lost. Returns true if that was enough work for one step.
    fn settle_flights(&mut self, now: f64) -> bool {
        let mut work = 0;
        while work < MAX_ITEMS {
            work += 1;
            if let Some((seq, cargo)) = self.flights.next_arrived() {
                work += self.take_arrived(seq, cargo);
                continue;
            }
            match self.flights.next_overdue(now) {
                Some((seq, Cargo::States(items))) => {
                    let is_latest =
                        |item: &&Item| self.sent.get(&item.subject).is_some_and(|it| it.latest == seq);
                    items.iter().filter(is_latest).for_each(|item| self.fresh.add(item.subject));
                    work += items.len();
                }
                Some((_, &Cargo::Piece { packet, index })) => self.splits.resend(packet, index),
                None => return false,
            }
        }
        true
    }

    /// Gives the number of states that it carried.
    fn take_arrived(&mut self, seq: u64, cargo: Cargo) -> usize {
        let (seq, items) = match cargo {
            Cargo::States(items) => (seq, items),
            Cargo::Piece { packet, index } => {
                let Some(SplitCargo { item, has_successor }) = self.splits.acknowledge(packet, index) else {
                    return 0;
                };
                if has_successor && self.is_latest(item.subject, packet) {
                    self.fresh.add(item.subject);
                }
                (packet, vec![item])
            }
        };
        let count = items.len();
        for Item { subject, nth, sample } in items {
            let Some(sent) = self.sent.get_mut(&subject).filter(|sent| sent.floor < seq) else { continue };
            if sent.baselines.len() > 2 * MAX_SPACING {
                sent.baselines.pop_front();
            }
            sent.baselines.push_back((seq, nth, sample));
            sent.floor = seq;
        }
        count
    }

    fn is_latest(&self, subject: Subject, packet: u64) -> bool {
        self.sent.get(&subject).is_some_and(|sent| sent.latest == packet)
    }

    /// Packs the states that have waited longest. If the first is too long for a datagram, gives its first piece.
    fn packet(
        &mut self,
        link: Link,
        inbox: &mut Inbox,
        must_ack: bool,
        sample: impl Fn(Subject) -> Option<Sample>,
    ) -> Vec<u8> {
        let seq = self.flights.next_seq();
        let room = link.room - link.datagram(inbox.ack(), Some((seq, Body::Packet(&[])))).len();
        let (bytes, mut items) = self.fill(seq, room, sample);
        if items.is_empty() {
            return if must_ack { link.datagram(inbox.take_ack(), None) } else { Vec::new() };
        }
        if bytes.len() <= room {
            let size = items.iter().map(|item| item.sample.size()).sum();
            self.flights.push(Cargo::States(items), size, link.now, link.is_reliable);
            return link.datagram(inbox.take_ack(), Some((seq, Body::Packet(&bytes))));
        }
        let item = items.remove(0);
        if !self.splits.has_room() {
            // It was short as a value, and only its code turned out long.
            self.cancel(item.subject);
            self.large.add(item.subject);
            return Vec::new();
        }
        self.splits.begin(seq, bytes, link.room - PIECE_HEADER, SplitCargo { item, has_successor: false });
        self.piece(link)
    }

    /// Only a packet of one state can be longer than `room`.
    fn fill(
        &mut self,
        seq: u64,
        room: usize,
        sample: impl Fn(Subject) -> Option<Sample>,
    ) -> (Vec<u8>, Vec<Item>) {
        let mut writer = PacketWriter::new(seq, room);
        let mut items = Vec::with_capacity(self.fresh.len().min(self.likely_items + 8));
        let can_split = self.splits.has_room();
        for _ in 0..MAX_ITEMS {
            let Some((subject, ())) = (!writer.is_full()).then(|| self.queue().pop()).flatten() else {
                break;
            };
            let Some(sample) = sample(subject) else { continue };
            let sent = self.sent.entry(subject).or_default();
            if let Some(split) = self.splits.get(sent.latest).filter(|split| split.is_long()) {
                split.cargo.has_successor = true;
                continue;
            }
            if sample.value.size() > room && !(can_split && self.is_turn_of_large) {
                self.large.add(subject);
                continue;
            }
            let (references, baselines) = sent.references(&sample, seq);
            if !writer.put((subject, &sample), (references, &baselines), room) {
                self.queue().mark_first(subject, || ());
                break;
            }
            (sent.count, sent.latest) = (sent.count.wrapping_add(1), seq);
            items.push(Item { subject, nth: sent.count, sample });
            if writer.len() >= room {
                break;
            }
        }
        if self.has_fresh() {
            self.likely_items = items.len();
        }
        (writer.finish(), items)
    }

    fn queue(&mut self) -> &mut Dirty<Subject> {
        if self.is_turn_of_large { &mut self.large } else { &mut self.fresh }
    }

    /// The next piece. A packet whose state has been outdated gets no further.
    fn piece(&mut self, link: Link) -> Vec<u8> {
        let Some(packet) = self.splits.upcoming() else { return Vec::new() };
        let subject = self.splits.get(packet).map(|split| split.cargo.item.subject);
        if !subject.is_some_and(|subject| self.is_latest(subject, packet)) {
            self.splits.end(packet);
            return Vec::new();
        }
        let Some(piece) = self.splits.next_piece() else { return Vec::new() };
        let seq = self.flights.next_seq();
        self.flights.push(
            Cargo::Piece { packet, index: piece.index },
            size_of::<Item>(),
            link.now,
            link.is_reliable,
        );
        link.datagram(None, Some((seq, Body::Piece(piece))))
    }
}

/// What the link can take now.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub room: usize,
    pub is_reliable: bool,
    pub now: f64,
}

impl Link {
    fn datagram(self, ack: Option<Ack>, body: Option<(u64, Body<'_>)>) -> Vec<u8> {
        Datagram { ack, body, is_reliable: self.is_reliable }.write()
    }
}
