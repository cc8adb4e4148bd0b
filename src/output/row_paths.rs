//! The names that the rows of a comparison have in tables.

use super::names::paths;
use crate::report::comparison::{Comparison, RowId};
use crate::report::{Role, Section};

/// Gives each row's [`Comparison::label`], but escaped and of a bounded length.
pub struct RowPaths<'a> {
    comparison: &'a Comparison,
    profiles: Vec<String>,
    regions: Vec<String>,
}

impl<'a> RowPaths<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        let [profiles, regions] =
            [Section::Profiles, Section::Regions].map(|section| paths(comparison.tree(section)));
        Self { comparison, profiles, regions }
    }

    pub fn of(&self, id: RowId) -> String {
        let RowId::Row(section, at) = id else { return self.comparison.label(id) };
        match self.comparison.tree(section).rows()[at].role {
            Role::Region => self.regions[at].clone(),
            Role::Total => format!("{}.total", self.profiles[at]),
            _ => self.profiles[at].clone(),
        }
    }
}
