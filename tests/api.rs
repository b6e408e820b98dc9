//! The Rust API, as a crate that depends on Keystage sees it.

#[path = "../examples/duet.rs"]
mod duet;
#[path = "../examples/world/main.rs"]
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use keystage::file::{self, Folder, Progress, ReadOptions};
use keystage::{
    Answer, Callbacks, Client, ClientState, Code, Destination, Ease, EntityFilter, Event, EventKind, Format,
    Grant, Hook, KeyOp, Options, Outbox, Player, PlayerId, Question, RequestId, Right, Rights, Rotation,
    Scene, Selection, Server, SmhVersion, Spawn, Sphere, StreamOptions, Tolerance, Value, Verdict,
    VersionFilter,
};

fn server() -> Server {
    Server::new(&Options::new()).unwrap()
}

fn frames(server: &Server, entity: &str) -> Vec<i32> {
    let scene = server.scene().unwrap();
    scene.find(entity).unwrap().tracks().flat_map(|track| track.keys()).map(|key| key.frame).collect()
}

/// Ticks until an event gives something.
fn wait<T>(mut tick: impl FnMut(f64) -> Vec<Event>, mut pick: impl FnMut(Event) -> Option<T>) -> T {
    let found = (0..60_000).find_map(|step| {
        std::thread::sleep(Duration::from_millis(1));
        tick(f64::from(step) / 1000.0).into_iter().find_map(&mut pick)
    });
    found.expect("the event never came")
}

fn finish(server: &Server, work: RequestId) -> Answer {
    let tick = |now| {
        let mut outbox = Outbox::default();
        server.tick(now, &mut outbox).unwrap();
        outbox.events
    };
    wait(tick, |event| match event {
        Event::Done { request, result } if request == work => Some(result.unwrap()),
        _ => None,
    })
}

#[test]
fn the_example_animates_saves_and_loads() {
    assert_eq!(
        duet::play(tempfile::tempdir().unwrap().path()).unwrap(),
        [
            "at frame 15 the server has the hero at [3.0, 0.0, 0.0]",
            "saved duet.dat",
            "hero has 2 keys",
            "hero1 has 2 keys"
        ]
    );
}

#[test]
fn the_example_sends_its_world_over_real_sockets() {
    for pauses in [false, true] {
        let (dir, lines) = (tempfile::tempdir().unwrap(), std::sync::Mutex::new(Vec::new()));
        world::play(dir.path(), pauses, &|line| lines.lock().unwrap().push(line)).unwrap();
        let lines = lines.into_inner().unwrap();
        let said = |words: &str| Vec::from_iter(lines.iter().filter(|line| line.contains(words)));
        let read = |path: &str| std::fs::read(dir.path().join(path)).ok();
        for guest in ["ada", "bo", "cy"] {
            assert!(read(&format!("{guest}/worlds/world.sav")) == read("host/world.sav"), "{lines:#?}");
            assert_eq!(said(&format!("{guest}: loaded 30001 buildings")).len(), 1, "{lines:#?}");
            assert!(said(&format!("{guest}: [")).len() > 2, "{lines:#?}");
        }
        assert!(
            read("eve/worlds/world.sav").is_none() && !said("this game is private").is_empty(),
            "{lines:#?}"
        );
        // Only the joins cost the whole file, and unless the game pauses Ada plays while the others load.
        let joins = said("with 0 bytes spared");
        assert!(joins.len() == 3 && said("has the world").len() == 6, "{lines:#?}");
        assert!(pauses || !joins[1].ends_with("at move 0"), "{lines:#?}");
        assert_eq!(said("is paused").is_empty(), !pauses, "{lines:#?}");
    }
}

#[test]
fn sessions_move_between_threads_and_scenes_are_shared() {
    fn sends<T: Send>() {}
    fn shares<T: Send + Sync>() {}
    sends::<Client>();
    shares::<(Scene, Value, Event, Options, keystage::Error, Folder)>();
    let server = server();
    server.host().spawn("hero").unwrap();
    assert_eq!(std::thread::spawn(move || server.scene().unwrap().len()).join().unwrap(), 1);
}

