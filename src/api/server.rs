//! What only a server does.

use std::borrow::Cow;
use std::ops::Deref;

use super::name::{self, name, names};
use super::{
    Bytes, Callbacks, EntityId, Hook, IntoName, Options, Player, PlayerOptions, RequestId, Result,
    SendOptions, Session, Side, Sphere, StreamOptions, Value, Verdict,
};
use crate::error::ensure;

/// Holds the scene, orders every edit, and keeps its players' clients up to date.
///
/// With no clients it is an editor for one machine. It dereferences to [`Session`], which has `tick`, `close` and
/// the reads.
#[derive(Debug)]
pub struct Server(Session);

impl Server {
    /// Starts a server. This does not touch the disk.
    pub fn new(options: &Options) -> Result<Self> {
        Session::start(Side::Server, options).map(Self)
    }

    /// The server's own player, who may do anything and about whom no hook is asked.
    pub fn host(&self) -> Player<'_> {
        Player::new(self, None, None)
    }

    /// Acts for a player who is present, with their rights. Hooks about their calls go to `callbacks`.
    pub fn player<'a>(&'a self, id: impl IntoName, callbacks: &'a mut dyn Callbacks) -> Result<Player<'a>> {
        let id = name::player(id)?;
        self.read_guarded(|reader| reader.player(Some(&id)).map(drop))?;
        Ok(Player::new(self, Some(Cow::Owned(id)), Some(callbacks)))
    }

    /// Makes a player present, under an id that the host vouches for and that is the same on their next visit.
    /// The server can act for them at once, and their client can join.
    pub fn add_player(&self, id: impl IntoName, options: PlayerOptions) -> Result<()> {
        let id = name::player(id)?;
        self.runtime.server(|server| server.add_player(&id, options))
    }

    /// Changes a player's name or role.
    pub fn set_player(&self, id: impl IntoName, options: PlayerOptions) -> Result<()> {
        let id = name::player(id)?;
        self.runtime.server(|server| server.set_player(&id, options))
    }

    /// Drops a player's link. What they own passes on after `grace` seconds, unless they are added again.
    pub fn remove_player(&self, id: impl IntoName) -> Result<()> {
        let id = name::player(id)?;
        self.runtime.server(|server| server.remove_player(&id))
    }

    /// Queues one message from a player's client, for the next tick.
    pub fn receive(&self, player: impl IntoName, bytes: &[u8]) -> Result<()> {
        self.receive_from(&name::player(player)?, bytes)
    }

    /// Sends bytes to players, who get an [`Event::Stream`](super::Event::Stream). Streams arrive in order within
    /// a channel. Ends in [`Answer::Sent`](super::Answer::Sent), once every target has it all.
    pub fn stream(
        &self,
        targets: impl IntoIterator<Item: IntoName>,
        channel: impl IntoName,
        data: impl Into<Bytes>,
        options: StreamOptions,
    ) -> Result<RequestId> {
        ensure!(!options.to_all, Misuse, "to_all is for a client's streams");
        let targets = targets.into_iter().map(name::player).collect::<Result<Vec<_>>>()?;
        self.start_stream(&targets, name(channel, "channel")?, data.into(), options)
    }

    /// Sends a file from under `dir` to players whose clients [accept files](Session::accept_files). Only what they
    /// lack of it travels.
    ///
    /// Each target's end is an [`Event::Delivery`](super::Event::Delivery), and the whole ends in
    /// [`Answer::SentFile`](super::Answer::SentFile). It fails only if no target has the file, or the call is stopped.
    pub fn send_file(
        &self,
        targets: impl IntoIterator<Item: IntoName>,
        name: &str,
        options: SendOptions,
    ) -> Result<RequestId> {
        let targets = targets.into_iter().map(name::player).collect::<Result<_>>()?;
        self.runtime.server(|server| server.send_file(targets, name, options))
    }

    /// Says whether a hook's questions are put to [`Callbacks::ask`]. All start off.
    pub fn set_hook(&self, hook: Hook, on: bool) -> Result<()> {
        self.runtime.server(|server| {
            server.cx.hooks.set(hook, on);
            Ok(())
        })
    }

    /// Answers a join for which the hook said [`Verdict::Later`]. `reason` is for a refusal.
    pub fn answer_join(&self, player: impl IntoName, allow: bool, reason: Option<&str>) -> Result<()> {
        let player = name::player(player)?;
        let verdict = if allow { Verdict::Allow } else { Verdict::Refuse(reason.map(str::to_owned)) };
        self.runtime.server(|server| server.answer_join(&player, verdict))
    }

    /// Lets one player set an entity's live state, or with `None` takes that back for the server.
    pub fn set_authority(&self, entity: EntityId, player: Option<&str>) -> Result<()> {
        let player = player.map(name::player).transpose()?;
        self.runtime.server(|server| server.set_authority(entity, player.as_ref()))
    }

    /// Overrides or clears an entity's live state, and leaves the authority where it is. Updates that are already
    /// on their way cannot undo this.
    pub fn correct_state(&self, entity: EntityId, state: Option<Value>) -> Result<()> {
        self.runtime.server(|server| server.correct_state(entity, state))
    }

    /// Puts an entity in rooms, so that it reaches only players in one of them. With none it reaches everyone.
    pub fn set_rooms(&self, entity: EntityId, rooms: impl IntoIterator<Item: IntoName>) -> Result<()> {
        let rooms = names(rooms, "a room")?;
        self.runtime.server(|server| server.set_rooms(entity, rooms))
    }

    /// Says which rooms a player is in.
    pub fn set_player_rooms(
        &self,
        player: impl IntoName,
        rooms: impl IntoIterator<Item: IntoName>,
    ) -> Result<()> {
        let (player, rooms) = (name::player(player)?, names(rooms, "a room")?);
        self.runtime.server(|server| server.set_player_rooms(&player, rooms))
    }

    /// Shows or hides an entity for one player, whatever the rooms. `None` leaves it to the rooms again.
    pub fn set_visible(&self, entity: EntityId, player: impl IntoName, visible: Option<bool>) -> Result<()> {
        let player = name::player(player)?;
        self.runtime.server(|server| server.set_visible(entity, &player, visible))
    }

    /// Sends a player only those located entities that are in a sphere, or with `None` all of them again. This saves
    /// bandwidth, and hides nothing.
    pub fn set_interest(&self, player: impl IntoName, sphere: Option<Sphere>) -> Result<()> {
        let player = name::player(player)?;
        self.runtime.server(|server| server.set_interest(&player, sphere))
    }

    /// Says where an entity is, for [`Self::set_interest`]. With `None` it follows its parent, or else reaches everyone.
    pub fn set_location(&self, entity: EntityId, location: Option<[f32; 3]>) -> Result<()> {
        self.runtime.server(|server| server.set_location(entity, location))
    }

    /// Checks a player's replica against the scene, or everyone's with `None`, and sends what differs.
    pub fn resync(&self, player: Option<&str>) -> Result<()> {
        let player = player.map(name::player).transpose()?;
        self.runtime.server(|server| server.resync(player.as_ref()))
    }

    /// Brings back the entities, ids, owners and grants of a run that did not close. Ends in
    /// [`Answer::Loaded`](super::Answer::Loaded).
    pub fn recover(&self) -> Result<RequestId> {
        self.runtime.server(|server| server.recover())
    }

    /// Stops offering the run that [`Self::recover`] would bring back. Ends in
    /// [`Answer::Dismissed`](super::Answer::Dismissed).
    pub fn dismiss_recovery(&self) -> Result<RequestId> {
        self.runtime.server(|server| server.dismiss_recovery())
    }
}

impl Deref for Server {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}
