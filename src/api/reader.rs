//! Reading a session.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::fmt;

use super::{
    Digest, Entity, EntityFilter, EntityId, Frame, Grant, IntoName, JointPose, Key, KeyFilter, KeyRow, Name,
    NeighborFrames, Neighbors, PlayerId, Result, Role, Scene, Space, Trust, Value,
};
use crate::error::ensure;
use crate::model::scene::{Blend, VisibleTrack};
use crate::net::sync::Subject;
use crate::session::{Profile, View};

/// A session as it is now, lent by [`Session::read`](super::Session::read). On a client, pending edits show.
///
/// Each read costs about as much as its result. One that names an entity which is not there fails with `NotFound`.
/// One that names a missing track gives nothing.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub(crate) View<'a>);

/// An entity of a session, with who holds it and who may touch it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EntityView<'a> {
    /// Its name, props, parent and tracks.
    pub entity: Entity<'a>,
    /// `None` if anyone may take it.
    pub owner: Option<&'a PlayerId>,
    /// Rises with every change of owner.
    pub epoch: u64,
    /// Who sets its live state. `None` is the server.
    pub authority: Option<&'a PlayerId>,
    /// By player, or by [`PlayerId::EVERYONE`].
    pub grants: &'a BTreeMap<PlayerId, Grant>,
    /// It reaches only players in one of these, unless there are none.
    pub rooms: &'a [Name],
}

/// A player who is present.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PlayerInfo<'a> {
    /// What the host knows them by.
    pub id: &'a PlayerId,
    /// What messages call them.
    pub name: &'a Name,
    /// Their standing on the server.
    pub role: Role,
    /// Whether their client has joined.
    pub linked: bool,
    /// Whether that client is a lite peer, which holds no scene.
    pub lite: bool,
    /// The entities that they have selected.
    pub selection: &'a [EntityId],
}

impl<'a> PlayerInfo<'a> {
    fn of(Profile { actor, linked, lite, selection, .. }: &'a Profile) -> Self {
        Self { id: &actor.id, name: &actor.name, role: actor.role, linked: *linked, lite: *lite, selection }
    }
}

impl<'a> Reader<'a> {
    /// A snapshot of the scene, which may be kept.
    pub fn scene(self) -> Scene {
        Scene(self.0.scene().clone())
    }

    /// The scene's digest. It leaves out ids, owners and authors, so equal content has an equal digest.
    pub fn digest(self) -> Digest {
        self.0.scene().digest()
    }

    /// The ids of entities, ascending.
    pub fn entities(self, filter: &EntityFilter) -> Vec<EntityId> {
        filter.apply(self.0.world)
    }

    /// The entity that has a name.
    pub fn find(self, name: impl IntoName) -> Option<EntityId> {
        self.0.scene().find(&name.into_name().ok()?)
    }

