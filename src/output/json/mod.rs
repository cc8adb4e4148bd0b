//! The saved report. `docs/formats.md` describes it; a change that an older release could misread
//! needs a new version, and every older version must still be read.
//!
//! This file writes the top level and `read` reads it. `runs`, `tree` and `row` each write and read
//! one part. `writer` and `parsed` know JSON, but nothing of the format.

mod activity;
mod limits;
mod parsed;
mod read;
mod row;
mod runs;
mod serialize;
mod steps;
mod tree;
pub(super) mod writer;

use std::io::{self, Write};
use std::path::Path;

pub use read::ReadError;
use strum::IntoEnumIterator;
use writer::JsonWriter;

use super::Format;
use crate::report::metadata::Metadata;
use crate::report::{Count, Report, Section};

const FORMAT: &str = "timeprofile";
const VERSION: u64 = 3;

/// The lists of rows, by their keys. The last is left out if it is empty.
const TREES: [(&str, Section); 4] = [
    ("profiles", Section::Profiles),
    ("global", Section::Global),
    ("regions", Section::Regions),
    ("erased", Section::Profiles),
];

impl Report {
    /// Saves the report as JSON, which [`load`](Self::load) reads back without loss. The file is
    /// replaced atomically. A report that is too large to be loaded is an error.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.export(Format::Json, path)
    }
}

/// Each field and each row gets one line, which keeps a file short and suits `grep` and `diff`.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    limits::check_entries(report)?;
    let (json, measurements) = (&mut JsonWriter::default(), &report.measurements);
    line(json.open("{"), "format").text(FORMAT);
    line(json, "version").integer(VERSION);
    line(json, "partial").flag(report.is_partial);
    line(json, "rank").integer(report.rank);
    line(json, "processes").integer(report.processes);
    runs::write_sources(line(json, "sources"), &report.sources);
    if !report.each_run.is_empty() {
        line(json, "repeats").open("[");
        report.each_run.iter().for_each(|repeat| runs::write_repeat(json, repeat));
        json.close("]");
    }
    line(json, "run").open("{").metadata(&report.collected).close("}");
    line(json, "metadata").open("{").metadata(&report.metadata).close("}");
    let mut counts = Metadata::new();
    for count in Count::iter().filter(|&count| report.counts()[count] > 0) {
        counts.insert(<&str>::from(count).into(), report.counts()[count].into());
    }
    line(json, "counts").open("{").metadata(&counts).close("}");
    if measurements.misuses.iter().next().is_some() {
        line(json, "misuses").open("[");
        for (misuse, count) in measurements.misuses.iter() {
            json.open("{").key("place").text(&misuse.place);
            json.key("message").text(&misuse.message);
            json.key("count").integer(count);
            json.close("}");
        }
        json.close("]");
    }
    line(json, "findings").open("[");
    report.findings().iter().for_each(|finding| serialize::write_finding(json, finding));
    json.close("]");
    if let Some(measured) = measurements.activity.clone() {
        activity::write_efficiency(line(json, "efficiency"), report.efficiency());
        activity::write(line(json, "activity"), measured);
    }
    let erased = Some(&measurements.erased).filter(|tree| !tree.rows().is_empty());
    for (tree, (key, section)) in measurements.trees().into_iter().chain(erased).zip(TREES) {
        tree::write(line(json, key), section, tree, report.processes > 1, out)?;
    }
    json.close("\n}\n");
    limits::flush(json, out)
}

/// Begins a field of the top level.
fn line<'a>(json: &'a mut JsonWriter, key: &'static str) -> &'a mut JsonWriter {
    json.open("\n").key(key)
}
