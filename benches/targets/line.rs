//! One line of a table: a figure, its reference and its target.

use std::io;

use crate::figures::{Figures, Quantity, Rounded};

pub struct Line {
    pub what: String,
    figure: String,
    /// Labels and figures. The reference is the best of these.
    references: Vec<(&'static str, String)>,
    notes: Vec<(&'static str, String)>,
    target: Target,
    /// Its column in a table of ratios.
    pub column: String,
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
    pub references: Vec<(&'static str, Quantity)>,
    pub notes: Vec<(&'static str, Quantity)>,
}

impl Line {
    /// A figure is named `suite/name`.
    pub fn new(what: impl Into<String>, figure: impl Into<String>) -> Self {
        let (what, figure, references, notes) = (what.into(), figure.into(), Vec::new(), Vec::new());
        Self { what, figure, references, notes, target: Target::None, column: String::new() }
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

    pub fn in_column(self, column: String) -> Self {
        Self { column, ..self }
    }

    pub fn suites(&self) -> impl Iterator<Item = &str> {
        let others = self.references.iter().chain(&self.notes).map(|(_, figure)| figure);
        others.chain([&self.figure]).filter_map(|figure| Some(figure.split_once('/')?.0))
    }

    pub fn measure(&self, figures: &Figures) -> io::Result<Measured<'_>> {
        let find = |list: &[(&'static str, String)]| -> io::Result<Vec<_>> {
            list.iter().map(|(label, figure)| Ok((*label, figures.median(figure)?))).collect()
        };
        Ok(Measured {
            line: self,
            figure: figures.median(&self.figure)?,
            references: find(&self.references)?,
            notes: find(&self.notes)?,
        })
    }
}

/// Less is better.
fn cost(quantity: &Quantity) -> f64 {
    if quantity.is_rate() { quantity.amount.recip() } else { quantity.amount }
}

impl Measured<'_> {
    /// How many times better the figure is than its reference.
    pub fn gain(&self) -> Option<f64> {
        let best = self.references.iter().map(|(_, reference)| cost(reference)).reduce(f64::min)?;
        Some(best / cost(&self.figure))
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

    /// Empty if there is no reference.
    pub fn ratio(&self) -> String {
        match (self.gain(), self.line.target) {
            (None, _) => String::new(),
            (Some(gain), Target::AtMostTimes(_)) => format!("{}×", Rounded(gain.recip())),
            (Some(gain), _) if gain < 1.0 => format!("{}× worse", Rounded(gain.recip())),
            (Some(gain), _) => format!("{}× better", Rounded(gain)),
        }
    }

    /// Empty if there is none.
    pub fn target(&self) -> String {
        let like = |amount| Quantity { amount, ..self.figure.clone() };
        match self.line.target {
            Target::None => String::new(),
            Target::TimesBetter(times) => format!("{}× better", Rounded(times)),
            Target::AtMostTimes(times) => format!("≤ {}×", Rounded(times)),
            Target::AtMost(amount) => format!("≤ {}", like(amount)),
            Target::AtLeast(amount) => format!("≥ {}", like(amount)),
        }
    }
}
