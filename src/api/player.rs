//! What a player does.

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::binding::HostBytes;
use super::callbacks::Unused;
use super::name::{self, name};
use super::{
    Callbacks, Contents, Defaults, Deletion, Ease, EntityId, Error, Frame, Grant, IntoName, KeyOp,
    LoadOptions, Name, PlayerId, RequestId, Result, Rig, Right, SaveName, SaveOptions, Selection, Session,
    Share, Spawn, TrackChange, Value, VersionFilter,
};
use crate::document::{ClaimOp, Op, Step, with_quaternions};
use crate::net::sync::Motion;
use crate::runtime::{self, either};
use crate::session::{Command, FileOp};

/// Acts for one player, with their rights. It costs nothing to make, so make one where it is needed.
///
/// A call that is refused at once gives an error. Any other gives a [`RequestId`] and ends in one event of that
/// id: [`Event::Done`](super::Event::Done) for work on files, and [`Event::Settled`](super::Event::Settled) for
/// the rest.
pub struct Player<'a> {
    session: &'a Session,
    /// `None` is the session's own player.
    id: Option<Cow<'a, PlayerId>>,
    callbacks: Option<&'a mut dyn Callbacks>,
}

/// What a player can undo and redo.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UndoState {
    /// How many steps they can undo.
    pub undo: usize,
    /// How many steps they can redo.
    pub redo: usize,
    /// The label of the next undo, if [`Player::begin_step`] gave it one.
    pub undo_label: Option<Name>,
    /// The label of the next redo.
    pub redo_label: Option<Name>,
}

impl<'a> Player<'a> {
    #[inline]
    pub(super) fn new(
        session: &'a Session,
        id: Option<Cow<'a, PlayerId>>,
        callbacks: Option<&'a mut dyn Callbacks>,
    ) -> Self {
        Self { session, id, callbacks }
    }

    /// Who this is. A client's player fails with `Disconnected` until the server has welcomed it.
    pub fn id(&self) -> Result<PlayerId> {
        self.session.read_guarded(|reader| Ok(reader.0.player(self.id.as_deref())?.actor.id.clone()))
    }

    /// Makes a call that may ask a hook.
    fn call<T>(
        &mut self,
        call: impl FnOnce(&runtime::Session, Option<&PlayerId>, &mut dyn Callbacks) -> T,
    ) -> T {
        let unused = &mut Unused;
        let callbacks: &mut dyn Callbacks = match &mut self.callbacks {
            Some(callbacks) => *callbacks,
            None => unused,
        };
        call(&self.session.runtime, self.id.as_deref(), callbacks)
    }

    /// A bad argument spoils an open batch, as a refusal does.
    fn submit(&mut self, command: impl FnOnce() -> Result<Command>) -> Result<RequestId> {
        let command = command().inspect_err(|error| self.spoil_batch(error))?;
        self.call(|runtime, player, callbacks| runtime.submit(player, command, callbacks))
    }

    fn edit(&mut self, entity: EntityId, op: impl FnOnce() -> Result<Op>) -> Result<RequestId> {
        self.submit(|| Ok(Command::Edit(vec![Step { entity, op: op()? }])))
    }

    fn claim(&mut self, entity: EntityId, op: impl FnOnce() -> Result<ClaimOp>) -> Result<RequestId> {
        self.submit(|| Ok(Command::Claim(entity, op()?)))
    }

    fn file(&mut self, op: impl FnOnce() -> Result<FileOp>) -> Result<RequestId> {
        self.submit(|| Ok(Command::File(Box::new(op()?))))
    }
}

