//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, ValueEnum};
use strum::VariantNames;
use timeprofile::Format;

/// Profile a program, and show, merge, compare and convert the reports that timeprofile saves
///
/// A program saves one with the option json=PATH, in `timeprofile::init` or in the variable
/// TIMEPROFILE. In place of any file, - is standard input or output.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit status: 0 for success, 1 if diff finds a slowdown past its bound, 2 for a bad file or call."
)]
pub enum Command {
    /// Time a program's MPI calls and OpenMP regions, without edits
    ///
    /// The options of the run come from the variable TIMEPROFILE. The exit status is the program's.
    #[cfg(target_os = "linux")]
    #[command(
        after_help = "Example: TIMEPROFILE=table,json=run.json mpirun -n 64 timeprofile run ./solver"
    )]
    Run {
        /// The program, and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<std::ffi::OsString>,
    },
    /// Print a report's tables
    #[command(after_help = "Example: timeprofile show --depth 3 --min-share 1 run.json")]
    Show {
        /// Print every row and column, the global timers, the list by name, and the turns of loops
        #[arg(short, long)]
        all: bool,
        /// Keep the rows whose name contains TEXT, in any case, with those inside and around them
        #[arg(short, long, value_name = "TEXT")]
        filter: Option<String>,
        /// Keep this many levels of regions
        #[arg(short, long, value_name = "LEVELS", value_parser = clap::value_parser!(u32).range(1..))]
        depth: Option<u32>,
        /// Keep the rows whose wall time, on any rank, is at least this share of their table's. With 0,
        /// every row is shown [default: a tree of over 20 rows folds those under 1%]
        #[arg(short, long, value_name = "PERCENT", value_parser = percent)]
        min_share: Option<f64>,
        /// Fit the tables into this many columns [default: $COLUMNS, the terminal's width, or 120]
        #[arg(short, long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(40..=1000))]
        width: Option<u16>,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Merge the reports of a job's ranks, or of repeats of a run, into one
    #[command(after_help = "Example: timeprofile merge -o job.json run.*.json")]
    Merge {
        /// The report to write
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Say what changed between two reports, or two folders of runs
    ///
    /// With three or more runs a side, a change must also stand out from their scatter.
    #[command(after_help = "Example: timeprofile diff --fail-above 10 main/ branch/")]
    Diff {
        /// Exit with 1 if the wall time or a row's work is slower by more than this, and by 1 ms or
        /// more, or if the runs cannot be judged
        #[arg(long, value_name = "PERCENT", value_parser = percent)]
        fail_above: Option<f64>,
        /// Count only the rows whose path contains TEXT, in any case. May be repeated
        #[arg(long, value_name = "TEXT")]
        only: Vec<String>,
        /// Do not count the rows whose path contains TEXT, in any case. May be repeated
        #[arg(long, value_name = "TEXT")]
        ignore: Vec<String>,
        /// Count only the rows that are at least this share of the run
        #[arg(short, long, value_name = "PERCENT", value_parser = percent, default_value = "1")]
        min_share: f64,
        /// Print every row, and not only the causes of a change
        #[arg(short, long)]
        all: bool,
        /// Fit the table into this many columns [default: $COLUMNS, the terminal's width, or 120]
        #[arg(short, long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(40..=1000))]
        width: Option<u16>,
        /// How to print the comparison
        #[arg(short, long, value_enum, default_value_t)]
        format: DiffFormat,
        /// The report, or folder of runs, to compare against
        old: PathBuf,
        /// The report, or folder of runs, to judge
        new: PathBuf,
    },
    /// Give each row's speed-up and efficiency over runs of several sizes, and what limits them
    #[command(after_help = "Example: timeprofile scaling --weak runs/")]
    Scaling {
        /// Group the runs by ranks, threads, or a key of their metadata [default: ranks if they
        /// differ, or else threads]
        #[arg(short, long, value_name = "KEY")]
        by: Option<String>,
        /// The problem grew with the size, so the ideal time is constant
        #[arg(long)]
        weak: bool,
        /// Print the rows that are at least this share of the run at some size. CSV has all
        #[arg(short, long, value_name = "PERCENT", value_parser = percent, default_value = "1")]
        min_share: f64,
        /// How to print the study
        #[arg(short, long, value_enum, default_value_t)]
        format: ScalingFormat,
        /// Saved reports, or folders of them; those of one size are repeats
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Write a report as a page, or for another program
    #[command(after_help = "Example: timeprofile export --format html -o run.html run.json")]
    Export {
        /// The format to write
        #[arg(short, long, ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(Format::VARIANTS).try_map(|name| name.parse::<Format>()))]
        format: Format,
        /// The file to write
        #[arg(short, long, value_name = "OUT", default_value = "-")]
        output: PathBuf,
        #[command(flatten)]
        inputs: Inputs,
    },
}

#[derive(Debug, Args)]
pub struct Inputs {
    /// Saved reports, or folders of them; several are merged
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum DiffFormat {
    #[default]
    Table,
    Markdown,
    Html,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum ScalingFormat {
    #[default]
    Table,
    Markdown,
    Csv,
    Html,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("expected a percentage, such as 5 or 0.5")
}