#[test]
fn values_are_made_and_read() {
    let bones = Value::table([(2, Value::angle([0.0, 90.0, 0.0])), (1, Value::quat([0.0, 0.0, 0.0, 1.0]))]);
    let name = Value::string("héro").unwrap();
    let pose =
        Value::table([("bones", bones.unwrap()), ("name", name), ("on", true.into()), ("size", 2.5.into())]);
    let pose = pose.unwrap();
    let bone = pose.get("bones").and_then(|bones| bones.get(2)).unwrap();
    assert_eq!(bone.as_rotation(), Some(Rotation::Angle([0.0, 90.0, 0.0])));
    assert_eq!((pose.float_count(), pose.float_offset(bone.index()), pose.depth()), (9, 4, 2));
    assert_eq!(pose.get("name").unwrap().as_str(), Some("héro"));
    assert_eq!(pose.get("on").unwrap().as_bool(), Some(true));
    assert_eq!(pose.get("size").unwrap().as_number(), Some(2.5));
    assert_eq!((pose.as_number(), Value::string([0xff]).unwrap().as_str()), (None, None));

    let nested = (0..200).try_fold(Value::from(0.0), |inner, _| Value::table([("in", inner)]));
    assert!(nested.unwrap_err().message.contains("max_depth"));
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let server = server();
    let hero = server.host().spawn("hero").unwrap();
    let to_all = StreamOptions { to_all: true, ..Default::default() };
    let start = |options| Server::new(&options).unwrap_err();
    for (error, message) in [
        (server.host().set_key(hero, "", 0, 1.0).unwrap_err(), "track must not be empty"),
        (server.add_player("a\0", Default::default()).unwrap_err(), "a player's id must not contain a NUL"),
        (server.sample(hero, "x", f64::NAN).unwrap_err(), "frame must not be NaN"),
        (server.stream(["bo"], "chat", "hi", to_all).unwrap_err(), "to_all is for a client's streams"),
        (server.configure(&Options::new().dir("elsewhere")).unwrap_err(), "dir cannot be changed"),
        (start(Options::new().set("tick_budget", -1)), "tick_budget must be 0 or more"),
        (start(Options::new().set("tick_bugdet", 1)), "unknown option \"tick_bugdet\""),
        (start(Options::new().dir("")), "dir must be a path"),
        (Client::new(&Options::new().set("grace", 1)).unwrap_err(), "grace is an option of servers only"),
    ] {
        assert!(error.code == Code::Misuse && error.message.starts_with(message), "{error:?}");
    }
    assert_eq!(server.player("nobody", &mut Outbox::default()).unwrap_err().code, Code::NotFound);
}

#[cfg(target_os = "linux")]
#[test]
fn a_dir_need_not_be_utf_8() {
    use std::os::unix::ffi::OsStrExt;
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let server = Server::new(&Options::new().dir(&dir)).unwrap();
    server.host().spawn("hero").unwrap();
    finish(&server, server.host().save("take", Default::default()).unwrap());
    assert!(dir.join("take.dat").is_file());
}

#[test]
fn a_client_gets_the_tree_that_is_near_and_takes_authority_over_it() {
    let (server, client) = (server(), Client::new(&Options::new()).unwrap());
    server.add_player("bo", Default::default()).unwrap();
    let mut host = server.host();
    let [cart, tower] = ["cart", "tower"].map(|name| host.spawn(name).unwrap());
    let wheel = host.spawn_with(Spawn { parent: Some(cart), ..Spawn::default() }).unwrap().0;
    host.release(cart).unwrap();
    server.set_location(cart, Some([3.0, 4.0, 0.0])).unwrap();
    server.set_location(tower, Some([30.0, 0.0, 0.0])).unwrap();
    server.set_interest("bo", Some(Sphere { center: [0.0; 3], radius: 5.0 })).unwrap();
    let mut now = 0.0;
    let mut run_until = |kind| {
        let tick = |_| {
            let (mut down, mut up) = (Outbox::default(), Outbox::default());
            now += 0.01;
            server.tick(now, &mut down).unwrap();
            down.messages.iter().for_each(|message| client.receive(&message.bytes).unwrap());
            client.tick(now, &mut up).unwrap();
            up.messages.iter().for_each(|message| server.receive("bo", &message.bytes).unwrap());
            up.events
        };
        client.listen(kind, true).unwrap();
        wait(tick, |event| (event.kind() == kind).then_some(()));
    };
    let list = |parent| {
        client.read(|reader| Ok(reader.entities(&EntityFilter { parent, ..Default::default() }))).unwrap()
    };
    run_until(EventKind::Joined);
    assert_eq!((list(None), list(Some(cart))), (vec![cart, wheel], vec![wheel]));

    client.player().request_authority(cart).unwrap();
    run_until(EventKind::Accepted);
    client.player().set_state(cart, 1.0).unwrap();
    client.player().release_authority(cart).unwrap();
    run_until(EventKind::Accepted);
    assert_eq!(server.read(|reader| Ok(reader.state(cart)?.cloned())).unwrap(), Some(1.0.into()));
    host.despawn_subtree(cart).unwrap();
    assert_eq!(server.scene().unwrap().len(), 1);
}

