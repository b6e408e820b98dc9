//! Writes a scene as glTF: a node for each entity, its joints below it, and one animation for them all.

mod bake;
mod document;

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use glam::Vec4;
use gltf::binary::{Glb, Header};
use serde_json::Value;

use self::bake::{Baker, Channel};
use self::document::Document;
use crate::error::{Result, error};
use crate::formats::figure::{Figure, Loss, Losses, Role};
use crate::formats::motion::DEFAULT_FRAME_RATE;
use crate::formats::{MotionOptions, Rendered};
use crate::model::scene::{Entity, Rig, Scene, parents_first};
use crate::progress::Progress;

const DEFAULT_ANIMATION: &str = "take";

/// Turns one entity's frames into the file's seconds.
#[derive(Clone, Copy)]
struct Clock {
    frame_rate: f64,
    /// The time of frame 0.
    delay: f64,
}

/// An entity that is yet to be written.
struct Actor<'a> {
    entity: &'a Entity,
    parent: Option<&'a Entity>,
    figure: Figure<'a>,
    frame_rate: f64,
}

struct Writer<'a> {
    document: Document,
    baker: Baker<'a>,
    losses: Losses,
}

pub fn glb(scene: &Scene, options: &MotionOptions, progress: &Progress) -> Result<Rendered> {
    let (root, buffer, warnings) = write(scene, options, progress)?;
    let glb = Glb {
        // The length is worked out as the file is written.
        header: Header { magic: *b"glTF", version: 2, length: 0 },
        json: Cow::Owned(root.to_string().into()),
        bin: (!buffer.is_empty()).then_some(Cow::Owned(buffer)),
    };
    let file =
        glb.to_vec().map_err(|cause| error!(Limit, "the glTF file cannot be put together: {cause}"))?;
    Ok(Rendered { pieces: vec![file.into()], warnings })
}

/// One file, with its buffer inside.
pub fn gltf(scene: &Scene, options: &MotionOptions, progress: &Progress) -> Result<Rendered> {
    let (mut root, buffer, warnings) = write(scene, options, progress)?;
    if !buffer.is_empty() {
        let mut uri = String::from("data:application/octet-stream;base64,");
        BASE64_STANDARD.encode_string(buffer, &mut uri);
        root["buffers"][0]["uri"] = Value::String(uri);
    }
    Ok(Rendered { pieces: vec![format!("{root:#}\n").into()], warnings })
}

/// The JSON, the buffer and the warnings.
fn write(
    scene: &Scene,
    options: &MotionOptions,
    progress: &Progress,
) -> Result<(Value, Vec<u8>, Vec<String>)> {
    progress.begin(scene.iter().map(|(_, entity)| entity.key_count()).sum());
    let mut losses = Losses::default();
    let actors = actors(scene, options, &mut losses, progress)?;
    let delay = actors.iter().map(Actor::head_start).fold(0.0, f64::max);
    for actor in actors.iter().filter(|actor| actor.head_start() > 0.0) {
        losses.note(
            Loss::NegativeFrame,
            &actor.entity.name,
            Some(format!("frame 0 is at {} s", delay as f32)),
        );
    }
    let mut rates = actors.iter().filter(|it| it.figure.curves().next().is_some()).map(|it| it.frame_rate);
    let common_rate = rates.next().filter(|&first| rates.all(|rate| rate == first));

    let mut writer = Writer { document: Document::default(), baker: Baker::new(progress), losses };
    for actor in actors {
        let entity = actor.entity;
        writer.add(actor, delay).map_err(|error| error.context(&entity.name))?;
        progress.advance(entity.key_count())?;
    }
    let name = options.animation.as_deref().unwrap_or(DEFAULT_ANIMATION);
    let (root, buffer) = writer.document.finish(name, common_rate);
    Ok((root, buffer, writer.losses.into_warnings()))
}

