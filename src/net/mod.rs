//! What travels between a server and its clients.

pub mod clock;

pub mod link;

pub mod sync;
