//! The properties that a synchronizer carries, as the fields of one live state.

use std::cell::RefCell;
use std::f32::consts::PI;

use godot::builtin::{VariantOperator, VariantType};
use godot::prelude::*;
use keystage::{Builder, Item, Result, Value, View, ensure, error};

use super::rotation;
use crate::values::{Encoder, decode, is_continuous, quaternion, unit_quaternion};

/// Sorted by name, as a value's fields are.
pub struct Properties {
    list: Vec<Property>,
    /// If all are parts of a 3D transform: their last state, whose floats are all that ever changes.
    template: RefCell<Option<Value>>,
    /// The node that the paths start from, which outlives any read.
    root: InstanceId,
}

struct Property {
    name: String,
    access: Access,
}

enum Access {
    /// Through Godot's own getter and setter, with no `Variant`.
    Part(Gd<Node3D>, Part),
    ByName(Gd<Node>, NodePath, Form),
}

#[derive(Clone, Copy)]
enum Part {
    Position,
    Rotation,
    Scale,
}

/// Angles go as quaternions, which turn the short way where the numbers would jump from π to -π.
#[derive(Clone, Copy)]
enum Form {
    Itself,
    /// With the radians in its unit.
    Angle(f32),
    Euler(f32),
}

/// The most floats that are read with no builder: two nodes' whole transforms.
const MAX_FLOATS: usize = 20;

impl Properties {
    /// Each path is a property of `root`, or a node's path from there with `:` and a property.
    pub fn resolve(root: &Gd<Node>, paths: &PackedStringArray) -> Result<Self> {
        let names: std::collections::BTreeSet<_> = paths.as_slice().iter().map(GString::to_string).collect();
        let property = |name: String| Ok(Property { access: Access::resolve(root, &name)?, name });
        Ok(Self {
            list: names.into_iter().map(property).collect::<Result<_>>()?,
            template: RefCell::default(),
            root: root.instance_id(),
        })
    }

    /// `None` if a node that they are on has been freed.
    pub fn read(&self, builder: &mut Builder) -> Result<Option<Value>> {
        if let Some(state) = &mut *self.template.borrow_mut() {
            let (mut floats, mut count) = ([0.0; MAX_FLOATS], 0);
            for property in &self.list {
                let Access::Part(node, part) = &property.access else { continue };
                if node.instance_id_unchecked() != self.root && !node.is_instance_valid() {
                    return Ok(None);
                }
                count += part.read(node, &mut floats[count..]);
            }
            return state.set_floats(&floats[..count]).map(|()| Some(state.clone()));
        }
        builder.clear();
        builder.begin_table()?;
        for Property { name, access } in &self.list {
            let Some(value) = access.read() else { return Ok(None) };
            builder.field(name.as_str().into())?;
            Encoder::new(builder).add(name, &value)?;
        }
        builder.end_table()?;
        let state = builder.finish()?;
        if self.list.iter().all(|it| matches!(it.access, Access::Part(..)))
            && state.float_count() <= MAX_FLOATS
        {
            self.template.replace(Some(state.clone()));
        }
        Ok(Some(state))
    }

    /// Sets what is made of floats from `smoothed`, and the rest from `latest`. Fields of no listed property are left out.
    pub fn write(&self, smoothed: &Value, latest: &Value) {
        for Property { name, access } in &self.list {
            let blended = smoothed.get(name.as_str()).filter(|&field| is_continuous(field));
            blended.or_else(|| latest.get(name.as_str())).into_iter().for_each(|field| access.write(field));
        }
    }
}

