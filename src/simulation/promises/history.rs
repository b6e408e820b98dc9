//! No save is replaced or removed before it is a version, and every version can still be loaded, unless its save
//! was purged or the thinning that `docs/history.md` states took it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::*;
use crate::model::scene::Digest;
use crate::store::history::{self, Version, VersionKind};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

#[derive(Default)]
pub struct History {
    /// A reader of its own, as the command would be.
    reader: Option<history::History>,
    /// The versions that were there at the last look.
    versions: BTreeMap<u64, Seen>,
    /// The file that each version has stood for, and the digest of its scene.
    kept: Vec<(history::Hash, Digest)>,
    files: BTreeMap<String, Bytes>,
    purged: BTreeSet<String>,
    /// The disk's count of changes at the last look.
    steps: u64,
    /// The history's files at the last look. None of them changes once it has its name.
    stored: Option<Vec<String>>,
    pub thinned: usize,
}

struct Seen {
    version: Arc<Version>,
    digest: Digest,
    names: BTreeSet<Name>,
}

impl History {
    fn load(&mut self, version: &Version) -> Result<Scene> {
        let reader = self.reader.as_mut().unwrap();
        Ok(reader.load(version, &read_options(), &Progress::default())?.scene)
    }

    fn is_purged(&self, save: Option<&SaveName>) -> bool {
        save.is_some_and(|save| self.purged.contains(&save.identity()))
    }

    fn may_be_thinned(&self, Seen { version, names, .. }: &Seen, now: f64) -> bool {
        let (about, age) = (&version.about, now - version.time);
        let newer = self.versions.range(version.number..).map(|(_, seen)| seen);
        let newer = newer.filter(|seen| seen.version.about.player == about.player);
        let series = newer.clone().map(|seen| &seen.version).filter(|other| {
            other.about.what == about.what
                && (about.what != VersionKind::Save || other.save() == version.save())
        });
        let period = [(7.0 * DAY, HOUR), (90.0 * DAY, DAY)].into_iter().find(|&(below, _)| age < below);
        let period_of = |version: &Version| (version.time / period.map_or(7.0 * DAY, |it| it.1)).floor();
        // A purge may since have taken the version that made this one needless.
        let is_held_later =
            |name| newer.clone().any(|seen| seen.names.contains(name)) || !self.purged.is_empty();
        about.what != VersionKind::Mark
            && age >= DAY
            && series.clone().count() >= 10
            && series.clone().any(|other| period_of(other) == period_of(version))
            && names.iter().all(is_held_later)
    }
}

impl Studio {
    pub(super) fn use_history(&mut self, player: &'static str, entities: usize) {
        let any = self.rng.choice(self.history.versions.keys()).copied().unwrap_or(1);
        let save = save_name(self.pick(&["film", "take", player]));
        let op = match self.rng.u8(..20) {
            0..3 => FileOp::MarkVersion(name("take")),
            3..11 if entities < 24 => FileOp::LoadVersion(any, self.load_options(player)),
            11..14 => FileOp::Delete(save),
            14 if save.as_str() == "take" => {
                self.history.purged.insert(save.identity());
                FileOp::Purge(save)
            }
            15 => {
                return self.sim.server.disk.wait(self.rng.choice([HOUR, 2.0 * DAY, 100.0 * DAY]).unwrap());
            }
            16 if self.rng.u8(..8) == 0 => return self.save_often(),
            _ => FileOp::Versions(VersionFilter::default()),
        };
        self.ask(player, file(op));
    }

    /// Makes a series long enough to be thinned out.
    fn save_often(&mut self) {
        for _ in 0..12 {
            self.ask(HOST, save("often"));
            self.tick();
        }
    }

    pub(super) fn check_history(&mut self) {
        let disk = self.sim.server.disk.clone();
        if std::mem::replace(&mut self.history.steps, disk.steps()) == disk.steps() {
            return;
        }
        let mut stored = disk.files();
        stored.retain(|path| path.starts_with(".keystage/history/"));
        if self.history.stored.replace(stored) != self.history.stored {
            self.check_versions();
        }
        self.check_replaced_files();
    }

    fn check_versions(&mut self) {
        let disk = self.sim.server.disk.clone();
        let reader = self.history.reader.get_or_insert_with(|| history::History::new(disk.clone()));
        let mut earlier = std::mem::take(&mut self.history.versions);
        for version in reader.list(|_| true, None, usize::MAX).unwrap() {
            let seen = earlier.remove(&version.number).unwrap_or_else(|| {
                let scene = self.history.load(&version).unwrap();
                self.history.kept.extend(version.about.file.map(|file| (file, scene.digest())));
                Seen {
                    digest: scene.digest(),
                    names: scene.iter().map(|(_, it)| it.name.clone()).collect(),
                    version,
                }
            });
            self.history.versions.insert(seen.version.number, seen);
        }
        for gone in earlier.values() {
            let is_thinned = self.history.may_be_thinned(gone, disk.now());
            self.history.thinned += usize::from(is_thinned);
            let holds = is_thinned || self.history.is_purged(gone.version.about.save.as_ref());
            self.expect(Promise::VersionsLast, holds, || format!("version {} is gone", gone.version.number));
        }
    }

    fn check_replaced_files(&mut self) {
        let read = |path: String| (path.clone(), self.sim.server.disk.read(&path, u64::MAX).unwrap());
        let files = self.files().into_iter().map(read).collect();
        for (path, bytes) in std::mem::replace(&mut self.history.files, files) {
            if self.history.files.get(&path) != Some(&bytes)
                && !self.history.is_purged(Some(&save_name(&path)))
            {
                // An SMH file holds less than its version does.
                let digest = path.ends_with(".dat").then(|| open(bytes.clone()).digest());
                let hash = history::hash_file(&[bytes]);
                let is_kept =
                    self.history.kept.iter().any(|it| it.0 == hash && digest.is_none_or(|own| own == it.1));
                self.expect(Promise::VersionsLast, is_kept, || {
                    format!("{path} went before it was a version")
                });
            }
        }
    }

    /// Loads every version again, with nothing remembered of the disk.
    pub(super) fn reload_history(&mut self) {
        (self.history.reader, self.history.stored, self.history.steps) = (None, None, u64::MAX);
        self.check_history();
        let versions = self.history.versions.values().map(|seen| (seen.version.clone(), seen.digest));
        for (version, digest) in versions.collect::<Vec<_>>() {
            let found = self.history.load(&version).map(|scene| scene.digest());
            self.expect(Promise::VersionsLast, found == Ok(digest), || {
                format!("version {}: {found:?}", version.number)
            });
        }
    }
}
