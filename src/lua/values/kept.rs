//! Keeps a Lua table equal to a changing set of values, much faster than a refill can.
//!
//! A refill trusts nothing in the old table, so it looks up every field. Here the module made every table and vector
//! itself, and holds on to them. While a value keeps its shape, only its numbers are written, straight to their places.

use std::ffi::c_int;
use std::mem::{replace, swap};
use std::num::NonZeroU16;
use std::ptr::NonNull;

use bytemuck::cast_slice;
use mlua::{MultiValue, ffi};

use super::{GameHeader, SUBJECT, Stack, Values};
use crate::{Field, Item, Kind, Name, Result, Value, View};

/// The places in the owner's metatable of two tables, both by name: the one that scripts read, and one with a list of
/// each value's tables and tuples, by their [`View::index`]. The lists keep those alive whatever a script does.
pub const KEPT_TABLES: [u8; 2] = [3, 4];

/// Where a walk puts those two, the list of the value that it is at, and the table that it last wrote to.
const SHOWN: c_int = SUBJECT + 2;
const LISTS: c_int = SUBJECT + 3;
const LIST: c_int = SUBJECT + 4;
const PARENT: c_int = SUBJECT + 5;

/// What is known of the values in one such table.
#[derive(Default)]
pub struct Kept {
    /// Ascending by name.
    entries: Vec<Entry>,
}

struct Entry {
    name: Name,
    /// What the table holds.
    shown: Option<Value>,
    /// What it is about to hold.
    wanted: Option<Value>,
    /// Whether that is to have only the leaves that differ from `shown`.
    is_sparse: bool,
    /// Whether some leaves may be missing from their tables.
    has_gaps: bool,
    leaves: Vec<Leaf>,
    /// The floats of `shown`, and room for those of `wanted`.
    floats: [Vec<f32>; 2],
}

/// A part of a value that can change while its shape stays the same.
struct Leaf {
    kind: Kind,
    /// Whether it is in its table.
    is_present: bool,
    /// Its field, if that is a place in a list, which Lua can write to with no lookup.
    place: Option<NonZeroU16>,
    /// Its [`View::index`], and that of its table.
    index: u32,
    parent: u32,
    /// Where its floats begin.
    float: u32,
    /// The game's vectors and angles are written through this, with no call to Lua.
    header: Option<NonNull<GameHeader>>,
}

impl Kept {
    /// Sets a value for the next [`Values::show`], which removes those that were not set. A sparse one leaves out the
    /// leaves that are as they were.
    pub fn set(&mut self, name: &Name, value: Value, is_sparse: bool) {
        let place = self.entries.binary_search_by(|entry| (*entry.name).cmp(name)).unwrap_or_else(|place| {
            let (shown, wanted, has_gaps, leaves, floats) = Default::default();
            let entry = Entry { name: name.clone(), shown, wanted, is_sparse, has_gaps, leaves, floats };
            self.entries.insert(place, entry);
            place
        });
        (self.entries[place].wanted, self.entries[place].is_sparse) = (Some(value), is_sparse);
    }
}

impl Leaf {
    /// Copies it to the game's memory if it lives there and has changed, and says whether it has.
    ///
    /// # Safety
    /// Its userdata is alive.
    #[inline(always)]
    unsafe fn update(&self, values: [&Value; 2], [old, new]: &[Vec<f32>; 2]) -> bool {
        let at = self.float as usize;
        let differs = |count| {
            let [old, new] = [old, new].map(|floats| cast_slice::<_, u8>(&floats[at..at + count]));
            old != new
        };
        if let Some(header) = self.header {
            let has_changed = differs(3);
            // SAFETY: Lua does not move a userdata, and the header was checked when the leaf was made.
            unsafe {
                if has_changed && let Some(payload) = header.as_ref().payload {
                    payload.write_unaligned([new[at], new[at + 1], new[at + 2]]);
                }
            }
            return has_changed;
        }
        match self.kind {
            Kind::Vector | Kind::Angle => differs(3),
            Kind::Quat => differs(4),
            Kind::Bool => differs(1),
            // A number has more bits than its float.
            Kind::Number => {
                let bits = |value: &Value| value.part(self.index as usize)?.as_number().map(f64::to_bits);
                differs(1) || bits(values[0]) != bits(values[1])
            }
            _ => false,
        }
    }
}

