//! The live states that one peer has yet to get, and the baselines that it is known to have.

use std::collections::VecDeque;
use std::mem::{replace, take};

use serde::{Deserialize, Serialize};

use super::datagram::{Ack, Body, Datagram, PIECE_HEADER};
use super::flights::Flights;
use super::large::{self, LiveJob};
use super::outgoing::{Outgoing, lock};
use super::packet::{MAX_ITEMS, PacketWriter};
use super::split::Splits;
use super::versions::Acknowledged;
use super::{Inbox, Live, Sample, Slot, Subject};
use crate::map::SteadyMap;
use crate::name::PlayerId;
use crate::net::link::Hub;
use crate::net::sync::Dirty;
use crate::wire::list;

/// Tells an inbox to drop each subject's baselines, up to the packet with that number.
#[derive(Debug, Serialize, Deserialize)]
pub struct Forgotten(#[serde(deserialize_with = "list::<_, _, MAX_ITEMS>")] pub Vec<(Subject, u64)>);

#[derive(Default)]
pub struct Outbox {
    fresh: Fresh,
    /// Those that have changed, and are waiting for their turn to be split.
    to_split: Dirty<Subject>,
    sent: SteadyMap<Subject, Sent>,
    /// The last large state of each subject that has arrived, with its packet.
    large_baselines: SteadyMap<Subject, (u64, Sample)>,
    flights: Flights<Cargo>,
    splits: Splits<SplitCargo>,
    job: Option<LiveJob>,
    forgotten: Vec<(Subject, u64)>,
    /// States that need splitting take turns with the others.
    is_turn_of_splits: bool,
}

enum Cargo {
    /// Each with its version.
    States(Vec<(Subject, u32)>),
    Piece {
        packet: u64,
        index: usize,
    },
}

struct SplitCargo {
    subject: Subject,
    content: Content,
    /// The subject has changed since, and is waiting for this to finish.
    has_successor: bool,
}

enum Content {
    Version(u32),
    Large(Sample),
}

/// What has been sent of one subject.
#[derive(Default)]
struct Sent {
    acknowledged: Acknowledged,
    /// The packet with the latest state, or 0 if that need not arrive.
    latest: u64,
    /// Whether the peer may have baselines of it.
    is_known: bool,
    is_fresh: bool,
}

/// The subjects that have changed since they were last sent, or were sent and lost, with the longest wait first.
///
/// Their marks are in [`Sent`], which saves each state the two look-ups that a [`Dirty`] would add.
#[derive(Default)]
struct Fresh {
    /// May also hold subjects that have lost their marks.
    order: VecDeque<Subject>,
    len: usize,
}

impl Fresh {
    #[inline]
    fn add(&mut self, subject: Subject, sent: &mut Sent) {
        if !replace(&mut sent.is_fresh, true) {
            self.order.push_back(subject);
            self.len += 1;
        }
    }

    fn add_first(&mut self, subject: Subject, sent: &mut Sent) {
        self.order.push_front(subject);
        self.len += usize::from(!replace(&mut sent.is_fresh, true));
    }

    /// Returns whether it was there.
    #[inline]
    fn remove(&mut self, sent: &mut Sent) -> bool {
        self.len -= usize::from(sent.is_fresh);
        if self.len == 0 {
            self.order.clear();
        }
        take(&mut sent.is_fresh)
    }
}

impl Outbox {
    #[inline]
    pub fn mark(&mut self, subject: Subject) {
        match self.sent.get_mut(&subject) {
            Some(sent) => self.fresh.add(subject, sent),
            None => self.fresh.add(subject, self.sent.entry(subject).or_default()),
        }
    }

    /// The subject's state need not be sent, since a message has taken its place.
    pub fn cancel(&mut self, subject: Subject) {
        let Some(sent) = self.sent.get_mut(&subject) else { return };
        self.fresh.remove(sent);
        self.to_split.remove(&subject);
        sent.latest = 0;
        if !sent.is_known {
            self.sent.remove(&subject);
        }
    }

    /// As [`Self::cancel`], and both ends drop the subject's baselines.
    pub fn forget(&mut self, subject: Subject) {
        self.cancel(subject);
        if self.sent.remove(&subject).is_some() {
            self.large_baselines.remove(&subject);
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
        let pieces = self.splits.queued() + usize::from(self.splits.is_packing());
        self.fresh.len + self.to_split.len() + self.flights.len() + pieces + self.forgotten.len()
    }

    /// Whether changed states wait to be sent.
    pub fn has_fresh(&self) -> bool {
        self.fresh.len > 0
    }

    pub fn last_seq(&self) -> u64 {
        self.flights.next_seq() - 1
    }

    pub(super) fn acknowledge(&mut self, ack: Ack, now: f64) {
        self.flights.acknowledge(ack, now);
    }

    pub(super) fn take_job(&mut self) -> Option<LiveJob> {
        self.job.take()
    }

    pub(super) fn take_packed(&mut self, bytes: Vec<u8>) {
        self.splits.fill(bytes);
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
        let slot = |subject| live.get(&subject).filter(|slot| is_for_peer(subject, slot));
        let Some(datagram) = self.poll(link, (inbox, must_ack), slot) else { return false };
        if !datagram.is_empty() {
            hub.send_datagram(peer, datagram);
        }
        true
    }

    /// Does one step of work, and gives a datagram, which is empty if the step made none. `None` if there was no work.
    pub(super) fn poll<'a>(
        &mut self,
        link: Link,
        (inbox, must_ack): (&mut Inbox, bool),
        slot: impl Fn(Subject) -> Option<&'a Slot>,
    ) -> Option<Vec<u8>> {
        // This comes first, since it adds the baselines that are about to be needed.
        if self.settle_flights(link.now) {
            return Some(Vec::new());
        }
        let has_splits = self.splits.queued() > 0 || (self.to_split.len() > 0 && self.splits.has_room());
        if link.room == 0 || !(must_ack || has_splits || self.has_fresh()) {
            return None;
        }
        self.is_turn_of_splits = has_splits && !(self.has_fresh() && self.is_turn_of_splits);
        Some(match self.is_turn_of_splits {
            true if must_ack => link.datagram(inbox.take_ack(), None),
            true if self.splits.queued() > 0 => self.piece(link),
            _ => self.packet(link, inbox, must_ack, slot),
        })
    }

    /// Deals with what has arrived, and what is lost. Returns true if that was enough work for one step.
    fn settle_flights(&mut self, now: f64) -> bool {
        let mut work = 0;
        while work < 4 * MAX_ITEMS {
            work += 1;
            if let Some((seq, cargo)) = self.flights.next_arrived() {
                work += self.take_arrived(seq, cargo);
                continue;
            }
            match self.flights.next_overdue(now) {
                Some((seq, Cargo::States(items))) => {
                    for (subject, _) in items {
                        if let Some(sent) = self.sent.get_mut(subject).filter(|sent| sent.latest == seq) {
                            self.fresh.add(*subject, sent);
                        }
                    }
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
        match cargo {
            Cargo::States(items) => {
                for &(subject, version) in &items {
                    self.sent
                        .get_mut(&subject)
                        .into_iter()
                        .for_each(|sent| sent.acknowledged.add(seq, version));
                }
                items.len()
            }
            Cargo::Piece { packet, index } => {
                self.splits.acknowledge(packet, index).into_iter().for_each(|it| self.take_whole(packet, it));
                0
            }
        }
    }

    /// All the pieces of a packet have arrived.
    fn take_whole(&mut self, packet: u64, SplitCargo { subject, content, has_successor }: SplitCargo) {
        let Some(sent) = self.sent.get_mut(&subject) else { return };
        let is_latest = sent.latest == packet;
        match content {
            Content::Version(version) => sent.acknowledged.add(packet, version),
            Content::Large(sample) if is_latest => _ = self.large_baselines.insert(subject, (packet, sample)),
            Content::Large(_) => {}
        }
        if has_successor && is_latest {
            self.fresh.add(subject, sent);
        }
    }

    /// Packs the states that have waited longest. If the first is too long for a datagram, gives its first piece.
    fn packet<'a>(
        &mut self,
        link: Link,
        inbox: &mut Inbox,
        must_ack: bool,
        slot: impl Fn(Subject) -> Option<&'a Slot>,
    ) -> Vec<u8> {
        let seq = self.flights.next_seq();
        let room = link.room - link.datagram(inbox.ack(), Some((seq, Body::Packet(&[])))).len();
        let (bytes, items) = self.fill(link, room, slot);
        let Some(&(subject, version)) = items.first() else {
            return if must_ack { link.datagram(inbox.take_ack(), None) } else { Vec::new() };
        };
        if bytes.len() <= room {
            let size = size_of::<(Subject, u32)>() * items.capacity();
            self.flights.push(Cargo::States(items), size, link.now, link.is_reliable);
            return link.datagram(inbox.take_ack(), Some((seq, Body::Packet(&bytes))));
        }
        if !self.splits.has_room() {
            // It was short as a value, and only its code turned out long.
            self.cancel(subject);
            self.to_split.add(subject);
            return Vec::new();
        }
        self.begin_split(link, subject, Content::Version(version));
        self.splits.fill(bytes);
        self.piece(link)
    }

    /// Only a packet of one state can be longer than `room`. It has none if a large state has gone to a worker instead.
    fn fill<'a>(
        &mut self,
        link: Link,
        room: usize,
        slot: impl Fn(Subject) -> Option<&'a Slot>,
    ) -> (Vec<u8>, Vec<(Subject, u32)>) {
        let (seq, is_turn_of_splits) = (self.flights.next_seq(), self.is_turn_of_splits);
        let (mut writer, mut items) =
            (PacketWriter::new(seq, room), Vec::with_capacity(self.fresh.len.min(MAX_ITEMS)));
        for _ in 0..MAX_ITEMS {
            let next = match is_turn_of_splits {
                _ if writer.is_full() || writer.len() >= room => None,
                true => self.to_split.pop().map(|(subject, ())| subject),
                false => self.fresh.order.pop_front(),
            };
            let Some(subject) = next else { break };
            let Some(sent) = self.sent.get_mut(&subject) else { continue };
            if !is_turn_of_splits && !self.fresh.remove(sent) {
                continue;
            }
            if let Some(split) = self.splits.get(sent.latest).filter(|split| split.is_long()) {
                split.cargo.has_successor = true;
                continue;
            }
            match slot(subject).map(|slot| &slot.outgoing) {
                None | Some(Outgoing::Nothing) => self.cancel(subject),
                Some(Outgoing::Small(versions)) => {
                    let versions = &mut *lock(versions);
                    if versions.shape().size() > room && !is_turn_of_splits {
                        self.to_split.add(subject);
                        continue;
                    }
                    let references = sent.acknowledged.choose(versions, seq);
                    if !writer.put(subject, versions, references, room) {
                        self.put_back(subject);
                        break;
                    }
                    sent.acknowledged.note_sent(versions.version());
                    (sent.latest, sent.is_known) = (seq, true);
                    items.push((subject, versions.version()));
                }
                Some(Outgoing::Large(_)) if !is_turn_of_splits => self.to_split.add(subject),
                Some(Outgoing::Large(sample)) if items.is_empty() => {
                    (sent.latest, sent.is_known) = (seq, true);
                    self.begin_large(link, subject, sample);
                    break;
                }
                Some(Outgoing::Large(_)) => {
                    self.put_back(subject);
                    break;
                }
            }
        }
        (writer.finish(), items)
    }

    /// A subject that was taken from its queue is the next in it again.
    fn put_back(&mut self, subject: Subject) {
        match self.sent.get_mut(&subject) {
            Some(_) if self.is_turn_of_splits => _ = self.to_split.mark_first(subject, || ()),
            Some(sent) => self.fresh.add_first(subject, sent),
            None => {}
        }
    }

    /// Its packet is given its number now, so that it keeps its place among the messages and the other states.
    fn begin_large(&mut self, link: Link, subject: Subject, sample: &Sample) {
        let baseline =
            self.large_baselines.get(&subject).filter(|(_, it)| large::are_alike(it, sample)).cloned();
        if baseline.is_none() {
            self.large_baselines.remove(&subject);
        }
        self.job = Some(large::pack(self.flights.next_seq(), subject, sample.clone(), baseline));
        self.begin_split(link, subject, Content::Large(sample.clone()));
        self.flights.skip(link.now, link.is_reliable);
    }

    fn begin_split(&mut self, link: Link, subject: Subject, content: Content) {
        let (is_large, cargo) =
            (matches!(content, Content::Large(_)), SplitCargo { subject, content, has_successor: false });
        self.splits.begin(self.flights.next_seq(), is_large, link.room - PIECE_HEADER, cargo);
    }

    /// The next piece. A packet whose state has been outdated gets no further.
    fn piece(&mut self, link: Link) -> Vec<u8> {
        let Some(packet) = self.splits.upcoming() else { return Vec::new() };
        let sent = self.splits.get(packet).and_then(|split| self.sent.get(&split.cargo.subject));
        if sent.is_none_or(|sent| sent.latest != packet) {
            self.splits.end(packet);
            return Vec::new();
        }
        let Some(piece) = self.splits.next_piece() else { return Vec::new() };
        let (seq, cargo) = (self.flights.next_seq(), Cargo::Piece { packet, index: piece.index });
        self.flights.push(cargo, 0, link.now, link.is_reliable);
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
