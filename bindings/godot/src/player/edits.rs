//! A player's changes to entities and their keys.

use godot::prelude::*;
use keystage::{KeyOp, Name, Result, Spawn, TrackChange, Value, ensure, error};

use super::{KeystagePlayer, Request};
use crate::args::{Arg, Dict, id, read};
use crate::host::Run;
use crate::nodes::Record;
use crate::options::Poses;
use crate::values::encode;

#[godot_api(secondary)]
impl KeystagePlayer {
    /// `options` has any of `name`, `props`, `parent` and `state`. The request's `entity` is the new id.
    #[func(gd_self)]
    fn spawn(this: Gd<Self>, #[opt(default = Dict::empty())] options: Dict) -> Request {
        let (host, own) = Self::parts(&this);
        let spawned = host.act(own.as_ref(), |player, run| {
            let fields = options.read::<Arg>("options")?.fields(&["name", "props", "parent", "state"])?;
            let value = |name| optional(name, &fields.arg(name).value, run);
            let (name, parent) = (fields.get("name")?, fields.get("parent")?);
            player.spawn_with(Spawn { name, parent, props: value("props")?, state: value("state")? })
        });
        let entity = spawned.as_ref().ok().map(|(entity, _)| *entity);
        host.track(spawned.map(|(_, request)| request), entity)
    }

    #[func(gd_self)]
    fn despawn(this: Gd<Self>, entity: i64, #[opt(default = false)] children: bool) -> Request {
        Self::submit(&this, |player, _| {
            if children { player.despawn_subtree(id(entity)) } else { player.despawn(id(entity)) }
        })
    }

    #[func(gd_self)]
    fn rename(this: Gd<Self>, entity: i64, name: GString) -> Request {
        Self::submit(&this, |player, _| player.rename(id(entity), name.to_string()))
    }

    #[func(gd_self)]
    fn set_props(this: Gd<Self>, entity: i64, props: Variant) -> Request {
        Self::submit(&this, |player, run| {
            let is_node = run.session.read(|reader| Ok(Record::of(reader, id(entity)).is_some()))?;
            ensure!(!is_node, Conflict, "entity {entity} is a node's, and its props say which");
            player.set_props(id(entity), optional("props", &props, run)?)
        })
    }

    /// A `parent` of 0 is none.
    #[func(gd_self)]
    fn set_parent(this: Gd<Self>, entity: i64, parent: i64) -> Request {
        Self::submit(&this, |player, _| player.set_parent(id(entity), (parent != 0).then(|| id(parent))))
    }

    #[func(gd_self)]
    fn set_key(
        this: Gd<Self>,
        entity: i64,
        track: GString,
        frame: i64,
        value: Variant,
        #[opt(default = Dict::empty())] ease: Dict,
    ) -> Request {
        Self::submit(&this, |player, run| {
            ensure!(!value.is_nil(), Misuse, "a key's value must not be null");
            let tracks = [(track.to_string(), encode("value", &value, &run.session.limits())?)];
            player.set_pose(id(entity), read("frame", &frame)?, tracks, ease.read("ease")?)
        })
    }

    #[func(gd_self)]
    fn set_pose(
        this: Gd<Self>,
        entity: i64,
        frame: i64,
        tracks: Dict,
        #[opt(default = Dict::empty())] ease: Dict,
    ) -> Request {
        Self::submit(&this, |player, run| {
            let track = |(name, arg): (Name, Arg)| {
                Ok((name, encode(&arg.to_string(), &arg.value, &run.session.limits())?))
            };
            let tracks = tracks
                .read::<Arg>("tracks")?
                .entries()?
                .into_iter()
                .map(track)
                .collect::<Result<Vec<_>>>()?;
            player.set_pose(id(entity), read("frame", &frame)?, tracks, ease.read("ease")?)
        })
    }

