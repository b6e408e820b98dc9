//! Which node is which entity.
//!
//! Signals and events only note what has changed, since they come while the tree or the session is busy. `claim` then
//! gives entities to new nodes, and `build` makes and frees nodes for entities. On a server, `vet` decides
//! which nodes players may have.

mod build;
mod claim;
mod vet;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use godot::prelude::*;
use keystage::{Code, EntityId, Event, EventKind, Player, RequestId, Result, Side};

use self::vet::Vetting;
use super::is_in_tree;
use super::record::{Address, Anchor, Record};
use super::spawner::KeystageSpawner;
use crate::host::{Ending, Host, Run};

#[derive(Default)]
pub struct Registry {
    state: RefCell<State>,
    /// Rises whenever a node's entity, or an entity's authority, may have changed.
    version: Cell<u64>,
    is_claiming: Cell<bool>,
}

#[derive(Default)]
struct State {
    /// Every spawner in the tree, and every node that is synchronized or animated, with how many nodes do that.
    spawners: HashMap<InstanceId, Gd<KeystageSpawner>>,
    targets: HashMap<InstanceId, (Gd<Node>, usize)>,
    notes: Notes,
    scene: Scene,
}

/// What has changed since the last look.
#[derive(Default)]
struct Notes {
    new_spawners: Vec<Gd<KeystageSpawner>>,
    new_children: Vec<(Gd<KeystageSpawner>, Gd<Node>)>,
    new_targets: Vec<Gd<Node>>,
    /// Nodes that have left the tree. They may have come back since.
    exits: Vec<InstanceId>,
    /// Those of them whose spawner left too, as when a level is unloaded.
    left_with_spawner: HashSet<InstanceId>,
    /// Those of them that left because of `queue_free`.
    queued: HashSet<InstanceId>,
    /// Those of them that were under a spawner, and have not come under one again.
    unparented: HashSet<InstanceId>,
    /// Those of them that are known to have left while their level stayed.
    left_alone: HashSet<InstanceId>,
    /// Entities whose nodes have been renamed.
    renamed: BTreeSet<EntityId>,
    /// Each with whether a player has changed it.
    entities: BTreeMap<EntityId, bool>,
    /// Whether an entity that waits may now have a place.
    has_new_place: bool,
}

/// What is known of one run's scene.
#[derive(Default)]
struct Scene {
    records: HashMap<EntityId, Record>,
    nodes: HashMap<EntityId, Gd<Node>>,
    entities: HashMap<InstanceId, EntityId>,
    /// Entities that have a record and no node, since this peer has no place for them.
    waiting: BTreeSet<EntityId>,
    /// Spawned nodes whose name a sibling has.
    misnamed: BTreeSet<EntityId>,
    spawner_at: HashMap<Address, Gd<KeystageSpawner>>,
    /// Targets that have no entity.
    unbound: HashMap<Address, Gd<Node>>,
    /// The entities of nodes that were not spawned.
    entity_at: HashMap<Address, EntityId>,
    /// On a client: the entities that it has spawned, until it is told whether it has authority.
    asked_for: HashMap<RequestId, EntityId>,
    vetting: Vetting,
    /// From then on, no node is made.
    is_closing: bool,
}

/// The registry, with what it needs for one piece of work.
struct Work<'a> {
    registry: &'a Registry,
    host: &'a Rc<Host>,
    run: Rc<Run>,
    session_node: Gd<Node>,
    is_server: bool,
}

/// # Notes
impl Registry {
    pub fn add_spawner(&self, spawner: Gd<KeystageSpawner>) {
        let mut state = self.state.borrow_mut();
        state.spawners.insert(spawner.instance_id(), spawner.clone());
        state.notes.new_spawners.push(spawner);
    }

    pub fn remove_spawner(&self, spawner: InstanceId, children: &[InstanceId]) {
        let mut state = self.state.borrow_mut();
        state.spawners.remove(&spawner);
        state.notes.exits.extend(children.iter().chain([&spawner]));
        state.notes.left_with_spawner.extend(children);
    }

    pub fn add_target(&self, node: Gd<Node>) {
        let mut state = self.state.borrow_mut();
        state.targets.entry(node.instance_id()).or_insert((node.clone(), 0)).1 += 1;
        state.notes.new_targets.push(node);
        self.touch();
    }

