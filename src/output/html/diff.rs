//! The page of a comparison.

use maud::{Markup, html};

use super::document::{document, sentence};
use super::table::{HtmlTable, LONGEST_NAME, caveats};
use crate::output::diff::verdict;
use crate::output::table::grid::Grid;
use crate::output::table::units;
use crate::report::{Diff, DiffRow, Verdict, collected};
use crate::sys::text::fit;

const MOST_DRAWN: usize = 12;

impl Diff {
    /// One page for a browser, which fetches nothing. Feature `html`.
    pub fn to_html(&self) -> String {
        let conclusion = sentence(&self.conclusion());
        let tone = if self.has_failed() { "slower" } else { class(Some(self.verdict())) };
        let rows = &self.shown_rows();
        let mut grid = self.grid(rows, LONGEST_NAME);
        let opening = html! {
            @for (which, side) in ["Old:", "New:"].into_iter().zip(&self.comparison.sides) {
                @let facts = [collected::EXECUTABLE, collected::STARTED].map(|key| side.collected.get(key));
                @let facts: Vec<_> = facts.iter().flatten().map(|it| fit(&it.to_string(), 60)).collect();
                @if !facts.is_empty() { p.facts { (which) " " (facts.join(" · ")) } }
            }
            p class={ "verdict " (tone) } { (conclusion) }
            (caveats(&mut grid))
        };
        let changes = changes(rows, &grid);
        let table = (!rows.is_empty()).then(|| HtmlTable::panel(grid));
        let sections = [("Largest changes", changes), ("Rows", table)];
        document("comparison", &self.names.join(" against "), opening, &sections)
    }
}

/// The old and the new time of the first rows, as bars.
fn changes(rows: &[DiffRow<'_>], grid: &Grid<'_>) -> Option<Markup> {
    let rows = &rows[..rows.len().min(MOST_DRAWN)];
    let times = |row: &DiffRow<'_>| [("old", row.old_time()), ("new", row.new_time())];
    let longest = rows.iter().flat_map(times).filter_map(|(_, time)| time).max()?;
    let longest = longest.as_nanos().max(1) as f64;
    Some(html! {
        .panel { table.changes { tbody { @for (row, line) in rows.iter().zip(&grid.labels) {
            tr class=(class(row.verdict())) {
                th { (fit(&line.name, LONGEST_NAME)) }
                td.pair { @for (side, time) in times(row) {
                    @let nanos = time.map(|time| time.as_nanos());
                    div class=(side) style=(format!("--part:{:.1}", 100.0 * nanos.unwrap_or(0) as f64 / longest)) {
                        (side) " " (nanos.map_or("none".to_owned(), units::time))
                    }
                } }
                td { @if let Some(percent) = row.percent() { b { (units::change(percent)) } } }
                td.left { @if let Some(verdict) = verdict(row) { span.badge { (verdict) } } }
            }
        } } } }
    })
}

fn class(verdict: Option<Verdict>) -> &'static str {
    match verdict {
        Some(Verdict::Slower) => "slower",
        Some(Verdict::TooNoisy | Verdict::Unjudged) => "noisy",
        Some(Verdict::Faster) => "faster",
        Some(Verdict::Same) => "same",
        None => "unjudged",
    }
}
