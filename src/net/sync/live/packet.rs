//! Many states in one packet. Each says only what sets it apart from the one before, or from its baseline.

use std::sync::Arc;

use super::baseline::{References, Row};
use super::codec::{read_long, read_state, write_long};
use super::history::Found;
use super::sample::MAX_SMALL;
use super::versions::Versions;
use super::{Format, Grid, Sample, Subject};
use crate::error::{Result, ensure, error};
use crate::limits::Limits;
use crate::model::block::bits::{BitReader, BitWriter};
use crate::model::value::Shape;
use crate::wire::{put_bytes, take, take_bytes, unzigzag, zigzag};

/// A packet has at most this many states, and none after their sizes reach this. That bounds the work of reading one.
pub const MAX_ITEMS: usize = 255;
const MAX_SIZE: usize = 32 << 10;

#[derive(Debug)]
pub struct StatePacket {
    pub seq: u64,
    pub items: Vec<(Subject, Sample)>,
}

impl Format {
    /// As its difference from another.
    pub(super) fn write(self, out: &mut BitWriter, from: Self) {
        write_long(out, self.epoch.wrapping_sub(from.epoch).into());
        out.small(self.teleports.wrapping_sub(from.teleports).into());
        out.small(self.rests.wrapping_sub(from.rests).into());
        if out.flag(self.grid != from.grid) {
            out.bits(self.grid.position.into(), 7);
            out.bits(self.grid.rotation.into(), 4);
        }
    }

    pub(super) fn read(input: &mut BitReader<'_>, from: Self) -> Self {
        Self {
            epoch: from.epoch.wrapping_add(read_long(input) as u32),
            teleports: from.teleports.wrapping_add(input.small() as u8),
            rests: from.rests.wrapping_add(input.small() as u8),
            grid: match input.flag() {
                true => Grid { position: input.bits(7) as u8, rotation: input.bits(4) as u8 },
                false => from.grid,
            },
        }
    }
}

/// Reads a shape, and checks it against the limits.
pub fn decode_shape(spelling: &[u8], limits: &Limits) -> Result<Arc<Shape>> {
    let max = limits.max_value;
    let shape = (spelling.len() <= max).then(|| Shape::decode(spelling)).transpose()?;
    shape
        .filter(|shape| shape.size() <= max)
        .ok_or_else(|| error!(Limit, "a value is larger than max_value ({max} bytes)"))
}

/// The last item of a packet so far.
#[derive(Clone, Copy, Default)]
struct Previous {
    subject: u64,
    references: References,
    time: u64,
    format: Format,
    /// The place among the packet's shapes that was last named.
    shape: usize,
}

pub struct PacketWriter {
    seq: u64,
    bits: BitWriter,
    previous: Previous,
    shapes: Vec<Arc<Shape>>,
    /// The two counts, and then the shapes.
    head: Vec<u8>,
    items: usize,
    size: usize,
}

impl PacketWriter {
    pub fn new(seq: u64, room: usize) -> Self {
        let bits = BitWriter::new(Vec::with_capacity(room + 64));
        let (previous, shapes, items, size) = Default::default();
        Self { seq, bits, previous, shapes, head: vec![0; 2], items, size }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.head.len() + self.bits.len().div_ceil(8)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.items == MAX_ITEMS || self.size >= MAX_SIZE
    }

    /// Adds a subject's newest state. Unless it is the first, it is refused if the packet would pass `room`, and then no
    /// other may follow.
    #[inline]
    pub fn put(
        &mut self,
        subject: Subject,
        versions: &mut Versions,
        references: References,
        room: usize,
    ) -> bool {
        let (bits_before, head_before, shapes_before) = (self.bits.len(), self.head.len(), self.shapes.len());
        let (Row { time, format, .. }, previous) = (versions.newest(), &mut self.previous);
        let is_usual = subject.0 == previous.subject.wrapping_add(1)
            && (references, time) == (previous.references, previous.time)
            && references.ages.first().is_some_and(|&age| versions.has_kept_format(age));
        if is_usual {
            // A step of 0, and nothing else.
            self.bits.bits(0b01, 2);
            (previous.subject, previous.format) = (subject.0, format);
        } else {
            self.write_head(subject, versions, references);
        }
        versions.write(&mut self.bits, references.ages);
        if self.items > 0 && self.len() > room {
            self.bits.truncate(bits_before);
            self.head.truncate(head_before);
            self.shapes.truncate(shapes_before);
            return false;
        }
        (self.items, self.size) = (self.items + 1, self.size + versions.shape().size());
        true
    }

    fn place_of(&mut self, shape: &Arc<Shape>) -> usize {
        self.shapes.iter().position(|known| known == shape).unwrap_or_else(|| {
            put_bytes(&mut self.head, shape.bytes());
            self.shapes.push(shape.clone());
            self.shapes.len() - 1
        })
    }

    fn write_head(&mut self, Subject(subject): Subject, versions: &Versions, references: References) {
        let (Row { time, format, .. }, age) = (versions.newest(), references.ages.first());
        let shape = if age.is_none() { self.place_of(versions.shape()) } else { self.previous.shape };
        self.write_changes(
            Previous { subject, references, time, format, shape },
            age.map(|&age| versions.aged(age)),
        );
        if age.is_none() {
            self.bits.bits((versions.version() as u8).into(), 8);
        }
    }

