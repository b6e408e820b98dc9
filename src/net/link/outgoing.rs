//! The streams on their way to one peer.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;

use super::checksum::StreamHash;
use super::context::{Context, ProgressThrottle};
use super::lane::{Item, LaneWriter};
use super::record::{Header, MAX_DATA, MAX_OPEN, StreamRecord};
use super::rope::{Cursor, Rope};
use super::{Channel, HubEvent, StreamId};
use crate::error::{Error, Result, ensure, error};
use crate::name::PlayerId;

/// Even where packets are tiny, a record holds this much, to spread the cost of its header.
const MIN_DATA: usize = 1024;

/// A stream's content, shared by all its targets.
pub struct Payload {
    pub id: StreamId,
    pub header: Header,
    pub data: Rope,
    pub timeout: f64,
    /// Whether the server is passing it on for a client.
    pub relayed: bool,
    /// Whether it counts under `max_memory`. If not, its sender bounds it.
    pub is_counted: bool,
}

/// Streams in one queue go one after another. Relayed streams share a queue, whatever their channel, so that
/// all peers see them end in one order.
type Queue = Option<Channel>;

impl Payload {
    fn queue(&self) -> Queue {
        (!self.relayed).then(|| self.header.channel.clone())
    }

    fn shares_queue(&self, other: &Self) -> bool {
        self.relayed == other.relayed && (self.relayed || self.header.channel == other.header.channel)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Waiting to hear where to resume.
    Asking,
    Sending,
    /// Waiting for the receiver to accept or refuse it.
    Ended,
}

struct Waiting {
    payload: Arc<Payload>,
    since: f64,
}

struct OpenStream {
    payload: Arc<Payload>,
    phase: Phase,
    cursor: Cursor,
    /// Covers the bytes up to the furthest that was ever sent, so a resume hashes nothing twice.
    hash: StreamHash,
    throttle: ProgressThrottle,
}

impl OpenStream {
    fn next_record(&mut self, size: usize) -> Bytes {
        let Payload { id, data, .. } = &*self.payload;
        let len = size.min(data.len() - self.cursor.offset());
        if len == 0 {
            self.phase = Phase::Ended;
            return StreamRecord::End { hash: self.hash.finish() }.encode(id.0);
        }
        let mut record = Vec::from(StreamRecord::Data(&[]).encode(id.0));
        record.reserve_exact(len);
        let end = self.cursor.offset() + len;
        while self.cursor.offset() < end {
            let hashed = self.hash.len() as usize - self.cursor.offset();
            let part = self.cursor.read(data, end - self.cursor.offset());
            self.hash.update(part.get(hashed..).unwrap_or_default());
            record.extend_from_slice(part);
        }
        record.into()
    }

    fn report(&mut self, peer: &PlayerId, cx: &mut Context) {
        let Payload { id, header, relayed, .. } = &*self.payload;
        let done = self.cursor.offset() as u64;
        if !relayed && self.throttle.is_due(done, &cx.clock, 1) {
            let (peer, channel, total) = (peer.clone(), header.channel.clone(), header.total);
            cx.events.push_back(HubEvent::Progress { stream: Some(*id), peer, channel, done, total });
        }
    }
}

#[derive(Default)]
pub struct Outgoing {
    waiting: BTreeMap<Queue, VecDeque<Waiting>>,
    /// In the order of opening.
    open: Vec<OpenStream>,
    /// Queues take turns to open a stream, and open streams take turns to send.
    last_queue: Queue,
    turn: usize,
    /// The streams that this end started, and their bytes.
    own_count: usize,
    own_bytes: u64,
    relayed_bytes: u64,
    uncounted_bytes: u64,
    last_moved: f64,
    /// Nothing can time out before this.
    next_expiry: f64,
}

impl Outgoing {
    pub fn bytes_queued(&self) -> u64 {
        self.own_bytes + self.relayed_bytes + self.uncounted_bytes
    }

    /// The part of [`Self::bytes_queued`] that `max_memory` leaves out.
    pub fn bytes_uncounted(&self) -> u64 {
        self.uncounted_bytes
    }

    fn bytes_like(&mut self, payload: &Payload) -> &mut u64 {
        match payload {
            Payload { relayed: true, .. } => &mut self.relayed_bytes,
            Payload { is_counted: true, .. } => &mut self.own_bytes,
            _ => &mut self.uncounted_bytes,
        }
    }

    pub fn check_room(&self, len: u64, cx: &Context) -> Result<()> {
        ensure!(self.own_count < cx.limits.max_pending, Busy, "max_pending streams are waiting already");
        let room = cx.peer_memory();
        ensure!(len <= room, Limit, "the stream needs more than max_memory and player_share leave");
        let fits = self.own_bytes + len <= room;
        ensure!(fits, Busy, "the streams that are waiting fill what max_memory and player_share leave");
        Ok(())
    }

    pub fn push(&mut self, payload: Arc<Payload>, now: f64) {
        *self.bytes_like(&payload) += payload.header.total;
        self.own_count += usize::from(!payload.relayed);
        self.next_expiry = self.next_expiry.min(now + payload.timeout);
        self.waiting.entry(payload.queue()).or_default().push_back(Waiting { payload, since: now });
    }

    /// Restarts every stream's time-out.
    pub fn keep_alive(&mut self, now: f64) {
        self.last_moved = now;
    }

    pub fn has_more(&self) -> bool {
        (!self.waiting.is_empty() && self.open.len() < MAX_OPEN)
            || self.open.iter().any(|stream| stream.phase == Phase::Sending)
    }

