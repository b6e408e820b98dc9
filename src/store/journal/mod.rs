//! The journal: a checkpoint of the world and the changes since, from which a crashed session's work comes
//! back. `docs/journal-format.md` specifies it.
//!
//! A checkpoint and its log are one file. A new checkpoint is renamed over that file, so the log goes in the
//! very step that makes it needless.

mod ids;
mod record;
mod replay;
mod runs;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::Arc;

#[cfg(any(test, fuzzing))]
pub use self::record::{Reader, Tip};
pub use self::replay::{Recovered, replay};
pub use self::runs::{Run, list as runs};
use self::writer::Writer;
use super::disk::{Disk, Lock};
use crate::access::World;
use crate::error::{Error, Result, error};
use crate::limits::Limits;
use crate::progress::Progress;

/// Call [`Self::open`], then [`Self::record`] and [`Self::recover`] in any order, then [`Self::close`].
pub struct Journal {
    disk: Arc<dyn Disk>,
    open: Option<Open>,
}

struct Open {
    /// The newest run before this one.
    previous: Option<Run>,
    writer: Writer,
    _lock: Lock,
}

/// How the last run that recorded anything ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Previous {
    /// There is nothing to recover.
    None,
    Closed,
    Crashed,
}

impl Journal {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, open: None }
    }

    /// Takes the lock, and leaves what earlier runs wrote for [`Self::recover`].
    pub fn open(&mut self) -> Result<Previous> {
        self.disk.make_folders(runs::FOLDER)?;
        let lock = self.disk.try_lock(runs::LOCK)?;
        let lock = lock.ok_or_else(|| error!(Locked, "another session holds the journal in this folder"))?;
        self.disk.remove(runs::TEMPORARY)?;
        let previous = runs::list(&*self.disk)?.pop();
        let writer = Writer::new(self.disk.clone(), Run::after(previous)?);
        self.open = Some(Open { previous, writer, _lock: lock });
        Ok(previous
            .map_or(Previous::None, |run| if run.closed { Previous::Closed } else { Previous::Crashed }))
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Makes a world durable. After a failure, the next call that succeeds makes up for it.
    pub fn record(&mut self, world: &World) -> Result<()> {
        let writer = &mut self.opened()?.writer;
        writer.record(world)?;
        writer.compact()
    }

    /// The world as the previous run left it, with `last_id` past any id that a crash may have lost. That
    /// run's file stays as it is.
    pub fn recover(&mut self, limits: &Limits, progress: &Progress) -> Result<Recovered> {
        let previous = self.opened()?.previous.ok_or_else(no_run)?;
        let mut recovered = replay(&*self.disk, previous, limits, progress)?;
        // A full disk is a likely cause of the crash, and must not keep the work from coming back.
        if let Err(fault) = ids::skip_lost(&*self.disk, &mut recovered.world) {
            recovered.warnings.push(fault.message);
        }
        Ok(recovered)
    }

    /// Records, marks a clean end and lets go of the lock. After a failure the journal is still open.
    pub fn close(&mut self, world: &World) -> Result<()> {
        let writer = &mut self.opened()?.writer;
        writer.record(world)?;
        writer.mark_closed()?;
        self.open = None;
        Ok(())
    }

    fn opened(&mut self) -> Result<&mut Open> {
        self.open.as_mut().ok_or_else(|| error!(Closed, "the journal is not open"))
    }
}

fn no_run() -> Error {
    error!(Empty, "there is no journal to recover")
}

/// As [`replay()`], for the newest run.
#[cfg(test)]
pub fn read(disk: &dyn Disk, limits: &Limits, progress: &Progress) -> Result<Recovered> {
    replay(disk, runs(disk)?.pop().ok_or_else(no_run)?, limits, progress)
}
