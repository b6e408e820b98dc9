//! Encoding with serde and bincode, deflate, and varints. `docs/journal-format.md` specifies the bytes.

use std::io::{self, Read, Write};

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use bytes::Bytes;
use flate2::Compression;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure, error};
use crate::heap::Buffer;

/// Nothing that is decoded in one piece is larger.
const MAX_BYTES: usize = 1 << 30;

const CONFIG: Configuration<LittleEndian, Varint, Limit<MAX_BYTES>> =
    bincode::config::standard().with_limit();

/// Declares an enum that reaches a file or the wire, with the permanent number of each variant.
///
/// Serde writes a variant's position, so this refuses to compile unless each number is that position.
macro_rules! numbered {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $(($($tuple:tt)*))? $({$($fields:tt)*})? = $number:literal,)*
    }) => {
        $(#[$meta])*
        $vis enum $name { $($(#[$doc])* $variant $(($($tuple)*))? $({$($fields)*})?,)* }

        const _: () = {
            enum Position { $($variant,)* }
            $(assert!(Position::$variant as u32 == $number, concat!(stringify!($variant), " is out of order"));)*
        };
    };
}

pub(crate) use numbered;

pub fn encode(item: &impl Serialize) -> Vec<u8> {
    encode_after(Vec::new(), item)
}

/// As [`encode`], after the bytes of `start`.
pub fn encode_after(start: Vec<u8>, item: &impl Serialize) -> Vec<u8> {
    let mut out = Buffer(start);
    encode_into(&mut out, item);
    out.0
}

/// As [`encode`], in pieces. Those of `shared` that the item holds become pieces as they are, unless they are short.
pub fn encode_sharing<'a>(item: &impl Serialize, shared: impl Iterator<Item = &'a Bytes>) -> Vec<Bytes> {
    /// A piece of its own would take about as much memory as a copy of a shorter one.
    const MIN_SHARED: usize = 128;

    let shared =
        shared.filter(|it| it.len() >= MIN_SHARED).map(|it| (std::ptr::from_ref(&**it), it)).collect();
    let mut writer = SharingWriter { shared, copied: Buffer::default(), gaps: Vec::new() };
    encode_into(&mut writer, item);
    let (copied, mut start) = (Bytes::from(writer.copied.0), 0);
    let mut pieces = Vec::with_capacity(2 * writer.gaps.len() + 1);
    for (at, shared) in writer.gaps {
        pieces.extend([copied.slice(std::mem::replace(&mut start, at)..at), shared.clone()]);
    }
    pieces.push(copied.slice(start..));
    pieces
}

/// Copies all that it is given, except the buffers that it knows by their addresses.
struct SharingWriter<'a> {
    shared: HashMap<*const [u8], &'a Bytes>,
    copied: Buffer,
    /// Where in the copy each of those buffers belongs.
    gaps: Vec<(usize, &'a Bytes)>,
}

impl Write for SharingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.shared.get(&std::ptr::from_ref(bytes)) {
            Some(shared) => self.gaps.push((self.copied.0.len(), shared)),
            None => self.copied.put(bytes),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn encode_into(memory: &mut impl Write, item: &impl Serialize) {
    bincode::serde::encode_into_std_write(item, memory, CONFIG)
        .expect("our types have known lengths and a Vec has room");
}

/// Decodes an item that fills `bytes` exactly.
///
/// Bincode allocates for an owned string or byte buffer by its length prefix, before the bytes are known to be there. Types that
/// come from outside therefore borrow theirs, or use [`text`] and [`blob`].
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let (item, used) =
        bincode::serde::borrow_decode_from_slice(bytes, CONFIG).map_err(|e| error!(Damaged, "{e}"))?;
    ensure!(used == bytes.len(), Damaged, "{} stray bytes follow the data", bytes.len() - used);
    Ok(item)
}

/// Decodes the item that `bytes` start with.
pub fn decode_start<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    Ok(bincode::serde::borrow_decode_from_slice(bytes, CONFIG).map_err(|e| error!(Damaged, "{e}"))?.0)
}

/// For `#[serde(deserialize_with)]`: a string, allocated only once its bytes are known to be there.
pub fn text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    <&str>::deserialize(deserializer).map(str::to_owned)
}

