//! The objects that scripts hold: sessions and players.
//!
//! An object is an empty table. Its metatable, which scripts cannot reach, holds the native handle and the
//! table of the session's callbacks. Rust keeps no reference to any of them, so the collector can free a
//! session whose callbacks refer to it, and that closes it.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::rc::{Rc, Weak};

use mlua::{AnyUserData, Lua, Table};

use super::Module;
use super::script::Faults;
use crate::error::{Result, error};
use crate::host::Session;
use crate::link::Role;
use crate::name::PlayerId;
use crate::value::Builder;

/// The places in an object's metatable.
const IDENTITY: u8 = 1;
const CALLBACKS: u8 = 2;

/// The field of the callbacks' table that has the players' objects, so that one id gives one object.
const PLAYERS: &str = "players";

/// Tells Lua states apart: the address of a registry.
pub type Realm = *const c_void;

thread_local! {
    static SESSIONS: RefCell<Vec<(Realm, Weak<Handle>)>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Server,
    Client,
    Player,
}

/// What a session's object shares with its players'.
pub struct Handle {
    pub session: Session,
    pub builder: Cell<Option<Builder>>,
    pub faults: RefCell<Faults>,
}

#[derive(Clone)]
struct Identity {
    class: Class,
    handle: Rc<Handle>,
    player: Option<PlayerId>,
}

/// An object, for the length of a call.
pub struct Object {
    pub table: Table,
    pub handle: Rc<Handle>,
    /// `None` for a session, and for its own player.
    pub player: Option<PlayerId>,
    metatable: Table,
}

impl Class {
    const fn name(self) -> &'static str {
        ["server", "client", "player"][self as usize]
    }
}

impl Object {
    /// Makes a session's object.
    pub fn create(lua: &Lua, module: &Module, session: Session, callbacks: &Table) -> Result<Table> {
        let class = if session.role() == Role::Server { Class::Server } else { Class::Client };
        let handle = Rc::new(Handle { session, builder: Cell::new(None), faults: RefCell::default() });
        SESSIONS.with_borrow_mut(|sessions| {
            sessions.retain(|(_, handle)| handle.strong_count() > 0);
            sessions.push((module.realm, Rc::downgrade(&handle)));
        });
        let players = lua.create_table()?;
        players.set_metatable(Some(lua.create_table_from([("__mode", "v")])?))?;
        callbacks.raw_set(PLAYERS, players)?;
        wrap(lua, module, Identity { class, handle, player: None }, callbacks)
    }

    /// Checks the `self` of a call.
    pub fn open(value: mlua::Value, class: Class, method: &str) -> Result<Self> {
        let open = || {
            let mlua::Value::Table(table) = value else { return None };
            let metatable = table.metatable()?;
            let identity = metatable.raw_get::<AnyUserData>(IDENTITY).ok()?;
            let Identity { class: found, handle, player } = identity.borrow::<Identity>().ok()?.clone();
            (found == class).then_some(Self { table, handle, player, metatable })
        };
        let class = class.name();
        open().ok_or_else(|| error!(Misuse, "self must be a {class}: write {class}:{method}(...)"))
    }

    /// `send`, and each hook and list of listeners, by name; each `done` by its request's number.
    pub fn callbacks(&self) -> mlua::Result<Table> {
        self.metatable.raw_get(CALLBACKS)
    }

    /// The object of one of this session's players.
    pub fn player_object(&self, lua: &Lua, module: &Module, player: Option<PlayerId>) -> Result<Table> {
        let (callbacks, player) = (self.callbacks()?, player.filter(|player| !player.is_host()));
        let players: Table = callbacks.raw_get(PLAYERS)?;
        let key = player.as_deref().unwrap_or(PlayerId::HOST);
        if let Some(known) = players.raw_get(key)? {
            return Ok(known);
        }
        let identity = Identity { class: Class::Player, handle: self.handle.clone(), player: player.clone() };
        let object = wrap(lua, module, identity, &callbacks)?;
        players.raw_set(key, &object)?;
        Ok(object)
    }
}

fn wrap(lua: &Lua, module: &Module, identity: Identity, callbacks: &Table) -> Result<Table> {
    let methods = &module.classes[identity.class as usize];
    let metatable = lua.create_table_from([("__index", methods), ("__metatable", methods)])?;
    metatable.raw_set(IDENTITY, lua.create_any_userdata(identity)?)?;
    metatable.raw_set(CALLBACKS, callbacks)?;
    let object = lua.create_table()?;
    object.set_metatable(Some(metatable))?;
    Ok(object)
}

/// Closes the sessions of one Lua state, without touching that state.
#[cfg(not(feature = "lua54"))]
pub fn close_all(realm: Realm) {
    let ours: Vec<_> =
        SESSIONS.with_borrow_mut(|sessions| sessions.extract_if(.., |(own, _)| *own == realm).collect());
    for handle in ours.iter().filter_map(|(_, handle)| handle.upgrade()) {
        handle.session.close(None);
    }
}
