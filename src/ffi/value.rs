//! Values: keeping one, reading it part by part, and its numbers as one flat array.

use std::cell::{RefCell, RefMut};
use std::ffi::c_char;
use std::rc::Rc;

use super::enums::ks_kind;
use super::pointer::{Handle, In, Out};
use super::status::{guard, ks_status};
use crate::{Field, Item, Printable, Result, Value, View, ensure, error};

/// Holds one value, or nil. A call that reads a value refills one of these, and a call that takes one shares
/// its content, so neither copies any and a few can serve a whole program.
#[derive(Default)]
pub struct ks_value(RefCell<Option<Value>>);

/// The part that is the whole value.
pub const KS_ROOT: u32 = 0;

/// One part of a value. Parts are numbered in reading order: a table, then its entries under integers
/// ascending, then those under names by their bytes. To visit the entries of `table`:
///
/// ```c
/// for (uint32_t part = table.part + 1; part < table.end; part = entry.end)
///     ks_value_read(value, part, &entry);
/// ```
///
/// `name` and `string` do not end in a NUL, and last until the value is changed or freed.
#[derive(Default)]
#[repr(C)]
pub struct ks_item {
    kind: ks_kind,
    part: u32,
    /// The first part that is not inside this one.
    end: u32,
    boolean: bool,
    number: f64,
    /// The components of a vector, an angle or a quaternion.
    floats: [f32; 4],
    string: In<c_char>,
    string_size: usize,
    /// The name under which it sits in its table, or NULL if that is `index`.
    name: In<c_char>,
    name_size: usize,
    index: i64,
}

impl ks_value {
    pub(super) fn of(value: &Value) -> Rc<Self> {
        Self::holding(Some(value.clone()))
    }

    pub(super) fn holding(value: Option<Value>) -> Rc<Self> {
        Rc::new(Self(RefCell::new(value)))
    }

    pub(super) fn get(&self) -> Option<Value> {
        self.0.borrow().clone()
    }

    pub(super) fn borrow_mut(&self) -> RefMut<'_, Option<Value>> {
        self.0.borrow_mut()
    }

    pub(super) fn set(&self, value: Option<Value>) {
        self.0.replace(value);
    }
}

impl In<ks_value> {
    /// Null counts as nil.
    pub(super) fn optional_value(self) -> Option<Value> {
        self.optional().and_then(ks_value::get)
    }

    pub(super) fn value(self, name: &str) -> Result<Value> {
        self.get(name)?.get().ok_or_else(|| error!(Misuse, "{name} must not be nil"))
    }
}

impl From<View<'_>> for ks_item {
    fn from(view: View<'_>) -> Self {
        let chars = |bytes: &[u8]| (In::to_all(bytemuck::cast_slice(bytes)), bytes.len());
        let (part, end) = (view.index() as u32, view.end() as u32);
        let mut item = Self { kind: view.kind().into(), part, end, ..Self::default() };
        match view.item() {
            Item::Bool(flag) => item.boolean = flag,
            Item::Number(number) => item.number = number,
            Item::Vector(floats) | Item::Angle(floats) => item.floats[..3].copy_from_slice(&floats),
            Item::Quat(floats) => item.floats = floats,
            Item::String(bytes) => (item.string, item.string_size) = chars(bytes),
            Item::Table(_) => {}
        }
        match view.field() {
            Some(Field::Int(index)) => item.index = index,
            Some(Field::Str(name)) => (item.name, item.name_size) = chars(name),
            None => {}
        }
        item
    }
}

pub(super) fn part_of(value: &Value, part: u32) -> Result<View<'_>> {
    value.part(part as usize).ok_or_else(|| error!(Misuse, "the value has no part {part}"))
}

fn entry(value: In<ks_value>, table: u32, field: Field<'_>, out_item: Out<ks_item>) -> Result<()> {
    let (value, out_item) = (value.get("value")?.get(), out_item.place("out_item")?);
    let table = value.as_ref().map(|value| part_of(value, table)).transpose()?;
    let found = table.and_then(|table| table.get(field)).ok_or_else(|| match field {
        Field::Int(index) => error!(NotFound, "the value has nothing at {index}"),
        Field::Str(name) => {
            error!(NotFound, "the value has nothing named {}", Printable(&String::from_utf8_lossy(name)))
        }
    })?;
    out_item.put(found.into());
    Ok(())
}

