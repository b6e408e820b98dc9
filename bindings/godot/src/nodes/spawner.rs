//! The node that spawns scenes for entities.

use std::rc::Rc;

use foldhash::HashMap;
use godot::prelude::*;

use super::{attach_later, find_host, is_in_tree};
use crate::host::Host;

pub type PlayersScenes = HashMap<String, Gd<PackedScene>>;

/// Instances of its `scenes` that a script adds under `spawn_path` appear on every peer, and go when they are freed.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KeystageSpawner {
    /// The node whose children are spawned.
    #[export]
    #[var(set)]
    #[init(val = "..".into())]
    spawn_path: NodePath,
    /// The only scenes that it makes.
    #[export]
    scenes: Array<Option<Gd<PackedScene>>>,
    /// Whether clients may add nodes too. The server's value counts.
    #[export]
    players_may_spawn: bool,
    /// While it is in the tree.
    host: Option<Rc<Host>>,
    /// The node at `spawn_path`. It is kept outside the tree, for a session that closes as they all leave.
    container: Option<Gd<Node>>,
    base: Base<Node>,
}

#[godot_api]
impl INode for KeystageSpawner {
    #[func(gd_self)]
    fn enter_tree(this: Gd<Self>) {
        Self::_attach(this);
    }

    #[func(gd_self)]
    fn exit_tree(this: Gd<Self>) {
        Self::detach(this);
    }
}

#[godot_api]
impl KeystageSpawner {
    /// It has made a node for an entity. One that a script added here has no such signal.
    #[signal]
    fn spawned(node: Gd<Node>);

    /// It has taken a node out of the tree, to be freed at the end of the frame.
    #[signal]
    fn despawned(node: Gd<Node>);

    #[func]
    fn set_spawn_path(&mut self, path: NodePath) {
        self.spawn_path = path;
        attach_later(self.to_gd().upcast());
    }

    #[func(gd_self)]
    fn _attach(mut this: Gd<Self>) {
        Self::detach(this.clone());
        this.bind_mut().container = None;
        let Some(host) = find_host(this.clone().upcast()) else { return };
        let path = this.bind().spawn_path.clone();
        let Some(mut container) = this.get_node_or_null(&path) else {
            return godot_error!("Keystage: the spawn_path of {} leads to no node", this.get_path());
        };
        Self::listeners(&this)
            .into_iter()
            .for_each(|(signal, callable)| _ = container.connect(signal, &callable));
        host.nodes.registry.add_spawner(this.clone());
        let mut own = this.bind_mut();
        (own.host, own.container) = (Some(host), Some(container));
    }

    #[func]
    fn _on_child_entered(&self, child: Gd<Node>) {
        self.host.iter().for_each(|host| host.nodes.registry.note_child(self.to_gd(), child.clone()));
    }

    #[func]
    fn _on_child_exiting(&self, child: Gd<Node>) {
        self.host.iter().for_each(|host| host.nodes.registry.note_exit(&child));
        // Godot does not say whether the whole level is leaving. If it is, it will have left before this call.
        self.to_gd().call_deferred("_after_child_exit", &[child.instance_id().to_variant()]);
    }

    #[func]
    fn _after_child_exit(&self, child: InstanceId) {
        if let Some(host) = self.host.as_ref().filter(|_| self.container().as_ref().is_some_and(is_in_tree)) {
            host.nodes.registry.note_left_alone(child);
        }
    }
}

impl KeystageSpawner {
    pub fn container(&self) -> Option<Gd<Node>> {
        self.container.as_ref().filter(|it| it.is_instance_valid()).cloned()
    }

    pub fn scene(&self, path: &str) -> Option<Gd<PackedScene>> {
        self.scenes.iter_shared().flatten().find(|scene| !path.is_empty() && scene.get_path() == path)
    }

    /// The scenes that players may add, by their paths.
    pub fn players_scenes(&self) -> PlayersScenes {
        let scenes = self.scenes.iter_shared().flatten().filter(|_| self.players_may_spawn);
        scenes.map(|scene| (scene.get_path().to_string(), scene)).collect()
    }

    /// Whether a node is to be an entity. One that has an owner is part of a scene, which every peer has already.
    pub fn takes(&self, node: &Gd<Node>, is_server: bool) -> bool {
        (is_server || self.players_may_spawn)
            && node.get_parent() == self.container()
            && node.get_owner().is_none()
            && !node.is_queued_for_deletion()
            && self.scene(&node.get_scene_file_path().to_string()).is_some()
    }

    fn listeners(this: &Gd<Self>) -> [(&'static str, Callable); 2] {
        [
            ("child_entered_tree", this.callable("_on_child_entered")),
            ("child_exiting_tree", this.callable("_on_child_exiting")),
        ]
    }

    fn detach(mut this: Gd<Self>) {
        let Some(host) = this.bind_mut().host.take() else { return };
        let (container, mut children) = (this.bind().container(), Vec::new());
        if let Some(mut container) = container {
            Self::listeners(&this)
                .into_iter()
                .for_each(|(signal, callable)| container.disconnect(signal, &callable));
            children.extend(container.get_children().iter_shared().map(|child| child.instance_id()));
        }
        host.nodes.registry.remove_spawner(this.instance_id(), &children);
    }
}