    /// Tops up the lane so that it can fill a packet of `size`.
    pub fn fill(&mut self, lane: &mut LaneWriter, size: usize, cx: &Context) {
        while lane.len() < size {
            let data_size = size.clamp(MIN_DATA, MAX_DATA);
            let Some(record) = self.open_next(cx).or_else(|| self.continue_next(data_size)) else { return };
            lane.push(Item::Plain, record);
            self.last_moved = cx.clock.now;
        }
    }

    fn open_next(&mut self, cx: &Context) -> Option<Bytes> {
        if self.waiting.is_empty() || self.open.len() >= MAX_OPEN {
            return None;
        }
        let later = self.waiting.range((Bound::Excluded(&self.last_queue), Bound::Unbounded));
        let mut in_turn = later.chain(self.waiting.range(..=&self.last_queue));
        let (queue, _) = in_turn.find(|(_, streams)| is_first(&streams[0].payload, &self.open))?;
        self.last_queue = queue.clone();
        let streams = self.waiting.get_mut(&self.last_queue)?;
        let payload = streams.pop_front()?.payload;
        if streams.is_empty() {
            self.waiting.remove(&self.last_queue);
        }
        let record =
            StreamRecord::Open { header: payload.header.clone(), resume: false }.encode(payload.id.0);
        let (cursor, hash) = Default::default();
        let throttle = ProgressThrottle::new(&cx.clock);
        self.open.push(OpenStream { payload, phase: Phase::Sending, cursor, hash, throttle });
        Some(record)
    }

    fn continue_next(&mut self, size: usize) -> Option<Bytes> {
        let count = self.open.len();
        self.turn = (1..=count).map(|step| (self.turn + step) % count).find(|&i| {
            self.open[i].phase == Phase::Sending && is_first(&self.open[i].payload, &self.open[..i])
        })?;
        Some(self.open[self.turn].next_record(size))
    }

    /// Asks a new connection how much it has of each stream that an earlier one opened.
    pub fn resume(&mut self, lane: &mut LaneWriter) {
        for stream in &mut self.open {
            stream.phase = Phase::Asking;
            let open = StreamRecord::Open { header: stream.payload.header.clone(), resume: true };
            lane.push(Item::Plain, open.encode(stream.payload.id.0));
        }
    }

    pub fn handle_have(&mut self, id: u64, offset: u64) -> Result<()> {
        let asking = |stream: &&mut OpenStream| stream.payload.id.0 == id && stream.phase == Phase::Asking;
        if let Some(stream) = self.open.iter_mut().find(asking) {
            ensure!(offset <= stream.hash.len(), Damaged, "the peer claims more of a stream than was sent");
            stream.cursor = Cursor::at(&stream.payload.data, offset as usize);
            stream.phase = Phase::Sending;
        }
        Ok(())
    }

    pub fn handle_outcome(&mut self, id: u64, outcome: Result<()>, peer: &PlayerId, cx: &mut Context) {
        let Some(index) = self.open.iter().position(|stream| stream.payload.id.0 == id) else { return };
        let mut stream = self.open.remove(index);
        if outcome.is_ok() {
            stream.report(peer, cx);
        }
        self.last_moved = cx.clock.now;
        self.end(stream.payload, outcome, cx);
    }

    pub fn begin_tick(&mut self, lane: Option<&mut LaneWriter>, peer: &PlayerId, cx: &mut Context) {
        self.open.iter_mut().for_each(|stream| stream.report(peer, cx));
        let (now, last_moved) = (cx.clock.now, self.last_moved);
        if now < self.next_expiry {
            return;
        }
        let mut next_expiry = f64::INFINITY;
        let why = error!(Timeout, "the stream made no progress for too long");
        self.abort(lane, &why, cx, |payload, since| {
            let expiry = last_moved.max(since) + payload.timeout;
            if expiry > now {
                next_expiry = next_expiry.min(expiry);
            }
            expiry <= now
        });
        self.next_expiry = next_expiry;
    }

    /// Fails each stream that `matches`. That is given the time at which a stream was queued, or 0 for an open one.
    pub fn abort(
        &mut self,
        mut lane: Option<&mut LaneWriter>,
        why: &Error,
        cx: &mut Context,
        mut matches: impl FnMut(&Payload, f64) -> bool,
    ) {
        let mut ended = Vec::new();
        for OpenStream { payload, .. } in self.open.extract_if(.., |stream| matches(&stream.payload, 0.0)) {
            if let Some(lane) = &mut lane {
                lane.push(Item::Plain, StreamRecord::Cancel.encode(payload.id.0));
            }
            ended.push(payload);
        }
        self.waiting.retain(|_, streams| {
            streams.retain(|Waiting { payload, since }| {
                let is_aborted = matches(payload, *since);
                ended.extend(is_aborted.then(|| Arc::clone(payload)));
                !is_aborted
            });
            !streams.is_empty()
        });
        ended.into_iter().for_each(|payload| self.end(payload, Err(why.clone()), cx));
    }

    fn end(&mut self, payload: Arc<Payload>, result: Result<()>, cx: &mut Context) {
        *self.bytes_like(&payload) -= payload.header.total;
        self.own_count -= usize::from(!payload.relayed);
        cx.end_transfer(payload, result);
    }
}

/// Whether none of the `earlier` streams holds this one back.
fn is_first(payload: &Payload, earlier: &[OpenStream]) -> bool {
    earlier.iter().all(|other| other.phase == Phase::Ended || !other.payload.shares_queue(payload))
}
