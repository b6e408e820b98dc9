//! Keeps the C library's allocator from stalling the host's thread.
//!
//! glibc has an arena for each thread, with a lock. A chunk stays in the arena that it came from, whichever thread grows
//! or frees it, so the host and the workers take each other's locks. Nothing slow may happen under one.

mod grow;
mod tidy;

pub use self::grow::{Buffer, push, reserve, try_reserve};
pub use self::tidy::{HostArena, count_freed, free, sweep, tidy_after_long_job};

const IS_GLIBC: bool = cfg!(all(target_os = "linux", target_env = "gnu"));
