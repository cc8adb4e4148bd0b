//! The saved report. `docs/formats.md` describes it; a change that an older release could misread
//! needs a new version, and every older version must still be read.

mod histogram;
mod limits;
mod misuse;
mod read;
mod repeat;
mod row;
mod source;
mod steps;
mod values;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

pub use read::ReadError;
use row::SavedRow;
use serde::Serialize;
use source::SavedSource;
use strum::IntoEnumIterator;
use values::Integer;

use super::Format;
use crate::report::Count;
use crate::report::Report;

const FORMAT: &str = "timeprofile";
const VERSION: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Section {
    Profiles,
    Global,
    Regions,
}

impl Report {
    /// Saves the report as JSON, which [`load`](Self::load) reads back without loss. The file is
    /// replaced atomically. A report that is too large to be loaded is an error.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.export(Format::Json, path)
    }
}

/// One line for each field and each row: short, and kind to `grep` and `diff`.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    limits::check_entries(report)?;
    let out = &mut limits::Limited::new(out);
    let counts = Count::iter().map(|count| (count.into(), Integer(report.counts()[count])));
    let counts: BTreeMap<&str, _> = counts.filter(|(_, count)| count.0 > 0).collect();
    write!(out, "{{\n\"format\":\"{FORMAT}\",\n\"version\":{VERSION}")?;
    field(out, "partial", report.is_partial)?;
    field(out, "rank", report.rank)?;
    field(out, "processes", Integer(report.processes))?;
    field(out, "sources", report.sources.iter().map(SavedSource::new).collect::<Vec<_>>())?;
    if !report.each_run.is_empty() {
        let runs: Vec<_> = report.each_run.iter().map(repeat::SavedRepeat::new).collect();
        field(out, "repeats", runs)?;
    }
    field(out, "run", &report.collected)?;
    field(out, "metadata", &report.metadata)?;
    field(out, "counts", counts)?;
    let misuses = misuse::save(&report.measurements.misuses);
    if !misuses.is_empty() {
        field(out, "misuses", misuses)?;
    }

    let sections = [
        ("profiles", Section::Profiles),
        ("global", Section::Global),
        ("regions", Section::Regions),
    ];
    let erased = Some(&report.measurements.erased).filter(|tree| !tree.rows().is_empty());
    let erased = erased.map(|tree| (("erased", Section::Profiles), tree));
    let mut line = Vec::new();
    for ((name, section), tree) in
        sections.into_iter().zip(report.measurements.trees()).chain(erased)
    {
        write!(out, ",\n\"{name}\":[")?;
        let mut ids = vec![0; tree.rows().len()];
        for (id, (at, _)) in tree.walk().into_iter().enumerate() {
            ids[at] = id as u64;
            line.clear();
            line.extend_from_slice(if id == 0 { b"\n" } else { b",\n" });
            serde_json::to_writer(
                &mut line,
                &SavedRow::new(section, tree, at, &ids, report.processes > 1),
            )?;
            out.write_all(&line)?;
        }
        out.write_all(b"\n]")?;
    }
    out.write_all(b"\n}\n")
}

fn field(out: &mut dyn Write, name: &str, value: impl Serialize) -> io::Result<()> {
    write!(out, ",\n\"{name}\":")?;
    Ok(serde_json::to_writer(out, &value)?)
}
