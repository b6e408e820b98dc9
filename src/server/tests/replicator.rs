use super::*;
use crate::document::access::World;
use crate::model::block::Key;
use crate::model::scene::Write;
use crate::model::value::testing::string;
use crate::name::Name;
use crate::net::sync::{Bundle, Inventory, Live};
use crate::server::job::Replication;
use crate::server::replicator::Replicator;
use crate::session::View;
use crate::session::protocol::{Welcome, unlabel, unpack};

fn welcome_bo(cx: &mut Context, players: &Players) -> Replicator {
    let (mut replicator, profile) = (Replicator::new(), players.roster()[&id("bo")].clone());
    let welcome = Welcome {
        scene: 7,
        recoverable: false,
        profile,
        lease: Vec::new(),
        max_pending: 1,
        max_edit: 1,
        time: 0.0,
        clock_origin: 0.0,
        playback: None,
    };
    replicator.welcome(cx, 1, welcome, players.roster());
    replicator
}

/// Starts a round with an empty replica, and gives the comparison's result.
fn compare(cx: &mut Context, replicator: &mut Replicator, round: u64, world: &World) -> Finished {
    replicator.peer(&id("bo")).unwrap().begin_round(cx, round, Inventory::of(&World::default()), world);
    std::iter::from_fn(|| cx.poll_job()).find_map(|job| job.run()).unwrap()
}

fn finish(cx: &mut Context, replicator: &mut Replicator, job: Finished) {
    let Finished::Replication(round, result) = job else { panic!("that is another part's job") };
    replicator.finish(cx, round, result).unwrap();
}

#[test]
fn a_result_for_a_round_that_is_over_is_dropped() {
    let (mut cx, world) = (context(), World::new(7));
    let mut replicator = welcome_bo(&mut cx, &ada_and_bo());
    assert!(replicator.holds_other_scene(&id("bo")));
    let [first, second] = [1, 2].map(|round| compare(&mut cx, &mut replicator, round, &world));
    for (job, is_mirrored) in [(first, false), (second, true)] {
        finish(&mut cx, &mut replicator, job);
        assert_eq!(replicator.peer(&id("bo")).unwrap().mirror().is_some(), is_mirrored);
    }
}

#[test]
fn a_peer_gets_nothing_while_paused_and_then_loses_what_is_hidden_from_it() {
    let (mut cx, mut players, live) = (context(), ada_and_bo(), Live::default());
    let ((document, entity), mut replicator) = (one_entity(&mut cx), welcome_bo(&mut cx, &players));
    let (world, bo) = (document.world(), id("bo"));
    let job = compare(&mut cx, &mut replicator, 1, world);
    finish(&mut cx, &mut replicator, job);
    let mut serve = |replicator: &mut Replicator, players: &Players, is_paused: bool| {
        let (state, mut hidden) = (View::of(world, &live, players.roster()), Vec::new());
        while replicator.turns_waiting() > 0 {
            let turn = replicator.serve_next(&mut cx, state, (!is_paused).then_some(players));
            hidden.extend(turn.into_iter().flat_map(|turn| turn.hidden));
        }
        (replicator.peer(&bo).unwrap().mirror().unwrap().holds(entity), hidden)
    };
    assert_eq!(serve(&mut replicator, &players, true), (false, vec![]));
    assert_eq!(serve(&mut replicator, &players, false), (true, vec![]));
    players.set_visible(world, entity, &bo, Some(false)).unwrap();
    replicator.review(&bo, Some(entity));
    assert_eq!(serve(&mut replicator, &players, false), (false, vec![entity]));
}

#[test]
fn a_bundle_past_a_peers_share_of_memory_holds_no_copy_of_its_blocks() {
    let mut rng = fastrand::Rng::with_seed(1);
    let value = string(Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(100_000)));
    let key = Key { frame: 0, ease_in: 0.0, ease_out: 0.0, author: id("ada"), value };
    for (max_memory, is_shared) in [(150_000, true), (1 << 20, false)] {
        let (mut cx, players, live) = (context(), ada_and_bo(), Live::default());
        cx.options.limits.max_memory = max_memory;
        let (document, entity) = one_entity(&mut cx);
        let (mut world, mut replicator) = (document.world().clone(), welcome_bo(&mut cx, &players));
        world.write(entity, Write::Key(Name::new("a").unwrap(), key.clone()));
        let job = compare(&mut cx, &mut replicator, 1, &world);
        finish(&mut cx, &mut replicator, job);
        while replicator.turns_waiting() > 0 {
            replicator.serve_next(&mut cx, View::of(&world, &live, players.roster()), Some(&players));
        }
        let job = std::iter::from_fn(|| cx.poll_job()).find_map(|job| job.run());
        let Some(Finished::Replication(_, Ok(Replication::Packed(_, packed)))) = job else {
            panic!("no bundle")
        };
        let block = world.scene().get(entity).unwrap().blocks().next().unwrap().encoded();
        assert_eq!(packed.chunks().iter().any(|chunk| chunk.as_ptr() == block.as_ptr()), is_shared);
        let Bundle(updates) = unpack(&unlabel(packed).unwrap().1, (usize::MAX >> 1, "")).unwrap();
        assert!(updates[0].revision.encoded_blocks().eq([block]));
    }
}
