//! Pings and their answers, by which a client reads the server's clock.
//!
//! They go ahead of both lanes, so that nothing of ours delays them, and over the unreliable channel if there is one.

use std::collections::VecDeque;

use super::LinkOptions;
use super::context::Clock;
use crate::net::clock::Sample;

/// Pings may take this part of a peer's bytes and of its messages, and save up for this many.
const SHARE: f64 = 0.125;
const BURST: f64 = 4.0;
/// The size of the longest, as text.
pub const MAX_PING: usize = 28;

/// A client waits for this many answers, and a server holds this many.
const MAX_AWAITED: usize = 64;
const MAX_OWED: usize = 8;

/// The unit of [`Answer::held`], in seconds.
const HELD_UNIT: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ping {
    pub number: u16,
    /// From a server.
    pub answer: Option<Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    /// The server's time halfway between the ping's arrival and the answer's leaving.
    pub time: f64,
    /// How long the answer waited after the ping was read.
    pub held: u16,
}

/// One connection's pings.
#[derive(Default)]
pub struct Pings {
    allowance: f64,
    last_number: u16,
    is_wanted: bool,
    /// On a client, with when each was sent.
    awaited: VecDeque<(u16, f64)>,
    /// On a server, with when each was read, and when it is likely to have arrived.
    owed: VecDeque<(u16, f64, f64)>,
}

impl Pings {
    pub fn begin_tick(&mut self, options: &LinkOptions, elapsed: f64) {
        let room =
            (options.bytes_per_second * elapsed / MAX_PING as f64).min(options.messages_per_tick as f64);
        self.allowance = (self.allowance + SHARE * room).min(BURST);
    }

    pub fn want(&mut self) {
        self.is_wanted = true;
    }

    /// The next ping or answer to send.
    pub fn poll(&mut self, clock: &Clock) -> Option<Ping> {
        if self.allowance < 1.0 {
            return None;
        }
        let now = clock.host_time();
        let ping = if let Some((number, read, arrived)) = self.owed.pop_front() {
            let held = ((now - read) / HELD_UNIT).round() as u16;
            Ping { number, answer: Some(Answer { time: arrived.midpoint(now), held }) }
        } else {
            std::mem::take(&mut self.is_wanted).then_some(())?;
            self.last_number = self.last_number.wrapping_add(1);
            if self.awaited.len() == MAX_AWAITED {
                self.awaited.pop_front();
            }
            self.awaited.push_back((self.last_number, now));
            Ping { number: self.last_number, answer: None }
        };
        self.allowance -= 1.0;
        Some(ping)
    }

    /// Gives a reading of the other end's clock, if this answers one of ours.
    pub fn take(&mut self, Ping { number, answer }: Ping, clock: &Clock) -> Option<Sample> {
        // A message is read in the first tick after it arrives, so on average it has waited for half of one.
        let (now, waited) = (clock.host_time(), clock.elapsed / 2.0);
        let Some(Answer { time, held }) = answer else {
            if self.owed.len() < MAX_OWED {
                self.owed.push_back((number, now, now - waited));
            }
            return None;
        };
        let (_, sent) = self.awaited.remove(self.awaited.iter().position(|&(it, _)| it == number)?)?;
        let round_trip = (now - sent - f64::from(held) * HELD_UNIT).max(0.0);
        Sample::new(time, sent.midpoint(now - waited), round_trip)
    }
}
