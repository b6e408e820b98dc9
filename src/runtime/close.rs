//! Closing: the one call that waits, up to a deadline.

use std::time::{Duration, Instant};

use super::{Callbacks, Session, State, either};
use crate::error::{Code, Error, Result, catch, error};
use crate::server::Server;

/// Edits that have been received may take this part of `close_timeout` to land. The rest is for saving them.
const LANDING_SHARE: f64 = 0.5;

impl Session {
    /// Saves the scene with the edits that have been received, makes the other saves, and ends the threads.
    ///
    /// It runs `send`, for the goodbyes, and `ask` only after [`Self::ask_hooks_in_close`]. From a callback this
    /// only asks for the close, whose failure is then an `error` event. A second close does nothing.
    pub fn close(&self, mut callbacks: Option<&mut dyn Callbacks>) -> Result<()> {
        let mut state = self.state_mut()?;
        if self.is_in_callback() {
            self.close_wanted.set(true);
            return Ok(());
        }
        if std::mem::replace(&mut state.closed, true) {
            return Ok(());
        }
        let timeout = Duration::from_secs_f64(state.endpoint.options().close_timeout.min(86_400.0));
        let [land_by, deadline] = [LANDING_SHARE, 1.0].map(|share| Instant::now() + timeout.mul_f64(share));
        either!(&mut state.endpoint, |_, workers| workers.hurry());
        drop(state);
        let hooks = callbacks.as_deref_mut().filter(|_| self.asks_hooks_in_close.get());
        let wound_down = self.wind_down(hooks, land_by, deadline);
        let unsaved = wound_down.unwrap_or_else(|bug| vec![bug.context("nothing was saved at the close")]);
        match callbacks {
            Some(callbacks) => _ = self.transmit(0, None, callbacks),
            // This is how a session that is dropped closes, and then nobody sees the result.
            None => unsaved.iter().for_each(|why| log::error!("as a session closed: {why}")),
        }
        let state = &mut *self.state.borrow_mut();
        state.retired.get_or_insert_with(|| error!(Closed, "the session is closed"));
        state.endpoint.dispatch();
        state.stalled = !either!(&mut state.endpoint, |_, workers| workers.stop(deadline));
        report(&unsaved)
    }

    /// Has a close ask the hooks about the edits that it lands, in place of refusing those edits.
    pub fn ask_hooks_in_close(&self) {
        self.asks_hooks_in_close.set(true);
    }

    /// Gives what is unsaved. After a bug it fails, since a scene that is in doubt must not replace a good journal.
    fn wind_down(
        &self,
        mut hooks: Option<&mut (dyn Callbacks + '_)>,
        land_by: Instant,
        deadline: Instant,
    ) -> Result<Vec<Error>> {
        self.endpoint(|endpoint| {
            either!(endpoint, |side| side.begin_close());
            Ok(())
        })?;
        while let now = Instant::now()
            && now < deadline
        {
            if let Some(callbacks) = hooks.as_deref_mut().filter(|_| now < land_by)
                && let Some(hook) =
                    self.endpoint(|it| Ok(it.server().and_then(Server::poll_hook_in_close)))?
            {
                // A hook that panics has refused, and the scene must still be saved.
                _ = catch(|| self.put_off(self.ask(hook, callbacks)?));
            } else if self.enter(|state| Ok(state.step_close(now, land_by, deadline)))? {
                break;
            }
        }
        self.endpoint(|endpoint| Ok(either!(endpoint, |side| side.finish_close())))
    }

    /// Whether a worker is stuck and still runs this library's code, so that the library must stay loaded.
    pub fn is_stalled(&self) -> bool {
        self.state.borrow().stalled
    }

    pub(super) fn close_if_wanted(&self, callbacks: &mut dyn Callbacks) {
        if !self.is_in_callback()
            && self.close_wanted.take()
            && let Err(unsaved) = self.close(Some(callbacks))
            && let Ok(mut state) = self.state_mut()
        {
            state.endpoint.events().error(None, unsaved);
        }
    }
}

impl State {
    /// Does a piece of a close's work, or waits for a worker. Returns true once all is done.
    fn step_close(&mut self, now: Instant, land_by: Instant, deadline: Instant) -> bool {
        if now >= land_by {
            either!(&mut self.endpoint, |side| side.stop_edits());
        }
        let is_busy = self.endpoint.step();
        self.endpoint.dispatch();
        if !is_busy && either!(&self.endpoint, |side| side.has_wound_down()) {
            return true;
        }
        self.endpoint.finish_job((!is_busy).then_some(if now < land_by { land_by } else { deadline }));
        false
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        _ = self.close(None);
    }
}

/// One refusal that lists the saves that are not known to be on the disk, and the edits that did not land.
fn report(unsaved: &[Error]) -> Result<()> {
    let code = if unsaved.iter().any(|why| why.code == Code::Timeout) { Code::Timeout } else { Code::Io };
    let messages: Vec<_> = unsaved.iter().map(|why| why.message.as_str()).collect();
    if unsaved.is_empty() { Ok(()) } else { Err(Error::new(code, messages.join("; "))) }
}
