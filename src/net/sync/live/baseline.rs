//! The earlier states that a state is sent as a difference from, and how a packet names them.

use super::{Grid, Sample};

pub const MAX_BASELINES: usize = 3;

/// What a state nearly always shares with its baseline.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Format {
    pub epoch: u32,
    pub teleports: u8,
    pub grid: Grid,
}

impl Format {
    pub fn of(&Sample { epoch, teleports, grid, .. }: &Sample) -> Self {
        Self { epoch, teleports, grid }
    }
}

/// An earlier state. It has the shape of the one that is sent.
#[derive(Clone, Copy, Default)]
pub struct Baseline<'a> {
    pub time: u64,
    pub format: Format,
    pub words: &'a [u32],
}

impl<'a> Baseline<'a> {
    #[inline]
    pub fn of(sample: &'a Sample) -> Self {
        Self { time: sample.time, format: Format::of(sample), words: sample.value.words() }
    }
}

/// Something of each of a state's baselines, newest first.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PerBaseline<T> {
    items: [T; MAX_BASELINES],
    count: usize,
}

impl<T> PerBaseline<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items[self.count] = item;
        self.count += 1;
    }
}

impl<T> std::ops::Deref for PerBaseline<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.count]
    }
}

pub type Baselines<'a> = PerBaseline<Baseline<'a>>;

/// The numbers of the packets that brought them.
pub type References = PerBaseline<u64>;
