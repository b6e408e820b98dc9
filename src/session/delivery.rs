//! How a stream or a file has ended for each of its targets.

use serde::{Deserialize, Serialize};

use super::{Event, Events, RequestId};
use crate::error::{Error, Result};
use crate::name::PlayerId;

/// How a stream or a file ended for one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Delivery {
    /// The target. A client's is the server's own player.
    pub player: PlayerId,
    /// Whether they have it all.
    pub result: Result<()>,
    /// The bytes of a file that they had already, and that did not travel.
    pub spared: u64,
}

pub struct Deliveries {
    request: RequestId,
    targets: usize,
    /// In the order of their ending.
    ended: Vec<Delivery>,
}

impl Deliveries {
    pub fn new(request: RequestId, targets: usize) -> Self {
        Self { request, targets, ended: Vec::new() }
    }

    /// Notes one target's end, and on a server tells the host.
    pub fn add(&mut self, events: &mut Events, player: PlayerId, spared: Result<u64>) {
        let delivery = Delivery { player, spared: *spared.as_ref().unwrap_or(&0), result: spared.map(drop) };
        if !delivery.player.is_host() {
            events.push(Event::Delivery { request: self.request, delivery: delivery.clone() });
        }
        self.ended.push(delivery);
    }

    pub fn are_all_in(&self) -> bool {
        self.ended.len() == self.targets
    }

    pub fn all(&self) -> &[Delivery] {
        &self.ended
    }

    /// One error that names each player who failed, and why. Its code is that of the first.
    pub fn failure(&self) -> Option<Error> {
        let mut causes = Vec::<(&Error, Vec<String>)>::new();
        for Delivery { player, result, .. } in &self.ended {
            let Err(why) = result else { continue };
            if player.is_host() {
                return Some(why.clone());
            }
            match causes.iter_mut().find(|(cause, _)| *cause == why) {
                Some((_, players)) => players.push(player.to_string()),
                None => causes.push((why, vec![player.to_string()])),
            }
        }
        let lines: Vec<_> =
            causes.iter().map(|(why, players)| format!("{}: {why}", players.join(", "))).collect();
        Some(Error::new(causes.first()?.0.code, lines.join("; ")))
    }
}
