//! Turns curves and per-joint tracks into keys that play the same in SMH, which keys whole poses and has one blend
//! for each modifier.

use std::collections::{BTreeMap, BTreeSet};

use super::modifiers::{BONES, MAX_RECORDS, blend_of};
use crate::error::Result;
use crate::limits::Limits;
use crate::model::block::{Frame, Key, Keys, Side};
use crate::model::scene::{
    Blend, ChannelId, ChannelKey, Entity, Joint, JointTrack, PARTS, RIG_TRACK, Rig, Track, VisibleTrack,
    pose_of,
};
use crate::model::value::{Builder, Field, Value};
use crate::name::{Name, PlayerId};
use crate::progress::Progress;

/// The most that baking may add to one file, counted as under `max_memory`. The text is several times as long.
const MAX_ADDED_BYTES: u64 = 64 << 20;

/// An entity's name, props and keys, as they go into a file's frames.
pub struct Baked {
    pub entity: Entity,
    /// The tracks that were too long to bake between their keys.
    pub too_long: Vec<Name>,
}

/// Bakes the entities of one file.
pub struct Baker<'a> {
    progress: &'a Progress,
    /// What is left of [`MAX_ADDED_BYTES`].
    room: u64,
}

impl<'a> Baker<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        Self { progress, room: MAX_ADDED_BYTES }
    }

    /// The result plays the same on every whole frame.
    pub fn bake(&mut self, source: &Entity) -> Result<Baked> {
        let mut baked = Baked { entity: Entity::new(source.name.clone()), too_long: Vec::new() };
        baked.entity.props = source.props.clone();
        for track in source.visible_tracks().filter(|track| track.span().is_some()) {
            let (ours, smhs) = (track.stored.blend, blend_of(track.name));
            // No keys make events play like values, or values like events.
            let blend = if ours == Blend::Event || smhs == Blend::Event { ours } else { smhs };
            let keys = if blend == ours && track.joints.is_none() {
                track.stored.keys.clone()
            } else {
                let (keys, is_exact) = self.keys(&Samples::new(track, source.rig.as_deref())?, blend)?;
                baked.too_long.extend((!is_exact).then(|| track.name.clone()));
                keys
            };
            baked.entity.set_track(track.name, Track::new(blend, keys));
        }
        Ok(baked)
    }

    /// Keys that play under `blend` as the track does, or else its own keys alone, and false.
    fn keys(&mut self, samples: &Samples<'_>, blend: Blend) -> Result<(Keys, bool)> {
        let Outline { keyed, uneven } = Outline::of(samples.track, blend);
        let sample = |(&frame, &eases): (&Frame, &(f64, f64))| self.key(samples, frame, eases);
        let mut keys = keyed.iter().map(sample).collect::<Result<Vec<_>>>()?;
        let most = MAX_RECORDS.saturating_sub(keys.len());
        let between = union(uneven).filter(|frame| !keyed.contains_key(frame));
        let between = Vec::from_iter(between.take(most + 1));
        if between.len() > most {
            return Ok((Keys::from_sorted(keys), false));
        }
        let mut added = Vec::with_capacity(between.len());
        for frame in between {
            let key = self.key(samples, frame, (0.0, 0.0))?;
            let Some(room) = self.room.checked_sub(key.size()) else {
                return Ok((Keys::from_sorted(keys), false));
            };
            self.room = room;
            added.push(key);
        }
        if !added.is_empty() {
            // The added keys hold the easing now.
            keys.iter_mut().for_each(|key| (key.ease_in, key.ease_out) = (0.0, 0.0));
            keys.append(&mut added);
            keys.sort_by_key(|key| key.frame);
        }
        Ok((Keys::from_sorted(keys), true))
    }

    fn key(&self, samples: &Samples<'_>, frame: Frame, (ease_in, ease_out): (f64, f64)) -> Result<Key> {
        self.progress.advance(0)?;
        Ok(Key { frame, ease_in, ease_out, author: PlayerId::host(), value: samples.at(frame)? })
    }
}

/// Where a track needs keys, to play the same under another blend.
#[derive(Default)]
struct Outline {
    /// The frames on which anything has a key, each with the eases that it can keep.
    keyed: BTreeMap<Frame, (f64, f64)>,
    /// The first and the last frame of each stretch that the other blend would get wrong.
    uneven: BTreeSet<(Frame, Frame)>,
}

