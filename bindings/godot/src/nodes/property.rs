//! The properties that a synchronizer carries, as the fields of one live state.

use std::cell::RefCell;
use std::f32::consts::PI;

use godot::builtin::VariantOperator;
use godot::prelude::*;
use keystage::{Builder, Item, Result, Value, View, ensure, error};

use super::pose::{Part, Poses};
use super::{is_in_tree, rotation};
use crate::values::{Encoder, decode, is_continuous, quaternion, unit_quaternion};

/// Sorted by name, as a value's fields are.
pub struct Properties {
    list: Vec<Property>,
    /// The quick way to read them, if all are parts of 3D transforms.
    poses: Option<RefCell<Poses>>,
}

struct Property {
    name: String,
    access: Access,
    is_global: bool,
}

enum Access {
    /// Through Godot's own getter and setter, with no `Variant`.
    Part(Gd<Node3D>, Part),
    ByName(Gd<Node>, NodePath, Form),
}

/// Angles go as quaternions, which turn the short way where the numbers would jump from π to -π.
#[derive(Clone, Copy)]
enum Form {
    Itself,
    /// With the radians in its unit.
    Angle(f32),
    Euler(f32),
}

/// With `global_` in front, these are properties that a `Node3D` has only inside the tree.
const GLOBAL: [&str; 5] = ["position", "rotation", "rotation_degrees", "basis", "transform"];

impl Properties {
    /// Each path is a property of `root`, or a node's path from there with `:` and a property.
    pub fn resolve(root: &Gd<Node>, paths: &PackedStringArray) -> Result<Self> {
        let names: std::collections::BTreeSet<_> = paths.as_slice().iter().map(GString::to_string).collect();
        let list = names.into_iter().map(|name| Property::resolve(root, name)).collect::<Result<Vec<_>>>()?;
        let parts = list.iter().map(|Property { name, access, .. }| match access {
            Access::Part(node, part) => Some((name.as_str(), node, *part)),
            Access::ByName(..) => None,
        });
        let poses = parts.collect::<Option<Vec<_>>>().map(|parts| Poses::new(&parts)).transpose()?;
        Ok(Self { list, poses: poses.map(RefCell::new) })
    }

    /// `None` if a node that they are on has been freed, or has no global transform now.
    pub fn read(&self, builder: &mut Builder) -> Result<Option<Value>> {
        if let Some(poses) = &self.poses {
            return poses.borrow_mut().read();
        }
        builder.clear();
        builder.begin_table()?;
        for property @ Property { name, access, .. } in &self.list {
            let Some(value) = property.is_there().then(|| access.read()).flatten() else { return Ok(None) };
            builder.field(name.as_str().into())?;
            Encoder::new(builder).add(name, &value)?;
        }
        builder.end_table()?;
        builder.finish().map(Some)
    }

    /// Sets what is made of floats from `smoothed`, and the rest from `latest`. Fields of no listed property are left out.
    pub fn write(&self, smoothed: &Value, latest: &Value) {
        self.list.iter().for_each(|property| property.write(smoothed, latest));
    }

    /// Sets those that could not be set before the nodes entered the tree.
    pub fn write_global(&self, state: &Value) {
        self.list.iter().filter(|it| it.is_global).for_each(|property| property.write(state, state));
    }
}

impl Property {
    fn resolve(root: &Gd<Node>, path: String) -> Result<Self> {
        let (node_path, property) = path.split_once(':').unwrap_or((".", &path));
        let node = root.get_node_or_null(if node_path.is_empty() { "." } else { node_path });
        let node =
            node.ok_or_else(|| error!(Misuse, "{path} names the node {node_path}, which is not there"))?;
        let name = property.split(':').next().unwrap_or_default();
        // Its local twin tells all that is needed here, and can be read at any time.
        let twin =
            name.strip_prefix("global_").filter(|twin| GLOBAL.contains(twin) && node.is_class("Node3D"));
        let exists = twin.unwrap_or(name).to_variant().evaluate(&node.to_variant(), VariantOperator::IN);
        ensure!(
            exists.is_some_and(|it| it.booleanize()),
            Misuse,
            "{} has no property \"{name}\"",
            node.get_name()
        );
        Ok(Self { access: Access::new(node, name, property), is_global: twin.is_some(), name: path })
    }

    fn is_there(&self) -> bool {
        !matches!(&self.access, Access::ByName(node, ..) if self.is_global && !is_in_tree(node))
    }

    fn write(&self, smoothed: &Value, latest: &Value) {
        let blended = smoothed.get(self.name.as_str()).filter(|&field| is_continuous(field));
        let field = blended.or_else(|| latest.get(self.name.as_str())).filter(|_| self.is_there());
        field.into_iter().for_each(|field| self.access.write(field));
    }
}

impl Access {
    /// `property` is `name`, or a part of that such as `position:x`.
    fn new(node: Gd<Node>, name: &str, property: &str) -> Self {
        let part = match property {
            "position" => Some(Part::Position),
            "rotation" | "rotation_degrees" | "quaternion" => Some(Part::Rotation),
            "scale" => Some(Part::Scale),
            _ => None,
        };
        if let Some((node, part)) = node.clone().try_cast().ok().zip(part) {
            return Self::Part(node, part);
        }
        let is_spatial = node.is_class("Node3D") || node.is_class("CanvasItem");
        let unit = match name.trim_start_matches("global_") {
            "rotation" if is_spatial => Some(1.0),
            "rotation_degrees" if is_spatial => Some(PI / 180.0),
            _ => None,
        };
        let is_euler = node.is_class("Node3D") && property == name;
        let form = unit.map_or(Form::Itself, if is_euler { Form::Euler } else { Form::Angle });
        Self::ByName(node, property.into(), form)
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
