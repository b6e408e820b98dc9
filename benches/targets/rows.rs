//! The targets.

use crate::line::Target::{AtLeast, AtMost, AtMostTimes, TimesBetter};
use crate::line::{Line, Target};

pub fn all() -> Vec<Line> {
    [files(), sizes(), calls(), links(), peers(), crowd(), history(), scale(), heavy(), lite(), reduce()]
        .into_iter()
        .flatten()
        .chain(playback())
        .chain(bvh())
        .chain(clock())
        .chain(interest())
        .chain(sending())
        .collect()
}

/// The longest call of something that a script has watched.
fn stall(row: &'static str, what: &str, watched: &str) -> Line {
    Line::new(row, what, format!("{watched}.stall"))
        .note("wall", format!("{watched}.wall"))
        .note("done in", format!("{watched}.time"))
        .against("blocking save", "json/save")
        .target(TimesBetter(1000.0))
}

fn files() -> Vec<Line> {
    vec![
        stall("1", "Stall in a save", "files:scene/save").drawn("Stall in a save"),
        stall("1", "Stall in an autosave", "files:scene/autosave"),
        stall("1", "Stall in a load", "files:scene/load").drawn("Stall in a load"),
        stall("1", "Stall in an SMH import", "import/import"),
        stall("1", "Stall in a join, either end", "files:scene/join").drawn("Stall in a join"),
        Line::new("2", "Longest stall, ten times the scene", "files:ten/stall")
            .against("the scene", "files:scene/stall")
            .target(AtMostTimes(1.5)),
        Line::new("3", "Save with nothing cached", "import/save.time")
            .against("blocking save", "json/save")
            .target(TimesBetter(5.0))
            .drawn("Save, nothing cached"),
        Line::new("4", "Save after one edit, less fsync", "files:scene/resave.work")
            .note("with fsync", "files:scene/resave.time")
            .against("blocking save", "json/save")
            .target(TimesBetter(50.0))
            .drawn("Save after one edit"),
    ]
}

fn sizes() -> Vec<Line> {
    let size = |row, what, scene: &str, variant: &str| {
        Line::new(row, what, format!("sizes/{scene}{variant}")).against("LZMA", format!("sizes/{scene}.lzma"))
    };
    vec![
        size("5", "Lossless save", "scene", "")
            .against("gzip", "sizes/scene.gzip")
            .against("JSON", "sizes/scene.json")
            .target(AtMost(2.8e6))
            .drawn("Lossless save, size"),
        Line::new("5", "The same on no decimal grid", "sizes/live"),
        size("5", "Every twentieth pose", "sparse", "").target(TimesBetter(1.0)),
        size("5", "Generated, eased motion", "eased", "").target(TimesBetter(1.0)),
        size("6", "Save at precision 0.005", "scene", ".rounded").target(AtMost(1.6e6)),
        Line::new("6", "The same on no decimal grid", "sizes/live.rounded").target(AtMost(1.6e6)),
        size("6", "Every twentieth pose", "sparse", ".rounded"),
        size("6", "Generated, eased motion", "eased", ".rounded"),
    ]
}

fn calls() -> Vec<Line> {
    vec![
        Line::new("7", "Load of a native save", "files:scene/load.time")
            .against("cjson decode", "json/decode")
            .target(TimesBetter(10.0))
            .drawn("Load"),
        Line::new("7", "Import of the SMH file", "import/import.time")
            .against("cjson decode", "json/decode")
            .target(TimesBetter(2.0))
            .drawn("Import of the SMH file"),
        Line::new("8", "Memory held by the scene", "files:scene/memory")
            .note("resident", "files:scene/resident")
            .against("Lua tables", "json/memory")
            .target(TimesBetter(5.0))
            .drawn("Memory"),
        Line::new("9", "`set_pose`, the game's vectors", "capture:game/set_pose")
            .against("deep copy", "capture:game/copy")
            .target(AtMostTimes(1.25)),
        Line::new("9", "`set_pose`, plain tables", "capture/set_pose").against("deep copy", "capture/copy"),
        Line::new("9", "`set_joints`, a dense capture", "joints/set_joints")
            .against("one track", "joints/set_key")
            .target(AtMostTimes(1.05)),
        Line::new("9", "Its memory for a pose", "joints/set_joints.memory")
            .against("one track", "joints/set_key.memory")
            .target(AtMostTimes(1.0)),
        Line::new("10", "`sample` at 100,000 keys", "sample/long")
            .against("at 1,000 keys", "sample/short")
            .target(AtMostTimes(1.5)),
        Line::new("10", "Its Lua garbage with `into`", "sample/long.garbage").target(AtMost(0.0)),
    ]
}

