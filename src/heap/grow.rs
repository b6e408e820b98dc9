//! Grows lists that may come to be as large as the scene.
//!
//! `realloc` copies a list while it holds the arena's lock, which takes about a millisecond for each megabyte. Here the
//! copy is made between a `malloc` and a `free`, with no lock held.

use std::collections::TryReserveError;
use std::io;

use super::IS_GLIBC;

/// glibc's `DEFAULT_MMAP_THRESHOLD_MAX`. A list that is larger lies in no arena, and grows without being copied.
const MAPPED: usize = 4 * 1024 * 1024 * size_of::<usize>();

/// The least room that is made, which spares a short message several allocations.
const MIN_BYTES: usize = 128;

/// As [`Vec::reserve`].
#[inline]
pub fn reserve<T>(list: &mut Vec<T>, additional: usize) {
    if try_reserve(list, additional).is_err() {
        list.reserve(additional);
    }
}

/// As [`Vec::try_reserve`].
#[inline]
pub fn try_reserve<T>(list: &mut Vec<T>, additional: usize) -> Result<(), TryReserveError> {
    if list.capacity() - list.len() < additional { grow(list, additional) } else { Ok(()) }
}

/// As [`Vec::push`].
#[inline]
pub fn push<T>(list: &mut Vec<T>, item: T) {
    reserve(list, 1);
    list.push(item);
}

#[cold]
fn grow<T>(list: &mut Vec<T>, additional: usize) -> Result<(), TryReserveError> {
    if !IS_GLIBC || list.capacity() * size_of::<T>() > MAPPED {
        return list.try_reserve(additional);
    }
    let capacity = list.len().saturating_add(additional).max(2 * list.capacity());
    let mut larger = Vec::new();
    larger.try_reserve_exact(capacity.max(MIN_BYTES / size_of::<T>().max(1)))?;
    larger.append(list);
    *list = larger;
    Ok(())
}

/// Bytes that grow by [`reserve`].
#[derive(Default)]
pub struct Buffer(pub Vec<u8>);

impl Buffer {
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        reserve(&mut self.0, bytes.len());
        self.0.extend_from_slice(bytes);
    }
}

impl io::Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        try_reserve(&mut self.0, bytes.len())?;
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write(bytes).map(drop)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
