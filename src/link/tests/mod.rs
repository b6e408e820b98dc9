//! The link over a pretend network with its own clock.

mod abuse;
mod connecting;
mod messages;
mod net;
mod pacing;
mod soak;
mod streams;
