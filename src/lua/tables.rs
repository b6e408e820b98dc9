//! The tables of options that scripts pass, and the words that they choose among.

use std::collections::BTreeMap;

use mlua::{LuaString, Table};

use super::args::{Arg, Fields, from_arg, number, type_name, unknown_option};
use crate::{
    Blend, Contents, Defaults, Destination, Ease, EntityFilter, Error, EventKind, Format, Frame, Frames,
    Grant, Hook, Item, JointId, JointPose, KeyFilter, LoadOptions, MotionOptions, Name, Onto, Options,
    PlayerOptions, Printable, Result, Rig, Right, Rights, Role, Rotation, SaveName, SaveOptions, SaveTo,
    Selection, SendOptions, Share, SmhVersion, Smoothing, Space, Spawn, Sphere, StreamOptions, TrackChange,
    Transform, Trust, Value, VersionFilter, ensure, error,
};

/// A vector that is given as an argument or an option.
pub struct Point(pub [f32; 3]);

/// A joint's name, its parent's name and its rest pose.
struct NamedJoint((Name, Option<Name>, JointPose));

const TRANSFORM: [&str; 5] = ["move", "turn", "pivot", "add", "fields"];
const CONTENTS: [&str; 7] =
    ["entities", "precision", "format", "smh_version", "frame_rate", "animation", "scale"];
const LOADING: [&str; 11] = [
    "only",
    "onto",
    "replace",
    "offset",
    "salvage",
    "trust",
    "from",
    "to",
    "frame_rate",
    "animation",
    "scale",
];

from_arg! {
    Blend = |arg| arg.parse(str::parse);
    Format = |arg| arg.parse(str::parse);
    Hook = |arg| arg.parse(str::parse);
    Right = |arg| arg.parse(str::parse);
    Role = |arg| arg.parse(str::parse);
    SaveTo = |arg| arg.parse(str::parse);
    Smoothing = |arg| arg.parse(str::parse);
    Space = |arg| arg.parse(str::parse);
    EventKind = |arg| arg.parse(event_kind);
    SmhVersion = |arg| Ok([Self::V2, Self::V3, Self::V4][arg.integer(2..=4)? as usize - 2]);
    SaveName = |arg| save_name(arg);

    Point = |arg| spatial(arg, "a vector", |value| value.as_vector()).map(Self);
    Rotation = |arg| spatial(arg, "an angle or a quaternion", |value| value.as_rotation());
    Transform = |arg| transform(&arg.fields(&TRANSFORM)?);

    TrackChange = |arg| track_change(arg);
    Rig = |arg| rig(arg);
    Sphere = |arg| sphere(arg);
    NamedJoint = |arg| joint(arg);
    JointId = |arg| joint_id(arg);
    Selection = |arg| selection(arg);
    Destination = |arg| destination(arg);
    Trust = |arg| trust(arg);
    Grant = |arg| grant(arg);
    Contents = |arg| contents(&arg.fields(&CONTENTS)?);
    SaveOptions = |arg| save_options(arg);
    LoadOptions = |arg| load_options(arg);
    Onto = |arg| if arg.value.is_table() { arg.entries().map(Self::Named) } else { arg.get().map(Self::One) };
}

/// Reads structs from tables that have the same fields. A field that is left out has its default.
macro_rules! same_fields {
    ($($type:ident { $($field:ident),* })*) => {
        from_arg! {$($type = |arg| {
            let fields = arg.fields(&[$(stringify!($field)),*])?;
            Ok(Self { $($field: fields.arg(stringify!($field)).get::<Option<_>>()?.unwrap_or_default()),* })
        };)*}
    };
}

same_fields! {
    Defaults { rights, allowlist, successor }
    Ease { ease_in, ease_out }
    EntityFilter { owner, after, limit, parent }
    KeyFilter { tracks, joints, from, to, after_track, limit }
    PlayerOptions { name, role }
    Share { read, write }
    Spawn { name, props, parent, state }
    VersionFilter { save, entity, before, limit }
}

/// Every kind but `done`, which Lua gives to a callback instead.
fn event_kind(text: &str) -> Result<EventKind> {
    let kinds = EventKind::ALL.into_iter().filter(|&kind| kind != EventKind::Done);
    one_of(text, kinds.map(|kind| (kind.as_str(), kind)))
}

