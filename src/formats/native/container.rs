//! The outside of a save file: its header, its checksums and the two copies of its index.

use bytes::Bytes;

use crate::error::{Code, Error, Result, ensure, error};
use crate::heap::Buffer;

/// The version that we write, and the newest that we read.
pub const VERSION: u32 = 2;

/// As in PNG, the odd bytes show up a transfer that took the file for text.
const MAGIC: [u8; 8] = *b"\x89KST\r\n\x1a\n";

const CHECKSUM_LEN: usize = 4;
const HEADER_LEN: usize = 16 + CHECKSUM_LEN;

/// Smaller parts are copied together, so that a scene of many tiny blocks does not take as many writes.
const MIN_PIECE: usize = 4096;

/// Whether the bytes are a native save, or the start of one, however damaged otherwise.
pub fn is_native(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(MAGIC.len())];
    (!start.is_empty() && MAGIC.starts_with(start)) || last_header(bytes).starts_with(&MAGIC)
}

/// Lays out a file around its index and blocks.
pub fn assemble<'a>(
    version: u32,
    index: &Bytes,
    blocks: impl Iterator<Item = &'a Bytes>,
) -> Result<Vec<Bytes>> {
    let index_len = u32::try_from(index.len()).map_err(|_| error!(Limit, "the file's index passes 4 GiB"))?;
    let header = Bytes::from([&MAGIC[..], &version.to_le_bytes(), &index_len.to_le_bytes()].concat());
    let (mut pieces, mut small) = (Vec::new(), Buffer::default());
    let mut put = |part: &Bytes| {
        if part.len() < MIN_PIECE {
            small.put(part);
        } else {
            pieces.extend([std::mem::take(&mut small.0).into(), part.clone()]);
        }
        small.put(&crc32fast::hash(part).to_le_bytes());
    };
    put(&header);
    put(index);
    blocks.for_each(&mut put);
    put(index);
    put(&header);
    pieces.push(small.0.into());
    Ok(pieces)
}

/// Where a checksummed part lies, or should.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub offset: u64,
    pub len: u32,
}

impl Part {
    /// Where the next part begins.
    pub fn end(self) -> u64 {
        self.offset + u64::from(self.len) + CHECKSUM_LEN as u64
    }

    /// The part's bytes, if they are all there and match their checksum.
    pub fn read(self, file: &[u8]) -> Result<&[u8]> {
        ensure!(self.end() <= file.len() as u64, Damaged, "the file is cut short at byte {}", file.len());
        let (bytes, checksum) = file[self.offset as usize..self.end() as usize].split_at(self.len as usize);
        ensure!(crc32fast::hash(bytes).to_le_bytes() == checksum, Damaged, "the checksum does not match");
        Ok(bytes)
    }
}

/// A file whose index has been found.
pub struct Container<'a> {
    file: &'a [u8],
    header: &'a [u8],
    pub version: u32,
    pub index: &'a [u8],
    /// What is wrong with the start of the file, if the index had to come from its end.
    pub damage: Option<Error>,
}

impl<'a> Container<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        ensure!(!file.is_empty(), Format, "the file is empty");
        ensure!(is_native(file), Format, "this is not a Keystage save");
        match Self::from_start(file) {
            Err(damage) if damage.code == Code::Damaged => match Self::from_end(file) {
                Ok(spare) => Ok(Self { damage: Some(damage), ..spare }),
                Err(_) => Err(damage),
            },
            opened => opened,
        }
    }

    fn from_start(file: &'a [u8]) -> Result<Self> {
        let (header, version, len) = read_header(file).map_err(|e| e.context("the header, at byte 0"))?;
        let index = Part { offset: HEADER_LEN as u64, len }.read(file);
        let index = index.map_err(|e| e.context(format_args!("the index, at byte {HEADER_LEN}")))?;
        Ok(Self { file, header, version, index, damage: None })
    }

    fn from_end(file: &'a [u8]) -> Result<Self> {
        let (header, version, len) = read_header(last_header(file))?;
        let offset = ((file.len() - HEADER_LEN) as u64).saturating_sub(Part { offset: 0, len }.end());
        Ok(Self { file, header, version, index: Part { offset, len }.read(file)?, damage: None })
    }

    /// Where the first block begins.
    pub fn blocks_start(&self) -> u64 {
        (HEADER_LEN + self.index.len() + CHECKSUM_LEN) as u64
    }

    /// Checks all that follows the last block.
    pub fn check_end(&self, blocks_end: u64) -> Result<()> {
        let mut offset = blocks_end;
        for (name, original) in [("index", self.index), ("header", self.header)] {
            let part = Part { offset, len: original.len() as u32 };
            let place = |e: Error| e.context(format_args!("the spare {name}, at byte {offset}"));
            if part.read(self.file).map_err(place)? != original {
                return Err(place(error!(Damaged, "it differs from the first")));
            }
            offset = part.end();
        }
        ensure!(offset == self.file.len() as u64, Damaged, "stray bytes follow the save, at byte {offset}");
        Ok(())
    }
}

fn last_header(file: &[u8]) -> &[u8] {
    &file[file.len().saturating_sub(HEADER_LEN)..]
}

/// The header that `bytes` begin with, its version, and the length of the index.
fn read_header(bytes: &[u8]) -> Result<(&[u8], u32, u32)> {
    let header = Part { offset: 0, len: (HEADER_LEN - CHECKSUM_LEN) as u32 }.read(bytes)?;
    let [version, index_len] = [2, 3].map(|word| u32::from_le_bytes(header.as_chunks().0[word]));
    ensure!(header.starts_with(&MAGIC) && version > 0, Damaged, "it is not a save's header");
    ensure!(
        version <= VERSION,
        Version,
        "the file is from a newer Keystage: its format is version {version}, and this one reads up to {VERSION}"
    );
    Ok((header, version, index_len))
}
