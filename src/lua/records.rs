//! The tables that scripts are given: results, events and questions.

use super::values::{Out, record};
use crate::{
    Activity, Answer, Blend, Cause, Code, Deletion, Delivery, Digest, EntityId, EntityInfo, EntityView,
    Error, Event, Grant, JOINT_FLOATS, Joint, JointId, JointPose, Key, KeyRow, Listed, ListedVersion, Name,
    PlayerId, PlayerInfo, ProgressReport, Question, RequestId, Result, Rig, Right, Role, Saved, Stats,
    TrackSettings, Value, Warnings,
};

macro_rules! into_out {
    ($($($type:ty),* => |$it:ident| $plain:expr;)*) => {
        $($(impl From<$type> for Out {
            fn from($it: $type) -> Self {
                $plain.into()
            }
        })*)*
    };
}

into_out! {
    PlayerId => |id| id.0;
    EntityId, RequestId => |id| id.0;
    Code, Role, Blend, Cause, Activity => |word| word.as_str();
    Digest => |digest| digest.to_string();
    Grant => |it| grant(it);
    Listed => |it| listed(it);
    ListedVersion => |it| version(it);
    EntityInfo => |it| entity_info(it);
    PlayerInfo<'_> => |it| player(it);
    Stats => |it| stats(&it);
    Question => |it| question(it);
    Event => |it| event(it);
}

pub fn refusal(error: Error) -> [Out; 3] {
    [Out::Nil, error.message.into(), error.code.into()]
}

/// A table that may be too large to make in one go.
pub struct Rows<'a> {
    pub len: usize,
    pub is_list: bool,
    /// The key and the value of the row with this number, counted from 0.
    pub row: Box<dyn Fn(usize) -> (Out, Out) + 'a>,
}

impl<'a> Rows<'a> {
    fn list(items: &'a [impl Clone + Into<Out>]) -> Self {
        Self { len: items.len(), is_list: true, row: Box::new(|at| ((at + 1).into(), (&items[at]).into())) }
    }

    fn map(entries: &'a [(Name, EntityId)]) -> Self {
        let row = |at: usize| ((&entries[at].0).into(), entries[at].1.into());
        Self { len: entries.len(), is_list: false, row: Box::new(row) }
    }

    /// Adds a field, which holds a short list.
    fn with(self, field: &'static str, texts: &'a [String]) -> Self {
        let Self { len, row, .. } = self;
        let row = move |at| if at < len { row(at) } else { (field.into(), Out::list(texts)) };
        Self { len: len + 1, is_list: false, row: Box::new(row) }
    }
}

/// What a `done` callback gets, with whatever `table` gives in the place of each table that may be large.
pub fn answer<'a>(answer: &'a Answer, mut table: impl FnMut(Rows<'a>) -> Out) -> Vec<Out> {
    vec![match answer {
        Answer::Saved(Saved { path, bytes }, Warnings(warnings)) => {
            record! { path, bytes, warnings = table(Rows::list(warnings)) }
        }
        Answer::Exported(bytes, Warnings(warnings)) => {
            return vec![bytes.into(), table(Rows::list(warnings))];
        }
        Answer::Loaded(entities, Warnings(warnings)) => {
            record! { entities = table(Rows::map(entities)), warnings = table(Rows::list(warnings)) }
        }
        Answer::Listing(entries) => table(Rows::list(entries)),
        Answer::PartialListing(entries, Warnings(warnings)) => {
            table(Rows::list(entries).with("warnings", warnings))
        }
        Answer::Info { file: Saved { path, bytes }, owner, info } => record! {
            path,
            bytes,
            owner,
            version = info.version,
            digest = info.digest,
            precision = info.precision,
            entities = table(Rows::list(&info.entities)),
        },
        Answer::Deleted(Saved { path, bytes }) | Answer::Shared(Saved { path, bytes }) => {
            record! { path, bytes }
        }
        Answer::Dismissed => true.into(),
        Answer::Sent(bytes) => record! { bytes },
        Answer::SentFile { bytes, deliveries } => {
            let row = |at: usize| ((&deliveries[at].player).into(), delivery(&deliveries[at]));
            let failed = deliveries.iter().filter(|it| it.result.is_err()).map(|it| &it.player);
            record! {
                bytes,
                spared = deliveries.iter().map(|it| it.spared).sum::<u64>(),
                targets = table(Rows { len: deliveries.len(), is_list: false, row: Box::new(row) }),
                failed = Out::list(failed),
            }
        }
        Answer::Versions(versions) => table(Rows::list(versions)),
        Answer::Marked(version, Warnings(warnings)) => {
            record! { version, warnings = table(Rows::list(warnings)) }
        }
    }]
}

