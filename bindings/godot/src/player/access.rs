//! Owners, rights, authority and the shared playback.

use godot::prelude::*;

use super::{KeystagePlayer, Request};
use crate::args::{Dict, id};
use crate::options::Playback;

#[godot_api(secondary)]
impl KeystagePlayer {
    #[func(gd_self)]
    fn grant(this: Gd<Self>, entity: i64, grantee: GString, rights: Dict) -> Request {
        Self::submit(&this, |player, _| player.grant(id(entity), grantee.to_string(), rights.read("rights")?))
    }

    #[func(gd_self)]
    fn revoke(this: Gd<Self>, entity: i64, grantee: GString) -> Request {
        Self::submit(&this, |player, _| player.revoke(id(entity), grantee.to_string()))
    }

    #[func(gd_self)]
    fn transfer(this: Gd<Self>, entity: i64, owner: GString) -> Request {
        Self::submit(&this, |player, _| player.transfer(id(entity), owner.to_string()))
    }

    #[func(gd_self)]
    fn request(this: Gd<Self>, entity: i64) -> Request {
        Self::submit(&this, |player, _| player.request(id(entity)))
    }

    #[func(gd_self)]
    fn release(this: Gd<Self>, entity: i64) -> Request {
        Self::submit(&this, |player, _| player.release(id(entity)))
    }

    #[func(gd_self)]
    fn set_defaults(this: Gd<Self>, defaults: Dict) -> Request {
        Self::submit(&this, |player, _| player.set_defaults(defaults.read("defaults")?))
    }

    #[func(gd_self)]
    fn select(this: Gd<Self>, entities: PackedInt64Array) -> Request {
        Self::submit(&this, |player, _| player.select(entities.as_slice().iter().copied().map(id)))
    }

    #[func(gd_self)]
    fn subscribe(this: Gd<Self>, entity: i64, on: bool) -> Request {
        Self::submit(&this, |player, _| player.subscribe(id(entity), on))
    }

    #[func(gd_self)]
    fn request_authority(this: Gd<Self>, entity: i64) -> Request {
        Self::submit(&this, |player, _| player.request_authority(id(entity)))
    }

    #[func(gd_self)]
    fn release_authority(this: Gd<Self>, entity: i64) -> Request {
        Self::submit(&this, |player, _| player.release_authority(id(entity)))
    }

    #[func(gd_self)]
    fn set_playback(this: Gd<Self>, playback: Dict) -> Request {
        Self::submit(&this, |player, _| player.set_playback(playback.read::<Playback>("playback")?.0))
    }
}
