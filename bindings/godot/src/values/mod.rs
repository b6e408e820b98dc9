//! Godot's values as Keystage's, and back.
//!
//! A `bool`, a `float`, a `String`, a `Vector3`, a `Quaternion` and most dictionaries have twins in Keystage. Any other
//! value is a table that names its type under [`TAG`], with fields chosen so that it blends as that type should.
//! `docs/godot.md` lists them. They are in users' saves, so none may change.

mod decode;
mod encode;
mod transform;

use godot::builtin::VariantType;
use godot::prelude::*;
use keystage::{Kind, View};

pub use self::decode::{decode, decode_or_nil};
pub use self::encode::{Encoder, encode};
pub use self::transform::rotation_of;

const TAG: &str = "$type";

/// The types that mean something only in the process that made them.
const LOCAL: [VariantType; 4] =
    [VariantType::OBJECT, VariantType::CALLABLE, VariantType::SIGNAL, VariantType::RID];

/// Whether a type may be kept as `var_to_bytes` gives it. A container may not, since it could hide any other.
fn can_be_opaque(kind: VariantType) -> bool {
    !LOCAL.contains(&kind) && ![VariantType::ARRAY, VariantType::DICTIONARY].contains(&kind)
}

/// Every type that a value can have.
fn all_types() -> impl Iterator<Item = VariantType> {
    (0..VariantType::MAX.ord()).map(VariantType::from_ord)
}

/// Whether a value is made of floats alone, so that any blend of two is a value that makes sense.
pub fn is_continuous(view: View<'_>) -> bool {
    match view.kind() {
        Kind::Number | Kind::Vector | Kind::Angle | Kind::Quat => true,
        _ => matches!(
            tag(view),
            Some("Vector2" | "Vector4" | "Color" | "Basis" | "Transform2D" | "Transform3D")
        ),
    }
}

/// The number that a float or an int stands for.
pub fn as_float(view: View<'_>) -> Option<f64> {
    if tag(view) == Some("int") { view.get("value")? } else { view }.as_number()
}

fn tag(view: View<'_>) -> Option<&str> {
    view.get(TAG)?.as_str()
}

/// As GDScript spells it.
pub fn type_name(kind: VariantType) -> GString {
    godot::global::type_string(kind.ord().into())
}

pub fn xyzw(Quaternion { x, y, z, w }: Quaternion) -> [f32; 4] {
    [x, y, z, w]
}

pub fn quaternion([x, y, z, w]: [f32; 4]) -> Quaternion {
    Quaternion::new(x, y, z, w)
}

/// The quaternion of length 1, or no turn if the numbers describe none. Godot's setters refuse any other.
pub fn unit_quaternion(xyzw: [f32; 4]) -> Quaternion {
    let rotation = quaternion(xyzw);
    match rotation.length() {
        length if (length - 1.0).abs() < 1e-6 => rotation,
        length if length.is_normal() => rotation / length,
        _ => Quaternion::IDENTITY,
    }
}