#[test]
fn a_batch_lands_whole_or_not_at_all() {
    let server = server();
    let mut host = server.host();
    let hero = host.spawn("hero").unwrap();
    host.batch(|host| (0..3).try_for_each(|frame| host.set_key(hero, "x", frame, 1.0).map(drop))).unwrap();
    assert_eq!(frames(&server, "hero"), [0, 1, 2]);

    let ignored_failure = host.batch(|host| {
        _ = host.set_key(hero, "", 8, 1.0);
        host.set_key(hero, "x", 9, 1.0).map(drop)
    });
    assert_eq!(ignored_failure.unwrap_err().code, Code::Misuse);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        host.batch(|host| {
            host.set_key(hero, "x", 9, 1.0)?;
            panic!("a bug of the game's own")
        })
    }));
    assert!(panicked.is_err());
    server.tick(0.0, &mut Outbox::default()).unwrap();
    assert_eq!(frames(&server, "hero"), [0, 1, 2]);

    host.undo().unwrap();
    assert_eq!((frames(&server, "hero"), host.history().unwrap().redo), (vec![], 1));
}

#[test]
fn a_snapshot_stays_as_it_was() {
    let server = server();
    let hero = server.host().spawn("hero").unwrap();
    server.host().set_pose(hero, 0, [("x", 0.0), ("y", 1.0)], Ease::default()).unwrap();
    let before = server.scene().unwrap();
    server.host().edit_keys(hero, Selection::default(), KeyOp::Move(Destination::By(5))).unwrap();
    let after = server.scene().unwrap();
    let [old, new] = [&before, &after].map(|scene| scene.get(hero).unwrap().track("x").unwrap());
    let changes = new.changes_since(old).map(|(frame, old, new)| (frame, old.is_some(), new.is_some()));
    assert_eq!(Vec::from_iter(changes), [(0, true, false), (5, false, true)]);
    assert_eq!((old.sample(9.0), old.sample(f64::NAN)), (Some(0.0.into()), None));
}

/// Allows keys on an entity only while it has fewer than two, which it asks the server itself.
struct TwoKeys<'a>(&'a Server);

impl Callbacks for TwoKeys<'_> {
    fn send(&mut self, _: &PlayerId, _: &[u8], _: bool) -> bool {
        true
    }

    fn ask(&mut self, question: &Question) -> Verdict {
        let keys = self.0.scene().unwrap().get(question.entity.unwrap()).unwrap().key_count();
        if keys < 2 { Verdict::Allow } else { Verdict::Refuse(Some("two is enough".into())) }
    }
}

/// Gives every new entity the same props.
struct Uniform(Value);

impl Callbacks for Uniform {
    fn send(&mut self, _: &PlayerId, _: &[u8], _: bool) -> bool {
        true
    }

    fn ask(&mut self, _: &Question) -> Verdict {
        Verdict::Replace(self.0.clone())
    }
}

