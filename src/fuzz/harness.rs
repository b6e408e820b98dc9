//! A server or a client whose peer is fake: a bare link that says whatever the input tells it to.

use std::sync::Arc;

use bytes::Bytes;

use super::files::SMH_FILES;
use super::limits;
use crate::document::Op;
use crate::error::{Code, Error, Result};
use crate::name::{EntityId, Name, PlayerId};
use crate::net::link::{Channel, Checksum, Hub, HubEvent, Role, StreamOptions};
use crate::net::sync::{Motion, StatePrecision};
use crate::runtime::{Endpoint, either};
use crate::server::{PlayerOptions, Server};
use crate::session::{Command, Event, EventKind, FileOp, Options};
use crate::store::SimDisk;
use crate::wire;
use crate::{KeyFilter, Reader};

// An action is one of these bytes, and then its body.

/// Time passes, by a power of two that the body gives.
pub const TICK: u8 = 0;
const MESSAGE: u8 = 1;
const DATAGRAM: u8 = 2;
/// A byte for the channel and options, then the data.
pub const STREAM: u8 = 3;
/// A place, then bytes to write there in the fake peer's next packet, whose checksum is then mended.
pub const TAMPER: u8 = 4;
/// A packet that lacks only its checksum.
pub const PACKET: u8 = 5;
/// Bytes from the host's channel, just as they are.
pub const RAW: u8 = 6;
/// The fake peer hangs up.
pub const RESET: u8 = 7;
/// The session's own player gives an encoded command.
pub const COMMAND: u8 = 8;
/// The session's own player gives an encoded entity and value as live state.
pub const STATE: u8 = 9;
/// The session streams the body to the fake peer.
pub const SEND: u8 = 10;
/// A server gives the fake peer's player authority over an encoded entity.
pub const LEND: u8 = 11;
const KINDS: u8 = 12;

pub struct Harness {
    pub core: Endpoint,
    /// The actions that would repeat to another harness what the session has told the fake peer.
    pub heard: Vec<Vec<u8>>,
    fake_peer: Hub,
    player: PlayerId,
    now: f64,
    /// That of the fake peer's latest packet.
    tag: u32,
    tamper: Vec<u8>,
}

impl Harness {
    pub fn new(role: Role, disk: Arc<SimDisk>, journal: bool) -> Self {
        let mut options = Options {
            limits: limits(),
            journal: Some(journal),
            player_save_delay: 0.0,
            ..Options::new(role)
        };
        options.link.relay = true;
        options.state_precision = StatePrecision { position: 0.01, rotation: 0.5 };
        (options.link.bytes_per_second, options.link.max_message, options.link.max_unreliable) =
            (2e6, 900, 300);
        let (link, player) = (options.link, PlayerId::new("ada").expect("it is a name"));
        let other = if role == Role::Server { Role::Client } else { Role::Server };
        let mut core = Endpoint::new(options, Some(disk), if role == Role::Server { 1 } else { 2 }, false);
        EventKind::ALL.into_iter().for_each(|kind| core.events().listen(kind, true));
        let mut fake_peer = Hub::new(link, &limits(), other, 3);
        fake_peer.add(player.clone());
        let mut harness =
            Self { core, heard: Vec::new(), fake_peer, player, now: 0.0, tag: 0, tamper: Vec::new() };
        let player = harness.player.clone();
        if let Some(server) = harness.core.server() {
            server.add_player(&player, PlayerOptions::default()).expect("there is room");
        }
        harness
    }

    pub fn entities(&self) -> Vec<EntityId> {
        Reader(self.core.view()).entities(&Default::default())
    }

    pub fn act(&mut self, action: &[u8]) {
        if let Some((kind, body)) = action.split_first() {
            self.try_to(kind % KINDS, body).err().iter().for_each(check);
        }
    }

