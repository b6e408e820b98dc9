//! Reads a state that is made only of positions, rotations and scales, as most are, with one call for each `Node3D`.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ptr;

use godot::prelude::*;
use keystage::{Result, Value};
use smallvec::SmallVec;

use super::method::Method;
use super::rotation;
use crate::values::{quaternion, xyzw};

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Position,
    Rotation,
    Scale,
}

/// With one node, all of it is in one piece of memory.
pub struct Poses {
    nodes: SmallVec<[Pose; 1]>,
    /// For each field of the state: a place in `nodes`, and which of that one's parts it is.
    fields: SmallVec<[(usize, Part); 3]>,
    get_transform: Method,
    state: Value,
}

/// A node, as it was last read.
struct Pose {
    node: Gd<Node3D>,
    transform: Transform3D,
    rotation: Quaternion,
    scale: Vector3,
    has_rotation: bool,
    has_scale: bool,
    /// Whether the scale is known to be positive, so that nothing changes unless the basis does.
    is_plain: bool,
}

impl Poses {
    /// The fields are ascending by name.
    pub fn new(fields: &[(&str, &Gd<Node3D>, Part)]) -> Result<Self> {
        let blank = |part| match part {
            Part::Rotation => Value::quat(xyzw(Quaternion::IDENTITY)),
            Part::Position | Part::Scale => Value::vector([0.0; 3]),
        };
        let mut poses = Self {
            nodes: SmallVec::new(),
            fields: SmallVec::new(),
            get_transform: Method::find("Node3D", "get_transform", 3_229_777_777),
            state: Value::table(fields.iter().map(|&(name, _, part)| (name, blank(part))))?,
        };
        fields.iter().for_each(|&(_, node, part)| poses.add(node, part));
        Ok(poses)
    }

    fn add(&mut self, node: &Gd<Node3D>, part: Part) {
        let place = self.nodes.iter().position(|pose| pose.node == *node).unwrap_or_else(|| {
            self.nodes.push(Pose::new(node.clone()));
            self.nodes.len() - 1
        });
        self.nodes[place].has_rotation |= part == Part::Rotation;
        self.nodes[place].has_scale |= part == Part::Scale;
        self.fields.push((place, part));
    }

    /// `None` if a node has been freed.
    pub fn read(&mut self) -> Result<Option<Value>> {
        let mut may_have_changed = false;
        for pose in &mut self.nodes {
            if !pose.node.is_instance_valid() {
                return Ok(None);
            }
            let mut transform = Transform3D::IDENTITY;
            // SAFETY: The node is alive, and the hash vouches that the method takes nothing and gives a transform.
            unsafe { self.get_transform.call(&pose.node, &[], ptr::from_mut(&mut transform).cast()) };
            may_have_changed |= pose.update(transform);
        }
        if may_have_changed {
            let mut floats = SmallVec::<[f32; 20]>::new();
            for &(place, part) in &self.fields {
                let Pose { transform, rotation, scale, .. } = &self.nodes[place];
                match part {
                    Part::Position => floats.extend(transform.origin.to_array()),
                    Part::Rotation => floats.extend(xyzw(*rotation)),
                    Part::Scale => floats.extend(scale.to_array()),
                }
            }
            self.state.set_floats(&floats)?;
        }
        Ok(Some(self.state.clone()))
    }
}

impl Pose {
    fn new(node: Gd<Node3D>) -> Self {
        let (transform, rotation, scale) = (Transform3D::IDENTITY, Quaternion::IDENTITY, Vector3::ONE);
        Self { node, transform, rotation, scale, has_rotation: false, has_scale: false, is_plain: false }
    }

    /// False if it is as it was.
    fn update(&mut self, transform: Transform3D) -> bool {
        let old = std::mem::replace(&mut self.transform, transform);
        let has_turned = !self.is_plain || transform.basis != old.basis;
        if has_turned && (self.has_rotation || self.has_scale) {
            self.update_basis();
        }
        has_turned || transform.origin != old.origin
    }

    /// Asking for the scale has Godot work out the Euler angles too, which costs more than all the rest. A scale that
    /// is no longer positive shows in the basis, as a mirror or as half a turn, so it is asked for only then.
    fn update_basis(&mut self) {
        let seeming = rotation::of_basis(&self.transform.basis);
        let is_within_quarter_turn = seeming.is_some_and(|it| it.dot(self.rotation).abs() > FRAC_1_SQRT_2);
        if self.has_scale || !(self.is_plain && is_within_quarter_turn) {
            self.scale = self.node.get_scale();
            self.is_plain = rotation::is_positive(self.scale);
        }
        let rotation =
            seeming.filter(|_| self.is_plain).unwrap_or_else(|| quaternion(rotation::get(&self.node)));
        // A change of sign is the same rotation, but peers could not predict it.
        self.rotation = if rotation.dot(self.rotation) < 0.0 { -rotation } else { rotation };
    }
}
