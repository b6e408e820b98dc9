//! The peers. Each has a map for each track, from the frame to the key's packed floats, and makes each edit one
//! transaction. All ten editors write to one replica, with no undo manager and no observer, which is the
//! cheapest case for a CRDT.

use automerge::transaction::Transactable;
use automerge::{AutoCommit, ObjId, ObjType, ROOT, ReadDoc};
use loro::{ExportMode, LoroDoc, LoroMap, LoroValue, ValueOrContainer};
use yrs::{Any, Map, MapRef, Out, ReadTxn, StateVector, Transact};

use crate::work::{EDITORS, Pose, TRACKS};
use crate::{Frame, System};

type Tracks<T> = [[T; TRACKS]; EDITORS];

fn tracks<T>(mut make: impl FnMut(&str) -> T) -> Tracks<T> {
    std::array::from_fn(|editor| std::array::from_fn(|track| make(&format!("{editor}.{track}"))))
}

pub struct Yrs(yrs::Doc, Tracks<MapRef>);

impl System for Yrs {
    fn new() -> Self {
        let doc = yrs::Doc::new();
        let maps = tracks(|name| doc.get_or_insert_map(name));
        Self(doc, maps)
    }

    fn set(&mut self, editor: usize, frame: Frame, pose: &Pose) {
        let (mut transaction, key) = (self.0.transact_mut(), std::sync::Arc::<str>::from(frame.to_string()));
        for (map, bytes) in self.1[editor].iter().zip(pose.tracks()) {
            map.insert(&mut transaction, key.clone(), Any::Buffer(bytes.into()));
        }
    }

    fn shift(&mut self, editor: usize, from: Frame, to: Frame) {
        let (mut transaction, from) = (self.0.transact_mut(), from.to_string());
        let to = std::sync::Arc::<str>::from(to.to_string());
        for map in &self.1[editor] {
            let Some(Out::Any(value)) = map.remove(&mut transaction, &from) else { panic!("no key") };
            map.insert(&mut transaction, to.clone(), value);
        }
    }

    fn get(&mut self, editor: usize, track: usize, frame: Frame) -> Vec<u8> {
        match self.1[editor][track].get(&self.0.transact(), &frame.to_string()) {
            Some(Out::Any(Any::Buffer(bytes))) => bytes.to_vec(),
            _ => Vec::new(),
        }
    }

    fn save(&mut self) -> usize {
        let (transaction, nothing) = (self.0.transact(), StateVector::default());
        let first = transaction.encode_state_as_update_v1(&nothing).len();
        first.min(transaction.encode_state_as_update_v2(&nothing).len())
    }
}

pub struct Loro(LoroDoc, Tracks<LoroMap>);

impl System for Loro {
    fn new() -> Self {
        let doc = LoroDoc::new();
        let maps = tracks(|name| doc.get_map(name));
        Self(doc, maps)
    }

    fn set(&mut self, editor: usize, frame: Frame, pose: &Pose) {
        let key = frame.to_string();
        for (map, bytes) in self.1[editor].iter().zip(pose.tracks()) {
            map.insert(&key, LoroValue::from(bytes.to_vec())).expect("the map is attached");
        }
        self.0.commit();
    }

    fn shift(&mut self, editor: usize, from: Frame, to: Frame) {
        let (from, to) = (from.to_string(), to.to_string());
        for map in &self.1[editor] {
            let Some(ValueOrContainer::Value(value)) = map.get(&from) else { panic!("no key") };
            map.delete(&from).and_then(|()| map.insert(&to, value)).expect("the map is attached");
        }
        self.0.commit();
    }

    fn get(&mut self, editor: usize, track: usize, frame: Frame) -> Vec<u8> {
        match self.1[editor][track].get(&frame.to_string()) {
            Some(ValueOrContainer::Value(LoroValue::Binary(bytes))) => bytes.to_vec(),
            _ => Vec::new(),
        }
    }

    /// A shallow snapshot leaves out the history, as Keystage's save does.
    fn save(&mut self) -> usize {
        let frontiers = self.0.oplog_frontiers();
        let sizes = [ExportMode::Snapshot, ExportMode::shallow_snapshot(&frontiers)]
            .map(|mode| self.0.export(mode).expect("the document is whole").len());
        self.0.compact_change_store();
        self.0.free_history_cache();
        self.0.free_diff_calculator();
        sizes[0].min(sizes[1])
    }
}

pub struct Automerge(AutoCommit, Tracks<ObjId>);

impl System for Automerge {
    fn new() -> Self {
        let mut doc = AutoCommit::new();
        let maps = tracks(|name| doc.put_object(ROOT, name, ObjType::Map).expect("the root is a map"));
        Self(doc, maps)
    }

    fn set(&mut self, editor: usize, frame: Frame, pose: &Pose) {
        for (map, bytes) in self.1[editor].iter().zip(pose.tracks()) {
            self.0.put(map, frame.to_string(), bytes.to_vec()).expect("the map exists");
        }
        self.0.commit();
    }

    fn shift(&mut self, editor: usize, from: Frame, to: Frame) {
        for track in 0..TRACKS {
            let bytes = self.get(editor, track, from);
            let Self(doc, maps) = self;
            doc.delete(&maps[editor][track], from.to_string()).expect("the map exists");
            doc.put(&maps[editor][track], to.to_string(), bytes).expect("the map exists");
        }
        self.0.commit();
    }

    fn get(&mut self, editor: usize, track: usize, frame: Frame) -> Vec<u8> {
        let found = self.0.get(&self.1[editor][track], frame.to_string()).expect("the map exists");
        found.and_then(|(value, _)| value.into_bytes().ok()).unwrap_or_default()
    }

    fn save(&mut self) -> usize {
        self.0.save().len()
    }
}