    #[func(gd_self)]
    fn set_track(this: Gd<Self>, entity: i64, track: GString, options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.set_track(id(entity), track.to_string(), options.read::<TrackChange>("options")?)
        })
    }

    #[func(gd_self)]
    fn set_rig(this: Gd<Self>, entity: i64, rig: Variant) -> Request {
        Self::submit(&this, |player, _| player.set_rig(id(entity), read("rig", &rig)?))
    }

    /// Each pose is a `Transform3D`, or a dictionary of any of `position`, `rotation` and `scale`.
    #[func(gd_self)]
    fn set_joints(
        this: Gd<Self>,
        entity: i64,
        frame: i64,
        poses: Dict,
        #[opt(default = Dict::empty())] ease: Dict,
    ) -> Request {
        Self::submit(&this, |player, _| {
            let Poses(poses) = poses.read("poses")?;
            player.set_joints(id(entity), read("frame", &frame)?, poses, ease.read("ease")?)
        })
    }

    #[func(gd_self)]
    fn set_ease(this: Gd<Self>, entity: i64, selection: Dict, ease: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(id(entity), selection.read("selection")?, KeyOp::SetEase(ease.read("ease")?))
        })
    }

    #[func(gd_self)]
    fn move_keys(this: Gd<Self>, entity: i64, selection: Dict, options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(id(entity), selection.read("selection")?, KeyOp::Move(options.read("options")?))
        })
    }

    #[func(gd_self)]
    fn copy_keys(this: Gd<Self>, entity: i64, selection: Dict, options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(id(entity), selection.read("selection")?, KeyOp::Copy(options.read("options")?))
        })
    }

    #[func(gd_self)]
    fn delete_keys(this: Gd<Self>, entity: i64, selection: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(id(entity), selection.read("selection")?, KeyOp::Delete)
        })
    }

    #[func(gd_self)]
    fn reverse(this: Gd<Self>, entity: i64, selection: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(id(entity), selection.read("selection")?, KeyOp::Reverse)
        })
    }

    #[func(gd_self)]
    fn reduce(this: Gd<Self>, entity: i64, selection: Dict, options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(
                id(entity),
                selection.read("selection")?,
                KeyOp::Reduce(options.read("options")?),
            )
        })
    }

    #[func(gd_self)]
    fn offset(this: Gd<Self>, entity: i64, selection: Dict, options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            player.edit_keys(
                id(entity),
                selection.read("selection")?,
                KeyOp::Offset(options.read("options")?),
            )
        })
    }

    #[func(gd_self)]
    fn stretch(this: Gd<Self>, entity: i64, selection: Dict, options: Dict) -> Request {
        Self::submit(&this, |player, _| {
            let fields = options.read::<Arg>("options")?.fields(&["scale", "origin"])?;
            let op = KeyOp::Stretch { scale: fields.arg("scale").get()?, origin: fields.get("origin")? };
            player.edit_keys(id(entity), selection.read("selection")?, op)
        })
    }

    #[func(gd_self)]
    fn smooth(
        this: Gd<Self>,
        entity: i64,
        selection: Dict,
        #[opt(default = Dict::empty())] options: Dict,
    ) -> Request {
        Self::submit(&this, |player, _| {
            let fields = options.read::<Arg>("options")?.fields(&["method", "passes"])?;
            let op = KeyOp::Smooth {
                method: fields.or_default("method")?,
                passes: fields.get("passes")?.unwrap_or(1),
            };
            player.edit_keys(id(entity), selection.read("selection")?, op)
        })
    }

    /// Makes one edit of the calls in `body`. It must return true, which a function that meets an error does not.
    #[func(gd_self)]
    fn batch(this: Gd<Self>, body: Callable) -> Request {
        Self::submit(&this, |player, _| {
            player.begin_batch()?;
            if !(body.is_valid() && body.call(&[]) == true.to_variant()) {
                player.spoil_batch(&error!(Cancelled, "a batch's function did not return true"));
            }
            player.end_batch()
        })
    }

    #[func(gd_self)]
    fn undo(this: Gd<Self>) -> Request {
        Self::submit(&this, |player, _| player.undo())
    }

    #[func(gd_self)]
    fn redo(this: Gd<Self>) -> Request {
        Self::submit(&this, |player, _| player.redo())
    }
}

fn optional(name: &str, value: &Variant, run: &Run) -> Result<Option<Value>> {
    (!value.is_nil()).then(|| encode(name, value, &run.session.limits())).transpose()
}
