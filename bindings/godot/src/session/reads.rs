//! What either session can be asked. What is not there is null, 0 or empty.

use godot::prelude::*;
use keystage::{EntityId, Name, Neighbors, Reader, Value};

use super::KeystageSession;
use crate::args::{Dict, id, read};
use crate::records::{self, map, strings};
use crate::values::{as_float, decode_or_nil};

#[godot_api(secondary)]
impl KeystageSession {
    #[func]
    fn entities(&self, #[opt(default = Dict::empty())] filter: Dict) -> PackedInt64Array {
        let ids = self.host.read(|reader| Ok(reader.entities(&filter.read("filter")?)));
        ids.into_iter().flatten().map(Some).map(records::id).collect()
    }

    #[func]
    fn find(&self, name: GString) -> i64 {
        records::id(self.host.read(|reader| Ok(reader.find(name.to_string()))).flatten())
    }

    #[func]
    fn entity(&self, entity: i64) -> VarDictionary {
        self.or_default(|reader| reader.entity(id(entity)).map(|view| records::entity(&view)))
    }

    #[func]
    fn keys(&self, entity: i64, #[opt(default = Dict::empty())] filter: Dict) -> Array<VarDictionary> {
        self.or_default(|reader| {
            Ok(reader.keys(id(entity), &filter.read("filter")?)?.into_iter().map(records::key_row).collect())
        })
    }

    /// The value of the key at exactly one frame.
    #[func]
    fn get_key(&self, entity: i64, track: GString, frame: i64) -> Variant {
        self.or_default(|reader| {
            let key = reader.key(id(entity), &track.to_string(), read("frame", &frame)?)?;
            Ok(decode_or_nil(key.as_ref().map(|key| &key.value)))
        })
    }

    #[func]
    fn sample(&self, entity: i64, track: GString, frame: f64) -> Variant {
        let (entity, track) = (id(entity), track.to_string());
        self.or_default(|reader| {
            let value = reader.sample(entity, &track, frame)?;
            Ok(decode_or_nil(value.map(|value| mix_numbers(reader, (entity, &track, frame), value)).as_ref()))
        })
    }

    #[func]
    fn sample_all(&self, entity: i64, frame: f64) -> VarDictionary {
        let entity = id(entity);
        self.or_default(|reader| {
            let mixed = |(track, value): (&'_ _, _)| {
                (Name::clone(track), mix_numbers(reader, (entity, track, frame), value))
            };
            Ok(map(reader.sample_all(entity, frame)?.map(mixed)))
        })
    }

    #[func]
    fn sample_pose(
        &self,
        entity: i64,
        frame: f64,
        #[opt(default = "local")] space: GString,
    ) -> VarDictionary {
        self.or_default(|reader| reader.sample_pose(id(entity), frame, read("space", &space)?).map(map))
    }

    #[func]
    fn get_state(&self, entity: i64) -> Variant {
        self.or_default(|reader| reader.state(id(entity)).map(decode_or_nil))
    }

    #[func]
    fn sample_state(&self, entity: i64) -> Variant {
        self.or_default(|reader| Ok(decode_or_nil(reader.sample_state(id(entity))?.as_ref())))
    }

    #[func]
    fn presence(&self, player: GString) -> Variant {
        self.or_default(|reader| Ok(decode_or_nil(reader.presence(player.to_string()))))
    }

    #[func]
    fn sample_presence(&self, player: GString) -> Variant {
        self.or_default(|reader| Ok(decode_or_nil(reader.sample_presence(player.to_string()).as_ref())))
    }

    #[func]
    fn playback(&self) -> Variant {
        self.or_default(|reader| Ok(decode_or_nil(reader.playback().map(|(value, _)| value))))
    }

    /// The frame that the shared playback has reached, or 0 if nobody has set one.
    #[func]
    fn playhead(&self) -> f64 {
        self.or_default(|reader| reader.playhead().map(Option::unwrap_or_default))
    }

    /// The server's clock, in seconds.
    #[func]
    fn time(&self) -> f64 {
        self.or_default(|reader| Ok(reader.time()))
    }

    #[func]
    fn players(&self) -> PackedStringArray {
        self.or_default(|reader| Ok(strings(reader.players().map(|player| player.id))))
    }

    #[func]
    fn player_info(&self, player: GString) -> VarDictionary {
        self.or_default(|reader| reader.player(Some(&player.to_string())).map(records::player))
    }

    #[func]
    fn digest(&self) -> GString {
        self.or_default(|reader| Ok(GString::from(&reader.digest().to_string())))
    }

    #[func]
    fn stats(&self) -> VarDictionary {
        self.host.run().and_then(|run| run.session.stats()).map(records::stats).unwrap_or_default()
    }
}

impl KeystageSession {
    fn or_default<T: Default>(&self, read: impl FnOnce(Reader<'_>) -> keystage::Result<T>) -> T {
        self.host.read(read).unwrap_or_default()
    }
}

/// An int and a float have different shapes, so a sample between them holds one. A script means both as numbers.
fn mix_numbers(reader: Reader<'_>, (entity, track, frame): (EntityId, &str, f64), sample: Value) -> Value {
    let mixed = || {
        as_float(sample.view())?;
        let Neighbors { previous, next, fraction, .. } = reader.neighbors(entity, track, frame).ok()??;
        let (from, to) = (as_float(previous.value.view())?, as_float(next.value.view())?);
        let is_mixed =
            previous.value.shape_hash() != next.value.shape_hash() && 0.0 < fraction && fraction < 1.0;
        is_mixed.then(|| Value::from(from + (to - from) * fraction))
    };
    mixed().unwrap_or(sample)
}
