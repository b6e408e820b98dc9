//! Works out where each byte of an incoming file is to come from.

use std::ops::Range;

use foldhash::HashMap;

use super::{Chunk, total_len};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Sender,
    /// The bytes are in their place in the part file already.
    InPlace,
    /// The file that is being replaced.
    Earlier,
    /// The part file, in which the new file is put together.
    Part,
    /// The part file of an attempt at another version of the file.
    SetAside,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub origin: Origin,
    /// In the origin's own file.
    pub range: Range<u64>,
}

/// Segments that make up a file when they are put end to end.
pub struct Plan(pub Vec<Segment>);

impl Plan {
    /// For a receiver that has nothing.
    pub fn whole(bytes: u64) -> Self {
        Self(Vec::from_iter((bytes > 0).then_some(Segment { origin: Origin::Sender, range: 0..bytes })))
    }

    /// The first `in_place` of the `wanted` chunks are where they belong. The others are looked for in the `copies`.
    pub fn new(wanted: &[Chunk], in_place: usize, copies: &[(Origin, &[Chunk])]) -> Self {
        let mut held = HashMap::default();
        for &(origin, chunks) in copies {
            for (chunk, range) in with_ranges(chunks) {
                held.entry(chunk).or_insert((origin, range.start));
            }
        }
        let mut segments = Vec::<Segment>::new();
        for (place, (chunk, range)) in with_ranges(wanted).enumerate() {
            let (origin, range) = match held.get(chunk) {
                _ if place < in_place => (Origin::InPlace, range),
                Some(&(origin, start)) => (origin, start..start + u64::from(chunk.len)),
                None => (Origin::Sender, range),
            };
            match segments.last_mut() {
                Some(last) if last.origin == origin && last.range.end == range.start => {
                    last.range.end = range.end
                }
                _ => segments.push(Segment { origin, range }),
            }
        }
        Self(segments)
    }

    /// What has to travel.
    pub fn missing(&self) -> impl Iterator<Item = &Range<u64>> {
        self.0.iter().filter(|segment| segment.origin == Origin::Sender).map(|segment| &segment.range)
    }

    pub fn missing_bytes(&self) -> u64 {
        total_len(self.missing())
    }
}

fn with_ranges(chunks: &[Chunk]) -> impl Iterator<Item = (&Chunk, Range<u64>)> {
    chunks.iter().scan(0, |end, chunk| {
        let start = std::mem::replace(end, *end + u64::from(chunk.len));
        Some((chunk, start..*end))
    })
}
