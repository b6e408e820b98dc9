//! Works out the writes that an operation on a selection comes to. Nothing here changes an entity.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::joint_plan::JointPlan;
use super::{Destination, Ease, Frames, KeyOp, Selection, Smoothing, reduce};
use crate::error::{Result, ensure, error};
use crate::model::block::{Frame, Key, Keys};
use crate::model::scene::{Blend, Entity, Put, Scope, Track, visible_name};
use crate::name::{Name, PlayerId};

/// A bound on work, in units of about one key written. It lets a short edit run at once and a long one
/// find out, early, that it belongs on a worker.
#[derive(Clone, Copy, Debug)]
pub struct Fuel(Option<u64>);

impl Fuel {
    /// Long work has one unit for this many bytes of `max_memory`, which bounds its log.
    pub const BYTES: u64 = 128;

    pub fn new(units: u64) -> Self {
        Self(Some(units))
    }

    pub fn burn(&mut self, units: u64) -> Result<()> {
        self.0 = self.0.and_then(|left| left.checked_sub(units));
        ensure!(!self.ran_out(), Limit, "this is too much work for one edit");
        Ok(())
    }

    pub fn ran_out(self) -> bool {
        self.0.is_none()
    }

    /// Pays for arithmetic on a key's value.
    fn burn_for(&mut self, key: &Key) -> Result<()> {
        self.burn(key.size() / 64)
    }
}

/// A selected key.
#[derive(Clone, Copy)]
struct Pick<'a> {
    name: &'a Name,
    track: &'a Track,
    key: &'a Key,
}

/// What one track's frames are to hold.
type Changes = BTreeMap<Frame, Option<Key>>;

impl KeyOp {
    /// A key that moves or is adjusted keeps its author. A new one is `author`'s, except that a copy of an
    /// event keeps its own: otherwise copying would make someone else's command fire for the copier.
    ///
    /// With a `widest` of [`Scope::Joints`], the poses of per-joint tracks are left as they are.
    pub(crate) fn plan(
        &self,
        entity: &Entity,
        selection: &Selection,
        author: &PlayerId,
        widest: Scope,
        fuel: &mut Fuel,
    ) -> Result<Vec<Put>> {
        if let Self::Reduce(tolerance) = self {
            return reduce::plan(entity, selection, tolerance, author, widest, fuel);
        }
        let joint_plans = JointPlan::all(self, entity, selection, widest, fuel)?;
        let is_plain = |name: &Name| {
            let plan = joint_plans.iter().find(|plan| plan.track.name == visible_name(name));
            plan.map_or(selection.joints.is_none(), |plan| !plan.takes(self, name))
        };
        let mut picks = selection.pick(entity, is_plain, fuel)?;
        let mut of_joints = BTreeSet::new();
        for plan in &joint_plans {
            let keyed = plan.frames(&selection.frames, fuel)?;
            if plan.has_every_channel() {
                // A pose whose keys have all been deleted is not selected.
                picks.retain(|pick| **pick.name != *plan.track.name || keyed.contains(&pick.key.frame));
            }
            of_joints.extend(keyed);
        }
        let frames = picks.iter().map(|pick| pick.key.frame).chain(of_joints.iter().copied());
        let retime = self.retime(selection, frames, fuel)?;
        let mut puts = self.plan_picks(&picks, &retime, author, fuel)?;
        for plan in &joint_plans {
            let of_poses =
                puts.chunk_by(|a, b| a.track == b.track).find(|run| *run[0].track == *plan.track.name);
            let plan_channel = |name: &Name, track: &Track, frames: &[Frame], fuel: &mut Fuel| {
                let keys = frames.iter().filter_map(|&frame| track.keys.get(frame));
                self.plan_picks(
                    &Vec::from_iter(keys.map(|key| Pick { name, track, key })),
                    &retime,
                    author,
                    fuel,
                )
            };
            let edit = (self, &selection.frames, author);
            puts.extend(plan.puts(edit, of_poses.unwrap_or_default(), fuel, plan_channel)?);
        }
        Ok(puts)
    }

