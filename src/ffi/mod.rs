//! The C API. `manual.h` states its rules, and each doc comment on a `ks_` item goes into the header.
//!
//! Every export runs inside [`status::guard`], and touches C's memory only through [`pointer`].
#![allow(unsafe_code, reason = "this is the boundary with C")]
#![allow(non_camel_case_types, reason = "an item has the same name here as in the header")]

mod access;
mod arena;
mod authority;
mod builder;
mod choice;
mod client;
mod clock;
mod edit;
mod enums;
mod event;
mod files;
mod history;
mod hook;
mod info;
mod interest;
mod keys;
mod library;
mod live;
pub mod logger;
mod options;
pub mod pin;
mod player;
mod pointer;
mod result;
mod rig;
mod sampler;
mod server;
mod session;
mod status;
mod stream;
mod timeline;
mod value;

/// The version of the binary interface that this header describes. It rises when the interface grows.
pub const KS_ABI_VERSION: u32 = 2;

/// An entity's id. It is never reused within a scene, and 0 is none.
pub type ks_entity = u64;

/// Names an edit, a stream or a piece of work on files in the event that ends it. 0 is none.
pub type ks_request = u64;

/// A place on the timeline.
pub type ks_frame = i32;

/// The library's `KS_ABI_VERSION`. A program works with any library whose version is at least its header's.
#[unsafe(no_mangle)]
pub extern "C" fn ks_abi_version() -> u32 {
    KS_ABI_VERSION
}
