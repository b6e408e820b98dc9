//! From a [`View`] into Lua, reusing whatever fits of an old value so that a refill makes no garbage.

use std::ffi::c_int;
use std::iter;

use mlua::{MultiValue, Table, ffi};

use super::{Out, SUBJECT, Stack, Tuple, Values, constant};
use crate::{Field, Item, Name, Result, Value, View};

/// What a table holds. It owns nothing.
pub(super) trait Entries<'v>: Iterator<Item = (Field<'v>, View<'v>)> + Clone {}

impl<'v, T: Iterator<Item = (Field<'v>, View<'v>)> + Clone> Entries<'v> for T {}

impl Values {
    /// Makes Lua objects. If the first is a value, the tables and vectors of `into` are refilled wherever
    /// the kinds agree. If any is [`Out::Made`], `into` must be the list that holds it.
    pub fn write(&self, results: &[Out], into: &mlua::Value) -> Result<MultiValue> {
        self.protect(into, |stack| {
            // SAFETY: the call is protected, and `into` is on top until the first result has had its turn.
            unsafe {
                let is_refilled = match results {
                    [Out::Value(first), ..] => stack.refill(stack.fit(first)),
                    [Out::Values(first), ..] => stack.refill_table(stack.fit_all(first)),
                    _ => false,
                };
                results[is_refilled.into()..].iter().for_each(|result| stack.push_out(result));
            }
            results.len()
        })
    }

    /// The arguments of `send`, with no garbage but the strings.
    pub fn write_message(&self, peer: Option<&str>, bytes: &[u8], reliable: bool) -> Result<MultiValue> {
        self.protect(&mlua::Nil, |stack| {
            // SAFETY: the call is protected, and Lua leaves a C function room for three values.
            unsafe {
                peer.iter().for_each(|peer| stack.push_bytes(peer.as_bytes()));
                stack.push_bytes(bytes);
                ffi::lua_pushboolean(stack.state, reliable.into());
            }
            2 + usize::from(peer.is_some())
        })
    }

    /// Adds entries to a table.
    pub fn extend(&self, table: Table, entries: &[(Out, Out)]) -> Result<()> {
        self.protect(&mlua::Value::Table(table), |stack| {
            // SAFETY: the call is protected, and the table is on top.
            unsafe { stack.set_entries(entries) };
            0
        })
    }
}

/// # Safety
/// The call is protected.
impl Stack<'_> {
    /// Makes room for every level of a value.
    pub(super) unsafe fn fit<'v>(self, value: &'v Value) -> View<'v> {
        // SAFETY: the call is protected.
        unsafe { self.make_room(3 * value.depth() as c_int + 10) };
        value.view()
    }

    unsafe fn fit_all<'v>(self, values: &'v [(Name, Value)]) -> impl Entries<'v> {
        let depth = values.iter().map(|(_, value)| value.depth()).max().unwrap_or(0);
        // SAFETY: the call is protected.
        unsafe { self.make_room(3 * (depth as c_int + 1) + 10) };
        values.iter().map(|(name, value)| (Field::from(&**name), value.view()))
    }

    unsafe fn make_room(self, slots: c_int) {
        // SAFETY: the call is protected, and no frame of a walk owns anything, so this may raise an error.
        unsafe { ffi::luaL_checkstack(self.state, slots, c"no room to make a value".as_ptr()) };
    }

    unsafe fn push_out(self, out: &Out) {
        let size = |length: usize| length.try_into().unwrap_or(0);
        // SAFETY: there is room for a table and a key, and each key and value go into the table below them.
        unsafe {
            self.make_room(2);
            match out {
                Out::Nil => ffi::lua_pushnil(self.state),
                Out::Bool(flag) => ffi::lua_pushboolean(self.state, (*flag).into()),
                Out::Integer(integer) => self.push_field(Field::Int(*integer)),
                Out::Number(number) => self.push_number(*number),
                Out::Word(word) => self.push_bytes(word.as_bytes()),
                Out::Name(name) => self.push_bytes(name.as_bytes()),
                Out::Bytes(bytes) => self.push_bytes(bytes),
                Out::Value(value) => self.push(self.fit(value)),
                Out::Values(values) => self.push_table(self.fit_all(values)),
                Out::List(items) => {
                    ffi::lua_createtable(self.state, size(items.len()), 0);
                    for (item, place) in items.iter().zip(1..) {
                        self.push_out(item);
                        ffi::lua_rawseti(self.state, -2, place);
                    }
                }
                Out::Table(entries) => {
                    ffi::lua_createtable(self.state, 0, size(entries.len()));
                    self.set_entries(entries);
                }
                Out::Made(place) => {
                    self.push_field(Field::Int((*place).into()));
                    ffi::lua_gettable(self.state, SUBJECT);
                }
            }
        }
    }

    /// A table must be on top.
    unsafe fn set_entries(self, entries: &[(Out, Out)]) {
        for (key, value) in entries.iter().filter(|(_, value)| !matches!(value, Out::Nil)) {
            // SAFETY: each push makes its own room, and the key and the value go into the table below them.
            unsafe {
                self.push_out(key);
                self.push_out(value);
                ffi::lua_rawset(self.state, -3);
            }
        }
    }
}

