//! The order in which a save, or a version in the history, lists a scene's entities.

use std::sync::Arc;

use foldhash::HashMap;

use crate::model::scene::{Entity, Scene, parents_first};
use crate::name::EntityId;

/// A scene's entities in the file's order. Listing them takes a search for each, so it is done once.
pub struct FileOrder<'a> {
    pub scene: &'a Scene,
    /// Ascending by name.
    pub entities: Vec<(EntityId, &'a Arc<Entity>)>,
    /// For each entity, its parent's place among them.
    pub parents: Vec<Option<usize>>,
}

impl<'a> FileOrder<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let entities: Vec<_> = scene.by_name().collect();
        let places: HashMap<_, _> =
            entities.iter().enumerate().map(|(place, &(id, _))| (id, place)).collect();
        let parents = entities.iter().map(|(_, entity)| places.get(&entity.parent?).copied()).collect();
        Self { scene, entities, parents }
    }

    /// A replica that is catching up may hold a name twice, or a cycle of parents. Its save must still load.
    ///
    /// Gives nothing if the scene is sound as it is.
    pub fn repaired(&self) -> Option<Scene> {
        fn change(scene: &mut Scene, id: EntityId, edit: impl FnOnce(&mut Entity)) {
            let mut entity = Entity::clone(scene.get(id).expect("the id came from this scene"));
            edit(&mut entity);
            scene.put(id, Some(Arc::new(entity)));
        }

        let mut repaired = None;
        for [(_, earlier), (id, later)] in self.entities.array_windows() {
            if earlier.name == later.name {
                let scene = repaired.get_or_insert_with(|| self.scene.clone());
                let name = scene.free_name(&later.name);
                change(scene, *id, |entity| entity.name = name);
            }
        }
        for place in parents_first(&self.parents).1 {
            let scene = repaired.get_or_insert_with(|| self.scene.clone());
            change(scene, self.entities[place].0, |entity| entity.parent = None);
        }
        repaired
    }
}
