//! What a client takes from the server to keep time with it: the first reading of its clock, and the shared playback.

use super::Client;
use crate::error::{Result, error};
use crate::net::clock::Sample;
use crate::session::protocol::Welcome;
use crate::session::{EventKind, Playback};

impl Client {
    /// A welcome answers a hello as a pong does a ping, so the clock is roughly right from the start.
    pub(super) fn keep_time_with(&mut self, welcome: &mut Welcome) -> Result<()> {
        let (sent, now) = (self.hello_sent, self.cx.now);
        let sample = Sample::new(welcome.time, sent.midpoint(now), now - sent);
        let sample = sample.ok_or_else(|| error!(Damaged, "a welcome gives no time"))?;
        self.cx.clock.connect(now, welcome.clock_origin, sample);
        self.take_playback(welcome.playback.take())
    }

    pub(super) fn take_playback(&mut self, playback: Option<Playback>) -> Result<()> {
        if let Some(new) = &playback {
            new.value.check(&self.cx.options.limits)?;
            self.cx.events.player(EventKind::Playback, &new.by);
        }
        self.playback = playback;
        Ok(())
    }
}
