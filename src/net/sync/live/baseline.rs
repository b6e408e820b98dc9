//! The earlier states that a state is sent as a difference from, and how a packet names them.

use std::sync::Arc;

use super::{Format, Sample};
use crate::model::value::{Shape, Value};

pub const MAX_BASELINES: usize = 3;

/// A sample whose words lie elsewhere, and whose shape is known from its context.
#[derive(Clone, Copy, Default)]
pub struct Row<'a> {
    pub time: u64,
    pub format: Format,
    pub words: &'a [u32],
}

impl<'a> Row<'a> {
    #[inline]
    pub fn of(sample: &'a Sample) -> Self {
        Self { time: sample.time, format: sample.format, words: sample.value.words() }
    }

    pub fn to_sample(self, shape: &Arc<Shape>) -> Sample {
        let value = Value::from_words(shape, self.words).expect("a row has its shape's words");
        Sample { value, time: self.time, format: self.format }
    }
}

/// Something of each of a state's baselines, newest first.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PerBaseline<T> {
    items: [T; MAX_BASELINES],
    count: u8,
}

impl<T> PerBaseline<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items[usize::from(self.count)] = item;
        self.count += 1;
    }
}

impl<T> std::ops::Deref for PerBaseline<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.count.into()]
    }
}

pub type Baselines<'a> = PerBaseline<Row<'a>>;

/// By how many versions each is older than the state.
pub type Ages = PerBaseline<u8>;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct References {
    /// The packet that brought the newest, or 0 if there is none.
    pub packet: u64,
    pub ages: Ages,
}
