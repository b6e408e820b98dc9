//! Reads one peer's datagrams, keeps the states that later ones may be differences from, and acknowledges them.
//!
//! A datagram is acknowledged only if all its states are kept, and a state is dropped only when the [`Outbox`] at the
//! other end has shown that it has no more use for it. So a packet can lack a baseline only if it has been overtaken.

use griddle::hash_map::Entry;

use super::datagram::{ACK_SPAN, Ack, Body, Datagram, Piece};
use super::history::{Found, History};
use super::large::{LargeInbox, LiveJob, LiveResult};
use super::packet::PacketReader;
use super::sample::MAX_KEPT_SIZE;
use super::split::Assemblies;
use super::{Forgotten, Outbox, Sample, StatePacket, Subject};
use crate::error::{Code, Error, Result, ensure};
use crate::limits::Limits;
use crate::map::SteadyMap;
use crate::wire::take_varint;

/// An acknowledgement waits this many seconds for a packet to ride on. It goes at once after this many datagrams, and
/// after this many states if no more are at hand, since a fresher baseline then saves more than it costs.
const ACK_DELAY: f64 = 0.04;
const ACK_DATAGRAMS: usize = 16;
const ACK_STATES: usize = 24;

/// Each datagram is in this many acknowledgements, in case some are lost.
const ACK_REPEATS: usize = 3;

/// There is room for the baselines of this many subjects beyond those that the sender is known to set.
const SPARE_SUBJECTS: usize = 8;

/// The seconds between reports of datagrams that make no sense.
const REPORT_INTERVAL: f64 = 1.0;

#[derive(Debug)]
pub enum BadDatagram {
    /// It counts as lost.
    Dropped(Error),
    /// The connection cannot go on: the sender relies on this datagram, or would only send the like again.
    Fatal(Error),
}

#[derive(Default)]
pub struct Inbox {
    kept: SteadyMap<Subject, History>,
    size: usize,
    large: LargeInbox,
    /// The most subjects that the sender has been allowed to set at once.
    subjects: usize,
    /// The highest packet that a [`Forgotten`] has named.
    forgotten_seq: u64,
    assemblies: Assemblies,
    received: Ack,
    unacknowledged: Option<Unacknowledged>,
    /// The lowest datagram that was news in each of the last acknowledgements.
    lately_acknowledged: [Option<u64>; ACK_REPEATS - 1],
    report_at: f64,
}

struct Unacknowledged {
    since: f64,
    lowest: u64,
    datagrams: usize,
    states: usize,
}

impl Inbox {
    /// Makes room for the baselines of this many subjects.
    pub fn allow(&mut self, subjects: usize) {
        self.subjects = self.subjects.max(subjects);
    }

    /// Takes a datagram, whose acknowledgement is for the `outbox`. Gives the packet that it holds or completes.
    pub fn receive(
        &mut self,
        bytes: &[u8],
        outbox: &mut Outbox,
        now: f64,
        limits: &Limits,
    ) -> Result<Option<StatePacket>, BadDatagram> {
        match self.read(bytes, outbox, now, limits).map_err(|why| why.context("a bad datagram")) {
            Ok(packet) => Ok(packet),
            Err(why) if why.code == Code::Limit || Datagram::claims_reliable(bytes) => {
                Err(BadDatagram::Fatal(why))
            }
            Err(_) if now < self.report_at => Ok(None),
            Err(why) => {
                self.report_at = now + REPORT_INTERVAL;
                Err(BadDatagram::Dropped(why))
            }
        }
    }

    /// Work for another thread, whose result is for [`Self::finish`].
    pub fn take_job(&mut self, outbox: &mut Outbox, limits: &Limits) -> Option<LiveJob> {
        outbox.take_job().or_else(|| self.large.take_job(limits))
    }

