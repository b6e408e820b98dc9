//! The scene module.
