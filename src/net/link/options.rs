//! What a host says about its channel, and about one stream.

use crate::error::{Result, ensure};
use crate::setting::options;

/// The smallest cap on a message that the link works with.
pub(super) const MIN_MESSAGE: usize = 64;
/// No message is longer, whatever the host's cap, which bounds the work of one step.
pub(super) const MAX_MESSAGE: usize = 65_535;
pub(super) const MIN_WINDOW: usize = 256;
/// Positions wrap at 2^32, so what is in flight must stay well below half of that.
pub(super) const MAX_WINDOW: usize = 1 << 28;

options! {
    /// These govern what this end sends. The other end may have different ones.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct LinkOptions {
        /// The bytes in one reliable message.
        max_message: usize = 16_384 => Fixed,
        /// The rate to each peer, headers included.
        bytes_per_second: f64 = 48_000.0 => Adjustable,
        /// The reliable bytes that may be on their way to one peer. The smaller of the two ends' counts.
        window: usize = 65_536 => Fixed,
        /// Whether every byte sent must be printable ASCII.
        text_safe: bool = false => Fixed,
        /// The messages to one peer in one tick.
        messages_per_tick: usize = 256 => Fixed,
        /// The bytes in one unreliable message, or 0 if the host has no such channel.
        max_unreliable: usize = 0 => Fixed,
        /// The seconds of silence that end a connection.
        timeout: f64 = 30.0 => Fixed,
        /// On a server: whether a client may send a stream to every peer.
        relay: bool = false => ServerFixed,
    }
}

impl LinkOptions {
    /// Refuses settings that cannot work.
    pub fn validate(&self) -> Result<()> {
        ensure!(self.max_message >= MIN_MESSAGE, Misuse, "max_message must be at least {MIN_MESSAGE}");
        ensure!(self.bytes_per_second > 0.0, Misuse, "bytes_per_second must be above 0");
        ensure!(self.window >= MIN_WINDOW, Misuse, "window must be at least {MIN_WINDOW}");
        ensure!(self.messages_per_tick > 0, Misuse, "messages_per_tick must be above 0");
        let unreliable_fits = self.max_unreliable == 0 || self.max_unreliable >= MIN_MESSAGE;
        ensure!(unreliable_fits, Misuse, "max_unreliable must be 0 or at least {MIN_MESSAGE}");
        ensure!(self.timeout > 0.0, Misuse, "timeout must be above 0");
        Ok(())
    }

    /// These options with "no limit" turned into numbers that arithmetic is safe with.
    pub(super) fn clamped(self) -> Self {
        Self {
            max_message: self.max_message.min(MAX_MESSAGE),
            bytes_per_second: self.bytes_per_second.min(1e12),
            window: self.window.min(MAX_WINDOW),
            messages_per_tick: self.messages_per_tick.min(1 << 24),
            max_unreliable: self.max_unreliable.min(MAX_MESSAGE),
            ..self
        }
    }
}

/// How one stream travels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StreamOptions {
    /// The seconds it may wait with nothing moving. By default, twice the link's `timeout`.
    pub timeout: Option<f64>,
    /// Whether the receiver gets it piece by piece instead of whole.
    pub pieces: bool,
    /// On a client: whether the server passes it on to every peer, the sender included.
    pub to_all: bool,
}
