//! The examples that run only inside a game. A test whose game is not installed is skipped, unless `CI` is set.

use std::net::UdpSocket;
use std::process::Command;
use std::{env, fs};

use lua_host::{Host, library};

use crate::page::manual;

const GMOD: &str = "gmod";
const MINETEST: &str = "minetest";
/// After a block's language, one of these says which game it is for.
pub const TAGS: [&str; 2] = [GMOD, MINETEST];

/// All the manual's code in this language for this game.
fn code(language: &str, game: &str) -> String {
    let blocks = manual().into_iter().flat_map(|page| page.blocks);
    blocks.filter(|block| block.language == language && block.tag == game).map(|block| block.code).collect()
}

fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "{reason}");
    eprintln!("skipped: {reason}");
}

/// Gives what the command printed.
fn passes(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{}\n{printed}", output.status);
    printed
}

#[test]
fn the_garrys_mod_hook_refuses_late_keys() {
    if !Host::Game.can_be_built() {
        return skip("the Garry's Mod stand-in needs make");
    }
    let mut script = Host::Game.script("tests/lua/support/run.lua");
    script.arg("tests/manual/garrys_mod.lua").env("KEYSTAGE_FLAVOUR", "upstream");
    passes(script.env("EXAMPLE", code("lua", GMOD)));
}

#[test]
fn the_minetest_mod_keys_a_cart_and_saves_it_on_shutdown() {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut programs =
        env::split_paths(&path).chain(["/usr/games".into()]).map(|it| it.join("minetestserver"));
    let Some(minetest) = programs.find(|program| program.is_file()) else {
        return skip("minetestserver is not installed");
    };
    let world = tempfile::tempdir().unwrap();
    let (world, the_mod) = (world.path(), world.path().join("game/mods/my_mod"));
    fs::create_dir_all(&the_mod).unwrap();
    fs::copy(library(), the_mod.join("libkeystage.so")).unwrap();
    fs::write(
        the_mod.join("init.lua"),
        code("lua", MINETEST) + "minetest.after(0.2, minetest.request_shutdown)",
    )
    .unwrap();
    let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let loopback =
        format!("bind_address = 127.0.0.1\nport = {port}\nipv6_server = false\nserver_announce = false\n");
    fs::write(world.join("minetest.conf"), code("ini", MINETEST) + &loopback + "mg_name = singlenode\n")
        .unwrap();
    fs::write(world.join("world.mt"), "gameid = example\nbackend = dummy\n").unwrap();
    fs::write(world.join("game/game.conf"), "title = Example\n").unwrap();

    let mut server = Command::new(minetest);
    server.arg("--world").arg(world).arg("--config").arg(world.join("minetest.conf"));
    passes(server.args(["--logfile", ""]).env("HOME", world));
    let autosave = world.join("keystage/autosave/scene-000001.dat");
    let info = passes(Command::new(env!("CARGO_BIN_EXE_keystage")).arg("info").arg(autosave));
    assert!(info.contains("1 entity, 1 key") && info.contains("cart"), "{info}");
}
