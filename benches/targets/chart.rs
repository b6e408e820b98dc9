//! Draws how many times better than their references some figures are.

use crate::figures::Rounded;
use crate::line::{Measured, Target};

const WIDTH: f64 = 860.0;
const TOP: f64 = 64.0;
const LEFT: f64 = 170.0;
const DECADE: f64 = 105.0;
const DECADES: i32 = 4;
const PITCH: f64 = 34.0;

pub fn draw(results: &[Measured<'_>]) -> String {
    let bars: Vec<_> = results.iter().filter_map(|it| Some((it.line.caption?, it.gain()?, it))).collect();
    let x = |gain: f64| (LEFT + DECADE * gain.log10().max(0.0)).round();
    let bottom = TOP + PITCH * bars.len() as f64;
    let height = bottom + 34.0;
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#222">"##
        ),
        format!(r#"<rect width="{WIDTH}" height="{height}" fill="white"/>"#),
        r#"<text x="16" y="26" font-size="16" font-weight="bold">Keystage beside Lua tables and JSON</text>"#.into(),
        r##"<text x="16" y="46" fill="#555">Times better than the reference, on a log scale. A black mark is the target.</text>"##.into(),
    ];
    for gain in (0..=DECADES).map(|decade| 10_f64.powi(decade)) {
        let (x, y, gain) = (x(gain), bottom + 18.0, Rounded(gain));
        parts.push(format!(r##"<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/>"##));
        parts.push(format!(r##"<text x="{x}" y="{y}" text-anchor="middle" fill="#555">{gain}×</text>"##));
    }
    for (place, (caption, gain, result)) in bars.into_iter().enumerate() {
        let top = TOP + PITCH * place as f64 + 7.0;
        let (baseline, mut end) = (top + 15.0, x(gain));
        let colour = if result.is_missed() { "#d9822b" } else { "#3b78b5" };
        parts.push(format!(r#"<text x="{}" y="{baseline}" text-anchor="end">{caption}</text>"#, LEFT - 10.0));
        parts.push(format!(
            r#"<rect x="{LEFT}" y="{top}" width="{}" height="20" fill="{colour}"/>"#,
            end - LEFT
        ));
        let (label, reference) = &result.references[0];
        let target = match result.line.target {
            Target::TimesBetter(times) => Some(times),
            Target::AtMost(amount) => Some(reference.amount / amount),
            _ => None,
        };
        if let Some(mark) = target.map(x) {
            parts.push(format!(r#"<path d="M{mark} {}v28" stroke="black" stroke-width="2"/>"#, top - 4.0));
            end = end.max(mark);
        }
        let (x, figure) = (end + 8.0, &result.figure);
        parts.push(format!(
            r##"<text x="{x}" y="{baseline}"><tspan font-weight="bold">{figure}</tspan><tspan fill="#555">; {label} {reference}</tspan></text>"##
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}
