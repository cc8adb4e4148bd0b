//! The wall time of each row of a process, from what each of its threads spent there.
//!
//! A row that threads opened by themselves has the time in which at least one was in it. A region
//! that workers entered has its caller's elapsed time, and its workers are a **team**: each row that
//! they opened has its total over the size of the team. If a caller takes 80 ms, and its two workers
//! spend 40 and 80 ms in `patch`, then `patch` has 60 ms, and the other 20 are serial or idle.
//!
//! Each row's wall time is then shared out between itself and its children, so that the parts of a
//! tree add up. Work that does not fit, such as a background writer's, is marked as overlapping.

mod teams;

use super::coverage::{self, Coverage};
use super::{Role, Row, Stats, Tree};

/// Parts that exceed their whole by up to this fraction still fit in it. A worker may end a moment
/// after its caller has, and the wall time of short intervals is an estimate.
pub(super) const SLACK: f64 = 0.05;

/// What a tree tells about its process, in nanoseconds.
#[derive(Debug, Default)]
pub(super) struct TreeTimes {
    /// The wall time in which any root was open, and the sum of that over the threads.
    pub wall: f64,
    pub on_all_threads: f64,
    /// What to add to the main thread's waiting outside teams, to get that of the rank.
    pub more_waiting: f64,
    /// The work that teams did beyond what one thread could have.
    pub team_work: f64,
    pub largest_team: usize,
    /// The wall time of the outermost teams of several threads.
    pub in_teams: f64,
}

/// What is worked out about one row on the way.
#[derive(Clone, Copy, Default)]
struct Plan {
    key: u64,
    /// The size of the team that entered it, or 0.
    team: usize,
    /// For a row below a team's work: the size of that team, and the row of the outermost one.
    in_team: Option<(usize, usize)>,
    has_team_inside: bool,
    wall: f64,
    /// What it asks for of its parent's wall time.
    claim: f64,
    /// The claims of its children, by [`Side`].
    inside: [f64; 3],
    /// What its children get of their claims, and the side that overlaps and is left out.
    scale: f64,
    left_out: Option<Side>,
    /// It is in a caller's wait for its own team.
    is_join: bool,
    /// Of the waiting that threads did there in a team's tasks, the wall time that was for other ranks.
    for_rank: f64,
    /// For an outermost team: the work of its threads, less the time that they had for it.
    surplus: f64,
}

/// Who spent the time of a team's child.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Caller,
    CallerWaiting,
    Workers,
}

/// Fills in `wall`, `self_wall`, `work`, `team`, `idle` and `overlaps`. `top` is the key of the tree,
/// and `most` the wall time of its process.
pub(super) fn assign(
    tree: &mut Tree,
    coverage: &Coverage,
    top: u64,
    main_thread: u32,
    most: f64,
) -> TreeTimes {
    let mut plans = teams::find(tree.rows(), coverage, top, most);
    let by_thread = measure(tree.rows(), &mut plans, coverage, most);
    let mut times = TreeTimes {
        wall: coverage.wall(top, &by_thread, most),
        on_all_threads: by_thread.iter().map(|&time| time as f64).sum(),
        ..TreeTimes::default()
    };
    // Top-level regions that add up to more than the time in which any was open ran side by side.
    // Then only those of the main thread are in the sum.
    let is_mains = |row: &Row| row.detail.by_thread.iter().any(|own| own.thread == main_thread);
    let claims = |counts: &dyn Fn(&Row) -> bool| -> f64 {
        let rows = tree.rows().iter().zip(&plans);
        rows.filter(|(row, _)| row.parent.is_none() && counts(row)).map(|(_, it)| it.claim).sum()
    };
    let (all, mains) = (claims(&|_| true), claims(&is_mains));
    let is_crowded = top == coverage::REGIONS && all > (1.0 + SLACK) * times.wall && mains > 0.0;
    let top_scale = if is_crowded { (times.wall / mains).min(1.0) } else { 1.0 };

    for at in 0..plans.len() {
        let row = &tree.rows()[at];
        let (scale, overlaps) = match row.parent {
            None if is_crowded && !is_mains(row) => (1.0, true),
            None => (top_scale, false),
            Some(parent) => {
                let (above, overlaps) = (plans[parent], tree.rows()[parent].stats.overlaps);
                let is_left_out = above.left_out == Some(side(row, &above));
                plans[at].is_join =
                    above.is_join || (is_left_out && !row.detail.presence.is_workers);
                if is_left_out { (1.0, true) } else { (above.scale, overlaps) }
            }
        };
        let row = tree.row_at(at);
        row.stats.overlaps = overlaps;
        share_out(row, &mut plans[at], scale, &mut times);
        count_work(row, at, main_thread, &mut plans, &mut times);
    }
    // Beside real teams, a region whose caller did all its tasks alone is a team of one.
    for at in (0..plans.len()).filter(|&at| times.largest_team > 1 && plans[at].in_team.is_none()) {
        let Row { stats, detail, .. } = tree.row_at(at);
        if detail.presence.has_tasks && !stats.has_workers && detail.by_thread.len() == 1 {
            stats.team = 1;
        }
    }
    times.team_work = plans.iter().map(|plan| plan.surplus.max(0.0)).sum();
    times
}