    /// Takes a job's result, which may be for the `outbox`. Gives the packet that it has read.
    pub fn finish(
        &mut self,
        result: Result<LiveResult>,
        outbox: &mut Outbox,
        limits: &Limits,
    ) -> Result<Option<StatePacket>, BadDatagram> {
        let packet = result.and_then(|result| match result {
            LiveResult::Packed(bytes) => {
                outbox.take_packed(bytes);
                Ok(None)
            }
            LiveResult::Unpacked(state) => self.check_room(limits).map(|()| self.large.take_unpacked(state)),
        });
        packet.map_err(|why| BadDatagram::Fatal(why.context("a large live state")))
    }

    /// Whether the reliable channel has to wait for a job. What comes by that cannot be refused, and would pile up.
    pub fn must_wait(&self) -> bool {
        self.large.holds_up_link()
    }

    fn read(
        &mut self,
        bytes: &[u8],
        outbox: &mut Outbox,
        now: f64,
        limits: &Limits,
    ) -> Result<Option<StatePacket>> {
        let Datagram { ack, body, is_reliable } = Datagram::read(bytes)?;
        ack.into_iter().for_each(|ack| outbox.acknowledge(ack, now));
        let Some((seq, body)) = body.filter(|(seq, _)| self.is_new(*seq)) else { return Ok(None) };
        let packet = match body {
            Body::Packet(bytes) => self.read_packet(seq, seq, bytes, limits)?,
            Body::Piece(piece) => {
                self.assemblies.trim();
                let Some(others) = self.assemblies.add(&piece, limits)? else {
                    self.note(seq, 0, now, is_reliable);
                    return Ok(None);
                };
                if piece.is_large {
                    let subject = Subject(take_varint(&mut others.piece(0, piece.bytes))?);
                    self.queue_large(subject, &piece, (seq, is_reliable), now);
                    return Ok(None);
                }
                let whole = others.join(piece.bytes);
                let packet = self.read_packet(piece.packet, seq, &whole, limits);
                if !matches!(packet, Ok(None)) {
                    self.assemblies.remove(piece.packet);
                }
                packet?
            }
        };
        ensure!(packet.is_some() || !is_reliable, Damaged, "a live state's baseline is missing");
        packet.iter().for_each(|packet| self.note(seq, packet.items.len(), now, is_reliable));
        Ok(packet)
    }

    /// Leaves a large state, whose last piece has come in the datagram `seq`, for a worker to read.
    fn queue_large(&mut self, subject: Subject, last: &Piece<'_>, (seq, is_reliable): (u64, bool), now: f64) {
        // Nobody would tell us again to forget its subject.
        let may_be_forgotten = seq <= self.forgotten_seq && !self.large.has(subject);
        if is_reliable || (self.large.has_room() && !may_be_forgotten) {
            self.large.push(subject, self.assemblies.remove(last.packet), last, is_reliable);
            self.note(seq, ACK_STATES, now, is_reliable);
        }
    }

    #[inline]
    fn check_room(&self, limits: &Limits) -> Result<()> {
        let for_each = MAX_KEPT_SIZE + 3 * limits.max_value;
        let room = self.subjects.saturating_add(SPARE_SUBJECTS).saturating_mul(for_each);
        ensure!(self.size() < room, Limit, "the peer sends more live states than it has authority for");
        Ok(())
    }

    /// `None` if it has been overtaken, and can no longer be read. `datagram` is the one that completed it.
    fn read_packet(
        &mut self,
        seq: u64,
        datagram: u64,
        bytes: &[u8],
        limits: &Limits,
    ) -> Result<Option<StatePacket>> {
        let mut reader = PacketReader::new(seq, bytes, limits)?;
        let mut items = Vec::with_capacity(reader.items_left);
        self.check_room(limits)?;
        while reader.items_left > 0 {
            let (subject, references) = reader.head()?;
            let entry = self.kept.entry(subject);
            let kept = if let Entry::Occupied(kept) = &entry { Some(kept.get()) } else { None };
            // Nobody would tell us again to forget its subject.
            if kept.is_none() && datagram <= self.forgotten_seq {
                return Ok(None);
            }
            let found = match kept {
                Some(kept) => kept.find(&references),
                None => references.ages.is_empty().then(Found::default),
            };
            let Some(found) = found else { return Ok(None) };
            let ((sample, version), outdated) =
                (reader.sample(&found, kept.map(History::shape), limits)?, found.outdated);
            let kept = entry.or_insert_with(|| History::new(sample.value.shape()));
            self.size -= kept.size();
            kept.drop_oldest(outdated);
            kept.add(seq, version, &sample);
            self.size += kept.size();
            items.push((subject, sample));
        }
        Ok(Some(StatePacket { seq, items }))
    }

