//! On a server: decides which nodes players may have, before their edits land and any other peer can see them.
//!
//! Any player can give an entity any props. If they describe a node that no spawner lets players add, the entity gets
//! none of them. It keeps its keys, so a player can still load a save that has nodes.

use std::rc::Rc;

use foldhash::HashMap;
use godot::prelude::*;
use keystage::{EntityId, Question, Value, Verdict, error};

use super::{Registry, Work};
use crate::host::Host;
use crate::nodes::record::Record;
use crate::nodes::spawner::{KeystageSpawner, PlayersScenes};

#[derive(Default)]
pub(super) struct Vetting {
    /// The scene of each entity that has been allowed a node, and has none yet.
    coming: HashMap<EntityId, Gd<PackedScene>>,
    /// What each spawner in such a scene lets players add, by its path there.
    inside: HashMap<InstanceId, HashMap<String, PlayersScenes>>,
    /// The server's nodes that players have despawned, which their undo may bring back.
    lost: HashMap<EntityId, Record>,
}

impl Vetting {
    /// For an entity that has its node.
    pub(super) fn forget(&mut self, id: EntityId) {
        self.coming.remove(&id);
        self.lost.remove(&id);
    }
}

impl Registry {
    /// Answers `can_spawn`. `verdict` is a script's own answer.
    pub fn vet(&self, host: &Rc<Host>, question: &Question, verdict: Verdict) -> Verdict {
        let props = match &verdict {
            Verdict::Replace(props) => Some(props),
            Verdict::Allow | Verdict::Abstain => question.props.as_ref(),
            _ => None,
        };
        let record = props.and_then(|props| Record::parse(props, question.parent));
        let Some((id, record)) = question.entity.zip(record) else { return verdict };
        if self.work(host).is_some_and(|work| work.allows(id, &record)) {
            return verdict;
        }
        if record.instance.is_some() {
            host.fail(error!(
                Denied,
                "entity {id} gets no node: its spawner lacks players_may_spawn, or does not list its scene"
            ));
        }
        Value::table(None::<(&str, Value)>).map_or(Verdict::Refuse(None), Verdict::Replace)
    }
}

impl Work<'_> {
    /// For an entity whose node a player has despawned.
    pub(super) fn note_loss(&self, id: EntityId, record: Record) {
        if self.players_scene(&record).is_none() {
            self.scene().vetting.lost.insert(id, record);
        }
    }

    /// What was allowed and never came was refused for another reason.
    pub(super) fn forget_refused(&self) {
        let is_idle = || self.run.session.stats().is_ok_and(|it| it.pending_edits + it.pending_events == 0);
        if !self.scene().vetting.coming.is_empty() && is_idle() {
            self.scene().vetting.coming.clear();
        }
    }

    fn allows(&self, id: EntityId, record: &Record) -> bool {
        if self.record(id).as_ref() == Some(record) || self.scene().vetting.lost.get(&id) == Some(record) {
            return true;
        }
        self.registry.claim(self.host);
        if !self.scene().is_closing {
            record.parent().into_iter().for_each(|parent| self.make_now(parent));
        }
        let Some(scene) = self.players_scene(record) else { return false };
        self.scene().vetting.coming.insert(id, scene);
        true
    }

    /// Makes the node of an entity that has landed in this tick, since its scripts may set its spawners.
    fn make_now(&self, id: EntityId) {
        let is_coming = self.scene().vetting.coming.contains_key(&id);
        let parent = self.run.session.read(|reader| Ok(reader.entity(id)?.entity.parent()));
        if let (true, Ok(parent)) = (is_coming, parent) {
            parent.into_iter().for_each(|parent| self.make_now(parent));
            self.update(id, false);
        }
    }

    /// The scene of a record, if its spawner lets players add that.
    fn players_scene(&self, record: &Record) -> Option<Gd<PackedScene>> {
        let wanted = &record.instance.as_ref()?.scene;
        if let Some(spawner) = self.spawner_at(&record.address) {
            return spawner.bind().players_scenes().remove(wanted);
        }
        let outer = self.scene().vetting.coming.get(&record.parent()?)?.clone();
        let known = self.scene().vetting.inside.remove(&outer.instance_id());
        let spawners = known.or_else(|| spawners_in(&outer))?;
        let scene = spawners.get(&record.address.path).and_then(|scenes| scenes.get(wanted)).cloned();
        self.scene().vetting.inside.insert(outer.instance_id(), spawners);
        scene
    }
}

/// What a scene's spawners let players add, as its file sets them.
fn spawners_in(scene: &Gd<PackedScene>) -> Option<HashMap<String, PlayersScenes>> {
    let root = scene.instantiate()?;
    let nodes = root.find_children_ex("*").owned(false).done();
    let spawners = nodes.iter_shared().chain([root.clone()]).filter_map(|node| {
        let path = root.get_path_to(&node).to_string();
        Some((path, node.try_cast::<KeystageSpawner>().ok()?.bind().players_scenes()))
    });
    let found = spawners.collect();
    root.free();
    Some(found)
}
