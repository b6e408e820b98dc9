//! What is measured, and its targets, in the order of `docs/performance.md`.

use crate::line::Target::{AtLeast, AtMost, AtMostTimes, TimesBetter};
use crate::line::{Line, Target};
use crate::pages::{PERFORMANCE, README};
use crate::table::{Layout, Table};

/// The frame rule's bound on any call, in seconds.
const LONGEST_CALL: Target = AtMost(0.001);
/// Ten times the data may take ten times as long, and half again is allowed for noise.
const IN_STEP: Target = AtMostTimes(15.0);
/// More data should take no longer, with the same allowance.
const LEVEL: Target = AtMostTimes(1.5);

pub fn tables() -> Vec<Table> {
    let table = |name, lines| Table { name, page: PERFORMANCE, layout: Layout::Rows, lines };
    vec![
        Table { page: README, layout: Layout::Summary, ..table("headline", headline()) },
        table("stalls", stalls()),
        table("heavy", heavy()),
        table("recording", recording()),
        table("lite", lite()),
        table("sizes", sizes()),
        table("history", history()),
        table("reduce", reduce()),
        table("files", files()),
        table("scale", scale()),
        table("bvh", bvh()),
        table("crowd", crowd()),
        table("joins", joins()),
        table("streams", streams()),
        table("live", live()),
        table("clock", clock()),
        table("interest", interest()),
        table("sending", sending()),
        table("large", large()),
        table("sampling", sampling()),
        Table { layout: Layout::Ratios, ..table("playback", playback()) },
        Table { layout: Layout::Peers, ..table("peers", peers()) },
    ]
}

/// The chart's panels. Each reference is a bar.
pub fn chart() -> Vec<Line> {
    vec![
        beside_crdts("Ten editors: speed", "edits"),
        beside_crdts("Ten editors: size of the save", "save"),
        beside_crdts("Ten editors: memory", "memory"),
        Line::new("Size of a Stop Motion Helper scene", "sizes/scene")
            .against("LZMA", "sizes/scene.lzma")
            .against("gzip", "sizes/scene.gzip"),
        Line::new("Importing a long BVH file", "bvh_import:long/import.time")
            .against("three.js", "three:long/parse"),
        Line::new("Sending a file of which 1% changed", "sending:bytes/changed")
            .against("rsync", "sending:bytes/changed.rsync"),
    ]
}

fn headline() -> Vec<Line> {
    vec![
        Line::new("The game's longest stall in a save", "files:scene/save.stall")
            .against("to encode and write the JSON", "json/save"),
        Line::new("The same in a load", "files:scene/load.stall").against("to decode it", "json/decode"),
        Line::new("A lossless save of values with four decimals, as the JSON has", "sizes/scene")
            .against("as JSON", "sizes/scene.json")
            .against("with LZMA", "sizes/scene.lzma"),
        Line::new("The same with every digit, as the game records values", "sizes/live"),
        Line::new("Memory", "files:scene/memory").against("as Lua tables", "json/memory"),
        Line::new("Playing one bone for one frame", "playback/sampler.forward")
            .against("in a plain C loop", "playback/sampler.forward.plain"),
    ]
}

/// The longest call of something that a script has watched.
fn stall(what: &str, watched: &str) -> Line {
    Line::new(what, format!("{watched}.stall"))
        .note("wall", format!("{watched}.wall"))
        .note("done in", format!("{watched}.time"))
}

fn stalls() -> Vec<Line> {
    let work = [
        ("Stall in a save", "files:scene/save"),
        ("Stall in an autosave", "files:scene/autosave"),
        ("Stall in a load", "files:scene/load"),
        ("Stall in an SMH import", "import/import"),
        ("Stall in a join, at either end", "files:scene/join"),
    ];
    let line = |(what, watched)| {
        stall(what, watched).against("blocking save", "json/save").target(TimesBetter(1000.0))
    };
    let larger = [
        Line::new("Longest stall with ten times the scene", "files:ten/stall")
            .against("the scene", "files:scene/stall")
            .target(LEVEL),
        Line::new("Longest stall with 100,000 props", "files:props100000/stall")
            .against("10,000 props", "files:props10000/stall")
            .target(LEVEL),
    ];
    work.map(line).into_iter().chain(larger).collect()
}

