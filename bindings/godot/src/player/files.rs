//! A player's saves and history.

use godot::prelude::*;

use super::{KeystagePlayer, Request};
use crate::args::{Dict, read};

#[godot_api(secondary)]
impl KeystagePlayer {
    #[func(gd_self)]
    fn save(this: Gd<Self>, name: GString, #[opt(default = Dict::empty())] options: Dict) -> Request {
        Self::submit(&this, |player, _| player.save(&name.to_string(), options.read("options")?))
    }

    #[func(gd_self)]
    fn load(this: Gd<Self>, name: GString, #[opt(default = Dict::empty())] options: Dict) -> Request {
        Self::submit(&this, |player, _| player.load(&name.to_string(), options.read("options")?))
    }

    #[func(gd_self)]
    fn export(this: Gd<Self>, #[opt(default = Dict::empty())] options: Dict) -> Request {
        Self::submit(&this, |player, _| player.export(options.read("options")?))
    }

    #[func(gd_self)]
    fn import(
        this: Gd<Self>,
        data: PackedByteArray,
        #[opt(default = Dict::empty())] options: Dict,
    ) -> Request {
        Self::submit(&this, |player, _| player.import(data.to_vec(), options.read("options")?))
    }

    #[func(gd_self)]
    fn list_saves(this: Gd<Self>, #[opt(default = "")] folder: GString) -> Request {
        Self::submit(&this, |player, _| player.list_saves(&folder.to_string()))
    }

    #[func(gd_self)]
    fn save_info(this: Gd<Self>, name: GString) -> Request {
        Self::submit(&this, |player, _| player.save_info(&name.to_string()))
    }

    #[func(gd_self)]
    fn delete_save(this: Gd<Self>, name: GString, #[opt(default = false)] purge: bool) -> Request {
        Self::submit(&this, |player, _| {
            if purge { player.purge_save(&name.to_string()) } else { player.delete_save(&name.to_string()) }
        })
    }

    #[func(gd_self)]
    fn share_save(this: Gd<Self>, name: GString, other: GString, rights: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.share_save(&name.to_string(), other.to_string(), rights.read("rights")?)
        })
    }

    #[func(gd_self)]
    fn versions(this: Gd<Self>, #[opt(default = Dict::empty())] filter: Dict) -> Request {
        Self::submit(&this, |player, _| player.versions(filter.read("filter")?))
    }

    #[func(gd_self)]
    fn load_version(this: Gd<Self>, version: i64, #[opt(default = Dict::empty())] options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.load_version(read("version", &version)?, options.read("options")?)
        })
    }

    #[func(gd_self)]
    fn mark_version(this: Gd<Self>, label: GString) -> Request {
        Self::submit(&this, |player, _| player.mark_version(label.to_string()))
    }
}
