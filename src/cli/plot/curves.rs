//! The graphs: each channel's value over time, as it plays.

use keystage::{Blend, Kind, Value};

use super::channels::Channel;
use super::scale::{Axis, Timeline};
use super::svg::{LEFT, MARGIN, RIGHT, Svg};
use crate::cli::text;

const HEIGHT: f64 = 116.0;
const GAP: f64 = 12.0;

/// The pixels between samples.
const SAMPLE_SPACING: f64 = 3.0;

/// More keys than this are not marked with dots.
const MAX_DOTS: usize = 120;

/// Numbers past this leave a gap, as infinities do, so that no arithmetic on them overflows.
const MAX_SIZE: f64 = 1e150;

struct Point {
    frame: f64,
    is_key: bool,
    /// Empty where the value lacks the channel.
    numbers: Vec<f64>,
}

/// Gives the height at which the graphs end.
pub fn draw(svg: &mut Svg, channels: &[Channel<'_>], timeline: &Timeline, mut top: f64) -> f64 {
    if channels.is_empty() {
        return top;
    }
    svg.text(MARGIN, top + 16.0, "strong", "Curves");
    timeline.draw_ruler(svg, top + 16.0);
    top += 24.0;
    for channel in channels {
        draw_graph(svg, channel, timeline, top);
        top += HEIGHT + GAP;
    }
    timeline.draw_ruler(svg, top + 2.0);
    top + MARGIN
}

fn draw_graph(svg: &mut Svg, channel: &Channel<'_>, timeline: &Timeline, top: f64) {
    svg.rect([LEFT, top, RIGHT - LEFT, HEIGHT], "graph");
    timeline.draw_grid(svg, top, top + HEIGHT);
    svg.label(MARGIN + 6.0, top + 14.0, "strong", &channel.entity.to_string(), 17);
    svg.label(MARGIN + 6.0, top + 30.0, "", &channel.track.name().to_string(), 19);
    svg.label(MARGIN + 6.0, top + 46.0, "note", &text::fields(&channel.path()), 19);

    let points = points(channel, timeline);
    let numbers = || points.iter().flat_map(|point| point.numbers.iter().copied());
    let Some((low, high)) = numbers().reduce(f64::min).zip(numbers().reduce(f64::max)) else { return };
    let axis = Axis::new(low, high, top, HEIGHT);
    for (value, label) in axis.ticks() {
        let unit = if channel.kind == Kind::Angle { "°" } else { "" };
        svg.path(&format!("M{LEFT} {:.1}H{RIGHT}", axis.y(value)), "grid");
        svg.text(LEFT - 4.0, axis.y(value) + 3.5, "tick end", &format!("{label}{unit}"));
    }
    let has_dots = points.iter().filter(|point| point.is_key).count() <= MAX_DOTS;
    for (index, name) in component_names(channel.kind).iter().enumerate() {
        let colour = if channel.kind == Kind::Number { 2 } else { index };
        let place = |point: &Point| Some((timeline.x(point.frame), axis.y(*point.numbers.get(index)?)));
        let stretches = points.split(|point| point.numbers.is_empty());
        let lines = stretches.map(|stretch| line(&Vec::from_iter(stretch.iter().filter_map(place))));
        svg.path(&String::from_iter(lines), &format!("curve c{colour}"));
        let dots = points.iter().filter(|point| point.is_key && has_dots).filter_map(place);
        let dot = |(x, y): (f64, f64)| format!("M{:.1} {y:.1}a2.5 2.5 0 0 0 5 0a2.5 2.5 0 0 0-5 0z", x - 2.5);
        svg.path(&String::from_iter(dots.map(dot)), &format!("dot c{colour}"));
        if !name.is_empty() {
            let y = top + 64.0 + 13.0 * index as f64;
            svg.path(&format!("M{} {}h14", MARGIN + 6.0, y - 3.5), &format!("curve c{colour}"));
            svg.text(MARGIN + 26.0, y, "tick", name);
        }
    }
}

fn component_names(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Vector => &["x", "y", "z"],
        Kind::Angle => &["pitch", "yaw", "roll"],
        Kind::Quat => &["x", "y", "z", "w"],
        _ => &[""],
    }
}

