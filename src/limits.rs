//! Every limit on what a session holds or accepts.

use bytes::Bytes;

use crate::error::{Result, ensure, error};
use crate::setting::options;
use crate::system_memory;

const MIB: usize = 1 << 20;

/// No setting of `max_depth` goes past this, so recursion over a value cannot exhaust a stack.
pub const DEPTH_CEILING: usize = 128;

/// No setting of `max_value` goes past this.
pub const VALUE_CEILING: usize = 64 * MIB;

/// `max_edit` bounds every message, and the session's own need this much.
const MIN_EDIT: usize = 64 << 10;

/// The bounds of the default `max_memory`.
const MIN_DEFAULT_MEMORY: u64 = 16 << 20;
const MAX_DEFAULT_MEMORY: u64 = if cfg!(target_pointer_width = "32") { 512 << 20 } else { 4 << 30 };

options! {
    /// The limits of one session. A refusal quotes the field's name, which is also the option's.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[non_exhaustive]
    pub struct Limits {
        /// How deeply tables may nest in one value.
        max_depth: usize = 32 => Fixed,
        /// The bytes in one value.
        max_value: usize = MIB => Fixed,
        /// The bytes in one stream.
        max_stream: usize = 256 * MIB => Fixed,
        /// The bytes in one edit sent by a client, or in one live state.
        max_edit: usize = 16 * MIB => Fixed,
        /// The entities in the scene.
        max_entities: usize = 100_000 => Adjustable,
        /// The tracks on one entity.
        max_tracks: usize = 1024 => Fixed,
        /// The players present at once.
        max_players: usize = 256 => ServerAdjustable,
        /// One player's requests that have no answer yet.
        max_pending: usize = 16_384 => Adjustable,
        /// The requests that one remote player has served each second. The rest wait.
        requests_per_second: usize = 5000 => ServerAdjustable,
        /// The bytes that the session may hold. The default is lower where the process has little memory.
        max_memory: u64 = MAX_DEFAULT_MEMORY => Adjustable,
        /// The part of `max_memory` that one player's entities and history may fill, from 0 to 1.
        player_share: f64 = 0.5 => ServerAdjustable,
        /// The edits that one player can undo.
        undo_steps: usize = 256 => ServerAdjustable,
        /// The bytes that one player's history may hold. The newest edit is kept whatever its size.
        undo_memory: u64 = 64 << 20 => ServerAdjustable,
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_memory: default_memory(system_memory::available()), ..Self::DEFAULT }
    }
}

impl Limits {
    /// The defaults, but with room for a value from any session. This does not measure the process.
    pub(crate) fn for_any_value() -> Self {
        Self { max_depth: DEPTH_CEILING, max_value: VALUE_CEILING, ..Self::DEFAULT }
    }

    /// Refuses settings that cannot work.
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(self.max_depth <= DEPTH_CEILING, Misuse, "max_depth must be at most {DEPTH_CEILING}");
        ensure!(self.max_value <= VALUE_CEILING, Misuse, "max_value must be at most {VALUE_CEILING}");
        ensure!(self.max_edit >= MIN_EDIT, Misuse, "max_edit must be at least {MIN_EDIT}");
        ensure!(self.requests_per_second > 0, Misuse, "requests_per_second must be above 0");
        let share = self.player_share;
        ensure!(share > 0.0 && share <= 1.0, Misuse, "player_share must be above 0 and at most 1");
        Ok(())
    }

    /// Refuses a stream or an import that is too long.
    pub fn check_stream(&self, len: usize) -> Result<()> {
        let max_stream = self.max_stream;
        ensure!(len <= max_stream, Limit, "{len} bytes is over max_stream ({max_stream})");
        Ok(())
    }

    /// Refuses a stored scene that has too many entities.
    pub fn check_entities(&self, count: usize) -> Result<()> {
        let max = self.max_entities;
        ensure!(count <= max, Limit, "{count} entities are more than max_entities ({max})");
        Ok(())
    }

    /// Refuses a pose that no entity could hold.
    pub fn check_pose(&self, tracks: usize) -> Result<()> {
        let max_tracks = self.max_tracks;
        ensure!(tracks <= max_tracks, Limit, "the pose has more than max_tracks ({max_tracks}) tracks");
        Ok(())
    }

    /// Copies the bytes of a stream or an import from the host. A 32-bit process may have no room for them.
    pub fn copy_stream(&self, data: &[u8]) -> Result<Bytes> {
        let (len, mut copy) = (data.len(), Vec::new());
        self.check_stream(len)?;
        copy.try_reserve_exact(len).map_err(|_| error!(Limit, "there is no memory for {len} bytes"))?;
        copy.extend_from_slice(data);
        Ok(copy.into())
    }

    /// The bytes that one player may hold.
    pub(crate) fn player_memory(&self) -> u64 {
        (self.max_memory as f64 * self.player_share) as u64
    }
}

/// An eighth of what is available. The rest is for the host, and for what `max_memory` does not count: the copies
/// that a long edit, a load or a save works on, the index of each shape, and the threads' stacks and arenas.
///
/// What is available depends on what the host has loaded. Rounding gives like processes the same figure, so a scene
/// which fills one still fits the next.
fn default_memory(available: Option<u64>) -> u64 {
    const STEP: u64 = 4 << 20;
    (available.unwrap_or(u64::MAX) / 8 / STEP * STEP).clamp(MIN_DEFAULT_MEMORY, MAX_DEFAULT_MEMORY)
}

/// The memory left to a piece of work, such as decoding a file. Spend before allocating.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    left: u64,
}

impl Allowance {
    pub fn new(bytes: u64) -> Self {
        Self { left: bytes }
    }

    pub fn left(self) -> u64 {
        self.left
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        ensure!(bytes <= self.left, Limit, "this needs more memory than max_memory and player_share leave");
        self.left -= bytes;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_memory_follows_what_is_available_within_bounds() {
        let defaults = [Some(0), Some(1 << 30), Some(1 << 40), None].map(default_memory);
        assert_eq!(defaults, [16 << 20, 128 << 20, MAX_DEFAULT_MEMORY, MAX_DEFAULT_MEMORY]);
        assert_eq!(default_memory(Some(1000 << 20)), default_memory(Some(1001 << 20)));
    }
}
