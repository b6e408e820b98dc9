//! One connection's two lanes, delivered once and in order, under credit. The prompt lane carries messages, and
//! the bulk lane carries streams.
//!
//! Every packet states its position among all the bytes sent, and the other end echoes the latest that it
//! has seen. That is the credit: what lies past the echo may still be in the host's buffer. It also proves
//! loss, with no timer: the channel is ordered, so a segment that was sent before the echo and is still
//! unacknowledged will never arrive.

use std::collections::VecDeque;

use bytes::Bytes;

use super::context::Clock;
use super::fields::{FieldReader, varint};
use super::lane::{Item, LaneReader, LaneWriter, Span};
use super::pacer::Pacer;
use super::packet::{self, ACK_LEN, Ack, Flow, Packet, Profile, SEGMENT_OVERHEAD};
use super::ping::{MAX_PING, Pings};
use super::record::MAX_RECORD;
use super::{LinkOptions, Rope};
use crate::error::{Result, ensure};
use crate::prefetch::prefetch_lines;

/// Counters start just short of wrapping, so that a bug in wrapping shows at once and not after 4 GiB.
const FIRST: u32 = 0xffff_ff00;
/// How long an acknowledgement waits for an outgoing packet that could carry it.
const ACK_DELAY: f64 = 0.05;
/// A tick counts for at least this much of that wait, in case time stands still.
const ACK_TICK: f64 = ACK_DELAY / 4.0;
/// After this much quiet with something unacknowledged, ask the other end where it stands.
const PROBE_DELAY: f64 = 0.25;
/// The size of a packet that has no segment, as text.
const BARE_PACKET: usize = 22;
/// The longest datagram that the prompt lane may carry.
const MAX_LANE_DATAGRAM: usize = 1 << 16;

/// How far `a` is past `b`, on a counter that wraps.
fn past(a: u32, b: u32) -> i32 {
    a.wrapping_sub(b).cast_signed()
}

#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Prompt,
    Bulk,
}

/// What the lanes yield.
pub enum Delivery {
    Message(Rope),
    Datagram(Bytes),
    StreamRecord(Bytes),
}

/// Kept until it is acknowledged.
struct Segment {
    prompt: Span,
    bulk: Span,
    /// The position just past its latest sending.
    end: u32,
}

impl Segment {
    fn len(&self) -> usize {
        body_len(self.prompt.len, self.bulk.len)
    }
}

fn body_len(prompt_len: usize, bulk_len: usize) -> usize {
    varint(prompt_len as u64).count() + prompt_len + bulk_len
}

#[derive(Default)]
pub struct Connection {
    /// The tags on packets to this end and to the other.
    pub tag_in: u32,
    pub tag_out: u32,
    pub remote: Profile,
    pub prompt: LaneWriter,
    pub bulk: LaneWriter,
    pub pings: Pings,
    text_safe: bool,
    window: usize,
    /// The size of the longest packet.
    pub largest: usize,
    keepalive: f64,
    /// The keep-alive interval once the window is nearly full: slow enough that what is left of it lasts until the time-out.
    slow_keepalive: f64,

    position: u32,
    echoed: u32,
    unacked: VecDeque<Segment>,
    /// Their bytes, and those of them that are the prompt lane's.
    unacked_len: usize,
    unacked_prompt: usize,
    /// The sequence number of the first of `unacked`, and how many of them have been sent and are not known to be lost.
    first_unacked: u32,
    sent_segments: usize,
    /// Whether the other end has asked for no new segments for now.
    pub remote_full: bool,
    since_sent: f64,

    seen: u32,
    expected: u32,
    last_ack: Ack,
    since_ack: f64,
    /// How long a segment has waited to be acknowledged.
    ack_owed: Option<f64>,
    ack_now: bool,
    held: VecDeque<(Lane, Bytes)>,
    held_len: usize,
    prompt_reader: LaneReader,
    bulk_reader: LaneReader,
}

