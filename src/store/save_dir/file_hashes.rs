//! The history's hashes of the files that this session wrote last, so that each is worked out once.
//!
//! A file is still read before it is replaced, since it may have been changed by hand. But the record's hash, which
//! takes a tenth of the time, then tells that it has not.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::record::ContentHash;
use crate::store::history::{Hash, hash_file};

const CAPACITY: usize = 256;

/// Each path with its file's two hashes, oldest first.
type Known = VecDeque<(String, ContentHash, Hash)>;

#[derive(Default)]
pub struct FileHashes(Mutex<Known>);

impl FileHashes {
    /// Call this for every file that is written. A player can forge a [`ContentHash`], so it alone must not decide.
    pub fn remember(&self, path: &str, content: ContentHash, pieces: &[Bytes]) {
        let (hash, mut known) = (hash_file(pieces), self.known());
        known.retain(|(other, ..)| other != path);
        if known.len() == CAPACITY {
            known.pop_front();
        }
        known.push_back((path.to_owned(), content, hash));
    }

    /// The hash of `pieces`, which have this `content` and are at `path`.
    pub fn of(&self, path: &str, content: Option<&ContentHash>, pieces: &[Bytes]) -> Hash {
        let known = self.known().iter().find(|it| it.0 == path && Some(&it.1) == content).map(|it| it.2);
        known.unwrap_or_else(|| hash_file(pieces))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