fn heavy() -> Vec<Line> {
    let edits = [
        ("Stall in stretching 100,000 keys", "stretch"),
        ("Stall in despawning their entity", "despawn"),
        ("Stall in undoing the load of ten scenes", "undo.ten"),
        ("Stall in freeing those scenes", "free.ten"),
        ("Stall in undoing the load of 100,000 props", "undo.props100000"),
        ("Stall in freeing those props", "free.props100000"),
        ("Stall in despawning 100,000 loaded props, 50 a tick", "despawn.props100000"),
        ("Stall in despawning 50,000 props in one batch", "batch.server"),
        ("Stall in that batch from a client", "batch.client"),
        ("Stall in streaming a Lua string of 64 MB", "stream"),
    ];
    let lines = edits.map(|(what, edit)| stall(what, &format!("heavy/{edit}")).target(LONGEST_CALL));
    let result = "files:props100000/load_with_done.stall";
    lines.into_iter().chain([Line::new("Stall in loading 100,000 props with a `done`", result)]).collect()
}

fn recording() -> Vec<Line> {
    vec![
        Line::new("`set_pose`, with the game's vectors", "capture:game/set_pose")
            .against("deep copy", "capture:game/copy")
            .target(AtMostTimes(1.25)),
        Line::new("`set_pose`, with plain tables", "capture/set_pose").against("deep copy", "capture/copy"),
        Line::new("`set_joints`, with every joint", "joints/set_joints")
            .against("`set_key`", "joints/set_key")
            .target(AtMostTimes(1.05)),
        Line::new("Memory for one pose from `set_joints`", "joints/set_joints.memory")
            .against("`set_key`", "joints/set_key.memory")
            .target(AtMostTimes(1.0)),
    ]
}

fn lite() -> Vec<Line> {
    let line = |(what, case)| {
        Line::new(what, format!("lite/{case}.longest"))
            .note("median", format!("lite/{case}.median"))
            .note("receiving", format!("lite/{case}.rate"))
    };
    [("Longest call at the default rate", "paced"), ("Longest call with no limit on the rate", "flat_out")]
        .map(line)
        .into()
}

fn sizes() -> Vec<Line> {
    let size = |what, scene: &str, variant: &str| {
        Line::new(what, format!("sizes/{scene}{variant}")).against("LZMA", format!("sizes/{scene}.lzma"))
    };
    vec![
        size("The scene, lossless", "scene", "")
            .against("gzip", "sizes/scene.gzip")
            .against("JSON", "sizes/scene.json")
            .target(AtMost(2.8e6)),
        Line::new("The scene with every digit, lossless", "sizes/live").target(AtMost(4e6)),
        size("Every twentieth pose, lossless", "sparse", "").target(TimesBetter(1.0)),
        size("Generated, eased motion, lossless", "eased", "").target(TimesBetter(1.0)),
        size("The scene, rounded", "scene", ".rounded").target(AtMost(1.6e6)),
        Line::new("The scene with every digit, rounded", "sizes/live.rounded").target(AtMost(1.6e6)),
        size("Every twentieth pose, rounded", "sparse", ".rounded"),
        size("Generated, eased motion, rounded", "eased", ".rounded"),
    ]
}

fn history() -> Vec<Line> {
    vec![
        Line::new("100 versions, one edit apart", "history:scene/bytes")
            .against("one save", "history:scene/save")
            .target(AtMostTimes(3.0)),
        Line::new("Adding a version of ten times the scene, less fsync", "history:ten/work")
            .against("the scene", "history:scene/work")
            .target(LEVEL),
    ]
}

