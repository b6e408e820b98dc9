//! Shared keyframe animation for game hosts.
//!
//! Keystage is a native module: hosts load it through the C API in `include/keystage.h`, or from Lua with
//! `require("keystage")`. The manual is in `docs/`.

// Each module uses only those listed above it.
mod error;

mod heap;

mod system_memory;

mod limits;

mod map;
mod name;

mod progress;

mod wire;

mod value;

mod block;

mod scene;

mod access;

mod smh;

mod store;

mod link;

mod sync;

mod session;

mod host;

mod ffi;

mod lua;

#[doc(hidden)]
pub mod cli;

#[cfg(any(test, fuzzing))]
pub mod fuzz;
