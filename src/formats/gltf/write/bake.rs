//! Turns a figure's curves into linear and step keys, which are the ones that all programs play alike.
//!
//! A curve that is straight or stepped already is copied key for key. The others are sampled together, as often as it
//! takes for straight lines between the samples to keep every node near its true place in the world. Measuring there
//! counts the errors that add up along a limb.

use std::collections::BTreeSet;

use glam::{DAffine3, DQuat, DVec3, DVec4, Vec4};

use super::Clock;
use crate::anim::ExactPose;
use crate::error::{Result, ensure};
use crate::formats::figure::{Basis, Course, Curve, Figure, Part};
use crate::limits::Limits;
use crate::progress::Progress;

/// The most keys in one file. Each takes at most 20 bytes there, and a 32-bit program has less room.
const MAX_KEYS: u64 = if usize::BITS < 64 { 1 << 22 } else { 1 << 24 };

/// About the memory that each takes until the file is whole. Nearly all of a node's and a channel's is their JSON.
const KEY_BYTES: u64 = 64;
const NODE_BYTES: u64 = 1536;
const CHANNEL_BYTES: u64 = 4608;

/// A file may take this many times the default `max_memory`, which is enough for a scene that is full of captures.
const MEMORY_FACTOR: u64 = 3;

/// The most that a node may stray: metres, radians, and a share of its scale.
const MAX_DISTANCE: f64 = 1e-4;
const MAX_ANGLE: f64 = 0.01_f64.to_radians();
const MAX_STRETCH: f64 = 1e-4;

/// Where in a stretch between two samples the error is measured.
const PROBES: [f64; 4] = [0.125, 0.375, 0.625, 0.875];
/// The share of the most that may be found there. The rest is for the worst point's lying between, and for rounding.
const MARGIN: f64 = 0.6;

/// The most pieces that a stretch is cut into at once, and the shortest piece in frames.
const MAX_PIECES: f64 = 16.0;
const SHORTEST_PIECE: f64 = 1.0 / 1024.0;

/// Blender and Godot blend a quaternion's components each on its own. Over a turn this small that is as good.
const MAX_TURN: f64 = 10_f64.to_radians();

/// The keys of one part of one node.
pub struct Channel {
    pub node: usize,
    pub part: Part,
    pub is_stepped: bool,
    /// Whether the value may jump as it reaches a key.
    pub jumps: bool,
    /// Each one's frame and value.
    pub keys: Vec<(f64, Vec4)>,
}

/// Bakes the figures of one file.
pub struct Baker<'a> {
    progress: &'a Progress,
    /// What is left of [`MAX_KEYS`].
    room: u64,
    /// The bytes that the rest of the file may take.
    memory: u64,
}

/// The sampling of one figure's curves.
struct Sampling<'a, 'b> {
    baker: &'a mut Baker<'b>,
    figure: &'a Figure<'a>,
    clock: Clock,
    channels: Vec<Channel>,
}

/// A figure's local poses at a frame.
struct Sample {
    frame: f64,
    poses: Vec<ExactPose>,
}

/// A node in the world.
#[derive(Clone, Copy)]
struct Placed {
    matrix: DAffine3,
    rotation: DQuat,
    scale: DVec3,
}

