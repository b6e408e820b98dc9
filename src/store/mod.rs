//! The store module.

pub mod file;
