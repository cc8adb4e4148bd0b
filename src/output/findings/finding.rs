//! One conclusion about a run, as data.

use std::fmt;
use std::time::Duration;

use crate::report::{Report, ReportRow, Section};

/// What sort of loss a [`Finding`] is about. `Display` gives its name in the saved report, such as
/// `slow_rank`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// One rank works more than the others.
    SlowRank,
    /// The slowest rank changes from step to step.
    MovingImbalance,
    /// Much time is waiting, and no rank is shown to cause it.
    Waiting,
    /// Ranks differ in some rows, and no waiting was measured.
    RanksDiffer,
    /// A team's threads are idle.
    IdleThreads,
    /// One turn of a loop was slow.
    SlowStep,
    /// A loop's turns were slower from one turn on.
    Jump,
    /// A loop's turns grew steadily.
    Drift,
    /// A thread was ready to run, but had no CPU.
    Descheduled,
    /// The peak memory grows from turn to turn.
    MemoryGrowth,
}

/// Something that slowed a run, from [`Report::findings`]. `Display` gives its [`text`](Self::text).
///
/// With the feature `json` it implements serde's `Serialize`, with the keys of the saved report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub(super) what: FindingKind,
    pub(super) cost: Duration,
    pub(super) text: String,
    pub(super) path: Vec<String>,
    pub(super) rank: Option<u32>,
    pub(super) thread: Option<u32>,
    pub(super) turn: Option<u64>,
    /// The row that `path` names: its table, and its index in that table's tree.
    pub(crate) row: Option<(Section, usize)>,
    /// For a slow step, a jump or a drift, the index among the regions of the row of the loop's turns.
    pub(crate) turns_row: Option<usize>,
}

impl Finding {
    /// `cost` is in nanoseconds.
    pub(super) fn new(what: FindingKind, cost: f64, text: String) -> Self {
        let (path, rank, thread, turn, row, turns_row) = Default::default();
        let cost = Duration::from_nanos(cost.round() as u64);
        Self { what, cost, text, path, rank, thread, turn, row, turns_row }
    }

    /// Makes it name this row.
    pub(super) fn at(&mut self, report: &Report, row: Option<(Section, usize)>) -> &mut Self {
        if let Some((section, at)) = row {
            let tree = report.measurements.trees()[section as usize];
            let path = ReportRow::new(section, tree, at).path();
            (self.path, self.row) = (path.into_iter().map(str::to_owned).collect(), row);
        }
        self
    }

    /// What sort of loss it is.
    pub fn what(&self) -> FindingKind {
        self.what
    }

    /// The wall time that it costs the run. Memory growth costs none.
    pub fn cost(&self) -> Duration {
        self.cost
    }

    /// The finding in a few sentences. Their wording may change between releases.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The deepest row that explains it: a region's names from the top, or a profile's name and a
    /// kind's label. It is empty if no row does.
    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// The rank that was slow, had no CPU, or grew most in memory.
    pub fn rank(&self) -> Option<u32> {
        self.rank
    }

    /// The thread that the others of an idle team wait for, if it is always the same one.
    pub fn thread(&self) -> Option<u32> {
        self.thread
    }

    /// The number of a slow step, or of the first slow turn after a jump.
    pub fn turn(&self) -> Option<u64> {
        self.turn
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
