//! Keystage as a GDExtension for Godot 4. `docs/godot.md` is its manual.
//!
//! | Module | Job |
//! |---|---|
//! | `values` | Godot's values to Keystage's, and back |
//! | `args`, `options`, `records` | Dictionaries that scripts pass, and those that they are given |
//! | `transport` | Carries messages as RPCs, and knows which peer is which player |
//! | `clock`, `hooks` | The time of a frame, and scripts' answers to a server's questions |
//! | `host` | Starts, ticks and closes a session, and turns its events into signals |
//! | `session`, `player`, `request` | The classes that translate the public API |
//! | `nodes` | The spawner, the synchronizer and the animator, and which node is which entity |
//!
//! Any call into Godot may run a script, and that script may call back or free a node. So nothing stays borrowed across
//! such a call: state is in cells, and a function that can reach a script takes `Gd<Self>` in place of `&self`. The
//! `godot` crate catches a panic at each entry point and reports it as an error. Even cloning the `Gd` of a freed node
//! panics, so one that has been kept is checked first.

use godot::prelude::*;

mod args;
mod clock;
mod hooks;
mod host;
mod nodes;
mod options;
mod player;
mod records;
mod request;
mod session;
mod transport;
mod values;

struct Keystage;

// SAFETY: The engine is used on its main thread only. A session's own threads never call it.
#[gdextension]
unsafe impl ExtensionLibrary for Keystage {}
