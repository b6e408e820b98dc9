//! Which datagrams to drop unread, when they come faster than they can be read.
//!
//! The longer they have waited, the more are dropped, so the wait stays short at any rate. The choice is by chance, since
//! a sender repeats its order in each tick, and any rule by place would starve the same states every time.

use xxhash_rust::xxh3::xxh3_64;

use super::packet;

/// None is dropped that has waited less than this many seconds, so a burst is read whole.
const PATIENCE: f64 = 0.1;

/// The share that is read then halves in each this many seconds, but at most this many times.
const HALF_LIFE: f64 = 0.025;
const MAX_HALVINGS: u32 = 6;

pub fn is_shed(message: &[u8], waited: f64) -> bool {
    let halvings = (((waited - PATIENCE) / HALF_LIFE + 1.0) as u32).min(MAX_HALVINGS);
    halvings > 0 && packet::is_datagram(message) && xxh3_64(message).trailing_zeros() < halvings
}
