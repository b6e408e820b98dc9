//! What a player does. The calls here give their answer at once, and those in the submodules give a request.

mod access;
mod edits;
mod files;

use std::rc::Rc;

use godot::prelude::*;
use keystage::{Code, Player, PlayerId, RequestId, Result, Trust};

use crate::args::{id, read};
use crate::host::{Host, Run};
use crate::records;
use crate::request::KeystageRequest;
use crate::values::encode;

type Request = Gd<KeystageRequest>;

/// Acts for one player, with their rights. It goes on working when its session is closed and started again.
#[derive(GodotClass)]
#[class(no_init)]
pub struct KeystagePlayer {
    host: Rc<Host>,
    /// `None` is the session's own.
    id: Option<PlayerId>,
}

#[godot_api]
impl KeystagePlayer {
    /// Empty on a client that has not been welcomed.
    #[func]
    fn id(&self) -> GString {
        let id = self.host.read(|reader| Ok(reader.player(self.id.as_deref())?.id.clone()));
        id.as_deref().unwrap_or_default().into()
    }

    #[func]
    fn can(&self, right: GString, entity: i64) -> bool {
        let asked = read("right", &right).and_then(|right| {
            self.host
                .run()?
                .session
                .act_as(self.id.as_ref(), &mut keystage::Outbox::default())
                .can(right, id(entity))
        });
        asked.map_err(|why| (why.code == Code::Misuse).then(|| self.host.fail(why))).is_ok()
    }

    /// The event keys that a playhead crosses, of this player and of the authors whom they `trust`.
    #[func]
    fn events_between(
        &self,
        entity: i64,
        from: f64,
        to: f64,
        #[opt(default = &PackedStringArray::new())] trust: PackedStringArray,
    ) -> Array<VarDictionary> {
        let keys = self.host.read(|reader| {
            let trust = Trust::Players(read("trust", &trust)?);
            let keys = reader.events_for(self.id.as_deref(), id(entity), from, to, &trust)?;
            Ok(keys.into_iter().map(records::event_key).collect())
        });
        keys.unwrap_or_default()
    }

    #[func(gd_self)]
    fn set_state(this: Gd<Self>, entity: i64, state: Variant) -> bool {
        this.bind().host.nodes.note_script_state();
        Self::confirm(&this, |player, run| {
            player.set_state(id(entity), encode("state", &state, &run.session.limits())?)
        })
    }

    /// As `set_state`, but nobody blends into it.
    #[func(gd_self)]
    fn teleport(this: Gd<Self>, entity: i64, state: Variant) -> bool {
        this.bind().host.nodes.note_script_state();
        Self::confirm(&this, |player, run| {
            player.teleport(id(entity), encode("state", &state, &run.session.limits())?)
        })
    }

    #[func(gd_self)]
    fn set_presence(this: Gd<Self>, presence: Variant) -> bool {
        Self::confirm(&this, |player, run| {
            player.set_presence(encode("presence", &presence, &run.session.limits())?)
        })
    }

    #[func(gd_self)]
    fn begin_step(this: Gd<Self>, label: GString) -> bool {
        Self::confirm(&this, |player, _| player.begin_step(label.to_string()))
    }

    #[func(gd_self)]
    fn end_step(this: Gd<Self>) -> bool {
        Self::confirm(&this, |player, _| player.end_step())
    }

    #[func]
    fn history(&self) -> VarDictionary {
        let history = self.host.act(self.id.as_ref(), |player, _| player.history());
        history.map(records::history).map_err(|error| self.host.fail(error)).unwrap_or_default()
    }
}

impl KeystagePlayer {
    pub fn new(host: Rc<Host>, id: Option<PlayerId>) -> Gd<Self> {
        Gd::from_object(Self { host, id })
    }

    fn parts(this: &Gd<Self>) -> (Rc<Host>, Option<PlayerId>) {
        let player = this.bind();
        (player.host.clone(), player.id.clone())
    }

    fn submit(this: &Gd<Self>, call: impl FnOnce(&mut Player<'_>, &Run) -> Result<RequestId>) -> Request {
        let (host, id) = Self::parts(this);
        host.track(host.act(id.as_ref(), call), None)
    }

    fn confirm(this: &Gd<Self>, call: impl FnOnce(&mut Player<'_>, &Run) -> Result<()>) -> bool {
        let (host, id) = Self::parts(this);
        host.act(id.as_ref(), call).map_err(|error| host.fail(error)).is_ok()
    }
}