#[test]
fn a_hook_gives_a_spawn_other_props_within_the_limits() {
    let server = Server::new(&Options::new().set("max_value", 1024)).unwrap();
    server.add_player("ada", Default::default()).and(server.set_hook(Hook::CanSpawn, true)).unwrap();
    let spawn = |props| server.player("ada", &mut Uniform(props)).unwrap().spawn("hat");
    assert_eq!(spawn(Value::string([b'x'; 2000]).unwrap()).unwrap_err().code, Code::Limit);
    let (hat, scene) = (spawn(1.0.into()).unwrap(), server.scene().unwrap());
    assert_eq!((scene.len(), scene.get(hat).unwrap().props()), (1, Some(&1.0.into())));
}

#[test]
fn rights_and_hooks_bind_a_player_on_the_server() {
    let server = server();
    let hero = server.host().spawn("hero").unwrap();
    server.add_player("ada", Default::default()).unwrap();
    server.set_hook(Hook::CanKeyframe, true).unwrap();
    let mut rules = TwoKeys(&server);
    let mut ada = server.player("ada", &mut rules).unwrap();
    assert_eq!(ada.can(Right::Record, hero).unwrap_err().code, Code::Denied);
    server.host().grant(hero, "ada", Grant::of(Rights::ANIMATE)).unwrap();

    // A hook that nothing answers refuses.
    let unanswered = server.player("ada", &mut Outbox::default()).unwrap().set_key(hero, "x", 0, 1.0);
    assert_eq!(unanswered.unwrap_err().code, Code::Denied);
    let refusals = [0, 1, 2].map(|frame| ada.set_key(hero, "x", frame, 1.0).err().map(|error| error.message));
    assert_eq!(refusals, [None, None, Some("two is enough".into())]);
    server.host().set_key(hero, "x", 7, 1.0).unwrap();
    assert_eq!(frames(&server, "hero"), [0, 1, 7]);
}

/// Panics at any question or event.
struct Faulty;

impl Callbacks for Faulty {
    fn send(&mut self, _: &PlayerId, _: &[u8], _: bool) -> bool {
        true
    }

    fn ask(&mut self, _: &Question) -> Verdict {
        panic!("a bug of the game's own");
    }

    fn deliver(&mut self, _: &Event) {
        panic!("a bug of the game's own");
    }
}

#[test]
fn a_panic_in_the_games_code_still_lets_the_scene_be_saved() {
    type Fault = fn(&Server);
    let faults: [Fault; 3] = [
        |server| {
            server.add_player("ada", Default::default()).and(server.set_hook(Hook::CanSave, true)).unwrap();
            _ = server.player("ada", &mut Faulty).unwrap().save("take", Default::default());
        },
        |server| (0..100).for_each(|_| _ = server.tick(0.0, &mut Faulty)),
        |server| _ = server.read::<()>(|_| panic!("a bug of the game's own")),
    ];
    for fault in faults {
        let dir = tempfile::tempdir().unwrap();
        let server = Server::new(&Options::new().dir(dir.path()).set("journal", false)).unwrap();
        server.host().spawn("hero").unwrap();
        assert!(catch_unwind(AssertUnwindSafe(|| fault(&server))).is_err());
        drop(server);
        let versions = Folder::open(dir.path()).unwrap().versions(&VersionFilter::default()).unwrap();
        assert_eq!(versions.entries.first().map(|version| version.listed.entities), Some(1));
    }
}

#[test]
fn a_hook_that_panics_refuses_and_holds_up_nothing() {
    let server = server();
    EventKind::ALL.into_iter().for_each(|kind| server.listen(kind, false).unwrap());
    server.add_player("ada", Default::default()).unwrap();
    let hero = server.player("ada", &mut Faulty).unwrap().spawn("hero").unwrap();
    // A batch this long goes to a worker, so its keys are asked about in a tick.
    server.set_hook(Hook::CanKeyframe, true).unwrap();
    let record =
        |ada: &mut Player<'_>| (0..5000).try_for_each(|at| ada.set_key(hero, "x", at, 1.0).map(drop));
    server.player("ada", &mut Faulty).unwrap().batch(record).unwrap();
    let tick = |now| server.tick(now, &mut Faulty).map(|()| Vec::new()).unwrap();
    let panic = catch_unwind(AssertUnwindSafe(|| wait(tick, Some))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"a bug of the game's own"));

    assert_eq!(server.stats().unwrap().pending_edits, 0);
    assert!(frames(&server, "hero").is_empty());
    server.close_silently().unwrap();
}

