//! Shared keyframe animation for games: several players animate one scene, with owners, undo, saves off the game's
//! thread, and paced sync over any channel that carries bytes.
//!
//! ```
//! use keystage::{Client, ClientState, Options, Outbox, Server, Value};
//!
//! let (server, client) = (Server::new(&Options::new())?, Client::new(&Options::new())?);
//! server.add_player("bo", Default::default())?;
//!
//! let mut host = server.host();
//! let hero = host.spawn("hero")?;
//! host.set_key(hero, "position", 0, Value::vector([0.0, 0.0, 0.0]))?;
//! host.set_key(hero, "position", 30, Value::vector([6.0, 0.0, 0.0]))?;
//!
//! // A game does this once a frame, with its own clock and its own network.
//! let (clock, mut outbox) = (std::time::Instant::now(), Outbox::default());
//! while client.state() != ClientState::Live {
//!     let now = clock.elapsed().as_secs_f64();
//!     server.tick(now, &mut outbox)?;
//!     outbox.messages.drain(..).try_for_each(|message| client.receive(&message.bytes))?;
//!     client.tick(now, &mut outbox)?;
//!     outbox.messages.drain(..).try_for_each(|message| server.receive("bo", &message.bytes))?;
//! }
//!
//! assert_eq!(client.sample(hero, "position", 15.0)?, Some(Value::vector([3.0, 0.0, 0.0])));
//! # Ok::<(), keystage::Error>(())
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Start, tick and close a session | [`Server`], [`Client`], the [`Session`] that both are, and [`Options`] |
//! | Carry its messages, hear its events and answer its hooks | [`Callbacks`], [`Outbox`], [`Event`], [`Hook`] |
//! | Record, edit, undo, share, save and load | [`Player`] |
//! | Play and inspect | [`Session::sample`], [`Reader`], [`Scene`] |
//! | Make and read what a key holds | [`Value`] |
//! | Work on files with no session | [`file`](mod@file) |
//!
//! A session opens no socket and reads no game clock: the host passes in the time and the bytes. Of its calls only
//! [`Session::close`] waits for the disk or for another thread.
//!
//! The default features add the C API, the Lua module and the `keystage` command. A Rust game needs none of them, and
//! can set `default-features = false`. The manual is in `docs/`, starting at `docs/rust.md`.
#![warn(unnameable_types)]

pub use self::api::*;

// Each module uses only those listed above it.
mod error;

mod heap;

mod system_memory;

mod limits;

mod map;
mod name;

mod motion_options;

mod prefetch;

mod progress;

mod setting;

mod trash;

mod wire;

mod model;

mod anim;

mod document;

mod formats;

mod store;

mod net;

mod session;

mod server;

mod client;

mod runtime;

mod api;

#[cfg(feature = "ffi")]
mod ffi;

#[cfg(any(feature = "lua51", feature = "lua54"))]
mod lua;

#[cfg(any(test, fuzzing))]
pub mod fuzz;

#[cfg(test)]
mod simulation;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct ManualExamples;
