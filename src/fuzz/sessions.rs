//! The wire and the journal, each read by a whole session.

use std::sync::Arc;

use serde::Serialize;

use super::files::exercise;
use super::harness::{COMMAND, Harness, LEND, PACKET, RAW, RESET, SEND, STATE, STREAM, TAMPER, TICK};
use super::{join, limits, split};
use crate::Reader;
use crate::document::access::{Defaults, Grant, Rights};
use crate::document::{ClaimOp, Destination, Ease, KeyOp, LoadOptions, Op, Selection, Spawn, Step};
use crate::error::Result;
use crate::model::scene::Blend;
use crate::model::value::Builder;
use crate::name::{EntityId, Name, PlayerId};
use crate::net::link::Role;
use crate::progress::Progress;
use crate::session::{Command, Contents, FileOp, SaveOptions};
use crate::store::journal::{self, RecordReader, Run, Tip};
use crate::store::{SaveName, SimDisk};
use crate::wire;

const GOLDEN: &[u8] = include_bytes!("../../tests/golden/journal-v1.open");

/// For the wire: the session is a client.
const CLIENT: u8 = 1;
/// For the journal: the pieces are records, and get their checksums here.
const RECORDS: u8 = 1;
/// For the journal: a server recovers it, and a client joins and edits.
const SERVE: u8 = 2;

/// Each piece is an action of a [`Harness`].
pub fn wire(input: &[u8]) -> bool {
    let (flags, actions) = split(input);
    let mut harness =
        Harness::new(if flags & CLIENT == 0 { Role::Server } else { Role::Client }, Arc::default(), false);
    let mut has_joined = false;
    for action in actions {
        harness.act(action);
        harness.heard.clear();
        has_joined |= Reader(harness.core.view()).players().any(|player| player.linked);
    }
    harness.finish();
    has_joined
}

pub fn journal(input: &[u8]) -> bool {
    let (flags, pieces) = split(input);
    let disk = Arc::new(SimDisk::default());
    let file = if flags & RECORDS == 0 { pieces[0].to_vec() } else { assemble(&pieces) };
    let run = Run { number: 1, closed: false };
    disk.put(&run.path(), file);
    let Ok(recovered) = journal::replay(&*disk, run, &limits(), &Progress::default()) else { return false };
    if flags & SERVE == 0 {
        exercise(recovered.world.scene(), flags);
        return true;
    }
    let mut pair = Pair::new(Harness::new(Role::Server, disk, true));
    _ = pair.harnesses[0].core.server().expect("it is one").recover();
    pair.pass(8);
    let entities = pair.harnesses[0].entities();
    let entity =
        entities.get(usize::from(flags >> 4) % entities.len().max(1)).copied().unwrap_or(EntityId(1));
    for action in topics(entity).concat() {
        pair.act(usize::from(flags >> 2 & 1), action);
    }
    pair.pass(3);
    // Long enough for the absent owners' entities to pass on.
    pair.act(0, vec![TICK, 14]);
    pair.harnesses.into_iter().for_each(Harness::finish);
    true
}

fn assemble(records: &[&[u8]]) -> Vec<u8> {
    let mut file = Vec::new();
    let start = Tip::start(&mut file);
    records
        .iter()
        .try_fold(start, |tip, record| tip.push(record.to_vec(), &mut file))
        .expect("they are short");
    file.concat()
}

pub fn journal_seeds() -> Vec<Vec<u8>> {
    let mut reader = RecordReader::open(GOLDEN).expect("the golden file opens");
    let records: Vec<_> = std::iter::from_fn(|| reader.take().ok()).collect();
    let starts = (1..=records.len()).map(|count| join(RECORDS, &records[..count]));
    // The last record is long, and would slow each run.
    let served = [0, 4].map(|by_client| join(RECORDS | SERVE | by_client, &records[..2]));
    starts.chain(served).chain([join(0, &[GOLDEN])]).collect()
}

/// What each side heard of a talk on each topic, led by each side.
pub fn wire_seeds() -> Vec<Vec<u8>> {
    let talk = |(leader, topic): (usize, usize)| {
        let mut pair = Pair::new(Harness::new(Role::Server, Arc::default(), false));
        pair.act(0, import());
        pair.pass(10);
        pair.act(leader, edit(EntityId(0), Op::Spawn(Spawn::default())));
        pair.pass(3);
        let entity = *pair.harnesses[leader].entities().last().expect("the spawn has landed");
        pair.act(0, action(LEND, &entity));
        for action in topics(entity).swap_remove(topic) {
            let ticks = if action == [RESET] { 12 } else { 2 };
            pair.act(leader, action);
            pair.pass(ticks);
        }
        pair.pass(2);
        [join(0, &pair.logs[0]), join(CLIENT, &pair.logs[1])]
    };
    (0..topics(EntityId(1)).len()).flat_map(|topic| [(0, topic), (1, topic)]).flat_map(talk).collect()
}

/// A server and a client whose fake peers repeat what the other's has heard.
struct Pair {
    harnesses: [Harness; 2],
    logs: [Vec<Vec<u8>>; 2],
}