/// # Entities and keys
impl Player<'_> {
    /// Adds an entity, which the player owns. A name that is taken gains a counter. A client can spawn once it is
    /// welcomed.
    pub fn spawn(&mut self, name: impl IntoName) -> Result<EntityId> {
        let name = name::name(name, "name").inspect_err(|error| self.spoil_batch(error))?;
        Ok(self.spawn_with(Spawn { name: Some(name), ..Spawn::default() })?.0)
    }

    /// As [`Self::spawn`], with props, a parent or a live state. It gives the edit's id too.
    pub fn spawn_with(&mut self, spawn: Spawn) -> Result<(EntityId, RequestId)> {
        let entity =
            self.session.runtime.endpoint(|endpoint| either!(endpoint, |side| side.take_entity_id()));
        let entity = entity.inspect_err(|error| self.spoil_batch(error))?;
        Ok((entity, self.edit(entity, || Ok(Op::Spawn(spawn)))?))
    }

    /// Removes an entity with all its keys.
    pub fn despawn(&mut self, entity: EntityId) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::Despawn))
    }

    /// Removes an entity and its descendants as one edit, unless the player may not despawn one of them. Any that is
    /// hidden from the player stays, with its own descendants.
    pub fn despawn_subtree(&mut self, entity: EntityId) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::DespawnSubtree))
    }

    /// A name that is taken gains a counter.
    pub fn rename(&mut self, entity: EntityId, name: impl IntoName) -> Result<RequestId> {
        self.edit(entity, || name::name(name, "name").map(Op::Rename))
    }

    /// Sets or removes whatever the host needs to make the object again, such as its model.
    pub fn set_props(&mut self, entity: EntityId, props: Option<Value>) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::SetProps(props)))
    }

    /// Sets or removes an entity's parent.
    pub fn set_parent(&mut self, entity: EntityId, parent: Option<EntityId>) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::SetParent(parent)))
    }

    /// Records a key, in place of any at that frame. The first player to key an entity with no owner comes to own it.
    pub fn set_key(
        &mut self,
        entity: EntityId,
        track: impl IntoName,
        frame: Frame,
        value: impl Into<Value>,
    ) -> Result<RequestId> {
        self.edit(entity, || {
            let values = vec![(name(track, "track")?, value.into())];
            Ok(Op::SetKeys { frame, values, ease: Ease::default() })
        })
    }

    /// Records keys on any number of tracks at one frame, as one edit.
    pub fn set_pose(
        &mut self,
        entity: EntityId,
        frame: Frame,
        tracks: impl IntoIterator<Item = (impl IntoName, impl Into<Value>)>,
        ease: Ease,
    ) -> Result<RequestId> {
        self.edit(entity, || {
            // A `Vec` of names and values is collected in place.
            let values = tracks.into_iter().map(|(track, value)| Ok((name(track, "track")?, value.into())));
            Ok(Op::SetKeys { frame, values: values.collect::<Result<_>>()?, ease })
        })
    }

    /// Sets or removes an entity's frame rate and skeleton. The keys of joints that it lacks stay, unused.
    pub fn set_rig(&mut self, entity: EntityId, rig: Option<Rig>) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::SetRig(rig.map(Arc::new))))
    }

    /// Keys some joints of an entity's rig. `poses` is a table from their names to tables of any of `position`,
    /// `rotation` and `scale`. Every other joint and part is left as it is.
    pub fn set_joints(
        &mut self,
        entity: EntityId,
        frame: Frame,
        poses: Value,
        ease: Ease,
    ) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::SetJoints { frame, pose: with_quaternions(poses)?, ease }))
    }

    /// Sets a track's [`Blend`](super::Blend), which starts as linear, or any of its settings.
    pub fn set_track(
        &mut self,
        entity: EntityId,
        track: impl IntoName,
        change: impl Into<TrackChange>,
    ) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::SetTrack(name(track, "track")?, change.into())))
    }

    /// Moves, copies, deletes or otherwise changes some of an entity's keys.
    pub fn edit_keys(&mut self, entity: EntityId, selection: Selection, op: KeyOp) -> Result<RequestId> {
        self.edit(entity, || Ok(Op::Keys(selection, Box::new(op))))
    }
}

