//! What a file of motion could not hold, gathered into one warning for each kind.

use std::collections::{BTreeMap, BTreeSet};

use crate::name::Name;

/// The most tracks, bones or the like that one warning lists.
const MAX_LISTED: usize = 32;

/// Warnings come in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    FrameRate,
    NegativeFrame,
    CrowdedKeys,
    BadKey,
    Channel,
    NoSkeleton,
    UnknownBone,
    Overruled,
    BoneScale,
    Lens,
    Track,
    Props,
}

#[derive(Default)]
pub struct Losses(BTreeMap<Loss, Found>);

#[derive(Default)]
struct Found {
    entities: BTreeSet<Name>,
    things: BTreeSet<String>,
}

impl Loss {
    fn explanation(self) -> &'static str {
        match self {
            Self::FrameRate => "the rig has a frame rate of its own, so frame_rate was ignored",
            Self::NegativeFrame => "the file has no time before 0, so the whole animation was delayed",
            Self::CrowdedKeys => {
                "some keys are too close for 32-bit seconds to tell apart, so only the later was kept"
            }
            Self::BadKey => "keys that are of the wrong kind or not finite were left out of some tracks",
            Self::Channel => "keys for joints that the rig lacks were left out",
            Self::NoSkeleton => "no skeleton was recorded, so a track that moves bones was left out",
            Self::UnknownBone => "keys for bones that the recorded skeleton lacks were left out",
            Self::Overruled => {
                "another track moves the same physics objects, so their keys in these tracks were left out"
            }
            Self::BoneScale => {
                "a bone's scale would pass to its children, as it does not in the game, so it was left out"
            }
            Self::Lens => {
                "a camera keeps its first key's lens and has no roll or offset, so some fields were left out"
            }
            Self::Track => "the file has no place for some tracks, so they were left out",
            Self::Props => "the file has no place for an entity's own data (props), so it was left out",
        }
    }
}

impl Losses {
    /// `thing` is the track, bone or the like that was lost, as it may be printed.
    pub fn note(&mut self, loss: Loss, entity: &Name, thing: Option<String>) {
        let found = self.0.entry(loss).or_default();
        found.entities.insert(entity.clone());
        found.things.extend(thing);
    }

    pub fn into_warnings(self) -> Vec<String> {
        let warning = |(loss, Found { entities, things }): (Loss, Found)| {
            let things =
                if things.is_empty() { String::new() } else { format!(": {}", list(things, MAX_LISTED)) };
            format!("{}: {}{things}", list(entities, 3), loss.explanation())
        };
        self.0.into_iter().map(warning).collect()
    }
}

/// The first few items, and a count of the rest.
fn list(items: BTreeSet<impl ToString>, most: usize) -> String {
    let listed = Vec::from_iter(items.iter().take(most).map(ToString::to_string)).join(", ");
    if items.len() > most { format!("{listed} and {} more", items.len() - most) } else { listed }
}
