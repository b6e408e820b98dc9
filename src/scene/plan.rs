//! Works out the writes that an operation on a selection comes to. Nothing here changes an entity.

use std::collections::{BTreeMap, BTreeSet};

use super::{Blend, Destination, Ease, Entity, Frames, KeyOp, Selection, Smoothing, Track, Write};
use crate::block::{Frame, Key};
use crate::error::{Result, ensure, error};
use crate::name::{Name, PlayerId};

/// A bound on work, in units of about one key written. It lets a short edit run at once and a long one
/// find out, early, that it belongs on a worker.
#[derive(Clone, Copy, Debug)]
pub struct Fuel(Option<u64>);

impl Fuel {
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
        self.burn(key.weight() / 64)
    }
}

/// The selected keys of one track, ascending.
struct Picked<'a> {
    name: &'a Name,
    track: &'a Track,
    keys: Vec<&'a Key>,
}

/// What one track's frames are to hold.
type Changes = BTreeMap<Frame, Option<Key>>;

impl KeyOp {
    /// A key that moves or is adjusted keeps its author. A new one is `author`'s, except that a copy of an
    /// event keeps its own: otherwise copying would make someone else's command fire for the copier.
    pub fn plan(
        &self,
        entity: &Entity,
        selection: &Selection,
        author: &PlayerId,
        fuel: &mut Fuel,
    ) -> Result<Vec<Write>> {
        let picked = selection.pick(entity, fuel)?;
        let retime = self.retime(selection, &picked, fuel)?;
        let mut writes = Vec::new();
        for Picked { name, track, keys } in picked {
            let mut changes = Changes::new();
            let mut set = |key: Key| changes.insert(key.frame, Some(key));
            match self {
                Self::SetEase(ease) => keys.iter().for_each(|&key| _ = set(ease.apply(key.clone()))),
                Self::Delete => changes.extend(keys.iter().map(|key| (key.frame, None))),
                Self::Offset(transform) => {
                    for key in keys {
                        fuel.burn_for(key)?;
                        set(Key { value: transform.apply(&key.value), ..key.clone() });
                    }
                }
                Self::Smooth { method, passes } => {
                    changes = smooth(track, &keys, *method, *passes, author, fuel)?
                }
                Self::Copy(_) => {
                    for key in keys {
                        let author = if track.blend == Blend::Event { &key.author } else { author }.clone();
                        set(Key { frame: retime.frame(key.frame)?, author, ..key.clone() });
                    }
                }
                Self::Move(_) | Self::Stretch { .. } => {
                    changes.extend(keys.iter().map(|key| (key.frame, None)));
                    for &key in keys.iter().rev() {
                        let frame = retime.frame(key.frame)?;
                        changes.insert(frame, Some(Key { frame, ..key.clone() }));
                    }
                }
            }
            writes.extend(changes.into_iter().map(|(frame, key)| Write::put(name, frame, key)));
        }
        Ok(writes)
    }

    fn retime(&self, selection: &Selection, picked: &[Picked<'_>], fuel: &mut Fuel) -> Result<Retime> {
        let frames = || picked.iter().flat_map(|track| &track.keys).map(|key| key.frame);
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
            _ => Retime::By(0),
        })
    }
}

/// Where each selected frame goes.
enum Retime {
    By(Frame),
    Pairs(BTreeMap<Frame, Frame>),
    Scale { scale: f64, origin: Frame },
}

impl Retime {
    fn frame(&self, frame: Frame) -> Result<Frame> {
        let moved = match *self {
            Self::By(by) => frame.checked_add(by),
            Self::Pairs(ref pairs) => pairs.get(&frame).copied(),
            Self::Scale { scale, origin } => {
                let origin = f64::from(origin);
                Frame::try_from((origin + ((f64::from(frame) - origin) * scale).floor()) as i64).ok()
            }
        };
        moved.ok_or_else(|| {
            error!(Limit, "the key at frame {frame} would land outside the 32-bit frame range")
        })
    }
}

impl Selection {
    fn pick<'a>(&self, entity: &'a Entity, fuel: &mut Fuel) -> Result<Vec<Picked<'a>>> {
        fuel.burn(self.tracks.as_ref().map_or(0, Vec::len) as u64 / 8)?;
        let named: Option<BTreeSet<_>> = self.tracks.as_ref().map(|names| names.iter().collect());
        let mut picked = Vec::new();
        for (name, track) in entity.tracks() {
            if named.as_ref().is_some_and(|named| !named.contains(name)) {
                continue;
            }
            let keys = match &self.frames {
                Frames::Range(from, to) => track
                    .keys
                    .range(*from..=*to)
                    .map(|key| fuel.burn(1).map(|()| key))
                    .collect::<Result<_>>()?,
                Frames::List(frames) => {
                    fuel.burn(frames.len() as u64)?;
                    let frames: BTreeSet<_> = frames.iter().collect();
                    frames.into_iter().filter_map(|&frame| track.keys.get(frame)).collect()
                }
            };
            picked.push(Picked { name, track, keys });
        }
        Ok(picked)
    }
}

impl Ease {
    pub fn apply(self, key: Key) -> Key {
        Key {
            ease_in: self.ease_in.unwrap_or(key.ease_in),
            ease_out: self.ease_out.unwrap_or(key.ease_out),
            ..key
        }
    }
}

fn smooth(
    track: &Track,
    keys: &[&Key],
    method: Smoothing,
    passes: u32,
    author: &PlayerId,
    fuel: &mut Fuel,
) -> Result<Changes> {
    let mut changes = Changes::new();
    if matches!(track.blend, Blend::Step | Blend::Event) {
        return Ok(changes);
    }
    let (mut track, mut frames) = (track.clone(), keys.iter().map(|key| key.frame).collect::<Vec<_>>());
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