/// For `#[serde(deserialize_with)]`: a byte buffer, allocated only once its bytes are known to be there.
pub fn blob<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
    <&[u8]>::deserialize(deserializer).map(Bytes::copy_from_slice)
}

/// An optional field of version 1 of a format, with one that version 2 added. Without the second, the bytes are those
/// of the first alone.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "ExtendedForm<T, E>")]
pub(crate) struct Extended<T, E>(pub Option<T>, pub Option<E>);

#[derive(Serialize, Deserialize)]
enum ExtendedForm<T, E> {
    Neither,
    Original(T),
    Added(Option<T>, E),
}

impl<T: Serialize, E: Serialize> Serialize for Extended<T, E> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let form = match self {
            Self(None, None) => ExtendedForm::Neither,
            Self(Some(original), None) => ExtendedForm::Original(original),
            Self(original, Some(added)) => ExtendedForm::Added(original.as_ref(), added),
        };
        form.serialize(serializer)
    }
}

impl<T, E> From<ExtendedForm<T, E>> for Extended<T, E> {
    fn from(form: ExtendedForm<T, E>) -> Self {
        match form {
            ExtendedForm::Neither => Self(None, None),
            ExtendedForm::Original(original) => Self(Some(original), None),
            ExtendedForm::Added(original, added) => Self(original, Some(added)),
        }
    }
}

/// Compresses to a raw deflate stream.
pub fn deflate(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = flate2::write::DeflateEncoder::new(Buffer::default(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a Vec has room").0
}

/// Expands a raw deflate stream that is known to hold at most `max` bytes.
pub fn inflate(bytes: &[u8], max: usize) -> Result<Vec<u8>> {
    inflate_within(bytes, max)?.ok_or_else(|| error!(Damaged, "compressed data expands past {max} bytes"))
}

/// Expands a raw deflate stream, or gives nothing once it passes `max` bytes.
pub fn inflate_within(bytes: &[u8], max: usize) -> Result<Option<Vec<u8>>> {
    let mut plain = Buffer::default();
    let mut decoder = flate2::bufread::DeflateDecoder::new(bytes).take(max as u64 + 1);
    io::copy(&mut decoder, &mut plain).map_err(|e| error!(Damaged, "{e}"))?;
    Ok(Some(plain.0).filter(|plain| plain.len() <= max))
}

/// For `#[serde(serialize_with)]`: a byte slice in one piece, where serde would go byte by byte.
pub fn slice<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Appends a LEB128 number, for the formats that are too dense for serde.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a LEB128 number off the front of `input`.
#[inline]
pub fn take_varint(input: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let &byte = input.split_off_first().ok_or_else(|| error!(Damaged, "a number is cut short"))?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(error!(Damaged, "a number has more than 64 bits"))
}

/// Appends a length and then that many bytes.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Takes what [`put_bytes`] wrote off the front of `input`. An error calls it `what`.
#[inline]
pub fn take_bytes<'a>(input: &mut &'a [u8], what: &str) -> Result<&'a [u8]> {
    take_varint(input).and_then(|len| take(input, len, what))
}

#[inline]
pub fn take<'a>(input: &mut &'a [u8], len: u64, what: &str) -> Result<&'a [u8]> {
    let taken = usize::try_from(len).ok().and_then(|len| input.split_off(..len));
    taken.ok_or_else(|| error!(Damaged, "{what} is cut short"))
}

/// Interleaves signs, so that numbers near zero are small: 0, -1, 1, -2 become 0, 1, 2, 3.
pub const fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

pub const fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// For `#[serde(deserialize_with)]`: a list of at most `MAX` items, where each takes far more memory than bytes.
pub fn list<'de, D, T, const MAX: usize>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de>,
{
    struct List<T, const MAX: usize>(Vec<T>);

    impl<'de, T: Deserialize<'de>, const MAX: usize> serde::de::Visitor<'de> for List<T, MAX> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "a list of at most {MAX} items")
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(mut self, mut items: A) -> Result<Vec<T>, A::Error> {
            if let Some(length) = items.size_hint().filter(|&length| length > MAX) {
                return Err(serde::de::Error::invalid_length(length, &self));
            }
            while let Some(item) = items.next_element()? {
                self.0.push(item);
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_seq(List::<T, MAX>(Vec::new()))
}
