//! The names that a save may have, and when two are the same.
//!
//! A [`SaveName`] keeps the spelling that it was given, in lower case. Spellings are the same name if they
//! are equal under [`canonical`]. A folder may still hold a file under each, so the spelling is kept to
//! tell those apart.

use std::fmt;

use caseless::Caseless;
use serde::{Deserialize, Deserializer, Serialize, de};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Result, ensure, error};
use crate::formats::{FORMATS, Format, native, smh};
use crate::name::Printable;

/// A name means the same save with either of these or with none. Adding one would change what existing names mean.
pub(super) const EXTENSIONS: [&str; 2] = [native::EXTENSION, smh::EXTENSION];

/// The bytes in a name with its accents composed, less its extension.
pub(super) const MAX_LEN: usize = 200;
const MAX_FOLDERS: usize = 8;

/// The name of a save or of a folder of saves: lower case, inside `dir`, and valid on every platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct SaveName(String);

impl SaveName {
    /// Checks a name that a player typed. A bad one is `BadName`.
    pub fn parse(text: &str) -> Result<Self> {
        let too_long = || error!(BadName, "a save's name must be at most {MAX_LEN} bytes long");
        // Lower case and composing leave at least a quarter of a letter, and this bounds the work below.
        if text.len() > 4 * MAX_LEN {
            return Err(too_long());
        }
        let name = Self(fold(text));
        if compose(name.stem()).len() > MAX_LEN {
            return Err(too_long());
        }
        check(name.stem()).map_err(|e| e.context(format!("\"{}\" cannot name a save", Printable(text))))?;
        Ok(name)
    }

    /// The path that a save of this name has in a format. An export's name may have its extension already.
    pub(crate) fn file(&self, format: Format) -> String {
        let (stem, spec) = (self.stem(), format.spec());
        [stem.strip_suffix(spec.extension).filter(|_| spec.is_motion).unwrap_or(stem), spec.extension]
            .concat()
    }

    /// Whether this is the full name of a glTF or BVH file. A save may have such a name too, before its own extension.
    pub(crate) fn is_export(&self) -> bool {
        is_export(&self.0)
    }

    /// A name for the save that is written under this one in `format`, which reaches no export.
    pub(crate) fn of_save(&self, format: Format) -> Self {
        if self.is_export() { Self(self.file(format)) } else { self.clone() }
    }

    /// The name as it was given, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The one form that all spellings of this name share, which is what hooks are shown.
    pub(crate) fn canonical(&self) -> Self {
        Self(canonical(&self.0))
    }

    /// The canonical form without its extension. Two names are one save if these are equal.
    pub fn identity(&self) -> String {
        canonical(self.stem())
    }

    /// The name without a trailing `.dat` or `.txt`.
    pub(super) fn stem(&self) -> &str {
        strip_extension(&self.0).unwrap_or(&self.0)
    }
}

