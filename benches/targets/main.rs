//! Measures Keystage against its targets. `docs/performance.md` gives the method.
//!
//! Scripts in `lua/` drive the release library and print figures, and [`suites`] runs them. [`rows`] arranges the
//! figures in named tables and gives each its target, and [`pages`] puts those tables in the manual.

mod chart;
mod figures;
mod line;
mod pages;
mod rows;
mod suites;
mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;
use clap::builder::PossibleValuesParser;
use lua_host::repository;

use self::figures::Figures;
use self::line::Line;
use self::suites::Bench;

/// Measures Keystage against its targets
#[derive(Parser)]
struct Arguments {
    /// The tables to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(rows::tables().iter().map(|table| table.name)))]
    tables: Vec<String>,
    /// The folder that holds troupe.txt.xz and motion/ [default: ../shared/data]
    #[arg(long)]
    data: Option<PathBuf>,
    /// How many runs each figure is the median of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Also rewrite these tables, and the list of misses, in docs/performance.md and README.md
    #[arg(long)]
    write: bool,
    /// Also measure and draw the chart, to this file
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Measure nothing, and use the figures that an earlier run left in this file
    #[arg(long, conflicts_with_all = ["data", "runs"])]
    figures: Option<PathBuf>,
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
    let mut tables = rows::tables();
    tables.retain(|table| arguments.tables.is_empty() || arguments.tables.iter().any(|it| it == table.name));
    let panels = if arguments.chart.is_some() { rows::chart() } else { Vec::new() };

    let figures = if let Some(path) = &arguments.figures {
        fs::read_to_string(repository().join(path))?.parse()?
    } else {
        let bench = Bench::prepare(arguments.data.as_deref())?;
        if !bench.has_real_data() && (arguments.write || arguments.chart.is_some()) {
            return Err(io::Error::other("the manual's figures are of real motion, so give --data"));
        }
        for table in &mut tables {
            for line in table.lines.extract_if(.., |line| !line.suites().all(|suite| bench.can_run(suite))) {
                eprintln!("skipped, for want of the motion captures: {}", line.what);
            }
        }
        tables.retain(|table| !table.lines.is_empty());
        let lines = tables.iter().flat_map(|table| &table.lines).chain(&panels);
        measure(&bench, &lines.flat_map(Line::suites).collect(), arguments.runs)?
    };

    let mut missed = Vec::new();
    for table in &tables {
        let text = table.render(&figures)?;
        println!("\n{}:\n\n{text}", table.name);
        if text.contains(table::MISSED) {
            missed.push(table.name);
        }
        if arguments.write {
            pages::replace(table.page, table.name, &text)?;
        }
    }
    println!("Missed: {}.", if missed.is_empty() { "none".into() } else { missed.join(", ") });
    if arguments.write {
        pages::list_misses()?;
    }
    if let Some(path) = &arguments.chart {
        let panels = panels.iter().map(|line| line.measure(&figures)).collect::<io::Result<Vec<_>>>()?;
        fs::write(repository().join(path), chart::draw(&panels))?;
    }
    Ok(())
}

/// Keeps the figures in a file as they come, so that a suite which fails late does not cost the others'.
fn measure(bench: &Bench, suites: &BTreeSet<&str>, runs: u8) -> io::Result<Figures> {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("targets/figures.tsv");
    let mut figures = Figures::default();
    eprintln!("keeping the figures in {}", kept.display());
    // Taking turns spreads a passing load on the machine over a figure and its reference alike.
    for run in 0..runs {
        for suite in suites.iter().filter(|suite| run == 0 || !suites::is_exact(suite)) {
            eprintln!("run {} of {runs}: {suite}", run + 1);
            figures.add(suite, &bench.run(suite)?)?;
            fs::write(&kept, figures.to_string())?;
        }
    }
    println!("\nScene: {}. Each figure is the median of {runs} runs.", bench.scene);
    Ok(figures)
}
