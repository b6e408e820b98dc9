//! Makes a version of each run's last state, and removes a run's journal only once it is one.

use bytes::Bytes;

use super::versions::{about, any_file};
use super::{EventAuthors, Provenance, SaveDir, SaveRecord};
use crate::document::HiddenEntities;
use crate::document::access::World;
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::progress::Progress;
use crate::store::history::{self, About, VersionKind};
use crate::store::journal::{self, Run};

impl SaveDir {
    /// For a run that is closing. `run` is its journal, if it has one.
    pub fn add_run(
        &self,
        run: Option<Run>,
        world: &World,
        provenance: Provenance,
        progress: &Progress,
    ) -> Result<()> {
        let file = run.and_then(|run| self.read_run(run).ok()).map(|(_, file)| file);
        let about = about_run(file.as_ref(), provenance);
        self.add(|history| history.add(about, world.scene(), Some(world), progress)).map(drop)
    }

    /// Makes versions of the runs before `own` that crashed, and removes those that the journal no longer keeps.
    pub fn archive_runs(&self, own: Run, limits: &Limits) -> Result<()> {
        let runs = journal::runs(&*self.disk)?;
        let surplus = journal::surplus(&runs);
        for run in runs.into_iter().filter(|run| run.number < own.number) {
            let is_surplus = surplus.contains(&run);
            if is_surplus || !run.closed {
                match self.archive_run(run, is_surplus, limits) {
                    Ok(()) => {}
                    // A close leaves this run to a later session. Those that are versions already can still go.
                    Err(why) if why.code == Code::Cancelled => continue,
                    Err(why) => {
                        return Err(why.context(format_args!("run {} is not in the history", run.number)));
                    }
                }
            }
            if is_surplus {
                self.disk.remove(&run.path())?;
            }
        }
        Ok(())
    }

    fn archive_run(&self, run: Run, is_surplus: bool, limits: &Limits) -> Result<()> {
        let (run, file) = self.read_run(run)?;
        // The journal does not record whom the host hid entities from, so the version is private.
        let private = Provenance { private: true, ..Provenance::default() };
        let unknown = about_run(Some(&file), private.clone());
        if self.history().holds(|version| version.about.file == unknown.file)? {
            return Ok(());
        }
        // A recovery may be replaying the same run just now, so leave it most of the memory.
        let (limits, progress) = (Limits { max_memory: limits.max_memory / 4, ..*limits }, &self.maintenance);
        let added = match journal::replay_file(&file, run, &limits, progress).map(|recovered| recovered.world)
        {
            Ok(world) if world.scene().is_empty() => return Ok(()),
            Ok(world) => {
                let (authors, hidden) =
                    (EventAuthors::of(world.scene()), HiddenEntities::of(world.scene(), &world));
                let about = about_run(Some(&file), Provenance { authors, hidden, ..private });
                self.add(|history| history.add(about, world.scene(), Some(&world), progress))
            }
            Err(why) if why.code == Code::Cancelled => Err(why),
            Err(_) if is_surplus => self.add(|history| history.add_file(unknown, file, &any_file())),
            // The run cannot be replayed, but its file stays until it is recovered or dismissed.
            Err(_) => return Ok(()),
        };
        added.map(drop)
    }

    /// Follows a run that has been marked as closed since it was listed.
    fn read_run(&self, run: Run) -> Result<(Run, Bytes)> {
        let read = |run: Run| self.disk.read(&run.path(), u64::MAX).map(|file| (run, file));
        read(run).or_else(|_| read(Run { closed: true, ..run }))
    }
}

fn about_run(journal: Option<&Bytes>, provenance: Provenance) -> About {
    let file = journal.map(|file| history::hash_file(std::slice::from_ref(file)));
    About { file, ..about(VersionKind::Run, &SaveRecord::new(None, provenance)) }
}