    pub fn remove_target(&self, node: InstanceId) {
        let mut state = self.state.borrow_mut();
        let Some((_, users)) = state.targets.get_mut(&node) else { return };
        *users -= 1;
        if *users == 0 {
            state.targets.remove(&node);
        }
        state.notes.exits.push(node);
    }

    pub fn note_child(&self, spawner: Gd<KeystageSpawner>, child: Gd<Node>) {
        let notes = &mut self.state.borrow_mut().notes;
        notes.unparented.remove(&child.instance_id());
        notes.left_alone.remove(&child.instance_id());
        notes.new_children.push((spawner, child));
    }

    pub fn note_exit(&self, node: &Gd<Node>) {
        let notes = &mut self.state.borrow_mut().notes;
        notes.exits.push(node.instance_id());
        notes.unparented.insert(node.instance_id());
        notes.queued.extend(node.is_queued_for_deletion().then(|| node.instance_id()));
    }

    /// For a node whose spawner is still in the tree, some time after the node's exit.
    pub fn note_left_alone(&self, node: InstanceId) {
        let notes = &mut self.state.borrow_mut().notes;
        if notes.unparented.contains(&node) && !notes.left_with_spawner.contains(&node) {
            notes.left_alone.insert(node);
        }
    }

    pub fn note_rename(&self, node: InstanceId) {
        let State { notes, scene, .. } = &mut *self.state.borrow_mut();
        notes.renamed.extend(scene.entities.get(&node));
    }

    pub fn hear(&self, host: &Host, event: &Event) {
        let mut state = self.state.borrow_mut();
        match event {
            Event::Entity {
                kind: EventKind::Spawned | EventKind::Changed | EventKind::Despawned,
                entity,
                player,
                ..
            } => {
                let is_by_player = player.as_ref().is_some_and(|player| !player.is_host());
                *state.notes.entities.entry(*entity).or_default() |= is_by_player;
            }
            Event::Entity { kind: EventKind::Authority, .. }
            | Event::Player { kind: EventKind::Joining | EventKind::Joined, .. } => {
                self.touch();
            }
            Event::Settled { request, result, .. } if state.scene.asked_for.remove(request).is_some() => {
                self.touch();
                // If the spawn itself was refused, that has been reported.
                result
                    .clone()
                    .err()
                    .filter(|it| it.code != Code::NotFound)
                    .into_iter()
                    .for_each(|it| host.fail(it));
            }
            _ => {}
        }
    }

    /// Begins a run, whose scene has these entities already.
    pub fn start(&self, entities: Vec<EntityId>) {
        let State { spawners, targets, notes, .. } = &mut *self.state.borrow_mut();
        *notes = Notes {
            new_spawners: spawners.values().cloned().collect(),
            new_targets: targets.values().map(|(node, _)| node.clone()).collect(),
            entities: entities.into_iter().map(|id| (id, false)).collect(),
            ..Notes::default()
        };
    }

    /// Ends a run. The spawned nodes go with its scene.
    pub fn stop(&self) {
        let Scene { records, nodes, .. } = std::mem::take(&mut self.state.borrow_mut().scene);
        for (id, mut node) in nodes {
            if records[&id].instance.is_some() && node.is_instance_valid() {
                node.queue_free();
            }
        }
        self.touch();
    }

    fn touch(&self) {
        self.version.set(self.version.get() + 1);
    }
}

/// # Questions and work
impl Registry {
    pub fn version(&self) -> u64 {
        self.version.get()
    }

    pub fn entity_of(&self, node: InstanceId) -> Option<EntityId> {
        self.state.borrow().scene.entities.get(&node).copied()
    }

    pub fn node_of(&self, entity: EntityId) -> Option<Gd<Node>> {
        self.state.borrow().scene.nodes.get(&entity).filter(|node| node.is_instance_valid()).cloned()
    }

    /// Whether this client has spawned an entity, and has yet to hear that it has authority.
    pub fn has_asked_for(&self, entity: EntityId) -> bool {
        self.state.borrow().scene.asked_for.values().any(|&asked| asked == entity)
    }

