//! The tree of regions, which folds and can be searched.
//!
//! A browser takes many seconds to lay out 100,000 rows. So the table has only those that are open
//! at first, and the script draws the others from a hidden list when they are asked for.

use std::cmp::Reverse;
use std::fmt::Write;

use maud::{Markup, PreEscaped, html};

use super::table::{self, HtmlTable, MOST_ROWS};
use crate::output::findings::{Breakdown, Hidden, TreeLine};
use crate::output::table::columns::{self, Choice};
use crate::output::table::group::TimerGroup;
use crate::output::table::timers::TimerLine;
use crate::sys::sort;

/// How many siblings one click on `(N more)` brings.
const BATCH: usize = 100;
/// The most bytes that the hidden list should take.
const BUDGET: usize = 8_000_000;
/// If the list is over its budget, rows with under one part in this many of the time keep only their
/// main columns.
const SMALL_ROW: u128 = 10_000;
/// Their names are cut to the first of these lengths that fits the budget.
const SHORT_NAMES: [usize; 3] = [120, 48, 16];

/// A line of the tree, which may be folded away.
struct FoldingRow {
    line: TreeLine,
    depth: usize,
    /// Whether it has a line at first.
    is_shown: bool,
}

pub fn panel(regions: &TimerGroup<'_>, choice: Choice) -> Markup {
    let nodes = nodes(regions);
    let lines = nodes.iter().map(|node| TimerLine::of(regions.shown.tree, node.line, node.depth));
    let lines: Vec<_> = lines.chain([regions.total()]).collect();
    let mut table = HtmlTable::new(regions.grid(&lines, choice));
    let list = list_within_budget(regions, &nodes, &mut table);
    let shown = (0..=nodes.len()).filter(|&at| nodes.get(at).is_none_or(|node| node.is_shown));
    html! {
        .panel #tree data-most=(MOST_ROWS) {
            .tools {
                h3 { (table.grid.title) }
                output {}
                // Without `autocomplete`, Back would restore the text but not the search.
                input type="search" placeholder="Search: name, or outer > inner" aria-label="Search regions"
                    autocomplete="off" hidden;
            }
            (table.render(shown))
            pre hidden { (list) }
        }
        script { (PreEscaped(include_str!("tree.js"))) }
    }
}

/// All rows in reading order. Those that a table would leave out follow their siblings, the longest
/// first, and behind a line that stands for them.
fn nodes(regions: &TimerGroup<'_>) -> Vec<FoldingRow> {
    let rows = regions.shown.tree.rows();
    let mut is_kept = vec![false; rows.len()];
    let kept = regions.walk.iter().filter(|(at, _)| regions.shown.kept[*at]);
    // Each may bring lines for its hidden children and its idle threads.
    kept.take(MOST_ROWS / 2).for_each(|&(at, _)| is_kept[at] = true);
    // The roots are last.
    let mut children = vec![Vec::new(); rows.len() + 1];
    let mut branches = vec![Hidden::default(); rows.len() + 1];
    for (at, row) in rows.iter().enumerate().rev() {
        let parent = row.parent.unwrap_or(rows.len());
        children[parent].push(at);
        branches[at].add(1, Breakdown::in_total(&row.stats));
        let branch = branches[at];
        branches[parent].add(branch.rows, branch.time);
    }

    // Backwards, so that they come off a stack in order.
    let mut stack_children = |stack: &mut Vec<FoldingRow>, parent: usize, depth, is_open: bool| {
        let idle = rows.get(parent).map_or(0, |row| Breakdown::in_total(&row.stats).idle);
        stack.extend((idle > 0).then_some(FoldingRow {
            line: TreeLine::Idle(idle),
            depth,
            is_shown: is_open,
        }));
        let siblings = &mut children[parent];
        sort::by_key(siblings, |&at| {
            ((!is_kept[at]).then_some(Reverse(branches[at].time.wall())), at)
        });
        let first_hidden = siblings.partition_point(|&at| is_kept[at]);
        let mut hidden = Hidden::default();
        for (place, &at) in siblings.iter().enumerate().rev() {
            stack.push(FoldingRow { line: TreeLine::Row(at), depth, is_shown: is_kept[at] });
            hidden.add(branches[at].rows, branches[at].time);
            let begins_batch = place >= first_hidden && (place - first_hidden) % BATCH == 0;
            if begins_batch && (is_open || place > 0) {
                let line = TreeLine::Hidden(hidden);
                stack.push(FoldingRow { line, depth, is_shown: is_open && place == first_hidden });
            }
        }
    };
    let (mut nodes, mut stack) = (Vec::with_capacity(rows.len()), Vec::new());
    stack_children(&mut stack, rows.len(), 0, true);
    while let Some(node) = stack.pop() {
        if let TreeLine::Row(at) = node.line {
            stack_children(&mut stack, at, node.depth + 1, node.is_shown);
        }
        nodes.push(node);
    }
    nodes
}

/// The hidden [`list`], cut down if it would take more than [`BUDGET`].
fn list_within_budget(
    regions: &TimerGroup<'_>,
    nodes: &[FoldingRow],
    table: &mut HtmlTable<'_>,
) -> Markup {
    let mut text = list(nodes, table, &table.names, |_| false);
    if text.0.len() > BUDGET {
        let note = "To keep this page small, rows with under 0.01% of the time have fewer columns, and may have shorter names.";
        table.grid.notes.push(note.to_owned());
    }
    let is_small = |node: &FoldingRow| match node.line {
        TreeLine::Row(at) if !node.is_shown => {
            let own = Breakdown::of_self(&regions.shown.tree.rows()[at].stats);
            own.wall() <= regions.shown.whole.wall() / SMALL_ROW
        }
        _ => false,
    };
    for longest in SHORT_NAMES {
        if text.0.len() > BUDGET {
            text = list(nodes, table, &table::names(&table.grid, longest), is_small);
        }
    }
    text
}

/// A line for each node, with tabs between its depth, flags, class, name and cells. No name has a tab
/// or a line break left in it.
fn list(
    nodes: &[FoldingRow],
    table: &HtmlTable<'_>,
    short_names: &[String],
    is_small: impl Fn(&FoldingRow) -> bool,
) -> Markup {
    let mut text = String::new();
    for (at, node) in nodes.iter().enumerate() {
        let is_small = is_small(node);
        let shown = if node.is_shown { "s" } else { "" };
        let more = if matches!(node.line, TreeLine::Hidden(_)) { "m" } else { "" };
        let class = table::emphasis(table.grid.labels[at].emphasis);
        let name = if is_small { &short_names[at] } else { &table.names[at] };
        let _ = write!(text, "{}\t{shown}{more}\t{class}\t{name}", node.depth);
        for column in &table.grid.columns {
            text.push('\t');
            if !is_small || column.priority >= columns::MAIN {
                text += &table::cell(column, at);
            }
        }
        text.push('\n');
    }
    html! { (text) }
}
