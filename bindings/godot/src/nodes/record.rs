//! What an entity's props say of its node. They are in users' saves, so their form may not change.

use godot::prelude::*;
use keystage::{EntityId, Reader, Result, Value};

/// The field of the props that holds it.
const FIELD: &str = "godot";

#[derive(Clone, PartialEq)]
pub struct Record {
    /// Of the node itself if it is part of a scene, and of its spawner if it was spawned.
    pub address: Address,
    pub instance: Option<Instance>,
}

/// Where a node is, in words that are the same on every peer. A path from a peer is only ever compared, never followed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub anchor: Anchor,
    pub path: String,
}

/// What a path starts from: the nearest ancestor that was spawned, whose entity is the parent, or else the session's node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Session,
    Spawned(EntityId),
    /// The parent has been despawned, or is hidden from this peer.
    Missing,
}

/// How to make a spawned node.
#[derive(Clone, PartialEq)]
pub struct Instance {
    /// The path of a `PackedScene`.
    pub scene: String,
    pub name: String,
    /// Its live state when it was spawned. It starts from that after a load or a recovery, since those bring none.
    pub state: Option<Value>,
}

impl Record {
    pub fn of(reader: Reader<'_>, id: EntityId) -> Option<Self> {
        let entity = reader.entity(id).ok()?.entity;
        Self::parse(entity.props()?, entity.parent())
    }

    pub fn parse(props: &Value, parent: Option<EntityId>) -> Option<Self> {
        let record = props.get(FIELD)?;
        let text = |name| record.get(name)?.as_str().filter(|text| !text.is_empty() && !text.contains('\0'));
        let anchor = match record.get("nested")?.as_bool()? {
            true => parent.map_or(Anchor::Missing, Anchor::Spawned),
            false => Anchor::Session,
        };
        let instance = match text("scene") {
            Some(scene) => {
                let (name, state) =
                    (node_name(text("name")?), record.get("state").map(|state| state.to_value()));
                Some(Instance { scene: scene.into(), name, state })
            }
            None => None,
        };
        Some(Self { address: Address { anchor, path: text("path")?.into() }, instance })
    }

    pub fn props(&self) -> Result<Option<Value>> {
        let Address { anchor, path } = &self.address;
        let mut fields =
            vec![("path", Value::string(path)?), ("nested", (*anchor != Anchor::Session).into())];
        if let Some(Instance { scene, name, state }) = &self.instance {
            fields.extend([("scene", Value::string(scene)?), ("name", Value::string(name)?)]);
            fields.extend(state.clone().map(|state| ("state", state)));
        }
        Value::table([(FIELD, Value::table(fields)?)]).map(Some)
    }

    pub fn parent(&self) -> Option<EntityId> {
        if let Anchor::Spawned(parent) = self.address.anchor { Some(parent) } else { None }
    }

    /// Whether a node that was made for the other will do for this, with at most a new name.
    pub fn has_same_node(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.instance.as_ref().map(|instance| &instance.scene));
        self.address == other.address && own == others
    }
}

/// The name as `set_name` would leave it. Those that Godot makes up, such as `@Node3D@12`, it would change.
pub fn node_name(name: &str) -> String {
    GString::from(name).validate_node_name().to_string()
}
