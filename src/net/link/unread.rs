//! The messages that had come from a peer, and had not been delivered, when its connection ended.

use std::collections::VecDeque;

use bytes::Bytes;

use super::Rope;
use super::connection::{Connection, Delivery};
use super::packet::{self, Packet};

/// Yields them in order, as far as the first gap or fault. It needs no hub, so a worker can read it.
pub struct Unread {
    pub(super) connection: Box<Connection>,
    /// What the host had received and the connection had not looked at.
    pub(super) inbox: VecDeque<(f64, Vec<u8>)>,
    pub(super) longest: usize,
}

impl Unread {
    pub(super) fn is_empty(&self) -> bool {
        self.connection.remote.lite || (self.inbox.is_empty() && !self.connection.has_deliveries())
    }

    /// Gives `None` once there is nothing more to take in.
    fn take_packet(&mut self) -> Option<()> {
        let (_, received) = self.inbox.pop_front()?;
        let size = received.len();
        let message = packet::binary(received).map(Bytes::from).unwrap_or_default();
        match Packet::open(&message) {
            Ok((Packet::Flow(flow), tag)) if tag == self.connection.tag_in => {
                self.connection.handle(flow, &message, size).ok()
            }
            _ => Some(()),
        }
    }
}

impl Iterator for Unread {
    type Item = Rope;

    fn next(&mut self) -> Option<Rope> {
        loop {
            if !self.connection.has_deliveries() {
                self.take_packet()?;
            } else if let Some(Delivery::Message(message)) = self.connection.deliver(self.longest).ok()? {
                return Some(message);
            }
        }
    }
}