fn delivery(Delivery { result, spared, .. }: &Delivery) -> Out {
    match result {
        Ok(()) => record! { ok = true, spared },
        Err(Error { code, message }) => record! { ok = false, code, message },
    }
}

pub fn deletions(deletions: Vec<Deletion>) -> Out {
    Out::list(deletions.into_iter().map(|Deletion { number, player, entities, from, to, .. }| {
        record! { number, player, entities = Out::list(entities), from, to }
    }))
}

/// Keys without their values.
pub fn keys(keys: Vec<(&Name, KeyRow<'_>)>) -> Out {
    Out::list(keys.into_iter().map(|(track, key)| {
        let KeyRow { frame, ease_in, ease_out, author, .. } = key;
        record! { frame, track, ease_in, ease_out, author }
    }))
}

pub fn event_keys(keys: Vec<(&Name, &Key)>) -> Out {
    Out::list(keys.into_iter().map(|(track, Key { frame, value, author, .. })| {
        record! { frame, track, value, author }
    }))
}

pub fn entity(view: &EntityView<'_>, with_joints: bool) -> Out {
    let EntityView { entity, owner, epoch, authority, grants, rooms, .. } = *view;
    let (from, to) = entity.span().unzip();
    let tracks_where = |is_on: fn(TrackSettings) -> bool| {
        let mut tracks = entity.tracks().filter(|track| is_on(track.settings())).peekable();
        tracks.peek().is_some().then(|| Out::map(tracks.map(|track| (track.name(), true))))
    };
    record! {
        id = entity.id(),
        name = entity.name(),
        owner,
        epoch,
        authority,
        parent = entity.parent(),
        props = entity.props(),
        tracks = Out::map(entity.tracks().map(|track| (track.name(), track.key_count()))),
        blends = Out::map(entity.tracks().map(|track| (track.name(), track.blend()))),
        loops = tracks_where(|settings| settings.looped),
        per_joint = tracks_where(|settings| settings.per_joint),
        rig = entity.rig().map(|it| rig(it, with_joints)),
        grants = Out::map(grants),
        rooms = Out::list(rooms),
        from,
        to,
    }
}

/// As `set_rig` takes it.
fn rig(rig: &Rig, with_joints: bool) -> Out {
    let joint = |Joint { name, parent, rest }: &Joint| {
        let (position, rotation, scale) =
            (Value::vector(rest.position), Value::quat(rest.rotation), Value::vector(rest.scale));
        record! { name, parent = parent.map(|place| &rig.joints()[place].name), rest = record! { position, rotation, scale } }
    };
    let joints = with_joints.then(|| Out::list(rig.joints().iter().map(joint)));
    record! { frame_rate = rig.frame_rate(), joints }
}

fn joint_id(joint: JointId) -> Out {
    match joint {
        JointId::Index(index) => Out::Integer(index),
        JointId::Name(name) => name.into(),
    }
}

/// As the `rights` that would make it.
fn grant(Grant { rights, tracks, joints, frames, own_keys }: Grant) -> Out {
    let joints = joints.map(|joints| Out::list(joints.into_iter().map(joint_id)));
    let limits = record! { tracks, joints, frames = frames.map(|(first, last)| vec![first, last]), own_keys };
    Right::ALL.into_iter().fold(limits, |table, right| table.with(right.as_str(), rights.has(right)))
}

fn player(PlayerInfo { id, name, role, linked, lite, selection, .. }: PlayerInfo<'_>) -> Out {
    record! { id, name, role, linked, lite, selection = Out::list(selection) }
}

fn stats(stats: &Stats) -> Out {
    let Stats { entities, players, memory, pending_edits, pending_tasks, pending_events, .. } = *stats;
    let Stats { pending_updates, bytes_sent, bytes_received, bytes_queued, .. } = *stats;
    let Stats { messages_sent, messages_received, longest_tick, .. } = *stats;
    record! {
        entities, players, memory, pending_edits, pending_tasks, pending_events, pending_updates, bytes_sent,
        bytes_received, bytes_queued, messages_sent, messages_received, longest_tick = longest_tick.as_secs_f64(),
    }
}

fn listed(Listed { name, path, is_folder, bytes, modified, owner, private }: Listed) -> Out {
    record! { name, path, folder = is_folder, bytes, modified, owner, private }
}

fn version(ListedVersion { number, time, what, save, player, label, entities, keys }: ListedVersion) -> Out {
    let save = save.map(|save| save.to_string());
    record! { version = number, time, what = what.as_str(), save, player, label, entities, keys }
}

fn entity_info(EntityInfo { name, parent, props, tracks, .. }: EntityInfo) -> Out {
    record! { name, parent, props, tracks = Out::map(tracks.into_iter().map(|track| (track.name, track.keys))) }
}

fn question(question: Question) -> Out {
    let Question { hook: _, player, entity, track, frame, name, state, owner, props, parent } = question;
    let name = name.map(|name| name.as_str().to_owned());
    record! { player, entity, track, frame, name, state, owner, props, parent }
}

fn event(event: Event) -> Out {
    let name = event.kind().as_str();
    let split = |error: Option<Error>| error.map(|error| (error.code, error.message)).unzip();
    let fields = match event {
        Event::Keys { entity, span, player, cause } => {
            record! { entity, tracks = span.tracks, from = span.from, to = span.to, player, cause }
        }
        Event::Entity { entity, player, cause, .. } => record! { entity, player, reason = cause },
        Event::Settled { request, player, result } => {
            let (code, message) = split(result.err());
            record! { edit = request, player, code, message }
        }
        Event::Player { player, why, .. } => {
            let (code, message) = split(why);
            record! { player, code, message }
        }
        Event::Stream { from, channel, data, offset, total } => {
            record! { from, channel, data, offset, total }
        }
        Event::Progress(ProgressReport { what, done, total, request, player, channel, path, spared }) => {
            record! { what, done, total, request, player, channel, path, spared }
        }
        Event::File { from, file: Saved { path, bytes } } => record! { from, path, bytes },
        Event::Delivery { request, delivery: it } => {
            delivery(&it).with("request", request).with("player", it.player)
        }
        Event::Saved { what, player, file: Saved { path, bytes } } => record! { what, player, path, bytes },
        Event::Error { player, error: Error { code, message } } => record! { player, code, message },
        Event::Recoverable | Event::Done { .. } => record! {},
    };
    fields.with("event", name)
}

/// From each joint's name to its pose.
pub fn poses(joints: Vec<(&Name, JointPose)>) -> Result<Out> {
    let vector = || Value::vector([0.0; 3]);
    let mut value =
        Value::table([("position", vector()), ("rotation", Value::quat([0.0; 4])), ("scale", vector())])?;
    let entry = |(name, pose): (&Name, JointPose)| {
        value.set_floats(&<[f32; JOINT_FLOATS]>::from(pose))?;
        Ok((name.clone(), value.clone()))
    };
    joints.into_iter().map(entry).collect::<Result<_>>().map(Out::Values)
}
