//! Which rows have a team, and of how many threads.
//!
//! That is not simply the number of threads that entered. A pool that is handed one task at a time,
//! as by rayon's `install`, may give each to another thread, and is still a team of one.

use super::{Plan, SLACK, Side, side};
use crate::report::Row;
use crate::report::coverage::{self, Coverage, LONG_NANOS};

/// The time that threads spent in one row's tasks, without that of their own workers.
#[derive(Clone, Copy, Default)]
struct Tasks {
    time: f64,
    /// The part of it in rows that were measured never to be open on two threads at once.
    in_turns: f64,
}

/// Gives each row's plan with its `key`, `team` and `in_team`.
pub(super) fn find(rows: &[Row], coverage: &Coverage, top: u64, most: f64) -> Vec<Plan> {
    let (mut plans, mut tasks) = (Vec::<Plan>::new(), vec![Tasks::default(); rows.len()]);
    for (at, row @ Row { stats, detail, .. }) in rows.iter().enumerate() {
        let key = coverage::key(row.parent.map_or(top, |parent| plans[parent].key), &row.name);
        plans.push(Plan { key, ..Plan::default() });
        tasks[at].time += detail.presence.visited as f64;
        if let Some(parent) = row.parent.filter(|_| detail.presence.is_workers) {
            // A future is never opened, and has only the time of its polls.
            let opened = Some(detail.presence.opened).filter(|&opened| opened > 0);
            let time = opened.map_or(f64::MAX, |it| it as f64).min(stats.total as f64);
            tasks[parent].time += time;
            tasks[parent].in_turns += if takes_turns(row, coverage.of(key)) { time } else { 0.0 };
        }
    }
    for (at, row) in rows.iter().enumerate() {
        let above = row.parent.map(|parent| (parent, plans[parent]));
        let plan = &mut plans[at];
        plan.in_team = above.and_then(|(parent, above)| match side(row, &above) {
            Side::Workers => Some((above.team, above.in_team.map_or(parent, |(_, first)| first))),
            _ => above.in_team,
        });
        let opened = row.detail.presence.opened as f64;
        if row.stats.has_workers && opened > 0.0 {
            let threads = &row.detail.by_thread;
            let by_caller: Vec<_> = threads.iter().map(|own| own.opened).collect();
            // Several callers at once each have their own workers, as far as there are threads.
            let callers = match plan.in_team {
                Some((team, _)) => team as f64,
                None => opened / coverage.wall(plan.key, &by_caller, most),
            };
            let needed = threads_of_a_call(row, tasks[at]) * (callers / (1.0 + SLACK)).ceil();
            let members = threads.iter().filter(|own| own.is_in_team).count();
            plan.team = members.min(needed as usize).max(1);
        }
    }
    plans
}

/// Whether all of a row's intervals were long enough to be placed, and did not overlap.
fn takes_turns(Row { stats, .. }: &Row, [sum, covered]: [f64; 2]) -> bool {
    /// Two CPUs' counters may differ by this many nanoseconds.
    const SKEW: f64 = 1e4;
    stats.extremes.is_some_and(|it| it.min >= LONG_NANOS)
        && sum - covered < SKEW * stats.count as f64
}

/// How many threads one call had tasks for. Over many calls, a team that is started anew in each may
/// come by the places of all threads of a larger one.
fn threads_of_a_call(Row { stats, detail, .. }: &Row, tasks: Tasks) -> f64 {
    let at_once = tasks.time / detail.presence.opened as f64;
    if at_once <= 1.0 && 2.0 * tasks.in_turns > tasks.time {
        return 1.0;
    }
    let per_call = detail.presence.tasks.div_ceil((stats.count + u64::from(stats.running)).max(1));
    // Tasks that outlast a call, or calls with very different numbers of them, had more threads.
    (at_once / (1.0 + SLACK)).ceil().max(per_call as f64)
}
