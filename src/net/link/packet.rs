//! The layout of one message on the host's channel.

use super::checksum::Checksum;
use super::fields::FieldReader;
use super::options::{LinkOptions, MAX_MESSAGE, MIN_MESSAGE, MIN_WINDOW};
use super::ping::{Answer, Ping};
use super::text;
use crate::error::{Error, Result, ensure, error};

pub const VERSION: u8 = 1;

/// The version of `docs/wire-sync.md`.
const SESSION_VERSION: u8 = 2;

/// The bytes around a datagram's payload: the kind and the check.
pub const DATAGRAM_OVERHEAD: usize = 5;
/// The bytes around a segment's body: the kind, position, sequence number and check.
pub const SEGMENT_OVERHEAD: usize = 13;
/// What an acknowledgement adds to that.
pub const ACK_LEN: usize = 8;
/// The bytes around the text of a goodbye.
pub const BYE_OVERHEAD: usize = 13;

// Every kind has its top bit set, which tells a binary message from a text one.
const HELLO: u8 = 0x80;
const WELCOME: u8 = 0x81;
const CHALLENGE: u8 = 0x82;
const BYE: u8 = 0x83;
const STRANGER: u8 = 0x84;
const DATAGRAM: u8 = 0x85;
const PING: u8 = 0x88;
const FLOW: u8 = 0x90;

const HAS_POSITION: u8 = 1;
const HAS_ANSWER: u8 = 2;

const HAS_SEGMENT: u8 = 1;
const HAS_ACK: u8 = 2;
const FULL: u8 = 4;
const ASK: u8 = 8;

/// What one end tells the other about itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Profile {
    /// Stays the same across one session's connections, and so says whether its streams can resume.
    pub instance: u32,
    pub lite: bool,
    /// The version of what native peers say over the link, from 1. It means nothing if either end is lite.
    pub session_version: u8,
    pub window: u32,
    /// The longest message that it takes.
    pub largest: u16,
    /// How often it needs to hear from the other end.
    pub keepalive_ms: u16,
}

impl Profile {
    pub fn native(instance: u32, options: &LinkOptions) -> Self {
        Self {
            instance,
            lite: false,
            session_version: SESSION_VERSION,
            window: options.window as u32,
            largest: MAX_MESSAGE as u16,
            keepalive_ms: (options.timeout * 125.0).clamp(10.0, 1000.0) as u16,
        }
    }

    /// Why a client with this profile and a server with that one could not understand each other.
    pub fn mismatch(&self, server: &Self) -> Option<Error> {
        let (ours, theirs) = (self.session_version, server.session_version);
        (ours != theirs && !self.lite && !server.lite).then(|| {
            error!(Version, "the client speaks session version {ours} and the server version {theirs}")
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.instance.to_le_bytes());
        out.push(u8::from(self.lite) | (self.session_version - 1) << 1);
        out.extend(self.window.to_le_bytes());
        out.extend(self.largest.to_le_bytes());
        out.extend(self.keepalive_ms.to_le_bytes());
    }

    fn read(reader: &mut FieldReader) -> Result<Self> {
        let (instance, flags) = (reader.u32()?, reader.u8()?);
        Ok(Self {
            instance,
            lite: flags & 1 != 0,
            session_version: (flags >> 1) + 1,
            window: reader.u32()?.max(MIN_WINDOW as u32),
            largest: reader.u16()?.max(MIN_MESSAGE as u16),
            keepalive_ms: reader.u16()?.max(10),
        })
    }
}

/// How far a receiver has got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ack {
    /// The position just past the latest packet to arrive.
    pub seen: u32,
    /// The first segment that it lacks.
    pub expected: u32,
    /// Whether it wants no new segments for now.
    pub full: bool,
}

/// A packet of an open connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow<'a> {
    /// Counts the bytes sent before this packet, repeats included.
    pub position: u32,
    pub ack: Option<Ack>,
    /// Whether the sender wants an acknowledgement at once.
    pub ask: bool,
    /// A sequence number and a body.
    pub segment: Option<(u32, &'a [u8])>,
}

