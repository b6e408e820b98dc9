//! From Keystage's values to Godot's. They may come from any peer or file, so this never fails and makes no object.

use godot::global::{bytes_to_var, str_to_var};
use godot::prelude::*;
use keystage::{Field, Item, Rotation, Value, View};

use super::transform::{BasisParts, flatten};
use super::{LOCAL, all_types, can_be_opaque, quaternion, tag, type_name};

pub fn decode_or_nil(value: Option<&Value>) -> Variant {
    value.map_or_else(Variant::nil, |value| decode(value.view()))
}

/// A table whose fields do not fit its tag is a dictionary like any other.
pub fn decode(view: View<'_>) -> Variant {
    match view.item() {
        Item::Bool(flag) => flag.to_variant(),
        Item::Number(number) => number.to_variant(),
        Item::Vector(xyz) => Vector3::from_array(xyz).to_variant(),
        Item::Angle(angle) => quaternion(Rotation::Angle(angle).quat()).to_variant(),
        Item::Quat(xyzw) => quaternion(xyzw).to_variant(),
        Item::String(bytes) => text(bytes),
        Item::Table(entries) => tagged(view).unwrap_or_else(|| {
            let key = |field| match field {
                Field::Int(index) => index.to_variant(),
                Field::Str(name) => text(name),
            };
            dictionary(entries.map(|(field, child)| (key(field), decode(child))))
        }),
    }
}

/// Bytes that no `String` can hold stay bytes.
fn text(bytes: &[u8]) -> Variant {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => text.to_variant(),
        _ => PackedByteArray::from(bytes).to_variant(),
    }
}

/// Each part that is decoded is decoded once, so nesting costs no more than its size.
fn tagged(view: View<'_>) -> Option<Variant> {
    let number = |name| view.get(name)?.as_number();
    let (float, whole) =
        (|name| number(name).map(|it| it as f32), |name| number(name).map(|it| it.round() as i32));
    let vector = |name| view.get(name)?.as_vector().map(Vector3::from_array);
    let basis = || {
        let (rotation, remainder) =
            (view.get("rotation")?.as_rotation()?, [vector("x")?, vector("y")?, vector("z")?]);
        Some(BasisParts { rotation: raw(rotation), scale: vector("scale")?, remainder }.basis())
    };
    let transform = || Some(Transform3D::new(basis()?, vector("position")?));
    let items =
        || view.entries().filter(|(field, _)| matches!(field, Field::Int(_))).map(|(_, item)| decode(item));
    Some(match tag(view)? {
        "int" => (number("value")?.round() as i64).to_variant(),
        "Vector2" => vector("value").map(|Vector3 { x, y, .. }| Vector2::new(x, y))?.to_variant(),
        "Vector2i" => Vector2i::new(whole("x")?, whole("y")?).to_variant(),
        "Vector3i" => Vector3i::new(whole("x")?, whole("y")?, whole("z")?).to_variant(),
        "Vector4" => Vector4::new(float("x")?, float("y")?, float("z")?, float("w")?).to_variant(),
        "Color" => Color::from_rgba(float("r")?, float("g")?, float("b")?, float("a")?).to_variant(),
        "Basis" => basis()?.to_variant(),
        "Transform2D" => flatten(transform()?).to_variant(),
        "Transform3D" => transform()?.to_variant(),
        "Variant" => opaque(view.get("bytes")?.as_bytes()?)?,
        "Array" => {
            let of = element_type(view.get("of"))?;
            let array = items().collect::<VarArray>().to_variant();
            if of == "Variant" { array } else { typed(&format!("Array[{of}]([])"), array) }
        }
        "Dictionary" => {
            let (from, of) = (element_type(view.get("from"))?, element_type(view.get("of"))?);
            let mut items = items();
            let pairs = dictionary(std::iter::from_fn(|| items.next().zip(items.next())));
            if [from, of] == ["Variant"; 2] {
                pairs
            } else {
                typed(&format!("Dictionary[{from}, {of}]({{}})"), pairs)
            }
        }
        _ => return None,
    })
}

fn raw(rotation: Rotation) -> [f32; 4] {
    if let Rotation::Quat(xyzw) = rotation { xyzw } else { rotation.quat() }
}

fn dictionary(entries: impl Iterator<Item = (Variant, Variant)>) -> Variant {
    let mut dictionary = VarDictionary::new();
    entries.for_each(|(key, value)| dictionary.set(&key, &value));
    dictionary.to_variant()
}

/// The first byte of what `var_to_bytes` gives is the type.
fn opaque(bytes: &[u8]) -> Option<Variant> {
    let kind = all_types().find(|kind| bytes.first().is_some_and(|&first| kind.ord() == i32::from(first)))?;
    can_be_opaque(kind).then(|| bytes_to_var(&bytes.into()))
}

/// `None` unless it is left out, or names a type that can be kept.
fn element_type(name: Option<View<'_>>) -> Option<&str> {
    let Some(name) = name else { return Some("Variant") };
    let name = name.as_str()?;
    all_types().skip(1).any(|kind| !LOCAL.contains(&kind) && type_name(kind) == name).then_some(name)
}

/// Godot has no call that makes a container whose type is known only at run time, but it can parse an empty one.
fn typed(empty: &str, content: Variant) -> Variant {
    let container = str_to_var(empty);
    container.call("assign", &[content]);
    container
}
