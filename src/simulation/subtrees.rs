//! Despawning an entity with its descendants.

use std::collections::BTreeSet;

use super::helpers::*;

fn spawn_under(sim: &mut Sim, player: &str, parent: Option<EntityId>) -> EntityId {
    let entity = sim.take_id(player).unwrap();
    sim.ask(player, edit(entity, Op::Spawn(Spawn { parent, ..Spawn::default() }))).unwrap();
    entity
}

fn all(reader: Reader<'_>) -> BTreeSet<EntityId> {
    reader.entities(&EntityFilter::default()).into_iter().collect()
}

#[test]
fn a_subtree_goes_whole_or_not_at_all_and_one_undo_brings_it_back() {
    let mut outcomes = BTreeSet::new();
    for seed in seeds(30) {
        let (_seed, mut sim) = (Seed(seed), Sim::seeded(seed, |_| ()).with(&["ada"], &["bo"]));
        // Each is Ada's, and has its parent and Bo's rights to it.
        let mut tree: Vec<(EntityId, Option<EntityId>, Rights)> = Vec::new();
        for _ in 0..14 {
            let parent = sim.rng.choice(&tree).map(|it| it.0);
            let (entity, roll) = (spawn_under(&mut sim, "ada", parent), sim.rng.usize(..12));
            let rights = *[Rights::VIEW, Rights::NONE, Rights::NONE]
                .get(roll)
                .filter(|_| parent.is_some())
                .unwrap_or(&Rights::ALL);
            sim.ask("ada", grant(entity, "bo", Grant::of(rights))).unwrap();
            tree.push((entity, parent, rights));
        }
        sim.settle();
        sim.conditions = Conditions { delay: 0.03, damage: 0.02, lag: 0.3, ..Conditions::default() };
        let (mut doomed, mut is_allowed) = (BTreeSet::new(), true);
        for &(entity, parent, rights) in &tree {
            if rights != Rights::NONE && parent.is_none_or(|parent| doomed.contains(&parent)) {
                doomed.insert(entity);
                is_allowed &= rights == Rights::ALL;
            }
        }
        let (before, seen, digest) =
            (all(sim.server.read()), all(sim.client("bo").read()), sim.server.read().digest());
        let request = sim.ask("bo", edit(tree[0].0, Op::DespawnSubtree)).unwrap();
        assert_eq!(all(sim.client("bo").read()), &seen - &doomed, "it shows at once");
        assert_eq!(code(sim.wait("bo", request)), (!is_allowed).then_some(Code::Denied));
        sim.settle();
        if is_allowed {
            assert_eq!(all(sim.server.read()), &before - &doomed);
            sim.run("bo", Command::Undo).unwrap();
            sim.settle();
        }
        assert_eq!((all(sim.server.read()), sim.server.read().digest()), (before, digest));
        outcomes.insert(is_allowed);
    }
    assert!(outcomes.len() == 2 || seeds(30) != (0..30));
}

#[test]
fn a_large_deep_tree_goes_on_a_worker_in_its_turn_and_comes_back_with_every_link() {
    let mut sim = Sim::new(|_| ()).with(&["ada"], &[]);
    // Each new root goes on top, which makes a line longer than any parent's may be.
    let leaf = spawn_under(&mut sim, "ada", None);
    let root = (0..1100).fold(leaf, |below, _| {
        let above = spawn_under(&mut sim, "ada", None);
        sim.ask("ada", edit(below, Op::SetParent(Some(above)))).unwrap();
        above
    });
    let digest = sim.server.read().digest();
    sim.server.stuck.push(PLAYER_QUEUES);
    let despawn = sim.ask("ada", edit(root, Op::DespawnSubtree)).unwrap();
    let later = sim.ask("ada", key(leaf, 0, 1.0)).unwrap();
    sim.tick();
    assert_eq!(sim.server.read().digest(), digest);
    sim.server.stuck.clear();
    assert_eq!([despawn, later].map(|it| code(sim.wait("ada", it))), [None, Some(Code::NotFound)]);
    for command in [Command::Undo, Command::Redo, Command::Undo] {
        let is_undo = matches!(command, Command::Undo);
        sim.run("ada", command).unwrap();
        assert_eq!(sim.server.read().digest(), if is_undo { digest } else { Default::default() });
    }
}
