//! Makes and frees nodes as entities come and go, and despawns the entities of nodes that have gone.

use std::mem::take;

use godot::prelude::*;
use keystage::{EntityFilter, EntityId, Right, error};

use super::Work;
use crate::host::Ending;
use crate::nodes::record::{Anchor, Instance, Record, node_name};
use crate::nodes::{is_in_tree, synchronizer};

impl Work<'_> {
    pub(super) fn build(&self) {
        // A new node must not be given an entity while the one that it should have is still unread.
        let mut entities = Vec::from_iter(take(&mut self.notes().entities));
        entities.sort_by_cached_key(|&(id, _)| self.depth(id));
        entities.into_iter().for_each(|(id, is_by_player)| self.update(id, is_by_player));

        self.registry.claim(self.host);
        let exits = take(&mut self.notes().exits);
        if !exits.is_empty() {
            self.forget_absent();
            self.notes().queued.clear();
            self.notes().unparented.clear();
            let with_spawner = take(&mut self.notes().left_with_spawner);
            let alone = take(&mut self.notes().left_alone);
            for node in exits {
                self.review_exit(node, with_spawner.contains(&node), alone.contains(&node));
            }
            self.registry.claim(self.host);
        }
        while take(&mut self.notes().has_new_place) {
            let waiting = self.scene().waiting.clone();
            waiting.into_iter().for_each(|id| _ = self.realize(id));
        }
        self.take_names();
        let misnamed = take(&mut self.scene().misnamed);
        misnamed.into_iter().for_each(|id| _ = self.rename(id));
        self.forget_refused();
    }

    /// As a session closes: despawns the nodes that scripts have freed or moved out, but none that left with its level.
    pub(super) fn wind_up(&self, ending: Ending) {
        self.take_names();
        let ids = Vec::from_iter(self.scene().entities.iter().map(|(&node, &id)| (id, node)));
        for (id, instance) in ids {
            let Some(record) = self.record(id).filter(|record| record.instance.is_some()) else { continue };
            let (node, container) = (self.registry.node_of(id), self.container_at(&record.address));
            let is_in_place = node.as_ref().is_some_and(|node| node.get_parent() == container);
            let is_queued =
                node.as_ref().is_some_and(|node| node.is_inside_tree() && node.is_queued_for_deletion());
            if !is_queued && (is_in_place || self.notes().left_with_spawner.contains(&instance)) {
                continue;
            }
            self.unbind(id);
            // As the tree is torn down, an `_exit_tree` may be what freed it, and that must cost no keys.
            let is_before_teardown = (ending == Ending::Call && container.as_ref().is_some_and(is_in_tree))
                || self.notes().left_alone.contains(&instance)
                || (node.is_none() && self.notes().queued.contains(&instance));
            if is_before_teardown {
                self.despawn_if_allowed(id);
            } else {
                self.discard_if_empty(id);
            }
        }
    }

    /// On a server: records the names that scripts have given to spawned nodes.
    fn take_names(&self) {
        let renamed = take(&mut self.notes().renamed);
        for id in renamed.into_iter().filter(|_| self.is_server) {
            let Some((mut record, node)) = self.record(id).zip(self.registry.node_of(id)) else { continue };
            let name = node_name(&node.get_name().to_string());
            let Some(instance) = record.instance.as_mut().filter(|it| it.name != name) else { continue };
            instance.name = name;
            self.edit(|player| player.set_props(id, record.props()?));
            self.scene().records.insert(id, record);
            self.scene().misnamed.insert(id);
        }
    }

    fn depth(&self, id: EntityId) -> usize {
        let parent =
            |id: &EntityId| self.run.session.read(|reader| Ok(reader.entity(*id)?.entity.parent())).ok()?;
        std::iter::successors(Some(id), parent).count()
    }

    /// Brings an entity's node into line with its record.
    pub(super) fn update(&self, id: EntityId, is_by_player: bool) {
        let Ok(record) = self.run.session.read(|reader| Ok(Record::of(reader, id))) else { return };
        let old = self.record(id);
        if record == old {
            return;
        }
        if let Some(old) = old.clone().filter(|_| is_by_player && self.is_server && record.is_none()) {
            self.note_loss(id, old);
        }
        match record {
            Some(record) if old.is_some_and(|old| old.has_same_node(&record)) => {
                self.scene().records.insert(id, record);
                self.scene().misnamed.insert(id);
            }
            Some(record) => {
                self.remove(id);
                self.add(id, record);
            }
            None => self.remove(id),
        }
    }

    fn add(&self, id: EntityId, record: Record) {
        if !self.is_current() {
            return;
        }
        if record.address.anchor == Anchor::Missing {
            return self.discard_if_empty(id);
        }
        let rival = record
            .instance
            .is_none()
            .then(|| self.scene().entity_at.insert(record.address.clone(), id))
            .flatten();
        self.scene().records.insert(id, record);
        self.scene().waiting.insert(id);
        // A load or a recovery has brought a second entity for one node, which takes over from the first.
        if let Some(rival) = rival.filter(|_| self.is_server) {
            self.remove(rival);
            self.edit(|player| {
                if self.has_keys(rival) { player.set_props(rival, None) } else { player.despawn(rival) }
            });
        }
        self.realize(id);
    }

    /// Forgets an entity. A node that was spawned for it is freed, and any other looks for another entity.
    fn remove(&self, id: EntityId) {
        let node = self.unbind(id).filter(Gd::is_instance_valid);
        let Some(record) = self.scene().records.remove(&id) else { return };
        self.scene().waiting.remove(&id);
        if self.scene().entity_at.get(&record.address) == Some(&id) {
            self.scene().entity_at.remove(&record.address);
            let successor = self.scene().unbound.remove(&record.address);
            self.notes().new_targets.extend(successor);
        }
        let Some(mut node) = node else { return };
        if record.instance.is_none() {
            return self.notes().new_targets.push(node);
        }
        if let Some(spawner) = self.spawner_at(&record.address) {
            self.host.signal_from(spawner.upcast(), "despawned", vec![node.to_variant()]);
        }
        node.queue_free();
        node.get_parent().into_iter().for_each(|mut parent| parent.remove_child(&node));
    }

    fn unbind(&self, id: EntityId) -> Option<Gd<Node>> {
        let node = self.scene().nodes.remove(&id)?;
        self.scene().entities.remove(&node.instance_id_unchecked());
        self.registry.touch();
        Some(node)
    }

    /// Gives a node to an entity that waits, if there is a place for it.
    fn realize(&self, id: EntityId) -> Option<()> {
        let record = self.record(id).filter(|_| self.scene().waiting.contains(&id))?;
        let Some(Instance { scene, name, state }) = &record.instance else {
            let target = self.scene().unbound.remove(&record.address).filter(is_in_tree)?;
            self.bind(id, record, target);
            return Some(());
        };
        let spawner = self.spawner_at(&record.address)?;
        let (mut container, packed) = (self.container_at(&record.address)?, spawner.bind().scene(scene));
        let Some(mut node) = packed.and_then(|packed| packed.instantiate()) else {
            self.scene().waiting.remove(&id);
            let (scene, spawner) = (keystage::Printable(scene), spawner.get_path());
            self.host.fail(error!(
                NotFound,
                "entity {id} gets no node: {scene} is not among the scenes of {spawner}"
            ));
            return None;
        };
        let is_taken = container.has_node(name.as_str());
        node.set_name(&if is_taken { spare_name(name, id) } else { name.clone() });
        let live = self.run.session.read(|reader| Ok(reader.state(id)?.cloned())).ok().flatten();
        live.iter().chain(state).take(1).for_each(|state| synchronizer::set_first_state(&node, state));
        if !self.is_current() || !is_in_tree(&container) {
            node.queue_free();
            return None;
        }
        self.scene().misnamed.extend(is_taken.then_some(id));
        self.bind(id, record, node.clone());
        self.host.signal_from(spawner.upcast(), "spawned", vec![node.to_variant()]);
        container.add_child(&node);
        // Its own spawners must be known before its children are.
        self.registry.claim(self.host);
        Some(())
    }

    /// RPCs go by path, so a node has its record's name on every peer. The server settles a clash between siblings.
    fn rename(&self, id: EntityId) -> Option<()> {
        let (mut record, mut node) = (self.record(id)?, self.registry.node_of(id)?);
        let name = &mut record.instance.as_mut()?.name;
        if node.get_name() == name.as_str() {
            return None;
        }
        if !node.get_parent()?.has_node(name.as_str()) {
            node.set_name(name.as_str());
        } else if self.is_server {
            *name = spare_name(name, id);
            self.edit(|player| player.set_props(id, record.props()?));
        } else {
            // It gives up its old name meanwhile, which the sibling may be waiting for.
            let spare = spare_name(name, id);
            if node.get_name() != spare.as_str() {
                node.set_name(spare.as_str());
            }
            self.scene().misnamed.insert(id);
        }
        Some(())
    }

    fn forget_absent(&self) {
        let mut scene = self.scene();
        scene.spawner_at.retain(|_, spawner| spawner.is_instance_valid() && spawner.is_inside_tree());
        scene.unbound.retain(|_, target| is_in_tree(target));
    }

    /// A spawned node that a script took from its spawner is despawned. One that left with its level keeps its entity
    /// if that has keys, and so does any node that was not spawned.
    fn review_exit(&self, node: InstanceId, left_with_spawner: bool, left_alone: bool) {
        let Some(id) = self.registry.entity_of(node).filter(|_| self.is_current()) else { return };
        let (Some(record), node) = (self.record(id), self.registry.node_of(id)) else { return };
        let present = node.clone().filter(is_in_tree);
        let container = self.container_at(&record.address);
        let is_in_place = present.as_ref().is_some_and(|node| match record.instance {
            Some(_) => node.get_parent() == container,
            None => self.address_of(node) == record.address,
        });
        if is_in_place {
            return;
        }
        self.unbind(id);
        if record.instance.is_some() && (left_alone || (container.is_some() && !left_with_spawner)) {
            return self.despawn_if_allowed(id);
        }
        self.scene().waiting.insert(id);
        self.notes().has_new_place = true;
        self.discard_if_empty(id);
        match (node, record.instance) {
            // If its level comes back, a new node is made for it.
            (Some(mut node), Some(_)) => node.queue_free(),
            (_, _) => self.notes().new_targets.extend(present),
        }
    }

    fn discard_if_empty(&self, id: EntityId) {
        let is_there = self.run.session.read(|reader| reader.entity(id).map(drop)).is_ok();
        if self.is_server && is_there && !self.has_keys(id) {
            self.remove(id);
            self.edit(|player| player.despawn_subtree(id));
        }
    }

    /// Clients that free a node for themselves, as all may do with a bullet, despawn nothing. A player's node may hold
    /// others' entities, which are left to the server.
    fn despawn_if_allowed(&self, id: EntityId) {
        let may_despawn = |id| self.host.act(None, |player, _| player.can(Right::Manage, id)).is_ok();
        if self.subtree(id).into_iter().all(may_despawn) {
            self.edit(|player| player.despawn_subtree(id));
        } else if may_despawn(id) {
            self.edit(|player| player.despawn(id));
        }
    }

    /// Whether an entity or any of its descendants has a key.
    fn has_keys(&self, id: EntityId) -> bool {
        let key_count = |id| self.run.session.read(|reader| Ok(reader.entity(id)?.entity.key_count()));
        self.subtree(id).into_iter().any(|id| key_count(id) != Ok(0))
    }

    /// An entity and its descendants.
    fn subtree(&self, id: EntityId) -> Vec<EntityId> {
        let (mut found, mut read) = (vec![id], 0);
        while let Some(&parent) = found.get(read) {
            let filter = EntityFilter { parent: Some(parent), ..EntityFilter::default() };
            found.extend(self.run.session.read(|reader| Ok(reader.entities(&filter))).unwrap_or_default());
            read += 1;
        }
        found
    }
}

fn spare_name(name: &str, id: EntityId) -> String {
    format!("{name}_{id}")
}
