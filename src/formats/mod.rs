//! The file formats. Each is a module and a row of [`FORMATS`], and the rest of the crate goes by that table.

mod append;
mod bvh;
mod figure;
mod gltf;
pub mod motion;
pub mod native;
mod reading;
pub mod smh;
#[cfg(test)]
pub mod testing;

use std::mem::discriminant;
use std::str::FromStr;

use bytes::Bytes;

pub use self::append::append;
pub use self::gltf::is_model;
pub use self::motion::MotionOptions;
use self::native::Info;
pub use self::reading::{Beside, Damage, Loaded, ReadOptions, Warnings};
use crate::error::{Error, Result, error};
use crate::model::scene::Scene;
use crate::name::Printable;
use crate::progress::Progress;

/// The format to write a file in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Keystage's own save.
    #[default]
    Native,
    /// A file of Stop Motion Helper's.
    Smh(smh::Version),
    /// glTF 2.0, as one binary file.
    Glb,
    /// glTF 2.0, as one file of JSON.
    Gltf,
    /// Biovision's format for motion capture.
    Bvh,
}

/// What there is to know about one format.
#[non_exhaustive]
pub struct Spec {
    /// With its default options.
    pub format: Format,
    /// As the option `format` takes it.
    pub name: &'static str,
    /// With its dot.
    pub extension: &'static str,
    /// What a file is called in a message.
    pub noun: &'static str,
    /// What `keystage info` calls it.
    pub title: &'static str,
    /// What `keystage info --json` calls it.
    pub json_name: &'static str,
    /// Whether `precision` makes a file smaller. Other formats ignore it.
    pub has_precision: bool,
    /// Whether the scene that is read holds all that the file did. The history keeps other files byte for byte.
    pub is_lossless: bool,
    /// Whether it takes [`MotionOptions`]. Such a file is an export, and no save: only its full name reaches it.
    pub is_motion: bool,
    detect: fn(&[u8]) -> bool,
    read: fn(Bytes, &ReadOptions, &Progress) -> Result<Loaded>,
    /// Summarises a file without reading its keys, if the format has an index.
    pub read_index: Option<fn(Bytes) -> Result<Info>>,
    write: fn(&Scene, WriteOptions<'_>, &Progress) -> Result<Rendered>,
}

/// In the order in which they are tried on a file.
pub const FORMATS: [Spec; 5] = [
    Spec {
        format: Format::Native,
        name: "native",
        extension: native::EXTENSION,
        noun: "a Keystage save",
        title: "Keystage save",
        json_name: "keystage",
        has_precision: true,
        is_lossless: true,
        is_motion: false,
        detect: native::is_native,
        read: native::decode,
        read_index: Some(native::describe),
        write: |scene, options, progress| {
            Ok(Rendered { pieces: native::encode(scene, options.precision, progress)?, warnings: Vec::new() })
        },
    },
    Spec {
        format: Format::Glb,
        name: "glb",
        extension: ".glb",
        noun: "a GLB file",
        title: "glTF file, binary",
        json_name: "glb",
        has_precision: false,
        is_lossless: false,
        is_motion: true,
        detect: gltf::is_glb,
        read: gltf::read,
        read_index: None,
        write: |scene, options, progress| gltf::write::glb(scene, options.motion, progress),
    },
    Spec {
        format: Format::Gltf,
        name: "gltf",
        extension: ".gltf",
        noun: "a glTF file",
        title: "glTF file",
        json_name: "gltf",
        has_precision: false,
        is_lossless: false,
        is_motion: true,
        detect: gltf::is_gltf,
        read: gltf::read,
        read_index: None,
        write: |scene, options, progress| gltf::write::gltf(scene, options.motion, progress),
    },
    Spec {
        format: Format::Bvh,
        name: "bvh",
        extension: bvh::EXTENSION,
        noun: "a BVH file",
        title: "BVH file",
        json_name: "bvh",
        has_precision: false,
        is_lossless: false,
        is_motion: true,
        detect: bvh::is_bvh,
        read: |bytes, options, progress| bvh::read(&bytes, options, progress),
        read_index: None,
        write: |scene, options, progress| bvh::write(scene, options.motion, progress),
    },
    Spec {
        format: Format::Smh(smh::Version::V4),
        name: "smh",
        extension: smh::EXTENSION,
        noun: "an SMH file",
        title: "Stop Motion Helper file",
        json_name: "smh",
        has_precision: false,
        is_lossless: false,
        is_motion: false,
        // It has no signature, so it comes last. Its reader says what a file of any other kind seems to be.
        detect: |_| true,
        read: |bytes, options, progress| smh::import(&bytes, options, progress),
        read_index: None,
        write: |scene, options, progress| smh::export(scene, options.smh_version, progress),
    },
];

/// Each format takes the options that concern it.
struct WriteOptions<'a> {
    precision: Option<f64>,
    smh_version: smh::Version,
    motion: &'a MotionOptions,
}

