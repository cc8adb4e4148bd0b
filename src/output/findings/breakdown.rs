//! Wall time, split into work, waiting and idle threads.

use crate::report::{Stats, Tree};

/// A row's wall time, summed over processes. Old reports have none, and their tables show what they
/// measured in its place: the total, summed over threads.
pub fn wall_or_total(stats: &Stats) -> u128 {
    stats.wall.unwrap_or(stats.total)
}

/// In nanoseconds, summed over processes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Breakdown {
    pub work: u128,
    pub waiting: u128,
    /// What the threads of a team leave of their caller's time.
    pub idle: u128,
}

impl Breakdown {
    /// A row's own time. In an old report it is the self time, and all of it counts as work.
    pub fn of_self(stats: &Stats) -> Self {
        let own = stats.self_wall.unwrap_or(stats.self_time);
        let work = stats.work.unwrap_or(own).min(own);
        Self { work, waiting: own - work, idle: 0 }
    }

    /// What a row adds to the TOTAL of its table: its own time, and the idle time of its team.
    pub fn in_total(stats: &Stats) -> Self {
        if stats.overlaps {
            Self::default()
        } else {
            Self { idle: stats.idle, ..Self::of_self(stats) }
        }
    }

    pub fn of_tree(tree: &Tree) -> Self {
        let mut sum = Self::default();
        tree.rows().iter().for_each(|row| sum.add(Self::in_total(&row.stats)));
        sum
    }

    pub fn wall(self) -> u128 {
        self.work.saturating_add(self.waiting).saturating_add(self.idle)
    }

    pub fn add(&mut self, more: Self) {
        self.work = self.work.saturating_add(more.work);
        self.waiting = self.waiting.saturating_add(more.waiting);
        self.idle = self.idle.saturating_add(more.idle);
    }
}
