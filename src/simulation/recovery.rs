//! Servers that die and come back, and the clients that outlive them.

use super::helpers::*;

fn journalled() -> (Sim, EntityId) {
    let mut sim = Sim::new(|options| options.link.timeout = 3.0).with(&["bo"], &["ada"]);
    let hero = sim.spawn("ada", "hero");
    sim.ask("ada", key(hero, 0, 1.0)).unwrap();
    sim.ask("ada", share(hero, "bo")).unwrap();
    sim.settle();
    (sim, hero)
}

fn recover(sim: &mut Sim) -> Result<Option<Answer>> {
    let request = sim.server.core.recover()?;
    sim.wait(HOST, request)
}

#[test]
fn unanswered_edits_land_once_across_a_reconnect_or_a_crash() {
    for crashes in [false, true] {
        let (mut sim, hero) = journalled();
        sim.guest("ada").down.is_cut = true;
        let mut edits = vec![sim.ask("ada", shift_all(hero, 1)).unwrap()];
        sim.until(|sim| sim.server.value(hero, 1).is_some());
        sim.guest("ada").up.is_cut = true;
        edits.push(sim.ask("ada", shift_all(hero, 10)).unwrap());
        sim.pass(5.0);
        if crashes {
            sim.crash();
            recover(&mut sim).unwrap();
        }
        (sim.guest("ada").up.is_cut, sim.guest("ada").down.is_cut) = (false, false);
        edits.push(sim.ask("ada", shift_all(hero, 100)).unwrap());
        sim.settle();
        edits.into_iter().for_each(|edit| _ = sim.wait("ada", edit).unwrap());
        assert!(sim.server.value(hero, 111).is_some());
    }
}

#[test]
fn a_client_waits_with_its_replica_and_its_edits_for_a_late_recovery() {
    let (mut sim, hero) = journalled();
    sim.crash();
    let pending = sim.ask("ada", key(hero, 1, 2.0)).unwrap();
    sim.pass(20.0);
    assert_eq!(sim.server.count(EventKind::Recoverable), 1);
    assert_eq!(sim.client("ada").errors().last().unwrap().code, Code::DifferentScene);

    recover(&mut sim).unwrap();
    sim.wait("ada", pending).unwrap();
    sim.ask("bo", key(hero, 2, 3.0)).unwrap();
    sim.settle();
    assert_eq!(sim.server.world().scene().get(hero).unwrap().key_count(), 3);
    assert!(sim.spawn(HOST, "later") > hero);
    assert_eq!(code(recover(&mut sim)), Some(Code::Empty));
}

#[test]
fn a_replica_is_given_up_for_another_scene_only_with_consent() {
    let (mut sim, hero) = journalled();
    sim.options.journal = Some(false);
    sim.crash();
    sim.spawn(HOST, "stranger");
    let pending = sim.ask("ada", key(hero, 1, 2.0)).unwrap();
    assert_eq!(code(sim.wait("ada", pending)), Some(Code::DifferentScene));
    assert_eq!(code(sim.guest("ada").node.core.resync(false)), Some(Code::DifferentScene));

    let rescue = sim.guest("ada").node.core.save_local(save_name("rescue"), SaveOptions::default()).unwrap();
    sim.wait("ada", rescue).unwrap();
    sim.guest("ada").node.core.resync(true).unwrap();
    sim.settle();
    let rescued = (&*sim.client("ada").disk as &dyn crate::store::Disk).read("rescue.dat", u64::MAX).unwrap();
    let Some(Answer::Loaded(entities, _)) =
        sim.run("ada", file(FileOp::Import(rescued.into(), LoadOptions::default()))).unwrap()
    else {
        panic!("no entities")
    };
    assert_eq!(sim.client("ada").value(entities[0].1, 1), Some(number(2.0)));
}

#[test]
fn a_recovery_joins_a_scene_that_has_begun_and_starts_the_grace_periods() {
    let (mut sim, _) = journalled();
    sim.crash();
    sim.guests.clear();
    sim.remove("ada");
    sim.pass(500.0);
    let newcomer = sim.spawn("bo", "hero");
    let Some(Answer::Loaded(entities, _)) = recover(&mut sim).unwrap() else { panic!("no entities") };
    let hero = entities[0].1;
    sim.pass(100.0);
    assert_eq!([sim.server.owner(newcomer), sim.server.owner(hero)], [Some("bo"), Some("ada")]);
    sim.pass(30.0);
    assert_eq!((sim.server.owner(hero), sim.server.value(hero, 0)), (Some("bo"), Some(number(1.0))));
}

#[test]
fn a_failing_journal_is_told_of_once_and_catches_up() {
    let (mut sim, hero) = journalled();
    sim.server.disk.set_capacity(Some(sim.server.disk.used()));
    (1..20).for_each(|frame| _ = sim.run("bo", key(hero, frame, 1.0)).unwrap());
    assert_eq!(sim.server.errors().iter().map(|error| error.code).collect::<Vec<_>>(), [Code::DiskFull]);
    sim.server.disk.set_capacity(None);
    sim.pass(0.1);
    let digest = sim.server.read().digest();
    sim.crash();
    recover(&mut sim).unwrap();
    assert_eq!(sim.server.read().digest(), digest);
}

#[test]
fn a_recovery_that_would_pass_a_limit_can_be_tried_again() {
    for has_begun in [false, true] {
        let (mut sim, _) = journalled();
        sim.spawn("bo", "hat");
        // `configure` refuses a journal with no `dir`.
        sim.options.dir = Some("saves".into());
        sim.crash();
        sim.guests.clear();
        if has_begun {
            sim.spawn("bo", "newcomer");
        }
        let needed = 2 + usize::from(has_begun);
        let mut recover_within = |max_entities: usize| {
            sim.server.configure("max_entities", Setting::Number(max_entities as f64));
            (recover(&mut sim), sim.server.world().scene().len())
        };
        let (refused, count) = recover_within(needed - 1);
        let error = refused.unwrap_err();
        assert!(error.code == Code::Limit && error.message.contains("max_entities"), "{error}");
        assert_eq!(count, usize::from(has_begun));
        let (recovered, count) = recover_within(needed);
        assert_eq!((code(recovered), count), (None, needed));
    }
}

#[test]
fn a_client_stops_waiting_once_its_scene_has_joined_another() {
    let (mut sim, hero) = journalled();
    sim.crash();
    sim.spawn(HOST, "newcomer");
    let pending = sim.ask("ada", key(hero, 1, 2.0)).unwrap();
    sim.pass(20.0);
    recover(&mut sim).unwrap();
    assert_eq!(code(sim.wait("ada", pending)), Some(Code::DifferentScene));
}

#[test]
fn short_runs_leave_a_bounded_folder() {
    let mut sim = Sim::new(|options| options.history_quota = 1 << 20);
    let count = |sim: &Sim, end| sim.server.disk.files().iter().filter(|path| path.ends_with(end)).count();
    sim.spawn(HOST, "lost");
    sim.settle();
    sim.crash();
    for _ in 0..40 {
        sim.spawn(HOST, "hero");
        assert_eq!(sim.server.close(), [""; 0]);
        sim.restart();
    }
    assert_eq!([".open", ".closed", ".version"].map(|end| count(&sim, end)), [1, 6, 80]);
    assert!(count(&sim, ".pack") < 32);

    // This run makes a version of the crashed one.
    sim.settle();
    // The quota has room for 16, besides the newest and perhaps that of the crashed run.
    assert!(count(&sim, ".version") <= 18);
}