    fn plan_picks(
        &self,
        picks: &[Pick<'_>],
        retime: &Retime,
        author: &PlayerId,
        fuel: &mut Fuel,
    ) -> Result<Vec<Put>> {
        if matches!(self, Self::Move(_) | Self::Copy(_)) {
            let landing = |pick: &Pick<'_>| retime.frame(pick.key.frame).ok();
            Keys::prefetch(picks.iter().map_while(|pick| Some((&pick.track.keys, landing(pick)?))));
        }
        let mut puts = Vec::with_capacity(2 * picks.len());
        for run in picks.chunk_by(|a, b| std::ptr::eq(a.track, b.track)) {
            let (Pick { name, track, .. }, keys) = (run[0], run.iter().map(|pick| pick.key));
            let start = puts.len();
            let mut put = |frame, key| puts.push(Put { track: name.clone(), frame, key });
            let mut set = |key: Key| put(key.frame, Some(key));
            match self {
                Self::SetEase(ease) => keys.for_each(|key| set(ease.apply(key.clone()))),
                Self::Delete => keys.for_each(|key| put(key.frame, None)),
                Self::Offset(transform) => {
                    for key in keys {
                        fuel.burn_for(key)?;
                        set(track.transformed(key, transform, author));
                    }
                }
                Self::Smooth { method, passes } => {
                    let frames = keys.map(|key| key.frame).collect();
                    let changes = smooth(track, frames, *method, *passes, author, fuel)?;
                    changes.into_iter().for_each(|(frame, key)| put(frame, key));
                }
                Self::Copy(_) => {
                    for key in keys {
                        let author = if track.blend == Blend::Event { &key.author } else { author }.clone();
                        set(Key { frame: retime.frame(key.frame)?, author, ..key.clone() });
                    }
                }
                Self::Move(_) | Self::Stretch { .. } => {
                    for key in keys.clone() {
                        set(Key { frame: retime.frame(key.frame)?, ..key.clone() });
                    }
                    keys.for_each(|key| put(key.frame, None));
                }
                Self::Reduce(_) => unreachable!("a reduction is planned for all its tracks at once"),
                Self::Reverse => {
                    for key in keys.clone() {
                        let (ease_in, ease_out) = (key.ease_out, key.ease_in);
                        set(Key { frame: retime.frame(key.frame)?, ease_in, ease_out, ..key.clone() });
                    }
                    keys.for_each(|key| put(key.frame, None));
                }
            }
            puts[start..].sort_by_key(|put| put.frame);
        }
        // Of two changes to one frame, the first counts.
        puts.dedup_by(|a, b| a.frame == b.frame && a.track == b.track);
        Ok(puts)
    }

    /// `keyed` has the frame of each selected key.
    fn retime(
        &self,
        selection: &Selection,
        keyed: impl Iterator<Item = Frame> + Clone,
        fuel: &mut Fuel,
    ) -> Result<Retime> {
        let frames = || keyed.clone();
        Ok(match self {
            Self::Move(Destination::By(by)) | Self::Copy(Destination::By(by)) => Retime::By(*by),
            Self::Move(Destination::To(to)) | Self::Copy(Destination::To(to)) => {
                fuel.burn(to.len() as u64 / 8)?;
                let from = match &selection.frames {
                    Frames::List(listed) => listed.clone(),
                    Frames::Range(..) => frames().collect::<BTreeSet<_>>().into_iter().collect(),
                };
                let (count, wanted) = (to.len(), from.len());
                ensure!(count == wanted, Conflict, "to lists {count} frames but {wanted} are selected");
                let pairs: BTreeMap<_, _> = from.into_iter().zip(to.iter().copied()).collect();
                let distinct = pairs.values().collect::<BTreeSet<_>>().len();
                ensure!(distinct == count, Conflict, "a frame is listed twice");
                Retime::Pairs(pairs)
            }
            &Self::Stretch { scale, origin } => {
                Retime::Scale { scale, origin: origin.or_else(|| frames().min()).unwrap_or_default() }
            }
            Self::Reverse => match &selection.frames {
                Frames::List(listed) => Retime::mirror(listed.iter().copied()),
                &Frames::Range(from, to) if from > Frame::MIN && to < Frame::MAX => {
                    Retime::mirror([from, to].into_iter())
                }
                _ => Retime::mirror(frames()),
            },
            _ => Retime::By(0),
        })
    }
}

/// Where each selected frame goes.
enum Retime {
    By(Frame),
    Pairs(BTreeMap<Frame, Frame>),
    Scale {
        scale: f64,
        origin: Frame,
    },
    /// Each frame goes to this number less itself.
    Mirror(i64),
}

impl Retime {
    /// Makes the lowest and the highest of some frames change places.
    fn mirror(frames: impl Iterator<Item = Frame> + Clone) -> Self {
        Self::Mirror([frames.clone().min(), frames.max()].into_iter().flatten().map(i64::from).sum())
    }

