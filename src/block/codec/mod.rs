//! Turns a block's keys into bytes and back.

mod quantize;

use super::Key;
use crate::error::Result;
use crate::limits::{Allowance, Limits};
use crate::name::PlayerId;
use crate::value::Value;
use crate::wire;

pub fn encode(keys: &[Key]) -> Vec<u8> {
    wire::encode(
        &keys.iter().map(|key| (key.frame, key.ease_in, key.ease_out, &key.value)).collect::<Vec<_>>(),
    )
}

pub fn decode(bytes: &[u8], author: &PlayerId, _: &Limits, allowance: &mut Allowance) -> Result<Vec<Key>> {
    let rows: Vec<(i32, f64, f64, Value)> = wire::decode(bytes)?;
    let key =
        |(frame, ease_in, ease_out, value)| Key { frame, ease_in, ease_out, author: author.clone(), value };
    let keys: Vec<_> = rows.into_iter().map(key).collect();
    allowance.spend(keys.iter().map(Key::weight).sum())?;
    Ok(keys)
}
