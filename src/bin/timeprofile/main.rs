//! The `timeprofile` command.

mod arguments;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use arguments::{Command, DiffFormat};
use clap::Parser;
use timeprofile::{Diff, Format, Report};

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|message| {
        let _ = writeln!(io::stderr(), "timeprofile: {message}");
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode, String> {
    match command {
        Command::Show { filter, depth, min_share, width, inputs } => {
            let report = merge(&inputs.files)?;
            let mut tables = report.tables().filter(&filter.unwrap_or_default());
            if let Some(levels) = depth {
                tables = tables.depth(levels as usize);
            }
            if let Some(percent) = min_share {
                tables = tables.min_share(percent);
            }
            if let Some(columns) = width {
                tables = tables.width(columns.into());
            }
            printed(tables.print())?;
        }
        Command::Merge { output, inputs } => write(&merge(&inputs.files)?, Format::Json, &output)?,
        Command::Export { format, output, inputs } => {
            // As when `-o *.json` makes the first input the output.
            if format != Format::Json && output.is_file() && Report::load(&output).is_ok() {
                return Err(format!(
                    "{} is a saved report, and would be lost by writing to it",
                    output.display()
                ));
            }
            write(&merge(&inputs.files)?, format, &output)?;
        }
        Command::Diff { fail_above, format, old, new } => {
            let diff = Diff::new(&read(&old)?, &read(&new)?);
            let diff = if let Some(percent) = fail_above { diff.fail_above(percent) } else { diff };
            printed(match format {
                DiffFormat::Table => diff.print(),
                DiffFormat::Markdown => io::stdout().write_all(diff.to_markdown().as_bytes()),
            })?;
            return Ok(u8::from(diff.has_failed()).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn read(path: &Path) -> Result<Report, String> {
    if is_standard_stream(path) {
        Report::read_from(io::stdin()).map_err(|error| format!("standard input: {error}"))
    } else {
        Report::load(path).map_err(|error| format!("{}: {error}", path.display()))
    }
}

/// Holds one file at a time beside the sum.
fn merge(files: &[PathBuf]) -> Result<Report, String> {
    let (mut sum, mut progress) = (None::<Report>, Progress::new());
    for (done, file) in files.iter().enumerate() {
        progress.show(done, files.len());
        let report = read(file)?;
        match &mut sum {
            Some(sum) => sum.merge(&report),
            None => sum = Some(report),
        }
    }
    Ok(sum.unwrap_or_default())
}

fn write(report: &Report, format: Format, path: &Path) -> Result<(), String> {
    if is_standard_stream(path) {
        printed(report.write_to(format, BufWriter::new(io::stdout().lock())))
    } else {
        report
            .export(format, path)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}

/// A reader that has seen enough, such as `head`, is no error.
fn printed(result: io::Result<()>) -> Result<(), String> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}"))
        }
        _ => Ok(()),
    }
}

/// A count of files on a terminal, once reading them takes long enough to wonder.
struct Progress {
    next_update: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    fn new() -> Self {
        let next_update =
            io::stderr().is_terminal().then(|| Instant::now() + Duration::from_millis(500));
        Self { next_update, is_shown: false }
    }

    fn show(&mut self, done: usize, files: usize) {
        if self.next_update.is_some_and(|next| Instant::now() >= next) {
            let _ = write!(io::stderr(), "\rmerged {done} of {files} files");
            (self.next_update, self.is_shown) =
                (Some(Instant::now() + Duration::from_millis(100)), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
