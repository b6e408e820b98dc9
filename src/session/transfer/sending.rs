//! The files on their way out. Each peer takes its own one at a time, in order, and at its own pace.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::attempt::Attempt;
use super::message::{FROM_SENDER, FromReceiver, FromSender, Tally, refusal};
use super::outlet::{Encoded, Outlet};
use super::sources::Sources;
use super::{Results, Target, TransferJob};
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::net::link::StreamId;
use crate::session::delivery::Deliveries;
use crate::session::files::FileJob;
use crate::session::{Answer, Context, Event, ProgressReport, Queue, RequestId};
use crate::store::Disk;
use crate::store::exchange::{FileName, Indexing, Offer, PieceCache, Source, pieces_in_flight};

pub enum Finished {
    Indexed(Result<Indexing>),
    /// With the targets who may not have the file.
    Checked(RequestId, Arc<Source>, Result<Vec<(PlayerId, Error)>>),
    /// The answer to a request, for a peer's attempt with this number.
    Read(PlayerId, u64, Result<Encoded>),
}

#[derive(Default)]
pub struct Sending {
    files: BTreeMap<RequestId, File>,
    peers: BTreeMap<PlayerId, Recipient>,
    sources: Sources,
    /// Only the worker locks it.
    cache: Option<Arc<Mutex<PieceCache>>>,
    outlet: Outlet,
    /// In seconds.
    clock: f64,
}

/// One call of `send_file`.
struct File {
    save_as: FileName,
    timeout: f64,
    /// When it was ready to be offered.
    since: f64,
    /// The targets whose right to the file has yet to be checked.
    unchecked: Vec<FileJob>,
    source: Option<Arc<Source>>,
    deliveries: Deliveries,
}

#[derive(Default)]
struct Recipient {
    queue: VecDeque<RequestId>,
    /// At the first in the queue. It ends with the connection, and the next connection has another.
    attempt: Option<Attempt>,
    last_moved: f64,
}