fn side(row: &Row, parent: &Plan) -> Side {
    let is_waiting = row.stats.waiting.is_some_and(|waiting| 2 * waiting > row.stats.total);
    match parent.team {
        1.. if row.detail.presence.is_workers => Side::Workers,
        1.. if is_waiting => Side::CallerWaiting,
        _ => Side::Caller,
    }
}

/// Works out each row's wall time, children first. Returns each thread's time in the roots.
fn measure(rows: &[Row], plans: &mut [Plan], coverage: &Coverage, most: f64) -> Vec<u64> {
    let (mut in_roots, mut totals) = (Vec::new(), Vec::new());
    for (at, row) in rows.iter().enumerate().rev() {
        let plan = &mut plans[at];
        plan.has_team_inside |= plan.team > 0;
        // Above a team, a thread's total would count its workers' time too.
        let is_callers = plan.has_team_inside && row.detail.presence.opened > 0;
        let threads = row.detail.by_thread.iter();
        totals.clear();
        totals.extend(threads.map(|own| if is_callers { own.opened } else { own.times[0] }));
        plan.wall = match plan.in_team {
            None => coverage.wall(plan.key, &totals, most),
            Some((team, _)) => {
                // Several threads of a team wait for each other. One alone waits on behalf of its
                // rank, and so do threads that take turns at calling MPI.
                if team == 1 || totals.len() == 1 {
                    plan.for_rank = own_waiting(&row.stats);
                } else if row.is_mpi_call() {
                    plan.for_rank =
                        own_waiting(&row.stats).min(coverage.wall(plan.key, &totals, most));
                }
                let shared = totals.iter().map(|&time| time as f64).sum::<f64>() / team as f64;
                shared.max(plan.inside.iter().sum())
            }
        };
        // Kinds overlap, so only a kind's self time is a part of TOTAL.
        plan.claim = match row.role {
            Role::Total | Role::Region => plan.wall,
            _ => plan.wall / row.stats.total.max(1) as f64 * row.stats.self_time as f64,
        };
        let Plan { claim, has_team_inside, .. } = *plan;
        if let Some(parent) = row.parent {
            let side = side(row, &plans[parent]);
            plans[parent].inside[side as usize] += claim;
            plans[parent].has_team_inside |= has_team_inside;
            continue;
        }
        for (own, time) in row.detail.by_thread.iter().zip(&totals) {
            in_roots.resize(in_roots.len().max(own.thread as usize + 1), 0u64);
            in_roots[own.thread as usize] = in_roots[own.thread as usize].saturating_add(*time);
        }
    }
    in_roots
}

