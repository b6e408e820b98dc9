//! The connection to the server, and what the server says.

use super::{Client, Finished, Phase, different_scene};
use crate::document::Cause;
use crate::error::{Code, Error, Result, ensure};
use crate::net::link::{HubEvent, Rope};
use crate::session::protocol::{self, Cap, Down, MAX_INLINE, TRANSFERS, Up, Welcome};
use crate::session::{EventKind, Queue};

impl Client {
    pub(super) fn step_link(&mut self) -> bool {
        let mut is_busy = self.cx.hub.step();
        while let Some(event) = self.cx.hub.poll_event() {
            is_busy = true;
            match self.streams.handle(&mut self.cx, event, Finished::StreamAssembled) {
                Some(HubEvent::Up { .. }) => {
                    self.hello_sent = self.cx.now;
                    self.send(&Up::Hello(self.identity));
                }
                Some(HubEvent::Pong { sample, .. }) => self.cx.clock.take(self.cx.now, sample),
                Some(HubEvent::Down { why, fatal, .. }) => self.link_down(why, fatal),
                Some(HubEvent::Stream { channel: TRANSFERS, data, .. }) => {
                    let taken = self.take_bundle(data);
                    self.check(taken);
                }
                Some(HubEvent::Message { bytes: data, .. } | HubEvent::Stream { data, .. }) => {
                    self.decode(data)
                }
                Some(HubEvent::Datagram { bytes, .. }) => self.take_datagram(&bytes),
                Some(HubEvent::Sent { stream, result }) if !self.upload_ended(stream, &result) => {
                    self.check(result.map(drop));
                }
                _ => {}
            }
        }
        is_busy
    }

    fn link_down(&mut self, why: Error, fatal: bool) {
        let was_welcome = self.is_welcome();
        self.connection += 1;
        self.end_round();
        self.lose_authority();
        self.end_live_traffic();
        if let Some(own) = self.own.as_ref().filter(|_| was_welcome) {
            self.cx.events.left(own, why.clone());
        }
        if fatal {
            self.refuse_pending(&why);
        } else {
            let why = Error { code: Code::Disconnected, ..why.clone() };
            self.fail_file_ops(&why);
            self.refuse_authority_requests(&why);
        }
        if fatal || why.code == Code::Timeout {
            self.cx.events.error(None, why.clone());
        }
        self.phase = if fatal { Phase::Ended(why) } else { Phase::Dialing };
        self.stop_fetching();
    }

    /// After a failure the connection starts again, unless that could not help.
    pub(super) fn check(&mut self, result: Result<()>) {
        match result {
            Err(why) if why.code == Code::Limit => self.give_up(why),
            Err(why) if self.cx.hub.is_up(&self.server) => {
                self.cx.events.error(None, why);
                self.cx.hub.reset(&self.server);
            }
            _ => {}
        }
    }

    pub(super) fn give_up(&mut self, why: Error) {
        self.cx.hub.reject(&self.server, why.context("the client cannot take the server's scene"));
    }

    /// While a worker reads something long, the later messages wait.
    fn decode(&mut self, data: Rope) {
        if let Some(down) = protocol::unpack_quickly(&data, 2 * MAX_INLINE) {
            let taken = self.take(down);
            return self.check(taken);
        }
        let (connection, max) = (self.connection, self.max_unpacked());
        self.cx.hub.pause(&self.server, true);
        let read = move || protocol::unpack(&data.into_bytes(), max);
        self.cx.run(Queue::Player(0), read, move |message| Finished::Decoded(connection, message));
    }

    pub(super) fn take_decoded(&mut self, message: Result<Box<Down>>) {
        self.cx.hub.pause(&self.server, false);
        let taken = message.and_then(|down| self.take(*down));
        self.check(taken);
    }

    pub(super) fn max_unpacked(&self) -> Cap {
        (self.cx.options.limits.max_memory.min(1 << 30) as usize, "max_memory")
    }

    fn take(&mut self, message: Down) -> Result<()> {
        if let Down::Welcome(welcome) = message {
            return self.welcome(*welcome);
        }
        if !self.is_welcome() {
            // A client that holds another scene hears this again, since it dials afresh before it goes on.
            return Ok(());
        }
        match message {
            Down::Welcome(_) => {}
            Down::Lease(ids) => self.requests.add_lease(ids),
            Down::Round(round) => {
                self.catch_up.open(round);
                self.drop_early_slots();
            }
            Down::Probe { round, entities } => self.list_blocks(round, entities),
            Down::Update(update) => self.take_update(update),
            Down::Gone(id, by) => self.take_removal(id, by),
            Down::Shipping(serial) => self.expect_bundle(serial),
            Down::Progress { done, total } => self.cx.events.join_progress(self.own.as_ref(), done, total),
            Down::Synced => self.synced(),
            Down::Check(sum) => self.verify(sum),
            Down::Resync => self.begin_round(),
            Down::Settled(edit, result) => self.settle(edit, result),
            Down::Answer(id, result) => self.take_answer(id, result),
            Down::Player(id, profile) => self.take_profile(id, profile),
            Down::Asked(id, player) => {
                self.cx.events.entity(EventKind::Request, id, Some(&player), Cause::Request)
            }
            Down::Live(subject, slot) => self.take_slot(subject, *slot)?,
            Down::Forget(subjects) => self.inbox.forget(subjects),
            Down::Autosave => self.autosave(),
            Down::Playback(playback) => self.take_playback(Some(*playback))?,
        }
        Ok(())
    }

    fn welcome(&mut self, mut welcome: Welcome) -> Result<()> {
        ensure!(matches!(self.phase, Phase::Dialing), Damaged, "a welcome came out of turn");
        let is_other = self.scene.is_some_and(|scene| scene != welcome.scene);
        let must_ask = is_other && !self.world.scene().is_empty() && !self.accepts_any;
        // While the server may yet recover our scene, our edits wait for that.
        if is_other && !(must_ask && welcome.recoverable) {
            self.refuse_pending(&different_scene());
        }
        if must_ask {
            self.cx.events.error(None, different_scene());
            self.phase = Phase::OtherScene { recoverable: welcome.recoverable };
            return Ok(());
        }
        self.requests.restart(&welcome, !is_other);
        if self.prediction.is_empty() {
            // Edits that were given up on may still be in the view.
            let confirmed = self.replica.world().clone();
            self.cx.trash.discard(std::mem::replace(&mut self.world, confirmed));
        }
        let own = welcome.profile.actor.id.clone();
        (self.phase, self.scene, self.own) = (Phase::Joining, Some(welcome.scene), Some(own.clone()));
        self.accepts_any = false;
        self.restart_live(!is_other);
        self.cx.events.player(EventKind::Joining, &own);
        self.keep_time_with(&mut welcome)?;
        self.take_profile(own, Some(welcome.profile));
        self.begin_round();
        Ok(())
    }
}