/// Lower case, letter by letter, so that a name folds the same with or without its extension.
pub(super) fn fold(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

/// Case-folded and composed, so that equal results are Unicode's "canonical caseless match".
pub(super) fn canonical(text: &str) -> String {
    text.nfd().default_case_fold().nfc().collect()
}

/// With accents composed, as keyboards type them. The few letters that this would lengthen are left alone.
pub(super) fn compose(text: &str) -> String {
    let composed: String = text.nfc().collect();
    if composed.len() <= text.len() { composed } else { text.to_owned() }
}

/// What comes before `.dat` or `.txt`, if the path ends in one.
pub(super) fn strip_extension(path: &str) -> Option<&str> {
    EXTENSIONS.iter().find_map(|extension| path.strip_suffix(extension))
}

/// Whether a lower-case path ends as a glTF or BVH file's does.
pub(super) fn is_export(path: &str) -> bool {
    FORMATS.iter().any(|spec| spec.is_motion && path.ends_with(spec.extension))
}

/// Refuses a lower-case path that could leave its folder, or that some platform could not hold.
pub(super) fn check(stem: &str) -> Result<()> {
    ensure!(!stem.is_empty(), BadName, "it is empty");
    ensure!(!stem.starts_with('/'), BadName, "it is an absolute path");
    ensure!(!stem.contains('\\'), BadName, "it has a backslash; put / between folders");
    if let Some(mark) = stem.chars().find(|c| r#":<>"|?*"#.contains(*c)) {
        return Err(error!(BadName, "it has the character {mark}"));
    }
    ensure!(Printable(stem).to_string() == stem, BadName, "it has a control character");
    stem.split('/').try_for_each(check_part)?;
    let mut folders = stem.rsplit('/').skip(1);
    ensure!(folders.clone().count() <= MAX_FOLDERS, BadName, "it is more than {MAX_FOLDERS} folders deep");
    // Such a folder would take the place of somebody's save.
    ensure!(folders.all(|part| strip_extension(part).is_none()), BadName, "a folder ends in .dat or .txt");
    Ok(())
}

fn check_part(part: &str) -> Result<()> {
    ensure!(!part.is_empty(), BadName, "a part of it is empty");
    ensure!(part != "..", BadName, ".. would lead out of its folder");
    ensure!(!part.starts_with('.'), BadName, "a leading dot is kept for Keystage's own files");
    ensure!(!part.ends_with(['.', ' ']), BadName, "a part of it ends in a dot or a space");
    let base = part.split_once('.').map_or(part, |(base, _)| base).trim_end_matches(' ');
    ensure!(!is_device(base), BadName, "{base} is a device on Windows");
    ensure!(!is_short_alias(base), BadName, "{base} may be the short form of another name on Windows");
    Ok(())
}

fn is_device(base: &str) -> bool {
    let port = base.strip_prefix("com").or_else(|| base.strip_prefix("lpt"));
    let is_digit = |c: char| c.is_ascii_digit() || "¹²³".contains(c);
    matches!(base, "con" | "prn" | "aux" | "nul" | "conin$" | "conout$")
        || port.is_some_and(|port| port.strip_prefix(is_digit) == Some(""))
}

/// Whether this looks like `keysta~1`, by which Windows would open `.keystage`.
fn is_short_alias(base: &str) -> bool {
    base.chars().count() <= 8 && base.rsplit_once('~').is_some_and(|(_, tail)| tail.parse::<u32>().is_ok())
}

impl fmt::Display for SaveName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for SaveName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&str>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;
    use crate::wire;

    #[test]
    fn names_in_any_script_fold_to_lower_case() {
        let names = [
            ("Take 1", "take 1"),
            ("Shots/V1.2.DAT", "shots/v1.2"),
            ("ТАНЕЦ.txt", "танец"),
            ("走る/رقص 🎬", "走る/رقص 🎬"),
            ("console/com10/a~b", "console/com10/a~b"),
        ];
        for (text, stem) in names {
            let name = SaveName::parse(text).unwrap();
            assert_eq!(name.stem(), stem);
            assert_eq!(wire::decode(&wire::encode(&name)), Ok(name));
        }
        assert!(SaveName::parse(&format!("{}.dat", "a".repeat(MAX_LEN))).is_ok());
    }

    #[test]
    fn the_limit_on_length_is_the_same_for_composed_and_decomposed_accents() {
        for letter in ["é", "e\u{301}"] {
            assert!(SaveName::parse(&letter.repeat(MAX_LEN / 2)).is_ok());
            assert!(SaveName::parse(&letter.repeat(MAX_LEN / 2 + 1)).is_err());
        }
    }

    #[test]
    fn a_bad_name_is_refused_with_its_cause() {
        let (long, deep) = ("é".repeat(101), "a/".repeat(9) + "a");
        let causes: [(&str, &[&str]); 13] = [
            ("empty", &["", ".dat", "a//b", "a/", "a/.txt"]),
            ("lead out", &["..", "../a", "a/../../b"]),
            ("absolute", &["/etc/a"]),
            ("backslash", &["a\\b", "\\\\host\\a"]),
            ("the character", &["c:/a", "a:stream", "a?", "a*", "<a>", "a|b", "\"a\""]),
            ("control", &["a\0", "a\nb", "\x1b[2J", "a\u{85}", "a\u{202e}b"]),
            ("device", &["CON", "a/nul.dat", "aux.x/a", "com1", "LPT²", "prn .x", "conin$"]),
            ("dot or a space", &["a.", "a ", "a /b", "a..dat"]),
            ("own files", &[".keystage/owners.jsonl", "./a", "a/.b"]),
            ("short form", &["KEYSTA~1/owners.jsonl", "take12~1.dat"]),
            ("folder ends", &["take.dat/a"]),
            ("bytes long", &[&long]),
            ("deep", &[&deep]),
        ];
        for (cause, texts) in causes {
            for text in texts {
                let error = SaveName::parse(text).unwrap_err();
                assert!(error.code == Code::BadName && error.message.contains(cause), "{text:?}: {error}");
                assert!(!error.message.contains(char::is_control));
                assert!(wire::decode::<SaveName>(&wire::encode(text)).is_err());
            }
        }
    }
}