impl<'a> Baker<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        Self { progress, room: MAX_KEYS, memory: MEMORY_FACTOR * Limits::default().max_memory }
    }

    pub fn bake(&mut self, figure: &Figure<'_>, clock: Clock) -> Result<Vec<Channel>> {
        let json = figure.nodes.len() as u64 * NODE_BYTES + figure.curves().count() as u64 * CHANNEL_BYTES;
        self.check_memory(json)?;
        self.memory -= json;
        let mut channels = self.sample(figure, clock)?;
        for (node, curve) in figure.curves().filter(|(_, curve)| !needs_sampling(curve)) {
            let mut channel = Channel::new(node, curve.part, curve.course == Course::Steps);
            for (frame, keyed) in curve.keys() {
                let added = channel.push(frame.into(), figure.value(node, curve, keyed));
                self.spend(added)?;
            }
            channels.push(channel);
        }
        channels.sort_by_key(|channel| (channel.node, channel.part as usize));
        Ok(channels)
    }

    fn sample(&mut self, figure: &Figure<'_>, clock: Clock) -> Result<Vec<Channel>> {
        let inputs = inputs(figure);
        let is_stepped = inputs.iter().all(|curve| curve.course <= Course::Steps);
        let frames =
            BTreeSet::from_iter(inputs.iter().flat_map(|curve| curve.keys().map(|(frame, _)| frame)));
        let sampled = figure.curves().filter(|(_, curve)| needs_sampling(curve));
        let channels =
            Vec::from_iter(sampled.map(|(node, curve)| Channel::new(node, curve.part, is_stepped)));
        self.check_room(frames.len() as u64 * channels.len() as u64)?;

        let (mut sampling, mut previous) = (Sampling { baker: self, figure, clock, channels }, None);
        for frame in frames {
            let sample = Sample::of(figure, frame.into());
            match previous.as_ref().filter(|_| !is_stepped) {
                Some(previous) => sampling.cover(previous, &sample)?,
                None => sampling.keep(&sample)?,
            }
            previous = Some(sample);
        }
        Ok(sampling.channels)
    }

    fn check_room(&self, keys: u64) -> Result<()> {
        ensure!(
            keys <= self.room,
            Limit,
            "a glTF file may have {MAX_KEYS} keys once curves are baked, so export fewer entities at a time"
        );
        self.check_memory(keys * KEY_BYTES)
    }

    fn check_memory(&self, bytes: u64) -> Result<()> {
        ensure!(
            bytes <= self.memory,
            Limit,
            "this process has too little memory for the glTF file, so export fewer entities at a time"
        );
        Ok(())
    }

    fn spend(&mut self, keys: u64) -> Result<()> {
        self.check_room(keys)?;
        self.room -= keys;
        self.memory -= keys * KEY_BYTES;
        self.progress.advance(0)
    }
}

/// Keys in the world are straight there, but not as a parent that moves sees them.
fn needs_sampling(curve: &Curve<'_>) -> bool {
    curve.course == Course::Curved || curve.basis == Basis::World
}

/// The curves that need sampling, and those that move the parents of any that are in the world.
fn inputs<'f, 'a>(figure: &'f Figure<'a>) -> Vec<&'f Curve<'a>> {
    let mut is_above = vec![false; figure.nodes.len()];
    for (place, node) in figure.nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            is_above[parent] |= is_above[place] || node.curves().any(|curve| curve.basis == Basis::World);
        }
    }
    let inputs = figure.curves().filter(|&(node, curve)| is_above[node] || needs_sampling(curve));
    inputs.map(|(_, curve)| curve).collect()
}

impl Sampling<'_, '_> {
    /// Keeps `to`, after as many samples between the two as are needed. They fall on whole frames while any are free.
    fn cover(&mut self, from: &Sample, to: &Sample) -> Result<()> {
        let error = PROBES.into_iter().map(|fraction| self.error(from, to, fraction)).fold(0.0, f64::max);
        if error <= MARGIN {
            return self.keep(to);
        }
        let length = to.frame - from.frame;
        let shortest = self.clock.resolution(to.frame).max(if length > 1.0 { 1.0 } else { SHORTEST_PIECE });
        // The error of a straight line goes as the square of its length.
        let pieces = (error / MARGIN).sqrt().ceil().clamp(2.0, MAX_PIECES).min((length / shortest).floor());
        if pieces < 2.0 {
            self.channels.iter_mut().for_each(|channel| channel.jumps = true);
            return self.keep(to);
        }
        let mut previous = None;
        for piece in 1..pieces as u32 {
            let offset = length * f64::from(piece) / pieces;
            let cut =
                Sample::of(self.figure, from.frame + if length > 1.0 { offset.round() } else { offset });
            self.cover(previous.as_ref().unwrap_or(from), &cut)?;
            previous = Some(cut);
        }
        self.cover(previous.as_ref().unwrap_or(from), to)
    }

    fn keep(&mut self, sample: &Sample) -> Result<()> {
        // A key that only repeats the last is not kept, but took as long to work out.
        let push = |channel: &mut Channel| {
            channel.push(sample.frame, channel.part.of(&sample.poses[channel.node])).max(1)
        };
        self.baker.spend(self.channels.iter_mut().map(push).sum())
    }

