//! What the suites printed.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::{fmt, io};

/// Each figure's runs, by `suite/name`.
#[derive(Default)]
pub struct Figures(BTreeMap<String, Vec<Quantity>>);

#[derive(Clone)]
pub struct Quantity {
    pub amount: f64,
    pub unit: String,
}

impl Figures {
    /// Takes lines of a name, a number and a unit, with tabs between.
    pub fn add(&mut self, suite: &str, output: &str) -> io::Result<()> {
        output.lines().try_for_each(|line| self.add_line(&format!("{suite}/{line}")))
    }

    fn add_line(&mut self, line: &str) -> io::Result<()> {
        let bad = || io::Error::other(format!("{line:?} is no figure"));
        let [name, amount, unit] = line.split('\t').collect::<Vec<_>>().try_into().map_err(|_| bad())?;
        let quantity = Quantity { amount: amount.parse().map_err(|_| bad())?, unit: unit.into() };
        self.0.entry(name.into()).or_default().push(quantity);
        Ok(())
    }

    pub fn median(&self, figure: &str) -> io::Result<Quantity> {
        let runs = self.0.get(figure).ok_or_else(|| io::Error::other(format!("{figure} was not measured")));
        let mut runs = runs?.clone();
        runs.sort_by(|a, b| a.amount.total_cmp(&b.amount));
        Ok(runs.swap_remove(runs.len() / 2))
    }
}

/// A line for each run of each figure, which `parse` reads back.
impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, runs) in &self.0 {
            runs.iter().try_for_each(|run| writeln!(f, "{name}\t{}\t{}", run.amount, run.unit))?;
        }
        Ok(())
    }
}

impl FromStr for Figures {
    type Err = io::Error;

    fn from_str(text: &str) -> io::Result<Self> {
        let mut figures = Self::default();
        text.lines().try_for_each(|line| figures.add_line(line))?;
        Ok(figures)
    }
}

impl Quantity {
    /// Whether it is an amount in a second, so that more is better.
    pub fn is_rate(&self) -> bool {
        self.unit.ends_with("/s")
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { amount, unit } = self;
        let scales: &[_] = match &**unit {
            "s" => &[(1.0, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n")],
            "B" | "B/s" => &[(1e9, "G"), (1e6, "M"), (1e3, "k")],
            _ => &[],
        };
        let (scale, prefix) = scales.iter().find(|(scale, _)| amount >= scale).unwrap_or(&(1.0, ""));
        let amount = Rounded(amount / scale);
        match &**unit {
            "%" => write!(f, "{amount}%"),
            "frames" if self.amount == 1.0 => write!(f, "1 frame"),
            _ => write!(f, "{amount} {prefix}{unit}"),
        }
    }
}

/// Displays a number to three significant digits, or as a whole one with its thousands marked.
pub struct Rounded(pub f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.0.round();
        if whole >= 1000.0 {
            return write!(f, "{},{:03}", Self((whole / 1000.0).floor()), whole % 1000.0);
        }
        let decimals = if self.0 == 0.0 { 0.0 } else { 2.0 - self.0.abs().log10().floor() };
        let power = 10_f64.powf(decimals);
        write!(f, "{}", (self.0 * power).round() / power)
    }
}
