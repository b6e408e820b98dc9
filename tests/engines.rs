//! Runs the module in LÖVE and Minetest, and installs it with LuaRocks. Every socket is on loopback.
//!
//! A test whose program is not installed is skipped, unless `CI` is set.
#![cfg(target_os = "linux")]

use std::io::{self, BufRead, BufReader, PipeReader};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use lua_host::{library, repository};
use tempfile::tempdir;

const LUA: &str = if cfg!(feature = "lua54") { "5.4" } else { "5.1" };

fn installed(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/games".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    if found.is_none() {
        assert!(env::var_os("CI").is_none(), "{name} is not installed");
        eprintln!("skipped: {name} is not installed");
    }
    found
}

/// A running program, which is killed if the test fails first. The scripts have deadlines of their own.
struct Process {
    child: Child,
    output: BufReader<PipeReader>,
    printed: String,
}

impl Process {
    fn start(mut command: Command) -> Self {
        let (reader, writer) = io::pipe().unwrap();
        command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        Self { child: command.spawn().unwrap(), output: BufReader::new(reader), printed: String::new() }
    }

    /// Waits for a line that starts with `prefix`, and gives the rest of it.
    fn says(&mut self, prefix: &str) -> String {
        for line in (&mut self.output).lines().map(Result::unwrap) {
            self.printed.extend([&line, "\n"]);
            if let Some(rest) = line.strip_prefix(prefix) {
                return rest.into();
            }
        }
        panic!("the program ended without saying {prefix:?}");
    }

    fn succeeds(mut self) {
        self.printed += &io::read_to_string(&mut self.output).unwrap();
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        println!("{}", self.printed);
    }
}

#[test]
#[cfg_attr(feature = "lua54", ignore = "LÖVE runs LuaJIT")]
fn three_love_processes_end_with_one_scene_which_outlives_them() {
    let (Some(love), Some(xvfb)) = (installed("love"), installed("xvfb-run")) else { return };
    let home = tempdir().unwrap();
    let play = |part: &str, args: &[&str]| {
        // One player has a window, so that the drawing runs too.
        let has_window = part == "late";
        let mut command = Command::new(if has_window { &xvfb } else { &love });
        if has_window {
            command.arg("--auto-servernum").arg(&love).env("KEYSTAGE_WINDOW", "1");
        }
        command.arg("tests/engines/love").args(args).current_dir(repository());
        command.env("KEYSTAGE_PART", part).env("XDG_DATA_HOME", home.path());
        command.env("LUA_CPATH", library().with_file_name("lib?.so"));
        Process::start(command)
    };

    let mut server = play("server", &["serve", "127.0.0.1:0"]);
    let address = server.says("listening on ");
    let mut early = play("early", &["join", "ada", &address]);
    early.says("dragging");
    let mut late = play("late", &["lag", "bo", &address]);

    let digest = late.says("digest ");
    assert_eq!(early.says("digest "), digest);
    assert_eq!(server.says("digest "), digest);
    [server, early, late].into_iter().for_each(Process::succeeds);

    let mut returning = play("returning", &["host", "ada", "127.0.0.1:0"]);
    assert_eq!(returning.says("digest "), digest);
    returning.succeeds();
}

#[test]
#[cfg_attr(feature = "lua54", ignore = "Minetest runs LuaJIT")]
fn a_trusted_minetest_mod_records_syncs_saves_and_loads() {
    let Some(minetest) = installed("minetestserver") else { return };
    let world = tempdir().unwrap();
    let (world, the_mod) = (world.path(), world.path().join("game/mods/keystage_smoke"));
    fs::create_dir_all(&the_mod).unwrap();
    for file in ["init.lua", "mod.conf"] {
        fs::copy(repository().join("tests/engines/minetest").join(file), the_mod.join(file)).unwrap();
    }
    fs::copy(library(), the_mod.join("libkeystage.so")).unwrap();
    let port = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "secure.trusted_mods = keystage_smoke\nmg_name = singlenode\n\
         bind_address = 127.0.0.1\nport = {port}\nipv6_server = false\nserver_announce = false\n"
    );
    fs::write(world.join("minetest.conf"), settings).unwrap();
    fs::write(world.join("world.mt"), "gameid = smoke\nbackend = dummy\n").unwrap();
    fs::write(world.join("game/game.conf"), "title = Smoke\n").unwrap();

    let mut command = Command::new(minetest);
    command.arg("--world").arg(world).arg("--config").arg(world.join("minetest.conf"));
    command.args(["--logfile", "", "--color", "never"]).env("HOME", world);
    let mut server = Process::start(command);
    let digest = server.says("digest ");
    server.says("closed");
    server.succeeds();

    let mut info = Command::new(env!("CARGO_BIN_EXE_keystage"));
    let info = info.arg("info").arg(world.join("keystage/ride.dat")).arg("--json").output().unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&info.stdout).unwrap()["digest"], digest);
}

#[test]
fn luarocks_installs_the_module_and_the_lite_peer() {
    let (Some(luarocks), Some(lua)) = (installed("luarocks"), installed(&format!("lua{LUA}"))) else {
        return;
    };
    let tree = tempdir().unwrap();
    let tree = tree.path();

    // Unoptimised to be quick, and in a folder of its own so that it replaces no library that is in use.
    let mut make = Command::new(luarocks);
    make.args(["--lua-version", LUA, "--tree"]).arg(tree).arg("make").current_dir(repository());
    make.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("rock"));
    make.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env("CARGO_PROFILE_RELEASE_LTO", "off");
    Process::start(make).succeeds();

    let mut script = Command::new(lua);
    script.arg(repository().join("tests/engines/rock.lua")).current_dir(tree);
    script.env("LUA_PATH", tree.join(format!("share/lua/{LUA}/?.lua")));
    script.env("LUA_CPATH", tree.join(format!("lib/lua/{LUA}/?.so")));
    let mut script = Process::start(script);
    assert_eq!(script.says("hello from Lua "), LUA);
    script.succeeds();
}
