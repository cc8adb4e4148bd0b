//! Reading a saved report, which may be anything at all.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::path::Path;

use hashbrown::HashMap;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use strum::IntoEnumIterator;

use super::limits::{MAX_ENTRIES, MAX_MEBIBYTES};
use super::misuse::{self, SavedMisuse};
use super::row::SavedRow;
use super::source::SavedSource;
use super::values::Integer;
use super::{FORMAT, Section, VERSION};
use crate::report::collected::NUMBERS;
use crate::report::repeats::Repeat;
use crate::report::{Count, GLOBAL, MAX_DEPTH, Measurements, Role, Tree};
use crate::report::{Report, Sources, Value};
use crate::sys::text::fit;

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

fn read(source: &mut dyn Read, mut bytes: Vec<u8>) -> Result<Report, ReadError> {
    source.take(MAX_MEBIBYTES << 20).read_to_end(&mut bytes)?;
    if io::copy(&mut source.take(1), &mut io::sink())? > 0 {
        return Err(ReadError::TooLarge);
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let saved: Saved = serde_json::from_str(&text).map_err(|error| explain(&text, &error))?;
    Header { format: Some(saved.format.clone()), version: Some(saved.version) }.check()?;
    if is_malformed {
        return Err(ReadError::Damaged("it has bytes that are not UTF-8".to_owned()));
    }
    saved.into_report()
}

#[derive(serde::Deserialize)]
struct Header<'a> {
    format: Option<Cow<'a, str>>,
    version: Option<Integer<u64>>,
}

impl Header<'_> {
    fn check(&self) -> Result<(), ReadError> {
        match self.version {
            _ if self.format.as_deref() != Some(FORMAT) => Err(ReadError::Foreign),
            Some(Integer(newer)) if newer > VERSION => Err(ReadError::Newer(newer)),
            Some(Integer(0)) => Err(ReadError::Damaged("there is no format version 0".to_owned())),
            _ => Ok(()),
        }
    }
}

/// A file that is foreign or newer may fail in any way, and tools put the version anywhere.
fn explain(text: &str, error: &serde_json::Error) -> ReadError {
    let damaged = ReadError::Damaged(fit(&error.to_string(), 240));
    match serde_json::from_str::<Header<'_>>(text) {
        Ok(header) => header.check().err().unwrap_or(damaged),
        Err(other) if other.is_eof() || error.is_eof() => ReadError::Truncated,
        Err(_) if text.contains(&format!("\"{FORMAT}\"")) => damaged,
        Err(_) => ReadError::Foreign,
    }
}

#[derive(serde::Deserialize)]
struct Saved<'a> {
    format: Cow<'a, str>,
    version: Integer<u64>,
    partial: bool,
    rank: Integer<u32>,
    processes: Integer<u64>,
    /// Since version 2.
    #[serde(default, deserialize_with = "sources")]
    sources: Sources,
    #[serde(default, deserialize_with = "super::repeat::read")]
    repeats: Vec<Repeat>,
    run: Map<Value>,
    metadata: Map<Value>,
    counts: Map<Integer<u64>>,
    #[serde(default)]
    misuses: Vec<SavedMisuse>,
    #[serde(deserialize_with = "profiles")]
    profiles: Tree,
    #[serde(deserialize_with = "global")]
    global: Tree,
    #[serde(deserialize_with = "regions")]
    regions: Tree,
    #[serde(default, deserialize_with = "profiles")]
    erased: Tree,
}

impl Saved<'_> {
    fn into_report(self) -> Result<Report, ReadError> {
        let mut measurements = Measurements {
            profiles: self.profiles,
            global: self.global,
            regions: self.regions,
            erased: self.erased,
            misuses: misuse::restore(&self.misuses),
            ..Measurements::default()
        };
        for count in Count::iter() {
            measurements.counts[count] =
                self.counts.0.get(<&str>::from(count)).map_or(0, |count| count.0);
        }
        for tree in measurements.trees_mut() {
            // Rows may have been filtered out, and then leave their time to their parent.
            if let Some(row) = tree.balance() {
                let name = fit(&tree.rows()[row].name, 60);
                return Err(ReadError::Damaged(format!(
                    "the parts of {name:?} take more time than its total"
                )));
            }
        }
        let (mut collected, metadata) = (self.run.0, self.metadata.0);
        for (key, value) in collected.iter_mut().filter(|(key, _)| NUMBERS.contains(&key.as_str()))
        {
            // As in the rows, a number may come as its digits.
            let number = value.to_string().parse::<f64>().ok().filter(|number| number.is_finite());
            *value = number
                .ok_or_else(|| ReadError::Damaged(format!("`run.{key}` is not a number")))?
                .into();
        }
        let (processes, rank, is_partial) = (self.processes.0, self.rank.0, self.partial);
        let (sources, each_run) = (self.sources, self.repeats);
        // A merge would pass over the rows, and a comparison would trust runs that never were.
        let has_rows = measurements.trees().iter().any(|tree| !tree.rows().is_empty());
        let in_repeats = each_run.iter().map(|run| u128::from(run.identity.all_processes().max(1)));
        if in_repeats.sum::<u128>().max(has_rows.into()) > processes.into() {
            let fault = format!("`processes` is {processes}, too few for its rows or `repeats`");
            return Err(ReadError::Damaged(fault));
        }
        Ok(Report {
            measurements,
            metadata,
            collected,
            processes,
            rank,
            sources,
            each_run,
            is_partial,
        }
        .sealed())
    }
}

