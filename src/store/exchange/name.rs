//! The names of files that are sent, and of the folders that take them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::error::{Result, ensure};
use crate::name::{PlayerId, Printable};
use crate::store::disk::{Disk, join};
use crate::store::save_name::{MAX_LEN, canonical, check, fold};

/// The characters of a player's id that appear in the name of their folder.
const MAX_LABEL: usize = 32;

/// A relative path that stays inside its folder and is valid on every platform. It follows the rules for a save's
/// name, but keeps its case and its extension.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileName(String);

impl FileName {
    /// A bad name is `BadName`.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_LEN, BadName, "a file's name must be at most {MAX_LEN} bytes long");
        check(&fold(text)).map_err(|e| e.context(format!("\"{}\" cannot name a file", Printable(text))))?;
        Ok(Self(text.to_owned()))
    }

    /// The folder of a player's uploads, which is no other player's on any file system. It is their id if that is
    /// fit for the purpose, and otherwise the id's letters and digits, a hyphen and a hash.
    pub(super) fn of_player(player: &PlayerId) -> Self {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
        let legible: String = player.chars().take(MAX_LABEL).map(plain).collect();
        let as_it_is = Self::parse(&legible).ok().filter(|_| legible == **player);
        as_it_is.unwrap_or_else(|| Self(format!("{legible}-{}", digest(player))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A file's name that stands for a path, whatever its case and however its accents are composed.
pub(super) fn key(path: &str) -> String {
    digest(&canonical(path))
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

/// A path as the disk spells it, as far as it exists. So two spellings are one file on every platform.
pub(super) fn spell(disk: &dyn Disk, path: &str) -> Result<String> {
    path.split('/').try_fold(String::new(), |folder, part| {
        let exact = join(&folder, part);
        if disk.stat(&exact)?.is_some() {
            return Ok(exact);
        }
        let wanted = canonical(part);
        let found = disk.list(&folder)?.into_iter().filter(|name| canonical(name) == wanted).min();
        Ok(found.map_or(exact, |name| join(&folder, &name)))
    })
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for FileName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&str>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
