//! The names that the rows of a comparison have in tables.

use hashbrown::HashMap;
use unicode_width::UnicodeWidthStr;

use super::names::{paths, shorten_all};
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

    /// The paths of these rows for a table. A region's that needs more `room` gets shorter names, and
    /// loses the outer ones. If two would then read the same, they stay whole, for the table to cut.
    pub fn within(&self, room: usize, ids: &[RowId]) -> Vec<String> {
        let rows = self.comparison.tree(Section::Regions).rows();
        let names: Vec<_> = rows.iter().map(|row| &*row.name).collect();
        let names =
            shorten_all(&names, &|at| if rows[at].parent.is_some() { room - 4 } else { room });
        let short = |&id: &RowId| match (id, self.of(id)) {
            (RowId::Row(Section::Regions, at), whole) if whole.width() > room => {
                let mut path = names[at].clone();
                for outer in std::iter::successors(rows[at].parent, |&at| rows[at].parent) {
                    if names[outer].width() + path.width() + 7 > room {
                        return format!("… > {path}");
                    }
                    path = format!("{} > {path}", names[outer]);
                }
                path
            }
            (_, whole) => whole,
        };
        let (paths, mut uses) = (Vec::from_iter(ids.iter().map(short)), HashMap::new());
        paths.iter().for_each(|path| *uses.entry(path).or_insert(0) += 1);
        let distinct = |(path, &id)| if uses[path] > 1 { self.of(id) } else { String::clone(path) };
        paths.iter().zip(ids).map(distinct).collect()
    }
}
