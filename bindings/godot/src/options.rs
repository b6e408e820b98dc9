//! The dictionaries that scripts pass. They have the same keys as Lua's tables.

use godot::builtin::VariantType;
use godot::classes::Engine;
use godot::prelude::*;
use keystage::{
    Blend, Contents, Defaults, Destination, Ease, EntityFilter, Format, Frame, Frames, Grant, Hook, JointId,
    JointPose, KeyFilter, LoadOptions, MotionOptions, Name, Onto, Options, PlayerOptions, Result, Rig, Right,
    Rights, Role, Rotation, SaveName, SaveOptions, SaveTo, Selection, SendOptions, Share, SmhVersion,
    Smoothing, Space, StreamOptions, Tolerance, TrackChange, Transform, Value, VersionFilter, ensure, error,
};

use crate::args::{Arg, Fields, from_arg};
use crate::values::{rotation_of, xyzw};

/// The parts of a joint's pose that were given.
#[derive(Default)]
pub struct PartialPose {
    position: Option<Vector3>,
    rotation: Option<Quaternion>,
    scale: Option<Vector3>,
}

/// From joints' names to their poses, as `set_joints` takes them.
pub struct Poses(pub Value);

/// The shared playback, with every number a float as the playhead needs.
pub struct Playback(pub Value);

const TRANSFORM: [&str; 5] = ["move", "turn", "pivot", "add", "fields"];
const MOTION: [&str; 3] = ["frame_rate", "animation", "scale"];
const CONTENTS: [&str; 4] = ["entities", "precision", "format", "smh_version"];
const LOADING: [&str; 8] = ["only", "onto", "replace", "offset", "salvage", "trust", "from", "to"];

from_arg! {
    Blend = |arg| arg.parse(str::parse);
    Format = |arg| arg.parse(str::parse);
    Hook = |arg| arg.parse(str::parse);
    Right = |arg| arg.parse(str::parse);
    Role = |arg| arg.parse(str::parse);
    SaveTo = |arg| arg.parse(str::parse);
    Smoothing = |arg| arg.parse(str::parse);
    Space = |arg| arg.parse(str::parse);
    SaveName = |arg| arg.get::<String>()?.parse();
    SmhVersion = |arg| smh_version(arg);
    JointId = |arg| arg.value.try_to().map(Self::Index).or_else(|_| arg.get().map(Self::Name));
    Onto = |arg| if arg.is(VariantType::DICTIONARY) { arg.entries().map(Self::Named) } else { arg.get().map(Self::One) };

    Transform = |arg| transform(&arg.fields(&TRANSFORM)?);
    Tolerance = |arg| tolerance(arg);
    TrackChange = |arg| track_change(arg);
    PartialPose = |arg| partial_pose(arg);
    Poses = |arg| poses(arg);
    Playback = |arg| playback(arg);
    Rig = |arg| rig(arg);
    Selection = |arg| selection(arg);
    Destination = |arg| destination(arg);
    Grant = |arg| grant(arg);
    Contents = |arg| contents(&arg.fields(&[&CONTENTS[..], &MOTION].concat())?);
    SaveOptions = |arg| save_options(arg);
    LoadOptions = |arg| load_options(arg);
    StreamOptions = |arg| stream_options(arg);
}

/// Reads structs from dictionaries that have the same fields. A field that is left out has its default.
macro_rules! same_fields {
    ($($type:ident { $($field:ident),* })*) => {
        from_arg! {$($type = |arg| {
            let fields = arg.fields(&[$(stringify!($field)),*])?;
            Ok(Self { $($field: fields.or_default(stringify!($field))?),* })
        };)*}
    };
}

same_fields! {
    Defaults { rights, allowlist, successor }
    Ease { ease_in, ease_out }
    EntityFilter { owner, parent, after, limit }
    KeyFilter { tracks, joints, from, to, after_track, limit }
    PlayerOptions { name, role }
    SendOptions { save_as, timeout }
    Share { read, write }
    VersionFilter { save, entity, before, limit }
}

/// Adds a script's options for a session to others.
pub fn session_options(mut options: Options, arg: &Arg) -> Result<Options> {
    for (name, value) in arg.entries::<Arg>()? {
        options = match value.value.get_type() {
            _ if name == *"dir" => options.dir(real_path(&value.get::<String>()?)),
            VariantType::BOOL => options.set(&name, value.get::<bool>()?),
            VariantType::INT | VariantType::FLOAT => options.set(&name, value.get::<f64>()?),
            _ => options.set(&name, value.get::<String>()?.as_str()),
        };
    }
    Ok(options)
}

/// Makes one of the system's paths of one that starts with `user://` or `res://`.
fn real_path(path: &str) -> String {
    let mut settings =
        Engine::singleton().get_singleton("ProjectSettings").expect("every build of Godot has it");
    settings.call("globalize_path", &[path.to_variant()]).to()
}