impl Connection {
    pub fn new(tag_in: u32, tag_out: u32, remote: Profile, options: &LinkOptions) -> Self {
        let window = options.window.min(remote.window as usize);
        let keepalive = f64::from(remote.keepalive_ms.min(1000)) / 1000.0;
        let spare_packets = reserve(window) / 2 / BARE_PACKET;
        Self {
            tag_in,
            tag_out,
            remote,
            text_safe: options.text_safe,
            window,
            largest: options.max_message.min(remote.largest.into()).min(window / 4),
            keepalive,
            slow_keepalive: keepalive.max(options.timeout.min(60.0) / spare_packets as f64),
            position: FIRST,
            echoed: FIRST,
            first_unacked: FIRST,
            seen: FIRST,
            expected: FIRST,
            last_ack: Ack { seen: FIRST, expected: FIRST, full: false },
            ..Self::default()
        }
    }

    pub fn prefetch(&self) {
        prefetch_lines!(self.prompt, self.bulk, self.pings, self.unacked, self.held, self.since_sent);
        prefetch_lines!(self.ack_owed, self.prompt_reader, self.bulk_reader, self.remote_full);
    }

    pub fn begin_tick(&mut self, elapsed: f64) {
        self.since_sent += elapsed;
        self.since_ack += elapsed;
        self.ack_owed = self.ack_owed.map(|waited| waited + elapsed.max(ACK_TICK));
    }

    /// Whether any packet has come from the other end.
    pub fn is_confirmed(&self) -> bool {
        self.seen != FIRST
    }

    /// The prompt bytes that are not yet acknowledged.
    pub fn backlog(&self) -> usize {
        self.prompt.len() + self.unacked_prompt
    }

    pub fn bytes_queued(&self) -> usize {
        self.prompt.len() + self.bulk.len() + self.unacked_len
    }

    pub fn bytes_held(&self) -> usize {
        self.held_len + self.prompt_reader.len() + self.bulk_reader.len()
    }

    /// Takes the partly received message, which may be too large to free in one tick.
    pub fn abandon(&mut self) -> Rope {
        self.prompt_reader.abandon()
    }

    // Receiving

    /// Takes in a packet that was `size` bytes on the wire and whose segment lies within `message`.
    pub fn handle(&mut self, flow: Flow, message: &Bytes, size: usize) -> Result<()> {
        let gap = past(flow.position, self.seen);
        if gap < 0 {
            return Ok(());
        }
        self.seen = flow.position.wrapping_add(size as u32);
        self.ack_now |= flow.ask || gap > 0;
        if let Some(ack) = flow.ack {
            self.handle_ack(ack)?;
        }
        let Some((sequence, body)) = flow.segment else { return Ok(()) };
        self.ack_owed.get_or_insert(0.0);
        // An honest sender stops well before two windows are held. For any other, this counts as loss.
        if sequence == self.expected && self.held_len < 2 * self.window {
            self.expected = sequence.wrapping_add(1);
            let mut reader = FieldReader(body);
            let prompt_len = reader.varint()?.try_into().unwrap_or(usize::MAX);
            for (lane, part) in [(Lane::Prompt, reader.take(prompt_len)?), (Lane::Bulk, reader.rest())] {
                if !part.is_empty() {
                    self.held_len += part.len();
                    self.held.push_back((lane, message.slice_ref(part)));
                }
            }
        }
        Ok(())
    }

    fn handle_ack(&mut self, ack: Ack) -> Result<()> {
        let arrived = ack.expected.wrapping_sub(self.first_unacked) as usize;
        let echo_fits = ack.seen.wrapping_sub(self.echoed) as usize <= self.in_flight();
        ensure!(echo_fits && arrived <= self.unacked.len(), Damaged, "the peer acknowledged unsent data");
        for segment in self.unacked.drain(..arrived) {
            self.unacked_len -= segment.len();
            self.unacked_prompt -= segment.prompt.len;
            self.prompt.release(&segment.prompt);
            self.bulk.release(&segment.bulk);
        }
        self.sent_segments = self.sent_segments.saturating_sub(arrived);
        (self.first_unacked, self.echoed, self.remote_full) = (ack.expected, ack.seen, ack.full);
        if self.unacked.front().is_some_and(|oldest| past(ack.seen, oldest.end) >= 0) {
            self.sent_segments = 0;
        }
        Ok(())
    }

