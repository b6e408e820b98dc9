//! Generated SMH files.

use super::*;

pub fn frame(position: i32, data: Value) -> Value {
    json!({"Position": position, "EaseIn": 0, "EaseOut": 0, "EntityData": data})
}

pub fn entity(name: &str, frames: impl IntoIterator<Item = Value>) -> Value {
    json!({"Model": "a.mdl", "Properties": {"Name": name}, "Frames": Vec::from_iter(frames)})
}

pub fn file(entities: impl IntoIterator<Item = Value>) -> String {
    json!({"Map": "gm_flatgrass", "Entities": Vec::from_iter(entities)}).to_string()
}

fn place([x, y, z]: [f64; 3], [pitch, yaw, roll]: [f64; 3]) -> Value {
    json!({"Pos": format!("[{x:.3} {y:.3} {z:.3}]"), "Ang": format!("{{{pitch:.3} {yaw:.3} {roll:.3}}}")})
}

/// A short film: a hero keyed by hand kicks a ball, whose bounces were recorded, and a camera follows.
pub fn kick() -> String {
    let eased =
        |position, data| json!({"Position": position, "EaseIn": 0.5, "EaseOut": 0.5, "EntityData": data});
    let poses =
        [(0, -120, 0), (24, -60, 10), (44, -12, 0), (52, -6, -20), (60, 0, 35), (90, 12, 60), (150, 12, 60)];
    let hero = poses.into_iter().chain([(180, 50, 170), (240, -40, 200)]).map(|(at, x, yaw)| {
        let position = place([x.into(), (yaw / 4).into(), 36.0], [0.0, yaw.into(), 0.0]);
        let flex = json!({"Scale": 1, "Weights": {"0": u8::from(at >= 150)}});
        eased(at, json!({"position": position, "flex": flex, "skin": u8::from(at >= 180), "modelscale": 1}))
    });
    let (mut x, mut z, mut speed, mut climb) = (8.0, 6.0, 2.6, 6.0);
    let ball = (60..=220).map(|at| {
        (x, z, speed, climb) = (x + speed, z + climb, speed * 0.985, climb - 0.25);
        if z < 6.0 {
            (z, climb) = (6.0, climb * -0.65);
        }
        frame(at, json!({"position": place([x, 0.0, z], [0.0; 3]), "skin": 0}))
    });
    let shots = [(0, 75), (50, 75), (70, 40), (160, 40), (240, 90)];
    let camera = shots.map(|(at, fov)| eased(at, json!({"advcamera": {"FOV": fov, "Roll": 0}})));
    let cues = [60, 108, 180].map(|at| frame(at, json!({"world": {"Console": "play thud.wav"}})));
    file([entity("hero", hero), entity("ball", ball), entity("camera", camera), entity("world", cues)])
}

/// One track of numbers that lie on no grid, in many blocks.
pub fn noise(keys: i32) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    file([entity("hero", (0..keys).map(|at| frame(at, json!({"height": rng.f64() * 100.0}))))])
}

/// Markup, a terminal's escape sequences, a right-to-left override, and characters that XML cannot hold.
pub const AWKWARD: &str = "</text><b a=\"&\">\u{1b}[2J\u{9b}\u{202e}\u{ffff}\n]]>";

/// With that text wherever a user can put some.
pub fn awkward(number: i32) -> String {
    let key = |at| frame(at, json!({AWKWARD: {AWKWARD: at * number, "text": format!("{AWKWARD}{number}")}}));
    let mut record = entity(AWKWARD, [key(0), key(10)]);
    record["Properties"]["Model"] = format!("{AWKWARD}{number}").into();
    file([record.clone(), record])
}
