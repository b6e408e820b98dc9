//! Blends two values that are the keys of no track.

use super::blend::{Words, blend};
use super::curve::Line;
use crate::model::value::Value;

impl Value {
    /// Writes the words of the value a fraction of the way to another of the same shape, in 32 bits.
    pub(crate) fn blend_words(&self, to: &Self, fraction: f64, words: &mut [u32]) {
        let (keys, has_unit_quats) =
            ([self.words(), to.words()], self.has_unit_quats() && to.has_unit_quats());
        let out = bytemuck::cast_slice_mut(words);
        blend::<Words, _, _>(&Line { fraction }, keys, self.shape().slots(), has_unit_quats, out);
    }
}
