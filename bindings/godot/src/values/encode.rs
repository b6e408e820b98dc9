//! From Godot's values to Keystage's.

use godot::builtin::{AnyArray, AnyDictionary, VariantType};
use godot::meta::inspect::ElementType;
use godot::prelude::*;
use keystage::{Builder, Code, Error, Field, Limits, Result, Value, ensure};

use super::transform::{BasisParts, lift};
use super::{LOCAL, TAG, can_be_opaque, type_name, xyzw};

/// Every integer up to here is a float.
const MAX_EXACT: u64 = 1 << 53;

/// `subject` is what an error calls the value.
pub fn encode(subject: &str, variant: &Variant, limits: &Limits) -> Result<Value> {
    let mut builder = Builder::new(limits);
    Encoder::new(&mut builder).add(subject, variant)?;
    builder.finish()
}

/// Adds Godot's values to a builder.
pub struct Encoder<'a> {
    builder: &'a mut Builder,
    /// After a failure: the keys that lead to the part at fault, innermost first.
    path: Vec<Variant>,
}

impl<'a> Encoder<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        Self { builder, path: Vec::new() }
    }

    pub fn add(mut self, subject: &str, variant: &Variant) -> Result<()> {
        self.value(variant).map_err(|error| {
            let step = |key: &Variant| format!("[{}]", godot::global::var_to_str(key));
            let path: String = self.path.iter().rev().take(8).map(step).collect();
            error.context(format_args!("{subject}{path}"))
        })
    }

    fn value(&mut self, variant: &Variant) -> Result<()> {
        match variant.get_type() {
            VariantType::BOOL => self.builder.boolean(variant.to()),
            VariantType::FLOAT => self.builder.number(variant.to()),
            VariantType::STRING => self.builder.string(variant.to::<String>().as_bytes()),
            VariantType::VECTOR3 => self.builder.vector(variant.to::<Vector3>().to_array()),
            VariantType::QUATERNION => self.builder.quat(xyzw(variant.to())),
            VariantType::INT if variant.to::<i64>().unsigned_abs() <= MAX_EXACT => {
                self.numbers("int", [("value", variant.to::<i64>() as f64)])
            }
            VariantType::VECTOR2 => {
                let Vector2 { x, y } = variant.to();
                self.tagged("Vector2", |it| it.vector("value", Vector3::new(x, y, 0.0)))
            }
            VariantType::VECTOR2I => {
                let Vector2i { x, y } = variant.to();
                self.numbers("Vector2i", [("x", x), ("y", y)])
            }
            VariantType::VECTOR3I => {
                let Vector3i { x, y, z } = variant.to();
                self.numbers("Vector3i", [("x", x), ("y", y), ("z", z)])
            }
            VariantType::VECTOR4 => {
                let Vector4 { x, y, z, w } = variant.to();
                self.numbers("Vector4", [("x", x), ("y", y), ("z", z), ("w", w)])
            }
            VariantType::COLOR => {
                let Color { r, g, b, a } = variant.to();
                self.numbers("Color", [("r", r), ("g", g), ("b", b), ("a", a)])
            }
            VariantType::BASIS => self.tagged("Basis", |it| it.basis(variant.to())),
            VariantType::TRANSFORM2D => self.tagged("Transform2D", |it| it.transform(lift(variant.to()))),
            VariantType::TRANSFORM3D => self.tagged("Transform3D", |it| it.transform(variant.to())),
            VariantType::ARRAY => self.array(&variant.to()),
            VariantType::DICTIONARY => self.dictionary(&variant.to()),
            kind if LOCAL.contains(&kind) => Err(cannot_go(kind)),
            _ => self.opaque(variant),
        }
    }

    fn tagged(&mut self, tag: &str, fields: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.builder.begin_table()?;
        self.builder.field(TAG.into())?;
        self.builder.string(tag.as_bytes())?;
        fields(self)?;
        self.builder.end_table()
    }

    fn numbers<const N: usize>(&mut self, tag: &str, fields: [(&str, impl Into<f64>); N]) -> Result<()> {
        self.tagged(tag, |it| {
            fields.into_iter().try_for_each(|(name, number)| {
                it.builder.field(name.into())?;
                it.builder.number(number.into())
            })
        })
    }

    fn vector(&mut self, name: &str, vector: Vector3) -> Result<()> {
        self.builder.field(name.into())?;
        self.builder.vector(vector.to_array())
    }

    fn basis(&mut self, basis: Basis) -> Result<()> {
        let BasisParts { rotation, scale, remainder: [x, y, z] } = BasisParts::of(basis);
        self.builder.field("rotation".into())?;
        self.builder.quat(rotation)?;
        [("scale", scale), ("x", x), ("y", y), ("z", z)]
            .into_iter()
            .try_for_each(|(name, it)| self.vector(name, it))
    }

    fn transform(&mut self, Transform3D { basis, origin }: Transform3D) -> Result<()> {
        self.vector("position", origin)?;
        self.basis(basis)
    }

    fn array(&mut self, array: &AnyArray) -> Result<()> {
        self.tagged("Array", |it| {
            it.element_type("of", array.element_type())?;
            (0..)
                .zip(array.iter_shared())
                .try_for_each(|(at, item)| it.entry(Field::Int(at), &at.to_variant(), &item))
        })
    }

    fn dictionary(&mut self, dictionary: &AnyDictionary) -> Result<()> {
        let types = [dictionary.key_element_type(), dictionary.value_element_type()];
        if types == [ElementType::Untyped; 2] && dictionary.keys_shared().all(|key| is_field(&key)) {
            self.builder.begin_table()?;
            dictionary.iter_shared().try_for_each(|(key, value)| match key.try_to() {
                Ok(index) => self.entry(Field::Int(index), &key, &value),
                Err(_) => self.entry(key.to_string().as_str().into(), &key, &value),
            })?;
            return self.builder.end_table();
        }
        self.tagged("Dictionary", |it| {
            it.element_type("from", types[0])?;
            it.element_type("of", types[1])?;
            (0..).step_by(2).zip(dictionary.iter_shared()).try_for_each(|(at, (key, value))| {
                it.builder.field(Field::Int(at))?;
                it.key(&key)?;
                it.entry(Field::Int(at + 1), &key, &value)
            })
        })
    }

    /// A key goes as bytes where it can, so that no blend or rounding makes another key of it.
    fn key(&mut self, key: &Variant) -> Result<()> {
        if can_be_opaque(key.get_type()) {
            self.opaque(key)
        } else {
            self.value(key).map_err(|it| it.context("a key"))
        }
    }

    fn opaque(&mut self, variant: &Variant) -> Result<()> {
        self.tagged("Variant", |it| {
            it.builder.field("bytes".into())?;
            it.builder.string(godot::global::var_to_bytes(variant).as_slice())
        })
    }

    fn entry(&mut self, field: Field<'_>, key: &Variant, value: &Variant) -> Result<()> {
        self.builder.field(field)?;
        self.value(value).inspect_err(|_| self.path.push(key.clone()))
    }

    fn element_type(&mut self, name: &str, element: ElementType) -> Result<()> {
        let kind = match element {
            ElementType::Untyped => return Ok(()),
            ElementType::Builtin(kind) => kind,
            _ => VariantType::OBJECT,
        };
        ensure!(!LOCAL.contains(&kind), Misuse, "{}", cannot_go(kind));
        self.builder.field(name.into())?;
        self.builder.string(type_name(kind).to_string().as_bytes())
    }
}

/// Whether a dictionary's key can be a table's field.
fn is_field(key: &Variant) -> bool {
    match key.get_type() {
        VariantType::INT => key.to::<i64>().unsigned_abs() <= MAX_EXACT,
        VariantType::STRING | VariantType::STRING_NAME => key.to_string() != TAG,
        _ => false,
    }
}

fn cannot_go(kind: VariantType) -> Error {
    let name = type_name(kind);
    Error::new(Code::Misuse, format!("a value of type {name} means nothing outside this process"))
}