    /// Describes an entity.
    pub fn entity(self, id: EntityId) -> Result<EntityView<'a>> {
        let (entity, parent) = (self.0.scene().require(id)?, self.0.scene().parent(id));
        let claim = self.0.world.claim(id).expect("every entity has a claim");
        let authority = self.0.slot(id.into()).and_then(|slot| slot.authority.as_ref());
        Ok(EntityView {
            entity: Entity { id, parent, inner: entity },
            owner: claim.owner.as_ref(),
            epoch: claim.epoch,
            authority,
            grants: &claim.grants,
            rooms: &claim.rooms,
        })
    }

    /// An entity's keys without their values, with their tracks' names, by frame and then by track. A per-joint track
    /// has one for each author and pair of eases on a frame, and the limit never cuts those apart. A joint that a
    /// selection could not name is `NotFound`.
    pub fn keys(self, entity: EntityId, filter: &KeyFilter) -> Result<Vec<(&'a Name, KeyRow<'a>)>> {
        let (entity, joints) = (self.0.scene().require(entity)?, filter.joints.as_deref());
        joints.map_or(Ok(()), |joints| entity.check_joints(joints, filter.tracks.as_deref()))?;
        let frames = filter.from.unwrap_or(Frame::MIN)..=filter.to.unwrap_or(Frame::MAX);
        let named: Option<BTreeSet<_>> = filter.tracks.as_ref().map(|names| names.iter().collect());
        let tracks = entity.visible_tracks();
        let tracks = tracks.filter(|track| named.as_ref().is_none_or(|named| named.contains(track.name)));
        let keys =
            merge(tracks.map(|track| (track.name, track.rows(frames.clone(), joints))), |key| key.frame);
        let is_behind = |(name, key): &(&Name, KeyRow<'_>)| {
            Some(key.frame) == filter.from && filter.after_track.as_ref().is_some_and(|last| *name <= last)
        };
        let mut keys = keys.skip_while(is_behind);
        let mut page: Vec<_> = keys.by_ref().take(filter.limit.unwrap_or(usize::MAX)).collect();
        let last = page.last().map(|(name, key)| (*name, key.frame));
        page.extend(keys.take_while(|(name, key)| last == Some((name, key.frame))));
        Ok(page)
    }

    /// The key at exactly one frame. On a per-joint track it holds every part that has a key there.
    pub fn key(self, entity: EntityId, track: &str, frame: Frame) -> Result<Option<Cow<'a, Key>>> {
        Ok(self.track(entity, track)?.and_then(|track| track.key(frame)))
    }

    /// A track's value at any moment, blended and eased. There is none if the track has no keys, nor on an event
    /// track anywhere but on a key.
    #[inline]
    pub fn sample(self, entity: EntityId, track: &str, frame: f64) -> Result<Option<Value>> {
        let mut value = None;
        self.sample_into(entity, track, frame, &mut value).map(|()| value)
    }

    /// The same, in the memory of the last sample. Nothing is allocated while the track keeps its shape and `into`
    /// has no clone.
    #[inline]
    pub fn sample_into(
        self,
        entity: EntityId,
        track: &str,
        frame: f64,
        into: &mut Option<Value>,
    ) -> Result<()> {
        let frame = moment(frame, "frame")?;
        match self.track(entity, track)? {
            Some(track) => track.sample_into(frame, into),
            None => *into = None,
        }
        Ok(())
    }

    /// Each track that has a value at a moment, with that value, ascending by name.
    pub fn sample_all(self, entity: EntityId, frame: f64) -> Result<impl Iterator<Item = (&'a Name, Value)>> {
        let frame = moment(frame, "frame")?;
        Ok(self.0.scene().require(entity)?.visible_tracks().filter_map(move |track| {
            let mut value = None;
            track.sample_into(frame, &mut value);
            Some((track.name, value?))
        }))
    }

    /// Each joint of an entity's rig with its pose, in the rig's order. What has no key is at rest. To play an entity
    /// frame after frame, a [`Sampler`](super::Sampler) is faster.
    pub fn sample_pose(
        self,
        entity: EntityId,
        frame: f64,
        space: Space,
    ) -> Result<Vec<(&'a Name, JointPose)>> {
        let frame = moment(frame, "frame")?;
        Ok(self.0.scene().require(entity)?.play_pose(frame, space))
    }

    /// The keys on either side of a moment, for a host that blends values itself.
    pub fn neighbors(self, entity: EntityId, track: &str, frame: f64) -> Result<Option<Neighbors<'a>>> {
        let frame = moment(frame, "frame")?;
        Ok(self.track(entity, track)?.and_then(|track| track.neighbors(frame)))
    }

    /// The same without the keys' values, which on a per-joint track would have to be sampled.
    pub fn neighbor_frames(
        self,
        entity: EntityId,
        track: &str,
        frame: f64,
    ) -> Result<Option<NeighborFrames>> {
        let frame = moment(frame, "frame")?;
        Ok(self.track(entity, track)?.and_then(|track| track.neighbor_frames(frame)))
    }

    /// The event keys that a playhead crosses, in that order, on its way from just past `from` to `to`. These are
    /// everyone's: to run them, use [`Self::events_for`].
    pub fn events_between(self, entity: EntityId, from: f64, to: f64) -> Result<Vec<(&'a Name, &'a Key)>> {
        let (from, to) = (moment(from, "from")?, moment(to, "to")?);
        let frames = from.min(to).ceil() as Frame..=from.max(to).floor() as Frame;
        let tracks =
            self.0.scene().require(entity)?.tracks().iter().filter(|(_, track)| track.blend == Blend::Event);
        let keys =
            merge(tracks.map(|(name, track)| (name, track.keys.range(frames.clone()))), |key| key.frame);
        let is_crossed = |frame: f64| frame != from && (from.min(to)..=from.max(to)).contains(&frame);
        let mut crossed: Vec<_> = keys.filter(|(_, key)| is_crossed(key.frame.into())).collect();
        if to < from {
            crossed.reverse();
        }
        Ok(crossed)
    }

    /// Those of [`Self::events_between`] that a player made, or whose authors they trust. `None` is the session's
    /// own player.
    pub fn events_for(
        self,
        player: Option<&str>,
        entity: EntityId,
        from: f64,
        to: f64,
        trust: &Trust,
    ) -> Result<Vec<(&'a Name, &'a Key)>> {
        let viewer = &self.profile(player)?.actor;
        let mut crossed = self.events_between(entity, from, to)?;
        let is_hidden = self.0.world.permit(viewer, entity).is_err();
        crossed.retain(|(_, key)| match trust {
            _ if is_hidden => false,
            _ if key.author == viewer.id => true,
            Trust::Nobody => false,
            Trust::Players(trusted) => trusted.contains(&key.author),
            Trust::Everyone => true,
        });
        Ok(crossed)
    }

    /// An entity's live state.
    pub fn state(self, entity: EntityId) -> Result<Option<&'a Value>> {
        self.0.world.scene().require(entity)?;
        Ok(self.live(entity.into()))
    }

    /// An entity's live state as it should be drawn now: blended, and as far behind [`Self::time`] as the link and the
    /// sender's rate need. A state that this session sets has no delay.
    pub fn sample_state(self, entity: EntityId) -> Result<Option<Value>> {
        let mut state = None;
        self.sample_state_into(entity, &mut state).map(|()| state)
    }

    /// As [`Self::sample_state`], in the memory of the last result where that fits.
    pub fn sample_state_into(self, entity: EntityId, into: &mut Option<Value>) -> Result<()> {
        self.0.world.scene().require(entity)?;
        match self.0.slot(entity.into()) {
            Some(slot) => slot.draw(self.0.server_time, into),
            None => *into = None,
        }
        Ok(())
    }

    /// A player's presence, blended as [`Self::sample_state`] blends a state.
    pub fn sample_presence(self, player: impl IntoName) -> Option<Value> {
        let (subject, mut presence) = (self.0.roster.get(&*player.into_name().ok()?)?.presence, None);
        self.0.slot(subject)?.draw(self.0.server_time, &mut presence);
        presence
    }

    /// What a player shows of themselves.
    pub fn presence(self, player: impl IntoName) -> Option<&'a Value> {
        self.live(self.0.roster.get(&*player.into_name().ok()?)?.presence)
    }

    /// The shared playback, and who set it last.
    pub fn playback(self) -> Option<(&'a Value, &'a PlayerId)> {
        self.0.playback.map(|playback| (&playback.value, &playback.by))
    }

    /// The server's clock in seconds, as this session best knows it at its latest tick. On a client it is 0 until the
    /// server has welcomed it, and goes back only if it is over two seconds ahead, as after a restart of the server.
    pub fn time(self) -> f64 {
        self.0.time
    }

    /// The frame that the shared playback has reached, or `None` if nobody has set one. Fails with `Format` if it is
    /// not a table of `playing`, `frame`, `rate`, `from`, `to` and `loop`.
    pub fn playhead(self) -> Result<Option<f64>> {
        self.0.playback.map(|playback| playback.playhead(self.0.server_time)).transpose()
    }

    /// The players who are present, ascending by id, without the server's own.
    pub fn players(self) -> impl Iterator<Item = PlayerInfo<'a>> {
        self.0.roster.values().filter(|profile| !profile.actor.id.is_host()).map(PlayerInfo::of)
    }

    /// Describes a player. `None` is the session's own.
    pub fn player(self, player: Option<&str>) -> Result<PlayerInfo<'a>> {
        self.profile(player).map(PlayerInfo::of)
    }

    fn profile(self, player: Option<&str>) -> Result<&'a Profile> {
        player.map_or_else(|| self.0.player(None), |id| self.0.profile(id))
    }

    #[inline]
    fn track(self, entity: EntityId, name: &str) -> Result<Option<VisibleTrack<'a>>> {
        Ok(self.0.scene().require(entity)?.visible_track(name))
    }

    fn live(self, subject: Subject) -> Option<&'a Value> {
        self.0.slot(subject)?.state.as_ref()
    }
}

/// The keys of some tracks, by frame and then by track.
fn merge<'a, K>(
    tracks: impl Iterator<Item = (&'a Name, impl Iterator<Item = K>)>,
    frame: fn(&K) -> Frame,
) -> impl Iterator<Item = (&'a Name, K)> {
    let mut tracks: Vec<_> = tracks.map(|(name, keys)| (name, keys.peekable())).collect();
    let heads =
        tracks.iter_mut().enumerate().filter_map(|(at, (_, keys))| Some(Reverse((frame(keys.peek()?), at))));
    let mut heads: BinaryHeap<_> = heads.collect();
    std::iter::from_fn(move || {
        let Reverse((_, at)) = heads.pop()?;
        let (name, keys) = &mut tracks[at];
        let key = keys.next()?;
        heads.extend(keys.peek().map(|next| Reverse((frame(next), at))));
        Some((*name, key))
    })
}

#[inline]
pub(super) fn moment(frame: f64, argument: &str) -> Result<f64> {
    ensure!(!frame.is_nan(), Misuse, "{argument} must not be NaN");
    Ok(frame)
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
