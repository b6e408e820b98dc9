//! What is checked on the host's thread before work on files begins. A worker checks the rest.

use crate::document::access::{Actor, Right, World};
use crate::document::{LoadOptions, MAX_TRACKED, Onto};
use crate::error::{Result, ensure};
use crate::server::job::Context;
use crate::server::request::Origin;
use crate::session::options::Disks;
use crate::session::{Contents, FileOp, Hook, SaveOptions, SaveTo, files};
use crate::store::SaveName;

/// The rights to a list of up to this many entities are checked at once, and to a longer one by the worker.
const MAX_CHECKED_INLINE: usize = 1024;

/// The hook that an operation is put to, with the name of the save if the operation gives one.
pub fn hook_for(op: &FileOp) -> Option<(Hook, Option<SaveName>)> {
    Some(match op {
        FileOp::Save(name, _) => (Hook::CanSave, Some(name.canonical())),
        FileOp::Export(_) | FileOp::MarkVersion(_) => (Hook::CanSave, None),
        FileOp::Load(name, _) | FileOp::Info(name) => (Hook::CanLoad, Some(name.canonical())),
        FileOp::Import(..) | FileOp::LoadVersion(..) => (Hook::CanLoad, None),
        FileOp::List(_)
        | FileOp::Delete(_)
        | FileOp::Share(..)
        | FileOp::Purge(_)
        | FileOp::Versions(_)
        | FileOp::WholeView => {
            return None;
        }
    })
}

/// Where a save is to go: the server's disk if the player does not say, and the server allows that.
pub fn destination(cx: &Context, origin: &Origin, options: &SaveOptions) -> SaveTo {
    let is_allowed = disk(cx, origin, SaveTo::Server).is_ok();
    options.to.unwrap_or(if is_allowed { SaveTo::Server } else { SaveTo::Player })
}

/// `has_dir` is the refusal for whatever needs a save folder, if the session has none.
pub fn check(
    cx: &Context,
    (world, actor): (&World, &Actor),
    origin: &Origin,
    op: &FileOp,
    has_dir: Result<()>,
) -> Result<()> {
    let is_work_to_keep = matches!(op, FileOp::Save(..) | FileOp::Import(..) | FileOp::MarkVersion(_));
    ensure!(!cx.is_closing || is_work_to_keep, Closed, "the session closed before this was begun");
    match op {
        FileOp::Save(_, options) => {
            let (to, player) = (destination(cx, origin, options), &origin.player);
            disk(cx, origin, to)?;
            if to == SaveTo::Server {
                has_dir?;
            } else if origin.remote.is_none() {
                ensure!(cx.hub.is_up(player), Disconnected, "{player} has no client to send it to");
                let refusal = "only a player's own client can append to a file on their disk";
                ensure!(!options.append, Conflict, "{refusal}");
            }
            contents(world, actor, &options.contents)
        }
        FileOp::Export(listed) => {
            origin.remote.map_or(Ok(()), |_| disk(cx, origin, SaveTo::Player))?;
            contents(world, actor, listed)
        }
        FileOp::MarkVersion(_) => has_dir.and(disk(cx, origin, SaveTo::Server)),
        FileOp::Load(_, options) | FileOp::LoadVersion(_, options) => {
            has_dir.and(targets(world, actor, options))
        }
        FileOp::Import(_, options) => targets(world, actor, options),
        FileOp::WholeView => Ok(()),
        _ => has_dir,
    }
}

fn disk(cx: &Context, origin: &Origin, to: SaveTo) -> Result<()> {
    let (barring, whose) = match to {
        SaveTo::Server => (Disks::Player, "its own disk"),
        SaveTo::Player => (Disks::Server, "their disks"),
    };
    let is_allowed = origin.player.is_host() || cx.options.save_to != barring;
    ensure!(is_allowed, Denied, "the server does not let players save to {whose}");
    Ok(())
}

fn contents(world: &World, actor: &Actor, contents: &Contents) -> Result<()> {
    let listed = contents.entities.as_deref().filter(|ids| ids.len() <= MAX_CHECKED_INLINE);
    listed.map_or(Ok(()), |ids| files::check_savable(world, actor, ids))
}

/// Spares the reading of a file that could not land. The edit itself checks every key.
fn targets(world: &World, actor: &Actor, options: &LoadOptions) -> Result<()> {
    let check = |id| world.permit(actor, id)?.require(Right::Record);
    match &options.onto {
        None => Ok(()),
        Some(Onto::One(id)) => check(*id),
        Some(Onto::Named(pairs)) => pairs.iter().take(MAX_TRACKED).try_for_each(|(_, id)| check(*id)),
    }
}
