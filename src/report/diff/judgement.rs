//! Each row's verdict, and whether it is a cause of a change or only passes one on.

use super::rank_test::{RankTest, direction};
use super::{Diff, Verdict};
use crate::report::Stats;
use crate::report::comparison::{ComparedRow, RowId, mean};
use crate::sys::sort;

#[derive(Clone, Copy, Debug)]
pub(super) struct Judgement {
    /// The index of its row in the comparison.
    pub row: usize,
    pub verdict: Option<Verdict>,
    /// `None` if a table leaves it out.
    pub change: Option<Change>,
    /// Whether its work outside its children passes the test as changed.
    has_own_change: bool,
}

/// Why a row is shown. A table has them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    /// Its work changed, and the rows inside it do not explain that.
    Work,
    /// It is slower while the wall time improved, and may be waiting that was not measured.
    MayBeWaiting,
    /// Only its waiting changed.
    Waiting,
}

/// Judges each row of `diff`, and puts the causes first.
pub(super) fn judge_all(diff: &Diff) -> Vec<Judgement> {
    let (comparison, test) = (&diff.comparison, diff.test(diff.tolerance()));
    let rows = &comparison.rows;
    // It is a share of the old run, so that a slower new one does not make a row too small.
    let smallest = diff.min_share * comparison.whole(0);
    let mut judgements: Vec<_> =
        (0..rows.len()).map(|at| judge(diff, at, &test, smallest)).collect();

    // Ranks that became faster wait longer for the others, and that may look like work.
    let has_improved = rows.first().filter(|row| row.id == RowId::Wall).is_some_and(|wall| {
        diff.test(0.0).verdict(&wall.times[0].work, &wall.times[1].work) == Verdict::Faster
    });
    if has_improved
        && diff.only.is_empty()
        && comparison.sides.iter().any(|side| side.hides_waiting)
    {
        for slower in judgements.iter_mut().filter(|it| it.verdict == Some(Verdict::Slower)) {
            (slower.verdict, slower.change) = (None, Some(Change::MayBeWaiting));
        }
    }
    let is_slower = judgements.iter().any(|it| it.verdict == Some(Verdict::Slower));
    keep_causes(rows, &mut judgements, is_slower);
    sort::by_key(&mut judgements, |it| {
        let own_change = (rows[it.row].own(1) - rows[it.row].own(0)) as i128;
        // What became faster is no cause of a slowdown, however much it changed.
        let size = if is_slower { own_change } else { own_change.abs() };
        (it.change.is_none(), it.change, std::cmp::Reverse(size))
    });
    judgements
}

/// Judges the row with the index `at` by itself. Times under `smallest` do not count.
fn judge(diff: &Diff, at: usize, test: &RankTest, smallest: f64) -> Judgement {
    let (comparison, row) = (&diff.comparison, &diff.comparison.rows[at]);
    let (old, new) = (&row.times[0], &row.times[1]);
    if mean(&old.work).max(row.time(1)) < smallest || !diff.is_chosen(row) {
        return Judgement { row: at, verdict: None, change: None, has_own_change: false };
    }
    let differ = |[old, new]: [f64; 2]| {
        (new - old).abs() >= smallest && direction(old, new, test.bound) != Verdict::Same
    };
    // Beside an old report all time passes for work, but the other may know that this row waits.
    let only_waits = |stats: Stats| stats.waiting >= Some(stats.total.max(1));
    let is_wait =
        !comparison.has_walls && row.times.iter().any(|it| it.stats.is_some_and(only_waits));
    let verdict = if is_wait { Verdict::Same } else { test.verdict(&old.work, &new.work) };
    let has_own_change = row.id != RowId::Wall
        && !is_wait
        && differ([row.own(0), row.own(1)])
        && matches!(test.verdict(&old.own, &new.own), Verdict::Slower | Verdict::Faster);
    let change = if verdict != Verdict::Same || has_own_change || !row.is_on_all_sides() {
        Some(Change::Work)
    } else {
        let waiting = |side| {
            if is_wait { row.time(side) } else { comparison.mean(row, side, Stats::waiting_wall) }
        };
        differ([0, 1].map(waiting)).then_some(Change::Waiting)
    };
    let verdict = (row.is_on_all_sides() && diff.obstacle.is_none()).then_some(verdict);
    Judgement { row: at, verdict, change, has_own_change }
}

/// Takes the change away from each row that only passes one on: its own time is the same, and the rows
/// inside it explain at least half. Beside a slower row, those that are too noisy are left out as well.
fn keep_causes(rows: &[ComparedRow], judgements: &mut [Judgement], is_slower: bool) {
    // For each row, how much the rows in it that changed became faster, and how much slower.
    let mut explained = vec![[0.0f64; 2]; rows.len()];
    for (at, (row, judgement)) in rows.iter().zip(judgements).enumerate().rev() {
        let change = mean(&row.times[1].work) - mean(&row.times[0].work);
        if is_slower && judgement.verdict == Some(Verdict::TooNoisy) && !judgement.has_own_change {
            judgement.change = None;
        } else if matches!(judgement.change, Some(Change::Work | Change::MayBeWaiting)) {
            let inside = &mut explained[at][usize::from(change > 0.0)];
            let is_passed_on = !judgement.has_own_change && *inside >= change.abs() / 2.0;
            judgement.change = judgement.change.filter(|_| !is_passed_on);
            *inside = change.abs();
        }
        match row.parent {
            Some(parent) => {
                explained[parent] = [0, 1].map(|way| explained[parent][way] + explained[at][way])
            }
            // Both tables tell of the same wall time, so the one that explains more of it counts.
            None if rows[0].id == RowId::Wall => {
                explained[0] = [0, 1].map(|way| explained[0][way].max(explained[at][way]))
            }
            None => {}
        }
    }
}
