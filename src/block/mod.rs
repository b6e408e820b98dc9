//! The block module.
