//! Reads the arguments of a call.

use std::fmt;

use crate::error::{Code, Error};
use crate::name::Printable;
use crate::value::Field;

impl From<mlua::Error> for Error {
    fn from(error: mlua::Error) -> Self {
        match error {
            mlua::Error::MemoryError(_) => Self::new(Code::Limit, "Lua has run out of memory"),
            error => Self::new(Code::Misuse, error.to_string().lines().next().unwrap_or_default()),
        }
    }
}

/// One step of a path into a table, as a script would write it.
pub struct Step<'a>(pub Field<'a>);

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        match self.0 {
            Field::Int(index) => write!(f, "[{index}]"),
            Field::Str(name) => {
                let text = String::from_utf8_lossy(&name[..name.len().min(SHOWN)]);
                let is_word = text.starts_with(|c: char| !c.is_ascii_digit())
                    && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                if is_word { write!(f, ".{text}") } else { write!(f, "[\"{}\"]", Printable(&text)) }
            }
        }
    }
}

/// A Lua number, however mlua holds it.
pub fn number(value: &mlua::Value) -> Option<f64> {
    match *value {
        mlua::Value::Integer(integer) => Some(integer as f64),
        mlua::Value::Number(number) => Some(number),
        _ => None,
    }
}
