//! Writes one run's file.

use std::sync::Arc;

use bytes::Bytes;

use super::record::Tip;
use super::runs::{FOLDER, Run, TEMPORARY};
use crate::document::access::World;
use crate::error::{Code, Result};
use crate::store::disk::Disk;
use crate::wire;

/// A log may grow to the size of its checkpoint, or to this if that is more.
pub const MIN_LOG: u64 = 1 << 20;

pub struct RunWriter {
    disk: Arc<dyn Disk>,
    run: Run,
    state: State,
}

enum State {
    /// No world so far has held an entity, and there is no file.
    Idle,
    /// Nothing is known of the file, so the next record is a checkpoint.
    Unknown,
    Logging(Box<Log>),
}

struct Log {
    /// What the file holds, up to `tip`.
    world: World,
    tip: Tip,
    /// Whether a failed write may have left something after `tip`.
    is_torn: bool,
    /// How long the file may grow before a new checkpoint is due.
    due: u64,
}

impl RunWriter {
    pub fn new(disk: Arc<dyn Disk>, run: Run) -> Self {
        Self { disk, run, state: State::Idle }
    }

    pub fn run(&self) -> Run {
        self.run
    }

    pub fn record(&mut self, world: &World) -> Result<()> {
        match &mut self.state {
            State::Idle if world.scene().is_empty() => Ok(()),
            State::Idle | State::Unknown => self.checkpoint(world),
            State::Logging(log) => match log.append(&*self.disk, &self.run.path(), world) {
                // The file may have been cut short by hand. A full disk has no room for another.
                Err(error) if error.code != Code::DiskFull => self.checkpoint(world),
                outcome => outcome,
            },
        }
    }

    /// Replaces a log that has outgrown its checkpoint.
    pub fn compact(&mut self) -> Result<()> {
        let State::Logging(log) = &mut self.state else { return Ok(()) };
        if log.tip.offset <= log.due {
            return Ok(());
        }
        // If there is room to log but not to checkpoint, logging goes on without a failing attempt every second.
        log.due = log.tip.offset + log.tip.offset / 4;
        let world = log.world.clone();
        self.checkpoint(&world).map_err(|e| e.context("the journal is up to date, but could not be trimmed"))
    }

    /// Returns true if the file is gone. The next record then makes it again.
    pub fn notice_loss(&mut self) -> Result<bool> {
        let is_lost = matches!(self.state, State::Logging(_)) && self.disk.stat(&self.run.path())?.is_none();
        if is_lost {
            self.state = State::Unknown;
        }
        Ok(is_lost)
    }

    pub fn mark_closed(&mut self) -> Result<()> {
        if let State::Idle = self.state {
            return Ok(());
        }
        self.run.mark_closed(&*self.disk)
    }

    fn checkpoint(&mut self, world: &World) -> Result<()> {
        let mut pieces = Vec::new();
        let tip = Tip::start(&mut pieces).push(difference(&World::default(), world), &mut pieces)?;
        self.disk.make_folders(FOLDER)?;
        let staged = self.disk.stage(TEMPORARY, &pieces)?;
        self.state = State::Unknown;
        staged.commit(&self.run.path())?;
        let due = tip.offset + tip.offset.max(MIN_LOG);
        self.state = State::Logging(Box::new(Log { world: world.clone(), tip, is_torn: false, due }));
        Ok(())
    }
}

impl Log {
    fn append(&mut self, disk: &dyn Disk, path: &str, world: &World) -> Result<()> {
        let mut pieces = Vec::<Bytes>::new();
        let mut tip = self.tip;
        if *world != self.world {
            tip = tip.push(difference(&self.world, world), &mut pieces)?;
        }
        if self.is_torn || !pieces.is_empty() {
            self.is_torn = true;
            disk.write_tail(path, self.tip.offset, &pieces)?;
        }
        // An equal world is taken too, since it shares more with the next than the old one does.
        (self.world, self.tip, self.is_torn) = (world.clone(), tip, false);
        Ok(())
    }
}

fn difference(old: &World, new: &World) -> Vec<u8> {
    wire::encode(&new.delta_since(old))
}
