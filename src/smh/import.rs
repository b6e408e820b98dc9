//! Reads a save of any generation, in one pass. Each record is taken as it comes, so generations can mix.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::extras::{Extras, PROPS_KEY, Table};
use super::json::Json;
use super::modifiers::{blend_of, is_numeric};
use super::sniff;
use crate::block::{Frame, Key, Keys};
use crate::error::{Code, Error, Result, ensure, error};
use crate::limits::{Allowance, Limits};
use crate::name::{EntityId, Name, PlayerId};
use crate::progress::Progress;
use crate::scene::{Entity, Scene, Track};
use crate::value::{Builder, Value};

/// Renamings past this many are only counted.
const MAX_WARNINGS: usize = 16;

pub struct ImportOptions {
    /// The author of every key. A file names none.
    pub author: PlayerId,
    pub limits: Limits,
    pub memory: Allowance,
    /// The entities to keep, by the names that they have when the whole file is read.
    pub only: Option<Vec<Name>>,
}

pub struct Imported {
    /// The ids run from 1, in the order of the file.
    pub scene: Scene,
    pub warnings: Vec<String>,
}

/// Reads an SMH save. Progress is counted in bytes.
pub fn import(bytes: &[u8], options: &ImportOptions, progress: &Progress) -> Result<Imported> {
    let mut memory = options.memory;
    let text = sniff::narrow(bytes, &mut memory)?;
    if let Some(what) = sniff::foreign(&text) {
        return Err(sniff::not_an_animation(what));
    }
    progress.begin(text.len() as u64);
    let mut importer = Importer {
        json: Json::new(&text, options.limits.max_value),
        builder: Builder::new(&options.limits),
        options,
        wanted_stems: options.only.as_ref().map(|names| names.iter().map(stem).collect()),
        memory,
        progress,
        reported: 0,
        warnings: Vec::new(),
        warning_count: 0,
    };
    let (records, root) = importer.file()?;
    let scene = importer.scene(records, &root)?;
    importer.report()?;
    Ok(Imported { scene, warnings: importer.into_warnings() })
}

struct Importer<'a> {
    json: Json<'a>,
    builder: Builder,
    options: &'a ImportOptions,
    /// A record whose name has none of these stems cannot be one of `only`, whatever counter it gains.
    wanted_stems: Option<HashSet<&'a str>>,
    memory: Allowance,
    progress: &'a Progress,
    /// How much of the text `progress` knows of.
    reported: usize,
    warnings: Vec<String>,
    warning_count: usize,
}

/// An entity record. Its props wait for the end of the file, where `Map` may be.
struct Record {
    index: i64,
    entity: Entity,
    extras: Extras,
    /// What is under [`PROPS_KEY`], which may be `null`.
    props: Option<Option<Value>>,
}

/// The tracks of the entity that is being read.
#[derive(Default)]
struct Drafts<'a> {
    tracks: Vec<Draft<'a>>,
    by_name: HashMap<Name, usize>,
}

struct Draft<'a> {
    name: Name,
    /// Each key with the index of its record, since of two at one frame the later wins.
    keys: Vec<(i64, Key)>,
    /// The latest value, and its text.
    latest: Option<(Value, &'a [u8])>,
}

/// A frame record's `EaseIn` or `EaseOut`.
enum Ease<'a> {
    Shared(f64),
    Each(HashMap<Cow<'a, str>, f64>),
}

impl Ease<'_> {
    fn of(&self, modifier: &str) -> f64 {
        match self {
            Self::Shared(ease) => *ease,
            Self::Each(eases) => eases.get(modifier).copied().unwrap_or(0.0),
        }
    }
}

impl<'a> Importer<'a> {
    fn file(&mut self) -> Result<(Vec<Record>, Table)> {
        match self.json.peek()? {
            Some(b'{') => {}
            Some(b'[') => return Err(sniff::not_an_animation("a JSON list, where a save is an object")),
            _ => return Err(self.json.expected("the '{' that starts an SMH save")),
        }
        let (mut records, mut root) = (None, Table::new());
        let mut members = self.json.open("an object")?;
        while let Some(key) = self.json.key(&mut members, "an object")? {
            match &*key {
                "Entities" => records = Some(self.entities()?),
                _ => self.extra(key, &mut root)?,
            }
        }
        let other_kind = || sniff::not_an_animation(sniff::by_keys(|key| root.contains_key(key)));
        let records = records.ok_or_else(other_kind)?;
        self.json.end()?;
        Ok((records, root))
    }