impl Pair {
    fn new(server: Harness) -> Self {
        let mut pair = Self {
            harnesses: [server, Harness::new(Role::Client, Arc::default(), false)],
            logs: Default::default(),
        };
        for side in [0, 0, 0, 0, 1, 1, 1] {
            pair.act(side, vec![TICK]);
        }
        pair
    }

    fn act(&mut self, side: usize, action: Vec<u8>) {
        self.harnesses[side].act(&action);
        self.logs[side].push(action);
    }

    fn pass(&mut self, ticks: usize) {
        for side in [0, 1].repeat(ticks) {
            let heard = std::mem::take(&mut self.harnesses[1 - side].heard);
            heard.into_iter().chain([vec![TICK]]).for_each(|action| self.act(side, action));
        }
    }
}

fn action(kind: u8, body: &impl Serialize) -> Vec<u8> {
    [vec![kind], wire::encode(body)].concat()
}

fn edit(entity: EntityId, op: Op) -> Vec<u8> {
    action(COMMAND, &Command::Edit(vec![Step { entity, op }]))
}

fn file(op: FileOp) -> Vec<u8> {
    action(COMMAND, &Command::File(Box::new(op)))
}

fn import() -> Vec<u8> {
    file(FileOp::Import(Default::default(), LoadOptions::default()))
}

/// Runs of actions that between them use each kind of message.
fn topics(entity: EntityId) -> Vec<Vec<Vec<u8>>> {
    let make = || -> Result<_> {
        let (track, other, save) = (Name::new("x")?, PlayerId::new("ada")?, SaveName::parse("take")?);
        let mut builder = Builder::new(&limits());
        let [here, there] = [1.0, 2.5].map(|x| builder.vector([x, 0.0, 9.0]).and_then(|()| builder.finish()));
        let (here, there) = (here?, there?);
        let mut pose = |t: f32| {
            builder.begin_table()?;
            builder.field("Pos".into()).and_then(|()| builder.vector([t, t * t, 9.0]))?;
            builder.field("Ang".into()).and_then(|()| builder.angle([t, 30.0 * t, 0.0]))?;
            builder
                .field("Rot".into())
                .and_then(|()| builder.quat([0.0, 0.0, (0.1 * t).sin(), (0.1 * t).cos()]))?;
            builder.field("n".into()).and_then(|()| builder.number(t.into()))?;
            builder.end_table().and_then(|()| builder.finish())
        };
        let poses = (0..10_u8).map(|t| pose(t.into())).collect::<Result<Vec<_>>>()?;
        let long = builder.string(&[7; 700]).and_then(|()| builder.finish())?;
        let key = |frame| {
            edit(
                entity,
                Op::SetKeys { frame, values: vec![(track.clone(), here.clone())], ease: Ease::default() },
            )
        };
        let keys = |op| edit(entity, Op::Keys(Selection::default(), Box::new(op)));
        let command = |command| action(COMMAND, &command);
        let claim = |op| command(Command::Claim(entity, op));
        let state = |entity, value| action(STATE, &(entity, value));
        Ok(vec![
            vec![
                key(1),
                key(5),
                keys(KeyOp::Move(Destination::By(2))),
                command(Command::Undo),
                command(Command::Redo),
            ],
            vec![
                edit(entity, Op::SetTrack(track.clone(), Blend::Cubic.into())),
                edit(entity, Op::SetProps(Some(here.clone()))),
                edit(entity, Op::SetParent(Some(EntityId(1)))),
                edit(entity, Op::Rename(track.clone())),
            ],
            vec![
                command(Command::Select(vec![entity])),
                command(Command::Subscribe(entity, true)),
                command(Command::SetPlayback(here.clone(), 0.5)),
                state(entity, &here),
                state(entity, &there),
                state(EntityId(0), &here),
            ],
            // Enough for each count of baselines, and then a state that has to be split.
            poses.iter().chain([&long]).map(|pose| state(entity, pose)).collect(),
            vec![
                file(FileOp::Save(save.clone(), SaveOptions::default())),
                file(FileOp::List(None)),
                file(FileOp::Info(save.clone())),
                file(FileOp::Load(save.clone(), LoadOptions::default())),
                file(FileOp::Delete(save)),
            ],
            vec![import(), file(FileOp::Export(Contents::default()))],
            vec![
                claim(ClaimOp::Grant(other.clone(), Grant::of(Rights::ANIMATE))),
                command(Command::SetDefaults(Defaults::default())),
                claim(ClaimOp::Release),
                claim(ClaimOp::Request),
                claim(ClaimOp::Transfer(other)),
                edit(entity, Op::Despawn),
            ],
            vec![
                vec![SEND, 1, 2, 3],
                vec![STREAM, 3, 1, 2, 3],
                vec![TAMPER, 17, 1],
                vec![STREAM, 15, 4, 5, 6],
            ],
            vec![key(2), vec![PACKET, 0x85, 1], vec![RAW, b'a', b'b', b'c', b'd', b'e', b'f'], vec![RESET]],
        ])
    };
    make().expect("the names and values are sound")
}
