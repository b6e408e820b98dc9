//! All that a hub keeps for one peer, and how its messages are received and sent.

use std::collections::VecDeque;

use bytes::Bytes;

use super::connection::{Connection, Delivery};
use super::context::Context;
use super::handshake::{Handshake, State};
use super::incoming::Incoming;
use super::lane::Item;
use super::options::MAX_MESSAGE;
use super::outgoing::{Outgoing, Payload};
use super::pacer::Pacer;
use super::packet::{self, DATAGRAM_OVERHEAD, Flow, Packet};
use super::record::StreamRecord;
use super::shedding::is_shed;
use super::unread::Unread;
use super::{HubEvent, LinkOptions, Role};
use crate::error::{Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::prefetch::prefetch_lines;

/// What a queued message costs beyond its bytes.
const INBOX_ENTRY: usize = 32;
/// The inbox holds this much beyond what the window accounts for, to leave room for datagrams.
const INBOX_SLACK: usize = 1 << 20;
/// A message may pass `max_edit` by this much, for the envelope around an edit.
const ENVELOPE: usize = 1024;
/// A peer that lets this many bytes of answers pile up is not reading them.
const MAX_UNSENT_ANSWERS: usize = 1 << 20;
/// The size of a datagram that goes reliably.
const LANE_DATAGRAM: usize = 1200;
/// A peer whose inbox never drains still reports progress every so many ticks.
const BUSY_REPORT_TICKS: u64 = 8;
const FAULT_INTERVAL: f64 = 1.0;

pub struct Peer {
    pub key: PlayerId,
    pub state: State,
    pub handshake: Handshake,
    pub outgoing: Outgoing,
    pub paused: bool,
    /// Whether it has been up and has not left for good, and so gets streams that are for everyone.
    pub member: bool,
    pub last_heard: f64,
    /// The tag of the previous connection, whose late packets are dropped without a `Fault`.
    pub old_tag: Option<u32>,
    /// Handshake messages to send.
    pub notices: VecDeque<Vec<u8>>,
    /// Whether it is in the hub's queues for `step` and for `poll_transmit`.
    pub queued_to_step: bool,
    pub queued_to_send: bool,
    /// On a server: the connection that has just ended, until what it had not delivered is taken.
    pub ended: Option<Box<Connection>>,
    incoming: Incoming,
    pacer: Pacer,
    /// Each with the time of the tick that it came after.
    inbox: VecDeque<(f64, Vec<u8>)>,
    inbox_cost: usize,
    datagrams: VecDeque<Vec<u8>>,
    /// Messages that the host would not take, and whether each is reliable.
    refused: VecDeque<(Vec<u8>, bool)>,
    refused_this_tick: bool,
    next_fault: f64,
}

impl Peer {
    pub fn new(key: PlayerId, cx: &mut Context) -> Self {
        let mut peer = Self {
            key,
            state: State::Idle,
            handshake: Handshake::new(cx),
            outgoing: Outgoing::default(),
            paused: false,
            member: false,
            last_heard: cx.clock.now,
            old_tag: None,
            notices: VecDeque::new(),
            queued_to_step: false,
            queued_to_send: false,
            ended: None,
            incoming: Incoming::default(),
            pacer: Pacer::new(&cx.options),
            inbox: VecDeque::new(),
            inbox_cost: 0,
            datagrams: VecDeque::new(),
            refused: VecDeque::new(),
            refused_this_tick: false,
            next_fault: 0.0,
        };
        if cx.role == Role::Client {
            peer.dial(cx);
        }
        peer
    }

    pub fn connection(&self) -> Option<&Connection> {
        if let State::Up(connection) = &self.state { Some(connection) } else { None }
    }

    pub fn is_up_or_joining(&self) -> bool {
        matches!(self.state, State::Up(_) | State::AwaitingAdmission { .. })
    }

    pub fn bytes_queued(&self) -> u64 {
        let loose = self.datagrams.iter().chain(self.refused.iter().map(|(bytes, _)| bytes)).map(Vec::len);
        let lanes = self.connection().map_or(0, Connection::bytes_queued);
        (loose.sum::<usize>() + lanes) as u64 + self.outgoing.bytes_queued()
    }

    pub fn bytes_held(&self) -> u64 {
        let lanes = self.connection().map_or(0, Connection::bytes_held);
        (self.inbox_cost + lanes) as u64 + self.incoming.bytes_held()
    }

    pub fn go_up(&mut self, mut connection: Connection, cx: &mut Context) {
        self.incoming.connect(connection.remote.instance, cx);
        self.outgoing.resume(&mut connection.bulk);
        self.outgoing.keep_alive(cx.clock.now);
        cx.events.push_back(HubEvent::Up { peer: self.key.clone(), lite: connection.remote.lite });
        (self.state, self.member, self.last_heard) = (State::Up(Box::new(connection)), true, cx.clock.now);
    }

    /// Drops what cannot outlive a connection, or everything if there will be no other.
    pub fn drop_traffic(&mut self, why: &Error, for_good: bool, cx: &mut Context) {
        self.notices.clear();
        self.datagrams.clear();
        self.refused.clear();
        self.paused = false;
        self.incoming.disconnect(cx);
        self.outgoing.abort(None, why, cx, |payload, _| for_good || payload.header.is_system());
        if for_good {
            self.member = false;
            self.incoming.clear(cx);
        }
    }

    pub fn abort_streams(&mut self, why: &Error, cx: &mut Context, matches: impl Fn(&Payload) -> bool) {
        let lane =
            if let State::Up(connection) = &mut self.state { Some(&mut connection.bulk) } else { None };
        self.outgoing.abort(lane, why, cx, |payload, _| matches(payload));
    }

    pub fn fault(&mut self, error: Error, cx: &mut Context) {
        if cx.clock.now >= self.next_fault {
            self.next_fault = cx.clock.now + FAULT_INTERVAL;
            cx.events.push_back(HubEvent::Fault { peer: self.key.clone(), error });
        }
    }

    /// The game has had the cache since the last tick.
    pub fn prefetch(&self) {
        prefetch_lines!(
            self.outgoing,
            self.incoming,
            self.pacer,
            self.inbox,
            self.notices,
            self.refused,
            self.paused
        );
        self.connection().into_iter().for_each(Connection::prefetch);
    }

    pub fn begin_tick(&mut self, cx: &mut Context) {
        let (now, timeout) = (cx.clock.now, cx.options.timeout);
        self.pacer.begin_tick(&cx.options, cx.clock.elapsed, cx.clock.tick);
        self.refused_this_tick = false;
        // Do not time out while messages wait in the inbox, since one may be from a live connection.
        if self.is_up_or_joining() && now - self.last_heard >= timeout && self.inbox.is_empty() {
            let why = error!(Timeout, "nothing came from the other side for {timeout} seconds");
            self.go_down(why, false, cx);
        }
        let mut lane = None;
        if let State::Up(connection) = &mut self.state {
            connection.begin_tick(cx.clock.elapsed);
            connection.pings.begin_tick(&cx.options, cx.clock.elapsed);
            if self.paused || connection.remote_full {
                self.outgoing.keep_alive(now);
                self.incoming.keep_alive(now);
            }
            lane = Some(&mut connection.bulk);
        }
        self.outgoing.begin_tick(lane, &self.key, cx);
        self.incoming.report(BUSY_REPORT_TICKS, &self.key, cx);
        while let Some((stream, why)) = self.incoming.expire(cx) {
            if let State::Up(connection) = &mut self.state {
                connection.bulk.push(Item::Plain, StreamRecord::Outcome(Err(why.clone())).encode(stream));
            }
            self.fault(why, cx);
        }
        cx.incoming_bytes += self.incoming.bytes_held();
    }

    // Receiving

    pub fn receive(&mut self, bytes: &[u8], cx: &Context) -> Result<()> {
        ensure!(bytes.len() <= MAX_MESSAGE, Limit, "no message is longer than {MAX_MESSAGE} bytes");
        let cost = self.inbox_cost + bytes.len() + INBOX_ENTRY;
        ensure!(
            cost <= 4 * cx.options.window + INBOX_SLACK,
            Busy,
            "the peer has sent far more than its window"
        );
        self.inbox_cost = cost;
        self.inbox.push_back((cx.clock.now, bytes.to_vec()));
        Ok(())
    }

    /// Whether anything that the host has received is yet to be delivered.
    pub fn has_unread(&self) -> bool {
        self.connection().is_some_and(|it| !it.remote.lite && (it.has_deliveries() || !self.inbox.is_empty()))
    }

    /// What the connection that has ended left undelivered. The inbox goes with it if there will be no other.
    pub fn take_unread(&mut self, with_inbox: bool, cx: &mut Context) -> Option<Unread> {
        let connection = self.ended.take()?;
        let inbox = if with_inbox { std::mem::take(&mut self.inbox) } else { VecDeque::new() };
        let mut unread = Unread { connection, inbox, longest: cx.limits.max_edit.saturating_add(ENVELOPE) };
        if unread.is_empty() {
            cx.discard(unread.connection.abandon());
            return None;
        }
        Some(unread)
    }

    pub fn has_work(&self) -> bool {
        !self.inbox.is_empty() || self.can_deliver()
    }

    fn can_deliver(&self) -> bool {
        !self.paused && self.connection().is_some_and(Connection::has_deliveries)
    }

    pub fn step(&mut self, cx: &mut Context) {
        let outcome = if self.can_deliver() { self.deliver(cx) } else { self.read_message(cx) };
        if let Err(why) = outcome {
            // The checksum was good, so the peer really sent this, and would send the same again.
            self.hang_up(why, false, cx);
        }
        if let Some(why) = self.incoming.fault.take() {
            self.fault(why, cx);
        }
        if !self.has_work() {
            self.incoming.report(1, &self.key, cx);
        }
    }

    /// Drops stale datagrams from the head of the inbox, up to the bytes of one long message.
    fn shed(&mut self, cx: &Context) {
        let (last_tick, floor) =
            (cx.clock.now - cx.clock.elapsed, self.inbox_cost.saturating_sub(MAX_MESSAGE));
        while self.inbox_cost > floor
            && let Some((_, message)) = self.inbox.pop_front_if(|(came, it)| is_shed(it, last_tick - *came))
        {
            self.inbox_cost -= message.len() + INBOX_ENTRY;
        }
    }

    fn read_message(&mut self, cx: &mut Context) -> Result<()> {
        self.shed(cx);
        let Some((_, message)) = self.inbox.pop_front() else { return Ok(()) };
        let size = message.len();
        self.inbox_cost -= size + INBOX_ENTRY;
        let message = packet::binary(message).map(Bytes::from);
        let opened = message.as_ref().map_err(Error::clone).and_then(|it| Ok((Packet::open(it)?, it)));
        let ((packet, tag), message) = match opened {
            Ok(opened) => opened,
            Err(damage) => {
                self.fault(damage, cx);
                return Ok(());
            }
        };
        match (packet, &mut self.state) {
            (Packet::Flow(flow), State::Up(connection)) if tag == connection.tag_in => {
                self.last_heard = cx.clock.now;
                connection.handle(flow, message, size)?;
            }
            (Packet::Datagram(payload), State::Up(connection)) if tag == connection.tag_in => {
                if !connection.remote.lite {
                    let bytes = message.slice_ref(payload);
                    cx.events.push_back(HubEvent::Datagram { peer: self.key.clone(), bytes });
                }
            }
            (Packet::Ping { position, ping }, State::Up(connection)) if tag == connection.tag_in => {
                if let Some(position) = position {
                    connection.handle(
                        Flow { position, ack: None, ask: false, segment: None },
                        message,
                        size,
                    )?;
                }
                if let Some(sample) = connection.pings.take(ping, &cx.clock) {
                    cx.events.push_back(HubEvent::Pong { peer: self.key.clone(), sample });
                }
            }
            (Packet::Flow(_) | Packet::Datagram(_) | Packet::Ping { .. }, State::Up(_)) => {
                if self.old_tag != Some(tag) {
                    self.fault(error!(Damaged, "a message fails its checksum"), cx);
                }
            }
            (Packet::Flow(_) | Packet::Datagram(_) | Packet::Ping { .. }, _) => self.handle_stranger(tag, cx),
            _ => self.handle_handshake(packet, cx),
        }
        Ok(())
    }

    fn deliver(&mut self, cx: &mut Context) -> Result<()> {
        let State::Up(connection) = &mut self.state else { return Ok(()) };
        if connection.bulk_is_next() {
            self.incoming.keep_alive(cx.clock.now);
        }
        // A server's messages may gather several edits, or stem from a higher max_edit than a client's.
        let longest = match cx.role {
            Role::Server => cx.limits.max_edit,
            Role::Client => cx.limits.max_edit.max(cx.limits.max_stream),
        };
        let event = match connection.deliver(longest.saturating_add(ENVELOPE))? {
            None => return Ok(()),
            Some(Delivery::StreamRecord(record)) => return self.handle_record(&record, cx),
            Some(Delivery::Message(bytes)) => HubEvent::Message { peer: self.key.clone(), bytes },
            Some(Delivery::Datagram(bytes)) => HubEvent::Datagram { peer: self.key.clone(), bytes },
        };
        ensure!(!connection.remote.lite, Denied, "a lite peer can send only streams");
        cx.events.push_back(event);
        Ok(())
    }

    fn handle_record(&mut self, bytes: &[u8], cx: &mut Context) -> Result<()> {
        let State::Up(connection) = &mut self.state else { return Ok(()) };
        let (id, record) = StreamRecord::decode(bytes)?;
        let answer = match record {
            StreamRecord::Open { header, .. } if header.is_system() && connection.remote.lite => {
                Some(StreamRecord::Outcome(Err(error!(Denied, "a lite peer has no system channels"))))
            }
            StreamRecord::Open { header, resume } => self.incoming.open(id, header, resume, &self.key, cx),
            StreamRecord::Data(data) => self.incoming.data(id, data, &self.key, cx),
            StreamRecord::End { hash } => self.incoming.end(id, hash, &self.key, cx),
            StreamRecord::Cancel => {
                self.incoming.cancel(id, cx);
                None
            }
            StreamRecord::Have { offset } => return self.outgoing.handle_have(id, offset),
            StreamRecord::Outcome(outcome) => {
                self.outgoing.handle_outcome(id, outcome, &self.key, cx);
                None
            }
        };
        if let Some(answer) = answer {
            ensure!(connection.bulk.len() < MAX_UNSENT_ANSWERS, Limit, "the peer asks more than it reads");
            connection.bulk.push(Item::Plain, answer.encode(id));
        }
        Ok(())
    }

    // Sending

    pub fn send(&mut self, item: Item, bytes: Bytes, cx: &mut Context) {
        let State::Up(connection) = &mut self.state else { return };
        if (connection.backlog() + bytes.len()) as u64 > cx.peer_memory().min(isize::MAX as u64) {
            let why = error!(Limit, "unsent messages fill what max_memory and player_share leave");
            self.hang_up(why, false, cx);
        } else if !connection.remote.lite {
            connection.prompt.push(item, bytes);
        }
    }

    pub fn ping(&mut self) {
        if let State::Up(connection) = &mut self.state {
            connection.pings.want();
        }
    }

    pub fn datagram_room(&self, options: &LinkOptions) -> usize {
        let Some(connection) = self.connection().filter(|c| !c.remote.lite && self.refused.is_empty()) else {
            return 0;
        };
        if options.max_unreliable == 0 {
            let sendable = self.pacer.bytes_left(connection.largest).min(connection.credit());
            let is_short = connection.prompt.len() < sendable && !connection.remote_full;
            return if is_short { LANE_DATAGRAM } else { 0 };
        }
        if !self.pacer.allows_datagram(connection.wants_to_send(self.outgoing.has_more())) {
            return 0;
        }
        let size = options.max_unreliable.min(connection.remote.largest.into());
        packet::capacity(size, options.text_safe) - DATAGRAM_OVERHEAD
    }

    pub fn send_datagram(&mut self, payload: Vec<u8>, cx: &mut Context) {
        let room = self.datagram_room(&cx.options);
        let Some(connection) = self.connection().filter(|_| room > 0 && payload.len() <= room) else {
            return;
        };
        if cx.options.max_unreliable == 0 {
            return self.send(Item::Datagram, payload.into(), cx);
        }
        let bytes = Packet::Datagram(&payload).seal(connection.tag_out, cx.options.text_safe);
        let contested = connection.wants_to_send(self.outgoing.has_more());
        self.pacer.spend_datagram(bytes.len(), contested);
        self.datagrams.push_back(bytes);
    }

    /// The next message, and whether it is reliable.
    pub fn poll_transmit(&mut self, cx: &Context) -> Option<(Vec<u8>, bool)> {
        if self.refused_this_tick {
            return None;
        }
        if !self.refused.is_empty() {
            // Its bytes were paid for when it was first offered.
            self.pacer.spend(0);
            return self.refused.pop_front();
        }
        if let Some(ping) = self.poll_ping(cx) {
            return Some(ping);
        }
        if let Some(datagram) = self.datagrams.pop_front() {
            return Some((datagram, false));
        }
        if !self.pacer.has_messages() {
            return None;
        }
        let bytes = self.poll_notice().or_else(|| self.poll_hello(cx)).or_else(|| self.poll_flow(cx))?;
        self.pacer.spend(bytes.len());
        Some((bytes, true))
    }

    /// It does not wait for the rate, since it keeps to a small share of that.
    fn poll_ping(&mut self, cx: &Context) -> Option<(Vec<u8>, bool)> {
        let State::Up(connection) = &mut self.state else { return None };
        let is_reliable = cx.options.max_unreliable == 0;
        let may_send = self.pacer.has_messages() && self.notices.is_empty() && !connection.remote.lite;
        let bytes = may_send.then(|| connection.poll_ping(&cx.clock, is_reliable))??;
        self.pacer.spend(bytes.len());
        Some((bytes, is_reliable))
    }

    fn poll_notice(&mut self) -> Option<Vec<u8>> {
        let notice = self.notices.pop_front()?;
        match &mut self.state {
            State::Up(connection) => connection.charge(notice.len()).then_some(notice),
            _ => Some(notice),
        }
    }

    fn poll_flow(&mut self, cx: &Context) -> Option<Vec<u8>> {
        let State::Up(connection) = &mut self.state else { return None };
        if self.pacer.has_bytes() {
            let size = connection.packet_size(&self.pacer);
            self.outgoing.fill(&mut connection.bulk, size, cx);
        }
        let waiting = connection.bulk.len();
        let packet = connection.poll(&self.pacer);
        if connection.bulk.len() < waiting {
            self.outgoing.keep_alive(cx.clock.now);
        }
        packet
    }

    pub fn unsend(&mut self, bytes: Vec<u8>, reliable: bool) {
        self.refused.push_front((bytes, reliable));
        self.refused_this_tick = true;
    }

    /// Fails every stream and hangs up. Returns as much of the prompt lane as the window takes, whatever the rate, and a goodbye.
    pub fn close(&mut self, cx: &mut Context) -> Vec<Vec<u8>> {
        let refused = self.refused.drain(..).filter(|(_, reliable)| *reliable).map(|(bytes, _)| bytes);
        let mut last: Vec<_> = refused.chain(self.notices.drain(..)).collect();
        if let State::Up(connection) = &mut self.state {
            let unpaced = Pacer::new(&LinkOptions { bytes_per_second: 1e12, ..cx.options });
            while !connection.prompt.is_empty()
                && let Some(packet) = connection.poll(&unpaced)
            {
                last.push(packet);
            }
        }
        self.abort_streams(&error!(Closed, "the session is closed"), cx, |_| true);
        if !matches!(self.state, State::Idle | State::Ended(_)) {
            // A client is gone for good, but a server may come back.
            match cx.role {
                Role::Server => self.hang_up(error!(Disconnected, "the server has closed"), false, cx),
                Role::Client => self.hang_up(error!(Disconnected, "the client has closed"), true, cx),
            }
        }
        last.extend(self.notices.drain(..));
        last
    }
}