#[test]
fn a_read_may_read_the_session_again_but_not_change_it() {
    let (server, client) = (server(), Client::new(&Options::new()).unwrap());
    assert_eq!(client.read(|_| Ok(client.state())), Ok(ClientState::Connecting));
    let hero = server.host().spawn("hero").unwrap();
    server.host().set_key(hero, "x", 0, 1.5).unwrap();
    let max_players = server.limits().max_players;
    let read = server.read(|_| {
        assert_eq!((server.is_closed(), server.limits().max_players), (false, max_players));
        server.host().can(Right::Record, hero)?;
        let changes =
            [server.host().undo().map(drop), server.tick(0.0, &mut Faulty), server.close_silently()];
        assert_eq!(changes.map(|change| change.unwrap_err().code), [Code::Misuse; 3]);
        server.sample(hero, "x", 0.0)
    });
    assert_eq!((read, server.is_closed()), (Ok(Some(1.5.into())), false));
}

#[test]
fn a_stream_reaches_the_server_and_a_close_is_final() {
    let (server, client) = (server(), Client::new(&Options::new()).unwrap());
    server.add_player("bo", Default::default()).unwrap();
    let tick = |now| {
        let (mut down, mut up) = (Outbox::default(), Outbox::default());
        server.tick(now, &mut down).and(client.tick(now, &mut up)).unwrap();
        down.messages.iter().for_each(|message| client.receive(&message.bytes).unwrap());
        up.messages.iter().for_each(|message| server.receive("bo", &message.bytes).unwrap());
        down.events
    };
    wait(tick, |event| (event.kind() == EventKind::Joined).then_some(()));
    assert_eq!(&client.player().id().unwrap(), "bo");
    client.stream("chat", "hello", Default::default()).unwrap();
    let heard = wait(tick, |event| match event {
        Event::Stream { from, data, .. } => Some((from, data)),
        _ => None,
    });
    assert_eq!(heard, ("bo".parse().ok(), "hello".into()));

    client.close(&mut Outbox::default()).unwrap();
    assert_eq!((client.state(), client.scene().unwrap_err().code), (ClientState::Closed, Code::Closed));
}

#[test]
fn a_live_state_is_spawned_rounded_blended_and_teleported() {
    let at = |x: f32| {
        let mut builder = keystage::Builder::new(&Default::default());
        builder.vector([x, 0.0, 0.0]).and_then(|()| builder.finish()).unwrap()
    };
    let server = Server::new(&Options::new().set("state_precision.position", 0.125)).unwrap();
    let client = Client::new(&Options::new()).unwrap();
    server.add_player("bo", Default::default()).unwrap();
    let (ball, _) =
        server.host().spawn_with(keystage::Spawn { state: Some(at(0.1)), ..Default::default() }).unwrap();
    let (mut now, mut into) = (0.0, None);
    let mut draw = || {
        let (mut down, mut up) = (Outbox::default(), Outbox::default());
        now += 1.0 / 64.0;
        server.tick(now, &mut down).and(client.tick(now, &mut up)).unwrap();
        down.messages.iter().for_each(|message| client.receive(&message.bytes).unwrap());
        up.messages.iter().for_each(|message| server.receive("bo", &message.bytes).unwrap());
        client.read(|reader| reader.sample_state_into(ball, &mut into)).ok()?;
        into.as_ref().expect("it came with its state").scalars().next()
    };
    assert_eq!((0..1000).find_map(|_| draw()), Some(0.0));

    let mut drawn = Vec::new();
    for frame in 1..300_u16 {
        match frame {
            200 => server.host().teleport(ball, at(190.0)).unwrap(),
            ..200 if frame % 4 == 0 => server.host().set_state(ball, at(frame.into())).unwrap(),
            _ => {}
        }
        drawn.extend(draw());
    }
    assert!(drawn[100..190].windows(2).all(|pair| (0.5..1.5).contains(&(pair[1] - pair[0]))), "{drawn:?}");
    let backwards: Vec<_> = drawn.windows(2).filter(|pair| pair[1] < pair[0]).collect();
    assert_eq!(backwards, [[196.0, 190.0]]);
    assert_eq!(server.read(|reader| reader.sample_state(ball)), Ok(Some(at(190.0))));
}

