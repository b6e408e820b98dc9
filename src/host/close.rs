//! Closing: the one call that waits, up to a deadline.

use std::time::{Duration, Instant};

use super::{Callbacks, Session, State};
use crate::error::{Result, catch, error};

/// What a `close` left undone.
#[derive(Clone, Debug, Default)]
pub struct CloseReport {
    /// One sentence for each save or journal that is not known to be on the disk.
    pub unsaved: Vec<String>,
    /// A worker is stuck and still runs this library's code, so the library must stay loaded.
    pub stalled: bool,
}

impl CloseReport {
    /// A refusal that lists what is unsaved, if anything is.
    pub fn to_result(&self) -> Result<()> {
        match self.unsaved.join("; ") {
            unsaved if unsaved.is_empty() => Ok(()),
            unsaved if self.stalled => Err(error!(Timeout, "{unsaved}")),
            unsaved => Err(error!(Io, "{unsaved}")),
        }
    }
}

impl Session {
    /// Finishes the saves, writes the exit saves and the journal, and ends the threads.
    ///
    /// The only callback that runs is `send`, for the goodbyes, and with no `callbacks` not even that. From a
    /// callback this only asks for the close, whose failure is then an `error` event. A second close does nothing
    /// but say again whether the first one stalled.
    pub fn close(&self, callbacks: Option<&mut dyn Callbacks>) -> CloseReport {
        if self.is_in_callback() {
            self.close_wanted.set(true);
            return CloseReport::default();
        }
        let Ok(mut state) = self.state.try_borrow_mut() else { return CloseReport::default() };
        if std::mem::replace(&mut state.closed, true) {
            return CloseReport { unsaved: Vec::new(), stalled: state.stalled };
        }
        let timeout = state.core.base().options().close_timeout.min(86_400.0);
        let deadline = Instant::now() + Duration::from_secs_f64(timeout);
        state.workers.hurry();
        // After a bug the scene is in doubt, so it must not replace a good journal.
        let wound_down = state.retired.clone().map_or_else(|| catch(|| state.wind_down(deadline)), Err);
        let unsaved = wound_down.unwrap_or_else(|bug| vec![format!("nothing was saved at the close: {bug}")]);
        drop(state);
        if let Some(callbacks) = callbacks {
            self.transmit(0, None, callbacks);
        }
        let state = &mut *self.state.borrow_mut();
        state.retired.get_or_insert_with(|| error!(Closed, "the session is closed"));
        state.dispatch();
        state.stalled = !state.workers.stop(deadline);
        CloseReport { unsaved, stalled: state.stalled }
    }

    pub(super) fn close_if_wanted(&self, callbacks: &mut dyn Callbacks) {
        if !self.is_in_callback()
            && self.close_wanted.take()
            && let Err(unsaved) = self.close(Some(callbacks)).to_result()
        {
            self.state.borrow_mut().core.base_mut().events.error(None, unsaved);
        }
    }
}

impl State {
    fn wind_down(&mut self, deadline: Instant) -> Vec<String> {
        self.core.begin_close();
        loop {
            while self.core.step() {}
            self.dispatch();
            if self.core.has_wound_down() {
                break;
            }
            let Some(finish) = self.workers.wait(deadline) else { break };
            finish.apply(&mut *self.core);
        }
        self.core.finish_close()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close(None);
    }
}
