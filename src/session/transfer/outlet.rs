//! Puts one end's messages on the link, and knows which have yet to arrive.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Serialize;

use crate::error::Result;
use crate::name::PlayerId;
use crate::net::link::{Channel, Hub, StreamId, StreamOptions};
use crate::wire;

/// The peer and the attempt that each stream is for.
#[derive(Default)]
pub struct Outlet(BTreeMap<StreamId, (PlayerId, u64)>);

/// A message, ready for the link.
pub struct Encoded {
    pub attempt: u64,
    bytes: Bytes,
}

impl Encoded {
    pub fn new(attempt: u64, message: &impl Serialize) -> Self {
        Self { attempt, bytes: wire::encode(&(attempt, message)).into() }
    }
}

impl Outlet {
    pub fn send(
        &mut self,
        hub: &mut Hub,
        (peer, channel): (&PlayerId, Channel),
        message: Encoded,
        timeout: Option<f64>,
    ) -> Result<()> {
        let options = StreamOptions { timeout, ..StreamOptions::default() };
        let stream = hub.stream(std::slice::from_ref(peer), channel, message.bytes.into(), options)?;
        self.0.insert(stream, (peer.clone(), message.attempt));
        Ok(())
    }

    /// Gives whom a stream that has ended was for, if it is one of these.
    pub fn end(&mut self, stream: StreamId) -> Option<(PlayerId, u64)> {
        self.0.remove(&stream)
    }

    /// Takes back what has not left of an attempt's messages.
    pub fn cancel(&self, hub: &mut Hub, attempt: u64) {
        self.0.iter().filter(|(_, (_, own))| *own == attempt).for_each(|(&stream, _)| _ = hub.cancel(stream));
    }
}
