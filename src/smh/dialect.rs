//! The meanings that Garry's Mod gives to JSON strings. The reader and the writer both ask here.

use std::borrow::Cow;

use crate::value::Field;

/// Lua holds every integer below this exactly.
const EXACT_INTEGERS: u64 = 1 << 53;

/// What a string stands for.
#[derive(Clone, Copy)]
pub enum Spatial {
    /// `[x y z]`
    Vector([f32; 3]),
    /// `{pitch yaw roll}`
    Angle([f32; 3]),
}

/// The vector or angle that a whole string spells.
pub fn spatial(text: &[u8]) -> Option<Spatial> {
    spatial_prefix(text).and_then(|(spatial, rest)| rest.is_empty().then_some(spatial))
}

/// The vector or angle that some text starts with, and the rest of the text.
#[inline]
pub fn spatial_prefix(text: &[u8]) -> Option<(Spatial, &[u8])> {
    let (&open @ (b'[' | b'{'), mut rest) = text.split_first()? else { return None };
    let mut components = [0.0; 3];
    for (index, component) in components.iter_mut().enumerate() {
        let start = skip_blanks(rest);
        if index > 0 && start.len() == rest.len() {
            return None;
        }
        let (float, length) = fast_float2::parse_partial(start).ok()?;
        (*component, rest) = (float, &start[length..]);
    }
    match (open, skip_blanks(rest).split_first()?) {
        (b'[', (b']', rest)) => Some((Spatial::Vector(components), rest)),
        (b'{', (b'}', rest)) => Some((Spatial::Angle(components), rest)),
        _ => None,
    }
}

#[inline]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

/// Whether a string is a mistyped vector or angle: it opens like one, sits where SMH keeps one, and is not.
pub fn is_mistyped(field: Field<'_>, text: &[u8]) -> bool {
    let Field::Str(b"Pos" | b"Ang" | b"LocalPos" | b"LocalAng" | b"Scale" | b"EyeTarget" | b"Offset") = field
    else {
        return false;
    };
    matches!(text.trim_ascii_start(), [b'[' | b'{', ..]) && spatial(text).is_none()
}

/// The number that a string spells, unless reading it so could lose digits.
pub fn quoted_number(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text.trim_ascii()).ok().filter(|number: &f64| number.abs() < EXACT_INTEGERS as f64)
}

/// The table key that an object's key stands for.
///
/// The game makes a number of anything that looks like one, which ruins a SteamID64. Those stay strings.
#[inline]
pub fn field(key: &[u8]) -> Field<'_> {
    index(key).map_or(Field::Str(key), Field::Int)
}

#[inline]
fn index(key: &[u8]) -> Option<i64> {
    let (sign, digits) = key.strip_prefix(b"-").map_or((1, key), |digits| (-1, digits));
    let digits = digits.strip_suffix(b".0").unwrap_or(digits);
    let plain = matches!((sign, digits), (1, b"0") | (_, [b'1'..=b'9', ..])) && digits.len() <= 16;
    if !plain {
        return None;
    }
    let add_digit = |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, add_digit).map(|size| sign * size).filter(|&index| is_exact(index))
}

/// Whether an integer key comes back as one.
pub fn is_exact(index: i64) -> bool {
    index.unsigned_abs() < EXACT_INTEGERS
}

/// Text that is not UTF-8, read as Windows editors write it in western Europe and the Americas.
pub fn from_windows_1252(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0
}
