//! A save's table of contents: everything but the keys.
//!
//! It is read field by field, not through serde, so that each list is checked against the memory limit before it is allocated.

use std::sync::Arc;

use flate2::Compression;

use super::container::Part;
use crate::error::{Result, ensure, error};
use crate::heap;
use crate::limits::Allowance;
use crate::model::block::{Block, Frame, MAX_KEYS};
use crate::model::scene::{Digest, Entity, Rig, Settings, stored_track_name};
use crate::model::value::{Shape, Value};
use crate::name::Name;
use crate::wire::{self, put_bytes, put_varint, take, take_bytes, take_varint, unzigzag, zigzag};

pub struct Index {
    pub digest: Digest,
    pub precision: Option<f64>,
    /// Ascending by name.
    pub entities: Vec<EntityEntry>,
    /// Where the last block ends.
    pub blocks_end: u64,
}

pub struct EntityEntry {
    pub name: Name,
    /// A place in [`Index::entities`].
    pub parent: Option<usize>,
    pub props: Option<Value>,
    pub rig: Option<Arc<Rig>>,
    pub tracks: Vec<TrackEntry>,
}

pub struct TrackEntry {
    pub name: Name,
    pub settings: Settings,
    pub blocks: Vec<BlockEntry>,
}

pub struct BlockEntry {
    pub part: Part,
    pub outline: Outline,
}

/// What the index says of a block's keys.
#[derive(Clone, Copy, PartialEq)]
pub struct Outline {
    pub first: Frame,
    pub last: Frame,
    pub count: u32,
    pub size: u32,
}

impl Outline {
    pub fn of(block: &Block) -> Self {
        let (first, last) = block.span();
        Self { first, last, count: block.keys().len() as u32, size: block.summary().size as u32 }
    }
}

/// The index of some entities, ascending by name, each with its parent's place among them.
pub fn write(digest: Digest, precision: Option<f64>, entities: &[(&Entity, Option<usize>)]) -> Vec<u8> {
    let mut plain = digest.0.to_le_bytes().to_vec();
    plain.extend(precision.unwrap_or(0.0).to_le_bytes());
    put_varint(&mut plain, entities.len() as u64);
    let (mut out, mut blocks) = (Vec::new(), Vec::new());
    for &(entity, parent) in entities {
        put_bytes(&mut out, entity.name.as_bytes());
        put_varint(&mut out, parent.map_or(0, |parent| parent as u64 + 1));
        put_bytes(&mut out, entity.props.as_ref().map_or(&[], |props| props.shape().bytes()));
        out.extend_from_slice(entity.props.as_ref().map_or(&[], |props| bytemuck::cast_slice(props.words())));
        put_bytes(&mut out, &entity.rig.as_ref().map(wire::encode).unwrap_or_default());
        put_varint(&mut out, entity.tracks().len() as u64);
        for (name, track) in entity.tracks() {
            put_bytes(&mut out, name.as_bytes());
            put_varint(&mut out, u32::from(track.settings()).into());
            blocks.extend(track.keys.blocks());
            put_varint(&mut out, blocks.len() as u64);
            let mut previous = 0;
            for block in blocks.drain(..) {
                let Outline { first, last, count, size } = Outline::of(block);
                put_varint(&mut out, zigzag(i64::from(first) - i64::from(previous)));
                for number in [last.abs_diff(first), count, size, block.encoded().len() as u32] {
                    put_varint(&mut out, number.into());
                }
                previous = last;
            }
        }
        heap::reserve(&mut plain, out.len());
        plain.append(&mut out);
    }
    let mut packed = Vec::new();
    put_varint(&mut packed, plain.len() as u64);
    packed.extend(wire::deflate(&plain, Compression::new(3)));
    packed
}

impl Index {
    /// Neither the unpacked bytes nor the entries may pass `memory`. They are not taken from it, since they are
    /// freed when the load ends.
    pub fn read(mut packed: &[u8], version: u32, blocks_start: u64, memory: Allowance) -> Result<Self> {
        let len = take_varint(&mut packed)?;
        { memory }.spend(len)?;
        let plain = wire::inflate(packed, len.min(isize::MAX as u64) as usize)?;
        ensure!(plain.len() as u64 == len, Damaged, "it is shorter than it says");
        let mut reader = IndexReader { input: &plain, version, offset: blocks_start, memory };
        let digest = Digest(u128::from_le_bytes(reader.array()?));
        let precision = f64::from_le_bytes(reader.array()?);
        ensure!(precision.is_finite() && precision >= 0.0, Damaged, "its precision is {precision}");
        let entities = reader.list(IndexReader::entity)?;
        ensure!(reader.input.is_empty(), Damaged, "stray bytes follow its last entity");
        check_names("entities", entities.iter().map(|entity| &entity.name))?;
        for EntityEntry { name, parent, .. } in &entities {
            ensure!(parent.is_none_or(|at| at < entities.len()), Damaged, "the parent of {name} is missing");
        }
        let precision = (precision > 0.0).then_some(precision);
        Ok(Self { digest, precision, entities, blocks_end: reader.offset })
    }
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a Name> + Clone) -> Result<()> {
    for (earlier, later) in names.clone().zip(names.skip(1)) {
        ensure!(earlier != later, Damaged, "two {what} are named {later}");
        ensure!(earlier < later, Damaged, "the {what} {earlier} and {later} are out of order");
    }
    Ok(())
}

