//! A command on its way through the server, and who is waiting for its answer.

use std::sync::Arc;

use crate::document::{Epochs, Load, Op, Place, tracked};
use crate::error::Error;
use crate::name::{EntityId, PlayerId};
use crate::session::{Command, Queue, RequestId};

/// Who asked, and how they are to be answered.
#[derive(Clone)]
pub struct Origin {
    pub player: PlayerId,
    /// Which of the player's stays on the server this belongs to.
    pub visit: u64,
    /// Higher for each later request, whoever makes it.
    pub order: u64,
    /// The step of undo that the player had begun.
    pub step: Option<Place>,
    /// In the numbering of the session that the player called.
    pub id: RequestId,
    pub remote: Option<Remote>,
    /// Work on files is answered when this task ends.
    pub task: Option<RequestId>,
    /// Whether it is meant to change the scene or its owners, so that a close must tell if it did not.
    pub is_edit: bool,
    pub status: Status,
}

/// The client that sent a command.
#[derive(Clone, Copy)]
pub struct Remote {
    pub connection: u64,
    pub client: u64,
    /// The client has heard the answer to every edit below this.
    pub first_unanswered: RequestId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// The host's call has not returned yet, and gets a refusal as its result.
    InCall,
    /// It is in the player's inbox, or has been left to its task. It holds up none of their other commands.
    Waiting,
    Running,
}

impl Origin {
    /// Where this player's long work runs.
    pub fn queue(&self) -> Queue {
        Queue::Player(self.visit)
    }

    /// The same, for the task that goes on once the command itself has ended.
    pub fn for_task(&self) -> Self {
        Self { status: Status::Waiting, ..self.clone() }
    }

    /// The client, if it sends this command again after a reconnect. It does so for all but work on files.
    pub fn resender(&self) -> Option<Remote> {
        self.remote.filter(|_| self.task.is_none())
    }
}

pub struct Request {
    pub action: Action,
    pub epochs: Epochs,
    /// The entities that the command names, unless they are too many, or it reaches beyond them to their descendants.
    pub entities: Option<Vec<EntityId>>,
    pub spawns: Vec<EntityId>,
    /// Why a client's command could work on no scene. It is refused in its turn, since answers keep their order.
    pub flaw: Option<Error>,
}

pub enum Action {
    Command(Command),
    /// The second half of a load, once a worker has read the file.
    Load(Box<Load>),
    /// With the deletion's number. It never comes over a link.
    TakeBack(u64),
}

impl Request {
    /// Costs as much as the command is long.
    pub fn new(command: Command, epochs: Epochs) -> Self {
        let (entities, spawns) = match &command {
            Command::Edit(steps) => (
                tracked(steps.iter().map(|step| step.entity))
                    .filter(|_| !steps.iter().any(|step| matches!(step.op, Op::DespawnSubtree))),
                steps.iter().filter(|step| matches!(step.op, Op::Spawn(_))).map(|step| step.entity).collect(),
            ),
            Command::Claim(id, _)
            | Command::Subscribe(id, _)
            | Command::RequestAuthority(id)
            | Command::ReleaseAuthority(id, _) => (Some(vec![*id]), Vec::new()),
            _ => (Some(Vec::new()), Vec::new()),
        };
        Self { action: Action::Command(command), epochs, entities, spawns, flaw: None }
    }

    pub fn load(load: Load) -> Self {
        let (entities, action) = (tracked(load.onto.values().copied()), Action::Load(Box::new(load)));
        Self { action, epochs: Arc::default(), entities, spawns: Vec::new(), flaw: None }
    }

    pub fn take_back(number: u64) -> Self {
        let (entities, action) = (Some(Vec::new()), Action::TakeBack(number));
        Self { action, epochs: Arc::default(), entities, spawns: Vec::new(), flaw: None }
    }

    /// Whether it is meant to change the scene or its owners.
    pub fn is_edit(&self) -> bool {
        matches!(self.action, Action::TakeBack(_)) || self.command().is_some_and(Command::is_edit)
    }

    pub fn command(&self) -> Option<&Command> {
        if let Action::Command(command) = &self.action { Some(command) } else { None }
    }
}
