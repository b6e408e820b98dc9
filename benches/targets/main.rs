//! Measures Keystage against its targets. `docs/performance.md` gives the method.
//!
//! Scripts in `lua/` drive the release library and print figures, [`suites`] runs them, and [`rows`] says how
//! the figures are judged.

mod chart;
mod figures;
mod line;
mod rows;
mod suites;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;

use self::figures::Figures;
use self::line::Line;
use self::suites::Bench;

/// Measures Keystage against its targets
#[derive(Parser)]
struct Arguments {
    /// The rows to measure: 1 to 17, history, scale, heavy, lite, playback, captures, reduce, bvh, clock, interest, sending or large [default: all]
    rows: Vec<String>,
    /// The folder that holds troupe.txt.xz [default: ../shared/data]
    #[arg(long)]
    data: Option<PathBuf>,
    /// How many runs each figure is the median of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Also draw the chart, to this file
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // `cargo test --all-targets` runs this too, on a debug build.
    if arguments.bench
        && let Err(error) = run(&arguments)
    {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(arguments: &Arguments) -> io::Result<()> {
    let mut lines = rows::all();
    if let Some(unknown) = arguments.rows.iter().find(|&row| lines.iter().all(|line| line.row != row)) {
        return Err(io::Error::other(format!("there is no row {unknown}")));
    }
    lines.retain(|line| arguments.rows.is_empty() || arguments.rows.iter().any(|row| row == line.row));

    let bench = Bench::prepare(arguments.data.as_deref())?;
    let needs_captures = |line: &Line| matches!(line.row, "captures" | "reduce" | "bvh");
    if !bench.has_captures() && lines.iter().any(needs_captures) {
        eprintln!("skipped: the captures, reduce and bvh rows need the data folder's motion captures");
        lines.retain(|line| !needs_captures(line));
    }
    let suites: BTreeSet<_> = lines.iter().flat_map(|line| line.suites()).collect();
    let mut figures = Figures::default();
    // Taking turns spreads a passing load on the machine over a figure and its reference alike.
    for run in 0..arguments.runs {
        for suite in suites.iter().filter(|suite| run == 0 || !suites::is_exact(suite)) {
            eprintln!("run {} of {}: {suite}", run + 1, arguments.runs);
            figures.add(suite, &bench.run(suite)?)?;
        }
    }

    let results = lines.iter().map(|line| line.measure(&figures)).collect::<io::Result<Vec<_>>>()?;
    println!("\nScene: {}. Each figure is the median of {} runs.\n", bench.scene, arguments.runs);
    line::print(&results);
    if let Some(path) = &arguments.chart {
        fs::write(lua_host::repository().join(path), chart::draw(&results))?;
    }
    Ok(())
}
