mod blend;
mod curve;
mod finite;
mod rigs;

use crate::model::block::{Frame, Key};
use crate::model::value::Value;
use crate::name::PlayerId;

fn key(frame: Frame, value: Value) -> Key {
    Key { frame, ease_in: 0.0, ease_out: 0.0, author: PlayerId::unknown(), value }
}
