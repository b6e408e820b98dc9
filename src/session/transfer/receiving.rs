//! The files on their way in: at most one from each peer, with at most one job for it at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::message::{FROM_RECEIVER, FromReceiver, FromSender, Tally, abort_reason};
use super::outlet::{Encoded, Outlet};
use super::{Results, TransferJob};
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::net::link::StreamId;
use crate::session::{Context, Event, ProgressReport, Queue};
use crate::store::Saved;
use crate::store::exchange::{
    FileName, Inbox, Intake, IntakeOptions, Offer, Request, Status, Supply, pieces_in_flight, total_len,
};

/// The least seconds between two reports of progress to a sender.
const REPORT_INTERVAL: f64 = 0.25;

/// A file from which nothing has come for this many of the link's time-outs gives up its room.
const TIMEOUTS: f64 = 4.0;

pub enum Finished {
    Established(Result<()>),
    Advanced(PlayerId, Result<Step>),
    Released(PlayerId),
}

pub struct Step {
    file: Saved,
    spared: Option<u64>,
    status: Status,
    requests: Vec<Request>,
    /// None once the file is whole.
    intake: Option<Box<Intake>>,
}

#[derive(Default)]
pub struct Receiving {
    inbox: Option<Inbox>,
    peers: BTreeMap<PlayerId, Sender>,
    /// The peers who have been asked to offer a file again, since the host changed the earlier copy.
    retrying: BTreeSet<PlayerId>,
    outlet: Outlet,
}

#[derive(Default)]
struct Sender {
    arrival: Option<Arrival>,
    is_with_worker: bool,
    /// An attempt that is over, until a worker has let go of its files.
    ended: Option<Ended>,
}

struct Ended {
    /// None while the worker still has it.
    intake: Option<Box<Intake>>,
    /// Whether what has come is kept to resume from.
    is_kept: bool,
}

struct Arrival {
    attempt: u64,
    name: FileName,
    bytes: u64,
    /// None while the worker has it.
    work: Option<Work>,
    /// What has come since the worker last had it.
    supplies: Vec<Supply>,
    can_advance: bool,
    /// For each request that has no answer yet, how many of the file's bytes it is for.
    asked: VecDeque<u64>,
    /// Its path and what is spared, once the worker has searched the disk.
    plan: Option<(String, u64)>,
    /// The file's bytes in the pieces that have come, and in what has come of the next.
    arrived: u64,
    arriving: u64,
    /// What the host and the sender were last told.
    shown: Option<Tally>,
    reported: Option<Tally>,
    /// In seconds.
    since_report: f64,
    idle: f64,
}

enum Work {
    Open(Inbox, Offer, IntakeOptions),
    Continue(Box<Intake>),
}

impl Receiving {
    pub fn len(&self) -> usize {
        self.peers.len()
    }

    pub fn set_inbox<F: Results>(&mut self, cx: &mut Context<F>, inbox: Option<Inbox>) {
        if self.inbox.as_ref().map(|it| &it.folder) != inbox.as_ref().map(|it| &it.folder) {
            for peer in Vec::from_iter(self.peers.keys().cloned()) {
                self.reply(cx, &peer, &FromReceiver::Refuse(Code::Cancelled));
                self.end(cx, &peer, false);
            }
        }
        if let Some(inbox) = inbox.clone() {
            run(cx, move || inbox.establish(), Finished::Established);
        }
        self.inbox = inbox;
    }

    pub fn begin_tick<F: Results>(&mut self, cx: &mut Context<F>, elapsed: f64) {
        for peer in Vec::from_iter(self.peers.keys().cloned()) {
            let Some(Sender { arrival: Some(arrival), is_with_worker, .. }) = self.peers.get_mut(&peer)
            else {
                continue;
            };
            arrival.idle = if *is_with_worker { 0.0 } else { arrival.idle + elapsed };
            arrival.since_report += elapsed;
            let tally = arrival.show(cx, &peer);
            if arrival.idle >= TIMEOUTS * cx.options.link.timeout {
                self.refuse(cx, &peer, error!(Timeout, "it made no progress for too long"));
            } else if arrival.since_report >= REPORT_INTERVAL
                && (*is_with_worker || tally != arrival.reported)
            {
                (arrival.since_report, arrival.reported) = (0.0, tally);
                self.reply(cx, &peer, &FromReceiver::Progress(tally));
            }
        }
    }

    /// Part of a message has come.
    pub fn note_movement(&mut self, peer: &PlayerId, done: u64, total: u64) {
        if let Some(arrival) = self.arrival(peer) {
            let share = done as f64 / total.max(1) as f64;
            let part =
                arrival.asked.front().filter(|_| done < total).map_or(0, |&it| (it as f64 * share) as u64);
            (arrival.arriving, arrival.idle) = (arrival.arriving.max(part), 0.0);
        }
    }