    fn entities(&mut self) -> Result<Vec<Record>> {
        let (what, max_entities) = ("a list of entities", self.options.limits.max_entities);
        let mut records = Vec::new();
        let mut members = self.json.open(what)?;
        while let Some(index) = self.json.item(&mut members, what)? {
            let memory = self.memory;
            let record = self.entity(index)?;
            if self.wanted_stems.as_ref().is_some_and(|stems| !stems.contains(stem(&record.entity.name))) {
                self.memory = memory;
                continue;
            }
            // The keys were paid for as they came.
            let keys = record.entity.tracks().iter().map(|(_, track)| track.keys.summary().weight);
            self.memory.spend(record.entity.weight() - keys.sum::<u64>())?;
            let fits = self.wanted_stems.is_some() || records.len() < max_entities;
            ensure!(fits, Limit, "the file has more entities than max_entities ({max_entities})");
            records.push(record);
        }
        records.sort_by_key(|record| record.index);
        Ok(records)
    }

    fn entity(&mut self, index: i64) -> Result<Record> {
        let (what, mark) = ("an entity record", self.json.mark()?);
        let (mut extras, mut drafts) = (Extras::default(), None);
        let (mut name, mut model, mut props) = (None, None, None);
        let mut members = self.json.open(what)?;
        while let Some(key) = self.json.key(&mut members, what)? {
            match &*key {
                PROPS_KEY => props = Some(self.optional_value()?),
                _ if self.json.eat(b"null")? => {}
                "Frames" => self.frames(drafts.get_or_insert_default(), &mut extras)?,
                "Model" => model = Some(self.json.text("a model's name")?),
                "Properties" => name = self.properties(&mut extras.properties)?,
                _ => self.extra(key, &mut extras.entity)?,
            }
        }
        let drafts = drafts.ok_or_else(|| self.json.wrong(mark, "this entity has no \"Frames\""))?;
        // Before there were names, the model served as one.
        let name = name.filter(|name| !name.is_empty()).or_else(|| model.take()).unwrap_or_default();
        if let Some(model) = model {
            self.builder.string(model.as_bytes())?;
            extras.entity.insert("Model".into(), self.builder.finish()?);
            self.memory.spend(model.len() as u64)?;
        }
        let mut entity = Entity::new(self.entity_name(&name, mark));
        for draft in drafts.tracks {
            entity.set_track(&draft.name.clone(), draft.into_track());
        }
        self.report()?;
        Ok(Record { index, entity, extras, props })
    }

    fn entity_name(&mut self, text: &str, mark: usize) -> Name {
        Name::new(text).unwrap_or_else(|error| {
            let usable = text[..text.floor_char_boundary(Name::MAX_LEN)].replace('\0', " ");
            let name = Name::new(if usable.is_empty() { "entity" } else { &usable });
            let name = name.expect("the text was made to fit");
            self.warn(|json| {
                format!("{}: a name {error}, so this entity is called {name}", json.place(mark))
            });
            name
        })
    }

