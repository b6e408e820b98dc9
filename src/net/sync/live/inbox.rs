//! Reads one peer's datagrams, keeps the states that later ones may be differences from, and acknowledges them.
//!
//! A datagram is acknowledged only if all its states are kept, and a state is dropped only when the [`Outbox`] at the
//! other end has shown that it has no more use for it. So a packet can lack a baseline only if it has been overtaken.

use griddle::hash_map::Entry;

use super::baseline::Baselines;
use super::datagram::{ACK_SPAN, Ack, Body, Datagram};
use super::history::History;
use super::packet::PacketReader;
use super::slot::MAX_KEPT_SIZE;
use super::split::Assemblies;
use super::{Forgotten, Outbox, Sample, StatePacket, Subject};
use crate::error::{Code, Error, Result, ensure};
use crate::limits::Limits;
use crate::map::SteadyMap;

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
                let whole = self.assemblies.add(&piece, limits);
                self.assemblies.trim();
                let Some(whole) = whole? else {
                    self.note(seq, 0, now, is_reliable);
                    return Ok(None);
                };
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
        let for_each = MAX_KEPT_SIZE + 3 * limits.max_value;
        let room = self.subjects.saturating_add(SPARE_SUBJECTS).saturating_mul(for_each);
        while reader.items_left > 0 {
            let (subject, references) = reader.head()?;
            let entry = self.kept.entry(subject);
            let kept = if let Entry::Occupied(kept) = &entry { Some(kept.get()) } else { None };
            // Nobody would tell us again to forget its subject.
            if kept.is_none() && datagram <= self.forgotten_seq {
                return Ok(None);
            }
            let baselines = match kept {
                Some(kept) => kept.baselines(&references),
                None => references.is_empty().then(Baselines::default),
            };
            let Some(baselines) = baselines else { return Ok(None) };
            let sample = reader.sample(&baselines, kept.map(History::shape), limits)?;
            ensure!(self.size < room, Limit, "the peer sends more live states than it has authority for");
            let kept = entry.or_insert_with(|| History::new(sample.value.shape()));
            self.size -= kept.size();
            kept.drop_up_to(references.last().map_or(0, |oldest| oldest.saturating_sub(1)));
            kept.add(seq, &sample);
            self.size += kept.size();
            items.push((subject, sample));
        }
        Ok(Some(StatePacket { seq, items }))
    }

    pub fn forget(&mut self, Forgotten(subjects): Forgotten) {
        for (subject, last) in subjects {
            self.forgotten_seq = self.forgotten_seq.max(last);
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
        self.kept.get(&subject).into_iter().flat_map(|kept| kept.after(seq)).collect()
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

    /// 1 if an acknowledgement has yet to be sent.
    pub fn owed(&self) -> usize {
        self.unacknowledged.is_some().into()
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

    #[cfg(test)]
    pub fn size(&self) -> usize {
        self.size
    }
}
