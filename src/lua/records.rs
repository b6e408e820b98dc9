//! The tables that scripts are given: results, events and questions.

use mlua::{IntoLua, IntoLuaMulti, Lua, MultiValue, Nil, Result, Table};

use super::values::Values;
use crate::access::{Grant, Right, Role};
use crate::error::Code;
use crate::name::{EntityId, Name, PlayerId};
use crate::scene::{Blend, Cause};
use crate::session::{Activity, Answer, Event, ProgressReport, Question, RequestId};
use crate::store::Saved;
use crate::store::file::Info;
use crate::value::Value;

/// Makes a table from `field = value` pairs. A field alone takes the variable of its name.
macro_rules! record {
    ($lua:expr; $($field:ident $(= $value:expr)?),* $(,)?) => {{
        let record = $lua.create_table_with_capacity(0, [$(stringify!($field)),*].len())?;
        $(record.raw_set(stringify!($field), record!(@value $field $($value)?))?;)*
        record
    }};
    (@value $field:ident) => { $field };
    (@value $field:ident $value:expr) => { $value };
}

pub(super) use record;

macro_rules! into_lua {
    ($($($type:ty),* => |$it:ident| $plain:expr;)*) => {
        $($(impl IntoLua for $type {
            fn into_lua(self, lua: &Lua) -> Result<mlua::Value> {
                let $it = self;
                $plain.into_lua(lua)
            }
        })*)*
    };
}

into_lua! {
    Name, &Name, PlayerId, &PlayerId => |text| text[..];
    EntityId, &EntityId, RequestId, &RequestId => |id| id.0;
    Code, Role, Blend, Cause, Activity => |word| word.as_str();
}

/// Makes a list one item at a time, since Lua lets mlua hold only a few thousand objects at once.
pub fn list<T, V: IntoLua>(
    lua: &Lua,
    items: impl IntoIterator<Item = T>,
    mut make: impl FnMut(T) -> Result<V>,
) -> Result<Table> {
    let items = items.into_iter();
    let list = lua.create_table_with_capacity(items.size_hint().0, 0)?;
    items.zip(1_usize..).try_for_each(|(item, place)| list.raw_set(place, make(item)?))?;
    Ok(list)
}

/// A grant, as the `rights` that would make it.
pub fn grant(lua: &Lua, grant: &Grant) -> Result<Table> {
    let table = record!(lua;
        tracks = grant.tracks.clone(),
        frames = grant.frames.map(<[_; 2]>::from),
        own_keys = grant.own_keys,
    );
    Right::ALL.into_iter().try_for_each(|right| table.raw_set(right.as_str(), grant.rights.has(right)))?;
    Ok(table)
}

pub struct Records<'a> {
    pub lua: &'a Lua,
    pub values: &'a Values,
}

impl Records<'_> {
    fn value(&self, value: Option<&Value>) -> Result<mlua::Value> {
        value.map_or(Ok(Nil), |value| self.values.write(value, &Nil))
    }

    pub fn question(&self, question: &Question) -> Result<Table> {
        let Question { hook: _, player, entity, track, frame, name, state, owner } = question;
        Ok(record!(self.lua;
            player,
            entity = *entity,
            track = track.as_ref(),
            frame = *frame,
            name = name.as_ref().map(|name| name.as_str()),
            state = self.value(state.as_ref())?,
            owner = owner.as_ref(),
        ))
    }

    pub fn event(&self, event: &Event) -> Result<Table> {
        let lua = self.lua;
        let table = match event.clone() {
            Event::Keys { entity, span, player, cause } => {
                let tracks = lua.create_sequence_from(&span.tracks)?;
                record!(lua; entity, tracks, from = span.from, to = span.to, player, cause)
            }
            Event::Entity { entity, player, reason, .. } => record!(lua; entity, player, reason),
            Event::Settled { edit, player, result } => {
                let (code, message) = result.err().map(|error| (error.code, error.message)).unzip();
                record!(lua; edit, player, code, message)
            }
            Event::Player { player, why, .. } => {
                let (code, message) = why.map(|error| (error.code, error.message)).unzip();
                record!(lua; player, code, message)
            }
            Event::Stream { from, channel, data, offset, total } => {
                record!(lua; from, channel, data = lua.create_string(data)?, offset, total)
            }
            Event::Progress(ProgressReport { what, done, total, request, player, channel }) => {
                record!(lua; what, done, total, request, player, channel)
            }
            Event::Saved { what, player, file: Saved { path, bytes } } => {
                record!(lua; what, player, path, bytes)
            }
            Event::Error { player, error } => {
                record!(lua; player, code = error.code, message = error.message)
            }
            Event::Recoverable | Event::Done { .. } => lua.create_table()?,
        };
        table.raw_set("event", event.kind().as_str())?;
        Ok(table)
    }

    /// What a `done` callback gets.
    pub fn answer(&self, answer: &Answer) -> Result<MultiValue> {
        let lua = self.lua;
        let table = match answer {
            Answer::Saved(file, warnings) => {
                record!(lua; path = &*file.path, bytes = file.bytes, warnings = warnings.0.clone())
            }
            Answer::Exported(bytes, warnings) => {
                return (lua.create_string(bytes)?, warnings.0.clone()).into_lua_multi(lua);
            }
            Answer::Loaded(entities, warnings) => {
                let entities = lua.create_table_from(entities.iter().map(|(name, id)| (name, id)))?;
                record!(lua; entities, warnings = warnings.0.clone())
            }
            Answer::Listing(entries) => list(lua, entries, |entry| {
                Ok(record!(lua;
                    name = &*entry.name,
                    path = &*entry.path,
                    folder = entry.is_folder,
                    bytes = entry.bytes,
                    modified = entry.modified,
                    owner = entry.owner.as_ref(),
                ))
            })?,
            Answer::Info { file, owner, info } => self.save_info(file, owner.as_ref(), info)?,
            Answer::Deleted(file) => record!(lua; path = &*file.path, bytes = file.bytes),
            Answer::Sent(bytes) => record!(lua; bytes = *bytes),
        };
        table.into_lua_multi(lua)
    }

    fn save_info(&self, file: &Saved, owner: Option<&PlayerId>, info: &Info) -> Result<Table> {
        let lua = self.lua;
        let entities = list(lua, &info.entities, |entity| {
            Ok(record!(lua;
                name = &entity.name,
                parent = entity.parent.as_ref(),
                props = self.value(entity.props.as_ref())?,
                tracks = lua.create_table_from(entity.tracks.iter().map(|track| (&track.name, track.keys)))?,
            ))
        })?;
        Ok(record!(lua;
            path = &*file.path,
            bytes = file.bytes,
            owner,
            version = info.version,
            digest = info.digest.to_string(),
            precision = info.precision,
            entities,
        ))
    }
}
