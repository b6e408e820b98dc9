//! The one door to serde, bincode and deflate. `docs/formats.md` specifies the bytes.

use std::io::{Read, Write};

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use flate2::Compression;
use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure, error};

/// Nothing that is decoded in one piece is larger.
const MAX_BYTES: usize = 1 << 30;

const CONFIG: Configuration<LittleEndian, Varint, Limit<MAX_BYTES>> =
    bincode::config::standard().with_limit();

pub fn encode(item: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(item, CONFIG).expect("our types have known lengths and a Vec has room")
}

/// Decodes an item that fills `bytes` exactly.
///
/// Bincode allocates for an owned string or byte buffer on the word of its length prefix. Types that
/// come from outside therefore borrow theirs, or use [`text`] and [`blob`].
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let (item, used) =
        bincode::serde::borrow_decode_from_slice(bytes, CONFIG).map_err(|e| error!(Damaged, "{e}"))?;
    ensure!(used == bytes.len(), Damaged, "{} stray bytes follow the data", bytes.len() - used);
    Ok(item)
}

/// For `#[serde(deserialize_with)]`: a string, allocated only once its bytes are known to be there.
pub fn text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    <&str>::deserialize(deserializer).map(str::to_owned)
}

/// For `#[serde(deserialize_with)]`: a byte buffer, allocated only once its bytes are known to be there.
pub fn blob<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bytes::Bytes, D::Error> {
    <&[u8]>::deserialize(deserializer).map(bytes::Bytes::copy_from_slice)
}

/// Compresses to a raw deflate stream.
pub fn deflate(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a Vec has room")
}

/// Expands a raw deflate stream, giving up once it passes `max` bytes.
pub fn inflate(bytes: &[u8], max: usize) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    flate2::bufread::DeflateDecoder::new(bytes)
        .take(max as u64 + 1)
        .read_to_end(&mut plain)
        .map_err(|e| error!(Damaged, "{e}"))?;
    ensure!(plain.len() <= max, Damaged, "compressed data expands past {max} bytes");
    Ok(plain)
}
