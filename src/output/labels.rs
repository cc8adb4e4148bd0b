//! The names of the lines of a comparison.

use super::names::paths;
use crate::report::lineup::{Lineup, Subject};
use crate::report::{Role, Section};

/// As [`Lineup::label`], but escaped and of a bounded length.
pub struct Labels<'a> {
    lineup: &'a Lineup,
    profiles: Vec<String>,
    regions: Vec<String>,
}

impl<'a> Labels<'a> {
    pub fn new(lineup: &'a Lineup) -> Self {
        let [profiles, regions] =
            [Section::Profiles, Section::Regions].map(|section| paths(lineup.tree(section)));
        Self { lineup, profiles, regions }
    }

    pub fn of(&self, subject: Subject) -> String {
        let Subject::Row(section, at) = subject else { return self.lineup.label(subject) };
        match self.lineup.tree(section).rows()[at].role {
            Role::Region => self.regions[at].clone(),
            Role::Total => format!("{}.total", self.profiles[at]),
            _ => self.profiles[at].clone(),
        }
    }
}