/// # Batches and undo
impl Player<'_> {
    /// Makes one edit of all the changes to entities and keys in `body`. It lands whole or not at all, and is one
    /// step of undo. Reads do not see the changes until it has landed.
    pub fn batch(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<RequestId> {
        self.begin_batch()?;
        let outcome = catch_unwind(AssertUnwindSafe(|| body(self)));
        if !matches!(outcome, Ok(Ok(()))) {
            _ = self.cancel_batch();
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        self.end_batch()
    }

    /// Opens a [batch](Self::batch) by hand. Batches nest, and all must end before the next tick.
    pub fn begin_batch(&mut self) -> Result<()> {
        self.session.runtime.begin_batch(self.id.as_deref())
    }

    /// Makes the batch's edit. If a call in it failed, this gives that failure and changes nothing.
    pub fn end_batch(&mut self) -> Result<RequestId> {
        self.call(runtime::Session::end_batch)
    }

    /// Ends a batch and drops its changes. Any batch around it will fail.
    pub fn cancel_batch(&mut self) -> Result<()> {
        self.session.runtime.cancel_batch(self.id.as_deref())
    }

    /// Makes the open batch fail when it ends, if there is one. For a part that the caller could not make.
    pub fn spoil_batch(&self, why: &Error) {
        self.session.runtime.spoil_batch(self.id.as_deref(), why);
    }

    /// Takes back the player's last edit, under today's rights. Keys that others have changed since are left alone.
    pub fn undo(&mut self) -> Result<RequestId> {
        self.submit(|| Ok(Command::Undo))
    }

    /// Makes the last edit that was undone again.
    pub fn redo(&mut self) -> Result<RequestId> {
        self.submit(|| Ok(Command::Redo))
    }

    /// On a server: makes one step of undo of the edits and loads that the player asks for from now on, over any
    /// number of ticks. The next `begin_step`, `end_step`, undo or redo ends it.
    pub fn begin_step(&mut self, label: impl IntoName) -> Result<()> {
        self.set_step(Some(name(label, "label")?))
    }

    /// On a server: ends the player's step, if one has begun.
    pub fn end_step(&mut self) -> Result<()> {
        self.set_step(None)
    }

    fn set_step(&self, label: Option<Name>) -> Result<()> {
        self.session.runtime.server(|server| server.set_step(self.id.as_deref(), label))
    }

    /// On a server: what the player can undo and redo.
    pub fn history(&self) -> Result<UndoState> {
        self.session.runtime.server(|server| {
            let stack = server.undo_stack(self.id.as_deref())?;
            let ((undo, redo), [undo_label, redo_label]) =
                stack.map(|it| (it.depth(), it.labels())).unwrap_or_default();
            Ok(UndoState { undo, redo, undo_label, redo_label })
        })
    }

    /// On a server: the steps by which other players have deleted keys from this player's entities, newest first.
    pub fn deletions(&self) -> Result<Vec<Deletion>> {
        self.session.runtime.server(|server| server.deletions(self.id.as_deref()))
    }

    /// On a server: undoes the one of [`Self::deletions`] that has this number, as an edit of this player's. Keys
    /// that anyone has changed since are left alone.
    pub fn take_back(&mut self, number: u64) -> Result<RequestId> {
        self.call(|runtime, player, callbacks| runtime.take_back(player, number, callbacks))
    }
}

/// # Owners and rights
impl Player<'_> {
    /// Succeeds if the player has a right, even if only on some tracks or frames. A refusal says why not.
    pub fn can(&self, right: Right, entity: EntityId) -> Result<()> {
        self.session.runtime.read(|endpoint| {
            let view = endpoint.view();
            view.world.permit(&view.player(self.id.as_deref())?.actor, entity)?.require(right)
        })
    }

    /// Sets the rights of `grantee`, who may be [`PlayerId::EVERYONE`]. With no grant, others may only view.
    pub fn grant(&mut self, entity: EntityId, grantee: impl IntoName, grant: Grant) -> Result<RequestId> {
        self.claim(entity, || Ok(ClaimOp::Grant(name::player(grantee)?, grant)))
    }

    /// Removes a grant.
    pub fn revoke(&mut self, entity: EntityId, grantee: impl IntoName) -> Result<RequestId> {
        self.claim(entity, || name::player(grantee).map(ClaimOp::Revoke))
    }

    /// Gives an entity to another player.
    pub fn transfer(&mut self, entity: EntityId, owner: impl IntoName) -> Result<RequestId> {
        self.claim(entity, || name::player(owner).map(ClaimOp::Transfer))
    }

    /// Takes an entity that has no owner, or else asks for it with an [`EventKind::Request`](super::EventKind).
    pub fn request(&mut self, entity: EntityId) -> Result<RequestId> {
        self.claim(entity, || Ok(ClaimOp::Request))
    }

    /// Leaves an entity with no owner, for the first who keys it.
    pub fn release(&mut self, entity: EntityId) -> Result<RequestId> {
        self.claim(entity, || Ok(ClaimOp::Release))
    }

    /// Says what happens to the entities that the player comes to own.
    pub fn set_defaults(&mut self, defaults: Defaults) -> Result<RequestId> {
        self.submit(|| Ok(Command::SetDefaults(defaults)))
    }

    /// Replaces the player's selection, which everyone sees. It takes the right to play or record each entity.
    pub fn select(&mut self, entities: impl IntoIterator<Item = EntityId>) -> Result<RequestId> {
        self.submit(|| Ok(Command::Select(entities.into_iter().collect())))
    }

    /// Says whether an entity should reach the player's client, as each does at first.
    pub fn subscribe(&mut self, entity: EntityId, on: bool) -> Result<RequestId> {
        self.submit(|| Ok(Command::Subscribe(entity, on)))
    }
}

