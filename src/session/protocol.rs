//! What a server and a native client say to each other. `docs/wire-sync.md` specifies it.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use flate2::Compression;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Answer, Command, Playback, Profile, RequestId};
use crate::document::Attributions;
use crate::error::{Result, error};
use crate::name::{EntityId, PlayerId};
use crate::net::link::{Channel, Rope};
use crate::net::sync::{BlockLists, Bundle, Forgotten, Inventory, Slot, Subject, Update};
use crate::wire::{self, numbered};

/// Carries an [`Up`] or a [`Down`] that is too long for a message.
pub const BULK: Channel = Channel::System(0);
/// Carries bundles down, and imports up.
pub const TRANSFERS: Channel = Channel::System(1);

/// The host's thread compresses and decodes up to this many bytes at once.
pub const MAX_INLINE: usize = 32 << 10;

/// Anything shorter is not worth compressing.
const MIN_DEFLATED: usize = 256;

/// An update's keys are packed already, so a shorter one gains too little to repay the host's thread.
const MIN_DEFLATED_UPDATE: usize = 4096;

const PLAIN: u8 = 0;
const DEFLATED: u8 = 1;

numbered! {
    /// From a client.
    #[derive(Debug, Serialize, Deserialize)]
    pub enum Up {
        /// Opens a connection, with the random number by which the client knows itself.
        Hello(u64) = 0,
        /// Starts a round of catching up.
        Inventory { round: u64, inventory: Inventory } = 1,
        Blocks { round: u64, lists: BlockLists } = 2,
        /// The bundle with this serial number has been applied.
        Got(u64) = 3,
        Request(Request) = 4,
        Forget(Forgotten) = 5,
        /// The client has heard that its first round is over.
        Joined = 6,
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    /// The client has heard the answer to every edit below this.
    pub first_unanswered: RequestId,
    /// The epoch of each entity that the command names, as the client saw it.
    pub epochs: Vec<(EntityId, u64)>,
    pub command: Command,
}

numbered! {
    /// From the server.
    #[derive(Debug, Serialize, Deserialize)]
    pub enum Down {
        Welcome(Box<Welcome>) = 0,
        /// The client may spawn with these ids too.
        Lease(Range<u64>) = 1,
        /// Whatever follows belongs to this round.
        Round(u64) = 2,
        /// Asks for the blocks of these entities.
        Probe { round: u64, entities: Vec<EntityId> } = 3,
        Update(Update) = 4,
        Gone(EntityId, Attributions) = 5,
        /// Marks the place among the messages of the bundle with this serial number.
        Shipping(u64) = 6,
        Progress { done: u64, total: u64 } = 7,
        /// The round is over.
        Synced = 8,
        /// What the replica's hashes should add up to.
        Check(u64) = 9,
        /// Asks for a new round.
        Resync = 10,
        Settled(RequestId, Result<()>) = 11,
        Answer(RequestId, Result<Answer>) = 12,
        Player(PlayerId, Option<Profile>) = 13,
        /// A player asks this client's player for an entity.
        Asked(EntityId, PlayerId) = 14,
        /// It goes ahead of an entity that the client is about to get.
        Live(Subject, Box<Slot>) = 15,
        Forget(Forgotten) = 16,
        /// Asks the client to save its replica.
        Autosave = 17,
        Playback(Box<Playback>) = 18,
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub scene: u64,
    /// The server may yet recover another scene from its journal.
    pub recoverable: bool,
    pub profile: Profile,
    pub lease: Vec<Range<u64>>,
    pub max_pending: u64,
    pub max_edit: u64,
    /// The seconds since the server's first tick, and what its host's clock said then.
    pub time: f64,
    pub clock_origin: f64,
    pub playback: Option<Playback>,
}

pub fn pack(message: &impl Serialize) -> Bytes {
    wrap(&wire::encode(message))
}

/// For the host's thread: what is long goes as it is.
pub fn pack_quickly(message: &impl Serialize) -> Bytes {
    wrap_quickly(&wire::encode(message))
}

/// As [`pack_quickly`], for a message that is nearly all one value of this size, which is then copied only once.
pub fn pack_with_value(message: &impl Serialize, size: usize) -> Bytes {
    if size <= MAX_INLINE {
        return pack_quickly(message);
    }
    let mut packed = Vec::with_capacity(size + 1024);
    packed.push(PLAIN);
    wire::encode_after(packed, message).into()
}

/// As [`pack`], but in pieces that share their blocks' bytes with the scene, and so with every other peer's bundle.
pub fn pack_without_copying(bundle: &Bundle) -> Vec<Bytes> {
    let blocks = bundle.0.iter().flat_map(|update| update.revision.encoded_blocks());
    [vec![Bytes::from_static(&[PLAIN])], wire::encode_sharing(bundle, blocks)].concat()
}

pub fn pack_update(update: Update) -> Bytes {
    let plain = wire::encode(&Down::Update(update));
    if plain.len() < MIN_DEFLATED_UPDATE { wrap_plainly(&plain) } else { wrap_quickly(&plain) }
}

fn wrap_plainly(plain: &[u8]) -> Bytes {
    [&[PLAIN], plain].concat().into()
}

pub fn wrap_quickly(plain: &[u8]) -> Bytes {
    if plain.len() <= MAX_INLINE { wrap(plain) } else { wrap_plainly(plain) }
}

pub fn wrap(plain: &[u8]) -> Bytes {
    let deflated = (plain.len() >= MIN_DEFLATED).then(|| wire::deflate(plain, Compression::fast()));
    match deflated.filter(|deflated| deflated.len() < plain.len()) {
        Some(deflated) => [&[DEFLATED], &*deflated].concat().into(),
        None => wrap_plainly(plain),
    }
}

/// The most bytes that a message may expand to, and the name of that limit.
pub type Cap = (usize, &'static str);

pub fn unpack<T: DeserializeOwned>(packed: &[u8], cap: Cap) -> Result<T> {
    wire::decode(&unwrap(packed, cap)?)
}

/// For the host's thread: nothing unless the message is sound, and short both packed and expanded.
pub fn unpack_quickly<T: DeserializeOwned>(packed: &Rope, max: usize) -> Option<T> {
    (packed.len() <= max).then(|| unpack(&packed.clone().into_bytes(), (max, "")).ok())?
}

pub fn unwrap<'a>(packed: &'a [u8], (max, limit): Cap) -> Result<Cow<'a, [u8]>> {
    let plain = match packed.split_first() {
        Some((&PLAIN, plain)) => (plain.len() <= max).then_some(plain.into()),
        Some((&DEFLATED, deflated)) => wire::inflate_within(deflated, max)?.map(Cow::Owned),
        _ => return Err(error!(Damaged, "a message is packed in an unknown way")),
    };
    plain.ok_or_else(|| error!(Limit, "a message expands past {limit} ({max} bytes)"))
}

/// Puts a number in front of a stream, where it can be read without touching the rest.
pub fn label(number: u64, parts: impl IntoIterator<Item = Bytes>) -> Rope {
    [Bytes::copy_from_slice(&number.to_le_bytes())].into_iter().chain(parts).collect()
}

pub fn read_label(stream: &Rope) -> Result<u64> {
    let bytes: Vec<u8> = stream.chunks().iter().flatten().take(8).copied().collect();
    bytes.try_into().map(u64::from_le_bytes).map_err(|_| error!(Damaged, "a stream is cut short"))
}

/// What follows the label, in one piece.
pub fn unlabel(stream: Rope) -> Result<(u64, Bytes)> {
    Ok((read_label(&stream)?, stream.into_bytes().slice(8..)))
}
