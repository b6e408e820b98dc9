//! A disk in memory that can fill up, fail, and lose what was not flushed.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use bytes::Bytes;

use super::{Disk, Kind, Lock, Stat, check_size, failure, join, lineage, split};
use crate::error::Result;

/// A clone is another handle on the same disk.
///
/// A *step* is one change: making, trimming, writing or flushing a file, or changing or flushing a folder.
#[derive(Clone, Default)]
pub struct SimDisk(Arc<Mutex<State>>);

/// What a restart does to whatever was not flushed.
#[derive(Clone, Copy, Debug)]
pub enum Loss {
    /// Only the process died, and the rest may yet be flushed or lost.
    Nothing,
    Everything,
    /// By this seed, each change to a folder survives or not, and each write is cut short or garbled.
    Torn(u64),
}

#[derive(Clone, Default)]
struct State {
    files: Vec<Content>,
    entries: BTreeMap<String, Node>,
    flushed_entries: BTreeMap<String, Node>,
    unflushed: Vec<Change>,
    locks: BTreeMap<String, Weak<()>>,
    capacity: Option<u64>,
    read_only: bool,
    /// The steps that fail.
    outage: Range<u64>,
    steps: u64,
    operations: u64,
    clock: f64,
}

#[derive(Clone, Copy)]
enum Node {
    /// An index into `files`.
    File(usize),
    Folder,
}

#[derive(Clone, Default)]
struct Content {
    written: Bytes,
    flushed: Bytes,
    modified: u64,
}

/// Entries that change together, and become durable when `folder` is flushed.
#[derive(Clone)]
struct Change {
    folder: String,
    entries: Vec<(String, Option<Node>)>,
}

impl SimDisk {
    /// Another disk, in the same state.
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(State { locks: BTreeMap::new(), ..self.state().clone() })))
    }

    /// Lets this many more steps succeed, and fails the rest until [`Self::restart`].
    pub fn cut_after(&self, steps: u64) {
        let mut state = self.state();
        state.outage = state.steps + steps..u64::MAX;
    }

    /// Lets this many more steps succeed, and fails only the next.
    pub fn fail_after(&self, steps: u64) {
        let mut state = self.state();
        state.outage = state.steps + steps..state.steps + steps + 1;
    }

    /// Ends every process, which frees their locks, and brings the disk back.
    #[cfg(test)]
    pub fn restart(&self, loss: Loss) {
        let mut state = self.state();
        state.locks.clear();
        state.outage = 0..0;
        match loss {
            Loss::Nothing => {}
            Loss::Everything => state.lose(None),
            Loss::Torn(seed) => state.lose(Some(fastrand::Rng::with_seed(seed))),
        }
    }

    /// Runs `work` on forks of this disk, cut at each step in turn and with each kind of loss. `check` gets
    /// every restarted disk, and what `work` gave on it.
    #[cfg(test)]
    pub fn at_every_cut<T>(&self, work: impl Fn(&Self) -> T, mut check: impl FnMut(&Self, &T)) {
        let whole = self.fork();
        work(&whole);
        for step in 0..=whole.steps() - self.steps() {
            let cut = self.fork();
            cut.cut_after(step);
            let outcome = work(&cut);
            let torn = (0..6).map(|seed| Loss::Torn(step * 6 + seed));
            for loss in [Loss::Nothing, Loss::Everything].into_iter().chain(torn) {
                println!("cut after {step} steps, loss: {loss:?}");
                let restarted = cut.fork();
                restarted.restart(loss);
                check(&restarted, &outcome);
            }
        }
    }

    /// The disk is full once its files hold this many bytes.
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.state().capacity = bytes;
    }

    pub fn set_read_only(&self, read_only: bool) {
        self.state().read_only = read_only;
    }

    /// Moves on the clock that [`Disk::now`] reads, which otherwise stands still.
    pub fn wait(&self, seconds: f64) {
        self.state().clock += seconds;
    }

    /// The bytes in all files.
    pub fn used(&self) -> u64 {
        self.state().used()
    }

    pub fn steps(&self) -> u64 {
        self.state().steps
    }

    /// How many calls were made through [`Disk`], reads included.
    pub fn operations(&self) -> u64 {
        self.state().operations
    }

    /// The path of every file, ascending.
    pub fn files(&self) -> Vec<String> {
        let state = self.state();
        let files = state.entries.iter().filter(|(_, node)| matches!(node, Node::File(_)));
        files.map(|(path, _)| path.clone()).collect()
    }

    /// Puts a file there durably, as a person would by hand.
    pub fn put(&self, path: &str, bytes: impl Into<Bytes>) {
        let disk: &dyn Disk = self;
        disk.make_folders(split(path).0).unwrap();
        disk.stage("by-hand.tmp", &[bytes.into()]).unwrap().commit(path).unwrap();
    }

    /// Changes one byte of a file, and leaves its size and its time as they were.
    pub fn damage(&self, path: &str, offset: usize) {
        let mut state = self.state();
        let file = state.file(path).unwrap();
        let mut bytes = state.files[file].written.to_vec();
        bytes[offset] ^= 1;
        state.files[file].written = bytes.into();
        state.files[file].flushed = state.files[file].written.clone();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn operate<T>(&self, verb: &str, path: &str, work: impl FnOnce(&mut State) -> Outcome<T>) -> Result<T> {
        let mut state = self.state();
        state.operations += 1;
        work(&mut state).map_err(|kind| failure(verb, path, &kind.into()))
    }
}