fn one_of<T>(text: &str, choices: impl IntoIterator<Item = (&'static str, T)> + Clone) -> Result<T> {
    choices.clone().into_iter().find_map(|(word, choice)| (word == text).then_some(choice)).ok_or_else(|| {
        let words: Vec<_> = choices.into_iter().map(|(word, _)| word).collect();
        error!(Misuse, "must be one of {}, not \"{}\"", words.join(", "), Printable(text))
    })
}

/// Players type these, so a bad one is refused rather than raised.
fn save_name(arg: &Arg<'_>) -> Result<SaveName> {
    let bytes = arg.get::<LuaString>()?.as_bytes();
    SaveName::parse(str::from_utf8(&bytes).map_err(|_| error!(BadName, "a save's name must be UTF-8"))?)
}

fn spatial<T>(arg: &Arg<'_>, wanted: &str, pick: fn(&Value) -> Option<T>) -> Result<T> {
    arg.get::<Value>().ok().and_then(|value| pick(&value)).ok_or_else(|| arg.must_be(wanted))
}

fn transform(fields: &Fields<'_>) -> Result<Transform> {
    let point = |name| fields.get(name).map(|point| point.map_or([0.0; 3], |Point(xyz)| xyz));
    Ok(Transform {
        shift: point("move")?,
        turn: fields.get("turn")?,
        pivot: point("pivot")?,
        add: fields.get("add")?.unwrap_or_default(),
        fields: fields.get("fields")?,
    })
}

/// The options of `sample_pose`. [`Arg::fields`] makes Lua garbage, so it is left to say what is wrong with bad ones.
pub fn space(arg: &Arg<'_>) -> Result<Space> {
    let read = |options: Value| {
        let Item::Table(mut entries) = options.view().item() else { return None };
        entries.try_fold(Space::default(), |_, (field, space)| {
            space.as_str().filter(|_| field == "space".into())?.parse().ok()
        })
    };
    match arg.value.is_table().then(|| arg.get().ok().and_then(read)).flatten() {
        Some(space) => Ok(space),
        None => Ok(arg.fields(&["space"])?.get("space")?.unwrap_or_default()),
    }
}

fn sphere(arg: &Arg<'_>) -> Result<Sphere> {
    let fields = arg.fields(&["center", "radius"])?;
    let (Point(center), radius) = (fields.arg("center").get()?, fields.arg("radius").get::<f64>()?);
    Ok(Sphere { center, radius: radius as f32 })
}

fn track_change(arg: &Arg<'_>) -> Result<TrackChange> {
    let fields = arg.fields(&["blend", "loop", "per_joint"])?;
    let change = TrackChange {
        blend: fields.get("blend")?,
        looped: fields.get("loop")?,
        per_joint: fields.get("per_joint")?,
    };
    ensure!(change != TrackChange::default(), Misuse, "{arg} must have blend, loop or per_joint");
    Ok(change)
}

fn rig(arg: &Arg<'_>) -> Result<Rig> {
    let fields = arg.fields(&["frame_rate", "joints"])?;
    let joints = fields.arg("joints");
    Rig::check_joint_count(joints.value.as_table().map_or(0, Table::raw_len))?;
    let joints = joints.get::<Option<Vec<NamedJoint>>>()?.unwrap_or_default();
    Rig::with_named_parents(fields.get("frame_rate")?, joints.into_iter().map(|joint| joint.0).collect())
}

fn joint(arg: &Arg<'_>) -> Result<NamedJoint> {
    let fields = arg.fields(&["name", "parent", "rest"])?;
    let read = || {
        let (rest, default) =
            (fields.arg("rest").fields(&["position", "rotation", "scale"])?, JointPose::default());
        let point = |name, default| rest.get(name).map(|point| point.map_or(default, |Point(xyz)| xyz));
        let rest = JointPose {
            position: point("position", default.position)?,
            rotation: rest.get("rotation")?.map_or(default.rotation, Rotation::quat),
            scale: point("scale", default.scale)?,
        };
        Ok(NamedJoint((fields.arg("name").get()?, fields.get("parent")?, rest)))
    };
    read().map_err(|error: Error| error.context(arg))
}

fn joint_id(arg: &Arg<'_>) -> Result<JointId> {
    match arg.value {
        mlua::Value::String(_) => arg.get().map(JointId::Name),
        _ if number(&arg.value).is_some() => arg.integer(i64::MIN..=i64::MAX).map(JointId::Index),
        _ => Err(arg.must_be("a name or an integer")),
    }
}

/// Nil is refused: a script that has lost its selection must not delete every key.
fn selection(arg: &Arg<'_>) -> Result<Selection> {
    arg.get::<Table>()?;
    let fields = arg.fields(&["tracks", "joints", "frames", "from", "to"])?;
    let frames = match (fields.get("frames")?, fields.get("from")?, fields.get("to")?) {
        (Some(frames), None, None) => Frames::List(frames),
        (None, from, to) => Frames::Range(from.unwrap_or(Frame::MIN), to.unwrap_or(Frame::MAX)),
        _ => return Err(error!(Misuse, "{arg} takes frames, or from and to, but not both")),
    };
    Ok(Selection { joints: fields.get("joints")?, tracks: fields.get("tracks")?, frames })
}

fn destination(arg: &Arg<'_>) -> Result<Destination> {
    let fields = arg.fields(&["by", "to"])?;
    match (fields.get("by")?, fields.get("to")?) {
        (Some(by), None) => Ok(Destination::By(by)),
        (None, Some(to)) => Ok(Destination::To(to)),
        _ => Err(error!(Misuse, "{arg} must have either by or to")),
    }
}

fn trust(arg: &Arg<'_>) -> Result<Trust> {
    let trust = arg.fields(&["trust"])?.arg("trust");
    match trust.value {
        mlua::Nil | mlua::Value::Boolean(false) => Ok(Trust::Nobody),
        mlua::Value::Boolean(true) => Ok(Trust::Everyone),
        mlua::Value::Table(_) => trust.get().map(Trust::Players),
        _ => Err(trust.must_be("a boolean or a list")),
    }
}

fn grant(arg: &Arg<'_>) -> Result<Grant> {
    arg.get::<Table>()?;
    let fields = arg.fields(
        &[&Right::ALL.map(Right::as_str)[..], &["tracks", "joints", "frames", "own_keys"]].concat(),
    )?;
    let mut rights = Rights::NONE;
    for right in Right::ALL {
        if fields.get(right.as_str())?.unwrap_or(right == Right::View) {
            rights = rights.with(right);
        }
    }
    let is_hidden = fields.get("view")? == Some(false);
    ensure!(!is_hidden || rights == Rights::NONE, Misuse, "view cannot be false beside another right");
    let frames = fields.get::<Vec<Frame>>("frames")?.map(<[Frame; 2]>::try_from).transpose();
    let frames = frames.map_err(|_| error!(Misuse, "frames must be {{first, last}}"))?.map(Into::into);
    let own_keys = fields.get("own_keys")?.unwrap_or_default();
    Ok(Grant { rights, tracks: fields.get("tracks")?, joints: fields.get("joints")?, frames, own_keys })
}

fn contents(fields: &Fields<'_>) -> Result<Contents> {
    let format =
        fields.get::<Format>("format")?.unwrap_or_default().with_smh_version(fields.get("smh_version")?);
    let format = format.ok_or_else(|| error!(Misuse, "smh_version needs format = \"smh\""))?;
    Ok(Contents {
        entities: fields.get("entities")?,
        precision: fields.get("precision")?,
        format,
        motion: motion(fields)?,
    })
}

fn motion(fields: &Fields<'_>) -> Result<MotionOptions> {
    let (frame_rate, animation) = (fields.get("frame_rate")?, fields.get("animation")?);
    Ok(MotionOptions { frame_rate, animation, scale: fields.get("scale")? })
}

fn save_options(arg: &Arg<'_>) -> Result<SaveOptions> {
    let fields = arg.fields(&[&CONTENTS[..], &["to", "overwrite", "append"]].concat())?;
    let default = SaveOptions::default();
    Ok(SaveOptions {
        contents: contents(&fields)?,
        to: fields.get("to")?,
        overwrite: fields.get("overwrite")?.unwrap_or(default.overwrite),
        append: fields.get("append")?.unwrap_or(default.append),
    })
}

fn load_options(arg: &Arg<'_>) -> Result<LoadOptions> {
    let fields = arg.fields(&LOADING)?;
    let (only, offset) = (fields.arg("only"), fields.arg("offset"));
    let (shift, transform) = if offset.value.is_table() {
        let offset = offset.fields(&[&["frames"], &TRANSFORM[..]].concat())?;
        (offset.get("frames")?, Some(transform(&offset)?).filter(|moves| *moves != Transform::default()))
    } else {
        (offset.get()?, None)
    };
    let (from, to) = (fields.get("from")?, fields.get("to")?);
    Ok(LoadOptions {
        frames: from.or(to).map(|_| (from.unwrap_or(Frame::MIN), to.unwrap_or(Frame::MAX))),
        only: (!only.value.is_nil()).then(|| only.one_or_more()).transpose()?,
        onto: fields.get("onto")?,
        replace: fields.get("replace")?.unwrap_or_default(),
        shift: shift.unwrap_or_default(),
        transform,
        salvage: fields.get("salvage")?.unwrap_or_default(),
        trust: fields.get("trust")?.unwrap_or_default(),
        motion: motion(&fields)?,
    })
}

/// Only a client's streams take `to`.
/// Players may type these too.
pub fn file_name(arg: &Arg<'_>) -> Result<String> {
    String::from_utf8(arg.get::<LuaString>()?.as_bytes().to_vec())
        .map_err(|_| error!(BadName, "{arg} must be UTF-8"))
}

pub fn send_options(arg: &Arg<'_>) -> Result<SendOptions> {
    let fields = arg.fields(&["save_as", "timeout"])?;
    let save_as = Some(fields.arg("save_as")).filter(|name| !name.value.is_nil());
    Ok(SendOptions { save_as: save_as.as_ref().map(file_name).transpose()?, timeout: fields.get("timeout")? })
}

pub fn stream_options(arg: &Arg<'_>, on_client: bool) -> Result<StreamOptions> {
    let fields = arg.fields(if on_client { &["timeout", "pieces", "to"] } else { &["timeout", "pieces"] })?;
    let timeout = fields.get("timeout")?;
    ensure!(timeout.is_none_or(|seconds: f64| seconds > 0.0), Misuse, "timeout must be above 0");
    let (pieces, to) = (fields.get("pieces")?.unwrap_or_default(), fields.arg("to"));
    let to_all = !to.value.is_nil() && to.parse(|text| one_of(text, [("server", false), ("all", true)]))?;
    Ok(StreamOptions { timeout, pieces, to_all })
}

/// Takes every field but the one named `except`. They are sorted, so that the same table gives the same error.
pub fn session_options(table: &Table, except: Option<&str>) -> Result<Options> {
    let mut given = BTreeMap::new();
    for entry in table.pairs::<mlua::Value, mlua::Value>() {
        let (key, value) = entry?;
        let name = key.as_string().ok_or_else(|| unknown_option(&key))?.to_string_lossy();
        let Some(parts) = value.as_table().filter(|_| name == "state_precision") else {
            given.insert(name, value);
            continue;
        };
        for entry in parts.pairs::<mlua::Value, mlua::Value>() {
            let (part, value) = entry?;
            let part =
                part.as_string().ok_or_else(|| error!(Misuse, "{name} takes position and rotation"))?;
            given.insert(format!("{name}.{}", part.to_string_lossy()), value);
        }
    }
    given.iter().try_fold(Options::new(), |options, (name, value)| {
        let subject = Printable(name);
        Ok(match (value, number(value)) {
            _ if except == Some(name) => options,
            (_, Some(number)) => options.set(name, number),
            (mlua::Value::Boolean(flag), _) => options.set(name, *flag),
            (mlua::Value::String(text), _) => {
                options.set(name, &*text.to_str().map_err(|_| error!(Misuse, "{subject} must be UTF-8"))?)
            }
            _ => return Err(error!(Misuse, "no option \"{subject}\" takes a {}", type_name(value))),
        })
    })
}
