//! A file's scene, made ready to join another. Work for a worker.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::document::access::World;
use crate::document::{Descent, Fuel, HiddenEntities, KeyOp, LoadOptions, Onto, Selection, Warnings};
use crate::error::{Result, ensure, error};
use crate::model::block::{Frame, Key, Keys};
use crate::model::scene::{Blend, Entity, Put, Scene, Scope, Track, Write, visible_name};
use crate::model::value::Transform;
use crate::name::{EntityId, Name, PlayerId};

#[derive(Default)]
pub struct Load {
    pub scene: Scene,
    /// No id in `scene` is higher.
    pub last_id: u64,
    /// From an id in `scene` to the entity that takes its keys.
    pub onto: BTreeMap<EntityId, EntityId>,
    /// The first and the last frame whose keys such an entity loses first, if it loses any.
    pub replace: Option<(Frame, Frame)>,
    /// Whether keys may fire for the loader when they land on a track of events, or their track turns into one.
    pub trust: bool,
    /// How many of the file's event keys are not the loader's.
    pub silent: usize,
    /// How many of the file's other keys hold a NaN or an infinity.
    pub non_finite: u64,
    /// The earlier entities that these stand for, if any.
    pub descent: Option<Arc<Descent>>,
    /// Entities that were hidden when they were saved come back hidden.
    pub hidden: HiddenEntities,
    /// A recovered world, whose owners and grants come with its entities.
    pub claims: Option<World>,
    pub warnings: Vec<String>,
}

impl Load {
    /// `live` is the scene that the load is for.
    pub fn new(mut scene: Scene, options: &LoadOptions, live: &Scene, loader: &PlayerId) -> Result<Self> {
        let find =
            |name: &Name| scene.find(name).ok_or_else(|| error!(NotFound, "the file has no entity {name}"));
        let onto = match &options.onto {
            None => BTreeMap::new(),
            Some(Onto::Named(pairs)) => {
                pairs.iter().map(|(name, id)| Ok((find(name)?, *id))).collect::<Result<_>>()?
            }
            Some(Onto::One(target)) => {
                let (count, namesake) = (scene.len(), scene.find(&live.require(*target)?.name));
                let source = scene.iter().next().filter(|_| count == 1).map(|(id, _)| id).or(namesake);
                let source = source.ok_or_else(|| {
                    error!(
                        Conflict,
                        "the file has {count} entities: say with only which goes onto entity {target}"
                    )
                })?;
                scene = [(source, scene.require(source)?.clone())].into_iter().collect();
                [(source, *target)].into()
            }
        };
        if let Some(frames) = options.frames {
            scene = scene.iter().map(|(id, entity)| (id, cropped(entity, frames))).collect();
        }
        if options.shift != 0 || options.transform.is_some() {
            let offset =
                |(id, entity)| Ok((id, offset(entity, options.shift, options.transform.as_ref(), loader)?));
            scene = scene.iter().map(offset).collect::<Result<_>>()?;
        }
        let last_id = scene.iter().last().map_or(0, |(id, _)| id.0);
        let (mut silent, mut non_finite) = (0, 0);
        for (_, track) in scene.iter().flat_map(|(_, entity)| entity.tracks()) {
            match track.blend {
                Blend::Event => silent += track.keys.iter().filter(|key| key.author != *loader).count(),
                _ => non_finite += u64::from(track.keys.summary().non_finite),
            }
        }
        Ok(Self {
            scene,
            last_id,
            onto,
            replace: options.replace.then(|| shifted(options.frames, options.shift)),
            trust: options.trust,
            silent,
            non_finite,
            ..Self::default()
        })
    }

    /// `silenced` is how many plain keys landed on tracks of events.
    pub fn warnings(&self, silenced: usize, loader: &PlayerId) -> Warnings {
        let silent = match self.silent + silenced {
            0 => None,
            1 => Some("1 event key".to_owned()),
            count => Some(format!("{count} event keys")),
        };
        let explain = |keys| {
            format!(
                "{keys} will not fire for {loader}, who is not known to be the author; load with trust to change that"
            )
        };
        let unplayed = match self.non_finite {
            0 => None,
            1 => Some("1 key holds a NaN or an infinity, and will not play".to_owned()),
            count => Some(format!("{count} keys hold a NaN or an infinity, and will not play")),
        };
        Warnings(self.warnings.iter().cloned().chain(unplayed).chain(silent.map(explain)).collect())
    }

    pub fn recovered(world: World) -> Self {
        let (scene, last_id) = (world.scene().clone(), world.last_id);
        let descent = Some(Arc::new(Descent::of_scene(world.id, last_id)));
        Self { scene, last_id, descent, claims: Some(world), ..Self::default() }
    }
}

/// Where a range of a file's frames lands in the scene. An end that is open stays open.
fn shifted(frames: Option<(Frame, Frame)>, shift: Frame) -> (Frame, Frame) {
    let (from, to) = frames.unwrap_or((Frame::MIN, Frame::MAX));
    let moved =
        |end: Frame| if matches!(end, Frame::MIN | Frame::MAX) { end } else { end.saturating_add(shift) };
    (moved(from), moved(to))
}

fn cropped(source: &Arc<Entity>, (from, to): (Frame, Frame)) -> Arc<Entity> {
    let mut entity = Entity::clone(source);
    for (name, track @ Track { keys, .. }) in source.tracks() {
        if keys.span().is_some_and(|(first, last)| first < from || last > to) {
            let keys = Keys::from_sorted(keys.range(from..=to).cloned().collect());
            entity.set_track(name, Track { keys, ..*track });
        }
    }
    Arc::new(entity)
}

fn offset(
    source: &Arc<Entity>,
    shift: Frame,
    transform: Option<&Transform>,
    loader: &PlayerId,
) -> Result<Arc<Entity>> {
    let mut entity = Entity::clone(source);
    for (name, track) in source.tracks() {
        let fits = track
            .keys
            .span()
            .is_none_or(|(from, to)| from.checked_add(shift).and(to.checked_add(shift)).is_some());
        ensure!(fits, Limit, "the offset would put keys of {} outside the 32-bit frame range", source.name);
        // The joints of a per-joint track are moved below, as `offset` would move them.
        let transform = transform.filter(|_| !source.is_per_joint(visible_name(name)));
        let moved = |key: &Key| Key {
            frame: key.frame + shift,
            ..transform.map_or_else(|| key.clone(), |transform| track.transformed(key, transform, loader))
        };
        entity.set_track(
            name,
            Track { keys: Keys::from_sorted(track.keys.iter().map(moved).collect()), ..*track },
        );
    }
    let per_joint = source.visible_tracks().filter(|track| track.joints.is_some());
    let selection = Selection {
        tracks: Some(per_joint.map(|track| track.name.clone()).collect()),
        ..Selection::default()
    };
    if let Some(op) = transform.cloned().map(KeyOp::Offset) {
        for Put { track, frame, key } in
            op.plan(&entity, &selection, loader, Scope::Whole, &mut Fuel::new(u64::MAX))?
        {
            entity.write(Write::put(track, frame, key));
        }
    }
    Ok(Arc::new(entity))
}
