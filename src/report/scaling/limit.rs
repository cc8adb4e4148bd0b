//! What keeps a run from scaling.
//!
//! A run's wall time has four parts: work, idle threads, waiting for the busiest rank, and the waiting
//! that even that rank has. Each is held against its own ideal, and the one that is furthest above it
//! is the bottleneck. The row to name is the one that loses most in that way.

use std::time::Duration;

use super::{Scaling, ScalingRow};
use crate::report::comparison::{ComparedRow, RowId};
use crate::report::{Section, Stats, duration};

/// A run that is this efficient has no limit worth naming.
pub(crate) const GOOD_EFFICIENCY: f64 = 0.95;

/// Why a run does not scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bottleneck {
    /// Work that does not shrink or, in a weak study, that grows.
    Work,
    /// Some ranks work more than others.
    LoadBalance,
    /// Even the busiest rank waits.
    Communication,
    /// Threads have nothing to do.
    IdleThreads,
    /// Threads were ready but had no CPU, for long enough to explain half of the loss. The row is the whole run.
    Descheduled,
    /// It is a job that measured no waiting, so that cannot be told from work.
    Unknown,
}

/// What costs most at the largest size, from [`Scaling::limit`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limit<'a> {
    /// How the time is lost.
    pub bottleneck: Bottleneck,
    /// The row. If it is `(wall time)`, the loss is outside every timer.
    pub row: ScalingRow<'a>,
    /// How far its own time is above the ideal, with the work of the slowest rank.
    pub lost: Duration,
    /// What an even spread of its work over the ranks and threads would save.
    pub imbalance: Duration,
    /// If the bottleneck is load balance, the row in which the other ranks wait most.
    pub waiting: Option<ScalingRow<'a>>,
}

impl Limit<'_> {
    /// Whether imbalance is at least half of the loss.
    pub fn is_imbalance(&self) -> bool {
        self.imbalance >= self.lost / 2
    }
}

/// The first four kinds of [`Bottleneck`], each with its nanoseconds.
type Parts = [f64; 4];

impl Scaling {
    /// What loses most time against the ideal, at the largest size. `None` if the run has an
    /// efficiency of 95% or more there.
    pub fn limit(&self) -> Option<Limit<'_>> {
        use Bottleneck::{Communication, Descheduled, IdleThreads, LoadBalance, Unknown, Work};
        let (last, whole) = (self.sizes.len() - 1, self.whole()?);
        whole.point(last).efficiency.filter(|efficiency| *efficiency < GOOD_EFFICIENCY)?;
        let lost = whole.compared.time(last) - whole.compared.time(0) * self.ideal(last);
        if self.comparison.sides[last].overload.is_some_and(|it| it.held_up >= lost / 2.0) {
            let (lost, imbalance) = (duration(lost as u128), Duration::ZERO);
            return Some(Limit {
                bottleneck: Descheduled,
                row: whole,
                lost,
                imbalance,
                waiting: None,
            });
        }
        let losses = |parts: &dyn Fn(usize) -> Parts| {
            let (base, now) = (parts(0), parts(last));
            [0, 1, 2, 3].map(|at| now[at] - base[at] * self.ideal(last))
        };
        let of_row = |row: &ScalingRow<'_>| losses(&|side| self.parts_of_row(row.compared, side));
        let worst = |part: Bottleneck| {
            let loss = |row: &ScalingRow<'_>| of_row(row)[part as usize];
            self.rows().filter(|row| loss(row) > 0.0).max_by(|a, b| loss(a).total_cmp(&loss(b)))
        };
        let of_run = losses(&|side| self.parts_of_run(whole.compared.time(side), side));
        let parts = [Work, LoadBalance, Communication, IdleThreads].into_iter();
        let named = parts.filter_map(|part| Some((part, worst(part)?)));
        let (part, row) =
            named.max_by(|a, b| of_run[a.0 as usize].total_cmp(&of_run[b.0 as usize]))?;
        let [_, uneven, _, idle] = self.parts_of_row(row.compared, last);
        let is_blind = self.comparison.sides[last].hides_waiting && row.compared.id != RowId::Wall;
        Some(Limit {
            bottleneck: if part == Work && is_blind { Unknown } else { part },
            row,
            lost: duration(of_row(&row).iter().sum::<f64>() as u128),
            imbalance: duration((uneven + idle) as u128),
            waiting: worst(Communication).filter(|_| part == LoadBalance),
        })
    }

    fn parts_of_run(&self, wall: f64, side: usize) -> Parts {
        let efficiency = self.comparison.sides[side].efficiency;
        let longest_busy = wall * efficiency.communication.unwrap_or(1.0);
        let busy = longest_busy * efficiency.load_balance.unwrap_or(1.0);
        let idle_in = |section| {
            let rows = self.comparison.rows.iter().filter(|row| row.id.section() == Some(section));
            rows.map(|row| self.parts_of_row(row, side)[Bottleneck::IdleThreads as usize])
                .sum::<f64>()
        };
        // Both tables tell of the same time.
        let idle = idle_in(Section::Regions).max(idle_in(Section::Profiles));
        [busy - idle, longest_busy - busy, wall - longest_busy, idle]
    }

    /// The parts of a row's own time. All its waiting for other ranks counts as communication.
    fn parts_of_row(&self, row: &ComparedRow, side: usize) -> Parts {
        let Some(stats) = row.times[side].stats.filter(|stats| !stats.overlaps) else {
            return [0.0; 4];
        };
        let mean = |figure: fn(&Stats) -> u128| self.comparison.mean(row, side, figure);
        let (waiting, idle) = (mean(Stats::waiting_wall), mean(|stats| stats.idle));
        let work = mean(Stats::self_wall_sum) - waiting;
        let uneven = (row.own(side) - work - idle).max(0.0);
        let threads = stats.over_threads.count as f64 / stats.ranks.count.max(1) as f64;
        if threads <= 1.0 {
            return [work, uneven, waiting, idle];
        }
        // Without a team, the threads of a row were idle for as long as only others were in it.
        let has_teams = self.comparison.sides[side].efficiency.threads.is_some();
        let shared = if has_teams { work } else { work.min(mean(|it| it.self_time) / threads) };
        // Several threads that wait are waiting for each other.
        [shared, uneven, 0.0, idle + waiting + work - shared]
    }
}