/// Each after its parent and otherwise by name, so that equal scenes give equal files.
fn actors<'a>(
    scene: &'a Scene,
    options: &MotionOptions,
    losses: &mut Losses,
    progress: &Progress,
) -> Result<Vec<Actor<'a>>> {
    let entities = Vec::from_iter(scene.by_name());
    let places: HashMap<_, _> = entities.iter().enumerate().map(|(place, (id, _))| (*id, place)).collect();
    let parents = Vec::from_iter(entities.iter().map(|(id, _)| Some(places[&scene.parent(*id)?])));
    let mut actors = Vec::with_capacity(entities.len());
    for place in parents_first(&parents).0 {
        progress.advance(0)?;
        let entity = entities[place].1;
        let own_rate = entity.rig.as_deref().and_then(Rig::frame_rate);
        if let Some((own, _)) = own_rate.zip(options.frame_rate).filter(|(own, given)| own != given) {
            losses.note(Loss::FrameRate, &entity.name, Some(own.to_string()));
        }
        actors.push(Actor {
            entity,
            figure: Figure::of(entity, options.scale, losses),
            frame_rate: own_rate.or(options.frame_rate).unwrap_or(DEFAULT_FRAME_RATE),
            parent: parents[place].map(|parent| &**entities[parent].1),
        });
    }
    Ok(actors)
}

impl Actor<'_> {
    /// The seconds by which its first key comes before frame 0.
    fn head_start(&self) -> f64 {
        let first = self.figure.curves().map(|(_, curve)| curve.first.0).min();
        -f64::from(first.unwrap_or(0)) / self.frame_rate
    }
}

impl Writer<'_> {
    fn add(&mut self, Actor { entity, parent, figure, frame_rate }: Actor<'_>, delay: f64) -> Result<()> {
        let clock = Clock { frame_rate, delay };
        let channels = self.baker.bake(&figure, clock)?;
        // What has no rest pose stands where it starts, for programs that do not play the file.
        let mut poses = Vec::from_iter(figure.nodes.iter().map(|node| node.rest));
        for channel in channels.iter().filter(|channel| figure.nodes[channel.node].role != Role::Joint) {
            channel.part.set(&mut poses[channel.node], channel.keys[0].1.as_dvec4());
        }
        let (mut nodes, mut joints) = (Vec::<usize>::new(), Vec::new());
        for (node, pose) in figure.nodes.iter().zip(&poses) {
            let index = self.document.add_node(&node.name, node.parent.map(|it| nodes[it]), pose)?;
            nodes.push(index);
            match node.role {
                Role::Object => {}
                Role::Joint => joints.push(index),
                Role::Camera(lens) => self.document.add_camera(index, lens)?,
            }
        }
        if let Some(parent) = parent {
            self.document.name_parent(nodes[0], &parent.name);
        }
        if !joints.is_empty() {
            self.document.add_skin(&entity.name, &joints);
        }

        for channel in channels {
            let keys = clock.timed(&channel);
            if keys.len() < channel.keys.len() {
                self.losses.note(Loss::CrowdedKeys, &entity.name, None);
            }
            self.document.add_channel(nodes[channel.node], channel.part, channel.is_stepped, &keys)?;
        }
        Ok(())
    }
}

impl Clock {
    fn seconds(self, frame: f64) -> f64 {
        frame / self.frame_rate + self.delay
    }

    /// The fewest frames that 32-bit seconds are sure to tell apart, near some frame.
    fn resolution(self, frame: f64) -> f64 {
        4.0 * f64::from(f32::EPSILON) * self.seconds(frame) * self.frame_rate
    }

    /// A channel's keys by their times. Of those whose times round alike, the last is kept.
    fn timed(self, channel: &Channel) -> Vec<(f32, Vec4)> {
        let mut keys = Vec::<(f32, Vec4)>::with_capacity(channel.keys.len());
        for &(frame, value) in &channel.keys {
            let (exact, rounded) = (self.seconds(frame), self.seconds(frame) as f32);
            // A jump that came the least bit late would be missed by a program that samples on the frame.
            let time =
                if channel.jumps && f64::from(rounded) > exact { rounded.next_down() } else { rounded };
            keys.pop_if(|(last, _)| *last >= time);
            keys.push((time, value));
        }
        keys
    }
}
