//! The edits that every system is given.

use std::collections::BTreeMap;

use crate::Frame;

pub const EDITORS: usize = 10;
pub const TRACKS: usize = 10;
pub const FRAMES: Frame = 1000;

const LATER_EDITS: usize = 10_000;

/// The floats of one key on each track.
pub struct Pose {
    floats: Vec<f32>,
    /// Where each track's floats end.
    ends: [usize; TRACKS],
}

impl Pose {
    pub fn new(mut track: impl FnMut(usize) -> Vec<f32>) -> Self {
        let mut floats = Vec::new();
        let ends = std::array::from_fn(|at| {
            floats.extend(track(at));
            floats.len()
        });
        Self { floats, ends }
    }

    pub fn floats(&self) -> &[f32] {
        &self.floats
    }

    /// Each track's packed floats.
    pub fn tracks(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.ends);
        starts.zip(self.ends).map(|(start, end)| bytemuck::cast_slice(&self.floats[start..end]))
    }
}

pub enum Edit<'a> {
    Set(Frame, &'a Pose),
    Shift(Frame, Frame),
}

pub struct Work<'a> {
    /// Each with its editor, who has a ragdoll of their own.
    pub edits: Vec<(usize, Edit<'a>)>,
    /// What each ragdoll must hold afterwards.
    pub outcome: Vec<BTreeMap<Frame, &'a Pose>>,
}

impl<'a> Work<'a> {
    /// The editors record side by side. Then each edit takes any pose, and either moves it to any free frame
    /// in twice the span or overwrites it with any other of the take.
    pub fn new(takes: &'a [Vec<Pose>]) -> Self {
        let (mut edits, mut outcome) = (Vec::new(), vec![BTreeMap::new(); EDITORS]);
        for frame in 0..FRAMES {
            for (editor, take) in takes.iter().enumerate() {
                edits.push((editor, Edit::Set(frame, &take[frame as usize])));
                outcome[editor].insert(frame, &take[frame as usize]);
            }
        }
        let mut rng = fastrand::Rng::with_seed(16);
        for _ in 0..LATER_EDITS {
            let editor = rng.usize(..EDITORS);
            let poses = &mut outcome[editor];
            let frame = *rng.choice(poses.keys()).expect("no edit removes a pose");
            if rng.bool() {
                let pose = &takes[editor][rng.usize(..FRAMES as usize)];
                poses.insert(frame, pose);
                edits.push((editor, Edit::Set(frame, pose)));
            } else {
                let mut frames = std::iter::repeat_with(|| rng.i32(0..2 * FRAMES));
                let to = frames.find(|to| !poses.contains_key(to)).expect("half are free");
                let pose = poses.remove(&frame).expect("it was chosen from these");
                poses.insert(to, pose);
                edits.push((editor, Edit::Shift(frame, to)));
            }
        }
        Self { edits, outcome }
    }
}
