//! What an animator moves: the bones of a `Skeleton3D`, or a `Node3D` as if it were one bone.

use godot::prelude::*;
use keystage::{Joint, JointPose, Name, Result, Rig, ensure};

use super::bones::Bones;
use crate::nodes::rotation;
use crate::options::PartialPose;
use crate::values::xyzw;

/// The parts of a pose, as a joint's fields and a `Node3D`'s tracks are named.
pub const PARTS: [&str; 3] = ["position", "rotation", "scale"];

pub struct Target {
    node: Gd<Node3D>,
    /// A skeleton's methods for each part.
    methods: Option<Methods>,
}

struct Methods {
    getters: [StringName; 3],
    setters: Bones,
}

impl Target {
    pub fn new(node: Gd<Node3D>) -> Self {
        let getters = || PARTS.map(|part| StringName::from(&format!("get_bone_pose_{part}")));
        let methods = Bones::of(&node).map(|setters| Methods { getters: getters(), setters });
        Self { node, methods }
    }

    pub fn node(&self) -> &Gd<Node3D> {
        &self.node
    }

    pub fn is_skeleton(&self) -> bool {
        self.methods.is_some()
    }

    pub fn find_bone(&self, name: &str) -> Option<i32> {
        Some(self.call("find_bone", &[name.to_variant()]).to()).filter(|&bone| bone >= 0)
    }

    /// The bones that have these names, or with none all of them.
    pub fn bones(&self, names: &PackedStringArray) -> Result<Vec<(i32, Name)>> {
        ensure!(self.is_skeleton() || names.is_empty(), Misuse, "{} has no bones", self.node.get_name());
        let named = names.as_slice().iter().map(|name| {
            let bone = self.find_bone(&name.to_string());
            bone.ok_or_else(|| keystage::error!(NotFound, "{} has no bone \"{name}\"", self.node.get_name()))
        });
        let bones: Vec<_> = match self.methods {
            Some(_) if names.is_empty() => (0..self.call("get_bone_count", &[]).to()).collect(),
            _ => named.collect::<Result<_>>()?,
        };
        let name = |bone: i32| self.call("get_bone_name", &[bone.to_variant()]).to::<String>().parse();
        bones.into_iter().map(|bone| Ok((bone, name(bone)?))).collect()
    }

    pub fn rig(&self, frame_rate: f64) -> Result<Rig> {
        let joint = |(bone, name): (i32, Name)| {
            let parent = self.call("get_bone_parent", &[bone.to_variant()]).to::<i32>().try_into().ok();
            let rest = PartialPose::of(self.call("get_bone_rest", &[bone.to_variant()]).to()).filled();
            Joint { name, parent, rest }
        };
        Rig::new(Some(frame_rate), self.bones(&PackedStringArray::new())?.into_iter().map(joint).collect())
    }

    /// A `Node3D` has one pose, whatever the `bone`.
    pub fn pose(&self, bone: i32) -> JointPose {
        let (position, rotation, scale): (Vector3, _, Vector3) = match &self.methods {
            Some(Methods { getters, .. }) => {
                let part = |part: usize| self.node.clone().call(&getters[part], &[bone.to_variant()]);
                (part(0).to(), xyzw(part(1).to()), part(2).to())
            }
            None => (self.node.get_position(), rotation::get(&self.node), self.node.get_scale()),
        };
        JointPose { position: position.to_array(), rotation, scale: scale.to_array() }
    }

    /// Of each bone, by its index. A `Node3D` has none.
    pub fn bone_poses(&self) -> Vec<JointPose> {
        let count = if self.is_skeleton() { self.call("get_bone_count", &[]).to() } else { 0 };
        (0..count).map(|bone| self.pose(bone)).collect()
    }

    /// Each item is a bone, a place in [`PARTS`], and that part's floats. Too many or too few change nothing.
    pub fn set_parts<'a>(&self, parts: impl Iterator<Item = (i32, usize, &'a [f32])>) {
        if let Some(Methods { setters, .. }) = &self.methods {
            return setters.set(parts);
        }
        let mut node = self.node.clone();
        for (_, part, floats) in parts {
            match (part, floats) {
                (0, &[x, y, z]) => node.set_position(Vector3::new(x, y, z)),
                (1, &[x, y, z, w]) => rotation::set(&mut node, [x, y, z, w]),
                (2, &[x, y, z]) => node.set_scale(Vector3::new(x, y, z)),
                _ => {}
            }
        }
    }

    fn call(&self, method: &str, arguments: &[Variant]) -> Variant {
        self.node.clone().call(method, arguments)
    }
}
