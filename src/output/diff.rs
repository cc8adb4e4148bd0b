//! A comparison of two reports, as a table.

use std::{fmt, io};

use super::row_paths::RowPaths;
use super::table::grid::{Column, Grid, RowLabel};
use super::table::layout::{TextLayout, TextWriter, print};
use super::table::units::{self, counted};
use crate::report::diff::FEWEST_RUNS;
use crate::report::{Diff, DiffRow, Verdict};
use crate::sys::sort;
use crate::sys::text::fit;

impl Diff {
    /// The table in GitHub's Markdown, for a pull request.
    pub fn to_markdown(&self) -> String {
        TextLayout::MARKDOWN.display(|out| self.write(out)).to_string()
    }

    /// Prints the table to standard output, in colour if that is a terminal.
    pub fn print(&self) -> io::Result<()> {
        print(&|out| self.write(out))
    }

    fn write(&self, out: &mut TextWriter<'_>) -> fmt::Result {
        let rows = self.shown_rows();
        let mut grid = self.grid(&rows);
        grid.notes.insert(0, self.conclusion());
        if rows.is_empty() { out.notes(&grid.notes) } else { grid.write(out) }
    }

    pub(super) fn shown_rows(&self) -> Vec<DiffRow<'_>> {
        self.rows().filter(DiffRow::is_shown).collect()
    }

    /// The table of the [`shown_rows`](Self::shown_rows).
    pub(super) fn grid<'a>(&'a self, rows: &'a [DiffRow<'a>]) -> Grid<'a> {
        let notes = self.notes(rows.len());
        let fails = |row: &DiffRow<'_>| self.bound.and(row.verdict()) == Some(Verdict::Slower);
        let time = |time: Option<std::time::Duration>| Some(units::time(time?.as_nanos()));
        let columns = vec![
            Column::new("", 9, rows, move |row| fails(row).then(|| "◀".to_owned())),
            Column::new("old", 4, rows, move |row| time(row.old_time())),
            Column::new("new", 5, rows, move |row| time(row.new_time())),
            Column::new("change", 6, rows, |row| signed(|side| row.compared().time(side))),
            Column::new("%", 8, rows, |row| match row.percent() {
                Some(percent) => Some(units::change(percent)),
                None => Some(if row.old_time().is_none() { "new" } else { "gone" }.to_owned()),
            }),
            Column::new("scatter", 3, rows, |row| Some(format!("±{:.1}%", row.scatter()?))),
            Column::new("verdict", 7, rows, |row| Some(row.verdict()?.to_string())).left_aligned(),
            Column::new("in self", 2, rows, |row| {
                signed(|side| row.side(side).map_or(0.0, |times| times.self_time))
            }),
            Column::new("", 2, rows, |row| may_be_waiting(row).then(|| "‖".to_owned())),
            Column::new("calls", 1, rows, |row| {
                let (old, new) = (row.side(0)?.calls?, row.side(1)?.calls?);
                (old != new).then(|| format!("{} → {}", units::count(old), units::count(new)))
            }),
        ];
        let paths = RowPaths::new(&self.comparison);
        let label =
            |row: &DiffRow<'_>| RowLabel::new(paths.of(row.compared().id)).alert_if(fails(row));
        let title = match self.comparison.runs[..] {
            [old, new] if old.max(new) > 1 => {
                format!("{} against {new} new", counted(old as u64, "old run"))
            }
            _ => "old against new".to_owned(),
        };
        let title = format!("Time on the slowest rank and thread, {title}");
        Grid {
            title,
            name_header: "timer",
            labels: rows.iter().map(label).collect(),
            columns,
            notes,
        }
    }

    /// The verdict, as a sentence.
    pub(super) fn conclusion(&self) -> String {
        let (bound, verdict) = (self.tolerance(), self.verdict());
        let with_verdict = || self.rows().filter(|row| row.verdict() == Some(verdict));
        let rows = counted(with_verdict().count() as u64, "row");
        match (verdict, self.bound.and(self.cannot_judge())) {
            (Verdict::Slower, _) if self.bound.is_some() => {
                format!("◀ Failed: {rows} more than {bound}% slower.")
            }
            (_, Some(reason)) => format!("Failed: {reason}."),
            (Verdict::TooNoisy, _) => {
                let mut needs: Vec<_> = with_verdict().map(|row| row.runs_to_settle()).collect();
                sort::by_key(&mut needs, |runs| runs.unwrap_or(usize::MAX));
                let remedy = match (needs[needs.len() / 2], needs[needs.len() - 1]) {
                    (_, Some(all)) => format!("About {all} runs a side would settle it, or"),
                    (Some(most), _) => format!("About {most} runs a side would settle most, or"),
                    _ => "More runs would hardly settle it: it takes".to_owned(),
                };
                let outcome = if self.bound.is_some() { "Not failed. " } else { "" };
                format!(
                    "{outcome}Too noisy to tell whether {rows} changed by more than {bound}%. {remedy} longer runs, a quieter machine or a wider bound."
                )
            }
            _ if self.bound.is_some() => {
                format!("Passed: nothing that matters is more than {bound}% slower.")
            }
            (Verdict::Same, _) => {
                format!("Same: nothing that matters changed by more than {bound}%.")
            }
            (Verdict::Faster, _) => {
                format!("Faster: {rows} by more than {bound}%, and none slower.")
            }
            (Verdict::Slower, _) => format!("Slower: {rows} by more than {bound}%."),
        }
    }

    /// The caveats below the table, which has `shown` rows.
    fn notes(&self, shown: usize) -> Vec<String> {
        let mut notes = Vec::new();
        let has_changes = self.verdict() != Verdict::Same;
        if has_changes && self.comparison.runs.iter().any(|&runs| runs < FEWEST_RUNS) {
            notes.push(format!(
                "With fewer than {FEWEST_RUNS} runs a side, noise cannot be told from a change."
            ));
        }
        let is_alone = |row: DiffRow<'_>| row.is_shown() && row.percent().is_none();
        if self.bound.is_some() && !self.has_failed() && self.rows().any(is_alone) {
            notes.push(
                "New and gone rows cannot fail: only the rows around them are judged.".to_owned(),
            );
        }
        if self.rows().any(|row| row.is_shown() && may_be_waiting(&row)) {
            notes.push("‖ its self time includes any waiting for its workers".to_owned());
        }
        let hidden = (self.comparison.rows.len() - shown) as u64;
        if hidden > 0 {
            let rows = counted(hidden, "row");
            notes.push(format!(
                "Left out as the same, small or not chosen: {rows}. To see all: --all."
            ));
        }
        for (side, which) in ["old", "new"].into_iter().enumerate() {
            if self.is_partial[side] {
                notes.push(format!("The {which} report is PARTIAL: its run had not finished."));
            }
            if self.comparison.lacks_ranks[side] {
                notes.push(format!(
                    "The {which} report lacks some ranks: the slowest may be missing."
                ));
            }
            let (known, runs) = (self.comparison.runs[side], self.repeats[side]);
            if (1..runs).contains(&(known as u64)) {
                notes.push(format!("The {which} report has {runs} runs, which count as {known}."));
            }
        }
        if !self.comparison.knows_threads {
            notes.push(
                "A report does not know its busiest threads, so their times are summed.".to_owned(),
            );
        }
        notes.extend(self.facts.iter().map(|(key, values)| {
            let [old, new] = values.each_ref().map(|value| {
                value.as_ref().map_or("(none)".to_owned(), |value| fit(&value.to_string(), 40))
            });
            format!("{}: {old} → {new}", fit(key, 30))
        }));
        notes
    }
}

/// Whether a change of its self time may only echo one in its workers' rows.
fn may_be_waiting(row: &DiffRow<'_>) -> bool {
    row.compared().times.iter().flatten().any(|times| times.has_workers)
}

/// The change of a time, as in `+1.20 ms`, unless it is 0. `nanos` gives the old time for 0, and the
/// new time for 1.
fn signed(nanos: impl Fn(usize) -> f64) -> Option<String> {
    let change = (nanos(1) - nanos(0)).round();
    let sign = if change > 0.0 { '+' } else { '-' };
    (change != 0.0).then(|| format!("{sign}{}", units::time(change.abs() as u128)))
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(&mut TextWriter { text: f, layout: TextLayout::PLAIN })
    }
}