fn reduce() -> Vec<Line> {
    let line = |(what, take)| {
        Line::new(what, format!("reduce/{take}.kept"))
            .note("worst error", format!("reduce/{take}.error"))
            .against("before", format!("reduce/{take}.dense"))
    };
    let takes = [
        ("CMU, linear", "cmu.linear"),
        ("CMU, cubic", "cmu.cubic"),
        ("Fox, linear", "fox.linear"),
        ("Fox, cubic", "fox.cubic"),
    ];
    let longer = Line::new("Reducing CMU ten times over", "reduce/ten.time")
        .note("stall", "reduce/ten.stall")
        .against("once", "reduce/cmu.linear.time")
        .target(IN_STEP);
    takes.into_iter().map(line).chain([longer]).collect()
}

fn files() -> Vec<Line> {
    vec![
        Line::new("Save with nothing cached", "import/save.time")
            .against("blocking save", "json/save")
            .target(TimesBetter(5.0)),
        Line::new("Save after one edit, less fsync", "files:scene/resave.work")
            .note("with fsync", "files:scene/resave.time")
            .against("blocking save", "json/save")
            .target(TimesBetter(50.0)),
        Line::new("Load of a Keystage save", "files:scene/load.time")
            .against("cjson decode", "json/decode")
            .target(TimesBetter(10.0)),
        Line::new("Import of the SMH file", "import/import.time")
            .against("cjson decode", "json/decode")
            .target(TimesBetter(2.0)),
        Line::new("Memory held by the scene", "files:scene/memory")
            .note("resident", "files:scene/resident")
            .against("Lua tables", "json/memory")
            .target(TimesBetter(5.0)),
    ]
}

fn scale() -> Vec<Line> {
    let figures = [
        ("Load of", "load.time", IN_STEP),
        ("Save of", "save.time", IN_STEP),
        ("Save after one edit of", "resave.work", IN_STEP),
        ("Memory for", "memory", AtMostTimes(10.5)),
    ];
    let scenes = [
        ("ten times the scene", "ten", "the scene", "scene"),
        ("100,000 props", "props100000", "10,000 props", "props10000"),
    ];
    let lines = |(scene, large, label, small)| {
        figures.map(|(what, figure, target)| {
            Line::new(format!("{what} {scene}"), format!("files:{large}/{figure}"))
                .against(label, format!("files:{small}/{figure}"))
                .target(target)
        })
    };
    scenes.into_iter().flat_map(lines).collect()
}

fn bvh() -> Vec<Line> {
    let growth = |what, work: &str| {
        Line::new(what, format!("bvh_import:long/{work}.time"))
            .note("stall", format!("bvh_import:long/{work}.stall"))
            .against("a tenth of the file", format!("bvh_import:short/{work}.time"))
            .target(IN_STEP)
    };
    vec![
        Line::new("Import, beside three.js", "bvh_import:long/import.time")
            .against("three.js", "three:long/parse")
            .target(TimesBetter(1.0)),
        growth("Import, as the file grows", "import"),
        growth("Export to a Lua string, as the file grows", "export"),
    ]
}

fn crowd() -> Vec<Line> {
    let tick = |budget, case| {
        Line::new(format!("Server tick, 99th percentile, at {budget}"), format!("crowd:{case}/tick.p99"))
            .note("median", format!("crowd:{case}/tick.median"))
            .against("game tick", format!("crowd:{case}/game_tick"))
    };
    let lag = |budget, case| {
        Line::new(format!("Longest lag of any client at {budget}"), format!("crowd:{case}/lag"))
            .note("each gets", format!("crowd:{case}/rate"))
    };
    vec![
        tick("the default budget", "default").target(AtMostTimes(0.1)),
        lag("the default budget", "default").target(AtMost(1.0)),
        tick("a budget of 1 ms", "tight").target(AtMostTimes(0.1)),
        lag("a budget of 1 ms", "tight").target(AtMost(1.0)),
        tick("a budget of 5 ms", "ample"),
        lag("a budget of 5 ms", "ample"),
    ]
}

