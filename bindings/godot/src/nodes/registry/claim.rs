//! Gives entities to nodes that have entered the tree.

use std::mem::take;

use godot::prelude::*;
use keystage::{EntityId, Name, Spawn};

use super::{Work, lineage};
use crate::nodes::record::{Instance, Record, node_name};
use crate::nodes::spawner::KeystageSpawner;
use crate::nodes::synchronizer;

impl Work<'_> {
    /// An address depends on which ancestors were spawned, so those come first.
    pub(super) fn claim(&self) {
        let mut spawners = take(&mut self.notes().new_spawners);
        spawners.retain(|spawner| self.is_present(spawner));
        let mut children = take(&mut self.notes().new_children);
        for spawner in &spawners {
            let present =
                spawner.bind().container().map(|container| container.get_children()).unwrap_or_default();
            children.extend(present.iter_shared().map(|child| (spawner.clone(), child)));
        }
        children.retain(|(_, child)| self.is_present(child));
        children.sort_by_cached_key(|(_, child)| lineage(child).count());
        children.into_iter().for_each(|(spawner, child)| _ = self.adopt(&spawner, child));

        for spawner in spawners.into_iter().filter(|it| self.is_present(it)) {
            let address = self.address_of(&spawner.clone().upcast());
            self.scene().spawner_at.insert(address, spawner);
            self.notes().has_new_place = true;
        }
        let targets = take(&mut self.notes().new_targets);
        targets.into_iter().filter(|it| self.is_present(it)).for_each(|target| self.place(target));
    }

    /// Spawns an entity for a node that a script has put under a spawner, or moves the one that it has.
    fn adopt(&self, spawner: &Gd<KeystageSpawner>, node: Gd<Node>) -> Option<()> {
        let is_there = self.is_present(spawner) && self.is_present(&node);
        (is_there && self.is_current() && spawner.bind().takes(&node, self.is_server)).then_some(())?;
        let address = self.address_of(&spawner.clone().upcast());
        let name = node_name(&node.get_name().to_string());
        let known = self.registry.entity_of(node.instance_id());
        let id = match known.zip(known.and_then(|id| self.record(id))) {
            Some((_, record)) if record.address == address || record.instance.is_none() => return None,
            Some((id, Record { instance, .. })) => {
                let record = Record { address, instance: instance.map(|old| Instance { name, ..old }) };
                self.edit(|player| {
                    player.batch(|player| {
                        player.set_parent(id, record.parent())?;
                        player.set_props(id, record.props()?).map(drop)
                    })
                })?;
                self.bind(id, record, node);
                id
            }
            None => {
                let state = synchronizer::first_state(&self.run, &node);
                let instance = Instance { scene: node.get_scene_file_path().to_string(), name, state };
                self.spawn(Record { address, instance: Some(instance) }, node)?
            }
        };
        self.scene().misnamed.insert(id);
        Some(())
    }

    /// Finds the entity of a node that is synchronized or animated. If there is none, a server makes it and a client waits.
    fn place(&self, target: Gd<Node>) {
        if !self.is_current() || self.registry.entity_of(target.instance_id()).is_some() {
            return;
        }
        let record = Record { address: self.address_of(&target), instance: None };
        let known = self.scene().entity_at.get(&record.address).copied();
        match known {
            Some(id) if self.scene().waiting.contains(&id) => self.bind(id, record, target),
            None if self.is_server => _ = self.spawn(record, target),
            _ => _ = self.scene().unbound.insert(record.address, target),
        }
    }

    /// A client asks for authority over what it spawns, since whoever adds a node expects to move it.
    fn spawn(&self, record: Record, node: Gd<Node>) -> Option<EntityId> {
        node.is_instance_valid().then_some(())?;
        let (name, mut spawned) = (Name::new(&node.get_name().to_string()).ok(), None);
        let state = record.instance.as_ref().and_then(|instance| instance.state.clone());
        let has_state = state.is_some();
        self.edit(|player| {
            let (id, request) =
                player.spawn_with(Spawn { name, props: record.props()?, parent: record.parent(), state })?;
            spawned = Some(id);
            Ok(request)
        })?;
        let id = spawned?;
        if has_state && !self.is_server {
            let request = self.host.act(None, |player, _| player.request_authority(id));
            let request = request.map_err(|error| self.host.fail(error)).ok();
            self.scene().asked_for.extend(request.map(|request| (request, id)));
        }
        self.bind(id, record, node);
        Some(id)
    }
}
