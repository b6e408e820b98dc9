//! The shell commands of the manual that these tests do not run, since they build the crate again, open a window or
//! take minutes.

use std::fs;

use lua_host::repository;

use crate::page::manual;

/// A part of a command; the file that does the same; and a part of that file which shows it.
const COVERED: &[(&str, &str, &str)] = &[
    ("cargo test", ".ci/run", "cargo test --locked"),
    ("--example demo", "tests/lua.rs", "examples/demo/demo.lua"),
    ("love examples/love", "tests/engines.rs", "tests/engines/love"),
    ("luarocks ", "tests/engines.rs", "tests/engines/rock.lua"),
    // The rest are not part of CI.
    ("bindings/godot/build ", "scripts/test-godot", "bindings/godot/build"),
    ("godot --path examples/godot", "scripts/test-godot", "examples/godot"),
    ("LUA_CPATH='lib/", "tests/platforms/sdk.sh", "sdk_runs_lua()"),
    ("pkg-config --", "tests/platforms/sdk.sh", "pkg_config_links_static()"),
    ("LD_LIBRARY_PATH=lib ", "tests/platforms/sdk.sh", "pkg_config_links_shared()"),
    ("cargo install ", "scripts/test-install", "cargo install"),
];

/// These are checks themselves, which are run by hand.
const SLOW_CHECKS: &[&str] = &["cargo bench ", "fuzz/run ", "scripts/test-"];

pub fn covers(command: &str) -> bool {
    COVERED.iter().map(|(part, ..)| part).chain(SLOW_CHECKS).any(|part| command.contains(part))
}

#[test]
fn each_exception_is_needed_and_true() {
    let blocks = manual().into_iter().flat_map(|page| page.blocks);
    let commands: String = blocks.filter(|block| block.language == "sh").map(|block| block.code).collect();
    for part in COVERED.iter().map(|(part, ..)| part).chain(SLOW_CHECKS) {
        assert!(commands.contains(part), "no command in the manual has {part:?}");
    }
    for (part, file, evidence) in COVERED {
        let text = fs::read_to_string(repository().join(file)).unwrap();
        assert!(text.contains(evidence), "{file} lacks {evidence:?}, so it may not cover {part:?}");
    }
}
