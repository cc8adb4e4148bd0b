//! Reads a saved report from a file that may be anything at all, and says what is wrong if it cannot.
//!
//! Rows are nearly all of a file, so each is put in its tree as soon as it is parsed. The other fields
//! are kept as parsed until the end, because a tool may have put `format` and `version` anywhere.
//!
//! Few programs read a report. So the larger functions of reading are `#[inline]`, here and in the
//! files beside this one: the compiler then makes their code only for a crate that calls them.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_core::de::{
    DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use strum::IntoEnumIterator;

use super::limits::MAX_MEBIBYTES;
use super::parsed::{Fault, Field, Json, check_length};
use super::tree::TreeReader;
use super::{FORMAT, TREES, VERSION, activity, runs};
use crate::report::collected::NUMBERS;
use crate::report::metadata::Metadata;
use crate::report::{Count, Measurements, Report, Tree, Value};
use crate::sys::text::fit;

/// The keys of the top level that are read, besides [`TREES`]. Any other is skipped.
const KEYS: &str =
    "format version partial rank processes sources repeats run metadata counts misuses activity";

/// Why a saved report could not be read.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The system could not open or read it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is past the size limit.
    #[error("the file is larger than {MAX_MEBIBYTES} MiB, which is the limit for a report")]
    TooLarge,
    /// It ends early.
    #[error("the file is truncated or empty: it ends before the report does")]
    Truncated,
    /// It is some other kind of file.
    #[error("this is not a report that timeprofile saved with the format `json`")]
    Foreign,
    /// It has this version of the format, from a later release.
    #[error(
        "the report has format version {0}, and this release reads up to version {VERSION}: use a newer timeprofile"
    )]
    Newer(u64),
    /// It is a report, but this is wrong with it.
    #[error("the report is damaged: {0}")]
    Damaged(String),
}

crate::sys::text::debug_as_display!(ReadError);

impl Report {
    /// Reads a report that [`save`](Self::save) or the option `json` wrote, in this or any earlier
    /// release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > MAX_MEBIBYTES << 20 {
            return Err(ReadError::TooLarge);
        }
        read(&mut &file, Vec::with_capacity(size as usize))
    }

    /// As [`load`](Self::load), from any source.
    pub fn read_from(mut source: impl Read) -> Result<Self, ReadError> {
        read(&mut source, Vec::new())
    }
}

#[inline]
fn read(source: &mut dyn Read, mut bytes: Vec<u8>) -> Result<Report, ReadError> {
    source.take(MAX_MEBIBYTES << 20).read_to_end(&mut bytes)?;
    if io::copy(&mut source.take(1), &mut io::sink())? > 0 {
        return Err(ReadError::TooLarge);
    }
    let (text, is_malformed) = decode(&bytes);
    let (fields, trees) = parse(&text, true).map_err(|error| explain(&text, &error))?;
    let top = Field { key: "", value: &fields };
    check_format(top)?;
    if is_malformed {
        return Err(ReadError::Damaged("it has bytes that are not UTF-8".to_owned()));
    }
    let mut report = read_report(top, trees).map_err(damaged)?;
    check_consistency(&mut report).map_err(ReadError::Damaged)?;
    Ok(report.sealed())
}

fn damaged(fault: Fault) -> ReadError {
    ReadError::Damaged(format!("it {fault}"))
}

/// Returns the text without its byte order mark, and whether any of it had to be replaced.
fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (rest, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xFF, 0xFE, rest @ ..] => (rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => (rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            let lossy = |_| (String::from_utf8_lossy(rest), true);
            return str::from_utf8(rest).map_or_else(lossy, |text| (text.into(), false));
        }
    };
    let (pairs, odd_byte) = rest.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    match String::from_utf16(&units) {
        Ok(text) => (text.into(), !odd_byte.is_empty()),
        Err(_) => (String::from_utf16_lossy(&units).into(), true),
    }
}

fn check_format(top: Field<'_>) -> Result<(), ReadError> {
    if top.get("format").and_then(Field::text) != Ok(FORMAT) {
        return Err(ReadError::Foreign);
    }
    match top.get("version").and_then(Field::integer).map_err(damaged)? {
        0 => Err(ReadError::Damaged("there is no format version 0".to_owned())),
        1..=VERSION => Ok(()),
        newer => Err(ReadError::Newer(newer)),
    }
}

/// A foreign or newer file may fail in any way, so this looks again, at its format and version alone.
#[inline]
fn explain(text: &str, error: &serde_json::Error) -> ReadError {
    let damaged = ReadError::Damaged(fit(&error.to_string(), 240));
    match parse(text, false) {
        Ok((fields, _)) => check_format(Field { key: "", value: &fields }).err().unwrap_or(damaged),
        Err(other) if other.is_eof() || error.is_eof() => ReadError::Truncated,
        Err(_) if text.contains(&format!("\"{FORMAT}\"")) => damaged,
        Err(_) => ReadError::Foreign,
    }
}