    /// Returns false if the stream is not one of these messages. If one fails, the two ends time out.
    pub fn end_message(&mut self, stream: StreamId) -> bool {
        self.outlet.end(stream).is_some()
    }

    /// Fails if the message breaks the protocol.
    pub fn take<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        peer: &PlayerId,
        (attempt, message): (u64, FromSender),
    ) -> Result<()> {
        match (message, self.arrival(peer).filter(|arrival| arrival.attempt == attempt)) {
            (FromSender::Offer(offer), _) => self.consider(cx, peer, attempt, offer),
            (_, None) => {}
            (FromSender::Supply(supply), Some(arrival)) => {
                ensure!(!arrival.asked.is_empty(), Damaged, "it was not asked for");
                arrival.arrived += arrival.asked.pop_front().unwrap_or_default();
                (arrival.arriving, arrival.idle, arrival.can_advance) = (0, 0.0, true);
                arrival.supplies.push(supply);
                self.resume(cx, peer);
            }
            (FromSender::Abort(code), Some(_)) => {
                self.tell_host(cx, peer, abort_reason(code));
                self.end(cx, peer, code != Code::Cancelled);
            }
        }
        Ok(())
    }

    fn consider<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId, attempt: u64, offer: Offer) {
        self.end(cx, peer, true);
        let options = IntakeOptions {
            uses_earlier: !self.retrying.remove(peer),
            max_pieces: pieces_in_flight(cx.options.link.window),
        };
        let Some(inbox) = self.inbox.clone() else {
            return self.send(cx, peer, Encoded::new(attempt, &FromReceiver::Refuse(Code::Denied)));
        };
        let inbox = inbox.with_player_quota(cx.options.player_quota);
        let arrival = Arrival::new(attempt, inbox, offer, options);
        self.peers.entry(peer.clone()).or_default().arrival = Some(arrival);
        self.resume(cx, peer);
    }

    /// Gives the worker its next job for a peer, if it has none and there is one.
    fn resume<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId) {
        let Some(sender) = self.peers.get_mut(peer).filter(|sender| !sender.is_with_worker) else { return };
        let from = peer.clone();
        if let Some(Ended { intake: Some(intake), is_kept }) = sender.ended.take() {
            let release = move || {
                if !is_kept {
                    intake.discard();
                }
                Ok(())
            };
            run(cx, release, |_| Finished::Released(from));
            sender.is_with_worker = true;
        } else if let Some(arrival) = &mut sender.arrival {
            let Some(work) = arrival.work.take_if(|_| arrival.can_advance) else { return };
            let (supplies, bytes, peer) =
                (std::mem::take(&mut arrival.supplies), arrival.bytes, peer.clone());
            run(cx, move || work.advance(&peer, supplies, bytes), |step| Finished::Advanced(from, step));
            (sender.is_with_worker, arrival.can_advance) = (true, false);
        } else {
            self.peers.remove(peer);
        }
    }

    pub fn finish<F: Results>(&mut self, cx: &mut Context<F>, job: Finished) {
        let (peer, step) = match job {
            Finished::Established(result) => return result.unwrap_or_else(|why| cx.events.error(None, why)),
            Finished::Advanced(peer, step) => (peer, Some(step)),
            Finished::Released(peer) => (peer, None),
        };
        let Some(sender) = self.peers.get_mut(&peer) else { return };
        sender.is_with_worker = false;
        match (step, &mut sender.ended) {
            (None, _) | (Some(Err(_)), Some(_)) => {}
            // Too late to be stopped, the file is there.
            (Some(Ok(Step { intake: None, file, .. })), Some(_)) => announce(cx, &peer, file),
            (Some(Ok(step)), Some(ended)) => ended.intake = step.intake,
            (Some(Ok(step)), None) => self.take_step(cx, &peer, step),
            (Some(Err(why)), None) if why.code == Code::Conflict => self.retry(cx, &peer),
            (Some(Err(why)), None) => self.refuse(cx, &peer, why),
        }
        self.resume(cx, &peer);
    }

    fn take_step<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId, step: Step) {
        let Some(arrival) = self.arrival(peer) else { return };
        let Step { file, spared, status, requests, intake } = step;
        arrival.plan = spared.map(|spared| (file.path.clone(), spared));
        if status == Status::Whole {
            arrival.show(cx, peer);
            announce(cx, peer, file);
            self.reply(cx, peer, &FromReceiver::Whole { spared: spared.unwrap_or_default() });
            return self.end(cx, peer, true);
        }
        arrival.work = intake.map(Work::Continue);
        arrival.can_advance |= status == Status::Working;
        arrival.asked.extend(requests.iter().map(|request| match request {
            Request::Chunks | Request::Confirmation => 0,
            Request::Piece(ranges) => total_len(ranges),
        }));
        requests.into_iter().for_each(|request| self.reply(cx, peer, &FromReceiver::Request(request)));
    }

    fn retry<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId) {
        self.reply(cx, peer, &FromReceiver::Again);
        self.retrying.insert(peer.clone());
        self.end(cx, peer, true);
    }

    fn refuse<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId, why: Error) {
        self.reply(cx, peer, &FromReceiver::Refuse(why.code));
        self.tell_host(cx, peer, why);
        self.end(cx, peer, true);
    }

    fn tell_host<F>(&mut self, cx: &mut Context<F>, peer: &PlayerId, why: Error) {
        if let Some(Arrival { name, .. }) = self.arrival(peer) {
            cx.events.error(peer.unless_host().as_ref(), why.context(format_args!("receiving {name}")));
        }
    }

    pub fn disconnect<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId) {
        self.retrying.remove(peer);
        self.end(cx, peer, true);
    }

    /// Ends a peer's attempt, if it has one.
    fn end<F: Results>(&mut self, cx: &mut Context<F>, peer: &PlayerId, is_kept: bool) {
        let Some(sender) = self.peers.get_mut(peer) else { return };
        match sender.arrival.take().map(|arrival| arrival.work) {
            None | Some(Some(Work::Open(..))) => {}
            Some(Some(Work::Continue(intake))) => {
                sender.ended = Some(Ended { intake: Some(intake), is_kept })
            }
            Some(None) => sender.ended = Some(Ended { intake: None, is_kept }),
        }
        self.resume(cx, peer);
    }

    fn arrival(&mut self, peer: &PlayerId) -> Option<&mut Arrival> {
        self.peers.get_mut(peer)?.arrival.as_mut()
    }

    /// Sends a message about a peer's current attempt.
    fn reply<F>(&mut self, cx: &mut Context<F>, peer: &PlayerId, message: &FromReceiver) {
        if let Some(attempt) = self.arrival(peer).map(|arrival| arrival.attempt) {
            self.send(cx, peer, Encoded::new(attempt, message));
        }
    }

    fn send<F>(&mut self, cx: &mut Context<F>, peer: &PlayerId, message: Encoded) {
        // The link refuses only if it is down or the peer reads nothing, and either ends the attempt.
        _ = self.outlet.send(&mut cx.hub, (peer, FROM_RECEIVER), message, None);
    }
}