fn joins() -> Vec<Line> {
    let traffic = |what, scene: &str, figure: &str| {
        Line::new(what, format!("files:{scene}/{figure}.bytes"))
            .against("save", format!("files:{scene}/size"))
    };
    vec![
        traffic("Joining the scene", "scene", "join").target(AtMostTimes(1.05)),
        traffic("Rejoining the scene after one edit", "scene", "rejoin").target(AtMostTimes(0.02)),
        traffic("Joining 10,000 props", "props10000", "join").target(AtMostTimes(1.05)),
        traffic("Rejoining 10,000 props", "props10000", "rejoin"),
    ]
}

fn streams() -> Vec<Line> {
    vec![
        Line::new("Payload's share of the bytes, in messages of 16 kB", "streams/share.wide")
            .target(AtLeast(97.0)),
        Line::new("Payload's share in text-safe messages of 255 bytes", "streams/share.narrow")
            .target(AtLeast(72.0)),
        Line::new("Most delay that a stream adds to an edit", "streams/added")
            .note("idle link", "streams/idle")
            .target(AtMost(0.15)),
    ]
}

fn live() -> Vec<Line> {
    vec![
        Line::new("A prop at rest whose state is set every frame", "tumbling/rest").target(AtMost(0.0)),
        Line::new("A tumbling prop with a quaternion", "tumbling/quat").target(AtMost(7.0)),
        Line::new("A tumbling prop with an angle", "tumbling/angle").target(AtMost(7.0)),
        Line::new("A tumbling prop at a round trip of 300 ms", "tumbling/far"),
        Line::new("A tumbling prop among only 10", "tumbling/few"),
        Line::new("A tumbling prop with no unreliable channel", "tumbling/reliable"),
        Line::new("A tumbling prop with no `state_precision`", "tumbling/exact"),
        Line::new("Sending 1,000 props that moved at once", "props/frames")
            .note("at worst", "props/frames.most")
            .against("one prop to a packet", "props/frames.unpacked")
            .target(AtMost(1.0)),
        Line::new("Bytes for each of those props, less the state's own 24", "props/overhead")
            .target(AtMost(3.0)),
        Line::new("The server's time for a state and a client, with 8 clients", "state_time/send.8")
            .note("with two", "state_time/send.2")
            .note("with one", "state_time/send.1"),
        Line::new("A client's time for a state", "state_time/receive.1"),
        stall("Sending a state of 1 MB", "large_state/down"),
        stall("Handing it over", "large_state/handover"),
        stall("Sending it from a client", "large_state/up"),
    ]
}

fn clock() -> Vec<Line> {
    let line = |(what, case)| {
        Line::new(what, format!("clock/{case}.time"))
            .note("median", format!("clock/{case}.median"))
            .note("playheads", format!("clock/{case}.playhead"))
            .target(AtMost(0.005))
    };
    let cases = [
        ("Widest spread with 5% of datagrams lost", "datagrams"),
        ("Widest spread with no unreliable channel", "reliable"),
        ("Widest spread while half the clients' links are jammed", "bulk"),
    ];
    cases.map(line).into()
}

fn interest() -> Vec<Line> {
    vec![
        Line::new("A frame in which 100 of 100,000 props move", "interest/large.100")
            .against("100 of 10,000:", "interest/small.100")
            .target(LEVEL),
        Line::new("A frame in which 1,000 of them move", "interest/large.1000")
            .against("100 of them:", "interest/large.100")
            .target(IN_STEP),
        stall("Stall as a sphere grows to hold 100,000 props", "interest/grow").target(LONGEST_CALL),
        stall("Stall as the sphere jumps away from them", "interest/teleport").target(LONGEST_CALL),
        stall("Stall as they are despawned as one subtree", "interest/subtree").target(LONGEST_CALL),
    ]
}

