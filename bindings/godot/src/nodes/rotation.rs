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

/// The rotation that a basis has if its scale is positive. `None` if that cannot be so.
pub fn of_basis(basis: &Basis) -> Option<Quaternion> {
    let [x, y, z] = basis.to_cols();
    let normal = x.cross(y);
    let (width, area) = (x.length(), normal.length());
    let is_solid = width >= MIN_SCALE && area >= MIN_SCALE * width && normal.dot(z) >= MIN_SCALE * area;
    let (x, z) = (x * width.recip(), normal * area.recip());
    let y = z.cross(x);
    // Each of these is a multiple of the quaternion. The one that is chosen is never short, so it is precise.
    let multiple = match z.z < 0.0 {
        true if x.x > y.y => Quaternion::new(1.0 + x.x - y.y - z.z, x.y + y.x, x.z + z.x, y.z - z.y),
        true => Quaternion::new(x.y + y.x, 1.0 - x.x + y.y - z.z, y.z + z.y, z.x - x.z),
        false if x.x < -y.y => Quaternion::new(x.z + z.x, y.z + z.y, 1.0 - x.x - y.y + z.z, x.y - y.x),
        false => Quaternion::new(y.z - z.y, z.x - x.z, x.y - y.x, 1.0 + x.x + y.y + z.z),
    };
    Some(multiple * multiple.length().recip()).filter(|it| is_solid && it.is_finite())
}

fn basis_shows_rotation(node: &Gd<Node3D>) -> bool {
    is_positive(node.get_scale())
}

pub fn is_positive(scale: Vector3) -> bool {
    scale.to_array().into_iter().all(|scale| scale >= MIN_SCALE)
}