type Outcome<T = ()> = Result<T, ErrorKind>;

fn require(condition: bool, otherwise: ErrorKind) -> Outcome {
    if condition { Ok(()) } else { Err(otherwise) }
}

impl State {
    fn step(&mut self) -> Outcome {
        require(!self.read_only, ErrorKind::ReadOnlyFilesystem)?;
        self.steps += 1;
        require(!self.outage.contains(&(self.steps - 1)), ErrorKind::Other)
    }

    fn used(&self) -> u64 {
        let files = self.entries.keys().filter_map(|path| self.file(path).ok());
        files.map(|file| self.files[file].written.len() as u64).sum()
    }

    fn file(&self, path: &str) -> Outcome<usize> {
        match self.entries.get(path).ok_or(ErrorKind::NotFound)? {
            Node::File(file) => Ok(*file),
            Node::Folder => Err(ErrorKind::IsADirectory),
        }
    }

    fn is_folder(&self, path: &str) -> bool {
        path.is_empty() || matches!(self.entries.get(path), Some(Node::Folder))
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let prefix = join(folder, "");
        let below = self.entries.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        below.filter(|name| !name.contains('/')).map(str::to_owned).collect()
    }

    /// Sets the entry at `path`, and in the same step clears the one that it was moved from.
    fn link(&mut self, path: &str, node: Option<Node>, moved_from: Option<&str>) -> Outcome {
        let folder = split(path).0.to_owned();
        require(self.is_folder(&folder), ErrorKind::NotFound)?;
        self.step()?;
        let cleared = moved_from.map(|from| (from.to_owned(), None));
        let change =
            Change { folder, entries: cleared.into_iter().chain([(path.to_owned(), node)]).collect() };
        change.apply(&mut self.entries);
        self.unflushed.push(change);
        Ok(())
    }

    fn add_file(&mut self, path: &str) -> Outcome<usize> {
        require(!self.entries.contains_key(path), ErrorKind::AlreadyExists)?;
        self.link(path, Some(Node::File(self.files.len())), None)?;
        self.files.push(Content::default());
        Ok(self.files.len() - 1)
    }

    /// Drops all but a file's first `len` bytes.
    fn trim(&mut self, path: &str, len: u64) -> Outcome<usize> {
        let file = self.file(path)?;
        require(self.files[file].written.len() as u64 >= len, ErrorKind::UnexpectedEof)?;
        self.step()?;
        self.files[file].written.truncate(len as usize);
        Ok(file)
    }

    fn write(&mut self, file: usize, pieces: &[Bytes]) -> Outcome {
        self.step()?;
        let new = pieces.concat();
        let room = self.capacity.map_or(u64::MAX, |capacity| capacity.saturating_sub(self.used()));
        let fitting = &new[..room.min(new.len() as u64) as usize];
        self.files[file].written = [&self.files[file].written, fitting].concat().into();
        self.files[file].modified = self.steps;
        require(fitting.len() == new.len(), ErrorKind::StorageFull)
    }

    fn write_and_flush(&mut self, file: usize, pieces: &[Bytes]) -> Outcome {
        self.write(file, pieces)?;
        self.step()?;
        self.files[file].flushed = self.files[file].written.clone();
        Ok(())
    }

    fn flush_folder(&mut self, folder: &str) -> Outcome {
        require(self.is_folder(folder), ErrorKind::NotFound)?;
        self.step()?;
        for change in std::mem::take(&mut self.unflushed) {
            if change.folder != folder {
                self.unflushed.push(change);
                continue;
            }
            change.apply(&mut self.flushed_entries);
            for earlier in &mut self.unflushed {
                earlier.entries.retain(|(path, _)| change.entries.iter().all(|(other, _)| other != path));
            }
        }
        Ok(())
    }

