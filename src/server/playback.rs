//! Keeps the shared playback, and tells each client of the latest.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::job::Context;
use super::replicator::Replicator;
use crate::model::value::Value;
use crate::name::PlayerId;
use crate::session::protocol::{self, Down};
use crate::session::{EventKind, Playback, Roster};

/// A player's word for when they set the playback is taken for up to this many seconds back.
const MAX_AGE: f64 = 1.0;

#[derive(Default)]
pub struct SharedPlayback {
    /// With its message, which is packed once for everyone.
    latest: Option<(Playback, Bytes)>,
    /// The players whose links were too busy for it.
    owed: BTreeSet<PlayerId>,
}

impl SharedPlayback {
    pub fn get(&self) -> Option<&Playback> {
        self.latest.as_ref().map(|(playback, _)| playback)
    }

    pub fn owed(&self) -> usize {
        self.owed.len()
    }

    pub fn set(&mut self, cx: &mut Context, roster: &Roster, by: &PlayerId, value: Value, time: f64) {
        let time = time.min(cx.now).max(cx.now - MAX_AGE);
        let playback = Playback::new(value, by.clone(), time, self.get());
        self.latest = Some((playback.clone(), protocol::pack_quickly(&Down::Playback(Box::new(playback)))));
        self.owed.extend(roster.keys().cloned());
        cx.events.player(EventKind::Playback, by);
    }

    /// Sends it to those who lack it and have room. A client that is yet to be welcomed gets it in its welcome.
    pub fn send(&mut self, cx: &mut Context, replicator: &mut Replicator) {
        let Some((_, message)) = &self.latest else { return };
        self.owed.retain(|player| {
            let (is_welcome, has_room) =
                (replicator.peer(player).is_some(), cx.hub.backlog(player) < 2 * cx.options.link.window);
            if is_welcome && has_room {
                cx.hub.send(player, message.clone());
            }
            is_welcome && !has_room
        });
    }
}
