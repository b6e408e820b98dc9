//! The fields that packets and records are made of.

use crate::error::{Code, Error, Result, error};
use crate::name::Name;
use crate::wire;

/// Seven bytes hold 49 bits, which a Lua number does exactly.
pub const MAX_VARINT: usize = 7;

/// The bytes of a varint, lowest seven bits first.
pub fn varint(value: u64) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(value), |rest| Some(rest >> 7).filter(|&rest| rest > 0))
        .map(|rest| if rest < 0x80 { rest as u8 } else { rest as u8 | 0x80 })
}

/// The part of an error's message that travels.
pub fn short_message(error: &Error) -> &[u8] {
    &error.message.as_bytes()[..error.message.floor_char_boundary(u8::MAX.into())]
}

/// An error as the other end sent it. A code from a later version reads as `disconnected`.
pub fn remote_error(code: u8, message: &[u8]) -> Error {
    Error::new(wire::decode(&[code]).unwrap_or(Code::Disconnected), String::from_utf8_lossy(message))
}

/// Takes fields off the front of some bytes.
pub struct FieldReader<'a>(pub &'a [u8]);

impl<'a> FieldReader<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| error!(Damaged, "a message was cut short"))
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn f64(&mut self) -> Result<f64> {
        self.array().map(f64::from_le_bytes)
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for i in 0..MAX_VARINT {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << (7 * i);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(error!(Damaged, "a number is too long"))
    }

    pub fn name(&mut self) -> Result<Name> {
        let len = self.u8()?;
        let name = str::from_utf8(self.take(len.into())?).ok().and_then(|text| Name::new(text).ok());
        name.ok_or_else(|| error!(Damaged, "a name is not valid"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into().expect("`take` gives the length asked for"))
    }
}