impl Arrival {
    fn new(attempt: u64, inbox: Inbox, offer: Offer, options: IntakeOptions) -> Self {
        Self {
            attempt,
            name: offer.name.clone(),
            bytes: offer.bytes,
            work: Some(Work::Open(inbox, offer, options)),
            supplies: Vec::new(),
            can_advance: true,
            asked: VecDeque::new(),
            plan: None,
            arrived: 0,
            arriving: 0,
            shown: None,
            reported: None,
            since_report: 0.0,
            idle: 0.0,
        }
    }

    /// Tells the host how far the file has come, if that is news, and gives that.
    fn show<F>(&mut self, cx: &mut Context<F>, peer: &PlayerId) -> Option<Tally> {
        let &(ref path, spared) = self.plan.as_ref()?;
        let tally = Tally { done: spared + self.arrived + self.arriving, spared };
        if self.shown.replace(tally) != Some(tally) {
            cx.events.push(Event::Progress(ProgressReport::of_file(
                peer,
                path,
                (tally.done, self.bytes),
                spared,
            )));
        }
        Some(tally)
    }
}

impl Work {
    fn advance(self, sender: &PlayerId, supplies: Vec<Supply>, bytes: u64) -> Result<Step> {
        let mut intake = match self {
            Self::Open(inbox, offer, options) => Box::new(Intake::open(&inbox, sender, offer, options)?),
            Self::Continue(intake) => intake,
        };
        let mut requests = Vec::new();
        let status = intake.advance(supplies, &mut requests)?;
        let (file, spared) = (Saved { path: intake.path().to_owned(), bytes }, intake.spared());
        Ok(Step { file, spared, status, requests, intake: (status != Status::Whole).then_some(intake) })
    }
}

fn announce<F>(cx: &mut Context<F>, peer: &PlayerId, file: Saved) {
    cx.events.push(Event::File { from: peer.unless_host(), file });
}

fn run<F: Results, T>(
    cx: &mut Context<F>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
    label: impl FnOnce(Result<T>) -> Finished + Send + 'static,
) {
    cx.run(Queue::Receiving, work, |result| TransferJob::Receiving(label(result)).into());
}
