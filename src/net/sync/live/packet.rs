//! Many states in one packet. Each says only what sets it apart from the one before, or from its baseline.

use std::sync::Arc;

use super::baseline::{Baseline, Format, References};
use super::codec::{Codec, read_long, write_long};
use super::predict::Past;
use super::{Grid, Sample, Subject};
use crate::error::{Result, ensure, error};
use crate::limits::Limits;
use crate::model::block::bits::{BitReader, BitWriter};
use crate::model::value::{Shape, Value};
use crate::wire::{put_bytes, take, take_bytes, unzigzag, zigzag};

/// A packet has at most this many states, and none after their sizes reach this. That bounds the work of reading one.
pub const MAX_ITEMS: usize = 255;
const MAX_SIZE: usize = 64 << 10;

#[derive(Debug)]
pub struct StatePacket {
    pub seq: u64,
    pub items: Vec<(Subject, Sample)>,
}

impl Format {
    fn write(self, out: &mut BitWriter) {
        write_long(out, self.epoch.into());
        out.small(self.teleports.into());
        out.bits(self.grid.position.into(), 7);
        out.bits(self.grid.rotation.into(), 4);
    }

    fn read(input: &mut BitReader<'_>) -> Self {
        let (epoch, teleports) = (read_long(input) as u32, input.small() as u8);
        Self { epoch, teleports, grid: Grid { position: input.bits(7) as u8, rotation: input.bits(4) as u8 } }
    }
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
    codec: Codec,
    previous: Previous,
    shapes: Vec<Arc<Shape>>,
    /// The two counts, and then the shapes.
    head: Vec<u8>,
    items: usize,
    size: usize,
}

impl PacketWriter {
    pub fn new(seq: u64, room: usize) -> Self {
        let (bits, codec) = (BitWriter::new(Vec::with_capacity(room + 64)), Codec::new());
        let (previous, shapes, items, size) = Default::default();
        Self { seq, bits, codec, previous, shapes, head: vec![0; 2], items, size }
    }

    pub fn len(&self) -> usize {
        self.head.len() + self.bits.len().div_ceil(8)
    }

    pub fn is_full(&self) -> bool {
        self.items == MAX_ITEMS || self.size >= MAX_SIZE
    }

