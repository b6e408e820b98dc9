//! Plays a per-joint track as one value: its whole poses are blended at once, and then only the channels that have
//! other keys nearby are sampled one by one.

use std::cell::RefCell;
use std::iter::successors;

use super::blend::Words;
use super::sample::KeyList;
use crate::model::block::{Frame, Key, Keys};
use crate::model::scene::{Channel, JointTrack, Settings};
use crate::model::value::{Kind, Shape, Value};

/// How many poses are read in search of a whole one. Beyond that, sampling every channel is quicker.
const MAX_SEARCHED: usize = 64;

/// Those of a track's poses that hold every channel.
struct WholePoses<'a> {
    poses: &'a Keys,
    shape: &'a Shape,
    /// The shapes of the poses that searches have passed over. It has `shape` itself if a search gave up.
    passed: RefCell<Vec<&'a Shape>>,
}

impl<'a> WholePoses<'a> {
    fn first_among(&self, mut poses: impl Iterator<Item = &'a Key>) -> Option<&'a Key> {
        for pose in poses.by_ref().take(MAX_SEARCHED) {
            if **pose.value.shape() == *self.shape {
                return Some(pose);
            }
            self.pass(pose.value.shape());
        }
        if poses.next().is_some() {
            self.pass(self.shape);
        }
        None
    }

    fn pass(&self, shape: &'a Shape) {
        let mut passed = self.passed.borrow_mut();
        if !passed.contains(&shape) {
            passed.push(shape);
        }
    }
}

impl<'a> KeyList for &WholePoses<'a> {
    type Key = &'a Key;

    fn around(self, frame: Frame) -> (Option<&'a Key>, Option<&'a Key>) {
        let (earlier, later) = self.poses.around(frame);
        (
            self.first_among(successors(earlier, |pose| self.poses.before(pose.frame))),
            self.first_among(successors(later, |pose| self.poses.after(pose.frame))),
        )
    }
}

impl JointTrack<'_> {
    /// As [`Self::sample`], for playback.
    pub(super) fn sample_into(self, frame: f64, into: &mut Option<Value>) {
        if self.sample_over_poses(frame, into).is_none() {
            *into = self.sample(frame);
        }
    }

    /// `None` unless some pose has the result's shape, and every pose plays.
    fn sample_over_poses(self, frame: f64, into: &mut Option<Value>) -> Option<()> {
        let settings = Settings { blend: self.blend, looped: self.looped, per_joint: true };
        let shape = self.poses.widest_shape().filter(|_| self.poses.is_finite())?;
        let whole = WholePoses { poses: self.poses, shape, passed: RefCell::default() };
        let (span, passed) = (whole.span(settings, frame), whole.passed.take());
        let in_poses = passed.iter().flat_map(|shape| shape.paths()).map(|path| (path, Keys::none()));
        let in_tracks = self.channel_tracks().map(|(id, own)| (id.path(), own));
        let mut outcome = None;
        Value::refill(into, shape, |out| {
            let out = bytemuck::cast_slice_mut(out);
            if let Some(span) = span {
                span.write::<Words>(shape.slots(), self.poses.has_unit_quats(), out);
            }
            outcome = in_poses.chain(in_tracks).try_for_each(|(path, own)| {
                let span = Channel { poses: self.poses, own, path }.span(settings, frame)?;
                let (kind, word) = shape.layout_at(path)?;
                (span.kind() == kind && kind != Kind::String).then(|| span.write::<Words>(&mut out[word..]))
            });
        });
        outcome
    }
}
