//! Reading about entities, players and the session.

use std::ffi::c_char;

use super::access::ks_grant;
use super::arena::Arena;
use super::edit::unless_none;
use super::enums::{ks_blend, ks_role};
use super::ks_entity;
use super::pointer::{Desc, Handle, In, Out};
use super::rig::ks_rig;
use super::session::ks_session;
use super::status::ks_status;
use super::timeline::ks_range;
use super::value::ks_value;
use crate::{Digest, EntityFilter, EntityId, EntityView, Frame, TrackSettings};

/// Which entities to list. What is left out means all.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_entity_filter {
    size: usize,
    owner: In<c_char>,
    /// Only higher ids. For the next page, pass the last id of this one.
    after: ks_entity,
    limit: usize,
    /// Only this entity's children.
    parent: ks_entity,
}

impl Desc for ks_entity_filter {}

/// A track of an entity, in the scene or in a save.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_track_info {
    name: In<c_char>,
    key_count: u64,
    blend: ks_blend,
    /// The first keyed frame and the last, if there are keys.
    range: ks_range,
    loops: bool,
    /// Whether each part of each joint blends between its own keys.
    per_joint: bool,
    reserved: [u8; 6],
}

/// A grant on an entity.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_grant_info {
    /// A player's id, or `KS_EVERYONE`.
    player: In<c_char>,
    grant: In<ks_grant>,
}

/// An entity, without its keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_entity_info {
    id: ks_entity,
    parent: ks_entity,
    /// Rises with every change of owner.
    epoch: u64,
    key_count: u64,
    /// The first keyed frame and the last, if there are keys.
    range: ks_range,
    name: In<c_char>,
    /// NULL if it has none.
    owner: In<c_char>,
    /// Who sets its live state. NULL is the server.
    authority: In<c_char>,
    /// NULL if it has none.
    props: In<ks_value>,
    /// Ascending by name.
    tracks: In<ks_track_info>,
    track_count: usize,
    grants: In<ks_grant_info>,
    grant_count: usize,
    rooms: In<In<c_char>>,
    room_count: usize,
    /// NULL if it has none.
    rig: In<ks_rig>,
}

/// A player who is present.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_player_info {
    id: In<c_char>,
    name: In<c_char>,
    role: ks_role,
    /// Whether their client has joined.
    linked: bool,
    /// Whether that client is a lite peer, which holds no scene.
    lite: bool,
    selection: In<ks_entity>,
    selection_count: usize,
}

/// One hash of a scene's names, props, rigs, parents, track settings and keys, the same on every platform.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_digest {
    /// 32 hexadecimal digits and a NUL.
    text: [c_char; 33],
}

/// A session's figures. Those of the link are totals over all peers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_stats {
    entities: u64,
    players: u64,
    /// The bytes that count under `max_memory`.
    memory: u64,
    /// Edits that have been neither accepted nor refused.
    pending_edits: u64,
    /// Work on files, and streams, that have not ended.
    pending_tasks: u64,
    /// Events that wait for a tick.
    pending_events: u64,
    /// Entities, live states and answers that peers are still owed.
    pending_updates: u64,
    bytes_sent: u64,
    bytes_received: u64,
    messages_sent: u64,
    messages_received: u64,
    /// Unacknowledged messages and unfinished streams.
    bytes_queued: u64,
    /// In seconds, callbacks included.
    longest_tick: f64,
}

fn range(span: Option<(Frame, Frame)>) -> ks_range {
    span.map(|(from, to)| ks_range { from, to }).unwrap_or_default()
}

impl ks_track_info {
    pub(super) fn new(
        name: In<c_char>,
        settings: TrackSettings,
        key_count: u64,
        span: Option<(Frame, Frame)>,
    ) -> Self {
        let TrackSettings { blend, looped: loops, per_joint } = settings;
        Self { name, key_count, blend: blend.into(), range: range(span), loops, per_joint, reserved: [0; 6] }
    }
}

