//! Runs each file in `tests/lua` against the shared library, on every host.
//!
//! `KEYSTAGE_LUA=luajit` puts that interpreter in place of the plain one, and `KEYSTAGE_CASE=TEXT` runs only
//! the cases whose names contain the text. `KEYSTAGE_PATIENCE` is the seconds that a case waits for anything.
//! With `KEYSTAGE_VALGRIND` set the plain interpreter runs under Valgrind.

use std::process::Command;
use std::{env, fs};

use lua_host::{Host, Version, repository};

const VERSION: Version = if cfg!(feature = "lua54") { Version::Lua54 } else { Version::Lua51 };

fn plain() -> Option<Host> {
    Some(
        env::var_os("KEYSTAGE_LUA").map_or(Host::Plain(VERSION), |program| Host::Installed(program, VERSION)),
    )
}

fn game() -> Option<Host> {
    if VERSION != Version::Lua51 {
        eprintln!("skipped: Garry's Mod does not load the Lua 5.4 build");
    } else if Host::Game.can_be_built() {
        return Some(Host::Game);
    } else {
        assert!(env::var_os("CI").is_none(), "the Garry's Mod stand-in needs make");
        eprintln!("skipped: the Garry's Mod stand-in needs make");
    }
    None
}

/// Gives what the script printed.
fn passes(script: &mut Command) -> String {
    let output = script.output().expect("the interpreter starts");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{}\n{printed}", output.status);
    print!("{printed}");
    printed
}

fn run_cases(host: Option<Host>, name: &str) {
    if let Some(host) = host {
        passes(host.script("tests/lua/support/run.lua").arg(format!("tests/lua/{name}.lua")));
    }
}

macro_rules! files {
    (everywhere: $($name:ident)*; in the game: $($game_only:ident)*;) => {
        mod plain {
            $(#[test] fn $name() { super::run_cases(super::plain(), stringify!($name)) })*
        }

        mod game {
            $(#[test] fn $name() { super::run_cases(super::game(), stringify!($name)) })*
            $(#[test] fn $game_only() { super::run_cases(super::game(), stringify!($game_only)) })*
        }

        const FILES: &[&str] = &[$(stringify!($name),)* $(stringify!($game_only),)*];
    };
}

files! {
    everywhere:
        access annotations bad_numbers bounded callbacks calls clock closing data editing history hooks live private_saves promises event_keys recovery rigs sampling
        motion_files gltf_import playback reduce saves sending_files smh_files log streams sync values vectors
        authority hidden_changes interest subtrees joint_keys joint_sharing;
    in the game: realms stand_in;
}

#[test]
fn every_file_is_listed() {
    for path in fs::read_dir(repository().join("tests/lua")).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(path.is_dir() || FILES.contains(&name), "tests/lua.rs does not list {name}");
    }
}

#[test]
fn the_relay_game_keeps_each_player_to_their_stretch() {
    for host in [plain(), game()].into_iter().flatten() {
        let printed = passes(&mut host.script("examples/relay.lua"));
        let expected = [
            "bo is refused: bo may record on runner only from frame 30 to 59, not at 15",
            "frame 15: the runner is at 15, in ada's lane",
            "frame 45: the runner is at 45, in bo's lane",
            "frame 75: the runner is at 75, in cy's lane",
        ];
        assert_eq!(printed.lines().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn the_demo_ends_with_equal_digests() {
    for file in [None, Some("tests/fixtures/smh/v4.txt")] {
        assert!(
            passes(plain().unwrap().script("examples/demo/demo.lua").args(file)).contains("digests match")
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn by_default_an_edit_is_refused_before_the_process_runs_out_of_memory() {
    let Some(game) = game() else { return };
    let (script, mut limited) = (game.script("tests/lua/support/fill_memory.lua"), Command::new("sh"));
    limited.args(["-c", r#"ulimit -c 0 && ulimit -v 400000 && exec "$@""#, "sh"]);
    limited.arg(script.get_program()).args(script.get_args()).current_dir(repository());
    limited.envs(script.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(passes(&mut limited), "limit\n");
}

#[cfg(all(target_os = "linux", any(target_arch = "x86", target_arch = "x86_64")))]
mod loading {
    use super::*;

    #[test]
    fn no_lua_symbol_is_imported_or_exported() {
        let listing = Command::new("nm").args(["-D", "-j"]).arg(lua_host::library()).output().unwrap();
        let listing = String::from_utf8(listing.stdout).unwrap();
        let symbols: Vec<_> = listing.lines().filter(|name| name.starts_with("lua")).collect();
        assert_eq!(symbols, ["luaopen_keystage"]);
    }

    #[test]
    fn another_version_of_lua_is_refused_by_name() {
        let other = if VERSION == Version::Lua51 { Version::Lua54 } else { Version::Lua51 };
        let output = Host::Plain(other).script("tests/lua/support/t.lua").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.starts_with("keystage cannot load: the host's Lua has no lua"), "{message}");
    }

    #[test]
    fn the_games_lua_is_found_under_each_of_its_names() {
        let Some(host) = game() else { return };
        let folder = tempfile::tempdir().unwrap();
        for name in ["lua_shared.so", "lua_shared_client.so", "lua_shared_srv.so"] {
            let (mut script, copy) = (host.script("tests/lua/support/run.lua"), folder.path().join(name));
            fs::copy(std::path::Path::new(script.get_program()).with_file_name("lua_shared_srv.so"), &copy)
                .unwrap();
            script.arg("tests/lua/vectors.lua").env("LUA_SHARED", copy);
            passes(&mut script);
        }
    }
}
