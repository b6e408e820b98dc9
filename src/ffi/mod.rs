//! The ffi module.
