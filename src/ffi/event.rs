//! What a session tells C.

use std::ffi::c_char;

use super::arena::Arena;
use super::enums::{ks_activity, ks_cause, ks_event_kind};
use super::pointer::In;
use super::result::ks_result;
use super::status::ks_status;
use super::timeline::ks_range;
use super::{ks_entity, ks_request};
use crate::{Delivery, Error, Event, ProgressReport};

/// Something that happened. Its kind says which fields it has, and the rest are NULL or 0.
///
/// - `KEYS`: `entity`, `tracks`, `range`, `player`, `cause`.
/// - `SPAWNED` to `STATE`: `entity`, `player`, `cause`.
/// - `ACCEPTED`, `REFUSED`: `request`, `player`, and for a refusal `status` and `message`.
/// - `JOINING` to `PLAYBACK`: `player`, and for `LEFT` `status` and `message`.
/// - `STREAM`: `player`, `channel`, `data`, `size`, `offset`, `total`.
/// - `PROGRESS`: `what`, `done`, `total`, and where they apply `request`, `player` and `channel`. A file has
///   `spared` too, and a `result` with its `path`.
/// - `SAVED`: `what`, `player`, and a `result` with `path` and `bytes`.
/// - `ERROR`: `status`, `message`, `player`.
/// - `DONE`: `request`, `status`, and a `result` or else a `message`.
/// - `FILE`: `player`, and a `result` with `path` and `bytes`.
/// - `DELIVERY`: `request`, `player`, `status`, and `spared` or else a `message`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_event {
    kind: ks_event_kind,
    status: ks_status,
    cause: ks_cause,
    what: ks_activity,
    request: ks_request,
    entity: ks_entity,
    range: ks_range,
    /// Where `data` starts within its stream.
    offset: u64,
    /// With `total`: in bytes for a stream or a file, and otherwise in a unit of the work's own.
    done: u64,
    total: u64,
    /// NULL if it is the server, nobody, or not known.
    player: In<c_char>,
    message: In<c_char>,
    tracks: In<In<c_char>>,
    track_count: usize,
    channel: In<c_char>,
    data: In<u8>,
    size: usize,
    result: In<ks_result>,
    /// The bytes of a file that its receiver had already.
    spared: u64,
    reserved: [u64; 3],
}

impl ks_event {
    pub(super) fn new(event: &Event, arena: &Arena) -> Self {
        let blank = Self { kind: event.kind().into(), ..Self::default() };
        let by = |player: &Option<_>| Self { player: arena.optional_text(player.as_ref()), ..blank };
        match event {
            Event::Keys { entity, span, player, cause } => Self {
                entity: entity.0,
                range: ks_range { from: span.from, to: span.to },
                tracks: arena.texts(&span.tracks),
                track_count: span.tracks.len(),
                cause: (*cause).into(),
                ..by(player)
            },
            Event::Entity { entity, player, cause, .. } => {
                Self { entity: entity.0, cause: (*cause).into(), ..by(player) }
            }
            Event::Settled { request, player, result } => {
                Self { request: request.0, ..by(player) }.with(result.as_ref().err(), arena)
            }
            Event::Player { player, why, .. } => {
                Self { player: arena.text(player), ..blank }.with(why.as_ref(), arena)
            }
            Event::Stream { from, channel, data, offset, total } => Self {
                channel: arena.text(channel),
                data: arena.bytes(data),
                size: data.len(),
                offset: *offset,
                total: *total,
                ..by(from)
            },
            Event::Progress(ProgressReport { what, done, total, request, player, channel, path, spared }) => {
                Self {
                    what: (*what).into(),
                    done: *done,
                    total: *total,
                    request: request.unwrap_or_default().0,
                    channel: arena.optional_text(channel.as_ref()),
                    spared: spared.unwrap_or_default(),
                    result: path
                        .as_ref()
                        .map_or(In::NULL, |path| arena.one(ks_result::of_path(path, *total, arena))),
                    ..by(player)
                }
            }
            Event::Saved { what, player, file } => Self {
                what: (*what).into(),
                result: arena.one(ks_result::of_file(file, arena)),
                ..by(player)
            },
            Event::File { from, file } => {
                Self { result: arena.one(ks_result::of_file(file, arena)), ..by(from) }
            }
            Event::Delivery { request, delivery: Delivery { player, result, spared } } => {
                Self { request: request.0, player: arena.text(player), spared: *spared, ..blank }
                    .with(result.as_ref().err(), arena)
            }
            Event::Recoverable => blank,
            Event::Error { player, error } => by(player).with(Some(error), arena),
            Event::Done { request, result: outcome } => {
                let result =
                    outcome.as_ref().map_or(In::NULL, |answer| arena.one(ks_result::new(answer, arena)));
                Self { request: request.0, result, ..blank }.with(outcome.as_ref().err(), arena)
            }
        }
    }

    fn with(self, error: Option<&Error>, arena: &Arena) -> Self {
        let Some(Error { code, message }) = error else { return self };
        Self { status: (*code).into(), message: arena.text(message), ..self }
    }
}
