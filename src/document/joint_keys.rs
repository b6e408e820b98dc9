//! Works out the writes that put new keys on a per-joint track. Nothing here changes an entity.

use super::access::Permit;
use super::{Ease, Fuel, TrackChange};
use crate::error::{Result, ensure, error};
use crate::limits::Limits;
use crate::model::block::{Frame, Key};
use crate::model::scene::{Blend, ChannelId, FrameKeys, JointTrack, PARTS, Put, RIG_TRACK, Rig};
use crate::model::value::{Builder, Field, Item, Kind, Rotation, Value, View};
use crate::name::Printable;

/// Whoever writes keys, and the limits on them.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub permit: Permit<'a>,
    pub limits: &'a Limits,
}

impl Writer<'_> {
    /// As [`FrameKeys::merged`], where the pose would otherwise go to channel tracks and the old one may be written.
    fn merge(self, track: JointTrack<'_>, old: &FrameKeys, pose: &Key) -> Option<FrameKeys> {
        let may_write = || self.permit.require_key(&track.stored_name(), pose.frame, Some(pose)).is_ok();
        (!old.gives_way_to(&pose.value) && may_write()).then(|| old.merged(pose, self.limits))?
    }
}

/// Keys the joints and parts that a pose has, and leaves the others as they are.
pub fn record(
    track: JointTrack<'_>,
    frame: Frame,
    pose: &Value,
    ease: Ease,
    writer: Writer<'_>,
    fuel: &mut Fuel,
) -> Result<Vec<Put>> {
    let author = &writer.permit.actor.id;
    let neighbor = track.poses.at_or_before(frame).or_else(|| track.poses.at_or_after(frame));
    let continues = neighbor.is_some_and(|neighbor| neighbor.value.shape() == pose.shape());
    let key = |replaced: Option<&Key>, value| {
        let (ease_in, ease_out) = replaced.map_or((0.0, 0.0), |old| (old.ease_in, old.ease_out));
        ease.apply(Key { frame, ease_in, ease_out, author: author.clone(), value })
    };
    let old = track.keys_under(frame, pose);
    let channel_key = |id: ChannelId| {
        let key = key(old.get(&id).map(|old| old.key), pose.at(id.path())?.to_value());
        Some((id, key))
    };
    let is_pose = continues || track.suits_poses(pose, frame);
    let merged = is_pose.then(|| writer.merge(track, &old, &key(None, pose.clone()))).flatten();
    // A shape that the track holds already is a pose's, though perhaps of an earlier rig.
    let stored = merged.as_ref().and_then(|merged| merged.pose.as_ref());
    let is_known = |(new, old): (&Key, &Key)| new.value.shape() == old.value.shape();
    if !continues && !stored.zip(stored.and_then(|_| track.poses.before(frame))).is_some_and(is_known) {
        check_pose(track, pose)?;
    }
    if let Some(rig) = track.rig() {
        let mut joints = pose.view().entries();
        rig.check_once(pose.shape(), || {
            joints.try_for_each(|(joint, parts)| check_joint(rig, joint, parts))
        })?;
    }
    if let Some(merged) = merged {
        return Ok(track.replace(frame, &old, merged).collect());
    }
    let new = if is_pose && old.gives_way_to(pose) {
        let whole = key(old.pose.as_ref(), pose.clone());
        let has_own_eases =
            |(_, key): &(_, Key)| (key.ease_in, key.ease_out) != (whole.ease_in, whole.ease_out);
        // A channel keeps its own eases, and one that the old pose lacked starts with none.
        let grows = old.pose.as_ref().is_some_and(|old| old.value.shape() != pose.shape());
        let added = grows.then(|| track.channels_of(pose)).into_iter().flatten();
        let channels =
            old.channels.keys().cloned().chain(added).filter_map(channel_key).filter(has_own_eases).collect();
        FrameKeys { pose: Some(whole), channels }
    } else {
        fuel.burn(pose.shape().paths().len() as u64)?;
        FrameKeys { pose: None, channels: track.channels_of(pose).filter_map(channel_key).collect() }
    };
    Ok(track.replace(frame, &old, track.overlay(new, &old)).collect())
}

