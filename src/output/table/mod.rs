//! Reports as people read them.

pub(crate) mod flat;
pub(crate) mod grid;
mod heading;
mod timers;
pub(crate) mod units;

use std::cmp::Reverse;
use std::{fmt, io};

use grid::{Emphasis, Style};
use timers::{Entry, TimerTable};

use crate::report::Report;
use crate::report::{Count, Role, Row, Stats, Tree};
use crate::sys::{console, text};

/// The flat list is for finding the worst regions; the tree has them all.
const FLAT_ROWS: usize = 20;

/// A report's tables with some rows left out, made by [`Report::tables`]. Their time stays in the
/// table, in rows such as `(3 more)`, so that it still adds up.
///
/// ```
/// let report = timeprofile::Report::capture();
/// println!("{}", report.tables().depth(2).min_share(1.0));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tables<'a> {
    report: &'a Report,
    filter: String,
    depth: usize,
    min_share: f64,
    width: usize,
}

impl Report {
    /// The tables that `Display` gives, to be narrowed down.
    pub fn tables(&self) -> Tables<'_> {
        Tables {
            report: self,
            filter: String::new(),
            depth: usize::MAX,
            min_share: 0.0,
            width: grid::WIDTH,
        }
    }

    /// Prints the tables to standard output, in colour if that is a terminal.
    pub fn print(&self) {
        let _ = self.tables().print();
    }
}

