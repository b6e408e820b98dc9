//! Finds files by their lower-case names, whatever case a person gave them.

use std::collections::BTreeMap;

use crate::error::{Result, error};
use crate::store::disk::{self, Disk, Kind, Stat, join, split};
use crate::store::save_name::{SaveName, fold};

/// Where a lower-case path leads.
pub struct Place {
    /// As the disk spells it, as far as it exists.
    pub path: String,
    pub stat: Option<Stat>,
}

impl Place {
    pub fn kind(&self) -> Option<Kind> {
        self.stat.map(|stat| stat.kind)
    }

    /// The size of the file that is here, if one is.
    pub fn file_len(&self) -> Option<u64> {
        self.stat.filter(|stat| stat.kind == Kind::File).map(|stat| stat.bytes)
    }
}

pub fn locate(disk: &dyn Disk, path: &str) -> Result<Place> {
    let stat = disk.stat(path)?;
    if stat.is_some() || path.is_empty() {
        return Ok(Place { path: path.to_owned(), stat });
    }
    let (folder, name) = split(path);
    let folder = locate(disk, folder)?.path;
    let path = join(&folder, spellings(disk, &folder)?.get(name).map_or(name, String::as_str));
    Ok(Place { stat: disk.stat(&path)?, path })
}

/// A folder's names, from lower case to the disk's spelling. Where several fold alike, the last in byte
/// order stands for them, unless one is in lower case already.
pub fn spellings(disk: &dyn Disk, folder: &str) -> Result<BTreeMap<String, String>> {
    let mut names: Vec<_> = disk.list(folder)?.into_iter().map(|name| (fold(&name), name)).collect();
    names.sort_by(|a, b| (a.0 == a.1, &a.1).cmp(&(b.0 == b.1, &b.1)));
    Ok(names.into_iter().collect())
}

/// The first of these paths that is a file, and its size.
pub fn first_file(disk: &dyn Disk, name: &SaveName, paths: &[String]) -> Result<(String, u64)> {
    let mut refusal = error!(NotFound, "there is no save called {name}");
    for path in paths {
        let place = locate(disk, path)?;
        if let Some(bytes) = place.file_len() {
            return Ok((place.path, bytes));
        }
        if place.kind() == Some(Kind::Special) {
            refusal = disk::special(&place.path);
        }
    }
    Err(refusal)
}