/// # Safety
/// The stack has room for three values at each level of the view, and a few more.
impl Stack<'_> {
    pub(super) unsafe fn push(self, view: View<'_>) {
        // SAFETY: each arm leaves one value, and works within the room for this level of the view.
        unsafe {
            match self.guard(|| view.item()) {
                Item::Bool(flag) => ffi::lua_pushboolean(self.state, flag.into()),
                Item::Number(number) => self.push_number(number),
                Item::String(bytes) => self.push_bytes(bytes),
                Item::Vector(floats) => self.push_tuple(Tuple::Vector, &floats),
                Item::Angle(floats) => self.push_tuple(Tuple::Angle, &floats),
                Item::Quat(floats) => self.push_tuple(Tuple::Quat, &floats),
                Item::Table(entries) => self.push_table(entries),
            }
        }
    }

    /// Makes the object on top equal to the view, if it is of that kind.
    pub(super) unsafe fn refill(self, view: View<'_>) -> bool {
        // SAFETY: there is a value on top.
        unsafe {
            match self.guard(|| view.item()) {
                Item::Vector(floats) => self.refill_tuple(Tuple::Vector, &floats),
                Item::Angle(floats) => self.refill_tuple(Tuple::Angle, &floats),
                Item::Quat(floats) => self.refill_tuple(Tuple::Quat, &floats),
                Item::Table(entries) => self.refill_table(entries),
                _ => false,
            }
        }
    }

    #[inline]
    pub(super) unsafe fn each<'v>(
        self,
        mut entries: impl Entries<'v>,
    ) -> impl Iterator<Item = (Field<'v>, View<'v>)> {
        // SAFETY: entries are borrowed, so the loops over them own nothing.
        iter::from_fn(move || unsafe { self.guard(|| entries.next()) })
    }

    unsafe fn push_table<'v>(self, entries: impl Entries<'v>) {
        let (mut listed, mut others) = (0, 0);
        // SAFETY: each key and value go into the table below them.
        unsafe {
            for (field, _) in self.each(entries.clone()) {
                *if field == Field::Int(i64::from(listed) + 1) { &mut listed } else { &mut others } += 1;
            }
            ffi::lua_createtable(self.state, listed, others);
            for (field, child) in self.each(entries) {
                self.push_field(field);
                self.push(child);
                ffi::lua_rawset(self.state, -3);
            }
        }
    }

    unsafe fn refill_table<'v>(self, entries: impl Entries<'v>) -> bool {
        let mut wanted = 0;
        // SAFETY: there is a value on top. If it is an ordinary table, it is on top between entries.
        unsafe {
            if ffi::lua_type(self.state, -1) != ffi::LUA_TTABLE
                || self.tuple_among(&self.values.plain).is_some()
            {
                return false;
            }
            for (field, child) in self.each(entries.clone()) {
                wanted += 1;
                self.push_field(field);
                ffi::lua_pushvalue(self.state, -1);
                ffi::lua_rawget(self.state, -3);
                if self.refill(child) {
                    ffi::lua_pop(self.state, 2);
                } else {
                    ffi::lua_pop(self.state, 1);
                    self.push(child);
                    ffi::lua_rawset(self.state, -3);
                }
            }
            if self.count_entries() > wanted {
                self.remove_stale(entries);
            }
        }
        true
    }

    unsafe fn count_entries(self) -> usize {
        let mut count = 0;
        // SAFETY: a table is on top.
        unsafe {
            ffi::lua_pushnil(self.state);
            while ffi::lua_next(self.state, -2) != 0 {
                ffi::lua_pop(self.state, 1);
                count += 1;
            }
        }
        count
    }

    #[cold]
    unsafe fn remove_stale<'v>(self, entries: impl Entries<'v>) {
        // SAFETY: a table is on top. Clearing a field that exists is allowed in a traversal and allocates
        // nothing, so no error can pass `sorted` by.
        unsafe {
            let mut sorted: Vec<_> = self.guard(|| entries.map(|(field, _)| field).collect());
            sorted.sort_unstable();
            ffi::lua_pushnil(self.state);
            while ffi::lua_next(self.state, -2) != 0 {
                ffi::lua_pop(self.state, 1);
                if self.field_at(-1).is_none_or(|field| sorted.binary_search(&field).is_err()) {
                    ffi::lua_pushvalue(self.state, -1);
                    ffi::lua_pushnil(self.state);
                    ffi::lua_rawset(self.state, -4);
                }
            }
        }
    }

    unsafe fn push_tuple(self, tuple: Tuple, floats: &[f32]) {
        // SAFETY: the game's constructors are among the constants wherever `game` is set.
        unsafe {
            if self.values.game.is_some() && tuple != Tuple::Quat {
                self.push_constant(constant::GAME_NEW + tuple as c_int);
                self.push_floats(floats);
                ffi::lua_call(self.state, 3, 1);
            } else {
                ffi::lua_createtable(self.state, 0, floats.len() as c_int);
                self.set_components(tuple, floats);
                self.push_constant(constant::PLAIN + tuple as c_int);
                ffi::lua_setmetatable(self.state, -2);
            }
        }
    }

    #[inline]
    unsafe fn refill_tuple(self, tuple: Tuple, floats: &[f32]) -> bool {
        // SAFETY: each arm writes to the type that it matched. The game has no type with four floats.
        unsafe {
            match (ffi::lua_type(self.state, -1), &self.values.game) {
                (ffi::LUA_TTABLE, _) if self.tuple_among(&self.values.plain) == Some(tuple) => {
                    self.set_components(tuple, floats);
                }
                (ffi::LUA_TUSERDATA, Some(game)) if self.tuple_among(&game.metatables) == Some(tuple) => {
                    if game.direct {
                        let Some(payload) = self.game_payload(tuple) else { return false };
                        payload.write_unaligned([floats[0], floats[1], floats[2]]);
                    } else {
                        self.push_constant(constant::GAME_SET_UNPACKED + tuple as c_int);
                        ffi::lua_pushvalue(self.state, -2);
                        self.push_floats(floats);
                        ffi::lua_call(self.state, 4, 0);
                    }
                }
                _ => return false,
            }
        }
        true
    }

    #[inline]
    unsafe fn set_components(self, tuple: Tuple, floats: &[f32]) {
        for (&name, &float) in tuple.fields().iter().zip(floats) {
            // SAFETY: a table is on top.
            unsafe {
                self.push_constant(name);
                ffi::lua_pushnumber(self.state, float.into());
                ffi::lua_rawset(self.state, -3);
            }
        }
    }

    unsafe fn push_floats(self, floats: &[f32]) {
        for &float in floats {
            // SAFETY: there is room.
            unsafe { ffi::lua_pushnumber(self.state, float.into()) };
        }
    }

    /// In Lua 5.4 a whole number comes back as an integer, unless it is -0 or past a float's precision.
    #[inline]
    pub(super) unsafe fn push_number(self, number: f64) {
        // SAFETY: there is room.
        unsafe {
            #[cfg(feature = "lua54")]
            if let Some(integer) = super::whole(number)
                && integer.unsigned_abs() <= 1 << 53
                && number.to_bits() != (-0.0_f64).to_bits()
            {
                return ffi::lua_pushinteger(self.state, integer);
            }
            ffi::lua_pushnumber(self.state, number);
        }
    }

    #[inline]
    pub(super) unsafe fn push_field(self, field: Field<'_>) {
        // SAFETY: there is room.
        unsafe {
            match field {
                #[cfg(feature = "lua54")]
                Field::Int(index) => ffi::lua_pushinteger(self.state, index),
                #[cfg(not(feature = "lua54"))]
                Field::Int(index) => ffi::lua_pushnumber(self.state, index as f64),
                Field::Str(name) => self.push_bytes(name),
            }
        }
    }

    #[inline]
    pub(super) unsafe fn push_bytes(self, bytes: &[u8]) {
        // SAFETY: there is room, and Lua copies the bytes.
        unsafe {
            #[cfg(not(feature = "lua54"))]
            ffi::lua_pushlstring_(self.state, bytes.as_ptr().cast(), bytes.len());
            #[cfg(feature = "lua54")]
            ffi::lua_pushlstring(self.state, bytes.as_ptr().cast(), bytes.len());
        }
    }
}
