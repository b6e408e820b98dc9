//! A document by itself. `crate::simulation` checks editing and access against models.

use super::*;
use crate::model::value::testing::number;
use crate::name::Name;

fn ada() -> Actor {
    Actor::new(PlayerId::new("ada").unwrap())
}

fn rules(document: &Document, actor: &Actor) -> Rules {
    document.rules(actor, Limits::default(), [].into())
}

fn edit(order: u64, entity: u64, op: Op) -> Edit {
    let work = Work::Steps(vec![Step { entity: EntityId(entity), op }]).into();
    Edit { work, place: Place { order, label: None }, is_long: false }
}

fn apply(document: &mut Document, edit: &Edit) -> ChangeSet {
    document.apply(edit, &rules(document, &ada()), 100, &mut Trash::default()).ok().unwrap()
}

fn set_props(order: u64, entity: u64) -> Edit {
    edit(order, entity, Op::SetProps(Some(number(order as f64))))
}

/// With the entities 1 and 2, which are Ada's.
fn document() -> Document {
    let mut document = Document::new(7);
    for id in document.take_ids(2).unwrap() {
        _ = apply(&mut document, &edit(id, id, Op::Spawn(Spawn::default())));
    }
    document
}

#[test]
fn an_edit_says_what_it_did_and_is_a_step_of_undo_unless_it_changed_nothing() {
    let mut document = document();
    let ChangeSet { changes, by, entities, .. } = apply(&mut document, &set_props(3, 2));
    assert!(matches!(
        changes.as_slice(),
        [Change { entity: EntityId(2), changed: true, spawned: false, .. }]
    ));
    assert_eq!((by, entities), (Attribution::by(&ada().id, Cause::Set), Some(vec![EntityId(2)])));
    _ = apply(&mut document, &Edit { place: Place { order: 4, label: None }, ..set_props(3, 2) });
    assert_eq!(document.undo_stack(&ada().id).unwrap().depth(), (3, 0));
}

#[test]
fn a_pose_gives_its_frames_always_and_its_tracks_if_they_are_wanted() {
    let [a, b] = ["a", "b"].map(|name| Name::new(name).unwrap());
    let values = vec![(b.clone(), number(1.0)), (a.clone(), number(2.0))];
    let pose = edit(3, 1, Op::SetKeys { frame: 5, values, ease: Ease::default() });
    for (lists_tracks, tracks) in [(true, vec![a, b]), (false, vec![])] {
        let mut document = document();
        let rules = Rules { lists_tracks, ..rules(&document, &ada()) };
        let mut set = document.apply(&pose, &rules, 100, &mut Trash::default()).ok().unwrap();
        assert_eq!(set.changes.next().unwrap().keys, Some(KeySpan { tracks, from: 5, to: 5 }));
    }
}

#[test]
fn a_draft_merges_unless_its_own_entity_has_changed_meanwhile() {
    for (changed_meanwhile, merges) in [(2, true), (1, false)] {
        let (mut document, slow) = (document(), set_props(3, 1));
        let draft =
            Draft::new(document.world().clone(), rules(&document, &ada()), &slow.work, 100).ok().unwrap();
        _ = apply(&mut document, &set_props(4, changed_meanwhile));
        assert_eq!(document.merge(&slow, draft, &mut Trash::default()).is_some(), merges);
        let props = |id| document.world().scene().get(EntityId(id)).unwrap().props.clone();
        assert_eq!(props(changed_meanwhile), Some(number(4.0)));
        assert_eq!(props(1) == Some(number(3.0)), merges);
    }
}

#[test]
fn a_request_takes_an_entity_only_once_it_is_released() {
    let (mut document, bo) = (document(), Actor::new(PlayerId::new("bo").unwrap()));
    let mut new_owner = |actor: &Actor, op| {
        let changes = document.change_claim(&rules(&document, actor), (EntityId(1), op), |_| true).unwrap();
        changes.map(|mut set| set.changes.next().unwrap().owner.unwrap())
    };
    assert_eq!(new_owner(&bo, ClaimOp::Request), None);
    assert_eq!(new_owner(&ada(), ClaimOp::Release), Some(None));
    assert_eq!(new_owner(&bo, ClaimOp::Request), Some(Some(bo.id.clone())));
}
