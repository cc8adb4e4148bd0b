//! The `timeprofile` command.

mod arguments;
mod files;
#[cfg(target_os = "linux")]
mod launch;
mod progress;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use arguments::{Command, DiffFormat, ScalingFormat};
use clap::Parser;
use files::{Merged, is_standard_stream};
use timeprofile::{Diff, Format, Study};

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|message| {
        let _ = writeln!(io::stderr(), "timeprofile: {message}");
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode, String> {
    match command {
        #[cfg(target_os = "linux")]
        Command::Run { command } => return launch::launch(&command[0], &command[1..]),
        Command::Show { all, filter, depth, min_share, width, inputs } => {
            let report = Merged::of(&inputs.files)?.report;
            let mut tables = report.tables().filter(&filter.unwrap_or_default());
            if all {
                tables = tables.show_all();
            }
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
        Command::Merge { output, inputs } => write(&inputs.files, Format::Json, &output)?,
        Command::Export { format, output, inputs } => write(&inputs.files, format, &output)?,
        Command::Diff { fail_above, only, ignore, min_share, all, width, format, old, new } => {
            let names = [&old, &new].map(|path| path.display().to_string());
            let (old, new) = (Merged::of(&[old])?.report, Merged::of(&[new])?.report);
            let mut diff = Diff::new(&old, &new).named(&names[0], &names[1]).min_share(min_share);
            diff = width.into_iter().fold(diff, |diff, columns| diff.width(columns.into()));
            diff = only.iter().fold(diff, |diff, text| diff.only(text));
            diff = ignore.iter().fold(diff, |diff, text| diff.ignore(text));
            if let Some(percent) = fail_above {
                diff = diff.fail_above(percent);
            }
            if all {
                diff = diff.show_all();
            }
            printed(match format {
                DiffFormat::Table => diff.print(),
                DiffFormat::Markdown => io::stdout().write_all(diff.to_markdown().as_bytes()),
                DiffFormat::Html => io::stdout().write_all(diff.to_html().as_bytes()),
            })?;
            return Ok(u8::from(diff.has_failed()).into());
        }
        Command::Scaling { by, weak, min_share, format, files } => {
            let mut study = Study::default();
            files::for_each(&files, |file, report| study.add(file.display(), report))?;
            let scaling = if let Some(key) = by { study.by(&key) } else { study.finish() };
            let scaling = scaling.map_err(|error| error.to_string())?.min_share(min_share);
            let scaling = if weak { scaling.weak() } else { scaling };
            printed(match format {
                ScalingFormat::Table => scaling.print(),
                ScalingFormat::Markdown => io::stdout().write_all(scaling.to_markdown().as_bytes()),
                ScalingFormat::Html => io::stdout().write_all(scaling.to_html().as_bytes()),
                ScalingFormat::Csv => scaling.write_csv(io::stdout().lock()),
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn write(inputs: &[PathBuf], format: Format, path: &Path) -> Result<(), String> {
    let merged = Merged::of(inputs)?;
    merged.check_output(path, format == Format::Json)?;
    let report = merged.report;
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