#[inline]
fn read_report(top: Field<'_>, trees: Trees) -> Result<Report, Fault> {
    let [profiles, global, regions, erased] = trees;
    let mut measurements = Measurements {
        profiles: profiles.ok_or("has no `profiles`")?,
        global: global.ok_or("has no `global`")?,
        regions: regions.ok_or("has no `regions`")?,
        erased: erased.unwrap_or_default(),
        activity: top.read("activity", activity::read)?,
        ..Measurements::default()
    };
    for count in Count::iter() {
        let saved = top.get("counts")?.read(count.into(), Field::integer)?;
        measurements.counts[count] = saved.unwrap_or(0);
    }
    for misuse in top.read("misuses", Field::items)?.into_iter().flatten() {
        let (place, message) = (misuse.get("place")?.text()?, misuse.get("message")?.text()?);
        measurements.misuses.add(place, message, misuse.get("count")?.integer()?);
    }
    Ok(Report {
        measurements,
        metadata: read_metadata(top.get("metadata")?, &[])?,
        collected: read_metadata(top.get("run")?, &NUMBERS)?,
        processes: top.get("processes")?.integer()?,
        rank: top.get("rank")?.integer()?,
        sources: top.read("sources", runs::read_sources)?.unwrap_or_default(),
        each_run: top.read("repeats", runs::read_repeats)?.unwrap_or_default(),
        is_partial: top.get("partial")?.flag()?,
    })
}

/// The keys in `numbers` must have numbers as their values.
#[inline]
fn read_metadata(object: Field<'_>, numbers: &[&str]) -> Result<Metadata, Fault> {
    let mut metadata = Metadata::new();
    for field in object.fields()? {
        let value = match (field.value, numbers.contains(&field.key)) {
            (Json::Text(text), false) => Value::from(&**text),
            (&Json::Bool(truth), false) => Value::from(truth),
            (_, is_number) => Value::from(field.float().ok_or_else(|| {
                let expected = if is_number { "a number" } else { "text, a number or a boolean" };
                format!(
                    "has a wrong value: `{}.{}` is not {expected}",
                    object.key,
                    fit(field.key, 60)
                )
            })?),
        };
        metadata.insert(field.key.to_owned(), value);
    }
    Ok(metadata)
}

/// Checks that the parts of a report fit together, and works out the self times that follow.
#[inline]
fn check_consistency(report: &mut Report) -> Result<(), String> {
    for tree in report.measurements.trees_mut() {
        // Rows may have been filtered out, and then leave their time to their parent.
        if let Some(row) = tree.balance() {
            let name = fit(&tree.rows()[row].name, 60);
            return Err(format!("the parts of {name:?} take more time than its total"));
        }
    }
    // With too few processes, a merge would skip the rows, and a comparison would trust runs that
    // never happened.
    let has_rows = report.measurements.trees().iter().any(|tree| !tree.rows().is_empty());
    let in_repeats =
        report.each_run.iter().map(|run| u128::from(run.identity.all_processes().max(1)));
    let processes = report.processes;
    if in_repeats.sum::<u128>().max(has_rows.into()) > processes.into() {
        return Err(format!("`processes` is {processes}, too few for its rows or `repeats`"));
    }
    Ok(())
}

/// In the order of [`TREES`]. One that the file lacks is `None`.
type Trees = [Option<Tree>; TREES.len()];

/// Returns the fields of the top level, and the trees. Unless `is_whole`, it skips everything but the
/// format and the version.
#[inline]
fn parse(text: &str, is_whole: bool) -> serde_json::Result<(Json<'_>, Trees)> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let parsed = parser.deserialize_map(TopLevelVisitor { is_whole })?;
    parser.end().map(|()| parsed)
}

struct TopLevelVisitor {
    is_whole: bool,
}

impl<'de> Visitor<'de> for TopLevelVisitor {
    type Value = (Json<'de>, Trees);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Self::Value, A::Error> {
        let (mut fields, mut trees) = (Vec::new(), Trees::default());
        let wanted = if self.is_whole { KEYS } else { "format version" };
        while let Some(key) = source.next_key::<String>()? {
            if let Some(at) = TREES.iter().position(|(name, _)| self.is_whole && *name == key) {
                let tree = source.next_value_seed(TreeReader::new(TREES[at].1))?;
                if trees[at].replace(tree).is_some() {
                    return Err(A::Error::custom(format_args!("it has `{key}` twice")));
                }
            } else if wanted.split(' ').any(|name| name == key) {
                let mut value = Json::Null;
                source.next_value_seed(&mut value)?;
                fields.push([Json::Text(key.into()), value]);
                check_length(fields.len())?;
            } else {
                source.next_value::<IgnoredAny>()?;
            }
        }
        Ok((Json::Object(fields), trees))
    }
}

impl<'de> DeserializeSeed<'de> for TreeReader {
    type Value = Tree;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Tree, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for TreeReader {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Tree, A::Error> {
        let mut value = Json::Null;
        while rows.next_element_seed(&mut value)?.is_some() {
            let row = Field { key: self.section.into(), value: &value };
            self.add(row).map_err(|fault| {
                let name = fit(row.get("name").and_then(Field::text).unwrap_or(""), 60);
                A::Error::custom(format_args!("the row {name:?} {fault}"))
            })?;
            check_length(self.tree.rows().len())?;
        }
        Ok(self.tree)
    }
}