    fn try_to(&mut self, kind: u8, body: &[u8]) -> Result<()> {
        let (player, (&first, rest)) = (self.player.clone(), body.split_first().unwrap_or((&0, &[])));
        let copy = Bytes::copy_from_slice;
        match kind {
            TICK => self.tick(0.02 * f64::from(1 << (first % 16))),
            MESSAGE => self.fake_peer.send(&player, copy(body)),
            DATAGRAM if body.len() <= self.fake_peer.datagram_room(&player) => {
                self.fake_peer.send_datagram(&player, body.to_vec());
            }
            STREAM => {
                let channel = match first & 3 {
                    3 => Channel::User(Name::new("chat")?),
                    number => Channel::System(number),
                };
                let options = StreamOptions { timeout: None, pieces: first & 4 != 0, to_all: first & 8 != 0 };
                self.fake_peer.stream(&[player], channel, copy(rest).into(), options)?;
            }
            TAMPER => self.tamper = body.to_vec(),
            PACKET => self.receive(&seal(body, if first < 0x85 { 0 } else { self.tag }))?,
            RAW => self.receive(body)?,
            RESET => self.fake_peer.reset(&player),
            COMMAND => self.submit(wire::decode(body)?)?,
            STATE => match wire::decode(body)? {
                (EntityId(0), value) => either!(&mut self.core, |side| side.set_presence(None, value))?,
                (entity, value) => either!(&mut self.core, |side| side
                    .set_state(None, entity, value, Motion::Continuous)
                    .map(drop))?,
            },
            SEND => {
                let channel = Name::new("chat")?;
                let (data, options) = (copy(body), StreamOptions::default());
                either!(&mut self.core, |side| side.streams.start(
                    &mut side.cx,
                    &[player],
                    channel,
                    data,
                    options
                ))?;
            }
            LEND if let Some(server) = self.core.server() => {
                server.set_authority(wire::decode(body)?, Some(&player))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Fills in what a binding would: the id of a spawn, and the file of an import.
    fn submit(&mut self, mut command: Command) -> Result<()> {
        match &mut command {
            Command::Edit(steps) => {
                for step in steps.iter_mut().filter(|step| matches!(step.op, Op::Spawn(_))) {
                    step.entity = either!(&mut self.core, |side| side.take_entity_id())?;
                }
            }
            Command::File(op) => {
                if let FileOp::Import(bytes, _) = &mut **op {
                    *bytes = bytes::Bytes::from(SMH_FILES[2]).into();
                }
            }
            _ => {}
        }
        command.validate(&limits())?;
        let id = self.core.next_request();
        self.core.submit(None, id, command).map(drop)
    }

    fn receive(&mut self, packet: &[u8]) -> Result<()> {
        let from = if self.core.server().is_some() { &self.player } else { &PlayerId::host() };
        self.core.hub().receive(from, packet)
    }

    fn tick(&mut self, seconds: f64) {
        self.now += seconds;
        self.fake_peer.begin_tick(self.now);
        self.send_from_fake_peer();
        either!(&mut self.core, |side| side.begin_tick(self.now));
        while self.core.step() {}
        self.work();
        while self.core.step() {}
        self.core.server().map(Server::end_tick);
        while let Some(packet) = self.core.hub().poll_transmit() {
            _ = self.fake_peer.receive(&self.player, &packet.bytes);
        }
        self.listen();
        self.check_events();
    }

    fn send_from_fake_peer(&mut self) {
        self.listen();
        while let Some(packet) = self.fake_peer.poll_transmit() {
            let (body, check) = packet.bytes.split_last_chunk().expect("a packet has a checksum");
            self.tag = u32::from_le_bytes(*check).wrapping_sub(Checksum::of(body));
            let mut body = body.to_vec();
            if let Some((&at, new)) = std::mem::take(&mut self.tamper).split_first() {
                let at = usize::from(at).min(body.len());
                body.splice(at..body.len().min(at + new.len()), new.iter().copied());
            }
            _ = self.receive(&seal(&body, self.tag));
        }
    }

    fn listen(&mut self) {
        while self.fake_peer.step() {}
        while let Some(event) = self.fake_peer.poll_event() {
            match event {
                HubEvent::JoinRequest { peer, .. } => self.fake_peer.admit(&peer),
                HubEvent::Message { bytes, .. } => self.hear(&[MESSAGE], &bytes.into_bytes()),
                HubEvent::Datagram { bytes, .. } => self.heard.push([&[DATAGRAM], &*bytes].concat()),
                HubEvent::Stream { channel: Channel::System(number), data, .. } => {
                    self.hear(&[STREAM, number], &data.into_bytes());
                }
                _ => {}
            }
        }
    }

    /// Notes a message, without the compression that would hide it from the fuzzer.
    fn hear(&mut self, head: &[u8], packed: &[u8]) {
        let plain = packed.strip_prefix(&[1]).filter(|_| head != [STREAM, 1]);
        self.heard.push(match plain.and_then(|deflated| wire::inflate(deflated, 1 << 20).ok()) {
            Some(plain) => [head, &[0], &plain].concat(),
            None => [head, packed].concat(),
        });
    }

    /// Runs the jobs that are waiting, and says whether there were any.
    fn work(&mut self) -> bool {
        self.core.dispatch();
        std::iter::from_fn(|| self.core.finish_job(None).then_some(())).count() > 0
    }

    fn check_events(&mut self) {
        while let Some(event) = self.core.events().pop() {
            if let Event::Error { error, .. }
            | Event::Done { result: Err(error), .. }
            | Event::Settled { result: Err(error), .. } = event
            {
                check(&error);
            }
        }
    }

    /// Reads the scene as a host would, and closes.
    pub fn finish(mut self) {
        let reader = Reader(self.core.view());
        for id in self.entities() {
            reader.sample_state(id).expect("a listed entity is there");
            reader.entity(id).expect("a listed entity is there");
            for (track, key) in reader.keys(id, &KeyFilter::default()).into_iter().flatten().take(8) {
                _ = reader.sample_into(id, track, f64::from(key.frame) + 0.5, &mut None);
            }
        }
        _ = (reader.digest(), either!(&self.core, |side| side.pending()));
        either!(&mut self.core, |side| side.begin_close());
        while self.core.step() || (!either!(&self.core, |side| side.has_wound_down()) && self.work()) {}
        either!(&mut self.core, |side| side.finish_close());
        self.check_events();
    }
}

fn seal(body: &[u8], tag: u32) -> Vec<u8> {
    [body, &Checksum::of(body).wrapping_add(tag).to_le_bytes()].concat()
}

fn check(error: &Error) {
    assert!(error.code != Code::Internal, "{error}");
}
