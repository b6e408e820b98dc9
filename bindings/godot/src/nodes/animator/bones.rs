//! Sets the poses of a `Skeleton3D`'s bones. The `godot` crate's small set of classes lacks that one, and calls by name
//! would take much of an animator's time.

use std::ptr;

use godot::prelude::*;

use crate::nodes::method::Method;

/// For each part of a pose: its setter, the hash of that one's signature in Godot's API, and the floats that it takes.
const SETTERS: [(&str, i64, usize); 3] = [
    ("set_bone_pose_position", 1_530_502_735, 3),
    ("set_bone_pose_rotation", 2_823_819_782, 4),
    ("set_bone_pose_scale", 1_530_502_735, 3),
];

pub struct Bones {
    skeleton: Gd<Node3D>,
    setters: [Method; 3],
}

impl Bones {
    /// `None` unless the node is a skeleton.
    pub fn of(node: &Gd<Node3D>) -> Option<Self> {
        node.is_class("Skeleton3D").then_some(())?;
        let setters = SETTERS.map(|(name, hash, _)| Method::find("Skeleton3D", name, hash));
        Some(Self { skeleton: node.clone(), setters })
    }

    /// Each item is a bone, a part's place in [`SETTERS`], and its floats. Too many or too few change nothing.
    pub fn set<'a>(&self, parts: impl Iterator<Item = (i32, usize, &'a [f32])>) {
        if !self.skeleton.is_instance_valid() {
            return;
        }
        for (bone, part, floats) in parts.filter(|&(_, part, floats)| floats.len() == SETTERS[part].2) {
            let bone = i64::from(bone);
            let arguments = [ptr::from_ref(&bone).cast(), floats.as_ptr().cast()];
            // SAFETY: The object is a skeleton, and these setters run no script that could free it. The hash vouches
            // that each takes an int and a vector or a quaternion, which is just its floats. Godot checks the index.
            unsafe { self.setters[part].call(&self.skeleton, &arguments, ptr::null_mut()) };
        }
    }
}