fn check_limit<E: de::Error>(entries: usize) -> Result<(), E> {
    if entries > MAX_ENTRIES {
        return Err(E::custom(format_args!("a list is past the limit of {MAX_ENTRIES} entries")));
    }
    Ok(())
}

struct Map<V>(BTreeMap<String, V>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MapVisitor(PhantomData))
    }
}

struct MapVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for MapVisitor<V> {
    type Value = Map<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Map<V>, A::Error> {
        let mut map = BTreeMap::new();
        while let Some((key, value)) = entries.next_entry()? {
            map.insert(key, value);
            check_limit(map.len())?;
        }
        Ok(Map(map))
    }
}

fn sources<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Sources, D::Error> {
    let (saved, mut sources) = (Vec::<SavedSource>::deserialize(deserializer)?, Sources::default());
    check_limit(saved.len())?;
    for source in saved {
        if source.ranks().is_empty() {
            return Err(de::Error::custom("a source has its `last_rank` before its `first_rank`"));
        }
        sources.add(source.id(), source.ranks());
    }
    Ok(sources)
}

fn profiles<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tree, D::Error> {
    deserializer.deserialize_seq(Rows::new(Section::Profiles))
}

fn global<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tree, D::Error> {
    deserializer.deserialize_seq(Rows::new(Section::Global))
}

fn regions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tree, D::Error> {
    deserializer.deserialize_seq(Rows::new(Section::Regions))
}

/// Builds a tree row by row. A parent must come first, which rules out cycles.
struct Rows {
    section: Section,
    tree: Tree,
    /// For each region's id, its row and its level.
    regions: HashMap<u64, (usize, usize)>,
}

impl Rows {
    fn new(section: Section) -> Self {
        Self { section, tree: Tree::default(), regions: HashMap::new() }
    }

    fn add(&mut self, row: &SavedRow<'_>) -> Result<(), &'static str> {
        let (role, new) = (row.role(self.section).ok_or("has no `level`")?, self.tree.rows().len());
        let profile =
            if self.section == Section::Global { Some(GLOBAL) } else { row.profile.as_deref() };
        let profile = profile.ok_or("has no `profile`");
        let (parent, name) = match role {
            Role::Region => (self.place_region(row, new)?, &*row.name),
            Role::Total => (None, profile?),
            _ => (
                Some(
                    self.tree
                        .find(None, profile?)
                        .ok_or("does not come after a total with the same `profile`")?,
                ),
                &*row.name,
            ),
        };
        let is_new = self.tree.add(parent, name, role, &row.stats(), &row.detail()?) == new;
        is_new.then_some(()).ok_or("is there twice")
    }

    /// Returns the row of its parent.
    fn place_region(
        &mut self,
        row: &SavedRow<'_>,
        new: usize,
    ) -> Result<Option<usize>, &'static str> {
        let parent = row
            .parent
            .map(|id| self.regions.get(&id.0).copied().ok_or("does not come after its parent"))
            .transpose()?;
        let level = parent.map_or(1, |(_, level)| level + 1);
        if level > MAX_DEPTH {
            return Err("is nested deeper than a region can be");
        }
        match self.regions.insert(row.id.ok_or("has no `id`")?.0, (new, level)) {
            None => Ok(parent.map(|(parent, _)| parent)),
            Some(_) => Err("has the `id` of another"),
        }
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Tree, A::Error> {
        while let Some(row) = rows.next_element::<SavedRow<'_>>()? {
            self.add(&row).map_err(|fault| {
                de::Error::custom(format_args!("the row {:?} {fault}", fit(&row.name, 60)))
            })?;
            check_limit(self.tree.rows().len())?;
        }
        Ok(self.tree)
    }
}
