//! Playing animation: easing, blending and sampling.
//!
//! `sample` picks the keys for a moment, which make a `span`. `curve` defines the value between them, in 64 bits,
//! and edits and exports use that. Playback uses `simd`, the same curves in 32 bits, which `blend` runs over a
//! whole value and `channel_copy` over joints that have keys of their own.

mod between;
mod blend;
mod channel_copy;
mod channels;
mod curve;
mod joint_track;
mod pose;
mod reduce;
mod rig_sampler;
mod sample;
mod sampler;
mod simd;
mod span;
#[cfg(test)]
mod tests;

pub use self::pose::{ExactPose, Space};
pub use self::reduce::{Curve, Tolerance, changing_frames, reduce_rig};
pub use self::rig_sampler::JOINT_FLOATS;
pub use self::sample::{NearestKeys, NeighborFrames};
pub use self::sampler::{Layout, Sampler};
