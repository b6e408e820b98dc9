//! An entity: a name, props, a rig, a parent and named tracks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::totals::{Share, Totals, hash_all};
use super::{MAX_CHANNELS, RIG_TRACK, Rig, Settings, Track, Tracks, Unvouched, VisibleTrack, visible_name};
use crate::error::{Result, ensure};
use crate::limits::Limits;
use crate::model::block::{Frame, Keys};
use crate::model::value::Value;
use crate::name::{EntityId, Name};

/// The size of an empty entity.
const ENTITY_SIZE: u64 = 512;

/// Something that is animated. It outlives the game object that it drives.
#[derive(Clone, Debug)]
pub struct Entity {
    pub name: Name,
    pub props: Option<Value>,
    pub rig: Option<Arc<Rig>>,
    /// This may name an entity that is gone. [`super::Scene::parent`] takes that into account.
    pub parent: Option<EntityId>,
    pub unvouched: Unvouched,
    /// None is blank, unless it has channel tracks.
    tracks: Tracks,
    totals: Totals,
}

impl Entity {
    pub fn new(name: Name) -> Self {
        let (props, rig, parent, unvouched, tracks, totals) = Default::default();
        Self { name, props, rig, parent, unvouched, tracks, totals }
    }

    /// The tracks as they are stored, channel tracks among them, ascending by name.
    pub fn tracks(&self) -> &Tracks {
        &self.tracks
    }

    pub fn track(&self, name: &str) -> Option<&Track> {
        self.tracks.find(name).map(|(_, track)| track)
    }

    pub fn keys(&self, track: &str) -> &Keys {
        self.track(track).map_or(Keys::none(), |track| &track.keys)
    }

    /// Whether a track, or any of its channel tracks, has a key.
    pub fn has_keys(&self, track: &str) -> bool {
        !self.keys(track).is_empty() || self.joint_track(track).has_channel_tracks()
    }

    pub fn settings(&self, track: &str) -> Settings {
        self.track(track).map(Track::settings).unwrap_or_default()
    }

    pub fn set_track(&mut self, name: &Name, track: Track) {
        self.update_track(name, |old| *old = track);
    }

    /// Changes a track, which starts blank if there was none and goes if it ends so.
    pub fn update_track<T>(&mut self, name: &Name, change: impl FnOnce(&mut Track) -> T) -> T {
        self.update_named_track(name, |_, track| change(track))
    }

    /// The same, but `change` is also given the entity's own copy of the name.
    #[inline]
    pub(super) fn update_named_track<T>(
        &mut self,
        name: &Name,
        change: impl FnOnce(&Name, &mut Track) -> T,
    ) -> T {
        let channel_tracks = self.totals.channel_tracks;
        let result = self.tracks.update(name, |name, track| {
            let old = Share::of(track);
            let result = change(name, track);
            self.totals.replace(name, &old, &Share::of(track));
            result
        });
        if self.totals.channel_tracks != channel_tracks {
            // A per-joint track comes with its first channel track, and may go with its last.
            self.tracks.update(&name.visible(), |_, _| {});
        }
        result
    }

    /// If not, none of its tracks is per-joint.
    #[inline]
    pub fn may_have_joints(&self) -> bool {
        self.rig.is_some() || self.totals.per_joint_tracks > 0 || self.totals.channel_tracks > 0
    }

    #[inline]
    pub(super) fn has_channel_tracks(&self) -> bool {
        self.totals.channel_tracks > 0
    }

    pub(super) fn channel_track_count(&self) -> usize {
        self.totals.channel_tracks as usize
    }

    /// The tracks that hosts see, ascending.
    pub fn outline(&self) -> Vec<TrackOutline> {
        let outline = |track: VisibleTrack<'_>| TrackOutline {
            name: track.name.clone(),
            settings: track.settings(),
            keys: track.key_count(),
            span: track.span(),
        };
        self.visible_tracks().map(outline).collect()
    }

    pub fn check_tracks(&self, limits: &Limits) -> Result<()> {
        let (name, max, channels) = (&self.name, limits.max_tracks, self.channel_track_count());
        ensure!(
            self.tracks.len() - channels <= max,
            Limit,
            "{name} would have more than max_tracks ({max}) tracks"
        );
        ensure!(
            channels <= MAX_CHANNELS,
            Limit,
            "{name} would have keys on more than {MAX_CHANNELS} parts of joints"
        );
        Ok(())
    }

    /// A hash of the tracks' names, settings and keys.
    #[inline]
    pub fn tracks_hash(&self) -> u128 {
        self.totals.content
    }

    /// How many keys the tracks hold between them.
    pub fn key_count(&self) -> u64 {
        self.totals.keys
    }

    /// The bytes that this counts for under `max_memory`.
    pub fn size(&self) -> u64 {
        let props = self.props.as_ref().map_or(0, |props| props.size() as u64);
        ENTITY_SIZE + props + self.rig.as_deref().map_or(0, Rig::size) + self.totals.size
    }

    /// A hash of the name, props, rig, settings and keys.
    pub fn content_hash(&self) -> u128 {
        let props = self.props.as_ref().map_or(0, Value::hash);
        let hash = hash_all([xxh3_128(self.name.as_bytes()), props, self.totals.content]);
        self.rig.as_ref().map_or(hash, |rig| hash_all([hash, rig.hash()]))
    }

    /// A hash of all that a replica must have right: the content, the parent's id and the authors.
    pub fn replica_hash(&self) -> u128 {
        hash_all([self.content_hash(), self.parent.unwrap_or_default().0.into(), self.totals.authors.into()])
    }

    /// A hash of the name, the parent's id, and the tracks with their authors. It leaves out the props and the
    /// rig, which a host may keep up to date by itself.
    pub(crate) fn animation_hash(&self) -> u128 {
        let (name, parent) = (xxh3_128(self.name.as_bytes()), self.parent.unwrap_or_default().0.into());
        hash_all([name, parent, self.totals.content, self.totals.authors.into()])
    }

    pub(super) fn hash_and_size(&self) -> (u128, u64) {
        (self.content_hash(), self.size())
    }
}

impl PartialEq for Entity {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.props, &self.rig, self.parent, self.totals)
            == (&other.name, &other.props, &other.rig, other.parent, other.totals)
    }
}

/// A summary of a track. A save's index cannot tell a per-joint track's tombstones from its keys, so a summary that
/// comes from one includes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrackOutline {
    /// Its name.
    pub name: Name,
    /// Its blend and other settings.
    pub settings: Settings,
    /// How many are stored. On a per-joint track a pose is one, and so is each key of a channel track.
    pub keys: u64,
    /// The first frame and the last.
    pub span: Option<(Frame, Frame)>,
}

impl TrackOutline {
    /// Counts each channel track as part of its per-joint track. The tracks must ascend.
    pub(crate) fn visible(stored: impl Iterator<Item = Self>, has_rig: bool) -> Vec<Self> {
        let mut visible = Vec::<Self>::new();
        for track in stored {
            let name = visible_name(&track.name);
            match visible.last_mut().filter(|last| *last.name == *name) {
                Some(Self { settings, keys, span, .. }) => {
                    settings.per_joint = true;
                    *keys += track.keys;
                    *span =
                        span.iter().chain(&track.span).copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
                }
                None => {
                    let per_joint = track.settings.per_joint || (has_rig && name == RIG_TRACK);
                    visible.push(Self { settings: Settings { per_joint, ..track.settings }, ..track });
                }
            }
        }
        visible
    }
}