impl Sending {
    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn start<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        disk: Arc<dyn Disk>,
        targets: Vec<Target>,
        (name, save_as): (FileName, FileName),
        timeout: f64,
    ) -> RequestId {
        let (request, targets) = (cx.next_request(), BTreeMap::from_iter(targets));
        for peer in targets.keys() {
            self.peers.entry(peer.clone()).or_default().queue.push_back(request);
        }
        self.sources.add(request, name, disk);
        let deliveries = Deliveries::new(request, targets.len());
        let unchecked = targets.into_values().flatten().collect();
        self.files
            .insert(request, File { save_as, timeout, since: 0.0, unchecked, source: None, deliveries });
        request
    }

    pub fn begin_tick<F: Results>(&mut self, cx: &mut Context<F>, elapsed: f64) {
        self.clock += elapsed;
        self.sources.begin_next(cx);
        for peer in Vec::from_iter(self.peers.keys().cloned()) {
            match self.attend(cx, &peer) {
                Ok(()) => self.answer(cx, &peer),
                Err(why) => self.give_up(cx, &peer, why),
            }
        }
    }

    /// Offers a peer its next file if that is due, and fails if the file has got stuck.
    fn attend<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId) -> Result<()> {
        let Some(Recipient { queue, attempt, last_moved }) = self.peers.get_mut(peer) else { return Ok(()) };
        let file = &self.files[&queue[0]];
        let Some(source) = &file.source else { return Ok(()) };
        match attempt {
            Some(Attempt { failure: Some(why), .. }) => return Err(why.clone()),
            Some(Attempt { reading: 1.., .. }) => *last_moved = self.clock,
            None if cx.hub.is_up(peer) => {
                let offer = Offer { name: file.save_as.clone(), bytes: source.bytes(), hash: source.hash };
                let number = attempt.insert(Attempt::new(cx.next_serial())).number;
                self.post(cx, peer, Encoded::new(number, &FromSender::Offer(offer)));
                return Ok(());
            }
            _ => {}
        }
        let idle = self.clock - last_moved.max(file.since);
        ensure!(idle < file.timeout, Timeout, "the file made no progress for too long");
        Ok(())
    }

    /// Sends a message of a peer's current attempt.
    fn post<F>(&mut self, cx: &mut Context<F>, peer: &PlayerId, message: Encoded) {
        let Some((request, attempt)) = current(&mut self.peers, peer, message.attempt) else { return };
        match self.outlet.send(&mut cx.hub, (peer, FROM_SENDER), message, Some(self.files[&request].timeout))
        {
            Ok(()) => attempt.travelling += 1,
            Err(why) if why.code == Code::Denied => {
                attempt.failure = Some(error!(Denied, "a lite peer takes no files"));
            }
            // The link's own event is still to come.
            Err(_) if !cx.hub.is_up(peer) => {}
            Err(why) => attempt.failure = Some(why),
        }
    }

    /// Returns false if the stream is not one of these messages.
    pub fn end_message(&mut self, stream: StreamId, result: &Result<u64>) -> bool {
        let Some((peer, number)) = self.outlet.end(stream) else { return false };
        if let Some((_, attempt)) = current(&mut self.peers, &peer, number) {
            attempt.travelling -= 1;
            attempt.failure = attempt.failure.take().or(result.clone().err());
        }
        true
    }

    pub fn note_movement(&mut self, peer: &PlayerId) {
        self.peers.get_mut(peer).into_iter().for_each(|recipient| recipient.last_moved = self.clock);
    }

    /// Fails if the message breaks the protocol.
    pub fn take<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        peer: &PlayerId,
        (number, message): (u64, FromReceiver),
    ) -> Result<()> {
        let Some((request, attempt)) = current(&mut self.peers, peer, number) else { return Ok(()) };
        let file = &self.files[&request];
        let source = file.source.clone().expect("a file that was offered has a source");
        let mut report = |Tally { done, spared }| {
            let tally = Tally { done: done.min(source.bytes()), spared: spared.min(source.bytes()) };
            if attempt.reported.replace(tally) != Some(tally) {
                let report =
                    ProgressReport::of_file(peer, &source.path, (tally.done, source.bytes()), tally.spared);
                cx.events.push(Event::Progress(ProgressReport { request: Some(request), ..report }));
            }
            tally.spared
        };
        match message {
            FromReceiver::Progress(tally) => _ = tally.map(report),
            FromReceiver::Whole { spared } => {
                let spared = report(Tally { done: source.bytes(), spared });
                self.note_movement(peer);
                self.deliver(cx, request, peer, Ok(spared));
            }
            FromReceiver::Refuse(code) => {
                self.outlet.cancel(&mut cx.hub, number);
                self.note_movement(peer);
                self.deliver(cx, request, peer, Err(refusal(code)));
            }
            FromReceiver::Again => {
                self.outlet.cancel(&mut cx.hub, number);
                self.peers.entry(peer.clone()).and_modify(|recipient| recipient.attempt = None);
            }
            FromReceiver::Request(wanted) => {
                attempt.admit(wanted, &source)?;
                self.answer(cx, peer);
            }
        }
        self.note_movement(peer);
        Ok(())
    }

    /// Has the worker answer a peer's requests, as far as this end's own `window` is worth the memory.
    fn answer<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId) {
        let Some(Recipient { queue, attempt: Some(attempt), .. }) = self.peers.get_mut(peer) else { return };
        let Some(source) = &self.files[&queue[0]].source else { return };
        while attempt.reading + attempt.travelling < pieces_in_flight(cx.options.link.window)
            && let Some(owed) = attempt.owed.pop_front()
        {
            attempt.reading += 1;
            let (source, cache) = (source.clone(), self.cache.get_or_insert_default().clone());
            let (peer, number) = (peer.clone(), attempt.number);
            let read = move || Ok(Encoded::new(number, &FromSender::Supply(owed.supply(&source, &cache)?)));
            cx.run(Queue::Sending, read, move |read| {
                TransferJob::Sending(Finished::Read(peer, number, read)).into()
            });
        }
    }

    pub fn finish<F: Results>(&mut self, cx: &mut Context<F>, job: Finished) {
        match job {
            Finished::Indexed(step) => {
                let Some((requests, source)) = self.sources.finish(cx, step) else { return };
                for request in requests {
                    match &source {
                        Ok(source) => self.check_targets(cx, request, source.clone()),
                        Err(why) => _ = self.abort(cx, request, why.clone()),
                    }
                }
            }
            Finished::Checked(request, _, Err(why)) => _ = self.abort(cx, request, why),
            Finished::Checked(request, source, Ok(barred)) => {
                let Some(file) = self.files.get_mut(&request) else { return };
                (file.source, file.since) = (Some(source), self.clock);
                barred.into_iter().for_each(|(peer, why)| self.deliver(cx, request, &peer, Err(why)));
                self.end_if_delivered(cx, request);
            }
            Finished::Read(peer, number, message) => {
                let Some((_, attempt)) = current(&mut self.peers, &peer, number) else { return };
                attempt.reading -= 1;
                match message {
                    Ok(message) => self.post(cx, &peer, message),
                    Err(why) => self.give_up(cx, &peer, why),
                }
            }
        }
    }

    /// This follows the hashing, so that what is checked is the file that will be sent.
    fn check_targets<F: Results>(&mut self, cx: &mut Context<F>, request: RequestId, source: Arc<Source>) {
        let Some(file) = self.files.get_mut(&request) else { return };
        let (jobs, path) = (std::mem::take(&mut file.unchecked), source.path.clone());
        let refuse = move |job: FileJob| {
            let checked = job.save_dir().and_then(|saves| saves.check_sendable(&path, || job.opener()));
            checked.err().map(|why| (job.actor.id, why))
        };
        let label = move |barred| TransferJob::Sending(Finished::Checked(request, source, barred)).into();
        cx.run(Queue::Sending, || Ok(jobs.into_iter().filter_map(refuse).collect()), label);
    }

    /// Fails the file that a peer is taking.
    fn give_up<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId, why: Error) {
        let Some(request) = self.peers.get(peer).map(|recipient| recipient.queue[0]) else { return };
        self.withdraw(cx, request, peer, why.code);
        self.deliver(cx, request, peer, Err(why));
    }

    /// Tells a peer that no more of a file will come, if it has been offered it.
    fn withdraw<F>(&mut self, cx: &mut Context<F>, request: RequestId, peer: &PlayerId, code: Code) {
        let recipient = self.peers.get_mut(peer).filter(|recipient| recipient.queue[0] == request);
        if let Some(Attempt { number, .. }) = recipient.and_then(|recipient| recipient.attempt.take()) {
            self.outlet.cancel(&mut cx.hub, number);
            // A peer that is not told times out.
            _ = self.outlet.send(
                &mut cx.hub,
                (peer, FROM_SENDER),
                Encoded::new(number, &FromSender::Abort(code)),
                None,
            );
        }
    }

    /// Notes how a file has ended for one peer, unless it had ended already.
    fn deliver<F>(&mut self, cx: &mut Context<F>, request: RequestId, peer: &PlayerId, spared: Result<u64>) {
        if self.dequeue(request, peer)
            && let Some(file) = self.files.get_mut(&request)
        {
            file.deliveries.add(&mut cx.events, peer.clone(), spared);
            self.end_if_delivered(cx, request);
        }
    }

    /// Returns false if the peer was not waiting for the file.
    fn dequeue(&mut self, request: RequestId, peer: &PlayerId) -> bool {
        let Some(recipient) = self.peers.get_mut(peer) else { return false };
        let Some(place) = recipient.queue.iter().position(|other| *other == request) else { return false };
        recipient.queue.remove(place);
        if recipient.queue.is_empty() {
            self.peers.remove(peer);
        } else if place == 0 {
            recipient.attempt = None;
        }
        true
    }

    fn end_if_delivered<F>(&mut self, cx: &mut Context<F>, request: RequestId) {
        let Some(file) = self.files.get(&request).filter(|file| file.deliveries.are_all_in()) else { return };
        let bytes = file.source.as_ref().map_or(0, |source| source.bytes());
        let result = match file.deliveries.failure() {
            Some(why) if file.deliveries.all().iter().all(|it| it.result.is_err()) => Err(why),
            _ => Ok(Answer::SentFile { bytes, deliveries: file.deliveries.all().to_vec() }),
        };
        self.end(cx, request, result);
    }

    fn end<F>(&mut self, cx: &mut Context<F>, request: RequestId, result: Result<Answer>) {
        cx.events.push(Event::Done { request, result });
        self.sources.remove(request);
        let file = self.files.remove(&request);
        cx.trash.discard((file, self.cache.take_if(|_| self.files.is_empty())));
    }

    /// Fails a file for all the peers that lack it. Returns false if it had ended already.
    pub fn abort<F>(&mut self, cx: &mut Context<F>, request: RequestId, why: Error) -> bool {
        if !self.files.contains_key(&request) {
            return false;
        }
        for peer in Vec::from_iter(self.peers.keys().cloned()) {
            self.withdraw(cx, request, &peer, why.code);
            if self.dequeue(request, &peer)
                && let Some(file) = self.files.get_mut(&request)
            {
                file.deliveries.add(&mut cx.events, peer, Err(why.clone()));
            }
        }
        self.end(cx, request, Err(why));
        true
    }

    pub fn disconnect<F>(&mut self, cx: &mut Context<F>, peer: &PlayerId, for_good: Option<&Error>) {
        let Some(recipient) = self.peers.get_mut(peer) else { return };
        recipient.attempt = None;
        if let Some(why) = for_good {
            recipient
                .queue
                .clone()
                .into_iter()
                .for_each(|request| self.deliver(cx, request, peer, Err(why.clone())));
        }
    }

    pub fn close<F>(&mut self, cx: &mut Context<F>) {
        // The goodbye tells the peers.
        self.peers.values_mut().for_each(|recipient| recipient.attempt = None);
        self.sources = Sources::default();
        for request in Vec::from_iter(self.files.keys().copied()) {
            self.abort(cx, request, error!(Closed, "the session is closed"));
        }
    }
}

/// A peer's attempt and the request that it is for, unless the attempt with this number is over.
fn current<'a>(
    peers: &'a mut BTreeMap<PlayerId, Recipient>,
    peer: &PlayerId,
    number: u64,
) -> Option<(RequestId, &'a mut Attempt)> {
    let Recipient { queue, attempt, .. } = peers.get_mut(peer)?;
    Some((queue[0], attempt.as_mut().filter(|attempt| attempt.number == number)?))
}
