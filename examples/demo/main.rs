//! Records an animation, saves it while a game loop runs, and syncs it to a second player.
//!
//! `cargo run --release --example demo [-- FILE]`, where `FILE` is a Stop Motion Helper or Keystage save.
//! The work is in `demo.lua`, which drives the shared library from a stock Lua interpreter.

use std::process::ExitCode;
use std::{env, io, path};

use lua_host::{Host, Version};

fn main() -> io::Result<ExitCode> {
    let version = if cfg!(feature = "lua54") { Version::Lua54 } else { Version::Lua51 };
    let file = env::args_os().nth(1).map(path::absolute).transpose()?;
    let status = Host::Plain(version).script("examples/demo/demo.lua").args(file).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
