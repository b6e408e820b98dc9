//! What a player asks of a session, and what comes back from work on files.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Activity, Delivery, HostBytes, ListedVersion, VersionFilter};
use crate::document::access::Defaults;
use crate::document::{ClaimOp, LoadOptions, Step, Warnings};
use crate::error::{Result, ensure, error};
use crate::formats::native::Info;
use crate::formats::{Format, MotionOptions, smh};
use crate::limits::Limits;
use crate::model::value::Value;
use crate::name::{EntityId, Name, PlayerId, named};
use crate::store::{Listed, SaveName, Saved, Share};
use crate::wire::{self, list, numbered};

/// The most operations in one edit from a client.
pub const MAX_STEPS: usize = 1 << 18;

/// The most entities that one player may have selected.
const MAX_SELECTION: usize = 1024;

/// Names an edit, a piece of work on files, or a stream. A session counts them all together, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

numbered! {
    /// One that is not refused at once ends in one `accepted` or `refused` event, except where it says otherwise.
    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub enum Command {
        Edit(#[serde(deserialize_with = "list::<_, _, MAX_STEPS>")] Vec<Step>) = 0,
        Undo = 1,
        Redo = 2,
        Claim(EntityId, ClaimOp) = 3,
        SetDefaults(Defaults) = 4,
        Select(#[serde(deserialize_with = "list::<_, _, MAX_SELECTION>")] Vec<EntityId>) = 5,
        Subscribe(EntityId, bool) = 6,
        /// With the server's time at which it was set.
        SetPlayback(Value, f64) = 7,
        /// Ends in a `done` event.
        File(Box<FileOp>) = 8,
        RequestAuthority(EntityId) = 9,
        /// A client adds its last state and that state's epoch, since the datagram that had it may be lost or late.
        ReleaseAuthority(EntityId, Option<(u64, Value)>) = 10,
    }
}

numbered! {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub enum FileOp {
        Save(SaveName, SaveOptions) = 0,
        Export(Contents) = 1,
        Load(SaveName, LoadOptions) = 2,
        /// On the wire the bytes travel beside the request.
        Import(#[serde(skip)] HostBytes, LoadOptions) = 3,
        List(Option<SaveName>) = 4,
        Info(SaveName) = 5,
        Delete(SaveName) = 6,
        /// With a player, or with [`PlayerId::EVERYONE`].
        Share(SaveName, PlayerId, Share) = 7,
        /// Deletes a save, and its versions too.
        Purge(SaveName) = 8,
        Versions(VersionFilter) = 9,
        LoadVersion(u64, LoadOptions) = 10,
        MarkVersion(Name) = 11,
        /// All that the player's replica would hold with no sphere of interest.
        WholeView = 12,
    }
}

/// What goes into a file, and how.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "PackedContents", into = "PackedContents")]
pub struct Contents {
    /// All that the player may save, if left out.
    pub entities: Option<Vec<EntityId>>,
    /// The most that a number may be off by.
    pub precision: Option<f64>,
    /// Native by default.
    pub format: Format,
    /// For a glTF or BVH file. Other formats refuse them.
    pub motion: MotionOptions,
}

/// [`Contents`] on the wire.
type PackedContents = (Option<Vec<EntityId>>, Option<f64>, PackedFormat);

numbered! {
    /// Each format with the options that it takes.
    #[derive(Serialize, Deserialize)]
    enum PackedFormat {
        Native = 0,
        Smh(smh::Version) = 1,
        Glb(MotionOptions) = 2,
        Gltf(MotionOptions) = 3,
        Bvh(MotionOptions) = 4,
    }
}

impl From<Contents> for PackedContents {
    fn from(Contents { entities, precision, format, motion }: Contents) -> Self {
        let format = match format {
            Format::Native => PackedFormat::Native,
            Format::Smh(version) => PackedFormat::Smh(version),
            Format::Glb => PackedFormat::Glb(motion),
            Format::Gltf => PackedFormat::Gltf(motion),
            Format::Bvh => PackedFormat::Bvh(motion),
        };
        (entities, precision, format)
    }
}

impl From<PackedContents> for Contents {
    fn from((entities, precision, format): PackedContents) -> Self {
        let (format, motion) = match format {
            PackedFormat::Native => (Format::Native, MotionOptions::default()),
            PackedFormat::Smh(version) => (Format::Smh(version), MotionOptions::default()),
            PackedFormat::Glb(motion) => (Format::Glb, motion),
            PackedFormat::Gltf(motion) => (Format::Gltf, motion),
            PackedFormat::Bvh(motion) => (Format::Bvh, motion),
        };
        Self { entities, precision, format, motion }
    }
}

/// How to save.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SaveOptions {
    /// What goes into the file.
    pub contents: Contents,
    /// The server's disk if the server allows that, when left out.
    pub to: Option<SaveTo>,
    /// Whether a save of that name is replaced, as it is by default. Another player's never is.
    pub overwrite: bool,
    /// Keeps those of the file's entities whose names are not among the new ones.
    pub append: bool,
}

impl Default for SaveOptions {
    fn default() -> Self {
        Self { contents: Contents::default(), to: None, overwrite: true, append: false }
    }
}

named! {
    /// Whose disk a save goes to.
    pub enum SaveTo {
        Server = (0, "server"),
        Player = (1, "player"),
    }
}

numbered! {
    /// What a `done` event carries.
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[non_exhaustive]
    #[allow(missing_docs, reason = "a variant's comment covers its fields")]
    pub enum Answer {
        /// The file is on the disk.
        Saved(Saved, Warnings) = 0,
        /// The file's bytes.
        Exported(#[serde(deserialize_with = "wire::blob")] Bytes, Warnings) = 1,
        /// From each entity's name in the file, or in the journal, to its id in the scene.
        Loaded(Vec<(Name, EntityId)>, Warnings) = 2,
        /// A folder's saves and folders.
        Listing(Vec<Listed>) = 3,
        /// What a save holds, and whose it is.
        Info { file: Saved, owner: Option<PlayerId>, info: Info } = 4,
        /// The file that is gone.
        Deleted(Saved) = 5,
        /// A stream of this many bytes has reached all its targets.
        Sent(u64) = 6,
        /// A listing that had to leave files out.
        PartialListing(Vec<Listed>, Warnings) = 7,
        /// The crashed run is no longer offered.
        Dismissed = 8,
        /// The save whose shares changed.
        Shared(Saved) = 9,
        /// Newest first.
        Versions(Vec<ListedVersion>) = 10,
        /// With the number of the new version.
        Marked(u64, Warnings) = 11,
        /// A file of this many bytes has ended for all its targets, and not all of them have failed.
        SentFile { bytes: u64, deliveries: Vec<Delivery> } = 12,
    }
}

impl Command {
    /// Whether it changes the scene or its owners.
    pub fn is_edit(&self) -> bool {
        matches!(self, Self::Edit(_) | Self::Undo | Self::Redo | Self::Claim(..))
    }

    /// Refuses what could not work on any scene.
    pub fn validate(&self, limits: &Limits) -> Result<()> {
        match self {
            Self::Edit(steps) => steps.iter().try_for_each(|step| step.op.validate(limits)),
            Self::Claim(_, ClaimOp::Grant(_, grant)) => grant.validate(),
            Self::SetDefaults(defaults) => defaults.validate(),
            Self::Select(ids) => {
                let fits = ids.len() <= MAX_SELECTION;
                ensure!(fits, Limit, "at most {MAX_SELECTION} entities can be selected");
                Ok(())
            }
            Self::SetPlayback(value, _) | Self::ReleaseAuthority(_, Some((_, value))) => value.check(limits),
            Self::File(op) => op.validate(limits),
            Self::Undo | Self::Redo | Self::Claim(..) | Self::Subscribe(..) => Ok(()),
            Self::RequestAuthority(_) | Self::ReleaseAuthority(_, None) => Ok(()),
        }
    }
}

impl FileOp {
    pub fn activity(&self) -> Activity {
        match self {
            Self::Save(..) | Self::MarkVersion(_) => Activity::Save,
            Self::Export(_) | Self::WholeView => Activity::Export,
            Self::Load(..) | Self::LoadVersion(..) => Activity::Load,
            Self::Import(..) => Activity::Import,
            Self::List(_) | Self::Versions(_) => Activity::List,
            Self::Info(_) => Activity::Info,
            Self::Delete(_) | Self::Purge(_) => Activity::Delete,
            Self::Share(..) => Activity::Share,
        }
    }

    /// Takes out the file of an import.
    pub fn take_bytes(&mut self) -> Option<HostBytes> {
        if let Self::Import(bytes, _) = self { Some(std::mem::take(bytes)) } else { None }
    }

    fn validate(&self, limits: &Limits) -> Result<()> {
        match self {
            Self::Save(_, options) => options.validate(),
            Self::Export(contents) => contents.validate(),
            Self::Load(_, options) | Self::LoadVersion(_, options) => options.validate(),
            Self::Import(bytes, options) => {
                limits.check_stream(bytes.len())?;
                options.validate()
            }
            Self::List(_)
            | Self::Info(_)
            | Self::Delete(_)
            | Self::Share(..)
            | Self::Purge(_)
            | Self::Versions(_)
            | Self::WholeView
            | Self::MarkVersion(_) => Ok(()),
        }
    }
}

impl Contents {
    pub(crate) fn validate(&self) -> Result<()> {
        let is_sound = self.precision.is_none_or(|precision| precision.is_finite() && precision > 0.0);
        ensure!(is_sound, Misuse, "precision must be above 0 and finite");
        let spec = self.format.spec();
        if let Some(option) = self.motion.given().find(|_| !spec.is_motion) {
            return Err(error!(Misuse, "{option} is for glTF and BVH, not for {}", spec.noun));
        }
        self.motion.validate()
    }
}

impl SaveOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        let spec = self.contents.format.spec();
        ensure!(!(self.append && spec.is_motion), Misuse, "{} cannot be appended to", spec.noun);
        self.contents.validate()
    }
}
