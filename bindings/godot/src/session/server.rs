//! What only a server does.

use godot::prelude::*;
use keystage::{Result, Server, Sphere};

use super::KeystageSession;
use crate::args::{Dict, id, read, unless_empty};
use crate::request::KeystageRequest;
use crate::values::encode;

#[godot_api(secondary)]
impl KeystageSession {
    /// Sets a hook, or removes it if given `Callable()`. Hooks may be set before `start`, and a client has no use for them.
    #[func]
    fn hook(&self, name: GString, answer: Callable) -> bool {
        let answer = (!answer.is_null()).then_some(answer);
        read("name", &name)
            .and_then(|hook| self.host.set_hook(hook, answer))
            .map_err(|it| self.host.fail(it))
            .is_ok()
    }

    /// The player of a peer, or an empty string.
    #[func]
    fn player_of(&self, peer: i32) -> GString {
        self.host
            .run()
            .ok()
            .and_then(|run| run.transport.player_of(peer))
            .as_deref()
            .unwrap_or_default()
            .into()
    }

    /// The peer of a player, or 0.
    #[func]
    fn peer_of(&self, player: GString) -> i32 {
        self.host.run().ok().and_then(|run| run.transport.peer_of(&player.to_string())).unwrap_or_default()
    }

    /// Adds a player who has no peer, such as the person at a listen server. Peers' players are added for them.
    #[func]
    fn add_player(&self, player: GString, #[opt(default = Dict::empty())] options: Dict) -> bool {
        self.serve(|server| server.add_player(player.to_string(), options.read("options")?))
    }

    #[func]
    fn set_player(&self, player: GString, options: Dict) -> bool {
        self.serve(|server| server.set_player(player.to_string(), options.read("options")?))
    }

    #[func]
    fn remove_player(&self, player: GString) -> bool {
        self.serve(|server| server.remove_player(player.to_string()))
    }

    /// Gives the live state to a player, or with an empty string to the server.
    #[func]
    fn set_authority(&self, entity: i64, player: GString) -> bool {
        self.serve(|server| server.set_authority(id(entity), unless_empty(&player.to_string())))
    }

    #[func]
    fn correct_state(&self, entity: i64, state: Variant) -> bool {
        self.host.nodes.note_script_state();
        self.serve(|server| {
            let state = (!state.is_nil()).then(|| encode("state", &state, &server.limits()));
            server.correct_state(id(entity), state.transpose()?)
        })
    }

    #[func]
    fn set_rooms(&self, entity: i64, rooms: PackedStringArray) -> bool {
        self.serve(|server| server.set_rooms(id(entity), read::<Vec<String>>("rooms", &rooms)?))
    }

    #[func]
    fn set_player_rooms(&self, player: GString, rooms: PackedStringArray) -> bool {
        self.serve(|server| {
            server.set_player_rooms(player.to_string(), read::<Vec<String>>("rooms", &rooms)?)
        })
    }

    /// `visible` is a bool, or null to leave it to the rooms.
    #[func]
    fn set_visible(&self, entity: i64, player: GString, visible: Variant) -> bool {
        self.serve(|server| server.set_visible(id(entity), player.to_string(), read("visible", &visible)?))
    }

    /// `center` is a `Vector3`, or null to send the player everything.
    #[func]
    fn set_interest(&self, player: GString, center: Variant, #[opt(default = 0.0)] radius: f32) -> bool {
        self.serve(|server| {
            let center = read::<Option<Vector3>>("center", &center)?;
            server.set_interest(player.to_string(), center.map(|it| Sphere { center: it.to_array(), radius }))
        })
    }

    /// `location` is a `Vector3`, or null for none.
    #[func]
    fn set_location(&self, entity: i64, location: Variant) -> bool {
        self.serve(|server| {
            server.set_location(
                id(entity),
                read::<Option<Vector3>>("location", &location)?.map(|it| it.to_array()),
            )
        })
    }

    #[func]
    fn recover(&self) -> Gd<KeystageRequest> {
        self.host.track(self.host.run().and_then(|run| run.session.server()?.recover()), None)
    }

    #[func]
    fn dismiss_recovery(&self) -> Gd<KeystageRequest> {
        self.host.track(self.host.run().and_then(|run| run.session.server()?.dismiss_recovery()), None)
    }
}

impl KeystageSession {
    fn serve(&self, call: impl FnOnce(&Server) -> Result<()>) -> bool {
        self.host.call(|run| call(run.session.server()?))
    }
}
