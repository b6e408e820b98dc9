//! What an animator asks for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::anim::Tolerance;
use crate::error::{Error, Result, ensure};
use crate::limits::Limits;
use crate::model::block::Frame;
use crate::model::scene::{Blend, JointId, Rig, Settings};
use crate::model::value::{Transform, Value, check_room_to_record};
use crate::name::{EntityId, Name, named};
use crate::wire::{Extended, list, numbered};

/// The most tracks that one operation may name.
const MAX_NAMES: usize = 1 << 16;

/// One operation on one entity. An edit is a list of them, which lands whole or not at all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub entity: EntityId,
    pub op: Op,
}

impl Step {
    /// The live state that it spawns its entity with.
    pub fn first_state(&self) -> Option<(EntityId, Value)> {
        if let Op::Spawn(spawn) = &self.op { Some((self.entity, spawn.state.clone()?)) } else { None }
    }
}

numbered! {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub enum Op {
        Spawn(Spawn) = 0,
        Despawn = 1,
        Rename(Name) = 2,
        SetProps(Option<Value>) = 3,
        SetParent(Option<EntityId>) = 4,
        /// `set_key` and `set_pose`.
        SetKeys {
            frame: Frame,
            #[serde(deserialize_with = "list::<_, _, MAX_NAMES>")]
            values: Vec<(Name, Value)>,
            ease: Ease,
        } = 5,
        SetTrack(Name, TrackChange) = 6,
        Keys(Selection, Box<KeyOp>) = 7,
        SetRig(Option<Arc<Rig>>) = 8,
        SetJoints { frame: Frame, pose: Value, ease: Ease } = 9,
        DespawnSubtree = 10,
    }
}

/// A new entity.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spawn {
    /// "entity" if left out. A name that is taken gains a counter.
    pub name: Option<Name>,
    /// Whatever the host needs to make the object again, such as its model.
    pub props: Option<Value>,
    /// By default it has none.
    pub parent: Option<EntityId>,
    /// Its first live state, which peers have by the time they hear of it.
    pub state: Option<Value>,
}

/// A side that is left out keeps the key's own, or is 0 on a new key.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Ease {
    /// The share of the way from the previous key that is spent slowing down, from 0 to 1.
    pub ease_in: Option<f64>,
    /// The share of the way to the next key that is spent speeding up, from 0 to 1.
    pub ease_out: Option<f64>,
}

/// New settings for a track. What is left out stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct TrackChange {
    /// How it gets from key to key.
    pub blend: Option<Blend>,
    /// Whether a cubic curve leaves the first key as it reaches the last.
    pub looped: Option<bool>,
    /// Whether each part of each joint blends between its own keys.
    pub per_joint: Option<bool>,
}

impl TrackChange {
    pub(super) fn apply(self, old: Settings) -> Settings {
        Settings {
            blend: self.blend.unwrap_or(old.blend),
            looped: self.looped.unwrap_or(old.looped),
            per_joint: self.per_joint.unwrap_or(old.per_joint),
        }
    }
}

impl From<Blend> for TrackChange {
    fn from(blend: Blend) -> Self {
        Self { blend: Some(blend), ..Self::default() }
    }
}

/// On the wire: the [`Settings`], plus 16 to keep the blend, 32 to set `looped` and 64 to set `per_joint`.
impl From<TrackChange> for u32 {
    fn from(change @ TrackChange { blend, looped, per_joint }: TrackChange) -> Self {
        let flags = Self::from(blend.is_none())
            | Self::from(looped.is_some()) << 1
            | Self::from(per_joint.is_some()) << 2;
        Self::from(change.apply(Settings::default())) | flags << 4
    }
}

impl TryFrom<u32> for TrackChange {
    type Error = Error;

    fn try_from(bits: u32) -> Result<Self> {
        let Settings { blend, looped, per_joint } = (bits & !(16 | 32 | 64)).try_into()?;
        Ok(Self {
            blend: (bits & 16 == 0).then_some(blend),
            looped: (bits & 32 != 0).then_some(looped),
            per_joint: (bits & 64 != 0).then_some(per_joint),
        })
    }
}

