//! Options as hosts set them: by name, from a boolean, a number or a string.

use std::path::PathBuf;

use crate::error::{Result, ensure, error};

/// An option's value, as a host gave it.
#[derive(Clone, Copy, Debug)]
pub enum Setting<'a> {
    /// A boolean.
    Flag(bool),
    /// A number. Infinity stands for no limit.
    Number(f64),
    /// A path, or one of the option's words.
    Text(&'a str),
}

/// Which sessions take an option, and whether it can be changed once they have started.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Fixed,
    Adjustable,
    ServerFixed,
    ServerAdjustable,
}

/// Declares a struct of options, each as `name: type = default => scope`. Hosts cannot set one with no scope.
macro_rules! options {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$doc:meta])* $field:ident: $type:ty = $default:expr $(=> $scope:ident)?,)*
    }) => {
        $(#[$meta])*
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $name {
            pub(crate) const DEFAULT: Self = Self { $($field: $default,)* };

            pub(crate) fn option(
                &mut self,
                name: &str,
            ) -> Option<($crate::setting::Scope, &mut dyn $crate::setting::Settable)> {
                match name {
                    $($(stringify!($field) => Some(($crate::setting::Scope::$scope, &mut self.$field)),)?)*
                    _ => None,
                }
            }
        }
    };
}

pub(crate) use options;

/// The type of an option. An error's message lacks its subject, which is the option's name.
pub trait Settable {
    fn set(&mut self, setting: Setting<'_>) -> Result<()>;
}

impl Settable for bool {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        let Setting::Flag(flag) = setting else { return Err(error!(Misuse, "must be a boolean")) };
        *self = flag;
        Ok(())
    }
}

impl Settable for Option<bool> {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        let mut flag = false;
        flag.set(setting).map(|()| *self = Some(flag))
    }
}

impl Settable for f64 {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        setting.number().map(|number| *self = number)
    }
}

impl Settable for Option<f64> {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        setting.number().map(|number| *self = Some(number))
    }
}

impl Settable for u64 {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        setting.count().map(|count| *self = count)
    }
}

impl Settable for usize {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        setting.count().map(|count| *self = count.min(isize::MAX as u64) as Self)
    }
}

impl Settable for Option<PathBuf> {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        let path = setting.text()?;
        ensure!(!path.is_empty() && !path.contains('\0'), Misuse, "must be a path");
        *self = Some(path.into());
        Ok(())
    }
}

impl<'a> Setting<'a> {
    fn number(self) -> Result<f64> {
        let Self::Number(number) = self else { return Err(error!(Misuse, "must be a number")) };
        ensure!(number >= 0.0, Misuse, "must be 0 or more, not {number}");
        Ok(number)
    }

    fn count(self) -> Result<u64> {
        let number = self.number()?;
        ensure!(number == number.floor(), Misuse, "must be a whole number, not {number}");
        // Far beyond any machine, and still safe to add to.
        Ok((number as u64).min(1 << 60))
    }

    pub(crate) fn text(self) -> Result<&'a str> {
        let Self::Text(text) = self else { return Err(error!(Misuse, "must be a string")) };
        Ok(text)
    }
}
