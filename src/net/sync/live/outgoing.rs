//! A subject's state as peers are to be sent it: rounded, and ready to be coded.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;

use super::baseline::Row;
use super::sample::is_large;
use super::versions::Versions;
use super::{Format, Grid, Sample};
use crate::model::value::Value;

#[derive(Default)]
pub enum Outgoing {
    /// No datagram is to carry the state, and a message has it exactly.
    #[default]
    Nothing,
    /// Peers' turns add codes to it, though they have the slots only to read. Nothing ever waits for the lock.
    Small(Box<Mutex<Versions>>),
    Large(Box<Sample>),
}

impl Outgoing {
    /// Takes the next state, rounded to `grid`. Returns false, having changed nothing, if peers have that already.
    ///
    /// `state` is the one before.
    #[inline]
    pub(super) fn put(&mut self, sample: &Sample, grid: Grid, state: Option<&Value>) -> bool {
        if is_large(&sample.value) {
            return self.put_large(sample, grid, state);
        }
        let (shape, mut row, mut rounded) =
            (sample.value.shape(), Row::of(sample), SmallVec::<[u32; 16]>::new());
        if grid != row.format.grid {
            rounded.extend_from_slice(row.words);
            match grid.round_words(shape, &mut rounded) {
                true => (row.words, row.format.grid) = (&rounded, grid),
                false => row.format.grid = Grid::EXACT,
            }
        }
        match self {
            Self::Small(versions) => {
                let versions = versions.get_mut().unwrap_or_else(PoisonError::into_inner);
                let (newest, is_alike) = (versions.newest(), versions.shape() == shape);
                if is_alike && newest.words == row.words {
                    return false;
                } else if is_alike && newest.format.grid == row.format.grid {
                    versions.push(row);
                } else {
                    *versions = Versions::new(shape, row);
                }
            }
            Self::Nothing if state.is_some_and(|it| it.shape() == shape && it.words() == row.words) => {
                return false;
            }
            _ => *self = Self::Small(Box::new(Mutex::new(Versions::new(shape, row)))),
        }
        true
    }

    #[cold]
    fn put_large(&mut self, sample: &Sample, grid: Grid, state: Option<&Value>) -> bool {
        let rounded =
            if grid == sample.format.grid { Some(sample.value.clone()) } else { grid.round(&sample.value) };
        let (value, grid) =
            rounded.map_or_else(|| (sample.value.clone(), Grid::EXACT), |value| (value, grid));
        let is_news = Some(&value) != if let Self::Large(old) = self { Some(&old.value) } else { state };
        if is_news {
            *self = Self::Large(Box::new(Sample {
                value,
                time: sample.time,
                format: Format { grid, ..sample.format },
            }));
        }
        is_news
    }

    pub(super) fn sample(&self) -> Option<Sample> {
        match self {
            Self::Nothing => None,
            Self::Small(versions) => {
                let versions = lock(versions);
                Some(versions.newest().to_sample(versions.shape()))
            }
            Self::Large(sample) => Some(Sample::clone(sample)),
        }
    }
}

#[inline]
pub(super) fn lock(versions: &Mutex<Versions>) -> MutexGuard<'_, Versions> {
    versions.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sample().fmt(f)
    }
}
