//! Lays out lines as a table in Markdown.

use std::io;

use crate::figures::{Figures, Quantity};
use crate::line::{Line, Measured};

/// Stands in each row that falls short of its target.
pub const MISSED: &str = "**missed**";

pub struct Table {
    /// Its name on the command line, and in the markers around it on its page.
    pub name: &'static str,
    pub page: &'static str,
    pub layout: Layout,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// A row for each line, with its figure, references, ratio and target.
    Rows,
    /// The same, with a column for each reference. Every line has the same ones.
    Peers,
    /// Only ratios. Lines that measure the same thing share a row, and each goes in its own column.
    Ratios,
    /// Only figures and their references.
    Summary,
}

type Cells = Vec<Vec<String>>;

impl Table {
    pub fn render(&self, figures: &Figures) -> io::Result<String> {
        let results = self.lines.iter().map(|line| line.measure(figures)).collect::<io::Result<Vec<_>>>()?;
        Ok(markdown(&match self.layout {
            Layout::Rows => rows(&results),
            Layout::Peers => peers(&results),
            Layout::Ratios => ratios(&results),
            Layout::Summary => summary(&results),
        }))
    }
}

fn rows(results: &[Measured<'_>]) -> Cells {
    let row = |it: &Measured<'_>| {
        vec![it.line.what.clone(), figure(it), list(&it.references), it.ratio(), target(&[it])]
    };
    let head = ["What", "Keystage", "Reference", "Ratio", "Target"].map(String::from).into();
    [head].into_iter().chain(results.iter().map(row)).collect()
}

fn peers(results: &[Measured<'_>]) -> Cells {
    let names = results[0].references.iter().map(|(name, _)| *name);
    let head = ["What", "Keystage"].into_iter().chain(names).chain(["Beside the best", "Target"]);
    let row = |it: &Measured<'_>| {
        let theirs = it.references.iter().map(|(_, quantity)| quantity.to_string());
        [it.line.what.clone(), figure(it)]
            .into_iter()
            .chain(theirs)
            .chain([it.ratio(), target(&[it])])
            .collect()
    };
    [head.map(String::from).collect()].into_iter().chain(results.iter().map(row)).collect()
}

fn ratios(results: &[Measured<'_>]) -> Cells {
    let columns = distinct(results.iter().map(|it| it.line.column.as_str()));
    let row = |what: &str| {
        let own: Vec<_> = results.iter().filter(|it| it.line.what == what).collect();
        let cell = |column: &&str| {
            let result = own.iter().find(|it| it.line.column == *column)?;
            let emphasis = if result.is_missed() { "**" } else { "" };
            Some(format!("{emphasis}{:.2}{emphasis}", result.gain()?.recip()))
        };
        let cells = columns.iter().map(|column| cell(column).unwrap_or_default());
        [what.to_owned()].into_iter().chain(cells).chain([target(&own)]).collect()
    };
    let head = ["What"].iter().chain(&columns).chain(&["Target"]).map(|name| name.to_string()).collect();
    let subjects = distinct(results.iter().map(|it| it.line.what.as_str()));
    [head].into_iter().chain(subjects.into_iter().map(row)).collect()
}

fn summary(results: &[Measured<'_>]) -> Cells {
    let row = |it: &Measured<'_>| {
        let theirs = it.references.iter().map(|(label, quantity)| format!("{quantity} {label}"));
        vec![it.line.what.clone(), figure(it), theirs.collect::<Vec<_>>().join(", ")]
    };
    let head = ["What", "Keystage", "Without it"].map(String::from).into();
    [head].into_iter().chain(results.iter().map(row)).collect()
}

fn figure(result: &Measured<'_>) -> String {
    match &*result.notes {
        [] => result.figure.to_string(),
        notes => format!("{} ({})", result.figure, list(notes)),
    }
}

fn list(items: &[(&str, Quantity)]) -> String {
    items.iter().map(|(label, quantity)| format!("{label} {quantity}")).collect::<Vec<_>>().join(", ")
}

/// The target that these results share, and whether any of them misses it.
fn target(results: &[&Measured<'_>]) -> String {
    let target = results[0].target();
    if results.iter().any(|it| it.is_missed()) { format!("{target}, {MISSED}") } else { target }
}

/// Keeps the first of each.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.fold(Vec::new(), |mut seen, name| {
        if !seen.contains(&name) {
            seen.push(name);
        }
        seen
    })
}

/// The first row is the head. A column that is empty below it is left out.
fn markdown(cells: &Cells) -> String {
    let is_used = |column: &usize| cells[1..].iter().any(|row| !row[*column].is_empty());
    let columns: Vec<_> = (0..cells[0].len()).filter(is_used).collect();
    let rule = vec!["---".to_owned(); cells[0].len()];
    let line = |row: &Vec<String>| {
        format!("| {} |\n", columns.iter().map(|&column| &*row[column]).collect::<Vec<_>>().join(" | "))
    };
    [&cells[0], &rule].into_iter().chain(&cells[1..]).map(line).collect()
}