impl Values {
    /// Brings the table up to date, and gives it. `owner` must be the same object each time, with [`KEPT_TABLES`].
    pub fn show(&self, kept: &mut Kept, owner: &mlua::Value) -> Result<MultiValue> {
        let shown = self.protect(owner, |stack| {
            // SAFETY: the call is protected, and the owner is on top. Its metatable has the two tables.
            unsafe {
                ffi::lua_getmetatable(stack.state, SUBJECT);
                for place in KEPT_TABLES {
                    ffi::lua_rawgeti(stack.state, SUBJECT + 1, place.into());
                }
                kept.entries.iter_mut().for_each(|entry| stack.show(entry));
                ffi::lua_settop(stack.state, SHOWN);
            }
            1
        });
        // After an error nothing is known of the table, so the next call makes or removes every value.
        kept.entries.retain_mut(|entry| {
            entry.shown = entry.wanted.take().filter(|_| shown.is_ok());
            entry.shown.is_some() || shown.is_err()
        });
        shown
    }
}

/// # Safety
/// The call is protected, with the two tables in their places. The entry describes what they hold.
impl Stack<'_> {
    unsafe fn show(self, entry: &mut Entry) {
        // SAFETY: each arm leaves the stack as it was, and works within the room that `fit` makes.
        unsafe {
            match (&entry.shown, &entry.wanted) {
                (Some(shown), Some(wanted)) if shown == wanted && !entry.is_sparse && !entry.has_gaps => {}
                (Some(shown), Some(wanted))
                    if shown.shape_hash() == wanted.shape_hash() && is_object(wanted.view()) =>
                {
                    self.rewrite(entry);
                }
                _ => self.replace(entry),
            }
        }
    }

    /// Writes a value over one of the same shape.
    unsafe fn rewrite(self, entry: &mut Entry) {
        let Entry { name, shown: Some(shown), wanted: Some(wanted), is_sparse, has_gaps, leaves, floats } =
            entry
        else {
            return;
        };
        let mut parent = None;
        // SAFETY: the entry's list keeps each userdata alive, and has every table and tuple that a leaf names.
        unsafe {
            self.guard(|| wanted.write_floats(&mut floats[1]));
            self.fit(wanted);
            self.push_bytes(name.as_bytes());
            ffi::lua_rawget(self.state, LISTS);
            for leaf in leaves {
                let has_changed = self.guard(|| leaf.update([shown, wanted], floats));
                let is_present = has_changed || !*is_sparse;
                let was_present = replace(&mut leaf.is_present, is_present);
                if is_present != was_present || (has_changed && leaf.header.is_none()) {
                    self.write_leaf(leaf, wanted, &mut parent);
                }
            }
            ffi::lua_settop(self.state, LISTS);
        }
        let [old, new] = floats;
        swap(old, new);
        *has_gaps = *is_sparse;
    }

    /// Puts a leaf in its table, or takes it out. `parent` is the index of the table that is at [`PARENT`].
    #[inline]
    unsafe fn write_leaf(self, leaf: &Leaf, value: &Value, parent: &mut Option<u32>) {
        let Some(part) = value.part(leaf.index as usize) else { return };
        // SAFETY: the entry's list is in its place. A field and a value go above the table, and then into it.
        unsafe {
            if parent.replace(leaf.parent) != Some(leaf.parent) {
                ffi::lua_settop(self.state, LIST);
                ffi::lua_rawgeti(self.state, LIST, leaf.parent as _);
            }
            if let (Some(place), true, Some(number)) =
                (leaf.place, leaf.is_present, self.guard(|| part.as_number()))
            {
                self.push_number(number);
                return ffi::lua_rawseti(self.state, PARENT, place.get().into());
            }
            let Some(field) = self.guard(|| part.field()) else {
                // The whole value is one tuple, which stands as its own parent.
                self.refill(part);
                return;
            };
            self.push_field(field);
            if !leaf.is_present {
                ffi::lua_pushnil(self.state);
            } else if is_object(part) {
                ffi::lua_rawgeti(self.state, LIST, leaf.index as _);
                self.refill(part);
            } else {
                self.push(part);
            }
            ffi::lua_rawset(self.state, PARENT);
        }
    }

    /// Makes the wanted value afresh, or removes the entry if there is none.
    unsafe fn replace(self, entry: &mut Entry) {
        let Entry { name, wanted, has_gaps, leaves, floats, .. } = entry;
        *has_gaps = false;
        leaves.clear();
        // SAFETY: each arm pushes a list and a value, either of which may be nil. Both are then stored by name.
        unsafe {
            match wanted.as_ref().map(|value| (value, self.fit(value))) {
                Some((value, view)) if is_object(view) => {
                    let mut count = 0;
                    ffi::lua_createtable(self.state, 0, 0);
                    self.push(view);
                    self.list_parts(view, 0, leaves, &mut count);
                    self.guard(|| {
                        floats.iter_mut().for_each(|floats| floats.resize(count as usize, 0.0));
                        value.write_floats(&mut floats[0]);
                    });
                }
                Some((_, view)) => {
                    ffi::lua_pushnil(self.state);
                    self.push(view);
                }
                None => ffi::lua_settop(self.state, LIST + 1),
            }
            for table in [SHOWN, LISTS] {
                self.push_bytes(name.as_bytes());
                ffi::lua_insert(self.state, -2);
                ffi::lua_rawset(self.state, table);
            }
        }
    }

    /// Fills in the list and the leaves for a view, and counts its floats. Its Lua value, which no script has seen
    /// yet, is on top.
    unsafe fn list_parts(self, view: View<'_>, parent: u32, leaves: &mut Vec<Leaf>, floats: &mut u32) {
        let (kind, index) = (view.kind(), view.index() as u32);
        // SAFETY: the value on top is of the view's kind, and each child is popped again.
        unsafe {
            if is_object(view) {
                ffi::lua_pushvalue(self.state, -1);
                ffi::lua_rawseti(self.state, LIST, index as _);
            }
            let count = match self.guard(|| view.item()) {
                Item::Table(entries) => {
                    return self.each(entries).for_each(|(field, child)| {
                        self.push_field(field);
                        ffi::lua_rawget(self.state, -2);
                        self.list_parts(child, index, leaves, floats);
                        ffi::lua_pop(self.state, 1);
                    });
                }
                Item::String(_) => return,
                Item::Bool(_) | Item::Number(_) => 1,
                Item::Vector(_) | Item::Angle(_) => 3,
                Item::Quat(_) => 4,
            };
            let place = match self.guard(|| view.field()) {
                Some(Field::Int(place)) => u16::try_from(place).ok().and_then(NonZeroU16::new),
                _ => None,
            };
            leaves.push(Leaf {
                kind,
                is_present: true,
                place,
                index,
                parent,
                float: *floats,
                header: self.direct_header(),
            });
            *floats += count;
        }
    }

    /// The header of the value on top, if that is one of the game's vectors or angles and their layout is known.
    unsafe fn direct_header(self) -> Option<NonNull<GameHeader>> {
        let game = self.values.game.as_ref().filter(|game| game.direct)?;
        // SAFETY: there is a value on top, and room for one more.
        unsafe {
            self.game_payload(self.tuple_among(&game.metatables)?)?;
            NonNull::new(ffi::lua_touserdata(self.state, -1).cast())
        }
    }
}

/// Whether Lua holds it as a table or a userdata, which can be changed in place.
fn is_object(view: View<'_>) -> bool {
    !matches!(view.kind(), Kind::Bool | Kind::Number | Kind::String)
}