/// Divides a row's claim, of which it gets `scale`, between its children, its self time and idling.
fn share_out(
    Row { stats, detail, .. }: &mut Row,
    plan: &mut Plan,
    scale: f64,
    times: &mut TreeTimes,
) {
    let [callers, callers_waiting, workers] = plan.inside;
    let own_tasks =
        if plan.team > 0 { detail.presence.visited as f64 / plan.team as f64 } else { 0.0 };
    let (mut by_caller, mut by_team) = (callers + callers_waiting, workers + own_tasks);
    let fits = |time: f64| time <= (1.0 + SLACK) * plan.claim;
    if plan.team > 0 && !fits(by_caller + by_team) {
        if fits(callers + by_team) {
            (plan.left_out, by_caller) = (Some(Side::CallerWaiting), callers);
        } else {
            (plan.left_out, by_team) = (Some(Side::Workers), 0.0);
        }
    }
    let team = if plan.left_out == Some(Side::Workers) { 0 } else { plan.team };
    let left = (plan.claim - by_caller - by_team).max(0.0);
    plan.scale = scale * (plan.claim / (by_caller + by_team)).min(1.0);

    let waiting = own_waiting(stats);
    let callers_own = waiting - detail.presence.waited_in_visits as f64;
    let (work, waiting_wall, idle) = if team == 0 {
        let waiting_wall = left * waiting / stats.self_time.max(1) as f64;
        (scale * (left - waiting_wall), waiting_wall, 0.0)
    } else if fits(by_caller + by_team + waiting) {
        (plan.scale * own_tasks, waiting.min(left), (left - waiting).max(0.0))
    } else {
        // The caller was waiting while its team worked, and so for that team.
        times.more_waiting -= if plan.in_team.is_none() { callers_own } else { 0.0 };
        (plan.scale * own_tasks, 0.0, left)
    };
    let nanos = |time: f64| time.round() as u128;
    (stats.wall, stats.work) = (Some(nanos(plan.wall)), Some(nanos(work)));
    stats.self_wall = Some(nanos(work + scale * waiting_wall));
    (stats.team, stats.idle) = (team as u64, nanos(scale * idle));
    if team > 0 && plan.in_team.is_none() {
        plan.surplus = -(plan.claim - by_caller - waiting_wall);
        // Only a kind of communication makes a task wait in the team's own row.
        times.more_waiting += (waiting_wall - callers_own).max(0.0);
    }
    if team > 0 {
        plan.for_rank = plan.for_rank.min(waiting_wall);
    }
}

/// Adds a row to what the rank as a whole worked and waited.
fn count_work(
    Row { stats, detail, .. }: &Row,
    at: usize,
    main_thread: u32,
    plans: &mut [Plan],
    times: &mut TreeTimes,
) {
    let (plan, waiting) = (plans[at], own_waiting(stats));
    if plan.is_join && plan.in_team.is_none() {
        times.more_waiting -= waiting - detail.presence.waited_in_visits as f64;
    }
    if stats.overlaps {
        return;
    }
    let outermost = plan.in_team.map_or(at, |(_, outermost)| outermost);
    if stats.team > 0 {
        times.largest_team = times.largest_team.max(plan.team);
        let is_outermost = plan.in_team.is_none_or(|(around, _)| around == 1);
        times.in_teams += if plan.team > 1 && is_outermost { plan.wall } else { 0.0 };
        plans[outermost].surplus += detail.presence.visited as f64;
    } else if plan.in_team.is_some() {
        plans[outermost].surplus += stats.self_time as f64 - waiting;
    } else if let Some(own) = detail.by_thread.iter().find(|own| own.thread == main_thread) {
        // It was in a span, a future or a task of its own, and no team worked there.
        times.more_waiting += own.waited_in_visits as f64;
    }
    // While its rank waited, the team had no time for work.
    times.more_waiting += plan.for_rank;
    plans[outermost].surplus += plan.for_rank;
}

fn own_waiting(stats: &Stats) -> f64 {
    stats.waiting().as_nanos() as f64
}