impl Outline {
    fn of(track: VisibleTrack<'_>, blend: Blend) -> Self {
        let (ours, mut outline) = (track.stored.blend, Self::default());
        let Some(joints) = track.layered() else {
            let keys = Vec::from_iter(track.stored.keys.iter().filter(|key| key.value.is_finite()).cloned());
            outline.keyed.extend(keys.iter().map(|key| (key.frame, (key.ease_in, key.ease_out))));
            outline.add_uneven(&keys, ours, |_, _| ours == blend);
            return outline;
        };
        for id in joints.channel_ids() {
            let keys = Vec::from_iter(
                joints.channel(&id).walk_finite(Frame::MIN, Side::After).map(ChannelKey::to_key),
            );
            outline.keyed.extend(keys.iter().map(|key| (key.frame, (0.0, 0.0))));
            // Other channels' keys may come between these two, so their eases cannot be kept.
            outline.add_uneven(&keys, ours, |earlier, later| {
                ours == blend && (ours == Blend::Step || (earlier.ease_out == 0.0 && later.ease_in == 0.0))
            });
        }
        outline
    }

    fn add_uneven(&mut self, keys: &[Key], ours: Blend, is_even: impl Fn(&Key, &Key) -> bool) {
        for [earlier, later] in keys.array_windows() {
            let (from, to) = (earlier.frame + 1, later.frame - 1);
            if from <= to && !is_even(earlier, later) && earlier.value != later.value {
                self.uneven.insert((if ours == Blend::Step { to } else { from }, to));
            }
        }
    }
}

/// Each frame of some stretches once, ascending.
fn union(stretches: BTreeSet<(Frame, Frame)>) -> impl Iterator<Item = Frame> {
    let mut next = Frame::MIN;
    stretches.into_iter().flat_map(move |(from, to)| {
        let fresh = from.max(next)..=to;
        // A stretch ends before a key, so this cannot overflow.
        next = next.max(to + 1);
        fresh
    })
}

/// A track's values. Those of a per-joint track are whole poses.
struct Samples<'a> {
    track: VisibleTrack<'a>,
    channels: BTreeSet<ChannelId>,
    /// The values of the channels that have no key.
    rest: BTreeMap<ChannelId, Value>,
}

impl<'a> Samples<'a> {
    fn new(track: VisibleTrack<'a>, rig: Option<&Rig>) -> Result<Self> {
        let channels = track.joints.map(JointTrack::channel_ids).unwrap_or_default();
        let mut rest = match rig.filter(|_| track.joints.is_some()) {
            Some(rig) if &**track.name == RIG_TRACK => rest_pose(rig)?,
            Some(rig) if &**track.name == BONES => unmoved_bones(rig)?,
            _ => BTreeMap::new(),
        };
        if let Some(joints) = track.joints {
            // A channel whose keys were all deleted is still among `channels`.
            rest.retain(|id, _| joints.channel(id).nearest_finite(Frame::MIN, Side::After).is_none());
        }
        Ok(Self { track, channels, rest })
    }

    fn at(&self, frame: Frame) -> Result<Value> {
        let by_channel = if self.rest.is_empty() { self.track.layered() } else { self.track.joints };
        let Some(joints) = by_channel else {
            return Ok(self.track.stored.sample(frame.into()).expect("it has keys, and they are no events"));
        };
        let sample =
            |id: &ChannelId| Some((id.clone(), joints.sample_channel(joints.channel(id), frame.into())?));
        let mut parts = self.rest.clone();
        parts.extend(self.channels.iter().filter_map(sample));
        pose_of(parts.iter().map(|(id, value)| (id, value.view())))
    }
}

fn rest_pose(rig: &Rig) -> Result<BTreeMap<ChannelId, Value>> {
    let (mut parts, mut builder) = (BTreeMap::new(), Builder::new(&Limits::for_any_value()));
    for Joint { name, rest, .. } in rig.joints() {
        let position = builder.vector(rest.position).and_then(|()| builder.finish())?;
        let rotation = builder.quat(rest.rotation).and_then(|()| builder.finish())?;
        let scale = builder.vector(rest.scale).and_then(|()| builder.finish())?;
        let ids = PARTS.map(|part| ChannelId::new(RIG_TRACK, (&**name).into(), part));
        parts.extend(ids.into_iter().flatten().zip([position, rotation, scale]));
    }
    Ok(parts)
}

/// SMH raises an error on a key of `bones` that lacks one of the model's. They are offsets from the rest pose.
fn unmoved_bones(rig: &Rig) -> Result<BTreeMap<ChannelId, Value>> {
    let (mut parts, mut builder) = (BTreeMap::new(), Builder::new(&Limits::for_any_value()));
    let unmoved = [
        ("Pos", builder.vector([0.0; 3]).and_then(|()| builder.finish())?),
        ("Ang", builder.angle([0.0; 3]).and_then(|()| builder.finish())?),
        ("Scale", builder.vector([1.0; 3]).and_then(|()| builder.finish())?),
    ];
    for bone in 0..rig.joints().len() as i64 {
        for (part, value) in &unmoved {
            parts.extend(ChannelId::new(BONES, Field::Int(bone), part).map(|id| (id, value.clone())));
        }
    }
    Ok(parts)
}
