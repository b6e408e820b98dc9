//! The host's own streams and files, in both directions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;

use super::delivery::Deliveries;
use super::transfer::{Results, Transfers};
use super::{Activity, Answer, Context, Event, ProgressReport, Queue, RequestId};
use crate::error::{Result, ensure};
use crate::name::{Name, PlayerId};
use crate::net::link::{Channel, HubEvent, Role, StreamId, StreamOptions};
use crate::store::Disk;

/// A stream that is longer than this is put into one piece by a worker.
const MAX_ASSEMBLED_INLINE: usize = 256 << 10;

pub struct Streams {
    pub files: Transfers,
    outgoing: BTreeMap<RequestId, Deliveries>,
    /// The link has a stream for each target, so that each ends by itself. They share their bytes.
    targets: BTreeMap<StreamId, Target>,
    /// How many incoming streams a worker is putting into one piece.
    assembling: usize,
}

struct Target {
    player: PlayerId,
    /// None if the call was refused for a later target.
    request: Option<RequestId>,
    bytes: u64,
}

impl Streams {
    pub fn new(disk: Option<Arc<dyn Disk>>) -> Self {
        Self {
            files: Transfers::new(disk),
            outgoing: BTreeMap::new(),
            targets: BTreeMap::new(),
            assembling: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.outgoing.len() + self.assembling + self.files.len()
    }

    /// Starts a stream to all the targets or to none. It ends in a `done` event. A client's goes to the server,
    /// whatever the `targets`.
    pub fn start<F: 'static>(
        &mut self,
        cx: &mut Context<F>,
        targets: &[PlayerId],
        channel: Name,
        data: Bytes,
        options: StreamOptions,
    ) -> Result<RequestId> {
        let server = [PlayerId::host()];
        let players = BTreeSet::from_iter(if cx.options.role == Role::Client { &server } else { targets });
        let (bytes, mut started) = (data.len() as u64, Vec::new());
        let mut start = |to: &[PlayerId], player: &PlayerId| {
            let stream = cx.hub.stream(to, Channel::User(channel.clone()), data.clone().into(), options)?;
            self.targets.insert(stream, Target { player: player.clone(), request: None, bytes });
            started.push(stream);
            Ok(())
        };
        let outcome = match players.len() {
            0 => start(&[], &server[0]),
            _ => players.into_iter().try_for_each(|player| start(std::slice::from_ref(player), player)),
        };
        if let Err(why) = outcome {
            started.into_iter().for_each(|stream| _ = cx.hub.cancel(stream));
            return Err(why);
        }
        let request = cx.next_request();
        self.outgoing.insert(request, Deliveries::new(request, started.len()));
        for stream in started {
            self.targets.entry(stream).and_modify(|target| target.request = Some(request));
        }
        Ok(request)
    }

    /// Stops a stream or a file, which then ends with `cancelled`.
    pub fn cancel<F: Results>(&mut self, cx: &mut Context<F>, request: RequestId) -> Result<()> {
        let streams = self.targets.iter().filter(|(_, target)| target.request == Some(request));
        let cancelled = streams.filter(|(stream, _)| cx.hub.cancel(**stream)).count();
        ensure!(cancelled > 0 || self.files.cancel(cx, request), NotFound, "stream {request} is not running");
        Ok(())
    }

    /// Deals with what concerns the host's streams and files, and gives back the rest. Pass the result that `label` wraps to
    /// [`Self::assembled`].
    pub fn handle<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        event: HubEvent,
        label: fn(Result<Event>) -> F,
    ) -> Option<HubEvent> {
        match self.files.handle(cx, event)? {
            HubEvent::Stream { peer, origin, channel: Channel::User(channel), data, offset, total } => {
                let (from, length) = (peer.unless_host().or(origin.map(PlayerId)), data.len());
                let assemble =
                    move || Event::Stream { from, channel, data: data.into_bytes(), offset, total };
                // Streams keep their order, so while a worker has one the later ones follow it there.
                if self.assembling == 0 && length <= MAX_ASSEMBLED_INLINE {
                    cx.events.push(assemble());
                } else {
                    self.assembling += 1;
                    cx.run(Queue::Memory, || Ok(assemble()), label);
                }
            }
            HubEvent::Progress { stream, peer, channel: Channel::User(channel), done, total } => {
                let request = stream.and_then(|stream| self.targets.get(&stream)?.request);
                let report = ProgressReport::new(Activity::Stream, peer.unless_host(), done, total);
                cx.events.push(Event::Progress(ProgressReport { request, channel: Some(channel), ..report }));
            }
            HubEvent::Sent { stream, result } if self.targets.contains_key(&stream) => {
                self.sent(cx, stream, result)
            }
            HubEvent::Fault { peer, error } => cx.events.error(peer.unless_host().as_ref(), error),
            other => return Some(other),
        }
        None
    }

    pub fn assembled<F>(&mut self, cx: &mut Context<F>, stream: Result<Event>) {
        self.assembling -= 1;
        cx.events.push(stream.unwrap_or_else(|error| Event::Error { player: None, error }));
    }

    /// Closes the link, which fails the streams and files that are still on their way.
    pub fn close<F: Results>(&mut self, cx: &mut Context<F>) {
        self.files.close(cx);
        cx.hub.close();
        while let Some(event) = cx.hub.poll_event() {
            if let HubEvent::Sent { stream, result } = event {
                self.sent(cx, stream, result);
            }
        }
    }

    fn sent<F>(&mut self, cx: &mut Context<F>, stream: StreamId, result: Result<u64>) {
        let Some(Target { player, request: Some(request), bytes }) = self.targets.remove(&stream) else {
            return;
        };
        let Some(deliveries) = self.outgoing.get_mut(&request) else { return };
        deliveries.add(&mut cx.events, player, result.map(|_| 0));
        if deliveries.are_all_in() {
            cx.events.push(Event::Done {
                request,
                result: deliveries.failure().map_or(Ok(Answer::Sent(bytes)), Err),
            });
            self.outgoing.remove(&request);
        }
    }
}
