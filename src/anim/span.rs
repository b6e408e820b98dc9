//! The keys that decide a track's value at one moment, and the forms in which that value can be had.

use std::cell::Cell;

use super::blend::{Form, Words, blend};
use super::curve::{Cubic, Curve, Line, Step};
use super::simd::array;
use crate::model::block::Key;
use crate::model::value::{Slots, Value, View};
use crate::prefetch::prefetch;

/// Its methods are inlined, since moving one through memory stalls for as long as several joints take to blend.
#[derive(Clone, Copy)]
pub enum Span<K> {
    Key(K),
    Line([K; 2], Line),
    /// At the seam of a loop, an outer key stands for where a step between two other keys leads from it.
    Cubic {
        keys: [K; 4],
        steps: [Option<[K; 2]>; 2],
        curve: Cubic,
    },
}

thread_local! {
    /// Room for keys that cannot be blended as they are.
    static SCRATCH: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

impl<K: Copy> Span<K> {
    /// The key whose shape the result has.
    #[inline(always)]
    pub fn start(&self) -> K {
        match *self {
            Self::Key(start) | Self::Line([start, _], _) | Self::Cubic { keys: [_, start, ..], .. } => start,
        }
    }

    #[inline(always)]
    pub fn all(&self, test: impl Fn(K) -> bool) -> bool {
        match *self {
            Self::Key(key) => test(key),
            Self::Line([from, to], _) => test(from) && test(to),
            Self::Cubic { keys, steps, .. } => {
                let is_good = |step: Option<[K; 2]>| step.is_none_or(|[from, to]| test(from) && test(to));
                keys.into_iter().all(&test) && is_good(steps[0]) && is_good(steps[1])
            }
        }
    }
}

impl Span<&Key> {
    #[inline(always)]
    pub fn prefetch(&self) {
        let fetch = |key: &Key| prefetch(key.value.words());
        match *self {
            Self::Key(key) => fetch(key),
            Self::Line(keys, _) => keys.into_iter().for_each(fetch),
            Self::Cubic { keys, .. } => keys.into_iter().for_each(fetch),
        }
    }

    /// The result in 64 bits.
    pub fn value(&self) -> Value {
        let start = &self.start().value;
        match *self {
            Self::Line(keys, line) if !self.is_still() => {
                aligned(keys, [None; 2], |keys| line.value(start, keys))
            }
            Self::Cubic { keys, steps, curve } if !self.is_still() => {
                aligned(keys, steps, |keys| curve.value(start, keys))
            }
            _ => start.clone(),
        }
    }

    /// The result in 32 bits, in the memory of `into` if that can hold it.
    #[inline(always)]
    pub fn refill(&self, has_unit_quats: bool, into: &mut Option<Value>) {
        let start = &self.start().value;
        if self.is_still() {
            return start.copy_to(into);
        }
        Value::refill(into, start.shape(), move |words| {
            self.write::<Words>(start.shape().slots(), has_unit_quats, bytemuck::cast_slice_mut(words));
        });
    }

    /// Writes some parts of the result in 32 bits. The slots are for the shape of [`Self::start`].
    #[inline(always)]
    pub fn write<F: Form>(&self, slots: &Slots, has_unit_quats: bool, out: &mut [f32]) {
        match *self {
            Self::Key(key) => {
                blend::<F, _, _>(&Line::default(), [key.value.words(); 2], slots, has_unit_quats, out)
            }
            Self::Line(keys, line) => {
                aligned(keys, [None; 2], |keys| blend::<F, _, _>(&line, keys, slots, has_unit_quats, out))
            }
            Self::Cubic { keys, steps, curve } => {
                aligned(keys, steps, |keys| blend::<F, _, _>(&curve, keys, slots, has_unit_quats, out));
            }
        }
    }

    #[inline(always)]
    pub fn has_one_shape(&self) -> bool {
        self.all(|key| key.value.shape() == self.start().value.shape())
    }

    #[inline(always)]
    fn is_still(&self) -> bool {
        self.all(|key| key.value == self.start().value)
    }
}

impl Value {
    /// The value a fraction of the way to another, in 64 bits.
    #[must_use]
    pub(crate) fn lerp(&self, to: &Self, fraction: f64) -> Self {
        let mut words = Vec::new();
        push_aligned(to, self, &mut words);
        Line { fraction }.value(self, [self.words(), &words])
    }
}

/// Gives `then` the words of a curve's keys, all in the layout of the key that it starts from.
#[inline(always)]
fn aligned<const N: usize, T>(
    keys: [&Key; N],
    steps: [Option<[&Key; 2]>; 2],
    then: impl FnOnce([&[u32]; N]) -> T,
) -> T {
    let start = &keys[(N - 1) / 2].value;
    if keys.iter().all(|key| key.value.shape() == start.shape()) && matches!(steps, [None, None]) {
        return then(array(|key| keys[key].value.words()));
    }
    std::hint::cold_path();
    // A host's exit handlers run after the thread's own memory is gone.
    let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
    align(keys, steps, start, &mut scratch);
    let size = start.words().len();
    let result = then(array(|key| &scratch[key * size..][..size]));
    _ = SCRATCH.try_with(|kept| kept.set(scratch));
    result
}

/// Fills `words` with those of each key in turn, after any step from it.
fn align<const N: usize>(
    keys: [&Key; N],
    steps: [Option<[&Key; 2]>; 2],
    start: &Value,
    words: &mut Vec<u32>,
) {
    let size = start.words().len();
    words.clear();
    keys.iter().for_each(|key| push_aligned(&key.value, start, words));
    for (outer, step) in [0, N - 1].into_iter().zip(steps) {
        let Some(step) = step else { continue };
        words.truncate(N * size);
        step.iter().for_each(|key| push_aligned(&key.value, start, words));
        let (ours, step) = words.split_at_mut(N * size);
        for part in start.parts() {
            let (at, count) = (part.word(), part.kind().words());
            let step = [&step[at..][..count], &step[size + at..][..count]];
            Step::take(part.kind(), step, &mut ours[outer * size + at..][..count]);
        }
    }
}

/// Adds a value's words in the layout of `start`, with those of `start` wherever it has no counterpart.
fn push_aligned(value: &Value, start: &Value, words: &mut Vec<u32>) {
    fn copy(ours: View<'_>, theirs: View<'_>, words: &mut [u32]) {
        if ours.kind() != theirs.kind() {
            return;
        }
        words[ours.word()..][..ours.kind().words()].copy_from_slice(theirs.words());
        let mut rest = theirs.entries().peekable();
        for (field, child) in ours.entries() {
            while rest.next_if(|(other, _)| *other < field).is_some() {}
            if let Some((_, counterpart)) = rest.next_if(|(other, _)| *other == field) {
                copy(child, counterpart, words);
            }
        }
    }

    if value.shape() == start.shape() {
        return words.extend_from_slice(value.words());
    }
    let at = words.len();
    words.extend_from_slice(start.words());
    copy(start.view(), value.view(), &mut words[at..]);
}