    /// Gives the name, and keeps the rest.
    fn properties(&mut self, extras: &mut Table) -> Result<Option<Cow<'a, str>>> {
        let (what, mut name) = ("an object of properties", None);
        let mut members = self.json.open(what)?;
        while let Some(key) = self.json.key(&mut members, what)? {
            match &*key {
                _ if self.json.eat(b"null")? => {}
                "Name" => name = Some(self.json.text("a name")?),
                _ => self.extra(key, extras)?,
            }
        }
        Ok(name)
    }

    fn frames(&mut self, drafts: &mut Drafts<'a>, extras: &mut Extras) -> Result<()> {
        let what = "a list of frames";
        let mut members = self.json.open(what)?;
        while let Some(index) = self.json.item(&mut members, what)? {
            self.frame(index, drafts, extras)?;
            self.report()?;
        }
        Ok(())
    }

    fn frame(&mut self, index: i64, drafts: &mut Drafts<'a>, extras: &mut Extras) -> Result<()> {
        let (what, mark) = ("a frame record", self.json.mark()?);
        let (mut frame, mut values, mut unknown) = (None, None, Table::new());
        let (mut ease_in, mut ease_out) = (Ease::Shared(0.0), Ease::Shared(0.0));
        let mut members = self.json.open(what)?;
        while let Some(key) = self.json.key(&mut members, what)? {
            match &*key {
                _ if self.json.eat(b"null")? => {}
                "Position" => frame = Some(self.position()?),
                "EaseIn" => ease_in = self.ease()?,
                "EaseOut" => ease_out = self.ease()?,
                "EntityData" => values = Some(self.entity_data(drafts)?),
                // 3.0 repeats here what `EntityData` says.
                "Modifier" => _ = self.json.value(&mut self.builder)?,
                _ => self.extra(key, &mut unknown)?,
            }
        }
        let frame = frame.ok_or_else(|| self.json.wrong(mark, "this frame has no \"Position\""))?;
        for (track, value) in
            values.ok_or_else(|| self.json.wrong(mark, "this frame has no \"EntityData\""))?
        {
            let Draft { name, keys, .. } = &mut drafts.tracks[track];
            let (ease_in, ease_out) = (ease_in.of(name), ease_out.of(name));
            keys.push((index, Key { frame, ease_in, ease_out, author: self.options.author.clone(), value }));
        }
        if !unknown.is_empty() {
            extras.frames.entry(frame).or_default().extend(unknown);
        }
        Ok(())
    }

    fn position(&mut self) -> Result<Frame> {
        let mark = self.json.mark()?;
        let number = self.json.number("a frame number")?;
        let frame = number as Frame;
        if f64::from(frame) != number {
            let cause = format!("a frame must be a whole number from {} to {}", Frame::MIN, Frame::MAX);
            return Err(self.json.wrong(mark, format_args!("{cause}, and \"Position\" is {number:?}")));
        }
        Ok(frame)
    }

    fn ease(&mut self) -> Result<Ease<'a>> {
        if !matches!(self.json.peek()?, Some(b'{' | b'[')) {
            return self.ease_amount().map(Ease::Shared);
        }
        let (what, mut eases) = ("an object of eases", HashMap::default());
        let mut members = self.json.open(what)?;
        while let Some(modifier) = self.json.key(&mut members, what)? {
            let amount = if self.json.eat(b"null")? { 0.0 } else { self.ease_amount()? };
            if amount != 0.0 || eases.contains_key(&modifier) {
                eases.insert(modifier, amount);
                self.check_tracks(eases.len())?;
            }
        }
        Ok(Ease::Each(eases))
    }

    fn ease_amount(&mut self) -> Result<f64> {
        let mark = self.json.mark()?;
        let amount = self.json.number("a number for an ease")?;
        // Adding zero turns -0 into 0.
        if amount.is_finite() {
            Ok(amount + 0.0)
        } else {
            Err(self.json.wrong(mark, "an ease must be finite"))
        }
    }

    /// Each modifier's value, with the index of its track.
    fn entity_data(&mut self, drafts: &mut Drafts<'a>) -> Result<Vec<(usize, Value)>> {
        let (what, mut values) = ("an object of modifiers", Vec::new());
        let mut members = self.json.open(what)?;
        while let Some(modifier) = self.json.key(&mut members, what)? {
            if !self.json.eat(b"null")? {
                let track = self.track(&modifier, drafts)?;
                let value = self.key_value(&mut drafts.tracks[track])?;
                self.memory.spend(Key::OVERHEAD + value.weight() as u64)?;
                values.push((track, value));
            }
        }
        Ok(values)
    }

    fn track(&mut self, modifier: &str, drafts: &mut Drafts<'a>) -> Result<usize> {
        if let Some(&track) = drafts.by_name.get(modifier) {
            return Ok(track);
        }
        let track = drafts.tracks.len();
        self.check_tracks(track + 1)?;
        let unusable = |error| self.json.wrong(self.json.offset(), format_args!("a modifier's name {error}"));
        let name = Name::new(modifier).map_err(unusable)?;
        drafts.by_name.insert(name.clone(), track);
        drafts.tracks.push(Draft { name, keys: Vec::new(), latest: None });
        Ok(track)
    }

    fn check_tracks(&self, count: usize) -> Result<()> {
        let max_tracks = self.options.limits.max_tracks;
        if count > max_tracks {
            let error = error!(Limit, "an entity has more modifiers than max_tracks ({max_tracks})");
            return Err(self.json.locate(self.json.offset(), error));
        }
        Ok(())
    }

    fn key_value(&mut self, draft: &mut Draft<'a>) -> Result<Value> {
        // SMH records every modifier on every key, changed or not. The same table need not be parsed twice.
        if let Some((value, text @ [b'{' | b'[', ..])) = &draft.latest
            && self.json.eat(text)?
        {
            return Ok(value.clone());
        }
        let mark = self.json.mark()?;
        self.json.is_numeric = is_numeric(&draft.name);
        let value = self.json.value(&mut self.builder)?;
        self.json.is_numeric = false;
        draft.latest = Some((value.clone(), self.json.since(mark)));
        Ok(value)
    }

    fn optional_value(&mut self) -> Result<Option<Value>> {
        if self.json.eat(b"null")? {
            return Ok(None);
        }
        let value = self.json.value(&mut self.builder)?;
        self.memory.spend(Key::OVERHEAD + value.weight() as u64)?;
        Ok(Some(value))
    }

    /// Keeps a member that means nothing to us.
    fn extra(&mut self, key: Cow<'_, str>, extras: &mut Table) -> Result<()> {
        if let Some(value) = self.optional_value()? {
            self.memory.spend(key.len() as u64)?;
            extras.insert(key.into_owned(), value);
        }
        Ok(())
    }

    fn scene(&mut self, mut records: Vec<Record>, root: &Table) -> Result<Scene> {
        self.rename_clashes(&mut records);
        if let Some(only) = &self.options.only {
            let names: HashSet<&Name> = records.iter().map(|record| &record.entity.name).collect();
            if let Some(missing) = only.iter().find(|name| !names.contains(name)) {
                return Err(error!(NotFound, "the file has no entity called {missing}"));
            }
            let (only, max_entities) = (HashSet::from_iter(only), self.options.limits.max_entities);
            ensure!(only.len() <= max_entities, Limit, "that is more than max_entities ({max_entities})");
            records.retain(|record| only.contains(&record.entity.name));
        }
        let finish = |(id, Record { mut entity, mut extras, props, .. })| {
            extras.root.clone_from(root);
            let props = match props {
                Some(props) => extras.over_props(props, &mut self.builder),
                None => extras.into_props(&entity, &mut self.builder),
            };
            let too_much = |error: Error| Error::new(Code::Limit, error.message);
            entity.props = props.map_err(|e| too_much(e).context(format_args!("{}'s props", entity.name)))?;
            self.memory.spend(entity.props.as_ref().map_or(0, Value::weight) as u64)?;
            Ok((EntityId(id), Arc::new(entity)))
        };
        (1..).zip(records).map(finish).collect()
    }

    /// The first to have a name keeps it, and no counter takes a name that a later record has.
    fn rename_clashes(&mut self, records: &mut [Record]) {
        let mut taken = HashSet::default();
        let entities = records.iter_mut().map(|record| &mut record.entity);
        let clashes: Vec<_> = entities.filter(|entity| !taken.insert(entity.name.clone())).collect();
        let mut counters = HashMap::default();
        for entity in clashes {
            let counter = counters.entry(stem(&entity.name).to_owned()).or_insert(1..);
            let free = counter.map(|n| entity.name.numbered(n)).find(|name| taken.insert(name.clone()));
            let old = std::mem::replace(&mut entity.name, free.expect("the counters never run out"));
            self.warn(|_| format!("two entities are called {old}, so the later one is {}", entity.name));
        }
    }

    fn report(&mut self) -> Result<()> {
        let offset = self.json.offset();
        self.progress.advance((offset - std::mem::replace(&mut self.reported, offset)) as u64)
    }

    fn warn(&mut self, warning: impl FnOnce(&Json<'_>) -> String) {
        self.warning_count += 1;
        if self.warning_count <= MAX_WARNINGS {
            self.warnings.push(warning(&self.json));
        }
    }

    fn into_warnings(mut self) -> Vec<String> {
        if self.warning_count > MAX_WARNINGS {
            self.warnings.push(format!("{} more entities were renamed", self.warning_count - MAX_WARNINGS));
        }
        if let Some(place) = self.json.first_legacy_string.map(|mark| self.json.place(mark)) {
            self.warnings.push(format!("{place}: text that is not UTF-8 was read as Windows-1252"));
        }
        if let Some(place) = self.json.first_stray_text.map(|mark| self.json.place(mark)) {
            self.warnings
                .push(format!("{place}: SMH expects a number here; the text was kept, and will not blend"));
        }
        self.warnings
    }
}

impl Draft<'_> {
    fn into_track(mut self) -> Track {
        self.keys.sort_by_key(|(index, key)| (key.frame, *index));
        let mut keys: Vec<Key> = Vec::with_capacity(self.keys.len());
        for (_, mut key) in self.keys {
            keys.pop_if(|last| last.frame == key.frame);
            if let Some(last) = keys.last().filter(|last| last.value == key.value) {
                key.value = last.value.clone();
            }
            keys.push(key);
        }
        Track { blend: blend_of(&self.name), keys: Keys::from_sorted(keys) }
    }
}

/// The part of a name that a counter leaves alone.
fn stem(name: &Name) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}