    /// Gives entities to the nodes that have entered the tree. It changes nothing in the tree, so it may be called
    /// while that is busy.
    pub fn claim(&self, host: &Rc<Host>) {
        let notes = |State { notes, .. }: &State| {
            notes.new_spawners.len() + notes.new_children.len() + notes.new_targets.len()
        };
        // A property's getter, which a claim runs, may ask for an entity.
        if notes(&self.state.borrow()) > 0 && !self.is_claiming.replace(true) {
            let claimed = keystage::binding::catch(|| self.work(host).map(|work| work.claim()));
            self.is_claiming.set(false);
            claimed.err().into_iter().for_each(|bug| host.fail(bug));
        }
    }

    pub fn reconcile(&self, host: &Rc<Host>) {
        match self.work(host) {
            Some(work) => work.build(),
            None => self.state.borrow_mut().notes = Notes::default(),
        }
    }

    pub fn wind_up(&self, host: &Rc<Host>, ending: Ending) {
        self.state.borrow_mut().scene.is_closing = true;
        self.claim(host);
        self.work(host).into_iter().for_each(|work| work.wind_up(ending));
    }

    fn work<'a>(&'a self, host: &'a Rc<Host>) -> Option<Work<'a>> {
        let (run, session_node) = (host.started_run()?, host.node().filter(is_in_tree)?);
        let is_server = run.session.side() == Side::Server;
        Some(Work { registry: self, host, run, session_node, is_server })
    }
}

impl Work<'_> {
    /// Never kept across a call that may run a script.
    fn scene(&self) -> RefMut<'_, Scene> {
        RefMut::map(self.registry.state.borrow_mut(), |state| &mut state.scene)
    }

    fn notes(&self) -> RefMut<'_, Notes> {
        RefMut::map(self.registry.state.borrow_mut(), |state| &mut state.notes)
    }

    /// False once a script has closed the session, as a node's `_ready` may.
    fn is_current(&self) -> bool {
        !self.run.session.is_closed()
    }

    fn record(&self, id: EntityId) -> Option<Record> {
        self.scene().records.get(&id).cloned()
    }

    /// Whether a node is in the tree. At a quit or a change of scene, others may leave it just before the session does.
    /// They still hang from the root then, so they count, and the close saves them.
    fn is_present(&self, node: &Gd<impl Inherits<Node>>) -> bool {
        let root = |node: &Gd<Node>| lineage(node).last();
        let node = node.is_instance_valid().then(|| node.clone().upcast::<Node>());
        node.is_some_and(|node| node.is_inside_tree() || root(&node) == root(&self.session_node))
    }

    /// The address of a node that is present.
    fn address_of(&self, node: &Gd<Node>) -> Address {
        let scene = self.scene();
        let spawned = lineage(node).find_map(|ancestor| {
            let id = *scene.entities.get(&ancestor.instance_id())?;
            scene.records[&id].instance.is_some().then_some((Anchor::Spawned(id), ancestor))
        });
        let (anchor, from) = spawned.unwrap_or_else(|| (Anchor::Session, self.session_node.clone()));
        Address { anchor, path: from.get_path_to(node).to_string() }
    }

    fn spawner_at(&self, address: &Address) -> Option<Gd<KeystageSpawner>> {
        self.scene().spawner_at.get(address).filter(|it| self.is_present(it)).cloned()
    }

    /// The node under which the spawner at an address spawns.
    fn container_at(&self, address: &Address) -> Option<Gd<Node>> {
        self.spawner_at(address)?.bind().container().filter(|it| self.is_present(it))
    }

    fn bind(&self, id: EntityId, record: Record, node: Gd<Node>) {
        let mut scene = self.scene();
        if record.instance.is_none() {
            scene.entity_at.insert(record.address.clone(), id);
        }
        scene.records.insert(id, record);
        scene.waiting.remove(&id);
        scene.vetting.forget(id);
        scene.entities.insert(node.instance_id(), id);
        scene.nodes.insert(id, node);
        self.registry.touch();
    }

    /// Makes an edit as the session's own player. A refusal goes to the session's signal `failed`.
    fn edit(&self, edit: impl FnOnce(&mut Player<'_>) -> Result<RequestId>) -> Option<RequestId> {
        let begun = self.host.act(None, |player, _| edit(player));
        self.host.track(begun.clone(), None);
        begun.ok()
    }
}

/// A node and its ancestors.
fn lineage(node: &Gd<Node>) -> impl Iterator<Item = Gd<Node>> + use<> {
    std::iter::successors(Some(node.clone()), |node| node.get_parent())
}
