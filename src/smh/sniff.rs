//! Tells a file's encoding, and what a file is when it is not an animation.

use std::borrow::Cow;

use encoding_rs::{UTF_16BE, UTF_16LE};

use crate::error::{Error, Result, error};
use crate::limits::Allowance;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The text with ASCII in single bytes and no byte order mark. Only UTF-16 and UTF-32 are copied.
pub fn narrow<'a>(bytes: &'a [u8], memory: &mut Allowance) -> Result<Cow<'a, [u8]>> {
    let decode: fn(&[u8]) -> String = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [1..=0x7f, 0, 0, 0, 1..=0x7f, 0, 0, 0, ..] => {
            |bytes| from_utf_32(bytes, u32::from_le_bytes)
        }
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=0x7f, 0, 0, 0, 1..=0x7f, ..] => {
            |bytes| from_utf_32(bytes, u32::from_be_bytes)
        }
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => |bytes| UTF_16LE.decode(bytes).0.into_owned(),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => |bytes| UTF_16BE.decode(bytes).0.into_owned(),
        _ => return Ok(Cow::Borrowed(without_marks(bytes))),
    };
    memory.spend(bytes.len() as u64 * 3 / 2)?;
    let mut text = decode(bytes).into_bytes();
    text.drain(..text.len() - without_marks(&text).len());
    Ok(Cow::Owned(text))
}

fn from_utf_32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> String {
    let units = bytes.as_chunks().0.iter();
    units.map(|&bytes| char::from_u32(unit(bytes)).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// A file that has been through two editors can have two marks.
fn without_marks(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = text.strip_prefix(BOM) {
        text = rest;
    }
    text
}

/// What a file is, if its first bytes show that it is not JSON text at all.
pub fn foreign(text: &[u8]) -> Option<&'static str> {
    let head = &text[..text.len().min(64)];
    Some(match text {
        [0x1f, 0x8b, ..] => "a gzip archive; unpack it first",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "an xz archive; unpack it first",
        [0x5d, 0, 0, ..] => "LZMA data, as util.Compress makes; unpack it first",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "a Zstandard archive; unpack it first",
        [b'P', b'K', 3, 4, ..] => "a zip archive; unpack it first",
        [b'7', b'z', 0xbc, 0xaf, ..] => "a 7z archive; unpack it first",
        [b'R', b'a', b'r', b'!', ..] => "a RAR archive; unpack it first",
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => "a bzip2 archive; unpack it first",
        [b'A', b'D', b'2', b'F', ..] => "an Advanced Duplicator 2 dupe",
        [b'{', b'\\', b'r', b't', b'f', ..] => "a rich text document; save it as plain text",
        _ if text.trim_ascii().is_empty() => "an empty file",
        _ if text.iter().all(|&byte| byte == 0) => "a file of zero bytes, as a power cut can leave",
        _ if head.trim_ascii_start().starts_with(b"{") => return None,
        _ if head.trim_ascii_start().starts_with(b"<") => "an HTML or XML document",
        _ if head.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x1f)) => "a binary file",
        _ => return None,
    })
}

/// What a JSON object with no `Entities` is, from the keys that it does have.
pub fn by_keys(has: impl Fn(&str) -> bool) -> &'static str {
    if has("Clips") || has("PlaybackRate") {
        "an SMH audio sequence"
    } else if has("TimelineMods") || has("Timelines") {
        "an SMH timeline preset"
    } else if has("Frames") {
        "one entity's record, as a dupe holds; put it in {\"Entities\":[...]}"
    } else {
        "JSON of some other kind, with no \"Entities\""
    }
}

pub fn not_an_animation(what: &str) -> Error {
    error!(Format, "not an animation: this is {what}")
}