struct IndexReader<'a> {
    input: &'a [u8],
    version: u32,
    /// Where the next block lies in the file.
    offset: u64,
    memory: Allowance,
}

impl<'a> IndexReader<'a> {
    fn entity(&mut self) -> Result<EntityEntry> {
        let name = self.name(Name::new)?;
        let parent = self.number::<usize>()?.checked_sub(1);
        let props = self.props().map_err(|e| e.context(format_args!("the props of {name}")))?;
        let rig = self.rig().map_err(|e| e.context(format_args!("the rig of {name}")))?;
        let tracks = self.list(Self::track).map_err(|e| e.context(format_args!("entity {name}")))?;
        check_names("tracks", tracks.iter().map(|track| &track.name)).map_err(|e| e.context(&name))?;
        Ok(EntityEntry { name, parent, props, rig, tracks })
    }

    fn props(&mut self) -> Result<Option<Value>> {
        let spelling = self.bytes()?;
        if spelling.is_empty() {
            return Ok(None);
        }
        self.memory.spend(spelling.len() as u64)?;
        let shape = Shape::decode(spelling)?;
        let words = take(&mut self.input, 4 * shape.words() as u64, "a field")?;
        self.memory.spend(words.len() as u64)?;
        Value::from_bytes(&shape, words).map(Some)
    }

    fn rig(&mut self) -> Result<Option<Arc<Rig>>> {
        let bytes = if self.version >= 2 { self.bytes()? } else { &[] };
        if bytes.is_empty() {
            return Ok(None);
        }
        let rig: Rig = wire::decode(bytes)?;
        self.memory.spend(rig.size())?;
        Ok(Some(Arc::new(rig)))
    }

    fn track(&mut self) -> Result<TrackEntry> {
        let name = self.name(stored_track_name)?;
        let settings = Settings::try_from(self.number::<u32>()?);
        let settings = settings.map_err(|_| error!(Damaged, "track {name} has an unknown blend"))?;
        let mut previous = 0;
        let blocks =
            self.list(|reader| reader.block(previous).inspect(|block| previous = block.outline.last))?;
        let in_order = blocks.is_sorted_by(|a, b| a.outline.last < b.outline.first);
        ensure!(in_order, Damaged, "the blocks of track {name} are out of order");
        Ok(TrackEntry { name, settings, blocks })
    }

    fn block(&mut self, previous: Frame) -> Result<BlockEntry> {
        let first = unzigzag(self.number()?).saturating_add(previous.into());
        let last = first.saturating_add(self.number::<u32>()?.into());
        let (Ok(first), Ok(last)) = (first.try_into(), last.try_into()) else {
            return Err(error!(Damaged, "a block's frames are out of range"));
        };
        let outline = Outline { first, last, count: self.number()?, size: self.number()? };
        ensure!((1..=MAX_KEYS).contains(&outline.count), Damaged, "a block has {} keys", outline.count);
        let part = Part { offset: self.offset, len: self.number()? };
        self.offset = part.end();
        Ok(BlockEntry { part, outline })
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count: usize = self.number()?;
        ensure!(count <= self.input.len(), Damaged, "a list is cut short");
        self.memory.spend(count as u64 * size_of::<T>() as u64)?;
        let mut list = Vec::with_capacity(count);
        (0..count).try_for_each(|_| item(self).map(|item| list.push(item)))?;
        Ok(list)
    }

    fn name(&mut self, check: fn(&str) -> Result<Name>) -> Result<Name> {
        let text = str::from_utf8(self.bytes()?).map_err(|_| error!(Damaged, "a name is not UTF-8"))?;
        check(text).map_err(|e| error!(Damaged, "a name {e}"))
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        take_varint(&mut self.input)?.try_into().map_err(|_| error!(Damaged, "a number is out of range"))
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        take_bytes(&mut self.input, "a field")
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(take(&mut self.input, N as u64, "a field")?.as_chunks().0[0])
    }
}
