//! A tree as a flat list of rows, and the fields that say where in the tree each row belongs.

use std::io::{self, Write};

use hashbrown::HashMap;

use super::parsed::{Fault, Field};
use super::writer::JsonWriter;
use super::{limits, row};
use crate::report::{GLOBAL, MAX_DEPTH, ReportRow, Role, Section, Tree};

/// Writes one line for each row, and passes each on to `out`.
pub fn write(
    json: &mut JsonWriter,
    section: Section,
    tree: &Tree,
    is_merged: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut ids = vec![0; tree.rows().len()];
    json.open("[");
    for (id, (at, _)) in (0u64..).zip(tree.walk()) {
        let row = &tree.rows()[at];
        ids[at] = id;
        json.open("\n{");
        if section == Section::Profiles {
            json.key("profile").text(&tree.rows()[row.parent.unwrap_or(at)].name);
        } else if section == Section::Regions {
            json.key("id").integer(id);
            json.optional("parent", row.parent.map(|parent| ids[parent]));
        }
        json.key("name").text(ReportRow::new(section, tree, at).name());
        match row.role {
            Role::Total => json.key("level").text("total"),
            Role::TopLevel(_) => json.key("level").text("top"),
            Role::LowerLevel(_) => json.key("level").text("lower"),
            Role::Region => (),
        }
        if let Role::TopLevel(index) | Role::LowerLevel(index) = row.role {
            json.key("index").integer(index);
        }
        row::write(json, row, is_merged);
        json.close("}");
        limits::flush(json, out)?;
    }
    json.close("\n]");
    Ok(())
}

/// Builds a tree row by row. A parent must come first, which rules out cycles.
pub(super) struct TreeReader {
    pub section: Section,
    pub tree: Tree,
    /// For each region's id in the file, its index in the tree and its depth.
    regions: HashMap<u64, (usize, usize)>,
}

impl TreeReader {
    pub fn new(section: Section) -> Self {
        Self { section, tree: Tree::default(), regions: HashMap::new() }
    }

    #[inline]
    pub fn add(&mut self, saved: Field<'_>) -> Result<(), Fault> {
        let (name, new) = (saved.get("name")?.text()?, self.tree.rows().len());
        let (parent, name, role) = match self.section {
            Section::Regions => (self.place_region(saved)?, name, Role::Region),
            Section::Global => self.place_kind(saved, GLOBAL, name)?,
            Section::Profiles => self.place_kind(saved, saved.get("profile")?.text()?, name)?,
        };
        if self.tree.row(parent, name, role) != new {
            return Err("is there twice".into());
        }
        row::read(saved, self.tree.row_at(new))
    }

    /// Returns its parent, its name in the tree and its role.
    fn place_kind<'a>(
        &self,
        saved: Field<'_>,
        profile: &'a str,
        label: &'a str,
    ) -> Result<(Option<usize>, &'a str, Role), Fault> {
        let (level, index) = (saved.get("level")?, saved.read("index", Field::integer)?);
        let role = match level.text()? {
            "total" => return Ok((None, profile, Role::Total)),
            "top" => Role::TopLevel(index.unwrap_or(0)),
            "lower" => Role::LowerLevel(index.unwrap_or(0)),
            _ => return Err(level.is_not("`total`, `top` or `lower`")),
        };
        let total = self.tree.find(None, profile);
        Ok((Some(total.ok_or("does not come after a total with the same `profile`")?), label, role))
    }

    /// Notes the id of the region that is about to be added, and returns its parent.
    fn place_region(&mut self, saved: Field<'_>) -> Result<Option<usize>, Fault> {
        let parent = saved.read("parent", Field::integer::<u64>)?;
        let parent = parent.map(|id| self.regions.get(&id).ok_or("does not come after its parent"));
        let parent = parent.transpose()?.copied();
        let depth = parent.map_or(1, |(_, depth)| depth + 1);
        if depth > MAX_DEPTH {
            return Err("is nested deeper than a region can be".into());
        }
        match self.regions.insert(saved.get("id")?.integer()?, (self.tree.rows().len(), depth)) {
            None => Ok(parent.map(|(parent, _)| parent)),
            Some(_) => Err("has the `id` of another".into()),
        }
    }
}