fn smh_version(arg: &Arg) -> Result<SmhVersion> {
    let place = arg.get::<usize>()?.wrapping_sub(2);
    let version = [SmhVersion::V2, SmhVersion::V3, SmhVersion::V4].get(place).copied();
    version.ok_or_else(|| error!(Misuse, "{arg} must be 2, 3 or 4"))
}

fn transform(fields: &Fields) -> Result<Transform> {
    Ok(Transform {
        shift: fields.or_default::<Vector3>("move")?.to_array(),
        turn: fields.get("turn")?.map(xyzw).map(Rotation::Quat),
        pivot: fields.or_default::<Vector3>("pivot")?.to_array(),
        add: fields.or_default("add")?,
        fields: fields.get("fields")?,
    })
}

fn tolerance(arg: &Arg) -> Result<Tolerance> {
    let fields = arg.fields(&["error", "degrees", "reach"])?;
    Ok(Tolerance {
        error: fields.arg("error").get()?,
        degrees: fields.get("degrees")?,
        reach: fields.get("reach")?,
    })
}

fn track_change(arg: &Arg) -> Result<TrackChange> {
    let fields = arg.fields(&["blend", "loop", "per_joint"])?;
    let (blend, looped, per_joint) = (fields.get("blend")?, fields.get("loop")?, fields.get("per_joint")?);
    let change = TrackChange { blend, looped, per_joint };
    ensure!(change != TrackChange::default(), Misuse, "{arg} must have blend, loop or per_joint");
    Ok(change)
}

fn partial_pose(arg: &Arg) -> Result<PartialPose> {
    if let Ok(transform) = arg.value.try_to() {
        return Ok(PartialPose::of(transform));
    }
    let fields = arg.fields(&["position", "rotation", "scale"])?;
    Ok(PartialPose {
        position: fields.get("position")?,
        rotation: fields.get("rotation")?,
        scale: fields.get("scale")?,
    })
}

impl PartialPose {
    /// Splits a transform as a `Skeleton3D` does.
    pub fn of(Transform3D { basis, origin }: Transform3D) -> Self {
        let [x, y, _] = basis.to_cols();
        let mirror = if basis.determinant() < 0.0 { -1.0 } else { 1.0 };
        let rotation = Some(rotation_of(x * mirror, y * mirror));
        Self { position: Some(origin), rotation, scale: Some(basis.get_scale()) }
    }

    /// What was left out is no move, no turn and a scale of 1.
    pub fn filled(&self) -> JointPose {
        JointPose {
            position: self.position.unwrap_or(Vector3::ZERO).to_array(),
            rotation: xyzw(self.rotation.unwrap_or(Quaternion::IDENTITY)),
            scale: self.scale.unwrap_or(Vector3::ONE).to_array(),
        }
    }

    fn value(&self) -> Result<Value> {
        let vector = |vector: Vector3| Value::vector(vector.to_array());
        let parts = [
            ("position", self.position.map(vector)),
            ("rotation", self.rotation.map(xyzw).map(Value::quat)),
            ("scale", self.scale.map(vector)),
        ];
        Value::table(parts.into_iter().filter_map(|(name, part)| Some((name, part?))))
    }
}

fn poses(arg: &Arg) -> Result<Poses> {
    let poses = arg.entries::<PartialPose>()?;
    let values = poses.iter().map(|(joint, pose)| Ok((&**joint, pose.value()?)));
    Value::table(values.collect::<Result<Vec<_>>>()?).map(Poses)
}

fn playback(arg: &Arg) -> Result<Playback> {
    let (flags, numbers) = (["playing", "loop"], ["frame", "rate", "from", "to"]);
    let (fields, mut entries) = (arg.fields(&[&flags[..], &numbers].concat())?, Vec::new());
    for name in flags {
        entries.extend(fields.get::<bool>(name)?.map(|flag| (name, Value::from(flag))));
    }
    for name in numbers {
        entries.extend(fields.get::<f64>(name)?.map(|number| (name, Value::from(number))));
    }
    Value::table(entries).map(Playback)
}

fn rig(arg: &Arg) -> Result<Rig> {
    let joint = |arg: Arg| -> Result<(Name, Option<Name>, JointPose)> {
        let fields = arg.fields(&["name", "parent", "rest"])?;
        Ok((
            fields.arg("name").get()?,
            fields.get("parent")?,
            fields.or_default::<PartialPose>("rest")?.filled(),
        ))
    };
    let fields = arg.fields(&["frame_rate", "joints"])?;
    let joints = fields.or_default::<Vec<Arg>>("joints")?.into_iter().map(joint);
    Rig::with_named_parents(fields.get("frame_rate")?, joints.collect::<Result<_>>()?)
}

