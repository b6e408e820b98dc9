//! What scripts are given: results, the arguments of signals, and hooks' questions.

use godot::prelude::*;
use keystage::{
    Activity, Answer, Blend, Bytes, Cause, Code, Digest, EntityId, EntityInfo, EntityView, Error, Event,
    EventKind, Grant, JointId, JointPose, Key, KeyRow, Listed, ListedVersion, Name, PlayerId, PlayerInfo,
    ProgressReport, Question, Rig, Right, Role, Saved, Stats, UndoState, Value, Warnings,
};

use crate::values::{decode, quaternion};

/// Anything that can be handed to a script.
pub trait Out {
    fn out(&self) -> Variant;
}

/// A dictionary of some fields. One that has no `= value` takes the variable of its name.
macro_rules! record {
    ($($name:ident $(= $value:expr)?),* $(,)?) => {{
        let mut record = VarDictionary::new();
        $(record.set(&stringify!($name).to_variant(), &record!(@value $name $($value)?).out());)*
        record
    }};
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

macro_rules! out {
    ($($($type:ty),* => |$it:ident| $plain:expr;)*) => {
        $($(impl Out for $type {
            fn out(&self) -> Variant {
                let $it = self;
                $plain.to_variant()
            }
        })*)*
    };
}

out! {
    bool, i32, u32, f64, String, Variant, VarArray, VarDictionary, Vector3, Quaternion => |it| it;
    u64, usize => |count| i64::try_from(*count).unwrap_or(i64::MAX);
    str => |text| GString::from(text);
    Name, PlayerId => |name| GString::from(&**name);
    Code, Role, Blend, Cause, Activity => |word| word.as_str();
    Digest => |digest| digest.to_string();
    EntityId => |id| id.0.out();
    Bytes => |bytes| PackedByteArray::from(&bytes[..]);
    Value => |value| decode(value.view());
    Warnings => |warnings| strings(&warnings.0);
    JointId => |joint| match joint { JointId::Index(index) => index.to_variant(), JointId::Name(name) => name.out() };
    JointPose => |it| pose(it);
    Rig => |it| rig(it);
    Grant => |it| grant(it);
    Listed => |it| listed(it);
    ListedVersion => |it| version(it);
    EntityInfo => |it| entity_info(it);
    Answer => |it| answer(it);
}

impl<T: Out + ?Sized> Out for &T {
    fn out(&self) -> Variant {
        (**self).out()
    }
}

impl<T: Out> Out for Option<T> {
    fn out(&self) -> Variant {
        self.as_ref().map_or_else(Variant::nil, Out::out)
    }
}

impl<T: Out> Out for [T] {
    fn out(&self) -> Variant {
        self.iter().map(Out::out).collect::<VarArray>().to_variant()
    }
}

impl<T: Out> Out for Vec<T> {
    fn out(&self) -> Variant {
        self[..].out()
    }
}

pub fn map(entries: impl IntoIterator<Item = (impl Out, impl Out)>) -> VarDictionary {
    let mut map = VarDictionary::new();
    entries.into_iter().for_each(|(key, value)| map.set(&key.out(), &value.out()));
    map
}

pub fn strings<'a, T: std::ops::Deref<Target = str> + 'a>(
    texts: impl IntoIterator<Item = &'a T>,
) -> PackedStringArray {
    texts.into_iter().map(|text| GString::from(&**text)).collect()
}

/// An id as scripts have it, where 0 is none.
pub fn id(entity: Option<EntityId>) -> i64 {
    entity.map_or(0, |id| id.0.cast_signed())
}

fn answer(answer: &Answer) -> Variant {
    match answer {
        Answer::Saved(Saved { path, bytes, .. }, warnings) => record! { path, bytes, warnings },
        Answer::Exported(data, warnings) => record! { data, warnings },
        Answer::Loaded(entities, warnings) => {
            record! { entities = map(entities.iter().map(|(name, id)| (name, id))), warnings }
        }
        Answer::Listing(saves) => record! { saves, warnings = Warnings::default() },
        Answer::PartialListing(saves, warnings) => record! { saves, warnings },
        Answer::Info { file: Saved { path, bytes, .. }, owner, info } => record! {
            path, bytes, owner, version = info.version, digest = info.digest, precision = info.precision,
            entities = &info.entities,
        },
        Answer::Deleted(Saved { path, bytes, .. }) | Answer::Shared(Saved { path, bytes, .. }) => {
            record! { path, bytes }
        }
        Answer::Sent(bytes) => record! { bytes },
        Answer::SentFile { bytes, deliveries } => {
            let spared: u64 = deliveries.iter().map(|it| it.spared).sum();
            let failed = deliveries.iter().filter_map(|it| Some((&it.player, it.result.as_ref().err()?)));
            let why = |Error { code, message }: &Error| record! { code, message };
            record! { bytes, spared, failed = map(failed.map(|(player, error)| (player, why(error)))) }
        }
        Answer::Versions(versions) => record! { versions },
        Answer::Marked(version, warnings) => record! { version, warnings },
        _ => VarDictionary::new(),
    }
    .to_variant()
}

pub fn key_row((track, row): (&Name, KeyRow<'_>)) -> VarDictionary {
    let KeyRow { frame, ease_in, ease_out, author, .. } = row;
    record! { frame, track, ease_in, ease_out, author }
}

pub fn event_key((track, Key { frame, value, author, .. }): (&Name, &Key)) -> VarDictionary {
    record! { frame, track, value, author }
}

pub fn entity(view: &EntityView<'_>) -> VarDictionary {
    let EntityView { entity, owner, epoch, authority, grants, rooms, .. } = *view;
    let (from, to) = entity.span().unzip();
    let tracks = entity.tracks().map(|track| {
        let settings = track.settings();
        let mut about =
            record! { keys = track.key_count(), blend = settings.blend, per_joint = settings.per_joint };
        about.set(&"loop".to_variant(), &settings.looped.out());
        (track.name(), about)
    });
    record! {
        id = entity.id(), name = entity.name(), props = entity.props(), parent = entity.parent(), owner, epoch,
        authority, tracks = map(tracks), rig = entity.rig(), grants = map(grants), rooms, from, to,
    }
}

fn pose(&JointPose { position, rotation, scale }: &JointPose) -> VarDictionary {
    let [position, scale] = [position, scale].map(Vector3::from_array);
    record! { position, rotation = quaternion(rotation), scale }
}

/// As `set_rig` takes it.
fn rig(rig: &Rig) -> VarDictionary {
    let joints = rig.joints().iter().map(|joint| {
        record! { name = &joint.name, parent = joint.parent.map(|place| &rig.joints()[place].name), rest = joint.rest }
    });
    record! { frame_rate = rig.frame_rate(), joints = joints.collect::<Vec<_>>() }
}

/// As the `rights` that would make it.
fn grant(Grant { rights, tracks, joints, frames, own_keys }: &Grant) -> VarDictionary {
    let mut grant =
        record! { tracks, joints, frames = frames.map(|(first, last)| vec![first, last]), own_keys };
    Right::ALL.into_iter().for_each(|right| grant.set(&right.as_str().out(), &rights.has(right).out()));
    grant
}

pub fn player(PlayerInfo { id, name, role, linked, selection, .. }: PlayerInfo<'_>) -> VarDictionary {
    record! { id, name, role, linked, selection }
}

pub fn history(UndoState { undo, redo, undo_label, redo_label, .. }: UndoState) -> VarDictionary {
    record! { undo, redo, undo_label, redo_label }
}

pub fn stats(stats: Stats) -> VarDictionary {
    let Stats { entities, players, memory, pending_edits, pending_tasks, pending_events, .. } = stats;
    let Stats { pending_updates, bytes_sent, bytes_received, bytes_queued, .. } = stats;
    let Stats { messages_sent, messages_received, longest_tick, .. } = stats;
    record! {
        entities, players, memory, pending_edits, pending_tasks, pending_events, pending_updates, bytes_sent,
        bytes_received, bytes_queued, messages_sent, messages_received, longest_tick = longest_tick.as_secs_f64(),
    }
}

fn listed(Listed { name, path, is_folder, bytes, modified, owner, private, .. }: &Listed) -> VarDictionary {
    record! { name, path, folder = is_folder, bytes, modified, owner, private }
}

fn version(listed: &ListedVersion) -> VarDictionary {
    let ListedVersion { number, time, what, save, player, label, entities, keys, .. } = listed;
    let save = save.as_ref().map(ToString::to_string);
    record! { version = number, time, what = what.as_str(), save, player, label, entities, keys }
}

fn entity_info(EntityInfo { name, parent, props, tracks, .. }: &EntityInfo) -> VarDictionary {
    record! { name, parent, props, tracks = map(tracks.iter().map(|track| (&track.name, track.keys))) }
}

pub fn question(
    Question { player, entity, track, frame, name, state, owner, props, parent, .. }: &Question,
) -> VarDictionary {
    let name = name.as_ref().map(|name| name.as_str());
    record! { player, entity, track, frame, name, state, owner, props, parent }
}

/// The session's signal for an event, with its arguments. The ends of requests have none, nor have errors.
pub fn signal(event: &Event) -> Option<(&'static str, Vec<Variant>)> {
    let text = |text: Option<&str>| text.unwrap_or_default().out();
    Some(match event {
        Event::Keys { entity, span, player, cause } => {
            let details = record! {
                tracks = &span.tracks, from = span.from, to = span.to, player = text(player.as_deref()), cause,
            };
            ("keys_changed", vec![entity.out(), details.out()])
        }
        Event::Entity { kind, entity, player, cause } => {
            let name = match kind {
                EventKind::Spawned => "spawned",
                EventKind::Despawned => "despawned",
                EventKind::Changed => "entity_changed",
                EventKind::Owner => "owner_changed",
                EventKind::Access => "access_changed",
                EventKind::Request => "ownership_requested",
                EventKind::Authority => "authority_changed",
                EventKind::State => "state_changed",
                _ => return None,
            };
            (name, vec![entity.out(), text(player.as_deref()), cause.out()])
        }
        Event::Player { player, why: Some(Error { code, message }), .. } => {
            ("left", vec![player.out(), code.out(), message.out()])
        }
        Event::Player { kind, player, .. } => {
            let name = match kind {
                EventKind::Joining => "joining",
                EventKind::Joined => "joined",
                EventKind::Roster => "roster_changed",
                EventKind::Presence => "presence_changed",
                EventKind::Playback => "playback_changed",
                _ => return None,
            };
            (name, vec![player.out()])
        }
        Event::Stream { from, channel, data, offset, total } => (
            "stream_received",
            vec![text(from.as_deref()), channel.out(), data.out(), offset.out(), total.out()],
        ),
        Event::File { from, file } => {
            ("file_received", vec![text(from.as_deref()), file.path.out(), file.bytes.out()])
        }
        Event::Progress(ProgressReport { what, done, total, player, .. }) => {
            ("progressed", vec![what.out(), done.out(), total.out(), text(player.as_deref())])
        }
        Event::Saved { what, file, .. } => ("autosaved", vec![what.out(), file.path.out()]),
        Event::Recoverable => ("recoverable", Vec::new()),
        _ => return None,
    })
}