/// Lays the keys of one per-joint track over those of another of the same name.
pub fn paste(
    source: JointTrack<'_>,
    target: JointTrack<'_>,
    writer: Writer<'_>,
    fuel: &mut Fuel,
) -> Result<Vec<Put>> {
    let mut puts = Vec::new();
    for frame in source.frames(Frame::MIN..=Frame::MAX) {
        let (old, known) = (target.keys_at(frame), puts.len());
        let new = source.keys_at(frame);
        let alone = new.pose.as_ref().filter(|_| new.channels.is_empty());
        let merged = alone.and_then(|pose| writer.merge(target, &old, pose));
        puts.extend(target.replace(frame, &old, merged.unwrap_or_else(|| target.overlay(new, &old))));
        fuel.burn(1 + (puts.len() - known) as u64)?;
    }
    puts.sort_by(|a, b| a.track.cmp(&b.track));
    Ok(puts)
}

/// Refuses settings under which a track's keys would make no sense.
pub fn check_settings(track: JointTrack<'_>, change: TrackChange, fuel: &mut Fuel) -> Result<()> {
    let (name, must_stay) = (Printable(track.name), track.rig().is_some() || track.has_channel_tracks());
    let new = change.apply(track.settings());
    let is_per_joint = new.per_joint || must_stay;
    ensure!(
        !is_per_joint || new.blend != Blend::Event,
        Conflict,
        "the per-joint track {name} cannot hold events"
    );
    let is_turned_off = change.per_joint == Some(false);
    ensure!(
        !(is_turned_off && must_stay),
        Conflict,
        "the {name} track has a rig or keys for single joints, so it stays per-joint"
    );
    if change.per_joint == Some(true) {
        fuel.burn(track.poses.len() as u64 / 16)?;
        let mut checked = None;
        for key in
            track.poses.iter().filter(|key| checked.replace(key.value.shape()) != Some(key.value.shape()))
        {
            fuel.burn(key.size() / 64)?;
            check_pose(track, &key.value).map_err(|e| e.context(format_args!("frame {}", key.frame)))?;
        }
    }
    Ok(())
}

/// Refuses a value that is not a table from joints to their parts.
fn check_pose(track: JointTrack<'_>, pose: &Value) -> Result<()> {
    let name = Printable(track.name);
    ensure!(
        pose.view().kind() == Kind::Table,
        Conflict,
        "a key of the per-joint track {name} must be a table of joints"
    );
    for (joint, parts) in pose.view().entries() {
        ensure!(parts.kind() == Kind::Table, Conflict, "joint {joint} of {name} must be a table of parts");
        for (part, value) in parts.entries() {
            let id = text(part).and_then(|part| ChannelId::new(track.name, joint, part));
            ensure!(
                id.is_some(),
                Conflict,
                "joint {joint} of {name} or its part {part} has a name that cannot be used"
            );
            ensure!(
                value.kind() != Kind::Table,
                Conflict,
                "in {name}, joint {joint}'s {part} must not be a table: give a vector, an angle or another plain value"
            );
        }
    }
    Ok(())
}

fn check_joint(rig: &Rig, joint: Field<'_>, parts: View<'_>) -> Result<()> {
    text(joint)
        .and_then(|name| rig.find(name))
        .ok_or_else(|| error!(NotFound, "the rig has no joint {joint}"))?;
    for (part, value) in parts.entries() {
        let known = text(part).filter(|part| PARTS.contains(part));
        let known = known.ok_or_else(|| {
            error!(Conflict, "joint {joint} has {part}, but {RIG_TRACK} holds only {}", PARTS.join(", "))
        })?;
        let (fits, wanted) = match known {
            "rotation" => (value.rotation().is_some(), "a quaternion or an angle"),
            _ => (value.kind() == Kind::Vector, "a vector"),
        };
        ensure!(fits, Conflict, "the {part} of joint {joint} must be {wanted}");
    }
    Ok(())
}

fn text(field: Field<'_>) -> Option<&str> {
    if let Field::Str(name) = field { str::from_utf8(name).ok() } else { None }
}

/// The same value with a quaternion for each angle, since a key of one kind does not blend with one of the other.
pub fn with_quaternions(pose: Value) -> Result<Value> {
    fn copy(view: View<'_>, builder: &mut Builder) -> Result<()> {
        match view.item() {
            Item::Angle(angle) => builder.quat(Rotation::Angle(angle).quat()),
            Item::Table(mut entries) => {
                builder.begin_table()?;
                entries.try_for_each(|(field, child)| {
                    builder.field(field).and_then(|()| copy(child, builder))
                })?;
                builder.end_table()
            }
            _ => builder.copy(view),
        }
    }

    if pose.parts().all(|part| part.kind() != Kind::Angle) {
        return Ok(pose);
    }
    let mut builder = Builder::new(&Limits::for_any_value());
    copy(pose.view(), &mut builder)?;
    builder.finish()
}