/// Some of an entity's keys. The default is all of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "SentSelection", from = "SentSelection")]
pub struct Selection {
    /// The tracks, if not all.
    pub tracks: Option<Vec<Name>>,
    /// Only these joints, and so only per-joint tracks.
    pub joints: Option<Vec<JointId>>,
    /// The frames.
    pub frames: Frames,
}

type SentSelection = (Extended<Vec<Name>, Vec<JointId>>, Frames);

impl From<Selection> for SentSelection {
    fn from(Selection { tracks, joints, frames }: Selection) -> Self {
        (Extended(tracks, joints), frames)
    }
}

impl From<SentSelection> for Selection {
    fn from((Extended(tracks, joints), frames): SentSelection) -> Self {
        Self { tracks, joints, frames }
    }
}

numbered! {
    /// The frames of a selection. The default is all of them.
    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub enum Frames {
        /// From and to, both included.
        Range(Frame, Frame) = 0,
        /// Only these.
        List(Vec<Frame>) = 1,
    }
}

impl Frames {
    pub(super) fn first(&self) -> Option<Frame> {
        match self {
            Self::Range(from, _) => Some(*from),
            Self::List(frames) => frames.first().copied(),
        }
    }
}

impl Default for Frames {
    fn default() -> Self {
        Self::Range(Frame::MIN, Frame::MAX)
    }
}

numbered! {
    /// What to do to a selection.
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[non_exhaustive]
    #[allow(missing_docs, reason = "a variant's comment covers its fields")]
    pub enum KeyOp {
        /// Sets their easing.
        SetEase(Ease) = 0,
        /// Moves them to other frames.
        Move(Destination) = 1,
        /// Copies them to other frames.
        Copy(Destination) = 2,
        /// Removes them.
        Delete = 3,
        /// Moves frame `f` to `origin + floor((f - origin) * scale)`. The origin defaults to the first selected
        /// frame. Of keys that land together the earliest stays, as it is nearest to its true time.
        Stretch { scale: f64, origin: Option<Frame> } = 4,
        /// Leaves step and event tracks alone.
        Smooth { method: Smoothing, passes: u32 } = 5,
        /// Moves them through space.
        Offset(Transform) = 6,
        /// Mirrors keys in time, and swaps each one's eases. The selection's first and last frames change places.
        /// If it is open at either end, its first and last keys do.
        Reverse = 7,
        /// Removes the keys that the take can do without, so that it stays within a tolerance on every whole frame.
        /// Leaves event tracks alone.
        Reduce(Tolerance) = 8,
    }
}

numbered! {
    /// Where keys go. They move together, and replace any that they land on.
    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub enum Destination {
        /// Added to each frame.
        By(Frame) = 0,
        /// One frame for each in the selection's list, or else for each selected frame that has a key, ascending.
        To(Vec<Frame>) = 1,
    }
}

named! {
    /// How keys are smoothed.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Smoothing {
        /// As in Stop Motion Helper: a key gives way to the poses one frame before and after it.
        #[default]
        Corners = (0, "corners"),
        /// A key moves halfway to the line between its neighbours. This calms a recording's jitter.
        Average = (1, "average"),
    }
}

impl Op {
    /// Refuses what could not work on any scene.
    pub fn validate(&self, limits: &Limits) -> Result<()> {
        match self {
            Self::Spawn(Spawn { props, state, .. }) => {
                props.iter().try_for_each(|_| check_room_to_record(limits))?;
                props.iter().chain(state).try_for_each(|value| value.check(limits))
            }
            Self::SetProps(Some(props)) => {
                check_room_to_record(limits)?;
                props.check(limits)
            }
            Self::SetKeys { values, ease, .. } => {
                limits.check_pose(values.len())?;
                check_room_to_record(limits)?;
                ease.validate()?;
                values.iter().try_for_each(|(_, value)| value.check(limits))
            }
            Self::SetJoints { pose, ease, .. } => {
                check_room_to_record(limits)?;
                ease.validate()?;
                pose.check(limits)
            }
            Self::Keys(selection, op) => op.validate(selection),
            _ => Ok(()),
        }
    }

    /// Whether every platform gets the same bits from this, so that a client may show it before the server answers.
    pub fn is_exact(&self) -> bool {
        !matches!(self, Self::Keys(_, op) if matches!(**op, KeyOp::Smooth { .. } | KeyOp::Offset(_) | KeyOp::Reduce(_)))
    }