    pub fn has_deliveries(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether the next bytes to deliver belong to streams.
    pub fn bulk_is_next(&self) -> bool {
        matches!(self.held.front(), Some((Lane::Bulk, _)))
    }

    /// Reads on in what has arrived, as far as the end of one item or one segment.
    pub fn deliver(&mut self, max_message: usize) -> Result<Option<Delivery>> {
        let Some((lane, bytes)) = self.held.front_mut() else { return Ok(None) };
        let (lane, before) = (*lane, bytes.len());
        let item = match lane {
            Lane::Prompt => self.prompt_reader.read(bytes, max_message)?,
            Lane::Bulk => self.bulk_reader.read(bytes, MAX_RECORD)?,
        };
        self.held_len -= before - bytes.len();
        if bytes.is_empty() {
            self.held.pop_front();
        }
        Ok(match (lane, item) {
            (_, None) => None,
            (Lane::Bulk, Some((_, record))) => Some(Delivery::StreamRecord(record.into_bytes())),
            (Lane::Prompt, Some((Item::Plain, message))) => Some(Delivery::Message(message)),
            (Lane::Prompt, Some((Item::Datagram, datagram))) => {
                ensure!(datagram.len() <= MAX_LANE_DATAGRAM, Damaged, "a datagram is too long");
                Some(Delivery::Datagram(datagram.into_bytes()))
            }
        })
    }

    // Sending

    fn in_flight(&self) -> usize {
        self.position.wrapping_sub(self.echoed) as usize
    }

    /// What is left of the window for segments.
    pub fn credit(&self) -> usize {
        (self.window - reserve(self.window)).saturating_sub(self.in_flight())
    }

    /// Counts a message that is no flow against the window, if it fits.
    pub fn charge(&mut self, size: usize) -> bool {
        let fits = self.in_flight() + size <= self.window;
        if fits {
            self.position = self.position.wrapping_add(size as u32);
        }
        fits
    }

    /// Whether a packet would go if the pacer let it. `more_bulk` says that a stream has more to send.
    pub fn wants_to_send(&self, more_bulk: bool) -> bool {
        let fresh = (more_bulk || !self.prompt.is_empty() || !self.bulk.is_empty()) && !self.remote_full;
        let segment = (fresh || self.sent_segments < self.unacked.len()) && self.credit() >= self.largest;
        segment || self.ack_is_urgent() || self.ack_is_due()
    }

    /// The size that the next packet will keep to.
    pub fn packet_size(&self, pacer: &Pacer) -> usize {
        self.largest.min(pacer.packet_size())
    }

    /// The next packet. The caller charges the pacer for it.
    pub fn poll(&mut self, pacer: &Pacer) -> Option<Vec<u8>> {
        let wants_ack = self.ack_is_urgent() || (self.ack_is_due() && pacer.has_bytes());
        let repeating = self.sent_segments < self.unacked.len();
        // A segment that is sent again has its size already, and may have no room for an acknowledgement.
        if repeating && wants_ack && self.may_ack() {
            return Some(self.bare_packet());
        }
        if pacer.has_bytes() {
            let packet = if repeating { self.repeat() } else { self.fresh(self.packet_size(pacer)) };
            if packet.is_some() {
                return packet;
            }
        }
        let probe = !self.unacked.is_empty() && self.since_sent >= PROBE_DELAY && pacer.has_bytes();
        let last_resort =
            self.since_ack >= self.slow_keepalive && self.in_flight() + BARE_PACKET <= self.window;
        (last_resort || ((wants_ack || probe) && self.may_ack())).then(|| self.bare_packet())
    }

    /// The next ping or answer. The caller charges the pacer for it.
    pub fn poll_ping(&mut self, clock: &Clock, is_reliable: bool) -> Option<Vec<u8>> {
        let ping = (!is_reliable || self.credit() >= MAX_PING).then(|| self.pings.poll(clock))??;
        let position = is_reliable.then_some(self.position);
        let bytes = Packet::Ping { position, ping }.seal(self.tag_out, self.text_safe);
        if is_reliable {
            self.charge(bytes.len());
        }
        Some(bytes)
    }

    fn ack(&self) -> Ack {
        Ack { seen: self.seen, expected: self.expected, full: self.held_len >= self.window / 2 }
    }

    /// Whether the other end is, or soon will be, held up for want of an acknowledgement.
    fn ack_is_urgent(&self) -> bool {
        let unechoed = self.seen.wrapping_sub(self.last_ack.seen) as usize;
        self.ack_now
            || unechoed >= self.window / 4
            || self.ack().full != self.last_ack.full
            || self.since_ack >= self.keepalive
    }

    fn ack_is_due(&self) -> bool {
        self.ack_owed.is_some_and(|waited| waited >= ACK_DELAY)
    }

    fn may_ack(&self) -> bool {
        self.in_flight() + BARE_PACKET <= self.window - reserve(self.window) / 2
    }

    fn take_ack(&mut self) -> Ack {
        (self.last_ack, self.since_ack, self.ack_owed, self.ack_now) = (self.ack(), 0.0, None, false);
        self.last_ack
    }

    fn bare_packet(&mut self) -> Vec<u8> {
        let ask =
            self.since_sent >= PROBE_DELAY && (!self.unacked.is_empty() || self.credit() < self.largest);
        let ack = Some(self.take_ack());
        let flow = Flow { position: self.position, ack, ask, segment: None };
        let bytes = Packet::Flow(flow).seal(self.tag_out, self.text_safe);
        self.count_sent(&bytes);
        bytes
    }

    fn repeat(&mut self) -> Option<Vec<u8>> {
        let len = self.unacked[self.sent_segments].len() + SEGMENT_OVERHEAD;
        (packet::sealed_len(len, self.text_safe) <= self.credit()).then(|| self.next_segment(None))
    }

    /// Cuts a new segment. The prompt lane goes first, but leaves a quarter to bulk that is waiting.
    fn fresh(&mut self, size: usize) -> Option<Vec<u8>> {
        if self.remote_full || (self.prompt.is_empty() && self.bulk.is_empty()) {
            return None;
        }
        let with_ack = self.ack_owed.is_some() || self.ack_is_urgent();
        let overhead = SEGMENT_OVERHEAD + if with_ack { ACK_LEN } else { 0 };
        let room = packet::capacity(size, self.text_safe) - overhead;
        let room = room - varint(self.prompt.len().min(room) as u64).count();
        let prompt_len = self.prompt.len().min(room - self.bulk.len().min(room / 4));
        let bulk_len = self.bulk.len().min(room - prompt_len);
        let len = body_len(prompt_len, bulk_len);
        if packet::sealed_len(len + overhead, self.text_safe) > self.credit() {
            return None;
        }
        let (prompt, bulk) = (self.prompt.cut(prompt_len), self.bulk.cut(bulk_len));
        self.unacked_len += len;
        self.unacked_prompt += prompt_len;
        self.unacked.push_back(Segment { prompt, bulk, end: self.position });
        let ack = with_ack.then(|| self.take_ack());
        Some(self.next_segment(ack))
    }

    fn next_segment(&mut self, ack: Option<Ack>) -> Vec<u8> {
        let index = self.sent_segments;
        let (segment, number) = (&self.unacked[index], self.first_unacked.wrapping_add(index as u32));
        let head = Flow { position: self.position, ack, ask: false, segment: Some((number, &[])) };
        let bytes = Packet::Flow(head).seal_with(self.tag_out, self.text_safe, segment.len(), |body| {
            body.extend(varint(segment.prompt.len as u64));
            self.prompt.copy(&segment.prompt, body);
            self.bulk.copy(&segment.bulk, body);
        });
        self.count_sent(&bytes);
        self.unacked[index].end = self.position;
        self.sent_segments += 1;
        bytes
    }

    fn count_sent(&mut self, bytes: &[u8]) {
        self.position = self.position.wrapping_add(bytes.len() as u32);
        self.since_sent = 0.0;
    }
}

/// The end of the window, which segments leave free. Acknowledgements may fill half of it, and only slow
/// keep-alives the rest, so that an end whose packets were all lost can still say where it stands.
fn reserve(window: usize) -> usize {
    (window / 8).max(128)
}
