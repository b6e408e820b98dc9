//! The journal's folder: one numbered file for each run that had something to record.
//!
//! A run never writes to another's file, so setting a journal aside takes no step that could be cut short.

use crate::error::{Result, error};
use crate::store::disk::{Disk, join};

pub const FOLDER: &str = ".keystage/journal";
pub const LOCK: &str = ".keystage/journal/lock";
pub const LAST_ID: &str = ".keystage/journal/last-id";
pub const TEMPORARY: &str = ".keystage/journal/checkpoint.tmp";

/// How many earlier runs are kept beside the present one.
pub const KEPT: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    pub number: u64,
    /// Whether it ended cleanly.
    pub closed: bool,
}

impl Run {
    /// The run that follows `last`.
    pub fn after(last: Option<Self>) -> Result<Self> {
        let number = last.map_or(Some(1), |last| last.number.checked_add(1));
        let number = number.ok_or_else(|| error!(Limit, "{FOLDER} has run out of numbers"))?;
        Ok(Self { number, closed: false })
    }

    pub fn path(self) -> String {
        join(FOLDER, &self.file_name())
    }

    fn file_name(self) -> String {
        format!("{:06}.{}", self.number, if self.closed { "closed" } else { "open" })
    }

    fn parse(file_name: &str) -> Option<Self> {
        let (number, state) = file_name.split_once('.')?;
        Some(Self { number: number.parse().ok()?, closed: state == "closed" })
            .filter(|run| run.file_name() == file_name)
    }
}

/// Every run, from the oldest.
pub fn list(disk: &dyn Disk) -> Result<Vec<Run>> {
    let mut runs: Vec<_> = disk.list(FOLDER)?.iter().filter_map(|name| Run::parse(name)).collect();
    runs.sort();
    Ok(runs)
}