    pub fn forget(&mut self, Forgotten(subjects): Forgotten) {
        for (subject, last) in subjects {
            self.forgotten_seq = self.forgotten_seq.max(last);
            self.large.forget(subject, last);
            let Some(kept) = self.kept.get_mut(&subject) else { continue };
            self.size -= kept.size();
            kept.drop_up_to(last);
            self.size += kept.size();
            if kept.is_empty() {
                self.kept.remove(&subject);
            }
        }
    }

    /// A subject's samples from the packets after `seq`, in order. They may have come before there was a slot for them.
    pub fn after(&self, subject: Subject, seq: u64) -> Vec<(u64, Sample)> {
        let small = self.kept.get(&subject).into_iter().flat_map(|kept| kept.after(seq));
        let mut samples: Vec<_> = small.chain(self.large.after(subject, seq)).collect();
        samples.sort_by_key(|(seq, _)| *seq);
        samples
    }

    /// One that is too old to acknowledge is not new.
    fn is_new(&self, seq: u64) -> bool {
        match self.received.latest.checked_sub(seq) {
            Some(age @ 1..=ACK_SPAN) => self.received.earlier >> (age - 1) & 1 == 0,
            Some(_) => false,
            None => true,
        }
    }

    fn note(&mut self, seq: u64, states: usize, now: f64, is_reliable: bool) {
        let Ack { latest, earlier } = &mut self.received;
        match seq.checked_sub(*latest) {
            Some(step @ ..=ACK_SPAN) => (*latest, *earlier) = (seq, (*earlier << 1 | 1) << (step - 1)),
            Some(_) => (*latest, *earlier) = (seq, 0),
            None => *earlier |= 1 << (*latest - seq - 1),
        }
        if !is_reliable {
            let first = Unacknowledged { since: now, lowest: seq, datagrams: 0, states: 0 };
            let owed = self.unacknowledged.get_or_insert(first);
            (owed.lowest, owed.datagrams, owed.states) =
                (owed.lowest.min(seq), owed.datagrams + 1, owed.states + states);
        }
    }

    /// The large states that have yet to be read, plus 1 if an acknowledgement has yet to be sent.
    pub fn owed(&self) -> usize {
        self.large.unread() + usize::from(self.unacknowledged.is_some())
    }

    /// `has_read_all` says that no more datagrams are at hand.
    pub(super) fn must_acknowledge(&self, now: f64, has_read_all: bool) -> bool {
        self.unacknowledged.as_ref().is_some_and(|owed| {
            owed.datagrams >= ACK_DATAGRAMS
                || (has_read_all && owed.states >= ACK_STATES)
                || now - owed.since >= ACK_DELAY
        })
    }

    /// `None` if there is no news.
    pub(super) fn ack(&self) -> Option<Ack> {
        let lowest = self
            .lately_acknowledged
            .into_iter()
            .flatten()
            .fold(self.unacknowledged.as_ref()?.lowest, u64::min);
        let span = (self.received.latest - lowest).min(ACK_SPAN);
        Some(Ack { earlier: self.received.earlier & ((1 << span) - 1), ..self.received })
    }

    pub(super) fn take_ack(&mut self) -> Option<Ack> {
        let ack = self.ack()?;
        self.lately_acknowledged.rotate_right(1);
        self.lately_acknowledged[0] = self.unacknowledged.take().map(|owed| owed.lowest);
        Some(ack)
    }

    /// Of all the baselines that it keeps.
    pub(super) fn size(&self) -> usize {
        self.size + self.large.size()
    }
}
