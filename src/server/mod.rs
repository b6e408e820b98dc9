//! The server: it holds the one true world, and puts every change to it in order.
//!
//! It is made of parts that each own their state. None of them can see [`Server`], which only routes between them.
//! Each module here uses only those listed above it.

mod request;

mod message;

mod job;

mod interest;

mod players;

mod requests;

mod entity_locks;

mod review;

mod edits;

mod links;

mod replicator;

mod live;

mod authority;

mod playback;

mod connections;

mod files;

mod succession;

mod broadcast;

mod journal;

mod recovery;

mod shutdown;

mod pending_hook;

mod phase;

mod routing;

#[cfg(test)]
mod tests;

pub use self::interest::Sphere;
pub use self::job::Finished;
pub use self::pending_hook::PendingHook;
pub use self::players::PlayerOptions;
pub use self::routing::Server;
