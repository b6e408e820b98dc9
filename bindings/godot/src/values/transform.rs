//! A basis in parts that blend well, and that add up to it again.

use godot::prelude::*;

use super::{unit_quaternion, xyzw};

/// A basis is its rotation times its scale, plus a remainder. The remainder holds any shear, and what rounding lost.
pub struct BasisParts {
    pub rotation: [f32; 4],
    pub scale: Vector3,
    /// By columns.
    pub remainder: [Vector3; 3],
}

impl BasisParts {
    pub fn of(basis: Basis) -> Self {
        let [x, y, z] = basis.to_cols();
        // A mirror goes in y, as in Godot's 2D transforms, so that those turn about z alone.
        let mirror = if basis.determinant() < 0.0 { -1.0 } else { 1.0 };
        let scale = Vector3::new(x.length(), y.length() * mirror, z.length());
        let rotation = xyzw(rotation_of(x, y * mirror));
        let [turned_x, turned_y, turned_z] = turned(rotation, scale);
        Self { rotation, scale, remainder: [x - turned_x, y - turned_y, z - turned_z] }
    }

    pub fn basis(&self) -> Basis {
        let ([x, y, z], [more_x, more_y, more_z]) = (turned(self.rotation, self.scale), self.remainder);
        Basis::from_cols(x + more_x, y + more_y, z + more_z)
    }
}

/// The rotation that points the x axis along `x`, and the y axis as near to `y` as it can. No turn if there is none.
pub fn rotation_of(x: Vector3, y: Vector3) -> Quaternion {
    let unit = |vector: Vector3| vector.length().is_normal().then(|| vector / vector.length());
    let basis = || {
        let x = unit(x)?;
        let y = unit(unit(x.cross(y))?.cross(x))?;
        Some(Basis::from_cols(x, y, x.cross(y)))
    };
    basis().map_or(Quaternion::IDENTITY, |basis| basis.get_quaternion())
}

/// The columns of a rotation times a scale.
///
/// An entry that is nearly 0 becomes 0. Each is then either 0 or within a factor of 2 of the entry of a basis with no
/// shear, so their difference is exact in floats.
fn turned(rotation: [f32; 4], scale: Vector3) -> [Vector3; 3] {
    let snap = |entry: f32| if entry.abs() < 1e-5 { 0.0 } else { entry };
    let columns = Basis::from_quaternion(unit_quaternion(rotation)).to_cols();
    std::array::from_fn(|axis| {
        Vector3::from_array(columns[axis].to_array().map(snap)) * scale.to_array()[axis]
    })
}

pub fn lift(Transform2D { a, b, origin }: Transform2D) -> Transform3D {
    let lifted = |Vector2 { x, y }| Vector3::new(x, y, 0.0);
    Transform3D::new(Basis::from_cols(lifted(a), lifted(b), Vector3::BACK), lifted(origin))
}

pub fn flatten(Transform3D { basis, origin }: Transform3D) -> Transform2D {
    let flat = |Vector3 { x, y, .. }| Vector2::new(x, y);
    Transform2D::from_cols(flat(basis.col_a()), flat(basis.col_b()), flat(origin))
}