/// Makes a value that is nil.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_new(out_value: Out<Handle<ks_value>>) -> ks_status {
    guard(|| out_value.place("out_value").map(|out| out.put(Handle::new(ks_value::default()))))
}

/// Frees what `ks_value_new` made. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_free(value: Handle<ks_value>) {
    guard(|| {
        value.release();
        Ok(())
    });
}

/// Makes `into` equal to `value`, or nil if that is NULL. Use it to keep a value that a session lent.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_copy(value: In<ks_value>, into: Handle<ks_value>) -> ks_status {
    guard(|| into.get("into").map(|into| into.set(value.optional_value())))
}

/// Compares content, bit for bit: -0 differs from 0, and NaN equals NaN. NULL counts as nil.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_equal(a: In<ks_value>, b: In<ks_value>, out_equal: Out<bool>) -> ks_status {
    guard(|| out_equal.place("out_equal").map(|out| out.put(a.optional_value() == b.optional_value())))
}

/// Reads one part. The `KS_ROOT` of nil has the kind `KS_KIND_NIL`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_read(value: In<ks_value>, part: u32, out_item: Out<ks_item>) -> ks_status {
    guard(|| {
        let out_item = out_item.place("out_item")?;
        let is_nil = part == KS_ROOT && value.get("value")?.get().is_none();
        out_item.put(if is_nil { ks_item::default() } else { part_of(&value.value("value")?, part)?.into() });
        Ok(())
    })
}

/// Reads the entry of part `table` that has a name, or gives `KS_ERR_NOT_FOUND`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_field(
    value: In<ks_value>,
    table: u32,
    name: In<c_char>,
    out_item: Out<ks_item>,
) -> ks_status {
    guard(|| entry(value, table, Field::Str(name.c_str("name")?.to_bytes()), out_item))
}

/// Reads the entry of part `table` that is under an integer, or gives `KS_ERR_NOT_FOUND`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_index(
    value: In<ks_value>,
    table: u32,
    index: i64,
    out_item: Out<ks_item>,
) -> ks_status {
    guard(|| entry(value, table, Field::Int(index), out_item))
}

/// Copies out every number, component and boolean (as 0 or 1) in reading order. Numbers are rounded to `float`.
///
/// With NULL for `out_floats` it only counts them. Too small a `capacity` is `KS_ERR_LIMIT`. Nil has none.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_get_floats(
    value: In<ks_value>,
    out_floats: Out<f32>,
    capacity: usize,
    out_count: Out<usize>,
) -> ks_status {
    guard(|| {
        let (value, mut out_floats) = (value.get("value")?.0.borrow(), out_floats);
        let count = value.as_ref().map_or(0, Value::float_count);
        if let Some((value, out)) = value.as_ref().zip(out_floats.optional_floats(count.min(capacity))?) {
            ensure!(count <= capacity, Limit, "the value has {count} floats, but capacity is {capacity}");
            value.write_floats(out);
        }
        out_count.offer(count);
        Ok(())
    })
}

/// Replaces all that `ks_value_get_floats` gives, and keeps the value's tables, names and strings. Build a pose
/// once, then refill it this way for each frame.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_set_floats(value: Handle<ks_value>, floats: In<f32>, count: usize) -> ks_status {
    guard(|| {
        let (value, floats) = (value.get("value")?, floats.list(count, "floats")?);
        let mut value = value.0.borrow_mut();
        value.as_mut().ok_or_else(|| error!(Misuse, "value must not be nil"))?.set_floats(floats)
    })
}

/// Where a part's floats begin among those of `ks_value_get_floats`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_float_offset(value: In<ks_value>, part: u32, out_offset: Out<usize>) -> ks_status {
    guard(|| {
        let (value, out_offset) = (value.value("value")?, out_offset.place("out_offset")?);
        out_offset.put(value.float_offset(part_of(&value, part)?.index()));
        Ok(())
    })
}

/// A hash of all but the floats, or 0 for nil. While it stays the same, so do part numbers and offsets.
#[unsafe(no_mangle)]
pub extern "C" fn ks_value_shape(value: In<ks_value>, out_shape: Out<u64>) -> ks_status {
    guard(|| {
        let shape = value.get("value")?.get().map_or(0, |value| value.shape_hash() as u64);
        out_shape.place("out_shape").map(|out| out.put(shape))
    })
}
