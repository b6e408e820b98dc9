//! The messages about a file, as its sender or its receiver hears them.

use std::sync::Arc;

use bytes::Bytes;

use super::{join, limits, split};
use crate::error::Code;
use crate::name::PlayerId;
use crate::net::link::{HubEvent, Role};
use crate::session::transfer::Transfers;
use crate::session::transfer::message::{FROM_RECEIVER, FROM_SENDER};
use crate::session::{Context, Event, EventKind, Options, SendOptions, TransferJob};
use crate::store::SimDisk;

/// The pieces go to the sender, and otherwise to the receiver.
const TO_SENDER: u8 = 1;
/// The receiver has an earlier copy.
const EARLIER: u8 = 2;

const MAX_BYTES: u64 = 64 << 10;

/// Each piece is one message, in place of those from the real peer.
pub fn run(input: &[u8]) -> bool {
    let (flags, messages) = split(input);
    let (mut pair, is_sender) = (Pair::new(flags), flags & TO_SENDER != 0);
    let place = usize::from(!is_sender);
    pair.ends[place].is_deaf = true;
    for message in messages {
        pair.pass();
        let End { cx, transfers, .. } = &mut pair.ends[place];
        let channel = if is_sender { FROM_RECEIVER } else { FROM_SENDER };
        let (peer, data, total) = (peer(), Bytes::copy_from_slice(message).into(), message.len() as u64);
        transfers.handle(cx, HubEvent::Stream { peer, origin: None, channel, data, offset: 0, total });
    }
    pair.pass();
    let disk = &pair.ends[1].disk;
    assert!(disk.used() <= 2 * MAX_BYTES);
    assert!(
        disk.files().iter().all(|path| path.starts_with("in/bo/") || path.starts_with(".keystage/incoming/"))
    );
    pair.ends[place].has_succeeded
}

/// What each end hears of a real transfer, with and without an earlier copy.
pub fn seeds() -> Vec<Vec<u8>> {
    let talk = |flags| {
        let mut pair = Pair::new(flags);
        (0..4).for_each(|_| pair.pass());
        [join(flags | TO_SENDER, &pair.ends[0].heard), join(flags, &pair.ends[1].heard)]
    };
    [0, EARLIER].into_iter().flat_map(talk).collect()
}

/// The name by which each end knows the other.
fn peer() -> PlayerId {
    PlayerId::new("bo").expect("it is a name")
}

/// A client that sends a file, and a server that takes it.
struct Pair {
    ends: [End; 2],
    now: f64,
}

struct End {
    cx: Context<TransferJob>,
    transfers: Transfers,
    disk: SimDisk,
    is_deaf: bool,
    heard: Vec<Vec<u8>>,
    has_succeeded: bool,
}

impl Pair {
    fn new(flags: u8) -> Self {
        let [mut sender, mut receiver] = [Role::Client, Role::Server].map(End::new);
        let text: String = (0..1500).map(|number| format!("{} ", number * number % 997)).collect();
        if flags & EARLIER != 0 {
            receiver.disk.put("in/bo/world", text[1000..].to_owned());
        }
        sender.disk.put("world", text);
        receiver.transfers.accept(&mut receiver.cx, "in", Some(MAX_BYTES)).expect("it has a disk");
        let sent =
            sender.transfers.send(&mut sender.cx, vec![(peer(), None)], "world", SendOptions::default());
        sent.expect("it has a disk and a peer");
        Self { ends: [sender, receiver], now: 0.0 }
    }

    fn pass(&mut self) {
        for from in [0, 1].repeat(6) {
            self.now += 0.02;
            self.ends[from].tick(self.now);
            while let Some(message) = self.ends[from].cx.hub.poll_transmit() {
                _ = self.ends[1 - from].cx.hub.receive(&peer(), &message.bytes);
            }
        }
    }
}

impl End {
    fn new(role: Role) -> Self {
        let (disk, mut options) = (SimDisk::default(), Options { limits: limits(), ..Options::new(role) });
        options.link.bytes_per_second = 2e6;
        let mut cx = Context::new(options, role as u64);
        EventKind::ALL.into_iter().for_each(|kind| cx.events.listen(kind, true));
        cx.hub.add(peer());
        let transfers = Transfers::new(Some(Arc::new(disk.clone())));
        Self { cx, transfers, disk, is_deaf: false, heard: Vec::new(), has_succeeded: false }
    }

    fn tick(&mut self, now: f64) {
        let Self { cx, transfers, .. } = self;
        cx.begin_tick(now);
        transfers.begin_tick(cx);
        while cx.hub.step() {}
        while let Some(event) = cx.hub.poll_event() {
            match &event {
                HubEvent::JoinRequest { peer, .. } => cx.hub.admit(peer),
                HubEvent::Stream { .. } if self.is_deaf => continue,
                HubEvent::Stream { data, .. } => self.heard.push(data.clone().into_bytes().into()),
                _ => {}
            }
            transfers.handle(cx, event);
        }
        while let Some(job) = cx.poll_job() {
            job.run().into_iter().for_each(|result| transfers.finish(cx, result));
        }
        while let Some(event) = cx.events.pop() {
            match event {
                Event::File { .. } | Event::Done { result: Ok(_), .. } => self.has_succeeded = true,
                Event::Error { error, .. } | Event::Done { result: Err(error), .. } => {
                    assert!(error.code != Code::Internal, "{error}");
                }
                _ => {}
            }
        }
    }
}
