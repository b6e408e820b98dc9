//! What comes of work on files.

use std::ffi::c_char;

use super::arena::Arena;
use super::files::ks_named_entity;
use super::history::ks_version_entry;
use super::info::{ks_digest, ks_track_info};
use super::pointer::In;
use super::stream::ks_delivery;
use super::value::ks_value;
use crate::{Answer, EntityInfo, Info, Listed, PlayerId, Saved, Warnings};

/// A save or a folder in a listing.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_save_entry {
    /// What to ask for to get this very one.
    name: In<c_char>,
    path: In<c_char>,
    /// NULL if it has none.
    owner: In<c_char>,
    folder: bool,
    /// Whether it held something hidden when it was made. A client is not told, and finds this false.
    is_private: bool,
    bytes: u64,
    /// In seconds since 1970.
    modified: f64,
    reserved: [u64; 2],
}

/// An entity in a save.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_saved_entity {
    name: In<c_char>,
    /// Its parent's name, or NULL.
    parent: In<c_char>,
    /// NULL if it has none.
    props: In<ks_value>,
    tracks: In<ks_track_info>,
    track_count: usize,
    reserved: [u64; 2],
}

/// What a save holds.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_save_info {
    /// NULL if it has none.
    owner: In<c_char>,
    /// Ascending by name.
    entities: In<ks_saved_entity>,
    entity_count: usize,
    /// The most that a number may be off by. 0 is lossless.
    precision: f64,
    /// Of the format. A file of Stop Motion Helper's has 0.
    version: u32,
    /// Of the scene as it loads.
    digest: ks_digest,
}

/// What came of a request. Each call says which fields its result has, and the rest are NULL or 0.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_result {
    /// The size of the file, of `data` or of the stream.
    bytes: u64,
    /// Relative to `dir`.
    path: In<c_char>,
    data: In<u8>,
    /// What a format could not hold, a damaged file had lost, or a listing left out.
    warnings: In<In<c_char>>,
    warning_count: usize,
    entities: In<ks_named_entity>,
    entity_count: usize,
    saves: In<ks_save_entry>,
    save_count: usize,
    info: In<ks_save_info>,
    versions: In<ks_version_entry>,
    version_count: usize,
    /// The number of a version that was marked.
    version: u64,
    /// How a file ended for each of its targets.
    deliveries: In<ks_delivery>,
    delivery_count: usize,
}

impl ks_result {
    pub(super) fn new(answer: &Answer, arena: &Arena) -> Self {
        let none = Self::default();
        match answer {
            Answer::Saved(file, warnings) => Self::of_file(file, arena).with(warnings, arena),
            Answer::Exported(data, warnings) => {
                Self { data: arena.bytes(data), bytes: data.len() as u64, ..none }.with(warnings, arena)
            }
            Answer::Loaded(loaded, warnings) => {
                let entities =
                    loaded.iter().map(|(name, id)| ks_named_entity { name: arena.text(name), entity: id.0 });
                Self { entities: arena.list(entities), entity_count: loaded.len(), ..none }
                    .with(warnings, arena)
            }
            Answer::Listing(listed) => Self::of_listing(listed, arena),
            Answer::PartialListing(listed, warnings) => Self::of_listing(listed, arena).with(warnings, arena),
            Answer::Info { file, owner, info } => Self {
                info: arena.one(ks_save_info::new(owner.as_ref(), info, arena)),
                ..Self::of_file(file, arena)
            },
            Answer::Deleted(file) | Answer::Shared(file) => Self::of_file(file, arena),
            Answer::Dismissed => none,
            Answer::Sent(bytes) => Self { bytes: *bytes, ..none },
            Answer::SentFile { bytes, deliveries: all } => {
                let deliveries = arena.list(all.iter().map(|delivery| ks_delivery::new(delivery, arena)));
                Self { bytes: *bytes, deliveries, delivery_count: all.len(), ..none }
            }
            Answer::Versions(listed) => {
                let versions = arena.list(listed.iter().map(|listed| ks_version_entry::new(listed, arena)));
                Self { versions, version_count: listed.len(), ..none }
            }
            Answer::Marked(version, warnings) => Self { version: *version, ..none }.with(warnings, arena),
        }
    }

    pub(super) fn of_file(file: &Saved, arena: &Arena) -> Self {
        Self::of_path(&file.path, file.bytes, arena)
    }

    pub(super) fn of_path(path: &str, bytes: u64, arena: &Arena) -> Self {
        Self { path: arena.text(path), bytes, ..Self::default() }
    }

    fn of_listing(listed: &[Listed], arena: &Arena) -> Self {
        let saves = arena.list(listed.iter().map(|listed| ks_save_entry::new(listed, arena)));
        Self { saves, save_count: listed.len(), ..Self::default() }
    }

    fn with(self, Warnings(warnings): &Warnings, arena: &Arena) -> Self {
        Self { warnings: arena.texts(warnings), warning_count: warnings.len(), ..self }
    }
}

impl ks_save_entry {
    fn new(listed: &Listed, arena: &Arena) -> Self {
        Self {
            name: arena.text(&listed.name),
            path: arena.text(&listed.path),
            owner: arena.optional_text(listed.owner.as_ref()),
            folder: listed.is_folder,
            is_private: listed.private.unwrap_or_default(),
            bytes: listed.bytes,
            modified: listed.modified,
            reserved: [0; _],
        }
    }
}

impl ks_save_info {
    fn new(owner: Option<&PlayerId>, info: &Info, arena: &Arena) -> Self {
        Self {
            owner: arena.optional_text(owner),
            entities: arena.list(info.entities.iter().map(|entity| ks_saved_entity::new(entity, arena))),
            entity_count: info.entities.len(),
            precision: info.precision.unwrap_or_default(),
            version: info.version,
            digest: info.digest.into(),
        }
    }
}

impl ks_saved_entity {
    fn new(entity: &EntityInfo, arena: &Arena) -> Self {
        let tracks = entity.tracks.iter();
        let tracks = tracks
            .map(|track| ks_track_info::new(arena.text(&track.name), track.settings, track.keys, track.span));
        Self {
            name: arena.text(&entity.name),
            parent: arena.optional_text(entity.parent.as_ref()),
            props: arena.value(entity.props.as_ref()),
            tracks: arena.list(tracks),
            track_count: entity.tracks.len(),
            reserved: [0; _],
        }
    }
}
