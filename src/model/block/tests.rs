use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Just, Strategy, any, prop_oneof};

use super::*;
use crate::model::testing::check;
use crate::model::value::testing::{number, string};

fn cuts(keys: &Keys) -> Vec<Summary> {
    keys.blocks().map(|block| *block.summary()).collect()
}

fn plain_key(frame: Frame) -> Key {
    Key { frame, ease_in: 0.0, ease_out: 0.0, author: PlayerId::host(), value: number(1.0) }
}

fn random_key(rng: &mut fastrand::Rng, frame: Frame) -> Key {
    let value = if rng.u8(..60) == 0 { string(vec![7; 300_000]) } else { number(rng.u8(..3).into()) };
    let author = PlayerId::new(["ada", "bo"][rng.usize(..2)]).unwrap();
    Key { frame, ease_in: 0.0, ease_out: 0.0, author, value }
}

/// A frame, the seed of the key to put there or `None` to clear it, and a frame to look near afterwards.
fn any_puts(share_of_keys: f64) -> impl Strategy<Value = Vec<(Frame, Option<u64>, Frame)>> {
    let frame =
        prop_oneof![120 => -200..500, 1 => Just(Frame::MIN), 1 => Just(Frame::MAX), 1 => any::<Frame>()];
    vec((frame, option::weighted(share_of_keys, any::<u64>()), -250..550), 1..300)
}

#[test]
fn a_tree_agrees_with_a_plain_map_and_its_blocks_follow_from_its_content() {
    check(12, (vec(any_puts(0.8), 1..14), vec(any_puts(0.1), ..10)), |(growing, shrinking)| {
        let (mut tree, mut map) = (Keys::default(), BTreeMap::new());
        for puts in growing.into_iter().chain(shrinking) {
            let (old_tree, old_map) = (tree.clone(), map.clone());
            for (frame, seed, probe) in puts {
                let key = seed.map(|seed| random_key(&mut fastrand::Rng::with_seed(seed), frame));
                let old = match key.clone() {
                    Some(key) => map.insert(frame, key),
                    None => map.remove(&frame),
                };
                assert_eq!(tree.put(frame, key), old);
                assert_eq!(tree.before(probe), map.range(..probe).next_back().map(|entry| entry.1));
                assert_eq!(tree.at_or_after(probe), map.range(probe..).next().map(|entry| entry.1));
            }
            assert!(tree.iter().eq(map.values()) && old_tree.iter().eq(old_map.values()));
            assert!(tree.range(-7..=300).eq(map.range(-7..=300).map(|entry| entry.1)));
            let afresh = Keys::from_sorted(map.values().cloned().collect());
            assert_eq!((cuts(&tree), tree.summary()), (cuts(&afresh), afresh.summary()));
            assert!(tree.blocks().map(Block::span).eq(afresh.blocks().map(Block::span)));

            let frames: std::collections::BTreeSet<_> = map.keys().chain(old_map.keys()).collect();
            let changes = frames.into_iter().map(|frame| (*frame, old_map.get(frame), map.get(frame)));
            assert!(tree.changes_since(&old_tree).eq(changes.filter(|(_, a, b)| a != b)));
        }
    });
}

#[test]
fn blocks_cut_another_way_are_cut_again_and_ours_are_kept() {
    let mut rng = fastrand::Rng::with_seed(1);
    let keys: Vec<_> = (-300..700).map(|frame| random_key(&mut rng, frame)).collect();
    let tree = Keys::from_sorted(keys.clone());
    let foreign: Vec<_> = keys.chunks(7).map(|keys| Block::new(keys.to_vec())).collect();
    assert_eq!(cuts(&Keys::from_blocks(&foreign).unwrap()), cuts(&tree));

    let mut ours: Vec<_> = tree.blocks().cloned().collect();
    assert!(Keys::from_blocks(&ours).unwrap().blocks().zip(&ours).all(|(a, b)| Arc::ptr_eq(&a.0, &b.0)));
    ours.swap(0, 1);
    assert!(Keys::from_blocks(&ours).is_err());
}

#[test]
fn a_key_written_again_keeps_its_block_and_one_by_another_author_does_not() {
    let key = plain_key(0);
    let snapshot = Keys::from_sorted(vec![key.clone()]);
    let is_shared = |tree: &Keys| tree.blocks().zip(snapshot.blocks()).all(|(a, b)| Arc::ptr_eq(&a.0, &b.0));
    let mut tree = snapshot.clone();
    assert_eq!(tree.put(0, Some(Key { value: number(1.0), ..key.clone() })), Some(key.clone()));
    assert!(is_shared(&tree));
    tree.put(0, Some(Key { author: PlayerId::everyone(), ..key }));
    assert!(!is_shared(&tree));
}

fn keyed_on(frames: impl IntoIterator<Item = Frame>) -> Keys {
    let mut tree = Keys::default();
    frames.into_iter().for_each(|frame| _ = tree.put(frame, Some(plain_key(frame))));
    tree
}

#[test]
fn blocks_that_are_joined_or_split_are_encoded_anew_and_snapshots_keep_theirs() {
    let encoded =
        |tree: &Keys| Vec::from_iter(tree.blocks().map(|it| (it.encoded().clone(), it.encoded_hash())));
    let afresh = |tree: &Keys| encoded(&Keys::from_sorted(tree.iter().cloned().collect()));
    let mut tree = keyed_on(64..=64 + MAX_KEYS as Frame);
    for (frame, is_keyed, blocks) in [(150, false, 1), (150, true, 2), (100, false, 1), (100, true, 2)] {
        let (snapshot, before) = (tree.clone(), encoded(&tree));
        tree.put(frame, is_keyed.then(|| plain_key(frame)));
        assert_eq!((tree.blocks().count(), encoded(&tree)), (blocks, afresh(&tree)));
        assert_eq!(afresh(&snapshot), before);
    }
}

#[test]
fn a_new_block_has_room_to_spare_only_where_a_recording_goes_on() {
    let room = |next| {
        let tree = keyed_on((0..MAX_KEYS as Frame).chain([next]));
        tree.blocks().last().unwrap().0.keys.capacity()
    };
    assert_eq!([room(MAX_KEYS as Frame), room(1 << 20)], [MAX_KEYS as usize, 1]);
}

#[test]
fn authors_travel_beside_a_block() {
    let mut rng = fastrand::Rng::with_seed(2);
    for block in Keys::from_sorted((0..200).map(|frame| random_key(&mut rng, frame)).collect()).blocks() {
        let mut allowance = Allowance::new(u64::MAX);
        let bare =
            Block::decode(block.encoded().clone(), &PlayerId::host(), &Limits::default(), &mut allowance);
        let restored = bare.unwrap().with_authors(&block.authors()).unwrap();
        assert_eq!((restored.keys(), restored.summary()), (block.keys(), block.summary()));
    }
}

#[test]
fn a_tree_knows_whether_its_keys_hold_one_value() {
    let mut tree = keyed_on(-100..412);
    let only = |tree: &Keys| (tree.summary().may_have_one_value(), tree.only_value().map(|key| key.frame));
    assert_eq!(only(&tree), (true, Some(-100)));
    for frame in -100..412 {
        tree.put(frame, Some(Key { value: number(2.0), ..plain_key(frame) }));
        assert_eq!(only(&tree), if frame < 411 { (false, None) } else { (true, Some(-100)) });
    }
    assert_eq!(Keys::none().only_value(), None);
}
