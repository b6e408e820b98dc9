//! What a worker does for each operation on files, other than a save.

use std::sync::Arc;

use bytes::Bytes;

use super::descent::{Ancestor, descent};
use crate::document::access::{Actor, Right, World};
use crate::document::{Load, LoadOptions, Onto, Warnings};
use crate::error::{Code, Result};
use crate::formats::{self, Beside, Loaded, ReadOptions};
use crate::model::scene::{Entity, Scene};
use crate::name::{EntityId, Name};
use crate::server::request::Request;
use crate::session::files::{self, FileJob};
use crate::session::memory_budget::MemoryBudget;
use crate::session::{Answer, FileOp, HostBytes, ListedVersion, whole_view};
use crate::store::{Listing, Provenance, SaveName, SaveRecord, Saved, Stored};

/// For the operations that leave the scene as it is.
pub fn answer(job: &FileJob, op: FileOp) -> Result<Answer> {
    let FileJob { saver, limits, progress, .. } = job;
    Ok(match op {
        FileOp::Export(contents) => job.render(&contents).map(|(file, lost)| Answer::Exported(file, lost))?,
        FileOp::WholeView => Answer::Exported(whole_view::pack(&job.world, &job.actor), Warnings::default()),
        FileOp::List(folder) => match job.save_dir()?.list(folder.as_ref(), &job.opener()?)? {
            Listing { entries, warnings } if warnings.is_empty() => Answer::Listing(entries),
            Listing { entries, warnings } => Answer::PartialListing(entries, Warnings(warnings)),
        },
        FileOp::Info(name) => {
            let Stored { path, bytes, owner, .. } = job.read(&name)?;
            let (length, beside) = (bytes.len() as u64, Some(job.beside(&path)?));
            let options = ReadOptions { beside, ..job.read_options(limits.player_memory()) };
            let info = formats::describe(bytes, &options, progress).map_err(|why| why.context(&path))?;
            Answer::Info { file: Saved { path, bytes: length }, owner, info }
        }
        FileOp::Delete(name) => Answer::Deleted(job.save_dir()?.delete(&name, saver)?),
        FileOp::Purge(name) => Answer::Deleted(job.save_dir()?.purge(&name, saver)?),
        FileOp::Share(name, with, share) => {
            Answer::Shared(job.save_dir()?.share(&name, saver, &with, share)?)
        }
        FileOp::Versions(filter) => {
            let limit = filter.limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
            let (opener, entity) = (job.opener()?, filter.entity.as_ref());
            let found = job.save_dir()?.versions(&opener, |it| filter.admits(it), entity, limit)?;
            Answer::Versions(found.iter().map(|version| ListedVersion::of(version)).collect())
        }
        _ => unreachable!("saves, marks and loads have workers of their own"),
    })
}

pub fn mark(job: &FileJob, audience: &[Actor], label: Name) -> Result<Answer> {
    let FileJob { world, actor, progress, .. } = job;
    let (scene, warnings) = files::select(world, actor, None)?;
    let provenance = files::provenance(&scene, world, audience);
    let number = job.save_dir()?.mark(label, &actor.id, (&scene, world), provenance, progress)?;
    Ok(Answer::Marked(number, Warnings(warnings)))
}

/// What a player owns, and whatever else they have keys on and may save.
pub fn exit_scene(world: &World, actor: &Actor) -> Scene {
    let has_keys = |entity: &Entity| {
        entity.tracks().iter().any(|(_, track)| track.keys.iter().any(|key| key.author == actor.id))
    };
    let is_theirs = |id: EntityId, entity: &Entity| {
        world.claim(id).is_some_and(|claim| {
            let may_save = || actor.may(Right::Save, claim) && actor.is_shown(id, claim);
            claim.owner.as_ref() == Some(&actor.id) || (may_save() && has_keys(entity))
        })
    };
    let theirs = world.scene().iter().filter(|(id, entity)| is_theirs(*id, entity));
    theirs.map(|(id, entity)| (id, entity.clone())).collect()
}

/// Turns a file or a version into the request that lands it as one edit. The scene may grow to `room`.
pub fn load(job: &FileJob, source: Source, mut options: LoadOptions, room: u64) -> Result<Request> {
    static LOADS: MemoryBudget = MemoryBudget::new();
    let FileJob { world, actor, limits, progress, .. } = job;
    options.trust |= actor.id.is_host();
    let share = if actor.id.is_host() { u64::MAX } else { limits.player_memory() };
    let memory = match options.onto {
        // What is loaded onto an entity may only replace what is there.
        Some(_) => room.min(share),
        None => room
            .saturating_sub(world.scene().size())
            .min(share.saturating_sub(world.bytes_owned_by(&actor.id))),
    };
    let read = |open: &dyn Fn(&ReadOptions) -> Result<Loaded>| {
        let attempt = |budget: u64| {
            let plain = job.read_options(memory.min(budget));
            let (only, motion) = (options.only.clone(), options.motion.clone());
            let onto_rates = onto_rates(world, actor, options.onto.as_ref());
            open(&ReadOptions { only, salvage: options.salvage, motion, onto_rates, ..plain })
        };
        LOADS.run(limits.max_memory, attempt, |why| why.code == Code::Limit)
    };
    let read_file = |bytes: Bytes, beside: Option<Beside>| {
        read(&|it| {
            formats::open(bytes.clone(), &ReadOptions { beside: beside.clone(), ..it.clone() }, progress)
        })
    };
    let (Loaded { scene, warnings, .. }, provenance, from) = match source {
        Source::Bytes(bytes) => (read_file(bytes.into_owned()?, None)?, Provenance::default(), None),
        Source::Save(name) => {
            let Stored { path, bytes, provenance, owner } = job.read(&name)?;
            let loaded = read_file(bytes, Some(job.beside(&path)?)).map_err(|why| why.context(&path))?;
            (loaded, provenance, Some((SaveName::parse(&path).ok(), u64::MAX, owner)))
        }
        Source::Version(number) => {
            let (save_dir, version) = (job.save_dir()?, job.save_dir()?.version(number, &job.opener()?)?);
            let record = SaveRecord::identified(&version);
            let from = (version.about.save.clone(), number, record.owner());
            (read(&|it| save_dir.load_version(&version, it, progress))?, record.provenance, Some(from))
        }
    };
    let Provenance { authors, hidden, identity, .. } = provenance;
    let scene = if options.trust { scene } else { authors.restore(&scene) };
    let load = Load::new(scene, &options, world.scene(), &actor.id)?;
    let from = from.zip(identity).map(|((save, version, owner), identity)| Ancestor {
        save,
        version,
        owner,
        identity,
    });
    let descent = from.map(|from| descent(job, &load, &from)).filter(|it| !it.is_empty()).map(Arc::new);
    Ok(Request::load(Load { warnings, hidden, descent, ..load }))
}

/// The frame rate of each entity that is loaded onto, if its rig has one.
fn onto_rates(world: &World, actor: &Actor, onto: Option<&Onto>) -> Vec<f64> {
    let rate =
        |id: EntityId| -> Option<f64> { world.permit(actor, id).ok()?.entity.rig.as_ref()?.frame_rate() };
    match onto {
        None => Vec::new(),
        Some(Onto::One(id)) => Vec::from_iter(rate(*id)),
        Some(Onto::Named(pairs)) => pairs.iter().filter_map(|(_, id)| rate(*id)).collect(),
    }
}

pub enum Source {
    Save(SaveName),
    Bytes(HostBytes),
    Version(u64),
}
