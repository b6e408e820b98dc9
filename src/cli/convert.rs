//! `keystage convert`

use std::path::PathBuf;

use bytes::Bytes;
use keystage::file::{self, FORMATS, Loaded, Rendered};
use keystage::{Format, MotionOptions, Name, Result, Scene, SmhVersion, Tolerance, ensure, error};

use super::files::{self, FileReader};
use super::history::Address;
use super::{Report, console, text};

#[derive(clap::Args)]
pub struct Args {
    /// A Keystage save, an SMH, glTF or BVH file, or a version as DIR@NUMBER
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Keep only this entity; may be repeated
    #[arg(long, value_name = "ENTITY")]
    only: Vec<Name>,
    /// Keep what is intact in a damaged file
    #[arg(long)]
    salvage: bool,
    /// Drop the keys that the motion can do without, letting it stray by up to this
    #[arg(long, value_name = "ERROR", value_parser = parse_precision, allow_negative_numbers = true)]
    reduce: Option<f64>,
}

/// Where and how to write a scene.
#[derive(clap::Args)]
pub struct Output {
    /// The file to write or replace: NAME.dat for a Keystage save, NAME.txt for an SMH file, NAME.glb, NAME.gltf or NAME.bvh
    #[arg(value_name = "OUT")]
    path: PathBuf,
    /// The layout of an SMH file [default: 4]
    #[arg(long, value_name = "2|3|4", value_parser = parse_version)]
    smh_version: Option<SmhVersion>,
    /// Make a Keystage save smaller by letting each number be off by up to this [default: lossless]
    #[arg(long, value_name = "ERROR", value_parser = parse_precision, allow_negative_numbers = true)]
    precision: Option<f64>,
    /// Resample a glTF or BVH file to this rate as it is read, or write at it what has no rate of its own
    #[arg(long, value_name = "FPS", value_parser = parse_positive, allow_negative_numbers = true)]
    frame_rate: Option<f64>,
    /// The animation to read from a glTF file, or the name to give the one that is written
    #[arg(long, value_name = "NAME")]
    animation: Option<Name>,
    /// Multiply the positions by this, once, as a glTF or BVH file is read or written
    #[arg(long, value_name = "FACTOR", value_parser = parse_positive, allow_negative_numbers = true)]
    scale: Option<f64>,
}

pub fn run(args: &Args, reader: &FileReader) -> Result<Report> {
    let format = args.output.format()?;
    let (Loaded { mut scene, is_whole, .. }, motion) = load(args, format, reader)?;
    ensure!(
        is_whole || args.salvage || !files::is_same(&args.input, &args.output.path),
        Misuse,
        "replacing {} would lose that part of it for good; name another OUT, or pass --salvage",
        text::path(&args.input)
    );
    if let Some(tolerance) = args.reduce.map(Tolerance::new) {
        scene = console::watch("reducing", |progress| {
            file::reduce(&scene, &tolerance, reader.max_memory, progress)
        })?;
    }
    Ok(Report::success(vec![args.output.write(&scene, format, &motion)?]))
}

/// IN takes those of the options of glTF and BVH that it can. This also gives the ones that are left for OUT.
fn load(args: &Args, format: Format, reader: &FileReader) -> Result<(Loaded, MotionOptions)> {
    let Args { input, output, only, salvage, .. } = args;
    if Address::parse(input).is_some() {
        let motion = output.motion_out(format)?;
        return Ok((reader.load(input, only, *salvage)?, motion));
    }
    let (bytes, mut options) = (reader.bytes(input)?, reader.options(input, only, *salvage));
    let (from, mut left) = (file::detect(&bytes), MotionOptions::default());
    if !from.is_motion {
        left = output.motion_out(format)?;
    } else {
        ensure!(
            !files::is_same(input, &output.path),
            Misuse,
            "replacing {} would lose all that Keystage does not read of it; name another OUT",
            text::path(input)
        );
        options.motion = output.motion();
        if matches!(format, Format::Glb | Format::Gltf) {
            left.animation = options.motion.animation.clone();
            options.motion.animation.take_if(|_| from.format == Format::Bvh);
        }
    }
    Ok((files::decode(input, bytes, &options)?, left))
}

impl Output {
    /// Ask this first, so that a mistake is named before any long work.
    pub fn format(&self) -> Result<Format> {
        let extension = format!(".{}", files::extension(&self.path));
        let spec = FORMATS.iter().find(|spec| spec.extension == extension).ok_or_else(|| {
            let choices = FORMATS.map(|spec| format!("{} for {}", spec.extension, spec.noun));
            error!(Misuse, "{} must end in {}", text::path(&self.path), choices.join(", or "))
        })?;
        let is_in_vain = self.precision.is_some() && !spec.has_precision;
        ensure!(!is_in_vain, Misuse, "--precision needs an OUT that ends in .dat");
        let format = spec.format.with_smh_version(self.smh_version);
        format.ok_or_else(|| error!(Misuse, "--smh-version needs an OUT that ends in .txt"))
    }

    fn motion(&self) -> MotionOptions {
        MotionOptions { frame_rate: self.frame_rate, animation: self.animation.clone(), scale: self.scale }
    }

    /// The options of glTF and BVH, where nothing that is read can take them.
    pub fn motion_out(&self, format: Format) -> Result<MotionOptions> {
        let (motion, is_motion) =
            (self.motion(), FORMATS.iter().any(|it| it.format == format && it.is_motion));
        let is_in_vain = !is_motion && motion != MotionOptions::default();
        ensure!(!is_in_vain, Misuse, "--frame-rate, --animation and --scale need a glTF or BVH file");
        Ok(motion)
    }

    /// Gives a line that says what was written.
    pub fn write(&self, scene: &Scene, format: Format, motion: &MotionOptions) -> Result<String> {
        if matches!(format, Format::Glb | Format::Gltf) && self.path.is_file() {
            ensure!(
                !std::fs::read(&self.path).is_ok_and(|old| file::is_model(old.into())),
                Misuse,
                "replacing {} would lose its meshes; name another OUT, or delete it first",
                text::path(&self.path)
            );
        }
        let Rendered { pieces, warnings, .. } = console::watch("writing", |progress| {
            file::encode_with(scene, format, self.precision, motion, progress)
        })?;
        let size = text::count(file::replace(&self.path, &pieces)?, "byte", "bytes");
        console::warn(&warnings);
        let holds_all = format != Format::Bvh || scene.len() == 1;
        let census = if holds_all { text::census(scene) } else { "1 entity".into() };
        Ok(format!("wrote {}: {census}, {size}", text::path(&self.path)))
    }

    /// As [`Self::write`], for a file that is made already.
    pub fn write_exactly(&self, file: Bytes) -> Result<String> {
        let size = text::count(file::replace(&self.path, &[file])?, "byte", "bytes");
        Ok(format!("wrote {}: {size}", text::path(&self.path)))
    }
}

fn parse_version(text: &str) -> Result<SmhVersion, &'static str> {
    match text.strip_suffix(".0").unwrap_or(text) {
        "2" => Ok(SmhVersion::V2),
        "3" => Ok(SmhVersion::V3),
        "4" => Ok(SmhVersion::V4),
        _ => Err("it must be 2, 3 or 4"),
    }
}

fn parse_positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("it must be a number above 0")
}

fn parse_precision(text: &str) -> Result<f64, &'static str> {
    let precision = text.parse().ok().filter(|precision| (0.0..f64::INFINITY).contains(precision));
    precision.ok_or("it must be a number that is not negative, such as 0.005")
}
