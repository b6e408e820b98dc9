//! Draws Keystage beside its peers, as one panel of bars for each line.

use crate::line::Measured;

const COLUMNS: usize = 3;
const MARGIN: f64 = 20.0;
const TOP: f64 = 56.0;
const PANEL_WIDTH: f64 = 340.0;
/// From a panel's top to its first bar.
const TITLE_HEIGHT: f64 = 44.0;
const NAME_WIDTH: f64 = 80.0;
const LONGEST_BAR: f64 = 130.0;
const BAR_PITCH: f64 = 24.0;
const ROW_GAP: f64 = 20.0;

pub fn draw(results: &[Measured<'_>]) -> String {
    let (mut panels, mut top) = (String::new(), TOP);
    for row in results.chunks(COLUMNS) {
        for (column, result) in row.iter().enumerate() {
            let left = MARGIN + PANEL_WIDTH * column as f64;
            panels += &format!("<g transform=\"translate({left} {top})\">\n{}</g>\n", panel(result));
        }
        let bars = row.iter().map(|result| 1 + result.references.len()).max().unwrap_or(0);
        top += TITLE_HEIGHT + BAR_PITCH * bars as f64 + ROW_GAP;
    }
    let width = MARGIN + PANEL_WIDTH * COLUMNS as f64;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="{width}" height="{top}" fill="white"/>
<text x="{MARGIN}" y="32" font-size="18" font-weight="bold">Keystage beside its peers</text>
{panels}</svg>
"##
    )
}

/// Each panel has a linear scale of its own, from 0.
fn panel(result: &Measured<'_>) -> String {
    let better = if result.figure.is_rate() { "Longer" } else { "Shorter" };
    let mut parts = format!(
        r##"<text y="14" font-size="14" font-weight="bold">{}</text>
<text y="32" fill="#666">{better} is better</text>
"##,
        result.line.what
    );
    let theirs = result.references.iter().map(|(name, quantity)| (*name, quantity, "#b4bac2"));
    let bars: Vec<_> = [("Keystage", &result.figure, "#2f6fb3")].into_iter().chain(theirs).collect();
    let most = bars.iter().map(|(_, quantity, _)| quantity.amount).fold(0.0, f64::max);
    for (place, (name, quantity, colour)) in bars.into_iter().enumerate() {
        let (top, length) =
            (TITLE_HEIGHT + BAR_PITCH * place as f64, (LONGEST_BAR * quantity.amount / most).ceil());
        let (baseline, end) = (top + 14.0, NAME_WIDTH + length + 6.0);
        parts += &format!(
            r#"<text y="{baseline}">{name}</text>
<rect x="{NAME_WIDTH}" y="{top}" width="{length}" height="18" fill="{colour}"/>
<text x="{end}" y="{baseline}">{quantity}</text>
"#
        );
    }
    parts
}
