//! The datagrams that have been sent and not acknowledged, and when to give up on them.

use std::collections::VecDeque;

use super::datagram::{ACK_SPAN, Ack};

/// The seconds that the first datagrams wait for their acknowledgement.
const FIRST_TIMEOUT: f64 = 0.4;
/// Later ones wait for one and a half round trips, and this long for the two ends' ticks.
const TIMEOUT_MARGIN: f64 = 0.06;

/// An overdue datagram may yet be acknowledged, which is how a longer round trip is found out. It is remembered for this
/// many seconds, while all that is remembered stays within this size.
const MAX_AGE: f64 = 10.0;
const MAX_SIZE: usize = 4 << 20;

struct Flight<T> {
    sent_at: f64,
    size: usize,
    /// `None` once it is acknowledged.
    cargo: Option<T>,
}

/// `T` is what a datagram carried.
pub struct Flights<T> {
    /// By their numbers, which have no gaps.
    queue: VecDeque<Flight<T>>,
    first_seq: u64,
    /// How many at the front have been reported as overdue, or were acknowledged in time.
    passed: usize,
    size: usize,
    latest_ack: u64,
    round_trip: Option<f64>,
    /// Acknowledged, and yet to be dealt with.
    arrived: VecDeque<(u64, T)>,
}

impl<T> Default for Flights<T> {
    fn default() -> Self {
        let (queue, passed, size, latest_ack, round_trip, arrived) = Default::default();
        Self { queue, first_seq: 1, passed, size, latest_ack, round_trip, arrived }
    }
}

impl<T> Flights<T> {
    pub fn next_seq(&self) -> u64 {
        self.first_seq + self.queue.len() as u64
    }

    /// How many still need attention.
    pub fn len(&self) -> usize {
        self.queue.len() - self.passed + self.arrived.len()
    }

    /// `size` is what the cargo has allocated. One that is sent reliably is as good as acknowledged.
    pub fn push(&mut self, cargo: T, size: usize, now: f64, is_reliable: bool) {
        if is_reliable {
            self.arrived.push_back((self.first_seq, cargo));
            self.first_seq += 1;
        } else {
            let size = size + size_of::<Flight<T>>();
            self.queue.push_back(Flight { sent_at: now, size, cargo: Some(cargo) });
            self.size += size;
        }
    }

    /// Uses up a number, which no datagram will have.
    pub fn skip(&mut self, now: f64, is_reliable: bool) {
        if is_reliable {
            self.first_seq += 1;
        } else {
            self.queue.push_back(Flight { sent_at: now, size: 0, cargo: None });
        }
    }

    pub fn acknowledge(&mut self, ack: Ack, now: f64) {
        for seq in ack.seqs() {
            let place = seq.checked_sub(self.first_seq).and_then(|place| usize::try_from(place).ok());
            let Some(flight) = place.and_then(|place| self.queue.get_mut(place)) else { continue };
            let Some(cargo) = flight.cargo.take() else { continue };
            self.size -= std::mem::take(&mut flight.size);
            self.arrived.push_back((seq, cargo));
            self.latest_ack = self.latest_ack.max(seq);
            if seq == ack.latest {
                let trip = now - flight.sent_at;
                self.round_trip = Some(self.round_trip.map_or(trip, |mean| mean + (trip - mean) / 8.0));
            }
        }
    }

    pub fn next_arrived(&mut self) -> Option<(u64, T)> {
        self.arrived.pop_front()
    }

    /// The next that has waited too long. Each is given once.
    pub fn next_overdue(&mut self, now: f64) -> Option<(u64, &T)> {
        self.forget_hopeless(now);
        let timeout = self.round_trip.map_or(FIRST_TIMEOUT, |trip| 1.5 * trip + TIMEOUT_MARGIN);
        while self.queue.get(self.passed).is_some_and(|flight| flight.cargo.is_none()) {
            self.passed += 1;
        }
        let flight = self.queue.get(self.passed).filter(|flight| now - flight.sent_at >= timeout)?;
        self.passed += 1;
        Some((self.first_seq + self.passed as u64 - 1, flight.cargo.as_ref()?))
    }

    /// Frees at most one cargo.
    fn forget_hopeless(&mut self, now: f64) {
        while self.passed > 0 {
            let is_hopeless = self.size > MAX_SIZE || self.first_seq + ACK_SPAN < self.latest_ack;
            let may_go = |it: &mut Flight<T>| it.cargo.is_none() || is_hopeless || now - it.sent_at > MAX_AGE;
            let Some(flight) = self.queue.pop_front_if(may_go) else { return };
            (self.first_seq, self.passed, self.size) =
                (self.first_seq + 1, self.passed - 1, self.size - flight.size);
            if flight.cargo.is_some() {
                return;
            }
        }
    }
}
