use super::scenes::{entity, file, frame};
use super::*;

/// A picture, which has been parsed as XML.
struct Picture {
    bytes: usize,
    texts: Vec<String>,
    /// Each path's class and outline.
    paths: Vec<(String, String)>,
}

impl Picture {
    #[track_caller]
    fn of(scene: &str, options: &str) -> Self {
        let desk = Desk::new();
        desk.put("scene.txt", scene);
        desk.run(&format!("plot scene.txt a.svg {options}"), 0);
        let svg = String::from_utf8(desk.get("a.svg")).unwrap();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        let document = roxmltree::Document::parse(&svg).unwrap();
        let elements = || document.descendants().filter(roxmltree::Node::is_element);
        let known = ["svg", "title", "style", "g", "rect", "path", "text"];
        assert!(elements().all(|element| known.contains(&element.tag_name().name())));
        let texts =
            elements().filter(|element| element.has_tag_name("text") || element.has_tag_name("title"));
        let path =
            |path: roxmltree::Node| Some((path.attribute("class")?.into(), path.attribute("d")?.into()));
        Self {
            bytes: svg.len(),
            texts: texts.filter_map(|element| element.text().map(Into::into)).collect(),
            paths: elements().filter_map(path).collect(),
        }
    }

    fn says(&self, text: &str) -> usize {
        self.texts.iter().filter(|other| *other == text).count()
    }

    /// The heights along the first curve of a colour, from 0 at its lowest to 1 at its highest, by share of
    /// its width.
    fn curve(&self, colour: u8) -> Vec<[f64; 2]> {
        let outline = &self.paths.iter().find(|path| path.0 == format!("curve c{colour}")).unwrap().1;
        let numbers = Vec::from_iter(outline[1..].split(' ').map(|word| word.parse::<f64>().unwrap()));
        let points = Vec::from_iter(numbers.as_chunks().0.iter().map(|&[x, y]| [x, -y]));
        let share = |point: &[f64; 2], axis: usize| {
            let ends = [f64::min, f64::max].map(|pick| points.iter().map(|p| p[axis]).reduce(pick).unwrap());
            (point[axis] - ends[0]) / (ends[1] - ends[0])
        };
        points.iter().map(|point| [share(point, 0), share(point, 1)]).collect()
    }
}

fn track_of(name: &str, values: impl IntoIterator<Item = Value>) -> String {
    file([entity("hero", (0..).zip(values).map(|(at, value)| frame(at, json!({name: value}))))])
}

#[test]
fn the_manuals_picture_is_what_the_command_draws() {
    let (desk, path) = (Desk::new(), in_checkout("docs/plot.svg"));
    desk.put("kick.txt", scenes::kick());
    desk.run("convert kick.txt kick.dat", 0);
    desk.run("plot kick.dat kick.svg --curves 4", 0);
    if std::env::var_os("KEYSTAGE_WRITE_GOLDEN").is_some() {
        fs::write(&path, desk.get("kick.svg")).unwrap();
    }
    assert!(fs::read(path).unwrap() == desk.get("kick.svg"), "set KEYSTAGE_WRITE_GOLDEN to draw it again");
}

#[test]
fn a_curve_shows_the_easing() {
    let curve = Picture::of(V4, "--field Pos").curve(0);
    for (time, wanted) in [(0.25, 0.2), (0.5, 0.533), (0.75, 0.861)] {
        let [_, height] = curve.iter().find(|point| point[0] >= time).unwrap();
        assert!((height - wanted).abs() < 0.01, "{height} at {time}");
    }
}

#[test]
fn a_step_is_upright_and_a_turn_makes_no_jump() {
    let steps = Picture::of(&track_of("skin", [0, 1, 1].map(Value::from)), "").curve(2);
    assert_eq!(steps, [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [1.0, 1.0]]);
    let turn = track_of("turn", ["{0 150 0}", "{0 -170 0}", "{0 230 0}"].map(Value::from));
    assert!(Picture::of(&turn, "").curve(1).iter().all(|[time, height]| (time - height).abs() < 0.01));
}

#[test]
fn options_narrow_the_picture() {
    let kick = scenes::kick();
    let whole = Picture::of(&kick, "");
    assert_eq!(["hero", "skin", "FOV", "Roll", "240"].map(|text| whole.says(text).min(1)), [1, 1, 1, 0, 1]);
    let part = Picture::of(&kick, "--only hero --only ball --track position --field Ang --from -5 --to 100");
    assert_eq!(["camera", "skin", "Pos", "Ang", "120"].map(|text| part.says(text)), [0, 0, 0, 2, 0]);
    assert_eq!(Picture::of(&kick, "--curves 0").says("Curves"), 0);
    for (arguments, words) in [
        ("v4.txt", "must end in .svg"),
        ("a.svg --only nobody", "no entity called nobody"),
        ("a.svg --track flex", "no entity has a track called flex"),
        ("a.svg --field Po", "--field"),
        ("a.svg --from 9 --to 8", "--from"),
    ] {
        Desk::new().refuses(&format!("plot v4.txt {arguments}"), 2, words);
    }
}

#[test]
fn a_big_scene_makes_a_small_picture_that_keeps_a_spike() {
    let crates =
        (1..=3000).map(|n| entity(&format!("crate{n}"), [0, n].map(|at| frame(at, json!({"skin": at})))));
    let crowd = Picture::of(&file(crates), "");
    assert_eq!(["crate47", "crate100", "2,953 more"].map(|text| crowd.says(text)), [1, 0, 1]);
    let long = Picture::of(&track_of("t", (0..50_000).map(|at| u8::from(at == 31_234).into())), "");
    let [time, _] = *long.curve(2).iter().find(|point| point[1] == 1.0).unwrap();
    assert!((time - 0.6247).abs() < 0.002 && crowd.bytes < 100_000 && long.bytes < 100_000);
}

#[test]
fn any_scene_can_be_drawn() {
    let ends = [i32::MIN, i32::MAX].map(|at| frame(at, json!({"t": at})));
    for scene in [
        file([]),
        file([entity("empty", [])]),
        file([entity("far", ends)]),
        track_of("t", [json!(1)]),
        track_of("t", [json!(1e308), json!(-1e308), json!(1e149), json!(5e-324)]),
        track_of("t", [json!(1e15), json!(1e15 + 0.125)]),
        track_of(
            "t",
            [json!("[NaN inf 1]"), json!("[1 2 3]"), json!("text"), json!({"a": 1}), json!("[3 2 1]")],
        ),
    ] {
        assert_eq!(Picture::of(&scene, "").says("Keys"), 1);
    }
}

#[test]
fn users_text_stays_text_in_a_picture() {
    let texts = Picture::of(&scenes::awkward(1), "").texts;
    assert!(texts.iter().filter(|text| text.starts_with("</text><b a=\"&\">")).count() >= 10, "{texts:?}");
}