fn links() -> Vec<Line> {
    let traffic = |what, scene: &str, figure: &str, times| {
        Line::new("11", what, format!("files:{scene}/{figure}.bytes"))
            .against("save", format!("files:{scene}/size"))
            .target(AtMostTimes(times))
    };
    vec![
        traffic("Bytes for a join", "scene", "join", 1.05),
        traffic("Bytes for a rejoin after one edit", "scene", "rejoin", 0.02),
        traffic("Bytes for a join, 10,000 props", "props10000", "join", 1.05),
        Line::new("11", "Bytes for a rejoin, 10,000 props", "files:props10000/rejoin.bytes")
            .against("save", "files:props10000/size"),
        Line::new("12", "Payload share, 16 kB cap", "streams/share.wide").target(AtLeast(97.0)),
        Line::new("12", "Payload share, 255 text-safe bytes", "streams/share.narrow").target(AtLeast(72.0)),
        Line::new("13", "Most delay that bulk adds to an edit", "streams/added")
            .note("idle link", "streams/idle")
            .target(AtMost(0.15)),
        Line::new("14", "1,000 props moved at once", "props/frames")
            .note("at worst", "props/frames.most")
            .against("one prop to a packet", "props/frames.unpacked")
            .target(AtMost(1.0)),
        Line::new("15", "Overhead for each prop", "props/overhead").target(AtMost(3.0)),
        Line::new("live", "A prop at rest, for each frame", "tumbling/rest").target(AtMost(0.0)),
        Line::new("live", "A tumbling prop with a quaternion", "tumbling/quat").target(AtMost(7.0)),
        Line::new("live", "The same with an angle", "tumbling/angle").target(AtMost(7.0)),
        Line::new("live", "The same at a round trip of 300 ms", "tumbling/far"),
        Line::new("live", "The same among only 10 props", "tumbling/few"),
        Line::new("live", "The same with no unreliable channel", "tumbling/reliable"),
        Line::new("live", "The same with no `state_precision`", "tumbling/exact"),
    ]
}

fn peers() -> Vec<Line> {
    let line = |(what, figure)| {
        let ours = Line::new("16", what, format!("peers:Keystage/{figure}")).target(TimesBetter(2.0));
        let add = |line: Line, peer| line.against(peer, format!("peers:{peer}/{figure}"));
        ["yrs", "Loro", "Automerge"].into_iter().fold(ours, add)
    };
    [("Edits", "edits"), ("Join", "join"), ("Save", "save"), ("Memory", "memory")].map(line).into()
}

fn crowd() -> Vec<Line> {
    let tick = |what, case| {
        Line::new("17", what, format!("crowd:{case}/tick.p99"))
            .note("median", format!("crowd:{case}/tick.median"))
            .against("game tick", format!("crowd:{case}/game_tick"))
    };
    let lag = |what, case| {
        Line::new("17", what, format!("crowd:{case}/lag")).note("each gets", format!("crowd:{case}/rate"))
    };
    vec![
        tick("Server tick, 99th percentile, default budget", "default").target(AtMostTimes(0.1)),
        lag("Longest lag of any peer", "default").target(AtMost(1.0)),
        tick("The same tick, budget 1 ms", "tight").target(AtMostTimes(0.1)),
        lag("Longest lag of any peer", "tight").target(AtMost(1.0)),
        tick("The same tick, budget 5 ms", "ample"),
        lag("Longest lag of any peer", "ample"),
    ]
}

fn history() -> Vec<Line> {
    vec![
        Line::new("history", "100 versions, one edit apart", "history:scene/bytes")
            .against("one save", "history:scene/save")
            .target(AtMostTimes(3.0)),
        Line::new("history", "Adding one, less fsync, to ten times the scene", "history:ten/work")
            .against("the scene", "history:scene/work")
            .target(AtMostTimes(1.5)),
    ]
}

