//! The nodes that tie a tree to a session. The session's node drives them all, so none has a `_process` of its own.

mod animator;
mod method;
mod pose;
mod property;
mod record;
mod registry;
mod rotation;
mod spawner;
mod synchronizer;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use godot::prelude::*;
use keystage::{EntityFilter, EntityId, Event, Question, Session, Verdict};

use self::animator::KeystageAnimator;
pub use self::record::Record;
use self::registry::Registry;
use self::synchronizer::Synced;
use crate::host::{Ending, Host};
use crate::session::KeystageSession;
use crate::transport::multiplayer;

const SESSIONS: &str = "_keystage_sessions";

/// The group of the nodes that found no session. Each has the method [`ATTACH`].
const UNATTACHED: &str = "_keystage_unattached";
const ATTACH: &str = "_attach";

/// All the nodes of one session.
#[derive(Default)]
pub struct Nodes {
    registry: Registry,
    /// Each list is shared, so that a walk of it outlives any change that a script makes meanwhile.
    synced: RefCell<Rc<Vec<Rc<Synced>>>>,
    animators: RefCell<Rc<Vec<Gd<KeystageAnimator>>>>,
    /// Whether `synced` holds any that have been detached.
    has_detached: Cell<bool>,
    /// Whether a script has set a state since the synchronizers last sent theirs.
    has_script_state: Cell<bool>,
}

/// Lets nodes find a session that has entered the tree, those that came before it included.
pub fn announce_session(mut session: Gd<Node>) {
    session.add_to_group(SESSIONS);
    // During a `_process`, `call_group` would skip the nodes that have left the tree and come back.
    let unattached = Vec::from_iter(session.get_tree().get_nodes_in_group(UNATTACHED).iter_shared());
    unattached.into_iter().filter(is_in_tree).for_each(|mut node| _ = node.call(ATTACH, &[]));
}

/// The session that shares a node's `MultiplayerAPI`. With none, the node waits for one.
fn find_host(mut node: Gd<Node>) -> Option<Rc<Host>> {
    let api = multiplayer(&node)?;
    let sessions = node.get_tree().get_nodes_in_group(SESSIONS);
    let session = sessions.iter_shared().find(|session| multiplayer(session).as_ref() == Some(&api));
    match session {
        None => node.add_to_group(UNATTACHED),
        Some(_) if node.is_in_group(UNATTACHED) => node.remove_from_group(UNATTACHED),
        Some(_) => {}
    }
    session.map(|session| KeystageSession::host(&session.cast()))
}

fn is_in_tree(node: &Gd<Node>) -> bool {
    node.is_instance_valid() && node.is_inside_tree()
}

/// Has a node that is in the tree take up its settings again, once the setter that changed them has returned.
fn attach_later(mut node: Gd<Node>) {
    if node.is_inside_tree() {
        node.call_deferred(ATTACH, &[]);
    }
}

impl Nodes {
    pub fn start(&self, session: &Session) {
        let entities = session.read(|reader| Ok(reader.entities(&EntityFilter::default())));
        self.registry.start(entities.unwrap_or_default());
    }

    pub fn stop(&self) {
        self.registry.stop();
    }

    pub fn hear(&self, host: &Host, event: &Event) {
        self.registry.hear(host, event);
    }

    pub fn note_rename(&self, node: InstanceId) {
        self.registry.note_rename(node);
    }

    /// The node that a script sets a state for must take it up.
    pub fn note_script_state(&self) {
        self.has_script_state.set(true);
    }

    /// Has the spawners answer `can_spawn`, after a script has given its verdict.
    pub fn vet(&self, host: &Rc<Host>, question: &Question, verdict: Verdict) -> Verdict {
        self.registry.vet(host, question, verdict)
    }

    /// Brings what scripts have done in the last frame into the scene that a close saves.
    pub fn wind_up(&self, host: &Rc<Host>, ending: Ending) {
        self.registry.wind_up(host, ending);
    }

    /// Makes the tree and the scene agree on what there is.
    pub fn reconcile(&self, host: &Rc<Host>) {
        self.registry.reconcile(host);
    }

    /// Takes from the nodes what this peer drives: live states, if it is time for those, and recordings.
    pub fn capture(&self, host: &Rc<Host>, with_states: bool) {
        let Some(run) = host.started_run() else { return };
        if with_states {
            synchronizer::capture_all(host, &run, &self.synced());
        }
        self.animators().iter().for_each(|animator| KeystageAnimator::advance(animator, host));
    }

    /// Gives the nodes what others drive: live states, and keys.
    pub fn show(&self, host: &Rc<Host>) {
        let Some(run) = host.started_run() else { return };
        synchronizer::show_all(host, &run, &self.synced());
        self.animators().iter().for_each(|animator| KeystageAnimator::draw(animator, host));
    }

    /// A node that has only just entered the tree gets its entity now.
    pub fn entity_of(&self, host: &Rc<Host>, node: InstanceId) -> Option<EntityId> {
        self.registry.claim(host);
        self.registry.entity_of(node)
    }

    pub fn node_of(&self, entity: EntityId) -> Option<Gd<Node>> {
        self.registry.node_of(entity)
    }

    fn synced(&self) -> Rc<Vec<Rc<Synced>>> {
        let mut synced = self.synced.borrow_mut();
        if self.has_detached.take() {
            Rc::make_mut(&mut synced).retain(|it| it.is_attached());
        }
        synced.clone()
    }

    fn animators(&self) -> Rc<Vec<Gd<KeystageAnimator>>> {
        self.animators.borrow().clone()
    }
}
