//! One line of the table: a figure, its reference and its target.

use std::io;

use crate::figures::{Figures, Quantity, Rounded};

pub struct Line {
    pub row: &'static str,
    pub what: String,
    figure: String,
    /// Labels and figures. The reference is the best of these.
    references: Vec<(&'static str, String)>,
    notes: Vec<(&'static str, String)>,
    pub target: Target,
    /// The line's name in the chart, if it is drawn there.
    pub caption: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// Than the reference.
    TimesBetter(f64),
    /// The reference.
    AtMostTimes(f64),
    AtMost(f64),
    AtLeast(f64),
}

pub struct Measured<'a> {
    pub line: &'a Line,
    pub figure: Quantity,
    /// The best first.
    pub references: Vec<(&'static str, Quantity)>,
    notes: Vec<(&'static str, Quantity)>,
}

impl Line {
    /// A figure is named `suite/name`.
    pub fn new(row: &'static str, what: impl Into<String>, figure: impl Into<String>) -> Self {
        let (what, figure, references, notes) = (what.into(), figure.into(), Vec::new(), Vec::new());
        Self { row, what, figure, references, notes, target: Target::None, caption: None }
    }

    pub fn against(mut self, label: &'static str, figure: impl Into<String>) -> Self {
        self.references.push((label, figure.into()));
        self
    }

    pub fn note(mut self, label: &'static str, figure: impl Into<String>) -> Self {
        self.notes.push((label, figure.into()));
        self
    }

    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    pub fn drawn(self, caption: &'static str) -> Self {
        Self { caption: Some(caption), ..self }
    }

    pub fn suites(&self) -> impl Iterator<Item = &str> {
        let others = self.references.iter().chain(&self.notes).map(|(_, figure)| figure);
        others.chain([&self.figure]).filter_map(|figure| Some(figure.split_once('/')?.0))
    }

    pub fn measure(&self, figures: &Figures) -> io::Result<Measured<'_>> {
        let find = |list: &[(&'static str, String)]| -> io::Result<Vec<_>> {
            list.iter().map(|(label, figure)| Ok((*label, figures.median(figure)?))).collect()
        };
        let mut references = find(&self.references)?;
        references.sort_by(|a, b| cost(&a.1).total_cmp(&cost(&b.1)));
        Ok(Measured {
            line: self,
            figure: figures.median(&self.figure)?,
            references,
            notes: find(&self.notes)?,
        })
    }
}

/// Less is better.
fn cost(quantity: &Quantity) -> f64 {
    if quantity.unit.ends_with("/s") { quantity.amount.recip() } else { quantity.amount }
}

impl Measured<'_> {
    /// How many times better the figure is than its reference.
    pub fn gain(&self) -> Option<f64> {
        self.references.first().map(|(_, reference)| cost(reference) / cost(&self.figure))
    }

    pub fn is_missed(&self) -> bool {
        let gain = self.gain().unwrap_or(0.0);
        match self.line.target {
            Target::None => false,
            Target::TimesBetter(times) => gain < times,
            Target::AtMostTimes(times) => gain.recip() > times,
            Target::AtMost(amount) => self.figure.amount > amount,
            Target::AtLeast(amount) => self.figure.amount < amount,
        }
    }

    fn cells(&self) -> [String; 7] {
        let list = |items: &[(&str, Quantity)]| {
            items.iter().map(|(label, quantity)| format!("{label} {quantity}")).collect::<Vec<_>>().join(", ")
        };
        let like = |amount| Quantity { amount, ..self.figure.clone() };
        let ratio = self.gain().map(|gain| match self.line.target {
            Target::AtMostTimes(_) => format!("{}×", Rounded(gain.recip())),
            _ if gain < 1.0 => format!("{}× worse", Rounded(gain.recip())),
            _ => format!("{}× better", Rounded(gain)),
        });
        let target = match self.line.target {
            Target::None => String::new(),
            Target::TimesBetter(times) => format!("{}× better", Rounded(times)),
            Target::AtMostTimes(times) => format!("≤ {}×", Rounded(times)),
            Target::AtMost(amount) => format!("≤ {}", like(amount)),
            Target::AtLeast(amount) => format!("≥ {}", like(amount)),
        };
        let notes = if self.notes.is_empty() { String::new() } else { format!(" ({})", list(&self.notes)) };
        let verdict = match self.line.target {
            Target::None => "",
            _ if self.is_missed() => "**MISSED**",
            _ => "met",
        };
        let (row, what, figure) = (self.line.row.into(), self.line.what.clone(), &self.figure);
        let (figure, references) = (format!("{figure}{notes}"), list(&self.references));
        [row, what, figure, references, ratio.unwrap_or_default(), target, verdict.into()]
    }
}

/// Prints a Markdown table, and then the rows that were missed.
pub fn print(results: &[Measured<'_>]) {
    let head = ["Row", "What", "Keystage", "Reference", "Ratio", "Target", ""].map(String::from);
    let mut table: Vec<_> = [head].into_iter().chain(results.iter().map(Measured::cells)).collect();
    let width = |column: usize| table.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let widths: [_; 7] = std::array::from_fn(|column| width(column).max(3));
    table.insert(1, widths.map(|width| "-".repeat(width)));
    for cells in table {
        let padded: Vec<_> = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", padded.join(" | "));
    }
    let mut missed: Vec<_> = results.iter().filter(|it| it.is_missed()).map(|it| it.line.row).collect();
    missed.dedup();
    println!("\nMissed: {}.", if missed.is_empty() { "none".into() } else { missed.join(", ") });
}
