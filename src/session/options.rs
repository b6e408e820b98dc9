//! A session's settings, and the names by which hosts set them.

use std::path::PathBuf;

use crate::error::{Result, ensure, error};
use crate::limits::Limits;
use crate::name::{Printable, named};
use crate::net::link::{LinkOptions, Role};
use crate::net::sync::StatePrecision;
use crate::setting::{Scope, Settable, Setting, options};

options! {
    #[derive(Clone, Debug)]
    pub struct Options {
        role: Role = Role::Server,
        link: LinkOptions = LinkOptions::DEFAULT,
        limits: Limits = Limits::DEFAULT,
        state_precision: StatePrecision = StatePrecision::DEFAULT,
        dir: Option<PathBuf> = None => Fixed,
        /// On wherever there is a `dir`, if left out.
        journal: Option<bool> = None => ServerFixed,
        /// The seconds after which `tick` starts no more work. If left out it is 0.0005, or up to 0.0009 to keep up with peers.
        tick_budget: Option<f64> = None => Adjustable,
        /// The seconds that `close` may wait for the disk.
        close_timeout: f64 = 5.0 => Adjustable,
        /// The seconds that an owner may be away before their entities pass on.
        grace: f64 = 120.0 => ServerAdjustable,
        /// Whether an admin inherits what no successor, friend or collaborator does.
        admin_inherits: bool = false => ServerAdjustable,
        /// The seconds between the starts of any two players' saves.
        save_delay: f64 = 1.0 => ServerAdjustable,
        /// The seconds between one player's saves.
        player_save_delay: f64 = 5.0 => ServerAdjustable,
        /// The bytes that one player's saves may fill, and likewise their uploads.
        player_quota: u64 = 256 << 20 => ServerAdjustable,
        /// The bytes that one player's earlier versions may fill, and likewise the server's.
        history_quota: u64 = 1 << 30 => Adjustable,
        save_to: Disks = Disks::Both => ServerAdjustable,
        /// In seconds, or 0 for none, which is the default on a client.
        autosave_interval: f64 = 300.0 => Adjustable,
        autosave_to: Disks = Disks::Server => ServerAdjustable,
        /// 0 keeps all.
        autosaves_kept: usize = 5 => Adjustable,
        exit_saves: bool = true => ServerAdjustable,
        /// For each player. 0 keeps all.
        exit_saves_kept: usize = 5 => ServerAdjustable,
    }
}

named! {
    /// Whose disks may be written to.
    pub enum Disks {
        Server = (0, "server"),
        Player = (1, "player"),
        Both = (2, "both"),
    }
}

impl Settable for Disks {
    fn set(&mut self, setting: Setting<'_>) -> Result<()> {
        setting.text()?.parse().map(|disks| *self = disks)
    }
}

impl Options {
    pub fn new(role: Role) -> Self {
        let autosave_interval = if role == Role::Server { Self::DEFAULT.autosave_interval } else { 0.0 };
        Self { role, limits: Limits::default(), autosave_interval, ..Self::DEFAULT }
    }

    /// Sets an option before the session starts.
    pub fn set(&mut self, name: &str, setting: Setting<'_>) -> Result<()> {
        self.find(name)?.1.set(setting).map_err(|e| error!(Misuse, "{name} {e}"))
    }

    /// These options, with changes that a running session takes.
    pub fn changed<'a>(&self, settings: impl Iterator<Item = (&'a str, Setting<'a>)>) -> Result<Self> {
        let mut changed = self.clone();
        for (name, setting) in settings {
            let is_fixed = matches!(changed.find(name)?.0, Scope::Fixed | Scope::ServerFixed);
            ensure!(!is_fixed, Misuse, "{name} cannot be changed once the session has started");
            changed.set(name, setting)?;
        }
        changed.validate().map(|()| changed)
    }

    fn find(&mut self, name: &str) -> Result<(Scope, &mut dyn Settable)> {
        let is_client = self.role == Role::Client;
        ensure!(
            name != "state_precision",
            Misuse,
            "set {name}.position and {name}.rotation, or in Lua a table of those"
        );
        let found = match self.option(name) {
            Some(_) => self.option(name),
            None if let Some(part) = name.strip_prefix("state_precision.") => {
                self.state_precision.option(part)
            }
            None => self.link.option(name).or_else(|| self.limits.option(name)),
        };
        let (scope, field) = found.ok_or_else(|| error!(Misuse, "unknown option \"{}\"", Printable(name)))?;
        let is_for_servers = matches!(scope, Scope::ServerFixed | Scope::ServerAdjustable);
        ensure!(!(is_client && is_for_servers), Misuse, "{name} is an option of servers only");
        Ok((scope, field))
    }

    /// Refuses settings that cannot work together.
    pub fn validate(&self) -> Result<()> {
        self.link.validate()?;
        self.limits.validate()?;
        ensure!(self.journal != Some(true) || self.dir.is_some(), Misuse, "journal needs a dir");
        Ok(())
    }
}