#[test]
fn a_tool_reads_and_writes_what_a_server_kept() {
    let (dir, progress, options) =
        (tempfile::tempdir().unwrap(), Progress::default(), ReadOptions::default());
    let server = Server::new(&Options::new().dir(dir.path())).unwrap();
    let hero = server.host().spawn("hero").unwrap();
    server.host().set_key(hero, "x", 3, 1.5).unwrap();
    finish(&server, server.host().save("take", Default::default()).unwrap());
    let scene = server.scene().unwrap();
    server.close_silently().unwrap();

    let mut save = std::fs::read(dir.path().join("take.dat")).unwrap();
    assert_eq!(file::describe(save.clone(), &options, &progress).unwrap(), scene.info());
    let folder = Folder::open(dir.path()).unwrap();
    let of_take = VersionFilter { save: Some("take".parse().unwrap()), ..Default::default() };
    let version = folder.versions(&of_take).unwrap().entries[0].listed.number;
    let run = folder.runs().unwrap()[0];
    for loaded in [
        file::decode(save.clone(), &options, &progress),
        folder.load_version(version, &options, &progress),
        folder.recover(run, options.max_memory, &progress),
    ] {
        assert_eq!(loaded.unwrap().scene.digest(), scene.digest());
    }
    assert_eq!(folder.verify_history(&progress).unwrap().damaged, []);

    let smh = file::encode(&scene, Format::Smh(SmhVersion::V4), None, &progress).unwrap();
    assert_eq!(file::detect(&smh.pieces.concat()).name, "smh");
    assert!(file::encode(&scene, Format::Native, Some(f64::NAN), &progress).is_err());

    save.pop();
    assert_eq!(file::decode(save.clone(), &options, &progress).unwrap_err().code, Code::Damaged);
    let salvaged = file::decode(save, &ReadOptions { salvage: true, ..options }, &progress).unwrap();
    assert!(!salvaged.warnings.is_empty() && salvaged.scene.digest() == scene.digest());
}

#[test]
fn a_reversal_mirrors_keys_and_swaps_their_eases() {
    let server = server();
    let hero = server.host().spawn("hero").unwrap();
    let ease = Ease { ease_in: Some(0.25), ease_out: Some(0.5) };
    for frame in [0, 1, 10] {
        server.host().set_pose(hero, frame, [("x", f64::from(frame))], ease).unwrap();
    }
    server.host().edit_keys(hero, Selection::default(), KeyOp::Reverse).unwrap();
    assert_eq!(frames(&server, "hero"), [0, 9, 10]);
    let key = server.read(|reader| Ok(reader.key(hero, "x", 9)?.unwrap().into_owned())).unwrap();
    assert_eq!((key.value, key.ease_in, key.ease_out), (1.0.into(), 0.5, 0.25));
}

#[test]
fn a_dense_take_is_reduced_to_its_corners() {
    let server = server();
    let hero = server.host().spawn("hero").unwrap();
    for frame in 0..=20 {
        server.host().set_key(hero, "x", frame, f64::from(frame - 7).abs()).unwrap();
    }
    let reduce =
        |error| server.host().edit_keys(hero, Selection::default(), KeyOp::Reduce(Tolerance::new(error)));
    assert_eq!(reduce(-1.0).unwrap_err().code, Code::Misuse);
    reduce(0.1).unwrap();
    assert_eq!(frames(&server, "hero"), [0, 7, 20]);
}

#[test]
fn a_tracks_rows_are_its_keys_without_their_values() {
    let save = include_bytes!("golden/save-v2.dat");
    let scene = file::decode(&save[..], &ReadOptions::default(), &Progress::default()).unwrap().scene;
    let track = scene.find("dancer").unwrap().track("joints").unwrap();
    // The only key of the pose on frame 1 has been deleted.
    let rows = Vec::from_iter(track.rows(0..=9).map(|row| (row.frame, row.ease_in)));
    assert_eq!(rows, [(0, 0.25), (2, 0.25)]);
    assert_eq!(rows, Vec::from_iter(track.keys().map(|key| (key.frame, key.ease_in))));
}