impl Tables<'_> {
    /// Keeps the profiles, kinds and regions whose name contains `text`, in any letter case, with
    /// what is inside and around them.
    pub fn filter(self, text: &str) -> Self {
        Self { filter: text.to_lowercase(), ..self }
    }

    /// Keeps this many levels of the tree of regions. The list by self time still covers all levels.
    pub fn depth(self, levels: usize) -> Self {
        Self { depth: levels, ..self }
    }

    /// Keeps the rows whose total is at least this percentage of their table's TOTAL.
    pub fn min_share(self, percent: f64) -> Self {
        Self { min_share: percent / 100.0, ..self }
    }

    /// Fits the tables into this many columns, from 40 to 1,000. Long names are shortened, and the
    /// least useful columns are left out.
    pub fn width(self, columns: usize) -> Self {
        Self { width: columns.clamp(40, 1000), ..self }
    }

    /// Prints them to standard output, in colour if that is a terminal.
    pub fn print(&self) -> io::Result<()> {
        console::print(io::stdout(), |colour| self.render(Style::for_console(colour)))
    }

    pub(crate) fn render(&self, style: Style) -> String {
        let figures = &self.report.figures;
        let mut blocks = vec![heading::heading(self.report, style, self.width)];
        blocks.extend(self.profiles(&figures.profiles, None, style));
        // Beside a single profile, the global timers would only repeat it.
        let profiles = figures.profiles.rows().iter().filter(|row| row.role == Role::Total).count();
        if profiles != 1 || figures.profiles.total() != figures.global.total() {
            blocks.extend(self.profiles(&figures.global, Some("Global timers"), style));
        }
        blocks.extend(
            self.regions().into_iter().map(|table| table.into_grid().render(style, self.width)),
        );
        if blocks.len() == 1 && !self.filter.is_empty() {
            blocks.push(style.paragraph(
                Emphasis::None,
                "No row is left by the filter.",
                self.width,
            ));
        }
        blocks.push(heading::remarks(self.report, style, self.width));
        blocks.retain(|block| !block.is_empty());
        let gap = if style == Style::Markdown { "" } else { "\n" };
        blocks.iter().flat_map(|block| [gap, block]).collect()
    }

    /// For each row, whether the filter and the smallest share keep it.
    fn kept(&self, tree: &Tree) -> Vec<bool> {
        let (rows, regions_total) = (tree.rows(), tree.total());
        let mut kept: Vec<bool> = Vec::with_capacity(rows.len());
        for row in rows {
            let is_inside_match =
                self.filter.is_empty() || row.parent.is_some_and(|parent| kept[parent]);
            kept.push(is_inside_match || row.name.to_lowercase().contains(&self.filter));
        }
        for (row, kept) in rows.iter().zip(&mut kept) {
            let whole = match (row.role, row.parent) {
                (Role::Region, _) => regions_total,
                (_, profile) => profile.map_or(0, |profile| rows[profile].stats.total),
            };
            *kept &= row.stats.total as f64 >= self.min_share * whole as f64;
        }
        tree.mark_ancestors(&mut kept);
        kept
    }

    fn profiles(&self, tree: &Tree, title: Option<&str>, style: Style) -> Vec<String> {
        let (kept, walk) = (self.kept(tree), tree.walk());
        let profiles = walk.chunk_by(|_, (_, depth)| *depth > 0).filter(|rows| kept[rows[0].0]);
        let render = |rows: &[(usize, usize)]| {
            let Row { name, stats: total, .. } = &tree.rows()[rows[0].0];
            let name = title.map_or_else(|| text::fit(name, 80), str::to_owned);
            if rows.len() == 1 && total.is_empty() {
                return style.paragraph(
                    Emphasis::None,
                    &format!("{name}: nothing was timed"),
                    self.width,
                );
            }
            let kinds = rows[1..].iter().map(|&(at, _)| (&tree.rows()[at], 0, kept[at]));
            let mut entries = entries(kinds);
            // Each kind's time is rounded down to nanoseconds, and what that leaves is not worth a row.
            if total.self_time > (rows.len() as u128) * u128::from(total.count.max(1)) {
                entries.push(Entry::rest("unaccounted", 0, total.self_time));
            }
            let is_lower_level = |&(at, _): &(usize, usize)| {
                kept[at] && matches!(tree.rows()[at].role, Role::LowerLevel(_))
            };
            let lower_level = rows.iter().filter(|row| is_lower_level(row)).count();
            let timers = rows[1..].iter().filter(|(at, _)| kept[*at]).count();
            if lower_level > 0 {
                entries[timers - lower_level].line.rule = Some("lower level");
                entries.get_mut(timers).into_iter().for_each(|rest| rest.line.rule = Some(""));
            }
            entries.push(Entry::sum(*total));
            self.table(&name, "kind", total.threads, entries, total.total)
                .into_grid()
                .render(style, self.width)
        };
        profiles.map(render).collect()
    }

    fn regions(&self) -> Vec<TimerTable<'_>> {
        let tree = &self.report.figures.regions;
        let (kept, walk, total) = (self.kept(tree), tree.walk(), tree.total());
        if !kept.contains(&true) {
            return Vec::new();
        }
        let threads = self.report.counts()[Count::RegionThreads];
        let table = |title, mut entries: Vec<Entry>| {
            entries.push(Entry::sum(Stats { total, ..Stats::default() }));
            self.table(title, "region", threads, entries, total)
        };
        let rows = walk
            .iter()
            .map(|&(at, depth)| (&tree.rows()[at], depth, kept[at] && depth < self.depth));
        let mut tables = vec![table("Regions", entries(rows))];
        if walk.iter().any(|&(at, depth)| depth > 0 && kept[at]) {
            let (flat, kept_names) = flat::flatten(tree, &walk, &kept);
            let mut by_self_time: Vec<_> = flat.rows().iter().zip(kept_names).collect();
            by_self_time.sort_by_key(|(row, kept)| Reverse((*kept, row.stats.self_time)));
            let rows = by_self_time
                .iter()
                .enumerate()
                .map(|(place, (row, kept))| (*row, 0, *kept && place < FLAT_ROWS));
            tables.push(table("Regions by self time", entries(rows)));
        }
        tables
    }

    fn table(
        &self,
        name: &str,
        name_header: &'static str,
        threads: u64,
        entries: Vec<Entry>,
        whole: u128,
    ) -> TimerTable<'_> {
        let title = match self.report.processes.max(1) {
            processes if threads <= processes => name.to_owned(),
            1 => format!("{name} · summed over {}", units::counted(threads, "thread")),
            _ => format!("{name} · summed over each process's threads"),
        };
        TimerTable { report: self.report, title, name_header, entries, whole }
    }
}

/// The rows that are kept, in reading order. The self time of the others goes into a last child of
/// their nearest kept ancestor.
fn entries<'a>(rows: impl Iterator<Item = (&'a Row, usize, bool)>) -> Vec<Entry> {
    // For each level down to the latest kept row's children: how many are left out, and their time.
    let (mut entries, mut others) = (Vec::new(), vec![(0, 0u128)]);
    let close_from = |level: usize, others: &mut Vec<(u64, u128)>, entries: &mut Vec<Entry>| {
        while others.len() > level {
            if let Some((count @ 1.., time)) = others.pop() {
                entries.push(Entry::rest(
                    &format!("({} more)", units::count(count)),
                    others.len(),
                    time,
                ));
            }
        }
    };
    for (row, depth, is_kept) in rows {
        close_from(depth + 1, &mut others, &mut entries);
        if is_kept {
            entries.push(Entry::timer(&row.name, depth, row.stats));
            others.push((0, 0));
        } else if let Some((count, time)) = others.last_mut() {
            (*count, *time) = (*count + 1, time.saturating_add(row.stats.self_time));
        }
    }
    close_from(0, &mut others, &mut entries);
    entries
}

impl fmt::Display for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Style::Plain))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables().fmt(f)
    }
}
