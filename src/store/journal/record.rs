//! A journal file's bytes: a header, then records, each checksummed together with all that came before.

use bytes::Bytes;

use crate::error::{Result, ensure, error};

const MAGIC: [u8; 8] = *b"\x89KSJ\r\n\x1a\n";

/// The version that we write, and the newest that we read.
const VERSION: u32 = 2;
const HEADER_LEN: usize = 12;

/// A record's length and checksum.
const PREFIX_LEN: usize = 8;

/// The most that [`crate::wire::decode`] takes, so nothing is written that could not be read back.
const MAX_PAYLOAD: usize = 1 << 30;

/// The end of a file's good records, where the next one goes.
#[derive(Clone, Copy, Debug)]
pub struct Tip {
    pub offset: u64,
    checksum: u32,
}

impl Tip {
    /// Starts a file in `out`.
    pub fn start(out: &mut Vec<Bytes>) -> Self {
        let header = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let tip = Self::after_header(&header);
        out.push(header.into());
        tip
    }

    /// Adds a record to `out`, and gives the end of it.
    pub fn push(self, payload: Vec<u8>, out: &mut Vec<Bytes>) -> Result<Self> {
        ensure!(payload.len() <= MAX_PAYLOAD, Limit, "a journal record cannot hold {} bytes", payload.len());
        let next = self.after(&payload);
        let prefix = [payload.len() as u32, next.checksum].map(u32::to_le_bytes).concat();
        out.extend([prefix.into(), payload.into()]);
        Ok(next)
    }

    fn after_header(header: &[u8]) -> Self {
        Self { offset: HEADER_LEN as u64, checksum: crc32fast::hash(header) }
    }

    fn after(self, payload: &[u8]) -> Self {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(&(payload.len() as u32).to_le_bytes());
        hasher.update(payload);
        Self { offset: self.offset + (PREFIX_LEN + payload.len()) as u64, checksum: hasher.finalize() }
    }
}

/// Walks through a file's records.
pub struct RecordReader<'a> {
    rest: &'a [u8],
    tip: Tip,
}

impl<'a> RecordReader<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let parts = file.split_first_chunk::<HEADER_LEN>();
        let (header, rest) = parts.ok_or_else(|| error!(Damaged, "the header is cut short"))?;
        let [magic @ .., a, b, c, d] = *header;
        let version = u32::from_le_bytes([a, b, c, d]);
        ensure!(magic == MAGIC, Damaged, "it does not start as a journal does");
        let is_known = (1..=VERSION).contains(&version);
        ensure!(is_known, Version, "its format is {version}, and this Keystage reads up to {VERSION}");
        Ok(Self { rest, tip: Tip::after_header(header) })
    }

    pub fn offset(&self) -> u64 {
        self.tip.offset
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next record's payload.
    pub fn take(&mut self) -> Result<&'a [u8]> {
        let cut_short = || error!(Damaged, "it is cut short");
        let (len, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        let (checksum, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let (payload, rest) =
            rest.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or_else(cut_short)?;
        let tip = self.tip.after(payload);
        ensure!(tip.checksum == u32::from_le_bytes(*checksum), Damaged, "it fails its checksum");
        *self = Self { rest, tip };
        Ok(payload)
    }
}
