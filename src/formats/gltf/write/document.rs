//! The lists of a glTF file, and its one buffer.

use foldhash::HashMap;
use glam::Vec4;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::anim::ExactPose;
use crate::error::{Result, ensure};
use crate::formats::figure::{Lens, Part};
use crate::formats::gltf::GENERATOR;
use crate::heap;
use crate::model::scene::JointPose;

/// glTF's number for a 32-bit float.
const FLOAT: u32 = 5126;

#[derive(Default)]
pub struct Document {
    nodes: Vec<Value>,
    roots: Vec<usize>,
    skins: Vec<Value>,
    cameras: Vec<Value>,
    channels: Vec<Value>,
    samplers: Vec<Value>,
    accessors: Vec<Value>,
    /// The accessor of each list of times, by its hash. Most channels of an entity share one.
    times: HashMap<u128, usize>,
    buffer: Vec<u8>,
}

impl Document {
    /// Gives the node's index.
    pub fn add_node(&mut self, name: &str, parent: Option<usize>, pose: &ExactPose) -> Result<usize> {
        let (index, mut node) = (self.nodes.len(), json!({"name": name}));
        for part in
            Part::ALL.into_iter().filter(|part| part.of(pose) != part.of(&JointPose::default().into()))
        {
            node[path(part)] = floats(part, &part.of(pose).as_vec4())?.into();
        }
        self.nodes.push(node);
        match parent.map(|parent| &mut self.nodes[parent]["children"]) {
            Some(Value::Array(children)) => children.push(index.into()),
            Some(children) => *children = json!([index]),
            None => self.roots.push(index),
        }
        Ok(index)
    }

    /// A node would move its children, which an entity does not. So an entity's parent is only named.
    pub fn name_parent(&mut self, node: usize, parent: &str) {
        self.nodes[node]["extras"] = json!({"parentEntity": parent});
    }

    /// A skin is what makes nodes open as bones, though it has no mesh.
    pub fn add_skin(&mut self, name: &str, joints: &[usize]) {
        self.skins.push(json!({"name": name, "joints": joints}));
    }

    pub fn add_camera(&mut self, node: usize, Lens { field_of_view, near, far }: Lens) -> Result<()> {
        let [yfov, znear] = [field_of_view, near].map(|number| (number as f32).max(f32::MIN_POSITIVE));
        let mut perspective = json!({"yfov": yfov, "znear": finite(&[znear])?[0]});
        if let Some(zfar) = far.map(|far| far as f32).filter(|&far| far.is_finite() && far > znear) {
            perspective["zfar"] = zfar.into();
        }
        self.nodes[node]["camera"] = self.cameras.len().into();
        self.cameras.push(
            json!({"name": self.nodes[node]["name"], "type": "perspective", "perspective": perspective}),
        );
        Ok(())
    }

    /// `keys` has each one's time in seconds, ascending, and its value. There is at least one.
    pub fn add_channel(
        &mut self,
        node: usize,
        part: Part,
        is_stepped: bool,
        keys: &[(f32, Vec4)],
    ) -> Result<()> {
        let input = self.add_times(&Vec::from_iter(keys.iter().map(|(time, _)| *time)))?;
        let output = self.add_accessor(if part == Part::Rotation { "VEC4" } else { "VEC3" }, keys.len());
        heap::reserve(&mut self.buffer, keys.len() * size_of::<Vec4>());
        for (_, value) in keys {
            self.buffer.extend_from_slice(bytemuck::cast_slice(floats(part, value)?));
        }
        let interpolation = if is_stepped { "STEP" } else { "LINEAR" };
        self.channels
            .push(json!({"sampler": self.samplers.len(), "target": {"node": node, "path": path(part)}}));
        self.samplers.push(json!({"input": input, "output": output, "interpolation": interpolation}));
        Ok(())
    }

    fn add_times(&mut self, times: &[f32]) -> Result<usize> {
        let bytes = bytemuck::cast_slice(finite(times)?);
        let hash = xxh3_128(bytes);
        if let Some(&known) = self.times.get(&hash) {
            return Ok(known);
        }
        let index = self.add_accessor("SCALAR", times.len());
        self.accessors[index]["min"] = json!([times.first()]);
        self.accessors[index]["max"] = json!([times.last()]);
        heap::reserve(&mut self.buffer, bytes.len());
        self.buffer.extend_from_slice(bytes);
        self.times.insert(hash, index);
        Ok(index)
    }

    /// For the floats that are next added to the buffer.
    fn add_accessor(&mut self, kind: &str, count: usize) -> usize {
        let offset = self.buffer.len();
        self.accessors.push(
            json!({"bufferView": 0, "byteOffset": offset, "componentType": FLOAT, "type": kind, "count": count}),
        );
        self.accessors.len() - 1
    }

    /// The JSON, whose buffer has no URI, and the buffer. `frame_rate` is a hint for whoever reads the file.
    pub fn finish(self, animation_name: &str, frame_rate: Option<f64>) -> (Value, Vec<u8>) {
        let mut root =
            json!({"asset": {"version": "2.0", "generator": GENERATOR}, "scene": 0, "scenes": [{}]});
        // glTF allows no empty list.
        if !self.roots.is_empty() {
            root["scenes"][0]["nodes"] = self.roots.into();
        }
        let lists = [
            ("nodes", self.nodes),
            ("skins", self.skins),
            ("cameras", self.cameras),
            ("accessors", self.accessors),
        ];
        for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            root[name] = Value::Array(list);
        }
        if !self.channels.is_empty() {
            let mut animation = json!({"name": animation_name});
            animation["channels"] = Value::Array(self.channels);
            animation["samplers"] = Value::Array(self.samplers);
            if let Some(rate) = frame_rate {
                animation["extras"] = json!({"frameRate": rate});
            }
            root["animations"] = Value::Array(vec![animation]);
            root["bufferViews"] = json!([{"buffer": 0, "byteLength": self.buffer.len()}]);
            root["buffers"] = json!([{"byteLength": self.buffer.len()}]);
        }
        (root, self.buffer)
    }
}

fn path(part: Part) -> &'static str {
    match part {
        Part::Position => "translation",
        Part::Rotation => "rotation",
        Part::Scale => "scale",
    }
}

fn floats(part: Part, value: &Vec4) -> Result<&[f32]> {
    finite(&value.as_ref()[..if part == Part::Rotation { 4 } else { 3 }])
}

fn finite(floats: &[f32]) -> Result<&[f32]> {
    let is_finite = floats.iter().all(|float| float.is_finite());
    ensure!(is_finite, Limit, "a position, scale or time is too large for glTF's 32-bit floats");
    Ok(floats)
}
