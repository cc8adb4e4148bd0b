//! The tree of regions, which folds and can be searched.
//!
//! A browser takes many seconds to lay out 100,000 rows. So the table has only those that are open
//! at first, and the script draws the others from a hidden list when they are asked for.

use std::cmp::Reverse;
use std::fmt::Write;

use maud::{Markup, PreEscaped, html};

use super::table::{self, HtmlTable, MOST_ROWS};
use crate::output::findings::TreeLine;
use crate::output::table::group::TimerGroup;
use crate::sys::sort;

/// How many siblings one click on `(N more)` brings.
const BATCH: usize = 100;
/// The most bytes that the hidden list should take.
const BUDGET: usize = 8_000_000;
/// If the list is over its budget, rows with under one part in this many of the time are cut down.
const SMALL_ROW: u128 = 10_000;
/// Such rows keep only the columns with at least this priority.
const MAIN_COLUMN: u8 = 17;
/// Their names are cut to the first of these lengths that fits the budget.
const SHORT_NAMES: [usize; 3] = [120, 48, 16];

/// A line of the tree, which may be folded away.
struct FoldingRow {
    line: TreeLine,
    depth: usize,
    /// Whether it has a line at first.
    is_shown: bool,
}

pub fn panel(regions: &TimerGroup<'_>) -> Markup {
    let nodes = nodes(regions);
    let entries = nodes.iter().map(|node| regions.entry(node.line, node.depth));
    let mut timers = regions.table(entries.collect());
    let mut table = HtmlTable::new(timers.grid());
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
    let rows = regions.tree.rows();
    let mut is_kept = vec![false; rows.len()];
    let kept = regions.walk.iter().filter(|(at, _)| regions.shown.kept[*at]);
    // Each may bring a line for its hidden children.
    kept.take(MOST_ROWS / 2).for_each(|&(at, _)| is_kept[at] = true);
    // The roots are last.
    let mut children = vec![Vec::new(); rows.len() + 1];
    let mut sizes = vec![1; rows.len() + 1];
    for (at, row) in rows.iter().enumerate().rev() {
        children[row.parent.unwrap_or(rows.len())].push(at);
        sizes[row.parent.unwrap_or(rows.len())] += sizes[at];
    }

    // Backwards, so that they come off a stack in order.
    let mut stack_children = |stack: &mut Vec<FoldingRow>, parent: usize, depth, is_open: bool| {
        let siblings = &mut children[parent];
        sort::by_key(siblings, |&at| ((!is_kept[at]).then_some(Reverse(rows[at].stats.total)), at));
        let first_hidden = siblings.partition_point(|&at| is_kept[at]);
        let (mut count, mut self_time) = (0, 0u128);
        for (place, &at) in siblings.iter().enumerate().rev() {
            stack.push(FoldingRow { line: TreeLine::Row(at), depth, is_shown: is_kept[at] });
            (count, self_time) =
                (count + sizes[at], self_time.saturating_add(rows[at].stats.total));
            let begins_batch = place >= first_hidden && (place - first_hidden) % BATCH == 0;
            if begins_batch && (is_open || place > 0) {
                let line = TreeLine::Hidden { rows: count, self_time };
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
            regions.tree.rows()[at].stats.self_time <= regions.total.total / SMALL_ROW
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
        let more = if matches!(node.line, TreeLine::Hidden { .. }) { "m" } else { "" };
        let class = table::emphasis(table.grid.labels[at].emphasis);
        let name = if is_small { &short_names[at] } else { &table.names[at] };
        let _ = write!(text, "{}\t{shown}{more}\t{class}\t{name}", node.depth);
        for column in &table.grid.columns {
            text.push('\t');
            if !is_small || column.priority >= MAIN_COLUMN {
                text += &table::cell(column, at);
            }
        }
        text.push('\n');
    }
    html! { (text) }
}
