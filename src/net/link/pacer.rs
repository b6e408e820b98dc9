//! The byte rate and the message cap of one peer.

use super::LinkOptions;

/// A packet holds about this many seconds of the rate, which is the longest that an edit waits for bulk.
const PACKET_SECONDS: f64 = 0.04;
/// At a very low rate, packets still hold this much, so that headers do not take all of it.
const SMALLEST_PACKET: f64 = 512.0;
/// An idle peer saves up this many seconds of the rate, or one tick's worth if that is more.
const BURST_SECONDS: f64 = 0.05;

/// A packet may go whenever the balance is positive, and leaves a debt, so no rate is lost to rounding.
pub struct Pacer {
    rate: f64,
    balance: f64,
    messages: usize,
    /// The halves of the rate and of the cap that datagrams may take while reliable packets wait.
    datagram_balance: f64,
    datagram_messages: usize,
}

impl Pacer {
    pub fn new(options: &LinkOptions) -> Self {
        let burst = options.bytes_per_second * BURST_SECONDS;
        Self {
            rate: options.bytes_per_second,
            balance: burst,
            messages: options.messages_per_tick,
            datagram_balance: burst / 2.0,
            datagram_messages: options.messages_per_tick / 2,
        }
    }

    pub fn begin_tick(&mut self, options: &LinkOptions, elapsed: f64, tick: u64) {
        if options.bytes_per_second < self.rate {
            // A debt that was a moment's at the old rate must not take long to repay at the new.
            let scale = options.bytes_per_second / self.rate;
            (self.balance, self.datagram_balance) = (self.balance * scale, self.datagram_balance * scale);
        }
        self.rate = options.bytes_per_second;
        let (earned, burst) = (self.rate * elapsed, self.rate * elapsed.max(BURST_SECONDS));
        self.balance = (self.balance + earned).min(burst);
        self.datagram_balance = (self.datagram_balance + earned / 2.0).min(burst / 2.0);
        self.messages = options.messages_per_tick;
        // An odd message goes to each side in turn.
        self.datagram_messages = (self.messages + (tick % 2) as usize) / 2;
    }

    pub fn has_messages(&self) -> bool {
        self.messages > 0
    }

    pub fn has_bytes(&self) -> bool {
        self.balance > 0.0
    }

    /// About how many bytes this tick can still send, in messages of at most `largest`.
    pub fn bytes_left(&self, largest: usize) -> usize {
        (self.balance.ceil() as usize).min(self.messages.saturating_mul(largest))
    }

    /// The size that a packet should keep to now.
    pub fn packet_size(&self) -> usize {
        (self.rate * PACKET_SECONDS).max(SMALLEST_PACKET).max(self.balance) as usize
    }

    pub fn spend(&mut self, bytes: usize) {
        self.balance -= bytes as f64;
        self.messages = self.messages.saturating_sub(1);
    }

    /// `contested` says that reliable packets are waiting too.
    pub fn allows_datagram(&self, contested: bool) -> bool {
        let within_share = self.datagram_balance > 0.0 && self.datagram_messages > 0;
        self.has_messages() && self.has_bytes() && (within_share || !contested)
    }

    pub fn spend_datagram(&mut self, bytes: usize, contested: bool) {
        self.spend(bytes);
        if contested {
            self.datagram_balance -= bytes as f64;
            self.datagram_messages = self.datagram_messages.saturating_sub(1);
        }
    }
}
