//! Save files, the journal, the history and files that are sent, over a small disk trait.
//!
//! Everything here blocks, and so belongs on a worker. Constructors touch no disk.

mod disk;
pub mod exchange;
pub mod history;
pub mod journal;
mod save_dir;
mod save_name;

pub use self::disk::{Disk, RealDisk, inside_folder};
#[cfg(any(test, fuzzing))]
pub use self::disk::{Loss, SimDisk};
pub use self::journal::{Journal, Previous, Recovered};
pub use self::save_dir::{
    EntitySet, EventAuthors, HidingNote, HidingNotes, Listed, Listing, Opener, Provenance, SaveDir,
    SaveRecord, Saved, Saver, Share, Stored,
};
pub use self::save_name::SaveName;
