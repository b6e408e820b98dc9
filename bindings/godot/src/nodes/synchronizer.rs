//! The node that keeps its parent's properties the same on every peer.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use godot::prelude::*;
use keystage::{Builder, Code, EntityId, Player, Result, Side, Value};

use super::property::Properties;
use super::{attach_later, find_host};
use crate::host::{Host, Run};
use crate::{records, transport};

/// An unchanged state is set again for this many seconds, which tells the session of a short rest. It knows a longer one
/// without being told.
const REST: f64 = 0.3;

/// Sends its parent's `properties` from the peer that has authority, and sets them on the others.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KeystageSynchronizer {
    /// Each is a property of the parent, or a path from there such as `Arm:rotation`.
    #[export]
    #[var(set)]
    #[init(val = ["position", "rotation"].into_iter().map(GString::from).collect())]
    properties: PackedStringArray,
    /// Whether what is made of floats is blended, a little behind the server's clock.
    #[export]
    #[var(set)]
    #[init(val = true)]
    smoothing: bool,
    /// The parent's entity, or 0 while it has none.
    #[var(get, no_set)]
    entity: PhantomVar<i64>,
    attached: Option<(Rc<Host>, Rc<Synced>)>,
    /// The state that a spawner has made the parent with, until it is ready.
    first_state: Option<Value>,
    /// The state of a parent that left the tree before it had an entity. At a quit it still gets one.
    last_state: Option<Value>,
    base: Base<Node>,
}

/// What the session needs of a synchronizer in each frame.
pub struct Synced {
    node: Gd<Node>,
    parent: InstanceId,
    properties: Properties,
    smoothing: bool,
    is_attached: Cell<bool>,
    /// The registry's version when the next two were looked up.
    version: Cell<u64>,
    entity: Cell<Option<EntityId>>,
    role: Cell<Role>,
    /// The latest state that the properties were read as or set from, and the blend that was set with it.
    latest: RefCell<Option<Value>>,
    blended: RefCell<Option<Value>>,
    must_teleport: Cell<bool>,
    changed_at: Cell<f64>,
    /// While another peer's state rests: how the properties read once they were set from it. If they read otherwise
    /// later, something here has changed them, and they are set again.
    left: Cell<Option<Value>>,
    /// Whether the authority may have been another's since it last sent.
    may_have_lent: Cell<bool>,
    /// Whether its last state could not be sent, which is reported once.
    is_failing: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Follower,
    /// This client spawned the entity, and its request for authority is on its way.
    Asker,
    Holder,
}

#[godot_api]
impl INode for KeystageSynchronizer {
    #[func(gd_self)]
    fn enter_tree(this: Gd<Self>) {
        Self::_attach(this);
    }

    #[func(gd_self)]
    fn ready(mut this: Gd<Self>) {
        let (state, attached) = {
            let mut own = this.bind_mut();
            (own.first_state.take(), own.attached.clone())
        };
        state
            .zip(attached)
            .into_iter()
            .for_each(|(state, (_, synced))| synced.properties.write_global(&state));
    }

    #[func(gd_self)]
    fn exit_tree(mut this: Gd<Self>) {
        let attached = this.bind().attached.clone();
        let state = attached.and_then(|(host, synced)| {
            let run =
                host.started_run().filter(|_| host.nodes.registry.entity_of(synced.parent).is_none())?;
            synced.read(&mut Builder::new(&run.session.limits())).ok()?
        });
        let mut own = this.bind_mut();
        own.last_state = state;
        own.detach();
    }
}

#[godot_api]
impl KeystageSynchronizer {
    /// The parent has an entity, or has another than before.
    #[signal]
    fn bound(entity: i64);

    /// It follows `bound`, and each change after that.
    #[signal]
    fn authority_changed(has_authority: bool);

    /// Whether this peer is the one to move the node. Until there is an entity, that is the server.
    #[func(gd_self)]
    fn has_authority(this: Gd<Self>) -> bool {
        match Self::current(this.clone()).filter(|synced| synced.entity.get().is_some()) {
            Some(synced) => synced.role.get() != Role::Follower,
            None => transport::side(&this.upcast()) == Side::Server,
        }
    }

    /// Has the others jump to the next state that it sends, and not blend into it.
    #[func]
    fn teleport(&self) {
        self.attached.iter().for_each(|(_, synced)| synced.must_teleport.set(true));
    }

    #[func]
    fn get_entity(&self) -> i64 {
        records::id(Self::current(self.to_gd()).and_then(|synced| synced.entity.get()))
    }

    #[func]
    fn set_properties(&mut self, properties: PackedStringArray) {
        self.properties = properties;
        attach_later(self.to_gd().upcast());
    }

    #[func]
    fn set_smoothing(&mut self, smoothing: bool) {
        self.smoothing = smoothing;
        attach_later(self.to_gd().upcast());
    }

