//! Writes a scene in the layout of SMH 2.x, 3.0 or 4.0.
//!
//! Entities go by name and frames in order, so equal scenes give equal bytes. Each key's value has a line to
//! itself, so changing one key changes one line.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bake::{Baked, Baker};
use super::extras::{Extras, PROPS_KEY, Table};
use super::import::read_frames;
use super::losses::{Location, Loss};
use super::modifiers::{MAX_RECORDS, blend_of, is_index_map, is_numeric};
use super::original::{self, ORIGINAL_KEY};
use super::writer::JsonWriter;
use crate::error::{Error, Result, error};
use crate::formats::Rendered;
use crate::heap;
use crate::limits::Limits;
use crate::model::block::{Frame, Key};
use crate::model::scene::{Blend, Entity, Scene};
use crate::model::value::{Builder, Kind, Value};
use crate::name::Name;
use crate::progress::Progress;
use crate::wire::numbered;

numbered! {
    /// A generation of SMH's file layout. Upstream SMH and its forks load all three.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub enum Version {
        /// No `Properties`, and one ease for all of a frame's modifiers.
        V2 = 0,
        /// One frame record for each modifier.
        V3 = 1,
        /// An ease for each modifier.
        #[default]
        V4 = 2,
    }
}

/// Writes a scene as an SMH save. Progress is counted in keys.
pub fn export(scene: &Scene, version: Version, progress: &Progress) -> Result<Rendered> {
    let mut baker = Baker::new(progress);
    let baked = scene.by_name().map(|(_, entity)| baker.bake(entity)).collect::<Result<Vec<_>>>()?;
    progress.begin(baked.iter().map(|baked| baked.entity.key_count()).sum());
    let (builder, root) = (Builder::new(&Limits::for_any_value()), root(scene));
    let mut exporter =
        Exporter { json: JsonWriter::default(), builder, version, progress, written: Vec::new() };
    // SMH's load dialog fails without a map.
    exporter.json.raw(if root.contains_key("Map") { "{" } else { r#"{"Map":"""# });
    exporter.json.members(&root);
    exporter.json.raw(r#","Entities":["#);
    for ((id, source), baked) in scene.by_name().zip(&baked) {
        exporter.json.losses.place = Location { entity: Some(&source.name), ..Location::default() };
        if scene.parent(id).is_some() {
            exporter.json.losses.note(Loss::Parent);
        }
        exporter.entity(source, baked, &root)?;
    }
    exporter.json.raw("\n]}\n");
    Ok(Rendered { pieces: vec![exporter.json.out.into()], warnings: exporter.json.losses.into_warnings() })
}

/// The members of the root. Where entities came from files that disagree, the first by name decides.
fn root(scene: &Scene) -> Table {
    let mut root = Table::new();
    for (_, entity) in scene.by_name() {
        for (key, value) in Extras::from_props(entity.props.as_ref()).root {
            root.entry(key).or_insert(value);
        }
    }
    root
}

struct Exporter<'a> {
    json: JsonWriter<'a>,
    builder: Builder,
    version: Version,
    progress: &'a Progress,
    /// For each of the entity's tracks, the latest value and where its text is.
    written: Vec<Option<(&'a Value, Range<usize>)>>,
}

/// A key in a frame record.
struct Cell<'a> {
    track: usize,
    name: &'a Name,
    key: &'a Key,
}

/// Every key of an entity, track by track.
fn cells(entity: &Entity) -> Vec<Cell<'_>> {
    let mut cells = Vec::with_capacity(entity.key_count() as usize);
    for (track, (name, content)) in entity.tracks().iter().enumerate() {
        cells.extend(content.keys.iter().map(|key| Cell { track, name, key }));
    }
    cells
}

fn no_memory() -> Error {
    error!(Limit, "there is no memory for the SMH file")
}

impl<'a> Exporter<'a> {
    fn entity(&mut self, source: &'a Entity, baked: &'a Baked, root: &Table) -> Result<()> {
        let entity = &baked.entity;
        let mut extras = Extras::from_props(entity.props.as_ref());
        extras.root.clone_from(root);
        match self.version {
            Version::V2 => {
                extras.properties.clear();
                extras.entity.remove("Model");
            }
            Version::V3 => {
                // Every 3.0 record must name a modifier, so none can hold extras alone.
                let has_key =
                    |frame| entity.tracks().iter().any(|(_, track)| track.keys.get(frame).is_some());
                extras.frames.retain(|&frame, _| has_key(frame));
                extras.add_stock_timeline(&mut self.builder)?;
            }
            Version::V4 => {}
        }
        extras.entity.retain(|key, value| key != "Model" || value.view().kind() == Kind::String);
        self.json.separate();
        self.json.raw("\n{");
        self.header(entity, &extras);
        self.note_tracks(source, baked);
        self.json.key("Frames");
        let start = self.json.out.len();
        self.json.raw("[");
        self.frames(entity, &extras)?;
        self.json.raw("\n]");
        let frames = || read_frames(&source.name, &self.json.out[start..]);
        if let Some(original) = original::write(source, frames)? {
            heap::try_reserve(&mut self.json.out, original.len() + 64).map_err(|_| no_memory())?;
            self.json.key(ORIGINAL_KEY);
            self.json.quoted(original.as_bytes());
        }
        self.json.raw("}");
        Ok(())
    }

    fn note_tracks(&mut self, source: &'a Entity, baked: &'a Baked) {
        baked.too_long.iter().for_each(|track| self.note(Loss::TooLongToBake, Some(track), None));
        for track in source.visible_tracks() {
            let (ours, smhs) = (track.stored.blend == Blend::Event, blend_of(track.name) == Blend::Event);
            if (ours || smhs) && track.span().is_none() {
                self.note(Loss::EmptyTrack, Some(track.name), None);
            } else if ours != smhs {
                self.note(Loss::Events, Some(track.name), None);
            }
        }
    }

    fn header(&mut self, entity: &Entity, extras: &Extras) {
        if !extras.entity.contains_key("Model") {
            self.json.key("Model");
            self.json.string(extras.short_model(entity));
        }
        self.json.members(&extras.entity);
        if self.version != Version::V2 {
            self.json.raw(r#","Properties":{"Name":"#);
            self.json.string(entity.name.as_bytes());
            self.json.members(&extras.properties);
            self.json.raw("}");
        }
        let read_back = extras.clone().into_props(entity, &mut self.builder);
        self.builder.clear();
        if read_back.as_ref() != Ok(&entity.props) {
            self.json.key(PROPS_KEY);
            match &entity.props {
                Some(props) => self.json.value(props.view()),
                None => self.json.raw("null"),
            }
        }
    }

    fn frames(&mut self, entity: &'a Entity, extras: &Extras) -> Result<()> {
        let mut cells = cells(entity);
        cells.sort_by_key(|cell| cell.key.frame);
        self.written = vec![None; entity.tracks().len()];
        let mut unknown = extras.frames.iter().peekable();
        let mut records = 0;
        let version = self.version;
        for record in cells.chunk_by(|a, b| version != Version::V3 && a.key.frame == b.key.frame) {
            let frame = record[0].key.frame;
            while let Some((&earlier, members)) = unknown.next_if(|&(&other, _)| other < frame) {
                self.record(earlier, &[], Some(members))?;
            }
            self.record(frame, record, unknown.next_if(|&(&other, _)| other == frame).map(|entry| entry.1))?;
            records += 1;
        }
        unknown.try_for_each(|(&frame, members)| self.record(frame, &[], Some(members)))?;
        if records > MAX_RECORDS {
            self.note(Loss::TooManyFrames, None, None);
        }
        Ok(())
    }

    fn record(&mut self, frame: Frame, cells: &[Cell<'a>], unknown: Option<&Table>) -> Result<()> {
        self.make_room(cells)?;
        self.json.separate();
        self.json.raw("\n{\"Position\":");
        self.json.number(frame.into());
        if let (Version::V3, [cell]) = (self.version, cells) {
            self.json.key("Modifier");
            self.json.quoted(cell.name.as_bytes());
        }
        self.ease("EaseIn", cells, |key| key.ease_in);
        self.ease("EaseOut", cells, |key| key.ease_out);
        self.move_to(None, Some(frame));
        if frame < 0 {
            self.json.losses.note(Loss::NegativeFrame);
        }
        unknown.into_iter().for_each(|members| self.json.members(members));
        self.json.raw(r#","EntityData":{"#);
        cells.iter().for_each(|cell| self.cell(cell));
        self.json.raw("}}");
        self.progress.advance(cells.len() as u64)
    }

    /// Text is several times the size of the keys, so on 32-bit a scene can fit where its file does not.
    fn make_room(&mut self, cells: &[Cell<'_>]) -> Result<()> {
        let estimate =
            cells.iter().map(|cell| 1024 + 8 * cell.key.value.size()).fold(0, usize::saturating_add);
        heap::try_reserve(&mut self.json.out, estimate).map_err(|_| no_memory())
    }

    fn ease(&mut self, label: &str, cells: &[Cell<'a>], amount: fn(&Key) -> f64) {
        self.json.key(label);
        if self.version == Version::V4 {
            self.json.raw("{");
            for cell in cells {
                self.json.key(cell.name);
                self.json.number(amount(cell.key));
            }
            return self.json.raw("}");
        }
        // An ease that someone set matters more than one that was left at 0.
        let shared = cells.iter().map(|cell| amount(cell.key)).find(|&ease| ease != 0.0).unwrap_or(0.0);
        self.json.number(shared);
        for cell in cells.iter().filter(|cell| amount(cell.key) != shared) {
            self.note(Loss::SharedEase, Some(cell.name), Some(cell.key.frame));
        }
    }

    fn cell(&mut self, &Cell { track, name, key }: &Cell<'a>) {
        self.move_to(Some(name), Some(key.frame));
        self.json.separate();
        self.json.raw("\n");
        self.json.quoted(name.as_bytes());
        self.json.raw(":");
        let (start, view) = (self.json.out.len(), key.value.view());
        self.json.is_numeric = is_numeric(name);
        match &self.written[track] {
            Some((value, text)) if **value == key.value => self.json.out.extend_from_within(text.clone()),
            _ if is_index_map(name) && view.kind() == Kind::Table => self.json.object(view),
            _ => self.json.value(view),
        }
        self.json.is_numeric = false;
        self.written[track] = Some((&key.value, start..self.json.out.len()));
    }

    fn move_to(&mut self, track: Option<&'a Name>, frame: Option<Frame>) {
        self.json.losses.place = Location { track, frame, ..self.json.losses.place };
    }

    fn note(&mut self, loss: Loss, track: Option<&'a Name>, frame: Option<Frame>) {
        self.move_to(track, frame);
        self.json.losses.note(loss);
    }
}
