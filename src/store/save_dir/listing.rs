//! What a folder of saves holds for one player.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::find::{Entry, entries};
use super::pair::SaveFile;
use super::{Opener, SaveDir};
use crate::error::Result;
use crate::name::PlayerId;
use crate::store::disk::Kind;
use crate::store::save_name::{SaveName, is_export, strip_extension};
use crate::wire;

/// A save or a folder in a listing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listed {
    /// What to ask for to get this very one: folders included, and the extension only if it is needed.
    #[serde(deserialize_with = "wire::text")]
    pub name: String,
    /// Relative to `dir`.
    #[serde(deserialize_with = "wire::text")]
    pub path: String,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// The file's size.
    pub bytes: u64,
    /// Seconds since 1970.
    pub modified: f64,
    /// Whose save it is.
    pub owner: Option<PlayerId>,
    /// Whether a save held something hidden when it was made. A client is not told.
    #[serde(skip)]
    pub private: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub entries: Vec<Listed>,
    /// The files and folders that are left out because no name reaches them, and why.
    pub warnings: Vec<String>,
}

impl SaveDir {
    /// The folders and then the saves that `opener` may open, each ascending by name. A missing folder is empty.
    pub fn list(&self, folder: Option<&SaveName>, opener: &Opener) -> Result<Listing> {
        self.check_folder(folder.map_or("", SaveName::as_str), &opener.player, opener.privileged)?;
        let (entries, warnings) = entries(&*self.disk, folder)?;
        let registry = self.registry()?;
        let describe = |Entry { name, path, stat }| {
            (name.to_string(), SaveFile { record: registry.record(&path), path, stat })
        };
        let mut files: Vec<_> = entries.into_iter().map(describe).collect();
        shorten_names(&mut files, &opener.player);
        let list = |(name, SaveFile { path, stat, record })| {
            let is_folder = stat.kind == Kind::Folder;
            let (bytes, owner) = (if is_folder { 0 } else { stat.bytes }, record.owner());
            let private = (!is_folder).then_some(record.provenance.private);
            let listed = Listed { name, path, is_folder, bytes, modified: stat.modified, owner, private };
            (is_folder || record.opens_for(opener)).then_some(listed)
        };
        let mut entries: Vec<_> = files.into_iter().filter_map(list).collect();
        entries.sort_by(|a, b| (!a.is_folder, &a.name).cmp(&(!b.is_folder, &b.name)));
        Ok(Listing { entries, warnings })
    }
}

/// Drops the extension of each file that its name would mean without one.
fn shorten_names(files: &mut [(String, SaveFile)], player: &PlayerId) {
    let mut meant = BTreeMap::<String, usize>::new();
    for (at, (name, file)) in files.iter().enumerate() {
        if let Some(stem) = strip_extension(name).filter(|stem| strip_extension(stem).is_none()) {
            let first = meant.entry(stem.to_owned()).or_insert(at);
            if file.is_preferred_to(&files[*first].1, player) {
                *first = at;
            }
        }
    }
    // An export takes the name before a save does.
    for (name, _) in files.iter().filter(|(name, file)| file.stat.kind == Kind::File && is_export(name)) {
        meant.remove(name);
    }
    meant.into_iter().for_each(|(stem, at)| files[at].0 = stem);
}