/// Ten times the data may cost ten times as much. The half again is row 2's allowance for noise.
fn scale() -> Vec<Line> {
    let figures = [
        ("load", "load.time", 15.0),
        ("save", "save.time", 15.0),
        ("save after one edit", "resave.work", 15.0),
        ("memory", "memory", 10.5),
        ("longest stall", "stall", 1.5),
    ];
    let scenes = [
        ("Ten times the scene", "ten", "the scene", "scene"),
        ("100,000 props", "props100000", "10,000", "props10000"),
    ];
    let lines = scenes.into_iter().flat_map(|(scene, large, label, small)| {
        // Row 2 has that stall.
        figures.into_iter().filter(move |(_, figure, _)| (large, *figure) != ("ten", "stall")).map(
            move |(what, figure, times)| {
                Line::new("scale", format!("{scene}: {what}"), format!("files:{large}/{figure}"))
                    .against(label, format!("files:{small}/{figure}"))
                    .target(AtMostTimes(times))
            },
        )
    });
    let result = "files:props100000/load_with_done.stall";
    lines.chain([Line::new("scale", "100,000 props: longest stall with a `done`", result)]).collect()
}

fn heavy() -> Vec<Line> {
    let edits = [
        ("Stretching 100,000 keys", "stretch"),
        ("Despawning their entity", "despawn"),
        ("Undoing the load of ten scenes", "undo.ten"),
        ("Freeing them", "free.ten"),
        ("Undoing the load of 100,000 props", "undo.props100000"),
        ("Freeing them", "free.props100000"),
        ("Despawning 100,000 loaded props, 50 a tick", "despawn.props100000"),
        ("Despawning 50,000 in one batch", "batch.server"),
        ("The same from a client", "batch.client"),
        ("Streaming a Lua string of 64 MB", "stream"),
    ];
    // A tick with work to do runs until its budget of 0.5 ms is spent, and then ends the step that it is in.
    edits.map(|(what, edit)| stall("heavy", what, &format!("heavy/{edit}")).target(AtMost(0.001))).into()
}

fn clock() -> Vec<Line> {
    let line = |(what, case)| {
        Line::new("clock", what, format!("clock/{case}.time"))
            .note("median", format!("clock/{case}.median"))
            .note("playheads", format!("clock/{case}.playhead"))
            .target(AtMost(0.005))
    };
    let cases = [
        ("Widest spread of clocks, at 5% loss", "datagrams"),
        ("With no unreliable channel", "reliable"),
        ("While half the clients' wires are jammed", "bulk"),
    ];
    cases.map(line).into()
}

fn interest() -> Vec<Line> {
    let frame = |what, case: &str, label, base: &str, times| {
        Line::new("interest", what, format!("interest/{case}"))
            .against(label, format!("interest/{base}"))
            .target(AtMostTimes(times))
    };
    vec![
        frame(
            "A frame in which 100 of 100,000 props and 8 spheres move",
            "large.100",
            "100 of 10,000",
            "small.100",
            1.5,
        ),
        frame("The same with 1,000 props moving", "large.1000", "100 moving", "large.100", 15.0),
        stall("interest", "A sphere grows to hold 100,000 props", "interest/grow").target(AtMost(0.001)),
        stall("interest", "It teleports away from them", "interest/teleport").target(AtMost(0.001)),
        stall("interest", "Despawning them as one subtree", "interest/subtree").target(AtMost(0.001)),
    ]
}

fn lite() -> Vec<Line> {
    let line = |(what, case)| {
        Line::new("lite", what, format!("lite/{case}.longest"))
            .note("median", format!("lite/{case}.median"))
            .note("taking", format!("lite/{case}.rate"))
    };
    [("Longest call at the default rate", "paced"), ("Longest call with no limit on the rate", "flat_out")]
        .map(line)
        .into()
}

