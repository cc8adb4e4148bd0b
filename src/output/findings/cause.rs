//! Which row to name for a loss.

use super::label;
use crate::output::names::shorten;
use crate::report::{Report, Role, Row, Section, Stats, TURN, Tree};

/// The deepest row that explains a loss.
pub struct Cause {
    pub row: Option<(Section, usize)>,
    /// For the end of a sentence: `, mostly in stencil`. It is empty if there is no row.
    pub words: String,
}

impl Cause {
    /// `own` tells how much of `loss` lies in a row itself, without the rows below it. Regions are
    /// looked for below the row `top`, or everywhere.
    pub fn of(report: &Report, top: Option<usize>, loss: f64, own: &dyn Fn(&Row) -> f64) -> Self {
        let trees = [&report.measurements.regions, &report.measurements.profiles];
        let [regions, kinds] = trees.map(|tree| tree.rows().iter().map(own).collect::<Vec<_>>());
        Self::among(report, top, loss, &regions, &kinds)
    }

    /// The same, from a list of those amounts for the regions, and one for the profiles.
    pub fn among(
        report: &Report,
        top: Option<usize>,
        loss: f64,
        in_regions: &[f64],
        in_kinds: &[f64],
    ) -> Self {
        let (regions, profiles) = (&report.measurements.regions, &report.measurements.profiles);
        let region = deepest(regions, top, loss, in_regions);
        // A kind is named in place of a region, or beside it, only if it holds most of the loss.
        let kind =
            deepest(profiles, None, loss, in_kinds).filter(|it| region.is_none() || it.1 > 0.5);
        let region = region.filter(|it| kind.is_none() || !is_vague(&regions.rows()[it.0]));
        let (row, share, name) = match (region, kind) {
            (None, None) => return Self { row: None, words: String::new() },
            (Some((at, share)), None) => ((Section::Regions, at), share, region_name(regions, at)),
            (None, Some((at, share))) => ((Section::Profiles, at), share, kind_name(profiles, at)),
            // They tell the same story, and the shorter of the two is the deeper.
            (Some((region, share)), Some((kind, _))) => {
                let is_wrapper = is_narrower(&profiles.rows()[kind], &regions.rows()[region]);
                let row =
                    if is_wrapper { (Section::Profiles, kind) } else { (Section::Regions, region) };
                let (region, kind) = (region_name(regions, region), kind_name(profiles, kind));
                (row, share, format!("{region} ({kind})"))
            }
        };
        let how_much = if share > 0.5 { "mostly" } else { "partly" };
        Self { row: Some(row), words: format!(", {how_much} in {name}") }
    }
}

/// Goes down from `top`, always into the child with the most of `loss`, for as long as that holds a
/// third of it and more than its parent does itself. Returns the row, and its share of the loss.
fn deepest(tree: &Tree, top: Option<usize>, loss: f64, own: &[f64]) -> Option<(usize, f64)> {
    let (rows, sums) = (tree.rows(), with_descendants(tree, own));
    // The roots count as the children of one more row, past the last.
    let (top, mut largest_child) = (top.unwrap_or(rows.len()), vec![None; rows.len() + 1]);
    let mut below_top = 0.0;
    for (at, row) in rows.iter().enumerate() {
        let parent = row.parent.unwrap_or(rows.len());
        below_top += if parent == top { sums[at] } else { 0.0 };
        if largest_child[parent].is_none_or(|largest: usize| sums[at] > sums[largest]) {
            largest_child[parent] = Some(at);
        }
    }
    let loss = loss.max(below_top);
    let mut at = largest_child[top].filter(|&at| sums[at] > loss - below_top)?;
    while let Some(child) = largest_child[at]
        && sums[child] > own[at].max(0.0)
        && (sums[child] >= loss / 3.0 || is_vague(&rows[at]))
    {
        at = child;
    }
    Some((at, sums[at] / loss))
}

/// Whether a row is so much shorter than another that naming it tells more.
pub fn is_narrower(row: &Row, other: &Row) -> bool {
    (row.stats.wall_sum() as f64) < 0.8 * other.stats.wall_sum() as f64
}

/// To name a loop's turns or a whole profile says little, so any row inside is better.
fn is_vague(row: &Row) -> bool {
    row.role == Role::Total || *row.name == *TURN
}

/// For each row, the sum of `own` over it and all rows below it.
pub fn with_descendants(tree: &Tree, own: &[f64]) -> Vec<f64> {
    let mut sums = own.to_vec();
    for (at, row) in tree.rows().iter().enumerate().rev() {
        if let Some(parent) = row.parent {
            sums[parent] += sums[at];
        }
    }
    sums
}

/// The reverse: for each row, what its children leave of its sum.
pub fn without_children(tree: &Tree, mut sums: Vec<f64>) -> Vec<f64> {
    for (at, row) in tree.rows().iter().enumerate() {
        row.parent.inspect(|&parent| sums[parent] -= sums[at]);
    }
    sums
}

/// A row that workers opened is often just `task`, so it is named with the region that they entered.
pub fn region_name(tree: &Tree, at: usize) -> String {
    let name = label(tree, at);
    match tree.rows()[at].parent.filter(|&parent| tree.rows()[parent].stats.team > 0) {
        Some(team) if !name.contains(" > ") => format!("{} > {name}", label(tree, team)),
        _ => name,
    }
}

pub fn kind_name(tree: &Tree, at: usize) -> String {
    let name = |at: usize| shorten(&tree.rows()[at].name, 30);
    match tree.rows()[at].parent {
        Some(profile) => format!("{} of {}", name(at), name(profile)),
        None => name(at),
    }
}

/// The wall time that a row itself spent working, summed over processes.
pub fn work(stats: &Stats) -> f64 {
    if stats.overlaps { 0.0 } else { stats.work.unwrap_or(stats.self_wall_sum()) as f64 }
}

/// The wall time that a row itself spent waiting, summed over processes.
pub fn waiting(stats: &Stats) -> f64 {
    if stats.overlaps { 0.0 } else { stats.self_wall_sum() as f64 - work(stats) }
}

/// The part of that which is for other ranks.
pub fn rank_waiting(row: &Row) -> f64 {
    if is_shared(row) { 0.0 } else { waiting(&row.stats) }
}

/// Whether the row's waiting is that of threads for each other, since some process had it on several at
/// once. The waiting that is left in a team's own row is communication.
pub fn is_shared(row @ Row { stats, .. }: &Row) -> bool {
    let at_once = stats.self_time as f64 / stats.self_wall_sum().max(1) as f64;
    stats.over_threads.count > stats.ranks.count.max(1)
        && at_once > 1.1
        && stats.team == 0
        && !row.is_mpi_call()
}
