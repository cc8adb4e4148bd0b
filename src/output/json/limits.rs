//! How large a saved report may be. The writer keeps to it too: whatever is saved can be read.

use std::io::{self, Write};

use super::writer::JsonWriter;
use crate::report::Report;

pub const MAX_MEBIBYTES: u64 = 512;
/// The most entries in any one list or object. The limit on bytes is not enough, because a short
/// row takes much more room in memory than in the file.
pub const MAX_ENTRIES: usize = 1_000_000;

fn too_large(what: std::fmt::Arguments<'_>) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("the report could not be read back: {what}"),
    )
}

pub fn check_entries(report: &Report) -> io::Result<()> {
    let measurements = &report.measurements;
    let trees = measurements.trees().into_iter().chain([&measurements.erased]);
    let lists = trees.map(|tree| ("rows in one table", tree.rows().len())).chain([
        ("keys of metadata", report.metadata.len().max(report.collected.len())),
        ("merged runs", report.sources.iter().len()),
        ("rows in one repeat", report.each_run.iter().map(|run| run.rows.len()).max().unwrap_or(0)),
    ]);
    match lists.into_iter().find(|&(_, entries)| entries > MAX_ENTRIES) {
        None => Ok(()),
        Some((what, entries)) => {
            Err(too_large(format_args!("it has {entries} {what}, and the limit is {MAX_ENTRIES}")))
        }
    }
}

/// Passes on what has been written so far, unless the whole has grown past the limit.
pub fn flush(json: &mut JsonWriter, out: &mut dyn Write) -> io::Result<()> {
    if json.size() > MAX_MEBIBYTES << 20 {
        return Err(too_large(format_args!("it is past the limit of {MAX_MEBIBYTES} MiB")));
    }
    json.flush_to(out)
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::{JsonWriter, MAX_ENTRIES, MAX_MEBIBYTES, flush};
    use crate::{Format, Report};

    #[test]
    fn a_list_that_the_reader_would_refuse_is_not_written() {
        let metadata = (0..=MAX_ENTRIES).map(|key| (format!("{key:07}"), true.into())).collect();
        let (report, mut saved) = (Report { metadata, ..Report::default() }, Vec::new());
        let message = report.write_to(Format::Json, &mut saved).unwrap_err().to_string();
        assert!(message.contains("1000001 keys of metadata") && saved.is_empty(), "{message}");
    }

    #[test]
    fn writing_stops_at_the_size_that_the_reader_takes() {
        let (mut json, mebibyte) = (JsonWriter::default(), " ".repeat(1 << 20));
        let mut write = |text| flush(json.open(text), &mut io::sink());
        (0..MAX_MEBIBYTES).for_each(|_| write(&mebibyte).unwrap());
        assert_eq!(write("!").unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