    /// Adds a state. Unless it is the first, it is refused if the packet would pass `room`, and then no other may follow.
    ///
    /// `baselines` are those that `references` names, and have the state's shape.
    pub fn put(
        &mut self,
        (Subject(subject), sample): (Subject, &Sample),
        (references, baselines): (References, &[Baseline<'_>]),
        room: usize,
    ) -> bool {
        let (bits_before, head_before, shapes_before) = (self.bits.len(), self.head.len(), self.shapes.len());
        let shape =
            if baselines.is_empty() { self.place_of(sample.value.shape()) } else { self.previous.shape };
        let item = Previous { subject, references, time: sample.time, format: Format::of(sample), shape };
        self.write_head(item, baselines.first());
        self.codec.write(&mut self.bits, sample, Past::new(sample.time, baselines).as_ref());
        if self.items > 0 && self.len() > room {
            self.bits.truncate(bits_before);
            self.head.truncate(head_before);
            self.shapes.truncate(shapes_before);
            return false;
        }
        (self.previous, self.items, self.size) = (item, self.items + 1, self.size + sample.value.size());
        true
    }

    fn place_of(&mut self, shape: &Arc<Shape>) -> usize {
        self.shapes.iter().position(|known| known == shape).unwrap_or_else(|| {
            put_bytes(&mut self.head, shape.bytes());
            self.shapes.push(shape.clone());
            self.shapes.len() - 1
        })
    }

    fn write_head(&mut self, item: Previous, baseline: Option<&Baseline<'_>>) {
        let Self { bits: out, previous, .. } = self;
        write_long(out, zigzag(item.subject.wrapping_sub(previous.subject).wrapping_sub(1).cast_signed()));
        let (has_references, has_time) = (item.references != previous.references, item.time != previous.time);
        let has_format =
            (item.format, item.shape) != (baseline.map_or(previous.format, |it| it.format), previous.shape);
        if !out.flag(has_references || has_time || has_format) {
            return;
        }
        if out.flag(has_references) {
            out.bits(item.references.len() as u64, 2);
            item.references.iter().fold(self.seq, |later, &seq| {
                write_long(out, later - seq - 1);
                seq
            });
        }
        if out.flag(has_time) {
            let since = baseline.map_or(previous.time, |baseline| baseline.time);
            write_long(out, zigzag(item.time.wrapping_sub(since).cast_signed()));
        }
        if out.flag(has_format) {
            item.format.write(out);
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
    codec: Codec,
    previous: Previous,
    shapes: Vec<Arc<Shape>>,
    /// Whether the item that is being read has fields between its references and its words.
    has_changes: bool,
    pub items_left: usize,
    size: usize,
    words: Vec<u32>,
}

impl<'a> PacketReader<'a> {
    pub fn new(seq: u64, mut bytes: &'a [u8], limits: &Limits) -> Result<Self> {
        let counts = take(&mut bytes, 2, "a packet of live state")?;
        let (mut shapes, mut size) = (Vec::new(), 0);
        for _ in 0..counts[1] {
            ensure!(size < MAX_SIZE, Damaged, "a packet has too much live state");
            let spelling = take_bytes(&mut bytes, "a live state")?;
            let max = limits.max_value;
            let shape = (spelling.len() <= max).then(|| Shape::decode(spelling)).transpose()?;
            let shape = shape.filter(|shape| shape.size() <= max);
            let shape =
                shape.ok_or_else(|| error!(Limit, "a value is larger than max_value ({max} bytes)"))?;
            size += shape.size();
            shapes.push(shape);
        }
        let (bits, codec, items_left) = (BitReader::new(bytes), Codec::new(), counts[0].into());
        let (previous, has_changes, size, words) = Default::default();
        Ok(Self { seq, bits, codec, previous, shapes, has_changes, items_left, size, words })
    }

    /// Begins the next item, which [`Self::sample`] ends.
    pub fn head(&mut self) -> Result<(Subject, References)> {
        let Self { bits: input, previous, .. } = self;
        ensure!(self.size < MAX_SIZE, Damaged, "a packet has too much live state");
        self.items_left -= 1;
        previous.subject = previous.subject.wrapping_add(1).wrapping_add_signed(unzigzag(read_long(input)));
        self.has_changes = input.flag();
        if self.has_changes && input.flag() {
            let mut later = self.seq;
            previous.references = References::default();
            for _ in 0..input.bits(2) {
                let seq = later.checked_sub(read_long(input).saturating_add(1));
                later = seq.ok_or_else(|| {
                    error!(Damaged, "a live state's baseline is from before the first packet")
                })?;
                previous.references.push(later);
            }
        }
        Ok((Subject(previous.subject), previous.references))
    }

    /// `known` is the baselines' shape.
    pub fn sample(
        &mut self,
        baselines: &[Baseline<'_>],
        known: Option<&Arc<Shape>>,
        limits: &Limits,
    ) -> Result<Sample> {
        let Self { bits: input, previous, words, .. } = self;
        let baseline = baselines.first();
        if self.has_changes && input.flag() {
            let since = baseline.map_or(previous.time, |baseline| baseline.time);
            previous.time = since.wrapping_add_signed(unzigzag(read_long(input)));
        }
        previous.format = baseline.map_or(previous.format, |it| it.format);
        if self.has_changes && input.flag() {
            (previous.format, previous.shape) = (Format::read(input), input.small() as usize);
        }
        let (time, Format { epoch, teleports, grid }) = (previous.time, previous.format);
        let shape = baseline.and(known).or(self.shapes.get(previous.shape));
        let shape = shape.ok_or_else(|| error!(Damaged, "a live state has no shape"))?;
        let is_alike = baselines.iter().all(|other| other.format.grid == grid);
        ensure!(is_alike, Damaged, "a live state is unlike its baselines");
        words.resize(shape.words(), 0);
        self.codec.read(input, (shape, grid), Past::new(time, baselines).as_ref(), words)?;
        ensure!(!input.is_past_end(), Damaged, "a live state is cut short");
        let mut copy = None;
        Value::refill(&mut copy, shape, |empty| empty.copy_from_slice(words));
        // Only a NaN may need its bits to be made canonical.
        let value = copy.filter(Value::is_finite).map_or_else(|| Value::from_words(shape, words), Ok)?;
        value.check(limits)?;
        self.size += value.size();
        Ok(Sample { value, time, epoch, teleports, grid })
    }
}