    /// How far a straight line between two samples takes the worst node astray, where 1 is the most allowed.
    fn error(&self, from: &Sample, to: &Sample, fraction: f64) -> f64 {
        let mut poses = self.figure.pose(from.frame + (to.frame - from.frame) * fraction);
        let wanted = self.place(&poses);
        for &Channel { node, part, .. } in &self.channels {
            part.set(
                &mut poses[node],
                part.blend(part.of(&from.poses[node]), part.of(&to.poses[node]), fraction),
            );
        }
        // Keys and samples have 32 bits. Far from the origin, or on a huge figure, that is coarser than the most allowed.
        let (mut reach, mut worst) = (vec![0.0; poses.len()], 0.0_f64);
        for (node, (found, right)) in self.place(&poses).into_iter().zip(&wanted).enumerate() {
            let position = right.matrix.translation;
            if let Some(parent) = self.figure.nodes[node].parent.filter(|&parent| parent != 0) {
                reach[node] = reach[parent] + position.distance(wanted[parent].matrix.translation);
            }
            let rounding = f64::from(f32::EPSILON) * (3.0 * position.length() + 24.0 * reach[node]);
            let distance = position.distance(found.matrix.translation) / MAX_DISTANCE.max(rounding);
            let angle = 2.0 * (right.rotation.inverse() * found.rotation).xyz().length() / MAX_ANGLE;
            let stretch =
                ((right.scale - found.scale) / right.scale.abs().max(DVec3::ONE)).abs().max_element();
            worst = worst.max(distance).max(angle).max(stretch / MAX_STRETCH);
        }
        worst
    }

    fn place(&self, poses: &[ExactPose]) -> Vec<Placed> {
        let mut placed = Vec::<Placed>::with_capacity(poses.len());
        for (node, &ExactPose { position, rotation, scale }) in self.figure.nodes.iter().zip(poses) {
            let matrix = DAffine3::from_scale_rotation_translation(scale, rotation, position);
            placed.push(match node.parent.map(|parent| placed[parent]) {
                Some(parent) => Placed {
                    matrix: parent.matrix * matrix,
                    rotation: parent.rotation * rotation,
                    scale: parent.scale * scale,
                },
                None => Placed { matrix, rotation, scale },
            });
        }
        placed
    }
}

impl Sample {
    fn of(figure: &Figure<'_>, frame: f64) -> Self {
        Self { frame, poses: figure.pose(frame) }
    }
}

impl Channel {
    fn new(node: usize, part: Part, is_stepped: bool) -> Self {
        Self { node, part, is_stepped, jumps: is_stepped, keys: Vec::new() }
    }

    /// Adds a key, and gives the number by which the keys have grown.
    fn push(&mut self, frame: f64, mut value: DVec4) -> u64 {
        let count = self.keys.len();
        if let Some(&(last_frame, last)) = self.keys.last().filter(|_| self.part == Part::Rotation) {
            // A quaternion and its negation are one rotation, but not to a program that blends components.
            value *= value.dot(last.as_dvec4()).signum();
            if !self.is_stepped {
                self.cut_turn((last_frame, last.as_dvec4().normalize()), (frame, value));
            }
        }
        let value = value.as_vec4();
        match &mut self.keys[..] {
            [.., (_, earlier), (end, held)] if *earlier == value && *held == value => *end = frame,
            _ => self.keys.push((frame, value)),
        }
        (self.keys.len() - count) as u64
    }

    /// Adds keys on whole frames along a turn of more than [`MAX_TURN`].
    fn cut_turn(&mut self, (start, from): (f64, DVec4), (end, to): (f64, DVec4)) {
        let (length, turn) = (end - start, 2.0 * from.dot(to).min(1.0).acos());
        let pieces = (turn / MAX_TURN).ceil().min(length.floor());
        for piece in 1..pieces as u32 {
            let offset = (length * f64::from(piece) / pieces).round();
            self.keys.push((start + offset, Part::Rotation.blend(from, to, offset / length).as_vec4()));
        }
    }
}
