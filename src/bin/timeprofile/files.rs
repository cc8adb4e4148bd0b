//! The files and folders that the command reads, and the reports that it must not write over.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use timeprofile::{Merger, ReadError, Report};

use crate::progress::Progress;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Calls `take` with one report at a time, and its file's name. A folder stands for the reports in
/// it.
pub fn for_each<E: ToString>(
    paths: &[PathBuf],
    mut take: impl FnMut(&Path, Report) -> Result<(), E>,
) -> Result<(), String> {
    let listed: Vec<_> = paths.iter().map(|path| list(path)).collect::<Result<_, _>>()?;
    let mut progress = Progress::new(listed.iter().map(Vec::len).sum());
    for (path, files) in paths.iter().zip(listed) {
        let mut has_reports = false;
        for file in &files {
            progress.advance();
            let (name, report) = match is_standard_stream(file) {
                true => (Path::new("standard input"), Report::read_from(io::stdin())),
                false => (file.as_path(), Report::load(file)),
            };
            // A run's trace often lies beside its report.
            if file != path && matches!(report, Err(ReadError::Foreign)) {
                let _ = writeln!(
                    io::stderr(),
                    "timeprofile: {} is no report, and is left out",
                    name.display()
                );
                continue;
            }
            let report = report.map_err(|error| format!("{}: {error}", name.display()))?;
            take(name, report).map_err(|error| error.to_string())?;
            has_reports = true;
        }
        if !has_reports {
            return Err(format!("{}: this folder has no report named *.json", path.display()));
        }
    }
    Ok(())
}

fn list(path: &Path) -> Result<Vec<PathBuf>, String> {
    if is_standard_stream(path) || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries =
        path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|error| format!("{}: {error}", path.display()))?;
    files.retain(|file| {
        let is_hidden =
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_json = file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        // Pipes are left out, since reading one might never end. A broken link stays, so that the
        // error names it.
        is_json && !is_hidden && (file.is_file() || !file.exists())
    });
    #[expect(clippy::disallowed_methods, reason = "the command is not in the default build")]
    files.sort();
    Ok(files)
}

pub struct Merged {
    pub report: Report,
    /// The most processes in one of the files.
    largest_part: u64,
    files: Vec<PathBuf>,
}

impl Merged {
    /// Merges the reports at these paths, holding only one at a time beside the sum.
    pub fn of(paths: &[PathBuf]) -> Result<Self, String> {
        let (mut merger, mut largest_part, mut files) = (Merger::default(), 0, Vec::new());
        for_each(paths, |file, report| {
            largest_part = largest_part.max(report.processes());
            files.push(file.to_owned());
            merger.add(file.display(), report)
        })?;
        Ok(Self {
            report: merger.finish().map_err(|error| error.to_string())?,
            largest_part,
            files,
        })
    }

    /// Guards against `-o *.json`, where the shell makes the first input the output. A saved report
    /// may be overwritten only by a report that includes it, or if it has more processes than any
    /// input and so is the result of an earlier merge.
    pub fn check_output(&self, output: &Path, is_saved: bool) -> Result<(), String> {
        if is_standard_stream(output) || !output.is_file() {
            return Ok(());
        }
        let is_input = || {
            let output = output.canonicalize().ok();
            self.files.iter().any(|file| file.canonicalize().ok() == output)
        };
        let is_lost = match Report::load(output) {
            Ok(old) if is_saved => {
                old.processes() <= self.largest_part && old != self.report && !is_input()
            }
            Ok(_) | Err(ReadError::Newer(_) | ReadError::Damaged(_)) => true,
            Err(_) => false,
        };
        if is_lost {
            return Err(format!(
                "{} is a saved report, and would be lost by writing to it: name another output, or remove it first",
                output.display()
            ));
        }
        Ok(())
    }
}
