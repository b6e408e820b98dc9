//! What playback and the keying of joints allocate, and what they keep. This is a program of its own, for the sake of its allocator.

use allocation_counter::measure;
use keystage::{
    Blend, Ease, EntityId, Frame, JOINT_FLOATS, Joint, JointPose, Name, Options, RIG_TRACK, Rig, Sampler,
    SamplerOptions, Server, Space, TrackChange, Value,
};

const JOINTS: [&str; 6] = ["hip", "spine", "head", "jaw", "arm", "hand"];

fn server() -> Server {
    Server::new(&Options::new()).unwrap()
}

fn spawn(server: &Server, change: TrackChange) -> EntityId {
    let joint = |(at, name): (usize, &str)| Joint {
        name: Name::new(name).unwrap(),
        parent: at.checked_sub(1),
        rest: JointPose::default(),
    };
    let rig = Rig::new(None, JOINTS.into_iter().enumerate().map(joint).collect()).unwrap();
    let hero = server.host().spawn("hero").unwrap();
    server.host().set_rig(hero, Some(rig)).unwrap();
    server.host().set_track(hero, RIG_TRACK, change).unwrap();
    hero
}

fn key(server: &Server, hero: EntityId, joints: &[&str], frame: Frame, x: f32) {
    let pose =
        Value::table([("position", Value::vector([x; 3])), ("rotation", Value::angle([x; 3]))]).unwrap();
    let poses = Value::table(joints.iter().map(|&joint| (joint, &pose))).unwrap();
    server.host().set_joints(hero, frame, poses, Ease::default()).unwrap();
}

fn quarter_frames() -> impl Iterator<Item = f64> {
    (-4..170).map(|quarter| f64::from(quarter) / 4.0)
}

/// Whole poses, one joint with keys of its own, and a plain track whose keys differ in shape.
fn animate(server: &Server, blend: Blend) -> EntityId {
    let change = TrackChange { blend: Some(blend), looped: Some(true), ..TrackChange::default() };
    let hero = spawn(server, change);
    server.host().set_track(hero, "body", change).unwrap();
    for frame in (0..=40).step_by(4) {
        key(server, hero, &JOINTS, frame, frame as f32);
        key(server, hero, &["jaw"], frame + 1, 0.0);
        let parts = [("Ang", Value::angle([frame as f32; 3])), ("Skin", f64::from(frame).into())];
        let body = Value::table(parts.into_iter().take(if frame == 20 { 1 } else { 2 })).unwrap();
        server.host().set_key(hero, "body", frame, body).unwrap();
    }
    hero
}

#[test]
fn playing_allocates_nothing_even_between_edits() {
    for blend in [Blend::Linear, Blend::Cubic, Blend::Step] {
        let server = server();
        let hero = animate(&server, blend);
        let options = SamplerOptions {
            space: Space::Model,
            tracks: vec![Name::new("body").unwrap()],
            skip_joints: false,
        };
        let (mut sampler, mut floats) = (Sampler::new(hero, options), [0.0; 80]);
        let mut play =
            || quarter_frames().for_each(|frame| _ = sampler.sample(&server, frame, &mut floats).unwrap());
        assert!(measure(&mut play).count_total > 0);
        assert_eq!(measure(&mut play).count_total, 0);
        key(&server, hero, &JOINTS, 8, -1.0);
        key(&server, hero, &["jaw"], 9, -1.0);
        assert_eq!(measure(&mut play).count_total, 0);

        let mut value = None;
        let mut play = || {
            for frame in quarter_frames() {
                server.read(|reader| reader.sample_into(hero, RIG_TRACK, frame, &mut value)).unwrap();
            }
        };
        play();
        assert_eq!(measure(play).count_total, 0);
    }
}

#[test]
fn a_sampler_makes_no_edit_copy_more() {
    let bytes_of_an_edit = |is_played: bool| {
        let server = server();
        let hero = animate(&server, Blend::Linear);
        let mut sampler = Sampler::new(hero, SamplerOptions::default());
        for frame in quarter_frames().filter(|_| is_played) {
            sampler.sample(&server, frame, &mut [0.0; 60]).unwrap();
        }
        measure(|| key(&server, hero, &["jaw"], 9, -1.0)).bytes_total
    };
    // The first fills the thread's cache of shapes.
    bytes_of_an_edit(false);
    assert_eq!(bytes_of_an_edit(true), bytes_of_an_edit(false));
}

#[test]
fn a_long_channel_is_right_while_it_is_being_copied_and_edited() {
    let server = server();
    let hero = spawn(&server, Blend::Linear.into());
    let far = [Frame::MIN, Frame::MAX];
    (0..1500).chain(far).for_each(|frame| key(&server, hero, &["hip"], frame, frame as f32));
    let (mut sampler, mut floats) = (Sampler::new(hero, SamplerOptions::default()), [0.0; 6 * JOINT_FLOATS]);
    for edited in [1400, 3] {
        key(&server, hero, &["hip"], edited, -7.0);
        for frame in [3.0, 1400.0, 700.25, 1499.0, 2e9, -1e9, 0.5].repeat(3) {
            sampler.sample(&server, frame, &mut floats).unwrap();
            let wanted = if frame == 1400.0 || frame == f64::from(edited) { -7.0 } else { frame };
            assert!((f64::from(floats[0]) - wanted).abs() <= wanted.abs() * 1e-6, "{} at {frame}", floats[0]);
        }
    }
}

#[test]
fn a_snapshot_plays_on_another_thread_as_the_session_did() {
    let server = server();
    let hero = animate(&server, Blend::Cubic);
    let scene = server.scene().unwrap();
    let wanted: Vec<_> = server
        .read(|reader| Ok(reader.sample_pose(hero, 6.5, Space::Local)?.iter().map(|joint| joint.1).collect()))
        .unwrap();
    assert_eq!(scene.get(hero).unwrap().sample_pose(6.5, Space::Local)[0].position, [6.5; 3]);
    server.host().despawn(hero).unwrap();
    let mut sampler = Sampler::new(hero, SamplerOptions::default());
    let play = move || {
        let mut floats = [[0.0; JOINT_FLOATS]; JOINTS.len()];
        sampler.sample_scene(&scene, 6.5, floats.as_flattened_mut()).unwrap();
        floats.map(JointPose::from)
    };
    assert_eq!(*wanted, std::thread::spawn(play).join().unwrap());
    assert_eq!(wanted[0].position, [6.5; 3]);
}

#[test]
fn keying_one_joint_costs_no_more_among_thousands() {
    let server = server();
    let (mut host, per_joint) = (server.host(), TrackChange { per_joint: Some(true), ..Default::default() });
    let hero = host.spawn("hero").unwrap();
    host.set_track(hero, "bones", per_joint).unwrap();
    let mut key = |joint: usize, lift: f64| {
        let parts = Value::table([("lift", Value::from(lift))]).unwrap();
        let pose = Value::table([(&*format!("j{joint}"), parts)]).unwrap();
        measure(|| _ = host.set_key(hero, "bones", 0, pose).unwrap()).bytes_total
    };
    let [among_few, among_many] = [0..20, 20..3000].map(|joints| {
        joints.for_each(|joint| _ = key(joint, 0.0));
        key(7, 1.0);
        key(7, 2.0)
    });
    assert!(among_many < 2 * among_few, "{among_many} bytes against {among_few}");
}
