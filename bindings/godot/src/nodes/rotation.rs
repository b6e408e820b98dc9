//! A `Node3D`'s rotation, apart from its scale.
//!
//! Godot works its property `quaternion` out from the basis. A mirror then counts as half a turn, and a scale of 0 is an
//! error. The Euler angles are kept apart from the scale, but lose precision near the poles, so they serve only there.

use godot::prelude::*;

use crate::values::{unit_quaternion, xyzw};

/// Along an axis that is scaled to less, the basis is taken to say nothing of the rotation.
const MIN_SCALE: f32 = 1e-4;

pub fn get(node: &Gd<Node3D>) -> [f32; 4] {
    xyzw(match basis_shows_rotation(node) {
        true => node.get_quaternion(),
        false => Basis::from_euler(node.get_rotation_order(), node.get_rotation()).get_quaternion(),
    })
}

pub fn set(node: &mut Gd<Node3D>, xyzw: [f32; 4]) {
    let rotation = unit_quaternion(xyzw);
    if basis_shows_rotation(node) {
        node.set_quaternion(rotation);
    } else {
        let angles = rotation.get_euler_with(node.get_rotation_order());
        node.set_rotation(angles);
    }
}

fn basis_shows_rotation(node: &Gd<Node3D>) -> bool {
    node.get_scale().to_array().into_iter().all(|scale| scale >= MIN_SCALE)
}