    #[cfg(test)]
    fn lose(&mut self, mut luck: Option<fastrand::Rng>) {
        for change in std::mem::take(&mut self.unflushed) {
            if luck.as_mut().is_some_and(fastrand::Rng::bool) {
                change.apply(&mut self.flushed_entries);
            }
        }
        let all = self.flushed_entries.clone();
        self.flushed_entries.retain(|path, _| lineage(path).all(|path| all.contains_key(path)));
        self.entries = self.flushed_entries.clone();
        for file in &mut self.files {
            if let Some(luck) = luck.as_mut().filter(|_| file.written != file.flushed) {
                file.flushed = file.torn(luck);
            }
            file.written = file.flushed.clone();
        }
    }
}

impl Change {
    fn apply(&self, entries: &mut BTreeMap<String, Node>) {
        for (path, node) in &self.entries {
            match node {
                Some(node) => entries.insert(path.clone(), *node),
                None => entries.remove(path),
            };
        }
    }
}

impl Content {
    /// Part of the new bytes, and then nothing, zeros, noise or the old bytes.
    #[cfg(test)]
    fn torn(&self, luck: &mut fastrand::Rng) -> Bytes {
        let safe = self.written.iter().zip(&self.flushed).take_while(|(new, old)| new == old).count();
        let mut bytes = self.written[..luck.usize(safe..=self.written.len())].to_vec();
        match luck.u8(..4) {
            0 => {}
            1 => bytes.resize(self.written.len(), 0),
            2 => bytes.resize_with(self.written.len(), || luck.u8(..)),
            _ => bytes.extend(self.flushed.iter().skip(bytes.len())),
        }
        bytes.into()
    }
}

impl Disk for SimDisk {
    fn stat(&self, path: &str) -> Result<Option<Stat>> {
        self.operate("read", path, |state| {
            let file = state.file(path).ok().map(|file| {
                let Content { written, modified, .. } = &state.files[file];
                let modified = *modified as f64;
                Stat { kind: Kind::File, bytes: written.len() as u64, modified, changed: modified }
            });
            let folder = Stat { kind: Kind::Folder, bytes: 0, modified: 0.0, changed: 0.0 };
            Ok(file.or(state.is_folder(path).then_some(folder)))
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        // Descending, so that nothing comes to rely on the order.
        self.operate("read", folder, |state| Ok(state.names(folder).into_iter().rev().collect()))
    }

    fn read(&self, path: &str, max_bytes: u64) -> Result<Bytes> {
        let bytes = self.operate("read", path, |state| Ok(state.files[state.file(path)?].written.clone()))?;
        check_size(path, bytes.len() as u64, max_bytes)?;
        Ok(bytes)
    }

    fn read_range(&self, path: &str, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.read(path, u64::MAX)?;
        let [start, end] = [range.start, range.end].map(|offset| offset.min(bytes.len() as u64) as usize);
        Ok(bytes.slice(start..end))
    }

    fn create(&self, path: &str, pieces: &[Bytes]) -> Result<()> {
        self.operate("write", path, |state| {
            let file = state.add_file(path)?;
            state.write_and_flush(file, pieces)
        })
    }

    fn write_tail(&self, path: &str, offset: u64, pieces: &[Bytes]) -> Result<()> {
        self.operate("write", path, |state| {
            let file = state.trim(path, offset)?;
            state.write_and_flush(file, pieces)
        })
    }

    fn write_tail_unflushed(&self, path: &str, offset: u64, pieces: &[Bytes]) -> Result<()> {
        self.operate("write", path, |state| {
            let file = state.trim(path, offset)?;
            state.write(file, pieces)
        })
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.operate("write", to, |state| {
            require(!state.is_folder(to), ErrorKind::IsADirectory)?;
            state.link(to, Some(Node::File(state.file(from)?)), Some(from))
        })
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.operate("delete", path, |state| {
            require(state.names(path).is_empty(), ErrorKind::DirectoryNotEmpty)?;
            if state.entries.contains_key(path) { state.link(path, None, None) } else { Ok(()) }
        })
    }

    fn make_folder(&self, folder: &str) -> Result<()> {
        self.operate("make", folder, |state| {
            require(state.file(folder).is_err(), ErrorKind::AlreadyExists)?;
            if state.is_folder(folder) { Ok(()) } else { state.link(folder, Some(Node::Folder), None) }
        })
    }

    fn flush_folder(&self, folder: &str) -> Result<()> {
        self.operate("flush", folder, |state| state.flush_folder(folder))
    }

    fn try_lock(&self, path: &str) -> Result<Option<Lock>> {
        self.operate("lock", path, |state| {
            require(!state.read_only, ErrorKind::ReadOnlyFilesystem)?;
            state.file(path).or_else(|_| state.add_file(path))?;
            if state.locks.get(path).is_some_and(|holder| holder.strong_count() > 0) {
                return Ok(None);
            }
            let holder = Arc::new(());
            state.locks.insert(path.to_owned(), Arc::downgrade(&holder));
            Ok(Some(Box::new(holder) as Lock))
        })
    }

    fn now(&self) -> f64 {
        self.state().clock
    }
}