    fn frame(&self, frame: Frame) -> Result<Frame> {
        let moved = match *self {
            Self::By(by) => frame.checked_add(by),
            Self::Pairs(ref pairs) => pairs.get(&frame).copied(),
            Self::Mirror(sum) => Frame::try_from(sum - i64::from(frame)).ok(),
            Self::Scale { scale, origin } => {
                let origin = f64::from(origin);
                Frame::try_from((origin + whole_frames((f64::from(frame) - origin) * scale)) as i64).ok()
            }
        };
        moved.ok_or_else(|| {
            error!(Limit, "the key at frame {frame} would land outside the 32-bit frame range")
        })
    }
}

/// Rounds down, unless a scale's own rounding is all that keeps the distance from being whole: as floats,
/// 100 × 1.15 is 114.99999999999999.
fn whole_frames(distance: f64) -> f64 {
    // Enough for a scale that was printed with Lua's 14 digits, and under 0.001 frames at any distance.
    const RELATIVE_ERROR: f64 = 1e-13;
    (distance + distance.abs() * RELATIVE_ERROR).floor()
}

impl Selection {
    /// Track by track, and ascending within each.
    fn pick<'a>(
        &self,
        entity: &'a Entity,
        is_wanted: impl Fn(&Name) -> bool,
        fuel: &mut Fuel,
    ) -> Result<Vec<Pick<'a>>> {
        fuel.burn(self.tracks.as_ref().map_or(0, Vec::len) as u64 / 8)?;
        let named: Option<BTreeSet<_>> =
            self.tracks.as_ref().map(|names| names.iter().map(|name| &**name).collect());
        let (mut picks, mut sorted) = (Vec::with_capacity(entity.tracks().len()), None);
        let is_named = |name: &Name| named.as_ref().is_none_or(|named| named.contains(visible_name(name)));
        let tracks = entity.tracks().iter().filter(|(name, _)| is_named(name) && is_wanted(name));
        if let Some(first) = self.frames.first() {
            Keys::prefetch(tracks.clone().map(|(_, track)| (&track.keys, first)));
        }
        for (name, track) in tracks {
            match &self.frames {
                Frames::Range(from, to) => {
                    for key in track.keys.range(*from..=*to) {
                        fuel.burn(1)?;
                        picks.push(Pick { name, track, key });
                    }
                }
                Frames::List(frames) => {
                    fuel.burn(frames.len() as u64)?;
                    for &frame in sorted.get_or_insert_with(|| ascending(frames)).iter() {
                        if let Some(key) = track.keys.get(frame) {
                            picks.push(Pick { name, track, key });
                        }
                    }
                }
            }
        }
        Ok(picks)
    }
}

/// Each once.
fn ascending(frames: &[Frame]) -> SmallVec<[Frame; 4]> {
    let mut frames = SmallVec::from_slice(frames);
    frames.sort_unstable();
    frames.dedup();
    frames
}

impl Ease {
    pub(crate) fn apply(self, key: Key) -> Key {
        Key {
            ease_in: self.ease_in.unwrap_or(key.ease_in),
            ease_out: self.ease_out.unwrap_or(key.ease_out),
            ..key
        }
    }
}

fn smooth(
    track: &Track,
    mut frames: Vec<Frame>,
    method: Smoothing,
    passes: u32,
    author: &PlayerId,
    fuel: &mut Fuel,
) -> Result<Changes> {
    let mut changes = Changes::new();
    if matches!(track.blend, Blend::Step | Blend::Event) {
        return Ok(changes);
    }
    let mut track = track.clone();
    for _ in 0..passes {
        // A pass reads only the result of the one before, so the order of the keys does not matter.
        let mut pass = Changes::new();
        for key in frames.iter().filter_map(|&frame| track.keys.get(frame)) {
            fuel.burn_for(key)?;
            match method {
                Smoothing::Corners => cut_corner(&track, key.frame, author, &mut pass),
                Smoothing::Average => _ = pass.insert(key.frame, Some(average(&track, key))),
            }
        }
        frames = pass.iter().filter(|(_, key)| key.is_some()).map(|(frame, _)| *frame).collect();
        for (frame, key) in pass {
            track.keys.put(frame, key.clone());
            changes.insert(frame, key);
        }
    }
    Ok(changes)
}

fn cut_corner(track: &Track, corner: Frame, author: &PlayerId, pass: &mut Changes) {
    pass.entry(corner).or_insert(None);
    for frame in [corner.saturating_sub(1), corner.saturating_add(1)] {
        let fresh = |value| Key { frame, ease_in: 0.0, ease_out: 0.0, author: author.clone(), value };
        pass.insert(frame, track.keys.get(frame).cloned().or_else(|| track.sample(frame.into()).map(fresh)));
    }
}

fn average(track: &Track, key: &Key) -> Key {
    let Some((before, after)) = track.keys.before(key.frame).zip(track.keys.after(key.frame)) else {
        return key.clone();
    };
    let [start, here, end] = [before, key, after].map(|key| f64::from(key.frame));
    let line = before.value.lerp(&after.value, (here - start) / (end - start));
    Key { value: key.value.lerp(&line, 0.5), ..key.clone() }
}
