//! Short texts that name things, and the ids of players and entities.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

use arcstr::ArcStr;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::{Result, ensure};

/// The name of an entity, track or room: 1 to 255 bytes of UTF-8 with no NUL. One shared pointer.
///
/// It is displayed with its control characters escaped, so that it is safe in a message bound for a
/// console. Dereference it for the exact text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name(ArcStr);

impl Name {
    /// In bytes.
    pub const MAX_LEN: usize = 255;

    /// The error's message is a predicate, such as "must not be empty", for the caller to give a subject.
    pub fn new(text: &str) -> Result<Self> {
        ensure!(!text.contains('\0'), Misuse, "must not contain a NUL byte");
        Self::with_nul(text)
    }

    /// As [`Self::new`], but it may hold NUL. Such a name is for the library's own use, and no host's can equal it.
    pub(crate) fn with_nul(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), Misuse, "must not be empty");
        ensure!(text.len() <= Self::MAX_LEN, Misuse, "must be at most {} bytes long", Self::MAX_LEN);
        Ok(Self(text.into()))
    }

    /// This name with a counter in place of its trailing digits.
    pub(crate) fn numbered(&self, counter: u64) -> Self {
        let digits = counter.to_string();
        let stem = self.trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = &stem[..stem.floor_char_boundary(Self::MAX_LEN - digits.len())];
        Self(format!("{stem}{digits}").into())
    }

    /// The order of `str`, but mostly with no call to `memcmp`, since names tend to differ in their first byte or to be
    /// clones of each other.
    #[inline]
    pub(crate) fn compare(&self, text: &str) -> Ordering {
        let (ours, theirs) = (self.as_bytes(), text.as_bytes());
        let rest = || if std::ptr::eq(ours, theirs) { Ordering::Equal } else { ours.cmp(theirs) };
        ours.first().cmp(&theirs.first()).then_with(rest)
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.compare(other)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(self).fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(<&str>::deserialize(deserializer)?).map_err(|e| de::Error::custom(e.context("a name")))
    }
}

/// Displays a user's text with its control characters escaped.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        self.0.chars().try_for_each(|c| {
            if c.is_control() || reorders_text(c) { c.escape_default().fmt(f) } else { write!(f, "{c}") }
        })
    }
}

/// The opaque string by which the host knows a player.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PlayerId(pub Name);

impl PlayerId {
    /// The id of the server's own player.
    pub const HOST: &str = "@host";

    /// Stands in a grant for every player who has none of their own.
    pub const EVERYONE: &str = "*";

    /// The author of an event key from a file that nobody has vouched for.
    pub const UNKNOWN: &str = "@unknown";

    /// The ids that `add_player` refuses.
    pub(crate) const RESERVED: [&str; 3] = [Self::HOST, Self::EVERYONE, Self::UNKNOWN];

    /// Fails as [`Name::new`] does.
    pub fn new(text: &str) -> Result<Self> {
        Name::new(text).map(Self)
    }

    /// [`Self::UNKNOWN`] as an id.
    pub fn unknown() -> Self {
        Self(Name(Self::UNKNOWN.into()))
    }

    /// [`Self::HOST`] as an id.
    pub fn host() -> Self {
        Self(Name(Self::HOST.into()))
    }

    /// How an event names a peer: the server is nobody.
    pub(crate) fn unless_host(&self) -> Option<Self> {
        (!self.is_host()).then(|| self.clone())
    }

    /// [`Self::EVERYONE`] as an id.
    pub fn everyone() -> Self {
        Self(Name(Self::EVERYONE.into()))
    }

    /// Whether this is the server's own player.
    pub fn is_host(&self) -> bool {
        &**self == Self::HOST
    }
}

impl Deref for PlayerId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for PlayerId {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An entity's id: above 0, below 2^53 so that Lua holds it exactly, and never reused within a scene.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId(pub u64);

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Declares an enum whose variants each have a permanent number, for files and the wire, and a permanent name, for
/// hosts. `build.rs` makes the C enums from these declarations, comments included.
macro_rules! named {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident = ($number:literal, $text:literal),)*
    }) => {
        $crate::wire::numbered! {
            #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
            #[allow(missing_docs, reason = "a variant's name may say all that there is to say")]
            $(#[$meta])*
            pub enum $name { $($(#[$doc])* $variant = $number,)* }
        }

        #[allow(dead_code, reason = "few enums need all of these")]
        impl $name {
            /// Every variant, in the order of their numbers.
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];

            /// The permanent name by which scripts know it.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The same, for C.
            pub fn as_c_str(self) -> &'static std::ffi::CStr {
                let text = match self { $(Self::$variant => concat!($text, "\0"),)* };
                std::ffi::CStr::from_bytes_until_nul(text.as_bytes()).expect("a NUL was added")
            }
        }

        /// The error's message lists the choices, and lacks a subject.
        impl std::str::FromStr for $name {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::ALL.into_iter().find(|variant| variant.as_str() == text).ok_or_else(|| {
                    let (choices, text) = ([$($text),*].join(", "), $crate::name::Printable(text));
                    $crate::error::error!(Misuse, "must be one of {choices}, not \"{text}\"")
                })
            }
        }
    };
}

pub(crate) use named;
