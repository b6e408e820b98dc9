//! The native save file: a scene as bytes, and back. `docs/save-format.md` specifies it.
//!
//! ```text
//! header | index | blocks | index | header
//! ```
//!
//! Each part has a checksum of its own. The index comes first so that a file that is cut short still says
//! what it held, and again at the end so that damage to the start loses only the blocks that it touches.

mod container;
#[cfg(test)]
mod golden;
mod index;
mod info;
mod order;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use self::container::is_native;
#[cfg(any(test, fuzzing))]
pub use self::container::{Container, assemble};
pub use self::info::{EntityInfo, Info, describe};
pub use self::order::FileOrder;
pub use self::read::decode;
pub use self::write::encode;

pub const EXTENSION: &str = ".dat";
