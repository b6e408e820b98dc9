//! What an entity knows of its tracks without reading them.

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::{Settings, Track, is_channel_track};
use crate::name::Name;

/// The size of a track with no keys.
const TRACK_SIZE: u64 = 256;

/// Sums over the tracks that are not blank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
// The alignment of a `u128` would pad every entity.
#[repr(Rust, packed(8))]
pub(super) struct Totals {
    pub keys: u64,
    pub size: u64,
    /// A hash of the tracks' names, settings and keys.
    pub content: u128,
    /// A hash of who made each key.
    pub authors: u64,
    /// How many are per-joint by their own settings.
    pub per_joint_tracks: u32,
    pub channel_tracks: u32,
}

/// All of a track that goes into [`Totals`], but for its name.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Share {
    content: u128,
    authors: u64,
    keys: u64,
    size: u64,
    settings: Settings,
}

impl Share {
    #[inline]
    pub fn of(track: &Track) -> Self {
        let keys = track.keys.summary();
        let (content, authors) = (keys.content, keys.authors);
        Self { content, authors, keys: keys.count, size: keys.size, settings: track.settings() }
    }

    fn is_blank(&self) -> bool {
        self.keys == 0 && self.settings == Settings::default()
    }

    /// What ties its hashes to the track.
    fn label(&self, name: &Name) -> u128 {
        xxh3_128_with_seed(name.as_bytes(), u32::from(self.settings).into())
    }
}

impl Totals {
    /// Takes note of a change to a track.
    #[inline(always)]
    pub fn replace(&mut self, name: &Name, old: &Share, new: &Share) {
        if old == new {
            return;
        }
        let label = old.label(name);
        self.count(old, label, -1);
        self.count(new, if new.settings == old.settings { label } else { new.label(name) }, 1);
        if old.is_blank() != new.is_blank() && is_channel_track(name) {
            self.channel_tracks =
                self.channel_tracks.wrapping_add_signed(if new.is_blank() { -1 } else { 1 });
        }
    }

    /// Adds a track if `sign` is 1, and takes it out if that is -1.
    #[inline(always)]
    fn count(&mut self, share: &Share, label: u128, sign: i8) {
        if share.is_blank() {
            return;
        }
        let add = |sum: u64, term: u64| sum.wrapping_add(term.wrapping_mul(sign as u64));
        self.keys = add(self.keys, share.keys);
        self.size = add(self.size, share.size + TRACK_SIZE);
        self.authors = add(self.authors, share.authors.wrapping_mul(label as u64 | 1));
        self.content = self.content.wrapping_add(hash_all([label, share.content]).wrapping_mul(sign as u128));
        if share.settings.per_joint {
            self.per_joint_tracks = self.per_joint_tracks.wrapping_add_signed(sign.into());
        }
    }
}

#[inline]
pub(super) fn hash_all<const N: usize>(hashes: [u128; N]) -> u128 {
    xxh3_128(bytemuck::cast_slice(&hashes))
}
