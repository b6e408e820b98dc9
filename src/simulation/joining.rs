//! Late joins, repairs and reconnects.

use super::helpers::*;

fn at_each_cap(test: impl Fn(Sim)) {
    for cap in [255, 65_533] {
        test(Sim::new(|options| {
            (options.link.max_message, options.link.bytes_per_second) = (cap, 200_000.0)
        }));
    }
}

/// Ten entities of about 100 kB each.
fn fill(sim: &mut Sim) -> Vec<EntityId> {
    let record = |_| {
        let entity = sim.spawn(HOST, "dancer");
        sim.ask(HOST, recording(entity, 500)).unwrap();
        entity
    };
    (0..10).map(record).collect()
}

fn progress(node: &Node<Client>) -> Vec<f64> {
    let share = |event: &Event| match event {
        Event::Progress(report) if report.what == Activity::Join => {
            Some(report.done as f64 / report.total as f64)
        }
        _ => None,
    };
    node.events.iter().filter_map(share).collect()
}

#[test]
fn roots_children_and_bare_entities_all_replicate() {
    for (editor, viewers) in [(HOST, &[][..]), (HOST, &["bo"]), ("ada", &["ada", "bo", "cy"])] {
        at_each_cap(|sim| {
            let mut sim = sim.with(&[], viewers);
            let [root, child, bare, doomed] =
                ["root", "child", "bare", "doomed"].map(|called| sim.spawn(editor, called));
            sim.ask(editor, edit(child, Op::SetParent(Some(root)))).unwrap();
            sim.ask(editor, edit(bare, Op::SetTrack(name("x"), Blend::Step.into()))).unwrap();
            sim.ask(editor, key(doomed, 0, 1.0)).unwrap();
            sim.ask(editor, edit(doomed, Op::Despawn)).unwrap();
            sim.settle();
            [root, child, bare]
                .into_iter()
                .for_each(|entity| _ = sim.ask(editor, key(entity, 0, 1.0)).unwrap());
            sim.settle();
            assert_eq!(
                sim.server.world().scene().iter().map(|(_, entity)| entity.key_count()).collect::<Vec<_>>(),
                [1; 3]
            );
        });
    }
}

#[test]
fn a_client_that_is_ready_late_gets_each_entity_once_and_parents_first() {
    for keys in [0, 20] {
        at_each_cap(|sim| {
            let mut sim = sim.with(&[], &["ada"]);
            let chain: Vec<_> = (0..50).map(|_| sim.spawn("ada", "link")).collect();
            for pair in chain.windows(2) {
                sim.ask("ada", edit(pair[0], Op::SetParent(Some(pair[1])))).unwrap();
                sim.ask("ada", recording(pair[0], keys)).unwrap();
            }
            sim.connect("bo");
            for frame in 0..150 {
                sim.guest("bo").down.is_cut = frame < 100;
                sim.ask("ada", key(chain[frame % 50], 1000, frame as f64)).unwrap();
                sim.pass(0.1);
            }
            sim.settle();
            let spawned = sim.client("bo").events.iter().filter_map(|event| match event {
                Event::Entity { kind: EventKind::Spawned, entity, .. } => Some(*entity),
                _ => None,
            });
            assert!(spawned.eq(chain.into_iter().rev()));
        });
    }
}

