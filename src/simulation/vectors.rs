//! Pins the bytes of each message, which `docs/wire-sync.md` specifies.

use std::fmt::Write;

use super::helpers::*;
use super::joint_model;
use crate::anim::Tolerance;
use crate::document::access::{Actor, Claim, Record, Revision, World};
use crate::document::{Attribution, Attributions, Smoothing};
use crate::error::error;
use crate::formats::native::Info;
use crate::formats::{Format, MotionOptions};
use crate::model::scene::Entity;
use crate::model::scene::JointId;
use crate::model::value::testing::table;
use crate::model::value::testing::vector;
use crate::model::value::{Rotation, Transform};
use crate::net::sync::{BlockLists, Forgotten, Inventory, Slot, Subject, Update};
use crate::session::protocol::{Down, Request, Up, Welcome};
use crate::store::{Listed, Saved};
use crate::wire;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/sync-v1.txt");
const HERO: EntityId = EntityId(300);

type Labelled<T> = Vec<(&'static str, T)>;

fn commands() -> Labelled<Command> {
    let transform =
        Transform { turn: Some(Rotation::Angle([0.0, 90.0, 0.0])), add: 1.0, ..Transform::default() };
    let tolerance = Tolerance { error: 0.5, degrees: None, reach: Some(2.0) };
    let joints = Some(vec![JointId::Index(-1), JointId::Name(name("hip"))]);
    let pose = table([("hip", table([("scale", vector([2.0; 3]))]))]);
    let ops = [
        Op::Spawn(Spawn {
            name: Some(name("hero")),
            props: None,
            parent: Some(EntityId(7)),
            state: Some(number(0.5)),
        }),
        Op::Despawn,
        Op::Rename(name("cart")),
        Op::SetProps(None),
        Op::SetParent(None),
        put("x", -3, number(1.0)),
        Op::SetTrack(name("x"), Blend::Cubic.into()),
    ];
    let key_ops = [
        KeyOp::SetEase(Ease { ease_in: Some(0.5), ease_out: None }),
        KeyOp::Move(Destination::By(2)),
        KeyOp::Copy(Destination::To(vec![4, 5])),
        KeyOp::Delete,
        KeyOp::Stretch { scale: 2.0, origin: None },
        KeyOp::Smooth { method: Smoothing::Average, passes: 3 },
        KeyOp::Offset(transform),
    ];
    let steps =
        ops.into_iter().chain(key_ops.map(|op| on_keys(0, 9, op))).map(|op| Step { entity: HERO, op });
    let contents = Contents {
        entities: Some(vec![HERO]),
        format: Format::Smh(Default::default()),
        ..Contents::default()
    };
    let motion = MotionOptions { frame_rate: Some(24.0), animation: None, scale: Some(0.5) };
    let bvh = Contents { format: Format::Bvh, motion: motion.clone(), ..Contents::default() };
    let with_motion = LoadOptions { motion, ..LoadOptions::default() };
    vec![
        ("edit", Command::Edit(steps.collect())),
        ("undo", Command::Undo),
        ("redo", Command::Redo),
        ("grant", share(HERO, "bo")),
        ("revoke", Command::Claim(HERO, ClaimOp::Revoke(id("bo")))),
        ("transfer", transfer(HERO, "bo")),
        ("request", Command::Claim(HERO, ClaimOp::Request)),
        ("release", release(HERO)),
        ("defaults", Command::SetDefaults(Defaults { successor: Some(id("bo")), ..Defaults::NONE })),
        ("select", Command::Select(vec![HERO])),
        ("subscribe", Command::Subscribe(HERO, false)),
        ("playback", Command::SetPlayback(number(1.0), 2.5)),
        ("save", save("take")),
        ("export", file(FileOp::Export(contents))),
        ("export_motion", file(FileOp::Export(bvh))),
        ("load", load("take")),
        ("load_motion", file(FileOp::Load(save_name("take.bvh"), with_motion))),
        (
            "import",
            file(FileOp::Import(
                Default::default(),
                LoadOptions { onto: Some(Onto::One(HERO)), ..Default::default() },
            )),
        ),
        ("list", file(FileOp::List(None))),
        ("info", file(FileOp::Info(save_name("take")))),
        ("delete", file(FileOp::Delete(save_name("take")))),
        (
            "share",
            file(FileOp::Share(
                save_name("take"),
                id("bo"),
                crate::store::Share { read: true, write: false },
            )),
        ),
        (
            "trusting_load",
            file(FileOp::Load(save_name("take"), LoadOptions { trust: true, ..Default::default() })),
        ),
        ("purge", file(FileOp::Purge(save_name("take")))),
        (
            "versions",
            file(FileOp::Versions(VersionFilter {
                save: Some(save_name("take")),
                entity: Some(name("hero")),
                before: Some(9),
                limit: Some(2),
            })),
        ),
        (
            "load_version",
            file(FileOp::LoadVersion(
                7,
                LoadOptions { trust: true, frames: Some((-1, 300)), ..Default::default() },
            )),
        ),
        ("mark_version", file(FileOp::MarkVersion(name("good")))),
        ("reverse", Command::Edit(vec![Step { entity: HERO, op: on_keys(0, 9, KeyOp::Reverse) }])),
        ("reduce", Command::Edit(vec![Step { entity: HERO, op: on_keys(0, 9, KeyOp::Reduce(tolerance)) }])),
        ("set_rig", edit(HERO, Op::SetRig(Some(joint_model::rig())))),
        ("set_joints", edit(HERO, Op::SetJoints { frame: 3, pose, ease: Ease::default() })),
        (
            "loop",
            edit(HERO, Op::SetTrack(name("x"), TrackChange { looped: Some(true), ..Default::default() })),
        ),
        (
            "select_joints",
            edit(
                HERO,
                Op::Keys(Selection { joints: joints.clone(), ..Default::default() }, KeyOp::Delete.into()),
            ),
        ),
        ("grant_joints", grant(HERO, "bo", Grant { joints, ..Grant::of(Rights::ANIMATE) })),
        ("despawn_subtree", edit(HERO, Op::DespawnSubtree)),
        ("request_authority", Command::RequestAuthority(HERO)),
        ("release_authority", Command::ReleaseAuthority(HERO, Some((2, number(1.0))))),
        ("whole_view", file(FileOp::WholeView)),
    ]
}

fn answers(world: &World) -> [(&'static str, Result<Answer>); 11] {
    let saved = || Saved { path: "take.dat".into(), bytes: 99 };
    let listed = Listed {
        name: "take".into(),
        path: "take.dat".into(),
        is_folder: false,
        bytes: 99,
        modified: 1.0,
        owner: None,
        private: None,
    };
    [
        ("saved", Ok(Answer::Saved(saved(), Warnings(vec!["mind".into()])))),
        ("exported", Ok(Answer::Exported("KS".into(), Warnings::default()))),
        ("loaded", Ok(Answer::Loaded(vec![(name("hero"), HERO)], Warnings::default()))),
        ("listing", Ok(Answer::Listing(vec![listed.clone()]))),
        ("partial_listing", Ok(Answer::PartialListing(vec![listed], Warnings(vec!["mind".into()])))),
        ("info", Ok(Answer::Info { file: saved(), owner: Some(id("ada")), info: Info::of(world.scene()) })),
        ("deleted", Ok(Answer::Deleted(saved()))),
        ("shared", Ok(Answer::Shared(saved()))),
        (
            "versions",
            Ok(Answer::Versions(vec![ListedVersion {
                number: 7,
                time: 1.5,
                what: crate::store::history::VersionKind::Save,
                save: Some(save_name("take")),
                player: Some(id("ada")),
                label: None,
                entities: 1,
                keys: 300,
            }])),
        ),
        ("marked", Ok(Answer::Marked(7, Warnings::default()))),
        ("refused", Err(error!(Quota, "no"))),
    ]
}

fn messages() -> (Labelled<Up>, Labelled<Down>) {
    let mut entity = Entity::new(name("hero"));
    let key = crate::model::block::Key {
        frame: 1,
        ease_in: 0.0,
        ease_out: 0.5,
        author: id("ada"),
        value: number(1.0),
    };
    entity.write(crate::model::scene::Write::Key(name("x"), key));
    let record = Record { entity: entity.into(), claim: Claim::new(&id("ada"), &Defaults::NONE).into() };
    let revision = Revision::of_keys(HERO, None, &record, u64::MAX).unwrap();
    let mut world = World::new(1);
    world.put(HERO, Some(record));

    let mut ups = vec![
        ("hello", Up::Hello(12_345)),
        ("inventory", Up::Inventory { round: 1, inventory: Inventory::of(&world) }),
        ("blocks", Up::Blocks { round: 1, lists: BlockLists::of(&world, vec![HERO]) }),
        ("got", Up::Got(2)),
        ("forget", Up::Forget(Forgotten(vec![(HERO.into(), 40)]))),
        ("joined", Up::Joined),
    ];
    let request = |command| {
        Up::Request(Request {
            id: RequestId(9),
            first_unanswered: RequestId(8),
            epochs: vec![(HERO, 1)],
            command,
        })
    };
    ups.extend(commands().into_iter().map(|(label, command)| (label, request(command))));

    let by = Attributions {
        keys: Some(Attribution::by(&id("ada"), Cause::Move)),
        entity: Some(Attribution::of(Cause::Left)),
    };
    let actor = Actor { id: id("ada"), name: name("Ada"), role: Role::Admin, visibility: None };
    let profile = Profile {
        actor,
        linked: true,
        lite: false,
        has_interest: true,
        selection: [HERO].into(),
        presence: Subject::presence(4),
    };
    let lease = vec![1..10, 20..30];
    let welcome = Welcome {
        scene: 77,
        recoverable: false,
        profile: profile.clone(),
        lease,
        max_pending: 16,
        max_edit: 99,
        time: 2.5,
        clock_origin: 100.0,
        playback: None,
    };
    let slot = Slot {
        state: Some(vector([2.0; 3])),
        time: 8192,
        teleports: 1,
        rests: 3,
        epoch: 2,
        ..Slot::default()
    };
    let mut downs = vec![
        ("welcome", Down::Welcome(Box::new(welcome))),
        ("lease", Down::Lease(30..40)),
        ("round", Down::Round(1)),
        ("probe", Down::Probe { round: 1, entities: vec![HERO] }),
        ("update", Down::Update(Update { entity: HERO, revision, by: by.clone() })),
        ("gone", Down::Gone(HERO, by)),
        ("shipping", Down::Shipping(2)),
        ("progress", Down::Progress { done: 1, total: 2 }),
        ("synced", Down::Synced),
        ("check", Down::Check(5)),
        ("resync", Down::Resync),
        ("settled", Down::Settled(RequestId(9), Err(error!(Denied, "no")))),
        ("player", Down::Player(id("ada"), Some(profile))),
        ("asked", Down::Asked(HERO, id("bo"))),
        ("live", Down::Live(HERO.into(), Box::new(slot))),
        ("forget", Down::Forget(Forgotten(vec![(HERO.into(), 40)]))),
        ("autosave", Down::Autosave),
        ("playback", Down::Playback(Box::new(Playback::new(number(1.0), id("bo"), 2.5, None)))),
    ];
    downs.extend(answers(&world).map(|(label, answer)| (label, Down::Answer(RequestId(9), answer))));
    (ups, downs)
}

#[test]
fn each_message_has_the_bytes_of_its_vector() {
    let mut text = String::from(
        "# The session's messages before packing, in hexadecimal. docs/wire-sync.md specifies them.\n",
    );
    let mut add = |direction: &str, label: &str, bytes: Vec<u8>, again: Vec<u8>| {
        assert_eq!(bytes, again, "{label} does not read back");
        write!(text, "{direction} {label} ").unwrap();
        bytes.iter().for_each(|byte| write!(text, "{byte:02x}").unwrap());
        text.push('\n');
    };
    let (ups, downs) = messages();
    for (label, bytes) in ups.iter().map(|(label, up)| (label, wire::encode(up))) {
        add("up", label, bytes.clone(), wire::encode(&wire::decode::<Up>(&bytes).unwrap()));
    }
    for (label, bytes) in downs.iter().map(|(label, down)| (label, wire::encode(down))) {
        add("down", label, bytes.clone(), wire::encode(&wire::decode::<Down>(&bytes).unwrap()));
    }
    if std::env::var_os("KEYSTAGE_WRITE_GOLDEN").is_some() {
        std::fs::write(FILE, &text).unwrap();
    }
    let pinned = std::fs::read_to_string(FILE).unwrap_or_default();
    assert!(
        pinned.lines().eq(text.lines()),
        "the wire has changed, and so must the session's version. It is now:\n{text}"
    );
}
