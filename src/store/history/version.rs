//! A version's own file: when it was made, by whom and why, and the hashes that lead to its content.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::tree::Content;
use super::{Hash, hash};
use crate::error::{Result, ensure, error};
use crate::name::{Name, PlayerId, named};
use crate::store::SaveName;
use crate::wire;

const MAGIC: [u8; 8] = *b"\x89KSV\r\n\x1a\n";

/// The format that we write, and the newest that we read.
const FORMAT: u32 = 1;

const EXTENSION: &str = ".version";

/// Ends the name of an empty file that stands for a removed version, so that its number is not used again.
const REMOVED_EXTENSION: &str = ".removed";

named! {
    /// What made a version.
    #[non_exhaustive]
    pub enum VersionKind {
        Save = (0, "save"),
        Autosave = (1, "autosave"),
        ExitSave = (2, "exit_save"),
        Mark = (3, "mark"),
        /// The last state of one run of the server.
        Run = (4, "run"),
    }
}

/// What the maker of a version says of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub what: VersionKind,
    /// The file that it was saved as.
    pub save: Option<SaveName>,
    /// Whose it is, or `None` for the server's. It counts towards their quota alone.
    pub player: Option<PlayerId>,
    pub label: Option<Name>,
    /// The hash of the file that it stands for, by which that file is known to be in the history.
    pub file: Option<Hash>,
    /// Who may open it. The history stores this and does not read it.
    #[serde(deserialize_with = "wire::blob")]
    pub access: Bytes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Counts from 1 in each folder, and is never used again.
    pub number: u64,
    /// Seconds since 1970.
    pub time: f64,
    pub about: About,
    pub entities: u64,
    pub keys: u64,
    /// The bytes of the objects that were new in it.
    pub added: u64,
    pub(super) content: Content,
}

/// The name of a version's file. It has the start of the file's hash, which serves as the checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileName {
    pub number: u64,
    check: u128,
}

impl FileName {
    pub fn of(number: u64, file: &[u8]) -> Self {
        Self { number, check: u128::from_be_bytes(hash(file).as_chunks().0[0]) }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (number, check) = text.strip_suffix(EXTENSION)?.split_once('-')?;
        let name = Self { number: number.parse().ok()?, check: u128::from_str_radix(check, 16).ok()? };
        (name.to_string() == text).then_some(name)
    }
}

impl std::fmt::Display for FileName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:06}-{:032x}{EXTENSION}", self.number, self.check)
    }
}

pub fn removed_name(number: u64) -> String {
    format!("{number:06}{REMOVED_EXTENSION}")
}

pub fn parse_removed(text: &str) -> Option<u64> {
    text.strip_suffix(REMOVED_EXTENSION)?.parse().ok().filter(|&number| removed_name(number) == text)
}

impl Version {
    pub(super) fn encode(&self) -> (FileName, Bytes) {
        let file = [&MAGIC[..], &FORMAT.to_le_bytes(), &wire::encode(self)].concat();
        (FileName::of(self.number, &file), file.into())
    }

    pub(super) fn decode(name: FileName, file: &[u8]) -> Result<Self> {
        let parts = file.strip_prefix(&MAGIC).and_then(<[u8]>::split_first_chunk);
        let parts = parts.filter(|_| FileName::of(name.number, file) == name);
        let (format, body) = parts.ok_or_else(|| error!(Damaged, "its file in the history is damaged"))?;
        let format = u32::from_le_bytes(*format);
        ensure!(
            format <= FORMAT,
            Version,
            "it is from a newer Keystage: its format is version {format}, and this one reads up to {FORMAT}"
        );
        let version: Self = wire::decode(body)?;
        ensure!(version.number == name.number, Damaged, "its file is that of version {}", version.number);
        Ok(version)
    }

    /// The name that it was saved under, without the extension.
    pub fn save(&self) -> Option<SaveName> {
        self.about.save.as_ref().and_then(|file| SaveName::parse(file.stem()).ok())
    }

    /// Whether it was saved under this name, with whichever extension.
    pub fn is_of(&self, save: &SaveName) -> bool {
        self.about.save.as_ref().is_some_and(|own| own.identity() == save.identity())
    }
}