    #[func(gd_self)]
    fn _attach(mut this: Gd<Self>) {
        let old = this.bind_mut().detach();
        let node = this.clone().upcast::<Node>();
        let Some((host, parent)) = find_host(node.clone()).zip(node.get_parent()) else { return };
        if of(&parent).is_some_and(|first| first != this) {
            return godot_error!(
                "Keystage: {} has a synchronizer already; put the second under a child",
                parent.get_path()
            );
        }
        let properties = match Self::resolve(&this, &parent) {
            Ok(properties) => properties,
            Err(error) => return host.fail(error.context(node.get_path())),
        };
        let synced = Rc::new(Synced {
            node,
            parent: parent.instance_id(),
            properties,
            smoothing: this.bind().smoothing,
            is_attached: Cell::new(true),
            version: Cell::default(),
            entity: Cell::new(old.as_ref().and_then(|old| old.entity.get())),
            role: Cell::new(old.as_ref().map_or(Role::Follower, |old| old.role.get())),
            latest: old
                .filter(|old| old.role.get() == Role::Holder)
                .map(|old| old.latest.clone())
                .unwrap_or_default(),
            blended: RefCell::default(),
            must_teleport: Cell::default(),
            changed_at: Cell::new(f64::MIN),
            left: Cell::default(),
            may_have_lent: Cell::default(),
            is_failing: Cell::default(),
        });
        Rc::make_mut(&mut host.nodes.synced.borrow_mut()).push(synced.clone());
        host.nodes.registry.add_target(parent);
        this.bind_mut().attached = Some((host, synced));
    }
}

impl KeystageSynchronizer {
    fn resolve(this: &Gd<Self>, parent: &Gd<Node>) -> Result<Properties> {
        let paths = this.bind().properties.clone();
        Properties::resolve(parent, &paths)
    }

    fn detach(&mut self) -> Option<Rc<Synced>> {
        let (host, synced) = self.attached.take()?;
        synced.is_attached.set(false);
        host.nodes.has_detached.set(true);
        host.nodes.registry.remove_target(synced.parent);
        Some(synced)
    }

    /// With its entity and its role as they are now, even if the event that tells of them is still to come.
    fn current(this: Gd<Self>) -> Option<Rc<Synced>> {
        let (host, synced) = this.bind().attached.clone()?;
        host.nodes.registry.claim(&host);
        synced.look_up(&host);
        Some(synced)
    }
}

/// The first synchronizer among a node's children.
fn of(node: &Gd<Node>) -> Option<Gd<KeystageSynchronizer>> {
    node.get_children().iter_shared().find_map(|child| child.try_cast().ok())
}

/// The state that a node is spawned with. If it has none that can be sent, its synchronizer says why.
pub fn first_state(run: &Run, node: &Gd<Node>) -> Option<Value> {
    let synchronizer = of(node)?;
    if let Some(state) = synchronizer.bind().last_state.clone().filter(|_| !synchronizer.is_inside_tree()) {
        return Some(state);
    }
    let properties = KeystageSynchronizer::resolve(&synchronizer, node).ok()?;
    properties.read(&mut Builder::new(&run.session.limits())).ok()?
}

/// Sets a new node's properties, before it enters the tree.
pub fn set_first_state(node: &Gd<Node>, state: &Value) {
    let Some(mut synchronizer) = of(node) else { return };
    synchronizer.bind_mut().first_state = Some(state.clone());
    KeystageSynchronizer::resolve(&synchronizer, node)
        .into_iter()
        .for_each(|properties| properties.write(state, state));
}

pub fn capture_all(host: &Rc<Host>, run: &Run, all: &[Rc<Synced>]) {
    let mut builder = Builder::new(&run.session.limits());
    // No hook is asked about a server's own states, so it is seldom corrected.
    let may_be_corrected = host.nodes.has_script_state.take() || run.session.side() == Side::Client;
    _ = host.act(None, |player, _| {
        for (synced, entity) in in_role(host, all, Role::Holder) {
            if synced.may_have_lent.take() || may_be_corrected {
                _ = synced.take_correction(run, entity);
            }
            match synced.capture(player, entity, run.now(), &mut builder) {
                Ok(()) => synced.is_failing.set(false),
                // An event that has yet to come tells of these.
                Err(error) if matches!(error.code, Code::Denied | Code::NotFound | Code::Closed) => {}
                Err(_) if synced.is_failing.replace(true) => {}
                Err(error) if synced.is_attached() => host.fail(error.context(synced.node.get_path())),
                Err(_) => {}
            }
        }
        Ok(())
    });
}

pub fn show_all(host: &Rc<Host>, run: &Run, all: &[Rc<Synced>]) {
    // It trades places with each synchronizer's last blend, so that none is allocated.
    let mut blended = None;
    let mut builder = Builder::new(&run.session.limits());
    in_role(host, all, Role::Follower)
        .for_each(|(synced, entity)| _ = synced.show(run, entity, &mut blended, &mut builder));
}

