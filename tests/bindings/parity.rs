//! The header, the Lua module and its annotations offer the same calls.
//!
//! A call is written as its owner and its name, so `player:set_key` and `ks_player_set_key` are "player set_key".

use std::collections::BTreeSet;
use std::fs;

use lua_host::{Host, Version, repository};

use crate::header::Header;
use crate::tools::passes;

/// What C has in place of a Lua call. Every other call has the same name in both.
const RESPELLED: &[(&str, &[&str])] = &[
    ("ks server", &["ks_server_new"]),
    ("ks client", &["ks_client_new"]),
    ("ks take_log", &["ks_set_log"]),
    ("ks vector", &["ks_builder_vector"]),
    ("ks angle", &["ks_builder_angle"]),
    ("ks quat", &["ks_builder_quat"]),
    ("player despawn", &["ks_player_despawn", "ks_player_despawn_subtree"]),
    ("player delete_save", &["ks_player_delete_save", "ks_player_purge_save"]),
    (
        "player set_track",
        &["ks_player_set_track", "ks_player_set_track_loop", "ks_player_set_track_per_joint"],
    ),
    ("player history", &["ks_player_history", "ks_player_step_labels"]),
    ("player batch", &["ks_player_begin_batch", "ks_player_end_batch", "ks_player_cancel_batch"]),
    ("server sample_all", &["ks_sampler_sample"]),
    ("client sample_all", &["ks_sampler_sample"]),
    ("server sample_pose", &["ks_sampler_sample"]),
    ("client sample_pose", &["ks_sampler_sample"]),
    ("server sampler", &["ks_sampler_new"]),
    ("client sampler", &["ks_sampler_new"]),
    ("sampler sample", &["ks_sampler_sample"]),
    // A C program has the floats, and compares them itself.
    ("sampler sample_changes", &[]),
    // In C a player is an id, and there is no object to get.
    ("server host", &[]),
    ("server player", &[]),
    ("client player", &[]),
];

/// What Lua does with its own tables, errors, callbacks and collector. A name that ends in `_` is a prefix.
const ONLY_IN_C: &[&str] = &[
    "ks_value_",
    "ks_builder_",
    "ks_sampler_",
    "ks_abi_version",
    "ks_version",
    "ks_last_error",
    "ks_status_name",
    "ks_session_events",
    "ks_session_free",
];

fn in_the_module() -> BTreeSet<String> {
    let version = if cfg!(feature = "lua54") { Version::Lua54 } else { Version::Lua51 };
    passes(&mut Host::Plain(version).script("tests/bindings/calls.lua")).lines().map(Into::into).collect()
}

/// A session's call is both a server's and a client's.
fn calls(owner: &str, name: &str) -> Vec<String> {
    let owners = if owner == "session" { &["server", "client"][..] } else { &[owner] };
    owners.iter().map(|owner| format!("{owner} {name}")).collect()
}

fn assert_same(ours: &BTreeSet<String>, what: &str) {
    let module = in_the_module();
    let (missing, extra): (Vec<_>, Vec<_>) =
        (module.difference(ours).collect(), ours.difference(&module).collect());
    assert!(
        missing.is_empty() && extra.is_empty(),
        "only in the module: {missing:?}\nonly in {what}: {extra:?}"
    );
}

#[test]
fn the_annotations_offer_what_the_module_does() {
    let text = fs::read_to_string(repository().join("bindings/keystage.lua")).unwrap();
    let declared = text
        .lines()
        .filter_map(|line| line.strip_prefix("function ")?.split('(').next()?.split_once([':', '.']));
    assert_same(
        &declared.flat_map(|(owner, name)| calls(&owner.to_lowercase(), name)).collect(),
        "the annotations",
    );
}

#[test]
fn the_header_offers_what_the_module_does() {
    let names: Vec<_> = Header::read().functions.into_iter().map(|function| function.head.name).collect();
    let mut offered = BTreeSet::new();
    for (call, functions) in RESPELLED {
        assert!(functions.iter().all(|function| names.iter().any(|name| name == function)), "C lacks {call}");
        offered.insert((*call).to_owned());
    }
    let is_respelled = |name: &str| RESPELLED.iter().any(|(_, all)| all.contains(&name));
    let is_only_in_c = |name: &str| {
        ONLY_IN_C.iter().any(|only| name == *only || (only.ends_with('_') && name.starts_with(only)))
    };
    for name in names.iter().filter(|name| !is_respelled(name) && !is_only_in_c(name)) {
        let (owner, name) = name["ks_".len()..].split_once('_').unwrap();
        offered.extend(calls(owner, name));
    }
    assert_same(&offered, "the header");
}