/// A file that is yet to be written or sent.
#[non_exhaustive]
pub struct Rendered {
    /// The file is these, one after another.
    pub pieces: Vec<Bytes>,
    /// What the format could not hold.
    pub warnings: Vec<String>,
}

impl Format {
    pub(crate) fn spec(self) -> &'static Spec {
        let is_ours = |spec: &&Spec| discriminant(&spec.format) == discriminant(&self);
        FORMATS.iter().find(is_ours).expect("each format has a row")
    }

    /// `None` if a version is given and this is not SMH's format.
    pub fn with_smh_version(self, version: Option<smh::Version>) -> Option<Self> {
        version.map_or(Some(self), |version| matches!(self, Self::Smh(_)).then_some(Self::Smh(version)))
    }
}

/// By [`Spec::name`]. The error's message lists the choices, for the caller to give a subject.
impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        FORMATS.iter().find(|spec| spec.name == name).map(|spec| spec.format).ok_or_else(|| {
            let choices = FORMATS.map(|spec| spec.name).join(", ");
            error!(Misuse, "must be one of {choices}, not \"{}\"", Printable(name))
        })
    }
}

/// A file's format, by its content alone.
pub fn detect(bytes: &[u8]) -> &'static Spec {
    FORMATS.iter().find(|spec| (spec.detect)(bytes)).expect("the last format takes any file")
}

/// Reads a file of any format.
pub fn open(bytes: Bytes, options: &ReadOptions, progress: &Progress) -> Result<Loaded> {
    let spec = detect(&bytes);
    if spec.is_motion {
        return (spec.read)(bytes, &options.at_onto_rate()?, progress);
    }
    Ok((spec.read)(bytes, options, progress)?.ignoring(&options.motion, spec.noun))
}

/// Summarises all of a file. One that has no index is read whole, and its `version` is 0.
pub fn describe(bytes: Bytes, options: &ReadOptions, progress: &Progress) -> Result<Info> {
    if let Some(read_index) = detect(&bytes).read_index {
        return read_index(bytes);
    }
    let loaded = open(bytes, &ReadOptions { only: None, ..options.clone() }, progress)?;
    Ok(Info { version: 0, ..Info::of(&loaded.scene) })
}

/// Writes a scene. `precision` is the most that a number may be off by.
pub fn render(
    scene: &Scene,
    format: Format,
    precision: Option<f64>,
    progress: &Progress,
) -> Result<Rendered> {
    render_with(scene, format, precision, &MotionOptions::default(), progress)
}

/// As [`render`], with the options of glTF and BVH.
pub fn render_with(
    scene: &Scene,
    format: Format,
    precision: Option<f64>,
    motion: &MotionOptions,
    progress: &Progress,
) -> Result<Rendered> {
    let smh_version = if let Format::Smh(version) = format { version } else { Default::default() };
    (format.spec().write)(scene, WriteOptions { precision, smh_version, motion }, progress)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;
    use crate::formats::testing::{SMH, player, scene};
    use crate::limits::Limits;
    use crate::name::Name;

    fn options() -> ReadOptions {
        ReadOptions::new(player("ada"), Limits::default(), 1 << 20)
    }

    #[test]
    fn the_content_tells_the_format() {
        let (scene, progress) = (scene(&[(1, "hero", None, 3), (2, "hat", None, 2)]), Progress::default());
        let only_hat = ReadOptions { only: Some(vec![Name::new("hat").unwrap()]), ..options() };
        for (format, version) in [(Format::Native, 2), (SMH, 0)] {
            let bytes = Bytes::from(render(&scene, format, None, &progress).unwrap().pieces.concat());
            assert_eq!(detect(&bytes).name.parse(), Ok(format));
            let loaded = open(bytes.clone(), &only_hat, &progress).unwrap().scene;
            assert_eq!(loaded.iter().map(|(_, entity)| entity.key_count()).collect::<Vec<_>>(), [2]);
            let info = describe(bytes.clone(), &only_hat, &progress).unwrap();
            assert_eq!((info.version, info.entities.len()), (version, 2));
            assert_eq!(info.digest, open(bytes, &options(), &progress).unwrap().scene.digest());
        }
        assert_eq!(describe("hello".into(), &options(), &progress).unwrap_err().code, Code::Format);
    }
}