impl Access {
    fn resolve(root: &Gd<Node>, path: &str) -> Result<Self> {
        let (node_path, property) = path.split_once(':').unwrap_or((".", path));
        let node = root.get_node_or_null(if node_path.is_empty() { "." } else { node_path });
        let node =
            node.ok_or_else(|| error!(Misuse, "{path} names the node {node_path}, which is not there"))?;
        let name = property.split(':').next().unwrap_or_default();
        let exists = name.to_variant().evaluate(&node.to_variant(), VariantOperator::IN);
        ensure!(
            exists.is_some_and(|it| it.booleanize()),
            Misuse,
            "{} has no property \"{name}\"",
            node.get_name()
        );

        let part = match property {
            "position" => Some(Part::Position),
            "rotation" | "rotation_degrees" | "quaternion" => Some(Part::Rotation),
            "scale" => Some(Part::Scale),
            _ => None,
        };
        if let Some((node, part)) = node.clone().try_cast().ok().zip(part) {
            return Ok(Self::Part(node, part));
        }
        let is_spatial = node.is_class("Node3D") || node.is_class("CanvasItem");
        let unit = match name.trim_start_matches("global_") {
            "rotation" if is_spatial => Some(1.0),
            "rotation_degrees" if is_spatial => Some(PI / 180.0),
            _ => None,
        };
        let property = NodePath::from(property);
        let form = unit.map_or(Form::Itself, |unit| match node.get_indexed(&property).get_type() {
            VariantType::VECTOR3 => Form::Euler(unit),
            _ => Form::Angle(unit),
        });
        Ok(Self::ByName(node, property, form))
    }

    fn read(&self) -> Option<Variant> {
        Some(match self {
            Self::Part(node, _) if !node.is_instance_valid() => return None,
            Self::ByName(node, ..) if !node.is_instance_valid() => return None,
            Self::Part(node, Part::Position) => node.get_position().to_variant(),
            Self::Part(node, Part::Rotation) => quaternion(rotation::get(node)).to_variant(),
            Self::Part(node, Part::Scale) => node.get_scale().to_variant(),
            Self::ByName(node, path, form) => {
                let value = node.get_indexed(path);
                let euler = match *form {
                    Form::Itself => return Some(value),
                    Form::Angle(unit) => Vector3::BACK * value.try_to::<f32>().ok()? * unit,
                    Form::Euler(unit) => value.try_to::<Vector3>().ok()? * unit,
                };
                Quaternion::from_euler(euler).to_variant()
            }
        })
    }

    /// A field of the wrong kind, which only another program would send, changes nothing.
    fn write(&self, field: View<'_>) {
        match (self, field.item()) {
            (Self::Part(node, part), item) if node.is_instance_valid() => match (part, item) {
                (Part::Position, Item::Vector(xyz)) => node.clone().set_position(Vector3::from_array(xyz)),
                (Part::Rotation, Item::Quat(xyzw)) => rotation::set(&mut node.clone(), xyzw),
                (Part::Scale, Item::Vector(xyz)) => node.clone().set_scale(Vector3::from_array(xyz)),
                _ => {}
            },
            (Self::ByName(node, path, form), item) if node.is_instance_valid() => {
                let value = match (*form, item) {
                    (Form::Itself, _) => decode(field),
                    (Form::Angle(unit), Item::Quat(xyzw)) => {
                        (unit_quaternion(xyzw).get_euler().z / unit).to_variant()
                    }
                    (Form::Euler(unit), Item::Quat(xyzw)) => {
                        (unit_quaternion(xyzw).get_euler() / unit).to_variant()
                    }
                    _ => return,
                };
                // A script's setter runs when its own property changes, and not when any other does.
                let old = node.get_indexed(path);
                if (old.get_type() != value.get_type() || old != value) && node.is_instance_valid() {
                    node.clone().set_indexed(path, &value);
                }
            }
            _ => {}
        }
    }
}

impl Part {
    /// Gives how many floats it wrote.
    fn read(self, node: &Gd<Node3D>, floats: &mut [f32]) -> usize {
        let part: &[f32] = match self {
            Self::Position => &node.get_position().to_array(),
            Self::Rotation => &rotation::get(node),
            Self::Scale => &node.get_scale().to_array(),
        };
        floats[..part.len()].copy_from_slice(part);
        part.len()
    }
}