fn sending() -> Vec<Line> {
    let figure = |name: &str, kind: &str| format!("sending:bytes/{name}{kind}");
    let sent = |what, name| Line::new(what, figure(name, "")).note("rsync", figure(name, ".rsync"));
    let share = |what, name, most| {
        sent(what, name).against("the file", figure(name, ".file")).target(AtMostTimes(most))
    };
    let packed =
        |what, name| sent(what, name).against("gzip", figure(name, ".gzip")).target(AtMostTimes(1.1));
    vec![
        share("Random bytes, 1% changed in ten places", "changed", 0.02),
        share("The scene's JSON, changed likewise", "changed.scene", 0.02),
        packed("Generated bytes that gzip halves", "halved"),
        packed("The rsync program", "program"),
        share("Sent after the receiver is killed at 90%", "resumed", 0.12),
    ]
}

fn large() -> Vec<Line> {
    vec![
        Line::new("Memory for one large file to 8 clients", "sending:large/large.memory")
            .note("the file", "sending:large/large.file")
            .target(AtMost(32e6)),
        stall("Stall in sending that file", "sending:large/large").target(LONGEST_CALL),
    ]
}

fn sampling() -> Vec<Line> {
    vec![
        Line::new("One bone from the C sampler, going forward", "playback/sampler.forward")
            .against("plain loop", "playback/sampler.forward.plain"),
        Line::new("`sample` from Lua, among 100,000 keys", "sample/long")
            .against("among 1,000 keys", "sample/short")
            .target(LEVEL),
        Line::new("Lua garbage from `sample` with `into`", "sample/long.garbage").target(AtMost(0.0)),
    ]
}

fn playback() -> Vec<Line> {
    let everywhere = [
        ("A quaternion and a position on every frame", "sampler", AtMostTimes(0.3)),
        ("The same through `ks_session_sample`", "sample", AtMostTimes(0.6)),
        ("A key every 20 frames", "sparse", AtMostTimes(1.0)),
        ("Angles", "angles", AtMostTimes(1.5)),
        ("Cubic keys", "cubic", AtMostTimes(2.0)),
        ("Joints keyed on their own frames", "own", AtMostTimes(1.5)),
    ];
    let only_generated = [
        ("1,000 clips at once", "cold", AtMostTimes(0.7)),
        ("With scale", "scaled", Target::None),
        ("In model space", "model", Target::None),
        ("15 joints", "few", Target::None),
        ("200 joints", "many", Target::None),
        ("Steps of up to 140°", "wild", Target::None),
    ];
    let clips = [
        ("Generated", "playback", [everywhere, only_generated].concat()),
        ("CMU", "playback:cmu", everywhere.into()),
        ("Fox", "playback:fox", everywhere.into()),
    ];
    let mut lines = Vec::new();
    for (clip, suite, cases) in clips {
        for (what, case, target) in cases {
            lines.extend(["forward", "seek"].map(|order| {
                let figure = format!("{suite}/{case}.{order}");
                let line = Line::new(what, &figure).in_column(format!("{clip}, {order}"));
                line.against("plain loop", figure + ".plain").target(target)
            }));
        }
    }
    lines
}

fn beside_crdts(what: &str, figure: &str) -> Line {
    let add = |line: Line, peer| line.against(peer, format!("peers:{peer}/{figure}"));
    ["yrs", "Loro", "Automerge"].into_iter().fold(Line::new(what, format!("peers:Keystage/{figure}")), add)
}

fn peers() -> Vec<Line> {
    vec![
        beside_crdts("Speed of editing", "edits").target(TimesBetter(2.5)),
        beside_crdts("Bytes for a join", "join").target(TimesBetter(2.0)),
        beside_crdts("Size of the save", "save").target(TimesBetter(2.0)),
        beside_crdts("Memory", "memory").target(TimesBetter(2.0)),
    ]
}