    fn write_changes(&mut self, item: Previous, baseline: Option<Row<'_>>) {
        let (out, previous) = (&mut self.bits, std::mem::replace(&mut self.previous, item));
        write_long(out, zigzag(item.subject.wrapping_sub(previous.subject).wrapping_sub(1).cast_signed()));
        let (since, format) = baseline.map_or((previous.time, previous.format), |it| (it.time, it.format));
        let (has_references, has_time) = (item.references != previous.references, item.time != previous.time);
        let has_format = (item.format, item.shape) != (format, previous.shape);
        if !out.flag(has_references || has_time || has_format) {
            return;
        }
        if out.flag(has_references) {
            let References { packet, ages } = item.references;
            out.bits(ages.len() as u64, 2);
            if !ages.is_empty() {
                write_long(out, self.seq - packet - 1);
            }
            ages.iter().fold(0, |least, &age| {
                out.small((age - least).into());
                age + 1
            });
        }
        if out.flag(has_time) {
            write_long(out, zigzag(item.time.wrapping_sub(since).cast_signed()));
        }
        if out.flag(has_format) {
            item.format.write(out, format);
            out.small(item.shape as u32);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        (self.head[0], self.head[1]) = (self.items as u8, self.shapes.len() as u8);
        [&self.head[..], &self.bits.finish()].concat()
    }
}

pub struct PacketReader<'a> {
    seq: u64,
    bits: BitReader<'a>,
    previous: Previous,
    shapes: Vec<Arc<Shape>>,
    /// Whether the item that is being read has fields between its references and its words.
    has_changes: bool,
    pub items_left: usize,
    size: usize,
}

impl<'a> PacketReader<'a> {
    pub fn new(seq: u64, mut bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        let counts = take(&mut bytes, 2, "a packet of live state")?;
        let (mut shapes, mut size) = (Vec::new(), 0);
        for _ in 0..counts[1] {
            let spelling = take_bytes(&mut bytes, "a live state")?;
            ensure!(
                size < MAX_SIZE && spelling.len() <= MAX_SMALL,
                Damaged,
                "a packet has too much live state"
            );
            let shape = decode_shape(spelling, limits)?;
            ensure!(shape.size() <= MAX_SMALL, Damaged, "a packet has too much live state");
            size += shape.size();
            shapes.push(shape);
        }
        let (previous, has_changes, size) = Default::default();
        Ok(Self {
            seq,
            bits: BitReader::new(bytes),
            previous,
            shapes,
            has_changes,
            items_left: counts[0].into(),
            size,
        })
    }

    /// Begins the next item, which [`Self::sample`] ends.
    #[inline]
    pub fn head(&mut self) -> Result<(Subject, References)> {
        let Self { bits: input, previous, .. } = self;
        ensure!(self.size < MAX_SIZE, Damaged, "a packet has too much live state");
        self.items_left -= 1;
        previous.subject = previous.subject.wrapping_add(1).wrapping_add_signed(unzigzag(read_long(input)));
        self.has_changes = input.flag();
        if self.has_changes && input.flag() {
            previous.references = read_references(input, self.seq)
                .ok_or_else(|| error!(Damaged, "a live state's baseline is from too long ago"))?;
        }
        Ok((Subject(previous.subject), previous.references))
    }

    /// Also gives the low byte of the sample's version. `known` is the baselines' shape.
    #[inline]
    pub fn sample(
        &mut self,
        found: &Found<'_>,
        known: Option<&Arc<Shape>>,
        limits: &Limits,
    ) -> Result<(Sample, u8)> {
        let Self { bits: input, previous, .. } = self;
        let baseline = found.baselines.first();
        if self.has_changes && input.flag() {
            let since = baseline.map_or(previous.time, |baseline| baseline.time);
            previous.time = since.wrapping_add_signed(unzigzag(read_long(input)));
        }
        previous.format = baseline.map_or(previous.format, |it| it.format);
        if self.has_changes && input.flag() {
            (previous.format, previous.shape) =
                (Format::read(input, previous.format), input.small() as usize);
        }
        let Previous { time, format, .. } = *previous;
        let shape = baseline.and(known).or(self.shapes.get(previous.shape));
        let shape = shape.ok_or_else(|| error!(Damaged, "a live state has no shape"))?;
        let version = if baseline.is_some() { found.version } else { input.bits(8) as u8 };
        let value = read_state(input, shape, (time, format.grid), &found.baselines)?;
        value.check(limits)?;
        self.size += value.size();
        Ok((Sample { value, time, format }, version))
    }
}

fn read_references(input: &mut BitReader<'_>, seq: u64) -> Option<References> {
    let (count, mut references, mut least) = (input.bits(2), References::default(), 0_u8);
    if count > 0 {
        references.packet = seq.checked_sub(read_long(input).saturating_add(1))?;
    }
    for _ in 0..count {
        let age = least.checked_add(input.small().try_into().ok()?)?;
        references.ages.push(age);
        least = age.checked_add(1)?;
    }
    Some(references)
}