/// # Live state
///
/// The latest value wins, and none is saved or undone.
impl Player<'_> {
    /// Sets an entity's live state, such as a drag in progress. Only its authority's counts. While that is the
    /// server, the host may set it, and so may a player on the server who may play or record the entity.
    pub fn set_state(&mut self, entity: EntityId, state: impl Into<Value>) -> Result<()> {
        self.put_state(entity, state.into(), Motion::Continuous)
    }

    /// As [`Self::set_state`], but the entity is drawn jumping to this state, however near it is.
    pub fn teleport(&mut self, entity: EntityId, state: impl Into<Value>) -> Result<()> {
        self.put_state(entity, state.into(), Motion::Teleport)
    }

    fn put_state(&mut self, entity: EntityId, state: Value, motion: Motion) -> Result<()> {
        self.call(|session, player, callbacks| session.set_state(player, entity, state, motion, callbacks))
    }

    /// Asks to be the one who sets an entity's live state. It takes the right to play or record the entity, and is
    /// refused with `Conflict` while another player has it. Once it is accepted, [`Self::set_state`] counts.
    pub fn request_authority(&mut self, entity: EntityId) -> Result<RequestId> {
        self.submit(|| Ok(Command::RequestAuthority(entity)))
    }

    /// Gives the authority over an entity back to the server, with the state that the player last set.
    pub fn release_authority(&mut self, entity: EntityId) -> Result<RequestId> {
        self.submit(|| Ok(Command::ReleaseAuthority(entity, None)))
    }

    /// Sets what everyone sees of the player, such as their playhead.
    pub fn set_presence(&mut self, presence: impl Into<Value>) -> Result<()> {
        self.session.runtime.set_presence(self.id.as_deref(), presence.into())
    }

    /// Sets the one shared play or pause, which each player may follow by [`Session::playhead`].
    pub fn set_playback(&mut self, playback: impl Into<Value>) -> Result<RequestId> {
        let time = self.session.read_guarded(|reader| Ok(reader.0.server_time));
        self.submit(|| Ok(Command::SetPlayback(playback.into(), time?)))
    }
}

