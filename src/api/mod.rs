//! The public API. `lib.rs` exports what is listed here, and the bindings and the command use nothing else.

pub mod binding;
mod callbacks;
mod client;
pub mod file;
mod filters;
mod name;
mod options;
mod player;
mod reader;
mod sampler;
mod scene;
mod server;
mod session;
mod value;

pub use bytes::Bytes;

pub use self::callbacks::{Message, Outbox};
pub use self::client::Client;
pub use self::filters::{EntityFilter, KeyFilter, Trust};
pub use self::name::IntoName;
pub use self::options::Options;
pub use self::player::{Player, UndoState};
pub use self::reader::{EntityView, PlayerInfo, Reader};
pub use self::sampler::{Sampler, SamplerOptions};
pub use self::scene::{Entity, Scene, Track};
pub use self::server::Server;
pub use self::session::{Session, Stats};
pub use crate::anim::{JOINT_FLOATS, Layout, NearestKeys as Neighbors, NeighborFrames, Space, Tolerance};
pub use crate::client::ClientState;
pub use crate::document::access::{Defaults, Grant, Right, Rights, Role};
pub use crate::document::{
    Cause, Deletion, Destination, Ease, Frames, KeyOp, KeySpan, LoadOptions, Onto, Selection, Smoothing,
    Spawn, TrackChange, Warnings,
};
pub use crate::error::{Code, Error, Result};
pub use crate::formats::native::{EntityInfo, Info};
pub use crate::formats::smh::Version as SmhVersion;
pub use crate::formats::{Format, MotionOptions};
pub use crate::limits::Limits;
pub use crate::model::block::{Frame, Key};
pub use crate::model::scene::{
    Blend, Digest, Joint, JointId, JointPose, KeyRow, RIG_TRACK, Rig, Settings as TrackSettings,
    TrackOutline as TrackInfo,
};
pub use crate::model::value::{Builder, Entries, Field, Item, Kind, Rotation, Transform, Value, View};
pub use crate::name::{EntityId, Name, PlayerId, Printable};
pub use crate::net::link::{Role as Side, StreamOptions};
pub use crate::runtime::Callbacks;
pub use crate::server::{PlayerOptions, Sphere};
pub use crate::session::{
    Activity, Answer, Contents, Delivery, Event, EventKind, Hook, ListedVersion, ProgressReport, Question,
    RequestId, SaveOptions, SaveTo, SendOptions, Setting, Verdict, VersionFilter,
};
pub use crate::store::history::VersionKind;
pub use crate::store::{Listed, SaveName, Saved, Share};
