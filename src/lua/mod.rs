//! The lua module.
