//! Poses a target from a sampler.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use keystage::{Code, EntityId, JOINT_FLOATS, Name, RIG_TRACK, Result, Sampler, SamplerOptions, Session};

use super::target::{PARTS, Target};

/// Where each of [`PARTS`] is among a joint's floats.
const JOINT_PARTS: [Range<usize>; 3] = [0..3, 3..7, 7..10];

/// It sets only what differs from its last sample. That saves most calls, and leaves alone a bone that a player is posing.
pub struct Drawing {
    pub entity: EntityId,
    /// Whether the next draw must set every part.
    is_forgotten: Cell<bool>,
    playback: RefCell<Playback>,
}

struct Playback {
    entity: EntityId,
    sampler: Sampler,
    floats: Vec<f32>,
    /// The last sample, and its layout. There is none if every part must be set.
    drawn: Vec<f32>,
    layout: Option<u64>,
    /// Each part that is sampled: its bone, its place in [`PARTS`], and its floats.
    channels: Vec<(i32, usize, Range<usize>)>,
    /// A skeleton keeps the pose that its scene gave it until its entity has had a key.
    has_had_keys: bool,
}

impl Drawing {
    pub fn new(entity: EntityId, target: &Target) -> Self {
        let skip_joints = !target.is_skeleton();
        let tracks = PARTS.iter().filter(|_| skip_joints).flat_map(|part| Name::new(part)).collect();
        let sampler =
            Sampler::new(entity, SamplerOptions { skip_joints, tracks, ..SamplerOptions::default() });
        let (floats, drawn, channels) = Default::default();
        let playback =
            Playback { entity, sampler, floats, drawn, layout: None, channels, has_had_keys: skip_joints };
        Self { entity, is_forgotten: Cell::new(true), playback: playback.into() }
    }

    /// Has the next draw set every part.
    pub fn forget(&self) {
        self.is_forgotten.set(true);
    }

    pub fn draw(&self, session: &Session, target: &Target, frame: f64, skipped_bones: &[i32]) -> Result<()> {
        let mut playback = self.playback.borrow_mut();
        if self.is_forgotten.take() {
            playback.drawn.clear();
        }
        playback.draw(session, target, frame, skipped_bones)
    }
}

impl Playback {
    fn draw(&mut self, session: &Session, target: &Target, frame: f64, skipped_bones: &[i32]) -> Result<()> {
        let has_keys =
            || session.read(|reader| Ok(reader.entity(self.entity)?.entity.track(RIG_TRACK).is_some()));
        self.has_had_keys = self.has_had_keys || has_keys()?;
        if !self.has_had_keys {
            return Ok(());
        }
        let layout = match self.sampler.sample(session, frame, &mut self.floats) {
            Err(error) if error.code == Code::Limit => {
                self.floats.resize(self.sampler.layout(session, frame)?.floats, 0.0);
                self.sampler.sample(session, frame, &mut self.floats)?
            }
            sampled => sampled?,
        };
        if self.layout.replace(layout.id) != Some(layout.id) {
            self.channels = self.channels(session, target)?;
            self.drawn.clear();
        }
        for (bone, part, place) in &self.channels {
            let floats = &self.floats[place.clone()];
            if self.drawn.get(place.clone()) != Some(floats) && !skipped_bones.contains(bone) {
                target.set_part(*bone, *part, floats);
            }
        }
        self.drawn.clone_from(&self.floats);
        Ok(())
    }

    /// Joints go to bones by name, so a take plays on any skeleton that has them.
    fn channels(&self, session: &Session, target: &Target) -> Result<Vec<(i32, usize, Range<usize>)>> {
        if !target.is_skeleton() {
            let channel = |(part, track)| Some((0, part, self.sampler.track_floats(track)?));
            return Ok(PARTS.into_iter().enumerate().filter_map(channel).collect());
        }
        session.read(|reader| {
            let joints = reader.entity(self.entity)?.entity.rig().map_or(&[][..], |rig| rig.joints());
            let bones = joints
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at * JOINT_FLOATS, target.find_bone(&it.name)?)));
            let parts = |(first, bone): (usize, i32)| {
                let parts = JOINT_PARTS.into_iter().enumerate();
                parts.map(move |(part, floats)| (bone, part, first + floats.start..first + floats.end))
            };
            Ok(bones.flat_map(parts).collect())
        })
    }
}