/// # Saves and the history
///
/// The work is done on another thread, and each call says which [`Answer`](super::Answer) it ends in. A save's
/// name may have subfolders, and cannot leave the session's `dir`.
impl Player<'_> {
    /// Saves the scene as it is now. Ends in `Saved`.
    pub fn save(&mut self, name: &str, options: SaveOptions) -> Result<RequestId> {
        self.file(|| Ok(FileOp::Save(SaveName::parse(name)?, options)))
    }

    /// Adds a save's entities to the scene as the player's, renaming on a clash. It tries `name`, and then the
    /// newer of `name.dat` and `name.txt`, and tells the format by content. Ends in `Loaded`.
    pub fn load(&mut self, name: &str, options: LoadOptions) -> Result<RequestId> {
        self.file(|| Ok(FileOp::Load(SaveName::parse(name)?, options)))
    }

    /// As [`Self::save`], to bytes. Ends in `Exported`.
    pub fn export(&mut self, contents: Contents) -> Result<RequestId> {
        self.file(|| Ok(FileOp::Export(contents)))
    }

    /// As [`Self::load`], from a `Vec<u8>` or from [`Bytes`](super::Bytes).
    pub fn import(&mut self, file: impl Into<HostBytes>, options: LoadOptions) -> Result<RequestId> {
        self.file(|| Ok(FileOp::Import(file.into(), options)))
    }

    /// Lists a folder of saves, or `dir` itself with "". Ends in `Listing`, or in `PartialListing`.
    pub fn list_saves(&mut self, folder: &str) -> Result<RequestId> {
        self.file(|| Ok(FileOp::List((!folder.is_empty()).then(|| SaveName::parse(folder)).transpose()?)))
    }

    /// Describes a save without loading it. Ends in `Info`.
    pub fn save_info(&mut self, name: &str) -> Result<RequestId> {
        self.file(|| SaveName::parse(name).map(FileOp::Info))
    }

    /// Deletes one of the player's saves, and keeps its versions. Ends in `Deleted`.
    pub fn delete_save(&mut self, name: &str) -> Result<RequestId> {
        self.file(|| SaveName::parse(name).map(FileOp::Delete))
    }

    /// As [`Self::delete_save`], and erases the save's versions too. The save may have been deleted already.
    pub fn purge_save(&mut self, name: &str) -> Result<RequestId> {
        self.file(|| SaveName::parse(name).map(FileOp::Purge))
    }

    /// Says what another player, or [`PlayerId::EVERYONE`], may do with one of the player's saves. Ends in `Shared`.
    pub fn share_save(&mut self, name: &str, other: impl IntoName, share: Share) -> Result<RequestId> {
        self.file(|| Ok(FileOp::Share(SaveName::parse(name)?, name::player(other)?, share)))
    }

    /// Lists the versions that the player may open, newest first. Ends in `Versions`.
    pub fn versions(&mut self, filter: VersionFilter) -> Result<RequestId> {
        self.file(|| Ok(FileOp::Versions(filter)))
    }

    /// As [`Self::load`], from a version.
    pub fn load_version(&mut self, version: u64, options: LoadOptions) -> Result<RequestId> {
        self.file(|| Ok(FileOp::LoadVersion(version, options)))
    }

    /// Makes a version of all that the player may save, which age never removes. Ends in `Marked`.
    pub fn mark_version(&mut self, label: impl IntoName) -> Result<RequestId> {
        self.file(|| name(label, "label").map(FileOp::MarkVersion))
    }
}

impl fmt::Debug for Player<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Player").field("id", &self.id).finish_non_exhaustive()
    }
}

impl From<Vec<u8>> for HostBytes {
    fn from(bytes: Vec<u8>) -> Self {
        super::Bytes::from(bytes).into()
    }
}