/// One part of a goodbye, whose text may be longer than a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bye<'a> {
    pub nonce: u32,
    pub fatal: bool,
    pub code: u8,
    pub total: u8,
    pub offset: u8,
    pub text: &'a [u8],
}

/// A `nonce` is the client's number for one attempt to connect, and a `cookie` is the server's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packet<'a> {
    /// A client asks to join.
    Hello { nonce: u32, cookie: u32, profile: Profile },
    /// A hello of another version, of which only the start can be read.
    ForeignHello { version: u8, nonce: u32 },
    /// The server has admitted the client.
    Welcome { nonce: u32, cookie: u32, profile: Profile },
    /// The server asks for a hello that echoes this cookie.
    Challenge { nonce: u32, cookie: u32 },
    /// Either side ends the connection or the attempt.
    Bye(Bye<'a>),
    /// Says that packets with this tag belong to no connection.
    Stranger { tag: u32 },
    /// Goes over the host's unreliable channel.
    Datagram(&'a [u8]),
    /// On the reliable channel it counts against the window, and has a position as a flow does.
    Ping { position: Option<u32>, ping: Ping },
    /// Carries the lanes and their acknowledgements.
    Flow(Flow<'a>),
}

impl<'a> Packet<'a> {
    /// The bytes for the host. `tag` names the connection, and is 0 in the handshake.
    pub fn seal(&self, tag: u32, text_safe: bool) -> Vec<u8> {
        let payload = if let Self::Datagram(bytes) = self { bytes.len() } else { 0 };
        self.seal_with(tag, text_safe, payload, |_| ())
    }

    /// As [`Self::seal`], after `append` has added to the packet's body. `room` is how long that will be.
    pub fn seal_with(
        &self,
        tag: u32,
        text_safe: bool,
        room: usize,
        append: impl FnOnce(&mut Vec<u8>),
    ) -> Vec<u8> {
        let mut out = Vec::with_capacity(room + 32);
        self.write(&mut out);
        append(&mut out);
        out.extend(Checksum::of(&out).wrapping_add(tag).to_le_bytes());
        if text_safe { text::encode(&out) } else { out }
    }

    /// Reads a binary message and recovers its tag. Damage shows as a tag that nobody knows.
    pub fn open(bytes: &'a [u8]) -> Result<(Self, u32)> {
        let (body, check) =
            bytes.split_last_chunk().ok_or_else(|| error!(Damaged, "a message was cut short"))?;
        let tag = u32::from_le_bytes(*check).wrapping_sub(Checksum::of(body));
        let packet = Self::read(&mut FieldReader(body))?;
        let tagged = matches!(packet, Self::Datagram(_) | Self::Ping { .. } | Self::Flow(_));
        ensure!(tagged || tag == 0, Damaged, "a message fails its checksum");
        Ok((packet, tag))
    }

    fn write(&self, out: &mut Vec<u8>) {
        let mut put = |start: &[u8], words: &[u32]| {
            out.extend(start);
            out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        };
        match *self {
            Self::Hello { nonce, cookie, profile } => {
                put(&[HELLO, VERSION], &[nonce, cookie]);
                profile.write(out);
            }
            Self::ForeignHello { version, nonce } => put(&[HELLO, version], &[nonce]),
            Self::Welcome { nonce, cookie, profile } => {
                put(&[WELCOME], &[nonce, cookie]);
                profile.write(out);
            }
            Self::Challenge { nonce, cookie } => put(&[CHALLENGE], &[nonce, cookie]),
            Self::Bye(bye) => {
                put(&[BYE], &[bye.nonce]);
                out.extend([bye.fatal.into(), bye.code, bye.total, bye.offset]);
                out.extend(bye.text);
            }
            Self::Stranger { tag } => put(&[STRANGER], &[tag]),
            Self::Datagram(payload) => {
                out.push(DATAGRAM);
                out.extend(payload);
            }
            Self::Ping { position, ping: Ping { number, answer } } => {
                let kind = PING | position.map_or(0, |_| HAS_POSITION) | answer.map_or(0, |_| HAS_ANSWER);
                put(&[kind], position.as_slice());
                out.extend(number.to_le_bytes());
                if let Some(Answer { time, held }) = answer {
                    out.extend(time.to_le_bytes());
                    out.extend(held.to_le_bytes());
                }
            }
            Self::Flow(Flow { position, ack, ask, segment }) => {
                let kind = FLOW
                    | segment.map_or(0, |_| HAS_SEGMENT)
                    | ack.map_or(0, |ack| if ack.full { HAS_ACK | FULL } else { HAS_ACK })
                    | if ask { ASK } else { 0 };
                put(&[kind], &[position]);
                if let Some(ack) = ack {
                    put(&[], &[ack.seen, ack.expected]);
                }
                if let Some((sequence, body)) = segment {
                    put(&[], &[sequence]);
                    out.extend(body);
                }
            }
        }
    }

    fn read(r: &mut FieldReader<'a>) -> Result<Self> {
        Ok(match r.u8()? {
            HELLO => match r.u8()? {
                VERSION => Self::Hello { nonce: r.u32()?, cookie: r.u32()?, profile: Profile::read(r)? },
                version => Self::ForeignHello { version, nonce: r.u32()? },
            },
            WELCOME => Self::Welcome { nonce: r.u32()?, cookie: r.u32()?, profile: Profile::read(r)? },
            CHALLENGE => Self::Challenge { nonce: r.u32()?, cookie: r.u32()? },
            BYE => Self::Bye(Bye {
                nonce: r.u32()?,
                fatal: r.u8()? != 0,
                code: r.u8()?,
                total: r.u8()?,
                offset: r.u8()?,
                text: r.rest(),
            }),
            STRANGER => Self::Stranger { tag: r.u32()? },
            DATAGRAM => Self::Datagram(r.rest()),
            kind if kind & 0xfc == PING => Self::Ping {
                position: if kind & HAS_POSITION == 0 { None } else { Some(r.u32()?) },
                ping: Ping {
                    number: r.u16()?,
                    answer: match kind & HAS_ANSWER {
                        0 => None,
                        _ => Some(Answer { time: r.f64()?, held: r.u16()? }),
                    },
                },
            },
            kind if kind & 0xf0 == FLOW => Self::Flow(Flow {
                position: r.u32()?,
                ack: match kind & HAS_ACK {
                    0 => None,
                    _ => Some(Ack { seen: r.u32()?, expected: r.u32()?, full: kind & FULL != 0 }),
                },
                ask: kind & ASK != 0,
                segment: if kind & HAS_SEGMENT == 0 { None } else { Some((r.u32()?, r.rest())) },
            }),
            _ => return Err(error!(Damaged, "a message is damaged or is not Keystage's")),
        })
    }
}

/// Whether a message, binary or text, claims to be a datagram.
pub fn is_datagram(message: &[u8]) -> bool {
    let start = &message[..message.len().min(5)];
    start.first() == Some(&DATAGRAM) || text::decode(start).is_some_and(|it| it.first() == Some(&DATAGRAM))
}

/// A message as binary, whichever way it was sent.
pub fn binary(message: Vec<u8>) -> Result<Vec<u8>> {
    if message.first().is_some_and(|first| !first.is_ascii()) {
        return Ok(message);
    }
    text::decode(&message).ok_or_else(|| error!(Damaged, "a message is damaged or is not Keystage's"))
}

/// The binary bytes that fit in a message of `size`.
pub fn capacity(size: usize, text_safe: bool) -> usize {
    if text_safe { text::capacity(size) } else { size }
}

/// The size of the message that holds `len` binary bytes.
pub fn sealed_len(len: usize, text_safe: bool) -> usize {
    if text_safe { text::encoded_len(len) } else { len }
}
