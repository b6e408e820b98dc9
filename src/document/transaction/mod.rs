//! The one way in which keys and entities change: each write is checked, made and logged.

mod load;
mod revert;

use std::sync::Arc;

use super::access::{Actor, Claim, Permit, Record, Right, World};
use super::deletions::{self, Deleted};
use super::joint_keys::{self, Writer};
use super::joint_undo::Shown;
use super::log::{cancel_out, roll_back};
use super::{
    Change, Ease, Fuel, KeyOp, Log, LogEntry, Op, Rules, Selection, Spawn, Step, TrackChange, Work, subtree,
    vouching,
};
use crate::error::{Error, Result, ensure, error};
use crate::heap;
use crate::model::block::{Frame, Key, Keys};
use crate::model::scene::{
    Blend, ChannelId, Entity, Fingerprint, Put, RIG_TRACK, Rig, Scope, Write, is_channel_track, visible_name,
};
use crate::model::value::Value;
use crate::name::{EntityId, Name, PlayerId};

/// Adding or removing an entity is about as much work as writing this many keys.
pub(super) const ENTITY_FUEL: u64 = 4;

const PER_JOINT: TrackChange = TrackChange { blend: None, looped: None, per_joint: Some(true) };

pub struct Outcome {
    pub log: Arc<Log>,
    /// Whether it left the scene as it was.
    pub is_void: bool,
    pub changes: Vec<Change>,
    /// For a load: each entity's name in the file, and its id in the scene.
    pub loaded: Vec<(Name, EntityId)>,
    /// For a load: how many plain keys landed on tracks of events, where they are nobody's.
    pub silenced: usize,
    /// What it deleted from other players' entities.
    pub(super) deleted: Deleted,
    /// The parents whose claims were relied on.
    pub(super) consulted: Vec<EntityId>,
}

/// Why an edit changed nothing.
pub enum Stop {
    Refused(Error),
    OutOfFuel(Error),
}

pub fn transact(world: &mut World, rules: &Rules, work: &Work, fuel: u64) -> Result<Outcome, Stop> {
    let (entries, loaded, silenced, consulted) = Default::default();
    let mut transaction =
        Transaction { world, rules, fuel: Fuel::new(fuel), entries, loaded, silenced, consulted };
    let result = transaction.run(work);
    let Transaction { world, fuel, entries, loaded, silenced, consulted, .. } = transaction;
    let is_void = result.is_ok() && cancel_out(world, &entries);
    let result = match work {
        Work::Revert(direction, _) if is_void => Err(error!(
            Stale,
            "the {} would change nothing, since others have changed it all",
            direction.verb()
        )),
        Work::TakeBack(_) if is_void => {
            Err(error!(Stale, "there is nothing to take back, since all of it has been changed again"))
        }
        _ => result,
    };
    if let Err(error) = result {
        roll_back(world, entries);
        return Err(if fuel.ran_out() { Stop::OutOfFuel(error) } else { Stop::Refused(error) });
    }
    let log = Log::new(entries);
    let changes = log.changes(world, rules.lists_tracks);
    let deleted = if rules.is_prediction || is_void {
        Deleted::new()
    } else {
        deletions::find(world, &rules.actor.id, &log, &changes)
    };
    Ok(Outcome { changes, log: Arc::new(log), is_void, loaded, silenced, deleted, consulted })
}

struct Transaction<'a> {
    world: &'a mut World,
    rules: &'a Rules,
    fuel: Fuel,
    entries: Vec<(EntityId, LogEntry)>,
    loaded: Vec<(Name, EntityId)>,
    silenced: usize,
    consulted: Vec<EntityId>,
}