    /// The name by which hosts know the operation.
    pub fn cause(&self) -> Cause {
        match self {
            Self::Spawn(_) => Cause::Spawn,
            Self::Despawn | Self::DespawnSubtree => Cause::Despawn,
            Self::Rename(_) | Self::SetProps(_) | Self::SetParent(_) => Cause::Set,
            Self::SetTrack(..) | Self::SetKeys { .. } | Self::SetRig(_) | Self::SetJoints { .. } => {
                Cause::Set
            }
            Self::Keys(_, op) => match **op {
                KeyOp::SetEase(_) => Cause::Ease,
                KeyOp::Move(_) => Cause::Move,
                KeyOp::Copy(_) => Cause::Copy,
                KeyOp::Delete => Cause::Delete,
                KeyOp::Stretch { .. } => Cause::Stretch,
                KeyOp::Smooth { .. } => Cause::Smooth,
                KeyOp::Offset(_) => Cause::Offset,
                KeyOp::Reverse => Cause::Reverse,
                KeyOp::Reduce(_) => Cause::Reduce,
            },
        }
    }
}

impl Ease {
    fn validate(self) -> Result<()> {
        for (name, share) in [("ease_in", self.ease_in), ("ease_out", self.ease_out)] {
            ensure!(
                share.is_none_or(|share| (0.0..=1.0).contains(&share)),
                Misuse,
                "{name} must be from 0 to 1"
            );
        }
        Ok(())
    }
}

impl KeyOp {
    fn validate(&self, selection: &Selection) -> Result<()> {
        if let Frames::Range(from, to) = selection.frames {
            ensure!(from <= to, Misuse, "the selection's from ({from}) is after its to ({to})");
        }
        match self {
            Self::SetEase(ease) => ease.validate()?,
            Self::Move(Destination::To(to)) | Self::Copy(Destination::To(to)) => {
                if let Frames::List(frames) = &selection.frames {
                    let (to, from) = (to.len(), frames.len());
                    ensure!(to == from, Misuse, "to lists {to} frames but the selection lists {from}");
                }
            }
            Self::Stretch { scale, .. } => {
                ensure!(scale.is_finite() && *scale > 0.0, Misuse, "scale must be above 0 and finite");
            }
            Self::Smooth { passes, .. } => {
                ensure!((1..=100).contains(passes), Misuse, "passes must be from 1 to 100");
            }
            Self::Offset(transform) => transform.validate()?,
            Self::Reduce(tolerance) => tolerance.validate()?,
            Self::Move(_) | Self::Copy(_) | Self::Delete | Self::Reverse => {}
        }
        Ok(())
    }
}

named! {
    /// Why something changed.
    #[non_exhaustive]
    pub enum Cause {
        Set = (0, "set"),
        Ease = (1, "ease"),
        Move = (2, "move"),
        Copy = (3, "copy"),
        Delete = (4, "delete"),
        Stretch = (5, "stretch"),
        Smooth = (6, "smooth"),
        Offset = (7, "offset"),
        Batch = (8, "batch"),
        Load = (9, "load"),
        Undo = (10, "undo"),
        Redo = (11, "redo"),
        Recover = (12, "recover"),
        /// A replica caught up, and does not know who did what.
        Sync = (13, "sync"),
        /// A client took back an edit that the server refused.
        Rollback = (14, "rollback"),
        Spawn = (15, "spawn"),
        Despawn = (16, "despawn"),
        Grant = (17, "grant"),
        Transfer = (18, "transfer"),
        Request = (19, "request"),
        Release = (20, "release"),
        Succession = (21, "succession"),
        /// Its owner left, and nobody inherited it.
        Abandoned = (22, "abandoned"),
        /// It is still on the server, but no longer reaches this client.
        Hidden = (23, "hidden"),
        /// The server's host moved it to other rooms, or handed its authority over.
        Host = (24, "host"),
        Correction = (25, "correction"),
        /// The player who had authority left.
        Left = (26, "left"),
        Reverse = (27, "reverse"),
        Reduce = (28, "reduce"),
        /// It is too far from the player's sphere of interest to reach their client.
        OutOfRange = (29, "out_of_range"),
        /// The player who had authority lost the right to it.
        Denied = (30, "denied"),
    }
}
