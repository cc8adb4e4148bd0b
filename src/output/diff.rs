//! A comparison of two reports, as a table.

use std::{fmt, io};

use super::findings::overload_note;
use super::row_paths::RowPaths;
use super::table::grid::{Column, Grid, RowLabel};
use super::table::layout::{Emphasis, TextLayout, TextWriter, print};
use super::table::units::{self, counted};
use crate::report::comparison::RowId;
use crate::report::diff::{Change, FEWEST_RUNS};
use crate::report::{Diff, DiffRow, Stats, Verdict, collected};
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
        out.layout = out.layout.with_width(self.width);
        out.paragraph(Emphasis::Strong, &self.conclusion())?;
        let rows = self.shown_rows();
        let grid = self.grid(&rows, out.layout.width / 3);
        if rows.is_empty() { out.notes(&grid.notes) } else { grid.write(out) }
    }

    pub(super) fn shown_rows(&self) -> Vec<DiffRow<'_>> {
        self.rows().filter(DiffRow::is_shown).collect()
    }

    /// The table of the [`shown_rows`](Self::shown_rows), with paths that fit in so much `room`.
    pub(super) fn grid<'a>(&'a self, rows: &'a [DiffRow<'a>], room: usize) -> Grid<'a> {
        let fails = |row: &DiffRow<'_>| self.bound.and(row.verdict()) == Some(Verdict::Slower);
        let time = |time: Option<std::time::Duration>| Some(units::time(time?.as_nanos()));
        let columns = vec![
            Column::new("", 9, rows, move |row| fails(row).then(|| "◀".to_owned())),
            Column::new("old", 4, rows, move |row| time(row.old_time())),
            Column::new("new", 4, rows, move |row| time(row.new_time())),
            Column::new("%", 8, rows, |row| match row.percent() {
                Some(percent) => Some(units::change(percent)),
                None => Some(if row.old_time().is_none() { "new" } else { "gone" }.to_owned()),
            }),
            Column::new("scatter", 1, rows, |row| {
                // It is the scatter of the work, which says nothing about waiting.
                let scatter = row.scatter().filter(|_| row.change() != Some(Change::Waiting))?;
                Some(format!("±{scatter:.1}%"))
            }),
            Column::new("verdict", 6, rows, verdict).left_aligned(),
            Column::new("in self", 7, rows, |row| {
                let change = (row.compared().own(1) - row.compared().own(0)).round();
                let sign = if change > 0.0 { '+' } else { '-' };
                (change != 0.0).then(|| format!("{sign}{}", units::time(change.abs() as u128)))
            }),
            Column::new("why", 3, rows, |row| self.why(row)).left_aligned(),
        ];
        let ids: Vec<_> = rows.iter().map(|row| row.compared().id).collect();
        let names = RowPaths::new(&self.comparison).within(room, &ids);
        let labels =
            names.into_iter().zip(rows).map(|(name, row)| RowLabel::new(name).alert_if(fails(row)));
        let runs = |side: usize| counted(self.comparison.sides[side].runs as u64, "run");
        let title =
            format!("{} ({}) against {} ({})", self.names[0], runs(0), self.names[1], runs(1));
        Grid {
            title,
            name_header: "timer",
            labels: labels.collect(),
            columns,
            notes: self.notes(rows),
        }
    }

    /// Whether a row was called more often, each call took longer in the row itself, or its calls were
    /// shared less evenly between the threads and ranks.
    fn why(&self, row: &DiffRow<'_>) -> Option<String> {
        let row = Some(row).filter(|row| row.change() == Some(Change::Work))?.compared();
        if row.id == RowId::Wall {
            let is_untimed = (row.own(1) - row.own(0)) / (row.time(1) - row.time(0)) >= 0.5;
            return is_untimed.then(|| "outside every timer".to_owned());
        }
        let calls = [0, 1].map(|side| self.comparison.mean(row, side, |stats| stats.count.into()));
        let [old, new] = Some(calls).filter(|calls| !calls.contains(&0.0))?;
        let work = |stats: &Stats| stats.self_time.saturating_sub(stats.waiting.unwrap_or(0));
        let [before, now] = [0, 1].map(|side| self.comparison.mean(row, side, work).max(1.0));
        let each = 100.0 * (now / new / (before / old) - 1.0);
        let sharing = 100.0 * (row.own(1) / now / (row.own(0).max(1.0) / before) - 1.0);
        let is_all_own = [0, 1].iter().all(|&side| row.own(side) >= 0.99 * row.time(side));
        let change = format!("{}{}", units::change(each), if is_all_own { "" } else { " in self" });
        let [old, new] = [old, new].map(|calls| units::count(calls.ceil() as u64));
        let has_changed = |percent: f64| percent.abs() > self.tolerance();
        let causes = [
            (old != new, format!("{old} → {new} calls")),
            (
                has_changed(each),
                format!("{} {change}", if old == new { "each call" } else { "each" }),
            ),
            (
                has_changed(sharing),
                format!("{} parallel", if sharing > 0.0 { "less" } else { "more" }),
            ),
        ];
        let causes: Vec<_> =
            causes.into_iter().filter_map(|(holds, text)| holds.then_some(text)).collect();
        Some(causes.join(", ")).filter(|text| !text.is_empty())
    }

    /// The verdict, as a sentence.
    pub(super) fn conclusion(&self) -> String {
        let (bound, verdict) = (self.tolerance(), self.verdict());
        let causes =
            || self.rows().filter(|row| row.verdict() == Some(verdict) && row.change().is_some());
        let rows = counted(causes().count().max(1) as u64, "row");
        match (verdict, self.bound) {
            (Verdict::Unjudged, _) => {
                let outcome =
                    if self.has_failed() { "Failed, as it cannot be judged" } else { "No verdict" };
                format!("{outcome}: {}.", self.obstacle.as_deref().unwrap_or_default())
            }
            (Verdict::TooNoisy, _) => {
                let remedy = match causes().next().and_then(|row| row.runs_to_settle()) {
                    Some(runs) => format!("About {runs} runs a side would settle the first, or"),
                    None => "More runs would hardly settle it: it takes".to_owned(),
                };
                let outcome = if self.bound.is_some() { "Not failed. " } else { "" };
                format!(
                    "{outcome}Too noisy to tell whether {rows} changed by more than {bound}%. {remedy} longer runs, a quieter machine or a wider bound."
                )
            }
            (Verdict::Slower, Some(_)) => format!("◀ Failed: {rows} more than {bound}% slower."),
            (_, Some(_)) => format!("Passed: nothing that matters is more than {bound}% slower."),
            (Verdict::Same, _) => {
                format!("Same: nothing that matters changed by more than {bound}%.")
            }
            (Verdict::Faster, _) => {
                format!("Faster: {rows} by more than {bound}%, and none slower.")
            }
            (Verdict::Slower, _) => format!("Slower: {rows} by more than {bound}%."),
        }
    }

    /// The caveats below the table, which has the `shown` rows.
    fn notes(&self, shown: &[DiffRow<'_>]) -> Vec<String> {
        let (mut notes, sides) = (Vec::new(), &self.comparison.sides);
        let mut note = |is_due: bool, text: &str| notes.extend(is_due.then(|| text.to_owned()));
        note(
            matches!(self.verdict(), Verdict::Slower | Verdict::Faster)
                && sides.iter().any(|side| side.runs < FEWEST_RUNS),
            "With fewer than 3 runs a side, noise cannot be told from a change.",
        );
        note(
            self.bound.is_some()
                && !self.has_failed()
                && shown.iter().any(|row| row.percent().is_none()),
            "New and gone rows cannot fail: only the rows around them are judged.",
        );
        note(
            shown.iter().any(|row| row.change() == Some(Change::MayBeWaiting)),
            "Waiting was not measured on both sides, and the wall time improved, so a slower row may only be waiting. To judge it: --only.",
        );
        note(
            !self.comparison.has_walls,
            "A report is from 0.2.0 or earlier, so times are totals over threads on the slowest rank, with any waiting.",
        );
        let hidden = (self.comparison.rows.len() - shown.len()) as u64;
        note(
            hidden > 0,
            &format!(
                "Left out, as no cause or not chosen: {}. To see all: --all.",
                counted(hidden, "row")
            ),
        );
        for (side, which) in sides.iter().zip(["old", "new"]) {
            note(
                side.lacks_ranks,
                &format!("The {which} report lacks some ranks: the slowest may be missing."),
            );
            if let Some(overload) = side.overload {
                note(true, &overload_note(&format!("In the {which} report"), overload));
            }
            let (known, runs) = (side.runs as u64, side.repeats);
            note(
                (1..runs).contains(&known),
                &format!("The {which} report has {runs} runs, which count as {known}."),
            );
        }
        let peak = |side: usize| sides[side].collected.get(collected::PEAK_MEMORY)?.number();
        if let Some((old, new)) = peak(0).zip(peak(1)) {
            // A small process varies by a mebibyte from run to run.
            let has_changed = (new - old).abs() > (old * self.tolerance() / 100.0).max(2e6);
            note(
                self.shows_all || has_changed,
                &format!("peak memory: {} → {}", units::bytes(old), units::bytes(new)),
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

/// The word for a row in the column of verdicts.
pub(super) fn verdict(row: &DiffRow<'_>) -> Option<String> {
    match row.change() {
        Some(Change::Waiting) => Some("waiting".to_owned()),
        Some(Change::MayBeWaiting) => Some("may be waiting".to_owned()),
        _ => row.verdict().map(|verdict| verdict.to_string()),
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(&mut TextWriter { text: f, layout: TextLayout::PLAIN })
    }
}
