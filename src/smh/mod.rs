//! The smh module.
