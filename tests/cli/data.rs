//! Every sample file goes from SMH to a save and back. serde_json judges the result, rather than our reader.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File {
    map: String,
    entities: Vec<Entity>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entity {
    model: String,
    #[serde(default)]
    properties: Value,
    frames: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    position: f64,
    ease_in: Value,
    ease_out: Value,
    entity_data: BTreeMap<String, Meaning>,
}

/// A value as bytes that do not depend on how it was spelled.
#[derive(Deserialize, PartialEq)]
#[serde(from = "Value")]
struct Meaning(Vec<u8>);

impl From<Value> for Meaning {
    fn from(value: Value) -> Self {
        let table = |entries: BTreeMap<String, Value>| {
            let entry =
                |(key, value): (String, Value)| [key.into(), b"=".into(), Self::from(value).0].concat();
            [b"(".into(), entries.into_iter().flat_map(entry).collect::<Vec<_>>(), b")".into()].concat()
        };
        Self(match value {
            Value::Number(number) => number.as_f64().unwrap().to_le_bytes().into(),
            Value::String(text) if text.starts_with(['[', '{']) => {
                let floats = text[1..text.len() - 1].split(' ').map(|word| word.parse::<f32>().unwrap());
                floats.flat_map(f32::to_le_bytes).chain(text.bytes().take(1)).collect()
            }
            Value::Array(items) => table((1..).map(|index: u32| index.to_string()).zip(items).collect()),
            Value::Object(members) => table(members.into_iter().collect()),
            other => other.to_string().into(),
        })
    }
}

/// By entity, track and frame: the two eases and the value.
type Keys = BTreeMap<(String, String, i64), ([f64; 2], Meaning)>;

/// The map, each entity's class and model, and the keys.
fn content(text: &[u8]) -> (String, BTreeMap<String, [Value; 2]>, Keys) {
    let File { map, entities } = serde_json::from_slice(text).unwrap();
    let (mut kinds, mut keys) = (BTreeMap::new(), Keys::new());
    for Entity { model, properties, frames } in entities {
        let name = properties["Name"].as_str().unwrap_or(&model);
        kinds.insert(name.to_owned(), ["Class", "Model"].map(|key| properties[key].clone()));
        for Record { position, ease_in, ease_out, entity_data } in frames {
            for (track, value) in entity_data {
                let eases =
                    [&ease_in, &ease_out].map(|ease| ease.as_f64().or(ease[&track].as_f64()).unwrap());
                keys.insert((name.to_owned(), track, position as i64), (eases, value));
            }
        }
    }
    (map, kinds, keys)
}

fn samples(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { samples(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|end| end == "txt" || end == "xz")).collect()
}

#[test]
fn every_sample_goes_to_a_save_and_back_with_equal_keys() {
    let folder = in_checkout("../shared/data");
    if !folder.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", folder.display());
        return eprintln!("skipped: {} is missing", folder.display());
    }
    let samples = samples(&folder);
    assert!(!samples.is_empty());
    for path in samples {
        let (desk, mut text) = (Desk::new(), fs::read(&path).unwrap());
        let is_packed = path.extension().unwrap() == "xz";
        if is_packed {
            lzma_rs::xz_decompress(&mut &std::mem::take(&mut text)[..], &mut text).unwrap();
        }
        desk.put("in.txt", &text);
        assert_eq!(desk.run("convert in.txt save.dat", 0).err, "");
        let wanted = content(&text);
        assert!(!wanted.2.is_empty());
        for version in if is_packed { &[4][..] } else { &[3, 4] } {
            assert_eq!(desk.run(&format!("convert save.dat out.txt --smh-version {version}"), 0).err, "");
            assert!(content(&desk.get("out.txt")) == wanted, "{} as {version}.0", path.display());
        }
    }
}