fn playback() -> Vec<Line> {
    let everywhere = [
        ("the sampler", "sampler", Some(0.3)),
        ("`ks_session_sample`", "sample", Some(0.6)),
        ("a key every 20 frames", "sparse", Some(1.0)),
        ("angles", "angles", Some(1.5)),
        ("cubic keys", "cubic", Some(2.0)),
        ("joints on their own frames", "own", Some(1.5)),
    ];
    let only_generated = [
        ("1,000 clips at once", "cold", Some(0.7)),
        ("with scale", "scaled", None),
        ("model space", "model", None),
        ("15 joints", "few", None),
        ("200 joints", "many", None),
        ("steps of up to 140°", "wild", None),
    ];
    let clips = [
        ("playback", "Generated", "playback", [everywhere, only_generated].concat()),
        ("captures", "CMU", "playback:cmu", everywhere.into()),
        ("captures", "Fox", "playback:fox", everywhere.into()),
    ];
    let mut lines = Vec::new();
    for (row, clip, suite, cases) in clips {
        for ((what, case, target), order) in
            cases.iter().flat_map(|&case| [(case, "forward"), (case, "seek")])
        {
            let figure = format!("{suite}/{case}.{order}");
            let line = Line::new(row, format!("{clip}: {what}, {order}"), &figure);
            lines.push(
                line.against("plain loop", figure + ".plain")
                    .target(target.map_or(Target::None, AtMostTimes)),
            );
        }
    }
    lines
}

fn bvh() -> Vec<Line> {
    let growth = |what, work: &str| {
        Line::new("bvh", what, format!("bvh_import:long/{work}.time"))
            .note("stall", format!("bvh_import:long/{work}.stall"))
            .against("a tenth of it", format!("bvh_import:short/{work}.time"))
            .target(AtMostTimes(15.0))
    };
    vec![
        Line::new("bvh", "Import of 60,000 frames of BVH", "bvh_import:long/import.time")
            .note("file", "bvh_import:long/size")
            .against("three.js", "three:long/parse")
            .target(TimesBetter(1.0)),
        growth("Its growth", "import"),
        growth("Exporting it again", "export"),
    ]
}

fn reduce() -> Vec<Line> {
    let line = |(what, take)| {
        Line::new("reduce", format!("Keys kept at 1 mm: {what}"), format!("reduce/{take}.kept"))
            .note("worst error", format!("reduce/{take}.error"))
            .note("done in", format!("reduce/{take}.time"))
            .against("dense", format!("reduce/{take}.dense"))
    };
    let takes = [
        ("CMU, linear", "cmu.linear"),
        ("CMU, cubic", "cmu.cubic"),
        ("fox, linear", "fox.linear"),
        ("fox, cubic", "fox.cubic"),
    ];
    let longer = Line::new("reduce", "Reducing CMU ten times over", "reduce/ten.time")
        .note("stall", "reduce/ten.stall")
        .against("once", "reduce/cmu.linear.time")
        .target(AtMostTimes(15.0));
    takes.into_iter().map(line).chain([longer]).collect()
}

fn sending() -> Vec<Line> {
    let figure = |name: &str, kind: &str| format!("sending:bytes/{name}{kind}");
    let sent =
        |what, name| Line::new("sending", what, figure(name, "")).note("rsync", figure(name, ".rsync"));
    let share = |what, name, most| {
        sent(what, name).against("the file", figure(name, ".file")).target(AtMostTimes(most))
    };
    let packed = |what, name| {
        let line = sent(what, name).note("the file", figure(name, ".file"));
        line.against("gzip", figure(name, ".gzip")).target(AtMostTimes(1.1))
    };
    vec![
        share("Random bytes, 1% changed in ten places", "changed", 0.02),
        share("The scene's JSON, likewise", "changed.scene", 0.02),
        packed("Generated bytes that gzip halves", "halved"),
        packed("The rsync program", "program"),
        share("Sent after the receiver is killed at 90%", "resumed", 0.12),
        Line::new("large", "Memory for one file to 8 peers, all ends", "sending:large/large.memory")
            .against("the file", "sending:large/large.file")
            .target(AtMost(32e6)),
        Line::new("large", "Stall at any end", "sending:large/large.stall")
            .note("wall", "sending:large/large.wall")
            .note("done in", "sending:large/large.time")
            .target(AtMost(0.001)),
    ]
}