#[test]
fn joins_overlap_without_a_pause_and_one_that_is_given_up_is_released() {
    at_each_cap(|sim| {
        let mut sim = sim.with(&[], &["ada"]);
        let own = sim.spawn("ada", "own");
        fill(&mut sim);
        sim.settle();
        ["bo", "cy"].into_iter().for_each(|player| sim.connect(player));
        while progress(sim.client("cy")).last() < Some(&0.5) {
            let (asked_at, request) = (sim.now, sim.ask("ada", key(own, 0, sim.now)).unwrap());
            sim.wait("ada", request).unwrap();
            assert!(sim.now - asked_at < 0.1);
        }
        sim.guests.remove("cy");
        sim.remove("cy");
        sim.settle();
        let shares = progress(sim.client("bo"));
        assert!(shares.len() > 20 && shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
    });
}

#[test]
fn damage_during_a_join_is_never_shown() {
    for seed in 0..4 {
        let mut sim = Sim::seeded(seed, |options| options.link.max_message = 1200);
        fill(&mut sim);
        sim.conditions.damage = 0.02;
        sim.connect("bo");
        sim.until(|sim| {
            let shown = sim.client("bo").world();
            assert!(shown.scene().iter().all(|(id, _)| shown.record(id) == sim.server.world().record(id)));
            sim.client("bo").core.state() == ClientState::Live
        });
        sim.settle();
    }
}

#[test]
fn a_short_stall_resumes_and_a_long_one_times_out_on_both_sides() {
    for (stall, times_out) in [(5.0, false), (70.0, true)] {
        let mut sim = Sim::new(|options| options.link.bytes_per_second = 200_000.0);
        fill(&mut sim);
        sim.connect("bo");
        sim.until(|sim| progress(sim.client("bo")).last() > Some(&0.4));
        sim.guest("bo").down.stalled_until = sim.now + stall + 1.0;
        sim.pass(stall);
        let timed_out = |events: &[Event]| {
            events.iter().any(
                |event| matches!(event, Event::Player { why: Some(why), .. } if why.code == Code::Timeout),
            )
        };
        assert_eq!([timed_out(&sim.server.events), timed_out(&sim.client("bo").events)], [times_out; 2]);
        assert!(sim.guest("bo").down.queued() < 80_000);
        sim.settle();
    }
}

#[test]
fn a_rejoin_sends_only_the_blocks_that_are_missing() {
    let mut sim = Sim::new(|_| ());
    let dancers = fill(&mut sim);
    let mut sim = sim.with(&[], &["bo"]);
    let whole = std::mem::take(&mut sim.guest("bo").down.bytes);
    sim.remove("bo");
    sim.ask(HOST, key(dancers[3], 250, 1.0)).unwrap();
    sim.add("bo");
    sim.settle();
    assert!(sim.guest("bo").down.bytes < whole / 25, "{} of {whole}", sim.guest("bo").down.bytes);
}

#[test]
fn a_replica_that_has_gone_wrong_is_noticed_and_mended() {
    let mut sim = Sim::new(|_| ());
    let dancers = fill(&mut sim);
    let mut sim = sim.with(&[], &["ada", "bo"]);
    sim.let_clocks_settle();
    let sent_to_bo = sim.guest("bo").down.bytes;
    for is_edited in [false, true] {
        sim.guest("ada").node.core.tamper(dancers[0]);
        assert_ne!(sim.client("ada").read().digest(), sim.server.read().digest());
        is_edited.then(|| sim.ask(HOST, key(dancers[0], 499, 1.0)).unwrap());
        sim.pass(if is_edited { 0.2 } else { 6.0 });
        sim.settle();
    }
    assert_eq!(
        sim.client("ada").errors().iter().map(|error| error.code).collect::<Vec<_>>(),
        [Code::Damaged; 2]
    );
    assert!(sim.guest("bo").down.bytes - sent_to_bo < 1000);
}

#[test]
fn a_slow_peer_is_owed_marks_and_not_a_backlog() {
    let mut sim = Sim::new(|options| options.link.timeout = 1000.0).with(&[], &["slow", "quick"]);
    let hero = sim.spawn(HOST, "hero");
    sim.settle();
    sim.guest("slow").down.stalled_until = sim.now + 30.0;
    for take in 0..1500 {
        let noise: Vec<u8> = std::iter::repeat_with(|| sim.rng.u8(..)).take(2000).collect();
        sim.ask(HOST, edit(hero, put("x", take % 10, string(noise)))).unwrap();
        sim.tick();
        let (link, pending_updates) = (sim.server.core.cx.hub.stats(), sim.server.core.pending().updates);
        assert!(link.bytes_queued < 100_000 && pending_updates <= 2);
    }
    sim.tick();
    assert_eq!(sim.client("quick").read().digest(), sim.server.read().digest());
    sim.settle();
}

#[test]
fn the_host_may_answer_a_join_later_or_turn_it_down_with_a_reason() {
    let mut sim = Sim::new(|_| ());
    sim.hook(Hook::CanJoin, |_, _| Verdict::Later);
    ["ada", "bo"].into_iter().for_each(|player| sim.connect(player));
    sim.pass(100.0);
    assert_eq!(sim.client("ada").core.state(), ClientState::Connecting);
    sim.server.core.answer_join(&id("ada"), Verdict::Allow).unwrap();
    sim.server.core.answer_join(&id("bo"), Verdict::Refuse(Some("invited guests only".into()))).unwrap();
    sim.pass(1.0);
    assert_eq!(
        ["ada", "bo"].map(|player| sim.client(player).core.state()),
        [ClientState::Live, ClientState::Closed]
    );
    let refusal = sim.client("bo").errors()[0];
    assert_eq!((refusal.code, &*refusal.message), (Code::Rejected, "invited guests only"));
}

#[test]
fn rooms_the_hosts_word_and_subscriptions_decide_what_reaches_a_peer() {
    let mut sim = Sim::new(|_| ()).with(&[], &["bo"]);
    let (prop, bo) = (sim.spawn(HOST, "prop"), &id("bo"));
    let mut sees_after = |change: &dyn Fn(&mut Sim) -> Result<()>| {
        change(&mut sim).unwrap();
        sim.settle();
        sim.client("bo").read().entity(prop).is_ok()
    };
    assert!(!sees_after(&|sim| sim.server.core.set_rooms(prop, vec![name("attic")])));
    assert!(sees_after(&|sim| sim.server.core.set_player_rooms(bo, vec![name("attic"), name("hall")])));
    assert!(!sees_after(&|sim| sim.server.core.set_visible(prop, bo, Some(false))));
    assert!(!sees_after(&|sim| sim.server.core.set_player_rooms(bo, Vec::new())));
    assert!(sees_after(&|sim| sim.server.core.set_visible(prop, bo, Some(true))));
    assert!(!sees_after(&|sim| sim.run("bo", Command::Subscribe(prop, false)).map(drop)));
    assert!(sees_after(&|sim| sim.run("bo", Command::Subscribe(prop, true)).map(drop)));
    assert!(!sees_after(&|sim| sim.run(HOST, grant(prop, "bo", Grant::of(Rights::NONE))).map(drop)));
}

#[test]
fn edits_still_arrive_in_order_after_a_day_and_a_leap_of_the_clock() {
    let mut sim = Sim::new(|_| ()).with(&[], &["ada"]);
    let hero = sim.spawn("ada", "hero");
    sim.ask("ada", key(hero, 0, 1.0)).unwrap();
    for (round, leap) in (1..).zip([86_400.0, 4_294_967.296, 1e9]) {
        sim.tick_after(leap);
        (0..10).for_each(|_| _ = sim.ask("ada", shift_all(hero, 1)).unwrap());
        sim.settle();
        assert!(sim.server.value(hero, round * 10).is_some());
    }
}

#[test]
fn a_client_whose_limits_are_too_low_closes_and_names_the_limit() {
    for (limit, setting) in [("max_memory", 300_000.0), ("max_entities", 2.0)] {
        let mut sim = Sim::new(|_| ());
        fill(&mut sim);
        sim.connect("bo");
        sim.guest("bo").node.configure(limit, Setting::Number(setting));
        sim.until(|sim| sim.client("bo").core.state() == ClientState::Closed);
        sim.pass(1.0);
        assert!(sim.client("bo").errors()[0].message.contains(limit));
        assert_eq!(sim.server.core.cx.hub.stats().bytes_queued, 0);
    }
}