impl Transaction<'_> {
    fn run(&mut self, work: &Work) -> Result<()> {
        self.fuel.burn(self.rules.epochs.len() as u64 / 4)?;
        self.rules.check_epochs(self.world)?;
        match work {
            Work::Steps(steps) => {
                steps.iter().try_for_each(|step| self.within_limits(step.entity, |t| t.step(step)))
            }
            Work::Revert(_, step) => self.revert_step(step, |_| true),
            Work::TakeBack(kept) => {
                self.revert_step(&kept.step, |id| kept.deletion.entities.binary_search(&id).is_ok())
            }
            Work::Load(load) => self.load(load),
        }
    }

    /// Whatever shrinks an entity is allowed even when the scene is over a limit.
    fn within_limits(&mut self, id: EntityId, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.fuel.burn(1)?;
        let scene = self.world.scene();
        let (size, tracks) = (scene.size(), scene.get(id).map_or(0, |entity| entity.tracks().len()));
        change(self)?;
        if let Some(entity) = self.world.scene().get(id).filter(|entity| entity.tracks().len() > tracks) {
            entity.check_tracks(&self.rules.limits)?;
        }
        if self.world.scene().size() <= size || self.rules.is_prediction {
            return Ok(());
        }
        self.rules.check_room(self.world, self.world.claim(id).and_then(|claim| claim.owner.as_ref()))
    }

    fn permit(&self, id: EntityId) -> Result<Permit<'_>> {
        self.world.permit(&self.rules.actor, id)
    }

    fn step(&mut self, &Step { entity: id, ref op }: &Step) -> Result<()> {
        match op {
            Op::Spawn(Spawn { name, props, parent, state: _ }) => {
                let mut entity = Entity::new(name.clone().map_or_else(|| Name::new("entity"), Ok)?);
                (entity.props, entity.parent) = (props.clone(), *parent);
                parent.map_or(Ok(()), |parent| self.check_parent(id, parent))?;
                self.insert(id, Arc::new(entity), self.new_claim())
            }
            Op::Despawn => self.despawn(id),
            Op::DespawnSubtree => {
                let entities = subtree::to_despawn(self.world, &self.rules.actor, id, &mut self.fuel)?;
                entities.into_iter().for_each(|id| self.remove(id));
                Ok(())
            }
            Op::Rename(name) => self.write(id, Write::Name(name.clone())),
            Op::SetProps(props) => self.write(id, Write::Props(props.clone())),
            Op::SetParent(parent) => self.write(id, Write::Parent(*parent)),
            Op::SetTrack(track, change) => self.set_track(id, track, *change),
            Op::SetRig(rig) => self.set_rig(id, rig.clone()),
            &Op::SetJoints { frame, ref pose, ease } => {
                let entity = self.permit(id)?.entity;
                let (name, is_ready) = (&entity.name, entity.is_per_joint(RIG_TRACK));
                ensure!(entity.rig.is_some(), Conflict, "{name} has no rig: call set_rig first");
                ensure!(is_ready, Conflict, "the {RIG_TRACK} track of {name} holds events");
                self.record_joints(id, RIG_TRACK, frame, pose, ease)
            }
            Op::SetKeys { values, .. } if values.is_empty() => self.permit(id)?.require(Right::Record),
            &Op::SetKeys { frame, ref values, ease } => {
                self.fuel.burn(values.len() as u64)?;
                let entity = self.world.scene().require(id)?;
                if values.iter().any(|(track, _)| entity.is_per_joint(track)) {
                    return values.iter().try_for_each(|value| self.record(id, frame, value, ease));
                }
                self.record_plain(id, frame, values, ease)
            }
            Op::Keys(selection, op) => self.edit_keys(id, selection, op),
        }
    }

    fn edit_keys(&mut self, id: EntityId, selection: &Selection, op: &KeyOp) -> Result<()> {
        let permit @ Permit { actor, entity, .. } = self.world.permit(&self.rules.actor, id)?;
        permit.require(Right::Record)?;
        let mut puts = op.plan(entity, selection, &actor.id, Scope::Whole, &mut self.fuel)?;
        // A pose may hold keys that the edit does not change, or that have been deleted. If the grant does not cover
        // those, the edit is made channel by channel, which writes only what it changes.
        let is_denied = |put: &Put| {
            entity.is_per_joint(visible_name(&put.track))
                && permit.require_key(&put.track, put.frame, put.key.as_ref()).is_err()
        };
        if permit.is_limited() && puts.iter().any(is_denied) {
            puts = op.plan(entity, selection, &actor.id, Scope::Joints, &mut self.fuel)?;
        }
        self.fuel.burn(puts.len() as u64)?;
        let borrowed = vouching::borrowed_tracks(entity, (op, selection), &puts, &actor.id);
        self.mark_unvouched(id, borrowed.iter());
        self.put_keys(id, puts)
    }

    fn mark_unvouched<'n>(&mut self, id: EntityId, tracks: impl Iterator<Item = &'n Name>) {
        let entity = self.world.scene().get(id).filter(|_| !self.rules.is_prediction);
        if let Some(unvouched) = entity.and_then(|entity| entity.unvouched.with(tracks)) {
            vouching::mark(self.world, id, unvouched);
        }
    }

    fn record(&mut self, id: EntityId, frame: Frame, entry: &(Name, Value), ease: Ease) -> Result<()> {
        let (track, value) = entry;
        if self.world.scene().require(id)?.is_per_joint(track) {
            return self.record_joints(id, track, frame, value, ease);
        }
        self.record_plain(id, frame, std::slice::from_ref(entry), ease)
    }

    /// Keys some tracks that are not per-joint. The caller has paid the fuel.
    fn record_plain(
        &mut self,
        id: EntityId,
        frame: Frame,
        values: &[(Name, Value)],
        ease: Ease,
    ) -> Result<()> {
        let permit @ Permit { entity, .. } = self.world.permit(&self.rules.actor, id)?;
        let author = &self.rules.actor.id;
        let key = |value, replaced: Option<&Key>| new_key(replaced, frame, value, ease, author);
        permit.require(Right::Record)?;
        if permit.is_limited() {
            values
                .iter()
                .try_for_each(|(track, value)| permit.require_key(track, frame, Some(&key(value, None))))?;
        }
        let tracks = values.iter().map(|(name, _)| entity.keys(name));
        // A recording goes on at the end of each track, which is in the cache already.
        let is_inside = |keys: &&Keys| keys.span().is_some_and(|(_, last)| frame <= last);
        Keys::prefetch(tracks.take_while(is_inside).map(|keys| (keys, frame)));
        self.claim_if_unowned(id);
        heap::reserve(&mut self.entries, values.len());
        self.world.change(id, |entity| {
            for (track, value) in values {
                let (before, after) = entity.replace_key(track, frame, |replaced| key(value, replaced));
                self.entries.push((id, LogEntry::Write { before, after }));
            }
        });
        Ok(())
    }

    fn record_joints(
        &mut self,
        id: EntityId,
        track: &str,
        frame: Frame,
        pose: &Value,
        ease: Ease,
    ) -> Result<()> {
        let permit = self.world.permit(&self.rules.actor, id)?;
        permit.require(Right::Record)?;
        let track = permit.entity.joint_track(track);
        let writer = Writer { permit, limits: &self.rules.limits };
        let puts = joint_keys::record(track, frame, pose, ease, writer, &mut self.fuel)?;
        self.put_keys(id, puts)
    }

    fn set_rig(&mut self, id: EntityId, rig: Option<Arc<Rig>>) -> Result<()> {
        let permit @ Permit { entity, .. } = self.world.permit(&self.rules.actor, id)?;
        permit.require_rig()?;
        if rig.is_some() && !entity.is_per_joint(RIG_TRACK) {
            // The rig makes its track per-joint.
            joint_keys::check_settings(entity.joint_track(RIG_TRACK), PER_JOINT, &mut self.fuel)?;
        }
        self.write_rig(id, rig)
    }

    /// A track that would play otherwise as a plain one is set to be per-joint before it loses its rig. It is also set
    /// before it gains one, so that the undo of that puts the setting back as it was.
    fn write_rig(&mut self, id: EntityId, rig: Option<Arc<Rig>>) -> Result<()> {
        let entity = self.world.scene().require(id)?;
        let (track, settings) = (entity.joint_track(RIG_TRACK), entity.settings(RIG_TRACK));
        let is_unset = !settings.per_joint && settings.blend != Blend::Event;
        if entity.rig.is_some() != rig.is_some() && is_unset && !track.is_plain() {
            self.write(id, Write::Settings(Name::new(RIG_TRACK)?, PER_JOINT.apply(settings)))?;
        }
        self.write(id, Write::Rig(rig))
    }

    fn set_track(&mut self, id: EntityId, track: &Name, change: TrackChange) -> Result<()> {
        let permit = self.world.permit(&self.rules.actor, id)?;
        permit.require_settings(track)?;
        let settings = change.apply(permit.entity.settings(track));
        joint_keys::check_settings(permit.entity.joint_track(track), change, &mut self.fuel)?;
        self.write(id, Write::Settings(track.clone(), settings))
    }

    fn new_claim(&self) -> Arc<Claim> {
        let owner = &self.rules.actor.id;
        Arc::new(Claim::new(owner, self.world.defaults(owner)))
    }

    fn insert(&mut self, id: EntityId, mut entity: Arc<Entity>, claim: Arc<Claim>) -> Result<()> {
        self.fuel.burn(ENTITY_FUEL)?;
        ensure!(self.world.claim(id).is_none(), Exists, "there is an entity {id} already");
        let name = self.world.scene().free_name(&entity.name);
        if name != entity.name {
            Arc::make_mut(&mut entity).name = name;
        }
        self.log(id, LogEntry::Spawned(entity.animation_hash() as u64));
        self.world.put(id, Some(Record { entity, claim }));
        Ok(())
    }

    fn despawn(&mut self, id: EntityId) -> Result<()> {
        self.fuel.burn(ENTITY_FUEL)?;
        self.permit(id)?.require_to_despawn()?;
        self.remove(id);
        Ok(())
    }

    fn remove(&mut self, id: EntityId) {
        if let Some(record) = self.world.put(id, None) {
            self.log(id, LogEntry::Despawned(record));
        }
    }

    fn log(&mut self, id: EntityId, entry: LogEntry) {
        heap::push(&mut self.entries, (id, entry));
    }

    /// Hanging something on an entity changes what that entity moves, so it takes the right to record on it.
    fn check_parent(&mut self, child: EntityId, parent: EntityId) -> Result<()> {
        self.permit(parent)?.require(Right::Record)?;
        self.consulted.push(parent);
        self.world.scene().check_parent(child, parent)
    }

    fn write(&mut self, id: EntityId, mut after: Write) -> Result<()> {
        self.fuel.burn(1)?;
        let permit = self.world.permit(&self.rules.actor, id)?;
        match &mut after {
            Write::Key(track, key) => permit.require_key(track, key.frame, Some(key))?,
            Write::Clear(track, frame) => permit.require_key(track, *frame, None)?,
            Write::Rig(_) => permit.require_rig()?,
            Write::Settings(track, settings) => {
                permit.require_settings(track)?;
                vouching::check_events(permit, track, settings.blend, &mut self.fuel)?;
            }
            Write::Props(_) => permit.require(Right::Manage)?,
            Write::Name(name) => {
                permit.require(Right::Manage)?;
                if *name != permit.entity.name {
                    *name = self.world.scene().free_name(name);
                }
            }
            Write::Parent(parent) => {
                permit.require(Right::Manage)?;
                parent.map_or(Ok(()), |parent| self.check_parent(id, parent))?;
            }
        }
        if after.place().is_some() {
            self.claim_if_unowned(id);
        }
        let before = self.world.write(id, after).expect("the entity has just been permitted");
        let after = self.world.scene().require(id)?.fingerprint(&before);
        self.log(id, LogEntry::Write { before, after });
        Ok(())
    }

    /// As [`Self::write`] for each, but the entity is opened once. The caller has paid the fuel.
    fn put_keys(&mut self, id: EntityId, puts: Vec<Put>) -> Result<()> {
        if puts.is_empty() {
            return Ok(());
        }
        let permit = self.permit(id)?;
        permit.require(Right::Record)?;
        if permit.is_limited() {
            puts.iter().try_for_each(|put| permit.require_key(&put.track, put.frame, put.key.as_ref()))?;
        }
        let entity = permit.entity;
        let shown = |put: &Put| {
            let channel = ChannelId::of_track(&put.track)?;
            Some((entity.channel_key(&channel, put.frame), channel, put.frame))
        };
        let has_channels = puts.iter().any(|put| is_channel_track(&put.track));
        let shown = has_channels.then(|| Vec::from_iter(puts.iter().map(shown)));
        self.claim_if_unowned(id);
        heap::reserve(&mut self.entries, puts.len());
        let log = |before, after| self.entries.push((id, LogEntry::Write { before, after }));
        self.world.change(id, |entity| entity.put_keys(puts, log));
        if let Some(shown) = shown {
            let entity = self.world.scene().require(id)?;
            let complete = |(before, channel, frame)| Shown {
                before,
                after: Fingerprint::of_plain(entity.channel_key(&channel, frame).as_ref()),
            };
            let shown = shown.into_iter().map(|it| it.map(complete)).collect();
            self.log(id, LogEntry::Channels(shown));
        }
        Ok(())
    }

    /// A player's first key on an entity that has no owner makes it theirs.
    fn claim_if_unowned(&mut self, id: EntityId) {
        let Rules { actor: Actor { id: player, .. }, is_prediction, .. } = self.rules;
        let is_free = |claim: &&Arc<Claim>| claim.owner.is_none() && !player.is_host() && !is_prediction;
        if let Some(old) = self.world.claim(id).filter(is_free).cloned() {
            let new = old.passed(Some((player, self.world.defaults(player))), player);
            self.world.put_claim(id, Arc::new(new));
            self.log(id, LogEntry::Claimed(old));
        }
    }
}

/// A key that keeps the eases of the one it replaces, where `ease` leaves them out.
#[inline]
fn new_key(replaced: Option<&Key>, frame: Frame, value: &Value, ease: Ease, author: &PlayerId) -> Key {
    let (ease_in, ease_out) = replaced.map_or((0.0, 0.0), |old| (old.ease_in, old.ease_out));
    // Sharing with the old key spares the log a copy of the value.
    let value = replaced.map(|old| &old.value).filter(|&old| old == value).unwrap_or(value).clone();
    ease.apply(Key { frame, ease_in, ease_out, author: author.clone(), value })
}
