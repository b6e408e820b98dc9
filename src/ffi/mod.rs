//! The C API.
#![allow(unsafe_code, reason = "this is the boundary with C")]

pub mod pin;
