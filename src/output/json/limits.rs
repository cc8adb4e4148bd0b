//! How large a saved report may be. The writer keeps to it too: whatever is saved can be read.

use std::io::{self, Write};

use crate::report::Report;

pub const MAX_MEBIBYTES: u64 = 512;
/// In any one list of rows or of metadata. A short row takes more memory than text.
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

/// Refuses to write past the limit.
pub struct Limited<'a> {
    out: &'a mut dyn Write,
    written: u64,
}

impl<'a> Limited<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, written: 0 }
    }
}

impl Write for Limited<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.written + bytes.len() as u64 > MAX_MEBIBYTES << 20 {
            return Err(too_large(format_args!("it is past the limit of {MAX_MEBIBYTES} MiB")));
        }
        self.out.write(bytes).inspect(|&written| self.written += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use super::{Limited, MAX_ENTRIES, MAX_MEBIBYTES};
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
        let (mut sink, mebibyte) = (io::sink(), vec![0; 1 << 20]);
        let mut out = Limited::new(&mut sink);
        (0..MAX_MEBIBYTES).for_each(|_| out.write_all(&mebibyte).unwrap());
        assert_eq!(out.write_all(b"!").unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