fn in_role<'a>(
    host: &'a Host,
    all: &'a [Rc<Synced>],
    role: Role,
) -> impl Iterator<Item = (&'a Synced, EntityId)> {
    all.iter().filter(|synced| synced.is_attached()).filter_map(move |synced| {
        if synced.version.get() != host.nodes.registry.version() {
            synced.look_up(host);
        }
        Some((&**synced, synced.entity.get().filter(|_| synced.role.get() == role)?))
    })
}

impl Synced {
    pub fn is_attached(&self) -> bool {
        self.is_attached.get()
    }

    fn look_up(&self, host: &Host) {
        let registry = &host.nodes.registry;
        self.version.set(registry.version());
        self.may_have_lent.set(true);
        let entity = registry.entity_of(self.parent);
        let found = entity.and_then(|entity| {
            host.read(|reader| {
                let (holder, own) = (reader.entity(entity)?.authority, reader.player(None)?.id);
                Ok((holder.map_or(own.is_host(), |holder| holder == own), reader.state(entity)?.cloned()))
            })
        });
        let (role, state) = match found {
            Some((true, state)) => (Role::Holder, state),
            _ if entity.is_some_and(|entity| registry.has_asked_for(entity)) => (Role::Asker, None),
            _ => (Role::Follower, None),
        };
        let (old_entity, old_role) = (self.entity.replace(entity), self.role.replace(role));
        let is_new = entity != old_entity;
        if is_new || role != old_role {
            // A node that takes over from another peer starts from their last state. One that has moved by itself
            // since it was spawned stays where it is.
            self.latest.replace(state.filter(|_| is_new || old_role == Role::Asker));
            self.blended.take();
        }
        if is_new && entity.is_some() {
            host.signal_from(self.node.clone(), "bound", vec![records::id(entity).to_variant()]);
        }
        if entity.is_some() && (is_new || (role == Role::Follower) != (old_role == Role::Follower)) {
            host.signal_from(
                self.node.clone(),
                "authority_changed",
                vec![(role != Role::Follower).to_variant()],
            );
        }
        // Its script may move it as soon as it hears, so the last state must be in place by then.
        if role == Role::Holder && old_role == Role::Follower && !is_new {
            entity
                .zip(host.started_run())
                .into_iter()
                .for_each(|(entity, run)| _ = self.take_correction(&run, entity));
        }
    }

    /// A state that is not the last one sent is a correction, or a hook's replacement.
    fn take_correction(&self, run: &Run, entity: EntityId) -> Result<()> {
        let news = run.session.read(|reader| {
            let state = reader.state(entity)?;
            Ok((state != self.latest.borrow().as_ref()).then(|| state.cloned()))
        })?;
        if let Some(state) = news {
            self.latest.replace(state.clone());
            state.iter().for_each(|state| self.properties.write(state, state));
        }
        Ok(())
    }

    /// `None` too if a setter has just freed the node.
    fn read(&self, builder: &mut Builder) -> Result<Option<Value>> {
        if self.is_attached() { self.properties.read(builder) } else { Ok(None) }
    }

    fn capture(
        &self,
        player: &mut Player<'_>,
        entity: EntityId,
        now: f64,
        builder: &mut Builder,
    ) -> Result<()> {
        let Some(state) = self.read(builder)? else { return Ok(()) };
        if self.latest.borrow().as_ref() != Some(&state) {
            self.changed_at.set(now);
        }
        if self.must_teleport.take() {
            player.teleport(entity, state.clone())?;
        } else if now - self.changed_at.get() < REST {
            player.set_state(entity, state.clone())?;
        }
        self.latest.replace(Some(state));
        Ok(())
    }

    fn show(
        &self,
        run: &Run,
        entity: EntityId,
        blended: &mut Option<Value>,
        builder: &mut Builder,
    ) -> Result<()> {
        let latest = run.session.read(|reader| {
            match self.smoothing {
                true => reader.sample_state_into(entity, blended)?,
                false => *blended = None,
            }
            Ok(reader.state(entity)?.cloned())
        })?;
        let is_resting = *self.latest.borrow() == latest && *self.blended.borrow() == *blended;
        let mut read_at_rest =
            || (is_resting && latest.is_some()).then(|| self.read(builder).ok()).flatten().flatten();
        let left = self.left.take();
        if left.is_some() && left == read_at_rest() {
            self.left.set(left);
            return Ok(());
        }
        latest.iter().for_each(|latest| self.properties.write(blended.as_ref().unwrap_or(latest), latest));
        self.left.set(read_at_rest());
        self.latest.replace(latest);
        std::mem::swap(&mut *self.blended.borrow_mut(), blended);
        Ok(())
    }
}