fn selection(arg: &Arg) -> Result<Selection> {
    let fields = arg.fields(&["tracks", "joints", "frames", "from", "to"])?;
    let frames = match (fields.get("frames")?, fields.get("from")?, fields.get("to")?) {
        (Some(frames), None, None) => Frames::List(frames),
        (None, from, to) => Frames::Range(from.unwrap_or(Frame::MIN), to.unwrap_or(Frame::MAX)),
        _ => return Err(error!(Misuse, "{arg} takes frames, or from and to, but not both")),
    };
    Ok(Selection { joints: fields.get("joints")?, tracks: fields.get("tracks")?, frames })
}

fn destination(arg: &Arg) -> Result<Destination> {
    let fields = arg.fields(&["by", "to"])?;
    match (fields.get("by")?, fields.get("to")?) {
        (Some(by), None) => Ok(Destination::By(by)),
        (None, Some(to)) => Ok(Destination::To(to)),
        _ => Err(error!(Misuse, "{arg} must have either by or to")),
    }
}

fn grant(arg: &Arg) -> Result<Grant> {
    let limits = ["tracks", "joints", "frames", "own_keys"];
    let fields = arg.fields(&[&Right::ALL.map(Right::as_str)[..], &limits].concat())?;
    let mut rights = Rights::NONE;
    for right in Right::ALL {
        if fields.get(right.as_str())?.unwrap_or(right == Right::View) {
            rights = rights.with(right);
        }
    }
    let is_hidden = fields.get("view")? == Some(false);
    ensure!(!is_hidden || rights == Rights::NONE, Misuse, "view cannot be false beside another right");
    let frames = fields.get::<Vec<Frame>>("frames")?.map(<[Frame; 2]>::try_from).transpose();
    let frames = frames.map_err(|_| error!(Misuse, "frames must be [first, last]"))?.map(Into::into);
    let own_keys = fields.or_default("own_keys")?;
    Ok(Grant { rights, tracks: fields.get("tracks")?, joints: fields.get("joints")?, frames, own_keys })
}

fn contents(fields: &Fields) -> Result<Contents> {
    let format = fields.or_default::<Format>("format")?.with_smh_version(fields.get("smh_version")?);
    let format = format.ok_or_else(|| error!(Misuse, "smh_version needs the format \"smh\""))?;
    Ok(Contents {
        entities: fields.get("entities")?,
        precision: fields.get("precision")?,
        format,
        motion: motion(fields)?,
    })
}

fn motion(fields: &Fields) -> Result<MotionOptions> {
    let (frame_rate, animation) = (fields.get("frame_rate")?, fields.get("animation")?);
    Ok(MotionOptions { frame_rate, animation, scale: fields.get("scale")? })
}

fn save_options(arg: &Arg) -> Result<SaveOptions> {
    let fields = arg.fields(&[&CONTENTS[..], &MOTION, &["to", "overwrite", "append"]].concat())?;
    let default = SaveOptions::default();
    Ok(SaveOptions {
        contents: contents(&fields)?,
        to: fields.get("to")?,
        overwrite: fields.get("overwrite")?.unwrap_or(default.overwrite),
        append: fields.get("append")?.unwrap_or(default.append),
    })
}

fn load_options(arg: &Arg) -> Result<LoadOptions> {
    let fields = arg.fields(&[&LOADING[..], &MOTION].concat())?;
    let offset = fields.arg("offset");
    let (shift, transform) = if offset.is(VariantType::DICTIONARY) {
        let offset = offset.fields(&[&["frames"], &TRANSFORM[..]].concat())?;
        (offset.get("frames")?, Some(transform(&offset)?).filter(|moves| *moves != Transform::default()))
    } else {
        (offset.get()?, None)
    };
    let (from, to) = (fields.get("from")?, fields.get("to")?);
    Ok(LoadOptions {
        frames: from.or(to).map(|_| (from.unwrap_or(Frame::MIN), to.unwrap_or(Frame::MAX))),
        only: fields.get::<Arg>("only")?.map(|only| only.one_or_more()).transpose()?,
        onto: fields.get("onto")?,
        replace: fields.or_default("replace")?,
        shift: shift.unwrap_or_default(),
        transform,
        salvage: fields.or_default("salvage")?,
        trust: fields.or_default("trust")?,
        motion: motion(&fields)?,
    })
}

fn stream_options(arg: &Arg) -> Result<StreamOptions> {
    let fields = arg.fields(&["timeout", "pieces", "to_all"])?;
    let timeout = fields.get("timeout")?;
    ensure!(timeout.is_none_or(|seconds: f64| seconds > 0.0), Misuse, "timeout must be above 0");
    Ok(StreamOptions { timeout, pieces: fields.or_default("pieces")?, to_all: fields.or_default("to_all")? })
}
