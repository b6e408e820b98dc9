//! Save files, the journal and the history, over a small disk trait.
//!
//! Everything here blocks, and so belongs on a worker. Constructors touch no disk.

mod disk;
pub mod file;
pub mod format;
pub mod history;
pub mod journal;
mod save_name;
#[cfg(test)]
mod testing;
mod vault;

pub use self::disk::{Disk, RealDisk};
#[cfg(any(test, fuzzing))]
pub use self::disk::{Loss, SimDisk};
pub use self::format::Format;
pub use self::journal::{Journal, Previous, Recovered};
pub use self::save_name::SaveName;
pub use self::vault::{
    EventAuthors, HiddenEntities, Listed, Listing, Opener, Provenance, SaveRecord, Saved, Saver, Share,
    Source, Stored, Vault,
};
