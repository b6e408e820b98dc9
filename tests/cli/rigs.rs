//! Rigs and per-joint tracks, as the command shows them.

use keystage::file::{self, Progress};
use keystage::{Blend, Ease, Format, JointPose, Name, Options, Rig, Server, TrackChange, Value as Data};

use super::*;

#[test]
fn info_shows_a_rig_and_no_channel_track() {
    let desk = Desk::new();
    desk.put("a.dat", include_bytes!("../golden/save-v2.dat"));
    let expected = "dancer
  rig: 2 joints, 29.97 frames a second
  bones   cubic, loop, per joint   1 key  frame 5
  joints  linear, per joint       4 keys  frames 0 to 2
";
    let shown = desk.run("info a.dat", 0).out;
    assert!(shown.contains("version 2") && shown.ends_with(expected), "{shown}");
    assert!(shown.contains("1 entity, 5 keys"), "{shown}");
    let rig = &desk.info("a.dat")["entities"][0]["rig"];
    assert_eq!(
        (&rig["joints"][0]["parent"], &rig["joints"][0]["rest"]["scale"]),
        (&json!("hip"), &json!([1.0, 2.0, 1.0]))
    );
    desk.run("convert a.dat a.txt", 0);
    assert!(desk.run("info a.txt", 0).out.ends_with(expected));
    desk.run("plot a.dat a.svg", 0);
}

#[test]
fn convert_says_when_a_rig_has_its_own_frame_rate() {
    let desk = Desk::new();
    desk.put("a.dat", include_bytes!("../golden/save-v2.dat"));
    let warnings = |command| desk.run(command, 0).err.matches("frame_rate was ignored").count();
    assert_eq!(warnings("convert a.dat a.glb --frame-rate 60"), 1);
    assert_eq!(warnings("convert a.dat a.bvh --frame-rate 60"), 1);
    assert_eq!(warnings("convert a.dat a.glb --frame-rate 29.97"), 0);
}

#[test]
fn convert_counts_only_the_entity_that_a_bvh_file_holds() {
    let (desk, server) = (Desk::new(), Server::new(&Options::new()).unwrap());
    let joints = vec![(Name::new("hip").unwrap(), None, JointPose::default())];
    for name in ["hero", "double"] {
        let id = server.host().spawn(name).unwrap();
        server.host().set_rig(id, Some(Rig::with_named_parents(None, joints.clone()).unwrap())).unwrap();
    }
    let save = file::encode(&server.scene().unwrap(), Format::default(), None, &Progress::default()).unwrap();
    desk.put("a.dat", save.pieces.concat());
    assert!(desk.run("convert a.dat a.bvh", 0).out.starts_with("wrote a.bvh: 1 entity, "));
}

#[test]
fn diff_names_the_joints_and_keys_that_changed() {
    let desk = Desk::new();
    let name = |text| Name::new(text).unwrap();
    for (path, limb, x) in [("a.dat", "arm", 1.0), ("b.dat", "wing", 2.0)] {
        let server = Server::new(&Options::new()).unwrap();
        let rest = JointPose { position: [x, 0.0, 0.0], ..JointPose::default() };
        let joints = vec![(name("hip"), None, rest), (name(limb), Some(name("hip")), rest)];
        let (mut host, position) =
            (server.host(), Data::table([("position", Data::vector([x; 3]))]).unwrap());
        let hero = host.spawn("hero").unwrap();
        host.set_rig(hero, Some(Rig::with_named_parents(None, joints).unwrap())).unwrap();
        host.set_joints(hero, 4, Data::table([("hip", position)]).unwrap(), Ease::default()).unwrap();
        let save =
            file::encode(&server.scene().unwrap(), Format::default(), None, &Progress::default()).unwrap();
        desk.put(path, save.pieces.concat());
    }
    let expected = "~ hero
  - joint arm
  ~ joint hip: rest position [1.0, 0.0, 0.0] -> [2.0, 0.0, 0.0]
  + joint wing
  ~ joints: 1 key changed, frame 4
      most at frame 4, value.hip.position: vector[1.0, 1.0, 1.0] -> vector[2.0, 2.0, 2.0]
";
    assert_eq!(desk.run("diff a.dat b.dat", 1).out, expected);
}

#[test]
fn plot_does_not_break_a_joints_curve_at_another_joints_key() {
    for blend in [Blend::Linear, Blend::Step] {
        let (desk, server) = (Desk::new(), Server::new(&Options::new()).unwrap());
        let mut host = server.host();
        let hero = host.spawn("hero").unwrap();
        let change = TrackChange { blend: Some(blend), per_joint: Some(true), ..Default::default() };
        host.set_track(hero, "bones", change).unwrap();
        for (frame, joint) in [(0, "hip"), (5, "arm"), (10, "hip"), (15, "arm"), (20, "hip")] {
            let parts = Data::table([("lift", Data::from(f64::from(frame)))]).unwrap();
            host.set_key(hero, "bones", frame, Data::table([(joint, parts)]).unwrap()).unwrap();
        }
        let save =
            file::encode(&server.scene().unwrap(), Format::default(), None, &Progress::default()).unwrap();
        desk.put("a.dat", save.pieces.concat());
        desk.run("plot a.dat a.svg", 0);
        let svg = String::from_utf8(desk.get("a.svg")).unwrap();
        let strokes = |class: &str| {
            let document = roxmltree::Document::parse(&svg).unwrap();
            let paths = document.descendants().filter(|node| node.attribute("class") == Some(class));
            Vec::from_iter(paths.map(|path| path.attribute("d").unwrap().matches('M').count()))
        };
        assert_eq!((strokes("curve c2"), strokes("dot c2")), (vec![1, 1], vec![3, 2]), "{blend:?}");
    }
}
