//! What all the peers of a hub share.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::outgoing::Payload;
use super::packet::Profile;
use super::record::Header;
use super::{HubEvent, LinkOptions, Role, Rope, StreamId};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::name::Name;

/// One tick moves the link's clock by at most this many seconds, or by the previous tick's gap if that was longer.
/// So a hitch in the host times nothing out.
const MAX_JUMP: f64 = 0.25;

/// The link's own time, which neither jumps nor runs backwards.
#[derive(Default)]
pub struct Clock {
    pub now: f64,
    /// How far `now` moved in this tick.
    pub elapsed: f64,
    pub tick: u64,
    host_time: Option<f64>,
    last_gap: f64,
}

impl Clock {
    /// The time that the hub was given in this tick, jumps and all.
    pub fn host_time(&self) -> f64 {
        self.host_time.unwrap_or(0.0)
    }

    pub fn advance(&mut self, host_time: f64, timeout: f64) {
        let gap = self.host_time.map_or(0.0, |before| host_time - before);
        let gap = if gap.is_finite() { gap.max(0.0) } else { 0.0 };
        self.elapsed = gap.min(self.last_gap.max(MAX_JUMP)).min(timeout / 4.0);
        self.now += self.elapsed;
        self.tick += 1;
        self.host_time = Some(host_time);
        if gap > 0.0 {
            self.last_gap = gap;
        }
    }
}

/// A stream on its way to one or more peers.
struct Transfer {
    targets_left: usize,
    failure: Option<Error>,
    relayed: bool,
}

/// What the relayed streams of one client hold until their last target has them.
#[derive(Clone, Copy, Default)]
pub struct RelayLoad {
    pub streams: usize,
    pub bytes: u64,
}

pub struct Context {
    pub options: LinkOptions,
    pub limits: Limits,
    pub role: Role,
    pub profile: Profile,
    pub clock: Clock,
    pub events: VecDeque<HubEvent>,
    /// Finished streams that the hub has yet to pass on to everyone.
    pub to_relay: Vec<(Header, Rope)>,
    /// The bytes in unfinished incoming streams: counted each tick, and raised as more arrive.
    pub incoming_bytes: u64,
    transfers: BTreeMap<StreamId, Transfer>,
    relay_loads: BTreeMap<Option<Name>, RelayLoad>,
    /// Big things to free a little at a time.
    trash: Vec<Rope>,
    random: u64,
}

impl Context {
    pub fn new(options: LinkOptions, limits: Limits, role: Role, seed: u64) -> Self {
        let mut context = Self {
            options,
            limits,
            role,
            profile: Profile::native(0, &options),
            clock: Clock::default(),
            events: VecDeque::new(),
            to_relay: Vec::new(),
            incoming_bytes: 0,
            transfers: BTreeMap::new(),
            relay_loads: BTreeMap::new(),
            trash: Vec::new(),
            random: seed,
        };
        context.profile.instance = context.nonce();
        context
    }

    /// A fresh number that is never 0.
    pub fn nonce(&mut self) -> u32 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (xxhash_rust::xxh3::xxh3_64_with_seed(&[self.role as u8], self.random) as u32).max(1)
    }

    /// The bytes that may be held for one peer, in each direction.
    pub fn peer_memory(&self) -> u64 {
        match self.role {
            Role::Server => self.limits.player_memory(),
            Role::Client => self.limits.max_memory,
        }
    }

    pub fn relay_load(&self, origin: &Option<Name>) -> RelayLoad {
        self.relay_loads.get(origin).copied().unwrap_or_default()
    }

    /// Whether a stream that this end started has yet to end.
    pub fn is_running(&self, stream: StreamId) -> bool {
        self.transfers.get(&stream).is_some_and(|transfer| !transfer.relayed)
    }

    pub fn begin_transfer(&mut self, payload: &Payload, targets: usize) {
        self.transfers
            .insert(payload.id, Transfer { targets_left: targets, failure: None, relayed: payload.relayed });
        if payload.relayed {
            let load = self.relay_loads.entry(payload.header.origin.clone()).or_default();
            load.streams += 1;
            load.bytes += payload.header.total;
        }
    }

    /// Notes how a stream ended for one target. After the last, it reports the whole.
    pub fn end_transfer(&mut self, payload: Arc<Payload>, result: Result<()>) {
        let transfer = self.transfers.get_mut(&payload.id).expect("a queued stream has a transfer");
        transfer.targets_left -= 1;
        transfer.failure = transfer.failure.take().or(result.err());
        if transfer.targets_left > 0 {
            return;
        }
        let Header { origin, total, .. } = &payload.header;
        let result = transfer.failure.take().map_or(Ok(*total), Err);
        self.transfers.remove(&payload.id);
        if payload.relayed {
            let load = self.relay_loads.get_mut(origin).expect("a relayed stream is counted");
            load.streams -= 1;
            load.bytes -= total;
            if load.streams == 0 {
                self.relay_loads.remove(origin);
            }
        } else {
            self.events.push_back(HubEvent::Sent { stream: payload.id, result });
        }
        if let Some(payload) = Arc::into_inner(payload) {
            self.discard(payload.data);
        }
    }

    pub fn discard(&mut self, rope: Rope) {
        if rope.chunks().len() > 1 {
            self.trash.push(rope);
        }
    }

    /// Frees one chunk, if any is waiting.
    pub fn free_one_chunk(&mut self) -> bool {
        let Some(rope) = self.trash.last_mut() else { return false };
        if rope.pop().is_none() {
            self.trash.pop();
        }
        true
    }
}

/// Limits how often one stream reports its progress.
pub struct ProgressThrottle {
    reported: Option<u64>,
    tick: u64,
}

impl ProgressThrottle {
    pub fn new(clock: &Clock) -> Self {
        Self { reported: None, tick: clock.tick.wrapping_sub(1) }
    }

    /// Whether to report `done` now: it has changed, and the last report is at least `ticks` old.
    pub fn is_due(&mut self, done: u64, clock: &Clock, ticks: u64) -> bool {
        let due = self.reported != Some(done) && clock.tick.wrapping_sub(self.tick) >= ticks;
        if due {
            *self = Self { reported: Some(done), tick: clock.tick };
        }
        due
    }
}
