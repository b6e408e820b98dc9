//! Works out the writes that a reduction comes to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::joint_plan::check_selection;
use super::{Frames, Fuel, Selection};
use crate::anim::{Curve, Tolerance, changing_frames, reduce_rig};
use crate::error::Result;
use crate::model::block::{Frame, Key, Side};
use crate::model::scene::{
    Blend, ChannelKey, Entity, JointId, JointTrack, Put, Scene, Scope, Settings, Track, Write,
};
use crate::name::{EntityId, Name, PlayerId};
use crate::progress::Progress;

/// A key takes several samples to judge, so only a small reduction may run on the host's thread. A flat fee sees to
/// that, where a higher price for each key would also refuse long takes on a worker.
const FEE: u64 = 896;

pub fn plan(
    entity: &Entity,
    selection: &Selection,
    tolerance: &Tolerance,
    author: &PlayerId,
    widest: Scope,
    fuel: &mut Fuel,
) -> Result<Vec<Put>> {
    fuel.burn(FEE + selection.tracks.as_ref().map_or(0, Vec::len) as u64 / 8)?;
    check_selection(entity, selection, fuel)?;
    let Some(reducer) = Reducer::new(&selection.frames, tolerance, fuel)? else { return Ok(Vec::new()) };
    let named: Option<BTreeSet<_>> = selection.tracks.as_ref().map(|names| names.iter().collect());
    let mut puts = Vec::new();
    for track in entity.visible_tracks() {
        fuel.burn(1)?;
        if track.stored.blend == Blend::Event || named.as_ref().is_some_and(|it| !it.contains(track.name)) {
            continue;
        }
        match (track.joints, selection.joints.as_deref()) {
            (Some(track), joints) => puts.extend(reducer.joint_track(track, joints, author, widest, fuel)?),
            (None, None) => puts.extend(reducer.plain_track(track.name, track.stored, fuel)?),
            (None, Some(_)) => {}
        }
    }
    Ok(puts)
}

/// A scene that no session holds, with all its keys reduced. Progress is counted in entities.
pub fn reduce_all(
    scene: &Scene,
    tolerance: &Tolerance,
    max_memory: u64,
    progress: &Progress,
) -> Result<Scene> {
    progress.begin(scene.len() as u64);
    let reduced = |(id, source): (EntityId, &Arc<Entity>)| {
        let (mut entity, mut fuel) = (Entity::clone(source), Fuel::new(max_memory / Fuel::BYTES));
        let puts = plan(source, &Selection::default(), tolerance, &PlayerId::host(), Scope::Whole, &mut fuel);
        for Put { track, frame, key } in
            puts.map_err(|why| why.context(format_args!("reducing {}", source.name)))?
        {
            entity.write(Write::put(track, frame, key));
        }
        progress.advance(1).map(|()| (id, Arc::new(entity)))
    };
    scene.iter().map(reduced).collect()
}

struct Reducer<'a> {
    /// From the first selected frame to the last.
    span: RangeInclusive<Frame>,
    listed: Option<BTreeSet<Frame>>,
    tolerance: &'a Tolerance,
}

impl<'a> Reducer<'a> {
    /// `None` if no frame is selected.
    fn new(frames: &Frames, tolerance: &'a Tolerance, fuel: &mut Fuel) -> Result<Option<Self>> {
        Ok(match frames {
            &Frames::Range(from, to) => Some(Self { span: from..=to, listed: None, tolerance }),
            Frames::List(frames) => {
                fuel.burn(frames.len() as u64)?;
                let listed: BTreeSet<_> = frames.iter().copied().collect();
                let span = listed.first().zip(listed.last()).map(|(&from, &to)| from..=to);
                span.map(|span| Self { span, listed: Some(listed), tolerance })
            }
        })
    }

    fn plain_track(&self, name: &Name, track: &Track, fuel: &mut Fuel) -> Result<Vec<Put>> {
        let nearest = |frame, side| track.keys.nearest_finite(frame, side).cloned();
        let curve = self.read(track.settings(), nearest, fuel)?;
        // The frames between keys are sampled too.
        let between = count(&changing_frames([&curve])).saturating_sub(curve.keys().len() as u64);
        fuel.burn(between * curve.keys().iter().map(Key::size).max().unwrap_or(0) / 64)?;
        let clear = |frame| Put { track: name.clone(), frame, key: None };
        Ok(self.droppable(&curve).into_iter().map(clear).collect())
    }

    fn joint_track(
        &self,
        track: JointTrack<'_>,
        joints: Option<&[JointId]>,
        author: &PlayerId,
        widest: Scope,
        fuel: &mut Fuel,
    ) -> Result<Vec<Put>> {
        let named: Option<BTreeSet<_>> = joints.map(|joints| joints.iter().map(JointId::field).collect());
        let (ids, mut curves) = (track.channel_ids(), BTreeMap::new());
        let channels = ids.len();
        let width = channels.max(track.rig().map_or(0, |rig| rig.joints().len())) as u64;
        fuel.burn(width)?;
        for id in ids.into_iter().filter(|id| named.as_ref().is_none_or(|it| it.contains(&id.joint()))) {
            let channel = track.channel(&id);
            let nearest = |frame, side| channel.nearest_finite(frame, side).map(ChannelKey::to_key);
            curves.insert(id, self.read(track.settings(), nearest, fuel)?);
        }
        let runs = changing_frames(curves.values());
        fuel.burn(count(&runs) * width)?;

        let scope = if curves.len() < channels { Scope::Joints } else { widest };
        let in_rig = track.rig().map(|rig| reduce_rig(rig, track, &curves, &runs, self.tolerance));
        let mut in_rig = in_rig.unwrap_or_default();
        let changes = curves.into_iter().map(|(id, curve)| {
            let frames = in_rig.remove(&id).unwrap_or_else(|| self.droppable(&curve));
            (id, frames.into_iter().map(|frame| (frame, None)).collect())
        });
        track.puts(changes.collect(), scope, author)
    }

    fn read(
        &self,
        settings: Settings,
        nearest: impl Fn(Frame, Side) -> Option<Key>,
        fuel: &mut Fuel,
    ) -> Result<Curve> {
        let is_selected = |frame| self.listed.as_ref().is_none_or(|listed| listed.contains(&frame));
        Curve::read(settings, self.span.clone(), is_selected, nearest, |key| fuel.burn(key.size() / 64))
    }

    /// The frames whose keys a curve outside a rig can do without.
    fn droppable(&self, curve: &Curve) -> Vec<Frame> {
        curve.dropped(&curve.reduce(|_, original, value| self.tolerance.admits(original, value))).collect()
    }
}

fn count(runs: &[RangeInclusive<Frame>]) -> u64 {
    runs.iter().map(|run| u64::from(run.end().abs_diff(*run.start())) + 1).sum()
}