impl ks_entity_info {
    fn new(view: EntityView<'_>, arena: &Arena) -> Self {
        let EntityView { entity, owner, epoch, authority, grants, rooms, .. } = view;
        let tracks = entity.tracks().map(|track| {
            ks_track_info::new(arena.text(track.name()), track.settings(), track.key_count(), track.span())
        });
        let track_count = entity.tracks().count();
        let grants = grants.iter().map(|(player, grant)| ks_grant_info {
            player: arena.text(player),
            grant: arena.one(ks_grant::new(grant, arena)),
        });
        Self {
            id: entity.id().0,
            parent: entity.parent().unwrap_or_default().0,
            epoch,
            key_count: entity.key_count(),
            range: range(entity.span()),
            name: arena.text(entity.name()),
            owner: arena.optional_text(owner),
            authority: arena.optional_text(authority),
            props: arena.value(entity.props()),
            tracks: arena.counted(track_count, tracks),
            track_count,
            grant_count: grants.len(),
            grants: arena.list(grants),
            rooms: arena.texts(rooms),
            room_count: rooms.len(),
            rig: entity.rig().map_or(In::NULL, |rig| arena.one(ks_rig::new(rig, arena))),
        }
    }
}

impl From<Digest> for ks_digest {
    fn from(digest: Digest) -> Self {
        let mut text = [0; 33];
        text[..32].copy_from_slice(bytemuck::cast_slice(digest.to_string().as_bytes()));
        Self { text }
    }
}

/// The ids of entities, ascending.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_entities(
    session: Handle<ks_session>,
    filter: In<ks_entity_filter>,
    out_entities: Out<In<ks_entity>>,
    out_count: Out<usize>,
) -> ks_status {
    session.read_list((out_entities, "out_entities"), out_count, |reader, _| {
        let ks_entity_filter { owner, after, limit, parent, .. } = filter.desc("filter")?;
        let (owner, limit) = (owner.optional_player("owner")?, (limit > 0).then_some(limit));
        let entities = reader.entities(&EntityFilter {
            owner,
            parent: unless_none(parent),
            after: EntityId(after),
            limit,
        });
        Ok(entities.into_iter().map(|entity| entity.0).collect())
    })
}

/// The entity that has a name, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_find(
    session: Handle<ks_session>,
    name: In<c_char>,
    out_entity: Out<ks_entity>,
) -> ks_status {
    session.read((out_entity, "out_entity"), |reader, _| {
        Ok(reader.find(name.name("name")?).unwrap_or_default().0)
    })
}

/// Describes an entity.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_entity(
    session: Handle<ks_session>,
    entity: ks_entity,
    out_info: Out<In<ks_entity_info>>,
) -> ks_status {
    session.read((out_info, "out_info"), |reader, arena| {
        Ok(arena.one(ks_entity_info::new(reader.entity(EntityId(entity))?, arena)))
    })
}

/// The ids of the players who are present, ascending, without `KS_HOST`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_players(
    session: Handle<ks_session>,
    out_players: Out<In<In<c_char>>>,
    out_count: Out<usize>,
) -> ks_status {
    session.read_list((out_players, "out_players"), out_count, |reader, arena| {
        Ok(reader.players().map(|profile| arena.text(profile.id)).collect())
    })
}

/// Describes a player.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_player_info(
    session: Handle<ks_session>,
    player: In<c_char>,
    out_info: Out<In<ks_player_info>>,
) -> ks_status {
    session.read((out_info, "out_info"), |reader, arena| {
        let profile = reader.player(Some(&player.player("player")?))?;
        Ok(arena.one(ks_player_info {
            id: arena.text(profile.id),
            name: arena.text(profile.name),
            role: profile.role.into(),
            linked: profile.linked,
            lite: profile.lite,
            selection: arena.list(profile.selection.iter().map(|entity| entity.0)),
            selection_count: profile.selection.len(),
        }))
    })
}

/// The scene's digest. It leaves out ids, owners and authors, so equal content has an equal digest.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_digest(session: Handle<ks_session>, out_digest: Out<ks_digest>) -> ks_status {
    session.read((out_digest, "out_digest"), |reader, _| Ok(reader.digest().into()))
}

/// The session's figures.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_stats(session: Handle<ks_session>, out_stats: Out<In<ks_stats>>) -> ks_status {
    session.call(|session| {
        let stats = session.inner.stats()?;
        out_stats.place("out_stats")?.put(session.arena().one(ks_stats {
            entities: stats.entities,
            players: stats.players,
            memory: stats.memory,
            pending_edits: stats.pending_edits,
            pending_tasks: stats.pending_tasks,
            pending_events: stats.pending_events,
            pending_updates: stats.pending_updates,
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            messages_sent: stats.messages_sent,
            messages_received: stats.messages_received,
            bytes_queued: stats.bytes_queued,
            longest_tick: stats.longest_tick.as_secs_f64(),
        }));
        Ok(())
    })
}
