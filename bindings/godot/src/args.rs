//! Reads the arguments of a call, and the dictionaries of options among them.

use std::fmt;

use godot::builtin::{AnyArray, AnyDictionary, VariantType};
use godot::meta::GodotImmutable;
use godot::meta::conv::ByValue;
use godot::meta::shape::GodotShape;
use godot::prelude::*;
use keystage::{EntityId, Error, Frame, Name, PlayerId, Printable, Result, ensure, error};

use crate::values::type_name;

/// A dictionary as an argument that may be left out. The `godot` crate gives no default to one of its own.
#[derive(Clone, Debug)]
pub struct Dict(pub AnyDictionary);

impl Dict {
    pub fn empty() -> Self {
        Self(VarDictionary::new().upcast_any_dictionary().into_read_only())
    }

    /// `name` is what an error calls it.
    pub fn read<T: FromArg>(&self, name: &str) -> Result<T> {
        read(name, &self.0)
    }
}

impl GodotConvert for Dict {
    type Via = AnyDictionary;

    fn godot_shape() -> GodotShape {
        AnyDictionary::godot_shape()
    }
}

impl ToGodot for Dict {
    type Pass = ByValue;

    fn to_godot(&self) -> AnyDictionary {
        self.0.clone()
    }
}

impl FromGodot for Dict {
    fn try_from_godot(dictionary: AnyDictionary) -> Result<Self, ConvertError> {
        Ok(Self(dictionary))
    }
}

// SAFETY: The only default is `Dict::empty`, which is read-only and holds nothing.
unsafe impl GodotImmutable for Dict {}

/// Reads an argument. `name` is what an error calls it.
pub fn read<T: FromArg>(name: &str, value: &impl ToGodot) -> Result<T> {
    Arg { name: name.into(), value: value.to_variant() }.get()
}

/// An id that no entity can have is one that is not found.
pub fn id(entity: i64) -> EntityId {
    EntityId(entity.max(0).cast_unsigned())
}

/// `None` for an empty string, which stands for nobody.
pub fn unless_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// An argument, an option or an item of a list, with the name that an error gives it.
pub struct Arg {
    name: String,
    pub value: Variant,
}

/// A dictionary whose keys are all known.
pub struct Fields(AnyDictionary);

pub trait FromArg: Sized {
    fn from_arg(arg: &Arg) -> Result<Self>;
}

impl Arg {
    pub fn get<T: FromArg>(&self) -> Result<T> {
        T::from_arg(self)
    }

    pub fn is(&self, kind: VariantType) -> bool {
        self.value.get_type() == kind
    }

    pub fn exactly<T: FromGodot>(&self, wanted: &str) -> Result<T> {
        self.value.try_to().map_err(|_| self.must_be(wanted))
    }

    pub fn must_be(&self, wanted: &str) -> Error {
        error!(Misuse, "{self} must be {wanted}, got {}", type_name(self.value.get_type()))
    }

    /// `parse` fails with a message that lacks a subject, such as "must not be empty".
    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        parse(&self.get::<String>()?).map_err(|error| Error::new(error.code, format!("{self} {error}")))
    }

    /// Refuses a dictionary that has any key but the `known`. Null is an empty one.
    pub fn fields(&self, known: &[&str]) -> Result<Fields> {
        let dictionary = if self.value.is_nil() { Dict::empty().0 } else { self.exactly("a Dictionary")? };
        for key in dictionary.keys_shared().map(|key| key.to_string()) {
            let (is_known, key) = (known.contains(&key.as_str()), Printable(&key));
            ensure!(is_known, Misuse, "unknown option \"{key}\"; {self} takes {}", known.join(", "));
        }
        Ok(Fields(dictionary))
    }

    /// Reads a dictionary from names to anything.
    pub fn entries<T: FromArg>(&self) -> Result<Vec<(Name, T)>> {
        let entry = |(key, value)| {
            let name: Name = Self { name: format!("a key of {self}"), value: key }.get()?;
            let value = Self { name: format!("{self}[\"{name}\"]"), value }.get()?;
            Ok((name, value))
        };
        self.exactly::<AnyDictionary>("a Dictionary")?.iter_shared().map(entry).collect()
    }

    /// One item, or a list of them.
    pub fn one_or_more<T: FromArg>(&self) -> Result<Vec<T>> {
        if self.items().is_some() { self.get() } else { Ok(vec![self.get()?]) }
    }

    /// Those of an array, packed or not.
    fn items(&self) -> Option<AnyArray> {
        let is_list = self.value.get_type().ord() >= VariantType::ARRAY.ord();
        is_list.then(|| godot::global::type_convert(&self.value, VariantType::ARRAY.ord().into()).to())
    }

    fn integer<T: TryFrom<i64>>(&self) -> Result<T> {
        let integer: i64 = self.exactly("an int")?;
        integer.try_into().map_err(|_| error!(Misuse, "{self} is out of range: {integer}"))
    }
}

impl fmt::Display for Arg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Fields {
    pub fn arg(&self, name: &str) -> Arg {
        Arg { name: name.into(), value: self.0.get(&name.to_variant()).unwrap_or_default() }
    }

    /// `None` if it is left out.
    pub fn get<T: FromArg>(&self, name: &str) -> Result<Option<T>> {
        self.arg(name).get()
    }

    pub fn or_default<T: FromArg + Default>(&self, name: &str) -> Result<T> {
        self.get(name).map(Option::unwrap_or_default)
    }
}

impl<T: FromArg> FromArg for Option<T> {
    fn from_arg(arg: &Arg) -> Result<Self> {
        (!arg.value.is_nil()).then(|| arg.get()).transpose()
    }
}

impl<T: FromArg> FromArg for Vec<T> {
    fn from_arg(arg: &Arg) -> Result<Self> {
        let items = arg.items().ok_or_else(|| arg.must_be("an Array"))?;
        items
            .iter_shared()
            .enumerate()
            .map(|(at, value)| Arg { name: format!("{arg}[{at}]"), value }.get())
            .collect()
    }
}

/// Implements [`FromArg`] from the body of its function.
macro_rules! from_arg {
    ($($type:ty = |$arg:ident| $body:expr;)*) => {
        $(impl $crate::args::FromArg for $type {
            fn from_arg($arg: &$crate::args::Arg) -> keystage::Result<Self> {
                $body
            }
        })*
    };
}

pub(crate) use from_arg;

from_arg! {
    Arg = |arg| Ok(Self { name: arg.name.clone(), value: arg.value.clone() });
    bool = |arg| arg.exactly("a bool");
    Vector3 = |arg| arg.exactly("a Vector3");
    Quaternion = |arg| arg.exactly("a Quaternion");
    Frame = |arg| arg.integer();
    u32 = |arg| arg.integer();
    u64 = |arg| arg.integer();
    usize = |arg| arg.integer();
    EntityId = |arg| arg.integer().map(Self);
    Name = |arg| arg.parse(Self::new);
    PlayerId = |arg| arg.parse(Self::new);
    f64 = |arg| arg.value.try_to::<i64>().map(|whole| whole as Self).or_else(|_| arg.exactly("a number"));
    String = |arg| if arg.is(VariantType::STRING_NAME) { Ok(arg.value.to_string()) } else { arg.exactly("a String") };
}