/// The keys in view and samples between them, in order.
fn points(channel: &Channel<'_>, timeline: &Timeline) -> Vec<Point> {
    let track = channel.track;
    let point = |frame: f64, is_key, value: &Value| {
        let mut numbers = channel.part(value).map_or(Vec::new(), |part| part.numbers().collect());
        if !numbers.iter().all(|number| number.abs() < MAX_SIZE) {
            numbers.clear();
        }
        Point { frame, is_key, numbers }
    };
    let mut points = Vec::new();
    for key in track.range(timeline.range()) {
        // Other joints' keys are no keys of this one.
        if track.settings().per_joint && channel.part(&key.value).is_none() {
            continue;
        }
        // The old value lasts right up to a step, so that the step is upright.
        let is_step = track.blend() == Blend::Step && track.key_before(key.frame).is_some();
        let held = is_step.then(|| track.sample(f64::from(key.frame) - 0.5)).flatten();
        points.extend(held.map(|held| point(key.frame.into(), false, &held)));
        points.push(point(key.frame.into(), true, &key.value));
    }
    let samples = timeline.moments(SAMPLE_SPACING);
    points.extend(samples.filter_map(|frame| Some(point(frame, false, &track.sample(frame)?))));
    points.sort_by(|a, b| a.frame.total_cmp(&b.frame));
    if track.blend() != Blend::Step {
        let mut previous = None::<&[f64]>;
        for point in points.iter_mut().filter(|point| !point.numbers.is_empty()) {
            previous.into_iter().for_each(|previous| unwind(channel.kind, previous, &mut point.numbers));
            previous = Some(&point.numbers);
        }
    }
    points
}

/// Spells a rotation as closely as can be to the one before, so that a turn past 180 degrees makes no jump.
fn unwind(kind: Kind, previous: &[f64], numbers: &mut Vec<f64>) {
    let spellings = match (kind, &numbers[..]) {
        (Kind::Angle, &[pitch, yaw, roll]) => {
            let nearest = |(degrees, near): (f64, &f64)| degrees + ((near - degrees) / 360.0).round() * 360.0;
            [[pitch, yaw, roll], [180.0 - pitch, yaw + 180.0, roll + 180.0]]
                .map(|angle| Vec::from_iter(angle.into_iter().zip(previous).map(nearest)))
        }
        (Kind::Quat, xyzw) => [xyzw.to_vec(), xyzw.iter().map(|number| -number).collect()],
        _ => return,
    };
    let distance = |spelling: &[f64]| spelling.iter().zip(previous).map(|(a, b)| (a - b).abs()).sum::<f64>();
    let [plain, flipped] = spellings;
    *numbers = if distance(&flipped) < distance(&plain) { flipped } else { plain };
}

/// The outline through some places. Of those in one column of pixels it keeps the ends and the extremes.
fn line(places: &[(f64, f64)]) -> String {
    let mut kept = Vec::<(f64, f64)>::new();
    for column in places.chunk_by(|a, b| a.0.floor() == b.0.floor()) {
        let by_height = |a: &usize, b: &usize| column[*a].1.total_cmp(&column[*b].1);
        let extremes = [(0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height)];
        let mut picks = Vec::from_iter(extremes.into_iter().flatten().chain([0, column.len() - 1]));
        picks.sort_unstable();
        picks.dedup();
        for place in picks.into_iter().map(|pick| column[pick]) {
            // A level stretch needs only its ends.
            if matches!(kept[..], [.., a, b] if a.1 == b.1 && b.1 == place.1) {
                kept.pop();
            }
            kept.push(place);
        }
    }
    let step = |(index, (x, y)): (usize, &(f64, f64))| {
        format!("{}{x:.1} {y:.1}", if index == 0 { 'M' } else { ' ' })
    };
    kept.iter().enumerate().map(step).collect()
}
