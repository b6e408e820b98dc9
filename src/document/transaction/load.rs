//! A load: adds a file's entities, or pastes their keys onto those that are there.

use std::sync::Arc;

use super::{PER_JOINT, Transaction};
use crate::document::Load;
use crate::document::access::{Claim, Permit, Right};
use crate::document::joint_keys::{self, Writer};
use crate::error::Result;
use crate::model::block::Key;
use crate::model::scene::{Blend, Entity, Put, RIG_TRACK, Unvouched, VisibleTrack, Write};
use crate::name::{EntityId, PlayerId};

impl Transaction<'_> {
    pub(super) fn load(&mut self, load: &Load) -> Result<()> {
        let (id_base, new_claim) = (self.rules.id_base, self.new_claim());
        let place = |id: EntityId| load.onto.get(&id).copied().unwrap_or(EntityId(id_base + id.0));
        let mut unvouched = Unvouched::default();
        for (old_id, source) in load.scene.iter() {
            let id = place(old_id);
            self.loaded.push((source.name.clone(), id));
            self.within_limits(id, |t| {
                if load.onto.contains_key(&old_id) {
                    return t.paste(id, source, load);
                }
                t.fuel.burn(source.tracks().len() as u64)?;
                let mut entity = Entity::clone(source);
                entity.parent = load.scene.parent(old_id).map(place);
                entity.unvouched = if load.trust { Unvouched::default() } else { unvouched.reset_to(source) };
                let recovered = load.claims.as_ref().and_then(|world| world.claim(old_id)).cloned();
                let claim = recovered.unwrap_or_else(|| match load.hidden.viewers(&source.name) {
                    Some(viewers) => Arc::new(Claim::clone(&new_claim).seen_only_by(&viewers)),
                    None => new_claim.clone(),
                });
                t.insert(id, Arc::new(entity), claim)
            })?;
        }
        Ok(())
    }

    fn paste(&mut self, id: EntityId, source: &Entity, load: &Load) -> Result<()> {
        self.permit(id)?.require(Right::Record)?;
        self.consulted.push(id);
        let old = self.world.scene().require(id)?.clone();
        if let Some((from, to)) = load.replace {
            let mut puts = Vec::new();
            for (name, track) in old.tracks() {
                for key in track.keys.range(from..=to) {
                    self.fuel.burn(1)?;
                    puts.push(Put { track: name.clone(), frame: key.frame, key: None });
                }
            }
            self.put_keys(id, puts)?;
        }
        self.paste_rig(id, source)?;
        self.mark_unvouched(id, source.plain_tracks().filter(|_| !load.trust));
        for VisibleTrack { name, stored: track, joints } in source.visible_tracks() {
            let entity = self.world.scene().require(id)?;
            let target = entity.track(name).cloned().unwrap_or_default();
            if !entity.has_keys(name) && target.settings() != track.settings() {
                self.write(id, Write::Settings(name.clone(), track.settings()))?;
            }
            if joints.is_some() && !self.world.scene().require(id)?.is_per_joint(name) {
                self.set_track(id, name, PER_JOINT)?;
            }
            let permit = self.world.permit(&self.rules.actor, id)?;
            if let Some(target) = permit.entity.per_joint(name) {
                let source = source.joint_track(name);
                if joints.is_none() {
                    joint_keys::check_settings(source, PER_JOINT, &mut self.fuel)?;
                }
                let writer = Writer { permit, limits: &self.rules.limits };
                let puts = joint_keys::paste(source, target, writer, &mut self.fuel)?;
                self.put_keys(id, puts)?;
                continue;
            }
            let becomes_events =
                !target.keys.is_empty() && target.blend == Blend::Event && track.blend != Blend::Event;
            let author = (becomes_events && !load.trust).then(PlayerId::unknown);
            self.silenced += author.as_ref().map_or(0, |_| track.keys.len());
            for key in track.keys.iter() {
                let author = author.as_ref().unwrap_or(&key.author).clone();
                self.write(id, Write::Key(name.clone(), Key { author, ..key.clone() }))?;
            }
        }
        Ok(())
    }

    /// An entity takes a file's rig if it has none. It keeps its own while any key depends on that, and against a
    /// player who may not change it.
    fn paste_rig(&mut self, id: EntityId, source: &Entity) -> Result<()> {
        let permit @ Permit { entity, .. } = self.permit(id)?;
        let is_replaceable = || !entity.has_keys(RIG_TRACK) && permit.require_rig().is_ok();
        if source.rig.is_some() && source.rig != entity.rig && (entity.rig.is_none() || is_replaceable()) {
            self.set_rig(id, source.rig.clone())?;
        }
        Ok(())
    }
}
