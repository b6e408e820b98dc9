//! The records of the bulk lane, which open, fill, end and answer streams.

use bytes::Bytes;
use smallvec::SmallVec;

use super::Channel;
use super::fields::{FieldReader, remote_error, short_message, varint};
use crate::error::{Result, error};
use crate::name::Name;

/// The most stream bytes in one record.
pub const MAX_DATA: usize = 16_384;
/// The longest record.
pub const MAX_RECORD: usize = MAX_DATA + 8;
/// The streams that a sender may have open and unanswered.
pub const MAX_OPEN: usize = 64;
/// How the names of Keystage's own channels start. A client trusts that what comes on one is the server's.
pub const RESERVED: &str = "keystage/";

const OPEN: u8 = 0;
const DATA: u8 = 1;
const END: u8 = 2;
const CANCEL: u8 = 3;
const HAVE: u8 = 4;
const DONE: u8 = 5;
const REFUSE: u8 = 6;

const RESUME: u8 = 1;
const PIECES: u8 = 2;
const TO_ALL: u8 = 4;
const SYSTEM: u8 = 8;
const HAS_ORIGIN: u8 = 16;

/// What a receiver is told about a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub channel: Channel,
    pub origin: Option<Name>,
    pub total: u64,
    pub timeout_ms: u32,
    pub pieces: bool,
    pub to_all: bool,
}

/// The first four go from a stream's sender to its receiver, and the rest go back.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamRecord<'a> {
    /// With `resume`, the sender waits to hear how much has arrived before.
    Open { header: Header, resume: bool },
    /// The stream's next bytes.
    Data(&'a [u8]),
    /// With the hash of them all.
    End { hash: u32 },
    /// The sender gives up.
    Cancel,
    /// How much has arrived, in answer to a resume.
    Have { offset: u64 },
    /// "Done" or "refuse" on the wire.
    Outcome(Result<()>),
}

impl<'a> StreamRecord<'a> {
    pub fn encode(&self, stream: u64) -> Bytes {
        let start = |kind| std::iter::once(kind).chain(varint(stream));
        match self {
            Self::Open { header, resume } => header.encode(start(OPEN).collect(), *resume),
            Self::Data(bytes) => [&SmallVec::<[u8; 16]>::from_iter(start(DATA))[..], bytes].concat().into(),
            Self::End { hash } => start(END).chain(hash.to_le_bytes()).collect(),
            Self::Cancel => start(CANCEL).collect(),
            Self::Have { offset } => start(HAVE).chain(varint(*offset)).collect(),
            Self::Outcome(Ok(())) => start(DONE).collect(),
            Self::Outcome(Err(why)) => {
                start(REFUSE).chain([why.code as u8]).chain(short_message(why).iter().copied()).collect()
            }
        }
    }

    /// A record and the number of its stream.
    pub fn decode(bytes: &'a [u8]) -> Result<(u64, Self)> {
        let r = &mut FieldReader(bytes);
        let (kind, stream) = (r.u8()?, r.varint()?);
        let record = match kind {
            OPEN => {
                let flags = r.u8()?;
                Self::Open { header: Header::read(r, flags)?, resume: flags & RESUME != 0 }
            }
            DATA => Self::Data(r.rest()),
            END => Self::End { hash: r.u32()? },
            CANCEL => Self::Cancel,
            HAVE => Self::Have { offset: r.varint()? },
            DONE => Self::Outcome(Ok(())),
            REFUSE => Self::Outcome(Err(remote_error(r.u8()?, r.rest()))),
            _ => return Err(error!(Damaged, "a stream record is of unknown kind {kind}")),
        };
        Ok((stream, record))
    }
}

impl Header {
    pub fn is_system(&self) -> bool {
        matches!(self.channel, Channel::System(_))
    }

    /// Whether it is to be relayed, or has been, on a channel that never may be.
    pub fn is_forbidden_relay(&self) -> bool {
        (self.to_all || self.origin.is_some())
            && matches!(&self.channel, Channel::User(name) if name.starts_with(RESERVED))
    }

    fn encode(&self, mut out: Vec<u8>, resume: bool) -> Bytes {
        let flags = [
            (resume, RESUME),
            (self.pieces, PIECES),
            (self.to_all, TO_ALL),
            (self.is_system(), SYSTEM),
            (self.origin.is_some(), HAS_ORIGIN),
        ];
        out.push(flags.iter().filter(|(set, _)| *set).map(|(_, bit)| bit).sum());
        out.extend(varint(self.total).chain(varint(self.timeout_ms.into())));
        let put_name = |out: &mut Vec<u8>, name: &Name| {
            out.push(name.len() as u8);
            out.extend(name.bytes());
        };
        match &self.channel {
            Channel::User(name) => put_name(&mut out, name),
            Channel::System(number) => out.push(*number),
        }
        if let Some(origin) = &self.origin {
            put_name(&mut out, origin);
        }
        out.into()
    }

    fn read(r: &mut FieldReader, flags: u8) -> Result<Self> {
        Ok(Self {
            total: r.varint()?,
            timeout_ms: r.varint()?.try_into().unwrap_or(u32::MAX),
            channel: if flags & SYSTEM == 0 { Channel::User(r.name()?) } else { Channel::System(r.u8()?) },
            origin: if flags & HAS_ORIGIN == 0 { None } else { Some(r.name()?) },
            pieces: flags & PIECES != 0,
            to_all: flags & TO_ALL != 0,
        })
    }
}
